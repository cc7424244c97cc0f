"""`time` and `entity`. They are read and kept as fields are, but only say which rows may be neighbors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, counted, notify, quote, quote_some
from nearkin.fields.amount import FittedAmount
from nearkin.fields.date import Date, FittedDate
from nearkin.fields.field import Facet, Fitted, Notes
from nearkin.fields.number import FittedNumber, Number
from nearkin.fields.recognition import Looks, kind_of
from nearkin.search import Guard, Term
from nearkin.tables import Cells, Table
from nearkin.tables.ids import id_keys, places_among
from nearkin.tables.labels import UNSEEN, blanks_of


@dataclass(frozen=True, eq=False)
class FittedGuard(Fitted):
    """Its name sets it apart from any field of the same column, and its weight is 0."""

    guard: ClassVar[Guard]
    without: ClassVar[str]  # what follows when a table lacks the column
    column: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def facets(self) -> list[Facet]:
        return [Facet(Term(weight=0.0, guard=self.guard), has_effect=False)]

    def unknown(self, table: Table, dtype: pl.DataType) -> Cells:
        """The values of a table that lacks the column."""
        notify(f"{table.name} has no column {quote(self.column)}, so {self.without}.")
        return Cells(pl.repeat(None, len(table), dtype=dtype, eager=True))

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "column": self.column}


@dataclass(frozen=True, eq=False)
class Time(FittedGuard):
    kind: ClassVar[str] = "time"
    guard: ClassVar[Guard] = Guard.TIME
    without: ClassVar[str] = "its rows are taken to come after all the history"
    clock: FittedAmount

    @classmethod
    def fit(cls, table: Table, column: str) -> tuple[Self, Cells]:
        looks = kind_of(table, column)
        if looks is Looks.CATEGORY and table.text(column).cast(pl.Float64, strict=False).has_nulls():
            raise NearkinError(
                f"The time {quote(column)} must hold dates or numbers. "
                f"It has {quote_some(table.text(column).drop_nulls().head(3)) or 'only blanks'}."
            )
        clock, cells = (Date() if looks is Looks.DATE else Number()).fit(table, column)
        if not clock.ruler.low < clock.ruler.high < np.inf:
            raise NearkinError(
                f"The time {quote(column)} has no two different values, so none is earlier than another."
            )
        return cls(f"time ({column})", 0.0, column, clock), cells

    def read(self, table: Table) -> Cells:
        return self.clock.read(table)

    def covering(self, values: pl.Series) -> Self:
        return replace(self, clock=self.clock.covering(values))

    def coordinates(self, values: pl.Series) -> list[Floats]:
        return [np.nan_to_num(self.clock.amounts(values), nan=np.inf)]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        rows = np.isinf(coordinates[:, 0]).nonzero()[0].tolist()
        return dict.fromkeys(rows, f"{self.column} is blank, so every past row counts as earlier")

    def texts(self, values: pl.Series) -> pl.Series:
        return self.clock.texts(values)

    def extent(self) -> str:
        return self.clock.extent()

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"clock": {"kind": self.clock.kind, **self.clock.settings()}}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        kind = FittedDate if settings["clock"]["kind"] == FittedDate.kind else FittedNumber
        return cls(settings["name"], 0.0, settings["column"], kind.restore(settings["clock"], values))


@dataclass(frozen=True, eq=False)
class Entity(FittedGuard):
    """Entities match as ids do, and whatever zeros a spreadsheet cut. A row with a blank one stands alone."""

    kind: ClassVar[str] = "entity"
    guard: ClassVar[Guard] = Guard.ENTITY
    without: ClassVar[str] = "its rows are taken to be of entities that the history lacks"
    history: pl.Series  # its values

    @classmethod
    def fit(cls, table: Table, column: str) -> tuple[Self, Cells]:
        cells = _read_entities(table, column)
        entity = cls(f"entity ({column})", 0.0, column, cells.values)
        if len(entity._known) == 1 and not cells.values.has_nulls():
            raise NearkinError(
                f"The entity {quote(column)} is the same in every row, so none can be another's neighbor."
            )
        return entity, cells

    def read(self, table: Table) -> Cells:
        return _read_entities(table, self.column)

    def covering(self, values: pl.Series) -> Self:
        return replace(self, history=values)

    def coordinates(self, values: pl.Series) -> list[Floats]:
        keys = _keys(values)
        places = places_among(self._known, keys)
        return [np.where(keys.is_null().to_numpy(), np.nan, np.where(places < len(self._known), places, UNSEEN))]

    def texts(self, values: pl.Series) -> pl.Series:
        return values

    def extent(self) -> str:
        return counted(len(self._known), "value")

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        return cls(settings["name"], 0.0, settings["column"], values)

    @cached_property
    def _known(self) -> pl.Series:
        return _keys(self.history).drop_nulls().unique().sort()


def _keys(values: pl.Series) -> pl.Series:
    return id_keys(values.str.replace(r"^\s*0+([0-9]+(\.0)?)\s*$", "$1"))


def _read_entities(table: Table, column: str) -> Cells:
    text = table.text(column)
    blanks = blanks_of(column, text.head(0), table.reading.missing)
    return Cells(text.set(text.str.strip_chars().str.to_lowercase().is_in(list(blanks)).fill_null(True), None))
