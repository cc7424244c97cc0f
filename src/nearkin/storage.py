"""The `.kin` file: a zip archive of one JSON document and some Parquet tables. It holds no code."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from nearkin.addresses import beside
from nearkin.arrays import Numbers
from nearkin.errors import NearkinError
from nearkin.files import PathLike, explained, replacing

FORMAT = 1
MANIFEST = "nearkin.json"
SEAL = "seal.json"  # the other members' checksums, which a zip program would otherwise renew along with an edit
REFERENCE = "$table"  # stands, in the manifest, for a frame that is stored beside it
LOCK_SECONDS = 600


@dataclass(frozen=True)
class Contents:
    """What a job stores."""

    job: str
    settings: dict[str, Any]  # JSON, in which a value may be a frame
    tables: dict[str, Any]  # frames; one that is written may be lazy


@dataclass(frozen=True)
class Origin:
    """The file that something was read from or written to, as it was at that time."""

    path: Path
    stamp: tuple[int, int, int]

    @classmethod
    def of(cls, path: PathLike, status: os.stat_result) -> Origin:
        return cls(Path(path).expanduser().resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait until no other process is changing the file, and keep them out meanwhile."""
    from filelock import FileLock, Timeout

    file = beside(path, ".{}.lock")
    lock = FileLock(file, timeout=LOCK_SECONDS, is_singleton=True)
    with explained("write", path):
        file.parent.stat()  # the lock would create a folder that was only mistyped
        try:
            lock.acquire()
        except Timeout:
            raise NearkinError(f"Another program is still changing {path}. Try again when it ends.") from None
    try:
        yield
    finally:
        lock.release()


def write(path: PathLike, contents: Contents, origin: Origin | None) -> Origin:
    """Replace the file, unless that would undo what someone else saved since `origin`."""
    final = Path(path).expanduser()
    with locked(path), explained("write", path):
        now = Origin.of(path, final.stat()) if final.exists() else None
        if origin and now and origin.path == now.path and origin != now:
            raise NearkinError(
                f"{path} has changed since it was loaded, and saving would undo that change. "
                "Load it again and repeat yours, or save under another name."
            )
        with replacing(path, is_locked=True) as file:
            pack(contents, file)
        return Origin.of(path, final.stat())


def pack(contents: Contents, file: BinaryIO) -> None:
    manifest, tables = {"format": FORMAT, "job": contents.job, **contents.settings}, dict(contents.tables)

    def refer_to(table: pl.DataFrame) -> dict[str, str]:
        tables[name := f"table_{len(tables)}"] = table
        return {REFERENCE: name}

    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1, default=refer_to))
        for name, table in tables.items():
            parquet = io.BytesIO()
            table.lazy().sink_parquet(parquet)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), parquet.getbuffer())
        archive.writestr(zipfile.ZipInfo(SEAL), json.dumps(_checksums(archive)))


def read(path: PathLike) -> tuple[Contents, Origin]:
    """The contents of a file, whose checksums and format number are checked."""
    with explained("read", path), Path(path).expanduser().open("rb") as file, _archive(path, file) as archive:
        if (version := json.loads(archive.read(MANIFEST))["format"]) > FORMAT:
            raise NearkinError(
                f"{path} was saved by a newer nearkin (format {version}; this one reads up to {FORMAT}). "
                "Upgrade nearkin to open it."
            )
        if json.loads(archive.read(SEAL)) != _checksums(archive):
            raise NearkinError(f"{path} was edited by another program. Restore it from a copy, or learn again.")
        names = [name for name in archive.namelist() if name not in (MANIFEST, SEAL)]
        tables = {name.removesuffix(".parquet"): pl.read_parquet(archive.read(name)) for name in names}
        settings = json.loads(
            archive.read(MANIFEST), object_hook=lambda one: tables[one[REFERENCE]] if one.keys() == {REFERENCE} else one
        )
        del settings["format"]
        return Contents(settings.pop("job"), settings, tables), Origin.of(path, os.fstat(file.fileno()))


def numbers_below(cells: pl.Series, bound: int) -> Numbers:
    """A stored column of numbers that kernels will trust as places."""
    if cells.has_nulls() or not cells.is_between(0, bound - 1).all():
        raise ValueError("a number is out of range")
    return cells.cast(pl.Int32).to_numpy(writable=True)


@contextmanager
def refusing_damage(path: PathLike) -> Iterator[None]:
    """Report whatever goes wrong while making sense of a file as damage to that file."""
    broken = (zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError, EOFError, OSError, RuntimeError)
    try:
        yield
    except NearkinError:
        raise
    except (*broken, AttributeError, LookupError, TypeError, ValueError) as error:
        raise NearkinError(
            f"{path} is damaged, cut short, or not a nearkin file. Restore it from a copy, or learn again."
        ) from error


def _checksums(archive: zipfile.ZipFile) -> dict[str, int]:
    return {member.filename: member.CRC for member in archive.infolist() if member.filename != SEAL}


@contextmanager
def _archive(path: PathLike, file: io.BufferedReader) -> Iterator[zipfile.ZipFile]:
    with refusing_damage(path), zipfile.ZipFile(file) as archive:
        yield archive
