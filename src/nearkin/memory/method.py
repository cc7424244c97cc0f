"""The settings that turn a history into answers: those that the user gave, and those in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from nearkin.errors import NearkinError, check_choice, checked_count, quote
from nearkin.fields.field import Fitted
from nearkin.fields.prose import FittedProse
from nearkin.memory.coding import THRESHOLD
from nearkin.memory.distances import PLAIN_DISTANCES
from nearkin.memory.history import History
from nearkin.memory.votes import COMBINATIONS

DISTANCES = ("learned", *PLAIN_DISTANCES)
KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
K_WITHOUT_TARGET = 5
KERNEL_K = {"number": 30, "class": 100, "class, many rows": 150}
MANY_ROWS = 2000  # from here on, the noise of a vote of 100 outweighs the blur of a wider one
RIDGE_K, MOST_RIDGE_K = 50, 200
LEAST_TO_LEARN = 5


@dataclass(frozen=True)
class Method:
    distance: str
    combine: str
    k: int
    reach: float = 1.0  # of a ridge: the distance over which similarity falls by a factor of e
    penalty: float = 0.2  # of a ridge: the larger, the less its neighbors share
    sharpness: float = 1.0  # of a ridge's vote among classes, and the weight of the base rates in it
    prior: float = 0.0
    threshold: float = THRESHOLD  # for a further code

    def __post_init__(self) -> None:
        check_choice("distance", self.distance, DISTANCES)
        check_choice("combine", self.combine, COMBINATIONS)
        checked_count("k", self.k)


@dataclass(frozen=True)
class Wishes:
    """The settings that the user gave. What is `None` is ours to choose."""

    distance: str | None = None
    combine: str | None = None
    k: int | None = None
    adjust: bool | None = None
    balance: bool | None = None
    keep: float | None = None

    def __post_init__(self) -> None:
        if self.distance is not None:
            check_choice("distance", self.distance, (*DISTANCES, "auto"))
        if self.combine is not None:
            check_choice("combine", self.combine, COMBINATIONS)
        if self.k is not None:
            object.__setattr__(self, "k", checked_count("k", self.k))
        for option, value in ("adjust", self.adjust), ("balance", self.balance):
            if value not in (None, True, False):
                raise NearkinError(f"{option} cannot be {quote(value)}. Give true or false.")
            object.__setattr__(self, option, None if value is None else bool(value))
        if isinstance(self.keep, Integral):
            object.__setattr__(self, "keep", checked_count("keep", self.keep))
        elif self.keep is not None and not (isinstance(self.keep, Real) and 0 < self.keep <= 1):
            raise NearkinError(f"keep cannot be {quote(self.keep)}. Give a number of rows, or a share up to 1.0.")
        elif self.keep is not None:
            object.__setattr__(self, "keep", float(self.keep))

    def check_against(self, history: History) -> None:
        """Refuse settings that do not go with this history, or with each other."""
        is_number = history.target is not None and not history.classes
        if history.target is None and self.distance in ("auto", "learned"):
            raise NearkinError(f'distance="{self.distance}" needs a target. Name the column to predict.')
        if self.distance == "learned" and not self.learns(history):
            raise NearkinError(f"Learning a distance needs {LEAST_TO_LEARN} rows, and a field that varies.")
        if self.combine == "median" and not is_number:
            raise NearkinError('combine="median" needs a target that is a number. Choose another.')
        if self.adjust and not (is_number and self.learns(history) and self.combine != "median"):
            raise NearkinError("adjust needs a target that is a number, the learned distance, and an average.")
        if self.k and self.k > MOST_RIDGE_K and self.methods(history, history.fields)[0].combine == "ridge":
            raise NearkinError(f'combine="ridge" takes a k up to {MOST_RIDGE_K}. Lower it, or choose another.')
        if self.balance and (history.codes or not history.classes):
            raise NearkinError("balance evens out classes, and the target has none. Use keep to shrink it.")
        if self.size(len(history)) < (1 if history.codes else max(len(history.classes), 1)):
            raise NearkinError(f"keep={self.keep} leaves too few rows: each class needs one, and a memory too.")

    def learns(self, history: History) -> bool:
        has_fields = any(field.weight != 0 for field in history.fields)
        is_possible = history.target is not None and has_fields and len(history) >= LEAST_TO_LEARN
        return is_possible and self.distance in (None, "learned")

    def adjusts(self, history: History) -> bool:
        return not history.classes and (
            self.combine in (None, "kernel", "ridge") if self.adjust is None else self.adjust
        )

    def size(self, rows: int) -> int:
        """The most rows to keep, out of so many."""
        if self.keep is None:
            return rows
        return min(int(self.keep), rows) if isinstance(self.keep, Integral) else round(self.keep * rows)

    def kernel_k(self, history: History) -> int:
        rows = self.size(len(history))
        task = "number" if not history.classes else "class, many rows" if rows >= MANY_ROWS else "class"
        return self.k or min(KERNEL_K[task], rows)

    def methods(self, history: History, fields: Sequence[Fitted]) -> list[Method]:
        """The methods to choose among for some of its fields, the plainest first."""
        plain = [self.distance] if self.distance in PLAIN_DISTANCES else PLAIN_DISTANCES
        if history.target is None:
            return [Method(plain[0], self.combine or "equal", self.k or min(K_WITHOUT_TARGET, self.size(len(history))))]
        learns = self.learns(history)
        has_prose = any(isinstance(field, FittedProse) and field.weight != 0 for field in fields)
        if self.combine == "ridge" or (self.combine is None and has_prose):
            k = self.k or min(RIDGE_K, self.size(len(history)))
            return [Method(distance, "ridge", k) for distance in (["learned"] if learns else plain)]
        if learns and self.combine in (None, "kernel"):
            return [Method("learned", "kernel", self.kernel_k(history))]
        return [
            Method(distance, combine, k)
            for distance in (["learned"] if learns else plain)
            for combine in ([self.combine] if self.combine else ("equal", "inverse"))
            for k in ([self.k] if self.k else [k for k in KS if k < max(len(history), 2)])
            if len(plain) == 1 or distance != "mean" or combine != "equal"  # which would be "sum" again
        ]
