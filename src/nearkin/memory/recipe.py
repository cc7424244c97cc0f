"""Make a reasoner from some of a history's rows, as the user wishes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.fields.field import Fitted
from nearkin.learning.alone import explained_alone
from nearkin.learning.learn import Column, Lesson, Sample, make_space, study, study_further
from nearkin.memory.cases import Cases
from nearkin.memory.choosing import choose
from nearkin.memory.distances import PlainDistance, owners_of_columns
from nearkin.memory.history import History
from nearkin.memory.learned import LearnedDistance
from nearkin.memory.method import Wishes
from nearkin.memory.reasoner import Reasoner
from nearkin.search import MATCH, Points

SAMPLE = 50_000  # rows are enough to learn a distance from
ADJUSTED_IN_TRIAL, ADJUSTED_IN_FINAL = 4000, 20_000  # rows on which adjustments are fitted
ALONE_SAMPLE = 5000
MOST_FIELDS = 120  # the additive model's cost grows with the cube of this


@dataclass(frozen=True, eq=False)
class Draft:
    """A reasoner whose cases are the history's `rows`, in that order."""

    reasoner: Reasoner
    rows: Integers
    columns: Integers  # those of the history's coordinates that its fields have
    lesson: Lesson | None = None


@dataclass(frozen=True, eq=False)
class Recipe:
    history: History
    wishes: Wishes

    @cached_property
    def cases(self) -> Cases:
        """The history's rows, in its fields' own coordinates."""
        return self.history.cases(Points.of(self.history.coordinates()))

    @cached_property
    def order(self) -> Integers:
        return self.cases.shuffled(len(self.history.classes))

    def explained_alone(self, rows: Integers) -> Floats:
        """For each field, the share of the outcome's variance that it explains by itself."""
        fields, rows = self.history.fields, rows[:ALONE_SAMPLE]
        is_code = np.array([term.power == MATCH for field in fields for term in field.terms()])
        shares = explained_alone(
            self.cases.coordinates(rows), is_code, self.cases.outcomes[rows], len(self.history.classes)
        )
        by_field = np.full(len(fields), -np.inf)
        np.maximum.at(by_field, np.array(owners_of_columns(fields), np.int64), shares)
        return by_field

    def draft(self, rows: Integers) -> Draft:
        """Learn or choose everything on some rows, which are in random order."""
        history, methods = self.history, self.wishes.methods(self.history)
        if not self.wishes.learns(history):
            cases, classes = self.cases.subset(rows), len(history.classes)
            rivals = [
                Reasoner(cases, PlainDistance(one.distance, history.fields), one, classes) for one in methods
            ]
            return Draft(choose(rivals), rows, self._columns(history.fields))
        fields = [field for field in history.fields if field.weight != 0]
        if len(fields) > MOST_FIELDS:
            merits = dict(zip(history.fields, self.explained_alone(rows), strict=True))
            leading = sorted(fields, key=lambda field: (field.weight is None, -merits[field]))[:MOST_FIELDS]
            fields = [field for field in fields if field in leading or field.weight is not None]
        sample = self._sample(fields, rows)
        return self._learned(study(sample), sample, fields, rows, ADJUSTED_IN_TRIAL)

    def finish(self, draft: Draft) -> Draft:
        """A draft's choices on all rows, without the fields that earned no weight."""
        if draft.lesson is None:
            return Draft(
                replace(draft.reasoner, cases=self.cases.subset(self.order)), self.order, draft.columns
            )
        fields = draft.reasoner.distance.fields
        owners = np.array(owners_of_columns(fields))
        is_kept = np.bincount(owners, ~draft.lesson.is_idle) > 0
        is_kept |= [field.weight is not None for field in fields]
        fields = [field for field, kept in zip(fields, is_kept, strict=True) if kept]
        sample = self._sample(fields, self.order)
        lesson = study_further(draft.lesson, sample, is_kept[owners].nonzero()[0])
        return self._learned(lesson, sample, fields, self.order, ADJUSTED_IN_FINAL)

    def _columns(self, fields: Sequence[Fitted]) -> Integers:
        is_kept = np.array([field in fields for field in self.history.fields], np.bool_)
        return is_kept[owners_of_columns(self.history.fields)].nonzero()[0]

    def _sample(self, fields: Sequence[Fitted], rows: Integers) -> Sample:
        """The first rows, one of any that repeat both id and fields, with classes in their own order."""
        history, rows = self.history, rows[:SAMPLE]
        firsts = np.sort(np.unique(self.cases.themselves(rows).first, return_index=True)[1])
        rows = rows[firsts] if len(firsts) > 1 else rows
        outcomes = self.cases.outcomes[rows]
        if history.classes:
            outcomes = self._class_ranks[outcomes.astype(np.int64)].astype(np.float64)
        columns = [
            Column(term, field.has_own_terms or field.weight is not None, field.weight)
            for field in fields
            for term in field.terms()
        ]
        coordinates = self.cases.coordinates(rows).take(self._columns(fields), axis=1)
        k, adjusts = self.wishes.kernel_k(history), self.wishes.adjusts(history)
        return Sample(coordinates, columns, outcomes, len(history.classes), k, adjusts)

    @cached_property
    def _class_ranks(self) -> Integers:
        return self.cases.class_ranks(len(self.history.classes))

    def _learned(
        self, lesson: Lesson, sample: Sample, fields: Sequence[Fitted], rows: Integers, adjusted_on: int
    ) -> Draft:
        history, columns, space = self.history, self._columns(fields), make_space(lesson, sample, adjusted_on)
        if history.classes:
            space = replace(space, effects=space.effects[:, self._class_ranks])
        distance = LearnedDistance.of(fields, history.classes, space, sample.coordinates)
        cases = self.cases.subset(rows)
        points = Points.of(distance.place(cases.points.coordinates.take(columns, axis=1)))
        cases = replace(cases, points=replace(points, of_row=points.of_row[cases.points.of_row]))
        rivals = [
            Reasoner(cases, distance, method, len(history.classes)) for method in self.wishes.methods(history)
        ]
        return Draft(choose(rivals), rows, columns, lesson)
