"""What every job's commands do with a `.kin` file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import nearkin
from nearkin.addresses import OTHER_DATABASE, OWN_DATABASE, beside
from nearkin.cli.output import check_destination, say
from nearkin.errors import NearkinError, counted, needing
from nearkin.files import explained

if TYPE_CHECKING:
    from nearkin.service.keeper import Keeper

COMMANDS = {"memory": "nearkin", "ratings": "nearkin ratings", "baskets": "nearkin baskets"}
DATABASE = "NEARKIN_DATABASE"

Database = Annotated[
    str | None, Option(metavar="URL", envvar=DATABASE, help="The service's PostgreSQL, in place of FILE.kin.sqlite.")
]
Keep = Annotated[Path | None, Option("--out", "-o", metavar="FILE.kin", help="Where to save it.")]


def is_saved(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".kin"


def check_kin(out: Path | None) -> None:
    if out is not None and not is_saved(out):
        raise NearkinError(f"What is learned is saved as a .kin file, and {out} is not one. Try -o {out.stem}.kin.")


def keep(learned: Any, out: Path | None) -> None:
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


def tell_of_writes(saved: Path) -> None:
    """Any that a service took, and that the file lacks."""
    if has_journal(saved, None):
        waiting = "any writes"
        with suppress(NearkinError, ImportError):
            from nearkin.service.journal import Journal

            with closing(journal := Journal(saved, os.environ.get(DATABASE) or None)):
                journal.open(alone=False)
                waiting = counted(count, "write") if (count := journal.waiting()) else ""
        if waiting:
            say(f'Note: {saved} lacks {waiting} that its service took. "nearkin fold" adds them.', style="yellow")


def has_journal(saved: Path, database: str | None) -> bool:
    """Whether a service may have taken writes to this file."""
    return database is not None or any(beside(saved, name).exists() for name in (OWN_DATABASE, OTHER_DATABASE))


def keeper_of(saved: Path, database: str | None, *, alone: bool = True) -> "Keeper":
    if not is_saved(saved):
        raise NearkinError(f"{saved} is no .kin file. Learn from it first, with -o {saved.stem}.kin.")

    with needing("serve", "The service"):
        from nearkin.service.keeper import Keeper

    return Keeper(saved.expanduser(), database, alone=alone)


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
