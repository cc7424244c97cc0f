"""Measures and guards against a full scan, alone and mixed with plain terms."""

import numpy as np
import oracle
import pytest

from nearkin.ragged import Lists
from nearkin.search import MATCH, Guard, Index, LeftOut, Points, Term, Terms
from nearkin.search.measures import Arc, Around, Tabled
from nearkin.search.sparse import Sparse
from nearkin.search.vectors import Vectors
from nearkin.search.wide import Form

# Each maker gives a measure, one that knows the queries, the coordinates, and every gap as query x row.


def circle(random, rows, queries):
    values = (
        random.integers(0, 24, rows + queries) * 1.0 if random.random() < 0.5 else random.random(rows + queries) * 24
    )
    gaps = np.abs((values[rows:, None] - values[:rows] + 12) % 24 - 12)
    return Around(24), None, values[:, None], gaps


def sphere(random, rows, queries):
    spread = random.choice([1e-5, 0.01, 10])
    places = random.normal(size=3) + spread * random.normal(size=(rows + queries, 3))
    places[rows::5] *= -1  # the other side of the world
    places /= np.linalg.norm(places, axis=1, keepdims=True)
    sines = np.linalg.norm(np.cross(places[rows:, None], places[:rows]), axis=2)
    return Arc(), None, places, np.arctan2(sines, places[rows:] @ places[:rows].T)


def table(random, rows, queries):
    size = random.choice([1, 4, 63, 64, 300])
    costs, codes = random.integers(0, 9, (size, size)) / 4, random.integers(0, size, rows + queries)
    return Tabled(costs), None, codes[:, None] * 1.0, costs[np.ix_(codes[rows:], codes[:rows])]


def wide_codes(random, rows, queries, stored):
    """Half of the queries have values of their own. The second array is for values laid end to end."""
    places = np.append(random.integers(0, stored, rows), random.integers(0, 2 * stored, queries))
    return np.where(places < stored, places, stored - 1 - places)[:, None] * 1.0, places


def vectors(random, rows, queries):
    form, stored = Form(random.integers(0, 2)), max(rows // 2, 1)
    values = random.choice([0, 1000]) + random.normal(size=(2 * stored, random.choice([2, 40])))
    values *= random.choice([1e-25, 1, 1, 1e25])
    if form is Form.COSINE:
        values /= np.linalg.norm(values, axis=1, keepdims=True)
    codes, places = wide_codes(random, rows, queries, stored)
    gaps = np.linalg.norm(values[places[rows:], None] - values[places[:rows]], axis=2)
    measures = (Vectors(form, values[:stored], novel) for novel in (values[:0], values[stored:]))
    return *measures, codes, gaps**2 / 2 if form is Form.COSINE else gaps


def sets(random, rows, queries):
    stored = max(rows // 2, 1)
    holds = random.random((2 * stored, 30)) < 0.15
    holds[:, 0] |= ~holds.any(axis=1)
    holds[:stored, -3:], holds[:stored, 1] = False, True

    def lists(some):
        return Lists(np.append(0, some.sum(axis=1).cumsum()), some.nonzero()[1].astype(np.int32), np.ones(some.sum()))

    codes, places = wide_codes(random, rows, queries, stored)
    these, those = holds[places[rows:], None], holds[places[:rows]]
    gaps = 1 - (these & those).sum(axis=2) / (these | those).sum(axis=2)
    stored, novel = lists(holds[:stored]), lists(holds[stored:])
    return Sparse(Form.JACCARD, stored), Sparse(Form.JACCARD, stored, novel), codes, gaps


def line(random, rows, queries):
    values = random.integers(0, random.choice([3, 10**6]), rows + queries) / 3
    return None, None, values[:, None], np.abs(values[rows:, None] - values[:rows])


MAKERS = [circle, sphere, table, vectors, sets, line]


def made_up(random, makers, rows, queries):
    terms, novel, columns, totals = [], {}, [], np.zeros((queries, rows))
    for maker in makers:
        measure, knowing, coordinates, gaps = maker(random, rows, queries)
        term = Term(random.choice([1, 0.3]), random.choice([1, 0.1]), random.choice([1, 2]), 0.5, measure)
        costs = term.weight * (term.scale * gaps) ** term.power
        if maker is line and random.random() < 0.5:
            term, costs, coordinates = (term._replace(power=MATCH), term.weight * (gaps > 0), (coordinates * 3).round())
        is_blank = random.random(rows + queries) < np.repeat(random.choice([0, 0.2], 2), [rows, queries])
        coordinates[is_blank] = np.nan
        totals += np.where(is_blank[rows:, None] | is_blank[:rows], 0.5, costs)
        terms += [term, *[Term(weight=0)] * (coordinates.shape[1] - 1)]
        columns.append(coordinates)
        novel |= {measure: knowing} if knowing else {}
    return terms, novel, np.hstack(columns), totals


def places_found(terms, novel, matrix, rows, k, added=0):
    index = Index.of(Terms.of(terms), Points.of(matrix[: rows - added].copy()))
    index = index.extended(index.terms, matrix[rows - added : rows].copy()) if added else index
    queries = matrix[rows:].copy()
    nobody = LeftOut(np.full(len(queries), -1), np.zeros(len(queries), np.int64))
    found = np.zeros((len(queries), len(index.points)))
    for block in index.search(queries, k, nobody, lambda nearest: nearest, novel):
        found[block.queries.repeat(np.diff(block.starts)), block.points] = block.shares
    return found[:, index.points.of_row]


def as_matrix(places, rows):
    return np.array([[one.get(row, 0) for row in range(rows)] for one in places])


@pytest.mark.parametrize("seed", range(90))
def test_measures_find_what_a_full_scan_finds(seed):
    random = np.random.default_rng(seed)
    rows, k = random.choice([3, 65, 900]), random.choice([1, 7, 80])
    makers = [MAKERS[seed % 5], *random.choice(MAKERS, seed % 3)]
    terms, novel, matrix, totals = made_up(random, makers, rows, random.choice([1, 100]))
    expected = as_matrix([oracle.places(distances, k) for distances in totals], rows)
    np.testing.assert_allclose(places_found(terms, novel, matrix, rows, k, rows // 20 * (seed % 2)), expected)


@pytest.mark.parametrize("seed", range(60))
def test_guards_allow_earlier_rows_and_each_other_entity_once(seed):
    random = np.random.default_rng(seed)
    rows, queries, k = random.choice([5, 700]), 80, random.choice([1, 6, 50])
    terms, novel, matrix, totals = made_up(random, random.choice(MAKERS, 1 + seed % 2), rows, queries)
    times = 1.7e9 + random.integers(0, random.choice([3, 10**6]), rows + queries) if seed % 3 else None
    entities = random.integers(0, random.choice([4, 300]), rows + queries) * 1.0 if seed % 3 != 1 else None
    if entities is not None:
        entities[random.random(rows + queries) < 0.1], entities[-5:] = np.nan, -1
    for guard, values in (Guard.TIME, times), (Guard.ENTITY, entities):
        if values is not None:
            terms, matrix = [*terms, Term(weight=0, guard=guard)], np.column_stack([matrix, values])
    whens = [0] * rows + [1] * queries if times is None else times
    whose = [None] * (rows + queries) if entities is None else [None if np.isnan(one) else one for one in entities]
    expected = [
        oracle.fair_places(distances, k, whens[:rows], whose[:rows], whens[query], whose[query])
        for query, distances in enumerate(totals, rows)
    ]
    found = places_found(terms, novel, matrix, rows, k, rows // 20 * (seed % 2))
    np.testing.assert_allclose(found, as_matrix(expected, rows), atol=1e-12)
