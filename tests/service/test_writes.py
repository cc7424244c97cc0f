"""What was acknowledged lasts, counts once, and can be forgotten."""

import itertools
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import polars as pl
import psycopg
import pytest
from polars.testing import assert_frame_equal
from postgresql import PASSWORD

import nearkin
from nearkin.service import journal, keeper

CLIENTS, BEFORE_THE_KILL = 8, 150


@pytest.fixture
def command(python):
    return lambda *arguments: python("-m", "nearkin", *arguments)


def everything_in(path, database):
    """The bytes of all files beside a model but for logs, and every row of any other database."""
    held = b"".join(file.read_bytes() for file in path.parent.iterdir() if file.suffix != ".log")
    if database:
        with psycopg.connect(database[1]) as connection:
            tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
            held += str([connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables]).encode()
    return held


def killed_amid(service, write):
    """The numbers of the writes that were acknowledged, and of all that were sent."""
    acknowledged, sent, numbers, enough = [], [], itertools.count(), threading.Event()

    def client(_):
        try:
            with suppress(httpx.TransportError):
                for number in numbers:
                    sent.append(number)
                    write(number)
                    acknowledged.append(number)
                    if len(acknowledged) >= BEFORE_THE_KILL:
                        enough.set()
        finally:
            enough.set()

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(client, range(CLIENTS))
        enough.wait()
        service.kill()
        list(clients)
    assert len(acknowledged) >= BEFORE_THE_KILL
    return acknowledged, sent


def test_no_acknowledged_rating_is_lost_to_a_kill(saved, serve, database):
    path = saved("ratings")
    service, tastes = serve(path, *database), nearkin.load(path)

    def rating(number):
        return {"user": f"new{number // 10}", "item": f"Space{number % 10 + 1}", "rating": number % 5 + 1}

    acknowledged, sent = killed_amid(
        service, lambda number: service.post("/ratings", json=rating(number)).raise_for_status()
    )
    service = serve(path, *database)
    users = {rating(number)["user"] for number in sent}
    held = [{"user": user} | row for user in users for row in service.ask("/ratings", user=user)["rows"]]
    assert all(rating(number) in held for number in acknowledged)
    tastes.add(pl.DataFrame(held))
    assert service.ask("/recommendations", user="new3")["rows"] == tastes.recommend(users="new3").to_dicts()


def test_after_a_kill_and_retries_each_case_counts_once(saved, serve, database, newcomers):
    path = saved("memory")
    service, memory = serve(path, *database), nearkin.load(path)

    def case(number):
        return newcomers[number % 200] | {"customer_id": f"N{number}"}

    acknowledged, sent = killed_amid(service, lambda number: service.ask("/cases", [case(number)]))
    service = serve(path, *database)
    assert 400 + len(acknowledged) <= service.ask("/about")["size"] <= 400 + len(sent)
    assert service.ask("/cases", list(map(case, acknowledged)))["added"] == 0
    service.ask("/cases", list(map(case, sent)))
    memory.add(list(map(case, sent)))
    assert service.ask("/about")["size"] == 400 + len(sent)
    assert_frame_equal(
        pl.DataFrame(service.ask("/predict", newcomers)["rows"]), memory.predict(newcomers), check_dtypes=False
    )


def test_a_retry_is_known_by_its_key_or_its_content(saved, serve, newcomers):
    service, row = serve(saved("nameless")), newcomers[0]

    def added(rows, key=None):
        return service.ask("/cases", rows, {"Idempotency-Key": key} if key else None)["added"]

    assert [added([row, row]), added([row]), added([row, row]), added([row], "a"), added([row], "a")] == [2, 1, 0, 1, 0]
    assert "Idempotency-Key" in service.ask("/cases", [row])["notes"][0]
    assert service.ask("/forget", [402])["forgotten"] == 1
    assert [added([row, row]), added([row])] == [0, 1]


def test_a_late_retry_with_a_key_does_not_undo_a_correction(saved, serve):
    service = serve(saved("ratings"))

    def rate(rating, **headers):
        service.ask("/ratings", [{"user": 7, "item": "Space1", "rating": rating}], headers)
        return [row["rating"] for row in service.ask("/ratings", user=7)["rows"]]

    assert [rate(4), rate(2), rate(4)] == [[4], [2], [4]]
    assert [rate(5, **{"Idempotency-Key": "a"}), rate(1), rate(5, **{"Idempotency-Key": "a"})] == [[5], [1], [1]]


def test_purchases_come_with_no_rating(saved, serve):
    service, bought = serve(saved("plays")), {"user": "Ann", "item": "Space1"}
    assert "no rating" in service.post("/ratings", json=bought | {"rating": 1}).json()["detail"]
    service.ask("/ratings", [bought, bought])
    assert service.ask("/ratings", user="Ann") == {"rows": [{"item": "Space1"}]}


def test_folding_moves_writes_into_the_file_while_the_service_runs(saved, serve, command, database, newcomers):
    path = saved("memory")
    service = serve(path, *database)
    service.ask("/cases", newcomers[:3])
    assert len(nearkin.load(path)) == 400
    assert "Folded in 1 write." in command("fold", path, *database).stderr
    assert len(nearkin.load(path)) == 403
    assert newcomers[0]["customer_id"].encode() not in everything_in(path, database).replace(path.read_bytes(), b"")
    assert service.ask("/cases", newcomers[:5])["added"] == 2
    service.ask("/forget", ["C0001"])
    service.ask("/cases", newcomers[5:6])
    service.kill()
    assert (len(nearkin.load(path)), serve(path, *database).ask("/about")["size"]) == (404, 405)


@pytest.mark.parametrize("through", ["service", "command"])
def test_forgetting_clears_the_file_and_the_database(saved, serve, command, database, through):
    path = saved("ratings")
    service, ratings = (
        serve(path, *database),
        [{"user": user, "item": "Space1", "rating": 4} for user in ("Zebedee", "Ann")],
    )
    service.ask("/ratings", ratings, {"Idempotency-Key": "a"})
    assert b"Zebedee" in everything_in(path, database)
    if through == "service":
        assert service.ask("/forget", ["Zebedee", "U7"])["forgotten"] > 1
        assert service.ask("/ratings", user="Zebedee") == {"rows": []}
    else:
        assert "is being served" in command("ratings", "forget", path, "Zebedee", *database).stderr
    service.kill()
    if through == "command":
        assert command("ratings", "forget", path, "Zebedee", "U7", *database).returncode == 0
    held = everything_in(path, database)
    assert b"Zebedee" not in held
    assert journal.digest("Zebedee").encode() not in held
    assert journal.digest("Ann").encode() in held
    assert nearkin.load(path).ratings(["Zebedee", "U7", "Ann"])["user"].to_list() == ["Ann"]
    assert serve(path, *database).ask("/ratings", user="Zebedee") == {"rows": []}


def test_a_second_service_on_the_same_writes_is_refused(saved, serve, command, database):
    serve(path := saved("ratings"), *database)
    assert "is being served" in command("serve", path, "--port", 0, *database).stderr


def opened(path, database):
    kept = keeper.Keeper(path, database[1] if database else None)
    kept.open()
    return kept


def with_one_write(path, database, row):
    kept = opened(path, database)
    with closing(kept.journal):
        kept.write([kept.read([row], None)])


def size_at_start(path, database):
    with closing((kept := keeper.Keeper(path, database[1] if database else None)).journal):
        kept.open()
    return len(kept.model)


@pytest.mark.parametrize("step", [(keeper, "replacing"), (journal.Journal, "_finish_fold")], ids=["before", "after"])
def test_a_fold_that_dies_around_replacing_the_file_loses_and_repeats_nothing(
    saved, database, newcomers, monkeypatch, step
):
    with_one_write(path := saved("memory"), database, newcomers[0])
    kept = opened(path, database)
    with monkeypatch.context() as patch, closing(kept.journal):
        patch.setattr(*step, lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            kept.fold()
    assert len(nearkin.load(path)) == 400 + (step[1] == "_finish_fold")
    assert size_at_start(path, database) == 401
    with_one_write(path, database, newcomers[1])
    assert size_at_start(path, database) == 402


@pytest.mark.parametrize(("options", "size"), [([], 301), (["--drop"], 300)])
def test_writes_wait_for_a_decision_if_the_file_was_learned_again(
    saved, command, database, customers, newcomers, options, size
):
    with_one_write(path := saved("memory"), database, newcomers[0])
    nearkin.Memory.learn(customers.head(300), target="left").save(path)
    with pytest.raises(nearkin.NearkinError, match=r"learned again, and .* has 1 write"):
        size_at_start(path, database)
    assert command("fold", path, *database, *options).returncode == 0
    assert size_at_start(path, database) == size
    with_one_write(path, database, newcomers[0])  # a retry, unless the write was dropped
    assert size_at_start(path, database) == 301


def test_an_older_copy_does_not_bring_back_the_forgotten(saved, command, database, tmp_path):
    older = shutil.copy(path := saved("memory"), tmp_path)
    with closing((kept := opened(path, database)).journal):
        kept.forget(["C0001"])
    shutil.copy(older, path)
    with pytest.raises(nearkin.NearkinError, match="older copy"):
        size_at_start(path, database)
    assert command("fold", path, *database).returncode == 0
    assert size_at_start(path, database) == 400


def test_a_file_that_is_learned_again_takes_rows_that_were_folded_into_the_last(saved, database, customers, newcomers):
    with_one_write(path := saved("memory"), database, newcomers[0])
    with closing((kept := opened(path, database)).journal):
        kept.fold()
    nearkin.Memory.learn(customers.head(300), target="left").save(path)
    with_one_write(path, database, newcomers[0])
    assert size_at_start(path, database) == 301


def test_the_database_is_as_private_as_the_file(saved):
    (path := saved("memory")).chmod(0o600)
    size_at_start(path, [])
    assert path.with_name("memory.kin.sqlite").stat().st_mode & 0o777 == 0o600


def test_while_postgresql_is_down_reads_go_on_and_writes_are_not_acknowledged(
    saved, serve, command, postgres, newcomers
):
    url = postgres.new_database()
    service = serve(path := saved("memory"), "--database", url)
    service.ask("/cases", newcomers[:1])
    postgres.crash()
    try:
        refusal, failure = (
            service.post("/cases", json={"rows": newcomers[1:2]}),
            command("fold", path, "--database", url),
        )
        assert service.ask("/about")["size"] == 401
    finally:
        postgres.start()
    assert (refusal.status_code, failure.returncode) == (503, 1)
    assert f"127.0.0.1:{postgres.port}" in failure.stderr
    assert "sesame" not in refusal.text + failure.stderr + service.log.read_text()
    assert service.ask("/cases", newcomers[:2])["added"] == 1
    assert service.ask("/about")["size"] == 402


def test_a_case_with_an_id_is_a_retry_whatever_its_key_or_spelling(saved, serve, newcomers):
    service, row = serve(saved("memory")), newcomers[0]
    again = {name.upper(): float(value) if name == "months" else value for name, value in row.items()}
    answers = [service.ask("/cases", [one], {"Idempotency-Key": key}) for one, key in ((row, "a"), (again, "b"))]
    assert [answer["added"] for answer in answers] == [1, 0]


def test_a_case_that_the_file_had_is_still_there_after_a_restart(saved, serve, customers):
    path = saved("memory")
    service = serve(path)
    assert service.ask("/cases", json.loads(customers.head(1).write_json()))["added"] == 1
    service.kill()
    assert serve(path).ask("/about")["size"] == 401


def test_forgetting_can_be_retried(saved, serve):
    service = serve(saved("memory"))
    assert service.ask("/forget", ["C0001", "nobody"]) == {
        "forgotten": 1,
        "notes": ['The memory has no customer_id "nobody".'],
    }
    assert service.ask("/forget", ["C0001"])["forgotten"] == 0


def test_a_request_is_read_again_if_the_file_changes_while_it_waits(saved, customers, newcomers):
    with closing((kept := opened(path := saved("memory"), [])).journal):
        waiting = kept.read(newcomers[:1], None)
        nearkin.Memory.learn(customers.head(300).rename({"months": "tenure"}), target="left").save(path)
        with pytest.raises(nearkin.NearkinError, match='no column "tenure"'):
            kept.write([waiting])
    assert size_at_start(path, []) == 300


@pytest.mark.filterwarnings("ignore:The added rows bring new")
def test_a_write_cannot_change_the_type_of_everyones_ids_or_classes(tmp_path):
    ids = [2**60 + number for number in range(40)]
    nearkin.Memory.learn({"id": ids, "x": [0.5, 2] * 20, "y": [1, 2, 3, 4] * 10}, "y", id="id").save(tmp_path / "m.kin")
    nearkin.Recommender.learn({"user": ids, "item": [1, 2] * 20}).save(tmp_path / "r.kin")
    for name, row, field in (
        ("m", {"id": 1.5, "x": 1, "y": 1}, "id"),
        ("m", {"id": 1, "x": 1, "y": "one"}, "y"),
        ("r", {"user": 1, "item": "x"}, "item"),
    ):
        with pytest.raises(nearkin.NearkinError, match=f"^{field}:? must be"):
            keeper.Keeper(tmp_path / f"{name}.kin", None).read([row], None)
    (tastes := nearkin.load(tmp_path / "r.kin")).rate(1.5, 1)
    assert tastes.people().n_unique() == 41


def test_a_file_remembers_its_database(saved, serve, command, postgres):
    serve(path := saved("memory"), "--database", url := postgres.new_database())
    (link := path.with_name("current.kin")).symlink_to(path)
    for arguments in ("forget", path, "C0001"), ("serve", link, "--port", 0), ("fold", path):
        assert f"go to {url.replace(':' + PASSWORD, '')}" in command(*arguments).stderr
    postgres.crash()  # which frees the service's lock there
    postgres.start()
    assert "is being served" in command("forget", link, "C0001", "--database", url).stderr
    assert b"sesame" not in everything_in(path, [])


def test_forgetting_removes_a_draft_that_a_crash_left(saved, python):
    path = saved("memory")
    python("-c", f"import nearkin, os; m = nearkin.load({str(path)!r}); os.fsync = os._exit; m.save({str(path)!r})")
    assert len(list(path.parent.glob("*.tmp"))) == 1
    with closing((kept := opened(path, [])).journal):
        kept.forget(["C0001"])
    assert not list(path.parent.glob("*.tmp"))


def test_a_command_that_reads_the_file_says_that_writes_wait(saved, command, newcomers):
    with_one_write(path := saved("memory"), [], newcomers[0])
    assert "lacks 1 write" in command("info", path).stderr
