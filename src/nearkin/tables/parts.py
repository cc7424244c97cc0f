"""A table that lies in several files: those in a folder, or those that a pattern matches."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nearkin.errors import NearkinError, quote_some
from nearkin.tables.labels import fold_name
from nearkin.tables.table import Table

ENDINGS = ".parquet", ".pq", ".csv", ".tsv", ".txt", ".dat", ".jsonl", ".sav", ".zsav", ".xlsx"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def find_parts(path: str) -> dict[str, dict[str, str | None]] | None:
    """Each file in order, with the values that its folders give it, as in `year=2026`. None for a single file."""
    given = os.path.expanduser(path)  # noqa: PTH111
    if Path(given).is_dir():
        root, found = Path(given), glob.glob(os.path.join(glob.escape(given), "**"), recursive=True)  # noqa: PTH118, PTH207
        found = [one for one in found if one.lower().removesuffix(".gz").endswith(ENDINGS)]
    elif glob.has_magic(given) and not Path(given).exists():
        root, found = Path(re.split(r"[*?[]", given)[0] + "_").parent, glob.glob(given, recursive=True)  # noqa: PTH207
    else:
        return None
    steps = {
        one: Path(one).relative_to(root).parts for one in found if Path(one).is_file() and Path(one).stat().st_size
    }
    parts = sorted(
        (one for one in steps if not any(step.startswith("_") and "=" not in step for step in steps[one])),
        key=_naturally,
    )
    if not parts:
        raise NearkinError(f"There is no table in {path}. Its parts may end in {' '.join(ENDINGS)}.")
    return {part: _values_in(steps[part][:-1]) for part in parts}


def with_values(table: Table, values: dict[str, str | None]) -> Table:
    constants = [pl.lit(value, pl.String).alias(name) for name, value in values.items() if table.find(name) is None]
    return replace(table, frame=table.frame.with_columns(constants)) if constants else table


def check_columns(parts: Sequence[str], columns_of: Callable[[str], list[str]]) -> list[str]:
    """The first part's columns, if all parts have them, in any order and spelling."""
    first = columns_of(parts[0])
    for part in parts[1:]:
        if difference := _difference(first, columns_of(part)):
            raise NearkinError(f"{part} has other columns than {parts[0]}: {difference}. Mend it, or leave it out.")
    return first


def spelled_as(table: Table, columns: Sequence[str]) -> Table:
    if table.frame.columns == columns:
        return table
    own = {name: table.require(name, "The other parts have it.") for name in columns}
    codes = {name: table.codes[theirs] for name, theirs in own.items() if theirs in table.codes}
    return replace(
        table, frame=pl.DataFrame({name: table.columns[theirs] for name, theirs in own.items()}), codes=codes
    )


def _difference(first: Sequence[str], other: Sequence[str]) -> str:
    sides = ("it lacks", first, other), ("it also has", other, first)
    odd = {
        how: [name for name in these if fold_name(name) not in set(map(fold_name, those))]
        for how, these, those in sides
        if these != those
    }
    return ", and ".join(f"{how} {quote_some(names)}" for how, names in odd.items() if names)


def _naturally(path: str) -> list[str]:
    """`part-2` comes before `part-10`."""
    return [piece.zfill(24) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path)]


def _values_in(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
