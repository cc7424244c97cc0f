"""How good some answers were, beside answering everyone with the history's base rate or average."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError
from nearkin.memory import coding, metrics
from nearkin.memory.history import History
from nearkin.memory.reasoner import Answers, Reasoner
from nearkin.prose import Prose

STEPS = 10
FORGOTTEN = "a class that has been forgotten"
ENOUGH_TO_WARN = 100  # rows; with fewer, no method could show that it beats the base rate
NO_CLEAR_ANSWER = (
    "The neighbors give no clear answer: on held-out rows they do no better than the {}. "
    "These fields may say little about the target."
)
HEADLINE = ("accuracy", "log_loss", "auc", "lift", "f1", "macro_f1", "rmse", "mae", "coverage")


@dataclass(frozen=True)
class Quality:
    """Figures from rows that took no part in the choices that they judge.

    Attributes:
        metrics: As they apply: `accuracy`, `log_loss`, `auc`, `lift` (of the top tenth), `precision`,
            `recall`, `rmse`, `mae`, and `coverage` (of the 80% range). For codes, `precision`, `recall` and `f1`,
            and each again as `macro_`.
        baseline: The same figures for giving every row the history's base rates, or its average.
        rows: How many rows were judged. With none, there are no figures.
        are_latest: Whether those are the history's latest rows, as they are with `time`.
        is_dated: Whether rows have been added or forgotten since.
        positive: The class that `auc`, `lift` and the gains speak of.
        warnings: A field that looks like a leak, or neighbors that give no clear answer.
        whole_history: After `balance` or `keep`, the figures of the same method on all the rows.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    baseline: dict[str, float] = field(default_factory=dict)
    rows: int = 0
    are_latest: bool = False
    is_dated: bool = False
    positive: str | None = None
    warnings: list[str] = field(default_factory=list)
    whole_history: dict[str, float] = field(default_factory=dict)
    pairs: list[tuple[str | None, str | None, int]] = field(default_factory=list, repr=False)
    found: list[float] = field(default_factory=list, repr=False)
    codes: dict[str, list[int]] = field(default_factory=dict, repr=False)
    steps: list[tuple[int, float, float, float]] = field(default_factory=list, repr=False)
    cuts: list[tuple[float, float, float]] = field(default_factory=list, repr=False)

    @classmethod
    def of(
        cls, answers: Answers, outcomes: Floats, covered: Flags | None, history: History, reasoner: Reasoner
    ) -> Self:
        count, positive = len(outcomes), history.positive
        if reasoner.classes:
            rates = reasoner.base_rates
            usual = np.full(count, float(rates.argmax())), np.tile(rates, (count, 1))
            gains = metrics.log_losses(usual[1], outcomes) - metrics.log_losses(answers.shares, outcomes)
        else:
            usual = np.full(count, np.sort(reasoner.cases.outcomes).mean()), answers.shares
            gains = np.abs(usual[0] - outcomes) - np.abs(answers.prediction - outcomes)
        figures = metrics.measure(answers.prediction, answers.shares, outcomes, positive)
        if covered is not None:
            figures["coverage"] = float(covered.mean())
        quality = cls(figures, metrics.measure(*usual, outcomes, positive), count)
        quality = quality if positive is None else replace(quality, positive=history.classes[positive])
        if count >= ENOUGH_TO_WARN and gains.mean() <= gains.std() / count**0.5:
            quality.warnings.append(NO_CLEAR_ANSWER.format("base rate" if reasoner.classes else "average"))
        if reasoner.classes:
            names = dict(enumerate(history.classes))
            pairs = Counter(
                zip(map(names.get, outcomes.tolist()), map(names.get, answers.prediction.tolist()), strict=True)
            )
            quality.pairs.extend(sorted(((*pair, rows) for pair, rows in pairs.items()), key=str))
        if "lift" in figures:
            quality.found.extend(metrics.gains(answers.shares[:, positive], outcomes == positive).tolist())
        elif not reasoner.classes and outcomes.min() >= 0 < outcomes.max():
            quality.found.extend(metrics.gains(answers.prediction, outcomes / outcomes.max()).tolist())
        quality.steps.extend(metrics.in_steps(*_claims(answers, outcomes, positive), STEPS))
        return quality

    @classmethod
    def of_codes(cls, scores: Floats, assigned: Flags, truth: Flags, names: Sequence[str], rates: Floats) -> Self:
        """The truth may have further columns, for codes that the history lacks."""
        commonest = np.broadcast_to(np.arange(len(names)) == rates.argmax(), truth.shape)
        counts = coding.count_codes(np.pad(assigned, ((0, 0), (0, len(names) - len(rates)))), truth)
        figures, usual = map(coding.measure_codes, (counts, coding.count_codes(commonest, truth)))
        quality = cls(figures, usual, len(truth), codes=dict(zip(names, counts.tolist(), strict=True)))
        quality.cuts.extend(coding.tradeoff(scores, truth))
        if len(truth) >= ENOUGH_TO_WARN and figures["f1"] - usual["f1"] <= 0.5 / len(truth) ** 0.5:
            quality.warnings.append(NO_CLEAR_ANSWER.format("commonest code"))
        return quality

    @property
    def by_code(self) -> pl.DataFrame:
        """For each `code`, the rows where it is `actual`, `assigned` and both (`right`), and its three ratios."""
        if not self.codes:
            raise NearkinError("A table by code needs a target with codes, and rows to judge.")
        counts = np.array(list(self.codes.values()))
        columns = {"code": list(self.codes), **dict(zip(("actual", "assigned", "right"), counts.T, strict=True))}
        table = pl.DataFrame(columns | coding.ratios(counts)).filter(counts.sum(axis=1) > 0)
        return table.sort("actual", descending=True, maintain_order=True)

    @property
    def confusion(self) -> pl.DataFrame:
        """A row for each `actual` class, and a count `as_<class>` for each prediction."""
        if not self.pairs:
            raise NearkinError("A confusion table needs a target with classes, and rows to judge.")
        counts = {(actual, predicted): rows for actual, predicted, rows in self.pairs}
        actuals = list(dict.fromkeys(actual for actual, _ in counts))
        called = dict.fromkeys([*filter(None, actuals), *(predicted for _, predicted in counts)])
        columns = {f"as_{name or 'tied'}": [counts.get((actual, name), 0) for actual in actuals] for name in called}
        return pl.DataFrame({"actual": [actual or "(unseen)" for actual in actuals], **columns})

    @property
    def gains(self) -> pl.DataFrame:
        """By `decile` of the score: the `gain` (share so far, of positives or the total), `lift` and `total_lift`."""
        if not self.found:
            raise NearkinError("Gains need amounts from 0 up, or a --positive class that the judged rows hold.")
        found = np.array(self.found)
        lifts = {"lift": np.diff(found, prepend=0) * len(found), "total_lift": found / metrics.DECILES}
        return pl.DataFrame({"decile": range(1, len(found) + 1), "gain": found, **lifts})

    @property
    def calibration(self) -> pl.DataFrame:
        """For groups of `rows`, the average that was `predicted`, the `actual` one, and the errors' `deviation`.

        That is of an amount, or of the positive class, or else of the prediction being right.
        """
        if not self.steps:
            raise NearkinError("Calibration needs a target with classes or amounts, and rows to judge.")
        return pl.DataFrame(list(map(tuple, self.steps)), ["rows", "predicted", "actual", "deviation"], orient="row")

    @property
    def tradeoff(self) -> pl.DataFrame:
        """The `precision` and `recall` that `predict` gives for each `threshold` on codes."""
        if not self.cuts:
            raise NearkinError("Precision against recall needs a target with codes, and rows to judge.")
        return pl.DataFrame(self.cuts, ["threshold", "precision", "recall"], orient="row")

    def about(self, classes: Sequence[str]) -> Self:
        """These figures, naming no class but the given ones."""
        codes = {name: counts for name, counts in self.codes.items() if name in classes}
        pairs = [pair for pair in self.pairs if {*pair[:2]} <= {*classes, None}]
        positive = FORGOTTEN if self.positive not in (*classes, None) else self.positive
        return replace(self, pairs=pairs, codes=codes, positive=positive)

    def summary(self) -> list[str]:
        if not self.rows:
            return ["Too few rows to judge the quality."]
        figures = _listed(self.metrics, self.baseline)
        rows = f"{self.rows:,} {'of the latest rows, held out' if self.are_latest else 'held-out rows'}"
        lines = [f"On {rows} (in brackets, with no fields): {figures}"]
        if self.whole_history:
            lines.append(f"With the whole history kept: {_listed(self.whole_history, {})}")
        return lines

    def __str__(self) -> str:
        return "\n".join([*self.summary(), *self.warnings])

    def _repr_html_(self) -> str:
        return Prose(str(self).split("\n"))._repr_html_()


def _claims(answers: Answers, outcomes: Floats, positive: int | None) -> tuple[Floats, Floats]:
    """What each answer said in a number, and what came true."""
    if not answers.shares.shape[1]:
        return answers.prediction, outcomes
    if positive is None:
        return answers.shares.max(axis=1), 1.0 * (answers.prediction == outcomes)
    return answers.shares[:, positive], 1.0 * (outcomes == positive)


def _listed(figures: dict[str, float], baseline: dict[str, float]) -> str:
    """`AUC 0.848 (0.500), ...`. For a rare class accuracy says little, so ranking comes first."""
    order = sorted((name for name in HEADLINE if name in figures), key=lambda name: name not in ("auc", "lift"))
    order += ["precision", "recall"] * ("f1" in figures)
    return ", ".join(
        f"{metrics.NAMES.get(name, name)} {metrics.show(name, figures[name])}"
        + (f" ({metrics.show(name, baseline[name])})" if name in baseline else "")
        for name in order
    )
