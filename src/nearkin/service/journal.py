"""The database of the writes that a `.kin` file does not hold yet: SQLite or PostgreSQL.

A file is known by its fingerprint. Folding first records the fingerprint of the file that it is about to write, then
replaces the file, and then drops the writes. So after a crash at any point, the file itself says which are in it.
"""

import hashlib
import json
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from nearkin import databases
from nearkin.addresses import OTHER_DATABASE, OWN_DATABASE, beside, is_beside_writable
from nearkin.errors import NearkinError, counted
from nearkin.files import explained, replacing

FORMAT = 1
SQLITE_SETTINGS = "PRAGMA synchronous = EXTRA", "PRAGMA secure_delete = ON"
POSTGRESQL_SETTINGS = "SET synchronous_commit = on", "SET lock_timeout = '10s'", "SET statement_timeout = '2min'"
AT_A_TIME = 5000  # values in one statement
DRAFT, CURRENT, OUTDATED = "draft", "current", "outdated"

_SCHEMA = sql.MetaData()
FILES = sql.Table(
    "nearkin_files",
    _SCHEMA,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("state", sql.Text, primary_key=True),
    sql.Column("fingerprint", sql.Text, primary_key=True),
    sql.Column("last_write", sql.BigInteger, nullable=False),  # the number of the last that it holds
    sql.Column("format", sql.Integer, nullable=False),
)
WRITES = sql.Table(
    "nearkin_writes",
    _SCHEMA,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("number", sql.BigInteger, primary_key=True),
    sql.Column("rows", sql.Text, nullable=False),  # JSON
)
RECEIPTS = sql.Table(  # they outlast their writes, so that a retry is still known after a fold
    "nearkin_receipts",
    _SCHEMA,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("receipt", sql.Text, primary_key=True),
    sql.Column("subject", sql.Text, nullable=False),
    sql.Column("number", sql.BigInteger, nullable=False),
)


class UnavailableError(NearkinError):
    """The database or the file cannot take a write now. The request was not at fault."""


class Write(NamedTuple):
    rows: list[dict[str, Any]]
    subjects: dict[str, str]  # by receipt, a digest of whom that row is about


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Journal:
    """One connection, for one thread at a time. After a failure it is disconnected, and must be opened again."""

    def __init__(self, path: Path, database: str | None) -> None:
        self._path, self._url = path, _url(path, database)
        self._name = "" if database is None else beside(path, "{}").name  # a file of its own can be renamed with it
        self._connection: sql.Connection | None = None
        self._held = ExitStack()
        self._served = FileLock(beside(path, ".{}.served"), timeout=0, thread_local=False)
        self._last = 0

    def __str__(self) -> str:
        return databases.name_of(self._url)

    @property
    def _is_sqlite(self) -> bool:
        return self._url.drivername == "sqlite"

    def open(self, *, alone: bool) -> None:
        """To be `alone` is to be the only one who adds writes. That claim outlasts any failure, until `close`."""
        self.disconnect()
        self._check_choice()
        if alone and is_beside_writable(self._path):
            self._claim()
        if self._is_sqlite:
            self._create_file()
        engine = databases.engine_of(self._url)
        self._held.callback(engine.dispose)
        with self._explained():
            self._connection = self._held.enter_context(engine.connect())
        with self._transaction() as database:
            for setting in SQLITE_SETTINGS if self._is_sqlite else POSTGRESQL_SETTINGS:
                database.exec_driver_sql(setting)
            if not self._is_sqlite:
                database.scalar(sql.select(sql.func.pg_advisory_xact_lock(_lock_number(None))))  # to create tables
                if alone and not database.scalar(sql.select(sql.func.pg_try_advisory_lock(_lock_number(self._name)))):
                    raise self._being_served()
            _SCHEMA.create_all(database)
            if (database.scalar(sql.select(sql.func.max(FILES.c.format))) or FORMAT) > FORMAT:
                raise UnavailableError(f"{self} was written by a newer nearkin. Upgrade it.")
        if self._name and is_beside_writable(self._path) and not (note := beside(self._path, OTHER_DATABASE)).exists():
            with replacing(note) as file:
                file.write(f"{self}\n".encode())

    def disconnect(self) -> None:
        self._connection = None
        with suppress(SQLAlchemyError):
            self._held.close()

    def close(self) -> None:
        self.disconnect()
        self._served.release(force=True)

    def is_open(self) -> bool:
        with suppress(UnavailableError):
            if self._connection is not None:
                with self._transaction() as database:
                    database.scalar(sql.select(1))
        return self._connection is not None

    def writes_for(self, fingerprint: str, *, whatever_changed: bool = False) -> list[list[dict[str, Any]]]:
        """The rows of each write that a file lacks. If it is not the file that they were made to, that is an error."""
        with self._transaction() as database:
            files = database.execute(sql.select(FILES).where(self._of(FILES))).all()
            states = {file.state for file in files if file.fingerprint == fingerprint}
            last = max((file.last_write for file in files if file.state == CURRENT), default=0)
            if DRAFT in states:
                last = self._finish_fold(database)
            waiting = database.execute(sql.select(WRITES).where(self._of(WRITES)).order_by(WRITES.c.number)).all()
            self._last = waiting[-1].number if waiting else last
            if not states & {DRAFT, CURRENT}:
                if not whatever_changed:
                    self._refuse_other_file(OUTDATED in states, len(waiting))
                if not waiting:  # or else it becomes current with the fold that takes them in
                    self._record(database, CURRENT, fingerprint)
                # Nothing says that this file has the rows of older receipts.
                database.execute(RECEIPTS.delete().where(self._of(RECEIPTS), RECEIPTS.c.number <= last))
        return [json.loads(write.rows) for write in waiting]

    def waiting(self) -> int:
        with self._transaction() as database:
            return database.scalar(sql.select(sql.func.count()).where(self._of(WRITES))) or 0

    def known(self, receipts: Sequence[str]) -> set[str]:
        with self._transaction() as database:
            held = (
                sql.select(RECEIPTS.c.receipt).where(self._of(RECEIPTS), RECEIPTS.c.receipt.in_(some))
                for some in _batches(receipts)
            )
            return {receipt for query in held for receipt in database.scalars(query)}

    def append(self, writes: Sequence[Write]) -> None:
        """They are on disk when this returns."""
        numbered = [
            ({"name": self._name, "number": number}, write) for number, write in enumerate(writes, self._last + 1)
        ]
        receipts = [
            key | {"receipt": receipt, "subject": subject}
            for key, write in numbered
            for receipt, subject in write.subjects.items()
        ]
        with self._transaction() as database:
            database.execute(WRITES.insert(), [key | {"rows": json.dumps(write.rows)} for key, write in numbered])
            if receipts:
                database.execute(RECEIPTS.insert(), receipts)
        self._last += len(writes)

    def drop_writes(self) -> int:
        with self._transaction() as database:
            numbers = sql.select(WRITES.c.number).where(self._of(WRITES))
            database.execute(RECEIPTS.delete().where(self._of(RECEIPTS), RECEIPTS.c.number.in_(numbers)))
            return database.execute(WRITES.delete().where(self._of(WRITES))).rowcount

    @contextmanager
    def folding(self, fingerprint: str, forgotten: Collection[str]) -> Iterator[None]:
        """Around the replacing of the file by one that holds all writes so far, and none of some subjects."""
        with self._transaction() as database:
            self._record(database, DRAFT, fingerprint)
            for some in _batches(list(forgotten)):
                database.execute(RECEIPTS.delete().where(self._of(RECEIPTS), RECEIPTS.c.subject.in_(some)))
        yield
        with self._transaction() as database:
            self._finish_fold(database)

    def _finish_fold(self, database: sql.Connection) -> int:
        """Returns the number of the last write that the file holds."""
        files = {
            file.state: file
            for file in database.execute(sql.select(FILES).where(self._of(FILES), FILES.c.state != OUTDATED))
        }
        touched = FILES.c.fingerprint.in_([file.fingerprint for file in files.values()])
        database.execute(FILES.delete().where(self._of(FILES), FILES.c.state == OUTDATED, touched))
        for old, new in (CURRENT, OUTDATED), (DRAFT, CURRENT):
            database.execute(FILES.update().where(self._of(FILES), FILES.c.state == old).values(state=new))
        database.execute(WRITES.delete().where(self._of(WRITES), WRITES.c.number <= files[DRAFT].last_write))
        return int(files[DRAFT].last_write)

    def _record(self, database: sql.Connection, state: str, fingerprint: str) -> None:
        database.execute(FILES.delete().where(self._of(FILES), FILES.c.state.in_([state, DRAFT])))
        database.execute(
            FILES.insert().values(
                name=self._name, state=state, fingerprint=fingerprint, last_write=self._last, format=FORMAT
            )
        )

    def _refuse_other_file(self, is_outdated: bool, waiting: int) -> None:
        command = f'"nearkin fold {self._path}"{" with the same --database" * bool(self._name)}'
        if is_outdated:
            raise UnavailableError(
                f"{self._path} is an older copy: later writes went into a newer one, or people were forgotten from it. "
                f"Put that one in its place. To go on from this one, as after learning from the same table, "
                f"run {command}."
            )
        if waiting:
            raise UnavailableError(
                f"{self._path} has been changed or learned again, and {self} has {counted(waiting, 'write')} "
                f"to the file as it was. To add them to this one, run {command}. If it has them already, add --drop."
            )

    def _check_choice(self) -> None:
        """Another database than last time would lack the writes that wait in that one."""
        own, note = beside(self._path, OWN_DATABASE), beside(self._path, OTHER_DATABASE)
        with explained("read", note):
            used, file = (note.read_text("utf-8").strip(), note) if note.exists() else (str(own) * own.exists(), own)
        if used not in ("", str(self)):
            mend = "Name that with --database" if file == note else "Leave out --database"
            raise UnavailableError(
                f"The writes to {self._path} go to {used}. {mend}. To move, fold them and delete {file}."
            )

    def _claim(self) -> None:
        try:
            self._served.acquire()
        except Timeout:
            raise self._being_served() from None

    def _create_file(self) -> None:
        """It holds customers' records as the `.kin` file does, so no more people may read it."""
        try:
            with explained("write", file := Path(str(self._url.database))):
                if not file.exists():
                    file.touch(stat.S_IMODE(self._path.stat().st_mode) & 0o666 | 0o600)
        except NearkinError as error:
            raise UnavailableError(f"{error} Name another database with --database.") from error

    def _being_served(self) -> UnavailableError:
        return UnavailableError(
            f"{self._path} is being served. Make the change through that service, or stop it first."
        )

    def _of(self, table: sql.Table) -> sql.ColumnElement[bool]:
        return table.c.name == self._name

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        assert self._connection is not None
        with self._explained(), self._connection.begin():
            yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with databases.explained(self._url, UnavailableError):
            try:
                yield
            except SQLAlchemyError:
                self.disconnect()
                raise


def _url(path: Path, database: str | None) -> sql.URL:
    url = (
        sql.URL.create("sqlite", database=str(beside(path, OWN_DATABASE)))
        if database is None
        else databases.parsed(database)
    )
    if url.drivername not in ("sqlite", databases.POSTGRESQL):
        raise NearkinError("Write the database as postgresql://USER:PASSWORD@HOST/NAME, or as sqlite:///FILE.")
    return url


def _lock_number(name: str | None) -> int:
    return int(digest("nearkin", name)[:15], 16)


def _batches(values: Sequence[str]) -> Iterator[Sequence[str]]:
    return (values[start : start + AT_A_TIME] for start in range(0, len(values), AT_A_TIME))
