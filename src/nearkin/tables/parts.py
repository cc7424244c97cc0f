"""A table that lies in several files: those in a folder, or those that a pattern matches."""

import glob
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nearkin.errors import NearkinError, notify, quote_some
from nearkin.tables.formats import is_empty
from nearkin.tables.labels import fold_name
from nearkin.tables.table import Table

ENDINGS = (
    ".parquet",
    ".pq",
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".part",
    ".json",
    ".jsonl",
    ".ndjson",
    ".sav",
    ".zsav",
    ".xlsx",
)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_PANDAS_INDEX = "__index_level_0__"  # pandas writes it only for a frame whose rows were filtered


def find_parts(path: str) -> dict[str, dict[str, str | None]] | None:
    """Each file in order, with the values that its folders give it, as in `year=2026`. None for a single file."""
    given = Path(path).expanduser()
    if given.is_dir():
        matches = [given]
    elif glob.has_magic(path) and not given.exists():
        matches = [Path(match) for match in glob.glob(str(given), recursive=True) if _counts(Path(match).name)]  # noqa: PTH207
    else:
        return None
    inside = {file for folder in filter(Path.is_dir, matches) for file in _files_in(folder)}
    others = {file for file in inside if not file.name.lower().removesuffix(".gz").endswith(ENDINGS)} - set(matches)
    files = map(str, {*inside, *filter(Path.is_file, matches)} - others)
    parts = sorted(filterfalse(is_empty, files), key=_naturally)
    if not parts:
        raise NearkinError(f"There is no table in {path}. Its parts may end in {' '.join(ENDINGS)}, and then .gz.")
    if others:
        notify(f"Left out {quote_some(sorted(file.name for file in others))} in {path}, as no tables by their endings.")
    return {part: _values_in(Path(part).parts[:-1]) for part in parts}


def _files_in(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if _counts(entry.name):
            yield from _files_in(entry) if entry.is_dir() else [entry]


def _counts(name: str) -> bool:
    """Hidden files do not, nor such as `_SUCCESS`."""
    return not name.startswith((".", "_")) or (name.startswith("_") and "=" in name)


def with_values(table: Table, values: dict[str, str | None]) -> Table:
    constants = [pl.lit(value, pl.String).alias(name) for name, value in values.items() if table.find(name) is None]
    return replace(table, frame=table.frame.with_columns(constants)) if constants else table


def check_columns(parts: Sequence[str], head_of: Callable[[str], Table]) -> list[str]:
    """The columns that all parts have, in any order and spelling. One in JSON need only have most of them."""
    heads = {
        part: ([name for name in head.frame.columns if name != _PANDAS_INDEX], head.is_keyed)
        for part, head in zip(parts, map(head_of, parts), strict=True)
    }
    fullest = max(parts, key=lambda part: len(heads[part][0]) if heads[part][1] else math.inf)
    columns, are_keyed = heads[fullest]
    if are_keyed:
        columns = reduce(_with_others, (own for own, _ in heads.values()), columns)
    for part, (own, is_keyed) in heads.items():
        shown = _with_others(own, columns) if is_keyed and 2 * len(own) > len(columns) else own
        if difference := _difference(columns, shown):
            other = fullest if part != fullest else "the other parts"
            raise NearkinError(f"{part} has other columns than {other}: {difference}. Mend it, or leave it out.")
    return columns


def spelled_as(table: Table, columns: Sequence[str]) -> Table:
    if table.is_keyed:
        table = with_values(table, dict.fromkeys(columns))
        columns = _with_others(columns, table.frame.columns)  # a key may first show far into a part
    if table.frame.columns == columns:
        return table
    own = {name: table.require(name, "The other parts have it.") for name in columns}
    codes = {name: table.codes[theirs] for name, theirs in own.items() if theirs in table.codes}
    return replace(
        table, frame=pl.DataFrame({name: table.columns[theirs] for name, theirs in own.items()}), codes=codes
    )


def _with_others(names: Sequence[str], others: Sequence[str]) -> list[str]:
    known = set(map(fold_name, names))
    return [*names, *(name for name in others if fold_name(name) not in known)]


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
