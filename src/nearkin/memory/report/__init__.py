"""A memory's report: the `verdict` on its answers, the `drivers` of them, and chosen cases among their `peers`."""

from dataclasses import dataclass, replace

import polars as pl

from nearkin.errors import NearkinError, counted, quote
from nearkin.memory.evaluation import own_losses_by_k, try_on
from nearkin.memory.explanation import pick_row
from nearkin.memory.history import History
from nearkin.memory.model import Model
from nearkin.memory.quality import ENOUGH_TO_WARN, Quality
from nearkin.memory.questions import Questions
from nearkin.memory.report import drivers, peers, verdict
from nearkin.reports import Report, Section
from nearkin.tables import Reading, Table
from nearkin.threads import one_blas_thread

MOST_CASES = 20
HIDDEN_LEAK = "A hidden column alone predicts the target almost perfectly, which looks like a leak."


@dataclass(frozen=True)
class Contents:
    """The options of `Memory.report`."""

    test: Table | None
    cases: Table | None
    ids: list[object]
    rows: list[int]
    hide: list[str]


@one_blas_thread
def report(model: Model, contents: Contents) -> Report:
    history, hidden = model.history, _hidden(model.history, contents.hide)
    cases = _cases(model, contents, hidden)
    trial = None if contents.test is None else try_on(model, contents.test)
    quality = trial.quality if trial else model.quality or Quality()
    losses = trial.losses_by_k() if trial else own_losses_by_k(model) if quality.rows else {}
    kind = "test case" if trial else "recent case" if quality.are_latest else "past case"
    judged = counted(quality.rows, kind) + ", held out while learning" * (not trial)
    lead = [
        f"Each answer comes from the most similar of {counted(len(history), 'past case')}, "
        f"compared on {counted(len(history.compared), 'field')}."
    ]
    lead += [f"The figures are from {judged}."] * bool(quality.rows)
    lead += ["Cases have been added or forgotten since."] * quality.is_dated
    lead += [f"This page hides {counted(len(hidden), 'column')}."] * bool(hidden)
    sections = [
        verdict.section(history, quality),
        *cases,
        drivers.effects_section(model, hidden),
        drivers.method_section(model, hidden, losses, is_tested=trial is not None),
    ]
    warnings = list(dict.fromkeys([*quality.warnings, *(model.quality.warnings if model.quality else ())]))
    warnings += [f"With only {counted(quality.rows, 'case')} to judge by, the figures are rough."] * (
        0 < quality.rows < ENOUGH_TO_WARN
    )
    for name in {*hidden, *(field.name for field in history.fields if not field.is_outside(hidden))}:
        warnings = [HIDDEN_LEAK if quote(name) in warning else warning for warning in warnings]
    subject = f"Predicting {history.target.name}" if history.target else "Similar cases"
    return Report(
        subject, verdict.headline(history, quality), lead, verdict.figures(history, quality), sections, warnings
    )


def _hidden(history: History, names: list[str]) -> frozenset[str]:
    """The history's own spellings. A field that is made of other columns hides them too."""
    columns = dict.fromkeys([*history.columns, *(field.name for field in history.fields)], pl.Null)
    known = Table(pl.DataFrame(schema=columns), "The memory", Reading())
    hidden = {known.require(name, "So it cannot be hidden.") for name in names}
    if history.target and history.target.name in hidden:
        raise NearkinError(f"The report is about {quote(history.target.name)}, which cannot be hidden.")
    return frozenset(hidden.union(*(field.sources for field in history.fields if field.name in hidden)))


def _cases(model: Model, contents: Contents, hidden: frozenset[str]) -> list[Section]:
    if contents.cases is None:
        if contents.ids or contents.rows:
            raise NearkinError("Ids and rows choose among cases to explain. Give their table with --cases.")
        return []
    if (count := len(contents.ids) + len(contents.rows) or len(contents.cases)) > MOST_CASES:
        raise NearkinError(
            f"A report explains up to {MOST_CASES} cases, and not {count:,}. Choose some with --case or --row."
        )
    questions = replace(Questions.read(contents.cases, model), hidden=hidden)
    rows = [
        *(pick_row(questions, id, None) for id in contents.ids),
        *(pick_row(questions, None, row) for row in contents.rows),
    ]
    return [peers.section(questions, row) for row in dict.fromkeys(rows or range(count))]
