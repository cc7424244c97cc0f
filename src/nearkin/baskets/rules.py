"""Which rules to show: all that pass the thresholds, or the few that are worth reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Integers, Numbers, order_by
from nearkin.baskets import families
from nearkin.baskets.frames import SORTED_ROWS, labels_for, rules_frame
from nearkin.baskets.itemsets import Itemsets, first_of
from nearkin.baskets.known import Known, follow_from
from nearkin.baskets.limits import BEHIND_RULES, EASY, SEARCHED, Limit, TooManyError, lower, lowest_fitting, refusal
from nearkin.baskets.measures import CONFIDENCE, LEVERAGE, P_VALUE, Family, Rules, Sieve
from nearkin.baskets.shelf import Shelf
from nearkin.baskets.significance import LEVEL
from nearkin.errors import notify
from nearkin.threads import map_in_blocks

KEEPS = "useful", "significant", "all"
USUAL_TOP = 50
USUAL_LENGTH = 4
MOST_ANCHORS = 20  # for more results than this, one search of everything is cheaper than one around each
BLOCK_SETS = 50_000
BARRED = -(2**20)
_NO_ITEMS = np.zeros(0, np.int32)


class Request(NamedTuple):
    """What the user asks for, with items as their numbers."""

    keep: str = "useful"
    least: int | None = None
    least_confidence: float = 0.0
    longest: int = USUAL_LENGTH
    top: int | None = None
    condition: Numbers = _NO_ITEMS
    result: Numbers = _NO_ITEMS
    not_condition: Numbers = _NO_ITEMS
    not_result: Numbers = _NO_ITEMS
    negative: bool = False
    known: tuple[Known, ...] = ()


class _Hunt(NamedTuple):
    """One search, and the rules to take from it."""

    shelf: Shelf
    request: Request
    source: families.Source
    sieve: Sieve


def rules_table(shelf: Shelf, request: Request) -> pl.DataFrame:
    """Negative rules follow the others, and each kind has its own top."""
    kinds = [_hunts(shelf, request), *[[_negative_hunt(shelf, request)] for _ in range(request.negative)]]
    hunts = [hunt for kind in kinds for hunt in kind]
    with _refusing(hunts):
        if request.keep == "all" and request.least and not request.top and len(hunts) == 1:
            return _in_parts(hunts[0], request.least)
        found, depths = zip(*map(_best_of, kinds), strict=True)
    if max(depths):
        notify(f"Rules in fewer than {max(depths):,} baskets were too many to search. To go lower, give --min-count.")
    rules = Rules.joined(list(found))
    return rules_frame(rules, labels_for(shelf, len(rules.results)), with_negated=request.negative)


def significant_rules(shelf: Shelf) -> Rules:
    """In every direction, as far down as a search with no threshold goes."""
    with _refusing(hunts := _hunts(shelf, Request("significant"))):
        return _best_of(hunts)[0]


def first_of_each_pattern(rules: Rules, items: int) -> Integers:
    """The places of the rules whose items no earlier rule has in another direction."""
    keys = np.random.default_rng(0).integers(0, 2**64, items, np.uint64)
    sums = np.append(np.uint64(0), keys[rules.conditions.items].cumsum())[rules.conditions.starts]
    return np.sort(np.unique(np.diff(sums) + keys[rules.results % items], return_index=True)[1])


@contextmanager
def _refusing(hunts: list[_Hunt]) -> Iterator[None]:
    """The count that a refusal names must work for every search."""
    easy = Limit(EASY.rows, EASY.rows)  # each item of a set gives at most one rule
    try:
        yield
    except TooManyError as error:
        least, baskets = error.args[0], len(hunts[0].shelf)
        raise refusal("rules", least, baskets, lambda count: all(hunt.source(count, easy) for hunt in hunts)) from None


def _hunts(shelf: Shelf, request: Request) -> list[_Hunt]:
    if len(request.condition) and not shelf.miner:
        source = families.around(shelf, request.longest, int(request.condition[-1]))
    elif 0 < len(request.result) <= MOST_ANCHORS and not shelf.miner:
        return [
            _Hunt(
                shelf,
                request,
                families.around(shelf, request.longest, int(one[0])),
                _sieve(shelf, request._replace(result=one)),
            )
            for one in request.result[:, None]
        ]
    else:
        source = families.everything(shelf, request.longest)
    return [_Hunt(shelf, request, source, _sieve(shelf, request))]


def _negative_hunt(shelf: Shelf, request: Request) -> _Hunt:
    sieve = _sieve(shelf, request)
    sieve = sieve._replace(may_result=np.roll(sieve.may_result, len(shelf.counts)))
    return _Hunt(shelf, request, families.lacking(shelf, request.longest, request.result), sieve)


def _sieve(shelf: Shelf, request: Request) -> Sieve:
    """That a purchase foretells the weekday is nothing to act on, so a virtual item is a result only on request."""
    items = len(shelf.counts)
    may_result, marks = np.zeros(2 * items, np.bool_), np.zeros(2 * items, np.int32)
    may_result[:items] = not len(request.result) and (request.keep == "all" or ~shelf.is_virtual)
    may_result[request.result], may_result[request.not_result] = True, False
    marks[request.condition], marks[request.not_condition] = 1, BARRED
    return Sieve(may_result, marks, len(request.condition), request.least_confidence, request.keep != "all")


def _best_of(hunts: list[_Hunt]) -> tuple[Rules, int]:
    """The ranked rules of some searches, and the count at which any had to stop early, or 0."""
    shelf, request = hunts[0][:2]
    if request.least:
        return _ranked([_sifted(hunt, *_picked(hunt, request.least)) for hunt in hunts], shelf, request), 0
    found, depths = zip(*map(_deepening, hunts), strict=True)
    return _ranked(list(found), shelf, request), max(depths)


def _deepening(hunt: _Hunt) -> tuple[Rules, int]:
    """Lower the count until it proves the top: no rule's leverage, in baskets, exceeds its count."""
    shelf, request, source, _ = hunt
    count, floor, searched = int(shelf.counts.max(initial=1)) if request.top else 1, 1, len(shelf) + 1
    while (found := source(count, SEARCHED)) is not None:
        rules, searched = _ranked([_sifted(hunt, *_pick(hunt, found))], shelf, request), count
        if len(rules.results) == request.top:
            floor = max(floor, int(rules.measures[LEVERAGE, -1] * len(shelf)))
        if count <= floor:
            return rules, 0
        count = max(floor, lower(count, len(shelf)))
    depth = lowest_fitting(lambda least: source(least, SEARCHED) is not None, count, min(searched, len(shelf)))
    depth = depth or count  # which is then searched in full, or refused
    return _sifted(hunt, *_picked(hunt, depth)), depth if depth > floor else 0


def _pick(hunt: _Hunt, found: Itemsets) -> tuple[Family, Flags]:
    family = Family(hunt.shelf, found)
    return family, family.pick(hunt.sieve)


def _picked(hunt: _Hunt, least: int) -> tuple[Family, Flags]:
    """The rules at one count."""
    if (found := hunt.source(least, BEHIND_RULES)) is not None:
        family, is_picked = _pick(hunt, found)
        if not family.are_too_many(is_picked):
            return family, is_picked
    raise TooManyError(least)


def _measured(hunt: _Hunt, family: Family, is_picked: Flags, start: int, stop: int) -> Rules:
    rules = family.rules(is_picked, start, stop)
    if hunt.request.keep != "all":
        rules = rules.take(np.flatnonzero(rules.measures[P_VALUE] <= LEVEL))
    if hunt.request.known:
        rules = rules.take(np.flatnonzero(~follow_from(hunt.shelf, rules, hunt.request.known)))
    return rules


def _sifted(hunt: _Hunt, family: Family, is_picked: Flags) -> Rules:
    sets = family.found.sets.height
    parts = map_in_blocks(lambda *block: _measured(hunt, family, is_picked, *block), sets, BLOCK_SETS, "Measuring")
    return Rules.joined(parts)


def _in_parts(hunt: _Hunt, least: int) -> pl.DataFrame:
    """A long list is measured a part at a time, so that it is never held twice."""
    family, is_picked = _picked(hunt, least)
    labels = labels_for(hunt.shelf, rows := int(np.count_nonzero(is_picked)))
    if rows <= SORTED_ROWS:
        return rules_frame(_ranked([_sifted(hunt, family, is_picked)], hunt.shelf, hunt.request), labels)

    def part(start: int, stop: int) -> pl.DataFrame:
        return rules_frame(_measured(hunt, family, is_picked, start, stop), labels)

    return pl.concat(map_in_blocks(part, family.found.sets.height, BLOCK_SETS, "Measuring"))


def _ranked(parts: list[Rules], shelf: Shelf, request: Request) -> Rules:
    """By leverage. Of a pair's two directions, which have the same, the surer comes first."""
    rules = Rules.joined(parts)
    order = order_by(*(keys := (-rules.measures[LEVERAGE], -rules.measures[CONFIDENCE])))
    if request.keep == "useful":
        order = order[first_of_each_pattern(rules.take(order), len(shelf.counts))]
    return rules.take(
        first_of(order, keys, rules.conditions.appended(rules.results), request.top) if request.top else order
    )
