"""Figures for answers whose outcomes are known. An outcome of -1 is a class that the history lacks."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Flags, Floats

LEAST_PROBABILITY = 0.001  # log loss clips here, or one unanimous wrong vote would make it infinite
DECILES = np.arange(1, 11) / 10
LEAST_IN_GROUP = 5  # rows; the average of fewer would tell too much of each

NAMES = {"log_loss": "log loss", "auc": "AUC", "rmse": "RMSE", "mae": "MAE", "f1": "F1", "macro_f1": "macro F1"}
_FORMATS = {"accuracy": ".1%", "coverage": ".0%", "log_loss": ".3f", "auc": ".3f", "lift": ".1f"}
_FORMATS |= dict.fromkeys(("f1", "macro_f1", "precision", "recall"), ".3f")


def show(metric: str, value: float) -> str:
    return format(value, _FORMATS.get(metric, ",.0f" if abs(value) >= 1000 else ".4g"))


def log_losses(shares: Floats, outcomes: Floats) -> Floats:
    clipped = np.maximum(shares, LEAST_PROBABILITY)
    chances = np.where(outcomes < 0, LEAST_PROBABILITY, clipped[np.arange(len(shares)), outcomes.astype(np.int64)])
    return np.log(clipped @ np.ones(shares.shape[1]) / chances)


def measure(prediction: Floats, shares: Floats, outcomes: Floats, positive: int | None) -> dict[str, float]:
    if not shares.shape[1]:
        errors = np.abs(prediction - outcomes)
        return {"rmse": _root_mean_square(errors), "mae": float(errors.mean())}
    metrics = {
        "accuracy": float((prediction == outcomes).mean()),
        "log_loss": float(log_losses(shares, outcomes).mean()),
    }
    if positive is None or not 0 < (outcomes == positive).sum() < len(outcomes):
        return metrics
    chosen, found = _gains_curve(shares[:, positive], outcomes == positive)
    hits, called = ((prediction == positive) & (outcomes == positive)).sum(), (prediction == positive).sum()
    return metrics | {
        "auc": float(np.trapezoid(found / found[-1], (chosen - found) / (chosen - found)[-1])),
        "lift": float(gains(shares[:, positive], outcomes == positive)[0] / DECILES[0]),
        "precision": float(hits / max(called, 1)),
        "recall": float(hits / found[-1]),
    }


def gains(scores: Floats, outcomes: Flags | Floats) -> Floats:
    """The share of all positives, or of a total, that lies in the top tenth, the top two tenths, and so on."""
    chosen, found = _gains_curve(scores, outcomes)
    return np.asarray(np.interp(DECILES * len(scores), chosen, found / found[-1]))


class Step(NamedTuple):
    """Rows with similar scores."""

    rows: int
    score: float
    outcome: float
    deviation: float  # of the outcome from the score


def in_steps(scores: Floats, outcomes: Floats, most: int) -> list[Step]:
    """The averages of about equal groups of rows, from low scores to high. Rows with one score stay together."""
    _, tie, sizes = np.unique(scores.round(12), return_inverse=True, return_counts=True)
    steps = np.arange(len(sizes), dtype=np.float64)
    if len(sizes) > most or sizes.min(initial=LEAST_IN_GROUP) < LEAST_IN_GROUP:
        steps = (sizes.cumsum() - sizes / 2) * min(most, len(scores) // LEAST_IN_GROUP) // len(scores)
    groups = (steps[tie] == step for step in np.unique(steps))
    return [
        Step(
            int(rows.sum()),
            float(scores[rows].mean()),
            float(outcomes[rows].mean()),
            _spread((outcomes - scores)[rows]),
        )
        for rows in groups
        if rows.sum() >= LEAST_IN_GROUP
    ]


def _spread(errors: Floats) -> float:
    return _root_mean_square(errors - errors.mean())


def _root_mean_square(errors: Floats) -> float:
    return float(np.hypot.reduce(np.abs(errors)) / len(errors) ** 0.5)


def _gains_curve(scores: Floats, outcomes: Flags | Floats) -> tuple[Floats, Floats]:
    """Rows chosen against positives found. It runs straight through rows that have one score."""
    _, group, sizes = np.unique(-scores.round(12), return_inverse=True, return_counts=True)
    return np.append(0.0, sizes.cumsum()), np.append(0.0, np.bincount(group, outcomes).cumsum())
