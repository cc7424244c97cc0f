"""`nearkin report`, for a file of any job."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nearkin.addresses import is_file, is_saved
from nearkin.cli import baskets, memory, ratings
from nearkin.cli.options import Learning, Reading
from nearkin.cli.output import say
from nearkin.cli.saved import check_files, load_as
from nearkin.errors import NearkinError

if TYPE_CHECKING:
    from nearkin.reports import Report

Page = Annotated[Path | None, Option("--out", "-o", metavar="FILE.html", help="By default NAME-report.html, here.")]
Test = Annotated[str | None, Option(metavar="TABLE", help="Judge on these rows, and not on held-out ones.")]
TAKES = {"memory": {"test", "cases", "ids", "rows", "hide"}, "ratings": {"test", "users"}, "baskets": {"rules"}}
SPELLED = {"ids": "case", "rows": "row", "users": "user"}


def report(
    past: Annotated[str, Argument(metavar="PAST", help="A .kin file of any job, or a table of past cases.")],
    out: Page = None,
    test: Test = None,
    cases: Annotated[str | None, Option(metavar="TABLE", help="Explain these rows beside their neighbors.")] = None,
    case: Annotated[list[str] | None, Option(metavar="ID", help="Choose one of the cases by its id.")] = None,
    row: Annotated[list[int] | None, Option(metavar="N", help="Or by its number, from 0.")] = None,
    hide: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out of the page.")] = None,
    user: Annotated[list[str] | None, Option(metavar="USER", help="For ratings: show this person's list.")] = None,
    rules: Annotated[str | None, Option(metavar="TABLE", help="For baskets: show these rules.")] = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Write one HTML page that tells people what was learned. It works offline."""
    out = _checked(out, past, test, cases, rules)
    model = load_as(None, past, learning.given()) if is_saved(past) else memory.learned(past, learning, reading)
    given: dict[str, Any] = {
        "test": test,
        "cases": cases,
        "ids": case,
        "rows": row,
        "hide": hide,
        "users": user,
        "rules": rules,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if extra := sorted(given.keys() - TAKES[model.JOB]):
        raise NearkinError(f"--{SPELLED.get(extra[0], extra[0])} does not apply to a report on {model.JOB}.")
    deliver_report(model.report(**given, **(reading.keywords() if test or cases else {})), out)


def of_ratings(
    table: ratings.Ratings, out: Page = None, test: Test = None, *, learning: ratings.Learning, reading: Reading
) -> None:
    """Write one HTML page on the quality, the long tail and some people's lists."""
    out, users = _checked(out, table, test), learning.user if is_saved(table) else None
    tastes = ratings.recall(table, replace(learning, user=None) if users else learning, reading)
    deliver_report(tastes.report(test=test, users=users, **reading.keywords()), out)


def of_baskets(
    orders: baskets.Orders, out: Page = None, *, choice: baskets.Choice, source: baskets.Source, reading: Reading
) -> None:
    """Write one HTML page on the orders, and on the rules that the options choose."""
    out, read = _checked(out, orders), baskets.recall(orders, None, source, reading)
    deliver_report(read.report(rules=read.rules(**replace(choice, keep=choice.keep or "useful").keywords())), out)


def deliver_report(page: Report, out: Path) -> None:
    page.save(out)
    say(f"Wrote a report to {out.absolute()}")


def _checked(out: Path | None, source: str, *others: str | None) -> Path:
    """Where the page goes, once the quick checks have passed."""
    from nearkin.reports.page import check_path

    inputs = list(filter(None, (source, *others)))
    out = out or Path(f"{Path(source).name.split('.')[0] if is_file(source) else 'nearkin'}-report.html")
    check_path(out)
    check_files(None, inputs)
    return out
