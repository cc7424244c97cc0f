"""The application for a model of any job, and its server."""

import logging
import socket
import threading
from asyncio import CancelledError
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

import nearkin
from nearkin.errors import NearkinError
from nearkin.files import explained
from nearkin.reports.page import TEMPLATES
from nearkin.service import baskets, memory, ratings
from nearkin.service.answering import Desk
from nearkin.service.guard import Guard
from nearkin.service.journal import UnavailableError
from nearkin.service.keeper import Keeper
from nearkin.service.messages import MOST_BYTES, MOST_ROWS, Forgotten, Id, Problem, Rows, problem
from nearkin.service.writer import Writer

PAGES = Path(__file__).with_name("pages")
JOBS: dict[str, Any] = {"memory": memory, "ratings": ratings, "baskets": baskets}
MOST_CONNECTIONS = 1000
IDLE_SECONDS = 75  # longer than a proxy keeps a connection, or it would send on one that is just closing
STOP_SECONDS = 3  # for open requests; a write that has begun is finished in any case
FAULTS_TOLD = 3
ABOUT = (
    'Lists travel as `{"rows": [...]}` both ways, and options go in the address. '
    f"A body holds up to {MOST_ROWS:,} rows and {MOST_BYTES >> 20} MB."
)


class Health(BaseModel):
    status: str
    warm: bool


def create_app(keeper: Keeper, token: str | None) -> FastAPI:
    job, desk, is_warm = JOBS[keeper.model.JOB], Desk(), threading.Event()
    writer = Writer(keeper, desk)

    def warm() -> None:
        try:
            with suppress(NearkinError):  # a made-up question may be refused
                job.warm(keeper.model)
        finally:
            is_warm.set()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=warm, daemon=True).start()
        yield
        writer.close()

    app = FastAPI(
        title=f"nearkin: {keeper.path.name}",
        description=ABOUT,
        version=nearkin.__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "The request is at fault."}},
        exception_handlers={RequestValidationError: _invalid, NearkinError: _refused},
        generate_unique_id_function=lambda route: route.name,
    )

    @app.get("/health", responses={503: {"model": Health, "description": "It is still warming up."}})
    async def health(response: Response) -> Health:
        """Whether it answers at full speed."""
        warm = is_warm.is_set()
        response.status_code = 200 if warm else 503
        return Health(status="ok" if warm else "warming", warm=warm)

    if keeper.takes_writes:

        @app.post("/forget")
        async def forget(body: Rows[Id]) -> Forgotten:
            """Remove the people or cases with these ids (or row numbers) from the model, its file and the database."""
            return await writer.forget(body.rows)

    app.add_route("/", lambda _: FileResponse(PAGES / f"{keeper.model.JOB}.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: FileResponse(PAGES / "docs.html"), include_in_schema=False)
    app.add_route("/styles/style.css", lambda _: FileResponse(TEMPLATES / "style.css"), include_in_schema=False)
    app.mount("/pages", StaticFiles(directory=PAGES))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    job.add_routes(app, desk, writer)  # last, or the OpenAPI document would be made anew
    app.add_middleware(Guard, token=token)
    return app


def listen(host: str, port: int) -> socket.socket:
    with explained("listen on", f"{host}, port {port}"):
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Addresses hold people's ids, so requests are not logged."""
    options: dict[str, Any] = {"limit_concurrency": MOST_CONNECTIONS, "timeout_keep_alive": IDLE_SECONDS}
    options["timeout_graceful_shutdown"] = STOP_SECONDS
    config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, ws="none", **options)
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: not (record.exc_info and record.exc_info[0] is CancelledError)
    )
    uvicorn.Server(config).run([listener])


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    def told(fault: dict[str, Any]) -> str:
        if fault["type"] == "json_invalid":
            return f"body: not JSON at character {fault['loc'][-1]}: {fault['ctx']['error']}."
        where, *path = (part for part in map(str, fault["loc"]) if not part.startswith("("))  # which are tags
        hint = " Options go in the address, as in ?n=5." * (
            fault["type"] == "extra_forbidden" and where == "body" and len(path) == 1
        )
        return f"{'.'.join(path) or where}: {fault['msg'].removeprefix('Value error, ')}.{hint}"

    return problem(422, " ".join(map(told, error.errors()[:FAULTS_TOLD])))


async def _refused(request: Request, error: NearkinError) -> Response:
    return problem(503 if isinstance(error, UnavailableError) else 422, str(error))
