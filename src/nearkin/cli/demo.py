"""`nearkin demo`: the main job, on made-up customers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import nearkin
from nearkin.cli.memory import show_summary
from nearkin.cli.output import console, show_frame
from nearkin.errors import NearkinError

if TYPE_CHECKING:
    import polars as pl

PAST, NEW = 4000, 6


def demo(
    save: Annotated[Path | None, Option(metavar="FOLDER", help="Also write the manual's made-up files there.")] = None,
) -> None:
    """Predict which made-up customers will leave."""
    from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings

    customers = made_up_customers(PAST + NEW)
    past, now = customers.head(PAST), customers.tail(NEW).drop("left")
    if save is not None:
        _save(
            save, {"past.csv": past, "now.csv": now, "ratings.csv": made_up_ratings(), "orders.csv": made_up_orders()}
        )
    screen = console(stderr=False)
    memory = nearkin.Memory.learn(past, target="left")
    screen.print(f"Which customers will leave? Learning from {PAST:,} made-up ones.\n")
    show_summary(memory, stderr=False)
    screen.print("\nNew customers", style="bold")
    show_frame(now)
    screen.print("\nTheir predictions", style="bold")
    predictions = memory.predict(now)
    show_frame(predictions)
    riskiest = now[predictions["p_yes"].arg_max()]
    screen.print("\nWhy?", style="bold")
    screen.print(str(memory.explain(riskiest)))
    screen.print("\nOn your own files: nearkin predict past.csv now.csv --target left")


def _save(folder: Path, tables: dict[str, "pl.DataFrame"]) -> None:
    from nearkin.files import explained
    from nearkin.tables.writing import write_table

    if taken := [folder / name for name in tables if (folder / name).exists()]:
        raise NearkinError(f"{taken[0]} exists, and would be lost. Give --save another folder.")
    with explained("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / name)
