"""The commands of market basket analysis."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nearkin
from nearkin.addresses import is_address, is_saved
from nearkin.cli.cluster import joined, stream
from nearkin.cli.options import Group, Out, Reading, Spread
from nearkin.cli.output import deliver, say, show_frame
from nearkin.cli.saved import check_files, load_as
from nearkin.errors import NearkinError, counted

if TYPE_CHECKING:
    import polars as pl

    from nearkin import Baskets

JOB = "baskets"
FOR_MORE = "For more, give --top or --min-count."
TABLE_ENDINGS = ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".jsonl", ".gz"
ON_A_SCREEN = "rule", "count", "confidence", "lift", "leverage"

Orders = Annotated[str, Argument(metavar="ORDERS", help='Order lines, baskets or a .kin file; "-" is standard input.')]
MinCount = Annotated[int | None, Option(metavar="N", help="The fewest baskets.")]
MinSupport = Annotated[float | None, Option(metavar="SHARE", help="The same as a share of all baskets.")]
MaxLength = Annotated[int | None, Option(metavar="N", help="The most items.")]
Top = Annotated[int | None, Option(metavar="N", help="Give only the first N.")]
Level = Annotated[str | None, Option(metavar="NAME", help="A level of the groups, or all, or auto.")]


@dataclass(frozen=True)
class Source(Group):
    """The options of `Baskets.read`."""

    order: Annotated[list[str] | None, Option(metavar="COLUMN", help="What names an order.")] = None
    item: Annotated[str | None, Option(metavar="COLUMN", help="The items, or lists of them.")] = None
    customer: Annotated[str | None, Option(metavar="COLUMN", help="Who bought.")] = None
    time: Annotated[str | None, Option(metavar="COLUMN", help="When.")] = None
    quantity: Annotated[str | None, Option(metavar="COLUMN", help='How many; "" for no such column.')] = None
    price: Annotated[str | None, Option(metavar="COLUMN", help="The price of one.")] = None
    form: Annotated[str | None, Option(metavar="NAME", help="lines, lists or flags.")] = None
    by: Annotated[str | None, Option(metavar="WHAT", help="Make a basket of each order, or each customer.")] = None
    groups: Annotated[
        list[str] | None, Option(metavar="FILE|COLUMN", help="The products' groups, in a table or in columns.")
    ] = None
    virtual: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Make items of a column, or of weekday, month or hour.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        keywords = {name: False if value == "" else value for name, value in super().keywords().items()}
        groups = self.groups[0] if self.groups and len(self.groups) == 1 else self.groups
        return keywords | {"by": self.by or "order", "groups": groups}


def summary(orders: Orders, *, source: Source, reading: Reading) -> None:
    """Show the orders at a glance."""
    found = (load_as(JOB, orders, source.given()) if is_saved(orders) else _read(orders, source, reading)).summary()
    print(found)
    for frame in (found.items, found.pairs):
        print()
        show_frame(frame)


def customers(orders: Orders, level: Level = None, out: Out = None, *, source: Source, reading: Reading) -> None:
    """List each customer's orders, breadth, spending, and shares by group."""
    deliver(recall(orders, out, source, reading).customers(level), out)


def itemsets(
    orders: Orders,
    min_count: MinCount = None,
    min_support: MinSupport = None,
    kind: Annotated[str, Option(metavar="NAME", help="all, closed or maximal.")] = "all",
    min_length: Annotated[int, Option(metavar="N", help="The fewest items.")] = 1,
    max_length: MaxLength = None,
    top: Top = None,
    level: Level = None,
    out: Out = None,
    cluster: Spread = None,
    *,
    source: Source,
    reading: Reading,
) -> None:
    """List the sets of items that are often together. With no threshold, the 100 commonest."""
    from nearkin.baskets import mining

    lengths: dict[str, Any] = {"min_length": min_length, "max_length": max_length}
    with _mined(orders, out, cluster, source, reading) as baskets:
        found = baskets.itemsets(min_count, min_support=min_support, kind=kind, **lengths, top=top, level=level)
    if not (min_count or min_support or top) and len(found) >= mining.USUAL_TOP:
        say(f"These are the {mining.USUAL_TOP} commonest. {FOR_MORE}")
    deliver(found, out)


@dataclass(frozen=True)
class Choice(Group):
    """The options of `Baskets.rules`."""

    min_count: MinCount = None
    min_support: MinSupport = None
    min_confidence: Annotated[float, Option(metavar="SHARE", help="The lowest confidence.")] = 0.0
    max_length: MaxLength = None
    keep: Annotated[str | None, Option(metavar="WHICH", help="useful, significant or all.")] = None
    top: Top = None
    condition: Annotated[list[str] | None, Option(metavar="ITEM", help="Require this in the condition.")] = None
    result: Annotated[list[str] | None, Option(metavar="ITEM", help="Allow only such results.")] = None
    not_condition: Annotated[list[str] | None, Option(metavar="ITEM", help="Bar this from the condition.")] = None
    not_result: Annotated[list[str] | None, Option(metavar="ITEM", help="Bar this result.")] = None
    negative: Annotated[bool, Option("--negative", help="Add rules whose result is absent.")] = False
    known: Annotated[list[str] | None, Option(metavar="RULE|FILE", help='Hide a rule, as in "paint=>brushes".')] = None
    level: Level = None


def rules(
    orders: Orders, out: Out = None, cluster: Spread = None, *, choice: Choice, source: Source, reading: Reading
) -> None:
    """List the rules worth reading. It needs no threshold.

    -o FILE.kin saves the orders, and for suggest all significant rules, or those that the options choose.
    """
    from nearkin.baskets.rules import USUAL_TOP

    is_kept = out is not None and is_saved(out)
    if is_kept and cluster:
        raise NearkinError("A .kin file holds all the orders, so it is not written from a --cluster. Write a table.")
    with _mined(orders, None if is_kept else out, cluster, source, reading) as baskets:
        found = baskets.rules(
            **replace(choice, keep=choice.keep or ("significant" if is_kept else "useful")).keywords()
        )
    if out is not None and is_kept:
        baskets.save(out, found, choice.level)
        say(f"Saved {counted(len(found), 'rule')} to {out}.")
        return
    if found.is_empty() and choice.keep != "all":
        say("No rule both fits the options and stands out from chance. --keep all drops the second demand.")
    if (
        not (choice.min_count or choice.min_support or choice.top or choice.keep == "significant")
        and len(found) >= USUAL_TOP
    ):
        say(f"These are the top {USUAL_TOP} by leverage. {FOR_MORE}")
    _deliver_rules(found, out)


def compare(
    orders: Orders,
    column: Annotated[str, Argument(metavar="COLUMN", help="A column of the order, or weekday, month or hour.")],
    a: Annotated[str, Argument(metavar="A", help="One of its values.")],
    b: Annotated[str | None, Argument(metavar="[B]", help="Another; by default all the rest.")] = None,
    top: Annotated[int, Option(metavar="N", help="Give only the first N.")] = 50,
    level: Level = None,
    out: Out = None,
    *,
    source: Source,
    reading: Reading,
) -> None:
    """List the rules that differ between two groups of orders."""
    source = source if is_saved(orders) else replace(source, virtual=[column])
    found = recall(orders, out, source, reading).compare(column, a, b, top=top, level=level)
    if found.is_empty():
        say("No rule differs by more than chance.")
    _deliver_rules(found, out)


def suggest(
    orders: Orders,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="One basket's items, or a file of baskets.")],
    n: Annotated[int, Option("-n", "--n", metavar="N", help="How many for each basket.")] = 5,
    out: Out = None,
    *,
    source: Source,
    reading: Reading,
) -> None:
    """List what should be in a basket but is not, each with its rule."""
    check_files(out, [orders, *items])
    are_many = len(items) == 1 and (is_address(items[0]) or Path(items[0]).suffix in TABLE_ENDINGS)
    columns: dict[str, Any] = {"order": source.order, "item": source.item}
    if is_saved(orders):  # which knows its own columns, so these name those of the baskets asked about
        source = replace(source, order=None, item=None)
    baskets = recall(orders, out, source, reading)
    stream(partial(baskets.suggest, items[0] if are_many else items, n, **columns, **reading.keywords()), out)


COMMANDS = summary, itemsets, rules, suggest, compare, customers


def _read(orders: str, source: Source, reading: Reading) -> Baskets:
    return nearkin.Baskets.read(orders, **source.keywords(), **reading.keywords())


def recall(orders: str, out: str | None, source: Source, reading: Reading) -> Baskets:
    check_files(out, [orders, *(source.groups or ())])
    if is_saved(orders):
        return load_as(JOB, orders, source.given())  # type: ignore[no-any-return]
    baskets = _read(orders, source, reading)
    say(str(baskets))
    return baskets


@contextmanager
def _mined(orders: str, out: str | None, address: str | None, source: Source, reading: Reading) -> Iterator[Any]:
    if address and is_saved(orders):
        raise NearkinError(f"{orders} fits one process, and needs no --cluster. That is for a table's parts.")
    with joined(address) as cluster:
        if cluster is None:
            yield recall(orders, out, source, reading)
        else:
            check_files(out, [orders])
            say(str(baskets := cluster.baskets(orders, **source.keywords(), **reading.keywords())))
            yield baskets


def _deliver_rules(found: pl.DataFrame, out: str | None) -> None:
    """A screen has room for the sentence and a few measures."""
    from nearkin.baskets.frames import in_words

    worded = in_words(found)
    if out is None and sys.stdout.isatty():
        worded = worded.select(
            name for name in worded.columns if name.removesuffix("_a").removesuffix("_b") in ON_A_SCREEN
        )
    deliver(worded, out)
