"""How far apart two amounts are, for numbers and dates alike."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, check_choice, quote
from nearkin.fields.field import BLANK_COST, is_amount
from nearkin.search import Term

type Scale = Literal["range", "standard", "rank", "none"] | float | tuple[float, float]
type Difference = Literal["absolute", "squared"]

SCALES = {"range": "over its range", "standard": "in standard deviations", "rank": "by rank", "none": "unscaled"}
POWERS = {"absolute": 1, "squared": 2}
FAR_OUTSIDE = 0.5  # a value is far out of range once it is this share of the range beyond an end


def check_ruler(scale: Scale | None, difference: Difference) -> None:
    check_choice("difference", difference, POWERS)
    if scale is None or (isinstance(scale, str) and scale in SCALES):
        return
    ends = scale if isinstance(scale, tuple | list) else (0, scale)
    if len(ends) != 2 or not all(map(is_amount, ends)) or not ends[1] - ends[0] > 1e-300:  # type: ignore[operator]
        raise NearkinError(
            f"scale cannot be {quote(scale)}. Give {', '.join(SCALES)}, a positive number to divide by, "
            "or a range as (low, high)."
        )


@dataclass(frozen=True, eq=False)
class Ruler:
    """A frozen scale, and the extent of the history's amounts."""

    scale: str  # a key of SCALES, or "given"
    difference: Difference
    is_own: bool  # the user chose the scale or the difference
    factor: float  # turns a gap into a distance
    knots: Floats | None = None  # under "rank": the distinct amounts, and their ranks from 0 to 1
    ranks: Floats | None = None
    low: float = -np.inf
    high: float = np.inf
    has_blanks: bool = False

    @classmethod
    def fit(cls, amounts: Floats, scale: Scale | None, difference: Difference, unit: float = 1.0) -> Self:
        """The ruler for a history. A scale that the user gives, or none, counts in `unit`s."""
        known = np.sort(amounts[~np.isnan(amounts)])  # so that no sum depends on the order of the rows
        is_own, knots, ranks = scale is not None or difference != "absolute", None, None
        match scale:
            case None | "range":
                scale, span = "range", 2 * float(known[-1] / 2 - known[0] / 2) if len(known) else 0.0
            case "standard":
                size = float(np.abs(known).max(initial=0)) or 1.0  # keeps the squares finite
                span = float((known / size).std()) * size if len(known) else 0.0
            case "rank":
                knots, first, counts = np.unique(known, return_index=True, return_counts=True)
                span, ranks = 1.0, (first + (counts - 1) / 2) / max(len(known) - 1, 1)
            case "none":
                span = unit
            case (low, high):
                scale, span = "given", (high - low) * unit  # type: ignore[assignment]
            case _:
                scale, span = "given", float(scale) * unit  # type: ignore[assignment]
        factor = 1 / min(span, 1e300) if span > 1e-300 else 1 / unit
        return cls(str(scale), difference, is_own, factor, knots, ranks).covering(amounts)

    def covering(self, amounts: Floats) -> Self:
        if self.knots is None or self.ranks is None:
            return self._spanning(amounts)
        is_held = np.isin(self.knots, amounts)
        return replace(self, knots=self.knots[is_held], ranks=self.ranks[is_held])._spanning(amounts)

    def _spanning(self, amounts: Floats) -> Self:
        known = amounts[~np.isnan(amounts)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (-np.inf, np.inf)
        return replace(self, low=low, high=high, has_blanks=len(known) < len(amounts))

    def term(self) -> Term:
        return Term(scale=self.factor, power=POWERS[self.difference], blank=BLANK_COST)

    def coordinate(self, amounts: Floats) -> Floats:
        if self.knots is None or self.ranks is None:
            return amounts
        ranks = np.interp(amounts, self.knots, self.ranks) if len(self.knots) else 0.0
        return np.where(np.isnan(amounts), np.nan, ranks)

    def is_far(self, amounts: Floats) -> Flags:
        reach = FAR_OUTSIDE * (self.high - self.low)
        return (amounts < self.low - reach) | (amounts > self.high + reach)

    def describe(self, unit: float = 1.0) -> str:
        scale = SCALES.get(self.scale) or f"divided by {1 / self.factor / unit:g}"
        return scale if self.difference == "absolute" else f"{scale}, squared"

    def settings(self) -> dict[str, Any]:
        settings = {"scale": self.scale, "difference": self.difference, "is_own": self.is_own, "factor": self.factor}
        if self.knots is None or self.ranks is None:
            return settings
        return settings | {"knots": self.knots.tolist(), "ranks": self.ranks.tolist()}

    @classmethod
    def restore(cls, settings: dict[str, Any], amounts: Floats) -> Self:
        knots, ranks = (np.array(settings[key], float) if key in settings else None for key in ("knots", "ranks"))
        return cls(
            settings["scale"], settings["difference"], settings["is_own"], float(settings["factor"]), knots, ranks
        )._spanning(amounts)
