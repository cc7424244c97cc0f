"""The past rows, in the user's own units, with the fields and the target that they were read by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers
from nearkin.errors import NearkinError, counted, notify, quote, quote_some
from nearkin.fields import kinds
from nearkin.fields.field import Field, Fitted
from nearkin.memory.cases import Cases
from nearkin.memory.columns import assign_roles
from nearkin.memory.distances import coordinates_of
from nearkin.memory.targets import Classes, Target, fit_target, restore_target
from nearkin.search import Points
from nearkin.tables import Cells, Table
from nearkin.tables.labels import as_text, id_keys

ROW, ID, OUTCOME, MASS = "row", "id", "outcome", "mass"


def _stored_name(field: str) -> str:
    return f"field.{field}"


@dataclass(frozen=True, eq=False)
class History:
    """Past rows, in the order in which they were given."""

    rows: pl.DataFrame  # ROW, perhaps ID, OUTCOME and MASS, and a column for each field
    fields: tuple[Fitted, ...]
    target: Target | None
    id: str | None
    columns: tuple[str, ...]  # of the first table, in its order
    set_aside: Mapping[str, str]
    missing: tuple[str, ...] | None  # the user's own ways to write a blank, which later tables share
    rows_read: int  # also those left out or forgotten, so that a row's number never changes

    @classmethod
    def read(
        cls,
        table: Table,
        target: str | None,
        task: str | None,
        positive: object,
        id: str | None,
        ignore: Sequence[str],
        fields: Mapping[str, str | Field],
    ) -> Self:
        name = None if target is None else table.require(target)
        if not len(table):
            raise NearkinError(f"{table.name} has no rows to learn from.")
        fitted_target, rows, rows_read = None, {ROW: pl.Series(np.arange(len(table)))}, len(table)
        if name is not None:
            fitted_target, rows[OUTCOME], is_known = fit_target(table, name, task, positive)
            table, rows = _with_outcomes(table, rows, is_known, name)
        roles = assign_roles(table, name, id, ignore, fields)
        if roles.id is not None:
            rows[ID] = table.column(roles.id)
        fitted = []
        for column, choices in roles.fields.items():
            field, cells = choices.fit(table, column)
            _refuse_unreadable(table, field, cells)
            report_unreadable(table, field, cells)
            fitted.append(field)
            rows[_stored_name(column)] = cells.values
        columns, missing = tuple(table.columns), table.reading.missing
        return cls(
            pl.DataFrame(rows),
            tuple(fitted),
            fitted_target,
            roles.id,
            columns,
            roles.set_aside,
            missing,
            rows_read,
        )

    def __len__(self) -> int:
        return self.rows.height

    @cached_property
    def names(self) -> pl.Series:
        """What results call each row: its id, or else its number."""
        return self.rows[ROW if self.id is None else ID].rechunk()

    def values(self, field: Fitted) -> pl.Series:
        return self.rows[_stored_name(field.name)]

    def read_fields(self, table: Table) -> list[Cells]:
        """Another table's values for each field."""
        cells = []
        for field in self.fields:
            if table.find(field.name) is None:
                table.require(field.name, f"Rename it, or learn again with --ignore {quote(field.name)}.")
            cells.append(field.read(table))
            report_unreadable(table, field, cells[-1])
        return cells

    def with_outcomes(self, table: Table, numbers: pl.Series) -> tuple[Table, pl.Series, pl.Series]:
        """The rows of another table that have an outcome: those rows, the outcomes, and their `numbers`."""
        assert self.target
        values, is_known = self.target.read(table)
        table, rows = _with_outcomes(table, {OUTCOME: values, ROW: numbers}, is_known, self.target.name)
        return table, rows[OUTCOME], rows[ROW]

    def with_rows(self, table: Table) -> Self:
        """This history and the rows of another table, under the same scales."""
        rows, rows_read = (
            {ROW: pl.Series(self.rows_read + np.arange(len(table)))},
            self.rows_read + len(table),
        )
        if self.target:
            table.require(self.target.name, "Rows can be added only with their outcomes.")
            table, rows[OUTCOME], rows[ROW] = self.with_outcomes(table, rows[ROW])
        if self.id is not None:
            rows[ID] = table.column(table.require(self.id, "Added rows need ids, as the others have."))
        for field, cells in zip(self.fields, self.read_fields(table), strict=True):
            rows[_stored_name(field.name)] = cells.values
        rows[MASS] = pl.Series(np.ones(len(table)))
        joined = pl.DataFrame({old.name: _join(old, rows[old.name]) for old in self.rows})
        return replace(self, rows_read=rows_read)._holding(joined)

    def without(self, names: Sequence[object]) -> Self:
        """This history without any row that has one of these ids, or else numbers."""
        given = as_text(pl.Series([None if name is None else str(name) for name in names], dtype=pl.String))
        unwanted, held = id_keys(given), id_keys(self.names)
        if len(unknown := given.filter(~unwanted.is_in(held.implode()).fill_null(False))):
            what = "row number" if self.id is None else self.id
            raise NearkinError(f"The memory has no {what} {quote_some(unknown)}. Nothing was forgotten.")
        kept = self.rows.filter(~held.is_in(unwanted.implode()).fill_null(False))
        if kept.is_empty():
            raise NearkinError("That would forget every row. Delete the memory instead.")
        return self._holding(kept)

    def with_fields(self, kept: Sequence[Fitted], reasons: Mapping[str, str]) -> Self:
        """This history with its other fields set aside."""
        rows = pl.DataFrame([cells for cells in self.rows if cells.name not in map(_stored_name, reasons)])
        return replace(self, rows=rows, fields=tuple(kept), set_aside={**self.set_aside, **reasons})

    def thinned(self, rows: Integers, masses: Floats) -> Self:
        """Some of the rows, each of which stands for so many."""
        order = rows.argsort()
        return self._holding(self.rows[rows[order]].with_columns(pl.Series(MASS, masses[order])))

    def coordinates(self, rows: Integers | None = None) -> Floats:
        """The fields' own coordinates for some rows, or for all."""
        values = [self.values(field) if rows is None else self.values(field)[rows] for field in self.fields]
        return coordinates_of(self.fields, values, len(self) if rows is None else len(rows))

    def cases(self, points: Points) -> Cases:
        outcomes = self.target.outcomes(self.rows[OUTCOME]) if self.target else np.zeros(len(self))
        masses = self.rows[MASS].to_numpy() if MASS in self.rows else np.ones(len(self))
        return Cases(points, outcomes, None if self.id is None else self.rows[ID], masses)

    @property
    def classes(self) -> tuple[str, ...]:
        """Their names, if the target has classes."""
        return self.target.labels.names if isinstance(self.target, Classes) else ()

    @property
    def positive(self) -> int | None:
        return self.target.positive if isinstance(self.target, Classes) else None

    def _holding(self, rows: pl.DataFrame) -> Self:
        fields = tuple(field.covering(rows[_stored_name(field.name)]) for field in self.fields)
        return replace(
            self, rows=rows, fields=fields, target=self.target and self.target.covering(rows[OUTCOME])
        )

    def settings(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "target": self.target and {"task": self.target.task, **self.target.settings()},
            "fields": [{"kind": field.kind, **field.settings()} for field in self.fields],
            "columns": self.columns,
            "set_aside": self.set_aside,
            "missing": self.missing,
            "rows_read": self.rows_read,
        }

    def stored_rows(self) -> pl.DataFrame:
        """The rows with plain text for any dictionary type, whose list of values outlives a forgotten row."""
        return self.rows.with_columns(_plain(cells) for cells in self.rows)

    @classmethod
    def restore(cls, settings: dict[str, Any], rows: pl.DataFrame) -> Self:
        return cls(
            rows,
            tuple(kinds.restore(field, rows[_stored_name(field["name"])]) for field in settings["fields"]),
            settings["target"] and restore_target(settings["target"], rows[OUTCOME]),
            settings["id"],
            tuple(settings["columns"]),
            settings["set_aside"],
            None if settings["missing"] is None else tuple(settings["missing"]),
            settings["rows_read"],
        )


def report_unreadable(table: Table, field: Fitted, cells: Cells) -> None:
    if cells.unreadable is not None:
        texts = cells.unreadable.drop_nulls()
        notify(
            f"Column {quote(field.name)} of {table.name} has {counted(len(texts), 'cell')} "
            f"with no {field.kind}, taken as blank: {quote_some(texts.unique(maintain_order=True), most=3)}."
        )


def _refuse_unreadable(table: Table, field: Fitted, cells: Cells) -> None:
    if cells.unreadable is not None and cells.values.null_count() == len(cells.values):
        raise NearkinError(
            f"Column {quote(field.name)} of {table.name} holds no {field.kind} "
            f"(it has {quote_some(cells.unreadable.drop_nulls().head(3))}). Change its kind with --field."
        )


def _with_outcomes(
    table: Table, rows: dict[str, pl.Series], is_known: Flags, target: str
) -> tuple[Table, dict[str, pl.Series]]:
    if unknown := int((~is_known).sum()):
        notify(f"Left out {counted(unknown, 'row')} of {table.name} with no usable {quote(target)}.")
    return table.where(is_known), {name: cells.filter(is_known) for name, cells in rows.items()}


def _plain(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) if isinstance(cells.dtype, pl.Categorical | pl.Enum) else cells


def _join(old: pl.Series, new: pl.Series) -> pl.Series:
    """Two columns end to end, in the first one's type where that changes no value."""
    old, new = _plain(old), _plain(new)
    if new.dtype != old.dtype:
        if old.dtype == pl.Boolean and new.dtype == pl.String:
            fitted = (
                new.str.strip_chars()
                .str.to_lowercase()
                .replace_strict({"true": True, "false": False}, default=None)
            )
            new = fitted if fitted.null_count() == new.null_count() else new
        elif old.dtype.is_numeric() and as_text(new.cast(old.dtype, strict=False)).equals(as_text(new)):
            new = new.cast(old.dtype)
    if new.dtype != old.dtype and old.dtype.is_numeric() and new.dtype.is_numeric():
        return pl.concat([old.to_frame(), new.to_frame(old.name)], how="vertical_relaxed").to_series()
    return pl.concat([old, new] if new.dtype == old.dtype else [as_text(old), as_text(new)], rechunk=True)
