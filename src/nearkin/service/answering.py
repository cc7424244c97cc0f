"""Where the library's work runs, and how its result becomes a response.

Threads that each do a millisecond of Python only pass the interpreter's lock around, which halves the requests a
second. So work that is known to be quick runs on the event loop, and only the rest on threads.
"""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl
from fastapi import Response

from nearkin.errors import gathering_notices
from nearkin.service.messages import MOST_LINES
from nearkin.threads import thread_count

QUICK_SECONDS = 0.01
FEW_ROWS, FEW_CHARACTERS = 20, 20_000


class Desk:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(thread_count() + 1, thread_name_prefix="nearkin-answers")
        self._quick = set[str]()  # the kinds of work whose last few rows were

    async def noted[Outcome](
        self, kind: str, work: Callable[[], Outcome], rows: Sequence[object] = ()
    ) -> tuple[Outcome, list[str]]:
        """Do some work, and gather its notices."""
        is_small = len(rows) <= FEW_ROWS and len(str(rows)) <= FEW_CHARACTERS

        def timed() -> tuple[Outcome, list[str]]:
            began = time.thread_time()
            with gathering_notices(MOST_LINES) as notes:
                outcome = work()
            if is_small:
                (self._quick.add if time.thread_time() - began < QUICK_SECONDS else self._quick.discard)(kind)
            return outcome, list(dict.fromkeys(notes))

        if is_small and kind in self._quick:
            return timed()
        return await asyncio.wrap_future(self._threads.submit(timed))

    async def answer(
        self, kind: str, ask: Callable[[], pl.DataFrame | list[dict[str, Any]]], rows: Sequence[object] = ()
    ) -> Response:
        def written() -> str:
            found = ask()
            return found.write_json() if isinstance(found, pl.DataFrame) else json.dumps(found)

        text, notes = await self.noted(kind, written, rows)
        rest = f',"notes":{json.dumps(notes)}' if notes else ""
        return Response(f'{{"rows":{text}{rest}}}', media_type="application/json")
