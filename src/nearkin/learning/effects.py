"""The additive model of some rows' outcomes, with its rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.learning.additive import Fit, inverse_of, refine, unseen_scores
from nearkin.learning.bases import Basis, Shape, basis_of
from nearkin.learning.design import Design, slot_edges
from nearkin.learning.rules import Rule, RuleFinder

MOST_LOGISTIC = 8  # classes, each with a Hessian of its own; more share one, by least squares
LEVEL_SLOTS, FEWEST_LEVELS, MOST_LEVELS = 1500, 15, 100  # for all categories together, and for each
CURVE_QUANTILES, FEWEST_QUANTILES, MOST_QUANTILES = 400, 4, 12  # likewise for numbers; each gives up to two knots
GLANCE = 500  # rows show whether a number has many values
RULE_ROUNDS = 3
FIRST_STEPS, LATER_STEPS = 5, 2
RULE_VARIANCE = {True: 1.0, False: 0.05}  # rules were chosen for being strong, so they start freer than slots


@dataclass(frozen=True, eq=False)
class Effects:
    """A fitted model, and the rows that it was fitted on."""

    coordinates: Floats
    bases: Sequence[Basis]
    penalties: Sequence[Floats]  # for each basis, the inverse of its prior
    rules: Sequence[Rule]
    design: Design
    targets: Floats
    fit: Fit
    in_logs: bool = False
    spread: float = 1.0  # of the target or its log, which is the unit of the effects

    @classmethod
    def of(
        cls,
        coordinates: Floats,
        shapes: Sequence[Shape],
        outcomes: Floats,
        classes: int,
        earlier: Effects | None = None,
        holds: Flags | None = None,
    ) -> Effects:
        """The model without rules. An amount is modeled in logs if that suits it, or as it was `earlier`."""
        most = np.clip(LEVEL_SLOTS // max(shapes.count(Shape.LEVELS), 1), FEWEST_LEVELS, MOST_LEVELS)
        columns = np.array(coordinates.T, order="C")
        fine = sum(
            shape is Shape.CURVE and len(np.unique(values[:GLANCE])) > 2 * MOST_QUANTILES
            for shape, values in zip(shapes, columns, strict=True)
        )
        quantiles = np.clip(CURVE_QUANTILES // max(fine, 1), FEWEST_QUANTILES, MOST_QUANTILES)
        bases = [basis_of(shape, values, quantiles, most) for shape, values in zip(shapes, columns, strict=True)]
        penalties = [inverse_of(basis.prior(values)) for basis, values in zip(bases, columns, strict=True)]
        design, logistic = Design.of(bases, (), coordinates), 0 < classes <= MOST_LOGISTIC

        def begun(targets: Floats, in_logs: bool = False, spread: float = 1.0) -> Effects:
            return cls(
                coordinates, bases, penalties, (), design, targets, Fit.start(targets, logistic), in_logs, spread
            )

        if classes:
            targets = np.array(outcomes[:, None] == np.arange(classes == 2, classes) if holds is None else holds, float)
            return begun(targets if logistic else _standardized(targets)[0]).refined(FIRST_STEPS)
        tries = []
        for in_logs in (earlier.in_logs,) if earlier else (False, True) if outcomes.min() > 0 else (False,):
            targets, spread = _standardized((np.log(outcomes) if in_logs else outcomes)[:, None])
            tries.append(begun(targets, in_logs, float(spread[0])).refined(LATER_STEPS))
        return min(tries, key=lambda model: model._misfit(outcomes)).refined(FIRST_STEPS - LATER_STEPS)

    def refined(self, steps: int) -> Self:
        penalties = [*self.penalties, *[np.eye(len(self.rules))] * bool(self.rules)]
        return replace(self, fit=refine(self.fit, self.design, penalties, self.targets, steps))

    def with_rules(self, added: Sequence[Rule]) -> Self:
        if not added:
            return self
        rules, fit = [*self.rules, *added], self.fit
        if not self.rules:
            fit = replace(fit, variances=np.append(fit.variances, RULE_VARIANCE[fit.logistic]))
        design = self.design.with_rules(added, self.coordinates)
        return replace(self, rules=rules, design=design, fit=fit).refined(LATER_STEPS + fit.logistic)

    def with_found_rules(self) -> Self:
        if self.targets.shape[1] > MOST_LOGISTIC:
            return self
        model, finder = self, RuleFinder(self.coordinates, self.bases)
        leading = np.argsort(-self.sizes, kind="stable")
        for _ in range(RULE_ROUNDS):
            if not (found := finder.find(model.rules, leading, *model._residuals)):
                break
            model = model.with_rules(found)
        return model

    @cached_property
    def spans(self) -> list[slice]:
        """The slots of each coordinate."""
        edges = slot_edges(self.bases)
        return list(starmap(slice, pairwise(edges)))

    @cached_property
    def unseen_scores(self) -> Floats:
        return unseen_scores(self.fit, self.design, self.targets)

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        return self.fit.residuals(self.design.times(self.fit.effects), self.targets)

    @cached_property
    def _shares(self) -> Floats:
        """The share of the rows in each slot."""
        rows = len(self.targets)
        return self.design.sums(np.full((rows, 1), 1 / rows))[:, 0]

    @cached_property
    def centered(self) -> Floats:
        """The effects, each coordinate's as differences from its average. The intercept takes up the rest."""
        centered = self.fit.effects.copy()
        for span in self.spans:
            average = self._shares[span] @ centered[span]
            centered[span] -= average
            centered[0] += average
        return centered

    def scatter(self, column: int) -> Floats:
        """The covariance of one coordinate's effects on the outputs."""
        effects = self.centered[self.spans[column]]
        return (effects.T * self._shares[self.spans[column]]) @ effects

    @cached_property
    def sizes(self) -> Floats:
        """How much each coordinate's effect varies among the rows, with that of its rules."""
        squares = np.array([np.trace(self.scatter(column)) for column in range(len(self.bases))])
        for slot, rule in enumerate(self.rules, self.spans[-1].stop):
            variance = np.square(self.fit.effects[slot]).sum() * self._shares[slot] * (1 - self._shares[slot])
            squares[list({condition.column for condition in rule})] += max(variance, 0)
        return np.asarray(np.sqrt(squares) + 1e-12)

    def evidence(self) -> Floats:
        """For each coordinate, about the chi-square of its effects."""
        return self.sizes**2 * self._residuals[1].mean() * len(self.targets)

    def _misfit(self, outcomes: Floats) -> float:
        """Box and Cox's criterion, which compares fits to a target and to its log."""
        jacobian = np.log(outcomes).mean() if self.in_logs else 0.0
        return float(np.log(self.fit.noise) / 2 + np.log(self.spread) + jacobian)


def _standardized(values: Floats) -> tuple[Floats, Floats]:
    size = np.maximum(np.abs(values).max(axis=0), 1e-300)  # keeps the squares finite
    spread = (values / size).std(axis=0)
    spread[spread == 0] = 1
    return (values / size - (values / size).mean(axis=0)) / spread, spread * size
