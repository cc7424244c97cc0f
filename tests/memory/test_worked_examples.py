"""The examples of Berry and Linoff, *Data Mining Techniques*, 2nd edition, chapter 8, recomputed."""

import pytest

from nearkin import Memory, fields

FIVE_CUSTOMERS = """id,gender,age,salary,inactive
1,female,27,"$19,000",no
2,male,51,"$64,000",yes
3,male,52,"$105,000",yes
4,female,33,"$55,000",yes
5,male,45,"$45,000",no
"""


@pytest.fixture
def learn(write):
    return lambda **options: Memory.learn(write(FIVE_CUSTOMERS), "inactive", **options)


def customer(salary):
    return {"gender": ["female"], "age": [45], "salary": [salary]}


@pytest.mark.parametrize(
    ("distance", "salary", "order", "distances"),
    [
        ("sum", 100_000, "43521", [1.003, 1.338, 1.640, 1.659, 1.662]),
        ("euclidean", 100_000, "43215", [0.710, 1.040, 1.110, 1.186, 1.187]),
        ("euclidean", 45_000, "41523", [0.494, 0.781, 1.000, 1.052, 1.251]),
    ],
)
def test_five_customers_are_ranked(learn, distance, salary, order, distances):
    neighbors = learn(distance=distance).neighbors(customer(salary), k=5)
    assert neighbors["neighbor"].to_list() == list(order)
    assert neighbors["distance"].to_list() == pytest.approx(distances, abs=5e-4)


@pytest.mark.parametrize(
    ("distance", "combine", "salary", "shares"),
    [
        ("sum", "equal", 100_000, [1, 1, 0.667, 0.75, 0.6]),
        ("mean", "inverse", 100_000, [1, 1, 1.441 / 2.088, 2.085 / 2.732, 2.085 / 3.375]),
        ("euclidean", "equal", 45_000, [1, 0.5, 0.333, 0.5, 0.6]),
        ("euclidean", "inverse", 45_000, [1, 0.669 / 1.231, 0.669 / 1.731, 1.157 / 2.219, 1.601 / 2.663]),
    ],
)
def test_five_customers_vote(learn, distance, combine, salary, shares):
    for k, share in enumerate(shares, 1):
        answer = learn(distance=distance, combine=combine, k=k).predict(customer(salary)).row(0, named=True)
        assert answer["p_yes"] == pytest.approx(share, abs=1e-3)
        assert answer["confidence"] == pytest.approx(max(share, 1 - share), abs=1e-3)
        assert answer["tied"] == (share == 0.5)
        assert answer["prediction"] == ("yes" if share >= 0.5 else "no")  # in both ties, yes lies nearer


def test_each_field_has_its_part_of_the_distance(learn):
    nearest = learn(distance="sum").neighbors(customer(100_000), k=1, by_field=True)
    assert nearest.select("d_gender", "d_age", "d_salary").row(0) == pytest.approx((0, 12 / 25, 45 / 86))


@pytest.mark.parametrize(("scale", "a_to_b"), [("none", 30), ((10, 60), 0.6), (50, 0.6), (15, 2)])
def test_scaling_decides_who_is_near(scale, a_to_b):
    patients = {"id": ["B", "C"], "age": [20, 50], "gender": ["male", "female"]}
    memory = Memory.learn(patients, distance="euclidean", fields={"age": fields.Number(scale=scale)})
    neighbors = memory.neighbors({"id": ["A"], "age": [50], "gender": ["male"]}, k=2)
    assert dict(neighbors.select("neighbor", "distance").rows()) == pytest.approx({"B": a_to_b, "C": 1})


def test_two_towns_give_their_average_rent():
    towns = {"population": [8000, 9000, 250_000], "rent": [804, 1150, 2400]}
    estimate = Memory.learn(towns, "rent", k=2, combine="equal").predict({"population": [8400]})
    assert estimate["prediction"].item() == 977
