"""How good some answers were, beside answering everyone with the history's base rate or average."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.memory.reasoner import Answers

LEAST_PROBABILITY = 0.001  # log loss clips here, or one unanimous wrong vote would make it infinite
TOP_SHARE = 0.1


@dataclass(frozen=True)
class Quality:
    """Figures from rows that took no part in the choices that they judge.

    Attributes:
        metrics: As they apply: `accuracy`, `log_loss`, `auc`, `lift` (of the top tenth), `rmse`, `mae`.
        baseline: The same figures for giving every row the history's base rates, or its average.
        rows: How many rows were judged. With none, there are no figures.
    """

    metrics: dict[str, float]
    baseline: dict[str, float]
    rows: int

    @classmethod
    def of(cls, answers: Answers, outcomes: Floats, history: Floats, positive: int | None) -> Self:
        count, classes = answers.shares.shape
        if classes:
            rates = np.bincount(history.astype(np.int64), minlength=classes) / len(history)
            usual = Answers(np.full(count, rates.argmax()), np.tile(rates, (count, 1)), answers.tied)
        else:
            usual = answers._replace(prediction=np.full(count, history.mean()))
        return cls(_measure(answers, outcomes, positive), _measure(usual, outcomes, positive), count)

    def __str__(self) -> str:
        if not self.rows:
            return "Too few rows to judge the quality."
        figures = (
            f"{_NAMES[key]} {_show(key, value)} ({_show(key, self.baseline[key])})"
            for key, value in self.metrics.items()
        )
        return f"On {self.rows:,} held-out rows (and with no fields): {', '.join(figures)}"


_NAMES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "lift": "lift",
    "rmse": "RMSE",
    "mae": "MAE",
}


def _show(metric: str, value: float) -> str:
    formats = {"accuracy": ".1%", "log_loss": ".3f", "auc": ".3f", "lift": ".1f"}
    return format(value, formats.get(metric, ",.0f" if abs(value) >= 1000 else ".4g"))


def log_losses(shares: Floats, outcomes: Floats) -> Floats:
    clipped = np.maximum(shares, LEAST_PROBABILITY)
    return np.log(clipped.sum(axis=1) / clipped[np.arange(len(shares)), outcomes.astype(np.int64)])  # type: ignore[no-any-return]


def _measure(answers: Answers, outcomes: Floats, positive: int | None) -> dict[str, float]:
    if not answers.shares.shape[1]:
        errors = np.abs(answers.prediction - outcomes)
        return {"rmse": float(np.hypot.reduce(errors) / len(errors) ** 0.5), "mae": float(errors.mean())}
    metrics = {
        "accuracy": float((answers.prediction == outcomes).mean()),
        "log_loss": float(log_losses(answers.shares, outcomes).mean()),
    }
    if positive is not None and 0 < (outcomes == positive).sum() < len(outcomes):
        metrics |= _ranking(answers.shares[:, positive], outcomes == positive)
    return metrics


def _ranking(scores: Floats, is_positive: Flags) -> dict[str, float]:
    """AUC and lift, from the gains curve. It runs straight through rows that have one score."""
    _, group, sizes = np.unique(-scores.round(12), return_inverse=True, return_counts=True)
    chosen, found = (np.append(0, counts.cumsum()) for counts in (sizes, np.bincount(group, is_positive)))
    auc = np.trapezoid(found / found[-1], (chosen - found) / (chosen - found)[-1])
    return {
        "auc": float(auc),
        "lift": float(np.interp(TOP_SHARE * len(scores), chosen, found) / found[-1] / TOP_SHARE),
    }
