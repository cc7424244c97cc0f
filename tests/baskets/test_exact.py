"""Itemsets and rules equal those of brute force, and the counts on which independent miners agree."""

import json

import baskets_oracle as oracle
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Baskets
from nearkin.baskets import frames, mining, rules, search


def sets_of(frame):
    found = {frozenset(items): count for items, count, _ in frame.rows()}
    assert len(found) == len(frame)
    return found


def check_rules(frame, expected):
    found = {(frozenset(row[0]), row[1]): row[2:] for row in frame.rows()}
    assert len(found) == len(frame)
    assert found.keys() == expected.keys()
    assert np.array([found[key] for key in expected]) == pytest.approx(
        np.array(list(expected.values())), rel=1e-6, abs=1e-300
    )


@pytest.mark.parametrize("seed", range(24))
def test_itemsets_match_brute_force(made_up, monkeypatch, seed):
    monkeypatch.setattr(search, "FIRST_ROOM", 8 if seed % 2 else search.FIRST_ROOM)
    lists = made_up(seed)
    baskets = Baskets.read(lists)
    for least in {1, len(lists) // 9 + 1, len(lists) // 3 + 1, len(lists) + 1}:
        for kind in ("all", "closed", "maximal"):
            for longest in (1, 2, 3, None):
                found = baskets.itemsets(least, kind=kind, max_length=longest)
                assert sets_of(found) == oracle.itemsets(lists, least, kind, longest or 99), (least, kind, longest)
                assert found["count"].is_sorted(descending=True)


@pytest.mark.parametrize("seed", range(12))
def test_rules_match_brute_force(made_up, seed):
    lists = made_up(seed, count=[6, 40, 200][seed % 3], items=7)
    baskets, least = Baskets.read(lists), len(lists) // 12 + 1
    expected = oracle.rules(lists, least)
    check_rules(baskets.rules(least, keep="all"), expected)
    chosen = {key: row for key, row in expected.items() if row[2] >= 0.6 and len(key[0]) < 3}
    check_rules(baskets.rules(least, keep="all", min_confidence=0.6, max_length=3), chosen)
    check_rules(
        baskets.rules(least, keep="significant"), {key: row for key, row in expected.items() if row[-1] <= 0.05}
    )
    both = baskets.rules(least, keep="all", negative=True)
    check_rules(both.filter(negated=False).drop("negated"), expected)
    check_rules(both.filter(negated=True).drop("negated"), oracle.rules(lists, least, negated=True))


@pytest.mark.parametrize(
    "options",
    [
        {"condition": [5]},
        {"condition": [1, 4], "not_result": 2},
        {"result": 3, "not_condition": [0, 6]},
        {"result": [1, 2, 6]},
        {"condition": 2, "result": [2, 4]},
        {"not_condition": 1, "not_result": [1, 3]},
    ],
)
def test_items_can_be_required_or_barred_on_either_side(made_up, options):
    lists = made_up(1, count=300, items=7)
    given = {
        name: set(np.atleast_1d(options.get(name, [])))
        for name in ("condition", "result", "not_condition", "not_result")
    }
    found = Baskets.read(lists).rules(8, keep="all", negative=True, **options)
    for negated in (False, True):
        expected = {
            (condition, result): row
            for (condition, result), row in oracle.rules(lists, 8, negated=negated).items()
            if given["condition"] <= condition and not given["not_condition"] & condition
            if result in (given["result"] or range(7)) and result not in given["not_result"]
        }
        assert expected
        check_rules(found.filter(negated=negated).drop("negated"), expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("top", [2, 50])
def test_with_no_threshold_the_top_is_exact(made_up, seed, top):
    lists = made_up(seed, count=400, items=8)
    baskets, best = Baskets.read(lists), {}
    for (condition, result), row in oracle.rules(lists, 1, longest=4).items():
        if row[-1] <= 0.05:
            best[condition | {result}] = max(best.get(condition | {result}, ()), (row[4], row[2]))
    assert best
    found = baskets.rules(top=top).select("leverage", "confidence").to_numpy()
    assert found == pytest.approx(np.array(sorted(best.values(), reverse=True)[:top]))
    commonest = sorted(oracle.itemsets(lists, 1, "closed").values(), reverse=True)[:top]
    assert baskets.itemsets(kind="closed", top=top)["count"].to_list() == commonest


def test_a_long_result_has_the_same_rows(made_up, monkeypatch):
    baskets = Baskets.read([[f"item {item}" for item in basket] for basket in made_up(2, 200, 9)])
    short = baskets.itemsets(3, min_length=2), baskets.rules(3, keep="all")
    for module, name in [
        (mining, "SORTED_ROWS"),
        (rules, "SORTED_ROWS"),
        (rules, "BLOCK_SETS"),
        (frames, "PLAIN_ROWS"),
    ]:
        monkeypatch.setattr(module, name, 10)
    for found, expected in zip((baskets.itemsets(3, min_length=2), baskets.rules(3, keep="all")), short, strict=True):
        assert isinstance(found.dtypes[0].inner, pl.Enum)
        assert sorted(found.rows()) == sorted(expected.rows())


def test_the_order_of_lines_repeats_and_threads_change_nothing(made_up, monkeypatch):
    lines = pl.DataFrame({"order": range(900), "item": made_up(4, 900, 9)}).explode("item").drop_nulls()
    monkeypatch.setenv("NEARKIN_THREADS", "1")
    expected = Baskets.read(lines).rules(5, keep="all")
    monkeypatch.setenv("NEARKIN_THREADS", "3")
    repeated = pl.concat([lines, *[lines.filter(item=8)] * 9]).sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(
        Baskets.read(repeated.cast({"order": pl.String})).rules(5, keep="all"), expected, check_exact=True
    )


@pytest.mark.filterwarnings("ignore:Left out", "ignore:.*count as two items")
@pytest.mark.parametrize(
    "name", ["groceries", "retail", "T10I4D100K", "bms_webview2", "online_retail", "mushroom", "chess"]
)
def test_public_counts_and_checksums(real_table, name):
    folder = real_table("", "baskets").parent
    entry = next(
        one for one in json.loads((folder / "index.json").read_text())["files"] if one["file"].startswith(f"{name}.")
    )
    baskets = Baskets.read(folder / entry["file"], item="StockCode" if name == "online_retail" else None)
    singles = baskets.itemsets(1, max_length=1)
    assert (len(baskets), len(singles), singles["count"].sum()) == (
        entry["baskets"],
        entry["items"],
        entry["basket_item_pairs"],
    )
    for level in entry["levels"]:
        found = baskets.itemsets(level["min_count"])["count"]
        assert (len(found), found.sum()) == (level["itemsets"], level["itemsets_count_sum"])
        found = baskets.rules(level["min_count"], min_confidence=0.5, keep="all")["count"]
        assert (len(found), found.sum()) == (level["rules"], level["rules_count_sum"])
