"""What was decided while learning, for people to read."""

import polars as pl

from nearkin.errors import counted
from nearkin.memory.learned import LearnedDistance
from nearkin.memory.model import Model
from nearkin.memory.targets import Amounts

SCHEMA = {"name": pl.String, "kind": pl.String, "weight": pl.Float64, "treatment": pl.String, "set_aside": pl.String}
NAMED_CLASSES = 4


def describe_columns(model: Model) -> pl.DataFrame:
    """A row for each column but the target, in the table's order."""
    history, distance = model.history, model.distance
    places = {name: place for place, name in enumerate(history.columns)}
    rows: list[tuple[int, tuple[object, ...]]] = []
    for name, why in {**history.set_aside, **({} if history.id is None else {history.id: "the id"})}.items():
        rows.append((places.get(name, len(places)), (name, None, None, None, why)))
    for field in history.fields:
        is_learned = isinstance(distance, LearnedDistance) and field.weight is None
        treatment = field.extent() if is_learned and not field.choices().get("scale") else field.describe()
        weight = distance.weights[field.name] if field in history.compared else None
        rows.append((places[field.sources[0]], (field.name, field.kind, weight, treatment, None)))
    return pl.DataFrame([row for _, row in sorted(rows, key=lambda pair: pair[0])], SCHEMA, orient="row")


def summarize(model: Model) -> list[str]:
    """A few lines on the rows, the method and the quality."""
    history, method = model.history, model.method
    settings = f"k {method.k}, distance {method.distance}, combine {method.combine}"
    if adjustment := model.distance.adjustment:
        settings += f", comparables adjusted{' in percent' * adjustment.in_logs}"
    if model.chosen:
        settings += f" ({'all' if len(model.chosen) == 3 else ' and '.join(model.chosen)} chosen by leave-one-out)"
    rows = counted(len(history), "row") + f" (of {history.rows_read:,} read)" * (len(history) < history.rows_read)
    headline = f"{rows} and {counted(len(history.compared), 'field')}, {_aim(model)}"
    return [headline, settings, *(model.quality.summary() if model.quality else ())]


def _aim(model: Model) -> str:
    target, classes = model.history.target, model.history.classes
    if target is None:
        return "with no target"
    if isinstance(target, Amounts):
        return f"predicting {target.name} (a number, {target.column.extent()})"
    rates = (f"{name} {rate:.0%}" for name, rate in zip(classes, model.reasoner.base_rates, strict=True))
    listed = (
        ", ".join(rates)
        if len(classes) <= NAMED_CLASSES
        else f"{len(classes):,} {'codes' if model.history.codes else 'classes'}"
    )
    return f"predicting {target.name} ({listed})"
