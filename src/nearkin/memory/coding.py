"""Which codes a row gets from its scores, and how right they are."""

import numpy as np

from nearkin.arrays import Flags, Floats
from nearkin.search import TIE

RARITY = 0.15  # a rarer code needs a lower score, by this power of its count over the largest
THRESHOLD = 0.5  # until held-out rows choose one of
THRESHOLDS = np.arange(10, 100) / 100
CUTS = [step / 20 for step in range(1, 20)]
SMOOTHED = 5  # F1 is averaged over so many thresholds on each side, since its peak is flat and noisy


def margins(scores: Floats, rates: Floats) -> Floats:
    """Scores as they are held against the one threshold."""
    return np.asarray(scores / np.maximum(rates / rates.max(), 1e-12) ** RARITY)


def assign(scores: Floats, rates: Floats, threshold: float) -> Flags:
    """The best code, and any other that reaches its threshold. A row with no score gets none."""
    is_best = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE)
    return np.asarray((scores > 0) & (is_best | (margins(scores, rates) >= threshold * (1 - TIE))))


def best_threshold(scores: Floats, rates: Floats, truth: Flags) -> float:
    """The one with the best micro F1."""
    always = assign(scores, rates, np.inf)
    others = margins(scores, rates)[is_open := (scores > 0) & ~always]
    hits, given = (
        (always & kept).sum() + len(some) - np.sort(some).searchsorted(THRESHOLDS)
        for kept, some in ((truth, others[truth[is_open]]), (True, others))
    )
    f1 = np.convolve(np.pad(2 * hits / (given + truth.sum()), SMOOTHED, "edge"), np.ones(2 * SMOOTHED + 1), "valid")
    return float(np.median(THRESHOLDS[f1 >= f1.max() * (1 - TIE)]))


def tradeoff(scores: Floats, truth: Flags) -> list[tuple[float, float, float]]:
    """For a range of thresholds on the score, the precision and recall of the codes that reach it."""
    given, right = (np.sort(some[some > 0]) for some in (scores, scores[truth[:, : scores.shape[1]]]))
    counts = ((cut, *(len(some) - int(some.searchsorted(cut * (1 - TIE))) for some in (given, right))) for cut in CUTS)
    return [(cut, hits / assigned, hits / int(truth.sum())) for cut, assigned, hits in counts if assigned]


def certainty(scores: Floats, assigned: Flags) -> Floats:
    """The score of each row's weakest code, or 0 if it has none."""
    return np.where(assigned.any(axis=1), scores.min(axis=1, where=assigned, initial=np.inf), 0.0)


def count_codes(assigned: Flags, truth: Flags) -> Floats:
    """Code x (actual, assigned, right)."""
    return np.column_stack([flags.sum(axis=0) for flags in (truth, assigned, assigned & truth)])


def ratios(counts: Floats) -> dict[str, Floats]:
    actual, assigned, right = counts.T
    return {
        "precision": right / np.maximum(assigned, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(actual + assigned, 1),
    }


def measure_codes(counts: Floats) -> dict[str, float]:
    """Over all pairs of row and code; and as `macro_`, the mean over the codes that occur or were assigned."""
    micro, by_code = ratios(counts.sum(axis=0)), ratios(counts[counts.any(axis=1)])
    return {name: float(value) for name, value in micro.items()} | {
        f"macro_{name}": float(values.mean()) for name, values in by_code.items()
    }
