"""Compare methods on the same queries. One search serves every k and combination."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.memory.learned import Distance, is_all_prose, prose_total
from nearkin.memory.method import Method
from nearkin.memory.metrics import log_losses
from nearkin.memory.reasoner import Queries, Reasoner
from nearkin.search import TIE, Nearest

REACH_WITHOUT_TEXT = 4.0
SAMPLE = 3000  # rows whose leave-one-out loss chooses the method


def choose(rivals: Sequence[Reasoner]) -> Reasoner:
    """The first with the least leave-one-out loss on the first rows of the cases, which they all share."""
    if len(rivals) == 1:
        return rivals[0]
    cases, classes = rivals[0].cases, rivals[0].classes
    rows = np.arange(min(SAMPLE // (1 + (rivals[0].method.combine == "ridge")), len(cases)))
    truth: Floats | Flags = cases.outcomes[rows]
    if cases.sets is not None or rivals[0].is_sharpened:  # a ridge's shares are not yet probabilities
        truth = np.zeros((len(rows), classes), np.bool_)
        truth[cases.classes_of(rows)] = True
    losses = compare(rivals, rivals[0].themselves(rows), truth)
    return rivals[int(np.argmax(losses <= losses.min() * (1 + TIE)))]


def ridges(method: Method, distance: Distance) -> list[Method]:
    """A ridge at the scale of its texts; and beside other fields, ones that come ever nearer to the kernel."""
    reach = float(distance.of_totals(np.array(prose_total(distance)))) or REACH_WITHOUT_TEXT
    if is_all_prose(distance.fields):
        return [replace(method, reach=reach)]
    nearer = (max(reach, REACH_WITHOUT_TEXT) / 2, 1.0), (1.0, 10.0)
    return [replace(method, reach=one, penalty=penalty) for one, penalty in ((reach, method.penalty), *nearer)]


def compare(rivals: Sequence[Reasoner], queries: Queries, outcomes: Floats | Flags) -> Floats:
    """The log loss or RMSE of each, over the queries that have an answer; against row x code, Brier's score."""
    losses = {rival: np.zeros(len(outcomes)) for rival in rivals}
    unit = float(np.abs(outcomes).max()) or 1.0  # keeps squared errors finite

    def score(alike: list[Reasoner], nearest: Nearest) -> None:
        truth, k = outcomes[nearest.queries].astype(np.float64), None
        for rival in alike:
            if rival.method.k != k:
                nearest = nearest.first(k := rival.method.k)
            weights = rival.weigh(nearest)[1]
            if rival.classes:
                shares = rival.class_shares(nearest, weights, queries.own)
                loss = log_losses(shares, truth) if truth.ndim == 1 else np.square(shares - truth).sum(axis=1)
            else:
                loss = ((rival.estimates(nearest, weights, queries)[0] - truth) / unit) ** 2
            losses[rival][nearest.queries] = loss

    for is_squared in (False, True):
        if alike := [rival for rival in rivals if rival.distance.is_squared == is_squared]:
            alike.sort(key=lambda rival: -rival.method.k)
            alike[0].search(queries, alike[0].method.k, partial(score, alike))
    means = np.array([np.nansum(loss) / max((~np.isnan(loss)).sum(), 1) for loss in losses.values()])
    return means if rivals[0].classes else np.sqrt(means) * unit
