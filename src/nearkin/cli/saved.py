"""What every job's commands do with a `.kin` file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import nearkin
from nearkin.cli.output import check_destination, say
from nearkin.errors import NearkinError

COMMANDS = {"memory": "nearkin", "ratings": "nearkin ratings", "baskets": "nearkin baskets"}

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


def check_files(out: Path | None, inputs: Sequence[str]) -> None:
    """The quick checks, before any work."""
    check_destination(out, inputs)
    if inputs.count("-") > 1:
        raise NearkinError("Only one of the tables can come from standard input.")


def load_as(job: str, path: str | Path, given: Sequence[str] = ()) -> Any:
    """What a file holds, if it is of this job. `given` are any options for learning, which come too late."""
    if given:
        raise NearkinError(f"{path} is already learned, so {', '.join(given)} cannot apply. Learn again from a table.")
    loaded = nearkin.load(path)
    if job != loaded.JOB:
        raise NearkinError(f'{path} holds {loaded.JOB}, for which the commands start with "{COMMANDS[loaded.JOB]}".')
    return loaded


@contextmanager
def changing(job: str, saved: Path) -> Iterator[Any]:
    """Load, change and save a file, while any other command that would change it waits."""
    from nearkin.files import explained
    from nearkin.storage import locked

    with explained("read", saved):
        saved.stat()
    with locked(saved):
        loaded = load_as(job, saved)
        yield loaded
        loaded.save(saved)
