"""Tables in SQLite and PostgreSQL."""

import datetime
import socket
import zipfile

import polars as pl
import pytest
import sqlalchemy
from polars.testing import assert_frame_equal
from postgresql import PASSWORD

from nearkin import Baskets, Memory, NearkinError, Recommender, fields
from nearkin.cli.made_up import made_up_orders, made_up_ratings
from nearkin.tables import Reading, open_table, sql
from nearkin.tables.writing import write_table


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "FETCHED", 128)
    return (
        f"sqlite:///{tmp_path}/shop.db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )


def run(url, *statements):
    """Through SQLAlchemy alone. Returns the rows of the last statement."""
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sqlalchemy.NullPool)
    with engine.begin() as database:
        result = [database.execute(sqlalchemy.text(statement)) for statement in statements][-1]
        return result.all() if result.returns_rows else None


def read(address):
    return open_table(address, Reading()).frame


def test_all_three_jobs_read_a_table_or_a_query(url, customers):
    for name, frame in ("Customers", customers), ("ratings", made_up_ratings(60)), ("orders", made_up_orders(900)):
        write_table(frame, f"{url}#{name}")
    memory = Memory.learn(f"{url}#customers", "left")
    now = f"""{url}#select * from "Customers" where plan like 'p%' order by customer_id"""
    expected = Memory.learn(customers, "left").predict(customers.filter(plan="plus"))
    assert memory.predict(now, out=f"{url}#scores") == len(expected)
    assert run(url, "select customer_id, p_yes from scores order by 1") == expected["customer_id", "p_yes"].rows()
    assert_frame_equal(
        Recommender.learn(f"{url}#ratings").recommend(), Recommender.learn(made_up_ratings(60)).recommend()
    )
    assert_frame_equal(Baskets.read(f"{url}#orders").rules(), Baskets.read(made_up_orders(900)).rules())


def test_text_stays_text_in_names_and_values(url):
    odd = '"; drop table x; -- %s :name'
    frame = pl.DataFrame({odd: [odd, "", None, "a\nb", "\\N"], "share": [0.1, None, 1e-300, 2.0, 3.0], "flag": True})
    write_table(frame, f"{url}#{odd}")
    assert_frame_equal(read(f"{url}#{odd}"), frame, check_dtypes=False)


def test_a_column_that_starts_blank_or_changes_its_kind_loses_nothing(url):
    rows = ", ".join(
        f"({row}, {'null' if row < 200 else row}, {row if row < 200 else row + 0.5})" for row in range(300)
    )
    run(url, "create table t (id integer, late integer, amount numeric)", f"insert into t values {rows}")
    frame = read(f"{url}#")
    assert frame.rows() == [(row, None if row < 200 else row, row if row < 200 else row + 0.5) for row in range(300)]
    assert read(f"{url}#select * from t where id < 0").shape == (0, 3)


def test_postgresqls_own_types_are_read(postgres):
    query = r"select 12.50::numeric a, date '2024-02-01' b, array['x', 'y'] c, '{}'::jsonb d, gen_random_uuid() e"
    *row, uuid = read(f"{postgres.new_database()}#{query}").row(0)
    assert (row, len(uuid)) == ([12.5, datetime.date(2024, 2, 1), ["x", "y"], "{}"], 36)


def test_a_result_replaces_its_like_in_one_transaction_and_nothing_else(url):
    run(
        url,
        "create table scores (id bigint primary key)",
        "insert into scores values (7)",
        "create table other (a int)",
    )
    with pytest.raises(NearkinError, match="Cannot use the database"):
        write_table([pl.DataFrame({"id": [1, 2]}), pl.DataFrame({"id": [2]})], f"{url}#scores")
    assert run(url, "select * from scores") == [(7,)]
    write_table([pl.DataFrame({"id": [1]}), pl.DataFrame({"id": [2]})], f"{url}#scores")
    assert run(url, "select * from scores") == [(1,), (2,)]
    with pytest.raises(NearkinError, match="would be lost"):
        write_table(pl.DataFrame({"id": [1]}), f"{url}#other")


def test_a_table_that_others_depend_on_is_not_emptied_and_a_mistyped_schema_is_no_name(postgres):
    url, tables = (
        postgres.new_database(),
        ["scores (id int primary key)", "calls (id int references scores on delete cascade)"],
    )
    run(
        url,
        *(f"create table {table}" for table in tables),
        "insert into scores values (7)",
        "insert into calls values (7)",
    )
    for name, message in ("scores", 'would change "calls" too'), ("salez.scores", 'no schema "salez"'):
        with pytest.raises(NearkinError, match=message):
            write_table(pl.DataFrame({"id": [7]}), f"{url}#{name}")
    assert run(url, "select * from calls") == [(7,)]


def test_reading_changes_nothing(url):
    run(url, "create table t (a int)", "insert into t values (1)")
    with pytest.raises(NearkinError, match="Cannot use the database"):
        read(f"{url}#with x as (select 1) delete from t returning a")
    with pytest.raises(NearkinError, match=r'no table "u"\. It has "t"'):
        read(f"{url}#u")
    assert run(url, "select * from t") == [(1,)]


def test_a_password_is_in_no_output_and_no_file(postgres, python, customers, tmp_path):
    url = postgres.new_database()
    write_table(customers, f"{url}#past")
    pairs = pl.DataFrame({"a": ["basic", "basic", "plus"], "b": ["plus", "family", "family"], "distance": 0.5})
    write_table(pairs, f"{url}#plans")
    memory = Memory.learn(f"{url}#past", "left", fields={"plan": fields.Lookup(f"{url}#plans")})
    memory.save(tmp_path / "m.kin")
    memory.write_settings(tmp_path / "m.toml")
    told = zipfile.ZipFile(tmp_path / "m.kin").read("nearkin.json").decode() + (tmp_path / "m.toml").read_text()
    for status, *arguments in [
        (0, "predict", "m.kin", f"{url}#past", "-o", f"{url}#scores"),
        (1, "predict", "m.kin", f"{url}#past", "-o", f"{url}#past"),
        (1, "predict", "m.kin", f"{url}#select nothing"),
        (1, "learn", url.replace("@", "x@") + "#past"),
        (1, "learn", url.replace("@", "@x@") + "#past"),
        (1, "learn", url.replace("@", "#x@") + "#past"),
        (1, "info", url),
        (2, "info", "m.kin", url),
    ]:
        finished = python("-m", "nearkin", *arguments)
        assert finished.returncode == status, finished.stderr
        told += finished.stdout + finished.stderr
    assert "Wrote 600 rows" in told
    assert "sesame" not in told
    assert "sesame" in PASSWORD


def test_a_database_that_does_not_answer_is_named(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(NearkinError, match=r"me@127.0.0.1:\d+/shop: .*timeout"),
    ):
        read(f"postgresql://me:secret@127.0.0.1:{silent.getsockname()[1]}/shop?connect_timeout=2#t")
    with pytest.raises(NearkinError, match="There is no database"):
        read(f"sqlite:///{tmp_path}/missing.db#t")
    assert not list(tmp_path.iterdir())
