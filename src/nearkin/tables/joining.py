"""Put the same column of two tables end to end."""

import polars as pl

from nearkin.tables.labels import as_text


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
    return pl.concat([old, new] if new.dtype == old.dtype else [as_text(old), as_text(new)], rechunk=True)
