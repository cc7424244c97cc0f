"""The textbook method: people at a plain distance over the items that they share, who vote with weights 1/d."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Numbers, Singles
from nearkin.compiled import kernel
from nearkin.errors import NearkinError, check_choice, checked_count, quote
from nearkin.ragged import Lists
from nearkin.ratings.blending import find_tastes
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.method import Account, Askers, Method, Parts, Seating
from nearkin.ratings.scale import Scale
from nearkin.tables.ids import UNKNOWN
from nearkin.threads import map_in_blocks, run_in_blocks

LEAST_OVERLAP = {"euclidean": 1, "cosine": 2, "pearson": 2}  # below this, the distance says nothing
USUAL_OVERLAP = 5
EMPHASES = "liked", "obscure"
USUAL_K = 40
NOISE = 1e-9  # a smaller distance, or share of variance, is rounding
TWIN = 1e30  # stands for 1/0, beside which every other weight vanishes
NAMES = {"euclidean": "Euclidean distance", "cosine": "cosine", "pearson": "Pearson's correlation"}


@dataclass(frozen=True)
class Formula:
    """The user's choices."""

    distance: str
    emphasis: Sequence[str] = ()
    k: int | None = None
    within: float | None = None
    min_overlap: int | None = None

    def __post_init__(self) -> None:
        check_choice("distance", self.distance, LEAST_OVERLAP)
        for emphasis in self.emphasis:
            check_choice("emphasis", emphasis, EMPHASES)
        for name in ("k", "min_overlap"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checked_count(name, getattr(self, name)))
        if self.within is not None:
            if not (isinstance(self.within, Real) and 0 <= self.within < np.inf):
                raise NearkinError(f"within cannot be {quote(self.within)}. Give a distance, from 0 up.")
            object.__setattr__(self, "within", float(self.within))

    @property
    def most(self) -> int:
        return self.k or (USUAL_K if self.within is None else 2**31)


@dataclass(frozen=True, eq=False)
class Textbook(Method):
    reasons_are_people: ClassVar[bool] = True
    scale: Scale
    formula: Formula

    @classmethod
    def learn(cls, ledger: Ledger, scale: Scale | None, formula: Formula) -> Self:
        if scale is None:
            raise NearkinError(
                f"distance {quote(formula.distance)} compares ratings, and there are none. Leave it out."
            )
        baseline, similar, _ = find_tastes(ledger.sorted, len(ledger.items))
        return cls(ledger, scale, baseline, similar, Seating(), formula)

    def seated(self, profiles: Lists) -> tuple[Lists, Singles]:
        return profiles.weighted(profiles.weights.astype(np.float32)), np.ones(profiles.height, np.float32)

    def estimate(self, askers: Askers, pairs: Lists) -> Floats:
        """Where no neighbor has rated an item, its baseline stands."""
        crowd, estimates = self.crowd, self.baseline.expected(self.baseline.surprises(askers.profiles)[0], pairs)

        def work(start: int, stop: int) -> None:
            for place in range(start, stop):
                weights = _inverse(self.closeness(askers.one(place))[1])
                votes = crowd.hear(weights, pairs.items[pairs.span(place)], self.formula.most, 1)
                np.divide(*votes, out=estimates[pairs.span(place)], where=votes.weights > 0)

        run_in_blocks(work, pairs.height, pairs.height, "Comparing people")
        return estimates

    def best(self, askers: Askers, n: int, allowed: Flags) -> Lists:
        def best_of(asker: Askers) -> Lists:
            likings = self._likings(asker)[2]
            scores = np.bincount(likings.items, likings.weights, self.items) * allowed
            scores[asker.profiles.items] = 0
            items = np.flatnonzero(scores)
            return Lists.one(items, scores[items].astype(np.float64)).best(n)

        def work(start: int, stop: int) -> Lists:
            return Lists.joined([best_of(askers.one(place)) for place in range(start, stop)] or [askers.profiles])

        return Lists.joined(map_in_blocks(work, len(askers.people), len(askers.people), "Recommending"))

    def reasons(self, askers: Askers, pairs: Lists, count: int) -> Lists:
        reasons = [pairs.take(np.zeros(0, np.int32))]
        for place in range(pairs.height):
            people, _, likings = self._likings(askers.one(place))
            fans = likings.weighted(likings.weights.astype(np.float32)).transposed(self.items)
            fans = fans.take(pairs.items[pairs.span(place)]).best(count)
            reasons.append(fans._replace(items=people[fans.items]).where(fans.weights > 0))
        return Lists.joined(reasons)

    def closeness(self, asker: Askers) -> tuple[Floats, Floats]:
        formula, crowd, profile = self.formula, self.crowd, self.seated(asker.profiles)[0]
        moments = np.zeros((len(crowd.people), 8))
        _add_moments(crowd.raters, profile, self._importance(asker.profiles), moments)
        moments[crowd.scales == 0] = 0
        if asker.people[0] != UNKNOWN:
            moments[crowd.seats_of(asker.people)] = 0
        overlaps = moments[:, 0]
        least = formula.min_overlap or max(LEAST_OVERLAP[formula.distance], min(USUAL_OVERLAP, overlaps.max()))
        with np.errstate(divide="ignore", invalid="ignore"):
            distances = np.where(overlaps >= least, _distances(formula.distance, *moments.T), np.nan)
        distances[distances < NOISE] = 0
        if formula.within is not None:
            distances[distances > formula.within * (1 + 1e-6)] = np.nan  # ratings are compared in float32
        return 1 / (1 + distances) if formula.distance == "euclidean" else 1 - distances, distances

    def rating_account(self, asker: Askers, item: int) -> Account:
        similarities, distances = self.closeness(asker)
        voices = self.crowd.voices(_inverse(distances), item, self.formula.most, 1)
        if not len(voices.seats):
            return Account(self.leaning(asker, item))
        shares = voices.weights / voices.weights.sum()
        seats = voices.seats[shares > NOISE]
        return Account(
            {}, people=Parts(self.crowd.people[seats], similarities[seats], (shares * voices.values)[shares > NOISE])
        )

    def score_account(self, asker: Askers, item: int) -> Account:
        people, similarities, likings = self._likings(asker)
        whose = likings.owners[likings.items == item]
        return Account({}, people=Parts(people[whose], similarities[whose], likings.weights[likings.items == item]))

    def describe(self) -> str:
        formula = self.formula
        who = f"the {formula.most} nearest people" if formula.k or formula.within is None else "the people"
        within = "" if formula.within is None else f" within {formula.within:g}"
        emphasis = f", where {' and '.join(formula.emphasis)} items count for more" if formula.emphasis else ""
        return f"Answers come from {who}{within} by {NAMES[formula.distance]}{emphasis}."

    def settings(self) -> dict[str, Any]:
        return {"formula": asdict(self.formula)}

    @classmethod
    def restore(cls, settings: dict[str, Any], **shared: Any) -> Self:
        return cls(**shared, formula=Formula(**settings["formula"]))

    def _importance(self, profile: Lists) -> Floats:
        """How much each of a person's items counts in a distance."""
        importance = np.ones(len(profile.items))
        if "liked" in self.formula.emphasis:
            importance += self.scale.liking(profile.weights) > 0.5
        if "obscure" in self.formula.emphasis:
            importance *= np.log1p(len(self.ledger.people) / self.ledger.counts[profile.items])
        return importance

    def _likings(self, asker: Askers) -> tuple[Numbers, Floats, Lists]:
        """The nearest people, their similarities, and how each likes their items, times their share of the vote."""
        similarities, distances = self.closeness(asker)
        weights = _inverse(distances).astype(np.float64)
        seats: Integers = np.flatnonzero(weights)
        if len(seats) > self.formula.most:
            limit = np.partition(weights, -self.formula.most)[-self.formula.most]
            seats = np.flatnonzero(weights >= limit)
            weights[weights == limit] *= (self.formula.most - (weights > limit).sum()) / (weights == limit).sum()
        seats = seats[self.crowd.people[seats].argsort()]
        people = self.crowd.people[seats]
        profiles = self.askers(people).profiles
        shares = (weights[seats] / weights[seats].sum()).repeat(profiles.sizes)
        return people, similarities[seats], profiles.weighted(shares * self.scale.liking(profiles.weights))


def _inverse(distances: Floats) -> Singles:
    return np.nan_to_num(1 / np.maximum(distances, 1 / TWIN)).astype(np.float32)


def _distances(
    kind: str, count: Floats, weight: Floats, a: Floats, b: Floats, aa: Floats, bb: Floats, ab: Floats, gaps: Floats
) -> Floats:
    if kind == "euclidean":
        return np.sqrt(gaps * count / weight)  # the importances average 1, so that they only shift the say
    if kind == "cosine":
        return 1 - ab / np.sqrt(aa * bb)
    mine, theirs = aa - a * a / weight, bb - b * b / weight
    return np.where(
        (mine > NOISE * aa) & (theirs > NOISE * bb), 1 - (ab - a * b / weight) / np.sqrt(mine * theirs), np.nan
    )


@kernel
def _add_moments(raters: tuple[Lists, Lists], profile: Lists, importance: Floats, moments: Floats) -> None:
    """For each seat, the sums over shared items that `_distances` takes, where a is the asker's rating."""
    for part in raters:
        for place, item in enumerate(profile.items):
            a, weight = np.float64(profile.weights[place]), importance[place]
            for entry in range(np.uint64(part.starts[item]), np.uint64(part.starts[item + 1])):
                b, sums = np.float64(part.weights[entry]), moments[np.uint32(part.items[entry])]
                sums[0] += 1
                sums[1] += weight
                sums[2] += weight * a
                sums[3] += weight * b
                sums[4] += weight * a * a
                sums[5] += weight * b * b
                sums[6] += weight * a * b
                sums[7] += weight * (a - b) * (a - b)
