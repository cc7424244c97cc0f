"""Bands and grades: values in an order, with even steps between them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, quote, quote_some
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes
from nearkin.search import Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import Labels, blanks_of, fold

NAMED_LEVELS = 6

_NOTHING = {"none", "no", "never", "zero", "new", "nil"}
_FIGURE = re.compile(r"(?:(?<![^\s(\[<>=])-)?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?:e-?\d+)?")
_GROUPED = re.compile(r"[1-9][. ]\d{3}(?!\d)")  # perhaps thousands
_BELOW = re.compile(r"<|≤|\b(?:less|fewer|under|below|up to)\b")
_ABOVE = re.compile(r">|≥|\+|\b(?:more|over|above|greater|up)\b")
_JOINING = re.compile(r"\b(?:to|than|or|and|inf)\b")


@dataclass(frozen=True)
class Ordered(Field):
    """A value on a ladder. The distance is the steps between two values, over those from bottom to top.

    Args:
        levels: The values from lowest to highest. By default, the order of an ordered categorical column, or
            that of the figures in bands such as `none`, `1`, `2 to 4` and `more than 4`.
    """

    levels: Sequence[object] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels is not None:
            levels = []
            if isinstance(self.levels, Collection) and not isinstance(self.levels, str | set):
                levels = list(map(str, self.levels))
            if not 1 < len(levels) == len(set(map(fold, levels))):
                raise NearkinError(f"levels cannot be {quote(self.levels)}. List two values or more, each once.")

    def fit(self, table: Table, name: str) -> tuple[FittedOrdered, Cells]:
        text, dtype = table.text(name), table.column(name).dtype
        blanks, levels = blanks_of(name, text, table.reading.missing), self.levels
        if levels is None and isinstance(dtype, pl.Enum):
            levels = dtype.categories.to_list()
        names = _by_figures(Labels.of(text, blanks).names, name) if levels is None else list(map(str, levels))
        steps = dict(zip(names, np.linspace(0, 1, len(names)).tolist(), strict=True))
        field = FittedOrdered(name, self.weight, steps, blanks - set(map(fold, names)), levels is None)
        cells = field.read(table)
        return field.covering(cells.values), cells


@dataclass(frozen=True, eq=False)
class FittedOrdered(Fitted):
    kind: ClassVar[str] = "ordered"
    steps: dict[str, float]  # from 0 to 1, in order
    blanks: frozenset[str]
    is_found: bool  # its levels are the history's, and not the user's own list
    has_blanks: bool = False

    @property
    def has_own_terms(self) -> bool:
        return False

    @property
    def fault(self) -> str:
        return "is none of its levels"

    @property
    def facets(self) -> list[Facet]:
        return [Facet(Term(blank=BLANK_COST))]

    def read(self, table: Table) -> Cells:
        text = table.text(self.name)
        return Cells.of(self._labels.spelled(text), text, self._labels.are_unseen(text))

    def covering(self, values: pl.Series) -> Self:
        held = set(values.unique()) if self.is_found else self.steps
        steps = {level: step for level, step in self.steps.items() if level in held}
        return replace(self, steps=steps, has_blanks=values.has_nulls())

    def coordinates(self, values: pl.Series) -> list[Floats]:
        steps = {level.strip(): step for level, step in self.steps.items()}
        return [np.array([*map(steps.get, self._labels.names), np.nan])[self._labels.codes(values)]]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        return self._blank_notes(np.isnan(coordinates[:, 0]), self.has_blanks)

    def texts(self, values: pl.Series) -> pl.Series:
        return values

    def extent(self) -> str:
        levels = list(self.steps)
        return " < ".join(levels if len(levels) <= NAMED_LEVELS else [*levels[:3], "...", *levels[-2:]])

    def choices(self) -> dict[str, Any]:
        return {"levels": list(self.steps) if len(self.steps) > 1 else None}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"steps": self.steps, "blanks": sorted(self.blanks), "is_found": self.is_found}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        rest = settings["steps"], frozenset(settings["blanks"]), settings["is_found"]
        return cls(settings["name"], settings["weight"], *rest).covering(values)

    @cached_property
    def _labels(self) -> Labels:
        return Labels.of(pl.Series(list(self.steps), dtype=pl.String), self.blanks)


def _by_figures(names: Sequence[str], field: str) -> list[str]:
    """Bands in order, where their figures leave no doubt of it: they have one unit, and do not overlap."""
    texts = [fold(name).replace("\u2212", "-") for name in names]
    spans = dict(zip(names, map(_span, texts), strict=True))
    units = {word.removesuffix("s") for text in texts for word in _unit_words(text)}
    ordered = sorted((span, name) for name, span in spans.items() if span)
    overlap = any(one[1] > other[0] or one == other for (one, _), (other, _) in pairwise(ordered))
    is_scaled = units & {"k", "m"} and not all(_unit_words(text) for text in texts if text not in _NOTHING)
    if len(ordered) < len(names) or overlap or len(units) > 1 or is_scaled:
        raise NearkinError(
            f"Cannot tell the order of {quote(field)}, which has {quote_some(names)}. Give it, as in "
            f'fields.Ordered(["low", "high"]) or --field "{field}=ordered,levels=low|high".'
        )
    return [name for _, name in ordered]


def _span(text: str) -> tuple[float, float] | None:
    """The ends of a band."""
    figures = [float(figure.replace(",", "")) for figure in _FIGURE.findall(text)]
    if text in _NOTHING:
        return -np.inf, -np.inf
    if len(figures) == 1:
        return -np.inf if _BELOW.search(text) else figures[0], np.inf if _ABOVE.search(text) else figures[0]
    if len(figures) == 2 and figures[0] <= figures[1] and not _GROUPED.search(text):
        return figures[0], figures[1]
    return None


def _unit_words(text: str) -> list[str]:
    for pattern in _FIGURE, _BELOW, _ABOVE, _JOINING:
        text = pattern.sub(" ", "" if text in _NOTHING else text)
    return re.findall(r"[^\W\d]+", text)
