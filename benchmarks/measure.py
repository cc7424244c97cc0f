"""Timing and reporting."""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

BUDGET_SECONDS = 1.0


def timed(call, most=15):
    """The best time of a call over about a second, and its result."""
    times = []
    while sum(times) < BUDGET_SECONDS and len(times) < most:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_gigabytes(whose=resource.RUSAGE_SELF):
    return resource.getrusage(whose).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def as_a_process(*arguments, **options):
    """A module's time, its peak in GB, and its run. A small process starts it, since a peak is handed down."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, [sys.executable, "-m", *map(str, arguments)], options).result()


def _measured(command, options):
    began = time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True, **options)
    return time.perf_counter() - began, peak_gigabytes(resource.RUSAGE_CHILDREN), run


def geometric_mean(ratios):
    return statistics.geometric_mean(ratios)


def heading(title, *columns):
    print(f"\n## {title}\n")
    if columns:
        row(*columns)
        row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(what, figure, target, is_met):
    print(f"\n{what}: {figure} (target {target}: {'met' if is_met else 'MISSED'})", flush=True)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
