"""`time` and `entity`, through the public interface."""

import numpy as np
import oracle
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, NearkinWarning, load


def visits(seed, rows):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "visit": [f"v{seed}-{row}" for row in range(rows)],
            "who": [None if number < 4 else f"p{number}" for number in random.integers(0, 40, rows).tolist()],
            "day": random.integers(0, 30, rows),
            "x": random.integers(0, 6, rows),
            "c": random.choice(list("abc"), rows),
            "y": random.integers(0, 4, rows) + 0.5,
        }
    )


GUARDS = [{"time": "day"}, {"entity": "who"}, {"time": "day", "entity": "who"}]


@pytest.mark.parametrize("combine", ["equal", "median"])
@pytest.mark.parametrize("guards", GUARDS, ids=str)
def test_answers_are_the_oracles_also_after_adding_and_loading(guards, combine, tmp_path):
    past, now = visits(0, 300), visits(1, 40).with_columns(pl.col("day") + 1)
    ignore = [name for name in ("who", "day") if name not in guards.values()]
    memory = Memory.learn(past[:285], "y", id="visit", ignore=ignore, distance="sum", combine=combine, k=6, **guards)
    memory.add(past[285:])
    memory.save(tmp_path / "m.kin")
    kinds, expected = {"x": {"kind": "number"}, "c": {"kind": "category"}}, []
    for query, line in zip(
        now.to_dicts(), oracle.distances(past.to_dicts(), now.to_dicts(), kinds, "sum"), strict=True
    ):
        times, time = (past["day"], query["day"]) if "time" in guards else ([0] * 300, 1)
        entities = past["who"] if "entity" in guards else [None] * 300
        places = oracle.fair_places(line, 6, list(times), list(entities), time, query["who"])
        weights = {row: place / sum(places.values()) for row, place in places.items()}
        expected.append(oracle.estimate(weights, past["y"], combine))
    for one in memory, load(tmp_path / "m.kin"):
        np.testing.assert_allclose(one.predict(now)["prediction"], expected)


@pytest.mark.parametrize("options", [{}, {"keep": 200}, {"distance": "auto"}], ids=str)
def test_k_neighbors_are_earlier_and_each_of_another_entity(options):
    past = visits(0, 400).drop_nulls()
    memory = Memory.learn(past, "y", time="day", entity="who", ignore="day", **options)
    now = past.filter(pl.col("day") > 15)
    lines = memory.neighbors(now, k=12, carry=["who", "day"]).join(past, left_on="neighbor", right_on="visit")
    assert lines.height == 12 * now.height == lines.select("visit", "who_right").n_unique()
    assert lines.filter((pl.col("day_right") >= pl.col("day")) | (pl.col("who") == pl.col("who_right"))).is_empty()
    shuffled = Memory.learn(past.reverse(), "y", time="day", entity="who", ignore="day", **options)
    assert_frame_equal(shuffled.predict(now), memory.predict(now))


def test_a_row_before_all_history_gets_no_confident_answer():
    past = visits(0, 100)
    result = Memory.learn(past, "y", time="day", ignore="day").predict(past[0].with_columns(day=-1))
    assert result.select("prediction", "match", "note").row(0) == (None, "far", "no past row may be its neighbor")


def test_rows_without_a_time_are_left_out_of_a_history_and_come_last_in_a_question():
    past = visits(0, 100).with_columns(pl.when(pl.col("x") > 0).then("day"))
    with pytest.warns(NearkinWarning, match='rows of the table with no usable "day"'):
        memory = Memory.learn(past, "y", time="day", entity="who", ignore="day")
    assert len(memory) == past["day"].count()
    now = visits(1, 3).with_columns(day=99, who=pl.lit("new"))
    with pytest.warns(NearkinWarning, match='no column "day"'), pytest.warns(NearkinWarning, match='no column "who"'):
        assert memory.predict(now.drop("day", "who"))["prediction"].equals(memory.predict(now)["prediction"])
    with pytest.raises(NearkinError, match="Added rows need their time"):
        memory.add(now.drop("day"))


def test_a_learned_distance_follows_a_drift_and_takes_new_rows_to_be_the_latest():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"row": range(1000), "x": random.random(1000)})
    memory = Memory.learn(table.with_columns(y=table["row"] / 100 + 4 * table["x"]), "y", time="row")
    with pytest.warns(NearkinWarning, match="come after all the history"):
        assert memory.predict({"x": [0.5]})["prediction"].item() == pytest.approx(12, abs=0.2)
    assert memory.predict({"x": [0.5], "row": [None]})["prediction"].item() == pytest.approx(12, abs=0.2)


def test_an_entity_whose_zeros_were_cut_is_still_itself():
    memory = Memory.learn({"e": ["0071", "0072"], "x": [1, 2]}, entity="e")
    assert memory.neighbors({"e": [71], "x": [1]})["neighbor"].to_list() == [1]


def test_an_entitys_repeated_rows_do_not_flatter_quality():
    random = np.random.default_rng(0)
    people = pl.DataFrame(random.random((600, 3))).with_columns(y=random.choice(["a", "b"], 600)).with_row_index("who")
    table = pl.concat([people] * 6).with_columns(noise=random.random(3600))
    assert Memory.learn(table, "y", ignore="who").quality.metrics["auc"] > 0.95
    with pytest.warns(NearkinWarning, match="no clear answer"):
        quality = Memory.learn(table, "y", entity="who").quality
    assert quality.metrics["auc"] == pytest.approx(0.5, abs=0.15)
    assert quality.metrics["log_loss"] < 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "c"}, "must hold dates or numbers"),
        ({"time": "same"}, "none is earlier"),
        ({"entity": "same"}, "none can be another's neighbor"),
        ({"time": "y"}, "both the target and the time"),
        ({"entity": "nobody"}, "has no column"),
    ],
)
def test_a_guard_that_cannot_work_is_refused(options, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(visits(0, 30).with_columns(same=1), "y", **options)


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize("seed", range(24))
def test_tiny_guarded_histories_learn(seed):
    past = visits(seed, [2, 5, 6, 11, 12, 30][seed % 6]).with_columns(day=pl.int_range(pl.len()) % (2 + seed % 4))
    past = past.with_columns(y=pl.int_range(pl.len()) % 2 + 0.5, who=pl.int_range(pl.len()) % 2)
    memory = Memory.learn(past, "y", task=["class", "number"][seed // 12], **GUARDS[seed % 3])
    assert (
        memory.predict(past.with_columns(day=9, who=7, visit=pl.lit("new")), reasons=1)["match"].count() == past.height
    )


def test_repeat_sales_give_earlier_comparables_and_each_house_once(real_table):
    sales = pl.read_csv(real_table("king_county"), infer_schema=False)
    memory = Memory.learn(sales, "price", time="date", entity="id")
    again = sales.filter(pl.col("id").is_duplicated() & (pl.col("date") > "201406")).with_row_index("case")
    lines = memory.neighbors(again, carry=["case", "date"])
    first_sold = sales.group_by(neighbor="id").agg(first=pl.col("date").min())
    lines = lines.join(first_sold, "neighbor")
    assert lines.height == lines.select("case", "neighbor").n_unique() >= 30 * again.height
    assert lines.filter((pl.col("first") >= pl.col("date")) | (pl.col("id") == pl.col("neighbor"))).is_empty()
    estimates = memory.predict(again)["prediction"]
    assert memory.evaluate(again).metrics["mae"] == pytest.approx((estimates - again["price"].cast(float)).abs().mean())


def test_with_a_row_number_as_time_quality_is_judged_on_the_latest_rows(real_table):
    calls = pl.read_csv(real_table("bank_marketing")).drop("duration").with_row_index("number")
    assert Memory.learn(calls, "deposit").quality.metrics["auc"] > 0.76
    quality = Memory.learn(calls, "deposit", time="number").quality
    assert quality.are_latest
    assert 0.62 < quality.metrics["auc"] < 0.74
