"""The routes of a memory."""

import json
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic import Field

from nearkin.errors import NearkinError, gathering_notices
from nearkin.memory import Memory
from nearkin.service.answering import Desk
from nearkin.service.messages import MOST_LINES, Answer, Cases, Count, Key, Strict, Written
from nearkin.service.writer import Writer

MOST_EXPLAINED = 20
Few = Annotated[int, Field(ge=0, le=20)]
Share = Annotated[float, Field(gt=0, le=1)]


class Predicting(Strict):
    reasons: Few = 0
    neighbors: Few = 0
    threshold: Share | None = None
    coverage: Share | None = None
    precision: Share | None = None


class Listing(Strict):
    k: Count | None = None
    by_field: bool = False


class Explaining(Strict):
    peers: Few = 0


def add_routes(app: FastAPI, desk: Desk, writer: Writer) -> None:
    def memory() -> Memory:
        return writer.keeper.model  # type: ignore[no-any-return]

    @app.post("/predict", response_model=Answer)
    async def predict(body: Cases, options: Annotated[Predicting, Query()]) -> Response:
        """An answer for each row, in their order."""
        return await desk.answer("predict", lambda: memory().predict(body.rows, **dict(options)), body.rows)

    @app.post("/neighbors", response_model=Answer)
    async def neighbors(body: Cases, options: Annotated[Listing, Query()]) -> Response:
        """The most similar past cases of each row: exactly `k`, or else all that have a say."""
        return await desk.answer(
            "neighbors", lambda: memory().neighbors(body.rows, options.k, by_field=options.by_field), body.rows
        )

    @app.post("/explain", response_model=Answer)
    async def explain(body: Cases, options: Annotated[Explaining, Query()]) -> Response:
        """For each of up to 20 rows: `sentences`, a `table` of it beside its `peers`, and its `neighbors`."""
        if len(body.rows) > MOST_EXPLAINED:
            raise NearkinError(f"rows: at most {MOST_EXPLAINED} can be explained at a time.")
        return await desk.answer("explain", lambda: _explained(memory(), body.rows, options.peers), body.rows)

    @app.post("/cases")
    async def add_cases(body: Cases, key: Key = None) -> Written:
        """Remember further cases, with their outcomes: all or none. They count at once."""
        return await writer.write(body.rows, key)

    @app.get("/about")
    def about() -> dict[str, Any]:
        """What the memory predicts, and the `inputs` that it reads."""
        now = memory()
        figures = {"target": now.target, "task": now.task, "id": now.id, "base_rates": now.base_rates}
        return {
            "job": now.JOB,
            "summary": now.summary().sentences,
            "size": len(now),
            **figures,
            "inputs": now.inputs.to_dicts(),
        }

    _describe_rows(app, memory())


def warm(memory: Memory) -> None:
    with gathering_notices(MOST_LINES):
        memory.warm()
        _explained(memory, [_usual_row(memory)], 1)


def _explained(memory: Memory, rows: list[dict[str, Any]], peers: int) -> list[dict[str, Any]]:
    explanations = (memory.explain(rows, row=row, peers=peers) for row in range(len(rows)))
    return [
        {
            "sentences": one.sentences,
            "table": {"columns": one.table.columns, "rows": one.table.rows()},
            "neighbors": json.loads(one.neighbors.write_json()),
        }
        for one in explanations
    ]


def _usual_row(memory: Memory) -> dict[str, Any]:
    inputs = memory.inputs.rows()
    return {name: float(usual) if usual and kind == "number" else usual for name, kind, usual, _ in inputs}


def _describe_rows(app: FastAPI, memory: Memory) -> None:
    """Put this memory's columns in the OpenAPI document, which FastAPI keeps once it is made."""
    plain = ["string", "number", "boolean", "null"]
    kinds = dict(memory.inputs["name", "kind"].rows())
    extras = {memory.id: "the id, which /cases needs", memory.target: "the outcome, which only /cases reads"}
    columns = {
        name: {"type": [*plain, "array"], "items": {"type": plain}, "description": kind}
        for name, kind in (kinds | extras).items()
        if name is not None
    }
    schema = app.openapi()["components"]["schemas"]["Cases"]
    schema["properties"]["rows"]["items"] = {"type": "object", "properties": columns, "required": list(kinds)}
    schema["examples"] = [{"rows": [_usual_row(memory)]}]
