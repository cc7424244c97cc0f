"""One answer in words: the whole vote, the fields that raise and lower it, and a case on each side."""

import html
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats
from nearkin.errors import NearkinError, harmless, quote
from nearkin.fields.number import FittedNumber
from nearkin.fields.prose import FittedProse
from nearkin.fields.text import FittedText
from nearkin.memory.method import checked_count
from nearkin.memory.neighbors import Lines, distance_parts, find_lines, kilometers, neighbor_columns, shared_words
from nearkin.memory.predictions import Request, prediction_columns
from nearkin.memory.questions import Questions
from nearkin.memory.reasons import phrase
from nearkin.tables.labels import id_keys

REASONS, DIFFERENCES, VOTERS = 3, 2, 3
NOTABLE = 0.1  # of the distance at which a match is far; a field that adds less makes no difference
WIDER = 30


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one row got its answer. It prints as text, and renders in a notebook.

    Attributes:
        sentences: The account in words, with the answer first.
        table: The row beside the closest case on each side, in your own units.
        neighbors: Every row that had a say, as `Memory.neighbors` lists them by field.
    """

    sentences: list[str]
    table: pl.DataFrame
    neighbors: pl.DataFrame

    def __str__(self) -> str:
        rows = [[harmless(cell or "") for cell in row] for row in [self.table.columns, *self.table.rows()]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*map(harmless, self.sentences), "", *lines])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headline, *rest = map(html.escape, self.sentences)
        rows = [("th", self.table.columns), *(("td", row) for row in self.table.rows())]
        cells = ("".join(f"<{tag}>{html.escape(cell or '')}</{tag}>" for cell in row) for tag, row in rows)
        table = f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"
        return f"<p><b>{headline}</b><br>{'<br>'.join(rest)}</p>{table}"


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
    if (row and checked_count("row", row) >= len(table)) or not len(table):
        raise NearkinError(f"{table.name} has no row {row}. Its {len(table):,} rows are numbered from 0.")
    return row or 0


def explain(questions: Questions, row: int) -> Explanation:
    question, history = questions.one(row), questions.model.history
    name = f"row {row}" if question.ids is None else str(question.ids[0]).strip()
    answer = {column.name: column[0] for column in prediction_columns(question, Request())[0]}
    voters = find_lines(question, None)
    neighbors = pl.DataFrame(neighbor_columns(question, voters, by_field=True))
    if not len(voters.rows):
        sentence = f"{name}: no past case has a say, since {answer['note']}."
        return Explanation([sentence], _side_by_side(question, name, []), neighbors)
    outcomes = question.model.reasoner.cases.outcomes
    sides: dict[str, Callable[[Floats], Flags]]
    if history.codes:
        output, sides = history.classes.index(answer["prediction"][0]), {"of all": lambda past: past == past}
        sentences = _codes_in_words(question, name, answer, voters)
    elif history.classes:
        shares = [answer[f"p_{label}"] for label in history.classes]
        output = int(np.argmax(shares)) if history.positive is None else history.positive
        label = history.classes[output]
        sentences = _vote_in_words(question, name, output, shares[output], outcomes[voters.rows] == output)
        sides = {f"that was {label}": lambda past: past == output, "that was not": lambda past: past != output}
    elif history.target:
        output, sentences = 0, _estimate_in_words(question, name, answer, neighbors)
        sides = {"above": lambda past: past >= answer["prediction"], "below": lambda past: past < answer["prediction"]}
    else:
        output, sentences = 0, [f"{name}: its nearest past case is at distance {answer['distance']:.3g}."]
        sides = {"of all": lambda past: past == past}
    if answer["note"] or answer["match"] == "far":
        sentences.append(f"Take care: {answer['note'] or 'it has no close precedent'}.")
    if history.target:
        sentences += _reasons_in_words(question, output)
    closest = {side: line for side, test in sides.items() if (line := _closest(question, voters, test))}
    sentences += [_case_in_words(question, side, line) for side, line in closest.items()]
    return Explanation(sentences, _side_by_side(question, name, list(closest.values())), neighbors)


def _vote_in_words(question: Questions, name: str, output: int, share: float, agree: Flags) -> list[str]:
    history, usual = question.model.history, question.model.reasoner.base_rates[output]
    assert history.target
    label, ratio = history.classes[output], share / usual
    against = f"{ratio:.1f} times the usual" if ratio >= 1.5 else "against the usual"
    kept = "" if (question.model.reasoner.cases.masses == 1).all() else " that the memory keeps"
    claim = f"{history.target.name} is {label}"
    cases = "similar cases with a say" if question.model.reasoner.method.combine == "ridge" else "most similar cases"
    return [
        f"{name}: {_percent(share)} likely that {claim}, {against} {_percent(usual)}.",
        f"{agree.sum():,} of the {len(agree):,} {cases}{kept} were {label}.",
    ]


def _codes_in_words(question: Questions, name: str, answer: dict[str, pl.Series], voters: Lines) -> list[str]:
    """For each code, the cases that voted for it and the words that they share with this one."""
    history, given = question.model.history, dict(zip(answer["prediction"], answer["scores"], strict=True))
    places, codes = question.model.reasoner.cases.classes_of(voters.rows)
    sentences = [f"{name}: {', '.join(f'{code} ({score:.2f})' for code, score in given.items())}."]
    for code in given:
        backers = voters.where(places[codes == history.classes.index(code)])
        sentences.append(f"{code}: {len(backers.rows):,} of the {len(voters.rows):,} cases with a say have it.")
        for place in np.argsort(-backers.weights, kind="stable")[:VOTERS]:
            line = backers.where(np.array([place]))
            parts = _name(question, line), f"weight {line.weights[0]:.2f}", *_sharing(question, line)
            sentences.append(f"  {', '.join(parts)}")
    return sentences


def _sharing(question: Questions, line: Lines) -> list[str]:
    texts = (field for field in question.model.history.compared if isinstance(field, FittedText))
    words = (shared_words(question, field, line)[0] for field in texts)
    return [f"sharing {', '.join(map(quote, some))}" if len(some) else "sharing no whole word" for some in words]


def _estimate_in_words(question: Questions, name: str, answer: dict[str, float], neighbors: pl.DataFrame) -> list[str]:
    history, reasoner = question.model.history, question.model.reasoner
    assert history.target
    span = "" if answer["low"] is None else f" (80% range {_about(answer['low'])} to {_about(answer['high'])})"
    plain = neighbors["weight"].dot(neighbors["outcome"]) or 0.0
    sentences = [
        f"{name}: {history.target.name} about {_about(answer['prediction'])}{span}, "
        f"against the usual {_about(reasoner.cases.outcomes.mean())}.",
        f"The {neighbors.height:,} most similar cases average {_about(plain)}.",
    ]
    parts = [part for part in neighbors if part.name.startswith("adjust_")]
    changes = {part.name.removeprefix("adjust_"): part.dot(neighbors["weight"]) or 0.0 for part in parts}
    if largest := sorted(filter(changes.get, changes), key=lambda field: -abs(changes[field]))[:REASONS]:
        listed = ", ".join(f"{field} {'+' * (changes[field] > 0)}{_about(changes[field])}" for field in largest)
        change = answer["prediction"] - plain
        verb = "adds" if change >= 0 else "takes off"
        sentences.append(f"Adjusting for how they differ {verb} {_about(abs(change))}, chiefly {listed}.")
    return sentences


def _reasons_in_words(question: Questions, output: int) -> list[str]:
    fields = question.model.history.fields
    effects, sentences = question.model.reasons.effects(question.coordinates, np.array([output]))[0], []
    for verb, sign in ("Raising", 1), ("Lowering", -1):
        strongest = [
            field for field in np.argsort(-sign * effects, kind="stable")[:REASONS] if sign * effects[field] > 0
        ]
        if strongest:
            phrases = (phrase(fields[field], question.cells[field].values)[0] for field in strongest)
            sentences.append(f"{verb} it: {', '.join(phrases)}.")
    return sentences


def _closest(question: Questions, lines: Lines, is_on_side: Callable[[Floats], Flags]) -> Lines | None:
    """The nearest row on one side, even if it lies beyond those that had a say."""
    outcomes, k = question.model.reasoner.cases.outcomes, len(lines.rows)
    while not (found := is_on_side(outcomes[lines.rows]).nonzero()[0]).size:
        if k >= len(outcomes):
            return None
        lines = find_lines(question, k := k * WIDER)
    return lines.where(found[:1])


def _case_in_words(question: Questions, side: str, line: Lines) -> str:
    history, parts = question.model.history, distance_parts(question, line)
    differences = []
    places = {name: far[0] for name, far in kilometers(question, line).items() if not np.isnan(far[0])}
    for field in sorted(history.compared, key=lambda field: -parts[field.name][0]):
        theirs = phrase(field, history.values(field)[line.rows])[0]
        is_notable = parts[field.name][0] > NOTABLE * question.model.precedents.far
        is_plain = field.name not in places and not isinstance(field, FittedProse)
        if is_notable and is_plain and theirs != phrase(field, question.values(field))[0]:
            differences.append(theirs)
    how = [f"{_about(far)} km away{f' in {name}' * (len(places) > 1)}" for name, far in places.items()]
    how += _sharing(question, line)
    how += [f"with {' and '.join(differences[:DIFFERENCES])}"] if differences else []
    return f"Closest {side}: {_name(question, line)}, {', '.join(how) or _likeness(question, line)}."


def _likeness(question: Questions, line: Lines) -> str:
    has_prose = any(isinstance(field, FittedProse) for field in question.model.history.compared)
    return f"at distance {line.distances[0]:.2g}" if has_prose else "almost identical"


def _name(question: Questions, line: Lines) -> str:
    history = question.model.history
    return f"{'past row ' * (history.id is None)}{history.names[line.rows][0]}".strip()


def _side_by_side(question: Questions, name: str, closest: list[Lines]) -> pl.DataFrame:
    history, reasoner = question.model.history, question.model.reasoner
    pairs = sorted(
        zip(history.fields, question.cells, strict=True), key=lambda pair: -reasoner.distance.weights[pair[0].name]
    )
    shown_already = {history.id, *(field.name for field in history.compared)}
    pairs = [pair for pair in pairs if pair[0] in history.compared or pair[0].sources[0] not in shown_already]
    outcome = [history.target.name] if history.target else []
    columns = {"field": [*outcome, *(field.name for field, _ in pairs)]}

    def add(heading: str, texts: list[str]) -> None:
        while heading in columns:
            heading += " (past)"
        columns[heading] = texts

    add(name, ["?"] * len(outcome) + [field.texts(cells.values)[0] for field, cells in pairs])
    for line in closest:
        value = float(reasoner.cases.outcomes[line.rows[0]])
        if history.codes:
            shown = history.codes.shown(np.array([value])).list.join("|").to_list()
        else:
            shown = [history.classes[int(value)] if history.classes else FittedNumber.show(value)] if outcome else []
        add(_name(question, line), shown + [field.texts(history.values(field)[line.rows])[0] for field, _ in pairs])
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.02 or share > 0.98 else f"{share:.0%}"


def _about(amount: float) -> str:
    """Three significant digits."""
    rounded = float(f"{amount:.3g}")
    return f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e15 else f"{rounded:g}"
