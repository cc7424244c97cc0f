"""The past rows, in the user's own units, with the fields and the target that they were read by."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import polars.selectors as cs

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.errors import NearkinError, notify, quote_some
from nearkin.fields import kinds
from nearkin.fields.category import FittedCategory
from nearkin.fields.field import Fitted
from nearkin.fields.guards import FittedGuard
from nearkin.memory.cases import Cases
from nearkin.memory.distances import coordinates_of
from nearkin.memory.learned import Distance
from nearkin.memory.targets import Classes, Codes, Target, restore_target
from nearkin.search import Guard, Points
from nearkin.tables import Opening, Reading, ReadingOptions
from nearkin.tables.ids import trimmed
from nearkin.tables.joining import join, join_all, plain

ROW, ID, OUTCOME, MASS, FIELD = "row", "id", "outcome", "mass", "field."
ALL = slice(None)
STRIP = 2**18  # rows
LONG = 2_000_000  # rows, from which memory counts for more than simplicity


def stored_name(field: Fitted) -> str:
    return f"{FIELD}{field.name}"


@dataclass(frozen=True, eq=False)
class Addition:
    """Rows that have been read for a history, and are numbered from 0."""

    columns: Mapping[str, pl.Series]
    rows_read: int

    @property
    def ids(self) -> pl.Series | None:
        return self.columns.get(ID)


@dataclass(frozen=True, eq=False)
class History:
    """Past rows, in the order in which they were given."""

    rows: pl.DataFrame  # ROW, perhaps ID, OUTCOME and MASS, and a column for each field
    fields: tuple[Fitted, ...]  # and last, any guards
    target: Target | None
    id: str | None
    columns: tuple[str, ...]  # of the first table, in its order
    set_aside: Mapping[str, str]
    dropped: Mapping[str, dict[str, Any]]  # how those of them that were fields were declared
    reading: Reading  # as the user gave it; later tables share only its ways to write a blank
    rows_read: int  # also those left out or forgotten, so that a row's number never changes
    latest: pl.Series | None = None  # the last time, where these rows are only a shard

    def __len__(self) -> int:
        return self.rows.height

    @cached_property
    def names(self) -> pl.Series:
        """What results call each row: its id, or else its number."""
        return self.rows[ROW if self.id is None else ID].rechunk()

    def values(self, field: Fitted, rows: Integers | slice = ALL) -> pl.Series:
        cells = self.rows[stored_name(field)]
        return plain(cells if rows is ALL else cells[rows])

    def compact(self) -> Self:
        """A long history keeps each category's text once, and not in every row."""
        if len(self) <= LONG:
            return self
        labels = {stored_name(field): field.labels for field in self.fields if isinstance(field, FittedCategory)}
        labels |= {OUTCOME: self.target.labels} if isinstance(self.target, Classes) else {}
        kinds = {
            name: pl.Enum(list(one.by_spelling)) for name, one in labels.items() if self.rows[name].dtype == pl.String
        }
        return replace(self, rows=pl.DataFrame([cells.cast(kinds.get(cells.name, cells.dtype)) for cells in self.rows]))

    @cached_property
    def compared(self) -> list[Fitted]:
        """The fields that are no guards, in the order of their columns."""
        fields = (field for field in self.fields if not isinstance(field, FittedGuard))
        return sorted(fields, key=lambda field: self.columns.index(field.sources[0]))

    def guard(self, guard: Guard) -> FittedGuard | None:
        return next((one for one in self.fields if isinstance(one, FittedGuard) and one.guard is guard), None)

    def opening(self, options: ReadingOptions) -> Opening:
        """For later tables."""
        reading = Reading.of(options)
        return Opening(
            reading if reading.missing is not None else replace(reading, missing=self.reading.missing), self.columns
        )

    def extended(self, additions: Sequence[Addition]) -> Self:
        """This history and further rows, under the same scales. A field that they do not change stays the same."""
        firsts = self.rows_read + starts_of(np.array([addition.rows_read for addition in additions]))
        added = {name: join_all([addition.columns[name] for addition in additions]) for name in self.rows.columns}
        added[ROW] += pl.Series(firsts[:-1].repeat([len(addition.columns[ROW]) for addition in additions]))
        rows = pl.DataFrame({old.name: join(old, added[old.name]) for old in self.rows})
        fields = tuple(
            field if field.covers(added[stored_name(field)]) else field.covering(plain(rows[stored_name(field)]))
            for field in self.fields
        )
        target = self.target and self.target.extended(rows[OUTCOME], len(self))
        return replace(self, rows=rows, fields=fields, target=target, rows_read=int(firsts[-1]))

    def places_alike(self, earlier: History) -> bool:
        """Whether an earlier history's rows have the same coordinates under these fields as under its own."""
        return all(
            np.array_equal(before, after, equal_nan=True)
            for old, new in zip(earlier.fields, self.fields, strict=True)
            if old is not new
            for before, after in zip(*(field.coordinates(earlier.values(old)) for field in (old, new)), strict=True)
        )

    def without(self, given: pl.Series, *, if_there: bool) -> Self:
        """This history without any row that has one of these ids, or else numbers."""
        unwanted, held = trimmed(given), trimmed(self.names)
        is_gone = held.is_in(unwanted.implode()).fill_null(False)
        if len(unknown := given.filter(~unwanted.is_in(held.filter(is_gone).implode()).fill_null(False))):
            what = "row number" if self.id is None else self.id
            if not if_there:
                raise NearkinError(f"The memory has no {what} {quote_some(unknown)}. Nothing was forgotten.")
            notify(f"The memory has no {what} {quote_some(unknown)}.")
        if len(unknown) == len(given):
            return self
        kept = self.rows.filter(~is_gone)
        if kept.is_empty():
            raise NearkinError("That would forget every row. Delete the memory instead.")
        return self.holding(kept)

    def with_fields(self, kept: Sequence[Fitted], reasons: Mapping[str, str]) -> Self:
        """This history with its other fields set aside."""
        gone = {stored_name(field): field for field in self.fields if field.name in reasons}
        dropped = {field.name: field.covering(self.values(field, slice(0))).declaration() for field in gone.values()}
        rows = pl.DataFrame([cells for cells in self.rows if cells.name not in gone])
        return replace(
            self,
            rows=rows,
            fields=tuple(kept),
            set_aside={**self.set_aside, **reasons},
            dropped={**self.dropped, **dropped},
        )

    def thinned(self, rows: Integers, masses: Floats) -> Self:
        """Some of the rows, each of which stands for so many."""
        order = rows.argsort()
        return self.holding(self.rows[rows[order]].with_columns(pl.Series(MASS, masses[order])))

    def coordinates(self, rows: Integers | slice = ALL) -> Floats:
        """The fields' own coordinates for some rows, or for all."""
        count = len(range(len(self))[rows] if isinstance(rows, slice) else rows)
        return coordinates_of(self.fields, [self.values(field, rows) for field in self.fields], count)

    def placed(self, distance: Distance) -> Floats:
        """All rows in the coordinates of a distance, with their own held only a strip at a time."""
        first = distance.place(self.coordinates(slice(STRIP)))
        if len(self) <= STRIP:
            return first
        placed = np.empty((len(self), first.shape[1]))
        for start in range(0, len(self), STRIP):
            strip = slice(start, start + STRIP)
            placed[strip] = distance.place(self.coordinates(strip)) if start else first
        return placed

    def cases(self, points: Points) -> Cases:
        outcomes = self.target.outcomes(self.rows[OUTCOME]) if self.target else np.zeros(len(self))
        masses = self.rows[MASS].to_numpy() if MASS in self.rows else np.ones(len(self))
        return Cases(
            points,
            outcomes,
            None if self.id is None else self.rows[ID],
            masses,
            self.codes.sets if self.codes else None,
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """Their names, if the target has classes or codes."""
        return self.target.labels.names if isinstance(self.target, Classes | Codes) else ()

    @property
    def codes(self) -> Codes | None:
        return self.target if isinstance(self.target, Codes) else None

    @property
    def groups(self) -> int:
        """The distinct classes or sets of codes; 0 for a number."""
        return len(self.codes.sets.starts) - 1 if self.codes else len(self.classes)

    @property
    def positive(self) -> int | None:
        return self.target.positive if isinstance(self.target, Classes) else None

    def holding(self, rows: pl.DataFrame) -> Self:
        fields = tuple(field.covering(plain(rows[stored_name(field)])) for field in self.fields)
        return replace(self, rows=rows, fields=fields, target=self.target and self.target.covering(rows[OUTCOME]))

    def settings(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "target": self.target and {"task": self.target.task, **self.target.settings()},
            "fields": [{"kind": field.kind, **field.settings()} for field in self.fields],
            "columns": self.columns,
            "set_aside": self.set_aside,
            "dropped": self.dropped,
            "reading": asdict(self.reading),
            "rows_read": self.rows_read,
        }

    def stored_rows(self) -> pl.LazyFrame:
        """With text in place of any dictionary type, whose list of values would outlive a row."""
        return self.rows.lazy().with_columns((cs.categorical() | cs.enum()).cast(pl.String))

    @classmethod
    def restore(cls, settings: dict[str, Any], rows: pl.DataFrame) -> Self:
        return cls(
            rows,
            tuple(kinds.restore(field, rows[f"{FIELD}{field['name']}"]) for field in settings["fields"]),
            settings["target"] and restore_target(settings["target"], rows[OUTCOME]),
            settings["id"],
            tuple(settings["columns"]),
            settings["set_aside"],
            settings["dropped"],
            Reading.of(settings["reading"]),
            settings["rows_read"],
        )
