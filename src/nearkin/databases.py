"""Databases by their URLs, through SQLAlchemy. Nothing that leaves here has a password in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from nearkin.errors import NearkinError

CONNECT_SECONDS, BUSY_SECONDS = 5, 60
POSTGRESQL = "postgresql+psycopg"


def parsed(address: str) -> sql.URL:
    try:
        url = sql.make_url(address)
    except ArgumentError, ValueError:
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.host else ''}":  # the rest of a password
        raise NearkinError(
            "Write a database as postgresql://USER:PASSWORD@HOST/NAME, or as sqlite:///FILE. "
            "In a password, write @ as %40, # as %23 and / as %2F."
        )
    if url.drivername in ("postgresql", "postgres"):
        return url.set(drivername=POSTGRESQL)
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise NearkinError("Name SQLite's file, as in sqlite:///shop.db, or sqlite:////full/path/shop.db.")
    return url


def name_of(url: sql.URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return str(sql.URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database))


def engine_of(url: sql.URL) -> sql.Engine:
    """It has one connection, and soon gives up on a server that does not answer."""
    waits: dict[str, Any] = {"sqlite": {"timeout": BUSY_SECONDS, "check_same_thread": False}}
    waits["postgresql"] = {"connect_timeout": url.query.get("connect_timeout", CONNECT_SECONDS)}
    waits["postgresql"] |= {"tcp_user_timeout": BUSY_SECONDS * 1000, "keepalives_idle": BUSY_SECONDS}
    try:
        options = waits.get(url.get_backend_name(), {})
        return sql.create_engine(url, connect_args=options, poolclass=sql.StaticPool, hide_parameters=True)
    except (NoSuchModuleError, ImportError) as error:
        raise NearkinError(f"There is no driver for {name_of(url)}: {error}. Install one for SQLAlchemy.") from None


@contextmanager
def explained(url: sql.URL, kind: type[NearkinError] = NearkinError) -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().splitlines()[0]
        raise kind(f"Cannot use the database {name_of(url)}: {cause}") from None
