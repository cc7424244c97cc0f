"""The command line, as whole processes."""

import contextlib
import io
import os
import pty
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, fields, load


@pytest.fixture
def nearkin(python, customers, tmp_path):
    customers[:500].write_csv(tmp_path / "past.csv")
    customers[500:].drop("left").write_csv(tmp_path / "now.csv")
    Memory.learn(tmp_path / "past.csv", "left").save(tmp_path / "m.kin")
    return lambda line, **options: python("-m", "nearkin", *line.split(), **options)


def printed(run):
    assert run.returncode == 0, run.stderr
    return pl.read_csv(io.StringIO(run.stdout))


def test_predicting_from_raw_files_gives_pythons_answers(nearkin, tmp_path):
    options = "--target left -k 9 --ignore plan --field age=number,scale=10:90,weight=2"
    options += " --field support_calls=category"
    run = nearkin(f"predict past.csv - {options} --neighbors 1 --carry plan", input=(tmp_path / "now.csv").read_text())
    declared = {"age": fields.Number(scale=(10, 90), weight=2), "support_calls": "category"}
    memory = Memory.learn(tmp_path / "past.csv", "left", k=9, ignore="plan", fields=declared)
    expected = memory.predict(tmp_path / "now.csv", neighbors=1, carry="plan")
    assert_frame_equal(printed(run), expected, check_dtypes=False)
    assert "ignored" in run.stderr


def test_a_saved_memory_is_learned_changed_and_asked(nearkin, customers, tmp_path):
    learned = nearkin("learn past.csv --target left -o new.kin")
    assert all(words in learned.stderr for words in ("500 rows", "the id", "3 values", "k ", "AUC", "Saved"))
    customers[500:510].write_parquet(tmp_path / "more.parquet")
    assert "Added 10 rows" in nearkin("add new.kin more.parquet").stderr
    assert "Forgot 2 rows" in nearkin("forget new.kin C0001 C0505").stderr
    assert nearkin("info new.kin").stdout.startswith("508 rows")
    assert nearkin("neighbors new.kin now.csv -k 2 --by-field -o out.xlsx").stdout == ""
    expected = load(tmp_path / "new.kin").neighbors(tmp_path / "now.csv", k=2, by_field=True)
    assert_frame_equal(pl.read_excel(tmp_path / "out.xlsx"), expected, check_dtypes=False)


def test_a_row_is_explained_and_a_table_evaluated(nearkin, customers, tmp_path):
    expected = str(load(tmp_path / "m.kin").explain(tmp_path / "now.csv", "C0503")) + "\n"
    for line in "m.kin now.csv C0503", "m.kin now.csv --id C0503", "past.csv now.csv --target left --row 2":
        assert nearkin(f"explain {line}").stdout == expected
    customers[500:].write_csv(tmp_path / "test.csv")
    run = nearkin("evaluate past.csv test.csv --target left --keep 200 --balance -o metrics.csv")
    assert all(words in run.stdout for words in ("On 100 ", "as_yes", "total_lift", "each k", "Learning curve"))
    assert "200 rows (of 500 read)" in run.stderr
    assert "auc" in pl.read_csv(tmp_path / "metrics.csv")["metric"]


def test_help_imports_nothing_heavy(python):
    run = python("-X", "importtime", "-m", "nearkin", "predict", "--help")
    assert "--dayfirst" in run.stdout
    assert not [name for name in ("numpy", "polars", "numba") if name in run.stderr]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m.kin nowhere.csv", "Cannot read nowhere.csv: No such file"),
        ("predict past.csv now.csv", "--target"),
        ("predict past.csv now.csv --target lift", 'past.csv has no column "lift" (it has "left")'),
        ("predict m.kin now.csv -k 3", "-k cannot apply"),
        ("predict m.kin now.csv -o now.csv", "also an input"),
        ("predict m.kin now.csv -o scores.doc", "Cannot tell the format"),
        ("learn past.csv -o past.csv", "is saved as a .kin file"),
        ("learn past.csv --field age", "Cannot read --field"),
        ("learn past.csv --field plan=category,scale=2", "does not take"),
        ("info past.csv", "not a nearkin file"),
        ("add nowhere.kin past.csv", "Cannot read nowhere.kin"),
        ("add m.kin now.csv", 'no column "left"'),
        ("forget m.kin C9999", 'no customer_id "C9999"'),
        ("demo --save .", "past.csv exists"),
        ("learn m.kin --target left", "a table is needed"),
        ("demo rules", "Choose from memory, ratings, baskets"),
        ("report m.kin -o past.csv", "is an .html file"),
        ("report m.kin --user U7", "--user does not apply"),
        ("report m.kin --cases now.csv", "up to 20 cases, and not 100"),
        ("serve past.csv", "is no .kin file"),
        ("serve m.kin --port 0 --database mysql://me:secret@localhost/shop", "postgresql://USER"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(nearkin, line, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    run = nearkin(line)
    assert (run.returncode, run.stdout) == (1, "")
    assert message in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("[!.]*")} == before


@pytest.mark.parametrize(
    "line", ["forget m.kin C0001", *(f"predict m.kin past.csv -o out.{end}" for end in ("csv", "xlsx", "parquet"))]
)
def test_a_full_disk_leaves_the_files_whole(nearkin, line, tmp_path):
    nearkin("predict m.kin past.csv")  # so that nothing is left to compile
    run = nearkin(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert (run.returncode, run.stderr.startswith("Error: Cannot write"), run.stderr.count("\n")) == (1, True, 1)
    assert len(load(tmp_path / "m.kin")) == 500
    assert not [*tmp_path.glob("out*"), *tmp_path.glob(".*.tmp")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no full device")
def test_a_full_standard_output_is_an_error(nearkin):
    with Path("/dev/full").open("w") as full:
        run = nearkin("predict m.kin now.csv", stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr.splitlines()[-1]) == (
        1,
        "Error: cannot write the output: No space left on device.",
    )


def test_commands_that_change_one_file_at_once_all_count(nearkin, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(nearkin, [f"forget m.kin C000{number}" for number in range(1, 5)]))
    assert [run.returncode for run in runs] == [0] * 4
    assert len(load(tmp_path / "m.kin")) == 496


def test_a_terminal_gets_a_table_in_which_text_stays_text(nearkin, write):
    write("id,x\n\x1b[2J[bold]a:smile:,1\nb,2\n", "odd.csv")
    screen, terminal = pty.openpty()
    nearkin("neighbors odd.csv odd.csv -k 1", stdout=terminal, stderr=subprocess.PIPE)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert rb"\x1b[2J[bold]a:smile:" in shown
    assert b"\x1b[2J" not in shown
    assert b"id,rank" not in shown
