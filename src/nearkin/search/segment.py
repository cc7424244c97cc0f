"""Some of an index's points, with all that a search among them needs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.search.fairness import Asking, Fair
from nearkin.search.lanes import WIDTH
from nearkin.search.layout import CIRCLE, TALLIED
from nearkin.search.packet import Extras, Shortlists
from nearkin.search.scan import scan
from nearkin.search.shapes import Floors, seats_for_floors
from nearkin.search.sweep import sweep
from nearkin.search.terms import Terms
from nearkin.search.tree import Tree
from nearkin.search.wide import Rough, Wide


@dataclass(frozen=True, eq=False)
class Segment:
    tree: Tree
    roughs: dict[int, Rough]  # by the coordinate of each wide term; with any, the tree is only its leaves
    extras: tuple[Fair, Floors] | None

    @classmethod
    def of(cls, terms: Terms, coordinates: Floats, first_point: int) -> Self:
        """The points from `first_point` on."""
        wides = {column: measure for column, measure in terms.measures.items() if isinstance(measure, Wide)}
        tree, roughs = Tree.of(terms, coordinates, first_point, flat=bool(wides)), {}
        for column, measure in wides.items():
            codes = coordinates[first_point:, column]
            roughs[column] = measure.rough(np.pad(codes, (0, -len(codes) % WIDTH), constant_values=np.nan))
        is_plain = not (wides or terms.guards) and tree.layout.starts[CIRCLE] == tree.layout.starts[TALLIED]
        return cls(tree, roughs, None if is_plain else (Fair.of(terms, coordinates, tree), Floors.of(tree.layout)))

    def shortlist(
        self, terms: Terms, queries: Floats, edges: Integers, k: int, room: int, horizon: float
    ) -> Shortlists:
        if self.extras is None:
            return scan(self.tree, queries, edges, k, room, None)
        fair, floors = self.extras
        extras = Extras(fair, Asking.of(terms, queries, fair, room), floors, seats_for_floors(self.tree.layout))
        if self.roughs:
            return sweep(self.tree, self.roughs, terms, queries, k, room, horizon, extras)
        return scan(self.tree, queries, edges, k, room, extras)
