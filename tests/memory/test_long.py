"""A long history is held and learned in its own way, and answers as any other."""

import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, load
from nearkin.cli.made_up import made_up_customers
from nearkin.memory import history, training
from nearkin.search import Points

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")


@pytest.fixture
def long(monkeypatch):
    for module, name, rows in (history, "LONG", 1000), (training, "LONG", 1000), (history, "STRIP", 700):
        monkeypatch.setattr(module, name, rows)
    return monkeypatch


@pytest.fixture(scope="module")
def rows():
    return made_up_customers(3060).with_columns(plan=pl.when(pl.int_range(3060) % 50 > 0).then("plan"))


@pytest.mark.parametrize("target", ["left", "bill", None])
def test_a_long_history_answers_as_its_file_does_when_held_plainly(long, rows, tmp_path, target):
    def changed(memory):
        memory.add(rows[3000:3010], rows[3010:3012].with_columns(contract=pl.lit("weekly")))
        memory.forget(["C0001", "C3011"])
        return memory

    now, memory = rows[2990:], Memory.learn(rows[:3000], target)
    assert len(memory) == 3000
    categories = memory.fields.filter(kind="category")["name"]  # those that earned a weight
    assert {type(memory.model.history.rows[f"field.{name}"].dtype) for name in categories} == {pl.Enum}
    memory.save(tmp_path / "m.kin")
    found = memory.predict(now), memory.explain(now, row=20, peers=2).table, changed(memory).neighbors(now, 4)
    long.undo()
    plain = load(tmp_path / "m.kin")
    expected = plain.predict(now), plain.explain(now, row=20, peers=2).table, changed(plain).neighbors(now, 4)
    for ours, theirs in zip(found, expected, strict=True):
        assert_frame_equal(ours, theirs)


def test_its_sample_has_every_class_and_does_not_depend_on_the_order_of_rows(long, rows):
    past = rows[:3000].with_columns(left=pl.when(pl.int_range(3000) == 77).then(pl.lit("moved")).otherwise("left"))
    one, other = (Memory.learn(frame, "left").predict(rows[3000:]) for frame in (past, past.reverse()))
    assert_frame_equal(one, other)
    assert one["p_moved"].max() > 0


def test_forgetting_leaves_no_category_in_its_file(long, rows, tmp_path):
    memory = Memory.learn(
        rows.with_columns(contract=pl.when(pl.int_range(3060) > 0).then("contract").otherwise(pl.lit("secret"))), "left"
    )
    memory.forget("C0001")
    memory.save(tmp_path / "m.kin")
    archive = zipfile.ZipFile(tmp_path / "m.kin")
    assert b"secret" not in archive.read("nearkin.json") + archive.read("history.parquet")


@pytest.mark.parametrize("seed", range(5))
def test_points_sorted_in_place_are_the_distinct_rows(seed):
    matrix = np.random.default_rng(seed).integers(0, 9, (400, 3)).astype(float)
    points = Points.of(matrix.copy(), reusing=True)
    np.testing.assert_array_equal(points.coordinates, np.unique(matrix, axis=0))
    np.testing.assert_array_equal(points.coordinates[points.of_row], matrix)
