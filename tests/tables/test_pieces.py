"""A table in pieces or parts is the same table, and a result in batches the same result."""

import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Baskets, Memory, NearkinError, Recommender
from nearkin.baskets import asking
from nearkin.cli.made_up import made_up_orders, made_up_ratings
from nearkin.memory import answering
from nearkin.ratings import recommender
from nearkin.tables import Opening, Reading, sources
from nearkin.tables.regrouping import sampled
from nearkin.tables.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore:.*look like the history")


@pytest.fixture
def small_pieces(monkeypatch):
    for module, name in (
        (sources, "PIECE_CELLS"),
        (asking, "PIECE_CELLS"),
        (answering, "BATCH_CELLS"),
        (recommender, "BATCH_CELLS"),
    ):
        monkeypatch.setattr(module, name, 400)


@pytest.fixture(scope="module")
def texts():
    notes = ["plain", 'two\nlines, and a "quote"', "café", "=1+1", None]
    return pl.DataFrame({"id": [f"r{row}" for row in range(3000)], "note": notes * 600, "size": ["1.5", "22"] * 1500})


FORMS = {
    "plain": lambda frame: frame.write_csv().encode(),
    "gzip": lambda frame: gzip.compress(frame.write_csv().encode()),
    "UTF-16": lambda frame: frame.write_csv(separator="\t").encode("utf-16"),
    "Windows": lambda frame: frame.write_csv(separator=";", line_terminator="\r\n").encode("cp1252"),
    "title and totals": lambda frame: f"Export,,\n\n{frame.write_csv()},,\nTotal,,99\n".encode(),
    "JSON Lines": lambda frame: frame.write_ndjson().encode(),
}


@pytest.mark.filterwarnings("ignore:The last row")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cells", [1, 333, 1000])
def test_the_pieces_of_a_file_make_the_whole(texts, write, form, cells):
    pieces = list(Opening(Reading(), ["id", "size"]).pieces(write(FORMS[form](texts)), cells))
    assert len(pieces) > 3
    assert_frame_equal(pl.concat(piece.frame for piece in pieces), texts)
    assert all(piece.frame["id"][0] == f"r{piece.first_row}" for piece in pieces)


def test_a_fault_far_down_is_named_by_its_line_in_the_file(write):
    with pytest.raises(NearkinError, match="Line 5,002 of"):
        list(Opening(Reading()).pieces(write("a,b\n" + "one,two\n" * 5000 + "1,2,3\n"), 100))


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl.gz", "xlsx", ""])
def test_batches_are_written_as_one_result(customers, small_pieces, tmp_path, ending):
    memory, now = Memory.learn(customers[:300].drop("customer_id"), "left"), tmp_path / "now.parquet"
    customers[300:].write_parquet(now)
    out, expected = (tmp_path / f"{name}.{ending}".rstrip(".") for name in ("out", "expected"))
    for ask, options in (
        (memory.predict, {"reasons": 1, "carry": "age"}),
        (memory.predict, {"top": 9}),
        (memory.neighbors, {"k": 2}),
    ):
        assert ask(now, out=out, **options) == write_table(ask(now, **options), expected)
        assert_frame_equal(*(Opening(Reading()).table(path).frame for path in (out, expected)))


def test_recommendations_and_suggestions_come_in_batches(small_pieces, tmp_path):
    tastes, lines = Recommender.learn(made_up_ratings(100)), made_up_orders(900)
    assert tastes.recommend(3, reasons=1, out=tmp_path / "lists") == 300
    assert len(list((tmp_path / "lists").iterdir())) > 3
    assert_frame_equal(pl.read_parquet(tmp_path / "lists"), tastes.recommend(3, reasons=1))
    baskets = Baskets.read(lines)
    lines.sample(fraction=1, shuffle=True, seed=0).write_csv(scattered := tmp_path / "lines.csv")
    (listed := tmp_path / "lists.txt").write_text("paint,primer,tape\ndrill\nwallpaper,seeds\n" * 900)
    for asked in scattered, listed:
        baskets.suggest(asked, out=tmp_path / "found")
        assert len(list((tmp_path / "found").iterdir())) > 3
        assert_frame_equal(pl.read_parquet(tmp_path / "found"), baskets.suggest(asked), check_row_order=False)


@pytest.fixture(scope="module")
def by_date():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 12, 31), eager=True)
    with pytest.warns(match="leak"):
        return Memory.learn({"day": days, "price": days.dt.ordinal_day() * 1.5}, "price", distance="sum", k=1)


def test_what_an_early_piece_shows_of_its_spelling_holds_further_down(by_date, small_pieces, write, tmp_path):
    by_date.predict(write("day\n25/03/2024\n" + "01/02/2024\n" * 3000), out=tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["prediction"].to_list() == [85 * 1.5] + [32 * 1.5] * 3000


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out", "sqlite:///{}/out.db#scores"])
def test_a_run_that_fails_late_leaves_the_old_result(by_date, small_pieces, write, tmp_path, out):
    out = out.format(tmp_path) if "#" in out else tmp_path / out
    by_date.predict(write("day\n2024-01-01\n"), out=out)
    before = set(tmp_path.iterdir())
    with pytest.raises(NearkinError, match=r"spelled in another way.*--dayfirst"):
        by_date.predict(write("day\n" + "25/03/2024\n" * 2000 + "01/01/2024\n" * 2000 + "03/25/2024\n" * 2000), out=out)
    assert (len(Opening(Reading()).table(out)), set(tmp_path.iterdir())) == (1, before)


def test_a_pipe_gets_nothing_from_a_run_that_fails_late(python, by_date, write, tmp_path):
    by_date.save(tmp_path / "m.kin")
    write("day,x\n" + "2024-01-01,1\n" * 3000 + "1,2,3\n")
    script = "import nearkin.tables.sources as s, nearkin.cli as c; s.PIECE_CELLS = 400; c.main()"
    run = python("-c", script, "predict", "m.kin", "table.csv")
    assert (run.returncode, run.stdout) == (1, "")


def test_a_note_that_every_piece_has_comes_three_times(by_date, small_pieces, write, tmp_path):
    with pytest.warns(match="with no date") as notes:
        by_date.predict(write("day\n" + "2024-01-01\nsoon\n" * 5000), out=tmp_path / "out.csv")
    assert sum("with no date" in str(note.message) for note in notes) == 3


@pytest.fixture
def parts(customers, tmp_path):
    """Of several formats and spellings, in folders that name a column's value, beside files that are no parts."""
    for number, part in enumerate(customers.iter_slices(50)):
        (folder := tmp_path / "parts" / f"batch={number}").mkdir(parents=True)
        part = part.select(part.columns[::-1]).rename(str.upper) if number % 3 == 1 else part
        write_table(part, folder / f"rows.{['parquet', 'csv', 'csv.gz', 'jsonl'][number % 4]}")
    for name in "_SUCCESS", ".draft.csv", "_log.csv":
        (tmp_path / "parts" / name).write_text("x")
    return tmp_path / "parts"


@pytest.mark.parametrize("pattern", ["", "*/rows.*", "**/rows.*", "batch=*"])
def test_parts_are_one_table(parts, customers, pattern):
    expected = customers.with_columns(batch=(pl.int_range(600) // 50).cast(pl.String))
    assert_frame_equal(Opening(Reading()).table(parts / pattern).frame.cast({"bill": pl.Float64}), expected)


def test_a_file_that_is_no_part_is_named(parts):
    (parts / "more.csv.bz2").write_text("x")
    with pytest.warns(match='Left out "more.csv.bz2"'):
        assert len(Opening(Reading()).table(parts)) == 600


def test_what_one_part_shows_of_the_spelling_holds_for_the_next(by_date, write, tmp_path):
    write("day\n25/03/2024\n", "1.csv"), write("day\n01/02/2024\n", "2.csv")
    by_date.predict(tmp_path / "*.csv", out=tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["prediction"].to_list() == [85 * 1.5, 32 * 1.5]


def test_a_part_with_other_columns_is_named_before_any_work(parts, customers):
    customers.rename({"age": "years"}).write_csv(parts / "batch=11" / "stray.csv")
    with pytest.raises(NearkinError, match=r'stray.csv has other columns .* lacks "age", and it also has "years"'):
        next(Opening(Reading()).pieces(parts))


def test_parts_as_spark_writes_them_may_be_empty_or_lack_a_blank_key(write, tmp_path, monkeypatch):
    monkeypatch.setattr("nearkin.tables.sources.HEAD_CELLS", 10)
    write('{"a": 1, "b": 2, "c": 3}\n', "1.json"), write(gzip.compress(b""), "2.json.gz")
    write('{"a": 4, "B": 5, "d": 6}\n' * 1000 + '{"a": 7, "e": 8}\n', "3.json")
    write("[]\n", "3b.json")
    with pytest.warns(match=r'such as .*1.json, leave out "c", "d"'):
        frame = Opening(Reading()).table(tmp_path).frame.unique(maintain_order=True)
    assert frame.to_dict(as_series=False) == {
        "a": [1, 4, 7],
        "b": [2, 5, None],
        "c": [3, None, None],
        "d": [None, 6, None],
        "e": [None, None, 8],
    }
    write('{"a": 1, "written": "today"}\n', "4.json")
    with pytest.raises(NearkinError, match=r'4.json has other columns .* lacks "b"'):
        Opening(Reading()).table(tmp_path)


def test_a_key_that_the_first_part_lacks_keeps_its_type(write, tmp_path):
    write('{"a": 1, "b": 2, "c": 3}\n', "1.json"), write('{"a": 4, "b": 5, "c": 6, "tags": ["x"], "n": 7}\n', "2.json")
    with pytest.warns(match="leave out"):
        write_table((piece.frame for piece in Opening(Reading()).pieces(tmp_path / "*.json")), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").select("tags", "n").rows() == [(None, None), (["x"], 7)]
    with pytest.raises(NearkinError, match="of type String at first, and then List"):
        write_table([pl.DataFrame({"tags": [None]}), pl.DataFrame({"tags": [["x"]]})], tmp_path / "out.parquet")


def test_a_folder_of_other_things_is_not_replaced(parts, customers):
    with pytest.raises(NearkinError, match="would be lost"):
        write_table(customers, parts)


def test_a_sample_is_drawn_evenly_however_the_table_is_cut():
    frame = pl.DataFrame({"row": range(50_000)})
    whole = Opening(Reading()).table(frame)
    small, large = (sampled(whole.slices(size), 1000).frame["row"] for size in (300, 50_000))
    assert (small.to_list(), len(small), small.is_sorted()) == (large.to_list(), 1000, True)
    assert (small // 10_000).value_counts()["count"].min() > 160
    assert len(Memory.learn(frame.with_columns(y=pl.col("row") / 7), sample=500)) == 500
