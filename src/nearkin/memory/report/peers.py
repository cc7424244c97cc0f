"""One case in a report: its explanation, its place among its neighbors, and its values beside theirs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Floats, Integers
from nearkin.fields.amount import FittedAmount
from nearkin.fields.date import FittedDate
from nearkin.fields.field import Fitted
from nearkin.fields.place import FittedPlace
from nearkin.memory.explanation import case_name, explain, outcome_texts
from nearkin.memory.history import History
from nearkin.memory.neighbors import Lines, find_lines
from nearkin.memory.patterns import SAMPLE, commonest_share, has_common_values, in_order, usual_of
from nearkin.memory.questions import Questions
from nearkin.memory.wording import name_of
from nearkin.reports import Chart, Section, Table, Text, charts
from nearkin.reports.charts import COLORS, Along
from nearkin.tables.joining import join

IN_TABLE, IN_CHART = 3, 25
MOST_LEVELS = 6
SCATTER = 0.3  # of the room of a category, so that its dots do not cover each other


class Side(NamedTuple):
    """An axis: where the neighbors lie, where the case does, and what to say of each neighbor."""

    along: Along
    own: float
    texts: list[str]


def section(questions: Questions, row: int) -> Section:
    question, explanation, name = questions.one(row), explain(questions, row, IN_TABLE), case_name(questions, row)
    history, voters = question.model.history, find_lines(question, None)
    title = name.capitalize() if name == f"row {row}" else f"Case {name}"
    if not len(voters.rows):
        return Section(title, [Text(explanation.sentences)])
    table, fields = explanation.table, {field.name: field for field in question.shown}
    cases = question.model.reasoner.cases
    for place, heading, rows in (
        (2, "its neighbors", voters.rows),
        (3, "all past cases", cases.drawn(history.groups, SAMPLE)),
    ):
        usual = [
            usual_of(fields[one], history.values(fields[one], rows)) if one in fields else None
            for one in table["field"]
        ]
        if history.target:
            usual[0] = _usual_outcome(history, cases.outcomes[rows])
        table = table.insert_column(place, pl.Series(heading + " " * (heading in table), usual, pl.String))
    caption = (
        "A group shows its median, or its commonest value. Then come the nearest cases, and the closest on each side."
    )
    nearest = voters.where(np.arange(min(IN_CHART, len(voters.rows))))
    blocks = (
        Text(explanation.sentences),
        _place(question, name, nearest),
        Table("Beside its peers", table, caption=caption, marked=1),
    )
    return Section(title, blocks)


def _usual_outcome(history: History, outcomes: Floats) -> str | None:
    if history.positive is not None:
        return f"{history.classes[history.positive]} ({(outcomes == history.positive).mean():.0%})"
    if history.classes:
        return commonest_share(pl.Series(outcome_texts(history, outcomes)))
    return outcome_texts(history, np.median(outcomes, keepdims=True))[0]


def _place(question: Questions, name: str, lines: Lines) -> Chart:
    """Along the two weightiest fields on which the neighbors differ. The distance stands in for any that lack."""
    weights, sides = question.model.distance.weights, list[Side]()
    for field in sorted(question.shown, key=lambda field: -weights[field.name]):
        if len(sides) < 2:
            found = _sides(question, field, lines.rows)
            sides += found if len(sides) + len(found) <= 2 else []
    distances = [f"distance {distance:.3g}" for distance in lines.distances]
    by_rank = Side(Along("Rank", lines.ranks, is_whole=True), 0, [f"rank {rank}" for rank in lines.ranks])
    sides = [*sides, Side(Along("Distance", lines.distances), 0, distances), by_rank][:2]
    x, y = sorted(sides, key=lambda side: bool(side.along.labels))
    history, outcomes = question.model.history, question.model.reasoner.cases.outcomes[lines.rows]
    words = [[name_of(question, lines.where(np.array([place]))) for place in range(len(outcomes))], x.texts, y.texts]
    colors = None
    if history.target:
        texts = outcome_texts(history, outcomes)
        words.append([f"{history.target.name} {text}" for text in texts])
        colors = Along(history.target.name, outcomes)
        if history.classes:
            order = history.classes if len(history.classes) <= len(COLORS) and not history.codes else None
            colors = _leveled(history.target.name, texts, order)
    tips = [", ".join(parts) for parts in zip(*words, strict=True)]
    svg = charts.dots(x.along, y.along, tips, colors=colors, own=(x.own, y.own, name))
    return Chart("Among its neighbors", svg, f"The diamond is {name}, and the dots are the {len(tips)} nearest cases.")


def _sides(question: Questions, field: Fitted, rows: Integers) -> list[Side]:
    """The axes that a field gives, if it has a place for all these rows and they are not all in one."""
    past, own = question.model.history.values(field, rows), question.values(field)
    texts = [*field.texts(past).fill_null("(blank)"), field.texts(own).fill_null("(blank)")[0]]
    said = [f"{field.name} {text}" for text in texts[:-1]]
    if len(set(texts)) == 1:
        return []
    if isinstance(field, FittedAmount):
        axes = {field.name: np.append(field.amounts(past), field.amounts(own))}
    elif isinstance(field, FittedPlace):
        axes = {
            title: np.append(past.struct[part], own.struct[part]) for title, part in (("Longitude", 1), ("Latitude", 0))
        }
    elif len(set(texts)) <= MOST_LEVELS and has_common_values(field):
        along = _leveled(field.name, texts, in_order(field, join(past, own)) or sorted(set(texts)))
        *places, own_place = along.values
        scattered = np.array(places) + SCATTER * np.sin(np.arange(len(places)) * (2.4 + len(field.name)))
        return [Side(replace(along, values=scattered), own_place, said)]
    else:
        return []
    scale = "utc" if isinstance(field, FittedDate) else "linear"
    sides = [Side(Along(title, values[:-1], scale=scale), values[-1], said) for title, values in axes.items()]
    return [] if np.isnan(list(axes.values())).any() else sides


def _leveled(title: str, texts: list[str], order: Sequence[str] | None) -> Along:
    """With no order, the commonest texts come first and the rest share a label."""
    labels = list(order or (text for text, _ in Counter(texts).most_common(len(COLORS) - 1)))
    places = [labels.index(text) if text in labels else len(labels) for text in texts]
    return Along(title, places, labels=labels + ["(others)"] * (len(labels) in places))
