"""How much each term of some texts says about their outcomes."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Integers, Numbers, order_by, starts_of
from nearkin.compiled import kernel

SHORT, LONG = 20, 100  # terms in a text; longer ones have many idle words, and gain from sharper weights
POWERS, SMOOTHING = (0.5, 1.0), (10.0, 30.0)  # for short and for long texts


class Texts(NamedTuple):
    """Text `t` has the terms `items[starts[t]:starts[t + 1]]`."""

    starts: Integers
    items: Numbers


def term_weights(texts: Texts, terms: int, of_row: Integers, rows: Integers, classes: Integers) -> Floats:
    """A power of each term's rarity times its purity, and last that of a term that no row has.

    Row `r` has the text `of_row[r]`, and each `rows[i]` the class `classes[i]`. Classes count by the roots
    of their sizes. A term's purity is the 2-norm of its rows' classes over their 1-norm, with some average rows.
    """
    length = np.log(max(np.median(np.diff(texts.starts)[of_row]), 1))
    power, smoothing = (np.interp(length, np.log([SHORT, LONG]), ends) for ends in (POWERS, SMOOTHING))
    parts = 1 / np.bincount(rows)[rows]
    shares = parts / np.sqrt(np.bincount(classes, parts))[classes]
    average, order = smoothing * np.bincount(classes, shares) / len(of_row), order_by(classes)
    sums = np.zeros((terms + 1, 4))
    _add_classes(
        texts, starts_of(np.bincount(classes)), of_row[rows[order]], parts[order], shares[order], average, sums
    )
    holders, _, totals, squares = sums.T
    purity = np.sqrt(squares + average @ average) / (totals + average.sum())
    return np.asarray((rarity(np.maximum(holders, 1), len(of_row)) * purity) ** power)


def rarity(holders: Floats, rows: int) -> Floats:
    """The smooth inverse document frequency."""
    return np.log((1 + rows) / (1 + holders)) + 1


@kernel
def _add_classes(
    texts: Texts, starts: Integers, members: Integers, parts: Floats, shares: Floats, average: Floats, sums: Floats
) -> None:
    """For each term: the rows that have it, its total in the class at hand, that in all, and its squares."""
    for group in range(len(starts) - 1):
        for member in range(starts[group], starts[group + 1]):
            for term in texts.items[texts.starts[members[member]] : texts.starts[members[member] + 1]]:
                sums[term, 0] += parts[member]
                sums[term, 1] += shares[member]
        for member in range(starts[group], starts[group + 1]):
            for term in texts.items[texts.starts[members[member]] : texts.starts[members[member] + 1]]:
                total, sums[term, 1] = sums[term, 1], 0.0
                sums[term, 2] += total
                sums[term, 3] += total * (total + 2 * average[group])
