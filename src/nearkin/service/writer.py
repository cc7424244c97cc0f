"""The one thread that changes the model. Writes that arrive while it is busy are then taken in one step."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from nearkin.errors import gathering_notices
from nearkin.service.answering import Desk
from nearkin.service.changes import Rows
from nearkin.service.journal import UnavailableError
from nearkin.service.keeper import Keeper, Request
from nearkin.service.messages import Forgotten, Written

RETRY = "Rows that an earlier request had brought were taken for a retry. "
RETRY += "A new one needs an id of its own or, with no ids, a new Idempotency-Key."


class Writer:
    def __init__(self, keeper: Keeper, desk: Desk) -> None:
        self.keeper, self._desk = keeper, desk
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="nearkin-writer")
        self._waiting = deque[tuple[Request, Future[int]]]()

    async def write(self, rows: Rows, key: str | None) -> Written:
        request, notes = await self._desk.noted("read", lambda: self.keeper.read(rows, key), rows)
        self._waiting.append((request, outcome := Future[int]()))
        self._thread.submit(self._take_waiting)
        added = await asyncio.wrap_future(outcome)
        notes += [RETRY] * (added < len(rows))
        return Written(added=added, repeated=len(rows) - added, notes=notes)

    async def forget(self, names: Sequence[object]) -> Forgotten:
        def forget() -> Forgotten:
            with gathering_notices() as notes:
                return Forgotten(forgotten=self.keeper.forget(names), notes=notes)

        return await asyncio.wrap_future(self._thread.submit(forget))

    def close(self) -> None:
        self._thread.shutdown()
        self.keeper.journal.close()

    def _take_waiting(self) -> None:
        group = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if group := [(request, outcome) for request, outcome in group if outcome.set_running_or_notify_cancel()]:
            self._take(group)

    def _take(self, group: Sequence[tuple[Request, Future[int]]]) -> None:
        try:
            counts = self.keeper.write([request for request, _ in group])
        except BaseException as error:  # whatever it is, someone waits to hear of it
            if len(group) > 1 and not isinstance(error, UnavailableError):  # find the request that is at fault
                self._take(group[: len(group) // 2])
                self._take(group[len(group) // 2 :])
                return
            for _, outcome in group:
                outcome.set_exception(error)
        else:
            for (_, outcome), count in zip(group, counts, strict=True):
                outcome.set_result(count)
