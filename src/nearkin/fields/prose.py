"""What the fields of free text, by its words and by its meaning, have in common."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.fields.field import Fitted, Notes
from nearkin.tables import Table

NOTHING_SHARED = 1.0  # the cost of a blank; at the usual 0.5 it would be nearer than most real neighbors
SHOWN = 60  # characters


@dataclass(frozen=True, eq=False)
class FittedProse(Fitted):
    """Its one coordinate is NaN for a text that gives it nothing to go by."""

    def written(self, values: pl.Series) -> pl.Series:
        return values

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        rows = np.isnan(coordinates[:, 0]).nonzero()[0]
        are_blank = zip(rows.tolist(), self.written(values)[rows].is_null(), strict=True)
        return {row: f"{self.name} {'is blank' if blank else 'has no known word'}" for row, blank in are_blank}

    def is_far(self, values: pl.Series, coordinates: Floats) -> Flags:
        return np.isnan(coordinates[:, 0])

    def texts(self, values: pl.Series) -> pl.Series:
        line = self.written(values).str.slice(0, 10 * SHOWN).str.replace_all(r"\s+", " ")
        return (line.str.slice(0, SHOWN - 3) + "...").zip_with(line.str.len_chars() > SHOWN, line)


def read_prose(table: Table, name: str) -> pl.Series:
    text = table.text(name).str.strip_chars()
    return text.set((text == "").fill_null(True), None)
