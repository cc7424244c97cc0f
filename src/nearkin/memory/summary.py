"""What was decided while learning, for people to read."""

import polars as pl

from nearkin.memory.history import History
from nearkin.memory.method import Method

SCHEMA = {
    "name": pl.String,
    "kind": pl.String,
    "weight": pl.Float64,
    "treatment": pl.String,
    "set_aside": pl.String,
}


def describe_columns(history: History) -> pl.DataFrame:
    """A row for each column but the target, in the table's order."""
    rows = {name: (name, None, None, None, reason) for name, reason in history.set_aside.items()} | {
        field.name: (field.name, field.kind, field.weight, field.describe(), None) for field in history.fields
    }
    if history.id is not None:
        rows[history.id] = (history.id, None, None, None, "the id")
    return pl.DataFrame([rows[name] for name in history.columns if name in rows], SCHEMA, orient="row")


def describe_method(method: Method, chosen: tuple[str, ...]) -> str:
    """`k 30, distance sum, combine equal (k chosen by leave-one-out)`."""
    text = f"k {method.k}, distance {method.distance}, combine {method.combine}"
    if not chosen:
        return text
    return f"{text} ({'all' if len(chosen) == 3 else ' and '.join(chosen)} chosen by leave-one-out)"
