"""`nearkin serve` and `nearkin fold`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nearkin.cli.output import say
from nearkin.cli.writes import Database, has_journal, keeper_of
from nearkin.errors import NearkinError, counted, needing

SHORT_TOKEN = 16

Saved = Annotated[Path, Argument(metavar="FILE.kin", help="A memory, a recommender or baskets.")]


def serve(
    saved: Saved,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    token: Annotated[str | None, Option(metavar="TEXT", envvar="NEARKIN_TOKEN", help="What callers must send.")] = None,
    database: Database = None,
) -> None:
    """Answer over HTTP, with a page to try it on. Writes go to a database, and fold moves them into the file."""
    with needing("serve", "The service"):
        from nearkin.service.app import create_app, listen, run
        from nearkin.service.guard import is_loopback

    if token is not None and not (token.isascii() and token.isprintable() and token.split() == [token]):
        raise NearkinError("A token is one word of plain letters, digits and signs.")
    if token is None and not is_loopback(host):
        raise NearkinError(f"Anyone who can reach {host} could read the records. Set NEARKIN_TOKEN, or give --token.")
    if token and len(token) < SHORT_TOKEN:
        say(f"Note: a token of under {SHORT_TOKEN} characters can be guessed.", style="yellow")
    keeper = keeper_of(saved, database)
    with listen(host, port) as listener:
        if keeper.takes_writes:
            keeper.open()
            say(f"Writes go to {keeper.journal}." + f" Replayed {keeper.replayed:,}." * bool(keeper.replayed))
        app, address = (
            create_app(keeper, token),
            f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}",
        )
        say(f"Serving {saved} at {address}, with its reference at {address}/docs. Ctrl-C stops it.")
        run(app, listener)


def fold(
    saved: Saved,
    database: Database = None,
    drop: Annotated[bool, Option("--drop", help="Discard the writes, where the file has them already.")] = False,
) -> None:
    """Move the service's writes from its database into the .kin file. The service may be running."""
    keeper = keeper_of(saved, database, alone=False)
    if not (keeper.takes_writes and has_journal(saved, database)):
        say(f"There are no writes to {saved}. If they went to a database of yours, name it with --database.")
        return
    with closing(keeper.journal):
        done, writes = ("Dropped", keeper.drop()) if drop else ("Folded in", keeper.fold())
    say(f"{done} {counted(writes, 'write')}. {saved} holds {keeper.model.summary().headline}")
