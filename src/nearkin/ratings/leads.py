"""Which items lead to which: for each item, a ridge regression of having it on having its nearest others.

No weight is negative, so a recommendation's score is a sum of reasons. The regressions need how often each two of an
item's candidates occur together. For popular items that is kept in a triangle; for the others it is worked out
again, a batch at a time, so that memory never grows with the square of the catalog.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Numbers, Singles, starts_of
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists
from nearkin.ratings.likeness import nearest_others
from nearkin.search.lanes import WIDTH, add_up, load, prefetch, spread, store
from nearkin.search.products import Product, add_row, clear_row, row_of
from nearkin.threads import run_in_blocks

CANDIDATES = 2 * WIDTH
SAY = -0.5  # the power of a profile's size by which it counts: one who takes everything says little
DOUBT = 10.0  # added to an item's count before another count is divided by it
SPECIFICITY = 0.7  # the power of that divisor when choosing candidates; above a cosine's, it favors telling ones
PENALTY, PER_TARGET, PER_CANDIDATE = 30.0, 0.75, 0.75  # the last two times that item's count
SWEEPS = 10
AHEAD = 3  # candidates, whose counts are fetched early
POPULAR = 8000  # items in the triangle, at 128 MB
BATCH = 400_000  # candidates outside it, at 200 MB


class _Together(NamedTuple):
    """Weighted counts of the people who have two items."""

    selves: Floats
    triangle: Singles
    lines: Numbers  # for each candidate of a batch of items: its line in `outside`, or -1
    outside: Singles  # line x place among the same item's candidates


def find_leads(profiles: Lists, items: int) -> tuple[Lists, Lists]:
    """Each item's candidates with their cosines, and those that lead to it with their weights."""
    sizes = profiles.sizes
    say = np.maximum(sizes, 1) ** SAY
    say = (say * sizes.sum() / (say @ sizes)).astype(np.float32)
    product = Product.with_ones(profiles.weighted(say.repeat(sizes)).transposed(items), profiles, items)
    selves, popular = product.left.totals(), min(items, POPULAR)
    triangle = np.empty(popular * (popular - 1) // 2, np.float32)
    scales = ((selves + DOUBT) ** -SPECIFICITY).astype(np.float32)
    counts = nearest_others(product, scales, CANDIDATES, triangle).sorted()
    np.divide(counts.weights, scales[counts.items], out=counts.weights)
    weights = np.empty_like(counts.weights)
    outsiders = starts_of(counts.weighted(counts.items >= popular).totals().astype(np.int64))
    for first, last in pairwise([0, *np.flatnonzero(np.diff(outsiders[:-1] // BATCH)) + 1, items]):
        batch = counts.take(np.arange(first, last))
        together = _Together(selves, triangle, *_outside(product, batch, popular))
        _solve_batch(batch, selves[first:last], together, weights[counts.starts[first] :])
    scales = ((selves + DOUBT) ** -0.5).astype(np.float32)
    cosines = counts.weights * scales[counts.items] * scales.repeat(counts.sizes)
    return counts.weighted(cosines), counts.weighted(weights).where(weights > 0)


def _outside(product: Product, batch: Lists, popular: int) -> tuple[Numbers, Singles]:
    is_outside, items = batch.items >= popular, product.left.height
    lines = np.where(is_outside, is_outside.cumsum(dtype=np.int32) - np.int32(1), np.int32(-1))
    outside = np.empty((is_outside.sum(), CANDIDATES), np.float32)
    if len(outside):
        uses = batch.weighted(lines).where(is_outside).transposed(items)

        def work(start: int, stop: int) -> None:
            _count_outside(product, batch, uses, start, stop, row_of(items), outside)

        run_in_blocks(work, items, items, "Counting pairs")
    return lines, outside


def _solve_batch(batch: Lists, selves: Floats, together: _Together, weights: Singles) -> None:
    def work(start: int, stop: int) -> None:
        pairs, vectors = np.zeros((CANDIDATES, CANDIDATES), np.float32), np.zeros((4, CANDIDATES), np.float32)
        _solve(batch, selves, start, stop, together, pairs, vectors, weights)

    run_in_blocks(work, batch.height, batch.height, "Weighing items")


@kernel
def _count_outside(
    product: Product, batch: Lists, uses: Lists, start: int, stop: int, sums: Singles, outside: Singles
) -> None:
    """`uses` has, for each item, the batch's items whose candidate it is, with its line for each."""
    for item in range(start, stop):
        if uses.starts[item] < uses.starts[item + 1]:
            work = add_row(sums, product, item)
            for use in range(uses.starts[item], uses.starts[item + 1]):
                target = uses.items[use]
                for place, other in enumerate(batch.items[batch.starts[target] : batch.starts[target + 1]]):
                    outside[uses.weights[use], place] = sums[np.uint32(other)]
            clear_row(sums, product, item, work)


@step
def _gather_pairs(others: Numbers, lines: Numbers, together: _Together, pairs: Singles) -> None:
    """Each candidate's counts with those before it. The rest of `pairs` stays zero."""
    for a in range(len(others)):
        if lines[a] >= 0:
            for b in range(a):
                pairs[a, b] = together.outside[lines[a], b]
        else:
            row = together.triangle[np.int64(others[a]) * (others[a] - 1) // 2 :]
            later = np.int64(others[min(a + AHEAD, len(others) - 1)])
            for b in range(a):
                prefetch(together.triangle, (later * (later - 1) // 2 + others[b],))
                pairs[a, b] = row[np.uint32(others[b])]


@kernel
def _solve(
    batch: Lists,
    selves: Floats,
    start: int,
    stop: int,
    together: _Together,
    pairs: Singles,
    vectors: Singles,
    weights: Singles,
) -> None:
    """Coordinate descent from the last candidate to the first, which needs only one side of `pairs`."""
    steps, old, new, explained = vectors[0], vectors[1], vectors[2], vectors[3]
    for item in range(start, stop):
        first, last = batch.starts[item], batch.starts[item + 1]
        others, counts = batch.items[first:last], batch.weights[first:last]
        _gather_pairs(others, together.lines[first:], together, pairs)
        for a in range(len(others)):
            steps[a] = 1 / ((1 + PER_CANDIDATE) * together.selves[others[a]] + PENALTY + PER_TARGET * selves[item])
            new[a] = 0
        for _ in range(SWEEPS):
            for lane in range(0, CANDIDATES, WIDTH):
                store(old, (lane,), load(new, (lane,)))
                store(explained, (lane,), spread(np.float32(0)))
            for a in range(len(others) - 1, -1, -1):
                by_earlier = load(pairs, (a, 0)) * load(old, (0,)) + load(pairs, (a, WIDTH)) * load(old, (WIDTH,))
                new[a] = max((counts[a] - add_up(by_earlier) - explained[a]) * steps[a], np.float32(0))
                for lane in range(0, a, WIDTH):
                    store(explained, (lane,), load(explained, (lane,)) + load(pairs, (a, lane)) * new[a])
        for a in range(len(others)):
            weights[first + a] = new[a]
