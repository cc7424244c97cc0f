"""A file as people really save it gives the clean file's result, or a message that names the cause."""

import gzip
import io
import re
import zipfile
from contextlib import nullcontext
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, NearkinWarning
from nearkin.tables import Reading, formats, open_table

HEADER = ["id", "Town", "income", "joined", "left"]
ROWS = [
    ["#1", "Zürich", 1234.5, date(2024, 12, 31), "no"],
    ["1234567890123456789", "Besançon", 19000.25, date(2024, 1, 2), "yes"],
    ["007", "Zürich", None, date(2023, 6, 15), "no"],
    ["d", "Köln", 700.0, date(2024, 3, 4), "yes"],
]


def text(separator=",", number=str, day=str, blank="", header=HEADER):
    def cell(value):
        spelled = blank if value is None else {float: number, date: day}.get(type(value), str)(value)
        return f'"{spelled}"' if separator in spelled else spelled

    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *ROWS])


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file.getvalue()


def written(write):
    file = io.BytesIO()
    write(pl.DataFrame(ROWS, HEADER, orient="row"), file)
    return file.getvalue()


CLEAN = text()
SPELLINGS = {
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "decimal commas": text(";", european),
    "quoted decimal commas": text(",", european),
    "dollars": text(number="${:,.2f}".format),
    "euros after": text(";", lambda number: european(number).replace(".", "\xa0") + " €"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": text("\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": 'Customers who left, 2024\n5" report\n\n' + CLEAN,
    "title that is a column's name": "left\n" + CLEAN,
    "padded title": "Customers,,,,\nExported,2024,,,\n,,,,\n" + CLEAN,
    "excel's hint": "sep=;\r\n" + text(";"),
    "blank rows": CLEAN.replace("no\n", "no\n\n,,,,\n  \n") + "\n\n",
    "separator at every end": CLEAN.replace("\n", ",\n"),
    "separator at the end of rows": CLEAN.replace("no\n", "no,\n").replace("yes\n", "yes,\n"),
    "names in other case": text(header=["id", " TOWN", "Income ", "joined", "left"]),
    "values in other case": CLEAN.replace("Zürich", " ZU\u0308RICH ", 1),
    "spaced quotes": CLEAN.replace(",Zürich,", ', "Zürich" ,'),
    "lone space": text(blank=" "),
    "NA": text(blank="NA"),
    "question mark": text(blank="?"),
    "day first": text(day="{:%d/%m/%Y}".format),
    "month first": text(day=lambda day: f"{day.month}/{day.day}/{day:%y}"),
    "dots": text(day="{:%d.%m.%Y}".format),
    "compact": text(day="{:%Y%m%d}T000000".format),
    "day numbers": text(day=lambda day: str((day - date(1899, 12, 30)).days)),
    "final period": CLEAN.replace("Zürich,,", "Zürich.,,"),
    "month names": text(day="{:%b %d, %Y}".format),
    "parquet": written(pl.DataFrame.write_parquet),
    "json lines": written(pl.DataFrame.write_ndjson),
    "json": written(pl.DataFrame.write_json),
    "workbook": workbook([["Customers"], [], HEADER, *ROWS[:2], [], *ROWS[2:]], [["Notes"]]),
}


@pytest.mark.parametrize("target", ["left", None])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_result(spelling, target, write):
    clean, other = write(CLEAN, "clean.csv"), write(SPELLINGS[spelling], "q[1].dat")

    def result(past, now):
        neighbors = Memory.learn(past, target, distance="sum").neighbors(now, k=3, by_field=True)
        return neighbors.rename(str.lower)

    for past, now in (other, other), (other, clean), (clean, other):
        assert_frame_equal(result(past, now), result(clean, clean))


def read(path, **options):
    return open_table(path, Reading.of(options)).frame


def test_a_decimal_that_first_appears_late_is_kept(write):
    memory = Memory.learn(write("x\n" + "1\n2\n" * 15_000 + "1.5\n"))
    assert memory.neighbors({"x": [1.5]}, k=1).select("neighbor", "distance").row(0) == (30_000, 0)


def test_stray_quotes_and_line_breaks_stay_in_their_cells(write):
    assert read(write('a,b\n1,5" disk\n2,"x\n""y"""\n3,3" nail\n'))["b"].to_list() == ['5" disk', 'x\n"y"', '3" nail']


def test_a_nameless_column_is_kept(write):
    assert read(write(",a,b\n0,x,1\n1,y,2\n")).columns == ["column_1", "a", "b"]


def test_one_column_may_hold_decimal_commas(write):
    assert read(write("x\n1,5\n2,25\n"))["x"].to_list() == ["1,5", "2,25"]


def test_a_row_of_totals_is_left_out_and_named(write):
    with pytest.warns(NearkinWarning, match="row of totals"):
        assert read(write("who,x\na,1\nb,2\nTotal,3\n")).height == 2
    assert read(write("loss,x\ntotal,1\npartial,2\ntotal,3\n")).height == 3


def test_a_row_of_units_is_left_out_and_named(write):
    with pytest.warns(NearkinWarning, match='row of units: "kg", "cm"'):
        assert read(write("who,x,y\n,kg,cm\na,1,2\n")).height == 1
    assert read(write("who,x,y\n,NA,NA\na,1,2\n")).height == 2


@pytest.mark.parametrize("cell", ["\N{MINUS SIGN}746.25", "悔窗涪肪悔窗涪肪"])
def test_utf8_is_never_taken_for_windows_1252(cell, write):
    assert read(write("customer_id,balance\n" + f"C0049,{cell}\n" * 4))["balance"][0] == cell


def test_a_workbook_keeps_every_digit(write):
    column = read(write(workbook([["x"], [1.2345678912e-11], [0.5]])))["x"]
    assert column.cast(float).to_list() == [1.2345678912e-11, 0.5]


def test_a_sheet_is_chosen_by_its_columns_or_by_the_user(write):
    path = write(workbook([["a", "b"], [1, 2]], [HEADER, *ROWS]))
    with pytest.warns(NearkinWarning, match='sheet "Sheet2"'):
        assert len(Memory.learn(path, "left")) == 4
    assert read(path, sheet="sheet2").columns == read(path, sheet=2).columns == HEADER


def test_another_encoding_can_be_named(write):
    assert read(write("町,x\n東京,1\n".encode("shift_jis")), encoding="shift_jis").row(0) == ("東京", "1")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("t\n\na,b\n1,2\n3,4\n5,6,7\n", {}, "Line 6 of table.csv has 3 cells, but the header has 2 columns"),
        ("a,b,c\n1,2,x\n1,234,5,\n", {}, "Line 3 of table.csv has 4 cells"),
        ('a,b\n1,2\n3,"open\n5,6\n', {}, "Line 3 of table.csv has a quotation mark"),
        ("a,b,a \n1,2,3\n", {}, 'more than one column named "a"'),
        (" \n\n", {}, "table.csv is empty"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cut short"),
        (SPELLINGS["parquet"][:-9], {}, "Cannot read table.csv"),
        (SPELLINGS["workbook"][:-99], {}, "not a workbook"),
        ('{"a": 1}\n{"a": \n', {}, "Cannot read table.csv"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "as utf-8"),
        (workbook([["a", "b"], [1, 2]], [["c", "d"], [1, 2]]), {}, "Choose with --sheet"),
        (SPELLINGS["workbook"], {"sheet": "Data"}, 'no sheet "Data"'),
        (CLEAN, {"separator": ";;"}, "one character"),
    ],
    ids=range(14),
)
def test_a_broken_file_is_named(content, options, message, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NearkinError, match=re.escape(message)):
        read(write(content).name, **options)


def test_a_file_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(formats, "LARGEST_UNPACKED", 1000)
    with pytest.raises(NearkinError, match="unpacks to over"):
        read(write(gzip.compress(b"x\n" * 1000)))


@pytest.mark.parametrize("stray", ["x", None])
def test_a_far_cell_is_refused_but_a_far_format_is_not(tmp_path, stray):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["age", 1, 2])
        sheet.write(1_048_575, 16_383, stray, book.add_format({"bold": True}))
    with pytest.raises(NearkinError, match="stray one") if stray else nullcontext():
        assert len(open_table(tmp_path / "far.xlsx", Reading())) == 2


def test_a_far_cell_is_refused_in_a_strict_workbook(tmp_path):
    with xlsxwriter.Workbook(usual := tmp_path / "usual.xlsx") as book:
        (sheet := book.add_worksheet()).write(0, 0, "a")
        sheet.write(1_048_575, 16_383, "b")
    spaces = b"schemas.openxmlformats.org/officeDocument/2006/", b"purl.oclc.org/ooxml/officeDocument/"
    with zipfile.ZipFile(usual) as old, zipfile.ZipFile(strict := tmp_path / "strict.xlsx", "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(*spaces))
    with pytest.raises(NearkinError, match="stray one"):
        open_table(strict, Reading())


def test_a_far_cell_bars_only_its_own_sheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        book.add_worksheet("data").write_column(0, 0, ["age", 1, 2])
        (notes := book.add_worksheet("notes")).write(0, 0, "a")
        notes.write(1_048_575, 16_383, "b")
    with pytest.raises(NearkinError, match='sheet "notes"'):
        open_table(path, Reading())
    assert len(open_table(path, Reading(sheet="data"))) == 2


@pytest.mark.parametrize(("rows", "is_refused"), [(5000, False), (50_000, True)])
def test_a_packed_file_is_skimmed_and_then_read_whole_or_refused(write, monkeypatch, rows, is_refused):
    monkeypatch.setattr("nearkin.tables.formats.LARGEST_UNPACKED", 100_000)
    monkeypatch.setattr("nearkin.tables.formats._CHUNK", 1000)
    path = write(gzip.compress("\n".join(["n", *map(str, range(rows))]).encode()))
    with pytest.raises(NearkinError, match="unpacks to over") if is_refused else nullcontext():
        assert open_table(path, Reading()).text("n").to_list() == list(map(str, range(rows)))
