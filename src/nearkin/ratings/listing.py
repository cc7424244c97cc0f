"""From the user's ids to numbers, and from answers back to frames."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Numbers
from nearkin.errors import NearkinError, check_lines, counted, notify, quote, quote_some
from nearkin.ragged import Lists
from nearkin.ratings import answers
from nearkin.ratings.intake import Rows
from nearkin.ratings.method import Askers
from nearkin.ratings.model import Model
from nearkin.ratings.opinions import Opinions
from nearkin.tables import Table
from nearkin.tables.ids import UNKNOWN, Ids, as_ids, as_mapping
from nearkin.tables.labels import as_text

MOST_REASONS = 20


class Audience(NamedTuple):
    """The people asked about, as the user named them."""

    ids: pl.Series
    askers: Askers

    @classmethod
    def of(cls, model: Model, users: Any, profile: Any) -> Audience:
        """Some people, or one who is not stored, or else everyone."""
        method, stored = model.method, model.ledger.people
        if profile is not None:
            if users is not None:
                raise NearkinError("Give either users, who are stored, or the profile of someone who is not.")
            nobody = np.array([UNKNOWN], np.int32)
            return cls(stored.values.clear(1), method.askers(nobody, _read_profile(model, profile)))
        if users is None:
            return cls(stored.values, method.askers(np.arange(len(stored), dtype=np.int32)))
        ids = as_ids(users)
        everyone, people = stored.extended(ids)
        if (people == UNKNOWN).any():
            raise NearkinError("A user's id is blank.")
        people = people[np.sort(np.unique(people, return_index=True)[1])]
        return cls(everyone.values[people], method.askers(np.where(people < len(stored), people, UNKNOWN)))

    @classmethod
    def one(cls, model: Model, user: Any, profile: Any) -> Audience:
        if user is None and profile is None:
            raise NearkinError("Name a user, or give the profile of someone who is not stored.")
        audience = cls.of(model, None if user is None else [user], profile)
        if len(audience.unknown):
            raise NearkinError(f"There is no user {quote(user)}.")
        return audience

    def slices(self, size: int) -> Iterator[Audience]:
        """At least one."""
        people, profiles = self.askers
        for start in range(0, max(len(people), 1), size):
            places = np.arange(start, min(start + size, len(people)))
            yield Audience(self.ids[places], Askers(people[places], profiles.take(places)))

    @property
    def unknown(self) -> pl.Series:
        return self.ids.filter(self.askers.people == UNKNOWN).drop_nulls()


def learned_item(model: Model, item: Any) -> int:
    number = int(model.ledger.items.find(model.identify(as_ids([item])))[0])
    if number == UNKNOWN:
        raise NearkinError(f"Nobody has rated an item {quote(item)}.")
    if number >= model.method.items:
        raise NearkinError(f"The item {quote(item)} is new, and joins when you learn again.")
    return number


def predictions(model: Model, table: Table) -> pl.DataFrame:
    layout, ledger = model.layout.again(table, model.ledger.items, rated=False), model.ledger
    if "prediction" in (layout.user, layout.item):
        raise NearkinError(f'The result would have two columns named "prediction". Rename that of {table.name}.')
    rows = model.identified(Rows.read(table, layout.pairs))
    everyone, everything, (people, items, *_) = rows.numbered(ledger)
    fallback = "the item's average" if model.method.scale else "a score of 0"
    _report(everyone, people[people >= len(ledger.people)], "user", f"not known, and got {fallback}")
    fallback = "the user's average" if model.method.scale else "a score of 0"
    _report(everything, items[items >= model.method.items], "item", f"not learned, and got {fallback}")
    predicted = answers.predict(model.method, np.where(people < len(ledger.people), people, UNKNOWN), items)
    names = [model.names.of(rows.items)] if model.names and "name" not in layout.columns else []
    pair = (table.columns[str(name)] for name in (layout.user, layout.item))
    return pl.DataFrame([*pair, *names, pl.Series("prediction", predicted)])


def recommendations(model: Model, audience: Audience, n: int, exclude: Any, among: Any, reasons: int) -> pl.DataFrame:
    method, askers = model.method, audience.askers
    check_lines(len(askers.people) * min(n, method.items), "Ask for fewer items, or fewer users at a time.")
    if reasons > MOST_REASONS:
        raise NearkinError(f"reasons can be at most {MOST_REASONS}. explain lists them all.")
    allowed = np.ones(method.items, np.bool_) if among is None else _flags(model, among, "among")
    if exclude is not None:
        allowed &= ~_flags(model, exclude, "exclude")
    if len(unknown := audience.unknown):
        notify(f"Gave the most popular items to {counted(len(unknown), 'unknown user')}: {quote_some(unknown)}.")
    best = answers.recommend(method, askers, n, allowed)
    columns = {"user": audience.ids[best.owners], **_ranked(model, best), "score": best.weights}
    return pl.DataFrame(columns | _reasons(model, askers, best, reasons))


def starters(model: Model, n: int) -> pl.DataFrame:
    items = model.ledger.by_popularity[:n]
    return pl.DataFrame({**_items(model, items), "count": model.ledger.counts[items]})


def ratings(model: Model, users: Any) -> pl.DataFrame:
    ledger = model.ledger
    people = np.arange(len(ledger.people), dtype=np.int32) if users is None else ledger.people.find(as_ids(users))
    people = np.unique(people[people != UNKNOWN])
    profiles = ledger.profiles(people)
    columns = {"user": ledger.people.values[people[profiles.owners]], **_items(model, profiles.items)}
    return pl.DataFrame(columns | ({"rating": profiles.weights} if model.method.scale else {}))


def similar_users(model: Model, asker: Askers, n: int) -> pl.DataFrame:
    crowd, (similarities, distances) = model.method.crowd, model.method.closeness(asker)
    seats, overlaps = np.flatnonzero(~np.isnan(similarities)), crowd.overlaps(asker.profiles.items)
    seats = seats[np.lexsort((crowd.people[seats], -overlaps[seats], -similarities[seats].round(6)))[:n]]
    columns = {"rank": np.arange(len(seats)) + 1, "user": model.ledger.people.values[crowd.people[seats]]}
    columns |= {"similarity": similarities[seats]} | ({} if distances is None else {"distance": distances[seats]})
    return pl.DataFrame(columns | {"overlap": overlaps[seats]})


def similar_items(model: Model, item: int, n: int) -> pl.DataFrame:
    span, similar = model.method.similar.span(item), model.method.similar
    nearest = Lists.one(similar.items[span], similar.weights[span].astype(np.float64)).best(n)
    overlaps = model.method.crowd.shared_raters(item, nearest.items)
    return pl.DataFrame({**_ranked(model, nearest), "similarity": nearest.weights, "overlap": overlaps})


def labels(model: Model, items: Numbers) -> pl.Series:
    """Each item's name, or else its id."""
    ids = as_text(model.ledger.items.values[items])
    return model.names.of(ids).fill_null(ids) if model.names else ids


def _items(model: Model, items: Numbers) -> dict[str, Any]:
    return {"item": model.ledger.items.values[items], **model.name_column(items)}


def _ranked(model: Model, lists: Lists) -> dict[str, Any]:
    return {"rank": lists.places + 1, **_items(model, lists.items)}


def _reasons(model: Model, askers: Askers, best: Lists, count: int) -> dict[str, pl.Series]:
    """What adds most to each score: the person's own items or, by the textbook, other people."""
    if not count:
        return {}
    are_people, reasons = model.method.reasons_are_people, model.method.reasons(askers, best, count)
    names = as_text(model.ledger.people.values[reasons.items]) if are_people else labels(model, reasons.items)
    columns, empty = {}, pl.Series(dtype=pl.String).clear(len(best.items))
    for place in range(count):
        is_here = reasons.places == place
        columns[f"reason_{place + 1}"] = empty.clone().scatter(reasons.owners[is_here], names.filter(is_here))
    return columns


def _read_profile(model: Model, profile: Any) -> Lists:
    profile = as_mapping(profile) if model.method.scale else profile
    scale, is_rated = model.method.scale, isinstance(profile, Mapping)
    if scale and not is_rated:
        raise NearkinError('A profile gives a rating for each item, as in {"Alien": 4, "Heat": 2}.')
    given = model.identify(as_ids(profile))
    rows = Rows.given([None] * len(given), given, list(profile.values()) if scale else None)
    if scale:
        scale.covering(rows.ratings, rows.where)
    items = model.ledger.items.find(rows.items)
    is_known = (items != UNKNOWN) & (items < model.method.items)
    if not is_known.all():
        rest = "" if is_known.any() else " Nothing else is known of this person."
        notify(f"The profile has items that were not learned: {quote_some(rows.items.filter(~is_known))}.{rest}")
    return Opinions(np.zeros_like(items), items, rows.ratings).take(is_known).profiles(1, model.method.items)[0]


def _flags(model: Model, given: Any, option: str) -> Flags:
    ids = model.identify(as_ids(given))
    items = model.ledger.items.find(ids)
    is_known = (items != UNKNOWN) & (items < model.method.items)
    if not is_known.all():
        notify(f"{option} has items that were not learned: {quote_some(ids.filter(~is_known))}.")
    return np.isin(np.arange(model.method.items), items[is_known])


def _report(ids: Ids, numbers: Numbers, noun: str, fate: str) -> None:
    if len(distinct := np.unique(numbers)):
        subject = f"{counted(len(distinct), noun)} {'was' if len(distinct) == 1 else 'were'}"
        notify(f"{subject} {fate}: {quote_some(ids.values[distinct])}.")
