"""From a sample's coordinates and outcomes to a space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats, Integers
from nearkin.learning.adjusting import fit_adjustments
from nearkin.learning.bases import Curve, Shape
from nearkin.learning.descent import Problem, Weights, descend
from nearkin.learning.effects import Effects
from nearkin.learning.peers import Peers
from nearkin.learning.space import AS_GIVEN, OVERALL, PLAIN, Adjustment, Axis, Space
from nearkin.search import Term, Terms

EFFECT_AXES, OVERALL_AXES = 2, 8  # with many classes, effects are reduced to their leading directions
START_TOTAL = {"class": 3.0, "number": 6.0}  # the first weights sum to this, mostly in proportion to the effects
EVEN_SHARE = 0.1
EFFECT_SHARE = 0.7
BLIND_START = 3.0  # a measure that can have no effect, as a vector cannot, starts as so many average columns
BLANK_GAP = 1.0  # about the usual gap between two plain positions
ADJUSTMENT_LIMIT = 1.5  # in standard deviations of the target or its log
MOST_PEERS = 100  # more neighbors than this change the weights little
IDLE_SHARE = 0.5  # of an even share of the distance; a column below it is idle, unless it has an effect
FAINT_SHARE = 0.4  # of the middling column's part of the distance
LEAST_EVIDENCE = 1.0
FIRST_ROUNDS, FURTHER_ROUNDS = 6, 6  # of the descent
PAIRS = 1000


class Column(NamedTuple):
    """One of the fields' own coordinates, and what the user has settled about it."""

    term: Term
    shape: Shape
    keeps_term: bool  # its plain difference is that of its own term
    weight: float | None  # and has this weight, with no difference in effect
    follows: bool = False  # or that of the column before
    is_hint: bool = False  # it may go altogether


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to learn from, in a random order."""

    coordinates: Floats
    columns: Sequence[Column]
    outcomes: Floats
    classes: int
    k: int
    adjust: bool
    holds: Flags | None = None  # row x code, in the place of outcomes where a row can have several

    @property
    def shapes(self) -> list[Shape]:
        return [column.shape for column in self.columns]


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the descent found. Its weights are, for each column, the plain one and that of the effect."""

    model: Effects
    weights: Weights  # and last, the overall one
    is_idle: Flags  # by column
    is_faint: Flags  # by group: a hint's difference, or the lesser of any column's two, that is not worth searching by


def study(sample: Sample) -> Lesson:
    """Fit the effects, and weigh the axes."""
    return _weigh(sample, _fit(sample, None), None, FIRST_ROUNDS)


def study_further(lesson: Lesson, sample: Sample, kept: Integers) -> Lesson:
    """Fit the effects anew on a sample that has the `kept` columns, and go on from a lesson's weights."""
    by_group = lesson.weights.by_group
    weights = lesson.weights._replace(by_group=np.append(by_group[:-1].reshape(-1, 2)[kept], by_group[-1]))
    return _weigh(sample, _fit(sample, lesson.model if sample.outcomes.min() > 0 else None), weights, FURTHER_ROUNDS)


def _fit(sample: Sample, earlier: Effects | None) -> Effects:
    return Effects.of(
        sample.coordinates, sample.shapes, sample.outcomes, sample.classes, earlier, sample.holds
    ).with_found_rules()


def _weigh(sample: Sample, model: Effects, earlier: Weights | None, rounds: int) -> Lesson:
    space, groups = _unweighted(sample, model)
    stored, asked = _placed(sample, model, space)
    fixed = [column.weight for column in sample.columns]
    is_fixed = np.append(np.repeat([weight is not None for weight in fixed], 2), False)
    pairs = np.arange(min(PAIRS, len(stored)))
    costs = space.terms.costs(stored, pairs, stored, np.roll(pairs, 1))
    # All pairs of wide vectors lie about equally far apart, so only the spread of a measure tells rows apart.
    has_measure = np.array([term.measure is not None for term in space.terms])
    spreads = np.where(has_measure, costs.std(axis=0), costs.mean(axis=0))
    usual = _first_weights(sample, model, groups)
    usual[groups[has_measure]] /= np.where(spreads > 0, spreads, 1)[has_measure]
    usual[:-1:2][is_fixed[:-1:2]] = [weight for weight in fixed if weight is not None]
    k, outcomes = min(sample.k, MOST_PEERS), sample.outcomes
    problem = Problem(
        stored, asked, space.terms, groups, usual, is_fixed, outcomes, sample.classes, space.adjustment, k, sample.holds
    )
    weights = descend(problem, rounds, earlier)

    by_group = np.bincount(groups, spreads * weights.by_group[groups])[:-1].reshape(-1, 2)
    parts, is_hint = by_group.sum(axis=1), np.array([column.is_hint for column in sample.columns])
    counted = parts[(parts > 0) & ~is_hint] if parts[~is_hint].any() else parts
    is_faint = (by_group < FAINT_SHARE * np.median(counted)) & ((by_group < by_group[:, ::-1]) | is_hint[:, None])
    has_evidence = model.evidence() >= LEAST_EVIDENCE * model.targets.shape[1]
    is_idle = (parts < IDLE_SHARE * counted.mean()) & ~has_evidence
    is_idle[[condition.column for rule in model.rules for condition in rule]] = False
    return Lesson(model, weights, is_idle, np.append(is_faint, False) & ~is_fixed)


def make_space(lesson: Lesson, sample: Sample, adjusted_on: int) -> Space:
    """The space of a lesson. Adjustments are fitted on so many of the sample's rows."""
    model, weights = lesson.model, lesson.weights
    space, groups = _unweighted(sample, model)
    terms = space.terms.times(weights.by_group[groups])
    axes = [axis._replace(term=term) for axis, term in zip(space.axes, terms, strict=True)]
    space = replace(space, axes=list(compress(axes, ~lesson.is_faint[groups])))
    tables = space.tables.copy()
    if space.adjustment:
        peers = Peers(*_placed(sample, model, space), min(sample.k, MOST_PEERS))
        rows, neighbors, totals = peers.find(space.terms, np.arange(min(adjusted_on, len(sample.outcomes))))
        start = tables[:, -1] * weights.strength
        tables[:, -1] = fit_adjustments(model, space.adjustment, start, sample.outcomes, rows, neighbors, totals)
    return replace(space, tables=tables, prior=float(weights.prior) if sample.classes else 0.0)


def effects_by_class(model: Effects, classes: int) -> Floats:
    return np.hstack([-model.centered, model.centered]) if model.centered.shape[1] < classes else model.centered


def _unweighted(sample: Sample, model: Effects) -> tuple[Space, Integers]:
    """A space in which every term has weight 1, and the group of each of its axes."""
    directions = max(sample.classes - (sample.holds is None), 1)
    tables = np.zeros((len(model.centered), 1 + min(EFFECT_AXES, directions)))
    axes, groups, leader = [], [], 0
    for place, (column, basis, span) in enumerate(zip(sample.columns, model.bases, model.spans, strict=True)):
        values, slots = sample.coordinates[:, place], len(basis) - 1
        if column.term.weight or not column.is_hint:
            if isinstance(basis, Curve) and not column.keeps_term:
                tables[span, PLAIN] = np.append(np.mean(basis.trends(values), axis=0), 0)
                axes.append(Axis(place, PLAIN, Term(blank=BLANK_GAP)))
            else:
                axes.append(Axis(place, AS_GIVEN, _with_usual_blank(sample, place)))
            groups.append(2 * (leader := leader if column.follows else place))
        # With only two values, the difference in effect would repeat the plain one.
        if column.weight is None and slots + (basis.positions(values) == slots).any() > 2:
            tables[span, 1:] = model.centered[span] @ _leading(model.scatter(place), tables.shape[1] - 1)
            axes += [Axis(place, table, Term()) for table in range(1, tables.shape[1])]
            groups += [2 * place + 1] * (tables.shape[1] - 1)
    scores = model.design.times(model.centered)
    overall = model.centered @ _leading(np.atleast_2d(np.cov(scores.T)), min(OVERALL_AXES, directions))
    axes += [Axis(OVERALL, tables.shape[1] + table, Term()) for table in range(overall.shape[1])]
    tables, adjustment = np.hstack([tables, overall]), None
    if sample.adjust:
        axes.append(Axis(OVERALL, tables.shape[1], Term(weight=0)))
        tables = np.hstack([tables, model.centered * model.spread])
        adjustment = Adjustment(model.in_logs, ADJUSTMENT_LIMIT * model.spread)
    groups += [2 * len(sample.columns)] * (len(axes) - len(groups))
    space = Space(model.bases, model.rules, tables, axes, effects_by_class(model, sample.classes), 0.0, adjustment)
    return space, np.array(groups)


def _with_usual_blank(sample: Sample, place: int) -> Term:
    """A column's own term. Unless the user set its weight, a blank is no nearer than rows usually are."""
    column, rows = sample.columns[place], np.arange(min(PAIRS, len(sample.outcomes)))
    if column.term.measure is None or column.weight is not None:
        return column.term
    terms = Terms.of(one.term._replace(blank=np.nan) for one in sample.columns)
    costs = terms.measured(place, sample.coordinates, rows, sample.coordinates, np.roll(rows, 1))
    usual = costs[~np.isnan(costs)]
    return column.term._replace(blank=max(column.term.blank, usual.mean()) if len(usual) else column.term.blank)


def _leading(covariance: Floats, count: int) -> Floats:
    return np.linalg.eigh(covariance)[1][:, : -count - 1 : -1]


def _placed(sample: Sample, model: Effects, space: Space) -> tuple[Floats, Floats]:
    """The sample's rows in a space; and again with totals that owe nothing to their own outcomes.

    Without that, the total would look surer than it is, and get too much weight.
    """
    stored = space.place_design(sample.coordinates, model.design)
    totals = [place for place, axis in enumerate(space.axes) if axis.column == OVERALL]
    mixing = np.linalg.lstsq(model.centered, space.tables[:, [space.axes[place].table for place in totals]])[0]
    asked = stored.copy()
    asked[:, totals] = model.unseen_scores @ mixing
    return stored, asked


def _first_weights(sample: Sample, model: Effects, groups: Integers) -> Floats:
    is_blind = np.array([one.shape is Shape.NONE and one.term.measure is not None for one in sample.columns])
    sizes = np.where(is_blind, BLIND_START * model.sizes.mean(), model.sizes)
    shares = (1 - EVEN_SHARE) * sizes / sizes.sum() + EVEN_SHARE / len(sizes)
    weights = START_TOTAL["class" if sample.classes else "number"] * shares
    has_effect = np.isin(2 * np.arange(len(weights)) + 1, groups)
    # Effects are weighed in units of their own prior spread, so that a weak one starts no weaker again.
    of_effects = EFFECT_SHARE * weights / np.sqrt(model.fit.variances[: len(weights)])
    return np.append(np.column_stack([weights / (1 + has_effect), of_effects]), 1.0)
