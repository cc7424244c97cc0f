"""The kinds of field by name. A new kind is one module, and one line here."""

import inspect
from typing import Any

import polars as pl

from nearkin.errors import NearkinError, quote
from nearkin.fields.category import Category, FittedCategory
from nearkin.fields.cycle import Cycle, FittedCycle
from nearkin.fields.date import Date, FittedDate
from nearkin.fields.embedding import Embedding, FittedEmbedding
from nearkin.fields.field import Field, Fitted
from nearkin.fields.guards import Entity, Time
from nearkin.fields.lookup import FittedLookup, Lookup
from nearkin.fields.number import FittedNumber, Number
from nearkin.fields.ordered import FittedOrdered, Ordered
from nearkin.fields.place import FittedPlace, Place
from nearkin.fields.postcode import FittedPostcode, Postcode
from nearkin.fields.solicitation import FittedSolicitation, Solicitation
from nearkin.fields.tags import FittedTags, Tags
from nearkin.fields.text import FittedText, Text
from nearkin.fields.vector import FittedVector, Vector

_PAIRS: list[tuple[type[Field], type[Fitted]]] = [
    (Number, FittedNumber),
    (Category, FittedCategory),
    (Date, FittedDate),
    (Ordered, FittedOrdered),
    (Cycle, FittedCycle),
    (Postcode, FittedPostcode),
    (Place, FittedPlace),
    (Lookup, FittedLookup),
    (Solicitation, FittedSolicitation),
    (Tags, FittedTags),
    (Vector, FittedVector),
    (Text, FittedText),
    (Embedding, FittedEmbedding),
]
KINDS = {fitted.kind: field for field, fitted in _PAIRS}
_FITTED: list[type[Fitted]] = [Time, Entity, *(fitted for _, fitted in _PAIRS)]


def declare(column: str, field: str | Field, /, **choices: Any) -> Field:
    """The field that the user gave as an object, or by its kind's name and any choices."""
    if isinstance(field, Field):
        return field
    if not isinstance(field, str) or not (kind := KINDS.get(field.strip().lower())):
        raise NearkinError(
            f"Column {quote(column)} cannot be a {quote(field)}. Choose from {', '.join(KINDS)}, "
            "or give a field such as fields.Number(weight=2)."
        )
    takes = inspect.signature(kind).parameters
    if unknown := choices.keys() - takes:
        raise NearkinError(f"A {field} field does not take {quote(min(unknown))}. It takes {', '.join(takes)}.")
    return kind(**choices)


def restore(settings: dict[str, Any], values: pl.Series) -> Fitted:
    """A stored field, over its stored values."""
    return {fitted.kind: fitted for fitted in _FITTED}[settings["kind"]].restore(settings, values)
