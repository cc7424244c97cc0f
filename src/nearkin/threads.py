"""The one thread pool: work goes out in short blocks, which gives progress and a prompt Ctrl-C."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from nearkin.errors import NearkinError, quote

if TYPE_CHECKING:
    from rich.progress import Progress


BLOCK_SECONDS = 0.1  # long enough to hide Python's overhead, short enough to stop at once
FIRST_BLOCK = 2  # units of work, while their cost is unknown
GROWTH = 16  # the most that one block may exceed the one before, in case that one was cheap by luck
PATIENCE_SECONDS = 1.0  # shorter jobs show no progress bar
CHANGING = threading.Lock()  # changes to a model take turns, so that none is lost; questions never wait
_SCREEN = threading.Lock()


def thread_count() -> int:
    """`NEARKIN_THREADS`, or else the number of cores that this process may use."""
    setting = os.environ.get("NEARKIN_THREADS", "").strip()
    if not setting:
        return os.process_cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise NearkinError(f"NEARKIN_THREADS is {quote(setting)}. Set it to a whole number from 1 up.")
    return int(setting)


def run_in_blocks(work: Callable[[int, int], None], units: int, largest: int, label: str) -> None:
    """Call `work(start, stop)` on all threads, for blocks of at most `largest` that cover `range(units)`."""
    if units <= min(FIRST_BLOCK, largest):
        if units:
            work(0, units)
        return
    threads = thread_count()
    job = _Job(work, units, largest, threads)
    helpers = [_pool(threads - 1).submit(copy_context().run, job.run) for _ in range(threads - 1)]
    try:
        with _progress(label, units) as show:
            job.run(show)
    finally:
        job.stop()
        # A helper still queued behind another caller's job has nothing left to do.
        failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure


def map_in_blocks[Part](work: Callable[[int, int], Part], units: int, largest: int, label: str) -> list[Part]:
    """The same for work that returns something: its results in order. With no units, that of one empty block."""
    parts: dict[int, Part] = {}
    run_in_blocks(lambda start, stop: parts.update({start: work(start, stop)}), units, largest, label)
    return [parts[start] for start in sorted(parts)] or [work(0, 0)]


class _Job:
    """Units of work that threads claim, each sizing its next block by the time of its last."""

    def __init__(self, work: Callable[[int, int], None], units: int, largest: int, threads: int) -> None:
        self._work, self._units, self._largest, self._threads = work, units, largest, threads
        self._claimed = 0
        self._lock = threading.Lock()

    def run(self, show: Callable[[int], None] = lambda done: None) -> None:
        size = FIRST_BLOCK
        try:
            while block := self._claim(size):
                began = time.perf_counter()
                self._work(block.start, block.stop)
                seconds = max(time.perf_counter() - began, BLOCK_SECONDS / GROWTH)
                size = max(1, int(len(block) * BLOCK_SECONDS / seconds))
                show(self._claimed)
        finally:
            self.stop()

    def stop(self) -> None:
        with self._lock:
            self._claimed = self._units

    def _claim(self, size: int) -> range:
        with self._lock:
            start = self._claimed
            fair_share = -((start - self._units) // self._threads)
            self._claimed += min(size, self._largest, fair_share)
            return range(start, self._claimed)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="nearkin")


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


class _OneBlasThread(ContextDecorator):
    """Keeps BLAS to the calling thread, for as long as any caller is inside.

    Our matrices are small or already split over our pool, and BLAS's own threads would only spin.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._inside += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.close()


_libraries = cache(ThreadpoolController)
one_blas_thread = _OneBlasThread()


def counting[Part](parts: Iterable[Part], size: Callable[[Part], int]) -> Iterator[Part]:
    """The same parts of a long result, whose rows so far are shown."""
    rows = 0
    with _progress("Rows answered: {done:,}", None) as show:
        for part in parts:
            show(rows := rows + size(part))
            yield part


@contextmanager
def _progress(label: str, units: int | None) -> Iterator[Callable[[int], None]]:
    """A function that reports the units done. A terminal with no bar gets one once the job proves long."""
    began, bars = time.perf_counter(), list["Progress"]()
    watched = threading.current_thread() is threading.main_thread() and sys.stderr and sys.stderr.isatty()

    def show(done: int) -> None:
        if not watched or time.perf_counter() - began < PATIENCE_SECONDS:
            return
        if not bars and _SCREEN.acquire(blocking=False):
            from rich.console import Console
            from rich.progress import Progress

            stack.callback(_SCREEN.release)
            bars.append(
                stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            )
            bars[0].add_task("", total=units)
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done, description=label.format(done=done))

    with ExitStack() as stack:
        yield show
