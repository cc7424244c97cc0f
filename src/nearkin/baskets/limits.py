"""How large a result may be, and the refusal of a larger one."""

import math
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

from nearkin.errors import NearkinError, checked_count, quote

ANY_LENGTH = 2**31
ROUNDING = 1e-12
CLOSE_ENOUGH = 1.1  # a suggested count is within this ratio of the lowest that would do


class TooManyError(Exception):
    """A limit was passed. Whoever set it catches this."""


class Limit(NamedTuple):
    rows: float
    cells: float  # items in all their lists


MOST = Limit(20e6, 200e6)
BEHIND_RULES = Limit(20e6, 60e6)  # the itemsets that rules are made from
EASY = Limit(2e6, 20e6)  # what a refusal steers toward
SEARCHED = Limit(1e6, 4e6)  # what a search with no threshold goes through


def least_count(baskets: int, min_count: int | None, min_support: float | None) -> int | None:
    if min_count is not None and min_support is not None:
        raise NearkinError("Give either min_count or min_support. They say the same thing in two ways.")
    if min_support is None:
        return None if min_count is None else checked_count("min_count", min_count)
    return max(1, math.ceil(checked_share("min_support", min_support) * baskets * (1 - ROUNDING)))


def checked_share(option: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise NearkinError(f"{option} cannot be {quote(value)}. Give a share from 0 to 1, as in 0.05.")
    return float(value)


def lower(count: int, baskets: int) -> int:
    """The next count to try. Near all the baskets, a small step down can bring very many sets."""
    return max(1, count - max(1, min(count, baskets - count + baskets // 10) // 2))


def lowest_fitting(fits: Callable[[int], bool], failed: int, highest: int) -> int | None:
    """About the lowest count above one that `failed` which fits, unless even the `highest` does not."""
    if failed >= highest or not fits(highest):
        return None
    while highest > max(failed * CLOSE_ENOUGH, failed + 1):
        middle = max(round(math.sqrt(failed * highest)), failed + 1)
        failed, highest = (failed, middle) if fits(middle) else (middle, highest)
    return highest


def refusal(what: str, least: int, baskets: int, fits: Callable[[int], bool]) -> NearkinError:
    """`fits` says whether a count gives an `EASY` result."""
    count = lowest_fitting(fits, least, baskets)
    behind = f" from itemsets of {BEHIND_RULES.cells:,.0f} items" * (what == "rules")
    mend = f"min_count={count} (--min-count {count}) would work, and so may" if count else "Try"
    return NearkinError(
        f"The {what} in at least {least:,} of the {baskets:,} baskets are too many: the limit is {MOST.rows:,.0f} "
        f"rows{behind}, with {MOST.cells:,.0f} items in all. {mend} a lower max_length."
    )
