"""A learned distance: the coordinates and terms that the search uses, as functions of the fields' own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.learning.bases import Basis, Curve, Levels
from nearkin.learning.design import Design, slot_edges
from nearkin.learning.rules import Condition, Rule
from nearkin.search import Term, Terms

OVERALL = -1  # in the place of a column: the total of all effects
AS_GIVEN = -1  # in the place of a table: the column's own coordinate
PLAIN = 0  # the table of a number's plain position, halfway between its rank and its value
STRIP = 2**12  # rows that are placed at a time, so that their design stays in the processor's cache
NO_CODE = -2.0  # what a rule asks for once its category is gone


class Axis(NamedTuple):
    """One coordinate of the space: a column's entry in one of the tables."""

    column: int
    table: int
    term: Term


@dataclass(frozen=True)
class Adjustment:
    """How a neighbor's amount changes for the gap between its score and the query's."""

    in_logs: bool
    limit: float  # no change exceeds this

    def apply(self, amounts: Floats, gaps: Floats) -> Floats:
        return self._moved(amounts, np.tanh(gaps / self.limit))

    def with_slopes(self, amounts: Floats, gaps: Floats) -> tuple[Floats, Floats]:
        """The adjusted amounts, and their derivatives by the gaps."""
        adjusted = self._moved(amounts, reach := np.tanh(gaps / self.limit))
        return adjusted, (1 - reach**2) * adjusted if self.in_logs else 1 - reach**2

    def _moved(self, amounts: Floats, reach: Floats) -> Floats:
        """By a share of the limit, from -1 to 1."""
        return amounts * np.exp(self.limit * reach) if self.in_logs else amounts + self.limit * reach


@dataclass(frozen=True, eq=False)
class Space:
    """With an adjustment, the last table holds the score that it goes by, as does the last axis."""

    bases: Sequence[Basis]
    rules: Sequence[Rule]
    tables: Floats  # slot x table
    axes: Sequence[Axis]
    effects: Floats  # slot x class, or one column for an amount; these give the reasons
    prior: float  # the weight of the base rate in a vote, where the nearest neighbor has 1
    adjustment: Adjustment | None

    @classmethod
    def as_given(cls, terms: Sequence[Term], classes: int) -> Self:
        """The space of columns that have no effects, under these terms."""
        bases, axes = (
            [Levels(np.zeros(0, np.int64))] * len(terms),
            [Axis(column, AS_GIVEN, term) for column, term in enumerate(terms)],
        )
        return cls(
            bases, (), np.zeros((1 + len(terms), 1)), axes, np.zeros((1 + len(terms), max(classes, 1))), 0.0, None
        )

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(axis.term for axis in self.axes)

    @cached_property
    def _sources(self) -> tuple[Integers, Integers]:
        columns, tables = np.array([axis[:2] for axis in self.axes], np.int64).reshape(-1, 2).T
        return columns.copy(), tables.copy()

    def place(self, coordinates: Floats) -> Floats:
        """Rows of the fields' own coordinates, in this space."""
        placed = np.empty((len(coordinates), len(self.axes)))
        for start in range(0, len(placed), STRIP):
            strip = coordinates[start : start + STRIP]
            placed[start : start + STRIP] = self.place_design(strip, Design.of(self.bases, self.rules, strip))
        return placed

    def place_design(self, coordinates: Floats, design: Design) -> Floats:
        columns, tables = self._sources
        placed = design.look_up(self.tables, columns + 1, np.maximum(tables, 0))
        is_given, is_total = tables == AS_GIVEN, columns == OVERALL
        placed[:, is_given] = coordinates[:, columns[is_given]]
        placed[:, is_total] = design.times(self.tables[:, tables[is_total]])
        if len((blanks := np.isnan(coordinates).nonzero())[0]):
            plain = np.full(coordinates.shape[1], -1)
            plain[columns[tables == PLAIN]] = (tables == PLAIN).nonzero()[0]
            rows, axes = blanks[0], plain[blanks[1]]
            placed[rows[axes >= 0], axes[axes >= 0]] = np.nan
        return placed

    def by_column(self, coordinates: Floats, table: Floats) -> Floats:
        """Each column's part in each row's total of one value for each slot. A rule's columns share it."""
        design, columns = Design.of(self.bases, self.rules, coordinates), len(self.bases)
        entries = np.arange(1, design.positions.shape[1])
        parts = design.look_up(table[:, None], entries, np.zeros_like(entries))
        for place, rule in enumerate(self.rules, columns):
            for condition in rule:
                parts[:, condition.column] += parts[:, place] / len(rule)
        return parts[:, :columns]

    def recoded(self, codes: Mapping[int, Mapping[int, int]]) -> Self:
        """This space after the codes of some columns have changed. A code that is not mapped is gone."""
        bases, lines = list(self.bases), [np.eye(len(basis)) for basis in self.bases]
        for column, new in codes.items():
            basis = cast(Levels, bases[column])
            kept = [slot for slot, code in enumerate(basis.codes.tolist()) if code in new]
            bases[column] = Levels(np.array([new[code] for code in basis.codes[kept].tolist()], np.int64))
            lines[column] = lines[column][[*kept, -1]]

        def recode(one: Condition) -> Condition:
            return one._replace(value=codes[one.column].get(int(one.value), NO_CODE)) if one.column in codes else one

        return self._reslotted(bases, lines, [tuple(map(recode, rule)) for rule in self.rules])

    def without_traces(self, coordinates: Floats) -> Self:
        """This space with no knot that none of these rows holds. Their own places stay the same."""
        bases, lines = list(self.bases), [np.eye(len(basis)) for basis in self.bases]
        for column, basis in enumerate(self.bases):
            if isinstance(basis, Curve):
                held = np.unique(coordinates[:, column])
                held = held[~np.isnan(held)] if not np.isnan(held[0]) else np.zeros(1)
                below, above = held.searchsorted(basis.knots, "right") - 1, held.searchsorted(basis.knots)
                knots = np.unique(held.take(np.append(below, above), mode="clip"))
                positions = np.append(basis.positions(knots), len(basis.knots))
                bases[column] = Curve(knots)
                lines[column] = np.maximum(1 - np.abs(positions[:, None] - np.arange(len(basis))), 0)
        return self._reslotted(bases, lines, self.rules)

    def _reslotted(self, bases: Sequence[Basis], lines: Sequence[Floats], rules: Sequence[Rule]) -> Self:
        """New bases, for each of whose slots `lines` gives the mix of the old ones."""

        def remix(table: Floats) -> Floats:
            intercept, *blocks, of_rules = np.split(table, slot_edges(self.bases))
            return np.concatenate([intercept, *map(np.matmul, lines, blocks, strict=True), of_rules])

        return replace(self, bases=bases, rules=rules, tables=remix(self.tables), effects=remix(self.effects))

    def settings(self) -> dict[str, Any]:
        return {
            "bases": [{name: values.tolist() for name, values in asdict(basis).items()} for basis in self.bases],
            "rules": [[(*one[:2], None if np.isnan(one.value) else one.value) for one in rule] for rule in self.rules],
            "tables": self.tables.tolist(),
            "axes": [(axis.column, axis.table, axis.term[:4]) for axis in self.axes],
            "effects": self.effects.tolist(),
            "prior": self.prior,
            "adjustment": self.adjustment and asdict(self.adjustment),
        }

    @classmethod
    def restore(cls, settings: dict[str, Any], own_terms: Sequence[Term]) -> Self:
        """Measures and guards are not stored, but come from the columns' own terms."""
        bases = [
            Curve(np.array(basis["knots"] or [0], float))
            if "knots" in basis
            else Levels(np.array(basis["codes"], np.int64))
            for basis in settings["bases"]
        ]
        rules = [
            tuple(Condition(column, sign, np.nan if value is None else value) for column, sign, value in rule)
            for rule in settings["rules"]
        ]
        slots = slot_edges(bases)[-1] + len(rules)
        tables, effects = (np.array(settings[name], float) for name in ("tables", "effects"))
        axes = [
            Axis(column, table, Term(*numbers, *(own_terms[column][4:] if table == AS_GIVEN else ())))
            for column, table, numbers in settings["axes"]
        ]
        inside = all(OVERALL <= axis.column < len(bases) and AS_GIVEN <= axis.table < tables.shape[1] for axis in axes)
        if not (
            inside and len(bases) == len(own_terms) and len(tables) == len(effects) == slots
        ):  # kernels do not check their bounds
            raise ValueError("the tables do not fit the slots")
        adjustment = settings["adjustment"] and Adjustment(**settings["adjustment"])
        return cls(bases, rules, tables, axes, effects, float(settings["prior"]), adjustment)
