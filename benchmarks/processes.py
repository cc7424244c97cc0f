"""`nearkin predict` from raw files, learning included, beside an untuned scikit-learn script, as whole processes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import MOST_TRAINING_ROWS, index, left_out, split
from benchmarks.measure import duration, geometric_mean, heading, row, timed, verdict

SCRIPT = Path(__file__).with_name("peer_script.py")
RUNS = 7


def in_turns(*commands):
    """The best time of each, and the lines that it printed."""
    runs = [
        [
            timed(lambda one=one: subprocess.run([sys.executable, *one], capture_output=True, check=True), most=1)
            for one in commands
        ]
        for _ in range(RUNS)
    ]
    return [(min(seconds for seconds, _ in own), own[-1][1].stdout.count(b"\n")) for own in zip(*runs, strict=True)]


def main():
    heading(
        f"From raw files, on {MOST_TRAINING_ROWS:,} rows", "table", "rows asked", "nearkin", "scikit-learn", "ratio"
    )
    ratios, scripts = [], []
    with tempfile.TemporaryDirectory() as folder:
        past, now = Path(folder, "past.csv"), Path(folder, "now.csv")
        for name, entry in (index("tables") | index("fresh_tables")).items():
            if entry["rows"] < MOST_TRAINING_ROWS:
                continue
            rows = pl.concat(split(pl.read_csv(entry["path"], infer_schema=False).drop(left_out(entry))))
            rows.head(MOST_TRAINING_ROWS).write_csv(past)
            (asked := rows.slice(MOST_TRAINING_ROWS, 5000).drop(entry["target"])).write_csv(now)
            ours = "-m", "nearkin", "predict", past, now, "--target", entry["target"]
            (seconds, lines), (its_seconds, its_lines) = in_turns(ours, (SCRIPT, past, now, entry["target"]))
            assert lines == its_lines == len(asked) + 1
            ratios.append(its_seconds / seconds)
            scripts.append(its_seconds)
            row(name, f"{len(asked):,}", duration(seconds), duration(its_seconds), f"{ratios[-1]:.2f}x")
    verdict("Geometric mean", f"{geometric_mean(ratios):.2f}x", "1x", geometric_mean(ratios) >= 1)
    verdict("The least", f"{min(ratios):.2f}x", "1x", min(ratios) >= 1)
    seconds = in_turns(("-m", "nearkin", "--help"))[0][0]
    verdict(
        "--help, over the quickest script",
        f"{duration(seconds)}, {seconds / min(scripts):.2f}",
        "0.25",
        seconds < min(scripts) / 4,
    )


if __name__ == "__main__":
    main()
