"""The columns of `predict`."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, order_by
from nearkin.errors import NearkinError, quote
from nearkin.memory.calibration import COVERAGE
from nearkin.memory.method import checked_count
from nearkin.memory.model import Model
from nearkin.memory.neighbors import nearest_names
from nearkin.memory.questions import Questions
from nearkin.memory.reasoner import Answers
from nearkin.memory.targets import Amounts, Classes
from nearkin.search import TIE
from nearkin.tables.labels import id_keys


@dataclass(frozen=True)
class Request:
    """The options of `Memory.predict`."""

    reasons: int = 0
    neighbors: int = 0
    threshold: float | None = None
    top: int | None = None
    coverage: float | None = None

    def check_against(self, model: Model) -> None:
        history = model.history
        for option, count in (
            ("reasons", self.reasons or None),
            ("neighbors", self.neighbors or None),
            ("top", self.top),
        ):
            if count is not None:
                checked_count(option, count)
        for option, share in ("threshold", self.threshold), ("coverage", self.coverage):
            if share is not None and not (isinstance(share, Real) and 0 < share < 1):
                raise NearkinError(f"{option} cannot be {quote(share)}. Give a share between 0 and 1.")
        if self.reasons and history.target is None:
            raise NearkinError("reasons need a target. Learn again with --target.")
        if self.coverage is not None and not isinstance(history.target, Amounts):
            raise NearkinError("coverage sets the range of an estimate, and needs a target that is a number.")
        if history.positive is None and (self.threshold is not None or (self.top and history.classes)):
            raise NearkinError("threshold and top need a positive class. Learn again with --positive.")


def prediction_columns(questions: Questions, request: Request) -> tuple[list[pl.Series], Integers | None]:
    """The columns for all rows; and with `top`, which rows to give, best first."""
    model, target = questions.model, questions.model.history.target
    answers = model.reasoner.answer(questions.queries)
    if isinstance(target, Classes):
        answers = _cut(answers, target.positive, request.threshold)
        columns = _class_columns(answers, target)
    elif isinstance(target, Amounts):
        columns = _estimate_columns(answers, model, target, request.coverage or COVERAGE)
    else:
        columns = [pl.Series("distance", answers.nearest_distance, nan_to_null=True)]
    columns += match_and_note(questions, answers)
    if request.reasons:
        effects = model.reasons.effects(questions.coordinates, outputs_of(model, answers))
        effects[np.isnan(answers.nearest_distance)] = 0  # with no neighbor, they had no part in the answer
        columns += model.reasons.columns([cells.values for cells in questions.cells], effects, request.reasons)
    if request.neighbors:
        columns += nearest_names(questions, request.neighbors)
    return columns, None if request.top is None else _ranking(questions, answers)[: request.top]


def outputs_of(model: Model, answers: Answers) -> Integers:
    """What each row's reasons speak of: the positive class, or else its likeliest; 0 for an amount."""
    if model.history.classes and model.history.positive is None:
        return np.asarray(np.nan_to_num(answers.shares).argmax(axis=1))
    return np.full(len(answers.shares), model.history.positive or 0)


def match_and_note(questions: Questions, answers: Answers) -> list[pl.Series]:
    precedents, remarks = questions.model.precedents, questions.remarks()
    is_lonely = precedents.is_far(answers)
    for row, name in _oddest_fields(questions, answers, is_lonely).items():
        remarks.setdefault(row, [f"no close precedent, chiefly in {name}"])
    for row in np.isnan(answers.nearest_distance).nonzero()[0].tolist():
        remarks.setdefault(row, []).append("no past row may be its neighbor")
    notes: list[str | None] = [None] * len(questions)
    for row, parts in remarks.items():
        notes[row] = "; ".join(parts)
    return [precedents.matches(answers, is_lonely | questions.have_far_values()), pl.Series("note", notes, pl.String)]


def _oddest_fields(questions: Questions, answers: Answers, is_lonely: Flags) -> dict[int, str]:
    """For rows far from their nearest neighbor, the field in which they differ most from it."""
    reasoner, names = questions.model.reasoner, [field.name for field in questions.model.history.compared]
    rows = (is_lonely & ~np.isnan(answers.nearest_distance)).nonzero()[0]
    if not len(rows):
        return {}
    stored = reasoner.cases.points.coordinates
    placed, _, novel = questions.queries
    parts = reasoner.distance.by_field(placed, rows, stored, answers.nearest_point[rows], novel)
    names.sort()
    oddest = np.argmax([parts[name] for name in names], axis=0)
    return {row: names[field] for row, field in zip(rows.tolist(), oddest, strict=True)}


def _cut(answers: Answers, positive: int | None, threshold: float | None) -> Answers:
    """Call a row positive from a threshold on, and otherwise the likeliest of the rest."""
    if threshold is None or positive is None:
        return answers
    others = np.nan_to_num(answers.shares)
    others[:, positive] = -1
    called = np.where(answers.shares[:, positive] >= threshold * (1 - TIE), positive, others.argmax(axis=1))
    has_answer = ~np.isnan(answers.shares[:, positive])
    return answers._replace(prediction=np.where(has_answer, called, np.nan), tied=np.zeros_like(answers.tied))


def _class_columns(answers: Answers, target: Classes) -> list[pl.Series]:
    called = np.where(np.isnan(answers.prediction), answers.shares.argmax(axis=1), answers.prediction).astype(np.int64)
    winners = pl.Series(answers.prediction, nan_to_null=True).cast(pl.UInt32)
    shares = zip(target.labels.names, answers.shares.T, strict=True)
    return [
        target.values.gather(winners).alias("prediction"),
        pl.Series("confidence", answers.shares[np.arange(len(called)), called], nan_to_null=True),
        *(pl.Series(f"p_{name}", share, nan_to_null=True) for name, share in shares),
        pl.Series("tied", answers.tied),
    ]


def _estimate_columns(answers: Answers, model: Model, target: Amounts, coverage: float) -> list[pl.Series]:
    low, high = model.misses.ranges(answers, coverage) if model.misses else np.full((2, len(answers.tied)), np.nan)
    if target.column.ruler.low >= 0:  # an amount that was never negative
        low = np.minimum(np.maximum(low, 0), answers.prediction)
    columns = {"prediction": answers.prediction, "low": low, "high": high}
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]


def _ranking(questions: Questions, answers: Answers) -> Integers:
    """Rows by the positive class's share, their estimate, or with no target their distance; then by id."""
    history = questions.model.history
    scores: Floats = answers.prediction if history.target else answers.nearest_distance
    if history.positive is not None:
        scores = answers.shares[:, history.positive].round(12)
    ids = [] if questions.ids is None else [id_keys(questions.ids).rank("min").to_numpy().astype(np.float64)]
    return order_by(-scores, *ids, *questions.coordinates.T)
