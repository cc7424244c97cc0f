"""Read one sheet of a workbook, with every cell as text."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import polars as pl

from nearkin.errors import NearkinError, notify, quote, quote_some
from nearkin.tables.grid import tidy
from nearkin.tables.headers import HEAD_ROWS, Heading, count_each, find_top
from nearkin.tables.labels import fold
from nearkin.tables.reading import Reading

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MOST_CELLS = 200_000_000
_STATED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read_workbook(data: bytes, name: str, reading: Reading, heading: Heading) -> tuple[pl.DataFrame, bool]:
    """The sheet that the user named or else the one with the expected columns, and whether it had a header."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = book.sheet_names if reading.sheet is None else [_named(book, name, reading.sheet)]
        _check_extents(data, name, sheets)
        grids = {sheet: book.load_sheet(sheet, header_row=None, dtypes="string").to_polars() for sheet in sheets}
        sheet = _choose({sheet: grid for sheet, grid in grids.items() if grid.height}, name, heading.expected)
        numbers = book.load_sheet(sheet, header_row=None, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise NearkinError(
            f"{name} is not a workbook that can be read. It may be damaged, protected by a password, "
            "or a zip archive that needs unpacking."
        ) from error
    grid = pl.DataFrame(list(map(_in_full, grids[sheet].iter_columns(), numbers.iter_columns(), strict=True)))
    heading = heading.among(grid.head(HEAD_ROWS).rows())
    top = find_top(grid.head(HEAD_ROWS).rows(), heading)
    return tidy(grid.row(top), grid.slice(top + 1), name, heading)


def _check_extents(data: bytes, name: str, sheets: Sequence[str]) -> None:
    """The reader lays out every cell up to the furthest, and aborts the process if it cannot.

    A sheet's stated size also counts cells that only have a format, so a large one is looked through.
    """
    no_xlsx = zipfile.BadZipFile, zlib.error, KeyError, SyntaxError  # the reader judges those
    with suppress(*no_xlsx), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = _members(archive)
        for sheet in sheets:
            with archive.open(members[sheet]) as cells:
                is_large = _cells_up_to(_STATED_CORNER.findall(head := cells.read(2**12))) > MOST_CELLS
                if is_large and _cells_up_to(_FILLED.findall(head + cells.read())) > MOST_CELLS:
                    raise NearkinError(
                        f"The sheet {quote(sheet)} of {name} spans over {MOST_CELLS:,} cells. Delete any stray one "
                        "far below or beside its table, where Ctrl+End leads, or choose another with --sheet."
                    )


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where each sheet lies in the archive. The namespace of its link is another in a strict workbook."""
    from xml.etree import ElementTree

    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{one}")) for one in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"])[1:] for link in links}
    return {
        sheet.attrib["name"]: targets[link]
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _cells_up_to(corners: Sequence[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in corners), key=lambda column: (len(column), column), default=b"")
    width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in corners), default=0)


def _named(book: ExcelReader, name: str, wanted: str | int) -> str:
    by_number = {str(number): sheet for number, sheet in enumerate(book.sheet_names, 1)}
    sheets = by_number | {fold(sheet): sheet for sheet in book.sheet_names if isinstance(wanted, str)}
    if fold(str(wanted)) not in sheets:
        raise NearkinError(f"{name} has no sheet {quote(wanted)}. It has {quote_some(book.sheet_names)}.")
    return sheets[fold(str(wanted))]


def _choose(grids: dict[str, pl.DataFrame], name: str, expected: Sequence[str]) -> str:
    if not grids:
        raise NearkinError(f"{name} is empty.")
    fits = {
        sheet: (max(count_each(grid.head(HEAD_ROWS).rows(), expected)), grid.width > 1) for sheet, grid in grids.items()
    }
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise NearkinError(f"{name} has a table on each of the sheets {quote_some(best)}. Choose with --sheet.")
    if best[0] != next(iter(grids)):
        notify(f"Read the sheet {quote(best[0])} of {name}. Choose another with --sheet.")
    return best[0]


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Give back the digits after the ninth decimal, which the reader drops in turning numbers to text."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, text).alias(text.name)
