"""Judge a memory on a table whose outcomes are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, counted, notify, quote_some
from nearkin.memory.choosing import compare
from nearkin.memory.coding import assign
from nearkin.memory.intake import with_outcomes
from nearkin.memory.method import KS, Wishes
from nearkin.memory.model import Model
from nearkin.memory.quality import Quality
from nearkin.memory.questions import Questions, asked_by
from nearkin.memory.reasoner import Queries, Reasoner
from nearkin.memory.recipe import Recipe
from nearkin.tables import Table
from nearkin.tables.labels import UNSEEN
from nearkin.threads import one_blas_thread

OWN_ROWS_FLATTER = "The test looks like the history's own rows, so these figures are too good."
PARTS = (8, 4, 2)  # the learning curve has an eighth, a quarter and half of the rows, and then all
LEAST_ROWS = 10
WORTH_MORE = 0.01  # the share of the loss that doubling the history must save
# Rows of a table, of the history, and for a ridge. More would only slow the curves.
CURVE_ROWS, OWN_ROWS, RIDGE_ROWS = 20_000, 5000, 2000


@dataclass(frozen=True)
class Evaluation(Quality):
    """`Quality` on a table of your own, with two curves that are worked out on first use.

    Their `loss` is the log loss, the RMSE, or for codes Brier's.
    """

    _trial: Trial = field(kw_only=True, repr=False, compare=False)

    @cached_property
    def by_k(self) -> pl.DataFrame:
        """The loss for each `k`."""
        losses = self._trial.losses_by_k()
        return pl.DataFrame({"k": list(losses), "loss": list(losses.values())})

    @cached_property
    def learning_curve(self) -> pl.DataFrame:
        """The loss after learning again from fewer `rows`."""
        model = self._trial.model
        whole = self.by_k.filter(k=model.method.k)["loss"].item()
        losses = _losses_with_less(self._trial) | {len(model.history): whole}
        return pl.DataFrame({"rows": list(losses), "loss": list(losses.values())})

    @property
    def advice(self) -> str:
        """Whether more history would help."""
        return _advice(self.learning_curve["loss"].to_list())

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.advice}"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has the curves, and none of the rows behind them."""
        return vars(self) | {"by_k": self.by_k, "learning_curve": self.learning_curve, "_trial": None}


class Trial(NamedTuple):
    """The quality on a table, and a copy of the rows that curves are drawn from, since the caller may change them."""

    quality: Quality
    model: Model
    values: dict[str, pl.Series]  # by field
    ids: pl.Series | None
    outcomes: Floats | Flags

    def put_to(self, reasoner: Reasoner) -> Queries:
        """Its fields may have been learned again."""
        fields = reasoner.distance.fields
        coordinates, novel = asked_by(fields, [self.values[field.name] for field in fields], len(self.outcomes))
        return reasoner.queries(coordinates, self.ids, novel)

    def losses_by_k(self) -> dict[int, float]:
        return _losses_by_k(self.model.reasoner, self.put_to(self.model.reasoner), self.outcomes)


@one_blas_thread
def evaluate(model: Model, table: Table) -> Evaluation:
    trial = try_on(model, table)
    return Evaluation(**vars(trial.quality), _trial=trial)


def try_on(model: Model, table: Table) -> Trial:
    history, reasoner = model.history, model.reasoner
    if history.target is None:
        raise NearkinError("This memory has no target, so there is nothing to evaluate. Learn with --target.")
    table.require(history.target.name, "Evaluating needs the outcomes.")
    table, values = with_outcomes(history, table)
    questions = Questions.read(table, model)
    answers = reasoner.answer(questions.queries)
    if not answers.is_given.any():
        raise NearkinError(f"{table.name} has no row with both an outcome and a neighbor to evaluate on.")
    outcomes: Floats | Flags
    if history.codes:
        truth, names = history.codes.truth(values)
        assigned = assign(answers.shares, reasoner.base_rates, reasoner.method.threshold)
        quality = Quality.of_codes(answers.shares, assigned, truth, names, reasoner.base_rates)
        outcomes = truth[:, : reasoner.classes]
    else:
        outcomes = history.target.outcomes(values)
        if history.classes:
            _check_classes(values.filter(outcomes == UNSEEN), table, history.classes)
        answers, known = answers.of_rows(answers.is_given), outcomes[answers.is_given].astype(np.float64)
        covered = model.misses.covers(answers, known) if model.misses else None
        quality = Quality.of(answers, known, covered, history, reasoner)
    quality.warnings.extend([OWN_ROWS_FLATTER] * questions.look_stored)
    rows = np.arange(
        0, len(table), -(-len(table) // (RIDGE_ROWS if reasoner.method.combine == "ridge" else CURVE_ROWS))
    )
    copied = {field.name: questions.values(field)[rows] for field in history.fields}
    return Trial(quality, model, copied, None if questions.ids is None else questions.ids[rows], outcomes[rows])


def _check_classes(unknown: pl.Series, table: Table, classes: Sequence[str]) -> None:
    if len(unknown):
        fault = f"{quote_some(unknown.unique(maintain_order=True))}, where the memory has {quote_some(classes)}"
        if len(unknown) == len(table):
            raise NearkinError(f"The outcomes of {table.name} are {fault}. Write them as the history does.")
        notify(f"{table.name} has {counted(len(unknown), 'row')} with the outcome {fault}. They count as misses.")


def own_losses_by_k(model: Model) -> dict[int, float]:
    """By leave-one-out on some of the history's rows."""
    history, reasoner = model.history, model.reasoner
    rows = reasoner.cases.drawn(history.groups, RIDGE_ROWS if reasoner.method.combine == "ridge" else OWN_ROWS)
    outcomes = reasoner.cases.outcomes[rows]
    return _losses_by_k(
        reasoner, reasoner.themselves(rows), history.codes.holds(outcomes) if history.codes else outcomes
    )


def _losses_by_k(reasoner: Reasoner, queries: Queries, outcomes: Floats | Flags) -> dict[int, float]:
    k = reasoner.method.k
    ks = sorted({k, *(one for one in (*KS, 200, 400) if one <= min(len(reasoner.cases), max(KS[-1], 2 * k)))})
    rivals = [replace(reasoner, method=replace(reasoner.method, k=one), built=reasoner.index) for one in ks]
    return dict(zip(ks, compare(rivals, queries, outcomes).tolist(), strict=True))


@one_blas_thread
def _losses_with_less(trial: Trial) -> dict[int, float]:
    model, losses = trial.model, {}
    method, adjust = model.method, model.distance.adjustment is not None
    recipe = Recipe(
        model.history, Wishes(method.distance, method.combine, None if "k" in model.chosen else method.k, adjust)
    )
    for size in (len(model.history) // part for part in PARTS):
        if size >= LEAST_ROWS:
            less = recipe.draft(recipe.order[:size]).reasoner
            less = replace(less, method=replace(less.method, sharpness=method.sharpness, prior=method.prior))
            losses[size] = float(compare([less], trial.put_to(less), trial.outcomes)[0])
    return losses


def _advice(losses: list[float]) -> str:
    """By the last two doublings together, since one alone is noisy."""
    if len(losses) < 3:
        return "The history is too small to tell whether more would help."
    saved = 1 - (losses[-1] / losses[-3]) ** 0.5 if losses[-3] > 0 else 0.0
    if saved >= WORTH_MORE:
        return f"More history would help: each doubling of it has lately cut the loss by {saved:.1%}."
    return "More history would help little: doubling it has lately cut the loss by under 1%. Try further fields."
