"""What a rating would be with no taste in it: the average, and how the person and the item lean from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats, Singles
from nearkin.compiled import kernel
from nearkin.ragged import Lists, tally

PASSES = 8
CAUTION = 5.0  # a lean is figured as if there were so many more ratings that show none
_NO_SURPRISES = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Baseline:
    """A person's lean follows from their ratings alone, so a new profile needs no learning."""

    average: float
    deviation: float  # of the ratings
    unit: float  # of surprise: the deviation of the ratings from their baseline
    item_leans: Floats

    @classmethod
    def fit(cls, profiles: Lists, items: int) -> Self:
        average, counts = float(profiles.weights.mean()), tally(profiles.items, items)
        baseline = cls(average, float(profiles.weights.std()) or 1.0, 1.0, np.zeros(items))
        for number in range(PASSES):
            leans, totals = np.zeros(profiles.height), np.zeros(items)
            _lean(profiles, average, baseline.item_leans, number > 0, leans, totals, _NO_SURPRISES)
            baseline = replace(baseline, item_leans=totals / (counts + CAUTION))
        return replace(baseline, unit=float(baseline.surprises(profiles)[1].weights.std()) or 1.0)

    def surprises(self, profiles: Lists) -> tuple[Floats, Lists]:
        """Each person's lean, and by how many units each of their ratings exceeds its baseline."""
        leans, surprises = np.zeros(profiles.height), np.empty(len(profiles.items), np.float32)
        _lean(profiles, self.average, self.item_leans, True, leans, np.zeros(len(self.item_leans)), surprises)
        surprises /= np.float32(self.unit)
        return leans, profiles.weighted(surprises)

    def expected(self, leans: Floats, pairs: Lists) -> Floats:
        """For some items of each person."""
        return self.average + leans.repeat(pairs.sizes) + self.item_leans[pairs.items]

    def only(self, kept: Flags) -> Self:
        return replace(self, item_leans=self.item_leans[kept])


@kernel
def _lean(
    profiles: Lists, average: float, item_leans: Floats, may_lean: bool, leans: Floats, totals: Floats, rest: Singles
) -> None:
    """Each person's lean, given the items'. What it leaves goes into the items' `totals`, and each rating's `rest`."""
    for person in range(len(leans)):
        entries = range(np.uint64(profiles.starts[person]), np.uint64(profiles.starts[person + 1]))
        excess = 0.0
        for entry in entries:
            excess += profiles.weights[entry] - average - item_leans[np.uint32(profiles.items[entry])]
        leans[person] = may_lean * excess / (profiles.starts[person + 1] - profiles.starts[person] + CAUTION)
        for entry in entries:
            item, left = np.uint32(profiles.items[entry]), profiles.weights[entry] - average - leans[person]
            totals[item] += left
            if len(rest):
                rest[entry] = left - item_leans[item]
