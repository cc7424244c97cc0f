"""A table as it came in, and what is needed to answer in kind."""

import difflib
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from nearkin.arrays import Flags, Integers
from nearkin.errors import NearkinError, quote, quote_some
from nearkin.tables.labels import as_text, fold, fold_name
from nearkin.tables.reading import Reading

type Column = str | int | Literal[False] | None  # a name, a number from 1, or False for none
type Result = Any  # a Polars frame, or a pandas one where the question was


class Cells(NamedTuple):
    """A column that has been read as some kind of value."""

    values: pl.Series
    unreadable: pl.Series | None = None  # the text of each cell that is no such value, and null elsewhere

    @classmethod
    def of(cls, values: pl.Series, text: pl.Series, is_unreadable: pl.Series | Flags) -> Cells:
        flags = pl.Series(is_unreadable)
        return cls(values, pl.select(pl.when(flags).then(text)).to_series() if flags.any() else None)

    def some(self, start: int, stop: int) -> Cells:
        return Cells(self.values[start:stop], None if self.unreadable is None else self.unreadable[start:stop])


@dataclass(frozen=True, eq=False)
class Table:
    """Rows with named columns. Those of a file are all text, unless its format has types."""

    frame: pl.DataFrame
    name: str  # how messages refer to it
    reading: Reading
    pandas_index: Any = None
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, the numbers behind its labels
    is_keyed: bool = False  # as JSON is, where a column that is all blank may be left out
    first_row: int = 0  # in a longer table, of which this is a piece
    settled: dict[tuple[str, str], object] | None = None  # by column and option, for all pieces of one table
    _clues: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        return dict(zip(self.frame.columns, self.frame.get_columns(), strict=True))

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(fold_name(name), []).append(name)
        return names

    @cached_property
    def parsed(self) -> dict[Hashable, Any]:
        """Columns that have been read as values, since recognizing one and fitting it both need them."""
        return {}

    def find(self, name: str) -> str | None:
        """This table's spelling of a column's name, if it has that column."""
        if name in self.columns:
            return name
        matches = self._by_folded_name.get(fold_name(str(name)), [])
        if len(matches) > 1:
            raise NearkinError(f"In {self.name}, {quote(name)} could mean {quote_some(matches)}. Rename one.")
        return matches[0] if matches else None

    def require(self, name: str, mend: str = "") -> str:
        """Like `find`, but a column that is not there is an error, which ends with `mend`."""
        if (found := self.find(name)) is not None:
            return found
        wanted, names = fold_name(str(name)), self._by_folded_name
        alike = difflib.get_close_matches(wanted, names, n=2) or [key for key in names if wanted in key]
        present = quote_some([names[key][0] for key in alike] or self.columns, most=8) or "no columns"
        raise NearkinError(f"{self.name} has no column {quote(name)} (it has {present}). {mend}".strip())

    def column(self, name: str) -> pl.Series:
        """A column's cells, with null for those that the user's `missing` calls blank."""
        cells = self.columns.get(name)
        if cells is None:
            cells = self.columns[self.require(name)]
        if cells.dtype.is_nested() or isinstance(cells.dtype, pl.Object | pl.Binary):
            raise NearkinError(f"Column {quote(name)} of {self.name} holds {cells.dtype}, not plain values.")
        if cells.name.startswith(("^", "*")):  # Polars would take the name for a pattern
            cells = cells.alias("cells")
        if not self.reading.missing:
            return cells
        text, markers = as_text(cells), set(map(fold, self.reading.missing))
        blanks = [cell for cell in text.drop_nulls().unique() if fold(cell) in markers]
        return cells.to_frame().select(pl.when(~text.is_in(blanks)).then(pl.first())).to_series()

    def text(self, name: str) -> pl.Series:
        return as_text(self.column(name))

    def clue[Clue: Hashable](self, find: Callable[[pl.Series], Clue | None]) -> Clue | None:
        """What `find` says of the text columns, if all that say something agree."""
        if find not in self._clues:
            said = {find(cells) for cells in self.columns.values() if cells.dtype == pl.String} - {None}
            self._clues[find] = said.pop() if len(said) == 1 else None
        return self._clues[find]  # type: ignore[no-any-return]

    def earlier(self, column: str, option: str) -> Any:
        """How the table's earlier pieces spelled a column, if they showed it."""
        return (self.settled or {}).get((column, option))

    def settle[Choice](self, column: str, option: str, choice: Choice) -> Choice:
        """A piece's spelling must be that of the earlier ones, whose answers are already given."""
        if (
            self.settled is not None
            and choice is not None
            and self.settled.setdefault((column, option), choice) != choice
        ):
            raise NearkinError(
                f"Column {quote(column)} of {self.name} is spelled in another way than the rows above were read in. "
                f"Settle it with {option}."
            )
        return choice

    def some(self, start: int, stop: int) -> Self:
        return replace(self, frame=self.frame[start:stop], pandas_index=None, first_row=self.first_row + start)

    def slices(self, rows: int) -> Iterator[Self]:
        """At least one."""
        return (self.some(start, start + rows) for start in range(0, max(len(self), 1), rows))

    def where(self, kept: Flags) -> Self:
        """Some of the rows."""
        return self if kept.all() else replace(self, frame=self.frame.filter(kept), pandas_index=None)

    def answer(self, result: pl.DataFrame, rows: Integers | slice | None = None) -> Result:
        """A result in the kind of frame that was asked with. A line for each of `rows` keeps their index."""
        if self.pandas_index is None:
            return result
        frame = result.to_pandas()
        if rows is not None:
            frame.index = self.pandas_index[rows]
        return frame
