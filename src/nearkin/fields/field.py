"""What every kind of field provides: the user's choices, and what they become for one history."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import polars as pl
from numpy.typing import NDArray

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, quote
from nearkin.search import Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import Labels

BLANK_COST = 0.5  # of a blank against anything, another blank included

Notes: TypeAlias = dict[int, str]  # by row


class Fitted(Protocol):
    """A field of one history. Its scale is frozen; only `covering` follows the rows as they change."""

    kind: ClassVar[str]

    @property
    def name(self) -> str: ...

    @property
    def weight(self) -> float | None:
        """The user's own, if any."""

    @property
    def has_own_terms(self) -> bool:
        """Whether the user chose how values are compared, so that a learned distance must keep to it."""

    @property
    def term_labels(self) -> Sequence[Labels | None]:
        """For each term that matches codes, what they stand for."""

    def read(self, table: Table) -> Cells:
        """This field's values in a table, in the user's own units."""

    def covering(self, values: pl.Series) -> Self:
        """This field for a history that now holds `values`, with no trace of any other value."""

    def terms(self) -> Sequence[Term]:
        """The field's distance, before its weight: the total of these terms."""

    def coordinates(self, values: pl.Series) -> Sequence[NDArray[Any]]:
        """One coordinate for each term."""

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        """What is odd about each value that is."""

    def is_far(self, values: pl.Series) -> Flags:
        """Which values lie far outside the history's."""

    def texts(self, values: pl.Series) -> pl.Series:
        """Values as a person would write them, with null for a blank."""

    def extent(self) -> str:
        """The history's values, in a few words."""

    def describe(self) -> str:
        """The same, and how the field's own terms compare them."""

    def settings(self) -> dict[str, Any]:
        """What `restore` needs besides the values, as JSON."""

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self: ...


class Field(Protocol):
    """The user's choices for one column."""

    def fit(self, table: Table, name: str) -> tuple[Fitted, Cells]:
        """The field for a history, and its values there."""


def is_amount(value: object) -> bool:
    """Whether an option's value is a finite number."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def own_weight(weight: float | None) -> float | None:
    return None if weight is None else float(weight)


def check_weight(weight: float | None) -> None:
    if weight is not None and not (is_amount(weight) and 0 <= weight <= 1e12):
        raise NearkinError(f"A field's weight cannot be {quote(weight)}. Give a number from 0 to 1e12.")
