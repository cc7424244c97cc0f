"""A real cluster of two worker processes gives the answers of one process, also when a worker is killed."""

import os
import signal
import socket

import dask.dataframe
import distributed
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Baskets, Memory, NearkinError, Recommender, fields
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings
from nearkin.cluster import Cluster, shares
from nearkin.memory import shards

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **private) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield client


class Assassin(distributed.SchedulerPlugin):
    """Kills the worker that finishes the so-manieth task."""

    def __init__(self, pids, after):
        self.pids, self.left = pids, after

    def transition(self, key, start, finish, *_, worker=None, **more):
        if (start, finish) == ("processing", "memory"):
            self.left -= 1
            if self.left == 0:
                os.kill(self.pids[worker], signal.SIGKILL)


@pytest.fixture(params=["calm", "a worker is killed"])
def cluster(client, request):
    client.wait_for_workers(2)
    pids = client.run(os.getpid)
    assert len({*pids.values(), os.getpid()}) == 3
    if request.param != "calm":
        client.register_plugin(Assassin(pids, after=getattr(request.function, "after", 5)), name="assassin")
    with Cluster(client) as joined:
        yield joined
    if request.param != "calm":
        client.unregister_scheduler_plugin("assassin")
        assert not pids.keys() <= client.nthreads().keys()


@pytest.fixture
def calm(client):
    client.wait_for_workers(2)
    return Cluster(client)


def killing_after(tasks):
    return lambda test: setattr(test, "after", tasks) or test


def in_parts(frame, folder, count, ending="parquet"):
    folder.mkdir()
    for number, part in enumerate(frame.iter_slices(-(-len(frame) // count))):
        getattr(part, f"write_{ending}")(folder / f"part-{number}.{ending}")
    return folder


def test_parts_are_scored_as_by_one_process(cluster, customers, tmp_path):
    memory, now = Memory.learn(customers, "left"), made_up_customers(3000).drop("left").tail(2400)
    parts, out = in_parts(now, tmp_path / "parts", 12), tmp_path / "scores"
    assert cluster.predict(memory, parts, out=out, reasons=2) == 2400
    assert_frame_equal(pl.read_parquet(out), memory.predict(now, reasons=2))
    assert all(path.suffix == ".parquet" for path in out.iterdir())


def test_rows_with_no_id_keep_their_numbers_in_any_kind_of_table(calm, customers, tmp_path):
    memory, now = Memory.learn(customers[:400].drop("customer_id"), "bill"), customers[400:].drop("bill")
    parts = in_parts(now, tmp_path / "parts", 11, "csv")
    for table in parts, now, dask.dataframe.from_pandas(now.to_pandas(), 3):
        assert_frame_equal(pl.DataFrame(calm.predict(memory, table)), memory.predict(now))
    assert_frame_equal(calm.predict(memory, parts, top=7), memory.predict(now, top=7))
    assert_frame_equal(calm.neighbors(memory, parts, 3, by_field=True), memory.neighbors(now, 3, by_field=True))


@killing_after(2)
def test_people_get_the_lists_of_one_process(cluster, tmp_path):
    tastes = Recommender.learn(made_up_ratings())
    cluster.recommend(tastes, 5, reasons=1, out=tmp_path / "lists")
    assert_frame_equal(pl.read_parquet(tmp_path / "lists"), tastes.recommend(5, reasons=1))


def test_people_may_be_named_by_a_generator(calm):
    tastes, users = Recommender.learn(made_up_ratings(150)), ["U1", "U2"]
    assert_frame_equal(calm.recommend(tastes, users=(user for user in users)), tastes.recommend(users=users))


@killing_after(14)
def test_shards_give_the_answers_of_one_history_with_ties_across_them(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "BATCH_NEIGHBORS", 200)
    rows = made_up_customers(3100).select("customer_id", "contract", "plan", "support_calls", "left")
    memory, parts = Memory.learn(rows[:3000], "left", k=10), in_parts(rows[:3000], tmp_path / "past", 3)
    assert len(memory.neighbors(rows[-1])) > 10
    assert_frame_equal(cluster.predict(memory, rows[2950:], history=parts), memory.predict(rows[2950:]))
    assert_frame_equal(cluster.neighbors(memory, rows[3080:], 4, history=parts), memory.neighbors(rows[3080:], 4))


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("left", {"time": "day", "entity": "home"}),
        ("bill", {"time": "day"}),
        ("bill", {"distance": "sum", "combine": "median", "fields": {"months": fields.Number(scale="rank")}}),
        ("codes", {}),
        (None, {}),
    ],
    ids=str,
)
def test_a_sample_is_learned_once_and_the_shards_are_as_if_added(calm, tmp_path, target, options):
    random = np.random.default_rng(0)
    rows = made_up_customers(1560).drop("customer_id")
    rows = rows.with_columns(day=random.integers(0, 900, 1560) + 0.5, home=random.integers(0, 700, 1560))
    rows = rows.with_columns(codes=pl.concat_list("plan", "left")) if target == "codes" else rows
    past, now = rows[:1500], rows[1500:].with_columns(day=pl.when(pl.int_range(60) % 2 == 0).then("day"))
    memory = Memory.learn(past[:500], target, **options)
    found = calm.predict(memory, now, history=dask.dataframe.from_pandas(past.to_pandas(), 4), neighbors=2)
    memory.add(past[500:])
    assert_frame_equal(found, memory.predict(now, neighbors=2))


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
def test_the_pieces_of_one_file_are_read_in_its_spelling(calm, write, monkeypatch):
    monkeypatch.setattr(shares, "SENT_CELLS", 10)
    past = write(
        "day,price\n" + "".join(f"{month}/{day}/2024,{month}.{day}\n" for month in (1, 2) for day in (1, 2, 20)),
        "past.csv",
    )
    memory, now = (
        Memory.learn(past, "price", distance="sum", k=1),
        write("day\n" + "01/02/2024\n" * 30 + "20/01/2024\n"),
    )
    assert calm.predict(memory, now)["prediction"].to_list() == [2.1] * 30 + [1.2]


def as_set(frame):
    return frame.sort(pl.col(frame.columns[0]).cast(pl.List(pl.String)).list.join("|"), frame.columns[1])


@killing_after(26)
def test_baskets_that_span_parts_are_mined_exactly(cluster, tmp_path):
    lines = made_up_orders().sample(fraction=1, shuffle=True, seed=0)
    whole = Baskets.read(lines, virtual="store")
    spread = cluster.baskets(in_parts(lines, tmp_path / "orders", 4, "csv"), virtual="store")
    assert len(spread) == len(whole)
    for options in {"min_count": 3}, {"min_support": 0.004, "kind": "closed"}, {"min_count": 9, "kind": "maximal"}, {}:
        assert_frame_equal(as_set(spread.itemsets(**options)), as_set(whole.itemsets(**options)))
    for options in {}, {"min_count": 5, "keep": "all", "top": 333}, {"min_count": 5, "condition": "primer"}:
        assert_frame_equal(as_set(spread.rules(**options)), as_set(whole.rules(**options)))


def test_real_baskets_have_the_counts_that_other_miners_agree_on(calm, real_table):
    found = calm.baskets(real_table("groceries", "baskets")).itemsets(10)
    assert (len(found), found["count"].sum()) == (13_492, 339_547)


def test_a_customers_orders_may_lie_in_any_parts(calm, tmp_path):
    lines = made_up_orders()
    spread = calm.baskets(in_parts(lines, tmp_path / "orders", 3), by="customer")
    assert_frame_equal(as_set(spread.itemsets(40)), as_set(Baskets.read(lines, by="customer").itemsets(40)))
    assert calm.baskets(lines.head(1)).itemsets(1)["count"].to_list() == [1]


def test_a_failure_on_a_worker_is_told_and_leaves_no_output(calm, customers, tmp_path):
    parts = in_parts(customers, tmp_path / "parts", 4)
    damaged = parts / "part-3.parquet"
    customers.with_columns(months=pl.concat_list("months")).write_parquet(damaged)
    with pytest.raises(NearkinError, match=r'"months" of .*part-3'):
        calm.predict(Memory.learn(customers, "left"), parts, out=tmp_path / "scores")
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith(".")] == ["parts"]


def test_workers_parts_get_the_same_types_and_an_empty_one_decides_nothing(calm, customers, tmp_path):
    parts, memory = in_parts(customers, tmp_path / "parts", 2), Memory.learn(customers, "left")
    customers[300:].cast({"months": pl.Float64}).write_parquet(parts / "part-1.parquet")
    customers.clear().write_csv(parts / "empty.csv")
    calm.predict(memory, parts, out=tmp_path / "scores", carry="months")
    assert_frame_equal(pl.read_parquet(tmp_path / "scores"), memory.predict(customers, carry="months"))
    (lines := made_up_orders()).clear().write_csv(in_parts(lines, tmp_path / "orders", 2, "csv") / "empty.csv")
    assert len(calm.baskets(tmp_path / "orders")) == lines["order"].n_unique()


def test_the_command_starts_a_local_cluster(python, customers, tmp_path):
    (memory := Memory.learn(customers[:400], "left")).save(tmp_path / "churn.kin")
    in_parts(customers[400:], tmp_path / "parts", 3)
    run = python("-m", "nearkin", "predict", "churn.kin", "parts", "-o", "scores", "--cluster", "local")
    assert run.stderr.splitlines()[-1] == "Wrote 200 rows to scores."
    assert_frame_equal(pl.read_parquet(tmp_path / "scores"), memory.predict(customers[400:]))


def test_a_cluster_out_of_reach_is_named():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and does not listen
        with pytest.raises(
            NearkinError, match=f"Cannot reach the cluster {(address := f'127.0.0.1:{ours.getsockname()[1]}')}"
        ):
            Cluster(address)


def test_a_cluster_that_loses_all_its_workers_is_named(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nearkin.cluster.workers.RETURN_SECONDS", 1)
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=1, **private) as started, Cluster(started.scheduler_address) as cluster:
        started.sync(started.workers[0].close)
        with pytest.raises(NearkinError, match=f"{started.scheduler_address} has lost all its workers"):
            cluster.predict(Memory.learn(customers, distance="sum"), customers, out=tmp_path / "scores")
    assert not list(tmp_path.iterdir())
