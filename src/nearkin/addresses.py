"""Where things are: what an argument names, and the files that belong to a `.kin` file."""

import glob
import os
import re
from pathlib import Path

from nearkin.files import PathLike

OWN_DATABASE, OTHER_DATABASE = "{}.sqlite", "{}.database"  # a service's writes; or a note of where they are
_SCHEME = re.compile(r"[A-Za-z][\w+]+://")


def is_file(given: object) -> bool:
    """Whether an argument that may be a name or a path is the path of a file."""
    return isinstance(given, str | os.PathLike) and os.path.isfile(os.path.expanduser(given))  # noqa: PTH111, PTH113


def is_url(given: object) -> bool:
    """Whether a table's address is that of a database."""
    return isinstance(given, str) and _SCHEME.match(given) is not None


def is_stored(given: object) -> bool:
    """Whether an argument that may be a name or a table's address is the address."""
    return is_file(given) or is_url(given)


def is_address(given: str) -> bool:
    """The same where it may also be standard input, or a table's parts."""
    return given == "-" or is_stored(given) or next(glob.iglob(os.path.expanduser(given)), None) is not None  # noqa: PTH111, PTH207


def beside(path: PathLike, pattern: str) -> Path:
    """A file that belongs to another, whatever link that is reached by. Its name is the pattern around the other's."""
    final = Path(path).expanduser().resolve()
    return final.with_name(pattern.format(final.name))


def is_beside_writable(path: PathLike) -> bool:
    return os.access(beside(path, "{}").parent, os.W_OK)


def is_saved(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".kin"
