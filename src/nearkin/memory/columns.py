"""Decide what each column of a history is for: the id, a field, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from nearkin.errors import NearkinError, quote, quote_some
from nearkin.fields.field import Field
from nearkin.fields.kinds import KINDS, declare
from nearkin.fields.recognition import Looks, is_named_id, recognize, recognize_places
from nearkin.tables import Table
from nearkin.tables.labels import fold_name

LONGEST_ID = 64  # a column of longer texts, all different, is prose and names no row


@dataclass(frozen=True)
class Brief:
    """What the user said about the columns. See `Memory.learn`."""

    target: str | None = None
    task: str | None = None
    positive: object = None
    id: str | None = None
    time: str | None = None
    entity: str | None = None
    ignore: Sequence[str] = ()
    fields: Mapping[str, str | Field] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.target is None and (self.task is not None or self.positive is not None):
            raise NearkinError("task and positive need a target. Name the column to predict.")

    def declared(self) -> dict[str, Field]:
        return {str(name): declare(name, kind) for name, kind in self.fields.items()}

    def named(self) -> list[str]:
        sources = (column for name, kind in self.declared().items() for column in kind.sources(name))
        names = self.target, self.id, self.time, self.entity, *self.ignore, *sources
        return [str(name) for name in names if name is not None]


@dataclass(frozen=True)
class Roles:
    """The columns of a history, under its own spelling of their names."""

    id: str | None
    fields: dict[str, Field]  # sorted by name, so that the order of the columns changes nothing
    set_aside: dict[str, str]  # with the reason


def assign_roles(table: Table, brief: Brief, *, is_learned: bool) -> Roles:
    """Follow the user's word on the columns that they named, and recognize the rest.

    A learned distance also compares rows by their time, since it can find out how much recent ones are worth.
    """
    target, id, time, entity = (
        None if name is None else table.require(name) for name in (brief.target, brief.id, brief.time, brief.entity)
    )
    set_aside = {table.require(name): "ignored" for name in brief.ignore}
    declared = {table.find(name) or name: kind for name, kind in brief.declared().items()}
    read = [table.require(column) for name, kind in declared.items() for column in kind.sources(name)]
    if clash := [name for name in declared if name in table.columns and name not in (*read, *set_aside)]:
        raise NearkinError(f"{quote(clash[0])} is a column of {table.name}. Give the field another name.")
    _refuse_two_roles({"the target": [target], "the id": [id], "a field": read})
    _refuse_two_roles({"the target": [target], "a field": read, "ignored": list(set_aside)})
    _refuse_two_roles({"the target": [target], "the time": [time], "the entity": [entity]})
    consumed = (
        table.require(one) for name, kind in declared.items() if kind.takes_columns for one in kind.sources(name)
    )
    taken = {target, id, *set_aside, *declared, *consumed}
    looks = {name: recognize(table, name) for name in table.columns if name not in taken}
    if is_learned and time in looks:
        looks[time] = Looks.DATE if looks[time] is Looks.DATE else Looks.NUMBER
    places = {name: place for name, place in recognize_places(table, looks).items() if name not in declared}
    in_places = {column for name, place in places.items() for column in place.sources(name)}
    looks = {name: look for name, look in looks.items() if name not in in_places}
    like_ids = sorted(name for name, look in looks.items() if look is Looks.ID)
    looks.pop(entity or "", None)  # it would differ for every neighbor, and its effect would be a leak
    if not is_learned:
        looks.pop(time or "", None)
    declared |= places
    declared |= {name: declare(name, look.value) for name, look in looks.items() if look in KINDS}
    set_aside |= {name: look.value for name, look in looks.items() if look not in KINDS}
    if not declared and Looks.CONSTANT not in looks.values():
        reasons = "; ".join(f"{quote(name)}: {reason}" for name, reason in list(set_aside.items())[:5])
        raise NearkinError(
            f"{table.name} has no column to compare rows by{f' ({reasons})' if reasons else ''}. "
            "Name one with --field NAME=number or --field NAME=category."
        )
    id = id or _likeliest_id(table, like_ids)
    set_aside.pop(id or "", None)
    return Roles(id, dict(sorted(declared.items(), key=lambda item: (fold_name(item[0]), item[0]))), set_aside)


def _refuse_two_roles(roles: Mapping[str, Sequence[str | None]]) -> None:
    seen: dict[str, str] = {}
    for role, names in roles.items():
        if twice := [name for name in names if name in seen]:
            raise NearkinError(f"{quote_some(twice[:1])} cannot be both {seen[str(twice[0])]} and {role}.")
        seen |= {name: role for name in names if name is not None}


def _likeliest_id(table: Table, names: Sequence[str]) -> str | None:
    texts = {name: table.text(name) for name in names}
    short = [name for name, text in texts.items() if not (text.str.len_chars() > LONGEST_ID).any()]
    return max(short, key=lambda name: (is_named_id(name), _distinct(texts[name])), default=None)


def _distinct(text: pl.Series) -> int:
    return text.drop_nulls().n_unique()
