"""The textbook's three items (Berry and Linoff, chapter 9), and faults that users report in other tools."""

import re
import tracemalloc

import numpy as np
import polars as pl
import pytest

from nearkin import Baskets, NearkinError, NearkinWarning

THREE_ITEMS = {"ABC": 2, "AB": 8, "AC": 6, "BC": 4, "A": 2, "B": 3, "C": 4, "D": 11}


def test_three_items():
    baskets = Baskets.read([list(items) for items, count in THREE_ITEMS.items() for _ in range(count)])
    supports = {"".join(sorted(items)): support for items, _, support in baskets.itemsets(1).rows()}
    assert supports == {"A": 0.45, "B": 0.425, "C": 0.4, "D": 0.275, "AB": 0.25, "AC": 0.2, "BC": 0.15, "ABC": 0.05}
    rules = baskets.rules(1, keep="all", negative=True).select("condition", "negated", "result", "confidence", "lift")
    found = {
        ("".join(sorted(condition)), "not " * negated + result): rest
        for condition, negated, result, *rest in rules.rows()
    }
    for rule, figures in {
        ("AB", "C"): [0.2, 0.5],
        ("AC", "B"): [0.25, 0.588],
        ("BC", "A"): [0.333, 0.741],
        ("BC", "not A"): [0.667, 1.212],
        ("A", "B"): [0.556, 1.307],
    }.items():
        assert found[rule] == pytest.approx(figures, abs=5e-4)


def test_a_million_orders_of_many_items_need_no_table_of_flags():
    items = np.random.default_rng(0).integers(0, 100_000, (1_000_000, 3))
    items[::500, :2] = 7, 8
    lines = pl.DataFrame({"order": np.arange(1_000_000).repeat(3), "item": items.ravel()})
    tracemalloc.start()
    try:
        rules = Baskets.read(lines).rules(20)
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()
    assert [{*condition, result} for condition, result, *_ in rules.rows()] == [{7, 8}]


def test_no_threshold_is_needed(store):
    found = {(*sorted(condition), result) for condition, result, *_ in store.rules().rows()}
    planted = {
        ("primer", "paint"),
        ("paint", "brushes"),
        ("wallpaper", "paste"),
        ("pots", "seeds", "soil"),
        ("drill", "bits"),
    }
    assert {frozenset(rule) for rule in planted} <= {frozenset(rule) for rule in found}
    assert len({frozenset(rule) for rule in found}) == len(found) < 12


@pytest.mark.parametrize(
    ("method", "options"), [("itemsets", {}), ("rules", {"keep": "all"}), ("rules", {"negative": True})]
)
def test_too_large_a_result_is_refused_with_a_count_that_works(real_table, method, options):
    ask = getattr(Baskets.read(real_table("", "baskets").with_name("mushroom.dat.gz")), method)
    with pytest.raises(NearkinError, match="too many: the limit is 20,000,000 rows") as caught:
        ask(8, **options)
    assert len(ask(int(re.search(r"min_count=(\d+)", str(caught.value))[1]), **options))


def test_two_long_baskets_are_refused_at_any_count_but_have_one_closed_set():
    baskets = Baskets.read([list(range(3000))] * 2)
    with pytest.raises(NearkinError, match="Try a lower max_length"):
        baskets.itemsets(1)
    assert baskets.itemsets(1, kind="closed").rows() == [(list(range(3000)), 2, 1)]


@pytest.mark.parametrize("count", [7, 14, 28, 55, 56])
def test_a_support_is_not_lost_to_rounding(count):
    baskets = Baskets.read([["rare"]] * count + [["other", "rarer"]] * (count - 1) + [[]] * (200 - 2 * count + 1))
    assert baskets.itemsets(min_support=count / 200)["items"].to_list() == [["rare"]]


def test_seven_of_a_hundred_have_a_support_of_seven_hundredths():
    assert ["rare"] in Baskets.read([["rare"]] * 7 + [["usual"]] * 93).itemsets(min_support=0.07)["items"].to_list()


def test_returns_and_blanks_are_left_out_and_counted_and_a_repeat_counts_once(write):
    text = "Invoice,Item,Qty,Price\n1,tea,2,3\n1,tea ,1,3\n1,jam,1,5\nC2,tea,-2,3\n3,,1,9\n3,jam,,5\n,tea,1,3\n4,a,0,1"
    with pytest.warns(
        NearkinWarning, match="2 lines with a quantity of zero or less, 1 line with no order, 1 line with no item"
    ):
        baskets = Baskets.read(write(text))
    assert baskets.itemsets(1).rows() == [(["jam"], 2, 1), (["tea"], 1, 0.5), (["jam", "tea"], 1, 0.5)]
    assert list(baskets.summary().left_out.values()) == [2, 1, 1, 1]
    assert baskets.summary().figures == {"orders": 2, "items": 2, "items_per_order": 1.5, "order_value": 9.5}


@pytest.mark.filterwarnings("ignore:.*count as two items")
def test_online_retail_works_uncleaned(real_table):
    with pytest.warns(NearkinWarning, match="10,624 lines with a quantity of zero or less"):
        baskets = Baskets.read(
            real_table("online_retail", "baskets"), "InvoiceNo", "Description", customer="CustomerID"
        )
    rules = baskets.rules()
    assert len(rules) == 50
    assert "TEACUP" in rules["result"][0]


@pytest.mark.parametrize("level", ["all", "auto"])
def test_a_group_named_like_an_item_is_another_thing_and_never_paired_with_its_own(real_table, level):
    path = real_table("groceries_hierarchy", "baskets")
    baskets = Baskets.read(real_table("groceries", "baskets"), groups=path)
    counts = {items[0]: count for items, count, _ in baskets.itemsets(1, max_length=1, level="all").rows()}
    assert (counts["sausage"], counts["sausage (level2)"]) == (924, 1860)
    kin = [{item.strip(), f"{group} (level2)", f"{top} (level1)"} for item, group, top in pl.read_csv(path).rows()]
    rules = baskets.rules(100, keep="all", max_length=3, level=level)
    patterns = [
        {name if name in counts else name.removeprefix("other ") for name in [*row[0], row[1]]} for row in rules.rows()
    ]
    assert any("(level" in name for pattern in patterns for name in pattern)
    assert not any(len(pattern & line) > 1 for pattern in patterns for line in kin)


@pytest.mark.filterwarnings("ignore:Rules in fewer than")
def test_independent_items_give_no_rules_and_planted_ones_are_found():
    chances, empty = 0.3 * np.arange(1, 61) ** -0.8, 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        has = random.random((4000, 60)) < chances
        empty += Baskets.read(pl.DataFrame(has)).rules().is_empty()
        has[:, 40] |= has[:, 30] & (random.random(4000) < 0.4)
        has[:, 5] |= has[:, 1] & has[:, 2] & (random.random(4000) < 0.7)
        found = [{*row[0], row[1]} for row in Baskets.read(pl.DataFrame(has)).rules().rows()]
        assert {"column_30", "column_40"} in found
        assert {"column_1", "column_2", "column_5"} in found
        assert len(found) <= 5  # those, and the two pairs within the triple
    assert empty >= 19


@pytest.mark.filterwarnings("ignore:Rules in fewer than")
def test_groceries_shuffled_to_independence_give_no_rules(real_table):
    singles = Baskets.read(real_table("groceries", "baskets")).itemsets(1, max_length=1)["count"]
    empty = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        flags = {f"item {item}": random.permutation(9835) < count for item, count in enumerate(singles)}
        empty += Baskets.read(flags).rules().is_empty()
    assert empty >= 19
