"""What every job's commands do with a `.kin` file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import nearkin
from nearkin.addresses import is_saved
from nearkin.cli.output import check_destination, say
from nearkin.cli.writes import DATABASE, has_journal, keeper_of, tell_of_writes
from nearkin.errors import NearkinError
from nearkin.files import explained

COMMANDS = {"memory": "nearkin", "ratings": "nearkin ratings", "baskets": "nearkin baskets"}

SaveTo = Annotated[Path | None, Option("--out", "-o", metavar="FILE.kin", help="Where to save it.")]


def check_kin(out: Path | None) -> None:
    if out is not None and not is_saved(out):
        raise NearkinError(f"What is learned is saved as a .kin file, and {out} is not one. Try -o {out.stem}.kin.")


def save(learned: Any, out: Path | None) -> None:
    if out is not None:
        learned.save(out)
    say(f"Saved to {out}." if out else "Not saved. Add -o FILE.kin to keep it.")


def check_files(out: str | None, inputs: Sequence[str]) -> None:
    """The quick checks, before any work."""
    check_destination(out, inputs)
    if inputs.count("-") > 1:
        raise NearkinError("Only one of the tables can come from standard input.")


def load_as(job: str | None, path: str | Path, given: Sequence[str] = ()) -> Any:
    """What a file holds, if that is of the job named. `given` are any options for learning, which come too late."""
    _check_none_given(path, given)
    _check_job(job, path, loaded := nearkin.load(path))
    tell_of_writes(Path(path))
    return loaded


def for_workers(path: str, given: Sequence[str]) -> str:
    """The same for a file that a cluster's workers will load."""
    _check_none_given(path, given)
    tell_of_writes(Path(path))
    return path


@contextmanager
def changing(job: str, saved: Path, database: str | None = None, forgotten: Sequence[str] = ()) -> Iterator[Any]:
    """Load, change and save a file, while any other command that would change it waits.

    Any writes that a service took are folded in first, and what its database has of `forgotten` people goes.
    """
    from nearkin.storage import locked

    with explained("read", saved):
        saved.stat()
    database = database or os.environ.get(DATABASE) or None
    with locked(saved):
        if has_journal(saved, database):
            keeper = keeper_of(saved, database)
            _check_job(job, saved, keeper.model)
            with closing(keeper.journal), keeper.changing(forgotten) as draft:
                yield draft
        else:
            yield (loaded := load_as(job, saved))
            loaded.save(saved)


def _check_none_given(path: str | Path, given: Sequence[str]) -> None:
    if given:
        raise NearkinError(f"{path} is already learned, so {', '.join(given)} cannot apply. Learn again from a table.")


def _check_job(job: str | None, path: str | Path, loaded: Any) -> None:
    if job not in (None, loaded.JOB):
        raise NearkinError(f'{path} holds {loaded.JOB}, for which the commands start with "{COMMANDS[loaded.JOB]}".')
