"""The routes of a recommender."""

import copy
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic import Discriminator, Field, Tag

from nearkin.errors import gathering_notices
from nearkin.ratings import Recommender
from nearkin.ratings.listing import MOST_REASONS
from nearkin.service.answering import Desk
from nearkin.service.messages import MOST_LINES, Answer, Count, Id, Key, Rows, Strict, Written
from nearkin.service.writer import Writer


class Rating(Strict):
    user: Id
    item: Id
    rating: Annotated[float, Field(strict=True)] | None = Field(None, description="Left out for a purchase or a play.")


class Whose(Strict):
    user: Id


class Recommending(Whose):
    n: Count = 10
    reasons: Annotated[int, Field(ge=0, le=MOST_REASONS)] = 0


class Starting(Strict):
    n: Count = 20


def _shape(body: Any) -> str:
    return "(many)" if isinstance(body, dict) and "rows" in body else "(one)"


Ratings = Annotated[Annotated[Rating, Tag("(one)")] | Annotated[Rows[Rating], Tag("(many)")], Discriminator(_shape)]


def add_routes(app: FastAPI, desk: Desk, writer: Writer) -> None:
    def tastes() -> Recommender:
        return writer.keeper.model  # type: ignore[no-any-return]

    @app.post("/ratings")
    async def rate(body: Ratings, key: Key = None) -> Written:
        """Record one rating, or `rows` of them, each in place of any earlier one. They count at once."""
        ratings = [body] if isinstance(body, Rating) else body.rows
        return await writer.write([rating.model_dump(exclude_none=True) for rating in ratings], key)

    @app.get("/ratings", response_model=Answer)
    async def ratings(asked: Annotated[Whose, Query()]) -> Response:
        """All of one person's, as `item` and `rating`."""
        return await desk.answer("ratings", lambda: tastes().ratings([asked.user]).drop("user"))

    @app.get("/recommendations", response_model=Answer)
    async def recommendations(asked: Annotated[Recommending, Query()]) -> Response:
        """One person's best unseen items. Someone unknown gets the most popular."""
        return await desk.answer(
            "recommendations", lambda: tastes().recommend(asked.n, users=[asked.user], reasons=asked.reasons)
        )

    @app.get("/starters", response_model=Answer)
    async def starters(asked: Annotated[Starting, Query()]) -> Response:
        """What a newcomer should rate first."""
        return await desk.answer("starters", lambda: tastes().starters(asked.n))

    @app.get("/about")
    def about() -> dict[str, Any]:
        """What the recommender holds, and its `scale`."""
        now = tastes()
        return {"job": now.JOB, "summary": now.summary().sentences, "size": len(now), "scale": now.scale}


def warm(tastes: Recommender) -> None:
    trial, item = copy.copy(tastes), tastes.starters(1)["item"][0]
    with gathering_notices(MOST_LINES):
        trial.recommend(users=[item], reasons=1)  # any id serves for a person
        trial.rate(item, item, tastes.scale and tastes.scale[1])
        trial.recommend(users=[item], reasons=1)
