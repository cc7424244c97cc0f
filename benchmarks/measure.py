"""Timing and reporting."""

import resource
import statistics
import sys
import time

BUDGET_SECONDS = 1.0


def timed(call, most=15):
    """The best time of a call over about a second, and its result."""
    times = []
    while sum(times) < BUDGET_SECONDS and len(times) < most:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_gigabytes(usage=None):
    """Of this process, or of one that has ended."""
    return (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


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
