"""The kinds of field. Pass them, or their names, as `Memory.learn(..., fields={"age": Number(weight=2)})`."""

from nearkin.fields.category import Category
from nearkin.fields.date import Date
from nearkin.fields.field import Field
from nearkin.fields.number import Number

__all__ = ["Category", "Date", "Field", "Number"]
