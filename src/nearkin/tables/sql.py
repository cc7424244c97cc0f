"""A table in a database is `URL#name`, and the result of a query is `URL#select ...`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, cast

import polars as pl

from nearkin.errors import NearkinError, needing, quote, quote_some
from nearkin.tables.grid import check_distinct
from nearkin.tables.spool import spooled
from nearkin.tables.writing import flattened

with needing("sql", "A database"):
    import sqlalchemy as sql

    from nearkin import databases

FETCHED = 50_000  # rows, as Python's objects
_QUERY = re.compile(r"\s*(--|/\*|\(|(select|with|values|table)\b.)", re.IGNORECASE | re.DOTALL)
_DEPENDENTS = sql.text(  # tables whose rows follow a deleted one
    "select conrelid::regclass::text from pg_constraint where confrelid = :oid and confdeltype in ('c', 'n', 'd')"
)
_NATIVE = {bool, int, float, str, list, bytes}


def name_of(address: str) -> str:
    url, part = _split(address)
    return (
        f"{'the query on' if _QUERY.match(part) else f'{part} in' if part else 'the table in'} {databases.name_of(url)}"
    )


def read(address: str) -> Iterator[pl.DataFrame]:
    """The rows, some at a time, and at least once. The database is only read."""
    url, part = _split(address)
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).is_file():
        raise NearkinError(f"There is no database {url.database}.")
    with _connected(url) as database:
        if statement := {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}.get(
            url.get_backend_name()
        ):
            database.exec_driver_sql(statement)
        streaming = {"stream_results": True}
        if _QUERY.match(part):
            result = database.exec_driver_sql(part, execution_options=streaming | {"no_parameters": True})
        else:
            everything: Any = sql.select(sql.literal_column("*")).select_from(_existing(database, url, part))
            result = database.execute(everything, execution_options=streaming)
        with result:
            check_distinct(names := list(result.keys()), name_of(address))
            scales = [column[5] for column in result.cursor.description]
            yield _frame(names, scales, rows := result.fetchmany(FETCHED))
            while len(rows) == FETCHED and (rows := result.fetchmany(FETCHED)):
                yield _frame(names, scales, rows)


def check_sink(address: str) -> None:
    """That the database answers, before any long work."""
    url, part = _split(address)
    if not part or _QUERY.match(part):
        raise NearkinError(f"Name the table to write after the URL, as in {databases.name_of(url)}#scores.")
    with _connected(url):
        pass


def write(frames: Iterable[pl.DataFrame], address: str) -> None:
    """In one transaction, which begins once all rows are there. It replaces only a table with the same columns."""
    url, part = _split(address)
    with spooled(frames) as ready, _connected(url) as database:
        if url.get_backend_name() == "sqlite":
            database.exec_driver_sql("BEGIN IMMEDIATE")  # Python's driver would leave CREATE out of the transaction
        table = None
        for frame in map(flattened, ready):
            table = _emptied(database, part, frame.schema) if table is None else table
            _insert(database, table, frame)
        database.commit()


def _split(address: str) -> tuple[sql.URL, str]:
    url, _, part = address.partition("#")
    if re.match(r"\S*@\S*/", part) and "@" not in url:  # the rest of a password
        url = "unreadable"
    return databases.parsed(url), part.strip()


@contextmanager
def _connected(url: sql.URL) -> Iterator[sql.Connection]:
    engine = databases.engine_of(url)
    try:
        with databases.explained(url), engine.connect() as database:
            yield database
    finally:
        engine.dispose()


def _located(database: sql.Connection, part: str) -> tuple[str | None, str, list[str]]:
    """The schema, the table's name as the database spells it if it has it, and all names in that schema."""
    inspector = sql.inspect(database)
    schema, _, name = part.partition(".")
    schema, name = (schema, name) if name and schema in inspector.get_schema_names() else ("", part)
    names = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
    alike = [one for one in names if one.casefold() == name.casefold()]
    return schema or None, alike[0] if len(alike) == 1 else name, names


def _existing(database: sql.Connection, url: sql.URL, part: str) -> sql.TableClause:
    schema, name, names = _located(database, part)
    name = names[0] if not name and len(names) == 1 else name
    if not name or not sql.inspect(database).has_table(name, schema):
        wanted = f"has no table {quote(part)}" if part else "needs a table or a query after a #"
        raise NearkinError(
            f"{databases.name_of(url)} {wanted}. It has {quote_some(sorted(names), most=8) or 'no tables'}."
        )
    return sql.table(name, schema=schema)


def _frame(names: list[str], scales: list[int | None], rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(
        {name: _column(values, scale) for name, values, scale in zip(names, columns, scales, strict=True)}
    )


def _column(values: Sequence[Any], scale: int | None) -> pl.Series:
    """SQLite may have any type in any cell. A mix becomes text, as does what a frame would not hold whole."""
    kinds, known = set(map(type, values)) - {type(None)}, (one for one in values if one is not None)
    if kinds == {Decimal} and all(abs(one) < 2**53 for one in known if one.is_finite()):
        floats = pl.Series([None if one is None else float(one) for one in values], dtype=pl.Float64)
        return floats.cast(pl.Int64, strict=False) if scale == 0 else floats
    if kinds == {list}:
        inner = {type(item) for one in known for item in one} - {type(None)}
        kinds = kinds if len(inner) < 2 and inner <= _NATIVE - {list} else {dict}
    is_plain = all(kind in _NATIVE or kind.__module__ == "datetime" for kind in kinds)
    if is_plain and (len(kinds) < 2 or kinds == {int, float}):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else None, strict=False)
    return pl.Series([None if one is None else str(one) for one in values], dtype=pl.String)


def _emptied(database: sql.Connection, part: str, columns: pl.Schema) -> sql.Table:
    """A table that was there keeps its indexes, grants and views."""
    schema, name, _ = _located(database, part)
    table = sql.Table(
        name, sql.MetaData(), *(sql.Column(one, _type(kind)) for one, kind in columns.items()), schema=schema
    )
    inspector, longest = sql.inspect(database), database.dialect.max_identifier_length
    if not inspector.has_table(name, schema):
        if "." in name:
            raise NearkinError(f"The database has no schema {quote(name.partition('.')[0])}.")
        table.create(database)
        return table
    held = [column["name"] for column in inspector.get_columns(name, schema)]
    if held != [one.encode()[:longest].decode(errors="ignore") for one in columns]:
        raise NearkinError(
            f"The table {quote(part)} has other columns than this result ({quote_some(held)}), and would be lost. "
            "Drop it, or write to another."
        )
    if database.dialect.name == "postgresql":
        oid = cast(Any, inspector).get_table_oid(name, schema)
        if others := database.scalars(_DEPENDENTS, {"oid": oid}).all():
            raise NearkinError(
                f"Emptying the table {quote(part)} would change {quote_some(others)} too. Write to another."
            )
    database.execute(table.delete())
    return table


def _type(kind: pl.DataType) -> Any:
    if isinstance(kind, pl.Datetime):
        return sql.DateTime(timezone=kind.time_zone is not None)
    others = {pl.Boolean: sql.Boolean, pl.Date: sql.Date, pl.Time: sql.Time, pl.Decimal: sql.Numeric}
    return sql.BigInteger if kind.is_integer() else sql.Double if kind.is_float() else others.get(type(kind), sql.Text)


def _insert(database: sql.Connection, table: sql.Table, frame: pl.DataFrame) -> None:
    if database.dialect.driver != "psycopg":
        for some in frame.iter_slices(FETCHED):
            database.execute(table.insert(), some.to_dicts())
        return
    import psycopg

    name = database.dialect.identifier_preparer.format_table(table).replace("%%", "%")
    try:  # ten times as fast as inserting
        with (
            cast(Any, database.connection).cursor() as cursor,
            cursor.copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy,
        ):
            copy.write(frame.write_csv(include_header=False, quote_style="non_numeric"))
    except psycopg.Error as error:
        raise sql.exc.DBAPIError(None, None, error) from None
