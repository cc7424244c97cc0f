"""Compare methods on the same queries. One search serves every k and combination."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearkin.arrays import Floats
from nearkin.memory.metrics import log_losses
from nearkin.memory.reasoner import Queries, Reasoner
from nearkin.search import TIE, Nearest

SAMPLE = 3000  # rows whose leave-one-out loss chooses the method


def choose(rivals: Sequence[Reasoner]) -> Reasoner:
    """The first with the least leave-one-out loss on the first rows of the cases, which they all share."""
    if len(rivals) == 1:
        return rivals[0]
    rows = np.arange(min(SAMPLE, len(rivals[0].cases)))
    losses = compare(rivals, rivals[0].themselves(rows), rivals[0].cases.outcomes[rows])
    return rivals[int(np.argmax(losses <= losses.min() * (1 + TIE)))]


def compare(rivals: Sequence[Reasoner], queries: Queries, outcomes: Floats) -> Floats:
    """The log loss or RMSE of each, over the queries that have an answer."""
    losses = {rival: np.zeros(len(outcomes)) for rival in rivals}
    unit = np.abs(outcomes).max() or 1.0  # keeps squared errors finite

    def score(alike: list[Reasoner], nearest: Nearest) -> None:
        truth, k = outcomes[nearest.queries], None
        for rival in alike:
            if rival.method.k != k:
                nearest = nearest.first(k := rival.method.k)
            weights = rival.weigh(nearest)[1]
            if rival.classes:
                loss = log_losses(rival.class_shares(nearest, weights, queries.own), truth)
            else:
                loss = ((rival.estimates(nearest, weights, queries)[0] - truth) / unit) ** 2
            losses[rival][nearest.queries] = loss

    for is_squared in (False, True):
        if alike := [rival for rival in rivals if rival.distance.is_squared == is_squared]:
            alike.sort(key=lambda rival: -rival.method.k)
            alike[0].search(queries, alike[0].method.k, partial(score, alike))
    means = np.array([np.nansum(loss) / max((~np.isnan(loss)).sum(), 1) for loss in losses.values()])
    return means if rivals[0].classes else np.sqrt(means) * unit
