"""Predictions and recommendations by number, for any person and item: stored, new or unknown."""

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Numbers, starts_of
from nearkin.compiled import kernel
from nearkin.ragged import Lists
from nearkin.ratings.method import Askers, Method

BATCH = 20_000  # people; their shortlists are the largest thing that recommending holds


def predict(method: Method, people: Numbers, items: Numbers) -> Floats:
    """An item that was not learned gets the person's own level, or a score of zero."""
    distinct, whose = np.unique(people, return_inverse=True)
    askers, rows = method.askers(distinct), np.flatnonzero((items >= 0) & (items < method.items)).astype(np.int32)
    pairs = Lists.grouped(whose[rows].astype(np.int32), len(distinct), items[rows], rows)
    predictions = np.zeros(len(people))
    if method.scale and len(rows) < len(people):
        predictions += method.baseline.average + method.baseline.surprises(askers.profiles)[0][whose]
    predictions[pairs.weights] = method.estimate(askers, pairs)
    return predictions.clip(method.scale.low, method.scale.high) if method.scale else predictions


def recommend(method: Method, askers: Askers, n: int, allowed: Flags) -> Lists:
    """Each person's best unseen items. Where the method finds too few, popular ones follow with a score of zero."""
    if len(askers.people) > BATCH:
        batches = np.split(np.arange(len(askers.people)), range(BATCH, len(askers.people), BATCH))
        parts = (Askers(askers.people[batch], askers.profiles.take(batch)) for batch in batches)
        return Lists.joined([recommend(method, part, n, allowed) for part in parts])
    n = min(n, method.items)
    return with_popular(method, askers.profiles, method.best(askers, n, allowed), n, allowed)


def with_popular(method: Method, seen: Lists, found: Lists, n: int, allowed: Flags) -> Lists:
    if (found.sizes == n).all():
        return found
    popular = method.ledger.by_popularity
    popular = popular[popular < method.items]
    sizes = np.minimum(n, allowed.sum() - seen.weighted(allowed[seen.items]).totals().astype(np.int64))
    filled = Lists(starts_of(sizes), np.empty(sizes.sum(), np.int32), np.zeros(sizes.sum()))
    _fill(seen, found, popular[allowed[popular]], np.full(method.items, -1), filled)
    return filled


@kernel
def _fill(seen: Lists, found: Lists, popular: Numbers, taken_by: Integers, filled: Lists) -> None:
    for person in range(len(filled.starts) - 1):
        for item in seen.items[seen.starts[person] : seen.starts[person + 1]]:
            taken_by[item] = person
        place = filled.starts[person]
        for entry in range(found.starts[person], found.starts[person + 1]):
            filled.items[place], filled.weights[place] = found.items[entry], found.weights[entry]
            taken_by[found.items[entry]] = person
            place += 1
        for item in popular:
            if place == filled.starts[person + 1]:
                break
            if taken_by[item] != person:
                filled.items[place] = item
                place += 1
