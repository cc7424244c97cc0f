"""How alike two items are, or two people: by the surprises that they share.

A pair's *agreement* adds the product of their surprises, and a bonus, for each rating that they share. Their
*similarity* is that over the root of each one's agreement with itself, to which a doubt is added. So one shared
rating never makes twins. A neighbor's weight is the cube of its similarity.
"""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers, Numbers, Singles
from nearkin.compiled import kernel
from nearkin.ragged import Lists
from nearkin.search.products import NO_TRIANGLE, Product, largest
from nearkin.threads import run_in_blocks

BONUS = np.float32(0.25)  # rating the same things is a likeness in itself
DOUBT = 20.0
POWER = 3
KEPT = 300  # neighbors of each item
HEARD = 30  # of those that a person has rated, the nearest


class Votes(NamedTuple):
    """For each pair of a person and an item, the neighbors' weighted surprises and their weights."""

    totals: Floats
    weights: Floats

    def mean(self, damping: float) -> Floats:
        """Drawn toward zero as if by a neighbor of that weight who was not surprised."""
        return self.totals / (self.weights + damping)


def scales_of(surprises: Lists) -> Singles:
    """What turns agreement into similarity, for each list."""
    selves = surprises.weighted(np.square(surprises.weights)).totals() + float(BONUS) * surprises.sizes
    return (1 / np.sqrt(selves + DOUBT)).astype(np.float32)


def nearest_others(product: Product, scales: Singles, k: int, triangle: Singles = NO_TRIANGLE) -> Lists:
    """From a product of items by people and people by items, each item's `k` others with the most, once scaled."""
    numbers = np.arange(len(scales) + 1)
    return largest(product, k, scales, Lists(numbers, numbers.astype(np.int32), scales), "Comparing items", triangle)


def similar_items(raters: Lists, surprises: Lists) -> Lists:
    """Each item's nearest others, the nearest first, and their similarities."""
    scales = scales_of(raters)
    similar = nearest_others(Product(raters, surprises, BONUS), scales, KEPT)
    np.multiply(similar.weights, scales.repeat(similar.sizes), out=similar.weights)
    return similar


def hear_items(links: Lists, profiles: Lists, pairs: Lists, most: int = HEARD, power: int = POWER) -> Votes:
    """The vote on each person's `pairs` by the first `most` of that item's links that their profile holds."""
    votes = Votes(*np.zeros((2, len(pairs.items))))

    def work(start: int, stop: int) -> None:
        held = np.zeros((links.height, 2), np.float32)
        _hear_items(links, profiles, pairs.starts, pairs.items, start, stop, most, power == POWER, held, votes)

    run_in_blocks(work, pairs.height, pairs.height, "Weighing items")
    return votes


def heard(links: Lists, profile: Lists, item: int, most: int = HEARD) -> tuple[Numbers, Floats]:
    """Whom `hear_items` hears for one pair: their places in the profile, and their links' strengths."""
    linked, strengths = links.items[links.span(item)], links.weights[links.span(item)]
    places = np.flatnonzero(np.isin(linked, profile.items))[:most]
    return profile.items.searchsorted(linked[places]).astype(np.int32), strengths[places].astype(np.float64)


@kernel
def _hear_items(
    links: Lists,
    profiles: Lists,
    starts: Integers,
    items: Numbers,
    start: int,
    stop: int,
    most: int,
    is_cubed: bool,
    held: Singles,
    votes: Votes,
) -> None:
    """`held` is item x (1 if the person has it, its value), so that the walk along the links never branches."""
    for person in range(start, stop):
        entries = range(profiles.starts[person], profiles.starts[person + 1])
        for entry in entries:
            held[profiles.items[entry], 0], held[profiles.items[entry], 1] = 1, profiles.weights[entry]
        for pair in range(starts[person], starts[person + 1]):
            total = weights = count = 0.0
            for link in range(np.uint64(links.starts[items[pair]]), np.uint64(links.starts[items[pair] + 1])):
                other, strength = np.uint32(links.items[link]), np.float64(links.weights[link])
                weight = strength * strength * strength if is_cubed else strength
                total += weight * held[other, 1]
                weights += weight * held[other, 0]
                count += held[other, 0]
                if count >= most:
                    break
            votes.totals[pair], votes.weights[pair] = total, weights
        for entry in entries:
            held[profiles.items[entry], 0] = held[profiles.items[entry], 1] = 0
