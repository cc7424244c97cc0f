"""How far to trust similar items and similar people, as held-out ratings show."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats
from nearkin.ragged import Lists
from nearkin.ratings.baseline import Baseline
from nearkin.ratings.crowd import Crowd
from nearkin.ratings.likeness import Votes, hear_items, scales_of, similar_items

HELD_OUT = 0.1
LEAST_HELD, MOST_HELD = 100, 20_000  # fewer cannot choose four numbers, and more would not change them
DAMPINGS = 0.0003 * 3.0 ** np.arange(9)
RIDGE = 1e-9  # keeps two votes that say the same from having no solution


class Blend(NamedTuple):
    """A prediction's surprise is each share times that vote's damped mean. These defaults serve tiny histories."""

    item_share: float = 0.7
    item_damping: float = DAMPINGS[0]
    people_share: float = 0.5
    people_damping: float = DAMPINGS[0]
    share_alone: float = 1.0  # of the items, where people are not asked


class Tastes(NamedTuple):
    """What some ratings show."""

    baseline: Baseline
    similar: Lists
    crowd: Crowd


def find_tastes(profiles: Lists, items: int) -> Tastes:
    baseline = Baseline.fit(profiles, items)
    surprises = baseline.surprises(profiles)[1]
    del profiles
    raters = surprises.transposed(items)
    return Tastes(baseline, similar_items(raters, surprises), Crowd.of(raters, scales_of(surprises)))


def choose_blend(profiles: Lists, items: int) -> Blend:
    """Hold out a tenth of the ratings or, of a large history, a tenth of some people's."""
    if len(profiles.items) * HELD_OUT < LEAST_HELD:
        return Blend()
    random = np.random.default_rng(0)
    share = MOST_HELD / (len(profiles.items) * HELD_OUT)
    theirs = random.permutation(profiles.height) < share * profiles.height
    is_held = theirs.repeat(profiles.sizes)
    is_held[is_held] = random.random(is_held.sum()) < HELD_OUT
    baseline, similar, crowd = find_tastes(profiles.where(~is_held), items)
    people = np.flatnonzero(theirs).astype(np.int32)
    known, is_held = profiles.take(people), profiles.weighted(is_held).take(people).weights
    held, (leans, surprises) = known.where(is_held), baseline.surprises(known.where(~is_held))
    truth = (held.weights - baseline.expected(leans, held)) / baseline.unit
    by_people = crowd.hear_alike(surprises, people, scales_of(surprises), held)
    return _best(hear_items(similar, surprises, held), by_people, truth)


def _best(by_items: Votes, by_people: Votes, truth: Floats) -> Blend:
    """Least squares with no negative share, for each pair of dampings. The best has both shares, or else only one."""
    items, people = (np.array([votes.mean(damping) for damping in DAMPINGS]) for votes in (by_items, by_people))
    ii, pp = (items**2).sum(axis=1)[:, None] + RIDGE, (people**2).sum(axis=1) + RIDGE
    it, pt, ip = (items @ truth)[:, None], people @ truth, items @ people.T
    both = np.array([it * pp - pt * ip, pt * ii - it * ip]) / np.maximum(ii * pp - ip**2, RIDGE)
    shares = np.maximum([both, [it / ii + 0 * ip, 0 * ip], [0 * ip, pt / pp + 0 * ip]], 0)
    a, b = shares[:, 0], shares[:, 1]
    losses = a * a * ii + b * b * pp + 2 * (a * b * ip - a * it - b * pt)
    kind, i, p = np.unravel_index(losses.argmin(), losses.shape)
    alone = max(it[i, 0] / ii[i, 0], 0)
    return Blend(*map(float, (a[kind, i, p], DAMPINGS[i], b[kind, i, p], DAMPINGS[p], alone)))
