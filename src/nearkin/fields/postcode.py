"""Postcodes, and other codes whose first characters name a larger group."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, counted, quote
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes, is_amount
from nearkin.search import MATCH, Term
from nearkin.tables import Cells, Table
from nearkin.tables.labels import UNSEEN, Labels, blanks_of, words_of

LEVELS = {3: 0.1, 1: 0.5}
ZIP_DIGITS = 5

_POSTAL = re.compile(r"\b((zip|postal) ?(code|cd)?|post ?code|plz)s?$")


@dataclass(frozen=True, kw_only=True)
class Postcode(Field):
    """A code that is nearer the more leading characters it shares. Case, spaces, dots and hyphens do not count.

    Args:
        levels: For a number of leading characters, the distance when they agree. Identical codes are at 0, and
            those that agree at no level are at 1. The default is `{3: 0.1, 1: 0.5}`.
        digits: The length of a code of digits, so that zeros that a spreadsheet cut come back; 0 for none. At 5,
            ZIP+4 is cut to five digits. By default it is found from the history.
    """

    levels: Mapping[int, float] | None = None
    digits: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.digits is not None and not (is_amount(self.digits) and self.digits in range(30)):
            raise NearkinError(f"digits cannot be {quote(self.digits)}. Give the length of a code, or 0.")
        if self.levels is not None:
            object.__setattr__(self, "levels", _checked_levels(self.levels))

    def fit(self, table: Table, name: str) -> tuple[FittedPostcode, Cells]:
        digits = self.digits
        if digits is None:  # other codes, such as those of industries, are often short on purpose
            digits = usual_digits(table, name) if self.levels is None or is_named_postcode(name) else 0
        codes = read_postcodes(table, name, int(digits))
        return FittedPostcode(name, self.weight, self.levels, int(digits)).covering(codes), Cells(codes)


@dataclass(frozen=True, eq=False)
class FittedPostcode(Fitted):
    kind: ClassVar[str] = "postcode"
    own_levels: Mapping[int, float] | None
    digits: int
    labels: Sequence[Labels] = ()  # of the whole code, and of each level

    @property
    def levels(self) -> Mapping[int, float]:
        """Longest first."""
        return self.own_levels or LEVELS

    @cached_property
    def facets(self) -> list[Facet]:
        steps = np.diff([0, *self.levels.values(), 1]).round(15).tolist()
        return [
            Facet(Term(step, power=MATCH, blank=step * BLANK_COST), labels, follows=bool(place and self.own_levels))
            for place, (step, labels) in enumerate(zip(steps, self.labels, strict=True))
        ]

    def read(self, table: Table) -> Cells:
        return Cells(read_postcodes(table, self.name, self.digits))

    def covering(self, values: pl.Series) -> Self:
        return replace(self, labels=[Labels.of(part, frozenset()) for part in self._parts(values.unique())])

    def coordinates(self, values: pl.Series) -> list[Floats]:
        is_blank = values.is_null().to_numpy()
        parts = zip(self.labels, self._parts(values), strict=True)
        return [np.where(is_blank, np.nan, labels.codes(part)) for labels, part in parts]

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        rows = (coordinates[:, 0] == UNSEEN).nonzero()[0]
        unseen = {
            row: f"{self.name} {quote(code)} is unseen" for row, code in zip(rows.tolist(), values[rows], strict=True)
        }
        return unseen | self._blank_notes(np.isnan(coordinates[:, 0]), self.labels[0].blank != UNSEEN)

    def texts(self, values: pl.Series) -> pl.Series:
        return values

    def extent(self) -> str:
        length = f" of {self.digits} digits" if self.digits else ""
        return f"{counted(len(self.labels[0].names), 'code')}{length}, by the first {', '.join(map(str, self.levels))}"

    def choices(self) -> dict[str, Any]:
        levels = {str(length): distance for length, distance in (self.own_levels or {}).items()}
        return {"levels": levels or None, "digits": self.digits}

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.choices()

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        levels = settings["levels"] and _checked_levels(settings["levels"])
        return cls(settings["name"], settings["weight"], levels, settings["digits"]).covering(values)

    def _parts(self, values: pl.Series) -> list[pl.Series]:
        return [values, *(values.str.slice(0, length) for length in self.levels)]


def is_named_postcode(name: str) -> bool:
    """`zip` and `Billing postal code` are; `zip_population` and `income_by_zip` are not."""
    return bool(_POSTAL.search(" ".join(words_of(name)))) and not {"by", "per", "in", "of"} & set(words_of(name))


def read_postcodes(table: Table, name: str, digits: int) -> pl.Series:
    """A column's codes in one spelling, with null for a blank."""
    cells, code = table.column(name), pl.first()
    if cells.dtype.is_integer() and not (cells.abs() >= 10**digits).any():  # the quick way to the same
        return cells.abs().cast(pl.String).str.zfill(digits)
    text = table.text(name)
    if digits and text.str.contains(f"^[0-9]{{{digits}}}$").all():
        return text
    blanks = list(blanks_of(name, text.head(0), table.reading.missing))
    bare = code.str.replace(r"^\s*([0-9]+)\.00?\s*$" if digits else "^()$", "$1").str.replace_all(r"[\s.,\-\u2013]", "")
    is_blank = code.str.strip_chars().str.to_lowercase().is_in(blanks) | (bare == "")
    codes = text.to_frame("code").select(pl.when(~is_blank).then(bare.str.to_uppercase()))
    if digits:
        if digits == ZIP_DIGITS:
            codes = codes.select(code.str.replace(r"^([0-9]{3,5})[0-9]{4}$", "$1"))
        whole = code.str.strip_chars_start("0").str.zfill(digits)
        codes = codes.select(pl.when(code.str.contains("^[0-9]+$")).then(whole).otherwise(code))
    return codes.to_series()


def usual_digits(table: Table, name: str) -> int:
    """The length that a column's codes of digits had before any were cut or extended; 0 if it has none."""
    codes = table.text(name).str.extract(r"^\s*([0-9][0-9 .,\-]*?)(?:\.00?)?\s*$").str.replace_all(r"\D", "")
    counts = np.bincount(codes.drop_nulls().str.len_bytes().to_numpy(), minlength=ZIP_DIGITS + 1)
    commonest = len(counts) - 1 - int(counts[::-1].argmax())
    is_cut = commonest < ZIP_DIGITS and (counts[ZIP_DIGITS] or "zip" in name.lower())
    return 0 if not counts.any() else ZIP_DIGITS if is_cut or commonest == ZIP_DIGITS + 4 else commonest


def _checked_levels(levels: Mapping[Any, Any]) -> dict[int, float]:
    if isinstance(levels, Mapping) and levels and all(str(length).isdecimal() for length in levels):
        ordered = dict(sorted(((int(length), value) for length, value in levels.items()), key=lambda pair: -pair[0]))
        distances = [0, *ordered.values(), 1]
        if min(ordered) > 0 and all(map(is_amount, distances)) and distances == sorted(distances):
            return {length: float(distance) for length, distance in ordered.items()}
    raise NearkinError(
        f"A postcode's levels cannot be {quote(levels)}. Give, as in {{3: 0.1, 1: 0.5}} or levels=3:0.1|1:0.5, "
        "distances from 0 to 1 "
        "that grow as fewer characters agree."
    )
