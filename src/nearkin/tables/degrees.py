"""Latitudes and longitudes: which columns hold them, and how they are written."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.tables import Cells, Table
from nearkin.tables.labels import words_of
from nearkin.tables.numbers import is_blank, read_numbers

LATITUDES, LONGITUDES = {"lat", "latitude"}, {"lon", "long", "lng", "longitude"}
OFF_EARTH = "is no place (latitude -90 to 90, longitude -180 to 360)"


def coordinate_pairs(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Columns such as `pickup_lat` and `pickup_lon`, under the words that they share."""
    found: dict[str, tuple[list[str], list[str]]] = {}
    for name in names:
        words = words_of(name, digits=True)
        for side, meanings in enumerate((LATITUDES, LONGITUDES)):
            if meanings.intersection(words):
                shared = "_".join(word for word in words if word not in meanings)
                found.setdefault(shared, ([], []))[side].append(name)
    return {shared: (north[0], east[0]) for shared, (north, east) in found.items() if len(north) == len(east) == 1}


def read_places(table: Table, latitude: str, longitude: str) -> Cells:
    """Two columns as one. Half a place is a blank."""
    parts = [_read_degrees(table, latitude, "N", "S"), _read_degrees(table, longitude, "E", "W")]
    north, east = (part.values.cast(pl.Float64).to_numpy() for part in parts)
    is_wrong = (np.abs(north) > 90) | (east < -180) | (east > 360)
    for part in parts:
        is_wrong |= part.unreadable is not None and part.unreadable.is_not_null().to_numpy()
    is_empty = is_wrong | np.isnan(north + east)
    degrees = {"latitude": np.where(is_empty, np.nan, north), "longitude": np.where(is_empty, np.nan, east)}
    places = pl.DataFrame(degrees, nan_to_null=True).to_struct()
    if not is_wrong.any():
        return Cells(places)
    return Cells.of(places, table.text(latitude).fill_null("") + ", " + table.text(longitude).fill_null(""), is_wrong)


def _read_degrees(table: Table, name: str, positive: str, negative: str) -> Cells:
    """Numbers, which may have a degree sign, and a letter for the hemisphere before or after them."""
    given = table.column(name)
    if given.dtype != pl.String or not given.str.contains(r"[^-0-9.]").any():
        return read_numbers(table, name)[0]
    text, letter = table.text(name), f"([{positive}{negative}]?)"
    parts = text.str.extract_groups(rf"(?i)^\s*{letter}\s*([0-9][0-9.,]*)\s*°?\s*{letter}\s*$").struct.unnest()
    before, figure, after = (pl.nth(place) for place in range(3))
    sign = pl.when((before + after).str.to_uppercase() == negative).then(pl.lit("-")).otherwise(pl.lit(""))
    bare = parts.select(sign + figure).to_series().fill_null(text)
    cells = read_numbers(replace(table, frame=table.frame.with_columns(bare.alias(table.require(name)))), name)[0]
    is_wrong = (cells.values.is_null() | bare.str.contains("[A-DF-Za-df-z]")).fill_null(False) & ~is_blank(text)
    return Cells.of(cells.values, text, is_wrong)
