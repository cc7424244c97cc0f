"""The two decorators that compile a function with Numba, and the cache of their machine code.

Compiled code here never allocates: Python makes the arrays and the kernel fills them. That lets Numba
leave out reference counting, which would otherwise dominate small steps and double the time to compile.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache

# Full fastmath would assume that there is no NaN, and NaN is how a blank is written.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is kept on disk where possible."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    if folder := _cache_folder():
        compiled._cache = _Cache(function, folder)
    return cast(Function, compiled)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. Calling it from Python crashes."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))


def compiled_sources() -> list[bytes]:
    """The files whose code or constants can end up inside a kernel."""
    sources = map(Path.read_bytes, Path(__file__).parent.rglob("*.py"))
    return sorted(code for code in sources if b"nearkin.compiled" in code or b"numba" in code)


@cache
def _cache_folder() -> Path | None:
    """A writable folder named for the compiled sources.

    Numba notices a change to a kernel's own file, but not to a step or constant from another.
    """
    digest = hashlib.sha256(b"".join(compiled_sources())).hexdigest()[:16]
    folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("nearkin")) / digest
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own, in our folder."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, and SciPy. That takes longer than most commands."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("nearkin."):
            self.announced = True
            later = (
                "It does so once for each kind of work."
                if _cache_folder()
                else "Set NUMBA_CACHE_DIR to keep the result."
            )
            print(f"nearkin is compiling for this machine, which takes some seconds. {later}", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
