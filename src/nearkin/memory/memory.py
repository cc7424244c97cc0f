"""The public face of memory-based reasoning."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from nearkin import storage
from nearkin.arrays import Floats
from nearkin.errors import NearkinError, counted, notify
from nearkin.fields.field import Field
from nearkin.files import PathLike
from nearkin.memory.cases import Cases
from nearkin.memory.distances import Distance, coordinates_of
from nearkin.memory.history import ID, OUTCOME, History
from nearkin.memory.method import Method, Wishes, checked_count
from nearkin.memory.neighbors import nearest_names, neighbor_columns
from nearkin.memory.predictions import prediction_columns
from nearkin.memory.quality import Quality
from nearkin.memory.questions import Questions
from nearkin.memory.reasoner import Reasoner
from nearkin.memory.summary import describe_columns, describe_method
from nearkin.memory.targets import Classes
from nearkin.memory.tuning import tune
from nearkin.search import Index, Points
from nearkin.tables import Reading, ReadingOptions, Result, Source, Table, open_table


class Memory:
    """Past cases, ready to answer for new ones. Make one with `Memory.learn` or `nearkin.load`.

    A *table* is a path, or a Polars, pandas or Arrow frame. Results are Polars frames, or pandas frames
    where the table was one. Every method that reads a table takes `separator`, `encoding`, `decimal`,
    `dayfirst`, `missing` and `sheet`, to settle a file that is ambiguous.

    >>> past = {"age": [27, 51, 52, 33, 45], "left": ["no", "yes", "yes", "no", "yes"]}
    >>> Memory.learn(past, target="left", k=1).predict({"age": [30, 48]})["prediction"].to_list()
    ['no', 'yes']
    """

    JOB: ClassVar[str] = "memory"

    def __init__(
        self, history: History, reasoner: Reasoner, chosen: Sequence[str], quality: Quality | None
    ) -> None:
        self._state = history, reasoner  # replaced in one step, so that a question never sees half a change
        self._chosen, self._quality = tuple(chosen), quality
        self._origin: storage.Origin | None = None

    @classmethod
    def learn(
        cls,
        table: Source,
        target: str | None = None,
        *,
        task: str | None = None,
        positive: object = None,
        id: str | None = None,
        ignore: str | Sequence[str] = (),
        fields: Mapping[str, str | Field] | None = None,
        distance: str | None = None,
        combine: str | None = None,
        k: int | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Self:
        """Remember the rows of a table. Any option left out is chosen from the data.

        Args:
            table: The past cases.
            target: The column to predict. With none, the memory only finds similar rows.
            task: `"class"` or `"number"`.
            positive: The class that AUC and lift speak of; the rarer of two by default.
            id: The column that names a row.
            ignore: Columns to leave out.
            fields: How to compare some columns, as in `{"zip": "category", "age": fields.Number(weight=2)}`.
            distance: `"sum"`, `"mean"`, `"euclidean"`, or `"auto"` for the best of those.
            combine: `"equal"`, `"inverse"` (weights of 1 / (1 + distance)) or `"median"`.
            k: The number of neighbors.
        """
        wishes, ignore, fields = Wishes.checked(distance, combine, k), _listed(ignore), fields or {}
        if target is None and (task is not None or positive is not None or distance == "auto"):
            raise NearkinError(
                'task, positive and distance="auto" need a target. Name the column to predict.'
            )
        named = [str(name) for name in (target, id, *ignore, *fields) if name is not None]
        history = History.read(
            open_table(table, Reading.of(reading), named), target, task, positive, id, ignore, fields
        )
        methods, cases = wishes.methods(history.target, len(history)), _cases(history)
        if history.target is None:
            return cls(history, _reasoner(history, cases, methods[0]), (), None)
        liked = history.target.positive if isinstance(history.target, Classes) else None
        reasoner, quality = tune(cases, history.fields, methods, _classes(history), liked)
        return cls(
            history, reasoner, [name for name, wish in asdict(wishes).items() if wish is None], quality
        )

    def predict(
        self,
        table: Source,
        *,
        neighbors: int = 0,
        carry: str | Sequence[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """An answer for each row of a table, in its order.

        The columns are the id (or `row`) and `prediction`; for classes `confidence`, `p_<class>` and
        `tied`; and a `note` on anything odd about the row.

        Args:
            neighbors: Name so many of the nearest past rows, as `neighbor_1` and on.
            carry: Columns of the table to copy into the result.
        """
        history, reasoner = self._state
        if history.target is None:
            raise NearkinError(
                "This memory has no target, so it only finds neighbors. Learn again with --target."
            )
        questions = Questions.read(_open(table, history, reading), history, reasoner.cases)
        _say_if_short(history, reasoner.method.k)
        columns = prediction_columns(reasoner.answer(questions.coordinates, questions.own), history.target)
        columns.append(questions.notes())
        if neighbors:
            columns += nearest_names(questions, reasoner, checked_count("neighbors", neighbors))
        return questions.table.answer(questions.frame(columns, _listed(carry)), aligned=True)

    def neighbors(
        self,
        table: Source,
        k: int | None = None,
        *,
        by_field: bool = False,
        carry: str | Sequence[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """The most similar past rows for each row of a table, nearest first.

        The columns are the id (or `row`), `rank`, `neighbor`, `distance`, `weight` and `outcome`.

        Args:
            k: List exactly so many, cutting a tie by id or else by content, with weights that sum to 1.
                With none, list every row that had a say in `predict`, with the weight that it had.
            by_field: Add each field's part of the distance, as `d_<field>`.
            carry: Columns of the table to copy into the result.
        """
        history, reasoner = self._state
        k = checked_count("k", k) if k is not None else None if history.target else reasoner.method.k
        questions = Questions.read(_open(table, history, reading), history, reasoner.cases)
        _say_if_short(history, k or reasoner.method.k)
        asked, columns = neighbor_columns(questions, reasoner, k, by_field)
        return questions.table.answer(questions.frame(columns, _listed(carry), asked), aligned=False)

    def add(self, table: Source, **reading: Unpack[ReadingOptions]) -> int:
        """Remember further rows, which count at once, and return how many. Scales and k stay as they are."""
        old, reasoner = self._state
        history = old.with_rows(_open(table, old, reading))
        coordinates = _coordinates(history)
        if np.array_equal(
            coordinates[: len(old)], reasoner.cases.coordinates(np.arange(len(old))), equal_nan=True
        ):
            index = reasoner.index.extended(coordinates[len(old) :])
            self._state = history, _reasoner(history, _cases(history, index.points), reasoner.method, index)
        else:  # a new category has moved the others' codes
            self._state = (
                history,
                _reasoner(history, _cases(history, Points.of(coordinates)), reasoner.method),
            )
        return len(history) - len(old)

    def forget(self, ids: object | Iterable[object]) -> int:
        """Remove every row with one of these ids (or row numbers, with no id column), and return how many.

        Values that only those rows held go with them. Scales and k stay as they are.
        """
        old, reasoner = self._state
        history = old.without(list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids])
        self._state = history, _reasoner(history, _cases(history), reasoner.method)
        return len(old) - len(history)

    def save(self, path: PathLike) -> None:
        """Write a `.kin` file, which `nearkin.load` opens. On any failure the old file stays whole."""
        history, reasoner = self._state
        settings = {
            **history.settings(),
            "method": asdict(reasoner.method),
            "chosen": self._chosen,
            "quality": self._quality and asdict(self._quality),
        }
        contents = storage.Contents(self.JOB, settings, {"history": history.stored_rows()})
        self._origin = storage.write(path, contents, self._origin)

    @classmethod
    def restore(cls, contents: storage.Contents, origin: storage.Origin) -> Self:
        """The memory in a file's contents. Users call `nearkin.load`."""
        settings = contents.settings
        history = History.restore(settings, contents.tables["history"])
        reasoner = _reasoner(history, _cases(history), Method(**settings["method"]))
        memory = cls(
            history, reasoner, settings["chosen"], settings["quality"] and Quality(**settings["quality"])
        )
        memory._origin = origin
        return memory

    @property
    def fields(self) -> pl.DataFrame:
        """Each column's `name`, `kind`, `weight` and `treatment`, or why it was `set_aside`."""
        return describe_columns(self._state[0])

    @property
    def quality(self) -> Quality:
        """How good the answers are, as estimated while learning."""
        if self._quality is None:
            raise NearkinError("This memory has no target, so it has no quality. Learn again with --target.")
        return self._quality

    @property
    def target(self) -> str | None:
        """The column that is predicted."""
        target = self._state[0].target
        return target.name if target else None

    @property
    def task(self) -> str | None:
        """`"class"` or `"number"`."""
        target = self._state[0].target
        return target.task if target else None

    @property
    def id(self) -> str | None:
        """The column that names a row."""
        return self._state[0].id

    @property
    def k(self) -> int:
        """The number of neighbors."""
        return self._state[1].method.k

    @property
    def distance(self) -> str:
        """How the fields' distances add up."""
        return self._state[1].method.distance

    @property
    def combine(self) -> str:
        """How the neighbors' outcomes become an answer."""
        return self._state[1].method.combine

    def __len__(self) -> int:
        return len(self._state[0])

    def summary(self) -> list[str]:
        """A few lines on the rows, the method and the quality."""
        history, reasoner = self._state
        about = (
            f"predicting {history.target.name} ({history.target.describe()})"
            if history.target
            else "with no target"
        )
        lines = [
            f"{counted(len(history), 'row')} of {counted(len(history.fields), 'field')}, {about}",
            describe_method(reasoner.method, self._chosen),
        ]
        return [*lines, str(self._quality)] if self._quality else lines

    def __str__(self) -> str:
        return "\n".join(self.summary())

    def __repr__(self) -> str:
        return f"<Memory: {'; '.join(self.summary()[:2])}>"


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def _open(source: Source, history: History, options: ReadingOptions) -> Table:
    reading = Reading.of(options)
    if reading.missing is None and history.missing is not None:
        reading = replace(reading, missing=history.missing)
    return open_table(source, reading, history.columns)


def _say_if_short(history: History, k: int) -> None:
    if k > len(history):
        notify(
            f"k is {k:,}, but the memory holds only {counted(len(history), 'row')}, so all of them are used."
        )


def _classes(history: History) -> int:
    return len(history.target.labels) if isinstance(history.target, Classes) else 0


def _coordinates(history: History) -> Floats:
    return coordinates_of(history.fields, [history.values(field) for field in history.fields], len(history))


def _cases(history: History, points: Points | None = None) -> Cases:
    outcomes = history.target.outcomes(history.rows[OUTCOME]) if history.target else np.zeros(len(history))
    return Cases(
        points or Points.of(_coordinates(history)), outcomes, None if history.id is None else history.rows[ID]
    )


def _reasoner(history: History, cases: Cases, method: Method, index: Index | None = None) -> Reasoner:
    return Reasoner(cases, Distance(method.distance, history.fields), method, _classes(history), index)
