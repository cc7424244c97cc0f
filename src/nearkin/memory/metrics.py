"""Figures for answers whose outcomes are known. An outcome of -1 is a class that the history lacks."""

import numpy as np

from nearkin.arrays import Flags, Floats

LEAST_PROBABILITY = 0.001  # log loss clips here, or one unanimous wrong vote would make it infinite
DECILES = np.arange(1, 11) / 10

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
        return {"rmse": float(np.hypot.reduce(errors) / len(errors) ** 0.5), "mae": float(errors.mean())}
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


def gains(scores: Floats, is_positive: Flags) -> Floats:
    """The share of all positives that lies in the top tenth, the top two tenths, and so on."""
    chosen, found = _gains_curve(scores, is_positive)
    return np.asarray(np.interp(DECILES * len(scores), chosen, found / found[-1]))


def _gains_curve(scores: Floats, is_positive: Flags) -> tuple[Floats, Floats]:
    """Rows chosen against positives found. It runs straight through rows that have one score."""
    _, group, sizes = np.unique(-scores.round(12), return_inverse=True, return_counts=True)
    return np.append(0.0, sizes.cumsum()), np.append(0.0, np.bincount(group, is_positive).cumsum())
