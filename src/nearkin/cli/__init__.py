"""The command line. Commands import what is heavy only when they run, so that `--help` is instant."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from nearkin.cli import baskets, demo, memory, ratings, report, serve
from nearkin.cli.options import Command, with_groups
from nearkin.cli.output import say, show_notice
from nearkin.errors import NearkinError, NearkinWarning, without_passwords

RARELY = 1_000_000  # new objects between collections; imports make some 300,000, and none is garbage

app = typer.Typer(
    help="Answers from similar past cases, with the cases to show for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo.demo, *memory.COMMANDS, report.report, serve.serve, serve.fold):
    app.command()(with_groups(command))

GROUPS: dict[str, tuple[Sequence[Command], Command, str]] = {
    "ratings": (ratings.COMMANDS, report.of_ratings, "What would this person like?"),
    "baskets": (baskets.COMMANDS, report.of_baskets, "What is bought together?"),
}


def _add_groups(arguments: list[str]) -> None:
    """Typer prepares every command that it has, so a group gets its own only when it is named."""
    for name, (commands, page, purpose) in GROUPS.items():
        app.add_typer(group := typer.Typer(help=purpose, no_args_is_help=True, rich_markup_mode=None), name=name)
        if name in arguments:
            for command in commands:
                is_signed = command is ratings.rate  # a negative rating is no option
                group.command(context_settings={"ignore_unknown_options": is_signed})(with_groups(command))
            group.command("report")(with_groups(page))


def _print_version(wanted: bool) -> None:
    if wanted:
        import nearkin

        print(f"nearkin {nearkin.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


class _Discreet(io.TextIOWrapper):
    """Typer repeats an argument that it does not understand."""

    def write(self, text: str) -> int:
        return super().write(without_passwords(text) if isinstance(text, str) else text)


def main() -> None:
    """Run a command. A mistake that the user can mend ends in one short message."""
    gc.set_threshold(RARELY)
    atexit.register(gc.freeze)  # the last collection would walk through all of Numba and Polars
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    if any(without_passwords(argument) != argument for argument in sys.argv):
        sys.stderr = _Discreet(sys.stderr.buffer, sys.stderr.encoding, "backslashreplace", line_buffering=True)
    _add_groups(sys.argv)
    with warnings.catch_warnings(action="always", category=NearkinWarning):
        warnings.showwarning = show_notice
        try:
            app(prog_name="nearkin")
        except NearkinError as error:
            say(f"Error: {error}", style="red")
            sys.exit(1)
        except MemoryError:
            say("Error: this machine has too little memory for that. Try fewer rows at a time.", style="red")
            sys.exit(1)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or flushing at exit fails again
            say(f"Error: cannot write {error.filename or 'the output'}: {error.strerror or error}.", style="red")
            sys.exit(1)
