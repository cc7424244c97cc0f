"""What held-out answers settle (ranges, thresholds, how sharp a vote is), and how good they then are.

Each half of those rows is judged under what the other half settles, so no row judges its own choice.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.memory import coding, metrics, votes
from nearkin.memory.calibration import Misses
from nearkin.memory.history import History
from nearkin.memory.method import Method
from nearkin.memory.quality import Quality
from nearkin.memory.reasoner import Answers, Reasoner
from nearkin.memory.routing import Routing
from nearkin.memory.targets import Codes

SHARPNESSES, PRIORS = (
    (0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0),
    (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
)
LEAST_TO_TUNE, MOST_TO_TUNE = 100, 1500  # rows
USUAL_VOTE = 1.0, 0.05  # the sharpness and the prior of a ridge, where there are too few rows to choose them


class Verdict(NamedTuple):
    method: Method
    quality: Quality
    misses: Misses | None = None
    routing: Routing | None = None


def judge(history: History, final: Reasoner, answers: Answers, outcomes: Floats) -> Verdict:
    if isinstance(history.target, Codes):
        return _judge_codes(history, final, answers, history.target.holds(outcomes))
    if history.classes and final.method.combine == "ridge":
        final, answers = _sharpened(final, answers, outcomes)
    answers, outcomes = answers.of_rows(answers.is_given), outcomes[answers.is_given]
    if len(outcomes) < 2:
        return Verdict(final.method, Quality())
    if history.classes:
        routing = Routing.of(answers.shares.max(axis=1), np.ones(len(outcomes)), 1.0 * (answers.prediction == outcomes))
        return Verdict(final.method, Quality.of(answers, outcomes, None, history, final), routing=routing)
    adjustment = final.distance.adjustment
    is_relative = bool(adjustment and adjustment.in_logs and final.cases.outcomes.min() > 0)
    misses, covered = _in_turn(
        len(outcomes),
        lambda rows: Misses.of(answers.of_rows(rows), outcomes[rows], is_relative),
        lambda misses, rows: misses.covers(answers.of_rows(rows), outcomes[rows]),
    )
    return Verdict(final.method, Quality.of(answers, outcomes, covered, history, final), misses)


def _judge_codes(history: History, final: Reasoner, answers: Answers, truth: Flags) -> Verdict:
    scores, rates = answers.shares, final.base_rates
    threshold, assigned = _in_turn(
        len(truth),
        lambda rows: (
            coding.best_threshold(scores[rows], rates, truth[rows]) if len(truth) >= LEAST_TO_TUNE else coding.THRESHOLD
        ),
        lambda threshold, rows: coding.assign(scores[rows], rates, threshold),
    )
    routing = Routing.of(coding.certainty(scores, assigned), assigned.sum(axis=1), (assigned & truth).sum(axis=1))
    quality = Quality.of_codes(scores, assigned, truth, history.classes, rates)
    return Verdict(replace(final.method, threshold=threshold), quality, routing=routing)


def _sharpened(final: Reasoner, answers: Answers, outcomes: Floats) -> tuple[Reasoner, Answers]:
    """A ridge's bare shares say which class leads, but not how often that comes true."""
    bare, rates = np.nan_to_num(answers.shares), final.base_rates

    def shares(vote: tuple[float, float], rows: slice) -> Floats:
        return votes.with_prior(votes.sharpened(bare[rows], vote[0]), vote[1], rates)

    def choose(rows: slice) -> tuple[float, float]:
        some, truth, losses = bare[rows][:MOST_TO_TUNE], outcomes[rows][:MOST_TO_TUNE].astype(np.int64), {}
        for sharpness in SHARPNESSES if len(outcomes) >= LEAST_TO_TUNE else ():
            own = votes.sharpened(some, sharpness)[np.arange(len(some)), truth]
            for prior in PRIORS:
                chances = (own + prior * rates[truth]) / (some.any(axis=1) + prior)
                losses[sharpness, prior] = -np.log(np.maximum(chances, metrics.LEAST_PROBABILITY**2)).mean().round(12)
        return min(losses, key=losses.__getitem__, default=USUAL_VOTE)

    (sharpness, prior), tuned = _in_turn(len(outcomes), choose, shares)
    final = replace(final, method=replace(final.method, sharpness=sharpness, prior=prior))
    return final, answers._replace(shares=tuned, prediction=tuned.argmax(axis=1).astype(np.float64))


def _in_turn[Choice](
    rows: int, settle: Callable[[slice], Choice], apply: Callable[[Choice, slice], np.ndarray]
) -> tuple[Choice, np.ndarray]:
    """What all the rows settle, and what each half gets under the other's choice."""
    first, second = slice(rows // 2), slice(rows // 2, rows)
    return settle(slice(rows)), np.concatenate([apply(settle(second), first), apply(settle(first), second)])
