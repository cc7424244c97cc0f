"""The public interface against the oracle and against scikit-learn."""

import numpy as np
import oracle
import polars as pl
import pytest
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from nearkin import Memory, fields
from nearkin.memory.metrics import measure


def made_up(random, rows):
    """Rows with many ties and blanks, some of which repeat an id, and their fields."""
    kinds, columns = {}, {"id": random.integers(0, rows, rows).tolist()}
    for number in range(random.integers(1, 5)):
        kind = {"kind": str(random.choice(["number", "category"])), "weight": float(random.choice([1, 1, 0.4, 3]))}
        pool = [None, *"abcdefgh"][random.integers(2) : random.integers(3, 10)]
        if kind["kind"] == "number":
            kind["scale"] = ["range", "standard", "rank", "none", 2.5][random.integers(5)]
            kind["difference"] = str(random.choice(["absolute", "squared"]))
            pool = [None, *(random.integers(-40, 40, random.choice([4, 60])) / 4).tolist()][random.integers(2) :]
        kinds[f"f{number}"], columns[f"f{number}"] = (kind, [pool[at] for at in random.integers(0, len(pool), rows)])
    return pl.DataFrame(columns), kinds


def declared(kinds):
    classes = {"number": fields.Number, "category": fields.Category}
    return {
        name: classes[kind["kind"]](**{k: v for k, v in kind.items() if k != "kind"}) for name, kind in kinds.items()
    }


@pytest.mark.filterwarnings("ignore:The memory already had")
@pytest.mark.parametrize("seed", range(60))
def test_answers_and_neighbors_are_the_oracles(seed):
    random = np.random.default_rng(seed)
    table, kinds = made_up(random, 220)
    task, k = ["class", "number"][seed % 2], int(random.choice([1, 2, 6, 25]))
    distance = str(random.choice(["sum", "mean", "euclidean"]))
    combine = str(random.choice(["equal", "inverse", "median"][: 2 + seed % 2]))
    outcomes = random.integers(0, 3 if task == "class" else 12, 190).tolist()
    history, asked = table[:190].with_columns(y=pl.Series(outcomes)), table[170:]
    options = {"id": "id", "fields": declared(kinds), "distance": distance, "combine": combine, "k": k}
    memory = Memory.learn(history[:180], "y", task=task, **options)
    memory.add(history[180:])

    stored, asked = history.drop("y").to_dicts(), asked.with_row_index("line")
    questions = asked.drop("line").to_dicts()
    predictions, voters = memory.predict(asked), memory.neighbors(asked, carry="line").partition_by("line")
    three = memory.neighbors(asked, k=3, by_field=True, carry="line").partition_by("line")
    for line, distances in enumerate(oracle.distances(stored, questions, kinds, distance, stored[:180])):
        own = {row for row, values in enumerate(stored) if values == questions[line]}
        weights = oracle.weights(distances, k, combine, own)
        if task == "class":
            shares = [oracle.shares(weights, outcomes)[label] for label in range(3)]
            assert predictions.select("p_0", "p_1", "p_2").row(line) == pytest.approx(shares)
        else:
            assert predictions["prediction"][line] == pytest.approx(oracle.estimate(weights, outcomes, combine))
        listed = sorted(voters[line].select("neighbor", "outcome", "weight").rows())
        expected = sorted((stored[row]["id"], outcomes[row], weight) for row, weight in weights.items())
        np.testing.assert_allclose(listed, expected)
        nearest = sorted((float(f"{d:.10g}"), stored[row]["id"]) for row, d in enumerate(distances) if row not in own)
        np.testing.assert_allclose(three[line].select("distance", "neighbor").rows(), nearest[:3], atol=1e-12)
        parts = three[line].select("^d_.*$").to_numpy()
        whole = np.hypot.reduce(parts, axis=1) if distance == "euclidean" else parts.sum(axis=1)
        np.testing.assert_allclose(whole, three[line]["distance"])


@pytest.mark.parametrize(("distance", "power"), [("sum", 1), ("euclidean", 2)])
@pytest.mark.parametrize(("combine", "weights"), [("equal", "uniform"), ("inverse", lambda d: 1 / (1 + d))])
def test_plain_numbers_give_scikit_learns_predictions(distance, power, combine, weights):
    random = np.random.default_rng(0)
    past, now, amounts = random.normal(size=(2000, 6)), random.normal(size=(300, 6)), random.normal(size=2000)
    labels, history = (amounts > 0).astype(int) + (amounts > 1), pl.DataFrame(past)
    options = {"distance": distance, "combine": combine, "k": 7}
    options["fields"] = dict.fromkeys(history.columns, fields.Number(scale="none"))
    shares = Memory.learn(history.with_columns(y=labels), "y", **options).predict(pl.DataFrame(now))
    peer = KNeighborsClassifier(7, p=power, weights=weights).fit(past, labels)
    np.testing.assert_allclose(shares.select("^p_.*$"), peer.predict_proba(now))
    estimates = Memory.learn(history.with_columns(y=amounts), "y", **options).predict(pl.DataFrame(now))
    peer = KNeighborsRegressor(7, p=power, weights=weights).fit(past, amounts)
    np.testing.assert_allclose(estimates["prediction"], peer.predict(now))


def test_k_and_the_distance_have_the_least_leave_one_out_loss():
    random = np.random.default_rng(3)
    table = pl.DataFrame({"a": random.random(90), "b": random.random(90), "c": random.choice(["u", "v"], 90)})
    outcomes = (np.sin(6 * table["a"]) + table["b"] + random.normal(0, 0.3, 90)).to_list()
    kinds, rows, losses = (
        {"a": {"kind": "number"}, "b": {"kind": "number"}, "c": {"kind": "category"}},
        table.to_dicts(),
        {},
    )
    for distance in "sum", "mean", "euclidean":
        all_pairs = oracle.distances(rows, rows, kinds, distance)
        for k in 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70:
            weights = [oracle.weights(line, k, "inverse", {row}) for row, line in enumerate(all_pairs)]
            estimates = [oracle.estimate(line, outcomes, "inverse") for line in weights]
            losses[distance, k] = np.square(np.subtract(estimates, outcomes)).sum()
    memory = Memory.learn(table.with_columns(y=pl.Series(outcomes)), "y", distance="auto", combine="inverse")
    assert (memory.distance, memory.k) == min(losses, key=losses.get)


def test_metrics_are_scikit_learns():
    random = np.random.default_rng(0)
    scores = random.integers(1, 10, 400) / 10
    outcomes, shares = (random.random(400) < scores).astype(float), np.column_stack([1 - scores, scores])
    figures = measure((scores > 0.5) * 1.0, shares, outcomes, positive=1)
    assert figures["auc"] == pytest.approx(roc_auc_score(outcomes, scores))
    assert figures["log_loss"] == pytest.approx(log_loss(outcomes, scores))
    assert figures["precision"] == pytest.approx(precision_score(outcomes, scores > 0.5))
    assert figures["recall"] == pytest.approx(recall_score(outcomes, scores > 0.5))
    assert (scores == 0.9).sum() >= 40  # so the top tenth lies within that score
    assert figures["lift"] == pytest.approx(outcomes[scores == 0.9].mean() / outcomes.mean())
