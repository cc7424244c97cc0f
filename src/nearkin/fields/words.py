"""Count the terms of texts.

A term is a word in lower case, or its stem: its first letters, with 0 for any number, and a star.
Scripts without spaces give each character, and each pair of neighbors.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.arrays import Floats, Integers, Numbers, starts_of
from nearkin.compiled import kernel
from nearkin.fields.cutting import cut
from nearkin.ragged import Lists
from nearkin.tables.ids import places_among

STEM, STAR = 4, "*"
LONGEST_HEADLINE, BODY = 120, 3  # characters; and the text is at least so many times as long
_HEADLINE = r"^([^\n]*[^\s.,;:!?\-])\s*\n\s*[^\s\p{Ll}\-]"  # a first line that is no sentence, nor part of one
MOST_COUNTED = 1000
CHUNK = 2**22  # bytes of text that are cut at a time


class Tallies(NamedTuple):
    """Text `t` has the terms `items[starts[t]:starts[t + 1]]`."""

    starts: Integers
    items: Numbers
    counts: NDArray[np.uint16]  # entry x (in all, in the headline)


class Counts(NamedTuple):
    terms: pl.Series  # in order
    tallies: Tallies

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        texts = texts.fill_null("")
        sizes = texts.str.len_bytes().to_numpy().astype(np.int64)
        edges = [0, *np.flatnonzero(np.diff(sizes.cumsum() // CHUNK)) + 1, len(texts)]
        parts = [cls(*_count(texts[start:stop])) for start, stop in pairwise(edges)]
        if len(parts) == 1:
            return parts[0]
        terms = pl.concat([part.terms for part in parts]).unique().sort()
        starts = starts_of(np.concatenate([np.diff(part.tallies.starts) for part in parts]))
        items = np.concatenate([places_among(terms, part.terms)[part.tallies.items] for part in parts])
        return cls(terms, Tallies(starts, items, np.concatenate([part.tallies.counts for part in parts])))


def _count(texts: pl.Series) -> tuple[pl.Series, Tallies]:
    titles = texts.str.head(LONGEST_HEADLINE + 20).str.extract(_HEADLINE).str.len_chars().fill_null(0)
    headlines = titles.to_numpy().astype(np.int64) * (BODY * titles <= texts.str.len_chars()).to_numpy()
    starts, leading, tokens, distinct = cut(texts, headlines)
    stems = distinct.str.replace_all(r"\d+", "0").str.slice(0, STEM) + STAR
    both = pl.concat([distinct, stems])
    places = both.rank("dense").to_numpy().astype(np.int32) - 1
    terms, of_word = both[np.unique(places, return_index=True)[1]], places.reshape(2, -1).T.copy()
    room = Tallies(
        np.zeros_like(starts), np.empty(2 * len(tokens), np.int32), np.zeros((2 * len(tokens), 2), np.uint16)
    )
    _tally(starts, leading, tokens, of_word, np.full(len(terms), -1), room)
    return terms, Tallies(room.starts, room.items[: room.starts[-1]].copy(), room.counts[: room.starts[-1]].copy())


@kernel
def _tally(
    starts: Integers, leading: Integers, tokens: Numbers, of_word: Numbers, entry_of: Integers, tallies: Tallies
) -> None:
    used = 0
    for text in range(len(starts) - 1):
        for place, token in enumerate(tokens[starts[text] : starts[text + 1]]):
            for term in of_word[token]:
                if entry_of[term] < tallies.starts[text]:
                    entry_of[term], tallies.items[used] = used, term
                    used += 1
                tallies.counts[entry_of[term], 0] += tallies.counts[entry_of[term], 0] < MOST_COUNTED
                tallies.counts[entry_of[term], 1] += place < leading[text]
        tallies.starts[text + 1] = used


def unit_vectors(tallies: Tallies, weights: Floats, headline: int) -> Lists:
    """Each term's weight times 1 + ln(count), where a headline counts so many times more, at length 1."""
    return _scaled(tallies, weights, 1 + np.log(np.arange(1, 2 * MOST_COUNTED).astype(np.float64)), headline, 2)


def shares(tallies: Tallies, weights: Floats) -> Lists:
    """Each term's weight over the sum of its text's, however often it occurs."""
    return _scaled(tallies, weights, np.ones(MOST_COUNTED), 0, 1)


def _scaled(tallies: Tallies, weights: Floats, by_count: Floats, headline: int, power: int) -> Lists:
    lists = Lists(tallies.starts, tallies.items, np.empty(len(tallies.items)))
    _scale(tallies, weights, by_count, headline, power, lists.weights)
    return lists


@kernel
def _scale(tallies: Tallies, weights: Floats, by_count: Floats, headline: int, power: int, scaled: Floats) -> None:
    for text in range(len(tallies.starts) - 1):
        entries, length = range(tallies.starts[text], tallies.starts[text + 1]), 0.0
        for entry in entries:
            count = np.int64(tallies.counts[entry, 0]) + headline * np.int64(tallies.counts[entry, 1])
            scaled[entry] = weight = weights[tallies.items[entry]] * by_count[count - 1]
            length += weight * weight if power == 2 else weight
        factor = 1 / max(np.sqrt(length) if power == 2 else length, 1e-300)
        for entry in entries:
            scaled[entry] *= factor
