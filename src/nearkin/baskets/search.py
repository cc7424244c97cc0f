"""Find frequent itemsets: Eclat on bitsets, over one item's baskets at a time.

1. Each item in turn is the *root*, the rarest item of the sets. One walk over its baskets counts its commoner partners.
2. Those still frequent get a row of bits over just these baskets. Everything deeper is AND and a count of bits.
3. An item in every basket of the current set is not searched. It is *optional* if all sets are wanted, and else joins.
4. For closed and maximal sets, items that were passed over come along as *rivals*. One that is in every basket shows
   that the whole branch has been seen. Rivals rarer than the root are left to `subsets.without_prefixes`.

The sets go into a log, of records (count, items kept from the last record's path, new items, *those items), with an
optional item's bits turned. Its size, and that of the result, are known before a single set is spelled out.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Floats, Integers, Numbers
from nearkin.baskets.limits import TooManyError
from nearkin.baskets.shelf import Shelf
from nearkin.compiled import kernel, step
from nearkin.ragged import Lists
from nearkin.search.lanes import FEW, add_up, count_each, load_few, prefetch, store
from nearkin.threads import run_in_blocks

type Words = NDArray[np.uint64]

AHEAD = 12  # baskets, for which memory is fetched early
FIRST_ROOM = 2**18
LOG_CELLS = 2**19  # a log ends with the root that takes it past this, so that spelling it out takes little room
STEPS_PER_SET = 3  # a search that takes more steps than this for each set allowed is given up too


class Kind(IntEnum):
    ALL = 0
    CLOSED = 1
    MAXIMAL = 2


class Goal(NamedTuple):
    kind: int
    least: int  # baskets
    longest: int  # items
    most_sets: float
    most_cells: float


class Log(NamedTuple):
    records: Numbers
    sets: int
    cells: int  # items in all the sets


class _Data(NamedTuple):
    items: Numbers  # of all the baskets
    holders: Lists
    spans: Numbers


class _Room(NamedTuple):
    """A *row* is an item with its count and its bits. The rows of each depth follow those of the one before."""

    tally: Numbers  # by item
    path: Numbers
    frames: Integers  # by depth, as `_open` writes them
    rows: Numbers  # row x _ITEM, _COUNT, _PLACE of its bits
    bits: Words
    log: Numbers
    sizes: Floats  # _SETS, _CELLS, _STEPS, _USED of the log, and _SHARED with the last record's path


_CURSOR = 1
_ITEM, _COUNT, _PLACE = range(3)
_SETS, _CELLS, _STEPS, _USED, _SHARED = range(5)
_DONE, _TOO_MANY, _NO_ROWS, _NO_BITS, _NO_LOG = range(5)


def search(shelf: Shelf, goal: Goal) -> list[Log] | None:
    """The logs of all roots in order, or None as soon as they pass the goal's limits."""
    roots, data = shelf.frequent(goal.least), _Data(shelf.baskets.items, shelf.holders, shelf.spans)
    logs, spare, spent = dict[int, Log](), list[_Room](), list[Floats]()
    goal = goal._replace(longest=min(goal.longest, roots))

    def work(start: int, stop: int) -> None:
        try:
            room = spare.pop()
        except IndexError:
            room = _new_room(roots)
        while start < stop:
            sets, cells, steps = np.sum([np.zeros(3), *spent], axis=0)
            room.sizes[:] = sets, cells, steps, 0, 0
            reached, status = _search(data, goal, start, stop, room)
            if status == _TOO_MANY:
                raise TooManyError
            spent.append(found := room.sizes[:_USED] - [sets, cells, steps])
            if reached > start:
                logs[start] = Log(room.log[: int(room.sizes[_USED])].copy(), round(found[_SETS]), round(found[_CELLS]))
            if status in (_NO_ROWS, _NO_BITS) or reached == start:
                room = _enlarged(room, status)
            start = reached
        spare.append(room)

    try:
        run_in_blocks(work, roots, roots, "Mining")
    except TooManyError:
        return None
    # Each thread saw only what the others had finished.
    is_within = np.sum([np.zeros(3), *spent], axis=0) <= [
        goal.most_sets,
        goal.most_cells,
        STEPS_PER_SET * goal.most_sets,
    ]
    return [logs[root] for root in sorted(logs)] if is_within.all() else None


def _new_room(items: int) -> _Room:
    tally, path = np.zeros((2, items + 1), np.int32)
    rows, bits = np.empty((8 * items + 8, 3), np.int32), np.empty(FIRST_ROOM, np.uint64)
    return _Room(
        tally, path, np.empty((items + 2, 4), np.int64), rows, bits, np.empty(FIRST_ROOM, np.int32), np.zeros(5)
    )


def _enlarged(room: _Room, status: int) -> _Room:
    name = {_NO_ROWS: "rows", _NO_BITS: "bits", _NO_LOG: "log"}[status]
    old = getattr(room, name)
    return room._replace(**{name: np.empty((8 * len(old), *old.shape[1:]), old.dtype)})


@step
def are_kin(spans: Numbers, a: int, b: int) -> bool:
    """Whether one item is a group that holds the other."""
    return bool(len(spans) and spans[a, 0] < spans[b, 1] and spans[b, 0] < spans[a, 1])


@step
def _insert(rows: Numbers, first: int, top: int, item: int, count: int, place: int) -> None:
    """Add a row among those from `first` on, which keep the rarest first: that prunes the most."""
    while top > first and rows[top - 1, _COUNT] > count:
        for column in range(3):
            rows[top, column] = rows[top - 1, column]
        top -= 1
    rows[top, _ITEM], rows[top, _COUNT], rows[top, _PLACE] = item, count, place


@step
def _intersect(bits: Words, a: int, b: int, into: int, words: int) -> int:
    a, b, into = a * words, b * words, into * words
    both = load_few(bits, (a,), FEW) & load_few(bits, (b,), FEW)
    store(bits, (into,), both)
    counts = count_each(both)
    for word in range(FEW, words, FEW):
        both = load_few(bits, (a + word,), FEW) & load_few(bits, (b + word,), FEW)
        store(bits, (into + word,), both)
        counts += count_each(both)
    return int(add_up(counts))


@step
def _find_partners(data: _Data, goal: Goal, root: int, room: _Room) -> tuple[int, int]:
    """Make the first rows, without their bits. Returns their number, and the length of the path."""
    tally, rows, items = room.tally, room.rows, data.items
    begins = data.holders.items[data.holders.starts[root] : data.holders.starts[root + 1]]
    seen, spare = 0, len(rows) - len(tally)
    for place in range(len(begins) if goal.longest > 1 or goal.kind else 0):
        prefetch(items, (begins[min(place + AHEAD, len(begins) - 1)],))
        entry = np.uint64(begins[place])
        while items[entry] != root:
            item = np.uint32(items[entry])
            rows[np.uint64(spare + seen), _ITEM] = item
            seen += tally[item] == 0
            tally[item] += 1
            entry += np.uint64(1)
    room.path[0], length, top = root, 1, 0
    for place in range(spare, spare + seen):
        other = rows[place, _ITEM]
        count, tally[other] = tally[other], 0
        if count == len(begins) and not len(data.spans):
            room.path[length] = other if goal.kind else ~other
            length += 1
        elif count >= goal.least and not are_kin(data.spans, root, other):
            _insert(rows, 0 if goal.longest > 2 or goal.kind else top, top, other, count, 0)
            top += 1
    return top, length


@step
def _fill_bits(data: _Data, root: int, top: int, words: int, room: _Room) -> int:
    """A bit for each basket with two or more partners, and the words that are then in use.

    The bits at place 0 swallow the items that are no partners.
    """
    places, rows, bits, items = room.tally, room.rows, room.bits, data.items
    begins = data.holders.items[data.holders.starts[root] : data.holders.starts[root + 1]]
    for row in range(top):
        places[rows[row, _ITEM]] = rows[row, _PLACE] = row + 1
    for word in range(words, (top + 1) * words):
        bits[word] = 0
    column = 0
    for place in range(len(begins)):
        prefetch(items, (begins[min(place + AHEAD, len(begins) - 1)],))
        first = last = np.uint64(begins[place])
        partners = 0
        while items[last] != root:
            partners += places[np.uint32(items[last])] != 0
            last += np.uint64(1)
        if partners > 1:
            word, bit = column >> 6, np.uint64(1) << np.uint64(column & 63)
            for entry in range(first, last):
                bits[np.uint64(places[np.uint32(items[entry])] * words + word)] |= bit
            column += 1
    used = (column // (64 * FEW) + 1) * FEW
    for row in range(top if used < words else 0):
        for word in range(used):
            bits[(row + 1) * used + word] = bits[(row + 1) * words + word]
    for row in range(top):
        places[rows[row, _ITEM]] = 0
    return min(used, words)


@step
def _record(goal: Goal, room: _Room, count: int, length: int, fixed: int) -> int:
    """Log the path, of which so many items are not optional."""
    sizes, log = room.sizes, room.log
    used, shared = int(sizes[_USED]), int(sizes[_SHARED])
    if used + 3 + length - shared > len(log):
        return _NO_LOG
    log[used], log[used + 1], log[used + 2] = count, shared, length - shared
    for place in range(shared, length):
        log[used + 3 + place - shared] = room.path[place]
    sizes[_USED], sizes[_SHARED] = used + 3 + length - shared, length
    ways = 1.0
    for extra in range(min(length, goal.longest) - fixed + 1):
        sizes[_SETS] += ways
        sizes[_CELLS] += ways * (fixed + extra)
        ways = ways * (length - fixed - extra) / (extra + 1)
        if sizes[_SETS] > goal.most_sets or sizes[_CELLS] > goal.most_cells:
            return _TOO_MANY
    return _DONE


@step
def _is_seen(goal: Goal, room: _Room, rivals: int, first: int, top: int, words: int) -> bool:
    """For maximal sets: whether the path with all its rows is frequent, also with some rival."""
    rows, count = room.rows, 0
    for row in range(first, top):
        count = _intersect(room.bits, rows[row, _PLACE], rows[row, _PLACE] if row == first else 0, 0, words)
        if count < goal.least:
            return False
    for row in range(rivals, first):
        if _intersect(room.bits, rows[row, _PLACE], 0, top + 1, words) >= goal.least:
            return True
    return False


@step
def _open(frames: Integers, depth: int, first: int, cursor: int, top: int, length: int) -> None:
    """A depth's rivals are the rows from `first`, and the items still to search those from `cursor` to `top`."""
    frames[depth, 0], frames[depth, _CURSOR], frames[depth, 2], frames[depth, 3] = first, cursor, top, length


@step
def _descend(spans: Numbers, goal: Goal, room: _Room, words: int) -> int:
    """Depth first from the root's frame. A row's bits are at the place after the one that it was made at."""
    rows, bits, path, frames, sizes = room.rows, room.bits, room.path, room.frames, room.sizes
    depth = 0
    while depth >= 0:
        first, this, top, length = frames[depth, 0], frames[depth, _CURSOR], frames[depth, 2], frames[depth, 3]
        if this == top:
            depth -= 1
            continue
        if 2 * top - first + 2 > len(rows):
            return _NO_ROWS
        if (2 * top - first + 2) * words > len(bits):
            return _NO_BITS
        frames[depth, _CURSOR] += 1
        sizes[_SHARED], sizes[_STEPS] = min(sizes[_SHARED], length), sizes[_STEPS] + 1
        if sizes[_STEPS] > STEPS_PER_SET * goal.most_sets:
            return _TOO_MANY
        item, count, place = rows[this, _ITEM], rows[this, _COUNT], rows[this, _PLACE]
        path[length], length, new, is_seen = item, length + 1, top, False
        for other in range(first, this if goal.kind else first):
            both = _intersect(bits, place, rows[other, _PLACE], new + 1, words)
            is_seen = both == count
            if is_seen:
                break
            rows[new, _ITEM], rows[new, _COUNT], rows[new, _PLACE] = rows[other, _ITEM], both, new + 1
            new += both >= goal.least
        if is_seen:
            continue
        own = new
        for other in range(this + 1, top if goal.kind or depth + 2 < goal.longest else 0):
            both = _intersect(bits, place, rows[other, _PLACE], new + 1, words)
            if both == count and not len(spans):
                path[length] = rows[other, _ITEM] if goal.kind else ~rows[other, _ITEM]
                length += 1
            elif both >= goal.least and not are_kin(spans, item, rows[other, _ITEM]):
                _insert(rows, own, new, rows[other, _ITEM], both, new + 1)
                new += 1
        fixed = length if goal.kind else depth + 2
        if fixed <= goal.longest and (goal.kind != Kind.MAXIMAL or new == top):
            status = _record(goal, room, count, length, fixed)
            if status:
                return status
        if new == own or fixed >= goal.longest:
            continue
        if goal.kind != Kind.MAXIMAL or own == top or not _is_seen(goal, room, top, own, new, words):
            depth += 1
            _open(frames, depth, top, own, new, length)
    return _DONE


@kernel
def _search(data: _Data, goal: Goal, start: int, stop: int, room: _Room) -> tuple[int, int]:
    """Returns the first root that is not finished, and why. Of that root nothing is left in the log."""
    sizes, frames, starts = room.sizes, room.frames, data.holders.starts
    full = sizes[_CELLS] + LOG_CELLS
    for root in range(start, stop):
        before = sizes[_SETS], sizes[_CELLS], sizes[_STEPS], sizes[_USED]
        top, length = _find_partners(data, goal, root, room)
        count = starts[root + 1] - starts[root]
        fixed, status, words = length if goal.kind else 1, _DONE, 0
        sizes[_SHARED] = 0
        if fixed <= goal.longest and (goal.kind != Kind.MAXIMAL or not top):
            status = _record(goal, room, count, length, fixed)
        if not status and top > 1 and (goal.kind or goal.longest > 2):
            words = (count // (64 * FEW) + 1) * FEW
            if (2 * top + 2) * words > len(room.bits):
                status = _NO_BITS
            else:
                words = _fill_bits(data, root, top, words, room)
        if not status and fixed < goal.longest:
            _open(frames, 0, 0, 0, top, length)
            status = _descend(data.spans, goal, room, words)
        if status:
            sizes[_SETS], sizes[_CELLS], sizes[_STEPS], sizes[_USED] = before
            return root, status
        if sizes[_CELLS] > full:
            return root + 1, _DONE
    return stop, _DONE
