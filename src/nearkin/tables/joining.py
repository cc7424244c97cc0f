"""Put the same column of two tables end to end."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby

import polars as pl

from nearkin.tables.labels import as_text

LONG_CHUNK = 50_000  # cells; such a part of a column is not copied again


def plain(cells: pl.Series) -> pl.Series:
    """Text in place of any dictionary type, whose list of values would outlive a row."""
    return cells.cast(pl.String) if isinstance(cells.dtype, pl.Categorical | pl.Enum) else cells


def join(old: pl.Series, new: pl.Series) -> pl.Series:
    """Two columns end to end, in the first one's type where that changes no value."""
    old, new = plain(old), plain(new)
    if new.dtype != old.dtype:
        if old.dtype == pl.Boolean and new.dtype == pl.String:
            fitted = (
                new.str.strip_chars().str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
            )
            new = fitted if fitted.null_count() == new.null_count() else new
        elif old.dtype.is_numeric() and as_text(new.cast(old.dtype, strict=False)).equals(as_text(new)):
            new = new.cast(old.dtype)
    if new.dtype != old.dtype and old.dtype.is_numeric() and new.dtype.is_numeric():
        return pl.concat([old.to_frame(), new.to_frame(old.name)], how="vertical_relaxed").to_series()
    if new.dtype != old.dtype:
        old, new = as_text(old), as_text(new)
    chunks = old.get_chunks()
    short = [chunks.pop()] if len(chunks[-1]) < LONG_CHUNK else []
    return pl.concat([*chunks, pl.concat([*short, new], rechunk=True)], rechunk=False)


def join_all(columns: Sequence[pl.Series]) -> pl.Series:
    return reduce(join, (pl.concat(alike, rechunk=True) for _, alike in groupby(columns, lambda cells: cells.dtype)))
