"""The sentences of an explanation."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import polars as pl

from nearkin.arrays import Flags
from nearkin.errors import percent, quote
from nearkin.fields.prose import FittedProse
from nearkin.fields.text import FittedText
from nearkin.memory.history import ROW
from nearkin.memory.neighbors import Lines, distance_parts, kilometers, shared_words
from nearkin.memory.questions import Questions
from nearkin.memory.reasons import phrase

REASONS, DIFFERENCES, VOTERS = 3, 2, 3
NOTABLE = 0.1  # of the distance at which a match is far; a field that adds less makes no difference


def vote_in_words(question: Questions, name: str, output: int, share: float, agree: Flags) -> list[str]:
    history, usual = question.model.history, question.model.reasoner.base_rates[output]
    assert history.target
    label, ratio = history.classes[output], share / usual
    against = f"{ratio:.1f} times the usual" if ratio >= 1.5 else "against the usual"
    kept = "" if (question.model.reasoner.cases.masses == 1).all() else " that the memory keeps"
    claim = f"{history.target.name} is {label}"
    cases = "similar cases with a say" if question.model.method.combine == "ridge" else "most similar cases"
    return [
        f"{name}: {percent(share)} likely that {claim}, {against} {percent(usual)}.",
        f"{agree.sum():,} of the {len(agree):,} {cases}{kept} were {label}.",
    ]


def codes_in_words(question: Questions, name: str, answer: dict[str, pl.Series], voters: Lines) -> list[str]:
    """For each code, the cases that voted for it and the words that they share with this one."""
    history, given = question.model.history, dict(zip(answer["prediction"], answer["scores"], strict=True))
    places, codes = question.model.reasoner.cases.classes_of(voters.rows)
    sentences = [f"{name}: {', '.join(f'{code} ({score:.2f})' for code, score in given.items())}."]
    for code in given:
        backers = voters.where(places[codes == history.classes.index(code)])
        sentences.append(f"{code}: {len(backers.rows):,} of the {len(voters.rows):,} cases with a say have it.")
        for place in np.argsort(-backers.weights, kind="stable")[:VOTERS]:
            line = backers.where(np.array([place]))
            parts = name_of(question, line), f"weight {line.weights[0]:.2g}", *_sharing(question, line)
            sentences.append(f"  {', '.join(parts)}")
    return sentences


def _sharing(question: Questions, line: Lines) -> list[str]:
    texts = (field for field in question.shown if isinstance(field, FittedText))
    words = (shared_words(question, field, line)[0] for field in texts)
    return [f"sharing {', '.join(map(quote, some))}" if len(some) else "sharing no whole word" for some in words]


def estimate_in_words(question: Questions, name: str, answer: dict[str, float], neighbors: pl.DataFrame) -> list[str]:
    history, reasoner = question.model.history, question.model.reasoner
    assert history.target
    level = partial(about, within=0.0 if answer["low"] is None else answer["high"] - answer["low"])
    span = "" if answer["low"] is None else f" (80% range {level(answer['low'])} to {level(answer['high'])})"
    plain = neighbors["weight"].dot(neighbors["outcome"]) or 0.0
    sentences = [
        f"{name}: {history.target.name} about {level(answer['prediction'])}{span}, "
        f"against the usual {level(reasoner.cases.outcomes.mean())}.",
        f"The {neighbors.height:,} most similar cases average {level(plain)}, by their weights.",
    ]
    changes = defaultdict[str, float](float)
    for field in (field for field in history.compared if f"adjust_{field.name}" in neighbors):
        changes[field.name if question.shows(field) else "hidden columns"] += (
            neighbors[f"adjust_{field.name}"].dot(neighbors["weight"]) or 0.0
        )
    if largest := sorted(filter(changes.get, changes), key=lambda field: -abs(changes[field]))[:REASONS]:
        listed = ", ".join(f"{field} {'+' * (changes[field] > 0)}{about(changes[field])}" for field in largest)
        change = answer["prediction"] - plain
        verb = "adds" if change >= 0 else "takes off"
        sentences.append(f"Adjusting for how they differ {verb} {about(abs(change))}, chiefly {listed}.")
    return sentences


def reasons_in_words(question: Questions, output: int) -> list[str]:
    fields = question.model.history.fields
    effects, sentences = question.model.reasons.effects(question.coordinates, np.array([output]))[0], []
    effects *= list(map(question.shows, fields))
    for verb, sign in ("Raising", 1), ("Lowering", -1):
        strongest = [
            field for field in np.argsort(-sign * effects, kind="stable")[:REASONS] if sign * effects[field] > 0
        ]
        if strongest:
            phrases = (phrase(fields[field], question.cells[field].values)[0] for field in strongest)
            sentences.append(f"{verb} it: {', '.join(phrases)}.")
    return sentences


def case_in_words(question: Questions, side: str, line: Lines) -> str:
    history, parts = question.model.history, distance_parts(question, line)
    differences = []
    places = {name: far[0] for name, far in kilometers(question, line).items() if not np.isnan(far[0])}
    for field in sorted(question.shown, key=lambda field: -parts[field.name][0]):
        theirs = phrase(field, history.values(field, line.rows))[0]
        is_notable = parts[field.name][0] > NOTABLE * question.model.precedents.far
        is_plain = field.name not in places and not isinstance(field, FittedProse)
        if is_notable and is_plain and theirs != phrase(field, question.values(field))[0]:
            differences.append(theirs)
    how = [f"{about(far)} km away{f' in {name}' * (len(places) > 1)}" for name, far in places.items()]
    how += _sharing(question, line)
    how += [f"with {' and '.join(differences[:DIFFERENCES])}"] if differences else []
    return f"Closest {side}: {name_of(question, line)}, {', '.join(how) or _likeness(question, line)}."


def _likeness(question: Questions, line: Lines) -> str:
    has_prose = any(isinstance(field, FittedProse) for field in question.model.history.compared)
    return f"at distance {line.distances[0]:.2g}" if has_prose or question.hidden else "almost identical"


def name_of(question: Questions, line: Lines) -> str:
    history = question.model.history
    if history.id is None or history.id in question.hidden:
        return f"past row {history.rows[ROW][int(line.rows[0])]}"
    return str(history.names[int(line.rows[0])]).strip()


def about(amount: float, within: float = 0.0) -> str:
    """Three significant digits, or more to tell apart the ends of a narrow range."""
    digits = int(np.clip(2 + math.log10(abs(amount) / within), 3, 12)) if amount and 0 < within < math.inf else 3
    rounded = float(f"{amount:.{digits}g}")
    return f"{rounded:,.12g}" if 100 <= abs(rounded) < 1e12 else f"{rounded:.{digits}g}"
