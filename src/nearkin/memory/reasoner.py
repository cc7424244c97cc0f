"""A method applied to some cases: the search, and then the vote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.memory import votes
from nearkin.memory.cases import Cases, Own
from nearkin.memory.distances import Distance
from nearkin.memory.method import Method
from nearkin.search import Index, Nearest

Digest = TypeVar("Digest")


class Answers(NamedTuple):
    """One answer for each query. NaN stands for no answer."""

    prediction: Floats  # a number, or the number of a class
    shares: Floats  # query x class; no columns for a number
    tied: Flags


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

    def search(self, queries: Floats, own: Own, k: int, digest: Callable[[Nearest], Digest]) -> list[Digest]:
        return self.index.search(queries, k, own.left_out(), digest)

    def weigh(self, nearest: Nearest) -> tuple[Floats, Floats]:
        """The distance of each entry, and the weight that each of its rows has in the vote."""
        distances = self.distance.of_totals(nearest.totals)
        return distances, nearest.shares * votes.strengths(self.method.combine, distances)

    def answer(self, queries: Floats, own: Own) -> Answers:
        count, tally = len(queries), self.cases.tally
        answers = Answers(np.empty(count), np.empty((count, self.classes)), np.zeros(count, np.bool_))

        def combine(nearest: Nearest) -> None:
            asked, (distances, weights) = nearest.queries, self.weigh(nearest)
            if self.classes:
                verdict = votes.elect(nearest, weights, distances, tally, own, self.classes)
                answers.shares[asked], answers.prediction[asked], answers.tied[asked] = verdict
            else:
                answers.prediction[asked] = votes.estimate(nearest, self.method.combine, weights, tally, own)

        self.search(queries, own, self.method.k, combine)
        return answers
