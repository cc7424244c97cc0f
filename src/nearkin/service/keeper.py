"""A model, its file and its journal, kept in step.

A change is made on a copy of the model, then recorded, and only then does the copy answer questions. So no answer
rests on a write that could still be lost, and no write is recorded that could not be replayed.
"""

import copy
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any, NamedTuple

from nearkin import storage
from nearkin.addresses import is_beside_writable
from nearkin.errors import NearkinError
from nearkin.files import explained, replacing
from nearkin.loading import load
from nearkin.service.changes import CHANGES, Changes, Rows, subjects
from nearkin.service.journal import Journal, UnavailableError, Write
from nearkin.storage import Origin


@dataclass(frozen=True)
class Request:
    """Rows that have been read, and wait to be written."""

    rows: Rows
    reading: Any
    receipts: list[str]
    basis: object  # the stored file that the model was when they were read


class Stored(NamedTuple):
    """The file as it was last read or written here."""

    origin: Origin
    fingerprint: str


class Keeper:
    """Any thread may ask `model` or call `read`. The rest is for one thread at a time."""

    def __init__(self, path: Path, database: str | None, *, alone: bool = True) -> None:
        self.path, self.journal, self._is_alone = path, Journal(path, database), alone
        self.model, self._stored = self._load()
        self._is_as_stored = True
        self.replayed = 0

    @property
    def takes_writes(self) -> bool:
        return self.model.JOB in CHANGES

    @property
    def _changes(self) -> Changes:
        return CHANGES[self.model.JOB]

    def open(self, *, whatever_changed: bool = False) -> None:
        """Start from the file as it is now, and replay the writes that it lacks."""
        try:
            self.journal.open(alone=self._is_alone)
            with _as_unavailable(), self._lock():
                model, stored = (
                    (self.model, self._stored) if self._is_as_stored and self._is_current() else self._load()
                )
                if model.JOB != self.model.JOB:
                    raise UnavailableError(f"{self.path} now holds {model.JOB}. Start the service again.")
                writes = self.journal.writes_for(stored.fingerprint, whatever_changed=whatever_changed)
            self.model = self._replayed(model, writes) if writes else model
            self._stored, self._is_as_stored, self.replayed = stored, not writes, len(writes)
        except BaseException:
            self.journal.disconnect()
            raise

    def read(self, rows: Rows, key: str | None) -> Request:
        basis = self._stored  # first, since it is set last
        reading = self._changes.read(self.model, rows)
        return Request(rows, reading, self._changes.receipts(rows, reading, key), basis)

    def write(self, requests: Sequence[Request]) -> list[int]:
        """Take all requests in one step, or none. Returns how many rows of each were no retry."""
        self._catch_up()
        seen, fresh = self.journal.known([receipt for one in requests for receipt in one.receipts]), []
        for request in requests:
            fresh.append(self._without(request, seen))
            seen.update(request.receipts)
        if new := [request for request in fresh if request.rows]:
            draft, readings = copy.copy(self.model), [request.reading for request in new]
            whose = iter(subjects(self._changes.names(draft, readings)))
            writes = [
                Write(one.rows, dict(zip(one.receipts, list(islice(whose, len(one.rows))), strict=False)))
                for one in new
            ]
            self._changes.apply(draft, readings)
            self._changes.warm(draft)
            self.journal.append(writes)
            self.model, self._is_as_stored = draft, False
        return [len(request.rows) for request in fresh]

    @contextmanager
    def changing(self, forgotten: Sequence[object] = ()) -> Iterator[Any]:
        """A copy of the model to change, which then replaces the file, with all writes folded in."""
        with self._exclusive():
            yield (draft := copy.copy(self.model))
            self._replace(draft, forgotten)

    def forget(self, names: Sequence[object]) -> int:
        """From the model, its file and the journal. A mere note to forget someone would itself be a trace of them."""
        with self._exclusive():
            if forgotten := int((draft := copy.copy(self.model)).forget(list(names), if_there=True)):
                self._changes.warm(draft)
                self._replace(draft, names)
        return forgotten

    def fold(self) -> int:
        """Move the writes into the file, even if it is no longer the one that they were made to. Returns how many."""
        with storage.locked(self.path):
            self.open(whatever_changed=True)
            if self.replayed:
                self._replace(self.model, ())
        return self.replayed

    def drop(self) -> int:
        """Discard the writes, and go on from the file as it is. Returns how many."""
        with storage.locked(self.path):
            self.journal.open(alone=True)
            dropped = self.journal.drop_writes()
            self.open(whatever_changed=True)
        return dropped

    def _catch_up(self) -> None:
        """After a failure of the database, or a change of the file by another program."""
        if not (self.journal.is_open() and self._is_current()):
            self.open()

    def _is_current(self) -> bool:
        with _as_unavailable(), explained("read", self.path):
            return Origin.of(self.path, self.path.stat()) == self._stored.origin

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with ExitStack() as held:
            with _as_unavailable():
                held.enter_context(storage.locked(self.path))
            self._catch_up()
            yield

    def _replace(self, model: Any, forgotten: Sequence[object]) -> None:
        storage.pack(model.contents(), file := io.BytesIO())
        fingerprint = hashlib.sha256(file.getbuffer()).hexdigest()
        with _as_unavailable(), self.journal.folding(fingerprint, subjects(forgotten)):
            with replacing(self.path, is_locked=True) as final:
                final.write(file.getbuffer())
            self.model, self._is_as_stored = model, True
            self._stored = Stored(Origin.of(self.path, self.path.stat()), fingerprint)

    def _load(self) -> tuple[Any, Stored]:
        with explained("read", self.path):
            self.path.stat()
        with self._lock(), explained("read", self.path), self.path.open("rb") as file:
            stored = Stored(
                Origin.of(self.path, os.fstat(file.fileno())), hashlib.file_digest(file, "sha256").hexdigest()
            )
            return load(self.path), stored

    def _replayed(self, model: Any, writes: Sequence[Rows]) -> Any:
        try:
            self._changes.apply(draft := copy.copy(model), writes)
        except NearkinError as error:
            raise UnavailableError(
                f"The writes in {self.journal} do not fit {self.path}. Put the earlier file back, "
                f'or run "nearkin fold --drop". The cause: {error}'
            ) from error
        return draft

    def _without(self, request: Request, seen: set[str]) -> Request:
        """Without its rows that are a retry. It is read again if the model has since lost rows or been replaced."""
        is_new = [receipt not in seen for receipt in request.receipts] or [True] * len(request.rows)
        if all(is_new) and request.basis is self._stored:
            return request
        rows = list(compress(request.rows, is_new))
        return Request(
            rows, rows and self._changes.read(self.model, rows), list(compress(request.receipts, is_new)), self._stored
        )

    def _lock(self) -> AbstractContextManager[None]:
        """Nobody can fold into a folder that cannot be written."""
        return storage.locked(self.path) if is_beside_writable(self.path) else nullcontext()


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except NearkinError as error:
        raise UnavailableError(str(error)) from error
