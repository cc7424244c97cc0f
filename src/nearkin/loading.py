"""Open a `.kin` file as whatever it holds."""

from typing import Any

import nearkin
from nearkin import storage
from nearkin.errors import NearkinError, quote
from nearkin.files import PathLike

CLASSES = {"memory": "Memory", "ratings": "Recommender", "baskets": "Baskets"}  # by name, to import only one


def load(path: PathLike) -> Any:
    """Open a file that `save` wrote, as whichever class wrote it. It is data only, so opening it runs no code."""
    contents, origin = storage.read(path)
    with storage.refusing_damage(path):
        if contents.job not in CLASSES:
            raise NearkinError(f"{path} holds {quote(contents.job)}, which only a newer nearkin can open. Upgrade it.")
        return getattr(nearkin, CLASSES[contents.job]).restore(contents, origin)
