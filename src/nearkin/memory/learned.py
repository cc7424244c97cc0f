"""The learned distance: a `Space`, under the names of a history's fields, categories and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.fields.field import Fitted
from nearkin.fields.prose import FittedProse
from nearkin.learning.bases import Levels
from nearkin.learning.space import OVERALL, Adjustment, Space
from nearkin.memory.distances import PlainDistance, add_by_owner, facets_of, owners_of_columns
from nearkin.search import Novel, Terms
from nearkin.tables.labels import UNSEEN, Labels, fold

PAIRS = 1000  # of rows, between which a field's usual part of the distance is measured


@dataclass(frozen=True, eq=False)
class LearnedDistance:
    """It answers the same calls as `PlainDistance`."""

    name: ClassVar[str] = "learned"
    is_squared: ClassVar[bool] = False
    fields: Sequence[Fitted]
    classes: Sequence[str]  # the columns of the space's effects
    space: Space
    weights: dict[str, float]  # the user's own, or else the field's usual part of a distance

    @classmethod
    def of(cls, fields: Sequence[Fitted], classes: Sequence[str], space: Space, sample: Floats) -> Self:
        placed, unweighed = space.place(sample[:PAIRS]), cls(fields, classes, space, {})
        parts = unweighed.by_field(placed, np.arange(len(placed)), placed, np.roll(np.arange(len(placed)), 1), {})
        usual = {field.name: float(parts[field.name].mean()) for field in fields}
        return replace(
            unweighed, weights=usual | {field.name: field.weight for field in fields if field.weight is not None}
        )

    @property
    def terms(self) -> Terms:
        return self.space.terms

    @property
    def prior(self) -> float:
        return self.space.prior

    @property
    def adjustment(self) -> Adjustment | None:
        return self.space.adjustment

    def place(self, coordinates: Floats) -> Floats:
        return self.space.place(coordinates)

    def of_totals(self, totals: Floats) -> Floats:
        return totals

    def by_field(self, these: Floats, this: Integers, those: Floats, that: Integers, novel: Novel) -> dict[str, Floats]:
        """Each field's part of the distance, and last that of their total effect."""
        names, owners = [field.name for field in self.fields], owners_of_columns(self.fields)
        overall = next(name for extra in range(len(names) + 1) if (name := "overall" + "_" * extra) not in names)
        of_axes = [len(names) if axis.column == OVERALL else owners[axis.column] for axis in self.space.axes]
        return add_by_owner(self.terms.knowing(novel).costs(these, this, those, that), of_axes, [*names, overall])

    def adjustment_scores(self, coordinates: Floats) -> dict[str, Floats]:
        """Each field's part of the score by which amounts are adjusted."""
        parts = self.space.by_column(coordinates, self.space.tables[:, -1])
        return add_by_owner(parts, owners_of_columns(self.fields), [field.name for field in self.fields])

    def covering(self, fields: Sequence[Fitted], classes: Sequence[str]) -> Self:
        return self.restore(self.settings(), fields, classes)

    def without_traces(self, coordinates: Floats) -> Self:
        return replace(self, space=self.space.without_traces(coordinates))

    def settings(self) -> dict[str, Any]:
        """Codes change as rows come and go, so each one that the space knows is stored with its label."""
        labels = {}
        for column, (basis, known) in enumerate(zip(self.space.bases, _labels(self.fields), strict=True)):
            if isinstance(basis, Levels) and known is not None:
                labels[str(column)] = [
                    (code, [*known.names[code : code + 1], None][0]) for code in basis.codes.tolist()
                ]
        return {**self.space.settings(), "labels": labels, "classes": self.classes, "weights": self.weights}

    @classmethod
    def restore(cls, settings: dict[str, Any], fields: Sequence[Fitted], classes: Sequence[str]) -> Self:
        codes, labels = {}, _labels(fields)
        for column, pairs in settings["labels"].items():
            if (known := labels[int(column)]) is None:
                raise ValueError("labels for a field that has none")
            codes[int(column)] = {old: new for old, label in pairs if (new := known.code(label)) != UNSEEN}
        space = Space.restore(settings, [facet.term for facet in facets_of(fields)]).recoded(codes)
        if classes:
            before = dict(zip(map(fold, settings["classes"]), space.effects.T, strict=True))
            no_effect = np.zeros(len(space.effects))
            space = replace(space, effects=np.column_stack([before.get(fold(name), no_effect) for name in classes]))
        return cls(fields, classes, space, settings["weights"])


type Distance = PlainDistance | LearnedDistance


def is_all_prose(fields: Sequence[Fitted]) -> bool:
    are_prose = [isinstance(field, FittedProse) for field in fields if field.weight != 0]
    return bool(are_prose) and all(are_prose)


def prose_total(distance: Distance) -> float:
    """The total between two rows that share no text, and are otherwise the same."""
    measures = [
        facet.term.measure for field in distance.fields if isinstance(field, FittedProse) for facet in field.facets
    ]
    return sum(term.blank for term in distance.terms if term.measure in measures)


def _labels(fields: Sequence[Fitted]) -> list[Labels | None]:
    return [facet.labels for facet in facets_of(fields)]
