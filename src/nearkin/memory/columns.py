"""Decide what each column of a history is for: the id, a field, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from nearkin.errors import NearkinError, quote, quote_some
from nearkin.fields.field import Field
from nearkin.fields.kinds import KINDS, declare
from nearkin.fields.recognition import Looks, is_named_id, recognize
from nearkin.tables import Table
from nearkin.tables.labels import as_text, fold_name

LONGEST_ID = 64  # a column of longer texts, all different, is prose and names no row


@dataclass(frozen=True)
class Roles:
    """The columns of a history, under its own spelling of their names."""

    id: str | None
    fields: dict[str, Field]  # sorted by name, so that the order of the columns changes nothing
    set_aside: dict[str, str]  # with the reason


def assign_roles(
    table: Table, target: str | None, id: str | None, ignore: Sequence[str], fields: Mapping[str, str | Field]
) -> Roles:
    """Follow the user's word on the columns that they named, and recognize the rest."""
    id = None if id is None else table.require(id)
    set_aside = {table.require(name): "ignored" for name in ignore}
    declared = {table.require(name): declare(name, field) for name, field in fields.items()}
    _refuse_two_roles({"the target": [target], "the id": [id], "a field": list(declared)})
    _refuse_two_roles({"the target": [target], "a field": list(declared), "ignored": list(set_aside)})
    taken = {target, id, *set_aside, *declared}
    looks = {name: recognize(table, name) for name in table.columns if name not in taken}
    declared |= {name: declare(name, look.value) for name, look in looks.items() if look in KINDS}
    set_aside |= {name: look.value for name, look in looks.items() if look not in KINDS}
    like_ids = sorted(name for name, look in looks.items() if look is Looks.ID)
    if not declared and Looks.CONSTANT not in looks.values():
        reasons = "; ".join(f"{quote(name)}: {reason}" for name, reason in list(set_aside.items())[:5])
        raise NearkinError(
            f"{table.name} has no column to compare rows by{f' ({reasons})' if reasons else ''}. "
            "Name one with --field NAME=number or --field NAME=category."
        )
    id = id or _likeliest_id(table, like_ids)
    set_aside.pop(id or "", None)
    return Roles(
        id, dict(sorted(declared.items(), key=lambda item: (fold_name(item[0]), item[0]))), set_aside
    )


def _refuse_two_roles(roles: Mapping[str, Sequence[str | None]]) -> None:
    seen: dict[str, str] = {}
    for role, names in roles.items():
        if twice := [name for name in names if name in seen]:
            raise NearkinError(f"{quote_some(twice[:1])} cannot be both {seen[str(twice[0])]} and {role}.")
        seen |= {name: role for name in names if name is not None}


def _likeliest_id(table: Table, names: Sequence[str]) -> str | None:
    texts = {name: as_text(table.column(name)) for name in names}
    short = [name for name, text in texts.items() if not (text.str.len_chars() > LONGEST_ID).any()]
    return max(short, key=lambda name: (is_named_id(name), _distinct(texts[name])), default=None)


def _distinct(text: pl.Series) -> int:
    return text.drop_nulls().n_unique()
