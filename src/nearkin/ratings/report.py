"""A recommender's report: its quality beside popularity, the long tail, and some people's lists."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, counted, quote
from nearkin.ratings import listing
from nearkin.ratings.evaluation import NAMES, Evaluation
from nearkin.ratings.listing import Audience
from nearkin.ratings.model import Model
from nearkin.reports import Chart, Figure, Report, Section, Table, charts
from nearkin.reports.charts import Along
from nearkin.tables.labels import as_text

LISTED = 10  # the length of the lists that are judged
SHOWN, REASONS, TOP_ITEMS = 5, 2, 10
MOST_PEOPLE = 20
SAMPLED = {"light": 0.25, "typical": 0.5, "heavy": 0.9}  # by their place among all people's numbers of ratings
POINTS = 40  # on a curve over all items
LABELS = {
    "rmse": "Rating error (RMSE)",
    "recall": "Held-out items found",
    "ndcg": "Ranking (nDCG)",
    "coverage": "Catalog offered",
}
BEHIND = "The lists do no better here than offering everyone the most popular items."
DISLIKES = " But any item that a person rated counts as found, also one that they disliked, and the lists avoid those."
FORMATS = {"rmse": ".3f", "mae": ".3f", "ndcg": ".3f", "recall": ".1%", "coverage": ".1%"}


def report(model: Model, evaluation: Evaluation, users: list[Any]) -> Report:
    ours, theirs, ledger = evaluation.metrics, evaluation.baseline, model.ledger
    noun = "rating" if model.method.scale else "purchase"
    headline = (
        f"A list of ten finds {ours['recall']:.0%} of the other items that a person chose. "
        f"A list of the most popular finds {theirs['recall']:.0%}."
    )
    lead = [
        f"It learned from {counted(len(ledger), noun)} by {counted(len(ledger.people), 'user')} "
        f"of {counted(len(ledger.items), 'item')}.",
        f"The figures are from {evaluation.source}, which the lists had not seen.",
    ]
    if "mae" in ours:
        lead.append(f"A predicted rating misses by {ours['mae']:.2f} on average, on a scale of {model.method.scale}.")
    figures = [
        Figure(label, format(ours[name], FORMATS[name]), f"{theirs[name]:{FORMATS[name]}} by {_rival(name)}")
        for name, label in LABELS.items()
        if name in ours
    ]
    sections = [_quality(evaluation), _long_tail(model, noun), _samples(model, users, noun)]
    warnings = [BEHIND + DISLIKES * bool(model.method.scale)] * (ours["ndcg"] < theirs["ndcg"])
    return Report("Recommendations", headline, lead, figures, sections, warnings)


def _rival(metric: str) -> str:
    return "each item's average" if metric in ("rmse", "mae") else "popularity"


def _quality(evaluation: Evaluation) -> Section:
    def compared(title: str, names: list[str], caption: str) -> Chart:
        sides = (("", evaluation.metrics), (", baseline", evaluation.baseline))
        bars = {
            NAMES[name].format(LISTED) + side: (figures[name], FORMATS[name])
            for name in names
            for side, figures in sides
        }
        sizes = Along(None, [value for value, _ in bars.values()])
        svg = charts.bars(list(bars), sizes, [format(*bar) for bar in bars.values()], muted=range(1, len(bars), 2))
        return Chart(title, svg, caption)

    blocks = [
        compared(
            "Lists of ten",
            ["recall", "ndcg"],
            "Higher is better. The baseline offers everyone the most popular items that are new to them.",
        )
    ]
    if "rmse" in evaluation.metrics:
        blocks.append(
            compared(
                "Predicted ratings",
                ["mae", "rmse"],
                "Lower is better. The baseline gives everyone the item's average rating.",
            )
        )
    return Section("How good is it?", blocks)


def _long_tail(model: Model, noun: str) -> Section:
    popular = model.ledger.by_popularity
    counts = model.ledger.counts[popular]
    shares, ranks = counts.cumsum() / counts.sum(), np.unique(np.geomspace(1, len(counts), POINTS).round().astype(int))
    tail = charts.curve(
        Along("Items, most popular first", ranks),
        Along(f"{noun.capitalize()}s", counts[ranks - 1], span=(0, float(counts[0]))),
        [
            f"Item {rank:,} has {counted(int(counts[rank - 1]), noun)}. Up to it lie {shares[rank - 1]:.0%} of all"
            for rank in ranks
        ],
    )
    top = counts[:TOP_ITEMS]
    leaders = charts.bars(
        listing.labels(model, popular[:TOP_ITEMS]).to_list(), Along(None, top), [f"{count:,}" for count in top]
    )
    lead = (
        f"The most popular tenth of the items has {shares[(len(counts) - 1) // 10]:.0%} of all {noun}s, "
        f"and the median item has {np.median(counts):,.0f}. Items with few are the hardest to recommend."
    )
    return Section(
        "The long tail", [Chart(f"{noun.capitalize()}s of each item", tail), Chart("The most popular", leaders)], lead
    )


def _samples(model: Model, users: list[Any], noun: str) -> Section:
    """People whom the user did not name are told by their number of ratings, and not by their ids."""
    if len(users) > MOST_PEOPLE:
        raise NearkinError(f"A report shows the lists of up to {MOST_PEOPLE} users, and not {len(users):,}.")
    people = {f"User {quote(user)}": user for user in users}
    if not people:
        sizes = model.ledger.settled().sorted.sizes
        order = sizes.argsort(kind="stable")
        ids = {model.ledger.people.values[int(order[int(share * len(order))])]: kind for kind, share in SAMPLED.items()}
        light, *_, heavy = np.quantile(sizes, list(SAMPLED.values()))
        people = {
            f"A {kind} user" if light < heavy else f"User {place}": user
            for place, (user, kind) in enumerate(ids.items(), 1)
        }
    tables = []
    for title, user in people.items():
        audience = Audience.one(model, user, None)
        found = listing.recommendations(
            model, audience, SHOWN, None, None, REASONS if users or not model.method.reasons_are_people else 0
        )
        item = pl.coalesce(*["name"] * ("name" in found), as_text(found["item"])).alias("recommended")
        reasons = pl.concat_str(pl.lit(None), pl.col("^reason_.*$"), separator="; ", ignore_nulls=True)
        why = (
            pl.when(pl.col("score") == 0)
            .then(pl.lit("its popularity"))
            .otherwise(reasons.replace("", "similar people"))
        )
        size = counted(len(audience.askers.profiles.items), noun)
        tables.append(Table(f"{title}, with {size}", found.select(item, why.alias("because of")), is_wide=False))
    return Section("Sample recommendations", tables, "Each item stands beside what adds most to its score.")
