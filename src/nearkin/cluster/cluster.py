"""The public face of the cluster."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import fields
from typing import Any

from nearkin.baskets.forms import Form
from nearkin.cluster import mining, sharding, spreading
from nearkin.cluster.mining import SpreadBaskets
from nearkin.cluster.spreading import Task
from nearkin.cluster.workers import LOCAL, Saved, Workers, is_dask_frame
from nearkin.errors import NearkinError, check_choice, listed
from nearkin.memory import Memory, answering
from nearkin.memory.answering import Listing, Predicting, Question
from nearkin.memory.model import Model
from nearkin.memory.predictions import Request
from nearkin.ratings import Recommender
from nearkin.tables import Opening, Reading, Result, Source
from nearkin.tables.ids import as_ids
from nearkin.tables.joining import stacked
from nearkin.tables.writing import Sink, is_folder, write_table


class Cluster(AbstractContextManager["Cluster"]):
    """Dask's workers: `"local"` starts one for each core, and a scheduler's address or a `Client` joins others.

    The methods take the options of those they are named after. A `model` is a `.kin` file, or what one would hold.
    A table may also be a Dask DataFrame. Workers must see files under the same paths as this program.
    With `out` a result is written there and its rows are counted; a folder is written by the workers themselves.
    """

    def __init__(self, address: Any = LOCAL) -> None:
        self._workers = Workers(address)

    def predict(
        self, model: Any, table: Source, *, out: Sink | None = None, history: Source = None, **options: Any
    ) -> Result:
        """With a `history`, its rows take the place of the model's own, in a shard on each worker."""
        request = Request(**{one.name: options.pop(one.name) for one in fields(Request) if one.name in options})
        return self._ask(model, Predicting(request, listed(options.pop("carry", ()))), table, out, history, options)

    def neighbors(
        self,
        model: Any,
        table: Source,
        k: int | None = None,
        *,
        out: Sink | None = None,
        history: Source = None,
        by_field: bool = False,
        carry: str | Sequence[str] = (),
        **reading: Any,
    ) -> Result:
        return self._ask(model, Listing(k, by_field, listed(carry)), table, out, history, reading)

    def recommend(
        self, model: Any, n: int = 10, *, users: Any = None, out: Sink | None = None, **options: Any
    ) -> Result:
        with self._workers.saving(model) as saved:
            people = self._workers.ask(_people, saved, None if users is None else as_ids(users))
            return self._deliver(spreading.people(self._workers, saved, people, options | {"n": n}), out, None)

    def baskets(
        self,
        table: Source,
        order: Any = None,
        item: Any = None,
        *,
        customer: Any = None,
        time: Any = None,
        quantity: Any = None,
        price: Any = None,
        form: str | None = None,
        by: str = "order",
        groups: None = None,
        virtual: str | Sequence[str] = (),
        **reading: Any,
    ) -> SpreadBaskets:
        """As `Baskets.read`. An order's lines may lie in any parts."""
        check_choice("by", by, ("order", "customer"))
        if groups is not None:
            raise NearkinError("groups do not go with a cluster. Name a column of groups as the item.")
        shape = Form(form, tuple(listed(order)), item, customer, time, quantity, price, tuple(listed(virtual)))
        opening = shape.opening(Reading.of(reading))  # type: ignore[arg-type]
        return mining.read(self._workers, table, opening, shape, listed(virtual), by == "customer")

    def close(self) -> None:
        """Leave the cluster, and stop it if it is a local one."""
        self._workers.close()

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _ask(
        self, model: Any, question: Question, table: Source, out: Sink | None, history: Source, reading: Any
    ) -> Result:
        with self._workers.saving(model) as saved:
            opening = self._workers.ask(_opening, saved, question, reading)
            if history is None:
                tasks = spreading.questions(self._workers, saved, question, table, opening)
            else:
                tasks = sharding.questions(self._workers, saved, question, table, opening, history)
            result = self._deliver(tasks, out, question.top)
        return result.to_pandas() if out is None and (is_dask_frame(table) or hasattr(table, "iloc")) else result

    def _deliver(self, tasks: Iterator[Task], out: Sink | None, top: int | None) -> Result:
        if is_folder(out) and not top:
            return spreading.written_there(self._workers, tasks, out)
        frames = answering.frames(spreading.brought_here(self._workers, tasks), top)
        return stacked(list(frames)) if out is None else write_table(frames, out)


def _opening(saved: Saved, question: Question, reading: Any) -> Opening:
    """A worker checks the question, so that this process need not hold the model too."""
    model: Model = _loaded(saved, Memory).model
    question.check_against(model)
    return model.history.opening(reading)


def _people(saved: Saved, users: Any) -> Any:
    return _loaded(saved, Recommender).people(users)


def _loaded(saved: Saved, kind: type[Memory | Recommender]) -> Any:
    if not isinstance(model := saved.load(), kind):
        raise NearkinError(f"{saved.origin.path} holds {model.JOB}, and this needs {kind.JOB}.")
    return model
