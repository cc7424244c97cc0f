"""The public face of collaborative filtering."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, Unpack

import polars as pl

from nearkin import storage
from nearkin.errors import NearkinError, checked_count, counted, listed, quote
from nearkin.files import PathLike
from nearkin.notices import Notices
from nearkin.prose import Prose
from nearkin.ratings import listing
from nearkin.ratings.evaluation import Evaluation, evaluate, evaluate_split
from nearkin.ratings.explanation import Explanation, explain
from nearkin.ratings.intake import Rows
from nearkin.ratings.layout import Layout
from nearkin.ratings.listing import Audience
from nearkin.ratings.model import Model, first_ledger, learn
from nearkin.ratings.names import Names
from nearkin.ratings.scale import Scale
from nearkin.ratings.textbook import Formula
from nearkin.reports import Report
from nearkin.tables import Opening, Reading, ReadingOptions, Result, Source
from nearkin.tables.ids import as_ids
from nearkin.tables.table import Column
from nearkin.tables.writing import BATCH_CELLS, Sink, write_table
from nearkin.threads import CHANGING


class Recommender:
    """People's ratings, purchases or plays, ready to say what else they would like.

    Make one with `Recommender.learn` or `nearkin.load`. Results are Polars frames, or pandas frames where the table
    was one. With `names`, each `item` is followed by its `name`.

    >>> bought = {"user": ["Ann", "Ann", "Bo", "Bo", "Cy"], "item": ["tea", "jam", "tea", "jam", "tea"]}
    >>> Recommender.learn(bought).recommend(users=["Cy"])["item"].to_list()
    ['jam']
    """

    JOB: ClassVar[str] = "ratings"

    def __init__(self, model: Model, origin: storage.Origin | None = None, *, is_pandas: bool = False) -> None:
        self._model = model  # replaced in one step, so that a question never sees half a change
        self._origin = origin
        self._is_pandas = is_pandas

    @classmethod
    def learn(
        cls,
        table: Source,
        user: Column = None,
        item: Column = None,
        rating: Column = None,
        *,
        time: Column = None,
        wide: bool | None = None,
        scale: Sequence[float] | None = None,
        names: Source | None = None,
        distance: str | None = None,
        emphasis: str | Sequence[str] = (),
        k: int | None = None,
        within: float | None = None,
        min_overlap: int | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Self:
        """Learn from a table with a row for each rating, or for each person.

        Args:
            user, item, rating, time: Columns, by name or by number from 1. Those left out are recognized, unless
                given as False. Naming `user` and `item` but no `rating` means purchases or plays.
            wide: Whether the table has a row for each person and a column for each item.
            scale: The lowest and highest rating. Any other is then refused.
            names: A table of items and their names, or a dictionary.
            distance: `"euclidean"`, `"cosine"` or `"pearson"`, for the textbook method between people.
                The remaining options belong to it.
            emphasis: Count agreement on `"liked"` items for more, or on `"obscure"` ones, or both.
            k: The number of neighbors: 40, unless `within` is given.
            within: The greatest distance of a neighbor.
            min_overlap: The fewest items that a neighbor must share: 5, or as many as anyone does.
        """
        choices = listed(emphasis), k, within, min_overlap
        if distance is None and choices != ([], None, None, None):
            raise NearkinError("emphasis, k, within and min_overlap belong to the textbook method. Give a distance.")
        formula, how = None if distance is None else Formula(distance, *choices), Reading.of(reading)
        layout = Layout(user, item, rating, time, wide)
        source = layout.opening(how).table(table)
        layout = layout.completed(source)
        rows, is_rated = (
            Rows.read(source, layout, needs_time=bool(time)),
            bool(layout.wide) or layout.rating is not None,
        )
        if not len(rows.people):
            raise NearkinError(f"{source.name} has no ratings.")
        if scale is not None and not is_rated:
            raise NearkinError("There is a scale but no column of ratings. Name it with --rating.")
        span, ledger = Scale.of(scale, rows.ratings, rows.where) if is_rated else None, first_ledger(rows, is_rated)
        is_pandas, dayfirst = source.pandas_index is not None, rows.dayfirst
        layout = layout if rows.times is not None else replace(layout, time=None)
        del source, rows  # a large file's text takes more room than learning does
        titles = None if names is None else Names.read(names, str(layout.item), how, ledger.items)
        return cls(Model(learn(ledger, span, formula), layout, how.missing, dayfirst, titles), is_pandas=is_pandas)

    def predict(self, pairs: Source, *, out: Sink | None = None, **reading: Unpack[ReadingOptions]) -> Result:
        """A table's user and item columns, and a `prediction` for each row. With no ratings, that is the score.

        Args:
            out: Write there a batch at a time, and return the number of rows.
        """
        model = self._model
        if out is not None:
            batches = (listing.predictions(model, table) for table in _opening(model, reading).pieces(pairs))
            return write_table(Notices().among(batches), out)
        table = _opening(model, reading).table(pairs)
        return table.answer(listing.predictions(model, table), slice(None))

    def recommend(
        self,
        n: int = 10,
        *,
        users: Any = None,
        profile: Any = None,
        exclude: Any = None,
        among: Any = None,
        reasons: int = 0,
        out: Sink | None = None,
    ) -> Result:
        """The best unseen items for everyone: `user`, `rank`, `item` and `score`.

        Where too few items have a score, the most popular ones follow with a score of 0.

        Args:
            users: Only for these people.
            profile: For someone who is not stored: `{item: rating}`, or with no ratings a list of items.
            exclude: Items to leave out.
            among: The only items to choose from.
            reasons: Name so many of the things that add most to each score, as `reason_1` and on.
            out: Write there a batch at a time, and return the number of rows.
        """
        model, n, reasons = self._model, checked_count("n", n), reasons and checked_count("reasons", reasons)
        audience = Audience.of(model, users, profile)
        if out is None:
            return self._answer(listing.recommendations(model, audience, n, exclude, among, reasons))
        groups = audience.slices(max(BATCH_CELLS // (min(n, model.method.items) * (5 + reasons)), 1))
        return write_table(
            Notices().among(listing.recommendations(model, some, n, exclude, among, reasons) for some in groups), out
        )

    def people(self, users: Any = None) -> pl.Series:
        """The ids of all users; or some ids, each once, as results give them."""
        return self._model.ledger.people.values if users is None else Audience.of(self._model, users, None).ids

    def starters(self, n: int = 20) -> Result:
        """What a newcomer should rate first: each most-rated `item` and its `count`, as they stand now."""
        return self._answer(listing.starters(self._model, checked_count("n", n)))

    def similar_users(self, user: Any = None, n: int = 10, *, profile: Any = None) -> Result:
        """The people most like one: `rank`, `user`, `similarity`, any `distance`, and their `overlap` in items."""
        model = self._model
        return self._answer(
            listing.similar_users(model, Audience.one(model, user, profile).askers, checked_count("n", n))
        )

    def similar_items(self, item: Any, n: int = 10) -> Result:
        """The items most like one: `rank`, `item`, `similarity`, and their `overlap` in people."""
        model = self._model
        return self._answer(listing.similar_items(model, listing.learned_item(model, item), checked_count("n", n)))

    def explain(self, user: Any = None, item: Any = None, *, profile: Any = None) -> Explanation:
        """The rated items and the similar people behind one prediction and score."""
        model = self._model
        if item is None:
            raise NearkinError("Name the item to explain.")
        return explain(model, Audience.one(model, user, profile), listing.learned_item(model, item))

    def evaluate(
        self, test: Source | None = None, *, split: str | None = None, n: int = 10, **reading: Unpack[ReadingOptions]
    ) -> Evaluation:
        """How good the predictions and the lists of `n` items are, beside popularity.

        Args:
            test: Further ratings. With none, a copy learns again without a fifth of its own, and is judged on those.
            split: Which fifth: a `"random"` one, or each person's `"latest"`.
        """
        model, n = self._model, checked_count("n", n)
        if test is None:
            return evaluate_split(model, "random" if split is None else split, n)
        if split is not None:
            raise NearkinError("Give either a table to test on, or a split of the learned ratings.")
        rows = _read(test, model, reading)
        return evaluate(model.method, model.identified(rows), n, str(rows.source))

    def report(
        self,
        path: PathLike | None = None,
        *,
        test: Source | None = None,
        users: Any = None,
        **reading: Unpack[ReadingOptions],
    ) -> Report:
        """A page on the quality, the long tail and some people's lists, written to any `path`.

        Args:
            test: Ratings to judge on, as in `evaluate`.
            users: Whose lists to show. By default those of three people, whom the page does not name.
        """
        from nearkin.ratings.report import LISTED, report  # its libraries take a while to import

        return report(self._model, self.evaluate(test, split=None, n=LISTED, **reading), listed(users)).saved(path)

    def ratings(self, users: Any = None) -> Result:
        """Everyone's `user`, `item` and `rating`, or some people's, as they stand now."""
        return self._answer(listing.ratings(self._model, users))

    def rate(self, user: Any, item: Any, rating: Any = None) -> None:
        """Record one rating, in place of any earlier one, or with no ratings one purchase. It counts at once.

        Lists of equal length record several, in their order.
        """
        is_rated = self._model.method.scale is not None
        if not is_rated and rating is not None:
            raise NearkinError(f"This recommender was learned with no ratings, so it cannot take {quote(rating)}.")
        users, items, ratings = (one if isinstance(one, list) else [one] for one in (user, item, rating))
        if len(users) != len(items) or (is_rated and len(ratings) != len(items)):
            raise NearkinError("Give one user, item and rating, or lists of them that are equally long.")
        self._take(Rows.given(users, items, ratings if is_rated else None))

    def add(self, table: Source, **reading: Unpack[ReadingOptions]) -> int:
        """Record the ratings of a table, all or none, and return how many. They count at once."""
        rows = _read(table, self._model, reading)
        self._take(rows)
        return len(rows.people)

    def forget(self, users: Any, *, if_there: bool = False) -> int:
        """Remove people, and any item that only they had rated. Returns how many ratings went.

        Args:
            if_there: Only note an unknown user, who is otherwise an error.
        """
        ids = as_ids(users)
        with CHANGING:
            old, self._model = self._model, self._model.without(ids, if_there=if_there)
            return len(old.ledger) - len(self)

    def relearn(self) -> None:
        """Learn again from the ratings as they stand now, so that new items join."""
        with CHANGING:
            self._model = self._model.relearned(self._model.ledger)

    def save(self, path: PathLike) -> None:
        """Write a `.kin` file, which `nearkin.load` opens. On any failure the old file stays whole."""
        self._origin = storage.write(path, self.contents(), self._origin)

    def contents(self) -> storage.Contents:
        """What its file holds. Users call `save`."""
        return storage.Contents(self.JOB, *self._model.stored())

    @classmethod
    def restore(cls, contents: storage.Contents, origin: storage.Origin) -> Self:
        """The recommender in a file's contents. Users call `nearkin.load`."""
        return cls(Model.restore(contents.settings, contents.tables), origin)

    @property
    def model(self) -> Model:
        """All that it knows, for the service. Users need none of it."""
        return self._model

    @property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and highest rating, or None for purchases and plays."""
        scale = self._model.method.scale
        return (scale.low, scale.high) if scale else None

    def __len__(self) -> int:
        return len(self._model.ledger)

    def summary(self) -> Prose:
        """A few lines on the ratings, their columns and the method."""
        method, ledger, layout = self._model.method, self._model.ledger, self._model.layout
        what = f"{counted(len(ledger), 'rating')} from {method.scale}" if method.scale else counted(len(ledger), "pair")
        lines = [f"{what}, of {counted(len(ledger.people), 'user')} and {counted(len(ledger.items), 'item')}."]
        lines += [layout.describe(), method.describe()]
        waiting = len(ledger.items) - method.items
        return Prose(lines + [f"{counted(waiting, 'new item')} will join when you learn again."] * bool(waiting))

    def __str__(self) -> str:
        return str(self.summary())

    def __repr__(self) -> str:
        return f"<Recommender: {self.summary().headline.removesuffix('.')}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _take(self, rows: Rows) -> None:
        with CHANGING:
            self._model = self._model.with_rows(rows)

    def _answer(self, frame: pl.DataFrame) -> Result:
        return frame.to_pandas() if self._is_pandas else frame


def _opening(model: Model, options: ReadingOptions) -> Opening:
    reading = Reading.of(options)
    return model.layout.opening(reading if reading.missing is not None else replace(reading, missing=model.missing))


def _read(source: Source, model: Model, options: ReadingOptions) -> Rows:
    table = _opening(model, options).table(source)
    return Rows.read(
        table, model.layout.again(table, model.ledger.items, rated=model.method.scale is not None), model.dayfirst
    )
