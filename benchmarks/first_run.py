"""How long the first run waits for the compiler."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.measure import duration, heading, timed, verdict


def main():
    heading("nearkin demo, as a whole process")
    with tempfile.TemporaryDirectory() as cache:
        command, environment = ([sys.executable, "-m", "nearkin", "demo"], os.environ | {"NUMBA_CACHE_DIR": cache})
        demo = partial(subprocess.run, command, env=environment, capture_output=True, check=True)
        (first, cold), (later, warm) = timed(demo, most=1), timed(demo)
    assert cold.stdout == warm.stdout
    print(f"Later runs: {duration(later)}")
    verdict("First run", duration(first), "15 s", first < 15)


if __name__ == "__main__":
    main()
