"""Places on the earth."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, quote
from nearkin.fields.atlas import Atlas
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes, is_amount
from nearkin.fields.ruler import FAR_OUTSIDE
from nearkin.search import Term
from nearkin.search.measures import Arc
from nearkin.search.terms import IDLE
from nearkin.tables import Cells, Source, Table
from nearkin.tables.degrees import OFF_EARTH, read_places

EARTH_RADIUS = 6371.0088  # the mean, in kilometers

_ARC = Arc()


@dataclass(frozen=True)
class Place(Field):
    """A point on the earth, compared by great-circle distance: `fields={"home": Place("lat", "long")}`.

    Args:
        latitude: The column of degrees north.
        longitude: The column of degrees east.
        table: In their stead, where each postcode lies: a table with a column of codes, a latitude and a
            longitude, or a mapping from code to `(latitude, longitude)`.
        postcode: The column to look up there, if it is not the one that the field is named for.
        scale: `"range"` (the default) divides by the width of the history's area, and a number by so many
            kilometers. `"none"` leaves kilometers.
    """

    latitude: str | None = None
    longitude: str | None = None
    _: KW_ONLY
    table: Source = None
    postcode: str | None = None
    scale: Literal["range", "none"] | float = "range"

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [part is not None for part in (self.latitude, self.longitude, self.table, self.postcode)]
        if given[:3] not in ([True, True, False], [False, False, True]) or given[3] > given[2]:
            raise NearkinError(
                'A place needs its two columns, as in fields.Place("lat", "long") or '
                "--field home=place,latitude=lat,longitude=long; or else a table of postcodes."
            )
        if self.scale not in ("range", "none") and not (is_amount(self.scale) and float(self.scale) > 1e-9):
            raise NearkinError(f"A place's scale cannot be {quote(self.scale)}. Give range, none, or kilometers.")

    def sources(self, name: str) -> tuple[str, ...]:
        return (self.postcode or name,) if self.table is not None else (str(self.latitude), str(self.longitude))

    def fit(self, table: Table, name: str) -> tuple[FittedPlace, Cells]:
        atlas = None if self.table is None else Atlas.read(self.table, name)
        field = FittedPlace(name, self.weight, tuple(map(table.require, self.sources(name))), atlas, self.scale)
        cells = field.read(table)
        field, longitudes = field.covering(cells.values), cells.values.struct[1].drop_nulls().to_numpy()
        unit = {"range": field.width or 1.0, "none": 1.0}.get(str(self.scale)) or float(self.scale)
        spans = [np.ptp((longitudes + shift) % 360) if len(longitudes) else 0 for shift in (180, 0)]
        cut, middle = 0.0 if spans[1] < spans[0] - 1 else -180.0, cells.values.struct[0].abs().median()
        squeeze = round(float(np.cos(np.radians(middle if isinstance(middle, float) else 0))), 2)
        return replace(field, unit=unit, cut=cut, squeeze=squeeze), cells


@dataclass(frozen=True, eq=False)
class FittedPlace(Fitted):
    kind: ClassVar[str] = "place"
    columns: tuple[str, ...]
    atlas: Atlas | None
    scale: str | float
    unit: float = 1.0  # the kilometers that make a distance of 1
    cut: float = -180.0  # the longitude at which the hints' map begins, away from the history's places
    squeeze: float = 1.0  # the width of a degree of longitude on that map
    corners: Floats | None = None  # of the box around the history's unit vectors
    has_blanks: bool = False

    @property
    def sources(self) -> tuple[str, ...]:
        return self.columns

    @property
    def fault(self) -> str:
        return "is not in the table of postcodes" if self.atlas else OFF_EARTH

    @cached_property
    def facets(self) -> list[Facet]:
        """A unit vector; and as hints the way north, east and along both diagonals, which can have effects."""
        arc = Facet(Term(scale=EARTH_RADIUS / self.unit, blank=BLANK_COST, measure=_ARC), has_effect=False)
        return [arc, *[Facet(IDLE, has_effect=False, follows=True)] * 2, *[Facet(IDLE, is_hint=True)] * 4]

    @property
    def width(self) -> float:
        """Of the history's area, in kilometers: the arc over the diagonal of its box."""
        diagonal = 0.0 if self.corners is None else float(np.linalg.norm(np.diff(self.corners, axis=0)))
        return float(2 * np.arcsin(min(diagonal / 2, 1)) * EARTH_RADIUS)

    def read(self, table: Table) -> Cells:
        return self.atlas.find(table, *self.columns) if self.atlas else read_places(table, *self.columns)

    def covering(self, values: pl.Series) -> Self:
        vectors = _unit_vectors(values)
        known = vectors[:, ~np.isnan(vectors[0])]
        corners = np.array([known.min(axis=1), known.max(axis=1)]) if known.size else None
        return replace(self, corners=corners, has_blanks=known.size < vectors.size)

    def coordinates(self, values: pl.Series) -> list[Floats]:
        north, east = _degrees(values)
        east = np.where(east < self.cut, east + 360, east)
        return [*_unit_vectors(values), north, east, north + self.squeeze * east, north - self.squeeze * east]

    def kilometers(self, these: pl.Series, those: pl.Series) -> Floats:
        return _ARC.gaps(_unit_vectors(these), _unit_vectors(those)) * EARTH_RADIUS

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        rows = self.is_far(values, coordinates).nonzero()[0]
        texts = zip(rows.tolist(), self.texts(values[rows]), strict=True) if len(rows) else ()
        far = {row: f"{self.name} {text} is far outside the history's area" for row, text in texts}
        return far | self._blank_notes(np.isnan(coordinates[:, 0]), self.has_blanks)

    def is_far(self, values: pl.Series, coordinates: Floats) -> Flags:
        if self.corners is None:
            return np.zeros(len(values), np.bool_)
        vectors = coordinates[:, :3].T.copy()
        beyond = np.square(vectors - vectors.clip(*self.corners[:, :, None])).sum(axis=0)
        return np.asarray(beyond > FAR_OUTSIDE**2 * np.square(np.diff(self.corners, axis=0)).sum())

    def texts(self, values: pl.Series) -> pl.Series:
        north, east = (values.struct[part].round(6).cast(pl.String) for part in (0, 1))
        return "(" + north + ", " + east + ")"

    def extent(self) -> str:
        return f"from {' and '.join(self.columns)}, {self.width:,.{0 if self.width > 10 else 2}f} km across"

    def describe(self) -> str:
        return f"{self.extent()}, {'in km' if self.unit == 1 else f'divided by {self.unit:,.6g} km'}"

    def choices(self) -> dict[str, Any]:
        scale = None if self.scale == "range" else self.scale
        if not self.atlas:
            return {"latitude": self.columns[0], "longitude": self.columns[1], "scale": scale}
        table = self.atlas.path or {code: place for code, *place in self.atlas.places.rows()}
        return {"postcode": self.columns[0], "scale": scale, "table": table}

    def settings(self) -> dict[str, Any]:
        own = {
            "columns": self.columns,
            "scale": self.scale,
            "unit": self.unit,
            "cut": self.cut,
            "squeeze": self.squeeze,
        }
        return super().settings() | own | {"atlas": self.atlas and vars(self.atlas)}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        atlas = settings["atlas"] and Atlas(**settings["atlas"])
        rest = settings["scale"], float(settings["unit"]), float(settings["cut"]), float(settings["squeeze"])
        return cls(settings["name"], settings["weight"], tuple(settings["columns"]), atlas, *rest).covering(values)


def _degrees(values: pl.Series) -> tuple[Floats, Floats]:
    """Latitudes, and longitudes from -180 up to 180, so that a place has one spelling; a pole's is 0."""
    north, east = (values.struct[part].to_numpy() for part in (0, 1))
    return north, np.where(np.abs(north) == 90, 0.0, np.where(east >= 180, east - 360, east))


def _unit_vectors(values: pl.Series) -> Floats:
    """Coordinate x row."""
    north, east = map(np.radians, _degrees(values))
    across = np.cos(north)
    return np.array([across * np.cos(east), across * np.sin(east), np.sin(north)])
