"""Sets of labels, such as a customer's products."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, entries_of, order_by, owners_of, starts_of
from nearkin.errors import counted, quote_some
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes
from nearkin.ragged import Lists
from nearkin.search import Novel, Term
from nearkin.search.sparse import Sparse
from nearkin.search.wide import Form
from nearkin.tables import Cells, Table
from nearkin.tables.ids import places_among
from nearkin.tables.labels import UNSEEN, Labels
from nearkin.tables.lists import as_lists, check_separator, find_separator, read_lists

HINTS, LEAST_ROWS = 24, 10  # so many of the commonest tags can have effects of their own


@dataclass(frozen=True, kw_only=True)
class Tags(Field):
    """A set of labels. The distance is Jaccard's: the share of two sets' tags that only one of them has.

    Args:
        separator: What divides the tags in a column of text. By default, `|` or else `;` or else `,`.
    """

    separator: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_separator(self.separator)

    def fit(self, table: Table, name: str) -> tuple[FittedTags, Cells]:
        separator = self.separator or find_separator(table, name)
        values = read_lists(table, name, separator)
        field = FittedTags(name, self.weight, self.separator, separator, (), values)
        items = field._lists(values).items
        rows = np.bincount(items[items > 0] - 1, minlength=len(field.labels))
        commonest = np.argsort(-rows, kind="stable")[:HINTS]
        hints = tuple(field.labels.names[code] for code in commonest if LEAST_ROWS <= rows[code] < len(values))
        return replace(field, hints=hints), Cells(values)


@dataclass(frozen=True, eq=False)
class FittedTags(Fitted):
    kind: ClassVar[str] = "tags"
    own_separator: str | None
    separator: str | None  # the history's, which holds for later files
    hints: tuple[str | None, ...]  # None for a tag that is gone
    history: pl.Series  # its values

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.history.explode(empty_as_null=False).drop_nulls(), frozenset())

    @cached_property
    def facets(self) -> list[Facet]:
        sets = Facet(Term(blank=BLANK_COST, measure=self.measure), has_effect=False)
        return [sets, *[Facet(Term(), is_hint=True)] * len(self.hints)]

    def read(self, table: Table) -> Cells:
        return Cells(read_lists(table, self.name, self.separator))

    def covering(self, values: pl.Series) -> Self:
        field = replace(self, history=values)
        hints = tuple(None if tag is None or field.labels.code(tag) == UNSEEN else tag for tag in self.hints)
        return field if hints == self.hints else replace(field, hints=hints)

    def coordinates(self, values: pl.Series) -> list[Floats]:
        lists, known = self._lists(values), self._stored[0]
        keys, rows = _keys(lists), owners_of(lists.starts)
        places = places_among(known, keys)
        columns = [np.where(places < len(known), places, ~np.arange(len(values)))]
        for tag in self.hints:
            item = -1 if tag is None else self.labels.code(tag) + 1
            columns.append(np.bincount(rows[lists.items == item], minlength=len(values)))
        return [np.where(values.is_null().to_numpy(), np.nan, column) for column in columns]

    def ask(self, values: pl.Series) -> tuple[list[Floats], Novel]:
        return self.coordinates(values), {self.measure: replace(self.measure, novel=self._lists(values))}

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        lists = self._lists(values)
        notes = self._blank_notes(np.isnan(coordinates[:, 0]), self.history.has_nulls())
        for row in np.unique(owners_of(lists.starts)[lists.items > len(self.labels)]).tolist():
            unseen = [tag for tag in values[row] if self.labels.code(tag) == UNSEEN]
            notes[row] = f"{self.name} {quote_some(unseen, most=3)} {'is' if len(unseen) == 1 else 'are'} unseen"
        return notes

    def texts(self, values: pl.Series) -> pl.Series:
        return values.list.sort().list.join("|").replace("", "(none)")

    def extent(self) -> str:
        return counted(len(self.labels), "tag")

    def choices(self) -> dict[str, Any]:
        return {"separator": self.own_separator}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "own_separator": self.own_separator,
            "separator": self.separator,
            "hints": self.hints,
        }

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        separators = settings["own_separator"], settings["separator"]
        return cls(settings["name"], settings["weight"], *separators, tuple(settings["hints"]), values)

    @property
    def measure(self) -> Sparse:
        """Its stored values are the history's distinct sets, in which a tag's item is 1 more than its code."""
        return self._stored[1]

    @cached_property
    def _stored(self) -> tuple[pl.Series, Sparse]:
        """The history's distinct sets: their keys, in order, and their measure."""
        lists = self._lists(self.history.drop_nulls())
        firsts = _keys(lists).to_frame("key").with_row_index().unique("key").sort("key")
        rows = firsts["index"].to_numpy().astype(np.int64)
        items = lists.items[entries_of(lists.starts, rows)]
        return firsts["key"], Sparse(
            Form.JACCARD, Lists(starts_of(np.diff(lists.starts)[rows]), items, np.ones(len(items)))
        )

    def _lists(self, values: pl.Series) -> Lists:
        """Item 0 stands for the empty set. The history's tags follow, and then any others."""
        sizes = values.list.len().fill_null(0).to_numpy().astype(np.int64)
        tags = values.filter(sizes > 0).explode(empty_as_null=False)
        codes = self.labels.codes(tags)
        unseen = tags.filter(codes == UNSEEN)
        codes[codes == UNSEEN] = len(self.labels) + Labels.of(unseen, frozenset()).codes(unseen)
        empty = (sizes == 0).nonzero()[0]
        rows, items = np.append(np.arange(len(sizes)).repeat(sizes), empty), np.append(codes + 1, 0 * empty)
        order = order_by(rows, items)
        order = order[(np.diff(rows[order], prepend=-1) | np.diff(items[order], prepend=-1)) != 0]
        return Lists(
            starts_of(np.bincount(rows[order], minlength=len(sizes))),
            items[order].astype(np.int32),
            np.ones(len(order)),
        )


def _keys(lists: Lists) -> pl.Series:
    """Each set as one text."""
    return as_lists(lists.starts, pl.Series(lists.items).cast(pl.String)).list.join(" ")
