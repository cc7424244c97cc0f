"""Categories."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import polars as pl

from nearkin.arrays import Floats, Integers
from nearkin.errors import counted, quote
from nearkin.fields.field import Facet, Field, Fitted, Notes
from nearkin.search import MATCH, Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import UNSEEN, Labels, blanks_of


@dataclass(frozen=True, kw_only=True)
class Category(Field):
    """Values that match (distance 0) or do not (1), whatever their case and spacing. A blank is one."""

    def fit(self, table: Table, name: str) -> tuple[FittedCategory, Cells]:
        text = table.text(name)
        labels = Labels.of(text, blanks_of(name, text, table.reading.missing))
        return FittedCategory(name, self.weight, labels), Cells(text)


@dataclass(frozen=True, eq=False)
class FittedCategory(Fitted):
    kind: ClassVar[str] = "category"
    labels: Labels

    @property
    def facets(self) -> list[Facet]:
        return [Facet(Term(power=MATCH), self.labels)]

    def read(self, table: Table) -> Cells:
        return Cells(table.text(self.name))

    def covering(self, values: pl.Series) -> Self:
        return replace(self, labels=Labels.of(values, self.labels.blanks))

    def covers(self, added: pl.Series) -> bool:
        return self.labels.covers(added)

    def coordinates(self, values: pl.Series) -> list[Integers]:
        return [self.labels.codes(values)]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        rows = (coordinates[:, 0] == UNSEEN).nonzero()[0]
        if not len(rows):
            return {}
        unseen = values[rows].to_list()
        notes = {
            text: f"{self.name} is blank"
            if self.labels.is_blank(text)
            else f"{self.name} {quote(text.strip())} is unseen"
            for text in set(unseen)
        }
        return {row: notes[text] for row, text in zip(rows.tolist(), unseen, strict=True)}

    def texts(self, values: pl.Series) -> pl.Series:
        spelled = self.labels.spelled(values)
        if not spelled.has_nulls():
            return spelled
        return spelled.zip_with(~self.labels.are_unseen(values), values.str.strip_chars())

    def extent(self) -> str:
        return counted(len(self.labels.names), "value") + (" and blank" if self.labels.blank != UNSEEN else "")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"blanks": sorted(self.labels.blanks)}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        return cls(settings["name"], settings["weight"], Labels.of(values, frozenset(settings["blanks"])))
