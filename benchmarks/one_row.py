"""A single row, from frame to frame, against scikit-learn's `kneighbors` on a ready row."""

from functools import partial

from benchmarks import data, peers
from benchmarks.measure import duration, heading, row, timed, verdict
from benchmarks.tables import K, build

ROWS = 50


def one_by_one(search, rows):
    """The average time over several single rows, and the first one's answer."""
    seconds, results = timed(lambda: [search(one) for one in rows])
    return seconds / len(rows), results[0]


def main():
    frames, ratios = {name: data.search_frames(name) for name in data.SEARCH_TABLES}, []
    heading("One row at a time, Euclidean", "table", "nearkin", "the faster scikit-learn", "ratio")
    for name, (history, queries) in frames.items():
        search = partial(build(history, "euclidean").neighbors, k=K)
        seconds, result = one_by_one(search, list(queries.head(ROWS).iter_slices(1)))
        matrix, rows = peers.matrices(history, queries.head(ROWS), "euclidean")
        runs = []
        for peer_name, build_peer in peers.SCIKIT_LEARN.items():
            peer_seconds, distances = one_by_one(build_peer(matrix, 2, K), rows[:, None])
            runs.append(peers.Run(peer_seconds, peer_name, 0, distances))
        peer = min(runs)
        peers.check_agreement(result, peer)
        ratios.append(peer.seconds / seconds)
        row(name, duration(seconds), f"{duration(peer.seconds)}, {peer.name}", f"{ratios[-1]:.2f}x")
    verdict("Least", f"{min(ratios):.2f}x", "1x", min(ratios) >= 1)


if __name__ == "__main__":
    main()
