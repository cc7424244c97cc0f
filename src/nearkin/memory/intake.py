"""Take a table's rows into a history: leave out those that cannot serve, and read or refuse the rest."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.arrays import Flags
from nearkin.errors import NearkinError, counted, gathering_notices, notify, quote, quote_some
from nearkin.fields.amount import FittedAmount
from nearkin.fields.field import Fitted
from nearkin.fields.guards import Entity, FittedGuard, Time
from nearkin.memory.columns import Brief, assign_roles
from nearkin.memory.history import ID, MASS, OUTCOME, ROW, Addition, History, stored_name
from nearkin.memory.targets import Classes, Codes, fit_target
from nearkin.search import Guard
from nearkin.tables import Cells, Reading, Table
from nearkin.tables.ids import trimmed
from nearkin.tables.joining import join, plain
from nearkin.tables.labels import UNSEEN, as_text, fold


class _Intake:
    """A table, and the columns of a history that have been made of it so far."""

    def __init__(self, table: Table, *, is_later: bool = False, is_strict: bool = False) -> None:
        self.table, self.is_later, self.is_strict = table, is_later, is_strict
        self.rows = {ROW: pl.Series(np.arange(len(table)))}

    def need(self, name: str, values: pl.Series, is_known: Flags, column: str) -> None:
        """Take values that every row must have, and leave out the rows that do not."""
        if self.is_strict and not is_known.all():
            raise NearkinError(f"Row {is_known.argmin()} (from 0) of {self.table.name} has no usable {quote(column)}.")
        if unknown := int((~is_known).sum()):
            notify(f"Left out {counted(unknown, 'row')} of {self.table.name} with no usable {quote(column)}.")
        self.rows[name], self.table = values, self.table.where(is_known)
        if unknown:
            self.rows = {key: cells.filter(is_known) for key, cells in self.rows.items()}

    def need_time(self, time: FittedGuard, cells: Cells) -> None:
        self.need(stored_name(time), cells.values, np.isfinite(time.coordinates(cells.values)[0]), time.column)

    def take(self, field: Fitted, cells: Cells) -> None:
        if cells.unreadable is not None and (field.fault or self.is_strict):
            rows = cells.unreadable.is_not_null().arg_true()
            named = f"; id {quote(self.rows[ID][rows[0]])}" if ID in self.rows else ""
            where = f"row {self.rows[ROW][rows[0]]} (from 0{named})"
            others = f", and {counted(len(rows) - 1, 'more row')} like it" * (len(rows) > 1)
            mend = f"{', learn again with it' * self.is_later}, or make the cell a blank with --missing"
            mend = ", or leave it blank" if self.is_strict else mend
            raise NearkinError(
                f"In {where} of {self.table.name}{others}: {field.name} {quote(cells.unreadable[rows[0]])} "
                f"{field.fault or f'is no {field.kind}'}. Mend that{mend}."
            )
        _report_unreadable(self.table, field, cells)
        self.rows[stored_name(field)] = cells.values


def first_history(table: Table, brief: Brief, distance: str | None, reading: Reading) -> History:
    name = None if brief.target is None else table.require(brief.target)
    if not len(table):
        raise NearkinError(f"{table.name} has no rows to learn from.")
    intake, guards, target = _Intake(table), list[Fitted](), None
    if brief.time is not None:
        time, cells = Time.fit(table, table.require(brief.time))
        intake.need_time(time, cells)
    if name is not None:
        target, outcomes, is_known = fit_target(intake.table, name, brief.task, brief.positive)
        intake.need(OUTCOME, outcomes, is_known, name)
    is_learned = target is not None and distance in (None, "learned")
    roles, fields = assign_roles(intake.table, brief, is_learned=is_learned), []
    if roles.id is not None:
        intake.rows[ID] = intake.table.column(roles.id)
    for column, choices in roles.fields.items():
        field, cells = choices.fit(intake.table, column)
        if cells.unreadable is not None and not (cells.values.count() or field.fault):
            raise NearkinError(
                f"Column {quote(field.name)} of {table.name} holds no {field.kind} "
                f"(it has {quote_some(cells.unreadable.drop_nulls().head(3))}). Change its kind with --field."
            )
        intake.take(field, cells)
        fields.append(field)
    if brief.time is not None:
        guards.append(time.covering(intake.rows[stored_name(time)]))
    if brief.entity is not None:
        entity, cells = Entity.fit(intake.table, table.require(brief.entity))
        intake.take(entity, cells)
        guards.append(entity)
    return History(
        pl.DataFrame(intake.rows),
        (*fields, *guards),
        target,
        roles.id,
        tuple(table.columns),
        roles.set_aside,
        {},
        reading,
        len(table),
    ).compact()


def read_addition(history: History, table: Table, *, is_strict: bool = False) -> Addition:
    """Further rows for a history. If `is_strict`, a row that cannot be taken whole is an error."""
    intake, time = _Intake(table, is_later=True, is_strict=is_strict), history.guard(Guard.TIME)
    for guard in filter(None, map(history.guard, Guard)):
        table.require(guard.column, f"Added rows need their {guard.kind}, as the others have.")
    if time:
        intake.need_time(time, time.read(table))
    if history.target:
        table.require(history.target.name, "Rows can be added only with their outcomes.")
        intake.need(OUTCOME, *history.target.read(intake.table), history.target.name)
    if history.id is not None:
        intake.rows[ID] = intake.table.column(table.require(history.id, "Added rows need ids, as the others have."))
    for field in history.fields:
        intake.take(field, _read(field, intake.table))
    intake.rows[MASS] = pl.Series(np.ones(len(intake.table)))
    if history.classes:
        _check_classes(history, intake.rows[OUTCOME], is_strict)
    if is_strict and ID in intake.rows and (is_blank := trimmed(intake.rows[ID]).is_null()).any():
        raise NearkinError(f"Row {is_blank.arg_max()} (from 0) of {table.name} has no {quote(history.id)}.")
    for name, column in ((ID, history.id), (OUTCOME, history.classes and history.target and history.target.name)):
        if is_strict and column:
            _check_type(history.rows[name], intake.rows[name], column)
    return Addition(intake.rows, len(table))


def _check_type(old: pl.Series, new: pl.Series, column: str) -> None:
    """One value of another type would change how all the others come back."""
    old = plain(old.head(1))
    if (kind := join(old, new).dtype) != old.dtype and not kind.is_integer():
        raise NearkinError(
            f"{column} must be of the same type as {quote(old[0])}, and {quote_some(new.head(3))} is not."
        )


def _check_classes(history: History, outcomes: pl.Series, is_strict: bool) -> None:
    """A third class is most often a slip, and would take away the positive one."""
    assert isinstance(history.target, Classes | Codes)
    labels, old = history.target.labels, quote_some(history.classes)
    given = as_text(outcomes.explode() if history.codes else outcomes).drop_nulls().unique(maintain_order=True)
    if new := {fold(text): text.strip() for text in given if labels.code(text) == UNSEEN}:
        if is_strict and len(labels) == 2 and not history.codes:
            raise NearkinError(f"{history.target.name} cannot be {quote_some(new.values())}. Its classes are {old}.")
        kind = "codes" if history.codes else "classes"
        notify(f"The added rows bring new {kind}: {quote_some(new.values())}, beside {old}.")


def with_outcomes(history: History, table: Table) -> tuple[Table, pl.Series]:
    """The rows of a table that have an outcome, and the outcomes."""
    assert history.target
    intake = _Intake(table)
    intake.need(OUTCOME, *history.target.read(table), history.target.name)
    return intake.table, intake.rows[OUTCOME]


def read_fields(history: History, table: Table) -> list[Cells]:
    """The values of rows that are asked about, for each field."""
    columns, time = [], history.guard(Guard.TIME)
    for field in history.fields:
        if isinstance(field, FittedGuard) and table.find(field.column) is None:
            columns.append(field.unknown(table, history.values(field, slice(0)).dtype))
        elif time and field.sources == time.sources and isinstance(field, FittedAmount):
            cells = (
                field.read(table)
                if table.find(time.column)
                else Cells(history.values(field, slice(0)).clear(len(table)))
            )
            past = history.values(field) if history.latest is None else history.latest
            columns.append(Cells(_or_latest(cells.values, past)))  # the guard has the note
        else:
            columns.append(_read(field, table))
            _report_unreadable(table, field, columns[-1])
    return columns


def with_spelling(history: History, table: Table) -> Table:
    """The table with its spelling settled, so that any few of its rows are read as all would be."""
    table = replace(table, settled={}) if table.settled is None else table
    with gathering_notices():  # those rows give them
        read_fields(history, table)
    return table


def _or_latest(times: pl.Series, past: pl.Series) -> pl.Series:
    times = times.cast(pl.Float64).fill_nan(None) if times.dtype.is_numeric() else times
    return times.fill_null(past.max())


def _read(field: Fitted, table: Table) -> Cells:
    for column in field.sources:
        if table.find(column) is None:
            table.require(column, f"Rename it, or learn again with --ignore {quote(column)}.")
    return field.read(table)


def _report_unreadable(table: Table, field: Fitted, cells: Cells) -> None:
    if cells.unreadable is not None:
        texts = cells.unreadable.drop_nulls()
        shown = quote_some(texts.unique(maintain_order=True), most=3)
        what = f"whose value {field.fault}" if field.fault else f"with no {field.kind}"
        cell_count = counted(len(texts), "cell")
        notify(f"Column {quote(field.name)} of {table.name} has {cell_count} {what}, taken as blank: {shown}.")
