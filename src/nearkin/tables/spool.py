"""Frames that wait on disk, in a file that has no name and so cannot be left behind."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain

import polars as pl

from nearkin.files import explained


class Spool(AbstractContextManager["Spool"]):
    def __init__(self) -> None:
        with _explained():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._starts = [0]

    def put(self, frame: pl.DataFrame) -> int:
        """Returns its number."""
        frame.write_ipc(packed := io.BytesIO(), compression="lz4")
        with _explained():
            self._file.seek(self._starts[-1])
            self._starts.append(self._starts[-1] + self._file.write(packed.getbuffer()))
        return len(self._starts) - 2

    def get(self, number: int) -> pl.DataFrame:
        with _explained():
            self._file.seek(self._starts[number])
            return pl.read_ipc(self._file.read(self._starts[number + 1] - self._starts[number]))

    def __exit__(self, *failure: object) -> None:
        self._file.close()


@contextmanager
def spooled(frames: Iterable[pl.DataFrame]) -> Iterator[Iterable[pl.DataFrame]]:
    """The same frames, once the last has come."""
    rest = iter(frames)
    first, second = next(rest), next(rest, None)
    if second is None:
        yield [first]
        return
    with Spool() as spool:
        yield map(spool.get, list(map(spool.put, chain([first, second], rest))))


def _explained() -> AbstractContextManager[None]:
    return explained("use", "a temporary file (TMPDIR says where)")
