"""The search against a full scan, on arrays chosen to trip it."""

import numpy as np
import oracle
import pytest

from nearkin.search import MATCH, Index, LeftOut, Points, Term, Terms
from nearkin.search import index as index_module
from nearkin.search.partition import DEEPEST

AXES = {
    "normal": lambda random, n: random.normal(size=n),
    "few values": lambda random, n: random.integers(0, 4, n).astype(float),
    "skewed": lambda random, n: 2.0 ** random.integers(-40, 40, n),
    "far from zero": lambda random, n: 1.7e9 + random.integers(0, 500, n),
    "two distant clusters": lambda random, n: random.choice([0, 1e9], n) + random.random(n),
    "wild": lambda random, n: np.where(random.random(n) < 0.01, random.choice([1e25, -1e45], n), random.random(n)),
    "tiny": lambda random, n: random.random(n) * 1e-25,
    "blanks": lambda random, n: np.where(random.random(n) < 0.4, np.nan, random.random(n)),
}


def made_up(random, rows, queries):
    terms, columns = [], []
    for name in random.choice(list(AXES), random.integers(0, 5)):
        terms.append(Term(random.choice([1, 0.3, 7]), random.choice([1, 0.01]), random.choice([1, 2, 4]), 0.5))
        columns.append(AXES[name](random, rows + queries))
    for values in random.choice([2, 5, 64, 65, 900], random.integers(0 if terms else 1, 5)):
        terms.append(Term(random.choice([1, 1, 0.2, 0]), power=MATCH))
        columns.append(np.append(random.integers(0, values, rows), random.integers(-1, values + 2, queries)))
    matrix = np.column_stack(columns).astype(float)
    return terms, matrix[:rows].copy(), matrix[rows:].copy()


def full_scan(terms, history, query):
    total = np.zeros(len(history))
    for term, gaps in zip(terms, np.abs(history - query).T, strict=True):
        costs = gaps > 0 if term.power == MATCH else (gaps * term.scale) ** term.power
        total += np.where(np.isnan(gaps), term.blank, term.weight * costs)
    return total


def check(index, terms, history, queries, k, own_rows=None):
    points = index.points.of_row
    own = np.full(len(queries), -1) if own_rows is None else points[own_rows]
    blocks = index.search(queries, k, LeftOut(own, (own >= 0).astype(np.int64)), lambda nearest: nearest)
    assert sorted(np.concatenate([block.queries for block in blocks])) == list(range(len(queries)))
    for block in blocks:
        for query, start, stop in zip(block.queries, block.starts, block.starts[1:], strict=False):
            totals = full_scan(terms, history, queries[query])
            places = oracle.places(totals, k, () if own_rows is None else {own_rows[query]})
            expected = np.bincount(points[list(places)], list(places.values()), len(index.points))
            found = np.bincount(block.points[start:stop], (block.rows * block.shares)[start:stop], len(index.points))
            np.testing.assert_allclose(found, expected)
            assert (np.diff(block.totals[start:stop]) >= 0).all()
            np.testing.assert_allclose(block.totals[stop - 1], max(totals[list(places)]), rtol=1e-12)


@pytest.mark.parametrize("seed", range(120))
def test_finds_what_a_full_scan_finds(seed):
    random = np.random.default_rng(seed)
    terms, history, queries = made_up(random, random.choice([3, 64, 65, 700, 1500]), random.choice([1, 70, 130]))
    check(Index.of(Terms.of(terms), Points.of(history)), terms, history, queries, random.choice([1, 3, 10, 100]))


@pytest.mark.parametrize("seed", range(200, 230))
def test_added_rows_are_found_and_a_row_is_left_out(seed):
    random = np.random.default_rng(seed)
    terms, history, _ = made_up(random, 900, 0)
    index = Index.of(Terms.of(terms), Points.of(history[:840]))
    index = index.extended(index.terms, history[840:870]).extended(index.terms, history[870:])
    rows = np.arange(820, 900)
    check(index, terms, history, history[rows], 5, rows)
    assert len(index.points) == len(Points.of(history))


def test_a_few_added_rows_leave_the_main_tree_alone():
    history, terms = np.random.default_rng(0).random((1200, 2)), Terms.of([Term(), Term()])
    index = Index.of(terms, Points.of(history[:1000]))
    assert index.extended(terms, history[1000:1010]).segments[0] is index.segments[0]
    assert len(index.extended(terms, history[1000:]).segments) == 1


@pytest.mark.parametrize("k", [1, 1500])
def test_a_tie_among_thousands_of_distinct_rows_is_shared(k, monkeypatch):
    monkeypatch.setattr(index_module, "BLOCK_ENTRIES", 20_000)
    history = np.arange(9000.0)[:, None]
    queries = np.array([[np.nan], [17.2], [1e35], [np.nan], [-1e300]] * 2)
    terms = [Term(scale=1e-60, blank=0.5)]
    check(Index.of(Terms.of(terms), Points.of(history)), terms, history, queries, k)


def test_more_codes_than_a_byte_can_count():
    random, terms = np.random.default_rng(0), [Term(power=MATCH)] * 600
    history = random.integers(0, 2, (200, 600)).astype(float)
    check(Index.of(Terms.of(terms), Points.of(history)), terms, history, 1 - history[:3], 4)


def test_data_that_would_make_a_chain_makes_a_shallow_tree():
    history = np.repeat(np.eye(400) * np.arange(1, 401), 2, axis=0) * np.tile([1, 1.5], 400)[:, None]
    terms = [Term(power=2)] * 400
    index = Index.of(Terms.of(terms), Points.of(history))
    child, depth = index.segments[0].tree.child, {0: 0}
    for node in np.flatnonzero(child >= 0):
        depth[child[node]] = depth[child[node] + 1] = depth[node] + 1
    assert 20 < max(depth.values()) <= DEEPEST
    check(index, terms, history, history[::80] + 0.1, 3)


def test_rows_are_located_by_content():
    points = Points.of(np.array([[2, np.nan], [1, 5], [2, 3], [1, 5], [2, np.nan], [-0.0, 0], [0, 0]]))
    assert points.of_row.tolist() == [3, 1, 2, 1, 3, 0, 0]
    assert points.locate(np.array([[2, np.nan], [1, 4], [2, 3.0]])).tolist() == [3, -1, 2]
