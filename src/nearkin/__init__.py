"""Answers from similar past cases, with the cases to show for it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.errors import NearkinError, NearkinWarning

if TYPE_CHECKING:
    from nearkin import fields
    from nearkin.baskets import Baskets
    from nearkin.loading import load
    from nearkin.memory import Memory
    from nearkin.ratings import Recommender

__all__ = ["Baskets", "Memory", "NearkinError", "NearkinWarning", "Recommender", "fields", "load"]

_HOMES = {
    "Baskets": "nearkin.baskets",
    "Memory": "nearkin.memory",
    "Recommender": "nearkin.ratings",
    "load": "nearkin.loading",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `nearkin --help` does not wait for Polars and Numba."""
    if name in ("fields", "cluster"):
        return import_module(f"nearkin.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("nearkin")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
