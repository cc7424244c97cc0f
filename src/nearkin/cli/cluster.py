"""What commands do with `--cluster`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from nearkin.cli.output import deliver, tell_written

if TYPE_CHECKING:
    from nearkin.cluster import Cluster


def joined(address: str | None) -> AbstractContextManager[Cluster | None]:
    """Before any learning, so that one that is out of reach shows at once."""
    if address is None:
        return nullcontext()
    from nearkin.cluster import Cluster

    return Cluster(address)


def stream(ask: Callable[..., Any], out: str | None) -> None:
    """Run something that takes an `out`, for which the default is standard output."""
    if out is None:
        ask(out=partial(deliver, out=None))
    else:
        tell_written(ask(out=out), out)
