"""SPSS files, with their value labels. A value that is declared missing is a blank."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.tables.labels import as_text

MAGIC = b"$FL2", b"$FL3"
FEW_LABELS = 3


def read_spss(data: bytes, name: str, encoding: str | None) -> tuple[pl.DataFrame, dict[str, dict[str, str]]]:
    """The table; and for each column that shows labels in place of numbers, the number of each label."""
    import pyreadstat

    try:
        frame, about = pyreadstat.read_sav(io.BytesIO(data), encoding=encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise NearkinError(f"Cannot read {name} as an SPSS file: {error}.") from error
    columns, codes = [], {}
    for cells in map(_whole, frame):
        labels, measure = about.variable_value_labels.get(cells.name), about.variable_measure.get(cells.name)
        if labels and not cells.dtype.is_temporal() and _is_labeled(labels, measure):
            texts = dict(sorted(labels.items()))
            shown = dict(zip(as_text(pl.Series(list(texts))), texts.values(), strict=True))
            codes[cells.name] = {label: code for code, label in shown.items()} if cells.dtype.is_numeric() else {}
            levels = as_text(cells.drop_nulls().unique().sort()).replace(shown).unique(maintain_order=True)
            cells = as_text(cells).replace(shown).cast(pl.Enum(levels) if measure == "ordinal" else pl.String)
        columns.append(cells)
    return pl.DataFrame(columns), codes


def _whole(cells: pl.Series) -> pl.Series:
    """SPSS has no integers, and an id should not come back as 7.0."""
    is_whole = cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    return cells.cast(pl.Int64) if is_whole else cells


def _is_labeled(labels: Mapping[Any, str], measure: str | None) -> bool:
    """By the dictionary alone, so that all files agree. A scale with labels only for its ends stays a number."""
    is_text = any(isinstance(code, str) for code in labels)
    return measure == "nominal" or is_text or len(labels) > FEW_LABELS or any(code + 1 in labels for code in labels)
