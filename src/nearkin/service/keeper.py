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
from itertools import compress
from pathlib import Path
from typing import Any

from nearkin import storage
from nearkin.errors import NearkinError
from nearkin.files import explained, replacing
from nearkin.loading import load
from nearkin.service.changes import CHANGES, Changes, Rows, subjects
from nearkin.service.journal import Journal, UnavailableError, Write


@dataclass(frozen=True)
class Request:
    """Rows that have been read, and wait to be written."""

    rows: Rows
    reading: Any
    receipts: list[str]


class Keeper:
    """Any thread may ask `model` or call `read`. The rest is for one thread at a time."""

    def __init__(self, path: Path, database: str | None, *, alone: bool = True) -> None:
        self.path, self.journal, self._is_alone = path, Journal(path, database), alone
        self.model, self._fingerprint = self._stored()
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
        self.journal.open(alone=self._is_alone)
        try:
            with self._lock():
                is_fresh = self._is_as_stored and self._fingerprint == _fingerprint(self.path)
                model, fingerprint = (self.model, self._fingerprint) if is_fresh else self._stored()
                if model.JOB != self.model.JOB:
                    raise UnavailableError(f"{self.path} now holds {model.JOB}. Start the service again.")
                writes = self.journal.writes_for(fingerprint, whatever_changed=whatever_changed)
            self.model, self._fingerprint = self._replayed(model, writes) if writes else model, fingerprint
            self._is_as_stored, self.replayed = not writes, len(writes)
        except BaseException:
            self.journal.close()
            raise

    def read(self, rows: Rows, key: str | None) -> Request:
        return Request(rows, self._changes.read(self.model, rows), self._changes.receipts(self.model, rows, key))

    def write(self, requests: Sequence[Request]) -> list[int]:
        """Take all requests in one step, or none. Returns how many rows of each were no retry."""
        if not self.journal.is_open():
            self.open()
        seen, fresh = self.journal.known([receipt for one in requests for receipt in one.receipts]), []
        for request in requests:
            fresh.append(self._without(request, seen))
            seen.update(request.receipts)
        if new := [request for request in fresh if request.rows]:
            draft, readings = copy.copy(self.model), [request.reading for request in new]
            whose = iter(subjects(self._changes.names(draft, readings)))
            about = [[next(whose) for _ in request.rows] for request in new]
            self._changes.apply(draft, readings)
            self._changes.warm(draft)
            self.journal.append(
                [
                    Write(one.rows, dict(zip(one.receipts, some, strict=False)))
                    for one, some in zip(new, about, strict=True)
                ]
            )
            self.model, self._is_as_stored = draft, False
        return [len(request.rows) for request in fresh]

    @contextmanager
    def changing(self, forgotten: Sequence[object] = ()) -> Iterator[Any]:
        """A copy of the model to change, which then replaces the file, with all writes folded in."""
        with ExitStack() as held:
            with _as_unavailable():
                held.enter_context(storage.locked(self.path))
            if not self.journal.is_open() or self._fingerprint != _fingerprint(self.path):
                self.open()
            yield (draft := copy.copy(self.model))
            storage.pack(draft.contents(), file := io.BytesIO())
            fingerprint = hashlib.sha256(file.getbuffer()).hexdigest()
            with _as_unavailable(), self.journal.folding(fingerprint, subjects(forgotten)):
                with replacing(self.path) as final:
                    final.write(file.getbuffer())
                self.model, self._fingerprint, self._is_as_stored = draft, fingerprint, True

    def fold(self) -> int:
        """Move the writes into the file, even if it is no longer the one that they were made to. Returns how many."""
        with storage.locked(self.path):
            self.open(whatever_changed=True)
            if self.replayed:
                with self.changing():
                    pass
        return self.replayed

    def drop(self) -> int:
        """Discard the writes, and go on from the file as it is. Returns how many."""
        with storage.locked(self.path):
            self.journal.open(alone=True)
            dropped = self.journal.drop_writes()
            self.open(whatever_changed=True)
        return dropped

    def forget(self, names: Sequence[object]) -> int:
        """From the model, its file and the journal. A mere note to forget someone would itself be a trace of them."""
        with self.changing(names) as draft:
            forgotten: int = draft.forget(list(names))
            self._changes.warm(draft)
        return forgotten

    def _stored(self) -> tuple[Any, str]:
        with explained("read", self.path):
            self.path.stat()
        with self._lock():
            return load(self.path), _fingerprint(self.path)

    def _replayed(self, model: Any, writes: Sequence[Rows]) -> Any:
        try:
            self._changes.apply(draft := copy.copy(model), [self._changes.read(model, rows) for rows in writes])
        except NearkinError as error:
            raise UnavailableError(f"The writes in {self.journal} do not fit {self.path}: {error}") from error
        return draft

    def _without(self, request: Request, seen: set[str]) -> Request:
        is_new = [receipt not in seen for receipt in request.receipts]
        if all(is_new):
            return request
        rows = list(compress(request.rows, is_new))
        return Request(rows, rows and self._changes.read(self.model, rows), list(compress(request.receipts, is_new)))

    def _lock(self) -> AbstractContextManager[None]:
        """Nobody can fold into a folder that cannot be written."""
        return storage.locked(self.path) if os.access(self.path.resolve().parent, os.W_OK) else nullcontext()


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except NearkinError as error:
        raise UnavailableError(str(error)) from error


def _fingerprint(path: Path) -> str:
    with _as_unavailable(), explained("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
