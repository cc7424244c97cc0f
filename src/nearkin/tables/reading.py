"""The options that settle an ambiguous file. Every command that reads a table takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

from nearkin.errors import NearkinError, quote

_SPELLED_OUT = {"tab": "\t", r"\t": "\t", "space": " "}


class ReadingOptions(TypedDict, total=False):
    """The keywords of `Reading`, as public functions take them."""

    separator: str | None
    encoding: str | None
    decimal: str | None
    dayfirst: bool | None
    missing: str | Sequence[str | float] | None
    sheet: str | int | None
    header: bool | None


@dataclass(frozen=True)
class Reading:
    """How to read a table. What is left as `None` is found from the file."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] | None = None  # replaces the usual ways to write a blank
    sheet: str | int | None = None  # a name, or a number from 1
    header: bool | None = None  # whether the first row names the columns

    @classmethod
    def of(cls, options: ReadingOptions) -> Self:
        if unknown := options.keys() - ReadingOptions.__optional_keys__:
            raise NearkinError(f"There is no option {quote(min(unknown))}.")
        separator, decimal, missing = options.get("separator"), options.get("decimal"), options.get("missing")
        separator = separator and _SPELLED_OUT.get(separator, separator)
        if separator is not None and separator != "::" and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise NearkinError(f'separator cannot be {quote(separator)}. Give one character, "tab", "space" or "::".')
        if decimal not in (None, ".", ","):
            raise NearkinError(f'decimal cannot be {quote(decimal)}. Give "." or ",".')
        for name in ("dayfirst", "header"):
            if options.get(name) not in (None, True, False):
                raise NearkinError(f"{name} cannot be {quote(options.get(name))}. Give true or false.")
        if isinstance(missing, str | int | float):
            missing = [missing]
        markers = None if missing is None else tuple(map(str, missing))
        return cls(**{**options, "separator": separator, "missing": markers})  # type: ignore[arg-type]
