"""The default method: ratings from similar items and people, and recommendations from the items that lead to others."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.arrays import Flags, Floats, Singles
from nearkin.ragged import Lists
from nearkin.ratings import crowd
from nearkin.ratings.baseline import Baseline
from nearkin.ratings.blending import Blend, choose_blend, find_tastes
from nearkin.ratings.leads import CANDIDATES, find_leads
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.likeness import POWER, hear_items, heard, scales_of
from nearkin.ratings.method import Account, Askers, Method, Parts, Seating, links_among, links_table, stored_lists
from nearkin.ratings.reasons import strongest
from nearkin.ratings.scale import Scale
from nearkin.search.products import Product, largest

SHORTLIST = 50  # so many are ranked again by how well they would be liked
# The log of a score grows by these for each deviation: in the rating of an item that leads to it, and in its own
# predicted rating above and below the average. Offering a likely miss costs more than passing over a hit.
PULL, DELIGHT, DISLIKE = 0.25, 0.5, 1.5
WILDEST = 6.0  # deviations; one absurd rating must not overflow a score


@dataclass(frozen=True, eq=False)
class Learned(Method):
    leads: Lists  # by item, those that lead to it
    onward: Lists  # the same by the item that leads
    blend: Blend

    @classmethod
    def learn(cls, ledger: Ledger, scale: Scale | None) -> Self:
        profiles, items = ledger.sorted, len(ledger.items)
        similar, leads = find_leads(profiles, items)
        if scale is None:
            baseline, seating, blend = Baseline(0.0, 1.0, 1.0, np.zeros(items)), Seating(), Blend()
        else:
            del similar
            blend = choose_blend(profiles, items)
            baseline, similar, everyone = find_tastes(profiles, items)
            seating = Seating(everyone)
        return cls(ledger, scale, baseline, similar, seating, leads, leads.transposed(items), blend)

    def seated(self, profiles: Lists) -> tuple[Lists, Singles]:
        surprises = self.baseline.surprises(profiles)[1] if self.scale else self._pulls(profiles)
        return surprises, scales_of(surprises)

    def estimate(self, askers: Askers, pairs: Lists) -> Floats:
        if self.scale is None:
            return self._scores(askers.profiles, self._pulls(askers.profiles), pairs)
        blend, (leans, surprises) = self.blend, self.baseline.surprises(askers.profiles)
        surprise = blend.item_share * hear_items(self.similar, surprises, pairs).mean(blend.item_damping)
        if blend.people_share:
            votes = self.crowd.hear_alike(surprises, askers.people, scales_of(surprises), pairs)
            surprise += blend.people_share * votes.mean(blend.people_damping)
        return self.baseline.expected(leans, pairs) + self.baseline.unit * surprise

    def best(self, askers: Askers, n: int, allowed: Flags) -> Lists:
        pulls, listed = self._pulls(askers.profiles), max(n, SHORTLIST) if self.scale else n
        found = largest(Product(pulls, self.onward), listed, allowed.astype(np.float32), pulls, "Recommending")
        return found.weighted(self._scores(askers.profiles, pulls, found)).best(n)

    def reasons(self, askers: Askers, pairs: Lists, count: int) -> Lists:
        return strongest(self.leads, self._pulls(askers.profiles), pairs, count)

    def closeness(self, asker: Askers) -> tuple[Floats, None]:
        surprises, own = self.seated(asker.profiles)
        similarities = self.crowd.agreement(surprises, asker.people[0]) * self.crowd.scales * np.float64(own[0])
        return np.where(similarities > 0, similarities, np.nan), None

    def rating_account(self, asker: Askers, item: int) -> Account:
        blend, unit, (surprises, own) = self.blend, self.baseline.unit, self.seated(asker.profiles)
        places, similarities = heard(self.similar, surprises, item)
        weights = similarities**POWER
        parts = unit * blend.item_share * weights * surprises.weights[places] / (weights.sum() + blend.item_damping)
        items = Parts(surprises.items[places], similarities, parts)
        sums = self.crowd.agreement(surprises, asker.people[0])
        seats, weights, values = self.crowd.voices(sums, item, crowd.HEARD, POWER)
        weights = weights * np.float64(own[0]) ** POWER
        parts = unit * blend.people_share * weights * values / (weights.sum() + blend.people_damping)
        people = Parts(self.crowd.people[seats], (sums * self.crowd.scales)[seats] * np.float64(own[0]), parts)
        return Account(self.leaning(asker, item), items, people)

    def score_account(self, asker: Askers, item: int) -> Account:
        pulls = self._pulls(asker.profiles)
        places, weights = heard(self.leads, pulls, item, CANDIDATES)
        appeal = self._appeal(asker.profiles, Lists.one(np.array([item]), weights))
        return Account({}, Parts(pulls.items[places], weights, weights * pulls.weights[places] * appeal))

    def describe(self) -> str:
        if self.scale is None:
            return "Recommendations come from the items that lead to others."
        shares = f"similar items (weight {self.blend.item_share:.2f}) and people ({self.blend.people_share:.2f})"
        return f"Predictions come from {shares}, and recommendations from the items that lead to others."

    def only(self, kept: Flags) -> dict[str, Any]:
        leads = links_among(self.leads, kept)
        return super().only(kept) | {"leads": leads, "onward": leads.transposed(leads.height)}

    def settings(self) -> dict[str, Any]:
        return {"blend": self.blend._asdict(), "leads": links_table(self.leads, "weight")}

    @classmethod
    def restore(cls, settings: dict[str, Any], **shared: Any) -> Self:
        items = shared["similar"].height
        leads = stored_lists(settings["leads"], items, items, np.float32)
        return cls(**shared, leads=leads, onward=leads.transposed(items), blend=Blend(**settings["blend"]))

    def _scores(self, profiles: Lists, pulls: Lists, pairs: Lists) -> Floats:
        return hear_items(self.leads, pulls, pairs, CANDIDATES, power=1).totals * self._appeal(profiles, pairs)

    def _pulls(self, profiles: Lists) -> Lists:
        """How strongly each of a person's items leads on: more if they liked it."""
        if self.scale is None:
            return profiles.weighted(np.ones(len(profiles.items), np.float32))
        return profiles.weighted(np.exp(PULL * self._deviations(profiles.weights)).astype(np.float32))

    def _appeal(self, profiles: Lists, pairs: Lists) -> Floats | float:
        """By the similar items alone, so that the cost does not grow with the crowd."""
        if self.scale is None:
            return 1.0
        leans, surprises = self.baseline.surprises(profiles)
        surprise = self.blend.share_alone * hear_items(self.similar, surprises, pairs).mean(self.blend.item_damping)
        predicted = self._deviations(self.baseline.expected(leans, pairs) + self.baseline.unit * surprise)
        return np.exp(np.where(predicted > 0, DELIGHT, DISLIKE) * predicted)

    def _deviations(self, ratings: Floats) -> Floats:
        return np.clip((ratings - self.baseline.average) / self.baseline.deviation, -WILDEST, WILDEST)
