"""Faults that people report in other nearest-neighbor tools, each as a small made-up input."""

import tracemalloc
from datetime import datetime, timedelta
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from nearkin import Memory, NearkinWarning, fields


def first(result):
    return result.row(0, named=True)


def test_a_blank_has_a_cost():
    memory = Memory.learn({"a": [40, 41, 20, 60], "b": [None, 50, 10, 90], "c": [None, 3, 1, 5]})
    neighbors = memory.neighbors({"a": [40], "b": [50], "c": [3]}, k=2, by_field=True)
    assert neighbors.select("neighbor", "distance", "d_b").rows() == [(1, 1 / 40, 0), (0, 1, 0.5)]


def test_a_blank_question_keeps_its_place(write):
    memory = Memory.learn({"age": [30, 50], "left": ["no", "yes"]}, "left", k=1)
    for table in {"age": [30, None, 50]}, write("age\n30\n\n50\n\n"):
        result = memory.predict(table)
        assert result.select("row", "p_yes", "note").rows() == [(0, 0, None), (1, 0.5, "age is blank"), (2, 1, None)]


@pytest.mark.parametrize("step", [1, -1])
def test_rows_at_one_distance_share_the_last_place(step):
    history = pl.DataFrame({"age": [30, 50], "outcome": ["stay", "leave"]})[::step]
    answer = first(Memory.learn(history, "outcome", k=1).predict({"age": [40]}))
    assert (answer["p_leave"], answer["tied"], answer["prediction"]) == (0.5, True, None)


@pytest.mark.parametrize("declared", [{}, {"age": "number"}])
def test_ten_thousand_identical_rows_all_vote(declared):
    history = {"age": [30] * 10_000, "bought": ["yes"] * 7000 + ["no"] * 3000}
    result = Memory.learn(history, "bought", k=3, fields=declared).predict({"age": [30] * 5000})
    assert result["p_yes"].to_list() == pytest.approx([0.7] * 5000)


@pytest.mark.parametrize("names", list(permutations("abc")))
def test_rounding_noise_is_a_tie(names):
    history = dict(zip(names, [[0.1, 0.2], [0.2, 0.3], [0.3, 0.1]], strict=True)) | {"y": [100, 200]}
    unscaled = dict.fromkeys(names, fields.Number(scale="none"))
    memory = Memory.learn(history, "y", task="number", distance="sum", fields=unscaled, k=1)
    assert memory.predict({name: [0] for name in names})["prediction"].item() == pytest.approx(150)


@pytest.mark.parametrize(("near", "far"), [("a", "z"), ("z", "a")])
def test_a_tied_vote_goes_to_the_nearer_side(near, far):
    memory = Memory.learn({"age": [41, 60], "y": [near, far]}, "y", k=2, combine="equal")
    assert memory.predict({"age": [40]}).select("prediction", "tied").row(0) == (near, True)


@pytest.mark.parametrize("options", [{}, {"combine": "equal"}, {"combine": "inverse"}, {"distance": "auto"}])
def test_one_exact_twin_does_not_make_certainty(options):
    history = {"tenure": [12, 11, 11, 13, 13], "y": ["leave"] + ["stay"] * 4}
    answer = first(Memory.learn(history, "y", k=5, **options).predict({"tenure": [12]}))
    assert answer["p_leave"] < 0.8


def test_a_row_is_not_its_own_neighbor_but_its_twin_is():
    history = pl.DataFrame({"id": list("abcdd"), "x": [1, 1, 5, 9, 9], "y": list("pqppp")})
    memory = Memory.learn(history, "y", k=1, distance="sum")
    assert memory.neighbors(history, k=1)["neighbor"].to_list() == list("baacc")
    assert memory.predict(history)["p_q"].to_list() == [1, 0, 0.25, 0, 0]
    assert memory.neighbors({"id": ["c"], "x": [6]}, k=1)["neighbor"].item() == "c"  # changed, so another case


def test_without_ids_the_history_is_recognized_as_its_own():
    history = pl.DataFrame({"x": [1, 1, 5, 9], "y": list("pqpq")})
    with pytest.warns(NearkinWarning, match="look like the history's own"):
        Memory.learn(history, "y").predict(history)


def test_an_unseen_category_is_scored_and_noted():
    memory = Memory.learn({"plan": ["basic", "gold"], "y": ["a", "b"]}, "y", k=1)
    result = memory.predict({"plan": ["family", " Gold"]})
    assert result.select("p_b", "note").rows() == [(0.5, 'plan "family" is unseen'), (1, None)]


def test_constant_and_empty_columns_change_nothing(customers):
    past, now = customers[:500], customers[500:]
    memory = Memory.learn(past.with_columns(same=7, also=pl.lit("x"), nothing=None), "left")
    assert memory.fields.tail(3)["set_aside"].to_list() == ["the same in every row"] * 2 + ["empty"]
    assert memory.predict(now).equals(Memory.learn(past, "left").predict(now))


def test_a_question_does_not_depend_on_its_batch():
    memory = Memory.learn({"a": [20, 35, 50], "b": [10, 60, 100]})
    alone, beside = (
        memory.neighbors({"a": [33], "b": [59]}, k=3),
        memory.neighbors({"a": [33, 33], "b": [59, 900]}, k=3),
    )
    assert alone.equals(beside.head(3))


@pytest.mark.parametrize("shift", [0, 1000])
def test_negative_numbers_are_scaled_like_any(shift):
    memory = Memory.learn({"balance": np.array([-500, -100, 0]) + shift})
    assert memory.neighbors({"balance": [shift - 50]}, k=3)["distance"].to_list() == pytest.approx([0.1, 0.1, 0.9])


@pytest.mark.parametrize("name", ["id", "case"])
def test_an_id_is_set_aside(name):
    history = {name: range(100), "x": [3.5, 1.5] * 50, "y": ["stay"] * 50 + ["leave"] * 50}
    memory = Memory.learn(history, "y")
    assert memory.fields.row(0, named=True)["set_aside"] == "the id"
    assert memory.quality.metrics["accuracy"] < 0.7


def test_a_field_that_predicts_too_well_is_named():
    history = {"id": range(100), "x": [3.5, 1.5] * 50, "y": ["stay"] * 50 + ["leave"] * 50}
    with pytest.warns(NearkinWarning, match='"id" alone .* looks like a leak'):
        Memory.learn(history, "y", fields={"id": "number"})
    amounts = np.random.default_rng(0).lognormal(size=500)
    with pytest.warns(NearkinWarning, match='"with_tax" alone'):
        Memory.learn({"with_tax": amounts * 1.2, "price": amounts}, "price")


def test_rare_fraud_is_ranked_cut_by_budget_and_true_after_balancing(real_table):
    claims = pl.read_csv(real_table("vehicle_fraud"), infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0)
    past, now, is_fraud = claims[:12_000], claims[12_000:], pl.col("FraudFound_P") == 1
    for balance in False, True:
        memory = Memory.learn(past, "FraudFound_P", balance=balance)
        assert str(memory.quality).split(": ")[1].startswith("AUC")
        result = memory.predict(now, threshold=0.1, carry="FraudFound_P")
        assert result["p_1"].mean() == pytest.approx(now["FraudFound_P"].mean(), abs=0.012)
        assert result.filter(is_fraud)["prediction"].mean() > 0.6
        assert memory.predict(now, top=200, carry="FraudFound_P")["FraudFound_P"].mean() > 0.15
    assert len(memory) == 2 * past.filter(is_fraud).height


def test_a_junk_column_of_many_values_does_no_harm(real_table):
    churn = pl.read_csv(real_table("telco_churn"), infer_schema=False)
    churn = churn.with_columns(junk="v" + pl.Series(np.random.default_rng(0).integers(0, 1500, churn.height)).cast(str))
    order = np.random.default_rng(0).permutation(churn.height)
    memory = Memory.learn(churn[np.delete(order, np.s_[::5])], "Churn")
    assert memory.evaluate(churn[order[::5]]).metrics["log_loss"] < 0.45


def test_memory_grows_with_rows_times_k():
    history, questions = (pl.DataFrame(np.random.default_rng(seed).random((100_000, 3))) for seed in (0, 1))
    memory = Memory.learn(history)
    memory.neighbors(questions.head(1))
    tracemalloc.start()
    assert memory.neighbors(questions, k=5).height == 500_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e9  # all pairs in float32 would take 40 GB


@pytest.mark.parametrize("batch", [1, 200])
def test_large_values_keep_their_small_differences(batch):
    memory = Memory.learn({"x": [4_500_000, 4_500_300, 4_500_020, 0]})
    assert set(memory.neighbors({"x": [4_500_021] * batch}, k=1)["neighbor"]) == {2}
    moments = [datetime(2024, 5, 1) + timedelta(seconds=40 * step) for step in range(300)]
    memory = Memory.learn({"at": [*moments, datetime(1970, 1, 1)]})
    asked = {"at": [moment + timedelta(seconds=19) for moment in moments[:batch]]}
    assert memory.neighbors(asked, k=1)["neighbor"].to_list() == list(range(batch))


def test_too_few_rows_are_all_used_and_a_far_value_is_named():
    memory = Memory.learn({"area": [80, 100, 120], "price": [200, 250, 330]}, "price", k=5, combine="equal")
    with pytest.warns(NearkinWarning, match="only 3 rows"):
        answer = first(memory.predict({"area": [900]}))
    assert (answer["prediction"], answer["match"]) == (260, "far")
    assert answer["note"] == "area 900 is far outside 80 to 120"
