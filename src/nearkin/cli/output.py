"""Results go to standard output or a file. Everything else goes to standard error."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.addresses import is_url
from nearkin.errors import NearkinError, counted, harmless, without_passwords

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

    from nearkin.tables.writing import Frames

SHOWN_ROWS = 40
LONGEST_CELL = 400


def console(*, stderr: bool) -> Console:
    """A console that takes no text for markup. Lines in a file or a pipe are left whole."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=None if is_terminal else 10_000)


def say(message: str, style: str | None = None) -> None:
    console(stderr=True).print(harmless(without_passwords(message)), style=style, soft_wrap=True)


def show_notice(message: Warning | str, *where: object, **more: object) -> None:
    say(f"Note: {message}", style="yellow")


def check_destination(out: str | None, inputs: Iterable[str]) -> None:
    """Refuse, before any work, an output that could not be written or would replace or join an input."""
    from nearkin.tables.writing import check_sink

    if out is None:
        return
    final = Path(out).resolve()
    for given in inputs:
        if given == out or (final.exists() and Path(given).exists() and final.samefile(given)):
            raise NearkinError(f"{out} is also an input, and would be lost. Give -o another name.")
        if not is_url(out) and (Path(given).resolve() in final.parents or final.match(str(Path(given).resolve()))):
            raise NearkinError(f"{out} would become one of the parts of {given}. Give -o another name.")
    check_sink(out)


def deliver(result: pl.DataFrame | Frames, out: str | None) -> int:
    """Write to `out`; or else show a table on a terminal, and CSV in a pipe, which gets all rows or none."""
    import polars as pl

    from nearkin.tables.spool import spooled
    from nearkin.tables.writing import write_csv, write_table

    frames, rows = [result] if isinstance(result, pl.DataFrame) else result, 0
    if out is not None:
        tell_written(rows := write_table(frames, out), out)
    elif sys.stdout.isatty():
        head = None
        for frame in frames:
            head, rows = frame.head(SHOWN_ROWS) if head is None or head.is_empty() else head, rows + frame.height
        assert head is not None
        show_frame(head)
        if rows > head.height:
            say(f"The first {head.height} of {rows:,} rows. Write them all with -o FILE.")
    else:
        with spooled(frames) as ready:
            write_csv(ready, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    return rows


def tell_written(rows: int, out: str) -> None:
    say(f"Wrote {counted(rows, 'row')} to {out}.")


def deliver_metrics(evaluation: Any, out: str | None) -> None:
    """Tell an evaluation in words, and write any file of its metrics."""
    import polars as pl

    rows = [(name, value, evaluation.baseline.get(name)) for name, value in evaluation.metrics.items()]
    if out is not None:
        deliver(pl.DataFrame(rows, ["metric", "value", "baseline"], orient="row"), out)
    console(stderr=False).print(*map(harmless, str(evaluation).splitlines()), sep="\n")


def show_frame(frame: pl.DataFrame) -> None:
    columns = [(cells.name, _texts(cells), cells.dtype.is_numeric()) for cells in frame]
    show_columns(console(stderr=False), columns)


def show_columns(screen: Console, columns: Sequence[tuple[str, Sequence[str], bool]]) -> None:
    """Print columns, each a heading, its cells and whether it is flush right.

    Those that do not fit the screen continue in a further table, beside the first column again.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    cleaned = [([_shortened(harmless(text)) for text in (name, *cells)], right) for name, cells, right in columns]
    widths = [min(max(map(cell_len, texts)), screen.width // 2) + 2 for texts, _ in cleaned]
    pages = [[0]]
    for place in range(1, len(cleaned)):
        if len(pages[-1]) > 1 and sum(widths[other] for other in pages[-1]) + widths[place] - 2 > screen.width:
            pages.append([0])
        pages[-1].append(place)
    for number, page in enumerate(pages):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for texts, right in (cleaned[place] for place in page):
            table.add_column(texts[0], justify="right" if right else "left", overflow="fold")
        for row in zip(*(cleaned[place][0][1:] for place in page), strict=True):
            table.add_row(*row)
        screen.print(*[""] * (number > 0), table)


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}..."


def _texts(cells: pl.Series) -> list[str]:
    if cells.dtype.base_type().__name__ == "List":
        return ["" if cell is None else "|".join(_texts(cell)) for cell in cells]
    spec = _float_format(cells.drop_nulls().to_list()) if cells.dtype.is_float() else ""
    return ["" if cell is None else format(cell, spec) for cell in cells.to_list()]


def _float_format(numbers: list[float]) -> str:
    """Three decimals at most, and none on thousands."""
    largest = max(map(abs, numbers), default=0)
    if largest and not 0.01 <= largest < 1e15:
        return ".3g"
    exact = (places for places in range(3) if all(round(number, places) == number for number in numbers))
    return f",.{next(exact, 3 if largest < 1000 else 0)}f"
