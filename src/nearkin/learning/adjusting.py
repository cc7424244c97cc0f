"""Fit the adjustments of comparables.

The additive model's effects hold across the whole history. Between neighbors, who share much that the
model cannot see, other slopes do better. One Gauss-Newton step on the leave-one-out error finds them.
"""

import numpy as np

from nearkin.arrays import Floats, Integers
from nearkin.learning.descent import HUBER
from nearkin.learning.effects import Effects
from nearkin.learning.space import Adjustment

STIFFNESS = 2.0  # of the additive model's priors
ANCHOR = 0.25  # they pull toward this share of its own effects
STRIP = 500  # rows that are worked on at a time, so that they stay in the processor's cache


def fit_adjustments(
    model: Effects,
    adjustment: Adjustment,
    start: Floats,
    amounts: Floats,
    rows: Integers,
    neighbors: Integers,
    totals: Floats,
) -> Floats:
    """A value for each slot, improved from `start` on how well some rows' neighbors estimate them."""
    if not len(rows):
        return start
    together = np.minimum(rows, neighbors.min(axis=1)).argsort(kind="stable")  # rows that share a neighbor share many
    rows, strips = rows[together], [slice(first, first + STRIP) for first in range(0, len(rows), STRIP)]
    scores, estimates, members, weights = model.design.times(start[:, None])[:, 0], np.empty(len(rows)), [], []
    for strip in strips:
        own, near, far = rows[strip], neighbors[together[strip]], totals[together[strip]]
        shares = np.exp(far[:, :1] - far)
        shares /= shares.sum(axis=1, keepdims=True)
        adjusted, slopes = adjustment.with_slopes(amounts[near], scores[own, None] - scores[near])
        estimates[strip], slopes = np.vecdot(shares, adjusted), shares * slopes
        members.append(np.column_stack([own, near]))
        weights.append(np.column_stack([slopes.sum(axis=1), -slopes]))
    # In logs, errors count halfway between their size and their share of the estimate.
    units = np.sqrt(estimates) if adjustment.in_logs else np.ones(len(rows))
    errors = (amounts[rows] - estimates) / units
    if not (usual := np.abs(errors).mean()) > 1e-12 * np.abs(amounts[rows] / units).mean():
        return start
    errors, units = errors / usual, units * usual
    trust = HUBER / np.maximum(np.abs(errors), HUBER)
    roots = np.sqrt(trust / np.mean((trust * errors) ** 2))
    hessian = STIFFNESS * _precision(model)
    gradient = hessian @ start * (ANCHOR - 1) / model.spread
    for strip, its_members, its_weights in zip(strips, members, weights, strict=True):
        derivatives = model.design.blend(
            its_members, its_weights * (roots[strip] / units[strip] * model.spread)[:, None]
        )
        gradient += (roots[strip] * errors[strip]) @ derivatives
        hessian += derivatives.T @ derivatives
    return start + np.linalg.solve(hessian, gradient) * model.spread


def _precision(model: Effects) -> Floats:
    precision: Floats = np.eye(len(model.fit.effects)) / model.fit.variances[-1]  # that of the rules
    for span, penalty, variance in zip(model.spans, model.penalties, model.fit.variances, strict=False):
        precision[span, span] = penalty / variance
    return precision
