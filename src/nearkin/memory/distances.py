"""How the fields' own distances add up to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, side_by_side
from nearkin.fields.field import Facet, Fitted
from nearkin.learning.bases import Shape
from nearkin.search import Novel, Term, Terms

PLAIN_DISTANCES = ("sum", "mean", "euclidean")


def coordinates_of(fields: Sequence[Fitted], values: Sequence[pl.Series], rows: int) -> Floats:
    """The fields' own coordinates side by side, a row for each value."""
    pairs = zip(fields, values, strict=True)
    return side_by_side([column for field, cells in pairs for column in field.coordinates(cells)], rows)


def owners_of_columns(fields: Sequence[Fitted]) -> list[int]:
    """The field that each of those coordinates belongs to."""
    return [number for number, field in enumerate(fields) for _ in field.facets]


def facets_of(fields: Sequence[Fitted]) -> list[Facet]:
    return [facet for field in fields for facet in field.facets]


def shapes_of(fields: Sequence[Fitted]) -> list[Shape]:
    """The shape of each coordinate's effect."""
    return [
        Shape.NONE if not facet.has_effect else Shape.CURVE if facet.labels is None else Shape.LEVELS
        for facet in facets_of(fields)
    ]


def add_by_owner(parts: Floats, owners: Sequence[int], names: Sequence[str]) -> dict[str, Floats]:
    """Sum the columns of a matrix under the names that own them."""
    columns: dict[str, list[int]] = {name: [] for name in names}
    for column, owner in enumerate(owners):
        columns[names[owner]].append(column)
    return {name: parts[:, owned].sum(axis=1) for name, owned in columns.items()}


@dataclass(frozen=True, eq=False)
class PlainDistance:
    """`sum` is Σ w d, `mean` is that over Σ w, and `euclidean` is √Σ w d²."""

    name: str
    fields: Sequence[Fitted]
    prior: ClassVar[float] = 1.0  # under the kernel, the base rate votes as loudly as the nearest neighbor
    adjustment: ClassVar[None] = None

    @property
    def is_squared(self) -> bool:
        """Distances that agree in this have the same terms, and so the same neighbors."""
        return self.name == "euclidean"

    @cached_property
    def weights(self) -> dict[str, float]:
        return {field.name: 1.0 if field.weight is None else field.weight for field in self.fields}

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(term.times(self.weights[field.name]) for field in self.fields for term in self._own(field))

    @cached_property
    def _columns(self) -> list[int]:
        return [column for column, facet in enumerate(facets_of(self.fields)) if not facet.is_hint]

    def place(self, coordinates: Floats) -> Floats:
        """The coordinates that the search uses, from the fields' own."""
        return coordinates if coordinates.shape[1] == len(self._columns) else coordinates.take(self._columns, axis=1)

    def of_totals(self, totals: Floats) -> Floats:
        """Distances from the search's totals of terms."""
        if self.name == "mean":
            return totals / (sum(self.weights.values()) or 1.0)
        return totals**0.5 if self.is_squared else totals

    def by_field(self, these: Floats, this: Integers, those: Floats, that: Integers, novel: Novel) -> dict[str, Floats]:
        """Each field's part of the distance between placed rows. Under `euclidean` their squares add up."""
        costs, owners = (self.terms.knowing(novel).costs(these, this, those, that), owners_of_columns(self.fields))
        parts = add_by_owner(costs, [owners[column] for column in self._columns], list(self.weights))
        return {name: self.of_totals(part) for name, part in parts.items()}

    def covering(self, fields: Sequence[Fitted], classes: Sequence[str]) -> Self:
        """This distance for a history whose rows have changed."""
        return replace(self, fields=fields)

    def without_traces(self, coordinates: Floats) -> Self:
        return self

    def settings(self) -> dict[str, Any] | None:
        return None

    def _own(self, field: Fitted) -> list[Term]:
        """The terms of a field's distance, or of its square: nested terms each add the step between two squares."""
        terms = [facet.term for facet in field.facets if not facet.is_hint]
        if not self.is_squared:
            return terms
        steps = np.diff(np.cumsum([0, *(term.weight for term in terms)]) ** 2).tolist()
        blank = sum(term.blank for term in terms)
        return [
            term._replace(weight=step, power=2 * term.power, blank=term.blank * blank)
            for term, step in zip(terms, steps, strict=True)
        ]
