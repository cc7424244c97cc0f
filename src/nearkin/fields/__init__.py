"""The kinds of field. Pass them, or their names, as `Memory.learn(..., fields={"age": Number(weight=2)})`."""

from nearkin.fields.category import Category
from nearkin.fields.cycle import Cycle
from nearkin.fields.date import Date
from nearkin.fields.embedding import Embedding
from nearkin.fields.field import Field
from nearkin.fields.lookup import Lookup
from nearkin.fields.number import Number
from nearkin.fields.ordered import Ordered
from nearkin.fields.place import Place
from nearkin.fields.postcode import Postcode
from nearkin.fields.solicitation import Solicitation
from nearkin.fields.tags import Tags
from nearkin.fields.text import Text
from nearkin.fields.vector import Vector

__all__ = [
    "Category",
    "Cycle",
    "Date",
    "Embedding",
    "Field",
    "Lookup",
    "Number",
    "Ordered",
    "Place",
    "Postcode",
    "Solicitation",
    "Tags",
    "Text",
    "Vector",
]
