"""Write a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearkin.errors import NearkinError

type PathLike = str | os.PathLike[str]


@contextmanager
def explained(action: str, path: PathLike) -> Iterator[None]:
    """Turn the system's refusal to read or write a file into a short error."""
    try:
        yield
    except OSError as error:
        raise NearkinError(f"Cannot {action} {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: PathLike, *, is_locked: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, once it is complete and on disk.

    Where the caller keeps other writers out, any other draft is left from a crash. It goes, with whatever it holds.
    """
    final = Path(path).expanduser().resolve()
    draft = _draft_of(final)
    with explained("write", path):
        if final.exists() and not (final.is_file() and os.access(final, os.W_OK)):
            raise NearkinError(f"Cannot write {path}: it is read-only, or not an ordinary file.")
        for stale in final.parent.glob(f"{draft.name.rpartition('-')[0]}-*.tmp") if is_locked else ():
            stale.unlink(missing_ok=True)
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(final, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(final.parent)


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """The same for a folder, whose files must each be put on disk. A crash may leave the old one hidden."""
    final = Path(path).expanduser().resolve()
    draft, old = _draft_of(final), _draft_of(final)
    with explained("write", path):
        try:
            draft.mkdir()
            with suppress(FileNotFoundError):
                shutil.copymode(final, draft)
            yield draft
            with suppress(FileNotFoundError):
                final.rename(old)
            draft.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
        _sync_folder(final.parent)


def _draft_of(final: Path) -> Path:
    return final.with_name(f".nearkin-{zlib.crc32(os.fsencode(final.name)):08x}-{secrets.token_hex(8)}.tmp")


def _sync_folder(folder: Path) -> None:
    """Make a rename last through a power cut. Windows cannot open a folder for this."""
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
