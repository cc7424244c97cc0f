"""The choices of `Memory.learn` as a TOML file, to edit and pass back."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, cast

import tomli_w

from nearkin.errors import NearkinError, quote
from nearkin.fields.kinds import declare
from nearkin.files import PathLike, explained, replacing
from nearkin.memory.columns import Brief
from nearkin.memory.method import Wishes
from nearkin.memory.model import Model
from nearkin.memory.targets import Classes
from nearkin.search import Guard
from nearkin.tables import Reading, ReadingOptions
from nearkin.tables.labels import fold_name

HEADER = "# Edit this, and learn with it: nearkin learn PAST --settings FILE. What is left out is chosen again.\n\n"
OPTIONS = [*(one.name for group in (Brief, Wishes) for one in fields(group)), *ReadingOptions.__annotations__]
_NAMES = "target", "id", "time", "entity"


def write_settings(model: Model, path: PathLike) -> None:
    history, target = model.history, model.history.target
    if Path(path).suffix.lower() != ".toml":
        raise NearkinError(f"Settings are written to a .toml file, and {path} is not one.")
    declared = {name: dict(choices) for name, choices in history.dropped.items()}
    declared |= {field.name: field.declaration() for field in history.compared}
    for choices in declared.values():
        if isinstance(choices.get("table"), str):  # a path, which a settings file gives from its own folder
            choices["table"] = os.path.relpath(choices["table"], Path(path).expanduser().parent)
    settings = {
        "target": target and target.name,
        "task": target and target.task,
        "positive": target.given_positive if isinstance(target, Classes) else None,
        "id": history.id,
        **{guard.value: field.column for guard in Guard if (field := history.guard(guard))},
        "ignore": [name for name in history.set_aside if name not in declared],
        **asdict(history.reading),
        **asdict(model.wishes),
        "fields": dict(sorted(declared.items())),
    }
    with explained("write", path), replacing(path) as file:
        file.write((HEADER + tomli_w.dumps(_without_none(settings))).encode())


def with_settings(given: Mapping[str, Any], path: PathLike | None) -> tuple[Brief, Wishes, Reading]:
    """The options that are not None, over those of any settings file."""
    options = {key: value for key, value in given.items() if value is not None}
    options = options if path is None else _merged(_read(path), options)
    brief, wishes = (
        {one.name: options.pop(one.name) for one in fields(group) if one.name in options} for group in (Brief, Wishes)
    )
    return Brief(**brief), Wishes(**wishes), Reading.of(cast(ReadingOptions, options))


def _merged(filed: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """A column has the role that it is given, whatever the file says of it."""
    named = [*given["ignore"], *given["fields"], *(given.get(role) for role in ("target", "id", "entity"))]
    taken = {fold_name(str(name)) for name in named if name is not None}
    if "target" in given and fold_name(str(given["target"])) != fold_name(filed.get("target", "")):
        filed = {key: value for key, value in filed.items() if key not in ("task", "positive")}
    kept = {
        name: field
        for name, field in filed.get("fields", {}).items()
        if taken.isdisjoint(map(fold_name, (name, *field.sources(name))))
    }
    ignored = [name for name in filed.get("ignore", ()) if fold_name(name) not in taken]
    return filed | given | {"fields": kept | given["fields"], "ignore": ignored + given["ignore"]}


def _read(path: PathLike) -> dict[str, Any]:
    file = Path(path).expanduser()
    try:
        with explained("read", path):
            settings = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise NearkinError(f"Cannot read {path} as TOML in UTF-8: {error}.") from error
    if unknown := settings.keys() - set(OPTIONS):
        raise NearkinError(f"{path} has the setting {quote(min(unknown))}. The settings are {', '.join(OPTIONS)}.")
    ignore, declared = settings.get("ignore", []), settings.get("fields", {})
    settings["ignore"] = ignore = ignore if isinstance(ignore, list) else [ignore]
    texts = [*ignore, *(settings.get(name, "") for name in (*_NAMES, "separator", "encoding"))]
    if not (isinstance(declared, dict) and all(isinstance(text, str) for text in texts)):
        raise NearkinError(f'In {path}, a name goes in quotes, and a field under [fields.NAME] with kind = "...".')
    for name, choices in declared.items():
        choices = choices if isinstance(choices, dict) else {"kind": choices}
        if isinstance(choices.get("table"), str):
            choices["table"] = os.path.normpath(file.parent / Path(choices["table"]).expanduser())
        if "kind" not in choices:
            raise NearkinError(f'In {path}, the field {quote(name)} needs its kind, as in kind = "number".')
        declared[name] = declare(name, choices.pop("kind"), **choices)
    return settings


def _without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if value is not None
    }
