"""What a history says of each field as a whole: its usual value, and how its values raise and lower an answer.

A report gets only medians, averages and values that several rows share, which give no single row away.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.fields.amount import FittedAmount
from nearkin.fields.cycle import FittedCycle
from nearkin.fields.field import Fitted
from nearkin.fields.guards import FittedGuard
from nearkin.fields.ordered import FittedOrdered
from nearkin.fields.place import FittedPlace
from nearkin.fields.prose import FittedProse
from nearkin.fields.vector import FittedVector
from nearkin.memory import metrics
from nearkin.memory.distances import add_by_owner, owners_of_columns
from nearkin.memory.history import History
from nearkin.memory.model import Model

SAMPLE = 20_000  # rows
CHOICES = 200
INPUTS = pl.Schema({"name": pl.String(), "kind": pl.String(), "usual": pl.String(), "choices": pl.List(pl.String)})
STEPS, LEVELS, ORDERED_LEVELS = 16, 8, 24  # the most points on a curve, and values of any other field


def describe_inputs(history: History) -> pl.DataFrame:
    """A row for each column that a question reads."""
    rows: dict[str, tuple[object, ...]] = {}
    for field in history.fields:
        values, usual, choices = history.values(field, slice(0, None, -(-len(history) // SAMPLE))), None, []
        if isinstance(field, FittedAmount):
            usual = field.texts(middle(values))[0]
        elif has_common_values(field):
            choices = commonest(field.texts(values), 1)["text"].head(CHOICES).to_list()
            usual = choices[0] if choices else None
        usuals: list[str | None] = [usual if len(field.sources) == 1 else None] * len(field.sources)
        if isinstance(field, FittedPlace) and not field.atlas:
            usuals = [str(middle(values.struct[part].round(2))[0]) for part in (0, 1)]
        for column, value in zip(field.sources, usuals, strict=True):
            if column not in rows or column == field.name:
                rows[column] = column, field.kind, value, choices
    return pl.DataFrame([rows[name] for name in history.columns if name in rows], INPUTS, orient="row")


class Effect(NamedTuple):
    """A field's average effect: along its amounts, or at its commonest values. Places and texts have no points."""

    field: Fitted
    at: list[float] | list[str]
    effects: list[float]
    left_out: int = 0  # values


def effects_of(model: Model, output: int) -> list[Effect]:
    """Those that there are on one class, or with 0 on an amount; the strongest first."""
    history, space = model.history, model.reasons.space
    if space is None:
        return []
    rows = model.reasoner.cases.shuffled(history.groups)[:SAMPLE]
    parts = space.by_column(history.coordinates(rows), space.effects[:, output])
    by_field = add_by_owner(parts, owners_of_columns(history.fields), [field.name for field in history.fields])
    fields = sorted(history.compared, key=lambda field: -by_field[field.name].std())
    return [
        _effect(field, history.values(field, rows), by_field[field.name])
        for field in fields
        if np.ptp(by_field[field.name]) > 1e-9
    ]


def usual_of(field: Fitted, values: pl.Series) -> str | None:
    """The median of amounts, or else the commonest value and its share."""
    if isinstance(field, FittedAmount):
        return field.texts(middle(values))[0]  # type: ignore[no-any-return]
    return commonest_share(field.texts(values).fill_null("blank")) if has_common_values(field) else None


def commonest_share(texts: pl.Series) -> str | None:
    common = commonest(texts).head(1).rows()
    return f"{common[0][0]} ({common[0][1] / len(texts):.0%})" if common else None


def in_order(field: Fitted, values: pl.Series) -> list[str] | None:
    """The distinct values as text, if the field has an order of its own."""
    if not isinstance(field, FittedOrdered | FittedCycle | FittedAmount):
        return None
    texts = field.texts(values).fill_null("(blank)")
    return texts[np.argsort(field.coordinates(values)[0], kind="stable")].unique(maintain_order=True).to_list()


def has_common_values(field: Fitted) -> bool:
    """Whether rows share its values as they share a category, and not only by chance as with a text or a place."""
    return not isinstance(field, FittedAmount | FittedProse | FittedPlace | FittedVector | FittedGuard)


def middle(values: pl.Series) -> pl.Series:
    """The median value, or the lower of two, as a series of one."""
    known = values.drop_nulls().sort()
    return known.slice((len(known) - 1) // 2, 1) if len(known) else values.clear(1)


def commonest(texts: pl.Series, least: int = metrics.LEAST_IN_GROUP) -> pl.DataFrame:
    """Each `text` that enough rows have, with its `count`."""
    counts = texts.alias("text").drop_nulls().value_counts().filter(pl.col("count") >= least)
    return counts.sort("count", "text", descending=[True, False])


def _effect(field: Fitted, values: pl.Series, effects: Floats) -> Effect:
    if isinstance(field, FittedAmount) and values.n_unique() > 2:
        amounts = field.amounts(values)
        is_known = ~np.isnan(amounts)
        steps = metrics.in_steps(amounts[is_known], effects[is_known], STEPS)
        return Effect(field, [step.score for step in steps], [step.outcome for step in steps])
    if not (has_common_values(field) or isinstance(field, FittedAmount)):
        return Effect(field, [], [])
    texts, order = field.texts(values).fill_null("(blank)"), in_order(field, values)
    shown = commonest(texts)["text"][: ORDERED_LEVELS if order else LEVELS]
    means = {text: float(effects[(texts == text).to_numpy()].mean()) for text in shown}
    at = [text for text in order if text in means] if order else sorted(means, key=lambda text: -means[text])
    return Effect(field, at, [means[text] for text in at], texts.n_unique() - len(at))
