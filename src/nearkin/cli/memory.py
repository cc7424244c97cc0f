"""The commands of memory-based reasoning."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nearkin
from nearkin.addresses import is_saved
from nearkin.cli.cluster import joined, stream
from nearkin.cli.options import Carry, Learning, Out, Reading, Spread
from nearkin.cli.output import console, deliver_metrics, say, show_columns, show_frame
from nearkin.cli.saved import SaveTo, changing, check_files, check_kin, for_workers, load_as, save
from nearkin.cli.writes import Database
from nearkin.errors import NearkinError, counted, harmless

if TYPE_CHECKING:
    from nearkin import Memory

JOB = "memory"
SHOWN_PAIRS = 150  # of an actual and a predicted class; a larger table helps nobody on a screen
SHOWN_FIELDS = 30  # `learn` keeps to one screen; `info` shows them all

Saved = Annotated[Path, Argument(metavar="FILE.kin", help="A memory that learn saved.")]
Past = Annotated[str, Argument(metavar="PAST", help="A .kin file, or a table of past cases to learn from now.")]
WriteSettings = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Write the choices, to edit and pass to --settings.")
]
Shards = Annotated[
    str | None, Option("--history", metavar="PARTS", help="With --cluster: search these rows, in shards.")
]
Now = Annotated[str, Argument(metavar="NOW", help='The rows to ask about; "-" is standard input.')]


def learn(
    past: Annotated[str, Argument(metavar="PAST", help='A table of past cases; "-" is standard input.')],
    out: SaveTo = None,
    write_settings: WriteSettings = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Learn from a table of past cases, and show what was decided."""
    check_kin(out)
    _check_settings(write_settings)
    memory = learned(past, learning, reading)
    save(memory, out)
    _write_settings(memory, write_settings)


def predict(
    past: Past,
    now: Now,
    out: Out = None,
    reasons: Annotated[int, Option(metavar="N", help="Give the N strongest reasons for each row.")] = 0,
    threshold: Annotated[
        float | None, Option(metavar="SHARE", help="Predict the positive class from this probability on.")
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="Give only the N highest rows.")] = None,
    coverage: Annotated[float | None, Option(metavar="SHARE", help="What low and high should cover; 0.8.")] = None,
    precision: Annotated[
        float | None, Option(metavar="SHARE", help="Answer only where this precision is reached; mark the rest.")
    ] = None,
    neighbors: Annotated[int, Option(metavar="N", help="Name the N nearest past cases of each row.")] = 0,
    carry: Carry = None,
    cluster: Spread = None,
    history: Shards = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Give each new row a prediction and a confidence."""
    if not is_saved(past) and learning.target is None and learning.settings is None and top is None:
        raise NearkinError("Name the column to predict with --target, or list the oddest rows with --top N.")
    options: dict[str, Any] = {"reasons": reasons, "neighbors": neighbors, "threshold": threshold, "top": top}
    options |= {"coverage": coverage, "precision": precision}
    _ask("predict", options | {"carry": carry or ()}, past, now, out, cluster, history, learning, reading)


def neighbors(
    past: Past,
    now: Now,
    out: Out = None,
    by_field: Annotated[bool, Option("--by-field", help="Add each field's part of the distance.")] = False,
    carry: Carry = None,
    cluster: Spread = None,
    history: Shards = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """List the most similar past cases for each new row.

    With -k it lists exactly so many, and otherwise every case that has a say in the prediction.
    """
    options = {"k": learning.k, "by_field": by_field, "carry": carry or ()}
    learning = replace(learning, k=None) if is_saved(past) else learning
    _ask("neighbors", options, past, now, out, cluster, history, learning, reading)


def explain(
    past: Past,
    now: Now,
    case: Annotated[str | None, Argument(metavar="[ID]", help="The id of the row to explain.")] = None,
    row: Annotated[int | None, Option(metavar="N", help="Or its number, from 0.")] = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Say in words why one row gets its answer.

    With a .kin file, which knows its id column, --id also names the row.
    """
    if is_saved(past) and case is None:
        case, learning = learning.id, replace(learning, id=None)
    check_files(None, [past, now])
    print(_recall(past, learning, reading).explain(now, case, row, **reading.keywords()))


def evaluate(
    past: Past,
    test: Annotated[str, Argument(metavar="TEST", help="Other cases, with their outcomes.")],
    out: Out = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Judge the answers on cases whose outcomes are known. With -o, write the metrics as a table."""
    check_files(out, [past, test])
    evaluation = _recall(past, learning, reading).evaluate(test, **reading.keywords())
    deliver_metrics(evaluation, out)
    tables = {
        "Actual against predicted": evaluation.confusion if 0 < len(evaluation.pairs) <= SHOWN_PAIRS else None,
        "By code": evaluation.by_code if evaluation.codes else None,
        "Gains": evaluation.gains if evaluation.found else None,
        "Loss for each k": evaluation.by_k,
        "Learning curve": evaluation.learning_curve,
    }
    for title, table in tables.items():
        if table is not None:
            console(stderr=False).print(f"\n{title}", style="bold")
            show_frame(table)


def add(
    saved: Saved,
    rows: Annotated[str, Argument(metavar="TABLE", help="Further cases, with their outcomes.")],
    *,
    reading: Reading,
) -> None:
    """Add cases to a saved memory."""
    with changing(JOB, saved) as memory:
        added = memory.add(rows, **reading.keywords())
    say(f"Added {counted(added, 'row')}. {saved} now holds {len(memory):,}.")


def forget(
    saved: Saved,
    ids: Annotated[list[str], Argument(metavar="ID...", help="Ids, or row numbers if there is no id column.")],
    database: Database = None,
) -> None:
    """Remove cases from a saved memory, and from any service's database, for good."""
    with changing(JOB, saved, database, ids) as memory:
        forgotten = memory.forget(ids)
    say(f"Forgot {counted(forgotten, 'row')}. {saved} now holds {len(memory):,}.")


def info(saved: Annotated[Path, Argument(metavar="FILE.kin")], write_settings: WriteSettings = None) -> None:
    """Show what a .kin file of any job holds."""
    _check_settings(write_settings)
    model = load_as(None, saved)
    if model.JOB != JOB:
        if write_settings:
            raise NearkinError(f"{saved} holds {model.JOB}, and only a memory has settings to write.")
        print(model.summary())
        return
    show_summary(model, stderr=False, most=None)
    for warning in model.quality.warnings if model.target else ():
        print(harmless(warning))
    _write_settings(model, write_settings)


COMMANDS = learn, predict, neighbors, explain, evaluate, add, forget, info


def show_summary(memory: Memory, *, stderr: bool, most: int | None = SHOWN_FIELDS) -> None:
    screen, (headline, *rest) = console(stderr=stderr), map(harmless, memory.summary().sentences)
    rows = [
        (name, kind or "set aside", "" if weight is None else f"{weight:.3g}", treatment or reason)
        for name, kind, weight, treatment, reason in memory.fields.rows()
    ]
    in_use = [place for place, row in enumerate(rows) if row[2]]
    hidden = set(in_use[most:] if most else ())
    cells = zip(*(row for place, row in enumerate(rows) if place not in hidden), strict=True)
    screen.print(headline, style="bold", end="\n\n")
    show_columns(
        screen,
        [(name, texts, name == "weight") for name, texts in zip(("column", "kind", "weight", ""), cells, strict=True)],
    )
    if hidden:
        screen.print(f"and {counted(len(hidden), 'more field')}, which info lists")
    screen.print("", *rest, sep="\n")


def _check_settings(path: Path | None) -> None:
    if path is not None and path.suffix.lower() != ".toml":
        raise NearkinError(f"Settings are written to a .toml file, and {path} is not one.")
    if path is not None and path.exists():
        raise NearkinError(f"{path} exists, and your edits to it would be lost. Remove it, or give another name.")


def _write_settings(memory: Memory, path: Path | None) -> None:
    if path is not None:
        memory.write_settings(path)
        say(f"Wrote the settings to {path}.")


def learned(past: str, learning: Learning, reading: Reading) -> Memory:
    memory = nearkin.Memory.learn(past, **learning.keywords(), **reading.keywords())
    show_summary(memory, stderr=True)
    return memory


def _ask(
    verb: str,
    options: dict[str, Any],
    past: str,
    now: str,
    out: str | None,
    address: str | None,
    history: str | None,
    learning: Learning,
    reading: Reading,
) -> None:
    if history is not None and address is None:
        raise NearkinError(
            "--history is for shards on a --cluster. In one process, learn from those rows, or add them."
        )
    check_files(out, [past, now, *filter(None, [history])])
    with joined(address) as cluster:
        if cluster is None:
            ask = getattr(_recall(past, learning, reading), verb)
        else:
            model = for_workers(past, learning.given()) if is_saved(past) else learned(past, learning, reading)
            ask = partial(getattr(cluster, verb), model, history=history)
        stream(partial(ask, now, **options, **reading.keywords()), out)


def _recall(past: str, learning: Learning, reading: Reading) -> Memory:
    return load_as(JOB, past, learning.given()) if is_saved(past) else learned(past, learning, reading)
