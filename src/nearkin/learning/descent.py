"""Weigh the axes of a space by gradient descent on the leave-one-out loss of the kernel vote.

Searching costs far more than a step. So each round finds the neighbors of some rows under the weights so
far, and many steps are then taken on those neighbors and on the last few rounds'.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers, Singles
from nearkin.learning.peers import Peers
from nearkin.learning.space import Adjustment
from nearkin.search import Terms

BATCHES, BATCH = 4, 128  # each round searches for so many batches of so many rows
STEPS = 28  # in each round
KEPT_ROUNDS = 3
RATE = 0.08  # of the log weights; their common scale moves at half of it, and the adjustments' at a fifth
FURTHER_PACE = 0.6
PENALTY = 3.0  # pulls the relative log weights toward their start, as hard as so many rows
HUBER = 3.0  # errors beyond this many mean absolute errors pull no harder
LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows in a space, and the weights to start from. The axes of one group share a weight."""

    stored: Floats
    asked: Floats  # the same rows, as they would look had the effects been fitted without them
    terms: Terms  # at weight 1
    groups: Integers
    start: Floats
    is_fixed: Flags
    outcomes: Floats
    classes: int
    adjustment: Adjustment | None  # which goes by the last axis
    k: int
    holds: Flags | None = None  # row x code, where a row can have several

    @cached_property
    def rates(self) -> Floats:
        if self.holds is None:
            return np.bincount(self.outcomes.astype(np.int64)) / len(self.outcomes)
        return np.asarray(self.holds.mean(axis=0))


class Weights(NamedTuple):
    by_group: Floats
    prior: float
    strength: float  # the share of the additive model's gap by which amounts are best adjusted


class _Batch(NamedTuple):
    truth: Floats  # the amount, or the base rate of the true class
    costs: Singles  # (row, neighbor) x axis
    values: Floats  # row x neighbor: its amount, or whether it has the true class
    gaps: Floats
    absent: tuple[Integers, ...]  # the places that have no neighbor


class _Adam:
    """Kingma and Ba's method."""

    def __init__(self, start: Floats, rates: Floats) -> None:
        self.values, self._rates, self._steps = start.copy(), rates, 0
        self._mean, self._square = np.zeros_like(start), np.zeros_like(start)

    def step(self, gradient: Floats, pace: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        size = np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-8
        self.values -= pace * self._rates * self._mean / (1 - 0.9**self._steps) / size


def descend(problem: Problem, rounds: int, earlier: Weights | None) -> Weights:
    """Go on from `earlier` weights at a slower pace, or begin at the problem's own start."""
    rows, random = len(problem.outcomes), np.random.default_rng(int(earlier is not None))
    peers, start = Peers(problem.stored, problem.asked, problem.k), np.log(np.maximum(problem.start, 1e-12))
    # The parameters are the relative log weights, their log scale, the prior's log and the strength.
    first, rates = np.append(start, [0, 0, 1]), RATE * np.append(np.ones(len(start)), [0.5, 1, 0.2])
    if earlier:
        logs = np.log(np.maximum(earlier.by_group, 1e-12))
        scale = np.median(logs - start)
        first, rates = (np.append(logs - scale, [scale, np.log(earlier.prior), earlier.strength]), rates * FURTHER_PACE)
    adam = _Adam(first, rates)

    def current() -> Weights:
        learned = np.exp(adam.values[:-3] + adam.values[-3])
        return Weights(np.where(problem.is_fixed, problem.start, learned), np.exp(adam.values[-2]), adam.values[-1])

    order, batches, usual_error = (np.resize(random.permutation(rows), (rounds, min(rows, BATCHES * BATCH))), [], None)
    for number, asked in enumerate(order):
        asked, neighbors, totals = peers.find(problem.terms.times(current().by_group[problem.groups]), asked)
        if not len(asked):
            continue
        parts = np.array_split(np.arange(len(asked)), max(1, len(asked) // BATCH))
        batches += [_batch(problem, asked[part], neighbors[part], totals[part]) for part in parts]
        batches = batches[-KEPT_ROUNDS * len(parts) :]
        for step, chosen in enumerate(np.resize(random.permutation(len(batches)), STEPS), number * STEPS):
            by_weight, by_prior, by_strength, usual_error = _gradient(problem, batches[chosen], current(), usual_error)
            pulled = by_weight + PENALTY * (adam.values[:-3] - start) / rows
            pace = min(1, 2 * (1 - step / (rounds * STEPS)))
            adam.step(np.append(pulled, [by_weight.sum(), by_prior, by_strength]), pace)
    return current()


def _batch(problem: Problem, rows: Integers, neighbors: Integers, totals: Floats) -> _Batch:
    costs = problem.terms.costs(problem.asked, rows.repeat(neighbors.shape[1]), problem.stored, neighbors.ravel())
    truth, values = problem.outcomes[rows], problem.outcomes[neighbors]
    if problem.holds is not None:  # one of its codes, drawn by lot, stands for each row
        codes = (problem.holds[rows] * np.random.default_rng(rows).random(problem.holds[rows].shape)).argmax(axis=1)
        truth, values = problem.rates[codes], problem.holds[neighbors, codes[:, None]].astype(np.float64)
    elif problem.classes:
        truth, values = problem.rates[truth.astype(np.int64)], (values == truth[:, None]).astype(np.float64)
    gaps = problem.asked[rows, -1:] - problem.stored[neighbors, -1]
    singles = np.minimum(costs, 1e15, out=np.empty(costs.shape, np.float32))
    return _Batch(truth, singles, values, gaps, np.isinf(totals).nonzero())


def _gradient(
    problem: Problem, batch: _Batch, weights: Weights, usual_error: float | None
) -> tuple[Floats, float, float, float | None]:
    """The derivatives of a batch's mean loss by the log weights, the prior's log and the strength.

    Errors in amounts are measured against their running mean, which is returned too.
    """
    values, rows, slopes = batch.values, np.arange(len(batch.truth)), np.zeros(1)
    distances = (batch.costs @ weights.by_group[problem.groups].astype(np.float32)).reshape(values.shape)
    distances[batch.absent] = np.inf
    nearest = distances.argmin(axis=1)
    votes, prior = np.exp(distances[rows, nearest, None] - distances), weights.prior * bool(problem.classes)
    totals = votes.sum(axis=1, dtype=np.float64) + prior
    shares, prior_shares = votes / totals[:, None], prior / totals
    if problem.adjustment:
        values, slopes = problem.adjustment.with_slopes(values, weights.strength * batch.gaps)
        slopes *= batch.gaps
    predictions = np.einsum("rn,rn->r", shares, values) + prior_shares * batch.truth
    if problem.classes:
        by_prediction = -1 / (predictions + LEAST_CHANCE) / len(rows)
    else:
        errors = predictions - batch.truth
        now = float(np.abs(errors).mean()) + 1e-300
        usual_error = now if usual_error is None else 0.9 * usual_error + 0.1 * now
        by_prediction = np.clip(errors / usual_error, -HUBER, HUBER) / (2 * usual_error * len(rows))
    pulls = shares * by_prediction[:, None]
    by_distance = pulls * (predictions[:, None] - values)
    by_distance[rows, nearest] -= by_distance.sum(axis=1)  # votes are relative to the nearest
    by_axis = by_distance.astype(np.float32).ravel() @ batch.costs
    by_weight = np.bincount(problem.groups, by_axis) * weights.by_group * ~problem.is_fixed
    by_prior = by_prediction @ (prior_shares * (batch.truth - predictions))
    return by_weight, float(by_prior), float((pulls * slopes).sum()), usual_error
