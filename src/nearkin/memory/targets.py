"""The column to predict: classes, a number, or several codes for each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, entries_of
from nearkin.errors import NearkinError, check_choice, quote, quote_some
from nearkin.fields.number import FittedNumber, Number
from nearkin.fields.recognition import Looks, kind_of
from nearkin.fields.tags import FittedTags
from nearkin.ragged import Lists
from nearkin.tables import Table
from nearkin.tables.labels import Labels, as_text, blanks_of, fold
from nearkin.tables.lists import as_lists, find_separator, list_column, read_lists
from nearkin.tables.numbers import read_numbers

MOST_WHOLE_CLASSES = 10  # whole numbers that repeat this few values are labels
MOST_CLASSES = 2000  # a prediction has a column for each


@dataclass(frozen=True, eq=False)
class Classes:
    """A target of labels. An outcome is the number of its class."""

    task: ClassVar[str] = "class"
    name: str
    labels: Labels
    values: pl.Series  # one for each class, in the type that the user gave
    counts: tuple[int, ...]
    given_positive: str | None

    @classmethod
    def of(cls, name: str, values: pl.Series, blanks: frozenset[str], positive: str | None) -> Self:
        labels = Labels.of(values, blanks)
        if len(labels) > MOST_CLASSES:
            raise NearkinError(
                f"The target {quote(name)} has {len(labels):,} values, and the limit for classes is "
                f"{MOST_CLASSES:,}. If it is a number, add --task number."
            )
        _, first_rows, counts = np.unique(labels.codes(values), return_index=True, return_counts=True)
        is_text = isinstance(values.dtype, pl.String | pl.Categorical | pl.Enum)
        shown = pl.Series(labels.names, dtype=pl.String) if is_text else values[first_rows]
        still_held = positive is not None and labels.code(positive) >= 0
        return cls(name, labels, shown, tuple(counts.tolist()), positive if still_held else None)

    def read(self, table: Table) -> tuple[pl.Series, Flags]:
        """This column of a table, and which rows have an outcome."""
        return _read_labels(table, self.name, self.labels.blanks)

    def covering(self, values: pl.Series) -> Self:
        return self.of(self.name, values, self.labels.blanks, self.given_positive)

    def extended(self, values: pl.Series, known: int) -> Self:
        """The same as `covering`, where it has counted the first so many values."""
        if values.dtype != self.values.dtype or not self.labels.covers(as_text(values[known:])):
            return self.covering(values)
        added = np.bincount(self.labels.codes(values[known:]), minlength=len(self.counts))
        return replace(self, counts=tuple((added + self.counts).tolist()))

    def outcomes(self, values: pl.Series) -> Floats:
        return self.labels.codes(values).astype(np.float64)

    def shown(self, outcomes: Floats) -> pl.Series:
        return self.values[outcomes.astype(np.uint32)]

    @cached_property
    def positive(self) -> int | None:
        """The class that AUC and lift speak of: the user's, or the rarer of two."""
        if self.given_positive is not None:
            return self.labels.code(self.given_positive)
        return int(self.counts[1] <= self.counts[0]) if len(self.counts) == 2 else None

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "blanks": sorted(self.labels.blanks), "positive": self.given_positive}


@dataclass(frozen=True, eq=False)
class Amounts:
    """A target of numbers, which is read as a number field is."""

    task: ClassVar[str] = "number"
    column: FittedNumber

    @property
    def name(self) -> str:
        return self.column.name

    def read(self, table: Table) -> tuple[pl.Series, Flags]:
        values = self.column.read(table).values
        return values, ~np.isnan(self.outcomes(values))

    def covering(self, values: pl.Series) -> Self:
        return replace(self, column=self.column.covering(values))

    def extended(self, values: pl.Series, known: int) -> Self:
        return self.covering(values)

    def outcomes(self, values: pl.Series) -> Floats:
        return np.array(self.column.amounts(values))

    def shown(self, outcomes: Floats) -> pl.Series:
        return pl.Series(outcomes)

    def settings(self) -> dict[str, Any]:
        return self.column.settings()


@dataclass(frozen=True, eq=False)
class Codes:
    """A target of sets of codes, which is read as tags are. An outcome is the number of a distinct set."""

    task: ClassVar[str] = "codes"
    column: FittedTags

    def __post_init__(self) -> None:
        if len(self.labels) > MOST_CLASSES:
            raise NearkinError(
                f"The target {quote(self.name)} has {len(self.labels):,} codes, and the limit is {MOST_CLASSES:,}."
            )

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def labels(self) -> Labels:
        return self.column.labels

    @cached_property
    def sets(self) -> Lists:
        stored = self.column.measure.stored
        return stored._replace(items=stored.items - 1)

    def read(self, table: Table) -> tuple[pl.Series, Flags]:
        return _read_codes(table, self.name, self.column.separator)

    def covering(self, values: pl.Series) -> Self:
        return replace(self, column=self.column.covering(values))

    def extended(self, values: pl.Series, known: int) -> Self:
        return self.covering(values)

    def outcomes(self, values: pl.Series) -> Floats:
        return self.column.coordinates(values)[0]

    def shown(self, outcomes: Floats) -> pl.Series:
        names = pl.Series(self.labels.names, dtype=pl.String)[self.sets.items]
        return as_lists(self.sets.starts, names)[outcomes.astype(np.uint32)]

    def holds(self, outcomes: Floats) -> Flags:
        """Row x code."""
        sets, holds = outcomes.astype(np.int64), np.zeros((len(outcomes), len(self.labels)), np.bool_)
        holds[
            np.arange(len(sets)).repeat(np.diff(self.sets.starts)[sets]),
            self.sets.items[entries_of(self.sets.starts, sets)],
        ] = True
        return holds

    def truth(self, values: pl.Series) -> tuple[Flags, list[str]]:
        """The same for another table's rows, with further columns for codes that are new; and all their names."""
        other = self.covering(values)
        names = [*self.labels.names, *(name for name in other.labels.names if self.labels.code(name) < 0)]
        places = {fold(name): place for place, name in enumerate(names)}
        truth = np.zeros((len(values), len(names)), np.bool_)
        truth[:, [places[fold(name)] for name in other.labels.names]] = other.holds(other.outcomes(values))
        return truth, names

    def settings(self) -> dict[str, Any]:
        return self.column.settings()


type Target = Classes | Amounts | Codes


def fit_target(table: Table, name: str, task: str | None, positive: object) -> tuple[Target, pl.Series, Flags]:
    """The target of a history, its column, and which rows have an outcome."""
    if task is not None:
        check_choice("task", task, (Classes.task, Amounts.task, Codes.task))
    target: Target
    task = task or _recognize_task(table, name)
    if positive is not None and task != Classes.task:
        what = "is a number, which has" if task == Amounts.task else "holds codes, which have"
        raise NearkinError(f"The target {quote(name)} {what} no positive class. Add --task class.")
    if task == Codes.task:
        values, is_known = _read_codes(table, name, separator := find_separator(table, name) or "|")
        target = Codes(FittedTags(name, None, None, separator, (), values.filter(is_known)))
        distinct = list(target.labels.names)
    elif task == Amounts.task:
        column, (values, _) = Number(scale="none").fit(table, name)
        target, is_known = Amounts(column), ~np.isnan(column.amounts(values))
        distinct = values.filter(is_known).unique().head(2).to_list()
    else:
        blanks = blanks_of(name, table.column(name), table.reading.missing)
        values, is_known = _read_labels(table, name, blanks)
        target = Classes.of(name, values.filter(is_known), blanks, None if positive is None else fold(str(positive)))
        distinct = list(target.labels.names)
        if positive is not None and target.given_positive is None:
            raise NearkinError(
                f"The target {quote(name)} has no class {quote(positive)}. It has {quote_some(distinct)}."
            )
    if len(distinct) < 2:
        held = (
            f"only one {target.task.replace('codes', 'code')}, {quote(distinct[0])}"
            if distinct
            else f"no {target.task} in any row"
        )
        raise NearkinError(
            f"The target {quote(name)} of {table.name} has {held}, so there is nothing to tell apart. "
            "Add rows with another value, or choose another --target."
        )
    return target, values, is_known


def restore_target(settings: dict[str, Any], values: pl.Series) -> Target:
    target: Target
    if settings["task"] == Codes.task:
        target = Codes(FittedTags.restore(settings, values))
    elif settings["task"] == Amounts.task:
        target = Amounts(FittedNumber.restore(settings, values))
    else:
        target = Classes.of(settings["name"], values, frozenset(settings["blanks"]), settings["positive"])
    if values.has_nulls() or (isinstance(target, Classes) and len(target.labels) > len(target.labels.names)):
        raise ValueError("an outcome is blank, and kernels would take it for a place")
    return target


def _read_labels(table: Table, name: str, blanks: frozenset[str]) -> tuple[pl.Series, Flags]:
    values = table.column(name)
    labels = Labels.of(values, blanks)
    return values, labels.codes(as_text(values)) != labels.blank


def _read_codes(table: Table, name: str, separator: str | None) -> tuple[pl.Series, Flags]:
    values = read_lists(table, name, separator)
    return values, values.list.len().fill_null(0).to_numpy() > 0


def _recognize_task(table: Table, name: str) -> str:
    if list_column(table, name) is not None or table.text(name).str.contains(r"""\||^\[['"].*['"]\]$""").any():
        return Codes.task
    kind = kind_of(table, name)
    if kind is Looks.DATE:
        raise NearkinError(f"The target {quote(name)} holds dates. Turn it into a number of days, or add --task class.")
    if kind is not Looks.NUMBER:
        return Classes.task
    cells = read_numbers(table, name)[0]
    numbers = cells.values.cast(pl.Float64).drop_nans().drop_nulls()
    distinct = numbers.unique()
    repeats = len(distinct) < len(numbers) or distinct.is_in([0.0, 1.0]).all()
    are_labels = len(distinct) <= MOST_WHOLE_CLASSES and repeats and (distinct % 1 == 0).all()
    return Classes.task if are_labels else Amounts.task
