"""Answers equal those of the naive oracle, and do not depend on order, threads or storage."""

import json
import zipfile

import numpy as np
import polars as pl
import pytest
import ratings_oracle as oracle
from polars.testing import assert_frame_equal

from nearkin import Recommender, load
from nearkin.ratings import answers, crowd, leads, ledger


def blend_of(tastes, folder):
    tastes.save(folder / "tastes.kin")
    return json.loads(zipfile.ZipFile(folder / "tastes.kin").read("nearkin.json"))["blend"]


def some_pairs(matrix, count=150):
    return np.random.default_rng(1).integers(0, matrix.shape, (count, 2))


def predicted(tastes, pairs):
    return tastes.predict({"user": pairs[:, 0], "item": pairs[:, 1]})["prediction"].to_numpy()


@pytest.fixture(params=[False, True], ids=["one by one", "in panels"])
def _either_way(request, monkeypatch):
    monkeypatch.setattr(crowd, "is_quicker", lambda *_: request.param)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("shape", [(12, 8, 0.5), (170, 90, 0.6), (300, 200, 0.015)])
def test_predictions_match_the_oracle(made_up, tmp_path, shape):
    matrix, rows = made_up(*shape)
    tastes, pairs = Recommender.learn(rows), some_pairs(matrix)
    expected = np.clip(oracle.predictions(matrix, matrix, pairs, blend_of(tastes, tmp_path)), *tastes.scale)
    assert predicted(tastes, pairs) == pytest.approx(expected, abs=1e-5)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("longest_log", [2000, 7])
def test_new_ratings_count_at_once_for_their_person_and_for_others(made_up, tmp_path, monkeypatch, longest_log):
    monkeypatch.setattr(ledger, "LONGEST_LOG", longest_log)
    matrix, rows = made_up(100, 30, 0.7)
    tastes, now, random = (
        Recommender.learn(rows),
        np.vstack([matrix, np.full((2, 30), np.nan)]),
        np.random.default_rng(2),
    )
    blend, before = blend_of(tastes, tmp_path), predicted(tastes, some_pairs(matrix))
    for person, item in zip(random.choice([3, 4, 100, 101], 50), random.integers(0, 30, 50), strict=True):
        now[person, item] = random.integers(1, 6)
        tastes.rate(person, item, now[person, item])
    pairs = some_pairs(now)
    expected = np.clip(oracle.predictions(matrix, now, pairs, blend), 1, 5)
    assert blend["people_share"] > 0
    assert predicted(tastes, pairs) == pytest.approx(expected, abs=1e-5)
    assert (predicted(tastes, some_pairs(matrix)) != before).mean() > 0.5
    assert dict(tastes.starters(30).rows()) == dict(enumerate((~np.isnan(now)).sum(axis=0)))


@pytest.mark.parametrize("shape", [(40, 20, 0.3), (150, 260, 0.1), (900, 1300, 0.001)])
def test_recommendations_match_the_oracle(made_up, shape):
    """The oracle descends to the optimum, which ten sweeps reach to about a thousandth of a score."""
    matrix, rows = made_up(*shape)
    has = ~np.isnan(matrix)
    scores = np.where(has, -1, has @ oracle.leads(has.astype(float)))
    lists = Recommender.learn(rows.drop("rating")).recommend(5)
    assert lists["score"].to_numpy() == pytest.approx(scores[lists["user"], lists["item"]], abs=5e-4)
    assert lists["score"].to_numpy() == pytest.approx(np.sort(scores)[:, :-6:-1].ravel(), abs=5e-4)


def test_items_outside_the_triangle_get_the_same_weights(made_up, monkeypatch):
    rows = made_up(150, 260, 0.1)[1]
    whole = Recommender.learn(rows).recommend()
    for name, value in [("POPULAR", 30), ("BATCH", 2000)]:
        monkeypatch.setattr(leads, name, value)
    monkeypatch.setattr(answers, "BATCH", 64)
    assert_frame_equal(Recommender.learn(rows).recommend(), whole)


def test_similar_people_and_items_match_the_oracle(made_up):
    matrix, rows = made_up(60, 40, 0.4)
    tastes, (average, _, leans), has = Recommender.learn(rows), oracle.baseline(matrix), 1 * ~np.isnan(matrix)
    rest = oracle.residuals(matrix, average, leans)[0]
    cases = [(tastes.similar_users(7, 5), "user", rest, has), (tastes.similar_items(7, 5), "item", rest.T, has.T)]
    for found, column, values, rated in cases:
        similar = oracle.similarities(values / np.nanstd(rest))[7]
        assert found[column].to_list() == np.argsort(-similar)[:5].tolist()
        assert found["similarity"].to_numpy() == pytest.approx(similar[found[column]], abs=1e-6)
        assert found["overlap"].to_list() == (rated @ rated[7])[found[column]].tolist()


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "pearson"])
@pytest.mark.parametrize(
    "options", [{"k": 3}, {"within": 0.9, "emphasis": "liked"}, {"k": 5, "within": 3, "emphasis": ["liked", "obscure"]}]
)
def test_the_textbook_method_matches_the_oracle(made_up, distance, options):
    matrix, rows = made_up(40, 14, 0.5)
    tastes = Recommender.learn(rows, distance=distance, min_overlap=2, scale=(1, 5), **options)
    average, person_leans, item_leans = oracle.baseline(matrix)
    pairs, expected, emphasis = some_pairs(matrix, 80), [], options.get("emphasis", "")
    for person, item in pairs:
        importance = 1.0 + ("liked" in emphasis) * (matrix[person] > 3)
        importance *= np.log1p(40 / (~np.isnan(matrix)).sum(axis=0)) if "obscure" in emphasis else 1
        distances = oracle.distances(matrix, person, distance, 2, importance)
        distances[distances > options.get("within", np.inf) + 1e-9] = np.nan
        voted = oracle.inverse_average(distances, matrix[:, item], options.get("k", 40))
        expected.append(average + person_leans[person] + item_leans[item] if np.isnan(voted) else voted)
        found = tastes.similar_users(person, 40)
        assert found["distance"].to_numpy() == pytest.approx(np.sort(distances[distances > -1]), abs=1e-5)
    assert predicted(tastes, pairs) == pytest.approx(np.clip(expected, 1, 5), abs=1e-5)


METHODS = [{}, {"user": "user", "item": "item"}, {"distance": "euclidean", "k": 7}]


@pytest.mark.filterwarnings("ignore:Each row counts")
@pytest.mark.parametrize("options", METHODS)
def test_order_threads_and_the_type_of_ids_change_nothing(rows, monkeypatch, options):
    def answers_of(table):
        tastes = Recommender.learn(table, **options)
        return [
            frame.cast({"user": pl.Int64, "item": pl.Int64}) for frame in (tastes.recommend(), tastes.predict(rows))
        ]

    monkeypatch.setenv("NEARKIN_THREADS", "1")
    expected = answers_of(rows)
    monkeypatch.setenv("NEARKIN_THREADS", "3")
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1).select("rating", "item", "user").cast(pl.String)
    for found, wanted in zip(answers_of(shuffled), expected, strict=True):
        assert_frame_equal(found, wanted, check_exact=True)


@pytest.mark.filterwarnings("ignore:Each row counts")
@pytest.mark.parametrize("options", METHODS)
def test_a_saved_recommender_answers_the_same(rows, tmp_path, options):
    tastes = Recommender.learn(rows, names={item: f"film {item}" for item in range(40)}, **options)
    for user, item in [(3, 5), (900, 5), (900, 6), (900, 777)]:
        tastes.rate(user, item, 2 if tastes.scale else None)
    tastes.save(tmp_path / "tastes.kin")
    loaded = load(tmp_path / "tastes.kin")
    questions = [
        lambda one: one.recommend(reasons=2),
        lambda one: one.predict(rows),
        lambda one: one.similar_users(900),
    ]
    for ask in [*questions, Recommender.ratings, Recommender.starters, lambda one: one.similar_items(5)]:
        assert_frame_equal(ask(loaded), ask(tastes))
    assert str(loaded) == str(tastes)


@pytest.mark.filterwarnings("ignore:Each row counts")
@pytest.mark.parametrize("options", METHODS)
def test_the_parts_of_an_explanation_add_up_to_the_answers(rows, options):
    tastes = Recommender.learn(rows, **options)
    tastes.rate(4, 9, 1 if tastes.scale else None)
    lists = tastes.recommend(4, users=range(8), reasons=1)
    for (user, _, item, score, reason), prediction in zip(
        lists.rows(), tastes.predict(lists)["prediction"], strict=True
    ):
        explanation = tastes.explain(user, item)
        assert [explanation.prediction, explanation.parts["part"].sum()] == pytest.approx([prediction] * 2, abs=1e-6)
        assert [explanation.score, explanation.score_parts["part"].sum()] == pytest.approx([score] * 2, abs=1e-9)
        strongest = explanation.score_parts.filter(pl.col("part") > pl.col("part").max() * (1 - 1e-6))
        assert reason in strongest["id"].to_list()
        for source, id, _, rating, *_ in explanation.parts.drop_nulls("rating").rows():
            whose, which = (user, int(id)) if source == "rated item" else (int(id), item)
            assert tastes.ratings(whose).filter(item=which)["rating"].item() == rating
