"""`Baskets` beside pyfim and mlxtend, from a frame of order lines to the result."""

import gc
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import fim

from benchmarks.data import folder_of, order_lines
from benchmarks.measure import duration, geometric_mean, heading, row, timed, verdict
from nearkin import Baskets, NearkinError

USUAL = [
    ("groceries", 10),
    ("retail", 89),
    ("retail", 5),
    ("T10I4D100K", 100),
    ("bms_webview2", 16),
    ("mushroom", 813),
    ("chess", 1598),
]
MAIN = [(*job, "all") for job in USUAL] + [(*job, "rules") for job in USUAL if job[1] not in (89, 100)]
OTHER = [("million", 20, "all"), ("million", 200, "all"), ("million", 50, "rules"), ("online_retail", 60, "all")]
OTHER += [(*job, kind) for kind in ("closed", "maximal") for job in [*USUAL, ("million", 20)]]
LARGE = [("retail", 5), ("bms_webview2", 16), ("chess", 1598)]
TARGETS = {"all": "s", "closed": "c", "maximal": "m", "rules": "r"}


def ours(lines, count, kind):
    baskets = Baskets.read(lines, "order", "item")
    return (
        baskets.rules(count, min_confidence=0.5, keep="all") if kind == "rules" else baskets.itemsets(count, kind=kind)
    )


def theirs(miner, lines, count, kind):
    """It is asked for three measures of a rule, where we give eight."""
    baskets = lines.group_by("order").agg("item")["item"].to_list()
    options = {"conf": 50, "zmin": 2, "mode": "o", "report": "acl"} if kind == "rules" else {}
    return miner(baskets, target=TARGETS[kind], supp=-count, **options)


def race(jobs, title):
    heading(title, "data", "count", "result", "rows", "nearkin", "pyfim", "ratio")
    ratios = []
    for name, count, kind in jobs:
        lines = order_lines(name)
        ours(order_lines("groceries"), 10, kind)  # so that no time includes compiling
        seconds, found = timed(partial(ours, lines, count, kind))
        rows, total = len(found), found["count"].sum()
        del found
        peer = float("inf")
        for miner in (fim.fpgrowth, fim.eclat):
            its_seconds, found = timed(partial(theirs, miner, lines, count, kind))
            # It leaves out the set of items that are in every basket, which only mushroom has.
            missing = rows - len(found), total - sum(one[2 if kind == "rules" else 1] for one in found)
            assert missing in [(0, 0), (1, 8124)], (name, kind, missing)
            peer = min(peer, its_seconds)
            del found
        row(name, count, kind, f"{rows:,}", duration(seconds), duration(peer), f"{peer / seconds:.1f}x")
        ratios.append((peer / seconds, max(peer, seconds)))
    return ratios


def growth(call, name, count, kind):
    """Of the process's peak, from a small run to the real one."""
    lines = order_lines(name)
    call(lines.head(2000), 100 if kind == "all" and name != "chess" else 55, kind)
    with open("/proc/self/clear_refs", "w") as file:  # noqa: PTH123
        file.write("5")
    before = _status("VmRSS")
    call(lines, count, kind)
    return _status("VmHWM") - before


def _status(name):
    with open("/proc/self/status") as file:  # noqa: PTH123
        return next(int(line.split()[1]) for line in file if line.startswith(name)) / 1000


def apart(call, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def pyfim(lines, count, kind):
    return theirs(fim.fpgrowth, lines, count, kind)


def memory():
    heading("Growth of the peak memory", "data", "count", "result", "nearkin", "pyfim", "share")
    shares = []
    for job in [(*job, kind) for kind in ("all", "rules") for job in LARGE] + [("mushroom", 813, "rules")]:
        mine, peer = (apart(growth, call, *job) for call in (ours, pyfim))
        row(*job, f"{mine:,.0f} MB", f"{peer:,.0f} MB", f"{mine / peer:.2f}")
        shares.append(mine / peer)
    verdict("The largest share", f"{max(shares):.2f}", "0.5", max(shares) <= 0.5)


def default_rules():
    from mlxtend.frequent_patterns import apriori, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder
    from pandas import DataFrame

    def by_mlxtend(miner, lines):
        baskets, encoder = lines.group_by("order").agg("item")["item"].to_list(), TransactionEncoder()
        return miner(DataFrame(encoder.fit_transform(baskets)), min_support=199.5 / len(baskets))

    lines = order_lines("online_retail")
    Baskets.read(lines.head(2000)).rules()
    seconds = timed(lambda: Baskets.read(lines).rules())[0]
    runs = [timed(partial(by_mlxtend, miner, lines)) for miner in (fpgrowth, partial(apriori, low_memory=True))]
    assert all(len(found) == 2028 for _, found in runs)
    peer = min(run[0] for run in runs)
    heading("The default rules of online_retail, beside mlxtend's itemsets at a count of 200")
    verdict("Time", f"{duration(seconds)} against {duration(peer)}", "less", seconds < peer)


def refuse(method, options):
    """The seconds to a refusal under a cap on the address space, and what the count that it names then gives."""
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    ask = partial(getattr(Baskets.read(folder_of("baskets") / "mushroom.dat.gz"), method), **options)
    ask(5000)
    began = time.perf_counter()
    try:
        ask(8)
    except NearkinError as error:
        count = int(str(error).split("min_count=")[1].split()[0])
        return duration(time.perf_counter() - began), count, f"{len(ask(count)):,}", f"{_status('VmHWM'):,.0f} MB"
    raise AssertionError("it was not refused")


def main():
    ratios = race(MAIN, "Itemsets, and rules at a confidence of 0.5")
    mean = geometric_mean(ratio for ratio, _ in ratios)
    verdict("Geometric mean", f"{mean:.1f}x", "2x", mean >= 2)
    ratios += race(OTHER, "Many sparse baskets, and closed and maximal sets")
    least = min(ratio for ratio, seconds in ratios if seconds > 0.02)
    verdict("The least ratio of any job over 20 ms", f"{least:.1f}x", "1x", least >= 1)
    default_rules()
    if sys.platform == "linux":
        memory()
        heading("mushroom at a count of 8, under 4 GB", "asked", "refused in", "count named", "its rows", "peak")
        for method, options in (("itemsets", {}), ("rules", {"keep": "all"})):
            row(method, *apart(refuse, method, options))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    gc.disable()  # which would slow the peer's millions of tuples
    main()
