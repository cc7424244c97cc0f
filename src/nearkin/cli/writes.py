"""The writes that a service took for a `.kin` file, as other commands meet them."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nearkin.addresses import OTHER_DATABASE, OWN_DATABASE, beside, is_saved
from nearkin.cli.output import say
from nearkin.errors import NearkinError, counted, needing

if TYPE_CHECKING:
    from nearkin.service.keeper import Keeper

DATABASE = "NEARKIN_DATABASE"

Database = Annotated[
    str | None, Option(metavar="URL", envvar=DATABASE, help="The service's PostgreSQL, in place of FILE.kin.sqlite.")
]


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


def keeper_of(saved: Path, database: str | None, *, alone: bool = True) -> Keeper:
    if not is_saved(saved):
        raise NearkinError(f"{saved} is no .kin file. Learn from it first, with -o {saved.stem}.kin.")

    with needing("serve", "The service"):
        from nearkin.service.keeper import Keeper

    return Keeper(saved.expanduser(), database, alone=alone)
