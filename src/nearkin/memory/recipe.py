"""Make a reasoner from some of a history's rows, as the user wishes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.arrays import Floats, Integers, order_by, places_in
from nearkin.fields.field import Fitted
from nearkin.fields.guards import FittedGuard
from nearkin.fields.prose import FittedProse
from nearkin.fields.text import FittedText
from nearkin.learning.alone import explained_alone
from nearkin.learning.learn import Column, Lesson, Sample, make_space, study, study_further
from nearkin.learning.purity import Texts, term_weights
from nearkin.learning.space import Space
from nearkin.memory.cases import Cases
from nearkin.memory.choosing import choose, ridges
from nearkin.memory.distances import PlainDistance, owners_of_columns, shapes_of
from nearkin.memory.history import History
from nearkin.memory.learned import Distance, LearnedDistance, is_all_prose
from nearkin.memory.method import Method, Wishes
from nearkin.memory.reasoner import Reasoner
from nearkin.search import Guard, Points
from nearkin.splits import turns

SAMPLE = 50_000  # rows are enough to learn a distance from
ADJUSTED_IN_TRIAL, ADJUSTED_IN_FINAL = 4000, 20_000  # rows on which adjustments are fitted
ALONE_SAMPLE = 5000
LEAST_REPEATED = 1000  # a sample has one row of each entity, or further ones until it has this many
MOST_CODES = 100  # the commonest teach the distance
BANDS = 5  # of an amount, which stand for classes when words are weighed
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
        return self.cases.shuffled(self.history.groups)

    def guarded(self, guard: Guard) -> Floats | None:
        """Each row's time or entity, if the history has that guard."""
        if (field := self.history.guard(guard)) is None:
            return None
        return self.cases.points.coordinates[:, self._columns([field])[0]][self.cases.points.of_row]

    def explained_alone(self, rows: Integers) -> Floats:
        """For each field, the share of the outcome's variance that it explains by itself."""
        fields, rows = self.history.fields, rows[:ALONE_SAMPLE]
        shares = explained_alone(
            self.cases.coordinates(rows), shapes_of(fields), self.cases.outcomes[rows], self.history.groups
        )
        by_field = np.full(len(fields), -np.inf)
        np.maximum.at(by_field, np.array(owners_of_columns(fields), np.int64), shares)
        return by_field

    def draft(self, rows: Integers, judged: Method | None = None) -> Draft:
        """Learn or choose everything on some rows, which are in random order. A ridge stays as it was `judged`."""
        history = self.history
        if not self.wishes.learns(history):
            methods = self.wishes.methods(history, history.fields)
            distances = {method.distance: PlainDistance(method.distance, history.fields) for method in methods}
            return self._best([(distances[method.distance], method) for method in methods], rows, None, judged)
        fields = [field for field in history.fields if field.weight != 0 or isinstance(field, FittedGuard)]
        if is_all_prose(fields):
            return self._by_prose(fields, rows)
        if len(fields) > MOST_FIELDS:
            merits = dict(zip(history.fields, self.explained_alone(rows), strict=True))
            merits |= {field: np.inf for field in fields if isinstance(field, FittedProse)}
            leading = sorted(fields, key=lambda field: (field.weight is None, -merits[field]))[:MOST_FIELDS]
            fields = [field for field in fields if field in leading or field.weight is not None]
        sample = self._sample(fields, rows)
        return self._learned(study(sample), sample, fields, rows, ADJUSTED_IN_TRIAL, judged)

    def finish(self, draft: Draft) -> Draft:
        """A draft's choices on all rows, without the fields that earned no weight."""
        names = {field.name for field in draft.reasoner.distance.fields}
        fields = [field for field in self.history.fields if field.name in names]
        if draft.lesson is None:
            if isinstance(draft.reasoner.distance, LearnedDistance):
                return self._by_prose(fields, self.order)
            cases = self._placed(self.order, draft.reasoner.distance)
            return Draft(replace(draft.reasoner, cases=cases), self.order, draft.columns)
        owners = np.array(owners_of_columns(fields))
        is_kept = np.bincount(owners, ~draft.lesson.is_idle) > 0
        is_kept |= [field.weight is not None for field in fields]
        fields = [field for field, kept in zip(fields, is_kept, strict=True) if kept]
        if is_all_prose(fields):
            return self._by_prose(fields, self.order)
        sample = self._sample(fields, self.order)
        lesson = study_further(draft.lesson, sample, is_kept[owners].nonzero()[0])
        return self._learned(lesson, sample, fields, self.order, ADJUSTED_IN_FINAL, draft.reasoner.method)

    def _by_prose(self, fields: Sequence[Fitted], rows: Integers) -> Draft:
        """With nothing but text there is no descent: its fields count alike, and its words are weighed."""
        fields, classes = self._taught(fields, rows), self.history.classes
        share = 1 / sum(isinstance(field, FittedProse) for field in fields)
        terms = [
            facet.term.times(share if field.weight is None else field.weight)
            for field in fields
            for facet in field.facets
        ]
        sample = self.cases.coordinates(rows[:ALONE_SAMPLE]).take(self._columns(fields), axis=1)
        distance = LearnedDistance.of(fields, classes, Space.as_given(terms, len(classes)), sample)
        return self._best([(distance, method) for method in self.wishes.methods(self.history, fields)], rows)

    def _taught(self, fields: Sequence[Fitted], rows: Integers) -> list[Fitted]:
        """The fields, with the words of any text weighed by what they say of these rows' outcomes."""

        def taught(field: FittedText) -> FittedText:
            numbers = self.cases.coordinates(rows)[:, self._columns([field])[0]]
            known, texts = rows[~np.isnan(numbers)], numbers[~np.isnan(numbers)].astype(np.int64)
            if not len(known):
                return field
            places, classes = (
                self.cases.classes_of(known) if self.history.classes else _bands(self.cases.outcomes[known])
            )
            terms, (starts, items, _) = field.corpus.counts
            return field.taught(term_weights(Texts(starts, items), len(terms), texts, places, classes))

        return [taught(field) if isinstance(field, FittedText) else field for field in fields]

    def _best(
        self,
        pairs: Sequence[tuple[Distance, Method]],
        rows: Integers,
        lesson: Lesson | None = None,
        judged: Method | None = None,
    ) -> Draft:
        """Choose among methods, whose distances all place rows alike."""
        cases, classes = self._placed(rows, pairs[0][0]), len(self.history.classes)
        rivals = [
            Reasoner(cases, distance, one, classes)
            for distance, method in pairs
            for one in (ridges(method, distance) if method.combine == "ridge" else [method])
        ]
        rivals = [one for one in rivals if judged and one.method.penalty == judged.penalty] or rivals
        return Draft(
            choose(rivals if self.history.target else rivals[:1]), rows, self._columns(pairs[0][0].fields), lesson
        )

    def _columns(self, fields: Sequence[Fitted]) -> Integers:
        names = {field.name for field in fields}
        is_kept = np.array([field.name in names for field in self.history.fields], np.bool_)
        return is_kept[owners_of_columns(self.history.fields)].nonzero()[0]

    def _sample(self, fields: Sequence[Fitted], rows: Integers) -> Sample:
        """The first rows, one of any that repeat both id and fields, with classes in their own order."""
        history = self.history
        if (entities := self.guarded(Guard.ENTITY)) is not None:  # or effects would learn each one by heart
            turn = turns(entities[rows])
            rows = rows[np.sort(order_by(turn)[: max((turn == 0).sum(), LEAST_REPEATED)])]
        rows = rows[:SAMPLE]
        firsts = np.sort(np.unique(self.cases.themselves(rows).first, return_index=True)[1])
        rows = rows[firsts] if len(firsts) > 1 else rows
        outcomes, classes, holds = self.cases.outcomes[rows], len(history.classes), None
        if history.codes:
            holds = history.codes.holds(outcomes).take(self._class_ranks.argsort()[:MOST_CODES], axis=1)
            rows, holds, classes = rows[has_any := holds.any(axis=1)], holds[has_any], holds.shape[1]
            outcomes = np.zeros(len(rows))
        elif history.classes:
            outcomes = self._class_ranks[outcomes.astype(np.int64)].astype(np.float64)
        columns = [column for field in fields for column in _to_learn(field)]
        coordinates = self.cases.coordinates(rows).take(self._columns(fields), axis=1)
        k, adjusts = self.wishes.kernel_k(history), self.wishes.adjusts(history)
        return Sample(coordinates, columns, outcomes, classes, k, adjusts, holds)

    @cached_property
    def _class_ranks(self) -> Integers:
        if not self.history.codes:
            return self.cases.class_ranks(len(self.history.classes))
        places, codes = self.cases.classes_of(self.order)  # the commonest come first
        return places_in(order_by(-np.bincount(codes), np.bincount(codes, places)))

    def _learned(
        self,
        lesson: Lesson,
        sample: Sample,
        fields: Sequence[Fitted],
        rows: Integers,
        adjusted_on: int,
        judged: Method | None,
    ) -> Draft:
        """The weights come from texts as they were, since words that were weighed on these rows flatter them."""
        history, space = self.history, make_space(lesson, sample, adjusted_on)
        if history.classes:
            space = replace(
                space, effects=np.pad(space.effects, ((0, 0), (0, 1))).take(self._class_ranks, 1, mode="clip")
            )
        distance = LearnedDistance.of(fields, history.classes, space, sample.coordinates)
        if (taught := self._taught(fields, rows)) != list(fields):
            distance = distance.covering(taught, history.classes)
        return self._best([(distance, method) for method in self.wishes.methods(history, fields)], rows, lesson, judged)

    def _placed(self, rows: Integers, distance: Distance) -> Cases:
        """Some of the rows, in the coordinates of a distance."""
        cases, columns = self.cases.subset(rows), self._columns(distance.fields)
        own = cases.points.coordinates
        placed = distance.place(own if len(columns) == own.shape[1] else own.take(columns, axis=1))
        if placed is own:
            return cases
        points = Points.of(placed)
        return replace(cases, points=replace(points, of_row=points.of_row[cases.points.of_row]))


def _bands(amounts: Floats) -> tuple[Integers, Integers]:
    return np.arange(len(amounts)), np.sort(amounts).searchsorted(amounts) * BANDS // len(amounts)


def _to_learn(field: Fitted) -> list[Column]:
    """A weight of the user's own is that of the field's own distance, with no hint."""
    is_fixed = field.weight is not None
    return [
        Column(
            facet.term,
            shape,
            facet.term.measure is not None or ((field.has_own_terms or is_fixed) and not facet.is_hint),
            0.0 if is_fixed and facet.is_hint else field.weight,
            facet.follows,
            facet.is_hint,
        )
        for facet, shape in zip(field.facets, shapes_of([field]), strict=True)
    ]
