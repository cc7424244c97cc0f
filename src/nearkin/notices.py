"""Notices from work that comes in many pieces."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from nearkin.errors import gathering_notices, notify

MOST_ALIKE = 3
_PARTICULARS = re.compile(r'\S*\d\S*|: ".*|\(from row|s\b| ')  # numbers, values, the piece's name, plurals


class Notices:
    """Passes on the notices of many pieces of one table, but only a few of each kind."""

    def __init__(self) -> None:
        self._by_kind: dict[str, set[str]] = {}

    def tell(self, messages: Iterable[str]) -> None:
        for message in messages:
            kind = _PARTICULARS.sub("", message)
            if message not in (told := self._by_kind.setdefault(kind, set())) and len(told) < MOST_ALIKE:
                told.add(message)
                notify(message + " Further notes like this are not shown." * (len(told) == MOST_ALIKE))

    def among[Step](self, steps: Iterable[Step]) -> Iterator[Step]:
        """The same steps, each with its notices told."""
        steps = iter(steps)
        while True:
            with gathering_notices() as messages:
                taken = list(islice(steps, 1))
            self.tell(messages)
            if not taken:
                return
            yield taken.pop()
