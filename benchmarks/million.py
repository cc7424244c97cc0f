"""A million made-up customers, and 100,000 queries."""

from functools import partial

from benchmarks.data import made_up_customers
from benchmarks.measure import duration, heading, peak_gigabytes, timed, verdict
from nearkin import Memory

ROWS, QUERIES, PEER_QUERIES, K = 1_000_000, 100_000, 2000, 10


def build(history):
    memory = Memory.learn(history, distance="euclidean")
    memory.neighbors(history.head(1), k=K)  # the tree is built on first use
    return memory


def main():
    heading(f"{ROWS:,} made-up rows and {QUERIES:,} queries, Euclidean")
    history, queries = made_up_customers(ROWS, seed=1), made_up_customers(QUERIES, seed=2)
    built, memory = timed(partial(build, history), most=1)
    seconds, result = timed(partial(memory.neighbors, queries, k=K))
    peak = peak_gigabytes()

    from benchmarks import peers  # only now, so that the peak is ours

    peer = peers.fastest(*peers.matrices(history, queries.head(PEER_QUERIES), "euclidean"), "euclidean", K)
    peers.check_agreement(result, peer)
    scaled = peer.seconds * QUERIES / PEER_QUERIES
    print(f"nearkin: {duration(seconds)}, built in {duration(built)}")
    print(f"{peer.name}: {duration(scaled)} (on {PEER_QUERIES:,}), built in {duration(peer.build_seconds)}")
    verdict("Ratio", f"{scaled / seconds:.0f}x", "100x", scaled / seconds >= 100)
    verdict("Peak memory of the process, frames included", f"{peak:.2f} GB", "1 GB", peak < 1)


if __name__ == "__main__":
    main()
