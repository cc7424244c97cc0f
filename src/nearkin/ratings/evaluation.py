"""Judge a recommender on ratings that it has not seen, beside popularity."""

from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, check_choice, counted, notify
from nearkin.prose import Prose
from nearkin.ragged import Lists, tally
from nearkin.ratings import answers
from nearkin.ratings.intake import Rows
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.method import Method
from nearkin.ratings.model import Model
from nearkin.ratings.opinions import Opinions
from nearkin.splits import latest_fifths, random_fifth
from nearkin.tables.ids import UNKNOWN

SPLITS = {"random": "a random fifth of the ratings", "latest": "the latest fifth of each person's ratings"}
NAMES = {"rmse": "RMSE", "mae": "MAE", "ndcg": "nDCG@{}", "recall": "recall@{}", "coverage": "catalog coverage"}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Prose):
    """How good the answers are.

    Attributes:
        metrics: With ratings, `rmse` and `mae`. Then `ndcg` and `recall`, averaged over people, for which every
            test item is relevant, and `coverage`: the share of the catalog that anyone was offered.
        baseline: The same for each item's average rating, and for offering everyone the most popular unseen items.
    """

    metrics: dict[str, float]
    baseline: dict[str, float]
    source: str  # what was judged, in words


def evaluate_split(model: Model, split: str, n: int) -> Evaluation:
    """Learn again without some ratings, and judge on those."""
    check_choice("split", split, SPLITS)
    ledger = model.ledger.afresh()
    if split == "random":
        is_held = random_fifth(len(ledger))
    elif ledger.times is not None:
        is_held = latest_fifths(ledger.sorted.owners.astype(np.int64), ledger.times)
    else:
        raise NearkinError('The split "latest" needs to know when each rating was given. Learn with --time.')
    if not is_held.any():
        raise NearkinError("There are too few ratings to hold any out.")
    held = Opinions.of(ledger.sorted).take(is_held)
    rows = Rows(ledger.people.values[held.people], ledger.items.values[held.items], held.ratings)
    return evaluate(model.relearned(ledger.where(~is_held)).method, rows, n, SPLITS[split])


def evaluate(method: Method, rows: Rows, n: int, source: str) -> Evaluation:
    ledger, scale = method.ledger, method.scale
    everyone, everything, opinions = rows.numbered(ledger)
    if scale and scale.is_declared:
        scale.covering(rows.ratings, rows.where)
    test = opinions.profiles(len(everyone), len(everything))[0]
    is_known = test.are_in(ledger.profiles(np.arange(len(everyone), dtype=np.int32)))
    if is_known.all():
        raise NearkinError(f"There is no rating in {source} that was not learned from. Give others, or no table.")
    if is_known.any():
        notify(f"Left out {counted(int(is_known.sum()), 'rating')} of {source} that had been learned from.")
    test = test.where(~is_known)
    metrics, baseline = _judge_lists(method, test, n)
    if scale:
        people = np.where(test.owners < len(ledger.people), test.owners, UNKNOWN)
        metrics = _errors(answers.predict(method, people, test.items), test.weights) | metrics
        baseline = _errors(_averages(ledger.settled(), len(everything))[test.items], test.weights) | baseline
    size = (
        f"{counted(len(test.items), 'rating' if scale else 'pair')} of {counted(int((test.sizes > 0).sum()), 'user')}"
    )
    sentences = [f"On {source} ({size}), beside popularity:"]
    sentences += [f"{NAMES[name].format(n)} {metrics[name]:.3f} against {baseline[name]:.3f}" for name in metrics]
    return Evaluation(sentences, metrics, baseline, f"{source} ({size})")


def _errors(predictions: Floats, ratings: Floats) -> dict[str, float]:
    errors = np.abs(predictions - ratings)
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(errors.mean())}


def _averages(ledger: Ledger, items: int) -> Floats:
    counts, totals = tally(ledger.sorted.items, items), np.bincount(ledger.sorted.items, ledger.sorted.weights, items)
    return np.where(counts > 0, totals / np.maximum(counts, 1), ledger.sorted.weights.mean())


def _judge_lists(method: Method, test: Lists, n: int) -> tuple[dict[str, float], dict[str, float]]:
    """For the people who are known, unless none is."""
    people = np.flatnonzero(test.sizes).astype(np.int32)
    is_known = people < len(method.ledger.people)
    people = people[is_known] if is_known.any() else people
    askers = method.askers(np.where(people < len(method.ledger.people), people, UNKNOWN))
    wanted, allowed, n = test.take(people), np.ones(method.items, np.bool_), min(n, method.items)
    nothing = wanted.take(np.full(len(people), UNKNOWN))
    discounts = 1 / np.log2(np.arange(n) + 2)

    def judge(offered: Lists) -> dict[str, float]:
        hits = offered.are_in(wanted)
        gains = offered.weighted(hits * discounts[offered.places]).totals()
        return {
            "ndcg": float(np.mean(gains / discounts.cumsum()[np.minimum(wanted.sizes, n) - 1])),
            "recall": float(np.mean(offered.weighted(hits).totals() / wanted.sizes)),
            "coverage": np.count_nonzero(tally(offered.items, method.items)) / method.items,
        }

    popular = answers.with_popular(method, askers.profiles, nothing, n, allowed)
    return judge(answers.recommend(method, askers, n, allowed)), judge(popular)
