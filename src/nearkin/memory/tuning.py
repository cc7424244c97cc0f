"""Choose a method by leave-one-out, and judge that choosing on rows that had no part in it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearkin.arrays import Integers, order_by, places_in
from nearkin.fields.field import Fitted
from nearkin.memory import votes
from nearkin.memory.cases import Cases
from nearkin.memory.distances import Distance
from nearkin.memory.method import Method
from nearkin.memory.quality import Quality, log_losses
from nearkin.memory.reasoner import Answers, Reasoner
from nearkin.search import TIE, Index, Nearest

SAMPLE = 3000  # rows whose leave-one-out loss chooses the method
FOLDS = 5
MOST_JUDGED = 5000
ENOUGH_JUDGED = 1000  # a small history has further folds held out in turn, until this many rows are judged
LEAST_TO_JUDGE = 10
NEGLIGIBLE_SHARE = 0.1  # of the rows; holding out less than this leaves no cause to choose again


def tune(
    cases: Cases, fields: Sequence[Fitted], methods: Sequence[Method], classes: int, positive: int | None
) -> tuple[Reasoner, Quality]:
    """The best of the methods on these cases, and the quality to expect of it."""
    order, indexes = shuffled(cases, classes), dict[bool, Index]()

    def reasoner_for(method: Method) -> Reasoner:
        distance = Distance(method.distance, fields)
        if distance.is_squared not in indexes:
            indexes[distance.is_squared] = Index.of(distance.terms, cases.points)
        return Reasoner(cases, distance, method, classes, indexes[distance.is_squared])

    folds = _folds(order)
    judged, answers = [], []
    for fold in folds:
        rest = np.setdiff1d(order, fold, assume_unique=True)
        method = _choose(cases.subset(rest), fields, methods, classes) if len(methods) > 1 else methods[0]
        answers.append(reasoner_for(method).answer(cases.coordinates(fold), cases.themselves(fold)))
        judged.append(fold)
    if len(methods) == 1 or not folds or len(folds[0]) > NEGLIGIBLE_SHARE * len(cases):
        method = _choose(cases.subset(order), fields, methods, classes) if len(methods) > 1 else methods[0]
    return reasoner_for(method), _judge(cases, judged, answers, positive)


def shuffled(cases: Cases, classes: int) -> Integers:
    """The rows in a random order that depends on neither their given order nor the names of the classes."""
    content, outcomes = cases.points.ranks[cases.points.of_row], cases.outcomes
    if classes:
        codes = outcomes.astype(np.int64)
        # Classes are told apart by their rows: how many there are, and where they lie.
        moments = [
            np.bincount(codes[order], content[order] ** float(power))
            for order in [content.argsort()]
            for power in range(3)
        ]
        outcomes = places_in(order_by(*moments))[codes].astype(np.float64)
    canonical = order_by(content, outcomes, cases.roster.ranks)
    return canonical[np.random.default_rng(0).permutation(len(cases))]


def _folds(order: Integers) -> list[Integers]:
    if len(order) < LEAST_TO_JUDGE:
        return []
    folds = [fold[:MOST_JUDGED] for fold in np.array_split(order, FOLDS)]
    return folds[: -(-ENOUGH_JUDGED // len(folds[0]))]


def _judge(cases: Cases, folds: list[Integers], answers: list[Answers], positive: int | None) -> Quality:
    if folds:
        joined, outcomes = (
            Answers(*map(np.concatenate, zip(*answers, strict=True))),
            cases.outcomes[np.concatenate(folds)],
        )
        has_answer = ~np.isnan(joined.shares[:, 0] if joined.shares.size else joined.prediction)
        if has_answer.any():
            kept = Answers(joined.prediction[has_answer], joined.shares[has_answer], joined.tied[has_answer])
            return Quality.of(kept, outcomes[has_answer], np.sort(cases.outcomes), positive)
    return Quality({}, {}, 0)


def _choose(cases: Cases, fields: Sequence[Fitted], methods: Sequence[Method], classes: int) -> Method:
    """The first method with the least loss on the first rows. One search serves every k and combination."""
    rows = np.arange(min(SAMPLE, len(cases)))
    queries, own, tally = cases.coordinates(rows), cases.themselves(rows), cases.tally
    losses = {method: np.zeros(len(rows)) for method in methods}
    unit = np.abs(cases.outcomes).max() or 1.0  # keeps squared errors finite

    def score(rivals: list[Reasoner], nearest: Nearest) -> None:
        asked, k = nearest.queries, None
        for rival in sorted(rivals, key=lambda rival: -rival.method.k):
            if rival.method.k != k:
                nearest = nearest.first(k := rival.method.k)
            weights = rival.weigh(nearest)[1]
            if classes:
                loss = log_losses(
                    votes.class_shares(nearest, weights, tally, own, classes), cases.outcomes[asked]
                )
            else:
                estimates = votes.estimate(nearest, rival.method.combine, weights, tally, own)
                loss = np.nan_to_num((estimates - cases.outcomes[asked]) / unit) ** 2
            losses[rival.method][asked] = loss

    reasoners = [Reasoner(cases, Distance(method.distance, fields), method, classes) for method in methods]
    for is_squared in (False, True):
        if rivals := [one for one in reasoners if one.distance.is_squared == is_squared]:
            rivals[0].search(queries, own, max(rival.method.k for rival in rivals), partial(score, rivals))
    totals = {method: loss.sum() for method, loss in losses.items()}
    return next(method for method in methods if totals[method] <= min(totals.values()) * (1 + TIE))
