"""Cut texts into words, and number them, in one pass."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.arrays import Integers, Numbers, starts_of
from nearkin.compiled import kernel, step

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
OTHER, LETTER, CHARACTER = range(3)  # a character of a script without spaces is a word, and so is each pair
FIRST_SLOTS, MORE_SLOTS = 2**16, 8

type Letters = NDArray[np.uint32]


class Words(NamedTuple):
    """Text `t` has the words `distinct[tokens[starts[t]:starts[t + 1]]]`."""

    starts: Integers
    leading: Integers  # how many of them lie in its headline
    tokens: Numbers
    distinct: pl.Series


class _Dictionary(NamedTuple):
    slots: Numbers  # a hash table of the words' numbers, plus 1
    starts: Integers  # of each word in `spelled`, where a space follows it
    spelled: Letters
    size: Integers  # one number


def cut(texts: pl.Series, headlines: Integers) -> Words:
    """The words of texts whose headlines have so many characters."""
    foreign = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    texts, is_ascii = (
        texts.clone().scatter(foreign, _plain(texts[foreign])).str.to_lowercase(),
        foreign.is_empty(),
    )
    letters = np.frombuffer(texts.str.join("").item().encode("utf-32-le"), np.uint32).copy()
    edges, kinds, slots = starts_of(texts.str.len_chars().to_numpy()), _kinds(letters, is_ascii), FIRST_SLOTS
    starts, leading, tokens = np.zeros_like(edges), np.empty_like(headlines), np.empty(2 * len(letters), np.int32)
    while True:
        spelled = np.empty(5 * len(letters), np.uint32)
        known = _Dictionary(np.zeros(slots, np.int32), np.zeros(slots, np.int64), spelled, np.zeros(1, np.int64))
        if _cut(letters, kinds, edges, headlines, known, starts, leading, tokens):
            distinct = spelled[: known.starts[known.size[0]]].tobytes().decode("utf-32-le").split(" ")[:-1]
            return Words(starts, leading, tokens[: starts[-1]], pl.Series(distinct, dtype=pl.String))
        slots *= MORE_SLOTS


def _plain(texts: pl.Series) -> pl.Series:
    """One Unicode form, without soft hyphens, the dot of a Turkish İ, or Arabic's optional vowels."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\u00ad\u0307\u064b-\u0652]", "")


def _kinds(letters: Letters, is_ascii: bool) -> NDArray[np.uint8]:
    """By code point, for those that occur."""
    points = np.arange(128) if is_ascii else np.bincount(letters).nonzero()[0]
    characters, kinds = pl.Series(list(map(chr, points)), dtype=pl.String), np.zeros(points.max() + 1, np.uint8)
    is_letter, is_unspaced = (characters.str.contains(pattern).to_numpy() for pattern in (r"\w", f"[{UNSPACED}]"))
    kinds[points] = np.select([is_letter & is_unspaced, is_letter], [CHARACTER, LETTER], OTHER)
    return kinds


@kernel
def _cut(
    letters: Letters,
    kinds: NDArray[np.uint8],
    edges: Integers,
    headlines: Integers,
    known: _Dictionary,
    starts: Integers,
    leading: Integers,
    tokens: Numbers,
) -> bool:
    """False if the dictionary needs more slots."""
    used = 0
    for text in range(len(headlines)):
        place, stop, leading[text] = edges[text], edges[text + 1], 0
        while place < stop:
            start, kind = place, kinds[letters[place]]
            place += 1
            if kind == OTHER:
                continue
            while kind == LETTER and place < stop and kinds[letters[np.uint64(place)]] == LETTER:
                place += 1
            is_pair = kind == CHARACTER and place < stop and kinds[letters[place]] == CHARACTER
            for end in range(place, place + 1 + is_pair):
                tokens[used] = _number(known, letters[start:end])
                used += 1
                leading[text] += start < edges[text] + headlines[text]
            if 2 * known.size[0] > len(known.slots):
                return False
        starts[text + 1] = used
    return True


@step
def _number(known: _Dictionary, word: Letters) -> int:
    digest = np.uint64(0)
    for letter in word:
        digest = (digest + letter) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(digest >> np.uint64(32)) & (len(known.slots) - 1)
    while known.slots[slot]:
        number = known.slots[slot] - 1
        start, same = known.starts[number], 0
        if known.starts[number + 1] - start == len(word) + 1:
            while same < len(word) and known.spelled[start + same] == word[same]:
                same += 1
            if same == len(word):
                return int(number)
        slot = (slot + 1) & (len(known.slots) - 1)
    number = known.size[0]
    start = known.starts[number]
    for place, letter in enumerate(word):
        known.spelled[start + place] = letter
    known.spelled[start + len(word)], known.starts[number + 1] = ord(" "), start + len(word) + 1
    known.slots[slot] = known.size[0] = number + 1
    return int(number)
