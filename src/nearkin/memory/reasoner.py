"""A method applied to some cases: the search, and then the vote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers
from nearkin.memory import votes
from nearkin.memory.cases import Cases, Own
from nearkin.memory.learned import Distance
from nearkin.memory.method import Method
from nearkin.search import Index, Nearest, Novel

Digest = TypeVar("Digest")


class Queries(NamedTuple):
    """Rows to ask about, in the coordinates of the search."""

    placed: Floats
    own: Own
    novel: Novel


class Answers(NamedTuple):
    """One answer for each query. NaN stands for no answer."""

    prediction: Floats  # a number, or the number of a class
    shares: Floats  # query x class; no columns for a number
    tied: Flags
    deviation: Floats  # of the neighbors' amounts
    nearest_point: Integers
    nearest_distance: Floats

    def of_rows(self, rows: Flags | Integers) -> "Answers":
        return Answers._make(values[rows] for values in self)


@dataclass(frozen=True, eq=False)
class Reasoner:
    cases: Cases
    distance: Distance
    method: Method
    classes: int  # 0 for a number
    built: Index | None = None

    @cached_property
    def index(self) -> Index:
        return self.built or Index.of(self.distance.terms, self.cases.points)

    @cached_property
    def base_rates(self) -> Floats:
        masses = np.bincount(self.cases.outcomes.astype(np.int64), self.cases.masses, self.classes)
        return masses / masses.sum()  # type: ignore[no-any-return]

    @property
    def prior(self) -> float:
        """The weight of the base rates in a vote."""
        return self.distance.prior if self.classes and self.method.combine == "kernel" else 0.0

    def queries(self, coordinates: Floats, ids: pl.Series | None, novel: Novel) -> Queries:
        placed = self.distance.place(coordinates)
        return Queries(placed, self.cases.own_rows(placed, ids), novel)

    def themselves(self, rows: Integers) -> Queries:
        return Queries(self.cases.coordinates(rows), self.cases.themselves(rows), {})

    def search(
        self, queries: Queries, k: int, digest: Callable[[Nearest], Digest], *, sharing: bool = True
    ) -> list[Digest]:
        return self.index.search(queries.placed, k, queries.own.left_out(), digest, queries.novel, sharing=sharing)

    def weigh(self, nearest: Nearest) -> tuple[Floats, Floats]:
        """The distance of each entry, and the weight that each of its rows has in the vote."""
        distances = self.distance.of_totals(nearest.totals)
        return distances, nearest.shares * votes.strengths(self.method.combine, distances, nearest.starts)

    def class_shares(self, nearest: Nearest, weights: Floats, own: Own) -> Floats:
        totals = votes.class_totals(nearest, weights, self.cases.tally, own, self.classes)
        totals += self.prior * self.base_rates
        sums = totals @ np.ones(self.classes)
        totals /= np.where(sums > 0, sums, np.nan)[:, None]
        return totals

    def estimates(self, nearest: Nearest, weights: Floats, queries: Queries) -> tuple[Floats, Floats]:
        """Each query's estimate, and the deviation of its neighbors' adjusted amounts."""
        means, variances = votes.entry_moments(nearest, self.cases.tally, queries.own)
        if adjustment := self.distance.adjustment:
            scores = queries.placed[nearest.queries, -1].repeat(np.diff(nearest.starts))
            means = adjustment.apply(means, scores - self.scores.take(nearest.points))
        averages, deviations = votes.average(nearest, weights, means, variances)
        if self.method.combine == "median":
            return votes.medians(nearest, weights, self.cases.tally, queries.own), deviations
        return averages, deviations

    @cached_property
    def scores(self) -> Floats:
        """Of each point, where amounts are adjusted."""
        return self.cases.points.coordinates[:, -1].copy()

    def answer(self, queries: Queries) -> Answers:
        count, tally = len(queries.placed), self.cases.tally
        prediction, deviation, distance = np.full((3, count), np.nan)
        shares, tied = np.empty((count, self.classes)), np.zeros(count, np.bool_)
        answers = Answers(prediction, shares, tied, deviation, np.zeros(count, np.int64), distance)

        def combine(nearest: Nearest) -> None:
            asked, (distances, weights) = nearest.queries, self.weigh(nearest)
            has_any = np.diff(nearest.starts) > 0
            firsts = nearest.starts[:-1][has_any]
            answers.nearest_point[asked[has_any]], distance[asked[has_any]] = (
                nearest.points[firsts],
                distances[firsts],
            )
            if self.classes:
                shares[asked] = voted = self.class_shares(nearest, weights, queries.own)
                prediction[asked], tied[asked] = votes.elect(nearest, voted, distances, tally, queries.own)
            else:
                prediction[asked], deviation[asked] = self.estimates(nearest, weights, queries)

        self.search(queries, self.method.k, combine)
        return answers
