"""The public face of memory-based reasoning."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from nearkin import storage
from nearkin.errors import NearkinError, checked_count, listed, notify
from nearkin.fields.field import Field
from nearkin.files import PathLike
from nearkin.memory import answering
from nearkin.memory.answering import Listing, Predicting, Question
from nearkin.memory.evaluation import Evaluation, evaluate
from nearkin.memory.explanation import Explanation, explain, pick_row
from nearkin.memory.history import Addition
from nearkin.memory.intake import first_history, read_addition
from nearkin.memory.model import Model
from nearkin.memory.patterns import describe_inputs
from nearkin.memory.predictions import Request
from nearkin.memory.quality import Quality
from nearkin.memory.questions import Questions
from nearkin.memory.settings import with_settings, write_settings
from nearkin.memory.summary import describe_columns, summarize
from nearkin.memory.training import train
from nearkin.notices import Notices
from nearkin.prose import Prose, html_table
from nearkin.reports import Report
from nearkin.tables import Opening, ReadingOptions, Result, Source, Table
from nearkin.tables.ids import as_ids
from nearkin.tables.regrouping import sampled
from nearkin.tables.writing import Sink, write_table
from nearkin.threads import CHANGING


class Memory:
    """Past cases, ready to answer for new ones. Make one with `Memory.learn` or `nearkin.load`.

    A *table* is a path, or a Polars, pandas or Arrow frame. Results are Polars frames, or pandas frames
    where the table was one. Every method that reads a table takes `separator`, `encoding`, `decimal`,
    `dayfirst`, `missing`, `sheet` and `header`, to settle a file that is ambiguous.

    >>> past = {"age": [27, 51, 52, 33, 45, 24], "left": ["no", "yes", "yes", "no", "yes", "no"]}
    >>> Memory.learn(past, target="left").predict({"age": [30, 48]})["prediction"].to_list()
    ['no', 'yes']
    """

    JOB: ClassVar[str] = "memory"

    def __init__(self, model: Model, origin: storage.Origin | None = None) -> None:
        self._model = model  # replaced in one step, so that a question never sees half a change
        self._origin = origin

    @classmethod
    def learn(
        cls,
        table: Source,
        target: str | None = None,
        *,
        task: str | None = None,
        positive: object = None,
        id: str | None = None,
        time: str | None = None,
        entity: str | None = None,
        ignore: str | Sequence[str] = (),
        fields: Mapping[str, str | Field] | None = None,
        distance: str | None = None,
        combine: str | None = None,
        k: int | None = None,
        adjust: bool | None = None,
        balance: bool | None = None,
        keep: float | None = None,
        sample: int | None = None,
        settings: PathLike | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Self:
        """Remember the rows of a table. Any option left out is chosen from the data.

        Args:
            table: The past cases.
            target: The column to predict. With none, the memory only finds similar rows.
            task: `"class"`, `"number"`, or `"codes"` for several in a row.
            positive: The class that AUC, lift, thresholds and reasons speak of; the rarer of two by default.
            id: The column that names a row.
            time: A column of dates or numbers. Only earlier rows may be neighbors, and the latest judge quality.
            entity: A column that names a customer or a parcel. It is never its own neighbor, and others count once.
            ignore: Columns to leave out.
            fields: How to compare some columns, as in `{"zip": "postcode", "age": fields.Number(weight=2)}`.
            distance: `"learned"`, `"sum"`, `"mean"`, `"euclidean"`, or `"auto"` for the best of those three.
            combine: `"kernel"`, `"ridge"`, `"equal"`, `"inverse"`, `"similarity"` or `"median"`.
            k: The number of neighbors.
            adjust: Whether to adjust each neighbor's amount for how it differs, as is done by default.
            balance: Keep as many rows of each class. Probabilities stay true to the whole history.
            keep: Shrink the memory to this many rows (an int) or this share (a float).
            sample: Read only so many rows, drawn at random, of a table that is too large to hold.
            settings: A TOML file of these options, as `write_settings` makes. Those given here come first.
        """
        if not isinstance(fields, Mapping | None):
            raise NearkinError('fields gives a kind for each name, as in {"zip": "postcode"}.')
        given = {"target": target, "task": task, "positive": positive, "id": id, "time": time, "entity": entity}
        given |= {"ignore": listed(ignore), "fields": dict(fields or {}), "distance": distance, "combine": combine}
        given |= {"k": k, "adjust": adjust, "balance": balance, "keep": keep}
        brief, wishes, how = with_settings(given | reading, settings)
        opening = Opening(how, brief.named())
        read = (
            opening.table(table) if sample is None else sampled(opening.pieces(table), checked_count("sample", sample))
        )
        history = first_history(read, brief, wishes.distance, how)
        del read  # a large file's text takes more room than learning does
        model = train(history, wishes)
        for warning in model.quality.warnings if model.quality else ():
            notify(warning)
        return cls(model)

    def predict(
        self,
        table: Source,
        *,
        reasons: int = 0,
        neighbors: int = 0,
        threshold: float | None = None,
        top: int | None = None,
        coverage: float | None = None,
        precision: float | None = None,
        carry: str | Sequence[str] = (),
        out: Sink | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """An answer for each row of a table, in its order.

        After the id (or `row`) come `prediction` and, for classes, `confidence`, `p_<class>` and `tied`, or
        for a number `low` and `high`, or for codes their `scores`.
        With no target there is only the `distance` to the nearest past row.
        Then `match` says how near the precedents are, and `note` names anything odd about the row.

        Args:
            reasons: Give so many of the fields that most raise or lower each answer, as `reason_1` and on.
            neighbors: Name so many of the nearest past rows, as `neighbor_1` and on.
            threshold: Predict the positive class, or any code, from this share on.
            top: Give only so many rows: those with the highest probability, estimate or distance.
            coverage: The share of outcomes to fall between `low` and `high`; 0.8 by default.
            precision: Answer only where the classes or codes reach this precision, and mark the rest for `review`.
            carry: Columns of the table to copy into the result.
            out: Write there a batch at a time, and return the number of rows.
        """
        request = Request(reasons, neighbors, threshold, top, coverage, precision)
        return self._ask(Predicting(request, listed(carry)), table, out, reading)

    def neighbors(
        self,
        table: Source,
        k: int | None = None,
        *,
        by_field: bool = False,
        carry: str | Sequence[str] = (),
        out: Sink | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """The most similar past rows for each row of a table, nearest first.

        The columns are the id (or `row`), `rank`, `neighbor`, `distance`, `weight`, `outcome` and, for a
        number, `adjusted`.

        Args:
            k: List exactly so many, cutting a tie by id or else by content, with weights that sum to 1.
                With none, list every row that had a say in `predict`, with the weight that it had.
                The `base_rates` had the rest.
            by_field: Add each field's part of the distance, as `d_<field>`, and of any adjustment, as
                `adjust_<field>`. A place also gives `km_<field>`.
            carry: Columns of the table to copy into the result.
            out: Write there a batch at a time, and return the number of rows.
        """
        return self._ask(Listing(k, by_field, listed(carry)), table, out, reading)

    def explain(
        self,
        table: Source,
        id: object = None,
        row: int | None = None,
        *,
        peers: int = 0,
        **reading: Unpack[ReadingOptions],
    ) -> Explanation:
        """Why one row of a table, named by its `id` or its `row` from 0, gets its answer.

        Args:
            peers: Set so many of the nearest cases beside it, as well as the closest on each side.
        """
        model = self._model
        questions = Questions.read(_open(table, model, reading), model)
        return explain(questions, pick_row(questions, id, row), peers and checked_count("peers", peers))

    def evaluate(self, test: Source, **reading: Unpack[ReadingOptions]) -> Evaluation:
        """How good the answers are on a table that has the outcomes."""
        model = self._model
        return evaluate(model, _open(test, model, reading))

    def report(
        self,
        path: PathLike | None = None,
        *,
        test: Source | None = None,
        cases: Source | None = None,
        ids: object | Iterable[object] = None,
        rows: int | Iterable[int] | None = None,
        hide: str | Sequence[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> Report:
        """A page on how good the answers are and what drives them, written to any `path`.

        Args:
            test: Rows with outcomes to judge on, in place of those held out while learning.
            cases: Rows to explain beside their neighbors. With none, the page shows no past row.
            ids, rows: Choose among the cases, by id or by number from 0.
            hide: Columns to leave out of the page, name and values.
        """
        from nearkin.memory.report import Contents, report  # its libraries take a while to import

        model = self._model
        test, cases = (None if table is None else _open(table, model, reading) for table in (test, cases))
        return report(model, Contents(test, cases, listed(ids), listed(rows), listed(hide))).saved(path)

    def add(self, table: Source | Addition, *others: Source | Addition, **reading: Unpack[ReadingOptions]) -> int:
        """Remember further rows, which count at once, and return how many. What was learned stays.

        A call takes time in proportion to the whole memory, so give several tables in one. If the memory already has
        all the rows, by id and fields, they are refused, unless they come from `check`.
        """
        with CHANGING:
            old = self._model
            additions = [
                one if isinstance(one, Addition) else read_addition(old.history, _open(one, old, reading))
                for one in (table, *others)
            ]
            self._model = old.extended(old.history.extended(additions), is_checked=isinstance(table, Addition))
            return len(self) - len(old.history)

    def check(self, table: Source, **reading: Unpack[ReadingOptions]) -> Addition:
        """Read rows for a later `add`, and refuse any that it would leave out or take in part."""
        model = self._model
        return read_addition(model.history, _open(table, model, reading), is_strict=True)

    def forget(self, ids: object | Iterable[object], *, if_there: bool = False) -> int:
        """Remove every row with one of these ids (or row numbers, with no id column), and return how many.

        Values that only those rows held go with them. What was learned stays as it is.

        Args:
            if_there: Only note an id that the memory lacks, which is otherwise an error.
        """
        with CHANGING:
            old = self._model
            self._model = old.lessened(old.history.without(as_ids(ids), if_there=if_there))
            return len(old.history) - len(self)

    def warm(self) -> None:
        """Do now what the first question would otherwise wait for: compile, and build the search tree."""
        reasoner = self._model.reasoner
        reasoner.answer(reasoner.queries(self._model.history.coordinates(np.zeros(1, np.int64)), None, {}))

    def save(self, path: PathLike) -> None:
        """Write a `.kin` file, which `nearkin.load` opens. On any failure the old file stays whole."""
        self._origin = storage.write(path, self.contents(), self._origin)

    def write_settings(self, path: PathLike) -> None:
        """Write each column's role and kind, and the options given, as a TOML file to edit and pass to `learn`."""
        write_settings(self._model, path)

    def contents(self) -> storage.Contents:
        """What its file holds. Users call `save`."""
        model = self._model
        return storage.Contents(self.JOB, model.settings(), {"history": model.history.stored_rows()})

    @classmethod
    def restore(cls, contents: storage.Contents, origin: storage.Origin) -> Self:
        """The memory in a file's contents. Users call `nearkin.load`."""
        return cls(Model.restore(contents.settings, contents.tables["history"]), origin)

    @property
    def model(self) -> Model:
        """All that it knows, for the service and the cluster. Users need none of it."""
        return self._model

    @property
    def fields(self) -> pl.DataFrame:
        """Each column's `name`, `kind`, `weight` and `treatment`, or why it was `set_aside`."""
        return describe_columns(self._model)

    @property
    def inputs(self) -> pl.DataFrame:
        """Each column that a question reads: its `name`, `kind`, `usual` value and commonest `choices`."""
        return describe_inputs(self._model.history)

    @property
    def quality(self) -> Quality:
        """How good the answers are, as estimated while learning."""
        if self._model.quality is None:
            raise NearkinError("This memory has no target, so it has no quality. Learn again with --target.")
        return self._model.quality

    @property
    def base_rates(self) -> dict[str, float]:
        """Each class's share of the history; empty for a number."""
        model = self._model
        classes = model.history.classes
        return dict(zip(classes, model.reasoner.base_rates.tolist(), strict=True)) if classes else {}

    @property
    def target(self) -> str | None:
        """The column that is predicted."""
        target = self._model.history.target
        return target.name if target else None

    @property
    def task(self) -> str | None:
        """`"class"`, `"number"` or `"codes"`."""
        target = self._model.history.target
        return target.task if target else None

    @property
    def id(self) -> str | None:
        """The column that names a row."""
        return self._model.history.id

    @property
    def k(self) -> int:
        """The number of neighbors."""
        return self._model.method.k

    @property
    def distance(self) -> str:
        """How the fields' distances add up."""
        return self._model.method.distance

    @property
    def combine(self) -> str:
        """How the neighbors' outcomes become an answer."""
        return self._model.method.combine

    def __len__(self) -> int:
        return len(self._model.history)

    def summary(self) -> Prose:
        """A few lines on the rows, the method and the quality."""
        return Prose(summarize(self._model))

    def __str__(self) -> str:
        return str(self.summary())

    def __repr__(self) -> str:
        return f"<Memory: {'; '.join(self.summary().sentences[:2])}>"

    def _repr_html_(self) -> str:
        warnings = self._model.quality.warnings if self._model.quality else []
        fields = self.fields.with_columns(pl.col("weight").round_sig_figs(3))
        return Prose([*self.summary().sentences, *warnings])._repr_html_() + html_table(fields.columns, fields.rows())

    def _ask(self, question: Question, source: Source, out: Sink | None, reading: ReadingOptions) -> Result:
        model = self._model
        question.check_against(model)
        if out is not None:
            batches = answering.batches(model, question, model.history.opening(reading).pieces(source))
            return write_table(Notices().among(answering.frames(batches, question.top)), out)
        frame, rows, _ = question.answer(question.read(model, table := _open(source, model, reading)))
        return table.answer(frame, slice(None) if rows is None and isinstance(question, Predicting) else rows)


def _open(source: Source, model: Model, options: ReadingOptions) -> Table:
    return model.history.opening(options).table(source)
