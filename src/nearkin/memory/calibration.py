"""What is usual in a history: how near the nearest precedent lies, and how far estimates miss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers
from nearkin.memory.reasoner import Answers, Reasoner
from nearkin.search import TIE

COVERAGE = 0.8
LEVELS = np.linspace(0, 1, 201)
CLOSE_SHARE, FAR_SHARE = 1 / 3, 0.02  # of the history's own rows
SAMPLE = 1000
_MATCHES = pl.Series("match", ["close", "usual", "far"])


@dataclass(frozen=True)
class Precedents:
    """The distances to the nearest neighbor up to which a match is close, and beyond which it is far."""

    close: float
    far: float

    @classmethod
    def of(cls, reasoner: Reasoner, order: Integers) -> Self:
        blocks = reasoner.search(reasoner.themselves(order[:SAMPLE]), 1, lambda nearest: nearest)
        totals = np.concatenate([block.totals[block.starts[:-1][np.diff(block.starts) > 0]] for block in blocks])
        distances = reasoner.distance.of_totals(totals) if len(totals) else np.zeros(1)
        return cls(*np.quantile(distances, [CLOSE_SHARE, 1 - FAR_SHARE], method="higher").tolist())

    def is_far(self, answers: Answers) -> Flags:
        return ~(answers.nearest_distance <= self.far * (1 + TIE))

    def matches(self, answers: Answers, is_far: Flags) -> pl.Series:
        return _MATCHES[np.where(is_far, 2, answers.nearest_distance > self.close * (1 + TIE))]


@dataclass(frozen=True)
class Misses:
    """The errors of held-out estimates, each over its own width: split conformal prediction.

    A width is the deviation of the neighbors' amounts, plus a floor for when they happen to agree.
    """

    quantiles: list[float]  # at LEVELS
    floor: float
    is_relative: bool  # the floor is a share of the estimate

    @classmethod
    def of(cls, answers: Answers, outcomes: Floats, is_relative: bool) -> Self:
        units = answers.prediction if is_relative else 1.0
        errors = outcomes - answers.prediction
        floor = float(np.median(answers.deviation / units) / 2 or np.abs(errors / units).mean() or 1.0)
        scaled = errors / cls([], floor, is_relative)._widths(answers)
        return cls(np.quantile(scaled, LEVELS, method="weibull").tolist(), floor, is_relative)

    def ranges(self, answers: Answers, coverage: float) -> tuple[Floats, Floats]:
        """Ends that hold the estimate between them, and leave out as many outcomes on each side."""
        below, above = np.interp([(1 - coverage) / 2, (1 + coverage) / 2], LEVELS, self.quantiles).tolist()
        if above < 0 or below > 0:  # a skewed target: widen the other side by as much of the share
            middle = np.interp(0, self.quantiles, LEVELS)
            below, above = np.interp(middle + coverage * np.sign(below), LEVELS, self.quantiles), 0.0
        widths, (below, above) = self._widths(answers), sorted((below, above))
        return answers.prediction + below * widths, answers.prediction + above * widths

    def covers(self, answers: Answers, outcomes: Floats) -> Flags:
        low, high = self.ranges(answers, COVERAGE)
        rounding = TIE * np.abs(outcomes)
        return (low - rounding <= outcomes) & (outcomes <= high + rounding)

    def _widths(self, answers: Answers) -> Floats:
        return answers.deviation + self.floor * (np.abs(answers.prediction) if self.is_relative else 1.0)
