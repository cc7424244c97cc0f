"""The exact searches that people use today, each on a ready matrix with the same distance as ours."""

import time
from typing import NamedTuple

import faiss
import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks.measure import timed

TRIAL_QUERIES = 256
HOPELESS = 3  # a peer this many times slower than the best on the trial is not run in full


def matrices(history, queries, distance):
    """Numbers over their range, and categories one-hot so that a mismatch costs 1."""
    both, columns = pl.concat([history, queries]), []
    for name, dtype in history.schema.items():
        if dtype == pl.String:
            codes = both[name].fill_null("").rank("dense").to_numpy() - 1
            columns.append(np.eye(codes.max() + 1, dtype=np.float32)[codes] * (0.5 if distance == "sum" else 0.5**0.5))
        else:
            values = both[name].to_physical().to_numpy().astype(np.float64)
            low, high = values[: history.height].min(), values[: history.height].max()
            columns.append(((values - low) / (high - low)).astype(np.float32)[:, None])
    matrix = np.hstack(columns)
    return matrix[: history.height], matrix[history.height :]


def _scikit_learn(algorithm):
    def build(matrix, power, k):
        model = NearestNeighbors(n_neighbors=k, p=power, algorithm=algorithm).fit(matrix)
        return lambda queries: model.kneighbors(queries)[0]

    return build


def _faiss(matrix, power, k):
    index = faiss.IndexFlat(matrix.shape[1], faiss.METRIC_L2 if power == 2 else faiss.METRIC_L1)
    index.add(matrix)
    return lambda queries: np.maximum(index.search(queries, k)[0], 0) ** (1 / power)


def _kd_tree(matrix, power, k):
    tree = cKDTree(matrix)
    return lambda queries: tree.query(queries, k, p=power)[0]


SCIKIT_LEARN = {"scikit-learn brute": _scikit_learn("brute"), "scikit-learn kd_tree": _scikit_learn("kd_tree")}
PEERS = {**SCIKIT_LEARN, "FAISS flat": _faiss, "cKDTree": _kd_tree}


class Run(NamedTuple):
    seconds: float
    name: str
    build_seconds: float
    distances: np.ndarray


def fastest(history, queries, distance, k, peers=PEERS):
    """The run of the peer that answers these queries soonest."""
    trials = []
    for name, build in peers.items():
        began = time.perf_counter()
        search = build(history, 1 if distance == "sum" else 2, k)
        built = time.perf_counter() - began
        trials.append((timed(lambda: search(queries[:TRIAL_QUERIES]), most=3)[0], name, built, search))  # noqa: B023
    runs = []
    for trial, name, built, search in trials:
        if trial <= HOPELESS * min(trials)[0]:
            seconds, distances = timed(lambda: search(queries), most=200)  # noqa: B023
            runs.append(Run(seconds, name, built, distances))
    return min(runs)


def check_agreement(result, run):
    """Our distances are the peer's, to the precision of its float32 arithmetic."""
    ours = result["distance"].to_numpy()[: run.distances.size].reshape(run.distances.shape)
    np.testing.assert_allclose(ours**2, run.distances.astype(float) ** 2, rtol=1e-4, atol=2e-5)
