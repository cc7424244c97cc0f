"""The textbook's film rating (Berry and Linoff, chapter 8), and faults that users report in other tools."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from nearkin import NearkinError, NearkinWarning, Recommender

FILMS = """who,Other film,Planet of the Apes
Nathaniel,0,
Simon,2,-1
Amelia,4,-4
"""
ASKED = {"user": ["Nathaniel"], "item": ["Planet of the Apes"]}


def test_a_film_rating(write):
    tastes = Recommender.learn(write(FILMS), distance="euclidean", scale=(-5, 5))
    assert tastes.similar_users("Nathaniel").select("user", "distance").rows() == [("Simon", 2), ("Amelia", 4)]
    assert tastes.predict(ASKED)["prediction"].item() == -2
    parts = tastes.explain("Nathaniel", "Planet of the Apes").parts
    assert dict(parts.select("id", "part").rows()) == pytest.approx({"Simon": -0.5 / 0.75, "Amelia": -1 / 0.75})
    tastes.rate("Nathaniel", "Planet of the Apes", 4)
    assert tastes.similar_users("Nathaniel")["distance"].to_list() == pytest.approx([29**0.5, 80**0.5])


def test_neighbors_at_no_distance_share_all_the_weight(write):
    tastes = Recommender.learn(write(FILMS + "Ida,0,5\nJo,0,2\n"), distance="euclidean")
    assert tastes.predict(ASKED)["prediction"].item() == pytest.approx(3.5)


def two_camps():
    """Everyone has rated most of forty items. One camp likes the first twenty, and the other the rest."""
    pairs = [(user, item) for user in range(60) for item in range(40) if (7 * user + 3 * item) % 5]
    rows = [(user, item, 5 if (user < 30) == (item < 20) else 1) for user, item in pairs]
    return pl.DataFrame(rows, ["user", "item", "rating"], orient="row")


def test_a_newcomer_lands_in_a_neighborhood_at_once_and_moves_with_a_correction():
    tastes = Recommender.learn(two_camps())
    for stars, camp, shelf in [(5, range(30), range(20)), (1, range(30, 60), range(20, 40))]:
        profile = {0: stars, 1: stars, 20: 6 - stars, 21: 6 - stars}
        for item, rating in profile.items():
            tastes.rate(99, item, rating)
        assert set(tastes.similar_users(99)["user"]) <= set(camp)
        assert set(tastes.recommend(users=[99])["item"]) <= set(shelf)
        assert tastes.recommend(profile=profile).drop("user").equals(tastes.recommend(users=99).drop("user"))
        assert tastes.predict({"user": [99], "item": [5]})["prediction"].item() == pytest.approx(stars, abs=1)


def test_many_items_and_people_need_no_square_matrix():
    random = np.random.default_rng(0)
    rows = {"user": np.arange(1_000_000), "item": random.integers(0, 100_000, 1_000_000)}
    rows = pl.concat([pl.DataFrame(rows), pl.DataFrame(rows).with_columns(pl.col("item") // 2).head(300_000)])
    tracemalloc.start()
    try:
        tastes = Recommender.learn(rows.unique().with_columns(rating=pl.col("item") % 5))
        assert len(tastes.recommend(users=range(1000))) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 500e6
    finally:
        tracemalloc.stop()


def test_an_id_is_the_same_as_a_number_or_a_text(rows, write):
    for tastes in (Recommender.learn(rows), Recommender.learn(write(rows.write_csv()))):
        lists = [tastes.recommend(users=[user]) for user in (42, "42", " 42 ", 42.0, np.int32(42))]
        assert all(one.equals(lists[0]) for one in lists)
        assert lists[0]["score"][0] > 0


def test_an_unknown_id_gets_the_popular_items_and_is_told(rows):
    tastes = Recommender.learn(rows)
    with pytest.warns(NearkinWarning, match='most popular items to 1 unknown user: "042"'):
        lists = tastes.recommend(5, users=["042"])
    assert (
        lists["item"].to_list()
        == rows["item"].value_counts().sort("count", "item", descending=[True, False])["item"][:5].to_list()
    )
    assert set(lists["user"]) == {"042"}


@pytest.mark.parametrize("options", [{}, {"distance": "cosine"}])
def test_someone_who_has_seen_nearly_everything_gets_just_the_rest(rows, options):
    tastes = Recommender.learn(rows, **options)
    tastes.add({"user": [500] * 38 + [501] * 40, "item": [*range(38), *range(40)], "rating": [3] * 78})
    assert sorted(tastes.recommend(users=[500, 501]).select("user", "item").rows()) == [(500, 38), (500, 39)]
    assert tastes.recommend(100).join(tastes.ratings(), ["user", "item"]).is_empty()


@pytest.mark.parametrize("distance", [None, "euclidean", "cosine", "pearson"])
def test_two_people_who_share_one_item_are_not_twins(rows, distance):
    _, item, rating = rows.filter(user=0).sort("rating").row(-1)
    tastes = Recommender.learn(rows, distance=distance)
    tastes.rate(500, item, rating)
    similar = tastes.similar_users(0, 100)
    assert similar["user"][0] != 500
    assert (similar.filter(user=500)["similarity"] < 0.2).all()


def test_zero_and_negative_ratings_are_opinions_like_any_other(rows):
    shifted = Recommender.learn(rows.with_columns(pl.col("rating") - 3))
    plain = Recommender.learn(rows)
    assert len(shifted) == len(rows)
    assert (shifted.predict(rows)["prediction"] + 3).to_list() == pytest.approx(plain.predict(rows)["prediction"])
    assert shifted.recommend()["item"].equals(plain.recommend()["item"])


@pytest.mark.parametrize(
    ("times", "latest"), [(None, 0), (["2024-03-01", "2024-01-05", "2024-02-01", "2024-01-01"], 5)]
)
def test_of_the_same_pair_the_latest_wins(times, latest):
    rows = {"user": list("aaab"), "item": list("xxxx"), "rating": [5, -2, 0, 1]} | ({"date": times} if times else {})
    with pytest.warns(NearkinWarning, match="Left out 2 ratings"):
        tastes = Recommender.learn(rows)
    assert tastes.ratings("a")["rating"].to_list() == [latest]
    tastes.rate("a", "x", 2)
    tastes.relearn()
    assert tastes.ratings("a")["rating"].to_list() == [2]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("Ann", "Heat", "great"), 'rating of "Heat" by "Ann".* is "great", which is no number'),
        (("Ann", "Heat", "inf"), '"inf", which is no number'),
        (("Ann", "Heat", "6"), 'rating of "Heat" by "Ann".* is 6, outside the scale of 1 to 5'),
        ((" ", "Heat", "3"), "has no id for its user"),
        (("Ann", None, "3"), "has no id for its item"),
    ],
)
def test_a_bad_rating_is_named_and_changes_nothing(rows, row, message):
    tastes = Recommender.learn(rows, scale=(1, 5))
    before, table = tastes.ratings(), pl.DataFrame([("Bo", "Up", "2"), row], rows.columns, orient="row")
    with pytest.raises(NearkinError, match=message):
        tastes.rate(*row)
    for attempt in (tastes.add, lambda table: Recommender.learn(table, scale=(1, 5))):
        with pytest.raises(NearkinError, match=message) as caught:
            attempt(table)
        assert "row 2 of" in str(caught.value).lower()
    assert tastes.ratings().equals(before)
