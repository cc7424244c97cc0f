import re

import numpy as np
import polars as pl
import pytest

from nearkin import Memory, NearkinError
from nearkin.cli.made_up import made_up_customers

RISKY = {"age": [40], "contract": ["monthly"], "plan": ["plus"], "months": [2], "bill": [50], "support_calls": [0]}


@pytest.fixture(scope="module")
def past():
    return made_up_customers(3000)


@pytest.mark.parametrize("distance", ["learned", "sum"])
def test_the_words_agree_with_the_vote_and_with_how_the_data_was_made(past, distance):
    memory = Memory.learn(past, "left", distance=distance)
    explanation, voters = memory.explain(RISKY), memory.neighbors(RISKY)
    text = str(explanation)
    assert text.startswith(f"row 0: {memory.predict(RISKY)['p_yes'].item():.0%} likely that left is yes")
    assert f"{voters.filter(outcome='yes').height} of the {voters.height} most similar" in text
    assert re.search(r"Raising it: months = 2, contract = monthly.*\nLowering it: support_calls = 0", text)
    closest = [voters.filter(outcome=outcome)["neighbor"][0] for outcome in ("yes", "no")]
    assert explanation.table.columns == ["field", "row 0", *closest]
    bills = [str(past.filter(customer_id=name)["bill"].item()) for name in closest]
    assert explanation.table.filter(field="bill").row(0) == ("bill", "50", *bills)


def test_a_side_with_no_voter_still_gets_its_closest_case(past):
    explanation = Memory.learn(past, "left", k=1).explain(RISKY)
    assert sorted(explanation.table.row(0)[2:]) == ["no", "yes"]


def test_an_estimate_names_its_adjustments():
    random = np.random.default_rng(0)
    houses = pl.DataFrame({"area": random.uniform(50, 200, 300).round(), "age": random.integers(0, 60, 300)})
    houses = houses.with_columns(
        price=3000 * houses["area"] - 2000 * houses["age"] + 200_000 + random.normal(0, 9000, 300)
    )
    text = str(Memory.learn(houses, "price").explain({"area": [199], "age": [59]}))
    assert re.search(r"price about 6[5-9]\d,000 \(80% range", text)
    assert re.search(r"chiefly .*area \+[\d,]+", text)
    assert re.search(r"chiefly .*age -[\d,]+", text)
    assert "Raising it: area = 199.\nLowering it: age = 59" in text


def test_reason_columns_lead_with_the_strongest(past):
    now = pl.concat([pl.DataFrame(RISKY), pl.DataFrame(RISKY | {"months": [20], "support_calls": [6]})])
    result = Memory.learn(past, "left").predict(now, reasons=3)
    assert result["reason_1"].to_list() == ["months = 2 (raises)", "support_calls = 6 (raises)"]
    assert "support_calls = 0 (lowers)" in result.row(0)


def test_columns_that_say_the_same_thing_give_one_reason(past):
    def doubled(table):
        return table.with_columns(days=pl.col("months") * 30, deal=pl.col("contract").str.to_uppercase() + "!")

    reasons = Memory.learn(doubled(past), "left").predict(doubled(pl.DataFrame(RISKY)), reasons=8).row(0)
    for pair in ("months", "days"), ("contract", "deal"):
        assert sum(str(reason).startswith(pair) for reason in reasons) == 1


def test_users_text_stays_text_in_a_notebook_and_a_terminal():
    table = {"id": ["<b>a", "b\x1b[2J", "c"], "<i>": ["<script>", "u", "u"], "y": ["<p>", "q", "q"]}
    explanation = Memory.learn(table, "y").explain(table, id="<b>a")
    assert set(re.findall(r"</?(\w+)", explanation._repr_html_())) == {"p", "b", "br", "table", "tr", "th", "td"}
    assert "&lt;script&gt;" in explanation._repr_html_()
    assert "\x1b" not in str(explanation)


@pytest.mark.parametrize(
    ("which", "message"),
    [({}, "has 3 rows"), ({"id": "C9"}, "is not there"), ({"row": 3}, "no row 3"), ({"id": "C0001"}, "in rows 0, 2")],
)
def test_an_unclear_row_is_refused(customers, which, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(customers, "left").explain(customers[[0, 1, 0]], **which)


@pytest.mark.parametrize("outcomes", [["p", "q", "r"], [1.5, 2.5, 9.5], ["p|q", "q", "r"]])
def test_neighbors_with_no_similarity_give_no_answer_and_say_so(outcomes):
    past = {"x": [0, 1, 2], "outcome": outcomes}
    memory = Memory.learn(past, "outcome", distance="sum", combine="similarity", k=2)
    assert "within a distance of 1" in memory.predict({"x": [4.5]})["note"].item()
    assert "no past case has a say" in str(memory.explain({"x": [4.5]}))
