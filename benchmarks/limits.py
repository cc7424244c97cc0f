"""Input past each stated limit, and some hostile input, as whole commands under a cap on memory and time."""

import gzip
import resource
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl
import xlsxwriter

from benchmarks import shapes
from benchmarks.measure import as_a_process, duration, heading, row, verdict

CAP_BYTES, CAP_SECONDS = 4 * 10**9, 60


def write_inputs():
    count = pl.int_range(20_000)
    plain = pl.select(x=count % 97 + 0.5, y=count % 2, kind="k" + (count % 2001).cast(pl.String))
    plain.write_csv("plain.csv")
    plain.head(50).write_csv("few.csv")
    Path("late.csv").write_text("title\n" * 100 + plain.write_csv())
    Path("wide.csv").write_text(
        "".join(",".join(f"{cell}{n}" for n in range(20_001)) + "\n" for cell in ("x", "", "1"))
    )
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1,0\n" * 2**24) * 129)
    Path("deep.jsonl").write_text('{"x": ' + "[" * 100_000 + "]" * 100_000 + ', "y": 1}\n')
    Path("deep.toml").write_text("k = " + "[" * 100_000 + "]" * 100_000)
    with xlsxwriter.Workbook("corner.xlsx") as book:
        sheet = book.add_worksheet()
        for line, cells in enumerate([plain.columns, *plain.head(50).rows()]):
            sheet.write_row(line, 0, cells)
        sheet.write(1_048_575, 16_383, "stray")
    shapes.ratings(100_000, 20_000, 10_000).write_csv("ratings.csv")
    shapes.half_bought(100, 200).write_csv("dense.csv")
    pl.select(order=count, item=count % 600, note=count, group=count % 600, customer=count % 9).write_csv("orders.csv")


CASES = {
    "100 rows above the header": "learn late.csv --target y",
    "20,001 columns": "learn wide.csv",
    "8.1 GB, unpacked": "learn bomb.csv.gz --target y",
    "a lookup of 2,001 values": "learn plain.csv --field kind=lookup,table=pairs.csv",
    "2,001 classes": "learn plain.csv --target kind",
    "k of 201 under the ridge": "learn plain.csv --target y --combine ridge -k 201",
    "21 reasons": "ratings recommend ratings.csv 1 --reasons 21",
    "21 cases in a report": "report few.csv --target y --cases few.csv",
    "billions of itemsets": "baskets itemsets dense.csv --min-count 2",
    "billions of rules": "baskets rules dense.csv --min-count 2 --keep all",
    "20,000 values of a virtual column": "baskets rules orders.csv --virtual note",
    "600 groups for customers": "baskets customers orders.csv --groups group",
    "2 million rows in a sheet": "neighbors plain.csv plain.csv -k 100 -o out.xlsx",
    "JSON nested 100,000 deep": "learn deep.jsonl --target y",
    "settings nested as deep": "learn few.csv --settings deep.toml",
    "a cell in a sheet's last corner": "learn corner.xlsx --target y",
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def refusal(words):
    """Its time, its peak, and its message, or None if it was not refused in order."""
    seconds, peak, run = as_a_process("nearkin", *words.split(), preexec_fn=capped)
    is_refused = run.returncode == 1 and "Traceback" not in run.stderr and "too little memory" not in run.stderr
    return seconds, peak, run.stderr.splitlines()[-1] if is_refused else None


def main():
    heading(f"Under {CAP_BYTES / 1e9:.0f} GB and {CAP_SECONDS} s", "input", "time", "peak", "message")
    faults = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        pl.DataFrame({"from": [f"k{n}" for n in range(2001)], "to": "k0", "distance": 1}).write_csv("pairs.csv")
        for name, words in CASES.items():
            seconds, peak, message = refusal(words)
            row(name, duration(seconds), f"{peak:.2f} GB", message or "NOT REFUSED")
            faults += message is None
    verdict("Not refused", faults, "0", not faults)


if __name__ == "__main__":
    main()
