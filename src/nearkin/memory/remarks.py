"""What `predict` says about an answer: its `match`, its `note` and its reasons."""

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Integers
from nearkin.fields.text import FittedText
from nearkin.memory.model import Model
from nearkin.memory.neighbors import find_lines, shared_words
from nearkin.memory.questions import HIDDEN, Questions
from nearkin.memory.reasoner import Answers


def reason_columns(questions: Questions, answers: Answers, count: int) -> list[pl.Series]:
    """The words that tie a text to the neighbors that back its answer come first, and then the effects."""
    model, history = questions.model, questions.model.history
    effects = model.reasons.effects(questions.coordinates, _outputs(model, answers))
    effects[np.isnan(answers.nearest_distance)] = 0  # with no neighbor, they had no part in the answer
    columns = model.reasons.columns([cells.values for cells in questions.cells], effects, count)
    if texts := [field for field in history.compared if isinstance(field, FittedText)]:
        lines = find_lines(questions, None)
        if history.classes:
            places, classes = model.reasoner.cases.classes_of(lines.rows)
            lines = lines.where(places[classes == np.nan_to_num(answers.shares).argmax(axis=1)[lines.asked[places]]])
        words = ((field.name, shared_words(questions, field, lines, pooled=True).list.join(", ")) for field in texts)
        columns = [*(f"{name} has " + some.replace("", None) for name, some in words), *columns]
        packed = pl.select(pl.concat_list(columns).list.drop_nulls()).to_series()
        columns = [packed.list.get(rank, null_on_oob=True) for rank in range(min(count, len(history.compared)))]
    return [cells.alias(f"reason_{rank}") for rank, cells in enumerate(columns, 1)]


def _outputs(model: Model, answers: Answers) -> Integers:
    """What each row's reasons speak of: the positive class, or else its likeliest; 0 for an amount."""
    if model.history.classes and model.history.positive is None:
        return np.asarray(np.nan_to_num(answers.shares).argmax(axis=1))
    return np.full(len(answers.shares), model.history.positive or 0)


def match_and_note(questions: Questions, answers: Answers) -> list[pl.Series]:
    precedents, remarks = questions.model.precedents, questions.remarks()
    is_lonely = precedents.is_far(answers)
    for row, name in _oddest_fields(questions, answers, is_lonely).items():
        remarks.setdefault(row, [f"no close precedent, chiefly in {name}"])
    for row in np.isnan(answers.nearest_distance).nonzero()[0].tolist():
        remarks.setdefault(row, ["no past row may be its neighbor"])
    if questions.model.method.combine == "similarity" and questions.model.history.target:
        for row in (answers.nearest_distance >= 1).nonzero()[0].tolist():
            remarks.setdefault(row, []).append("no past row is within a distance of 1, where similarity ends")
    notes: list[str | None] = [None] * len(questions)
    for row, parts in remarks.items():
        notes[row] = "; ".join(dict.fromkeys(parts))
    return [precedents.matches(answers, is_lonely | questions.have_far_values()), pl.Series("note", notes, pl.String)]


def _oddest_fields(questions: Questions, answers: Answers, is_lonely: Flags) -> dict[int, str]:
    """For rows far from their nearest neighbor, the field in which they differ most from it."""
    reasoner, names = questions.model.reasoner, [field.name for field in questions.model.history.compared]
    rows = (is_lonely & ~np.isnan(answers.nearest_distance)).nonzero()[0]
    if not len(rows):
        return {}
    stored = reasoner.cases.points.coordinates
    placed, _, novel = questions.queries
    parts = reasoner.distance.by_field(placed, rows, stored, answers.nearest_point[rows], novel)
    names.sort()
    oddest = np.argmax([parts[name] for name in names], axis=0)
    shown = {field.name for field in questions.shown}
    return {
        row: names[field] if names[field] in shown else HIDDEN for row, field in zip(rows.tolist(), oddest, strict=True)
    }
