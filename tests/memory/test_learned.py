"""The learned distance, through the public interface."""

import itertools
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, NearkinWarning, fields, load
from nearkin.cli.made_up import made_up_customers


@pytest.fixture(scope="module")
def tables():
    customers = made_up_customers(9000)
    return customers[:3000], customers[3000:]


def split(path):
    table = pl.read_csv(path, infer_schema=False)
    order = np.random.default_rng(0).permutation(table.height)
    return table[np.delete(order, np.s_[::5])], table[order[::5]]


OPTIONS = [
    {},
    {"balance": True},
    {"keep": 400},
    {"keep": 0.2, "balance": True, "k": 9},
    {"combine": "inverse"},
    {"distance": "euclidean", "combine": "kernel", "k": 20, "balance": True},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("target", ["left", "contract"])
def test_a_vote_can_be_redone_from_its_neighbors(tables, target, options):
    memory, now = Memory.learn(tables[0], target, **options), pl.concat([tables[0][:20], tables[1][:40]])
    memory.add(tables[1][100:130])
    predictions, voters = memory.predict(now), memory.neighbors(now, by_field=True)
    assert (voters["customer_id"] != voters["neighbor"]).all()
    if memory.distance == "learned":
        np.testing.assert_allclose(voters.select("^d_.*$").to_numpy().sum(axis=1), voters["distance"])
    for label, rate in memory.base_rates.items():
        share = pl.col("weight").filter(pl.col("outcome") == label).sum() + (1 - pl.col("weight").sum()) * rate
        by_hand = voters.group_by("customer_id", maintain_order=True).agg(share)["weight"]
        np.testing.assert_allclose(by_hand, predictions[f"p_{label}"], atol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"adjust": False}, {"keep": 300}, {"combine": "equal", "adjust": True}], ids=str
)
@pytest.mark.parametrize("target", ["bill", "months"])
def test_an_estimate_can_be_redone_from_its_comparables(tables, target, options):
    memory, now = Memory.learn(tables[0], target, **options), tables[1][:60]
    voters = memory.neighbors(now, by_field=True)
    by_hand = voters.group_by("customer_id", maintain_order=True).agg(pl.col("weight").dot("adjusted"))
    np.testing.assert_allclose(by_hand["weight"], memory.predict(now)["prediction"])
    changes = voters.select("^adjust_.*$").to_numpy().sum(axis=1) if options.get("adjust", True) else 0
    np.testing.assert_allclose(voters["outcome"].to_numpy() + changes, voters["adjusted"], atol=1e-6)


def test_the_neighbors_are_those_of_a_full_listing_and_vote_by_the_kernel(tables):
    memory, now = Memory.learn(tables[0], "left"), tables[1][:30]
    everyone = memory.neighbors(now, k=len(memory)).filter(pl.col("rank") <= 40)
    assert_frame_equal(memory.neighbors(now, k=40).drop("weight"), everyone.drop("weight"))
    voters = memory.neighbors(now[0]).head(50)
    np.testing.assert_allclose(
        voters["weight"] / voters["weight"][0], (voters["distance"][0] - voters["distance"]).exp()
    )


def test_probabilities_come_true_as_often_as_they_say(tables):
    result = Memory.learn(tables[0], "left").predict(tables[1], carry="left")
    bands = result.group_by(band=pl.col("p_yes") * 5 // 1).agg(
        pl.col("p_yes").mean(), pl.len(), true=(pl.col("left") == "yes").mean()
    )
    gaps = (bands["true"] - bands["p_yes"]).abs()
    assert np.average(gaps, weights=bands["len"]) < 0.02
    assert gaps.max() < 0.1  # a vote is cautious in the top band, which has few rows


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
def test_ranges_cover_what_they_claim(tables, coverage):
    result = Memory.learn(tables[0], "months").predict(tables[1], coverage=coverage, carry="months")
    assert result["months"].is_between(result["low"], result["high"]).mean() == pytest.approx(coverage, abs=0.04)
    assert result["prediction"].is_between(result["low"], result["high"]).all()


@pytest.mark.parametrize(
    ("name", "target"), [("diamonds", "price"), ("king_county", "price"), ("california_housing", "median_house_value")]
)
def test_on_real_amounts_the_range_covers_and_quality_agrees_with_a_test(real_table, name, target):
    past, test = split(real_table(name))
    memory = Memory.learn(past.head(20_000), target)
    figures = memory.evaluate(test).metrics
    assert 0.77 <= figures["coverage"] <= 0.83
    noise = figures["rmse"] * (1 / memory.quality.rows + 1 / test.height) ** 0.5  # bounds an error's deviation
    assert memory.quality.metrics["mae"] == pytest.approx(figures["mae"], abs=3 * noise)


@pytest.mark.parametrize(("name", "target"), [("adult", "income >50K"), ("telco_churn", "Churn")])
def test_on_real_classes_quality_agrees_with_a_test(real_table, name, target):
    past, test = split(real_table(name))
    memory = Memory.learn(past, target)
    deviation = 0.6  # about that of one row's log loss
    noise = deviation * (1 / memory.quality.rows + 1 / test.height) ** 0.5
    assert memory.quality.metrics["log_loss"] == pytest.approx(memory.evaluate(test).metrics["log_loss"], abs=3 * noise)


@pytest.mark.parametrize("seed", range(3))
def test_sixty_junk_columns_give_no_answer(seed):
    random = np.random.default_rng(seed)
    junk = pl.DataFrame(random.random((1000, 60))).with_columns(y=random.choice(["a", "b"], 1000))
    with pytest.warns(NearkinWarning, match="no clear answer"):
        assert Memory.learn(junk, "y").quality.metrics["auc"] == pytest.approx(0.5, abs=0.07)


def test_fields_that_earn_no_weight_are_named_and_no_longer_needed(tables):
    junk = pl.DataFrame(np.random.default_rng(0).random((3000, 10)))
    memory = Memory.learn(tables[0].hstack(junk), "left")
    dropped = memory.fields.filter(pl.col("set_aside") == "earned no weight")["name"]
    assert dropped.str.starts_with("column").sum() >= 3
    assert not {"contract", "months", "support_calls"} & set(dropped)
    assert memory.predict(tables[1][:5].hstack(junk[:5]).drop(*dropped)).height == 5


def test_the_users_own_weights_scales_and_k_hold(tables):
    choices = {
        "age": fields.Number(weight=2, scale=10),
        "plan": fields.Category(weight=0.25),
        "bill": fields.Number(weight=0),
    }
    memory, now = Memory.learn(tables[0], "left", fields=choices, k=12), tables[1].drop_nulls()[:20]
    voters = memory.neighbors(now, by_field=True, carry=["age", "plan"])
    voters = voters.join(tables[0], left_on="neighbor", right_on="customer_id").drop_nulls("age_right")
    np.testing.assert_allclose(voters["d_age"], 2 * (voters["age"] - voters["age_right"]).abs() / 10)
    np.testing.assert_allclose(voters["d_plan"], 0.25 * (voters["plan"] != voters["plan_right"]))
    assert (voters["rank"].max(), dict(memory.fields.select("name", "weight").rows())["age"]) == (12, 2)
    assert memory.predict(now).equals(memory.predict(now.drop("bill")))


def test_sharp_thresholds_in_two_fields_at_once_are_found():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.random((7000, 8)), list("abcdefgh"))
    inside = table.select((pl.col("a") > 0.63) & (pl.col("b") < 0.41) | (pl.col("c") > 0.8) & (pl.col("d") > 0.5))
    chances = np.where(inside.to_series(), 0.9, 0.05)
    table = table.with_columns(y=random.random(7000) < chances)
    best = -np.log(np.where(table["y"], chances, 1 - chances))[4000:].mean()
    assert Memory.learn(table[:4000], "y").evaluate(table[4000:]).metrics["log_loss"] < 1.15 * best


def test_a_hundred_classes_are_told_apart_on_few_axes():
    random = np.random.default_rng(0)
    centers, labels = random.normal(size=(100, 6)), random.integers(0, 100, 5000)
    table = pl.DataFrame(
        np.hstack([centers[labels] + random.normal(0, 0.25, (5000, 6)), random.normal(size=(5000, 6))])
    )
    table = table.with_columns(y="class " + pl.Series(labels).cast(str))
    memory = Memory.learn(table[:4000], "y")
    assert memory.evaluate(table[4000:]).metrics["accuracy"] > 0.92
    assert len(memory._model.distance.terms) < 50


def test_a_very_wide_table_keeps_its_telling_columns():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(0, 3, (600, 300)))
    table = table.with_columns(y=table["column_250"] + random.normal(0, 0.4, 600))
    assert Memory.learn(table, "y").fields.sort("weight", nulls_last=True, descending=True)["name"][0] == "column_250"


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_awkward_histories_give_finite_answers(seed, tmp_path):
    random = np.random.default_rng(seed)
    rows = int(random.choice([5, 6, 11, 40, 130]))
    pools = [
        [1.5, 2.5],
        [None, 3, 4, 9.5],
        ["a", "b", None],
        [0, 1e200, -5.5],
        list(random.random(50)),
        [None] * 9 + [2.5],
    ]
    table = {
        f"f{place}": random.choice(pools[pool], rows).tolist() for place, pool in enumerate(random.integers(0, 6, 3))
    }
    outcomes = [["a", "b"], list("abcdefghijkl"), [0.5, 7.5, 1e6], [-2.5, 0, 3]][seed % 4]
    table |= {"x": np.arange(rows) * 0.3, "y": [*outcomes[:2], *random.choice(outcomes, rows - 2).tolist()]}
    memory = Memory.learn(table, "y", task=["class", "number"][seed % 4 // 2])
    assert memory.distance == "learned"
    assert (
        memory.predict(table, reasons=2).select(pl.col(pl.Float64).is_finite().fill_null(False).all()).to_numpy().all()
    )
    memory.forget(0)
    memory.save(tmp_path / "m.kin")
    assert load(tmp_path / "m.kin").explain(table, row=1).sentences == memory.explain(table, row=1).sentences


def test_adding_and_forgetting_leave_other_distances_as_they_were(tables, tmp_path):
    odd = tables[0][:30].with_columns(customer_id="X" + pl.col("customer_id"), contract=pl.lit("a royal"), bill=987.654)
    memory, now = Memory.learn(pl.concat([tables[0], odd]), "left"), tables[1][:5]

    def distances():
        lines = memory.neighbors(now, k=len(memory)).filter(pl.col("neighbor").str.starts_with("C"))
        return lines.sort("customer_id", "neighbor")["distance"]

    before = distances()
    memory.add(tables[1][-1].with_columns(customer_id=pl.lit("N"), contract=pl.lit("a brand new"), plan=pl.lit("aa")))
    memory.forget(odd["customer_id"])
    np.testing.assert_allclose(distances(), before, atol=1e-9)
    memory.save(tmp_path / "m.kin")
    text = zipfile.ZipFile(tmp_path / "m.kin").read("nearkin.json").decode()
    assert "monthly" in json.dumps(json.loads(text)["learned"]["labels"])
    assert "royal" not in text
    assert "987.654" not in text


def test_a_case_without_precedent_stands_out_and_its_odd_field_is_named():
    random = np.random.default_rng(0)
    claims = pl.DataFrame({"age": random.normal(45, 3, 2000), "amount": random.normal(900, 200, 2000)})
    claims = claims.vstack(pl.DataFrame({"age": [10.0, 99.0], "amount": [900.0, 900.0]}))
    now = {"age": [45, 72, 45], "amount": [900, 900, 9000]}
    result = Memory.learn(claims).predict(now)
    assert result["match"][0] != "far"
    assert result["match"][1:].to_list() == ["far", "far"]
    assert result["note"][1] == "no close precedent, chiefly in age"
    assert result["note"][2].startswith("amount 9000 is far outside")
    assert Memory.learn(claims).predict(now, top=1)["row"].item() == 2


def test_few_ordinary_rows_are_far(tables):
    shares = Memory.learn(tables[0], "left").predict(tables[1])["match"].value_counts(normalize=True)
    assert dict(shares.rows()) == pytest.approx({"close": 0.33, "usual": 0.65, "far": 0.02}, abs=0.05)


def test_a_threshold_and_a_budget_cut_by_the_positive_class(tables):
    memory, now = Memory.learn(tables[0], "left"), tables[1][:500]
    plain, cut = memory.predict(now), memory.predict(now, threshold=0.15)
    assert (cut["prediction"] == "yes").equals(plain["p_yes"] >= 0.15)
    assert_frame_equal(memory.predict(now, top=10), plain.sort("p_yes", descending=True).head(10))
    assert memory.predict(now.to_pandas(), top=1).index[0] == plain["p_yes"].arg_max()


@pytest.mark.parametrize("target", ["left", "months"])
def test_keep_beats_a_random_sample_and_reports_its_cost(tables, target):
    kept, metric = Memory.learn(tables[0], target, keep=300), "log_loss" if target == "left" else "rmse"
    samples = (Memory.learn(tables[0].sample(300, seed=seed), target) for seed in range(3))
    assert len(kept) == 300
    assert kept.evaluate(tables[1]).metrics[metric] < np.mean(
        [one.evaluate(tables[1]).metrics[metric] for one in samples]
    )
    whole = Memory.learn(tables[0], target, k=kept.k)
    assert kept.quality.whole_history[metric] == whole.quality.metrics[metric]


def test_evaluate_gives_its_tables(tables):
    memory, test = Memory.learn(tables[0], "left"), tables[1][:1000]
    evaluation, result = (memory.evaluate(test), memory.predict(test, carry="left").sort("p_yes", descending=True))
    missed = result.filter(left="yes", prediction="no").height
    assert evaluation.confusion.filter(actual="yes")["as_no"].item() == missed
    found = (result["left"] == "yes").cum_sum()[99::100] / (result["left"] == "yes").sum()
    np.testing.assert_allclose(evaluation.gains["gain"], found)
    assert dict(evaluation.by_k.rows())[memory.k] == pytest.approx(evaluation.metrics["log_loss"])
    assert evaluation.by_k["loss"][0] > evaluation.metrics["log_loss"] < evaluation.baseline["log_loss"]
    assert evaluation.learning_curve["rows"].to_list() == [375, 750, 1500, 3000]
    with pytest.warns(NearkinWarning, match="count as misses"):
        moved = memory.evaluate(test.with_columns(pl.col("left").replace("no", "moved")))
    assert moved.metrics["accuracy"] == result.filter(left="yes", prediction="yes").height / len(test)


@pytest.mark.parametrize(("noise", "advice"), [(0.01, "would help:"), (3, "would help little")])
def test_the_learning_curve_says_whether_more_history_would_help(noise, advice):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.random((9000, 2)), ["a", "b"])
    table = table.with_columns(y=(5 * table["a"] * table["b"]).sin() + random.normal(0, noise, 9000))
    assert advice in Memory.learn(table[: 300 if noise < 1 else 6000], "y").evaluate(table[6000:]).advice


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize("target", ["left", "bill", None])
def test_any_two_options_work_together_or_are_refused(customers, target):
    options = [
        *({"distance": name} for name in ("learned", "auto", "euclidean")),
        *({"combine": name} for name in ("kernel", "equal", "median")),
        *({"k": 3}, {"adjust": True}, {"adjust": False}, {"balance": True}, {"keep": 20}),
    ]
    worked = 0
    for first, second in itertools.combinations(options, 2):
        try:
            memory = Memory.learn(customers[:60], target, **(first | second))
        except NearkinError:
            continue
        assert memory.predict(customers[60:63], neighbors=1)["match"].count() == 3
        assert memory.explain(customers[60]).sentences
        worked += 1
    assert worked >= 14


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("contract", {"threshold": 0.2}, "--positive"),
        ("left", {"threshold": 20}, "between 0 and 1"),
        ("left", {"coverage": 0.9}, "a target that is a number"),
        ("left", {"top": 0}, "whole number"),
        (None, {"reasons": 3}, "need a target"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(customers, target, options, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(customers, target).predict(customers, **options)
