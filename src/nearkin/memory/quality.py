"""How good some answers were, beside answering everyone with the history's base rate or average."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError
from nearkin.memory import metrics
from nearkin.memory.history import History
from nearkin.memory.reasoner import Answers, Reasoner

ENOUGH_TO_WARN = 100  # rows; with fewer, no method could show that it beats the base rate
HEADLINE = ("accuracy", "log_loss", "auc", "lift", "rmse", "mae", "coverage")


@dataclass(frozen=True)
class Quality:
    """Figures from rows that took no part in the choices that they judge.

    Attributes:
        metrics: As they apply: `accuracy`, `log_loss`, `auc`, `lift` (of the top tenth), `precision`,
            `recall`, `rmse`, `mae`, and `coverage` (of the 80% range).
        baseline: The same figures for giving every row the history's base rates, or its average.
        rows: How many rows were judged. With none, there are no figures.
        are_latest: Whether those are the history's latest rows, as they are with `time`.
        warnings: A field that looks like a leak, or neighbors that give no clear answer.
        whole_history: After `balance` or `keep`, the figures of the same method on all the rows.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    baseline: dict[str, float] = field(default_factory=dict)
    rows: int = 0
    are_latest: bool = False
    warnings: list[str] = field(default_factory=list)
    whole_history: dict[str, float] = field(default_factory=dict)
    pairs: list[tuple[str | None, str | None, int]] = field(default_factory=list, repr=False)
    found: list[float] = field(default_factory=list, repr=False)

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
        if count >= ENOUGH_TO_WARN and gains.mean() <= gains.std() / count**0.5:
            quality.warnings.append(
                "The neighbors give no clear answer: on held-out rows they do no better than the "
                f"{'base rate' if reasoner.classes else 'average'}. "
                "These fields may say little about the target."
            )
        if reasoner.classes:
            names = dict(enumerate(history.classes))
            pairs = Counter(
                zip(map(names.get, outcomes.tolist()), map(names.get, answers.prediction.tolist()), strict=True)
            )
            quality.pairs.extend(sorted(((*pair, rows) for pair, rows in pairs.items()), key=str))
        if "lift" in figures:
            quality.found.extend(metrics.gains(answers.shares[:, positive], outcomes == positive).tolist())
        return quality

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
        """By `decile` of the score: the `gain` (share of positives so far), `lift` and `total_lift`."""
        if not self.found:
            raise NearkinError("Gains need a positive class that the judged rows hold. Name it with --positive.")
        found = np.array(self.found)
        lifts = {"lift": np.diff(found, prepend=0) * len(found), "total_lift": found / metrics.DECILES}
        return pl.DataFrame({"decile": range(1, len(found) + 1), "gain": found, **lifts})

    def about(self, classes: Sequence[str]) -> Self:
        """These figures, naming no class but the given ones."""
        return replace(self, pairs=[pair for pair in self.pairs if {*pair[:2]} <= {*classes, None}])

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


def _listed(figures: dict[str, float], baseline: dict[str, float]) -> str:
    """`AUC 0.848 (0.500), ...`. For a rare class accuracy says little, so ranking comes first."""
    order = sorted((name for name in HEADLINE if name in figures), key=lambda name: name not in ("auc", "lift"))
    return ", ".join(
        f"{metrics.NAMES.get(name, name)} {metrics.show(name, figures[name])}"
        + (f" ({metrics.show(name, baseline[name])})" if name in baseline else "")
        for name in order
    )
