"""The web service: single rows against scikit-learn behind FastAPI, and a long mix of reads and writes."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.clients import get, send, server
from benchmarks.data import made_up_leavers, made_up_ratings
from benchmarks.measure import duration, heading, row, verdict
from nearkin import Memory, Recommender

SIZES, CLIENTS, SECONDS = (10_000, 1_000_000), 32, 10
MIXED, WRITE_EVERY = 100_000, 10


def single_rows(folder, size):
    """The ratio of requests a second, to the fastest of the peer's algorithms."""
    past, asked = made_up_leavers(size, seed=1), made_up_leavers(30_000, seed=2)
    past.write_parquet(folder / "past.parquet")
    (memory := Memory.learn(past, target="left")).save(folder / "memory.kin")
    requests = [("/predict", {"rows": [case]}) for case in asked.drop("left").to_dicts()]
    servers = {"nearkin": ("nearkin", "serve", folder / "memory.kin")}
    servers |= {
        f"scikit-learn, {name}": ("benchmarks.peer_service", folder / "past.parquet", name)
        for name in ("brute", "kd_tree")
    }
    rates = {}
    for name, command in servers.items():
        with server(*command) as port:
            alone, load = send(port, requests, 1, SECONDS / 3), send(port, requests, CLIENTS, SECONDS)
        assert not alone.failures + load.failures
        if name == "nearkin":
            served = [json.loads(reply.body)["rows"][0]["p_yes"] for reply in alone.replies]
            np.testing.assert_allclose(served, memory.predict(asked.head(len(served)))["p_yes"], rtol=1e-6)
        rates[name] = load.rate
        times = load.percentile(99), alone.percentile(50), alone.percentile(99)
        row(f"{size:,}", name, f"{load.rate:,.0f}", *map(duration, times))
    return rates.pop("nearkin") / max(rates.values())


def mixed(title, path, reads, writes):
    """Returns the failures. The writes must all be there, also after the service is killed."""
    requests = [next(reads if number % WRITE_EVERY else writes) for number in range(MIXED)]
    with server("nearkin", "serve", path) as port:
        size = get(port, "/about")["size"] + MIXED // WRITE_EVERY
        load = send(port, requests, CLIENTS)
        assert get(port, "/about")["size"] == size
    with server("nearkin", "serve", path) as port:
        assert get(port, "/about")["size"] == size
    times = (load.percentile(99, requests[place][0].partition("?")[0]) for place in (1, 0))
    row(title, load.failures, f"{load.rate:,.0f}", *map(duration, times))
    return load.failures


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, alone = Path(name), ("median, 1 client", "p99, 1 client")
        heading("Single rows to /predict", "history", "service", f"a second, {CLIENTS} clients", "p99", *alone)
        ratio = [single_rows(folder, size) for size in SIZES][-1]
        verdict(f"Ratio on {SIZES[-1]:,} rows", f"{ratio:.1f}x", "3x", ratio >= 3)

        title = f"{MIXED:,} requests from {CLIENTS} clients, of which every tenth writes to SQLite"
        heading(title, "model", "failures", "a second", "p99 of reads", "p99 of writes")
        cases = made_up_leavers(MIXED, seed=3).to_dicts()
        reads, writes = (iter([(path, {"rows": [case]}) for case in cases]) for path in ("/predict", "/cases"))
        failures = mixed(f"{SIZES[-1]:,} cases", folder / "memory.kin", reads, writes)
        Recommender.learn(made_up_ratings(1_000_000, 6000, 4000)).save(folder / "ratings.kin")
        reads = ((f"/recommendations?user={number % 7000}", None) for number in range(MIXED))
        writes = (
            ("/ratings", {"user": 6000 + number // 10, "item": number % 997, "rating": 4}) for number in range(MIXED)
        )
        failures += mixed("a million ratings", folder / "ratings.kin", reads, writes)
        verdict("Failures", failures, "0", not failures)


if __name__ == "__main__":
    main()
