"""Write a result in the format of a file's extension."""

import datetime
import gzip
import io
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from nearkin.errors import NearkinError, quote
from nearkin.files import PathLike, replacing
from nearkin.tables.formulas import guard_cells

Writer = Callable[[pl.DataFrame, BinaryIO], None]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
EXACT_IN_A_SHEET = 10**15
BATCH_ROWS = 100_000


def check_format(path: PathLike) -> Writer:
    """The writer for a path. Call it before long work, to refuse a bad name early."""
    name = Path(path).name.lower()
    extension = Path(name.removesuffix(".gz")).suffix + ".gz" * name.endswith(".gz")
    if extension not in _WRITERS:
        raise NearkinError(f"Cannot tell the format of {path}. End its name in one of {' '.join(_WRITERS)}.")
    return _WRITERS[extension]


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write a whole file or, on any failure, leave the old one as it was."""
    writer = check_format(path)
    with replacing(path) as file:
        writer(frame, file)


def write_csv(frame: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    """Write UTF-8 text in which no cell can run as a formula."""
    safe = guard_cells(_flattened(frame))
    for start in range(0, max(safe.height, 1), BATCH_ROWS):
        batch = safe.slice(start, BATCH_ROWS)
        file.write(batch.write_csv(separator=separator, include_header=start == 0).encode())


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame with text in the place of what a cell cannot hold. A list is joined by `|`."""
    flat = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String), cs.duration().dt.to_string())
    lists = (
        cells for cells in flat.iter_columns() if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested()
    )
    flat = flat.with_columns(cells.cast(pl.List(pl.String)).list.join("|") for cells in lists)
    nested = [cells for cells in flat.iter_columns() if cells.dtype.is_nested() or cells.dtype == pl.Binary]
    texts = ([None if cell is None else str(cell) for cell in cells.to_list()] for cells in nested)
    return flat.with_columns(pl.Series(cells.name, text, pl.String) for cells, text in zip(nested, texts, strict=True))


def _write_tsv(frame: pl.DataFrame, file: BinaryIO) -> None:
    write_csv(frame, file, "\t")


def _write_json_lines(frame: pl.DataFrame, file: BinaryIO) -> None:
    file.writelines(batch.write_ndjson().encode() for batch in frame.iter_slices(BATCH_ROWS))


def _write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    parquet = io.BytesIO()  # Polars would report a full disk as an error of its own
    frame.write_parquet(parquet)
    file.write(parquet.getbuffer())


def _write_workbook(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Every text goes in through `write_string`, which unlike `write` never makes a formula or a link."""
    import xlsxwriter

    if frame.height >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise NearkinError(
            f"{frame.height:,} rows of {frame.width:,} columns do not fit a sheet. Use .csv or .parquet."
        )
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        shown = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd", datetime.time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in shown.items()}
        sheet.freeze_panes(1, 0)
        for column, cells in enumerate(_flattened(frame).iter_columns()):
            sheet.write_string(0, column, cells.name, bold)
            sheet.set_column(column, column, max(len(cells.name) + 2, 20 if cells.dtype.is_temporal() else 12))
            for row, cell in enumerate(cells.to_list(), 1):
                if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
                    raise NearkinError(f"A text in {quote(cells.name)} is too long for a sheet. Use .csv or .parquet.")
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= EXACT_IN_A_SHEET):
                    sheet.write_string(row, column, str(cell))
                elif cell is not None:
                    sheet.write(row, column, cell, formats.get(type(cell)))
    file.write(packed.getbuffer())


def _gzipped(writer: Writer) -> Writer:
    def write(frame: pl.DataFrame, file: BinaryIO) -> None:
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file) as packed:
            writer(frame, packed)  # type: ignore[arg-type]

    return write


_TEXT_WRITERS: dict[str, Writer] = {".csv": write_csv, ".tsv": _write_tsv, ".jsonl": _write_json_lines}
_WRITERS = {**_TEXT_WRITERS, ".xlsx": _write_workbook, ".parquet": _write_parquet} | {
    f"{extension}.gz": _gzipped(writer) for extension, writer in _TEXT_WRITERS.items()
}
