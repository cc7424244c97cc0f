import baskets_oracle as oracle
import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Baskets, Memory, NearkinError, NearkinWarning, load
from nearkin.baskets import rules as rules_module
from nearkin.baskets.limits import Limit
from nearkin.cli.made_up import made_up_orders

TREE = pl.DataFrame({"top": list("XXXXYYY"), "item": range(7), "group": ["a", "a", "b", "other", "c", "c", "other"]})


def patterns(rules):
    return [{*condition, result} for condition, result in rules.select("condition", "result").rows()]


def sets_of(frame):
    return {frozenset(items): count for items, count, _ in frame.rows()}


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_levels_match_brute_force(made_up, kind):
    lists = made_up(5, 60, 7)
    baskets = Baskets.read(lists, groups=TREE)
    groups = ["a", "a", "b", "X / other", "c", "c", "Y / other"]
    for level, names in {"GROUP": groups, "top": TREE["top"]}.items():
        lifted = [[names[item] for item in basket] for basket in lists]
        assert sets_of(baskets.itemsets(4, kind=kind, level=level)) == oracle.itemsets(lifted, 4, kind)
    lines = [{str(item), f"{groups[item]} (group)", f"{TREE['top'][item]} (top)"} for item in range(7)]
    lifted = [set().union(*(lines[item] for item in basket)) for basket in lists if len(basket) < 5]
    expected = oracle.itemsets(lifted, 3, kind, 3, lambda items: all(len(items & line) < 2 for line in lines))
    short = Baskets.read([basket for basket in lists if len(basket) < 5], groups=TREE)
    assert sets_of(short.itemsets(3, kind=kind, max_length=3, level="all")) == expected


def test_rare_items_are_rolled_up_until_they_are_frequent():
    lists = [[0]] * 9 + [[1], [2], [3], [1, 2]] + [[4], [4], [5], [5, 4]]
    found = Baskets.read(lists, groups=TREE.head(6)).itemsets(4, level="auto")
    assert sets_of(found) == {
        frozenset([name]): count for name, count in [("0", 9), ("other X (top)", 4), ("c (group)", 4)]
    }


def test_an_item_with_no_group_stays_apart():
    with pytest.warns(NearkinWarning, match='no group for 1 item, which stay apart: "egg"'):
        baskets = Baskets.read([["tea", "egg"], ["jam"]], groups={"tea": "dry", "jam": "dry"})
    assert sets_of(baskets.itemsets(1, max_length=1, level="group")) == {
        frozenset(["dry"]): 2,
        frozenset(["egg (no group)"]): 1,
    }


def test_known_rules_are_hidden_with_what_follows_from_them(store, tmp_path):
    before = patterns(store.rules())
    assert {"primer", "brushes"} in before  # only since primer brings paint, which brings brushes
    after = patterns(store.rules(known=[("paint", "brushes")]))
    assert [one for one in before if one not in after] == [
        {"paint", "brushes"},
        {"primer", "paint", "brushes"},
        {"primer", "brushes"},
    ]
    chained = patterns(store.rules(5, keep="all", known=["primer=>paint", "paint=>brushes"]))
    assert not any(len(one & {"primer", "paint", "brushes"}) > 1 for one in chained)
    Baskets.export(store.rules(), tmp_path / "known.csv")
    assert store.rules(known=tmp_path / "known.csv").is_empty()
    assert patterns(store.rules(known=("paint", "brushes"))) == after
    Baskets.export(tmp_path / "known.csv", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "known.csv").read_text()


def test_virtual_items_are_conditions_and_show_what_differs():
    lines = made_up_orders()
    baskets = Baskets.read(lines, virtual=["Store", "weekday"])
    counts = {items[0]: count for items, count, _ in baskets.itemsets(1, max_length=1).rows()}
    assert counts["weekday=Sunday"] == lines.filter(pl.col("date").dt.weekday() == 7)["order"].n_unique()
    assert {"store=south", "charcoal", "lighter"} in patterns(baskets.rules())
    assert not baskets.rules()["result"].str.contains("=").any()
    assert set(baskets.rules(result="store=south")["result"]) == {"store=south"}
    difference = baskets.compare("store", "SOUTH")
    assert patterns(difference) == [{"charcoal", "lighter"}]
    assert_frame_equal(baskets.compare("store", "south", "north"), difference)
    (condition,), result = difference.row(0)[:2]
    for side, place in (("a", "south"), ("b", "north")):
        by_hand = Baskets.read(lines.filter(store=place)).rules(
            1, keep="all", condition=condition, result=result, max_length=2
        )
        for measure in ("count", "confidence", "lift"):
            assert difference[f"{measure}_{side}"].item() == pytest.approx(by_hand[measure].item())
    assert baskets.compare("weekday", "Monday", "Tuesday").is_empty()


def test_a_rare_item_is_searched_as_far_down_as_it_needs(monkeypatch):
    monkeypatch.setattr(rules_module, "SEARCHED", Limit(300, 1200))
    lists = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((3000, 30)) < 0.2] + [
        [98, 99]
    ] * 12
    baskets = Baskets.read(lists)
    with pytest.warns(NearkinWarning, match="were too many to search"):
        assert baskets.rules().is_empty()
    assert patterns(baskets.rules(result=99)) == patterns(baskets.rules(condition=98)) == [{98, 99}]


def test_negative_rules_find_what_is_never_together():
    random = np.random.default_rng(0)
    lists = [[random.choice(["Coke", "Pepsi", "water", "tea"]), *["chips"] * random.integers(2)] for _ in range(500)]
    rules = Baskets.read(lists).rules(negative=True)
    assert rules["negated"].all()
    assert len(rules) == 6
    assert {"Coke", "Pepsi"} in patterns(rules)


@pytest.mark.parametrize("n", [1, 3, 99])
def test_suggestions_are_the_surest_rules_that_apply(made_up, n):
    lists = made_up(7, 300, 9)
    baskets = Baskets.read(lists)
    rules = baskets.rules(6, keep="all")
    found = baskets.suggest(lists, n, rules=rules)
    for number, basket in enumerate(lists[:60]):
        best = {}
        for condition, result, _, _, confidence, *_ in rules.rows():
            if set(condition) <= set(basket) and result not in basket:
                best[result] = max(best.get(result, 0), confidence)
        mine = found.filter(row=number)
        assert mine["confidence"].to_list() == sorted(best.values(), reverse=True)[:n]
        assert mine["item"].is_unique().all()
        assert all(
            best[item] == sure and set(condition) <= set(basket) for item, condition, sure in mine[:, 2:5].rows()
        )


def test_baskets_to_suggest_for_come_in_any_form(store, write):
    one = store.suggest(["seeds", "pots"], 1)
    assert one.select("item", pl.col("condition").list.sort()).rows() == [("soil", ["pots", "seeds"])]
    lines = pl.DataFrame({"order": ["Z", "A", "Z"], "product": ["seeds", "drill", "pots"]})
    assert store.suggest(lines, 1).select("order", "item").rows() == [("Z", "soil"), ("A", "bits")]
    assert store.suggest(write("pots,seeds\ndrill\n"), 1).select("row", "item").rows() == [(0, "soil"), (1, "bits")]
    assert store.suggest(lines.rename({"order": "Beleg", "product": "Ware"}), 1, order="Beleg", item="Ware").equals(
        store.suggest(lines, 1)
    )
    assert store.suggest([]).is_empty()
    with pytest.warns(NearkinWarning, match='No past basket has "Drill"'):
        assert store.suggest(["Drill"]).is_empty()


def test_suggestions_use_virtual_items_and_levels():
    baskets = Baskets.read(made_up_orders(), virtual="store", groups="department")
    asked = pl.DataFrame({"order": [1, 2], "product": "charcoal", "store": ["north", "south"]})
    north, south = baskets.suggest(asked, 1)["confidence"]
    assert south > 1.5 * north
    rules = baskets.rules(1, keep="all", level="department")
    assert set(baskets.suggest(["drill"], rules=rules, level="department")["item"]) == {"garden", "decorating"}


def test_the_summary_and_the_customers_can_be_redone_by_hand(store):
    lines = made_up_orders().with_columns(value=pl.col("quantity") * pl.col("price"))
    garden = pl.col("value").filter(department="garden").sum() / pl.sum("value")
    expected = lines.group_by("customer").agg(
        orders=pl.n_unique("order"), breadth=pl.n_unique("product"), spending=pl.sum("value"), share_garden=garden
    )
    assert_frame_equal(store.customers().select(expected.columns), expected.sort("customer"), check_dtypes=False)
    summary, orders = store.summary(), lines["order"].n_unique()
    assert summary.figures == pytest.approx(
        {
            "orders": orders,
            "items": 18,
            "items_per_order": len(lines) / orders,
            "order_value": lines["value"].sum() / orders,
            "customers": len(expected),
            "orders_per_customer": orders / len(expected),
            "items_per_customer": expected["breadth"].mean(),
        }
    )
    pairs = (
        lines.join(lines, "order")
        .filter(pl.col("product") < pl.col("product_right"))
        .group_by("product", "product_right")
        .len()
    )
    assert summary.pairs["count"].to_list() == pairs["len"].top_k(10).sort(descending=True).to_list()
    assert summary.relationships["customers"].sum() == len(expected)


def test_the_customers_go_straight_into_a_memory(store):
    customers = store.customers()
    memory = Memory.learn(customers)
    assert memory.id == "customer"
    assert len(memory.neighbors(customers.head(1), k=3)) == 3


def test_saved_baskets_answer_the_same(tmp_path):
    baskets = Baskets.read(made_up_orders(), groups="department", virtual="store")
    baskets.save(tmp_path / "all.kin")
    loaded = load(tmp_path / "all.kin")
    for ask in (Baskets.customers, lambda one: one.rules(level="all"), lambda one: one.suggest(made_up_orders(50))):
        assert_frame_equal(ask(loaded), ask(baskets))
    assert str(loaded.summary()) == str(baskets.summary())
    baskets.save(tmp_path / "few.kin", baskets.rules(result="bits"))
    assert load(tmp_path / "few.kin").suggest(["drill", "paint"])["item"].to_list() == ["bits"]


def test_exported_rules_read_as_sentences_and_stay_text(tmp_path):
    rules = Baskets.read([["=1+1", "tea", "jam"], ["tea"], ["egg"]]).rules(1, keep="all", negative=True)
    Baskets.export(rules, tmp_path / "rules.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "rules.xlsx").active for cell in row]
    assert {"If tea and jam, then =1+1", "If egg, then not tea", "=1+1"} <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} <= set("snb")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 5, "min_support": 0.1}, "either min_count or min_support"),
        ({"min_count": 0.05}, "whole number"),
        ({"min_support": 5}, "share from 0 to 1"),
        ({"min_confidence": float("nan")}, "share from 0 to 1"),
        ({"max_length": 1}, "at least 2"),
        ({"result": "pain"}, '"pain", which no basket has'),
        ({"level": "aisle"}, '"department"'),
        ({"known": "paint"}, "paint=>brushes"),
    ],
)
def test_a_bad_option_is_explained(store, options, message):
    with pytest.raises(NearkinError, match=message):
        store.rules(**options)
