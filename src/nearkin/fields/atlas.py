"""The user's table of where postcodes lie."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.fields.field import is_amount
from nearkin.fields.postcode import is_named_postcode, read_postcodes, usual_digits
from nearkin.tables import Cells, Reading, Source, Table, open_table
from nearkin.tables.degrees import LATITUDES, LONGITUDES, OFF_EARTH, coordinate_pairs, read_places
from nearkin.tables.sources import path_of


@dataclass(frozen=True, eq=False)
class Atlas:
    """Where postcodes lie."""

    places: pl.DataFrame  # code, latitude, longitude
    digits: int
    path: str | None

    @classmethod
    def read(cls, source: Source, field: str) -> Self:
        if isinstance(source, Mapping) and not coordinate_pairs(map(str, source)):
            if not all(isinstance(one, Iterable) and [*map(is_amount, one)] == [True] * 2 for one in source.values()):
                raise NearkinError(f"The table of {quote(field)} must give (latitude, longitude) for each code.")
            source = [{"code": str(code), "lat": north, "long": east} for code, (north, east) in source.items()]
        table = open_table(source, Reading(), [*LATITUDES, *LONGITUDES])
        pairs = list(coordinate_pairs(table.columns).values())
        others = [name for name in table.columns if pairs and name not in pairs[0]]
        if not others:
            raise NearkinError(
                f"The table of {quote(field)} needs a column of postcodes, a latitude and a longitude. "
                f"It has {quote_some(table.columns)}."
            )
        column = max(others, key=lambda name: (is_named_postcode(name), table.text(name).str.contains("[0-9]").sum()))
        cells, digits = read_places(table, *pairs[0]), usual_digits(table, column)
        codes = read_postcodes(table, column, digits)
        if cells.unreadable is not None:
            row = cells.unreadable.is_not_null().arg_true()[0]
            raise NearkinError(
                f"In the table of {quote(field)}, row {row} (code {codes[row]}) has "
                f"{quote(cells.unreadable[row])}, which {OFF_EARTH}."
            )
        places = cells.values.struct.unnest().with_columns(code=codes).drop_nulls().unique()
        if len(repeated := places["code"].filter(places["code"].is_duplicated()).unique().sort()):
            notify(f"The table of {quote(field)} has several places for {quote_some(repeated)}. Their median holds.")
        path = path_of(source)
        return cls(places.group_by("code").median().sort("code"), digits, path)

    def find(self, table: Table, column: str) -> Cells:
        codes = read_postcodes(table, column, self.digits)
        found = codes.to_frame("code").join(self.places, "code", "left", maintain_order="left").drop("code")
        return Cells.of(found.to_struct(), codes, codes.is_not_null() & found["latitude"].is_null())
