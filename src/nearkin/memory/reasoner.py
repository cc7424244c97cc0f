"""A method applied to some cases: the search, and then the vote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers
from nearkin.memory import votes
from nearkin.memory.cases import Cases, Own
from nearkin.memory.learned import Distance, is_all_prose, prose_total
from nearkin.memory.method import Method
from nearkin.memory.ridge import ridge_weights
from nearkin.search import Index, Nearest, Novel
from nearkin.search.pairs import totals_among


class Queries(NamedTuple):
    """Rows to ask about, in the coordinates of the search."""

    placed: Floats
    own: Own
    novel: Novel


class Answers(NamedTuple):
    """One answer for each query. NaN stands for no answer."""

    prediction: Floats  # a number, or the number of a class
    shares: Floats  # query x class or code; no columns for a number
    tied: Flags
    deviation: Floats  # of the neighbors' amounts
    nearest_point: Integers
    nearest_distance: Floats

    @property
    def is_given(self) -> Flags:
        return ~np.isnan(self.shares[:, 0] if self.shares.shape[1] else self.prediction)

    def of_rows(self, rows: Flags | Integers | slice) -> Answers:
        return Answers._make(values[rows] for values in self)


@dataclass(frozen=True, eq=False)
class Reasoner:
    cases: Cases
    distance: Distance
    method: Method
    classes: int  # 0 for a number
    built: Index | None = None
    rates: Floats | None = None  # of the classes, where these cases are only some of the history

    @cached_property
    def index(self) -> Index:
        return self.built or Index.of(self.distance.terms, self.cases.points)

    @cached_property
    def base_rates(self) -> Floats:
        if self.rates is not None:
            return self.rates
        rows, classes = self.cases.classes_of(np.arange(len(self.cases)))
        return np.bincount(classes, self.cases.masses[rows], self.classes) / float(self.cases.masses.sum())

    @property
    def prior(self) -> float:
        """The weight of the base rates in a vote."""
        return self.distance.prior if self.classes and self.method.combine == "kernel" else self.method.prior

    @property
    def is_sharpened(self) -> bool:
        return self.method.combine == "ridge" and self.classes > 0 and self.cases.sets is None

    @cached_property
    def horizon(self) -> float:
        """Where rows are compared by text alone, one that shares nothing with a query has no say."""
        return prose_total(self.distance) * (1 - 1e-6) if is_all_prose(self.distance.fields) else np.inf

    def queries(self, coordinates: Floats, ids: pl.Series | None, novel: Novel) -> Queries:
        placed = self.distance.place(coordinates)
        return Queries(placed, self.cases.own_rows(placed, ids), novel)

    def themselves(self, rows: Integers) -> Queries:
        return Queries(self.cases.coordinates(rows), self.cases.themselves(rows), {})

    def search[Digest](
        self, queries: Queries, k: int, digest: Callable[[Nearest], Digest], *, exactly: bool = False
    ) -> list[Digest]:
        """Find the rows that have a say, or `exactly` k that can be listed."""
        horizon, left_out = np.inf if exactly else self.horizon, queries.own.left_out()
        return self.index.search(
            queries.placed, k, left_out, digest, queries.novel, sharing=not exactly, horizon=horizon
        )

    def weigh(self, nearest: Nearest) -> tuple[Floats, Floats]:
        """The distance of each entry, and the weight that each of its rows has in the vote."""
        distances, method = self.distance.of_totals(nearest.totals), self.method
        if method.combine != "ridge":
            return distances, nearest.shares * votes.strengths(method.combine, distances, nearest.starts)

        def among(starts: Integers, points: Integers) -> Floats:
            return self.distance.of_totals(
                totals_among(self.distance.terms, self.cases.points.coordinates, starts, points)
            )

        return distances, nearest.shares * ridge_weights(nearest, distances, method.reach, method.penalty, among)

    def class_shares(self, nearest: Nearest, weights: Floats, own: Own) -> Floats:
        """Each class's share of the vote, or the share that is for each code."""
        if self.cases.sets is not None:
            totals = votes.code_totals(nearest, weights, self.cases.tally, own, self.cases.sets, self.classes)
            return (totals[:, :-1] + self.prior * self.base_rates) / np.maximum(totals[:, -1:] + self.prior, 1e-300)
        totals = votes.class_totals(nearest, weights, self.cases.tally, own, self.classes)
        totals = votes.sharpened(totals, self.method.sharpness) if self.is_sharpened else totals
        return votes.with_prior(totals, self.prior, self.base_rates)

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
                if self.cases.sets is None:
                    prediction[asked], tied[asked] = votes.elect(nearest, voted, distances, tally, queries.own)
            else:
                prediction[asked], deviation[asked] = self.estimates(nearest, weights, queries)

        self.search(queries, self.method.k, combine)
        return answers
