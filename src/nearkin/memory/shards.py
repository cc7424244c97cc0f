"""A history in shards, which are searched apart under what one memory has learned.

Each shard offers the rows that are its own nearest to some questions. The offers are cut to the nearest of all, by
the one top-k, and those rows become a small memory that answers as any other does. It also gets a few *witnesses*:
rows that give it the whole history's classes, ranges and values, so that its notes are the same.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, entries_of, order_by, owners_of, starts_of
from nearkin.errors import NearkinError
from nearkin.fields.amount import FittedAmount
from nearkin.memory.answering import Predicting, Question
from nearkin.memory.distances import facets_of
from nearkin.memory.history import MASS, OUTCOME, ROW, History
from nearkin.memory.intake import read_addition
from nearkin.memory.model import Model
from nearkin.memory.targets import Classes
from nearkin.search import Guard, Nearest
from nearkin.tables import Table
from nearkin.tables.joining import stacked
from nearkin.tables.labels import fold

BATCH_NEIGHBORS = 200_000


class Facts(NamedTuple):
    """What answers need to know of the whole history."""

    rows: int
    classes: Counter[str]
    latest: pl.Series | None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        times = [part.latest.to_frame() for part in parts if part.latest is not None]
        latest = stacked(times).to_series().top_k(1) if times else None
        return cls(sum(part.rows for part in parts), sum((part.classes for part in parts), Counter()), latest)


class Offer(NamedTuple):
    """Each entry is one of a shard's points, which is among its nearest to a question."""

    asked: Integers
    totals: Floats
    places: Integers  # how many of its rows may be neighbors
    points: Integers
    rows: pl.DataFrame  # of all those points, and the witnesses
    point_of_row: Integers  # -1 for a witness


@dataclass(frozen=True, eq=False)
class Shard:
    model: Model

    @classmethod
    def of(cls, learned: Model, tables: Iterable[Table]) -> Self | None:
        """None if they have no usable row."""
        parts = [_stored(learned.history, table) for table in tables]
        return cls(Model.restore(learned.settings(), stacked(parts))) if any(map(len, parts)) else None

    def facts(self) -> Facts:
        history, time = self.model.history, self.model.history.guard(Guard.TIME)
        counts = (self.model.reasoner.base_rates * len(history)).round() if history.classes else np.zeros(0)
        classes = Counter(dict(zip(map(fold, history.classes), map(int, counts), strict=True)))
        return Facts(len(history), classes, history.values(time).top_k(1) if time else None)

    def offer(self, question: Question, table: Table, facts: Facts) -> Offer:
        model = replace(self.model, history=replace(self.model.history, latest=facts.latest))
        reasoner, questions = model.reasoner, question.read(model, table)
        queries, horizon = questions.queries, np.inf if question.listed(model) else reasoner.horizon
        blocks = reasoner.index.search(
            queries.placed,
            needed(model, question),
            queries.own.left_out(),
            lambda one: one,
            queries.novel,
            horizon=horizon,
        )
        entries = [(one.queries[owners_of(one.starts)], one.totals, one.rows, one.points) for one in blocks]
        asked, totals, places, points = map(np.concatenate, zip(*entries, _NO_ENTRIES, strict=True))
        roster, distinct = reasoner.cases.roster, np.unique(points)
        members, witnesses = roster.members[entries_of(roster.starts, distinct)], self._witnesses(questions.coordinates)
        owners = np.append(reasoner.cases.points.of_row[members], np.full(len(witnesses), -1))
        return Offer(asked, totals, places, points, model.history.rows[np.append(members, witnesses)], owners)

    def _witnesses(self, asked: Floats) -> Integers:
        always, by_code = self._candidates
        codes = {column: np.unique(asked[:, column]) for column in by_code}
        labeled = (by_code[column][some[some >= 0].astype(np.int64)] for column, some in codes.items())
        return np.unique(np.concatenate([always, *labeled]))

    @cached_property
    def _candidates(self) -> tuple[Integers, dict[int, Integers]]:
        """The rows at the ends of each range and one of each class; and by column of labels, a row with each."""
        history, cases = self.model.history, self.model.reasoner.cases
        columns = [
            np.asarray(one, float) for field in history.fields for one in field.coordinates(history.values(field))
        ]
        amounts = (field.amounts(history.values(field)) for field in history.fields if isinstance(field, FittedAmount))
        always = [row for values in (*columns, *amounts, cases.outcomes) for row in _ends(values)]
        if history.classes:
            rows, classes = cases.classes_of(np.arange(len(cases)))
            always += rows[np.unique(classes, return_index=True)[1]].tolist()
        by_code = {}
        for column, (facet, codes) in enumerate(zip(facets_of(history.fields), columns, strict=True)):
            if facet.labels is not None:
                by_code[column], rows = np.zeros(len(facet.labels) + 1, np.int64), np.flatnonzero(codes >= 0)
                by_code[column][codes[rows].astype(np.int64)] = rows
        return np.array(always, np.int64), by_code


_NO_ENTRIES = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64)


def check_sharding(learned: Model, question: Question) -> None:
    if MASS in learned.history.rows:
        raise NearkinError("A memory that was learned with keep or balance cannot take another history. Use sample.")
    if isinstance(question, Predicting) and question.request.reasons:
        raise NearkinError(
            "reasons do not go with a history in shards. They come from what was learned, so ask without it."
        )


def needed(model: Model, question: Question) -> int:
    """The neighbors of a row that its answer rests on."""
    listed = question.listed(model) or 0
    return max(listed, model.method.k) if isinstance(question, Predicting) or not listed else listed


def gathered(learned: Model, question: Question, offers: Sequence[Offer], facts: Facts, questions: int) -> Model:
    """A memory that gives these questions the whole history's answers."""
    parts = [offer.rows for offer in offers]
    if learned.history.guard(Guard.ENTITY) is None:  # or one entity could fill a place in each shard
        kept = _nearest_of_all(offers, needed(learned, question), questions)
        parts = [
            offer.rows.filter(np.isin(offer.point_of_row, points) | (offer.point_of_row < 0))
            for offer, points in zip(offers, kept, strict=True)
        ]
    settings: dict[str, Any] = learned.settings()
    if (
        isinstance(learned.history.target, Classes)
        and settings["target"]["positive"] is None
        and len(facts.classes) == 2
    ):
        settings["target"]["positive"] = min(sorted(facts.classes, reverse=True), key=facts.classes.__getitem__)
    model = Model.restore(settings, stacked(parts).unique(ROW).sort(ROW))
    rates = np.array([facts.classes[fold(name)] / facts.rows for name in model.history.classes])
    return replace(model, built=replace(model.reasoner, rates=rates))


def _nearest_of_all(offers: Sequence[Offer], k: int, questions: int) -> list[Integers]:
    """For each offer, the points that hold their place beside those of the others."""
    asked, totals, places = map(np.concatenate, zip(*(offer[:3] for offer in offers), strict=True))
    order, starts = order_by(asked, totals), starts_of(np.bincount(asked, minlength=questions))
    merged = Nearest(np.arange(questions), starts, order, totals[order], places[order], np.ones(len(order)))
    is_kept = np.bincount(merged.first(k).points, minlength=len(order)) > 0
    edges = starts_of(np.array([len(offer.points) for offer in offers]))
    return [offer.points[flags] for offer, flags in zip(offers, np.split(is_kept, edges[1:-1]), strict=True)]


def _stored(learned: History, table: Table) -> pl.DataFrame:
    """Classes take the learned spelling, or each batch could have its own."""
    columns = dict(read_addition(learned, table).columns)
    columns[ROW] += table.first_row
    if isinstance(learned.target, Classes) and columns[OUTCOME].dtype == pl.String:
        columns[OUTCOME] = learned.target.labels.spelled(columns[OUTCOME]).fill_null(columns[OUTCOME])
    return pl.DataFrame({name: columns[name] for name in learned.rows.columns})


def _ends(values: Floats) -> list[int]:
    """The rows of the least value, the greatest, and any blank."""
    return [
        int(np.nan_to_num(values, nan=np.inf).argmin()),
        int(np.nan_to_num(values, nan=-np.inf).argmax()),
        int(np.isnan(values).argmax()),
    ]
