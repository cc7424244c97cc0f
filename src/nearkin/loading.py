"""Open a `.kin` file as whatever it holds."""

from nearkin import storage
from nearkin.errors import NearkinError, quote
from nearkin.files import PathLike
from nearkin.memory import Memory


def load(path: PathLike) -> Memory:
    """Open a file that `save` wrote. It is data only, so opening it runs no code."""
    contents, origin = storage.read(path)
    if contents.job != Memory.JOB:
        raise NearkinError(f"{path} holds {quote(contents.job)}, which only a newer nearkin can open. Upgrade it.")
    with storage.refusing_damage(path):
        return Memory.restore(contents, origin)
