"""Lists of different lengths, laid end to end: the words of texts, the ratings of people, the items of baskets."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Flags, Floats, Integers, Numbers, entries_of, starts_of
from nearkin.compiled import kernel

NO_WEIGHTS = np.zeros(0, np.int32)


class Lists(NamedTuple):
    """List `n` has `items`, each with one of any `weights`, from `starts[n]` to `starts[n + 1]`."""

    starts: Integers
    items: Numbers
    weights: NDArray[Any]

    @classmethod
    def grouped(cls, owners: Numbers, count: int, items: Numbers, weights: NDArray[Any]) -> Lists:
        """Entries dealt out to `count` lists, within which they keep their order. A weight takes four bytes."""
        lists = cls(starts_of(tally(owners, count)), np.empty_like(items), np.empty_like(weights))
        _deal(owners, items, weights.view(np.int32), lists.starts.copy(), lists.items, lists.weights.view(np.int32))
        return lists

    @classmethod
    def one(cls, items: NDArray[Any], weights: NDArray[Any]) -> Lists:
        return cls(np.array([0, len(items)]), items.astype(np.int32), weights)

    @classmethod
    def joined(cls, parts: Sequence[Lists]) -> Lists:
        """The lists of one or more parts in turn."""
        if len(parts) == 1:
            return parts[0]
        sizes, items, weights = zip(*((part.sizes, part.items, part.weights) for part in parts), strict=True)
        return cls(starts_of(np.concatenate(sizes)), np.concatenate(items), np.concatenate(weights))

    @property
    def height(self) -> int:
        """The number of lists."""
        return len(self.starts) - 1

    @property
    def sizes(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> Numbers:
        """For each entry, the number of its list."""
        return np.arange(self.height, dtype=np.int32).repeat(self.sizes)

    @property
    def places(self) -> Integers:
        """For each entry, its place in its list."""
        return np.arange(len(self.items)) - self.starts[:-1].repeat(self.sizes)

    def span(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])

    def weighted(self, weights: NDArray[Any]) -> Lists:
        return Lists(self.starts, self.items, weights)

    def take(self, numbers: NDArray[Any]) -> Lists:
        """Some of the lists, in that order. A number that no list has gives an empty one."""
        is_list = (numbers >= 0) & (numbers < self.height)
        real = numbers[is_list]
        sizes, entries = np.zeros(len(numbers), np.int64), entries_of(self.starts, real)
        sizes[is_list] = self.starts[real + 1] - self.starts[real]
        return Lists(starts_of(sizes), self.items[entries], self._weights_at(entries))

    def where(self, kept: Flags) -> Lists:
        """Some of the entries, each in its list."""
        if kept.all():
            return self
        sizes = self.weighted(kept).totals().astype(np.int64)
        return Lists(starts_of(sizes), self.items[kept], self._weights_at(kept))

    def totals(self) -> Floats:
        """The sum of each list's weights."""
        totals, is_filled = np.zeros(self.height), self.sizes > 0
        totals[is_filled] = np.add.reduceat(self.weights, self.starts[:-1][is_filled], dtype=np.float64)
        return totals

    def best(self, n: int) -> Lists:
        """The `n` entries with the largest weights in each of some short lists, in order. Equal ones keep theirs."""
        is_filled = np.arange(self.sizes.max(initial=0)) < self.sizes[:, None]
        keys = np.full(is_filled.shape, np.inf)
        keys[is_filled] = -self.weights
        entries = (keys.argsort(kind="stable")[:, :n] + self.starts[:-1, None])[is_filled[:, :n]]
        return Lists(starts_of(np.minimum(self.sizes, n)), self.items[entries], self.weights[entries])

    def are_in(self, other: Lists) -> Flags:
        """For each entry, whether the other's list of the same number, which is sorted, has that item."""
        mine, theirs = (lists.owners.astype(np.int64) << 32 | lists.items for lists in (self, other))
        is_found: Flags = np.append(theirs, -1)[theirs.searchsorted(mine)] == mine
        return is_found

    def transposed(self, items: int) -> Lists:
        """For each of so many items, the lists that hold it, in rising order."""
        return Lists.grouped(self.items, items, self.owners, self.weights)

    def sorted(self) -> Lists:
        """Each list in the order of its items."""
        return self.transposed(int(self.items.max(initial=0)) + 1).transposed(self.height)

    def appended(self, items: Numbers) -> Lists:
        """Lists without weights, each with one more item at its end."""
        return Lists(
            self.starts + np.arange(len(self.starts)), np.insert(self.items, self.starts[1:], items), NO_WEIGHTS
        )

    def sorted_with(self, items: Iterable[int]) -> Lists:
        """Lists without weights, each in order and with these items too."""
        lists = self
        for item in items:
            lists = lists.appended(np.full(self.height, item, np.int32))
        return lists.sorted()

    def last_of_each(self) -> Flags:
        """Of sorted lists, the entries that are not followed by the same item."""
        is_last = np.append(self.items[1:] != self.items[:-1], True)[: len(self.items)]
        is_last[self.starts[1:][self.sizes > 0] - 1] = True
        return is_last

    def _weights_at(self, entries: Integers | Flags) -> NDArray[Any]:
        return self.weights[entries] if len(self.weights) else self.weights


def tally(numbers: Numbers, count: int) -> Integers:
    """How often each number below `count` occurs. `np.bincount` would first copy them to 64 bits."""
    counts = np.zeros(count, np.int64)
    _tally(numbers, counts)
    return counts


@kernel
def _tally(numbers: Numbers, counts: Integers) -> None:
    for number in numbers:
        counts[np.uint32(number)] += 1


@kernel
def _deal(
    owners: Numbers, items: Numbers, weights: Numbers, cursors: Integers, dealt_items: Numbers, dealt_weights: Numbers
) -> None:
    for entry in range(len(owners)):
        owner = np.uint32(owners[entry])
        place = np.uint64(cursors[owner])
        cursors[owner] += 1
        dealt_items[place] = items[entry]
        if len(weights):
            dealt_weights[place] = weights[entry]
