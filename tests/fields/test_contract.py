"""What every kind of field must do: agree with the oracle, alone and mixed, under every distance, and in a file."""

import datetime
import zipfile
from typing import NamedTuple

import numpy as np
import oracle
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, fields, load
from nearkin.fields.kinds import KINDS
from nearkin.memory import shards
from nearkin.memory.answering import Listing, Predicting
from nearkin.memory.predictions import Request
from nearkin.tables import Reading, open_table

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")

ROWS, QUERIES = 150, 25
BANDS = ["none", "1", "2 to 4", "more than 4"]
GRID = {a: {b: (3 * i + 7 * j) % 5 / 4 for j, b in enumerate("pqrs")} for i, a in enumerate("pqrs")}
STATES = ["responded", "chosen", "available", None]
CAMPAIGN = [[0, 0.3, 1, 0.3], [0.3, 0.1, 1, 0.3], [1, 1, 0.2, 0.3], [0.3] * 4]


class Case(NamedTuple):
    field: object
    for_oracle: dict
    draw: object  # a value, from a random generator and whether it is for a query
    odd: object = None  # a value that must be taken as blank


def pick(values, unseen=()):
    return lambda random, asked: [*values, *unseen][random.integers(len(values) + asked * len(unseen))]


def spot(random, asked):
    return float(random.choice([-90, 10, 90]) * random.random() ** 0.01), float(random.uniform(-180, 180))


def vector(random, asked):
    return [1.0, 2.0, 3.0] if random.random() < 0.1 else random.normal(size=3).tolist()


def sentence(random, asked):
    return " ".join(
        random.choice(["Wheat", "wheat,", "oil", "up", "down", "bank", "rate", "odd", "new"][: 7 + 2 * asked], 3)
    )


ZIPS = pick(["02138", "02139", "02840", "20008", "20015", "94704"], ["02100", "71111"])
CASES = {
    "number": Case("number", {"kind": "number"}, pick([1.5, 2, 7, 30.25], [100.0])),
    "category": Case("category", {"kind": "category"}, pick(list("abc"), ["z"])),
    "date": Case("date", {"kind": "number"}, lambda random, asked: int(random.integers(0, 900))),
    "ordered": Case("ordered", {"kind": "ordered", "levels": BANDS}, pick(BANDS), "lots"),
    "cycle": Case(fields.Cycle(24), {"kind": "cycle", "period": 24}, pick([0.0, 1, 11.5, 12, 23], [25.0, -1.0])),
    "postcode": Case("postcode", {"kind": "postcode"}, ZIPS),
    "own_levels": Case(
        fields.Postcode(levels={4: 0.2, 2: 0.3}), {"kind": "postcode", "levels": {4: 0.2, 2: 0.3}}, ZIPS
    ),
    "place": Case(fields.Place("north", "east", scale=9000), {"kind": "place", "scale": 9000}, spot, (200.0, 5.0)),
    "lookup": Case(fields.Lookup(GRID), {"kind": "lookup", "table": GRID}, pick(list("pqr"), ["s"]), "t"),
    "solicitation": Case(
        "solicitation",
        {
            "kind": "lookup",
            "table": {a: dict(zip(STATES, line, strict=True)) for a, line in zip(STATES, CAMPAIGN, strict=True)},
        },
        pick(STATES[:3]),
        "maybe",
    ),
    "tags": Case(
        "tags",
        {"kind": "tags"},
        lambda random, asked: [tag for tag in "abcdexy"[: 5 + 2 * asked] if random.random() < 0.3],
    ),
    "text": Case("text", {"kind": "text"}, sentence),
    "feedback": Case(fields.Text("feedback"), {"kind": "text", "distance": "feedback"}, sentence),
    "vector": Case("vector", {"kind": "vector"}, vector, [1.0, 2.0]),
    "straight": Case(fields.Vector("euclidean"), {"kind": "vector", "distance": "euclidean"}, vector, [1.0] * 4),
}
MIXTURES = [[name] for name in CASES] + [
    list(np.random.default_rng(seed).choice(list(CASES), 4, False)) for seed in range(5)
]
MIXTURES += [["cycle", "postcode", "place", "lookup", "solicitation", "ordered"], list(CASES)]


def made_up(names, seed):
    """Rows for the oracle, and the same as frames. The first query has an odd value wherever there is one."""
    random = np.random.default_rng(seed)
    rows = [
        {name: None if random.random() < 0.1 else CASES[name].draw(random, row >= ROWS) for name in names}
        for row in range(ROWS + QUERIES)
    ]
    odd = {name: CASES[name].odd for name in names if CASES[name].odd}
    columns = {name: [row[name] for row in (*rows[:ROWS], rows[ROWS] | odd, *rows[ROWS + 1 :])] for name in names}
    rows[ROWS] |= dict.fromkeys(odd)
    if places := columns.pop("place", None):
        columns["north"], columns["east"] = zip(*(place or (None, None) for place in places), strict=True)
    if days := columns.get("date"):
        columns["date"] = [None if day is None else datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in days]
    frame = pl.DataFrame(columns, strict=False).with_columns(
        y=random.normal(size=len(rows)), id=pl.int_range(len(rows))
    )
    return rows[:ROWS], rows[ROWS:], frame[:ROWS], frame[ROWS:]


def learn(past, names, **options):
    return Memory.learn(past, "y", id="id", fields={name: CASES[name].field for name in names}, **options)


def test_every_kind_has_a_case():
    assert set(KINDS) - set(CASES) == {"embedding"}  # a vector, with tests of its own


@pytest.mark.parametrize("distance", ["sum", "mean", "euclidean"])
@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_neighbors_and_answers_are_the_oracles(names, distance):
    history, queries, past, now = made_up(names, len(distance))
    memory = learn(past, names, distance=distance, combine="inverse", k=7)
    expected = oracle.distances(history, queries, {name: CASES[name].for_oracle for name in names}, distance)
    everyone = memory.neighbors(now, k=ROWS, by_field=True).sort("id", "neighbor")
    np.testing.assert_allclose(everyone["distance"], np.ravel(expected), atol=1e-9)
    power = 2 if distance == "euclidean" else 1
    np.testing.assert_allclose(
        (everyone.select("^d_.*$").to_numpy() ** power).sum(axis=1), everyone["distance"] ** power
    )
    is_text = set(names) <= {"text", "feedback"}  # then a row that shares no word has no say
    unrelated = [[row for row, distance in enumerate(line) if is_text and distance == 1] for line in expected]
    weights = [oracle.weights(line, 7, "inverse", rows) for line, rows in zip(expected, unrelated, strict=True)]
    estimates = [oracle.estimate(some, past["y"], "inverse") if some else np.nan for some in weights]
    result = memory.predict(now)
    np.testing.assert_allclose(result["prediction"], estimates, atol=1e-9)
    assert all(name in result["note"][0] for name in names if CASES[name].odd)


@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_a_learned_distance_is_searched_exactly_and_survives_a_file(names, tmp_path):
    _, _, past, now = made_up(names, 0)
    memory = learn(past, names)
    everyone = memory.neighbors(now, k=ROWS, by_field=True)
    np.testing.assert_allclose(everyone.select("^d_.*$").to_numpy().sum(axis=1), everyone["distance"])
    assert_frame_equal(
        memory.neighbors(now, k=5).select("neighbor", "distance"),
        everyone.filter(pl.col("rank") <= 5).select("neighbor", "distance"),
    )
    memory.save(tmp_path / "m.kin")
    assert_frame_equal(load(tmp_path / "m.kin").predict(now, reasons=2), memory.predict(now, reasons=2))
    assert load(tmp_path / "m.kin").explain(now, row=3).sentences == memory.explain(now, row=3).sentences
    shuffled = past.sample(fraction=1, shuffle=True, seed=1).select(past.columns[::-1])
    assert_frame_equal(learn(shuffled, names).predict(now), memory.predict(now))
    assert memory.evaluate(now).rows == memory.predict(now)["prediction"].count()


@pytest.mark.parametrize("distance", ["sum", "learned"])
@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_settings_adding_and_forgetting_change_no_distance(names, distance, tmp_path):
    _, _, past, now = made_up(names, 1)
    memory, asked = learn(past, names, distance=distance), now[1:10]
    memory.write_settings(tmp_path / "m.toml")
    assert_frame_equal(Memory.learn(past, settings=tmp_path / "m.toml").predict(now), memory.predict(now))

    def distances():
        lines = memory.neighbors(asked, k=len(memory)).filter(pl.col("neighbor").is_between(5, ROWS - 1))
        return lines.sort("id", "neighbor")["distance"]

    before = distances()
    memory.add(now[10:])
    np.testing.assert_allclose(distances(), before, atol=1e-9)
    assert set(memory.neighbors(asked, k=len(memory))["neighbor"]) >= set(now["id"][10:])
    memory.forget(now["id"][10:])
    np.testing.assert_allclose(distances(), before, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in CASES if name != "text"])  # whose words are still weighed
def test_a_weight_of_the_users_own_holds_under_a_learned_distance(name):
    history, queries, past, now = made_up([name], 2)
    field = CASES[name].field
    field = KINDS[field](weight=3) if isinstance(field, str) else type(field)(**vars(field) | {"weight": 3})
    lines = Memory.learn(past, "y", id="id", fields={name: field}).neighbors(now, k=ROWS, by_field=True)
    expected = oracle.distances(history, queries, {name: CASES[name].for_oracle}, "sum")
    np.testing.assert_allclose(lines.sort("id", "neighbor")[f"d_{name}"], 3 * np.ravel(expected), atol=1e-9)


def test_forgetting_leaves_no_trace_of_any_kind(tmp_path):
    usual = {"zip": "11111", "band": "1 to 2", "brand": "ab", "tags": ["x"], "who": "ann", "day": 1}
    secret = {
        "zip": "98765",
        "band": "777 to 778",
        "brand": "secret",
        "tags": ["secret", "x"],
        "who": "secret",
        "day": 987,
    }
    other = usual | {"zip": "22222", "band": "3 to 4", "brand": "abc", "who": "bo", "day": 2}
    past = pl.DataFrame([usual, other, secret] * 20).with_columns(id=pl.int_range(60), y=pl.int_range(60) % 3 + 0.5)
    kinds = {"band": "ordered", "brand": fields.Lookup(lambda a, b: abs(len(a) - len(b)))}
    memory = Memory.learn(past, "y", id="id", fields=kinds, entity="who", time="day")
    memory.forget(range(2, 60, 3))
    memory.save(tmp_path / "m.kin")
    text = zipfile.ZipFile(tmp_path / "m.kin").read("nearkin.json").decode()
    assert not [trace for trace in ("secret", '"987', "777 to", "987.0") if trace in text]


@pytest.mark.parametrize("distance", ["sum", "learned"])
@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_shards_give_the_answers_and_notes_of_the_whole(names, distance):
    _, _, past, now = made_up(names, 3)
    past = past.with_columns(y=pl.Series(["a", "b", "b", "b"])[np.arange(ROWS) % 4]) if len(names[0]) % 2 else past
    memory, whole = learn(past, names, distance=distance, k=3), open_table(past, Reading())
    held = [shards.Shard.of(memory.model, [some]) for some in whole.slices(60)]
    facts = shards.Facts.joined([shard.facts() for shard in held])
    for rows in pl.concat([now.drop("y"), past[:3].drop("y")], how="vertical_relaxed").iter_slices(4):
        for question, expected in [
            (Predicting(Request(neighbors=1), []), memory.predict(rows, neighbors=1)),
            (Listing(None, True, []), memory.neighbors(rows, by_field=True)),
        ]:
            table = open_table(rows, Reading())
            offers = [shard.offer(question, table, facts) for shard in held]
            small = shards.gathered(memory.model, question, offers, facts, len(rows))
            assert_frame_equal(question.answer(question.read(small, table)).frame, expected)
