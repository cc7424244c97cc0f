"""`nearkin ratings`, as whole processes."""

import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Recommender, load
from nearkin.cli.made_up import made_up_ratings


@pytest.fixture
def ratings(python, tmp_path):
    made_up_ratings().write_csv(tmp_path / "ratings.csv")
    Recommender.learn(tmp_path / "ratings.csv", scale=(-1, 5)).save(tmp_path / "t.kin")
    return lambda line, **options: python("-m", "nearkin", "ratings", *line.split(), **options)


def check(run, expected):
    assert run.returncode == 0, run.stderr
    assert_frame_equal(pl.read_csv(io.StringIO(run.stdout), schema=expected.schema), expected)


def test_commands_give_pythons_answers(ratings, tmp_path):
    tastes = load(tmp_path / "t.kin")
    first, second = tastes.starters(2)["item"]
    expected = tastes.recommend(3, users=["U7", "U2"], exclude=first, reasons=1)
    check(ratings(f"recommend t.kin U7 --user U2 -n 3 --exclude {first} --reasons 1"), expected)
    check(ratings(f"similar t.kin --item {first} -n 4"), tastes.similar_items(first, 4))
    check(
        ratings(f"similar t.kin --profile {first}=5 --profile {second}=1"),
        tastes.similar_users(profile={first: 5, second: 1}),
    )
    assert ratings(f"explain t.kin U7 {first}").stdout == f"{tastes.explain('U7', first)}\n"
    textbook = Recommender.learn(tmp_path / "ratings.csv", distance="cosine", k=5, emphasis="liked")
    run = ratings("predict ratings.csv - --distance cosine -k 5 --emphasis liked", input=f"user,item\nU7,{first}\n")
    check(run, textbook.predict({"user": ["U7"], "item": [first]}))


def test_a_file_takes_ratings_learns_again_and_forgets(ratings, python, tmp_path):
    assert ratings("rate t.kin Zoe Premiere -1").returncode == 0
    assert "1 new item" in python("-m", "nearkin", "info", "t.kin").stdout
    assert "only a memory" in python("-m", "nearkin", "info", "t.kin", "--write-settings", "s.toml").stderr
    assert ratings("learn t.kin").returncode == 0
    assert load(tmp_path / "t.kin").explain("U7", "Premiere").prediction < 4
    assert load(tmp_path / "t.kin").ratings("Zoe").rows() == [("Zoe", "Premiere", -1)]
    assert "Forgot 1 rating." in ratings("forget t.kin Zoe").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rate t.kin U1 Film 9", "outside the scale of -1 to 5"),
        ("rate t.kin U1 Film", "no number"),
        ("recommend t.kin --profile Film", "needs a rating"),
        ("recommend t.kin --distance cosine", "already learned"),
        ("starters t.kin --names n.csv", "already learned"),
        ("starters other.csv --names ratings.csv -o ratings.csv", "would be lost"),
        ("recommend t.kin --reasons 99999999", "at most 20"),
        ("similar t.kin", "Name one user"),
        ("learn ratings.csv --scale five", "Write it as 1:5"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(ratings, tmp_path, line, message):
    before, run = (tmp_path / "t.kin").read_bytes(), ratings(line)
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (1, "", 1)
    assert message in run.stderr
    assert (tmp_path / "t.kin").read_bytes() == before
