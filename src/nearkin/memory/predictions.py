"""The columns of `predict`."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers, order_by, starts_of
from nearkin.errors import NearkinError, checked_count, quote
from nearkin.memory.calibration import COVERAGE
from nearkin.memory.coding import assign
from nearkin.memory.model import Model
from nearkin.memory.neighbors import nearest_names
from nearkin.memory.questions import Questions
from nearkin.memory.reasoner import Answers
from nearkin.memory.remarks import match_and_note, reason_columns
from nearkin.memory.targets import Amounts, Classes, Codes
from nearkin.search import TIE
from nearkin.splits import LEAST_TO_JUDGE
from nearkin.tables.ids import id_keys
from nearkin.tables.lists import as_lists


@dataclass(frozen=True)
class Request:
    """The options of `Memory.predict`."""

    reasons: int = 0
    neighbors: int = 0
    threshold: float | None = None
    top: int | None = None
    coverage: float | None = None
    precision: float | None = None

    def check_against(self, model: Model) -> None:
        history = model.history
        for option, count in (
            ("reasons", self.reasons or None),
            ("neighbors", self.neighbors or None),
            ("top", self.top),
        ):
            if count is not None:
                checked_count(option, count)
        for option, share in ("threshold", self.threshold), ("coverage", self.coverage), ("precision", self.precision):
            if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
                raise NearkinError(f"{option} cannot be {quote(share)}. Give a share between 0 and 1.")
        if self.reasons and history.target is None:
            raise NearkinError("reasons need a target. Learn again with --target.")
        if self.coverage is not None and not isinstance(history.target, Amounts):
            raise NearkinError("coverage sets the range of an estimate, and needs a target that is a number.")
        if self.precision is not None and self.threshold is not None:
            raise NearkinError("precision sets a cut of its own. Give it or threshold, and not both.")
        if self.precision is not None and model.routing is None:
            need = f"{LEAST_TO_JUDGE} rows or more to judge by" if history.classes else "a target with classes or codes"
            raise NearkinError(f"precision needs {need}.")
        if history.codes and self.top:
            raise NearkinError("top ranks rows by one score, and codes have many. Use precision to keep the sure ones.")
        cuts_a_class = self.threshold is not None or (self.top and history.classes)
        if cuts_a_class and history.positive is None and not history.codes:
            raise NearkinError("threshold and top need a positive class. Learn again with --positive.")


class Standing(NamedTuple):
    """Rows go by the positive class's share, their estimate, or with no target their distance; then by id."""

    scores: Floats
    ids: pl.Series | None
    coordinates: Floats

    def order(self) -> Integers:
        ids = [] if self.ids is None else [self.ids.rank("min").to_numpy().astype(np.float64)]
        return order_by(-self.scores, *ids, *self.coordinates.T)

    def of_rows(self, rows: Integers) -> Standing:
        return Standing(self.scores[rows], None if self.ids is None else self.ids[rows], self.coordinates[rows])

    def joined(self, other: Standing) -> Standing:
        ids = None if self.ids is None or other.ids is None else pl.concat([self.ids, other.ids])
        return Standing(np.append(self.scores, other.scores), ids, np.vstack([self.coordinates, other.coordinates]))


def prediction_columns(questions: Questions, request: Request) -> tuple[list[pl.Series], Standing | None]:
    """The columns for all rows; and with `top`, what ranks them."""
    model, target = questions.model, questions.model.history.target
    answers = model.reasoner.answer(questions.queries)
    if isinstance(target, Classes):
        answers = _cut(answers, target.positive, request.threshold)
        columns = _class_columns(answers, target)
    elif isinstance(target, Codes):
        columns = _code_columns(answers, model, request.threshold)
    elif isinstance(target, Amounts):
        columns = _estimate_columns(answers, model, target, request.coverage or COVERAGE)
    else:
        columns = [pl.Series("distance", answers.nearest_distance, nan_to_null=True)]
    match, note = match_and_note(questions, answers)
    if request.precision is not None:
        columns = _routed(columns, model, request.precision, match == "far")
    columns += [match, note]
    if request.reasons:
        columns += reason_columns(questions, answers, request.reasons)
    if request.neighbors:
        columns += nearest_names(questions, request.neighbors)
    return columns, None if request.top is None else _standing(questions, answers)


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


def _code_columns(answers: Answers, model: Model, threshold: float | None) -> list[pl.Series]:
    """With a threshold of the user's own, just the codes that reach it."""
    scores, reasoner = answers.shares, model.reasoner
    if threshold is None:
        assigned = assign(scores, reasoner.base_rates, reasoner.method.threshold)
    else:
        assigned = scores >= threshold * (1 - TIE)
    rows, codes = assigned.nonzero()
    order, starts = order_by(rows, -scores[rows, codes].round(12)), starts_of(assigned.sum(axis=1))
    names, given = (
        pl.Series(model.history.classes, dtype=pl.String)[codes[order]],
        pl.Series(scores[rows, codes][order]),
    )
    return [as_lists(starts, names).alias("prediction"), as_lists(starts, given).alias("scores")]


def _routed(columns: list[pl.Series], model: Model, precision: float, is_far: pl.Series) -> list[pl.Series]:
    """A doubtful row gets no prediction, but is marked for `review`, with what it would have got as `suggested`."""
    assert model.routing
    prediction, sureness, *rest = columns
    certainty = sureness.list.min() if model.history.codes else sureness
    review = (certainty < model.routing.cut_for(precision)).fill_null(True) | is_far

    def only(cells: pl.Series, rows: pl.Series) -> pl.Series:
        kept = pl.select(pl.when(rows).then(cells)).to_series().alias(cells.name)
        return kept.fill_null([]) if model.history.codes else kept

    sureness = only(sureness, ~review) if model.history.codes else sureness
    return [
        only(prediction, ~review),
        sureness,
        *rest,
        review.alias("review"),
        only(prediction, review).alias("suggested"),
    ]


def _estimate_columns(answers: Answers, model: Model, target: Amounts, coverage: float) -> list[pl.Series]:
    low, high = model.misses.ranges(answers, coverage) if model.misses else np.full((2, len(answers.tied)), np.nan)
    if target.column.ruler.low >= 0:  # an amount that was never negative
        low = np.minimum(np.maximum(low, 0), answers.prediction)
    columns = {"prediction": answers.prediction, "low": low, "high": high}
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]


def _standing(questions: Questions, answers: Answers) -> Standing:
    history = questions.model.history
    scores: Floats = answers.prediction if history.target else answers.nearest_distance
    if history.positive is not None:
        scores = answers.shares[:, history.positive].round(12)
    return Standing(scores, None if questions.ids is None else id_keys(questions.ids), questions.coordinates)
