"""How the fields' own distances add up to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.arrays import Floats, starts_of
from nearkin.fields.field import Fitted
from nearkin.search import Term, Terms

DISTANCES = ("sum", "mean", "euclidean")
STRIP = 2048  # rows that are turned from columns at a time, so that they stay in the processor's cache


def coordinates_of(fields: Sequence[Fitted], values: Sequence[pl.Series], rows: int) -> Floats:
    """The fields' coordinates side by side, a row for each value."""
    columns = [
        column for field, cells in zip(fields, values, strict=True) for column in field.coordinates(cells)
    ]
    coordinates = np.empty((rows, len(columns)))
    for start in range(0, rows if columns else 0, STRIP):
        coordinates[start : start + STRIP].T[:] = [column[start : start + STRIP] for column in columns]
    return coordinates


def spans_of(fields: Sequence[Fitted]) -> list[slice]:
    """Where each field's coordinates lie among all."""
    starts = starts_of(np.array([len(field.terms()) for field in fields], np.int64)).tolist()
    return list(map(slice, starts, starts[1:]))


@dataclass(frozen=True, eq=False)
class Distance:
    """`sum` is Σ w d, `mean` is that over Σ w, and `euclidean` is √Σ w d²."""

    name: str
    fields: Sequence[Fitted]

    @property
    def is_squared(self) -> bool:
        """Distances that agree in this have the same terms, and so the same neighbors."""
        return self.name == "euclidean"

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(
            [self._weighted(term, field.weight) for field in self.fields for term in field.terms()]
        )

    def of_totals(self, totals: Floats) -> Floats:
        """Distances from the search's totals of terms."""
        if self.name == "mean":
            return totals / (sum(field.weight for field in self.fields) or 1.0)
        return np.sqrt(totals) if self.is_squared else totals

    def by_field(self, these: Floats, those: Floats) -> dict[str, Floats]:
        """Each field's part of the distance between rows. Under `euclidean` their squares add up."""
        costs = self.terms.costs(these, those)
        spans = zip(self.fields, spans_of(self.fields), strict=True)
        return {field.name: self.of_totals(costs[:, span].sum(axis=1)) for field, span in spans}

    def _weighted(self, term: Term, weight: float) -> Term:
        if self.is_squared:
            term = term._replace(weight=term.weight**2, power=2 * term.power, blank=term.blank**2)
        return term._replace(weight=weight * term.weight, blank=weight * term.blank)
