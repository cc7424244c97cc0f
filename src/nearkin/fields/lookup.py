"""Values whose distances the user gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, counted, quote, quote_some
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes, is_amount
from nearkin.search import Term
from nearkin.search.measures import Tabled
from nearkin.tables import Cells, Reading, Source, Table, open_table
from nearkin.tables.labels import UNSEEN, Labels, blanks_of, fold
from nearkin.tables.numbers import read_numbers
from nearkin.tables.sources import path_of

MOST_VALUES = 2000
LARGEST = 1e12
BLANK = "blank"  # how a table names one

type Pair = tuple[object, object, object]  # the value asked about, the past one, and their distance


@dataclass(frozen=True)
class Lookup(Field):
    """A value with your own table of distances, which need not be symmetric, or zero between equal values.

    Args:
        table: From the value asked about to the past one, as `{a: {b: distance}}`, `{(a, b): distance}`, or a
            table that is square or has three columns. A pair left out gets its reverse's distance, and equal
            values 0. `None` or `"blank"` names a blank, which otherwise costs 0.5. A function of two values is
            called for each pair of the history's, and only its answers are kept.
    """

    table: Mapping[Any, Any] | Callable[[Any, Any], float] | Source = None

    def fit(self, table: Table, name: str) -> tuple[FittedLookup, Cells]:
        field = self._fitted(table, name)
        cells = field.read(table)
        return field.covering(cells.values), cells

    def _fitted(self, table: Table, name: str) -> FittedLookup:
        if self.table is None:
            raise NearkinError(f"The lookup {quote(name)} needs its table, as in --field {name}=lookup,table=FILE.")
        blanks = blanks_of(name, table.text(name), table.reading.missing) | {BLANK}
        if callable(self.table):
            return FittedLookup(name, self.weight, *_tabulated(self.table, table, name, blanks), is_tabulated=True)
        pairs = _mapped(self.table, name) if isinstance(self.table, Mapping) else _listed(self.table, name)
        path = path_of(self.table)
        return FittedLookup(name, self.weight, *completed(pairs, name, blanks), path=path)


@dataclass(frozen=True, eq=False)
class FittedLookup(Fitted):
    kind: ClassVar[str] = "lookup"
    labels: Labels
    distances: Floats  # by their codes
    is_tabulated: bool = False  # its values are the history's, and not the user's own list
    path: str | None = None
    has_blanks: bool = False

    @property
    def fault(self) -> str:
        return "is not in its table of distances"

    @cached_property
    def facets(self) -> list[Facet]:
        return [Facet(Term(blank=BLANK_COST, measure=Tabled(self.distances)), self.labels)]

    def read(self, table: Table) -> Cells:
        text = table.text(self.name)
        return Cells.of(self.labels.spelled(text), text, self.labels.are_unseen(text))

    def covering(self, values: pl.Series) -> Self:
        field = replace(self, has_blanks=values.has_nulls())
        if not self.is_tabulated:
            return field
        labels = Labels.of(values.drop_nulls(), self.labels.blanks)
        kept = [self.labels.code(name) for name in labels.names]
        return replace(field, labels=labels, distances=self.distances[np.ix_(kept, kept)])

    def coordinates(self, values: pl.Series) -> list[Floats]:
        codes = self.labels.codes(values)
        return [np.where(codes == UNSEEN, np.nan, codes)]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        return self._blank_notes(np.isnan(coordinates[:, 0]), self.has_blanks)

    def texts(self, values: pl.Series) -> pl.Series:
        return values

    def extent(self) -> str:
        return f"by a table of {counted(len(self.labels), 'value')}"

    def choices(self) -> dict[str, Any]:
        if self.path:
            return {"table": self.path}
        lines = (dict(zip(self._names, line, strict=True)) for line in self.distances.tolist())
        return {"table": dict(zip(self._names, lines, strict=True)) or None}

    def settings(self) -> dict[str, Any]:
        table = {"values": self._names, "distances": pl.DataFrame({"distance": self.distances.ravel()})}
        rest = {"blanks": sorted(self.labels.blanks), "is_tabulated": self.is_tabulated, "path": self.path}
        return super().settings() | table | rest

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        labels = Labels.of(pl.Series(settings["values"], dtype=pl.String), frozenset(settings["blanks"]))
        distances = np.array(settings["distances"]["distance"], float).reshape(len(labels), len(labels))
        rest = settings["is_tabulated"], settings["path"]
        return cls(settings["name"], settings["weight"], labels, distances, *rest).covering(values)

    @property
    def _names(self) -> list[str]:
        return [*self.labels.names, BLANK][: len(self.labels)]


def completed(pairs: list[Pair], field: str, blanks: frozenset[str]) -> tuple[Labels, Floats]:
    """The values that some pairs name, and all the distances between them."""
    ends = [
        pl.Series([None if pair[end] is None else str(pair[end]) for pair in pairs], dtype=pl.String) for end in (0, 1)
    ]
    labels = _checked(Labels.of(pl.concat(ends), blanks), field)
    for asked, past, distance in pairs:
        if not (is_amount(distance) and 0 <= distance <= LARGEST):  # type: ignore[operator]
            raise NearkinError(
                f"In the table of {quote(field)}, row {quote(asked)} has the distance {quote(distance)} to "
                f"{quote(past)}. Give a number from 0 to {LARGEST:g}."
            )
    distances, given = (np.full((len(labels), len(labels)), np.nan), np.array([pair[2] for pair in pairs], float))
    cells = tuple(map(labels.codes, ends))
    distances[cells] = given
    if (differs := distances[cells] != given).any():
        asked, past, _ = pairs[differs.argmax()]
        raise NearkinError(f"The table of {quote(field)} has two distances from {quote(asked)} to {quote(past)}.")
    distances = np.where(np.isnan(distances), distances.T, distances)
    if labels.blank != UNSEEN and np.isnan(distances[-1, -1]):
        distances[-1, -1] = BLANK_COST
    np.fill_diagonal(distances, np.nan_to_num(distances.diagonal()))
    if len(missing := np.argwhere(np.isnan(distances))):
        asked, past = ([*labels.names, BLANK][code] for code in missing[0])
        raise NearkinError(f"The table of {quote(field)} has no distance from {quote(asked)} to {quote(past)}. Add it.")
    return labels, distances


def _checked(labels: Labels, field: str) -> Labels:
    if not 0 < len(labels) <= MOST_VALUES:
        raise NearkinError(f"The lookup {quote(field)} has {len(labels):,} values. It takes 1 to {MOST_VALUES:,}.")
    return labels


def _tabulated(
    function: Callable[[Any, Any], float], table: Table, field: str, blanks: frozenset[str]
) -> tuple[Labels, Floats]:
    """The function gets numbers where all the values are, so that a file does as its frame would."""
    names = pl.Series(_checked(Labels.of(table.text(field), blanks), field).names, dtype=pl.String)
    whole, numbers = (names.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64))
    are_numbers = not (numbers.has_nulls() or names.str.contains("^0[0-9]").any())
    values = list(zip(names, names if not are_numbers else numbers if whole.has_nulls() else whole, strict=True))
    return completed([(a, b, function(asked, past)) for a, asked in values for b, past in values], field, blanks)


def _mapped(table: Mapping[Any, Any], field: str) -> list[Pair]:
    if all(isinstance(line, Mapping) for line in table.values()):
        return [(asked, past, distance) for asked, line in table.items() for past, distance in line.items()]
    if all(isinstance(ends, tuple) and len(ends) == 2 for ends in table):
        return [(asked, past, distance) for (asked, past), distance in table.items()]
    return _listed(table, field)


def _listed(source: Source, field: str) -> list[Pair]:
    if hasattr(source, "rename_axis") and set(source.index) == set(source):  # pandas, with the values as its index
        source = source.rename_axis("value")
    table = open_table(source, Reading())
    names = list(table.columns)

    def distances(column: str) -> list[object]:
        values, unreadable = read_numbers(table, column)[0]
        return list(values) if unreadable is None else [bad or one for one, bad in zip(values, unreadable, strict=True)]

    for column in names:
        asked, others = table.text(column).to_list(), [name for name in names if name != column]
        if {fold(value or BLANK) for value in asked} <= set(map(fold, others)):
            pairs = (pair for past in others for pair in zip(asked, [past] * len(asked), distances(past), strict=True))
            return [pair for pair in pairs if pair[2] is not None]
    named = [table.find(name) for name in ("from", "to", "distance")]
    if None in named and len(names) != 3:
        raise NearkinError(
            f"The table of {quote(field)} has the columns {quote_some(names)}. Make it square, with the same values "
            "down its first column and across its header, or give it the columns from, to and distance."
        )
    rest = (name for name in names if name not in named)
    start, end, distance = (name or next(rest) for name in named)
    return list(zip(table.text(start), table.text(end), distances(distance), strict=True))
