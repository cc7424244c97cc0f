"""Many rows to score, or people to recommend for: each worker has the whole model, and answers for some."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, repeat
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.cluster.shares import rows_in, shares_of, tables_of
from nearkin.cluster.workers import Saved, Workers
from nearkin.errors import gathering_notices
from nearkin.files import replacing_folder
from nearkin.memory import answering
from nearkin.memory.answering import Batch, Question
from nearkin.memory.intake import with_spelling
from nearkin.tables import Source, Table
from nearkin.tables.sources import Opening, Part
from nearkin.tables.writing import PART, check_sink, make_alike, write_table
from nearkin.threads import counting

type Task = tuple[Any, ...]  # a function that yields batches, and its arguments
PEOPLE = 20_000  # at most, in one task


def questions(workers: Workers, saved: Saved, question: Question, source: Source, opening: Opening) -> Iterator[Task]:
    """Rows with no id go by their number, so their shares are counted first."""
    shares = shares_of(workers, source, opening, lambda table: with_spelling(saved.load().model.history, table))
    starts: Iterator[int] = repeat(0)
    first = next(shares)
    shares = chain([first], shares)
    if not isinstance(first, Table):  # which is settled already, and knows its first row
        has_ids, settled = workers.ask(_looked_at, saved, first, opening)
        if isinstance(first, Part):
            first.settled.update(settled)  # all parts share it
        if not has_ids:
            sizes = workers.results(workers.tell(rows_in, share) for share in shares_of(workers, source, opening))
            starts = accumulate(list(sizes), initial=0)
    for share, start in zip(shares, starts, strict=False):
        yield _answer, saved, question, share, opening, start


def people(workers: Workers, saved: Saved, users: pl.Series, options: dict[str, Any]) -> Iterator[Task]:
    size = min(PEOPLE, len(users) // (2 * len(workers)) + 1)
    return ((_recommend, saved, users.slice(start, size), options) for start in range(0, max(len(users), 1), size))


def brought_here(workers: Workers, tasks: Iterable[Task]) -> Iterator[Batch]:
    for batches in workers.results(workers.tell(_listed, *task) for task in tasks):
        yield from batches


def written_there(workers: Workers, tasks: Iterable[Task], folder: Any) -> int:
    """Workers write the parts. One that is done twice gets the same name, so it is there once."""
    check_sink(folder)
    with replacing_folder(folder) as draft:
        sizes = workers.results(workers.tell(_written, draft, number, *task) for number, task in enumerate(tasks))
        rows = sum(counting(sizes, int))
        for unfinished in draft.glob(".*"):
            unfinished.unlink()
        make_alike(draft)
    return rows


def _looked_at(saved: Saved, share: Any, opening: Opening) -> tuple[bool, Any]:
    """Whether the first rows have ids, and what they settle of the spelling."""
    history = saved.load().model.history
    with gathering_notices():
        table = with_spelling(history, next(tables_of(share, opening)))
    return history.id is not None and table.find(history.id) is not None, table.settled


def _answer(saved: Saved, question: Question, share: Any, opening: Opening, first_row: int) -> Iterator[Batch]:
    return answering.batches(saved.load().model, question, tables_of(share, opening, first_row))


def _recommend(saved: Saved, users: pl.Series, options: dict[str, Any]) -> Iterator[Batch]:
    yield Batch(saved.load().recommend(users=users, **options))


def _listed(work: Callable[..., Iterator[Batch]], *arguments: Any) -> list[Batch]:
    return list(work(*arguments))


def _written(folder: Path, number: int, work: Callable[..., Iterator[Batch]], *arguments: Any) -> int:
    batches = enumerate(work(*arguments))
    return sum(write_table(batch.frame, folder / PART.format(number, place)) for place, batch in batches)
