"""The columns of `neighbors`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, starts_of
from nearkin.errors import check_lines
from nearkin.fields.place import FittedPlace
from nearkin.fields.text import FittedText
from nearkin.memory.learned import LearnedDistance
from nearkin.memory.listing import count_rows, list_rows
from nearkin.memory.questions import Questions
from nearkin.memory.votes import sharpened
from nearkin.search import Nearest

_FEWER_LINES = "Give a small k, or ask about fewer rows."


class Lines(NamedTuple):
    """Neighbors, by question and then nearest first."""

    asked: Integers
    ranks: Integers
    rows: Integers
    distances: Floats
    weights: Floats

    def where(self, kept: Integers) -> Lines:
        return Lines._make(values[kept] for values in self)


class _Block(NamedTuple):
    queries: Integers
    sizes: Integers
    rows: Integers
    distances: Floats
    weights: Floats


def find_lines(questions: Questions, k: int | None) -> Lines:
    """Exactly k neighbors of each question or, with no k, the rows that had a say."""
    blocks, sizes = _search(questions, k), np.zeros(len(questions), np.int64)
    for block in blocks:
        sizes[block.queries] = block.sizes
    starts = starts_of(sizes)
    rows, distances, weights = np.empty(starts[-1], np.int64), np.empty(starts[-1]), np.empty(starts[-1])
    for block in blocks:
        shifts = starts[block.queries] - starts_of(block.sizes)[:-1]
        lines = np.arange(len(block.rows)) + shifts.repeat(block.sizes)
        rows[lines], distances[lines], weights[lines] = block.rows, block.distances, block.weights
    asked = np.arange(len(sizes)).repeat(sizes)
    return Lines(asked, np.arange(1, len(rows) + 1) - starts[asked], rows, distances, weights)


def neighbor_columns(questions: Questions, lines: Lines, by_field: bool) -> list[pl.Series]:
    history, reasoner = questions.model.history, questions.model.reasoner
    columns = [
        pl.Series("rank", lines.ranks),
        history.names[lines.rows].alias("neighbor"),
        pl.Series("distance", lines.distances),
        pl.Series("weight", lines.weights),
    ]
    if history.target:
        columns.append(history.target.shown(reasoner.cases.outcomes[lines.rows]).alias("outcome"))
    adjustments = _adjustments(questions, lines, by_field) if history.target and not history.classes else []
    parts, places = (distance_parts(questions, lines), kilometers(questions, lines)) if by_field else ({}, {})
    texts = [field for field in history.compared if by_field and isinstance(field, FittedText)]
    return [
        *columns,
        *adjustments[:1],
        *(pl.Series(f"d_{name}", part) for name, part in parts.items()),
        *(pl.Series(f"km_{name}", far, nan_to_null=True) for name, far in places.items()),
        *(shared_words(questions, field, lines).alias(f"shared_{field.name}") for field in texts),
        *adjustments[1:],
    ]


def distance_parts(questions: Questions, lines: Lines) -> dict[str, Floats]:
    """Each field's part of each line's distance, in the order of the history's columns."""
    reasoner, points = questions.model.reasoner, questions.model.reasoner.cases.points
    parts = reasoner.distance.by_field(
        questions.queries.placed, lines.asked, points.coordinates, points.of_row[lines.rows], questions.queries.novel
    )
    history = questions.model.history
    of_fields = {field.name: parts.pop(field.name) for field in history.fields}
    return {field.name: of_fields[field.name] for field in history.compared} | parts


def kilometers(questions: Questions, lines: Lines) -> dict[str, Floats]:
    """For each place, how far away each line's neighbor lies."""
    history = questions.model.history
    return {
        field.name: field.kilometers(questions.values(field)[lines.asked], history.values(field, lines.rows))
        for field in questions.shown
        if isinstance(field, FittedPlace)
    }


def shared_words(questions: Questions, field: FittedText, lines: Lines, *, pooled: bool = False) -> pl.Series:
    """The words that most tie each line's row to its neighbor; or `pooled`, each row to all of its own."""
    these, novel = questions.coordinate(field), questions.queries.novel
    rows, places = np.unique(lines.rows, return_inverse=True)
    those = field.coordinates(questions.model.history.values(field, rows))[0][places]
    if pooled:
        starts = starts_of(np.bincount(lines.asked, minlength=len(questions)))
        return field.shared_words(novel, starts, these, those, lines.weights)
    return field.shared_words(novel, np.arange(len(those) + 1), these[lines.asked], those, np.ones(len(those)))


def nearest_names(questions: Questions, count: int) -> list[pl.Series]:
    """The names of each question's nearest rows, a column for each rank."""
    history, lines = questions.model.history, find_lines(questions, count)
    rows = np.full((min(count, len(history)), len(questions)), np.nan)
    rows[lines.ranks - 1, lines.asked] = lines.rows
    places = (pl.Series(some, nan_to_null=True).cast(pl.UInt32) for some in rows)
    return [history.names.gather(some).alias(f"neighbor_{rank}") for rank, some in enumerate(places, 1)]


def _adjustments(questions: Questions, lines: Lines, by_field: bool) -> list[pl.Series]:
    """The `adjusted` amounts; and by field, parts that add up to their difference from the outcomes."""
    history, reasoner = questions.model.history, questions.model.reasoner
    distance, amounts = reasoner.distance, reasoner.cases.outcomes[lines.rows]
    if not isinstance(distance, LearnedDistance) or distance.adjustment is None:
        return [pl.Series("adjusted", amounts)]
    gaps = questions.queries.placed[lines.asked, -1] - reasoner.scores[reasoner.cases.points.of_row[lines.rows]]
    adjusted = distance.adjustment.apply(amounts, gaps)
    columns = [pl.Series("adjusted", adjusted)]
    if by_field:
        _, rates = distance.adjustment.with_slopes(amounts, np.zeros_like(gaps))
        np.divide(adjusted - amounts, gaps, out=rates, where=np.abs(gaps) > 1e-9 * distance.adjustment.limit)
        rows, places = np.unique(lines.rows, return_inverse=True)
        ours, theirs = map(distance.adjustment_scores, (questions.coordinates, history.coordinates(rows)))
        names = [field.name for field in history.compared]
        columns += [
            pl.Series(f"adjust_{name}", rates * (ours[name][lines.asked] - theirs[name][places])) for name in names
        ]
    return columns


def _search(questions: Questions, k: int | None) -> list[_Block]:
    reasoner, counts = questions.model.reasoner, list[int]()
    cases, most = reasoner.cases, min(k or len(reasoner.cases), len(reasoner.cases))
    check_lines(len(questions) * min(k or reasoner.method.k, most), _FEWER_LINES)
    roster = cases.roster

    def list_block(nearest: Nearest) -> _Block:
        distances, weights = reasoner.weigh(nearest)
        if k is None and reasoner.method.combine == "ridge":  # many of its neighbors have no say
            nearest, distances, weights = nearest.where(weights > 0), distances[weights > 0], weights[weights > 0]
        if k is None:
            counts.append(int(count_rows(nearest).sum()))
            check_lines(sum(counts), _FEWER_LINES)
        sizes, rows, entries = list_rows(nearest, roster, questions.queries.own, most)
        queries, weights = (
            np.arange(len(sizes)).repeat(sizes),
            (weights if k is None else weights / nearest.shares)[entries],
        )
        if reasoner.classes:
            weights *= cases.masses[rows]
        if reasoner.is_sharpened:
            cells = queries * reasoner.classes + cases.outcomes[rows].astype(np.int64)
            totals = np.bincount(cells, weights, len(sizes) * reasoner.classes).reshape(len(sizes), -1).astype(float)
            weights *= (sharpened(totals, reasoner.method.sharpness) / np.maximum(totals, 1e-300)).ravel()[cells]
        weights /= np.maximum(np.bincount(queries, weights)[queries] + (reasoner.prior if k is None else 0), 1e-300)
        return _Block(nearest.queries, sizes, rows, distances[entries], weights)

    return reasoner.search(questions.queries, k or reasoner.method.k, list_block, exactly=k is not None)
