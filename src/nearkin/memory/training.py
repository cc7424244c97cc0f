"""From a history to a model: learn on most rows, judge on the rest, and then let all be neighbors."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.arrays import Integers, places_in
from nearkin.errors import quote
from nearkin.fields.prose import FittedProse
from nearkin.memory.calibration import Misses, Precedents
from nearkin.memory.cases import Cases
from nearkin.memory.history import LONG, OUTCOME, ROW, History
from nearkin.memory.judging import Verdict, judge
from nearkin.memory.learned import is_all_prose
from nearkin.memory.method import Wishes
from nearkin.memory.model import Model, reasoner_of
from nearkin.memory.quality import Quality
from nearkin.memory.reasoner import Answers, Reasoner
from nearkin.memory.recipe import Draft, Recipe
from nearkin.memory.thinning import thin
from nearkin.search import Guard
from nearkin.splits import MOST_JUDGED, Fold, make_folds
from nearkin.threads import one_blas_thread

FEW_ROWS = 2000  # with fewer, the held-out fifth would be missed, so everything is learned again on all
MANY_ROWS = 10_000  # from here on, a row's own part in what was learned hardly flatters its estimate
LEAK = {"class": 0.85, "codes": 0.85, "number": 0.98}  # the share of the variance that one field alone may explain
LEAST_FOR_LEAKS = 30


@one_blas_thread
def train(history: History, wishes: Wishes) -> Model:
    wishes.check_against(history)
    recipe, thins = Recipe(history, wishes), wishes.balance or wishes.size(len(history)) < len(history)
    if len(history) > LONG and not thins:
        return _train_on_a_sample(history, wishes)
    folds = make_folds(recipe.order, recipe.guarded(Guard.TIME), recipe.guarded(Guard.ENTITY)) if history.target else []
    drafts, held_out, of_whole = [], [], []
    for learned, judged in folds:
        drafts = [draft := recipe.draft(learned)]
        of_whole.append(_ask(recipe, draft, draft.reasoner, judged))
        held_out.append(_ask(recipe, draft, _thinned(recipe, draft)[0], judged) if thins else of_whole[-1])
    if not drafts or len(history) < FEW_ROWS:
        drafts = [recipe.draft(recipe.order, drafts[0].reasoner.method if drafts else None)]
    draft = drafts.pop()
    tried = _prose_among(draft)
    if draft.lesson or len(draft.rows) < len(history):
        draft = recipe.finish(draft)

    names = {field.name for field in draft.reasoner.distance.fields}
    idle = [field for field in history.fields if field.name not in names]
    reasons = {field.name: "earned no weight" if field.weight is None else "has weight 0" for field in idle}
    if _prose_among(draft) != tried:  # the vote is now of another kind than the one that was judged
        return train(history.with_fields([field for field in history.fields if field not in idle], reasons), wishes)
    verdict = _judge(recipe, draft.reasoner, folds, held_out, of_whole if thins else []) if history.target else None
    if verdict:
        built = None if thins else draft.reasoner.index
        draft = replace(draft, reasoner=replace(draft.reasoner, method=verdict.method, built=built))
    history = history.with_fields(draft.reasoner.distance.fields, reasons)
    reasoner, rows = _thinned(recipe, draft) if thins else (draft.reasoner, draft.rows)
    misses, routing, quality = (verdict.misses, verdict.routing, verdict.quality) if verdict else (None, None, None)
    rest = (
        reasoner.distance,
        reasoner.method,
        wishes,
        _chosen(wishes, history),
        Precedents.of(reasoner, np.arange(len(rows))),
        misses,
        routing,
        quality,
    )
    if not thins:  # the same points and tree serve, with the rows back in the history's order
        points = replace(reasoner.cases.points, of_row=reasoner.cases.points.of_row[places_in(rows)])
        index = replace(reasoner.index, points=points)
        return Model(history, *rest, replace(reasoner, cases=history.cases(points), built=index))
    history = history.thinned(rows, reasoner.cases.masses)
    return Model(history, *rest).holding(history)


def _train_on_a_sample(history: History, wishes: Wishes) -> Model:
    """Learning copies its rows several times, and more of them would teach it nothing. All become neighbors."""
    rows = _sample_of(history, LONG // 2)
    taught = train(replace(history, rows=history.rows[rows]), wishes)
    history = replace(
        taught.history, rows=history.rows.drop(set(history.rows.columns) - set(taught.history.rows.columns))
    )
    distance, method = taught.distance, taught.method
    chosen, misses, routing, quality = taught.chosen, taught.misses, taught.routing, taught.quality
    del taught
    reasoner = reasoner_of(history, distance, method)
    return Model(
        history, distance, method, wishes, chosen, Precedents.of(reasoner, rows), misses, routing, quality, reasoner
    )


def _sample_of(history: History, count: int) -> Integers:
    """Rows in a random order that goes by their contents alone, with at least one of each class or code."""
    keys = history.rows.drop(ROW, OUTCOME, strict=False).hash_rows()
    order = keys.arg_sort().to_numpy().astype(np.int64)
    if keys[order].n_unique() < len(keys):
        # Identical rows take turns by how common their outcomes are, and not by their order or the classes' names.
        rows = pl.DataFrame({"key": keys, "outcome": history.rows[OUTCOME].hash() if history.target else 0})
        rows = rows.with_row_index().sort("key", pl.len().over("outcome"), "outcome")
        ticket = pl.struct("key", turn=pl.int_range(pl.len()).over("key")).hash()
        order = rows.select(pl.col("index").sort_by(ticket)).to_series().to_numpy().astype(np.int64)
    if not history.classes:
        return order[:count]
    outcomes = history.rows[OUTCOME].alias("outcome").to_frame()[order].with_row_index("place")
    firsts = (outcomes.explode("outcome") if history.codes else outcomes).unique("outcome", keep="first")["place"]
    return order[np.union1d(np.arange(count), firsts)]


def _prose_among(draft: Draft) -> tuple[bool, bool]:
    """Whether any of its fields is text, and whether all are."""
    fields = draft.reasoner.distance.fields
    return any(isinstance(field, FittedProse) for field in fields), is_all_prose(fields)


def _ask(recipe: Recipe, draft: Draft, reasoner: Reasoner, rows: Integers) -> Answers:
    """Held-out rows are not each other's neighbors, which would rank twins against their own outcomes."""
    cases = recipe.cases
    coordinates = cases.coordinates(rows).take(draft.columns, axis=1)
    return reasoner.answer(reasoner.queries(coordinates, None if cases.ids is None else cases.ids[rows], {}))


def _thinned(recipe: Recipe, draft: Draft) -> tuple[Reasoner, Integers]:
    """A draft's reasoner on fewer rows, and those rows, still in random order."""
    total, whole = len(recipe.history), draft.reasoner
    size = max(recipe.wishes.size(total) * len(draft.rows) // total, 1)
    kept, masses = thin(whole, size, bool(recipe.wishes.balance))
    order = kept.argsort()
    cases: Cases = replace(whole.cases.subset(kept[order]), masses=masses[order])
    return replace(whole, cases=cases), draft.rows[kept[order]]


def _judge(
    recipe: Recipe, final: Reasoner, folds: list[Fold], held_out: list[Answers], of_whole: list[Answers]
) -> Verdict:
    history = recipe.history
    assert history.target
    if folds:
        answers, outcomes = _joined(held_out), recipe.cases.outcomes[np.concatenate([fold.judged for fold in folds])]
    else:  # too few rows to judge, but estimates need a range all the same
        answers, outcomes = final.answer(final.themselves(np.arange(len(history)))), final.cases.outcomes
    verdict = judge(history, final, answers, outcomes)
    quality = replace(verdict.quality, are_latest=history.guard(Guard.TIME) is not None) if folds else Quality()
    if of_whole:
        quality.whole_history.update(judge(history, final, _joined(of_whole), outcomes).quality.metrics)
    quality.warnings.extend(_leaks(recipe, history.target.task))
    if verdict.misses and len(history) >= MANY_ROWS and not (of_whole or quality.are_latest):
        # As many answers again, by leave-one-out, steady the range.
        rows = np.arange(len(history) - MOST_JUDGED, len(history))
        answers = _joined([answers, final.answer(final.themselves(rows))])
        outcomes = np.append(outcomes, final.cases.outcomes[rows])[answers.is_given]
        verdict = verdict._replace(
            misses=Misses.of(answers.of_rows(answers.is_given), outcomes, verdict.misses.is_relative)
        )
    return verdict._replace(quality=quality, routing=verdict.routing if folds else None)


def _joined(parts: list[Answers]) -> Answers:
    return Answers._make(map(np.concatenate, zip(*parts, strict=True)))


def _leaks(recipe: Recipe, task: str) -> list[str]:
    if len(recipe.history) < LEAST_FOR_LEAKS:
        return []
    return [
        f"{quote(field.name)} alone predicts the target almost perfectly, which looks like a leak. "
        f"If it is not known until the outcome is, learn again with --ignore {quote(field.name)}."
        for field, share in zip(recipe.history.fields, recipe.explained_alone(recipe.order), strict=True)
        if share > LEAK[task] and field.weight != 0
    ]


def _chosen(wishes: Wishes, history: History) -> tuple[str, ...]:
    """The settings that leave-one-out chose among several."""
    methods = wishes.methods(history, history.fields)
    return tuple(name for name in ("k", "distance", "combine") if len({getattr(one, name) for one in methods}) > 1)
