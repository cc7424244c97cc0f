"""How the fields' own distances add up to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl

from nearkin.arrays import Floats, Integers, side_by_side
from nearkin.fields.field import Fitted
from nearkin.search import Term, Terms

PLAIN_DISTANCES = ("sum", "mean", "euclidean")


def coordinates_of(fields: Sequence[Fitted], values: Sequence[pl.Series], rows: int) -> Floats:
    """The fields' own coordinates side by side, a row for each value."""
    pairs = zip(fields, values, strict=True)
    return side_by_side([column for field, cells in pairs for column in field.coordinates(cells)], rows)


def owners_of_columns(fields: Sequence[Fitted]) -> list[int]:
    """The field that each of those coordinates belongs to."""
    return [number for number, field in enumerate(fields) for _ in field.term_labels]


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
        return Terms.of(
            [
                self._weighted(term, self.weights[field.name])
                for field in self.fields
                for term in field.terms()
            ]
        )

    def place(self, coordinates: Floats) -> Floats:
        """The coordinates that the search uses, from the fields' own."""
        return coordinates

    def of_totals(self, totals: Floats) -> Floats:
        """Distances from the search's totals of terms."""
        if self.name == "mean":
            return totals / (sum(self.weights.values()) or 1.0)
        return totals**0.5 if self.is_squared else totals

    def by_field(self, these: Floats, this: Integers, those: Floats, that: Integers) -> dict[str, Floats]:
        """Each field's part of the distance between placed rows. Under `euclidean` their squares add up."""
        costs = self.terms.costs(these, this, those, that)
        parts = add_by_owner(costs, owners_of_columns(self.fields), list(self.weights))
        return {name: self.of_totals(part) for name, part in parts.items()}

    def covering(self, fields: Sequence[Fitted], classes: Sequence[str]) -> Self:
        """This distance for a history whose rows have changed."""
        return replace(self, fields=fields)

    def without_traces(self, coordinates: Floats) -> Self:
        return self

    def settings(self) -> dict[str, Any] | None:
        return None

    def _weighted(self, term: Term, weight: float) -> Term:
        if self.is_squared:
            term = term._replace(weight=term.weight**2, power=2 * term.power, blank=term.blank**2)
        return term._replace(weight=weight * term.weight, blank=weight * term.blank)
