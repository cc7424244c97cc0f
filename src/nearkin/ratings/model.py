"""A recommender's whole state, how it changes, and its form in a file."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, counted, notify, quote_some
from nearkin.ragged import tally
from nearkin.ratings.baseline import Baseline
from nearkin.ratings.intake import Rows
from nearkin.ratings.layout import Layout
from nearkin.ratings.learned import Learned
from nearkin.ratings.ledger import Ledger
from nearkin.ratings.method import Method, Seating, links_table, stored_lists
from nearkin.ratings.names import Names
from nearkin.ratings.scale import Scale
from nearkin.ratings.textbook import Formula, Textbook
from nearkin.tables.ids import UNKNOWN, Ids, question_spellings
from nearkin.threads import one_blas_thread


@dataclass(frozen=True, eq=False)
class Model:
    method: Method
    layout: Layout  # of the table that it was learned from
    missing: tuple[str, ...] | None  # how that table wrote a blank
    dayfirst: bool | None  # and its dates
    names: Names | None

    @property
    def ledger(self) -> Ledger:
        return self.method.ledger

    def name_column(self, items: Any) -> dict[str, pl.Series]:
        """The names of items, by their numbers, as a column of a result; or no column."""
        return {"name": self.names.of(self.ledger.items.values[items])} if self.names else {}

    def identify(self, items: pl.Series) -> pl.Series:
        """Results show the names of items, so those can be given in place of ids."""
        return self.names.identify(items, self.ledger.items) if self.names else items

    def identified(self, rows: Rows) -> Rows:
        return replace(rows, items=self.identify(rows.items))

    def relearned(self, ledger: Ledger) -> Self:
        formula = self.method.formula if isinstance(self.method, Textbook) else None
        ledger, scale = ledger.afresh(), self.method.scale
        return replace(self, method=learn(ledger, scale and scale.narrowed(ledger.sorted.weights), formula))

    def with_rows(self, rows: Rows) -> Self:
        old, scale = self.ledger, self.method.scale
        people, items, news = self.identified(rows).numbered(old)
        scale = scale and scale.covering(rows.ratings, rows.where)
        if rows.times is not None and old.times is None:  # the times can only order these among themselves
            news = news.take(rows.times.argsort(kind="stable"))._replace(times=None)
        ledger = old.with_opinions(people, items, news)
        if scale and news.times is not None and (outdated := ledger.contradictions(news)):
            notify(f"Left out {counted(outdated, 'rating')} of {rows.source} that the same person later gave anew.")
        seating = self.method.seating if ledger.sorted is old.sorted else Seating()
        return replace(self, method=replace(self.method, ledger=ledger, scale=scale, seating=seating))

    def without(self, ids: pl.Series, *, if_there: bool) -> Self:
        """Without some people, and the items that only they had rated."""
        people, ledger = self.ledger.people.find(ids), self.ledger.settled()
        if len(unknown := ids.filter(people == UNKNOWN)):
            if not if_there:
                raise NearkinError(f"There is no user {quote_some(unknown)}. Nobody was forgotten.")
            notify(f"There is no user {quote_some(unknown)}.")
        ledger = ledger.where(np.isin(np.arange(len(ledger.people)), people, invert=True).repeat(ledger.sorted.sizes))
        is_kept = ledger.counts[: self.method.items] > 0
        if not is_kept.any():
            raise NearkinError("That would leave no ratings to answer from. Delete the file instead.")
        learned = {} if is_kept.all() else self.method.only(is_kept)
        scale = self.method.scale and self.method.scale.narrowed(ledger.sorted.weights)
        method = replace(self.method, ledger=ledger.without_unused(), scale=scale, seating=Seating(), **learned)
        return replace(self, method=method)

    def stored(self) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
        method, ledger, baseline = self.method, self.ledger.settled(), dict(vars(self.method.baseline))
        times = {} if ledger.times is None else {"time": ledger.times}
        ratings = {"user": ledger.sorted.owners, "item": ledger.sorted.items, "rating": ledger.sorted.weights, **times}
        leans = pl.Series(baseline.pop("item_leans")).extend_constant(None, len(ledger.items) - method.items)
        tables = {
            "users": ledger.people.values.to_frame("id"),
            "items": pl.DataFrame({"id": ledger.items.values, "lean": leans}),
            "ratings": pl.DataFrame(ratings),
            "similar": links_table(method.similar, "similarity"),
        }
        if self.names:
            tables["names"] = pl.DataFrame({"id": self.names.items.values, "name": self.names.names})
        settings = {
            "layout": asdict(self.layout),
            "missing": self.missing,
            "dayfirst": self.dayfirst,
            "baseline": baseline,
        }
        return settings | {"scale": method.scale and asdict(method.scale), **method.settings()}, tables

    @classmethod
    def restore(cls, settings: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Self:
        people, items, ratings = Ids(tables["users"]["id"]), Ids(tables["items"]["id"]), tables["ratings"]
        profiles = stored_lists(ratings, len(people), len(items), np.float64)
        times = ratings["time"].to_numpy() if "time" in ratings else None
        leans = tables["items"]["lean"].drop_nulls().cast(pl.Float64).to_numpy(writable=True)
        method = (Textbook if "formula" in settings else Learned).restore(
            settings,
            ledger=Ledger(people, items, profiles, times, tally(profiles.items, len(items))),
            scale=settings["scale"] and Scale(**settings["scale"]),
            baseline=Baseline(**settings["baseline"], item_leans=leans),
            similar=stored_lists(tables["similar"], len(leans), len(leans), np.float32),
            seating=Seating(),
        )
        names = Names(Ids(tables["names"]["id"]), tables["names"]["name"]) if "names" in tables else None
        return cls(
            method,
            Layout(**settings["layout"]),
            settings["missing"] and tuple(settings["missing"]),
            settings["dayfirst"],
            names,
        )


def first_ledger(rows: Rows, is_rated: bool) -> Ledger:
    ledger = Ledger.of(*rows.numbered())
    question_spellings(ledger.items, rows.source)
    if is_rated and (repeats := len(rows.people) - len(ledger)):
        notify(f"Left out {counted(repeats, 'rating')} of {rows.source} that the same person later gave anew.")
    return ledger


@one_blas_thread
def learn(ledger: Ledger, scale: Scale | None, formula: Formula | None) -> Method:
    return Textbook.learn(ledger, scale, formula) if formula else Learned.learn(ledger, scale)
