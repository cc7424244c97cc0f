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
    if isinstance(old.dtype, pl.Enum) and as_text(new).is_in(old.dtype.categories.implode()).all():
        new = as_text(new).cast(old.dtype)
    else:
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
        joined = pl.concat([old.to_frame(), new.to_frame(old.name)], how="vertical_relaxed").to_series()
        if not (joined.dtype.is_float() and any(map(_has_long_integers, (old, new)))):
            return joined
    if new.dtype != old.dtype:
        old, new = as_text(old), as_text(new)
    chunks = old.get_chunks()
    short = [chunks.pop()] if len(chunks[-1]) < LONG_CHUNK else []
    return pl.concat([*chunks, pl.concat([*short, new], rechunk=True)], rechunk=False)


def _has_long_integers(cells: pl.Series) -> bool:
    """Such as ids, of which a float would lose digits."""
    return cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 2**53).any()


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames end to end. A column that only some have is blank in the others."""
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames, rechunk=len(frames[0]) < LONG_CHUNK)
    blanks = [pl.Series(dtype=pl.Null).clear(len(frame)) for frame in frames]
    return pl.DataFrame(
        {
            name: join_all([one.get_column(name, default=blank) for one, blank in zip(frames, blanks, strict=True)])
            for name in dict.fromkeys(name for frame in frames for name in frame.columns)
        }
    )


def join_all(columns: Sequence[pl.Series]) -> pl.Series:
    """Many columns end to end. One with no values at all takes the others' type."""
    kind = next((cells.dtype for cells in columns if cells.count()), columns[0].dtype)
    typed = [cells if cells.count() else pl.Series(cells.name, dtype=kind).clear(len(cells)) for cells in columns]
    runs = (
        pl.concat(alike, rechunk=len(typed[0]) < LONG_CHUNK) for _, alike in groupby(typed, lambda cells: cells.dtype)
    )
    return reduce(join, runs)
