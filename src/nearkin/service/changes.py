"""How each job takes rows: read them, tell a retry, say whom they are about, and apply them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from nearkin.errors import NearkinError
from nearkin.memory import Memory
from nearkin.memory.history import Addition
from nearkin.memory.intake import read_addition
from nearkin.ratings import Recommender
from nearkin.service.journal import digest
from nearkin.tables.ids import as_ids, trimmed
from nearkin.tables.labels import fold_name

type Rows = list[dict[str, Any]]


class Changes(Protocol):
    def read(self, model: Any, rows: Rows) -> Any:
        """One request's rows, ready to apply. It is quick, and refuses any that could not be taken whole."""

    def receipts(self, rows: Rows, reading: Any, key: str | None) -> list[str]:
        """For each row, what a retry would have in common with it. None are needed where a retry changes nothing."""

    def names(self, model: Any, readings: Sequence[Any]) -> Iterable[object]:
        """For each row of some requests, the id by which it would be forgotten."""

    def apply(self, model: Any, readings: Sequence[Any]) -> None:
        """A replay gives the rows themselves, so that no rule for admitting writes can keep a service from starting."""

    def warm(self, model: Any) -> None:
        """Do what the first question after a change would otherwise wait for."""


class NewCases:
    def read(self, model: Memory, rows: Rows) -> Addition:
        return model.check(rows)

    def receipts(self, rows: Rows, reading: Addition, key: str | None) -> list[str]:
        """With no id, a row that is like an earlier one may well be another case, unless its whole request is."""
        return _receipts(rows, key or digest(rows)) if reading.ids is None else _receipts(map(_content, rows), None)

    def names(self, model: Memory, readings: Sequence[Addition]) -> Iterable[object]:
        if model.id is None:
            first = model.model.history.rows_read
            return range(first, first + sum(one.rows_read for one in readings))
        return (name for one in readings if one.ids is not None for name in one.ids)

    def apply(self, model: Memory, readings: Sequence[Addition | Rows]) -> None:
        history = model.model.history
        opening = history.opening({})
        model.add(
            *(one if isinstance(one, Addition) else read_addition(history, opening.table(one)) for one in readings)
        )

    def warm(self, model: Memory) -> None:
        model.warm()


class NewRatings:
    def read(self, model: Recommender, rows: Rows) -> Rows:
        """A rating beyond those seen so far would stretch the scale for everyone, as a word would retype items."""
        are_numbered = model.model.ledger.items.values.dtype.is_integer()
        for place, row in enumerate(rows):
            rating, where = row.get("rating"), f"rows.{place}." * (len(rows) > 1)
            if are_numbered and not str(row["item"]).strip().removeprefix("-").isdecimal():
                raise NearkinError(f"{where}item: must be a whole number, as all the others are.")
            if model.scale is None and rating is not None:
                raise NearkinError(f"{where}rating: this recommender takes purchases or plays, with no rating.")
            if model.scale and (rating is None or not model.scale[0] <= rating <= model.scale[1]):
                raise NearkinError(f"{where}rating: must be a number from {model.scale[0]:g} to {model.scale[1]:g}.")
        return rows

    def receipts(self, rows: Rows, reading: Rows, key: str | None) -> list[str]:
        return _receipts(rows, key) if key else []

    def names(self, model: Recommender, readings: Sequence[Rows]) -> Iterable[object]:
        return (row["user"] for rows in readings for row in rows)

    def apply(self, model: Recommender, readings: Sequence[Rows]) -> None:
        users, items, ratings = (
            [row.get(part) for rows in readings for row in rows] for part in ("user", "item", "rating")
        )
        model.rate(users, items, ratings if model.scale else None)

    def warm(self, model: Recommender) -> None:
        """It is ready at once."""


CHANGES: dict[str, Changes] = {Memory.JOB: NewCases(), Recommender.JOB: NewRatings()}


def subjects(names: Iterable[object]) -> list[str]:
    """Digests of ids, which agree wherever the ids match."""
    return list(map(digest, trimmed(as_ids(list(names)))))


def _content(row: dict[str, Any]) -> dict[str, str]:
    """It is the same for 5 as for 5.0, and for a blank as for a field that is left out."""
    return {fold_name(name): str(cell).strip().removesuffix(".0") for name, cell in row.items() if cell is not None}


def _receipts(rows: Iterable[object], scope: str | None) -> list[str]:
    """Rows that are alike within one request all count."""
    seen, receipts = Counter[str](), []
    for content in map(digest, rows):
        seen[content] += 1
        receipts.append(digest(scope, content, seen[content]))
    return receipts
