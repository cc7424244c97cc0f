"""What nearkin tells its user: errors that they can mend, and notices of what it decided for them."""

import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from types import FrameType
from typing import Any, NamedTuple

MOST_QUOTED = 5
LONGEST_QUOTED = 60
MOST_LINES = 100_000_000

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PASSWORD = re.compile(r"(\w://?[^\s:/@]{0,99}:)\S{1,999}(?=@)|([?&;](?:password|pwd)=)[^\s&;#]+", re.IGNORECASE)


class NearkinError(ValueError):
    """A problem with the input or the options. The message names the cause and the mend."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class NearkinWarning(UserWarning):
    """Something was left out or assumed, and the work went on."""


class _Caller(NamedTuple):
    notices: list[str]
    most_lines: int


_CALLER: ContextVar[_Caller | None] = ContextVar("caller", default=None)


@contextmanager
def gathering_notices(most_lines: int = MOST_LINES) -> Iterator[list[str]]:
    """Notices of the work inside go to a list, whatever other threads do. Its results may have a lower limit."""
    token = _CALLER.set(caller := _Caller([], most_lines))
    try:
        yield caller.notices
    finally:
        _CALLER.reset(token)


def notify(message: str) -> None:
    """Issue a `NearkinWarning` that points at the user's own line of code."""
    if caller := _CALLER.get():
        caller.notices.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("nearkin."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NearkinWarning, stacklevel=level)


@contextmanager
def needing(extra: str, subject: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise NearkinError(
            f'{subject} needs {error.name}. Install the extra, as in: pip install ".[{extra}]"'
        ) from error


def quote(value: object) -> str:
    """A user's value as it appears in a message."""
    text = without_passwords(str(value))
    return f'"{text}"' if len(text) <= LONGEST_QUOTED else f'"{text[:LONGEST_QUOTED]}..."'


def quote_some(values: Iterable[object], most: int = MOST_QUOTED) -> str:
    """The first few of a user's values, and how many more there are."""
    values = list(values)
    shown = ", ".join(map(quote, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def without_passwords(text: str) -> str:
    """Of any URL in a text."""
    return _PASSWORD.sub(r"\1\2***", text) if ":/" in text else text


def harmless(text: str) -> str:
    """Text that cannot move the cursor, change colors or reorder a line."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """With a decimal near the ends, where a whole number would say always or never."""
    return f"{share:.1%}" if share < 0.02 or share > 0.98 else f"{share:.0%}"


def listed(names: Any) -> list[Any]:
    """An option that takes one value or several, as a list."""
    return (
        [] if names is None else list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    )


def checked_count(option: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise NearkinError(f"{option} cannot be {quote(value)}. Give a whole number from 1 up.")
    return int(value)


def check_lines(lines: int, mend: str) -> None:
    """Refuse a list of matches that could be too long to hold."""
    if lines > (most := caller.most_lines if (caller := _CALLER.get()) else MOST_LINES):
        raise NearkinError(f"The list could pass {most:,} lines. {mend}")


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that an option does not take."""
    if not isinstance(value, str) or value not in choices:
        raise NearkinError(f"{option} cannot be {quote(value)}. Choose from {', '.join(choices)}.")
