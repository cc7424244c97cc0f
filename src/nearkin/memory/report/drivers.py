"""What drives a memory's answers: the fields' effects and weights, and the number of neighbors."""

from typing import cast

import polars as pl

from nearkin.errors import counted
from nearkin.fields.amount import FittedAmount
from nearkin.fields.date import FittedDate
from nearkin.learning.effects import MOST_LOGISTIC
from nearkin.memory.metrics import show
from nearkin.memory.model import Model
from nearkin.memory.patterns import Effect, effects_of, has_common_values
from nearkin.memory.report.verdict import claim
from nearkin.memory.summary import describe_columns
from nearkin.reports import Chart, Section, Table, charts
from nearkin.reports.charts import Along

MOST_EFFECTS, MOST_WEIGHTS = 6, 12
WEIGHTY = 0.1  # of all weights
EFFECT_HEIGHT = 190


def effects_section(model: Model, hidden: frozenset[str]) -> Section:
    history = model.history
    if history.target is None:
        return Section("", [])
    is_given = history.positive is not None or not history.classes
    output = history.positive or 0 if is_given else int(model.reasoner.base_rates.argmax())
    strongest = [one for one in effects_of(model, output) if one.field.is_outside(hidden)][:MOST_EFFECTS]
    effects = [one for one in strongest if len(one.at) > 1]
    reach = 1.1 * max((abs(value) for one in effects for value in one.effects), default=0)
    what = f"the chance that {claim(history, history.classes[output])}" if history.classes else history.target.name
    lead = [f"How each field moves the answer when the others stay the same, in {_unit(model)}."]
    lead.append("These are patterns in the past cases, and need not be causes.")
    weights, drawn = model.distance.weights, [one.field for one in effects]
    weighty = [field for field in history.compared if weights[field.name] >= WEIGHTY * sum(weights.values())]
    undrawn = [field for field in weighty if not (has_common_values(field) or isinstance(field, FittedAmount))]
    others = dict.fromkeys(
        field.name
        for field in (*undrawn, *(one.field for one in strongest))
        if field not in drawn and field.is_outside(hidden)
    )
    lead += [f"What also matters much, but has no chart: {', '.join(others)}."] * bool(others)
    return Section(
        f"What raises and lowers {what}?", [_effect(one, (-reach, reach)) for one in effects], " ".join(lead)
    )


def _unit(model: Model) -> str:
    adjustment = model.distance.adjustment
    if model.history.classes:
        return "log odds" if len(model.history.classes) <= MOST_LOGISTIC else "standard deviations"
    return "standard deviations" + (
        " (of it or of its log)" if adjustment is None else " of its log" * adjustment.in_logs
    )


def method_section(model: Model, hidden: frozenset[str], losses: dict[int, float], *, is_tested: bool) -> Section:
    history, method = model.history, model.method
    gone = [*hidden, *(field.name for field in history.fields if not field.is_outside(hidden))]
    columns = describe_columns(model)
    shown = columns.filter(~pl.col("name").is_in(gone))
    blocks: list[Chart | Table] = []
    if total := columns["weight"].sum():
        shown = shown.with_columns(pl.col("weight") / total)
    if total and shown["weight"].count() > 1:
        blocks.append(_weights(shown.drop_nulls("weight")))
    if len(losses) > 1:
        blocks.append(_losses(model, losses, is_tested))
    table = shown.select(pl.col("name").alias("column"), "kind", "weight", pl.col("set_aside").alias("set aside"))
    blocks.append(
        Table(
            "All columns",
            table.sort("weight", descending=True, nulls_last=True, maintain_order=True),
            {"weight": ".1%"},
            is_sortable=True,
        )
    )
    source = "were learned from the outcomes" if method.distance == "learned" else "were set, and not learned"
    lead = f"An answer draws on the nearest {counted(method.k, 'case')}. The weights {source}."
    return Section("Which cases count as similar?", blocks, lead)


def _effect(effect: Effect, span: tuple[float, float]) -> Chart:
    field, sizes = effect.field, Along("Effect", effect.effects, span=span)
    if not isinstance(field, FittedAmount) or isinstance(effect.at[0], str):
        svg = charts.bars(cast(list[str], effect.at), sizes, height=max(EFFECT_HEIGHT, 17 * len(effect.at) + 50))
        return Chart(field.name, svg, f"Not shown: {counted(effect.left_out, 'rarer value')}." * bool(effect.left_out))
    amounts = effect.at
    svg = charts.curve(
        Along(None, amounts, scale="utc" if isinstance(field, FittedDate) else "linear"),
        sizes,
        [f"Around {field.show(amount)}: {size:+.2f}" for amount, size in zip(amounts, effect.effects, strict=True)],
        guide=[(amounts[0], 0), (amounts[-1], 0)],
        height=EFFECT_HEIGHT,
    )
    return Chart(field.name, svg)


def _weights(columns: pl.DataFrame) -> Chart:
    heaviest = columns.sort("weight", descending=True, maintain_order=True).head(MOST_WEIGHTS)
    names, shares = heaviest["name"].to_list(), heaviest["weight"].to_list()
    if (rest := 1 - sum(shares)) > 1e-9:
        names, shares = [*names, "(all others)"], [*shares, rest]
    svg = charts.bars(names, Along(None, shares), [f"{share:.1%}" for share in shares], muted=[len(heaviest)])
    return Chart("Field weights", svg, "Each field's share in how far apart two cases are.")


def _losses(model: Model, losses: dict[int, float], is_tested: bool) -> Chart:
    history, k = model.history, model.method.k
    name = "Brier score" if history.codes else "Log loss" if history.classes else "RMSE"
    svg = charts.curve(
        Along("Neighbors (k)", losses, scale="log"),
        Along(name, losses.values()),
        [f"With {counted(one, 'neighbor')}: {show('loss', loss)}" for one, loss in losses.items()],
        marked=list(losses).index(k),
    )
    where = "on the test" if is_tested else "on past cases, each left out of its own answer"
    return Chart("The loss for each k", svg, f"Lower is better. It is measured {where}. The large dot is the k in use.")
