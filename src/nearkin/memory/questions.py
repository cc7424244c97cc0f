"""The rows that are asked about, and how they appear in a result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, side_by_side
from nearkin.errors import counted, notify, quote
from nearkin.fields.field import Fitted
from nearkin.memory.cases import Cases, Own
from nearkin.memory.history import ROW
from nearkin.memory.intake import read_fields
from nearkin.memory.model import Model
from nearkin.memory.reasoner import Queries
from nearkin.search import Novel
from nearkin.tables import Cells, Table

LOOKED_UP = 200  # rows, to see whether a table without ids is the history itself
MOSTLY = 0.9
HIDDEN = "a hidden column"


@dataclass(frozen=True, eq=False)
class Questions:
    """A table, read by a model's fields."""

    table: Table
    model: Model
    cells: list[Cells]
    coordinates: Floats  # the fields' own
    ids: pl.Series | None
    queries: Queries
    look_stored: bool  # as if they were the history's own, with nothing to tell them apart
    hidden: frozenset[str] = frozenset()  # columns of the history that no words may tell of

    @classmethod
    def read(cls, table: Table, model: Model, k: int | None = None) -> Self:
        history, cells = model.history, read_fields(model.history, table)
        coordinates, novel = asked_by(history.fields, [column.values for column in cells], len(table))
        has_ids = history.id is not None and table.find(history.id) is not None
        ids = table.column(str(history.id)).alias(str(history.id)) if has_ids else None
        queries, are_told_apart = (
            model.reasoner.queries(coordinates, ids, novel),
            has_ids or model.distance.terms.guards,
        )
        if look_stored := not are_told_apart and _look_stored(queries.placed, model.reasoner.cases):
            notify(
                f"The rows of {table.name} look like the history's own. With no id to tell them apart, "
                "each is its own nearest neighbor, which flatters the answers. Learn with --id."
            )
        if (k := k or model.method.k) > len(history):
            notify(f"k is {k:,}, but the memory holds only {counted(len(history), 'row')}, so all are used.")
        return cls(table, model, cells, coordinates, ids, queries, look_stored)

    def __len__(self) -> int:
        return len(self.table)

    def shows(self, field: Fitted) -> bool:
        return field.is_outside(self.hidden)

    @property
    def shown(self) -> list[Fitted]:
        """The compared fields that are not hidden."""
        return list(filter(self.shows, self.model.history.compared))

    def some(self, start: int, stop: int) -> Questions:
        """Some of the rows, still read as their whole table was."""
        if stop - start >= len(self):
            return self
        placed, own, novel = self.queries
        return replace(
            self,
            table=self.table.some(start, stop),
            cells=[column.some(start, stop) for column in self.cells],
            coordinates=self.coordinates[start:stop],
            ids=None if self.ids is None else self.ids[start:stop],
            queries=Queries(placed[start:stop], Own._make(values[start:stop] for values in own), novel),
        )

    def one(self, row: int) -> Questions:
        return self.some(row, row + 1)

    def coordinate(self, field: Fitted) -> Floats:
        """A field's first."""
        return next(coordinates[:, 0] for one, _, coordinates in self._by_field() if one is field)

    def values(self, field: Fitted) -> pl.Series:
        return self.cells[self.model.history.fields.index(field)].values

    def have_far_values(self) -> Flags:
        is_far = np.zeros(len(self), np.bool_)
        for field, cells, coordinates in self._by_field():
            is_far |= field.is_far(cells.values, coordinates)
        return is_far

    def remarks(self) -> dict[int, list[str]]:
        """What is odd about the cells of each row that has an odd one."""
        remarks: dict[int, list[str]] = {}
        for field, cells, coordinates in self._by_field():
            notes = field.notes(cells.values, coordinates)
            if cells.unreadable is not None:
                rows = cells.unreadable.is_not_null().arg_true()
                texts, fault = (zip(rows, cells.unreadable[rows], strict=True), field.fault or f"is no {field.kind}")
                notes |= {row: f"{field.name} {quote(text)} {fault}" for row, text in texts}
            for row, note in notes.items():
                remarks.setdefault(row, []).append(note if self.shows(field) else f"{HIDDEN} has an odd value")
        return remarks

    def _by_field(self) -> Iterator[tuple[Fitted, Cells, Floats]]:
        stop = 0
        for field, cells in zip(self.model.history.fields, self.cells, strict=True):
            yield field, cells, self.coordinates[:, stop : (stop := stop + len(field.facets))]

    def frame(self, results: Sequence[pl.Series], carry: Sequence[str], rows: Integers | None = None) -> pl.DataFrame:
        """Results between the id and the carried columns of their rows, which are all rows by default."""
        given = [self.table.columns[self.table.require(name)] for name in carry]
        if self.ids is not None:
            given = [self.ids, *(cells for cells in given if cells.name != self.table.find(self.ids.name))]
        if rows is not None:
            given = [cells[rows] for cells in given]
        if self.ids is None:
            given.insert(0, pl.Series(ROW, self.table.first_row + (np.arange(len(self)) if rows is None else rows)))
        taken = {cells.name for cells in results}
        for place, cells in enumerate(given):
            while given[place].name in taken:
                given[place] = cells.alias(f"{given[place].name}_input")
            taken.add(given[place].name)
        return pl.DataFrame([given[0], *results, *given[1:]])


def asked_by(fields: Sequence[Fitted], values: Sequence[pl.Series], rows: int) -> tuple[Floats, Novel]:
    asked = [field.ask(cells) for field, cells in zip(fields, values, strict=True)]
    coordinates = side_by_side([column for columns, _ in asked for column in columns], rows)
    return coordinates, {old: new for _, novel in asked for old, new in novel.items()}


def _look_stored(placed: Floats, cases: Cases) -> bool:
    """Whether nearly all rows have a stored twin, where that would not happen by chance."""
    are_rare = len(cases.points) >= MOSTLY * len(cases) and len(placed) >= 5
    if not (are_rare or len(placed) == len(cases)) or len(cases.points) == 1:
        return False
    return bool((cases.points.locate(placed[:LOOKED_UP]) >= 0).mean() >= MOSTLY)
