"""A connection to Dask, and the models that its workers load."""

import copy
import logging
import signal
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock, current_thread, main_thread
from typing import Any

import dask
import distributed

from nearkin.addresses import is_file
from nearkin.errors import NearkinError, gathering_notices
from nearkin.files import explained
from nearkin.loading import load
from nearkin.notices import Notices
from nearkin.storage import Origin
from nearkin.threads import thread_count

LOCAL = "local"
WAIT_SECONDS, RETURN_SECONDS = 5, 20
AHEAD = 2  # tasks for each of the workers' threads; their results wait until those before them are taken
ONE_THREAD = dict.fromkeys(("NEARKIN_THREADS", "POLARS_MAX_THREADS"), "1")
LOCAL_SETTINGS = {
    "distributed.worker.memory.pause": False,  # a model cannot be spilled, so a paused worker would never resume
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,  # or each array's pages are fetched anew
}
_LOADING = Lock()


@dataclass(frozen=True)
class Saved:
    """A `.kin` file as it was at the start. Each worker loads it once, and again if it was restarted."""

    origin: Origin

    def load(self) -> Any:
        with _LOADING:
            return _loaded(self.origin)


class Workers:
    def __init__(self, address: Any) -> None:
        self._held, self._notices = ExitStack(), Notices()
        self._is_local = isinstance(address, str) and address == LOCAL
        self._name = address if isinstance(address, str) else "of this client"
        try:
            self._client = self._start() if self._is_local else self._join(address)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._held.close()

    def __len__(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """A future, which as an argument of other work stands for its value."""
        with warnings.catch_warnings():  # data that was scattered instead would be lost with its worker
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(work, *arguments, pure=False)

    def tell(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """A future for `results`."""
        return self.submit(_told, work, *arguments)

    def ask(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self._taken(self.tell(work, *arguments))

    def results(self, futures: Iterable[Any]) -> Iterator[Any]:
        """In order, with their notices passed on. Only a few are drawn from the iterable ahead of time."""
        waiting, ahead = deque[Any](), AHEAD * max(sum(self._client.nthreads().values()), 1)
        try:
            for future in futures:
                waiting.append(future)
                if len(waiting) > ahead:
                    yield self._taken(waiting.popleft())
            while waiting:
                yield self._taken(waiting.popleft())
        finally:
            self._client.cancel(list(waiting))

    def partitions(self, frame: Any) -> Iterator[Any]:
        """Futures of those of a Dask DataFrame."""
        return map(self._client.compute, frame.to_delayed())

    @contextmanager
    def saving(self, model: Any) -> Iterator[Saved]:
        """All workers start to load it at once.

        A model that has no file gets one for the while: here, where a cluster's workers are likely to see it.
        """
        with ExitStack() as stack:
            if hasattr(model, "contents"):
                with explained("write", "the model for the workers"):
                    folder = stack.enter_context(
                        tempfile.TemporaryDirectory(prefix=".nearkin-", dir=None if self._is_local else ".")
                    )
                copy.copy(model).save(model := Path(folder, "model.kin"))
            if not is_file(model):
                raise NearkinError(f"There is no file {model}. Workers load a .kin file by its path.")
            saved = Saved(Origin.of(model, Path(model).expanduser().stat()))
            loads = [
                self._client.submit(_prepare, saved, workers=worker, allow_other_workers=True, pure=False)
                for worker in self._client.nthreads()
            ]
            yield saved
            del loads  # Dask drops work whose future is gone

    def _taken(self, future: Any) -> Any:
        try:
            self._wait_for(future)
            outcome, notices = future.result()
        except distributed.KilledWorker:
            raise NearkinError(
                f"Workers of the cluster {self._name} keep dying, most likely for lack of memory."
            ) from None
        except (distributed.CancelledError, OSError) as error:
            raise NearkinError(f"The cluster {self._name} was lost: {error}") from None
        self._notices.tell(notices)
        return outcome

    def _wait_for(self, future: Any) -> None:
        """Dask would wait for new workers without end."""
        while True:
            with suppress(TimeoutError):
                future.exception(timeout=WAIT_SECONDS)
                return
            try:
                self._client.wait_for_workers(1, RETURN_SECONDS)
            except TimeoutError:
                raise NearkinError(f"The cluster {self._name} has lost all its workers.") from None

    def _start(self) -> Any:
        """On loopback, and with keys of its own, since whoever can reach a scheduler can run code through it."""
        self._held.enter_context(dask.config.set(LOCAL_SETTINGS))
        quiet = {"silence_logs": logging.CRITICAL, "scheduler_kwargs": {"dashboard": False}}
        private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "security": True}
        with _deaf_to_interrupts():
            cluster = distributed.LocalCluster(
                n_workers=thread_count(), threads_per_worker=1, env=ONE_THREAD, **quiet, **private
            )
        return self._held.enter_context(distributed.Client(self._held.enter_context(cluster), set_as_default=False))

    def _join(self, address: Any) -> Any:
        try:
            client = address
            if not isinstance(address, distributed.Client):
                client = self._held.enter_context(
                    distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
                )
        except (OSError, ValueError, TypeError) as error:
            raise NearkinError(
                f'Cannot reach the cluster {self._name}: {error}. Give its scheduler\'s address, or "local".'
            ) from None
        try:
            client.wait_for_workers(1, WAIT_SECONDS)
        except TimeoutError:
            raise NearkinError(f"The cluster {self._name} has no workers.") from None
        for worker, theirs in client.run(version, "nearkin", on_error="return").items():
            if theirs != (ours := version("nearkin")):
                raise NearkinError(f"Install nearkin {ours} on the worker {worker} of the cluster {self._name}.")
        return client


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too. Those that start meanwhile ignore it, and are stopped from here."""
    if current_thread() is not main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def is_dask_frame(source: Any) -> bool:
    return hasattr(source, "to_delayed")


def _prepare(saved: Saved) -> None:
    with suppress(NearkinError):  # the first question reports it
        saved.load()


def _told(work: Callable[..., Any], *arguments: Any) -> tuple[Any, list[str]]:
    with gathering_notices() as notices:
        return work(*arguments), notices


@lru_cache(maxsize=1)
def _loaded(origin: Origin) -> Any:
    with explained("read, on a worker,", origin.path):
        status = origin.path.stat()
    if (status.st_mtime_ns, status.st_size) != origin.stamp[1:]:
        raise NearkinError(
            f"{origin.path} is not on a worker as it was here at the start. Share one folder, and leave it unchanged."
        )
    return load(origin.path)
