"""Cut texts into terms, and count them.

A term is a word in lower case, or its stem: its first letters, with 0 for any number, and a star.
Scripts without spaces give each character, and each pair of neighbors.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.compiled import kernel
from nearkin.search.sparse import Items, Lists
from nearkin.tables.labels import places_among

STEM, STAR = 4, "*"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
LONGEST_HEADLINE = 120  # characters in a first line that has more text below it
MOST_COUNTED = 1000
CHUNK = 2**23  # bytes of text that are cut at a time


class Tallies(NamedTuple):
    """Text `t` has the terms `items[starts[t]:starts[t + 1]]`."""

    starts: Integers
    items: Items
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
    starts, words = _cut(texts)
    headlines = texts.str.head(LONGEST_HEADLINE + 2).str.extract(r"^([^\n]*)\n").fill_null("")
    leading = headlines.str.count_matches(rf"[{UNSPACED}]|[\w--{UNSPACED}]+").to_numpy().astype(np.int64)
    distinct = words.unique()
    tokens = words.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    stems = distinct.str.replace_all(r"\d+", "0").str.slice(0, STEM) + STAR
    terms = pl.concat([distinct, stems]).unique().sort()
    of_word = np.column_stack([places_among(terms, distinct), places_among(terms, stems)])
    room = Tallies(
        np.zeros_like(starts), np.empty(2 * len(tokens), np.int32), np.zeros((2 * len(tokens), 2), np.uint16)
    )
    _tally(starts, leading, tokens, of_word, np.full(len(terms), -1), room)
    return terms, Tallies(room.starts, room.items[: room.starts[-1]].copy(), room.counts[: room.starts[-1]].copy())


def _cut(texts: pl.Series) -> tuple[Integers, pl.Series]:
    """Where each text's words start, and the words."""
    is_ascii = (texts.str.len_bytes() == texts.str.len_chars()).all()
    texts = (texts if is_ascii else texts.str.normalize("NFKC")).str.to_lowercase()
    is_spaced = is_ascii or not texts.str.contains(f"[{UNSPACED}]").any()
    lists = texts.str.extract_all(
        r"(?-u:\w)+" if is_ascii else r"\w+" if is_spaced else rf"[{UNSPACED}]|[\w--{UNSPACED}]+"
    )
    sizes, words = lists.list.len().to_numpy().astype(np.int64), lists.explode(empty_as_null=False)
    if is_spaced:
        return starts_of(sizes), words
    row, word = pl.col("row"), pl.col("word")
    singles, is_unspaced = (
        pl.DataFrame({"row": np.arange(len(sizes)).repeat(sizes), "word": words}),
        word.str.contains(f"^[{UNSPACED}]"),
    )
    pairs = singles.select(
        row, word + word.shift(-1), kept=is_unspaced & is_unspaced.shift(-1) & (row == row.shift(-1))
    )
    both = pl.concat([singles, pairs.filter("kept").drop("kept")]).sort("row", maintain_order=True)
    return starts_of(np.bincount(both["row"], minlength=len(sizes))), both["word"]


@kernel
def _tally(
    starts: Integers, leading: Integers, tokens: Items, of_word: Items, entry_of: Integers, tallies: Tallies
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
