import csv
from datetime import date

import openpyxl
import polars as pl
import pytest

from nearkin import NearkinError
from nearkin.tables import Reading, open_table, writing
from nearkin.tables.writing import write_table

TEXTS = ["=1+1", "+cmd", "-x", "@SUM(A1)", " =2", "\tx", "'=kept", "'plain", "{=A1}", "http://a.example", "-5", "007"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "XLSX"])
def test_text_comes_back_as_it_was_written(extension, tmp_path):
    frame = pl.DataFrame({"=name": TEXTS, "other": "x"})
    write_table(frame, tmp_path / f"out.{extension}")
    assert open_table(tmp_path / f"out.{extension}", Reading()).frame.equals(frame)


def test_csv_holds_nothing_that_a_spreadsheet_would_run(tmp_path):
    write_table(pl.DataFrame({"=name": pl.Series(TEXTS, dtype=pl.Categorical), "n": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.lstrip(" ")[0] in "=+-@\t"} == {"-5", "-1.5"}


def test_a_workbook_holds_text_as_text_and_long_ids_whole(tmp_path):
    frame = pl.DataFrame({"text": TEXTS, "id": 1234567890123456789, "n": 0.5, "on": date(2024, 1, 2)})
    write_table(frame, tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in rows] == [(text, "s", None) for text in TEXTS]
    assert [rows[0][1].value, rows[0][2].value, rows[0][3].value.date()] == [
        "1234567890123456789",
        0.5,
        date(2024, 1, 2),
    ]


def test_what_does_not_fit_a_sheet_is_refused_and_the_old_file_stays(write, monkeypatch):
    path = write("old", "out.xlsx")
    with pytest.raises(NearkinError, match="too long for a sheet"):
        write_table(pl.DataFrame({"text": ["x" * 40_000]}), path)
    monkeypatch.setattr(writing, "SHEET_ROWS", 2)
    with pytest.raises(NearkinError, match="do not fit a sheet"):
        write_table(pl.DataFrame({"n": [1, 2]}), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
