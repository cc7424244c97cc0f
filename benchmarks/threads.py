"""What a second thread gains."""

import os
from functools import partial

from benchmarks.data import made_up_customers
from benchmarks.measure import duration, heading, timed, verdict
from benchmarks.million import QUERIES, ROWS, K, build


def main():
    heading(f"Two threads against one, on {ROWS:,} made-up rows")
    memory, queries = build(made_up_customers(ROWS, seed=1)), made_up_customers(QUERIES, seed=2)
    runs = {"1": [], "2": []}
    for threads in "121212":
        os.environ["NEARKIN_THREADS"] = threads
        runs[threads].append(timed(partial(memory.neighbors, queries, k=K)))
    assert runs["1"][0][1].equals(runs["2"][0][1])
    one, two = (min(seconds for seconds, _ in timings) for timings in runs.values())
    verdict(f"{duration(one)} against {duration(two)}", f"{one / two:.2f}x", "1.7x", one / two >= 1.7)


if __name__ == "__main__":
    main()
