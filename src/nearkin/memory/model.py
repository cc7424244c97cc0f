"""Everything that a memory knows, as one value: changing the history makes a new one."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, counted, notify
from nearkin.memory.calibration import Misses, Precedents
from nearkin.memory.cases import Cases, Own
from nearkin.memory.distances import PlainDistance
from nearkin.memory.history import ID, History
from nearkin.memory.learned import Distance, LearnedDistance
from nearkin.memory.method import Method, Wishes
from nearkin.memory.quality import Quality
from nearkin.memory.reasoner import Reasoner
from nearkin.memory.reasons import Reasons
from nearkin.memory.routing import Routing
from nearkin.search import Points
from nearkin.tables.ids import trimmed


@dataclass(frozen=True, eq=False)
class Model:
    history: History
    distance: Distance
    method: Method
    wishes: Wishes
    chosen: tuple[str, ...]  # the settings that leave-one-out chose
    precedents: Precedents
    misses: Misses | None
    routing: Routing | None
    quality: Quality | None
    built: Reasoner | None = None

    @cached_property
    def reasoner(self) -> Reasoner:
        """It takes longer to build than a file does to read, and adding, forgetting and saving need none."""
        return self.built or reasoner_of(self.history, self.distance, self.method)

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons.of(self.history, self.reasoner)

    def extended(self, history: History, *, is_checked: bool) -> Self:
        """This model for a history that has further rows."""
        old, before = len(self.history), self.built or vars(self).get("reasoner")
        distance = self.distance.covering(history.fields, history.classes)
        placed = distance.place(history.coordinates(np.arange(old, len(history))))
        if history.id is not None:
            stored = before.cases if before else _namesakes(history, old, distance)
            _check_repeats(stored.own_rows(placed, history.rows[ID].slice(old)), is_checked)
        reasoner = None
        if before and history.places_alike(self.history):  # unless a new category has moved the others' codes
            index = before.index.extended(distance.terms, placed)
            cases = history.cases(index.points).following(before.cases)
            reasoner = Reasoner(cases, distance, before.method, len(history.classes), index)
        return replace(self, history=history, distance=distance, built=reasoner)._dated()

    def lessened(self, history: History) -> Self:
        return self if history is self.history else self.holding(history)._dated()

    def holding(self, history: History) -> Self:
        """This model for a history that has lost rows, with no trace of what only they held."""
        distance = self.distance.covering(history.fields, history.classes).without_traces(history.coordinates())
        quality = self.quality and self.quality.about(history.classes)
        return replace(self, history=history, distance=distance, quality=quality, built=None)

    def settings(self) -> dict[str, Any]:
        return {
            **self.history.settings(),
            "method": asdict(self.method),
            "learned": self.distance.settings(),
            "wishes": asdict(self.wishes),
            "chosen": self.chosen,
            "precedents": asdict(self.precedents),
            "misses": self.misses and asdict(self.misses),
            "routing": self.routing and asdict(self.routing),
            "quality": self.quality and asdict(self.quality),
        }

    @classmethod
    def restore(cls, settings: dict[str, Any], rows: pl.DataFrame) -> Self:
        history, method = History.restore(settings, rows).compact(), Method(**settings["method"])
        distance: Distance = PlainDistance(method.distance, history.fields)
        if method.distance == LearnedDistance.name:
            distance = LearnedDistance.restore(settings["learned"], history.fields, history.classes)
        if not all(0 <= number < np.inf for term in distance.terms for number in term[:4]):
            raise ValueError("kernels need every cost to be a number from 0 up")
        return cls(
            history,
            distance,
            method,
            Wishes(**settings["wishes"]),
            tuple(settings["chosen"]),
            Precedents(**settings["precedents"]),
            settings["misses"] and Misses(**settings["misses"]),
            settings["routing"] and Routing(**settings["routing"]),
            settings["quality"] and Quality(**settings["quality"]),
        )

    def _dated(self) -> Self:
        return replace(self, quality=self.quality and replace(self.quality, is_dated=True))


def reasoner_of(history: History, distance: Distance, method: Method) -> Reasoner:
    return Reasoner(
        history.cases(Points.of(history.placed(distance), reusing=True)), distance, method, len(history.classes)
    )


def _namesakes(history: History, old: int, distance: Distance) -> Cases:
    """Those of the first rows that share an id with a later one. They spare placing all, just to add and save."""
    ids = trimmed(history.rows[ID])
    some = replace(history, rows=history.rows.head(old).filter(ids.head(old).is_in(ids.slice(old).implode())))
    return some.cases(Points.of(some.placed(distance)))


def _check_repeats(own: Own, is_checked: bool) -> None:
    """One customer may well do the same twice. That all rows repeat means that a table was added before."""
    if repeats := int((own.last > own.first).sum()):
        rows = counted(repeats, "row")
        if repeats == len(own.first) and not is_checked:
            raise NearkinError(
                f"The memory already has {'this row' if repeats == 1 else f'these {rows}'}, by id and fields. "
                "Nothing was added. To correct an outcome, first forget its id."
            )
        notify(f"The memory already had {rows} of these, by id and fields. Both copies now vote.")
