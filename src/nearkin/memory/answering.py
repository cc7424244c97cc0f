"""The two questions that are put to many rows, and how they are answered a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from nearkin.arrays import Integers
from nearkin.errors import checked_count
from nearkin.memory.model import Model
from nearkin.memory.neighbors import find_lines, neighbor_columns
from nearkin.memory.predictions import Request, Standing, prediction_columns
from nearkin.memory.questions import Questions
from nearkin.tables import Table
from nearkin.tables.joining import stacked
from nearkin.tables.writing import BATCH_CELLS


class Batch(NamedTuple):
    """With `top`, these are the best rows of their batch, and have what is needed to rank them among others."""

    frame: pl.DataFrame
    rows: Integers | None = None
    standing: Standing | None = None


@dataclass(frozen=True)
class Predicting:
    request: Request
    carry: list[str]

    @property
    def top(self) -> int | None:
        return self.request.top

    def check_against(self, model: Model) -> None:
        self.request.check_against(model)

    def listed(self, model: Model) -> int | None:
        """How many neighbors it names, whether they have a say or not."""
        return self.request.neighbors or None

    def read(self, model: Model, table: Table) -> Questions:
        return Questions.read(table, model)

    def cells(self, model: Model) -> int:
        """About how many an answer for one row takes."""
        for_reasons = (len(model.history.fields) + model.method.k) * bool(self.request.reasons)
        return 8 + len(model.history.classes) + len(self.carry) + 4 * self.request.neighbors + for_reasons

    def answer(self, questions: Questions) -> Batch:
        columns, standing = prediction_columns(questions, self.request)
        batch = Batch(questions.frame(columns, self.carry), None, standing)
        return _best(batch, self.top) if self.top else batch


@dataclass(frozen=True)
class Listing:
    k: int | None
    by_field: bool
    carry: list[str]
    top: None = None

    def check_against(self, model: Model) -> None:
        self.listed(model)

    def listed(self, model: Model) -> int | None:
        if self.k is None:
            return None if model.history.target else model.method.k
        return checked_count("k", self.k)

    def read(self, model: Model, table: Table) -> Questions:
        return Questions.read(table, model, self.listed(model))

    def cells(self, model: Model) -> int:
        columns = 8 + len(self.carry) + 3 * len(model.history.fields) * self.by_field
        return columns * min(self.listed(model) or model.method.k, len(model.history))

    def answer(self, questions: Questions) -> Batch:
        lines = find_lines(questions, self.listed(questions.model))
        return Batch(questions.frame(neighbor_columns(questions, lines, self.by_field), self.carry, lines.asked))


type Question = Predicting | Listing


def batches(model: Model, question: Question, tables: Iterable[Table]) -> Iterator[Batch]:
    size = max(BATCH_CELLS // question.cells(model), 1)
    for table in tables:
        questions = question.read(model, table)
        for start in range(0, max(len(questions), 1), size):
            yield question.answer(questions.some(start, start + size))


def frames(found: Iterable[Batch], top: int | None) -> Iterator[pl.DataFrame]:
    """Each batch's, or with `top` one of the best rows of them all."""
    best = None
    for batch in found:
        if not top:
            yield batch.frame
        elif best is None:
            best = batch
        else:
            assert best.standing and batch.standing  # noqa: PT018
            best = _best(Batch(stacked([best.frame, batch.frame]), None, best.standing.joined(batch.standing)), top)
    if best is not None:
        yield best.frame


def _best(batch: Batch, top: int) -> Batch:
    assert batch.standing
    rows = batch.standing.order()[:top]
    return Batch(batch.frame[rows], rows, batch.standing.of_rows(rows))
