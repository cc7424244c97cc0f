"""The vote in which neighbors that repeat each other share their say.

With the similarity exp(-distance / reach), let `s` be the neighbors' to the query and `G` theirs to each other.
The weights are the `w` that best solves `(G + penalty I) w = s` with none negative, so that each is a vote.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, entries_of, starts_of
from nearkin.compiled import kernel, step
from nearkin.memory.votes import strengths
from nearkin.search import Nearest
from nearkin.search.lanes import FEW, add_up, load_few

MOST_SHARING = 400  # points; a larger tie is weighted by similarity alone, since the cost grows with its square
PAIRS = 2**17  # are worked out at a time
TOLERANCE = 1e-12
PATIENCE, MOST_ROUNDS = 3, 500


def ridge_weights(
    nearest: Nearest, distances: Floats, reach: float, penalty: float, among: Callable[[Integers, Integers], Floats]
) -> Floats:
    """The weight of each entry's rows, per place. `among` gives the distances within groups of points."""
    sizes, places = np.diff(nearest.starts), nearest.rows * nearest.shares
    # Only the weights' ratios matter, so a far query's are kept from vanishing.
    weights = strengths("kernel", distances / reach, nearest.starts)
    queries = ((sizes > 1) & (sizes <= MOST_SHARING)).nonzero()[0]
    parts = np.flatnonzero(np.diff((sizes[queries] ** 2 // 2).cumsum() // PAIRS)) + 1
    for some in np.split(queries, parts) if len(queries) else ():
        entries, starts, most = entries_of(nearest.starts, some), starts_of(sizes[some]), sizes[some].max()
        similarities, solved = (
            np.exp(among(starts, nearest.points[entries]) / -reach),
            weights[entries] * places[entries],
        )
        room = _Room(np.empty((most, most)), np.empty(most, np.bool_), np.empty(most, np.int64), np.empty((2, most)))
        # Identical rows are solved for together: the more they are, the less each is held back.
        _solve_all(starts, similarities, penalty / places[entries], weights[entries], room, solved)
        weights[entries] = solved / places[entries]
    return weights


class _Room(NamedTuple):
    factor: Floats  # Cholesky's
    has_say: Flags
    speakers: Integers
    vectors: Floats


@kernel
def _solve_all(starts: Integers, pairs: Floats, penalties: Floats, wanted: Floats, room: _Room, solved: Floats) -> None:
    """A group that has no solution, as under a lookup that is no true distance, keeps what it has."""
    first = 0
    for group in range(len(starts) - 1):
        start, stop = starts[group], starts[group + 1]
        count = _pivot(pairs[first:], penalties[start:stop], wanted[start:stop], room)
        if count:
            for this in range(start, stop):
                solved[this] = 0.0
            for place in range(count):
                solved[start + room.speakers[place]] = room.vectors[0, place]
        first += (stop - start) * (stop - start - 1) // 2


@step
def _pivot(pairs: Floats, penalties: Floats, wanted: Floats, room: _Room) -> int:
    """Block principal pivoting (Judice and Pires): silence all who weigh less than nothing, recall all who are
    missed, and solve again. Where that stops helping, only the last of them changes. Return how many speak."""
    (_, has_say, speakers, vectors), size = room, len(wanted)
    fewest, patience = size + 1, PATIENCE
    for this in range(size):
        has_say[this] = True
    for _ in range(MOST_ROUNDS):
        count = 0
        for this in range(size):
            speakers[count] = this
            count += has_say[this]
        if not _solve(pairs, penalties, wanted, room, count):
            break
        wrong, last, place = 0, 0, 0
        for this in range(size):
            gain = vectors[0, place] if has_say[this] else -wanted[this]
            place += has_say[this]
            for other in range(0 if has_say[this] else count):
                high, low = max(this, speakers[other]), min(this, speakers[other])
                gain += pairs[high * (high - 1) // 2 + low] * vectors[0, other]
            vectors[1, this] = is_wrong = gain < (0.0 if has_say[this] else -TOLERANCE)
            wrong, last = wrong + is_wrong, this if is_wrong else last
        if not wrong:
            return count
        fewest, patience = (wrong, PATIENCE) if wrong < fewest else (fewest, patience - 1)
        for this in range(0 if patience >= 0 else last, last + 1):
            has_say[this] ^= vectors[1, this] > 0
    return 0


@step
def _solve(pairs: Floats, penalties: Floats, wanted: Floats, room: _Room, count: int) -> bool:
    """The weights of the speakers, by Cholesky's method. The factor's diagonal holds reciprocals."""
    factor, speakers, weights = room.factor, room.speakers, room.vectors[0]
    for row in range(count):
        this, line = speakers[row], factor[row]
        for column in range(row):
            line[column] = pairs[this * (this - 1) // 2 + speakers[column]]
        line[row], weights[row] = 1 + penalties[this], wanted[this]
    for column in range(count):
        pivots = factor[column]
        square = pivots[column] - _dot(pivots, pivots, column)
        if not square > TOLERANCE:
            return False
        pivots[column] = 1 / np.sqrt(square)
        weights[column] = (weights[column] - _dot(pivots, weights, column)) * pivots[column]
        for row in range(column + 1, count):
            factor[row, column] = (factor[row, column] - _dot(factor[row], pivots, column)) * pivots[column]
    for row in range(count - 1, -1, -1):
        weights[row] *= factor[row, row]
        for column in range(row):
            weights[column] -= factor[row, column] * weights[row]
    return True


@step
def _dot(these: Floats, those: Floats, count: int) -> float:
    sums = load_few(these, (0,), count) * load_few(those, (0,), count)
    for first in range(FEW, count, FEW):
        sums += load_few(these, (first,), count - first) * load_few(those, (first,), count - first)
    return float(add_up(sums))
