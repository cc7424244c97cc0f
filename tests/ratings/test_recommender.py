import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from fuzzing import members_of, rewrite
from polars.testing import assert_frame_equal
from sklearn.metrics import ndcg_score

from nearkin import NearkinError, NearkinWarning, Recommender, load


def test_items_can_be_left_out_or_chosen_among(rows):
    tastes = Recommender.learn(rows)
    whole = tastes.recommend(40).drop("rank")
    chosen = tastes.recommend(40, among=range(20), exclude=[3, "4"]).drop("rank")
    assert chosen.equals(whole.filter(pl.col("item") < 20, ~pl.col("item").is_in([3, 4])))
    assert tastes.recommend(among=[]).is_empty()
    assert tastes.recommend(users=[]).columns == ["user", "rank", "item", "score"]


def test_a_new_item_waits_for_the_next_learning_and_no_rating_is_lost(rows, tmp_path):
    tastes, news = Recommender.learn(rows), pl.DataFrame({"user": range(70), "item": 555, "rating": 5.0})
    for row in news.rows():
        tastes.rate(*row)
    tastes.save(tmp_path / "tastes.kin")
    tastes = load(tmp_path / "tastes.kin")
    assert tastes.starters(1).rows() == [(555, 70)]
    assert 555 not in tastes.recommend(50)["item"]
    with pytest.raises(NearkinError, match="joins when you learn again"):
        tastes.explain(75, 555)
    tastes.relearn()
    assert 555 in tastes.recommend(users=[75])["item"]
    assert_frame_equal(
        tastes.recommend(), Recommender.learn(pl.concat([rows, news], how="vertical_relaxed")).recommend()
    )


def test_forgetting_leaves_no_trace_in_the_file(rows, tmp_path):
    secret = pl.DataFrame({"user": ["Secret Person"] * 3, "item": ["Secret Film", "1", "2"], "rating": [5.0, 4, 4]})
    tastes = Recommender.learn(pl.concat([rows.cast({"user": pl.String, "item": pl.String}), secret]))
    tastes.rate("Secret Person", "Secret Book", 3)
    before = tastes.recommend(5, users=range(80), exclude="Secret Film")
    assert tastes.forget(["Secret Person"]) == 4
    tastes.save(tmp_path / "tastes.kin")
    with zipfile.ZipFile(tmp_path / "tastes.kin") as archive:
        tables = [pl.read_parquet(archive.read(name)) for name in archive.namelist() if name.endswith(".parquet")]
        assert "Secret" not in archive.read("nearkin.json").decode() + "".join(table.write_csv() for table in tables)
    assert_frame_equal(load(tmp_path / "tastes.kin").recommend(5), before)
    assert len(tastes) == len(rows)


def test_forgetting_someone_unknown_forgets_nobody(rows):
    tastes = Recommender.learn(rows)
    with pytest.raises(NearkinError, match='no user "Zed"'):
        tastes.forget([1, "Zed"])
    with pytest.raises(NearkinError, match="no ratings to answer from"):
        tastes.forget(range(80))
    assert len(tastes) == len(rows)


def test_ratings_from_many_threads_are_all_kept(rows):
    tastes = Recommender.learn(rows)

    def visit(user):
        tastes.rate(user, user % 40, 4)
        return len(tastes.recommend(users=[user]))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(visit, range(1000, 1100))) == {10}
    assert len(tastes) == len(rows) + 100


def test_an_added_table_does_not_undo_later_ratings():
    tastes = Recommender.learn({"user": ["a", "b"], "item": ["x", "x"], "rating": [1, 5], "time": [20, 20]})
    with pytest.warns(NearkinWarning, match="Left out 1 rating"):
        tastes.add({"user": ["a", "b"], "item": ["x", "x"], "rating": [3, 3], "time": [10, 30]})
    assert tastes.ratings()["rating"].to_list() == [1, 3]
    tastes.add({"user": ["a", "b"], "item": ["x", "x"], "rating": [2, 4], "time": [None, 40]})
    assert tastes.ratings()["rating"].to_list() == [2, 4]


def test_unknown_people_and_items_get_an_average_and_are_told(rows):
    with pytest.warns(NearkinWarning) as notices:
        result = Recommender.learn(rows).predict({"user": ["Zed", "1", "Zed"], "item": ["1", "Up", "Up"]})
    assert [str(notice.message)[:25] for notice in notices] == [
        "1 user was not known, and",
        "1 item was not learned, a",
    ]
    expected = [rows.filter(item=1)["rating"].mean(), rows.filter(user=1)["rating"].mean(), rows["rating"].mean()]
    assert result["prediction"].to_list() == pytest.approx(expected, abs=0.2)


def test_metrics_can_be_redone_from_the_answers(made_up):
    rows = made_up(120, 60, 0.3)[1].sample(fraction=1, shuffle=True, seed=0)
    test, train = rows.head(400), rows.slice(400)
    tastes = Recommender.learn(train)
    evaluation, lists = tastes.evaluate(test), tastes.recommend(users=test["user"])
    errors = (tastes.predict(test)["prediction"] - test["rating"]).abs()
    truth, ranks, people = np.zeros((120, 60)), np.zeros((120, 60)), test["user"].unique()
    truth[test["user"], test["item"]], ranks[lists["user"], lists["item"]] = 1, 1 / lists["rank"]
    assert evaluation.metrics == pytest.approx(
        {
            "rmse": (errors**2).mean() ** 0.5,
            "mae": errors.mean(),
            "ndcg": ndcg_score(truth[people], ranks[people], k=10),
            "recall": ((truth * (ranks > 0))[people].sum(axis=1) / truth[people].sum(axis=1)).mean(),
            "coverage": lists["item"].n_unique() / 60,
        }
    )
    averages = test.join(train.group_by("item").agg(average=pl.mean("rating")), "item")
    assert evaluation.baseline["mae"] == pytest.approx((averages["rating"] - averages["average"]).abs().mean())
    assert evaluation.metrics["rmse"] < 0.8 * evaluation.baseline["rmse"]


def test_learned_ratings_are_no_test(rows):
    with pytest.raises(NearkinError, match="that was not learned from"):
        Recommender.learn(rows).evaluate(rows)


def test_the_latest_split_holds_out_each_persons_last_fifth(made_up):
    rows = made_up(60, 40, 1)[1].with_columns(time=pl.int_range(pl.len()).shuffle(1))
    is_late = pl.col("time").rank(descending=True).over("user") <= (pl.len().over("user") / 5).round()
    by_hand = Recommender.learn(rows.filter(~is_late)).evaluate(rows.filter(is_late))
    assert Recommender.learn(rows).evaluate(split="latest").metrics == pytest.approx(by_hand.metrics)
    with pytest.raises(NearkinError, match="--time"):
        Recommender.learn(rows.drop("time")).evaluate(split="latest")


def test_a_random_split_shows_no_skill_on_noise(rows):
    evaluation = Recommender.learn(rows.with_columns(pl.col("rating").shuffle(0))).evaluate()
    assert evaluation.metrics["rmse"] > 0.95 * rows["rating"].std()


def test_names_stay_text_in_a_notebook_and_a_terminal(rows):
    explanation = Recommender.learn(rows, names=dict.fromkeys(range(40), "<b>\x1b[2J")).explain(1, 2)
    assert "&lt;b&gt;" in explanation._repr_html_()
    assert "\x1b" not in str(explanation)


@pytest.mark.parametrize("rows", [[("a", "x", 3)], [("a", "x", 3), ("b", "y", 3)], [("a", "x", 0), ("a", "y", 1e-9)]])
@pytest.mark.parametrize("distance", [None, "pearson"])
def test_the_smallest_histories_answer(rows, distance):
    tastes = Recommender.learn(pl.DataFrame(rows, ["user", "item", "rating"], orient="row"), distance=distance)
    assert tastes.explain("a", "x").prediction == pytest.approx(rows[0][2], abs=1e-9)
    assert tastes.similar_users("a").is_empty()
    assert len(tastes.recommend(reasons=1)) == len({row[0] for row in rows}) * len(rows) - len(rows)


@pytest.mark.parametrize("member", ["ratings.parquet", "similar.parquet", "table_4.parquet"])
def test_a_file_with_numbers_out_of_range_is_refused(rows, tmp_path, member):
    Recommender.learn(rows).save(tmp_path / "good.kin")
    members = members_of(tmp_path / "good.kin")
    pl.read_parquet(members[member]).with_columns(pl.nth(1) + 1000).write_parquet(content := io.BytesIO())
    rewrite(tmp_path / "bad.kin", members | {member: content.getvalue()}, sealed=True)
    with pytest.raises(NearkinError, match="damaged"):
        load(tmp_path / "bad.kin")


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
def test_movielens_100k_beats_the_peers_figures(real_table):
    path = real_table("", "ratings").with_name("ml-100k.u.data.gz")
    rows = pl.read_csv(path, separator="\t", has_header=False, new_columns=["user", "item", "rating", "time"])
    order = np.random.default_rng(0).permutation(len(rows))
    train, test = rows[np.delete(order, np.s_[::5])], rows[order[::5]]
    assert Recommender.learn(train).evaluate(test).metrics["rmse"] <= 0.898  # Surprise's best has 0.913
    assert Recommender.learn(train, "user", "item").evaluate(test).metrics["ndcg"] >= 0.449  # EASE has 0.454
