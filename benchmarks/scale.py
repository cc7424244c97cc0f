"""Scoring more rows than fit in memory, a history of ten million, and what a second worker gains."""

import json
import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.data import made_up_leavers, made_up_order_lines, made_up_ratings
from benchmarks.measure import as_a_process, duration, heading, row, timed, verdict
from nearkin import Baskets, Memory, Recommender, load

MILLION, PART, QUERIES = 1_000_000, 250_000, 100_000


def write_parts(folder, rows, first_seed):
    folder.mkdir()
    for number in range(rows // PART):
        made_up_leavers(PART, first_seed + number).write_parquet(folder / f"part-{number}.parquet")
    return folder


def in_a_process(*arguments):
    """Its time, the peak of its memory in GB, and what it printed."""
    seconds, peak, run = as_a_process(*arguments)
    assert not run.returncode, run.stderr
    return seconds, peak, run.stdout


def learn_and_search(past, saved):
    """It runs in a process of its own."""
    learning, memory = timed(lambda: Memory.learn(past, target="left"), most=1)
    queries = made_up_leavers(QUERIES, seed=0)
    memory.predict(queries.head(1))
    seconds = min(timed(lambda: memory.predict(queries))[0] for _ in range(2))
    memory.save(saved)
    print(json.dumps([learning, seconds, memory.quality.metrics["auc"]]))


def histories(folder):
    heading(f"Learning, and then {QUERIES:,} predictions", "history", "learning", "a prediction", "AUC", "peak")
    costs = []
    made_up_leavers(PART, 1).write_parquet(few := folder / "few.parquet")
    in_a_process("benchmarks.scale", few, folder / "few.kin")  # to compile
    load(folder / "few.kin").warm()
    for millions in 1, 10:
        past = write_parts(folder / f"past-{millions}", millions * MILLION, 1)
        _, peak, printed = in_a_process("benchmarks.scale", past, folder / f"{millions}.kin")
        learning, seconds, auc = json.loads(printed)
        costs.append(seconds)
        row(
            f"{millions} million",
            duration(learning),
            f"{seconds / QUERIES * 1e6:.0f} µs",
            f"{auc:.3f}",
            f"{peak:.2f} GB",
        )
    verdict("Peak at 10 million", f"{peak:.2f} GB", "6 GB", peak < 6)
    verdict("A query at 10 million over 1 million", f"{costs[1] / costs[0]:.2f}x", "3x", costs[1] <= 3 * costs[0])


def streams(folder):
    heading("nearkin predict on one Parquet file, against a million rows", "rows", "time", "peak")
    parts, peaks = write_parts(folder / "now", 20 * MILLION, 100), []
    for millions in 2, 20:
        pl.scan_parquet(parts).head(millions * MILLION).sink_parquet(now := folder / "now.parquet")
        seconds, peak, _ = in_a_process("nearkin", "predict", folder / "1.kin", now, "-o", folder / "scores.parquet")
        scores, asked = (pl.scan_parquet(path) for path in (folder / "scores.parquet", now))
        assert scores.select(pl.len()).collect().item() == millions * MILLION
        assert_frame_equal(scores.tail(1000).collect(), load(folder / "1.kin").predict(asked.tail(1000).collect()))
        peaks.append(peak)
        row(f"{millions} million", duration(seconds), f"{peak:.2f} GB")
    verdict("Peak for 20 million", f"{peaks[1]:.2f} GB", "2 GB", peaks[1] < 2)
    verdict(
        "Over that for 2 million", f"{peaks[1] / peaks[0]:.2f}x", "the same, within a tenth", peaks[1] < 1.1 * peaks[0]
    )


def other_streams(folder):
    heading(
        "The peak of the other verbs that stream, against small models",
        "verb",
        "lines written",
        "peak",
        "lines",
        "peak",
    )
    Memory.learn(made_up_leavers(5000, 1), "left").save(folder / "cases.kin")
    Recommender.learn(made_up_ratings(MILLION, 50_000, 2000)).save(folder / "ratings.kin")
    Baskets.read(made_up_order_lines(20_000, 2000)).save(folder / "baskets.kin")
    now, out = folder / "now.parquet", folder / "lines.parquet"
    verbs = {
        "neighbors": lambda times: (
            made_up_leavers(times * PART, 2),
            ["neighbors", folder / "cases.kin", now, "-k", 5],
        ),
        "recommend": lambda times: (
            pl.DataFrame({"unused": [1]}),
            ["ratings", "recommend", folder / "ratings.kin", "-n", 30 * times],
        ),
        "suggest": lambda times: (
            made_up_order_lines(times * PART, 2000),
            ["baskets", "suggest", folder / "baskets.kin", now],
        ),
    }
    for verb, make in verbs.items():
        cells = []
        for asked, words in map(make, (1, 1, 10)):  # the first compiles
            asked.write_parquet(now)
            peak = in_a_process("nearkin", *words, "-o", out)[1]
            cells += [f"{pl.scan_parquet(out).select(pl.len()).collect().item():,}", f"{peak:.2f} GB"]
        row(verb, *cells[2:])


def workers(folder):
    heading("nearkin predict on 4 million rows in 16 parts, as whole commands", "how", "time")
    parts, times = write_parts(folder / "some", 4 * MILLION, 100), []
    for count in 0, 1, 2:
        os.environ["NEARKIN_THREADS"], options = str(count or 1), ["--cluster", "local"] * bool(count)
        times.append(
            in_a_process("nearkin", "predict", folder / "1.kin", parts, "-o", folder / f"by-{count}", *options)[0]
        )
        assert_frame_equal(*(pl.read_parquet(folder / f"by-{one}") for one in (count, 0)))
        row(["one thread, no cluster", "one worker", "two workers"][count], duration(times[-1]))
    verdict("Two workers over one", f"{times[1] / times[2]:.2f}x", "1.6x", times[1] >= 1.6 * times[2])


def overheads(folder):
    heading(
        "nearkin predict on few rows, as whole commands with two cores",
        "rows",
        "no cluster",
        "two workers",
        "two shards",
    )
    os.environ["NEARKIN_THREADS"] = "2"
    ways = [], ["--cluster", "local"], ["--cluster", "local", "--history", folder / "past-1"]
    for rows in 100, 20_000:
        made_up_leavers(rows, 100).write_parquet(now := folder / "few.parquet")
        outs = [folder / f"few-{number}.parquet" for number in range(len(ways))]
        times = [
            in_a_process("nearkin", "predict", folder / "1.kin", now, "-o", *pair)[0]
            for pair in ((out, *way) for out, way in zip(outs, ways, strict=True))
        ]
        for out in outs[1:]:
            assert_frame_equal(pl.read_parquet(out), pl.read_parquet(outs[0]))
        row(f"{rows:,}", *map(duration, times))


def main():
    with tempfile.TemporaryDirectory() as name:
        for step in histories, streams, other_streams, workers, overheads:
            step(Path(name))


if __name__ == "__main__":
    learn_and_search(*sys.argv[1:]) if sys.argv[1:] else main()
