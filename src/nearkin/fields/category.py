"""Categories."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers
from nearkin.errors import counted, quote
from nearkin.fields.field import Notes, check_weight, own_weight
from nearkin.search import MATCH, Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import UNSEEN, Labels, as_text, blanks_of


@dataclass(frozen=True, kw_only=True)
class Category:
    """Values that match (distance 0) or do not (1), whatever their case and spacing. A blank is one of them.

    Args:
        weight: How much the field counts. By default it is learned, or else 1.
    """

    weight: float | None = None

    def __post_init__(self) -> None:
        check_weight(self.weight)

    def fit(self, table: Table, name: str) -> tuple["FittedCategory", Cells]:
        text = as_text(table.column(name))
        labels = Labels.of(text, blanks_of(name, text, table.reading.missing))
        return FittedCategory(name, own_weight(self.weight), labels), Cells(text)


@dataclass(frozen=True, eq=False)
class FittedCategory:
    kind: ClassVar[str] = "category"
    name: str
    has_own_terms: ClassVar[bool] = True
    weight: float | None
    labels: Labels

    @property
    def term_labels(self) -> list[Labels]:
        return [self.labels]

    def read(self, table: Table) -> Cells:
        return Cells(as_text(table.column(self.name)))

    def covering(self, values: pl.Series) -> Self:
        return replace(self, labels=Labels.of(values, self.labels.blanks))

    def terms(self) -> list[Term]:
        return [Term(power=MATCH)]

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

    def is_far(self, values: pl.Series) -> Flags:
        return np.zeros(len(values), np.bool_)

    def texts(self, values: pl.Series) -> pl.Series:
        codes = self.labels.codes(values)
        names = pl.Series([*self.labels.names, None, None], dtype=pl.String)[codes]
        return names.zip_with(pl.Series(codes != UNSEEN), values.str.strip_chars())

    def describe(self) -> str:
        return self.extent()

    def extent(self) -> str:
        return counted(len(self.labels.names), "value") + (
            " and blank" if self.labels.blank != UNSEEN else ""
        )

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "weight": self.weight, "blanks": sorted(self.labels.blanks)}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        return cls(
            settings["name"], own_weight(settings["weight"]), Labels.of(values, frozenset(settings["blanks"]))
        )
