"""A table that lies in several files: those in a folder, or those that a pattern matches."""

import glob
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple, Self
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


class Head(NamedTuple):
    """What the start of a part shows."""

    columns: dict[str, pl.DataType]
    is_keyed: bool
    from_folders: int  # so many of the columns

    @classmethod
    def of(cls, table: Table, values: dict[str, str | None]) -> Self:
        columns = {name: kind for name, kind in table.frame.schema.items() if name != _PANDAS_INDEX}
        return cls(columns, table.is_keyed, len(values))

    def may_stand_for(self, columns: Collection[str]) -> bool:
        """JSON leaves out what is blank. With half the keys missing, it is rather another table."""
        return self.is_keyed and 2 * (len(self.columns) - self.from_folders) > len(columns) - self.from_folders


def with_values(table: Table, values: dict[str, str | None]) -> Table:
    return _with_constants(table, {name: pl.lit(value, pl.String) for name, value in values.items()})


def _with_constants(table: Table, constants: dict[str, pl.Expr]) -> Table:
    lacking = [value.alias(name) for name, value in constants.items() if table.find(name) is None]
    return replace(table, frame=table.frame.with_columns(lacking)) if lacking else table


def check_columns(heads: dict[str, Head]) -> dict[str, pl.DataType]:
    """The columns that all parts have, in any order and spelling. One in JSON need only have most of them."""
    fullest = max(heads, key=lambda part: len(heads[part].columns) if heads[part].is_keyed else math.inf)
    columns = dict(heads[fullest].columns)
    for head in heads.values() if heads[fullest].is_keyed else ():
        columns |= {name: head.columns[name] for name in _lacking(head.columns, columns)}
    blank = dict[str, str]()
    for part, head in heads.items():
        lacked, further = _lacking(columns, head.columns), _lacking(head.columns, columns)
        if further or (lacked and not head.may_stand_for(columns)):
            sides = {"it lacks": lacked, "it also has": further}
            difference = ", and ".join(f"{how} {quote_some(names)}" for how, names in sides.items() if names)
            other = fullest if part != fullest else "the other parts"
            raise NearkinError(f"{part} has other columns than {other}: {difference}. Mend it, or leave it out.")
        blank = dict.fromkeys(lacked, part) | blank
    if blank:
        notify(
            f"Some parts, such as {min(blank.values())}, leave out {quote_some(sorted(blank))}. Those cells are blank."
        )
    return columns


def spelled_as(table: Table, kinds: dict[str, pl.DataType]) -> Table:
    columns = list(kinds)
    if table.is_keyed:
        table = _with_constants(table, {name: pl.lit(None, kind) for name, kind in kinds.items()})
        columns += _lacking(table.frame.columns, columns)  # a key may first show far into a part
    if table.frame.columns == columns:
        return table
    own = {name: table.require(name, "The other parts have it.") for name in columns}
    codes = {name: table.codes[theirs] for name, theirs in own.items() if theirs in table.codes}
    return replace(
        table, frame=pl.DataFrame({name: table.columns[theirs] for name, theirs in own.items()}), codes=codes
    )


def _lacking(names: Iterable[str], among: Iterable[str]) -> list[str]:
    known = set(map(fold_name, among))
    return [name for name in names if fold_name(name) not in known]


def _naturally(path: str) -> list[str]:
    """`part-2` comes before `part-10`."""
    return [piece.zfill(24) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path)]


def _values_in(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
