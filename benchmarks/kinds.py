"""The business fields: places and vectors beside their peers, and what each kind adds to a search."""

from functools import partial

import faiss
import numpy as np
import polars as pl
from sklearn.neighbors import BallTree

from benchmarks.data import made_up_customers
from benchmarks.measure import duration, heading, row, timed, verdict
from nearkin import Memory, fields

K, RADIUS = 10, 6371.0088


def searched(history, queries, **options):
    """The time to build, the time to search, and the neighbors."""

    def build():
        memory = Memory.learn(history, **options)
        memory.neighbors(queries.head(1), k=K)  # the tree is built on first use
        return memory

    build_seconds, memory = timed(build, most=2)
    return build_seconds, *timed(partial(memory.neighbors, queries, k=K))


def made_up_places(rows, seed):
    """People in 2,000 towns of all sizes, all over the earth."""
    towns, random = np.random.default_rng(0), np.random.default_rng(seed)
    north, east = np.degrees(np.arcsin(towns.uniform(-0.98, 0.98, 2000))), towns.uniform(-180, 180, 2000)
    town, offsets = (2000 * random.random(rows) ** 3).astype(int), 0.2 * random.standard_normal((2, rows))
    return pl.DataFrame({"lat": north[town] + offsets[0], "long": (east[town] + offsets[1] + 180) % 360 - 180})


def places():
    heading("A million places, 100,000 queries", "nearkin", "BallTree", "ratio", "our build", "its build")
    history, queries = made_up_places(1_000_000, 1), made_up_places(100_000, 2)
    built, ours, result = searched(history, queries, fields={"home": fields.Place("lat", "long", scale="none")})
    their_build, tree = timed(partial(BallTree, np.radians(history.to_numpy()), metric="haversine"), most=1)
    theirs, (angles, _) = timed(partial(tree.query, np.radians(queries.to_numpy()), K))
    np.testing.assert_allclose(result["distance"], angles.ravel() * RADIUS, atol=1e-6)
    row(duration(ours), duration(theirs), f"{theirs / ours:.1f}x", duration(built), duration(their_build))
    verdict("Ratio", f"{theirs / ours:.1f}x", "5x", theirs / ours >= 5)


def vectors():
    heading(
        "100,000 Gaussian vectors, 2,000 queries", "length", "distance", "nearkin", "FAISS flat", "ratio", "our build"
    )
    ratios = []
    for length in 64, 384:
        history, queries = np.split(np.random.default_rng(0).standard_normal((102_000, length), np.float32), [100_000])
        for distance, index in ("cosine", faiss.IndexFlatIP(length)), ("euclidean", faiss.IndexFlatL2(length)):
            frames = (pl.DataFrame({"vector": matrix}) for matrix in (history, queries))
            built, ours, result = searched(*frames, fields={"vector": fields.Vector(distance)})
            ready = [
                one / np.linalg.norm(one, axis=1, keepdims=True) if distance == "cosine" else one
                for one in (history, queries)
            ]
            index.add(ready[0])
            theirs, (scores, _) = timed(partial(index.search, ready[1], K))
            np.testing.assert_allclose(
                result["distance"], (1 - scores if distance == "cosine" else scores**0.5).ravel(), rtol=1e-4
            )
            ratios.append(theirs / ours)
            row(length, distance, duration(ours), duration(theirs), f"{ratios[-1]:.2f}x", duration(built))
    verdict("Least", f"{min(ratios):.2f}x", "1x", min(ratios) >= 1)


def additions():
    """Each added column is unrelated to the others, which is the hardest case for a tree."""
    rows, asked, random = 100_000, 20_000, np.random.default_rng(0)
    count, towns = rows + asked, random.random((500, 2))
    apart = np.linalg.norm(towns[:, None] - towns, axis=2)
    added = {
        "category, of 12": ({"x": random.integers(0, 12, count)}, {"fields": {"x": "category"}}),
        "postcode": ({"x": random.choice(random.integers(1000, 99_999, 20_000), count)}, {"fields": {"x": "postcode"}}),
        "place": (made_up_places(count, 1).to_dict(), {}),
        "lookup, of 500": (
            {"x": random.integers(0, 500, count)},
            {"fields": {"x": fields.Lookup(lambda a, b: apart[a, b])}},
        ),
        "solicitation": (
            {"x": random.choice(["responded", "chosen", "available", ""], count)},
            {"fields": {"x": "solicitation"}},
        ),
        "ordered": ({"x": random.choice(["none", "1", "2 to 4", "5+"], count)}, {"fields": {"x": "ordered"}}),
        "cycle": ({"x": random.random(count) * 24}, {"fields": {"x": fields.Cycle("hour")}}),
        "time": ({"x": random.random(count)}, {"time": "x", "ignore": "x"}),
        "entity, 4 rows each": ({"x": random.integers(0, rows // 4, count)}, {"entity": "x"}),
    }
    heading("Adding one kind to 100,000 made-up rows, with 20,000 queries", "added", "time", "over that without")
    customers, ratios = made_up_customers(count, seed=1), []
    base = searched(customers.head(rows), customers.tail(asked))[1]
    row("nothing", duration(base), "")
    for name, (columns, options) in added.items():
        table = customers.hstack(pl.DataFrame(columns))
        _, seconds, result = searched(table.head(rows), table.tail(asked), **options)
        assert result.height > 0.99 * K * asked
        ratios.append(seconds / base)
        row(name, duration(seconds), f"{ratios[-1]:.2f}x")
    verdict("Most", f"{max(ratios):.2f}x", "3x", max(ratios) <= 3)


if __name__ == "__main__":
    places()
    vectors()
    additions()
