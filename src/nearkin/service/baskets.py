"""The routes of baskets."""

from functools import cache
from typing import Annotated, Any

import polars as pl
from fastapi import FastAPI, Query, Response
from pydantic import Discriminator, Field, Tag

from nearkin.baskets import Baskets
from nearkin.errors import NearkinError, gathering_notices
from nearkin.service.answering import Desk
from nearkin.service.messages import LONGEST_ID, MOST_LINES, MOST_ROWS, Answer, Count, Id, Rows, Strict
from nearkin.service.writer import Writer
from nearkin.tables.ids import as_ids
from nearkin.tables.labels import as_text


class Line(Strict):
    item: Id
    order: Id = None


class Basket(Strict):
    items: Annotated[list[Id], Field(max_length=MOST_ROWS)]


class Suggesting(Strict):
    n: Count = 5


class Searching(Strict):
    search: Annotated[str, Field(max_length=LONGEST_ID)] = ""
    n: Count = 20


def _shape(row: Any) -> str:
    return "(item)" if not isinstance(row, dict) else "(basket)" if "items" in row else "(line)"


Entry = Annotated[
    Annotated[Id, Tag("(item)")] | Annotated[Line, Tag("(line)")] | Annotated[Basket, Tag("(basket)")],
    Discriminator(_shape),
]


def add_routes(app: FastAPI, desk: Desk, writer: Writer) -> None:
    baskets: Baskets = writer.keeper.model

    catalog = cache(baskets.items)

    @app.post("/suggest", response_model=Answer)
    async def suggest(body: Rows[Entry], options: Annotated[Suggesting, Query()]) -> Response:
        """What should be in a basket but is not, each with its rule.

        The rows are the items of one basket; or lines with an `item` and any `order`; or baskets with their `items`.
        """
        return await desk.answer("suggest", lambda: _suggested(baskets, body.rows, options.n), body.rows)

    @app.get("/items", response_model=Answer)
    async def items(asked: Annotated[Searching, Query()]) -> Response:
        """The commonest items that have the `search` in their name."""

        def found() -> Any:
            names = as_text(catalog()["item"]).str.to_lowercase()
            return catalog().filter(names.str.contains(asked.search.strip().lower(), literal=True)).head(asked.n)

        return await desk.answer("items", found)

    @app.get("/about")
    def about() -> dict[str, Any]:
        """What the file holds."""
        return {"job": baskets.JOB, "summary": [str(baskets)], "size": len(baskets)}


def warm(baskets: Baskets) -> None:
    with gathering_notices(MOST_LINES):
        baskets.suggest([baskets.items()["item"][0]])


def _suggested(baskets: Baskets, rows: list[Any], n: int) -> Any:
    shapes = {(type(row), getattr(row, "order", None) is None) if isinstance(row, Strict) else None for row in rows}
    if len(shapes) > 1:
        raise NearkinError(
            'rows: give all alike: as items, or with "item", or with "order" and "item", or with "items".'
        )
    if isinstance(rows[0], Basket):
        return baskets.suggest([row.items for row in rows], n)
    if not isinstance(rows[0], Line):
        return baskets.suggest(rows, n)
    if rows[0].order is None:
        return baskets.suggest([row.item for row in rows], n)
    lines = pl.DataFrame({part: as_ids([getattr(row, part) for row in rows]) for part in ("order", "item")})
    return baskets.suggest(lines, n, order="order", item="item")
