"""Text that names something: a column, a category or a class."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Integers

BLANKS = frozenset(
    {"", "?", "na", "n/a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
YES = frozenset(
    {"1", "true", "t", "yes", "y", "x", "ja", "oui", "si", "wahr", "vrai", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}
)
NO = frozenset({"0", "false", "f", "no", "n", "nein", "non", "falsch", "faux"})
UNSEEN = -1
FEW_CELLS = 300  # up to here, a Python loop beats the fixed cost of a Polars query

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_NAMES_A_COUNTRY = re.compile(r"country|countries|nation|region|continent", re.IGNORECASE)


def fold(text: str) -> str:
    """The form in which labels match: whatever their case, spacing or final period, and 1.0 as 1."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return whole[1] if (whole := _WHOLE_WITH_POINT.fullmatch(folded)) else folded


@lru_cache(4096)
def fold_name(name: str) -> str:
    """The form in which column names match: `Monthly charges` is `monthly_charges`."""
    return fold(name).replace(" ", "").replace("_", "")


def words_of(name: str, *, digits: bool = False) -> list[str]:
    """The words of a column's name, in lower case: `customerID` has `customer` and `id`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+" + r"|\d+" * digits, name)]


def as_text(cells: pl.Series) -> pl.Series:
    """Any plain column as text, in which the float 42.0 is `42`."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.dt.to_string() if isinstance(cells.dtype, pl.Duration) else cells.cast(pl.String)


def blanks_of(name: str, cells: pl.Series, missing: Collection[str] | None) -> frozenset[str]:
    """The ways in which a column of labels writes a blank. Among country codes, `NA` is Namibia."""
    if missing is not None:
        return frozenset({"", *map(fold, missing)})
    others = [text.strip() for text in as_text(cells).drop_nulls().unique() if fold(text) not in BLANKS]
    is_short = [len(text) <= 5 and text.isalpha() for text in others]
    is_code = [len(text) == 2 and text.isalpha() and text.isupper() for text in others]
    among_codes = 2 * sum(is_short if _NAMES_A_COUNTRY.search(name) else is_code) > len(others)
    return BLANKS - {"na"} if among_codes else BLANKS


@dataclass(frozen=True, eq=False)
class Labels:
    """The distinct labels of a column, numbered in sorted order. A blank, if there is one, comes last."""

    names: tuple[str, ...]  # each in its commonest spelling
    blanks: frozenset[str]
    by_key: dict[str | None, int]
    by_spelling: dict[str, int]

    @classmethod
    def of(cls, cells: pl.Series, blanks: frozenset[str]) -> Self:
        counts = as_text(cells).alias("text").value_counts().sort("count", "text", descending=[True, False])
        keys = {text: _key(text, blanks) for text in counts["text"]}
        commonest = {key: text.strip() for text, key in reversed(keys.items()) if key is not None}
        ordered = sorted(commonest, key=lambda key: key.zfill(24) if key.isdecimal() else key)
        by_key = {key: code for code, key in enumerate([*ordered, None] if None in keys.values() else ordered)}
        by_spelling = {text: by_key[key] for text, key in keys.items() if text is not None}
        return cls(tuple(commonest[key] for key in ordered), blanks, by_key, by_spelling)

    def __len__(self) -> int:
        return len(self.by_key)

    @property
    def blank(self) -> int:
        """The code of a blank, which is `UNSEEN` if the column has none."""
        return self.by_key.get(None, UNSEEN)

    def is_blank(self, text: str | None) -> bool:
        return _key(text, self.blanks) is None

    def covers(self, cells: pl.Series) -> bool:
        """Whether further cells bring no new label, and cannot change which spelling of one is the commonest."""
        spellings = sum(code != self.blank for code in self.by_spelling.values())
        are_known = (self.blank != UNSEEN if text is None else text in self.by_spelling for text in cells.unique())
        return spellings == len(self.names) and all(are_known)

    def code(self, text: str | None) -> int:
        code = self.by_spelling.get(text or "")
        return self.by_key.get(_key(text, self.blanks), UNSEEN) if code is None else code

    def codes(self, cells: pl.Series) -> Integers:
        """The code of each cell, or `UNSEEN`."""
        if isinstance(cells.dtype, pl.Enum) and len(cells) > len(cells.dtype.categories):
            by_place = np.append(self.codes(cells.dtype.categories), self.blank)
            return by_place.take(cells.to_physical().cast(pl.Int32).fill_null(-1).to_numpy())
        text = cells if cells.dtype == pl.String else as_text(cells)
        if len(text) <= FEW_CELLS:
            return np.array([self.code(cell) for cell in text.to_list()], np.int64)
        spellings, spelled_codes = self._spellings
        known = text.cast(spellings, strict=False).to_physical()
        if not known.has_nulls():
            return spelled_codes.take(known.to_numpy())
        codes, others = np.full(len(text), self.blank), (known.is_null() & text.is_not_null()).arg_true()
        codes[known.is_not_null().to_numpy()] = spelled_codes[known.drop_nulls().to_numpy()]
        distinct = {cell: self.code(cell) for cell in text[others].unique()}
        codes[others.to_numpy()] = [distinct[cell] for cell in text[others].to_list()]
        return codes

    def spelled(self, cells: pl.Series) -> pl.Series:
        """Each cell under its label's name, with null for a blank or unseen one."""
        return pl.Series([*self.names, None, None], dtype=pl.String)[self.codes(cells)]

    def are_unseen(self, cells: pl.Series) -> pl.Series:
        """The cells that are neither a label nor blank."""
        odd = cells.filter(self.codes(cells) == UNSEEN).drop_nulls().unique()
        return cells.is_in([text for text in odd if not self.is_blank(text)]).fill_null(False)

    @cached_property
    def _spellings(self) -> tuple[pl.Enum, Integers]:
        return pl.Enum(list(self.by_spelling)), np.array(list(self.by_spelling.values()), np.int64)


def _key(text: str | None, blanks: frozenset[str]) -> str | None:
    return None if text is None or (key := fold(text)) in blanks else key
