"""A penalized additive model, in which the evidence sets how large each block's effects may be."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from nearkin.arrays import Floats, starts_of
from nearkin.learning.design import Design

FIRST_VARIANCE = {True: 0.05, False: 0.01}  # of a block's effects, in log odds or in standard deviations
FIRST_NOISE = 0.3
POOLING = 0.3  # degrees of freedom with which each block's variance leans on all the others'
LEAST_FROM_OTHERS = 0.05  # the share of its score that even a lone row is taken to owe to the rest
COSTLY, STALE = 800, 0.1  # a Hessian of so many slots serves until the rows' curvatures have moved by this share
SMALL = 32
FREE = 1e-6  # the penalty on the intercept

type Step = tuple[Floats, list[Floats], float]  # the new effects, their covariances, and the squared errors


@dataclass(frozen=True, eq=False)
class Fit:
    """Effects for each slot and output: log odds of each class, or a standardized target."""

    effects: Floats
    variances: Floats  # by block
    noise: float
    logistic: bool
    covariances: Sequence[Floats] = ()  # of the effects: one for each class, or one for all outputs

    @classmethod
    def start(cls, targets: Floats, logistic: bool) -> Self:
        rates = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
        intercept = np.log(rates / (1 - rates)) if logistic else np.zeros_like(rates)
        return cls(intercept[None], np.empty(0), FIRST_NOISE, logistic)

    def residuals(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The slope of each row's log likelihood, and its curvature."""
        if not self.logistic:
            return (targets - scores) / self.noise, np.full(scores.shape, 1 / self.noise)
        chances = 0.5 + 0.5 * np.tanh(scores / 2)
        return targets - chances, chances * (1 - chances)


def refine(fit: Fit, design: Design, penalties: Sequence[Floats], targets: Floats, steps: int) -> Fit:
    """Take Newton steps, and after each set the variances by MacKay's rule. New slots and blocks may follow.

    `penalties` has each block's inverse prior covariance, at a variance of 1.
    """
    edges = 1 + starts_of(np.array([len(penalty) for penalty in penalties]))
    blocks, size, outputs = list(starmap(slice, pairwise(edges))), int(edges[-1]), targets.shape[1]
    effects = np.pad(fit.effects, ((0, size - len(fit.effects)), (0, 0)))
    variances = np.pad(
        fit.variances, (0, len(blocks) - len(fit.variances)), constant_values=FIRST_VARIANCE[fit.logistic]
    )
    penalty = np.diag(np.full(size, FREE))
    step = _Logistic(design, targets, effects) if fit.logistic else _Squares(design, targets)
    for _ in range(steps):
        for block, unit, variance in zip(blocks, penalties, variances, strict=True):
            penalty[block, block] = unit / variance
        effects, inverses, misfit = step(fit, effects, penalty)
        unused = np.mean([np.einsum("ij,ij->i", inverse, penalty) for inverse in inverses], axis=0)
        freedom = np.maximum(np.add.reduceat(1 - unused, edges[:-1]), 0) * outputs + 1e-12
        squares = np.add.reduceat((effects * (penalty @ effects)).sum(axis=1), edges[:-1]) * variances
        variances = (squares + POOLING * squares.sum() / freedom.sum()) / (freedom + POOLING)
        variances = np.clip(variances, 1e-8, 25)
        noise = misfit / max(targets.size - freedom.sum() - outputs, 1)
        fit = Fit(effects, variances, max(float(noise), 1e-6), fit.logistic, inverses)
    return fit


class _Squares:
    """Newton steps for least squares, which need only some sums over the rows."""

    def __init__(self, design: Design, targets: Floats) -> None:
        self._products, self._moments, self._squares = design.products, design.sums(targets), np.square(targets).sum()

    def __call__(self, fit: Fit, effects: Floats, penalty: Floats) -> Step:
        inverse = inverse_of(self._products / fit.noise + penalty)
        effects = effects + inverse @ ((self._moments - self._products @ effects) / fit.noise - penalty @ effects)
        return effects, [inverse], self._squares + (effects * (self._products @ effects - 2 * self._moments)).sum()


class _Logistic:
    """Newton steps for the log odds of each class."""

    def __init__(self, design: Design, targets: Floats, effects: Floats) -> None:
        self._design, self._targets, self._scores = design, targets, design.times(effects)
        self._grams, self._weighed_by = list[Floats](), np.zeros(targets.shape)

    def __call__(self, fit: Fit, effects: Floats, penalty: Floats) -> Step:
        design, (slopes, curvatures) = self._design, fit.residuals(self._scores, self._targets)
        moved = np.abs(curvatures - self._weighed_by).sum(axis=0) >= STALE * curvatures.sum(axis=0)
        if design.size < COSTLY or moved.any():
            self._grams, self._weighed_by = [design.gram(column) for column in curvatures.T], curvatures
        inverses = [inverse_of(gram + penalty) for gram in self._grams]
        gradient = design.sums(slopes) - penalty @ effects
        change = np.stack([inverse @ column for inverse, column in zip(inverses, gradient.T, strict=True)], axis=1)
        moves = design.times(change)
        sizes = _step_sizes(self._scores, moves, self._targets, effects, change, penalty)
        self._scores += sizes * moves
        return effects + sizes * change, inverses, 0.0  # a chance has no noise to estimate


def inverse_of(matrix: Floats) -> Floats:
    """Of a positive definite matrix. A large one goes through matrix products, which is faster than `inv`."""
    if len(matrix) <= 2 * SMALL:
        return np.asarray(np.linalg.inv(matrix), np.float64)
    root = _inverse_root(matrix)
    return np.asarray(root.T @ root)


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, by halves."""
    if (half := len(matrix) // 2) < SMALL:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float64)
    root = np.zeros_like(matrix)
    root[:half, :half] = first = _inverse_root(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    root[half:, half:] = second = _inverse_root(matrix[half:, half:] - below @ below.T)
    root[half:, :half] = -second @ below @ first
    return root


def unseen_scores(fit: Fit, design: Design, targets: Floats) -> Floats:
    """About the score that each row would have got, had it been left out of the fit."""
    scores = design.times(fit.effects)
    slopes, curvatures = fit.residuals(scores, targets)
    variances = np.column_stack([design.variances(covariance) for covariance in fit.covariances])
    return scores - slopes * variances / np.maximum(1 - curvatures * variances, LEAST_FROM_OTHERS)


def _step_sizes(
    scores: Floats, moves: Floats, targets: Floats, effects: Floats, change: Floats, penalty: Floats
) -> Floats:
    """How much of a Newton step to take for each class. A whole one can diverge on a rare class."""
    sizes, costs = np.array([1, 0.5, 0.2]), []
    for size in sizes:
        moved, changed = scores + size * moves, effects + size * change
        misfit = np.maximum(moved, 0) + np.log1p(np.exp(-np.abs(moved))) - targets * moved
        costs.append(misfit.sum(axis=0) + (changed * (penalty @ changed)).sum(axis=0) / 2)
    return np.asarray(sizes.take(np.argmin(costs, axis=0)))
