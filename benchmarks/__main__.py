"""Run the benchmarks: `python -m benchmarks [NAME ...]`. Each checks its answers, then prints ratios."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version

NAMES = (
    "tables",
    "million",
    "threads",
    "one_row",
    "first_run",
    "accuracy",
    "predicting",
    "keeping",
    "kinds",
    "coding",
    "many_texts",
    "ratings",
    "many_ratings",
    "baskets",
    "service",
    "scale",
    "processes",
    "verbs",
    "limits",
)
THREAD_SETTINGS = ("NEARKIN_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
PINS_AN_OLD_BLAS_KERNEL = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def main():
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    environment = {name: value for name, value in os.environ.items() if name not in PINS_AN_OLD_BLAS_KERNEL}
    environment |= dict.fromkeys(THREAD_SETTINGS, "1")
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("nearkin", "scikit-learn", "faiss-cpu", "scipy", "lightgbm")
    )
    print(f"{platform.machine()}, {os.cpu_count()} cores, one thread unless stated; {packages}", flush=True)
    # Each runs in a process of its own, so that thread settings and peak memory are its own.
    runs = [subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=environment) for name in names]
    sys.exit(max(run.returncode for run in runs))


main()
