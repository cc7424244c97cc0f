"""`nearkin demo`: each job, on made-up data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import nearkin
from nearkin.cli.memory import show_summary
from nearkin.cli.output import console, show_frame
from nearkin.errors import NearkinError, check_choice, harmless

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

    from nearkin.reports import Report

PAST, NEW = 4000, 6
VIEWER = "U7"


def demo(
    job: Annotated[str, Argument(metavar="[JOB]", help="memory, ratings or baskets.")] = "memory",
    save: Annotated[Path | None, Option(metavar="FOLDER", help="Also write the manual's made-up files there.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE.html", help="By default demo-JOB.html.")] = None,
) -> None:
    """Show one of the three jobs on made-up data, and write its report."""
    from nearkin.reports.page import check_path

    shows = {"memory": _memory, "ratings": _ratings, "baskets": _baskets}
    check_choice("The job", job, shows)
    check_path(out)
    if save is not None:
        _save(save)
    page, command = shows[job](console(stderr=False))
    print(f"\nOn your own files: {command}")
    out = out or (save or Path()) / f"demo-{job}.html"
    page.save(out)
    print(f"Open this report in a browser: {harmless(str(out.absolute()))}")


def _memory(screen: Console) -> tuple[Report, str]:
    past, now = _customers()
    memory = nearkin.Memory.learn(past, target="left")
    screen.print(f"Which customers will leave? Learning from {PAST:,} made-up ones.\n")
    show_summary(memory, stderr=False)
    _show(screen, "New customers", now)
    _show(screen, "Their predictions", predictions := memory.predict(now))
    riskiest = now[predictions["p_yes"].arg_max()]
    screen.print("\nWhy?", style="bold")
    screen.print(str(memory.explain(riskiest)))
    return memory.report(cases=riskiest), "nearkin predict past.csv now.csv --target left"


def _ratings(screen: Console) -> tuple[Report, str]:
    from nearkin.cli.made_up import made_up_ratings

    tastes = nearkin.Recommender.learn(made_up_ratings())
    screen.print(f"What would {VIEWER} like? Learning from made-up viewers.\n", str(tastes), sep="\n")
    _show(
        screen, "Their favorites", tastes.ratings(VIEWER).sort("rating", descending=True, maintain_order=True).head(5)
    )
    _show(screen, "Their recommendations", best := tastes.recommend(5, users=VIEWER, reasons=2))
    screen.print("\nWhy?", style="bold")
    screen.print(str(tastes.explain(VIEWER, best["item"][0])))
    return tastes.report(), f"nearkin ratings recommend ratings.csv {VIEWER} --reasons 2"


def _baskets(screen: Console) -> tuple[Report, str]:
    from nearkin.baskets.frames import in_words
    from nearkin.cli.made_up import made_up_orders

    baskets = nearkin.Baskets.read(made_up_orders())
    screen.print("What is bought together in a made-up hardware store?\n", str(baskets.summary()), sep="\n")
    _show(screen, "The rules worth reading", in_words(baskets.rules())["rule", "count", "confidence", "lift"])
    _show(screen, "What a basket of primer and wallpaper lacks", baskets.suggest(["primer", "wallpaper"], 3))
    return baskets.report(), "nearkin baskets rules orders.csv"


def _show(screen: Console, title: str, frame: pl.DataFrame) -> None:
    screen.print(f"\n{title}", style="bold")
    show_frame(frame)


def _customers() -> tuple[pl.DataFrame, pl.DataFrame]:
    from nearkin.cli.made_up import made_up_customers

    customers = made_up_customers(PAST + NEW)
    return customers.head(PAST), customers.tail(NEW).drop("left")


def _save(folder: Path) -> None:
    from nearkin.cli.made_up import made_up_orders, made_up_ratings
    from nearkin.files import explained
    from nearkin.tables.writing import write_table

    past, now = _customers()
    tables = {"past.csv": past, "now.csv": now, "ratings.csv": made_up_ratings(), "orders.csv": made_up_orders()}
    with explained("write", folder):
        for name, table in tables.items():
            if (path := folder / name).exists() and path.read_bytes() != table.write_csv().encode():
                raise NearkinError(f"{path} exists, and would be lost. Give --save another folder.")
        folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / name)
