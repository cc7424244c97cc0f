"""Options, results, changes to the history, and the errors that a user can mend."""

import io
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin import Memory, NearkinError, NearkinWarning, fields, load

SMALL = pl.DataFrame({"id": ["a", "b", "c", "d"], "x": [1, 2, 8, 9], "plan": list("uuvw"), "y": list("nnyy")})


def test_results_have_the_documented_columns(customers):
    memory, now = Memory.learn(customers, "LEFT "), customers.head(3)
    assert memory.predict(now, neighbors=2, carry=["Plan"]).columns == [
        *["customer_id", "prediction", "confidence", "p_no", "p_yes", "tied", "match", "note"],
        *["neighbor_1", "neighbor_2", "plan"],
    ]
    assert memory.neighbors(now).columns == ["customer_id", "rank", "neighbor", "distance", "weight", "outcome"]
    assert Memory.learn(customers, "bill").predict(now).columns == [
        "customer_id",
        "prediction",
        "low",
        "high",
        "match",
        "note",
    ]
    assert Memory.learn(customers).neighbors(now)["rank"].to_list() == [1, 2, 3, 4, 5] * 3


def test_named_neighbors_are_the_listed_ones(customers):
    memory = Memory.learn(customers[:400], "left")
    named = memory.predict(customers[400:], neighbors=3).select("^neighbor_.*$").to_numpy()
    assert named.ravel().tolist() == memory.neighbors(customers[400:], k=3)["neighbor"].to_list()


def test_no_rows_give_an_empty_result(customers, write):
    memory = Memory.learn(customers, "left")
    for nothing in customers.clear(), write(",".join(customers.columns) + "\n"):
        for ask in memory.predict, lambda table: memory.neighbors(table, by_field=True):
            assert ask(nothing).is_empty()
            assert ask(nothing).schema == ask(customers.head(1)).schema


def test_pandas_in_gives_pandas_out_with_its_index():
    memory = Memory.learn(SMALL.to_pandas().set_index("id"), "y", k=1)
    result = memory.predict(pd.DataFrame({"x": [1.2, "9"], "plan": pd.Categorical(["u", "w"])}, index=[70, 5]))
    assert result["prediction"].to_dict() == {70: "n", 5: "y"}
    assert memory.id == "id"
    assert isinstance(memory.neighbors(SMALL.to_arrow(), k=1), pl.DataFrame)


@pytest.mark.parametrize(
    ("outcomes", "task", "dtype"),
    [
        ([0, 0, 1, 1], "class", pl.Int64),
        ([False, False, True, True], "class", pl.Boolean),
        ([1.0, 1.0, 3.0, 2.0], "class", pl.Float64),
        ([10, 20, 30, 40], "number", pl.Float64),
        ([0.5, 0.5, 1.5, 1.5], "number", pl.Float64),
        (["$5", "$6.50", "$7", "$9"], "number", pl.Float64),
    ],
)
def test_the_task_is_recognized_and_classes_keep_their_type(outcomes, task, dtype):
    memory = Memory.learn(SMALL.with_columns(y=pl.Series(outcomes)), "y")
    assert (memory.task, memory.predict(SMALL)["prediction"].dtype) == (task, dtype)


def test_rows_with_a_blank_target_are_counted_and_keep_the_numbering():
    with pytest.warns(NearkinWarning, match="Left out 2 rows"):
        memory = Memory.learn({"x": [1, 2, 3, 4, 9], "y": ["Yes", None, " ", " yes", "no"]}, "y")
    assert memory.neighbors({"x": [4]}, k=3).select("neighbor", "outcome").rows() == [(3, "yes"), (0, "yes"), (4, "no")]


def test_ids_come_back_as_given_and_cut_ties_in_their_natural_order(write):
    memory = Memory.learn(write("id,x\n10,1\n9,1\n1234567890123456789,1\n007,5\n"))
    result = memory.neighbors(write("ID,x\n 08,1\n", "now.csv"), k=4)
    assert result["neighbor"].to_list() == ["9", "10", "1234567890123456789", "007"]
    assert result["id"][0] == " 08"


def test_an_input_column_does_not_replace_a_result():
    result = Memory.learn(SMALL, "y").predict(SMALL.with_columns(note=pl.lit("mine")), carry=["note", "id"])
    assert (result["note"][0], result["note_input"][0]) == (None, "mine")


def test_a_row_with_nobody_else_to_ask_gets_no_answer():
    memory = Memory.learn({"id": ["a", "a"], "x": [1, 1], "y": ["p", "q"]}, "y", id="id", fields={"x": "number"})
    assert memory.predict({"id": ["a"], "x": [1]}).select("prediction", "confidence").row(0) == (None, None)


def test_quality_finds_nothing_in_noise():
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.random((800, 10))).with_columns(y=random.choice(["a", "b"], 800))
    assert Memory.learn(noise, "y").quality.metrics["auc"] == pytest.approx(0.5, abs=0.06)


def test_quality_is_not_biased_among_twins():
    random = np.random.default_rng(0)
    twins = {"side": random.choice(["l", "r"], 20_000), "y": random.choice(["a", "b"], 20_000)}
    assert Memory.learn(twins, "y", distance="sum").quality.metrics["auc"] == pytest.approx(0.5, abs=0.03)


def test_quality_is_not_flattered_by_rows_that_were_entered_twice(customers):
    once, twice = (
        Memory.learn(customers, "left"),
        Memory.learn(pl.concat([customers] * 2), "left", id="customer_id", k=1),
    )
    assert twice.quality.metrics["accuracy"] < once.quality.metrics["accuracy"] < 0.9


def test_added_rows_count_at_once_under_the_old_scale():
    memory = Memory.learn(SMALL, "y", k=1, distance="sum")
    with pytest.warns(NearkinWarning, match='new classes: "maybe"'):
        assert memory.add({"ID": [7], "x": ["101"], "plan": ["a new one"], "y": ["maybe"]}) == 1
    now = {"x": [97], "plan": ["A new one"]}
    assert memory.neighbors(now).select("neighbor", "distance", "outcome").row(0) == ("7", 0.5, "maybe")
    assert memory.predict(now).select("p_maybe", "note").row(0) == (1, None)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_adding_a_table_again_is_refused(tmp_path, is_loaded):
    (memory := Memory.learn(SMALL.head(-1), "y")).save(tmp_path / "small.kin")
    memory = load(tmp_path / "small.kin") if is_loaded else memory
    memory.add(SMALL.tail(1))
    for again, words in (SMALL.tail(1), "this row"), (SMALL.head(2), "these 2 rows"):
        with pytest.raises(NearkinError, match=f"already has {words}"):
            memory.add(again)
    assert len(memory) == len(SMALL)


def test_repeated_rows_count_among_new_ones_or_once_checked():
    memory = Memory.learn(SMALL.head(-1), "y")
    with pytest.warns(NearkinWarning, match="already had 2 rows"):
        assert memory.add(SMALL.tail(3)) == 3
    with pytest.warns(NearkinWarning, match="already had 2 rows"):
        assert memory.add(memory.check(SMALL.head(2))) == 2


def test_an_id_matches_however_pandas_wrote_it():
    memory = Memory.learn({"id": ["1.0", "2.0", None], "x": [1, 2, 3]})
    assert memory.neighbors({"id": [1], "x": [1]}, k=1)["neighbor"].item() == "2.0"
    assert memory.forget([1, 2.0]) == 2


def test_odd_pandas_types_are_read():
    table = pd.DataFrame(
        {
            "band": pd.cut([1, 5, 9, 9], 2),
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "wait": pd.to_timedelta([1, 2, 30, 4], "D"),
            "^a.*$": [1.5, 2, 3, 4],
        }
    )
    memory = Memory.learn(table)
    assert memory.fields["kind"].to_list() == ["category", "date", "number", "number"]
    as_text = table.astype({"band": str, "month": str, "wait": str})[2:3]
    assert memory.neighbors(as_text, k=1)["distance"].item() == 0


@pytest.mark.filterwarnings("ignore:k is")
def test_a_forgotten_row_is_gone_from_answers_and_from_the_file(tmp_path):
    secret = pl.DataFrame({"id": ["Zelda"], "x": [5.4321], "plan": ["royal"], "y": ["crowned"]})
    table = pl.concat([SMALL, secret, secret], how="vertical_relaxed").cast(
        {"plan": pl.Categorical, "y": pl.Categorical}
    )
    memory = Memory.learn(table, "y", id="id", positive="crowned", k=1, fields={"x": fields.Number(scale="rank")})

    def traces():
        memory.save(tmp_path / "m.kin")
        with zipfile.ZipFile(tmp_path / "m.kin") as archive:
            rows = pl.read_parquet(io.BytesIO(archive.read("history.parquet")))
            text = archive.read("nearkin.json").decode() + rows.write_csv() + str(rows.schema)
        return [word for word in ("Zelda", "5.4321", "royal", "crowned") if word in text]

    assert len(traces()) == 4
    assert memory.forget([" Zelda"]) == 2
    assert traces() == []
    assert load(tmp_path / "m.kin").predict(secret)["note"].item() == 'plan "royal" is unseen'


def test_without_ids_rows_are_forgotten_by_a_number_that_never_changes():
    memory = Memory.learn({"x": [1, 2, 3]})
    memory.forget(2)
    memory.add({"x": [4]})
    assert memory.neighbors({"x": [9]}, k=3)["neighbor"].to_list() == [3, 1, 0]


def test_threads_may_ask_at_once(customers):
    memory = Memory.learn(customers, "left")
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(memory.predict, [customers] * 12))
    assert all(result.equals(memory.predict(customers)) for result in results)


def test_changes_from_several_threads_all_count(customers):
    memory, ids = Memory.learn(customers[:300], "left"), customers["customer_id"]
    with ThreadPoolExecutor(4) as pool:
        changes = [
            (pool.submit(memory.add, customers[300 + row]), pool.submit(memory.forget, ids[row])) for row in range(20)
        ]
    assert [(added.result(), gone.result()) for added, gone in changes] == [(1, 1)] * 20
    assert sorted(memory.model.history.names) == sorted(ids[20:320])


def test_a_test_table_with_other_classes_is_not_blamed_on_the_memory():
    memory, test = Memory.learn(SMALL, "y"), SMALL.drop("id").with_columns(pl.col("x") + 1)
    with pytest.raises(NearkinError, match='are "0", "1", where the memory has "n", "y"'):
        memory.evaluate(test.with_columns(y=pl.Series([0, 0, 1, 1])))
    with pytest.warns(NearkinWarning, match='1 row with the outcome "m"'):
        memory.evaluate(test.with_columns(y=pl.Series(list("nmyy"))))


def test_a_moment_can_be_an_id_to_forget():
    past = SMALL.with_columns(id=pl.datetime(2026, 1, 1, pl.col("x")))
    assert Memory.learn(past, "y", id="id").forget(past["id"][0]) == 1


def test_an_evaluation_needs_neither_the_callers_frame_nor_the_history(customers):
    memory, test = Memory.learn(customers[:300], "bill"), customers[300:400].to_pandas()
    expected, evaluation = memory.evaluate(test).by_k, memory.evaluate(test)
    test.loc[:, "bill"], test.loc[:, "months"] = 0.0, 0
    stored = pickle.dumps(evaluation)
    assert pickle.loads(stored).by_k.equals(expected)
    assert str(pickle.loads(stored)) == str(evaluation)
    assert customers["customer_id"][0].encode() not in stored


def test_a_list_that_would_fill_the_machine_is_refused(monkeypatch):
    monkeypatch.setattr("nearkin.errors.MOST_LINES", 1000)
    memory = Memory.learn({"x": [1, 2] * 300, "y": ["a", "a", "b"] * 200}, "y", k=1)
    with pytest.raises(NearkinError, match="Give a small k"):
        memory.neighbors({"x": [1] * 4})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (SMALL, {"target": "plans"}, 'no column "plans" \\(it has "plan"\\)'),
        (SMALL.clear(), {"target": "y"}, "no rows"),
        (SMALL.head(2), {"target": "y"}, 'only one class, "n"'),
        (SMALL.select("id", "y"), {"target": "y"}, "no column to compare"),
        (SMALL, {"target": "y", "task": "number"}, "no number in any row"),
        (SMALL, {"target": "y", "task": "regression"}, "Choose from class, number"),
        (SMALL, {"target": "y", "positive": "z"}, 'no class "z"'),
        (SMALL, {"target": "y", "combine": "median"}, "needs a target that is a number"),
        (SMALL, {"target": "y", "id": "y"}, "both the target and the id"),
        (SMALL, {"target": "y", "ignore": "x", "fields": {"X": "number"}}, "both a field and ignored"),
        (SMALL, {"distance": "cosine"}, "Choose from"),
        (SMALL, {"distance": "auto"}, "needs a target"),
        (SMALL, {"k": 0}, "whole number from 1"),
        (SMALL, {"k": 2.5}, "whole number from 1"),
        (SMALL, {"fields": {"x": "integer"}}, "Choose from number"),
        (SMALL, {"fields": {"plan": "number"}}, "holds no number"),
        (SMALL, {"seperator": ";"}, 'no option "seperator"'),
        (42, {}, "A table is a path"),
    ],
)
def test_a_mistake_in_learning_is_named(table, options, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(table, **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda memory: memory.predict(SMALL.rename({"x": "x months"})), 'it has "x months".*--ignore "x"'),
        (lambda memory: memory.predict(SMALL, carry="city"), 'no column "city"'),
        (lambda memory: memory.add(SMALL.drop("y")), "only with their outcomes"),
        (lambda memory: memory.add(SMALL.drop("id")), "need ids"),
        (lambda memory: memory.forget(["a", "nobody"]), 'no id "nobody". Nothing was forgotten'),
        (lambda memory: memory.forget(SMALL["id"]), "every row"),
    ],
)
def test_a_mistake_in_use_is_named_and_changes_nothing(mistake, message):
    memory = Memory.learn(SMALL, "y")
    with pytest.raises(NearkinError, match=message):
        mistake(memory)
    assert len(memory) == 4


def test_telco_churn_works_as_it_is(real_table):
    memory = Memory.learn(real_table("telco_churn"), "Churn")
    assert memory.id == "customerID"
    assert dict(memory.fields.select("name", "kind").rows())["TotalCharges"] == "number"
    result = memory.predict(real_table("telco_churn"), carry="Churn")
    accuracy = (result["prediction"] == result["Churn"]).mean()
    assert 0.78 < accuracy < 0.83  # far more would mean that rows had been their own neighbors
    assert memory.quality.metrics["accuracy"] == pytest.approx(accuracy, abs=0.03)
