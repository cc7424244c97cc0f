"""The rows that are asked about, and how they appear in a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers
from nearkin.errors import notify, quote
from nearkin.memory.cases import Cases, Own
from nearkin.memory.distances import coordinates_of, spans_of
from nearkin.memory.history import ROW, History
from nearkin.tables import Cells, Table

LOOKED_UP = 200  # rows, to see whether a table without ids is the history itself
MOSTLY = 0.9


@dataclass(frozen=True, eq=False)
class Questions:
    """A table, read by a history's fields."""

    table: Table
    history: History
    cells: list[Cells]
    coordinates: Floats
    ids: pl.Series | None
    own: Own

    @classmethod
    def read(cls, table: Table, history: History, cases: Cases) -> Self:
        cells = history.read_fields(table)
        coordinates = coordinates_of(history.fields, [column.values for column in cells], len(table))
        has_ids = history.id is not None and table.find(history.id) is not None
        ids = table.column(str(history.id)).alias(str(history.id)) if has_ids else None
        if ids is None and _look_stored(coordinates, cases):
            notify(
                f"The rows of {table.name} look like the history's own. With no id to tell them apart, "
                "each is its own nearest neighbor, which flatters the answers. Learn with --id."
            )
        return cls(table, history, cells, coordinates, ids, cases.own_rows(coordinates, ids))

    def __len__(self) -> int:
        return len(self.table)

    def notes(self) -> pl.Series:
        """What is odd about each row, or null."""
        fields, remarks = self.history.fields, dict[int, list[str]]()
        for field, cells, span in zip(fields, self.cells, spans_of(fields), strict=True):
            notes = field.notes(cells.values, self.coordinates[:, span])
            if cells.unreadable is not None:
                rows = cells.unreadable.is_not_null().arg_true()
                texts = zip(rows, cells.unreadable[rows], strict=True)
                notes |= {row: f"{field.name} {quote(text)} is no {field.kind}" for row, text in texts}
            for row, note in notes.items():
                remarks.setdefault(row, []).append(note)
        joined: list[str | None] = [None] * len(self)
        for row, parts in remarks.items():
            joined[row] = "; ".join(parts)
        return pl.Series("note", joined, pl.String)

    def frame(
        self, results: Sequence[pl.Series], carry: Sequence[str], rows: Integers | None = None
    ) -> pl.DataFrame:
        """Results between the id and the carried columns of their rows, which are all rows by default."""
        given = [self.table.columns[self.table.require(name)] for name in carry]
        if self.ids is not None:
            given = [self.ids, *(cells for cells in given if cells.name != self.table.find(self.ids.name))]
        if rows is not None:
            given = [cells[rows] for cells in given]
        if self.ids is None:
            given.insert(0, pl.Series(ROW, np.arange(len(self)) if rows is None else rows))
        taken = {cells.name for cells in results}
        for place, cells in enumerate(given):
            while given[place].name in taken:
                given[place] = cells.alias(f"{given[place].name}_input")
            taken.add(given[place].name)
        return pl.DataFrame([given[0], *results, *given[1:]])


def _look_stored(coordinates: Floats, cases: Cases) -> bool:
    """Whether nearly all rows have a stored twin, where that would not happen by chance."""
    are_rare = len(cases.points) >= MOSTLY * len(cases) and len(coordinates) >= 5
    if not (are_rare or len(coordinates) == len(cases)) or len(cases.points) == 1:
        return False
    return bool((cases.points.locate(coordinates[:LOOKED_UP]) >= 0).mean() >= MOSTLY)
