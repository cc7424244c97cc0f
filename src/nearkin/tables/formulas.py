"""Keep text in a CSV file from running as a formula: it gets an apostrophe, which our reader takes off."""

import re

import polars as pl

_RISKY = r"'*(?:[\t\r]|\s*[=+\-@])"  # with apostrophes before it too, so that those come back unchanged
_PLAIN_NUMBER = r"^[+-]?[0-9]+([.,][0-9]+)*$"


def guard_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame whose text, column names included, is safe to open in a spreadsheet."""
    text = pl.col(pl.String)
    is_risky = text.str.contains(f"^{_RISKY}") & ~text.str.contains(_PLAIN_NUMBER)
    guarded = frame.with_columns(pl.when(is_risky).then(text.str.replace("^", "'")).otherwise(text))
    return guarded.rename(lambda name: f"'{name}" if re.match(_RISKY, name) else name)


def unguard(text: str) -> str:
    return re.sub(f"^'({_RISKY})", r"\1", text)


def unguard_cells(frame: pl.DataFrame) -> pl.DataFrame:
    guarded = [cells for cells in frame.iter_columns() if cells.str.starts_with("'").any()]
    return frame.with_columns(cells.str.replace(f"^'({_RISKY})", "$1") for cells in guarded)
