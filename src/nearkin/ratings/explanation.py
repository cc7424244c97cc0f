"""One person and one item in words: the rated items and similar people behind the figures, and their parts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.errors import counted
from nearkin.prose import Prose
from nearkin.ratings.listing import Audience, labels
from nearkin.ratings.method import Account, Askers
from nearkin.ratings.model import Model
from nearkin.tables.labels import as_text

SHOWN = 3  # neighbors of each kind in a sentence
ITEM, PERSON = "rated item", "similar user"
AMOUNTS = {"average": "average rating", "person": "user's lean", "item": "item's lean", "limit": "end of the scale"}
SCHEMA = {"source": pl.String, "id": pl.String, "name": pl.String} | dict.fromkeys(
    ("rating", "similarity", "part"), pl.Float64
)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Prose):
    """Why a person would like an item. It prints as text, and renders in a notebook.

    Attributes:
        sentences: The account in words, with the answer first.
        prediction: As `predict` gives it.
        parts: Its `source`s, each with an `id`, `name`, `rating`, `similarity` and `part`. The parts add up to it.
        score: As `recommend` gives it. With no ratings, it is the prediction too.
        score_parts: The same for the score.
    """

    prediction: float
    parts: pl.DataFrame
    score: float
    score_parts: pl.DataFrame


def explain(model: Model, audience: Audience, item: int) -> Explanation:
    method, asker, scale = model.method, audience.askers, model.method.scale
    who = "This person" if audience.ids[0] is None else f"User {audience.ids[0]}"
    what, scoring = labels(model, np.array([item], np.int32))[0], method.score_account(asker, item)
    score_parts = _table(model, asker, item, scoring)
    own = asker.profiles.weights[asker.profiles.items == item]
    if scale is None:
        sentences = [f"{who} and {what}: a score of {scoring.total:.3g}.", *_score_in_words(score_parts, "They have")]
        sentences += _fellows_in_words(model, asker, item) + ["They have it already."] * len(own)
        return Explanation(sentences, scoring.total, score_parts, scoring.total, score_parts)
    rating = method.rating_account(asker, item)
    prediction = min(max(rating.total, scale.low), scale.high)
    if prediction != rating.total:
        rating.amounts["limit"] = prediction - rating.total
    parts = _table(model, asker, item, rating)
    sentences = [f"{who} would rate {what} about {prediction:.2f}, on a scale of {scale}."]
    sentences += [f"They did rate it, {value:g}." for value in own] + _rating_in_words(rating, parts)
    sentences += _score_in_words(score_parts, f"Its score in recommendations is {scoring.total:.3g}, from")
    return Explanation(sentences, prediction, parts, scoring.total, score_parts)


def _table(model: Model, asker: Askers, item: int, account: Account) -> pl.DataFrame:
    ledger, own, (amounts, items, people) = model.ledger, asker.profiles, account
    theirs = ledger.profiles(people.numbers)
    kinds = [
        (ITEM, ledger.items, items, own.weights[own.items.searchsorted(items.numbers)]),
        (PERSON, ledger.people, people, theirs.weights[theirs.items == item]),
    ]
    frames = [pl.DataFrame([{"source": AMOUNTS[name], "part": part} for name, part in amounts.items()], SCHEMA)]
    for source, ids, (numbers, similarities, parts), ratings in kinds:
        names = model.name_column(numbers).get("name") if source == ITEM else None
        columns = [source, as_text(ids.values[numbers]), names, ratings if model.method.scale else None]
        if len(numbers):
            frame = pl.DataFrame(dict(zip(SCHEMA, [*columns, similarities, parts], strict=True)), SCHEMA)
            frames.append(frame.sort(-pl.col("part").abs(), "id"))
    return pl.concat(frames)


def _rating_in_words(account: Account, parts: pl.DataFrame) -> list[str]:
    sentences, amounts = [], account.amounts
    if "average" in amounts:
        leans = f"this item leans {amounts['item']:+.2f}, and this person {amounts['person']:+.2f}"
        sentences.append(f"The average rating is {amounts['average']:.2f}; {leans}.")
    for source, noun in ((ITEM, "similar item"), (PERSON, "similar user")):
        rows = parts.filter(source=source)
        if len(rows):
            whose = " that they rated" if source == ITEM else " who rated it"
            verb = ("add" if "average" in amounts else "give") + "s" * (len(rows) == 1)
            total = format(rows["part"].sum(), "+.2f" if "average" in amounts else ".2f")
            sentences.append(f"{counted(len(rows), noun)}{whose} {verb} {total}: {_some(rows, '+.2f')}.")
    if len(parts) == len(amounts):
        sentences.append("No neighbor has a say.")
    if "limit" in amounts:
        sentences.append(f"The end of the scale takes {amounts['limit']:+.2f}.")
    return sentences


def _score_in_words(parts: pl.DataFrame, opening: str) -> list[str]:
    if parts.is_empty():
        return ["Nothing in their profile leads to it, so it is recommended only for its popularity."]
    return [f"{opening} {_some(parts, '+.2g')}."]


def _fellows_in_words(model: Model, asker: Askers, item: int) -> list[str]:
    """Evidence that is no part of the score."""
    crowd, similarities = model.method.crowd, model.method.closeness(asker)[0]
    seats = np.flatnonzero(~np.isnan(similarities))
    nearest = seats[np.argsort(-similarities[seats], kind="stable")[:20]]
    having = nearest[np.isin(nearest, crowd.raters_of(np.array([item], np.int32)).items)]
    named = ", ".join(as_text(model.ledger.people.values[crowd.people[having[:SHOWN]]]))
    return [f"Of the {len(nearest)} most similar users, {len(having)} have it, such as {named}."] * bool(len(having))


def _some(rows: pl.DataFrame, spec: str) -> str:
    shown = [
        f"{name or (id if source == ITEM else f'user {id}')} "
        f"({'' if rating is None else f'rated {rating:g}, '}{format(part, spec)})"
        for source, id, name, rating, _, part in rows.head(SHOWN).rows()
    ]
    return ", ".join(shown) + (f" and {len(rows) - SHOWN} more" if len(rows) > SHOWN else "")
