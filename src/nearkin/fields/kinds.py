"""The kinds of field by name. A new kind is one module, and one line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from nearkin.errors import NearkinError, quote
from nearkin.fields.category import Category, FittedCategory
from nearkin.fields.date import Date, FittedDate
from nearkin.fields.field import Field, Fitted
from nearkin.fields.number import FittedNumber, Number


class Kind(NamedTuple):
    declare: Callable[..., Field]
    fitted: type[Fitted]


KINDS = {
    "number": Kind(Number, FittedNumber),
    "category": Kind(Category, FittedCategory),
    "date": Kind(Date, FittedDate),
}


def declare(column: str, field: str | Field, **choices: Any) -> Field:
    """The field that the user gave as an object, or by its kind's name and any choices."""
    if isinstance(field, str) and field.strip().lower() in KINDS:
        try:
            return KINDS[field.strip().lower()].declare(**choices)
        except TypeError:
            raise NearkinError(f"A {field} field does not take all of {', '.join(choices)}.") from None
    if isinstance(field, str | type) or not hasattr(field, "fit"):
        raise NearkinError(
            f"Column {quote(column)} cannot be a {quote(field)}. Choose from {', '.join(KINDS)}, "
            "or give a field such as fields.Number(weight=2)."
        )
    return field


def restore(settings: dict[str, Any], values: pl.Series) -> Fitted:
    """A stored field, over its stored values."""
    return KINDS[settings["kind"]].fitted.restore(settings, values)
