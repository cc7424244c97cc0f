"""What the two methods have in common: the questions put to them, and the form of their answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Numbers, Singles, starts_of
from nearkin.ragged import Lists, tally
from nearkin.ratings.baseline import Baseline
from nearkin.ratings.crowd import Crowd
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.scale import Scale
from nearkin.storage import numbers_below


class Askers(NamedTuple):
    """Distinct people, of whom some may not be stored, and their ratings of the items that were learned."""

    people: Numbers
    profiles: Lists

    def one(self, place: int) -> Askers:
        span = self.profiles.span(place)
        return Askers(self.people[place : place + 1], Lists.one(self.profiles.items[span], self.profiles.weights[span]))


class Parts(NamedTuple):
    """The neighbors of one kind behind a figure, and what each adds to it."""

    numbers: Numbers
    similarities: Floats
    parts: Floats


NO_PARTS = Parts(np.zeros(0, np.int32), np.zeros(0), np.zeros(0))


class Account(NamedTuple):
    """A figure as a sum: of named amounts, of the person's own items, and of other people."""

    amounts: dict[str, float]
    items: Parts = NO_PARTS
    people: Parts = NO_PARTS

    @property
    def total(self) -> float:
        return float(sum(self.amounts.values()) + self.items.parts.sum() + self.people.parts.sum())


class Seating:
    """The crowd of a ledger's sorted ratings. Methods that differ only in the log share it."""

    def __init__(self, crowd: Crowd | None = None) -> None:
        self.crowd = crowd


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """What was learned, over the ratings as they stand now. Without a `scale` they are purchases or plays."""

    reasons_are_people: ClassVar[bool] = False
    ledger: Ledger
    scale: Scale | None
    baseline: Baseline
    similar: Lists  # by item; with ratings, the nearest others first
    seating: Seating

    @property
    def items(self) -> int:
        """How many were learned. Newer ones have the numbers above."""
        return self.similar.height

    def askers(self, people: Numbers, profiles: Lists | None = None) -> Askers:
        profiles = self.ledger.profiles(people) if profiles is None else profiles
        return Askers(people, profiles.where(profiles.items < self.items))

    @cached_property
    def crowd(self) -> Crowd:
        ledger = self.ledger
        if self.seating.crowd is None:
            profiles, scales = self.seated(ledger.sorted.where(ledger.sorted.items < self.items))
            self.seating.crowd = Crowd.of(profiles.transposed(self.items), scales)
        if not len(ledger.changed):
            return self.seating.crowd
        return self.seating.crowd.after(ledger.changed, *self.seated(self.askers(ledger.changed).profiles))

    def leaning(self, asker: Askers, item: int) -> dict[str, float]:
        """The baseline of one pair, as named amounts."""
        amounts = {"average": self.baseline.average, "person": float(self.baseline.surprises(asker.profiles)[0][0])}
        return amounts | {"item": float(self.baseline.item_leans[item])}

    def only(self, kept: Flags) -> dict[str, Any]:
        """What was learned, without some items. The others are numbered anew."""
        return {"baseline": self.baseline.only(kept), "similar": links_among(self.similar, kept)}

    @abstractmethod
    def seated(self, profiles: Lists) -> tuple[Lists, Singles]:
        """The values and scales by which people are compared."""

    @abstractmethod
    def estimate(self, askers: Askers, pairs: Lists) -> Floats:
        """For some items of each person, the rating before it is held to the scale; with no scale, the score."""

    @abstractmethod
    def best(self, askers: Askers, n: int, allowed: Flags) -> Lists:
        """Up to `n` unseen items for each person, with their positive scores, best first."""

    @abstractmethod
    def reasons(self, askers: Askers, pairs: Lists, count: int) -> Lists:
        """For each pair, the `count` items or people that add most to its score."""

    @abstractmethod
    def closeness(self, asker: Askers) -> tuple[Floats, Floats | None]:
        """By seat: the similarity to one person, which is NaN for no neighbor, and any distance."""

    @abstractmethod
    def rating_account(self, asker: Askers, item: int) -> Account: ...

    @abstractmethod
    def score_account(self, asker: Askers, item: int) -> Account: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What a file must hold besides the fields of `Method`."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: dict[str, Any], **shared: Any) -> Self: ...


def links_among(links: Lists, kept: Flags) -> Lists:
    links = links.where(kept[links.items]).take(np.flatnonzero(kept))
    return Lists(links.starts, (kept.cumsum(dtype=np.int32) - np.int32(1))[links.items], links.weights)


def links_table(links: Lists, weight: str) -> pl.DataFrame:
    return pl.DataFrame({"item": links.owners, "other": links.items, weight: links.weights})


def stored_lists(table: pl.DataFrame, lists: int, items: int, weights: type[np.floating]) -> Lists:
    """From a table of list, item and weight."""
    owners, entries = numbers_below(table[:, 0], lists), numbers_below(table[:, 1], items)
    return Lists(starts_of(tally(owners, lists)), entries, table[:, 2].to_numpy().astype(weights))
