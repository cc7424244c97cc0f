"""Which fields raise and lower an answer. They are patterns in the history, and not causes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, order_by, places_in
from nearkin.fields.field import Fitted
from nearkin.learning.bases import Levels
from nearkin.learning.effects import Effects
from nearkin.learning.learn import effects_by_class
from nearkin.learning.space import Space
from nearkin.memory.distances import owners_of_columns, shapes_of
from nearkin.memory.history import History
from nearkin.memory.learned import LearnedDistance
from nearkin.memory.reasoner import Reasoner

FITTED_ON, COMPARED_ON = 20_000, 2000  # rows
SAME_THING = 0.9  # the correlation from which two columns, or two categories, give one reason
FAINT = 0.05  # of a row's strongest reason; weaker ones are not given


@dataclass(frozen=True, eq=False)
class Reasons:
    """The additive model's effects, with one field speaking for any that say the same thing."""

    fields: Sequence[Fitted]
    space: Space | None  # None with no fields
    speakers: Sequence[Integers]  # for each column and slot, the field that speaks for it

    @classmethod
    def of(cls, history: History, reasoner: Reasoner) -> Self:
        if not history.compared:
            return cls((), None, ())
        rows = reasoner.cases.shuffled(history.groups)[:FITTED_ON]
        coordinates = history.coordinates(rows)
        if isinstance(reasoner.distance, LearnedDistance):
            space = reasoner.distance.space
        else:  # a plain distance has no effects of its own
            outcomes = reasoner.cases.outcomes[rows]
            holds = history.codes.holds(outcomes) if history.codes else None
            model = Effects.of(coordinates, shapes_of(history.fields), outcomes, reasoner.classes, None, holds)
            effects = effects_by_class(model, reasoner.classes)
            space = Space(model.bases, (), effects, (), effects, 0.0, None)
        owners = np.array(owners_of_columns(history.fields))
        return cls(history.fields, space, [owners[columns] for columns in _speakers(space, coordinates[:COMPARED_ON])])

    def effects(self, coordinates: Floats, outputs: Integers) -> Floats:
        """Each field's effect on each row's own output: a class, or 0 for an amount."""
        effects = np.zeros((len(coordinates), len(self.fields)))
        for output in np.unique(outputs) if self.space else ():
            assert self.space
            rows = (outputs == output).nonzero()[0]
            parts = self.space.by_column(coordinates[rows], self.space.effects[:, output])
            for column, (basis, speakers) in enumerate(zip(self.space.bases, self.speakers, strict=True)):
                slots = basis.positions(coordinates[rows, column]).astype(np.int64) if isinstance(basis, Levels) else 0
                effects[rows, speakers[slots]] += parts[:, column]
        is_faint = np.abs(effects) < FAINT * np.abs(effects).max(axis=1, keepdims=True, initial=0)
        return np.where(is_faint, 0.0, effects)

    def columns(self, values: Sequence[pl.Series], effects: Floats, count: int) -> list[pl.Series]:
        """Each row's strongest reasons, a column for each rank, as `contract = monthly (raises)`."""
        count = min(count, len(self.fields))
        strongest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        order = order_by(strongest.ravel())
        rows, owners = order // max(count, 1), strongest.ravel()[order]
        phrases = [
            phrase(field, cells[rows[owners == number]])
            for number, (field, cells) in enumerate(zip(self.fields, values, strict=True))
        ]
        if not phrases:
            return []
        directions = pl.Series([" (lowers)", None, " (raises)"])[1 + np.sign(effects[rows, owners]).astype(np.int64)]
        texts, places = pl.concat(phrases) + directions, places_in(order)
        return [texts[places[rank::count]] for rank in range(count)]


def phrase(field: Fitted, values: pl.Series) -> pl.Series:
    """`contract = monthly`, or `age is blank`."""
    return (f"{field.name} = " + field.texts(values)).fill_null(f"{field.name} is blank")


def _speakers(space: Space, coordinates: Floats) -> list[Integers]:
    """For each column and slot, the column of the largest effect among those that say the same thing.

    Columns do if their values or effects go together, and two categories if the same rows have them.
    """
    positions = [basis.positions(values) for basis, values in zip(space.bases, coordinates.T, strict=True)]
    effects = space.by_column(coordinates, space.effects[:, np.square(space.effects[1:]).sum(axis=0).argmax()])
    sizes, is_code = effects.std(axis=0), np.array([isinstance(basis, Levels) for basis in space.bases])
    by_values = _correlations(np.column_stack(positions)) * np.outer(~is_code, ~is_code)
    leaders = _leaders(np.maximum(np.abs(by_values), np.abs(_correlations(effects))), sizes)
    speakers = [np.full(len(basis), leader) for basis, leader in zip(space.bases, leaders, strict=True)]
    levels = [(column, slot) for column in is_code.nonzero()[0] for slot in range(len(speakers[column]))]
    if levels:
        held = np.column_stack([positions[column] == slot for column, slot in levels]).astype(np.float64)
        for (column, slot), first in zip(
            levels, _leaders(_correlations(held), sizes[[one[0] for one in levels]]), strict=True
        ):
            if levels[first][0] != column:
                speakers[column][slot] = leaders[levels[first][0]]
    return speakers


def _correlations(columns: Floats) -> Floats:
    centered = columns - columns.mean(axis=0)
    centered /= np.maximum(np.linalg.norm(centered, axis=0), 1e-9)
    return np.asarray(centered.T @ centered)


def _leaders(likeness: Floats, sizes: Floats) -> Integers:
    leaders = np.full(len(sizes), -1)
    for leader in np.argsort(-sizes.round(9), kind="stable"):
        if leaders[leader] < 0:
            leaders[(leaders < 0) & (likeness[leader] > SAME_THING)] = leaders[leader] = leader
    return leaders
