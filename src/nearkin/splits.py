"""Which rows are held out to judge what was learned from the rest."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, order_by, places_in, starts_of

FOLDS = 5
MOST_JUDGED = 5000
ENOUGH_JUDGED = 450  # a small history has further folds held out in turn, until this many rows are judged
LEAST_TO_JUDGE = 10


class Fold(NamedTuple):
    """Both are in random order."""

    learned: Integers
    judged: Integers


def make_folds(order: Integers, times: Floats | None, entities: Floats | None) -> list[Fold]:
    """With times, the latest fifth is held out. Otherwise a random fifth is, with each entity on one side."""
    if len(order) < LEAST_TO_JUDGE:
        return []
    if times is not None:
        times, ordered = times[order], np.sort(times)
        is_late = (times >= ordered[-(len(order) // FOLDS)]) & (times > ordered[0])
        return [Fold(order[~is_late], order[is_late][:MOST_JUDGED])] * bool(is_late.any())
    groups = np.arange(len(order)) if entities is None else group_numbers(entities[order])
    size = min(-(-len(order) // FOLDS), MOST_JUDGED)
    numbers, folds = starts_of(np.bincount(groups))[groups] // size, list[Fold]()
    for number in range(FOLDS):
        is_held = numbers == number
        if sum(len(fold.judged) for fold in folds) < ENOUGH_JUDGED and is_held.any() and not is_held.all():
            folds.append(Fold(order[~is_held], order[is_held][:MOST_JUDGED]))
    return folds


def random_fifth(rows: int) -> Flags:
    return np.equal(np.random.default_rng(0).permutation(rows) % FOLDS, 1)


def latest_fifths(groups: Integers, times: Floats) -> Flags:
    """Of each group's rows. Those of one moment are taken in random order, and those with no time come first."""
    sizes, chance = np.bincount(groups), np.random.default_rng(0).permutation(len(groups))
    places = places_in(order_by(groups, np.nan_to_num(times, nan=-np.inf), chance))
    is_late: Flags = places >= (sizes.cumsum() - (sizes + FOLDS // 2) // FOLDS)[groups]
    return is_late


def group_numbers(entities: Floats) -> Integers:
    """The entities, numbered as they first appear. A row without one is a group of its own."""
    _, firsts, groups = np.unique(entities, return_index=True, return_inverse=True, equal_nan=False)
    return places_in(firsts.argsort())[groups]


def turns(entities: Floats) -> Integers:
    """For each row, how many of its entity's rows come before it."""
    groups = group_numbers(entities)
    return places_in(order_by(groups)) - starts_of(np.bincount(groups))[groups]
