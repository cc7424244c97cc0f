"""The three settings that turn a history into answers."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

from nearkin.errors import NearkinError, check_choice, quote
from nearkin.memory.distances import DISTANCES
from nearkin.memory.targets import Amounts, Target
from nearkin.memory.votes import COMBINATIONS

KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
K_WITHOUT_TARGET = 5


@dataclass(frozen=True)
class Method:
    distance: str
    combine: str
    k: int

    def __post_init__(self) -> None:
        check_choice("distance", self.distance, DISTANCES)
        check_choice("combine", self.combine, COMBINATIONS)
        checked_count("k", self.k)


@dataclass(frozen=True)
class Wishes:
    """The settings that the user gave. What is `None` is ours to choose."""

    distance: str | None
    combine: str | None
    k: int | None

    @classmethod
    def checked(cls, distance: str | None, combine: str | None, k: int | None) -> Self:
        if distance is not None:
            check_choice("distance", distance, (*DISTANCES, "auto"))
        if combine is not None:
            check_choice("combine", combine, COMBINATIONS)
        return cls(
            None if distance == "auto" else distance, combine, None if k is None else checked_count("k", k)
        )

    def methods(self, target: Target | None, rows: int) -> list[Method]:
        """The methods to choose among, the plainest first."""
        if self.combine == "median" and not isinstance(target, Amounts):
            raise NearkinError('combine="median" needs a target that is a number. Choose equal or inverse.')
        if target is None:
            return [Method(self.distance or "sum", self.combine or "equal", self.k or K_WITHOUT_TARGET)]
        return [
            Method(distance, combine, k)
            for distance in ([self.distance] if self.distance else DISTANCES)
            for combine in ([self.combine] if self.combine else ("equal", "inverse"))
            for k in ([self.k] if self.k else [k for k in KS if k < max(rows, 2)])
            if self.distance or distance != "mean" or combine == "inverse"  # otherwise it is "sum" again
        ]


def checked_count(option: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise NearkinError(f"{option} cannot be {quote(value)}. Give a whole number from 1 up.")
    return int(value)
