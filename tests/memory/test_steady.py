"""Row order, column order, class names, batch size and threads change no answer."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, load
from nearkin.cli.made_up import made_up_customers

pytestmark = pytest.mark.filterwarnings("ignore:.*look like the history's own")


@pytest.fixture(scope="module", params=["with ids", "many twins and no ids"])
def tables(request):
    customers = made_up_customers(5000)
    if request.param != "with ids":
        customers = customers.select("contract", "plan", "support_calls", pl.col("months") // 12, "left")
    return customers[:4600], customers[4600:]


@pytest.fixture(scope="module")
def memory(tables):
    return Memory.learn(tables[0], "left")


def assert_same(memory, other, now):
    assert other.quality.metrics == pytest.approx(memory.quality.metrics)
    assert_frame_equal(other.predict(now), memory.predict(now))
    shown = ["distance", "outcome", *["neighbor"] * bool(memory.id)]
    assert_frame_equal(other.neighbors(now, k=4).select(shown), memory.neighbors(now, k=4).select(shown))


def test_amounts_do_not_depend_on_the_order_of_rows_or_columns(tables):
    shuffled = tables[0].sample(fraction=1, shuffle=True, seed=1)[:, ::-1]
    first, second = (Memory.learn(past, "support_calls", task="number", keep=900) for past in (tables[0], shuffled))
    assert_same(first, second, tables[1])


def test_row_order_changes_nothing(tables, memory):
    assert_same(memory, Memory.learn(tables[0].sample(fraction=1, shuffle=True, seed=1), "left"), tables[1])


def test_column_order_changes_nothing(tables, memory):
    assert_same(memory, Memory.learn(tables[0][:, ::-1], "left"), tables[1][:, ::-1])


@pytest.mark.parametrize("threads", ["1", "5"])
def test_threads_change_nothing(tables, memory, threads, monkeypatch):
    monkeypatch.setenv("NEARKIN_THREADS", threads)
    assert_same(memory, Memory.learn(tables[0], "left"), tables[1])


def test_class_names_change_nothing(tables, memory):
    renamed = Memory.learn(tables[0].with_columns(pl.col("left").replace({"yes": "gone", "no": "here"})), "left")
    assert renamed.quality.metrics == pytest.approx(memory.quality.metrics)
    assert renamed.predict(tables[1])["p_gone"].to_list() == pytest.approx(memory.predict(tables[1])["p_yes"].to_list())


@pytest.mark.parametrize("size", [1, 77])
def test_batch_size_changes_nothing(tables, memory, size):
    batches = pl.concat(memory.predict(batch) for batch in tables[1].iter_slices(size))
    assert_frame_equal(batches[:, 1:], memory.predict(tables[1])[:, 1:])


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize("distance", ["learned", "sum"])
def test_rows_added_in_many_steps_give_what_a_reloaded_memory_does(customers, distance, tmp_path):
    random, rows = np.random.default_rng(0), customers.sample(fraction=1, shuffle=True, seed=0).to_dicts()
    memory, later = Memory.learn(rows[:300], "left", distance=distance), rows[300:420]
    oddities = [
        {"plan": "gold"},
        {"plan": "PLUS "},
        {"contract": None},
        {"bill": 1e4},
        {"customer_id": None},
        {"left": "No"},
    ]
    for row in random.choice(len(later), 24):
        later[row] = later[row] | (oddities[row % 7] if row % 7 < 6 else rows[row])
    for start in range(0, len(later), 6):
        memory.add(later[start : start + 1], later[start + 1 : start + 6])
        memory.save(tmp_path / "m.kin")
        fresh, asked = load(tmp_path / "m.kin"), rows[280:310] + later
        assert_frame_equal(memory.predict(asked), fresh.predict(asked))
        assert_frame_equal(memory.neighbors(asked, 3), fresh.neighbors(asked, 3))
        assert str(memory) == str(fresh)
    assert len(memory) == 420
