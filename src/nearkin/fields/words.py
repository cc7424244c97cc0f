"""Cut texts into terms, and count them.

A term is a word in lower case, or its stem: its first letters and a star. Scripts without spaces give each
character, and each pair of neighbors.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.compiled import kernel
from nearkin.search.sparse import Items, Lists
from nearkin.tables.labels import places_among

STEM, STAR = 4, "*"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
CHUNK = 2**23  # bytes of text that are cut at a time


class Counts(NamedTuple):
    """Some texts as lists of terms, whose weights are 1 + ln(count)."""

    terms: pl.Series  # in order
    lists: Lists

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        texts = texts.fill_null("")
        sizes = texts.str.len_bytes().to_numpy().astype(np.int64)
        edges = [0, *np.flatnonzero(np.diff(sizes.cumsum() // CHUNK)) + 1, len(texts)]
        parts = [cls(*_count(texts[start:stop])) for start, stop in pairwise(edges)]
        if len(parts) == 1:
            return parts[0]
        terms = pl.concat([part.terms for part in parts]).unique().sort()
        return cls(
            terms,
            Lists(
                starts_of(np.concatenate([np.diff(part.lists.starts) for part in parts])),
                np.concatenate([places_among(terms, part.terms)[part.lists.items] for part in parts]),
                np.concatenate([part.lists.weights for part in parts]),
            ),
        )


def _count(texts: pl.Series) -> tuple[pl.Series, Lists]:
    starts, words = _cut(texts)
    distinct = words.unique()
    tokens = words.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    stems = distinct.str.slice(0, STEM) + STAR
    terms = pl.concat([distinct, stems]).unique().sort()
    of_word = np.column_stack([places_among(terms, distinct), places_among(terms, stems)])
    lists = Lists(np.zeros_like(starts), np.empty(2 * len(tokens), np.int32), np.empty(2 * len(tokens)))
    _tally(starts, tokens, of_word, np.full(len(terms), -1), lists)
    return terms, Lists(
        lists.starts, lists.items[: lists.starts[-1]].copy(), 1 + np.log(lists.weights[: lists.starts[-1]])
    )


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
def _tally(starts: Integers, tokens: Items, of_word: Items, entry_of: Integers, lists: Lists) -> None:
    used = 0
    for text in range(len(starts) - 1):
        for token in tokens[starts[text] : starts[text + 1]]:
            for term in of_word[token]:
                if entry_of[term] < lists.starts[text]:
                    entry_of[term], lists.items[used], lists.weights[used] = used, term, 0.0
                    used += 1
                lists.weights[entry_of[term]] += 1
        lists.starts[text + 1] = used


def weighted(lists: Lists, weights: Floats, power: int) -> Lists:
    """Each list times its terms' weights, and then over its length in a norm; one of length 0 stays so."""
    scaled = Lists(lists.starts, lists.items, np.empty(len(lists.items)))
    _scale(lists, weights, power, scaled.weights)
    return scaled


@kernel
def _scale(lists: Lists, weights: Floats, power: int, scaled: Floats) -> None:
    """Under the first power, how often a term occurs does not count."""
    for text in range(len(lists.starts) - 1):
        entries, length = range(lists.starts[text], lists.starts[text + 1]), 0.0
        for entry in entries:
            scaled[entry] = weight = weights[lists.items[entry]] * (lists.weights[entry] if power == 2 else 1.0)
            length += weight * weight if power == 2 else weight
        factor = 1 / max(np.sqrt(length) if power == 2 else length, 1e-300)
        for entry in entries:
            scaled[entry] *= factor
