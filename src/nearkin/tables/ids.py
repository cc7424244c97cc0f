"""Ids of cases, people, items and orders. They are only trimmed, and `42` is `"42"`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.arrays import Numbers
from nearkin.errors import NearkinError, notify, quote
from nearkin.tables.joining import join, plain
from nearkin.tables.labels import FEW_CELLS, as_text
from nearkin.tables.table import Table

UNKNOWN = -1

_TENS = 10 ** np.arange(1, 19)
_ID = pl.first()
_BARE = _ID.str.strip_chars().str.replace(r"^([0-9]+)\.0$", "$1")  # as pandas writes a number among blanks
_UNLESS_BLANK = pl.when(_ID != "").then(_ID)
_PADDED = pl.when(_ID.str.contains(r"^[0-9]+$")).then(_ID.str.zfill(24) + _ID).otherwise(_ID)


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids as they were given, each numbered by its place."""

    values: pl.Series
    earlier: Ids | None = None  # those before any were added, so that their index lasts

    @classmethod
    def of(cls, cells: pl.Series) -> tuple[Self, Numbers]:
        """The ids of a column in sorted order, and each cell's number, which is `UNKNOWN` for a blank."""
        wholes = as_wholes(cells)
        distinct, numbers = _distinct(cells if wholes is None else wholes)
        if distinct.dtype.is_integer():
            return cls(distinct.cast(cells.dtype)), numbers
        distinct = distinct.str.strip_chars() if distinct.dtype == pl.String else distinct
        spellings = pl.DataFrame({"key": id_keys(distinct), "id": distinct})
        firsts = spellings.drop_nulls("key").sort("key", "id").unique("key", keep="first", maintain_order=True)
        return cls(firsts["id"]), _renumbered(numbers, _places(firsts["key"], spellings["key"]))

    def __len__(self) -> int:
        return len(self.values)

    def find(self, cells: pl.Series) -> Numbers:
        """Each cell's number, or `UNKNOWN`."""
        distinct, numbers = _distinct(cells)
        return _renumbered(numbers, self._find(id_keys(distinct)))

    def extended(self, cells: pl.Series) -> tuple[Self, Numbers]:
        """These ids and then any new ones in the cells, and each cell's number."""
        numbers = self.find(cells)
        if (numbers != UNKNOWN).all():
            return self, numbers
        new, places = Ids.of(cells.filter(numbers == UNKNOWN))
        numbers[numbers == UNKNOWN] = np.where(places == UNKNOWN, UNKNOWN, places + len(self))
        return replace(self, values=join(self.values, new.values), earlier=self.earlier or self), numbers

    def _find(self, keys: pl.Series) -> Numbers:
        known, numbers = self._index
        found = _renumbered(_places(known, keys), numbers)
        return found if self.earlier is None else np.maximum(found, self.earlier._find(keys))

    @cached_property
    def _index(self) -> tuple[pl.Series, Numbers]:
        first = len(self.earlier or ())
        keys = id_keys(self.values[first:])
        order = keys.arg_sort()
        return keys[order], order.to_numpy().astype(np.int32) + first


def trimmed(ids: pl.Series) -> pl.Series:
    """Ids as text that matches across types. A blank id is null."""
    if ids.dtype.is_integer():
        return as_text(ids)
    return as_text(ids).to_frame("id").select(_BARE).select(_UNLESS_BLANK).to_series()


def id_keys(ids: pl.Series) -> pl.Series:
    """The same as text that sorts 2 before 10."""
    return trimmed(ids).to_frame("id").select(_PADDED).to_series()


def as_wholes(ids: pl.Series) -> pl.Series | None:
    """Ids that are all plain whole numbers from 0 up, as such. They match and sort as their keys do, but far sooner."""
    if ids.dtype.is_integer():
        return None if (ids < 0).any() else ids
    if ids.dtype != pl.String or len(ids) <= FEW_CELLS or ids.head(1).cast(pl.Int64, strict=False).has_nulls():
        return None
    wholes = ids.cast(pl.Int64, strict=False)
    if wholes.has_nulls():
        return None
    digits = 1 + _TENS.searchsorted(wholes.to_numpy(), "right")  # a sign or a leading zero would add to the length
    return wholes if (ids.str.len_bytes().to_numpy() == digits).all() else None


def id_ranks(ids: pl.Series) -> pl.Series:
    """Each id's place from 1 among the distinct ones, or null for a blank."""
    return (id_keys(ids) if (wholes := as_wholes(ids)) is None else wholes).rank("dense")


def places_among(known: pl.Series, texts: pl.Series) -> Numbers:
    """The place of each text in a sorted series, or its length for one that is not there."""
    places = known.search_sorted(texts).to_numpy().astype(np.int32)
    if len(known):
        is_found = (known.gather(places.clip(max=len(known) - 1)) == texts).fill_null(False)
        places[~is_found.to_numpy()] = len(known)
    return places


def gathered(values: pl.Series, numbers: Numbers) -> pl.Series:
    """The values with these numbers, and null for `UNKNOWN`."""
    return values.gather(pl.Series(numbers).replace(UNKNOWN, None))


def number_runs(cells: pl.Series) -> tuple[Numbers, int]:
    """A number for each id, in no set order, and how many there are. It is quick where equal ids adjoin."""
    if cells.dtype.is_integer():
        distinct, numbers = _distinct(cells)
        return numbers, len(distinct)
    is_first = cells.ne_missing(cells.shift())
    if len(cells):
        is_first[0] = True
    keys = trimmed(cells.filter(is_first))
    runs = is_first.to_numpy().cumsum(dtype=np.int32) - np.int32(1)
    if not keys.has_nulls() and keys.n_unique() == len(keys):
        return runs, len(keys)
    distinct, numbers = _distinct(keys)
    return numbers[runs], len(distinct)


def question_spellings(items: Ids, source: str | None) -> None:
    """Codes that differ only in case may be two things, and names that do are one. Only the user knows which."""
    if items.values.dtype != pl.String:
        return
    keys = items.values.str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_suffix(".")
    if spare := len(keys) - keys.n_unique():
        first, second = items.values.filter(keys == keys.filter(keys.is_duplicated())[0]).head(2)
        others = f", like {spare - 1:,} more" * (spare > 1)
        notify(
            f"In {source}, {quote(first)} and {quote(second)} count as two items{others}. They differ only in letter "
            "case, spaces or a final period. If they are one, spell them alike."
        )


def is_each_once(cells: pl.Series) -> bool:
    head = cells.head(FEW_CELLS)
    return head.n_unique() == len(head) and cells.n_unique() == len(cells)


def id_column(table: Table, name: str) -> pl.Series:
    """A column of ids. What the user calls `missing` does not apply: 99 may be a blank rating, and a person."""
    return plain(replace(table, reading=replace(table.reading, missing=None)).column(name))


def as_ids(given: Any) -> pl.Series:
    """One id or several, as a caller passes them."""
    if hasattr(given, "columns"):
        raise NearkinError("Give ids here, and not a table. Take the table's column of ids.")
    if not isinstance(given, pl.Series):
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
        if not set(map(type, values)) <= {str, int}:
            values = list(map(_plain_value, values))
        if len({type(value) for value in values} - {type(None)}) != 1:
            return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
        given = pl.Series(values, strict=False)
    if given.dtype.is_nested() or isinstance(given.dtype, pl.Binary):
        raise NearkinError(f"{quote(given.to_list()[0])} is no id. Give a number or a text.")
    return pl.Series([str(value) for value in given]) if given.dtype == pl.Object else plain(given)


def as_mapping(given: Any) -> Any:
    """A pandas series as the dictionary that it stands for, and anything else as it is."""
    return given.to_dict() if hasattr(given, "to_dict") and getattr(given, "ndim", 0) == 1 else given


def _plain_value(value: Any) -> Any:
    """NumPy's scalars as Python's, and every kind of missing value as None."""
    value = value.item() if isinstance(value, np.generic) else value
    return (
        None
        if (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in ("NAType", "NaTType")
        else value
    )


def _distinct(cells: pl.Series) -> tuple[pl.Series, Numbers]:
    """The distinct cells, sorted unless they are text, and the place of each cell among them."""
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        cells = cells.cast(pl.String)
        distinct = cells.drop_nulls().unique()
        places = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        return distinct, places.fill_null(UNKNOWN).to_numpy(writable=True)
    if cells.dtype.is_integer() and len(cells) and not cells.has_nulls():
        low, high = int(cells.min()), int(cells.max())  # type: ignore[arg-type]
        if low >= 0 and high < 4 * len(cells):  # a table by value beats hashing and sorting
            values, is_used = cells.to_numpy(), np.zeros(high + 1, np.bool_)
            is_used[values] = True
            numbers = is_used.cumsum(dtype=np.int32) - np.int32(1)
            return pl.Series(np.flatnonzero(is_used)).cast(cells.dtype), numbers[values]
    places = cells.rank("dense").cast(pl.Int32).fill_null(0) - 1
    return cells.drop_nulls().unique().sort(), places.to_numpy(writable=True)


def _places(known: pl.Series, keys: pl.Series) -> Numbers:
    places = places_among(known, keys)
    places[places == len(known)] = UNKNOWN
    return places


def _renumbered(numbers: Numbers, new_numbers: Numbers) -> Numbers:
    return np.append(new_numbers, np.int32(UNKNOWN))[numbers]
