"""Vectors of numbers, such as embeddings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, check_choice, counted, quote
from nearkin.fields.field import BLANK_COST, Facet, Field, Fitted, Notes
from nearkin.search import Novel, Points, Term
from nearkin.search.vectors import Vectors
from nearkin.search.wide import Form
from nearkin.tables import Cells, Table
from nearkin.tables.lists import list_column, read_number_lists

FORMS = {"cosine": Form.COSINE, "euclidean": Form.EUCLIDEAN}
LARGEST = 1e100
SHOWN = 3


@dataclass(frozen=True)
class Vector(Field):
    """A list of numbers, of one length in all rows. In a text file it is written as `[0.1, 0.2]` or `0.1 0.2`.

    Args:
        distance: `"cosine"` is 1 less the cosine of the angle between two vectors, and `"euclidean"` is the
            straight line between them, unscaled.
    """

    distance: Literal["cosine", "euclidean"] = "cosine"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("A vector's distance", self.distance, FORMS)

    def fit(self, table: Table, name: str) -> tuple[FittedVector, Cells]:
        lists = read_number_lists(table, name)
        lengths = np.bincount(lists.list.len().drop_nulls().to_numpy(), minlength=2)
        if not lengths[1:].any():
            raise NearkinError(f"Column {quote(name)} of {table.name} holds no vector. Change its kind with --field.")
        length = len(lengths) - 1 - int(lengths[:0:-1].argmax())
        cells = _as_written(_checked(lists, length, self.distance), table, name)
        return FittedVector(name, self.weight, self.distance, cells.values), cells


@dataclass(frozen=True, eq=False)
class FittedVector(Fitted):
    kind: ClassVar[str] = "vector"
    distance: str
    history: pl.Series  # its values, as arrays

    @property
    def length(self) -> int:
        assert isinstance(self.history.dtype, pl.Array)
        return self.history.dtype.size

    @property
    def fault(self) -> str:
        direction = ", not all zero" if self.distance == "cosine" else ""
        return f"is not a vector of {counted(self.length, 'number')}{direction}"

    @cached_property
    def facets(self) -> list[Facet]:
        return [Facet(Term(blank=BLANK_COST, measure=self._measure), has_effect=False)]

    def read(self, table: Table) -> Cells:
        return _as_written(_checked(read_number_lists(table, self.name), self.length, self.distance), table, self.name)

    def covering(self, values: pl.Series) -> Self:
        return replace(self, history=values)

    def coordinates(self, values: pl.Series) -> list[Floats]:
        codes, is_known = np.full(len(values), np.nan), values.is_not_null().to_numpy()
        is_history = len(values) == len(self.history) and values.equals(self.history)
        stored = self._points.of_row if is_history else self._points.locate(self._matrix(values.drop_nulls()))
        codes[is_known] = np.where(stored >= 0, stored, ~is_known.nonzero()[0])
        return [codes]

    def ask(self, values: pl.Series) -> tuple[list[Floats], Novel]:
        return self.coordinates(values), {self._measure: replace(self._measure, novel=self._matrix(values))}

    def notes(self, values: pl.Series, coordinates: Floats) -> Notes:
        return self._blank_notes(np.isnan(coordinates[:, 0]), self.history.has_nulls())

    def texts(self, values: pl.Series) -> pl.Series:
        return _texts(values.arr.to_list())

    def extent(self) -> str:
        return f"{counted(self.length, 'number')}, by {self.distance} distance"

    def choices(self) -> dict[str, Any]:
        return {"distance": self.distance}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"distance": self.distance}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        return cls(settings["name"], settings["weight"], settings["distance"], values)

    @cached_property
    def _points(self) -> Points:
        return Points.of(self._matrix(self.history.drop_nulls()))

    @cached_property
    def _measure(self) -> Vectors:
        return Vectors(FORMS[self.distance], self._points.coordinates, np.empty((0, self.length)))

    def _matrix(self, values: pl.Series) -> Floats:
        matrix = np.array(values.to_numpy(), np.float64, order="C").reshape(len(values), self.length)
        if self.distance == "cosine":
            norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
            np.divide(matrix, norms, out=matrix, where=norms > 0)  # what lies under a blank may be zeros
        return matrix


def _checked(lists: pl.Series, length: int, distance: str) -> Cells:
    """Lists as arrays of one length. An empty one is a blank."""
    lengths = lists.list.len().fill_null(0).to_numpy()
    arrays = _only(lists, lengths == length).list.to_array(length)
    matrix = arrays.to_numpy().reshape(len(arrays), length)
    largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)).astype(np.float64)  # NaN if any is
    is_right = (largest < LARGEST) & ((largest > 1 / LARGEST) | (distance != "cosine"))
    is_wrong = ~is_right & (lengths > 0)
    return (
        Cells.of(_only(arrays, is_right), _texts(_only(lists, is_wrong)), is_wrong) if is_wrong.any() else Cells(arrays)
    )


def _as_written(cells: Cells, table: Table, name: str) -> Cells:
    if cells.unreadable is None or list_column(table, name) is not None:
        return cells
    return Cells.of(cells.values, table.text(name), cells.unreadable.is_not_null())


def _only(values: pl.Series, kept: Flags) -> pl.Series:
    return values if kept.all() else pl.select(pl.when(pl.Series(kept)).then(values)).to_series()


def _texts(lists: pl.Series) -> pl.Series:
    head = lists.list.head(SHOWN).list.eval(
        pl.element().cast(pl.Float64).round_sig_figs(3).cast(pl.String).fill_null("?")
    )
    lengths = lists.list.len()
    ends = pl.select(
        pl.when(lengths > SHOWN).then(pl.format(", ... of {}]", lengths)).otherwise(pl.lit("]"))
    ).to_series()
    return "[" + head.list.join(", ") + ends
