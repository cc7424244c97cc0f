"""What every kind of field provides: the user's choices, and what they become for one history."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, quote
from nearkin.search import Novel, Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import Labels

BLANK_COST = 0.5  # of a blank against anything, another blank included

type Notes = dict[int, str]  # by row


class Facet(NamedTuple):
    """One of a field's coordinates. The field's own distance is the total of the terms that are no hints.

    Several such terms must be nested, finest first: where one has a cost, so do those before it.
    """

    term: Term
    labels: Labels | None = None  # what its codes stand for
    has_effect: bool = True  # its values can raise and lower an outcome, as a vector's number cannot
    is_hint: bool = False  # only a learned distance uses it; with an idle term, only its effect
    follows: bool = False  # a learned distance gives it the same weight as the facet before


@dataclass(frozen=True, eq=False)
class Fitted(ABC):
    """A field of one history. Its scale is frozen; only `covering` follows the rows as they change."""

    kind: ClassVar[str]
    name: str
    weight: float | None  # the user's own

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return (self.name,)

    def is_outside(self, columns: Collection[str]) -> bool:
        """Whether it is none of these columns, and reads none."""
        return all(name not in columns for name in (self.name, *self.sources))

    @property
    def has_own_terms(self) -> bool:
        """Whether a learned distance must compare values as the terms do, and not by their ranks."""
        return True

    @property
    def fault(self) -> str | None:
        """Why a value is unreadable, where a history must not have one. Otherwise it is taken as blank."""
        return None

    @property
    @abstractmethod
    def facets(self) -> Sequence[Facet]: ...

    @abstractmethod
    def read(self, table: Table) -> Cells:
        """This field's values in a table, in the user's own units."""

    @abstractmethod
    def covering(self, values: pl.Series) -> Self:
        """This field for a history that now holds `values`, with no trace of any other value."""

    def covers(self, added: pl.Series) -> bool:
        """Whether it is quick to tell that further values would leave it as it is."""
        return False

    @abstractmethod
    def coordinates(self, values: pl.Series) -> Sequence[NDArray[Any]]:
        """One coordinate for each facet, for values of the history."""

    def ask(self, values: pl.Series) -> tuple[Sequence[NDArray[Any]], Novel]:
        """The same for rows that are asked about, and its wide measures once they know those values."""
        return self.coordinates(values), {}

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        """What is odd about each value that is."""
        return {}

    def is_far(self, values: pl.Series, coordinates: Floats) -> Flags:
        """Which values lie far outside the history's."""
        return np.zeros(len(values), np.bool_)

    @abstractmethod
    def texts(self, values: pl.Series) -> pl.Series:
        """Values as a person would write them, with null for a blank."""

    @abstractmethod
    def extent(self) -> str:
        """The history's values, in a few words."""

    def describe(self) -> str:
        """The same, and how the field's own terms compare them."""
        return self.extent()

    def choices(self) -> dict[str, Any]:
        """What to give the kind, besides a weight, to get this field again."""
        return {}

    def declaration(self) -> dict[str, Any]:
        return {"kind": self.kind, "weight": self.weight, **self.choices()}

    def settings(self) -> dict[str, Any]:
        """What `restore` needs besides the values, as JSON in which a value may be a frame."""
        return {"name": self.name, "weight": self.weight}

    @classmethod
    @abstractmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self: ...

    def _blank_notes(self, is_blank: Flags, history_has_any: bool) -> Notes:
        return {} if history_has_any else dict.fromkeys(is_blank.nonzero()[0].tolist(), f"{self.name} is blank")


@dataclass(frozen=True, kw_only=True)
class Field(ABC):
    """The user's choices for one field. Its `weight` says how much it counts: by default that is learned, or 1."""

    weight: float | None = None
    takes_columns: ClassVar[bool] = True  # a column that it reads under another name is then no field of its own

    def __post_init__(self) -> None:
        if self.weight is not None:
            if not (is_amount(self.weight) and 0 <= self.weight <= 1e12):
                raise NearkinError(f"A field's weight cannot be {quote(self.weight)}. Give a number from 0 to 1e12.")
            object.__setattr__(self, "weight", float(self.weight))

    def sources(self, name: str) -> tuple[str, ...]:
        """The columns that it reads, under this name."""
        return (name,)

    @abstractmethod
    def fit(self, table: Table, name: str) -> tuple[Fitted, Cells]:
        """The field for a history, and its values there."""


def is_amount(value: object) -> bool:
    """Whether an option's value is a finite number."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
