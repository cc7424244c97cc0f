"""Groups of options that several commands share, each defined once."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nearkin.errors import NearkinError, quote

if TYPE_CHECKING:
    from nearkin.fields import Field

Out = Annotated[
    str | None,
    Option("--out", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file, a folder, or URL#table."),
]
Spread = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help='A Dask scheduler, or "local" to start one.')
]
Carry = Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy an input column into the result.")]


@dataclass(frozen=True)
class Group:
    """Options that a command takes as one argument, and passes on as keywords."""

    def keywords(self) -> dict[str, Any]:
        return asdict(self)

    def given(self) -> list[str]:
        names = [name.replace("_", "-") for name, value in asdict(self).items() if value is not None]
        return [f"{'-' if name == 'k' else '--'}{name}" for name in names]


@dataclass(frozen=True)
class Reading(Group):
    """What settles an ambiguous file."""

    separator: Annotated[str | None, Option(metavar="CHARACTER", help='What divides cells, or "tab" or "space".')] = (
        None
    )
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding, as in shift_jis.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help='The decimal mark: "." or ",".')] = None
    dayfirst: Annotated[bool | None, Option("--dayfirst/--monthfirst", help="How to read 01/02/2024.")] = None
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="What stands for a blank, in place of NA, ? and the like.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, or its number from 1.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row is names.")] = None


@dataclass(frozen=True)
class Learning(Group):
    """The options of `Memory.learn`."""

    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None
    task: Annotated[str | None, Option(metavar="KIND", help="class, number or codes.")] = None
    positive: Annotated[str | None, Option(metavar="CLASS", help="The class that lift and reasons speak of.")] = None
    id: Annotated[str | None, Option(metavar="COLUMN", help="The column that names a row.")] = None
    time: Annotated[str | None, Option(metavar="COLUMN", help="Only earlier rows may be neighbors.")] = None
    entity: Annotated[
        str | None, Option(metavar="COLUMN", help="Never the same one as a neighbor, and others once.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out.")] = None
    field: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=KIND", help="How to compare a column, as in zip=postcode or age=number,scale=rank,weight=2."
        ),
    ] = None
    distance: Annotated[str | None, Option(metavar="NAME", help="learned, sum, mean, euclidean or auto.")] = None
    combine: Annotated[
        str | None, Option(metavar="NAME", help="kernel, ridge, equal, inverse, similarity or median.")
    ] = None
    k: Annotated[int | None, Option("-k", "--k", metavar="N", help="The number of neighbors.")] = None
    adjust: Annotated[bool | None, Option("--adjust/--no-adjust", help="Adjust comparables, or not.")] = None
    balance: Annotated[bool | None, Option("--balance", help="Keep as many rows of each class.")] = None
    keep: Annotated[float | None, Option(metavar="N", help="Shrink the memory to N rows, or to a share.")] = None
    sample: Annotated[int | None, Option(metavar="N", help="Read only N rows, drawn at random.")] = None
    settings: Annotated[Path | None, Option(metavar="FILE.toml", help="Take these options from a file.")] = None

    def keywords(self) -> dict[str, Any]:
        keywords = asdict(self)
        if self.keep is not None and self.keep > 1 and self.keep.is_integer():
            keywords["keep"] = int(self.keep)
        return keywords | {"fields": dict(map(_parse_field, keywords.pop("field") or ()))}


type Command = Callable[..., None]


def with_groups(command: Command) -> Command:
    """Let a command take a whole group of options as one argument. Typer sees the options one by one."""
    parameters = inspect.signature(command).parameters.values()
    groups = {one.name: one.annotation for one in parameters if Group in getattr(one.annotation, "__bases__", ())}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def regrouped(**options: Any) -> None:
        grouped = {name: groups[name](**{key: options.pop(key) for key in keys}) for name, keys in members.items()}
        command(**options, **grouped)

    flat = [one for one in parameters if one.name not in groups]
    flat += [one for group in members.values() for one in group.values()]
    regrouped.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    regrouped.__annotations__ = {one.name: one.annotation for one in flat}
    return regrouped


def _parse_field(text: str) -> tuple[str, Field]:
    """`age=number,scale=10:60,weight=2`."""
    from nearkin.fields.kinds import declare

    column, _, rest = text.partition("=")
    kind, *pairs = re.split(r",(?=\s*\w+\s*=)", rest)
    if not kind or "," in kind:
        raise NearkinError(f"Cannot read --field {quote(text)}. Write it as zip=category or age=number,weight=2.")
    choices = {
        key.strip(): _parse_value(key.strip(), value.strip()) for key, value in (pair.split("=", 1) for pair in pairs)
    }
    return column, declare(column, kind, **choices)


def _parse_value(key: str, text: str) -> object:
    """`2`, `10:60`, `low|high`, `3:0.1|1:0.5`, or else text."""
    try:
        if key == "levels":
            pairs = [level.partition(":") for level in text.split("|")]
            is_mapping = all(colon for _, colon, _ in pairs) and all(0 <= float(value) <= 1 for _, _, value in pairs)
            return {length: float(value) for length, _, value in pairs} if is_mapping else text.split("|")
        if key in ("weight", "scale", "period", "digits"):
            return tuple(map(float, text.split(":"))) if ":" in text else float(text)
    except ValueError:
        return text.split("|") if key == "levels" else text
    return text
