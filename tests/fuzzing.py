"""Fuzz the parsers: `python tests/fuzzing.py NAME SECONDS [FIRST_SEED]`. The tests run the first few seeds of each.

A known value in any spelling must be read as that value, or be refused. Damaged input may give anything but a crash.
"""

import datetime
import faulthandler
import io
import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
import zlib
from contextlib import nullcontext, suppress
from functools import cache
from itertools import count
from pathlib import Path

import polars as pl
import pytest
import specimens

from nearkin import Baskets, Memory, NearkinError, load
from nearkin.tables import Reading, open_table
from nearkin.tables.dates import read_dates
from nearkin.tables.numbers import read_numbers

HANG_SECONDS = 90  # which leaves time to compile
STORED = Path(__file__).with_name("stored") / "format-1"
SPLINTERS = [
    *"\"',;.:|/-+()%$€eE0 \t\r\n\\\0=#[]{}^*T٣²\u00a0\ufeff",
    "::",
    "99999999999999999999",
    "1e999",
    "nan",
    "PM",
]
ODD_VALUES = [
    None,
    -1,
    0,
    1,
    2,
    10**6,
    -(10**6),
    2**70,
    0.5,
    1e308,
    float("nan"),
    "",
    "x",
    "sum",
    True,
    [],
    [1],
    ["x"],
    {},
    {"x": 1},
]


def damaged(chance, text):
    for _ in range(chance.randint(1, 4)):
        start = chance.randint(0, len(text))
        stop = start + chance.choice([0, 0, 1, 1, 5])
        text = text[:start] + chance.choice([*SPLINTERS, *[""] * 9, text[start:stop] * 3]) + text[stop:]
    return text


def column(read, cells, **reading):
    return read(open_table({"cells": cells}, Reading(**reading)), "cells")[0].values.to_list()


def numbers(chance, folder):
    mark, places = chance.choice(".,"), chance.randint(0, 4)
    grouping = chance.choice(["", " ", "'", "\u00a0", "\u202f", "," if mark == "." else "."])
    dress = chance.choice(["{}", " {} ", "${}", "{} €", "EUR {}", "{} kg", "{}%"])
    negative = chance.choice(["-{}", "({})", "\N{MINUS SIGN}{}"])
    values = [round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 8), places) for _ in range(chance.randint(1, 6))]
    figures = (f"{abs(value):,.{places}f}".translate({44: grouping, 46: mark}) for value in values)
    cells = [
        (negative if value < 0 else "{}").format(dress.format(one)) for value, one in zip(values, figures, strict=True)
    ]
    expected = pytest.approx([value / 100 if "%" in dress else value for value in values], rel=1e-14)
    assert column(read_numbers, cells, decimal=mark) == expected, cells
    with suppress(NearkinError):
        is_by_custom = mark == "," and not re.search(r",(?!\d{3}\b)|\d{4},|\b0,|\..*[.,]", "\n".join(cells))  # as 1.234
        assert is_by_custom or column(read_numbers, cells) == expected, cells
    with suppress(NearkinError):
        column(read_numbers, [damaged(chance, cell) for cell in cells])


def dates(chance, folder):
    day = chance.choice(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d-%m-%y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%b %d, %Y",
            "%d %B %Y",
            "%Y%m%d",
        ]
    )
    spelling = day + chance.choice(
        ["", " %H:%M", "T%H:%M:%S", " %I:%M %p", ", %I:%M:%S %p", "T%H:%M:%S.%fZ", " %H:%M:%S+00:00"]
    )
    moments = (
        datetime.datetime(1970, 1, 1) + datetime.timedelta(chance.uniform(0, 36_000))
        for _ in range(chance.randint(1, 6))
    )
    cells = [moment.strftime(spelling) for moment in moments]
    expected = [datetime.datetime.strptime(cell, spelling) for cell in cells]
    if any(moment.year == 1969 for moment in expected):  # Python's century begins a year before ours
        return
    cells = [chance.choice([str, str.upper, " {} ".format])(cell) for cell in cells]
    assert column(read_dates, cells, dayfirst=not day.startswith("%m")) == expected, cells
    with suppress(NearkinError):
        assert column(read_dates, cells) == expected, cells
    with suppress(NearkinError):
        column(read_dates, [damaged(chance, cell) for cell in cells])


def basket_lines(chance, folder):
    separator, path = chance.choice(",;\t| "), folder / "baskets.txt"
    names = chance.choice([["tea", "jam", "egg", "ham", "Brie", "café"], ["7", "12", "305", "41", "9", "88"]])
    names = names + ["rye bread", "O'Neil's mix"] * (separator != " ")
    baskets = [chance.sample(names, chance.randint(1, 5)) for _ in range(chance.randint(1, 30))]
    baskets += [names[:2], names[1:5]]
    spell, width = chance.choice([str, '"{}"'.format]), chance.choice([0, 5 * (separator != " ")])
    lines = (separator.join([*map(spell, basket), *[""] * (width - len(basket))]) for basket in baskets)
    text = chance.choice(["\n", "\r\n"]).join(lines) + chance.choice(["", "\n", "\n\n"])
    path.write_bytes(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"])))
    expected = {name: times for name in names if (times := sum(name in basket for basket in baskets))}
    assert dict(Baskets.read(path, form="lists", header=False).items().rows()) == expected, text
    with suppress(NearkinError):
        guessed = Baskets.read(path)
        # A lone word on top, which is never seen again, may well be a column's name. The reading must then say so.
        if len(baskets[0]) == expected[top := baskets[0][0]] == 1 and f'"{top}" as item' in str(guessed):
            del expected[top]
        assert dict(guessed.items().rows()) == expected, text
    path.write_text(damaged(chance, text), "utf-8")
    with suppress(NearkinError):
        Baskets.read(path).itemsets(top=3)


@cache
def _settings():
    with tempfile.TemporaryDirectory() as folder:
        past = specimens.customers().head(30).drop("shop")
        kinds = {name: field for name, field in specimens.FIELDS.items() if name in (*past.columns, "home")}
        options = {"distance": "sum", "combine": "equal", "k": 3, "keep": 25, "missing": "?", "dayfirst": True}
        Memory.learn(past, "left", fields=kinds, ignore="topics", **options).write_settings(
            path := Path(folder, "a.toml")
        )
        return past, path.read_text()


def settings(chance, folder):
    past, text = _settings()
    lines, names = (
        text.splitlines(),
        [
            *re.findall(r"^(\w+) =", text, re.MULTILINE),
            "sheet",
            "header",
            "separator",
            "decimal",
            "encoding",
            "time",
            "entity",
            "positive",
            "balance",
            "sample",
            "table",
            "scale",
        ],
    )
    values = [
        *re.findall(r"= (.*)$", text, re.MULTILINE),
        "2024-01-01",
        "inf",
        "nan",
        '"age"',
        '"joined"',
        "[[1]]",
        "{ a = { b = [] } }",
        *map(json.dumps, ODD_VALUES),
    ]
    place = chance.randrange(len(lines))
    other_value = re.sub(r"= .*", lambda _: f"= {chance.choice(values)}", lines[place])
    further = f"{lines[place]}\n{chance.choice(names)} = {chance.choice(values)}"
    lines[place] = chance.choice([damaged(chance, lines[place]), other_value, other_value, further, further, ""])
    (path := folder / "settings.toml").write_text("\n".join(lines), "utf-8")
    with suppress(NearkinError):
        Memory.learn(past, settings=path).predict(past.head(2))


def _with_one_change(chance, value):
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    value = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _with_one_change(chance, value[key])
    return value


def _changed_table(chance, table):
    cells = chance.choice(table.get_columns())
    odd = pl.lit(chance.choice([None, -1, 10**6, float("nan"), float("inf")])).cast(cells.dtype, strict=False)
    changes = [
        lambda: table.head(chance.choice([0, 1, len(table) // 2])),
        table.reverse,
        lambda: pl.concat([table, table]),
        lambda: table.drop(cells.name),
        lambda: table.with_columns(cells.cast(chance.choice([pl.String, pl.Float32, pl.Int8]), strict=False)),
        lambda: table.with_columns(
            pl.when(pl.int_range(pl.len()) % 9 == 0).then(odd).otherwise(cells).alias(cells.name)
        ),
    ]
    with suppress(pl.exceptions.PolarsError):
        table = chance.choice(changes)()
    table.write_parquet(packed := io.BytesIO())
    return packed.getvalue()


def rewrite(path, members, *, sealed):
    """As a zip program would, with the archive's own checksums right; or as a forger would, with the seal right too."""
    checksums = {name: zlib.crc32(content) for name, content in members.items() if name != "seal.json"}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"seal.json": json.dumps(checksums)} if sealed else members).items():
            archive.writestr(name, content)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def kin_files(chance, folder):
    """An edit is refused. A forgery may raise anything, but no kernel may leave its arrays: set NUMBA_BOUNDSCHECK=1."""
    members, path = members_of(chance.choice(sorted(STORED.glob("*.kin")))), folder / "changed.kin"
    name = chance.choice([*(name for name in members if name.endswith(".parquet")), *["nearkin.json"] * 2])
    if name.endswith(".json"):
        changed = json.dumps(_with_one_change(chance, json.loads(members[name]))).encode()
    else:
        changed = _changed_table(chance, pl.read_parquet(members[name]))
    rewrite(path, members | {name: changed}, sealed=False)
    with pytest.raises(NearkinError) if changed != members[name] else nullcontext():
        load(path)
    rewrite(path, members | {name: changed}, sealed=True)
    try:
        specimens.answers(load(path), STORED / "asked.parquet")
    except (Exception, pl.exceptions.PanicException) as error:
        if "index is out of bounds" in (str(error), str(error.__cause__)):  # in Numba's words
            raise


TARGETS = {target.__name__: target for target in (numbers, dates, basket_lines, settings, kin_files)}


def main(name, seconds, first="0"):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    end, faults = time.process_time() + float(seconds), set()
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(int(first)):
            print(seed, end="\r", file=sys.stderr)  # the last names a crash
            if time.process_time() > end:
                break
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                TARGETS[name](random.Random(seed), Path(folder))
            except (Exception, pl.exceptions.PanicException) as error:
                place = [
                    one for one in traceback.extract_tb(error.__traceback__) if "site-packages" not in one.filename
                ][-1]
                if (fault := (place.filename, place.lineno, type(error))) not in faults:
                    print(f"seed {seed}: {Path(place.filename).name}:{place.lineno}: {error!r:.300}", flush=True)
                faults.add(fault)
    sys.exit(
        f"{seed - int(first):,} inputs, {len(faults)} faults"
        if faults
        else print(f"{seed - int(first):,} inputs, no fault")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
