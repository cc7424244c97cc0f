"""Twenty million made-up ratings: the memory to learn them, and the cost of one more."""

import multiprocessing
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.data import made_up_ratings
from benchmarks.measure import duration, heading, peak_gigabytes, row, timed, verdict
from nearkin import Recommender

RATINGS, PEOPLE, ITEMS, ROUNDS = 20_000_000, 200_000, 50_000, 300


def write(path, share):
    """Every item is rated, so that both sizes have the same catalog."""
    frame = made_up_ratings(int(RATINGS * share), int(PEOPLE * share), ITEMS)
    unrated = pl.DataFrame({"item": pl.int_range(ITEMS, dtype=pl.Int32, eager=True)}).join(frame, "item", "anti")
    extra = unrated.select(user=pl.col("item") % int(PEOPLE * share), item="item", rating=pl.lit(3, pl.Float32))
    pl.concat([frame, extra]).write_parquet(path)


def made_elsewhere(share):
    """Another process makes the frame, so that the peak is that of learning."""
    with tempfile.TemporaryDirectory() as folder:
        maker = multiprocessing.get_context("spawn").Process(target=write, args=(Path(folder) / "ratings", share))
        maker.start()
        maker.join()
        return pl.read_parquet(Path(folder) / "ratings")


def one_round(tastes, user):
    began = time.perf_counter()
    tastes.rate(user, user % 500, 5)
    assert len(tastes.recommend(users=[user])) == 10
    return time.perf_counter() - began


def main():
    heading(f"Made-up ratings of {ITEMS:,} items", "ratings", "learning", "ten items for everyone", "peak memory")
    learned = []
    for share in (0.05, 1):
        frame = made_elsewhere(share)
        learning, tastes = timed(partial(Recommender.learn, frame), most=1)
        listing, lists = timed(tastes.recommend, most=1)
        assert len(lists) == 10 * frame["user"].n_unique()
        row(f"{len(tastes):,}", duration(learning), duration(listing), f"{peak_gigabytes():.2f} GB")
        learned.append(tastes)
    verdict("Peak memory of the process, frames included", f"{peak_gigabytes():.2f} GB", "2 GB", peak_gigabytes() < 2)
    for who, first in (("a stored person", 0), ("a new person", PEOPLE)):
        rounds = [[one_round(tastes, first + user) for tastes in learned] for user in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        figure = f"{duration(small)} and {duration(large)}, {large / small:.2f}x"
        verdict(f"rate and recommend for {who}", figure, "2x at most", large <= 2 * small)


if __name__ == "__main__":
    main()
