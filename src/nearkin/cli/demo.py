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
    save: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write the customers there, as past.csv and now.csv.")
    ] = None,
) -> None:
    """Predict which made-up customers will leave."""
    customers = made_up_customers(PAST + NEW)
    past, now = customers.head(PAST), customers.tail(NEW).drop("left")
    if save is not None:
        _save(save, {"past.csv": past, "now.csv": now})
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


def made_up_customers(count: int) -> "pl.DataFrame":
    """Subscribers who are likelier to leave when new, uncommitted, overcharged or often on the phone."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(7)
    contract = random.choice(3, count, p=[0.55, 0.25, 0.2])
    plan = random.choice(3, count, p=[0.4, 0.4, 0.2])
    months = np.clip(random.gamma(1.5, 10 + 9 * contract), 1, 96).astype(int)
    bill = (25 + 25 * plan) * random.lognormal(0, 0.15, count)
    calls = random.poisson(1.2, count)
    age = pl.Series(random.integers(18, 80, count)).scatter(random.choice(count, count // 30), None)
    urge = -0.6 - 1.5 * contract - 0.07 * months + 0.025 * (bill - 45) + 0.8 * calls
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(1, count + 1)],
            "age": age,
            "contract": np.array(["monthly", "one year", "two years"])[contract],
            "plan": np.array(["basic", "plus", "family"])[plan],
            "months": months,
            "bill": bill.round(2),
            "support_calls": calls,
            "left": np.where(random.logistic(size=count) < urge, "yes", "no"),
        }
    )
