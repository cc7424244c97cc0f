"""The columns of `neighbors`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.errors import NearkinError
from nearkin.memory.listing import count_rows, list_rows
from nearkin.memory.questions import Questions
from nearkin.memory.reasoner import Reasoner
from nearkin.memory.votes import strengths
from nearkin.search import Nearest

MOST_LINES = 100_000_000


class _Block(NamedTuple):
    queries: Integers
    sizes: Integers
    rows: Integers
    distances: Floats
    weights: Floats


def neighbor_columns(
    questions: Questions, reasoner: Reasoner, k: int | None, by_field: bool
) -> tuple[Integers, list[pl.Series]]:
    """Each line's question, and its columns. With no k, the lines are the rows that had a say."""
    history, cases = questions.history, reasoner.cases
    blocks = _search(questions, reasoner, k)
    sizes = np.zeros(len(questions), np.int64)
    for block in blocks:
        sizes[block.queries] = block.sizes
    starts = starts_of(sizes)
    rows, distances, weights = np.empty(starts[-1], np.int64), np.empty(starts[-1]), np.empty(starts[-1])
    for block in blocks:
        shifts = starts[block.queries] - starts_of(block.sizes)[:-1]
        lines = np.arange(len(block.rows)) + shifts.repeat(block.sizes)
        rows[lines], distances[lines], weights[lines] = block.rows, block.distances, block.weights
    asked = np.arange(len(sizes)).repeat(sizes)
    columns = [
        pl.Series("rank", np.arange(1, len(rows) + 1) - starts[asked]),
        history.names[rows].alias("neighbor"),
        pl.Series("distance", distances),
        pl.Series("weight", weights),
    ]
    if history.target:
        columns.append(history.target.shown(cases.outcomes[rows]).alias("outcome"))
    if by_field:
        parts = reasoner.distance.by_field(questions.coordinates.take(asked, axis=0), cases.coordinates(rows))
        columns += [pl.Series(f"d_{name}", parts[name]) for name in history.columns if name in parts]
    return asked, columns


def nearest_names(questions: Questions, reasoner: Reasoner, count: int) -> list[pl.Series]:
    """The names of each question's nearest rows, a column for each rank."""
    rows = np.full((min(count, len(reasoner.cases)), len(questions)), np.nan)
    for block in _search(questions, reasoner, count):
        ranks = np.arange(len(block.rows)) - starts_of(block.sizes)[:-1].repeat(block.sizes)
        rows[ranks, block.queries.repeat(block.sizes)] = block.rows
    places = (pl.Series(some, nan_to_null=True).cast(pl.UInt32) for some in rows)
    return [
        questions.history.names.gather(some).alias(f"neighbor_{rank}") for rank, some in enumerate(places, 1)
    ]


def _search(questions: Questions, reasoner: Reasoner, k: int | None) -> list[_Block]:
    roster, own, counts = reasoner.cases.roster, questions.own, list[int]()
    most = min(k or len(reasoner.cases), len(reasoner.cases))
    _check_size(len(questions) * min(k or reasoner.method.k, most))

    def list_block(nearest: Nearest) -> _Block:
        if k is None:
            counts.append(int(count_rows(nearest).sum()))
            _check_size(sum(counts))
        sizes, rows, entries = list_rows(nearest, roster, own, most)
        if k is None:
            distances, weights = (values[entries] for values in reasoner.weigh(nearest))
        else:
            distances = reasoner.distance.of_totals(nearest.totals[entries])
            weights = strengths(reasoner.method.combine, distances)
        queries = np.arange(len(sizes)).repeat(sizes)
        weights /= np.bincount(queries, weights)[queries]
        return _Block(nearest.queries, sizes, rows, distances, weights)

    return reasoner.search(questions.coordinates, own, k or reasoner.method.k, list_block)


def _check_size(lines: int) -> None:
    if lines > MOST_LINES:
        raise NearkinError(
            f"The list of neighbors would pass {MOST_LINES:,} lines. Give a small k, or ask about fewer rows."
        )
