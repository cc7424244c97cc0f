"""One answer in words: the whole vote, the fields that raise and lower it, and a case on each side."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, harmless, quote
from nearkin.fields.number import FittedNumber
from nearkin.memory.history import History
from nearkin.memory.neighbors import Lines, find_lines, neighbor_columns
from nearkin.memory.predictions import Request, prediction_columns
from nearkin.memory.questions import Questions
from nearkin.memory.wording import (
    case_in_words,
    codes_in_words,
    estimate_in_words,
    name_of,
    reasons_in_words,
    vote_in_words,
)
from nearkin.prose import Prose, html_table
from nearkin.tables.ids import id_keys

WIDER = 30


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Prose):
    """Why one row got its answer. It prints as text, and renders in a notebook.

    Attributes:
        sentences: The account in words, with the answer first.
        table: The row beside any peers and the closest case on each side, in your own units.
        neighbors: Every row that had a say, as `Memory.neighbors` lists them by field.
    """

    table: pl.DataFrame
    neighbors: pl.DataFrame

    def __str__(self) -> str:
        rows = [[harmless(cell or "") for cell in row] for row in [self.table.columns, *self.table.rows()]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        return "\n".join([super().__str__(), "", *lines])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + html_table(self.table.columns, self.table.rows())


def pick_row(questions: Questions, id: object, row: int | None) -> int:
    """The one row that the user means."""
    table = questions.table
    if id is not None and row is not None:
        raise NearkinError("Name the row to explain by its id or by its number, and not both.")
    if id is not None:
        if questions.ids is None:
            raise NearkinError(f"{table.name} has no id column that the memory knows. Name the row with --row.")
        rows = (id_keys(questions.ids) == id_keys(pl.Series([str(id)]))[0]).arg_true()
        if len(rows) != 1:
            held = f"is in rows {', '.join(map(str, rows.head(5)))}. Choose with --row" if len(rows) else "is not there"
            raise NearkinError(f"In {table.name}, the id {quote(id)} {held}.")
        return int(rows[0])
    if row is None and len(table) != 1:
        raise NearkinError(f"{table.name} has {len(table):,} rows. Name the one to explain with --id or --row.")
    if (row is not None and not (isinstance(row, Integral) and 0 <= row < len(table))) or not len(table):
        raise NearkinError(f"{table.name} has no row {row}. Its {len(table):,} rows are numbered from 0.")
    return int(row or 0)


def explain(questions: Questions, row: int, peers: int = 0) -> Explanation:
    question, history = questions.one(row), questions.model.history
    name = case_name(questions, row)
    answer = {column.name: column[0] for column in prediction_columns(question, Request())[0]}
    voters = find_lines(question, None)
    neighbors = pl.DataFrame(neighbor_columns(question, voters, by_field=True))
    if not len(voters.rows) or (history.target and not (neighbors["weight"].fill_nan(0) > 0).any()):
        sentence = f"{name}: no past case has a say, since {answer['note']}."
        return Explanation([sentence], _side_by_side(question, name, []), neighbors)
    outcomes = question.model.reasoner.cases.outcomes
    sides: dict[str, Callable[[Floats], Flags]]
    if history.codes:
        output, sides = history.classes.index(answer["prediction"][0]), {"of all": lambda past: past == past}
        sentences = codes_in_words(question, name, answer, voters)
    elif history.classes:
        shares = [answer[f"p_{label}"] for label in history.classes]
        output = int(np.argmax(shares)) if history.positive is None else history.positive
        label = history.classes[output]
        sentences = vote_in_words(question, name, output, shares[output], outcomes[voters.rows] == output)
        sides = {f"that was {label}": lambda past: past == output, "that was not": lambda past: past != output}
    elif history.target:
        output, sentences = 0, estimate_in_words(question, name, answer, neighbors)
        sides = {"above": lambda past: past >= answer["prediction"], "below": lambda past: past < answer["prediction"]}
    else:
        output, sentences = 0, [f"{name}: its nearest past case is at distance {answer['distance']:.3g}."]
        sides = {"of all": lambda past: past == past}
    if answer["note"] or answer["match"] == "far":
        sentences.append(f"Take care: {answer['note'] or 'it has no close precedent'}.")
    if history.target:
        sentences += reasons_in_words(question, output)
    closest = {side: line for side, test in sides.items() if (line := _closest(question, voters, test))}
    sentences += [case_in_words(question, side, line) for side, line in closest.items()]
    nearest = (voters.where(np.array([place])) for place in range(min(peers, len(voters.rows))))
    lines = {int(line.rows[0]): line for line in (*nearest, *closest.values())}
    return Explanation(sentences, _side_by_side(question, name, list(lines.values())), neighbors)


def case_name(questions: Questions, row: int) -> str:
    name = None if questions.ids is None or questions.ids.name in questions.hidden else questions.ids[row]
    return ("" if name is None else str(name).strip()) or f"row {row}"


def outcome_texts(history: History, outcomes: Floats) -> list[str]:
    if history.codes:
        return history.codes.shown(outcomes).list.join("|").to_list()
    return [history.classes[int(one)] if history.classes else FittedNumber.show(one) for one in outcomes.tolist()]


def _closest(question: Questions, lines: Lines, is_on_side: Callable[[Floats], Flags]) -> Lines | None:
    """The nearest row on one side, even if it lies beyond those that had a say."""
    outcomes, k = question.model.reasoner.cases.outcomes, len(lines.rows)
    while not (found := is_on_side(outcomes[lines.rows]).nonzero()[0]).size:
        if k >= len(outcomes):
            return None
        lines = find_lines(question, k := k * WIDER)
    return lines.where(found[:1])


def _side_by_side(question: Questions, name: str, closest: list[Lines]) -> pl.DataFrame:
    history, reasoner = question.model.history, question.model.reasoner
    pairs = sorted(
        zip(history.fields, question.cells, strict=True), key=lambda pair: -reasoner.distance.weights[pair[0].name]
    )
    shown_already = {history.id, *(field.name for field in history.compared)}
    pairs = [pair for pair in pairs if pair[0] in history.compared or pair[0].sources[0] not in shown_already]
    pairs = [pair for pair in pairs if question.shows(pair[0])]
    outcome = [history.target.name] if history.target else []
    columns = {"field": [*outcome, *(field.name for field, _ in pairs)]}

    def add(heading: str, texts: list[str]) -> None:
        while heading in columns:
            heading += " (past)"
        columns[heading] = texts

    add(name, ["?"] * len(outcome) + [field.texts(cells.values)[0] for field, cells in pairs])
    for line in closest:
        shown = outcome_texts(history, reasoner.cases.outcomes[line.rows]) if outcome else []
        add(name_of(question, line), shown + [field.texts(history.values(field, line.rows))[0] for field, _ in pairs])
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
