"""`Memory.neighbors` on real tables, from frame to frame, against the fastest peer's bare query."""

from functools import partial

from benchmarks import data, peers
from benchmarks.measure import duration, geometric_mean, heading, row, timed, verdict
from nearkin import Memory

K = 10


def build(history, distance):
    numbers = [name for name, dtype in history.schema.items() if dtype.is_numeric()]  # as the peers have them
    memory = Memory.learn(history, distance=distance, fields=dict.fromkeys(numbers, "number"))
    memory.neighbors(history.head(1), k=K)  # the tree is built on first use
    return memory


def main():
    frames, ratios = {name: data.search_frames(name) for name in data.SEARCH_TABLES}, []
    build(frames["telco_churn"][0], "sum")  # so that no build time includes compiling
    columns = "table", "distance", "nearkin", "fastest peer", "ratio", "our build", "its build"
    heading(f"The {K} nearest of each test row", *columns)
    for name, (history, queries) in frames.items():
        for distance in ("euclidean", "sum"):
            built, memory = timed(partial(build, history, distance), most=3)
            seconds, result = timed(partial(memory.neighbors, queries, k=K), most=200)
            peer = peers.fastest(*peers.matrices(history, queries, distance), distance, K)
            peers.check_agreement(result, peer)
            ratios.append(peer.seconds / seconds)
            times = duration(seconds), f"{duration(peer.seconds)}, {peer.name}"
            row(name, distance, *times, f"{ratios[-1]:.1f}x", duration(built), duration(peer.build_seconds))
    verdict("Geometric mean", f"{geometric_mean(ratios):.1f}x", "10x", geometric_mean(ratios) >= 10)
    verdict("Least", f"{min(ratios):.1f}x", "2x", min(ratios) >= 2)


if __name__ == "__main__":
    main()
