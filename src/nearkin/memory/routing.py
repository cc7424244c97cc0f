"""How sure an answer must be for those that pass to reach a precision. The rest go to a person."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import notify

STEPS = 200


@dataclass(frozen=True)
class Routing:
    """For falling cuts, the precision of the held-out answers that were at least so sure."""

    cuts: list[float]
    precisions: list[float]

    @classmethod
    def of(cls, certainties: Floats, given: Floats, right: Floats) -> Self:
        """Each row's certainty, its number of answers, and how many of those were right."""
        cuts = np.unique(np.quantile(certainties.round(9), np.linspace(0, 1, STEPS + 1), method="lower"))[::-1]
        passes = certainties.round(9) >= cuts[:, None]
        given, right = passes @ given.astype(float), passes @ right.astype(float)
        # One standard error below what was seen, since the cut is chosen where luck may have helped.
        seen = (right + 0.5) / (given + 1)
        return cls(cuts.tolist(), (seen - np.sqrt(seen * (1 - seen) / (given + 1))).tolist())

    def cut_for(self, precision: float) -> float:
        reaching = [cut for cut, reached in zip(self.cuts, self.precisions, strict=True) if reached >= precision]
        if not reaching:
            notify(
                f"No held-out answers showed a precision above {max(self.precisions):.1%}, so every row is for review."
            )
        return 0.0 if self.cuts[-1] in reaching else min(reaching, default=np.inf) - 1e-9
