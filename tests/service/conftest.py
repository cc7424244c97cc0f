import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psycopg
import pytest

from nearkin import Baskets, Memory, Recommender
from nearkin.cli.made_up import made_up_orders, made_up_ratings

PASSWORD = "open-sesame-7"


class Postgres:
    """A server of the tests' own. It refuses to run as root, so there it runs as its own user."""

    def __init__(self, programs, folder):
        self.programs, self.folder, self.numbers = programs, folder, itertools.count()
        self.user = "postgres" if os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--no-sync", "-U", "tester", "--pwfile", "password", "--auth", "scram-sha-256")

    def run(self, name, *arguments):
        command = [self.programs / name, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "start", "-l", "log", "-o", f"-p {self.port} -h 127.0.0.1 -k ''")

    def crash(self):
        self.run("pg_ctl", "stop", "-m", "immediate")

    def url(self, name):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{next(self.numbers)}')}")
        return self.url(name)


@pytest.fixture(scope="session")
def postgres(program):
    initdb = program("PostgreSQL", "initdb", folders=sorted(Path("/usr/lib/postgresql").glob("*/bin")))
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(initdb.resolve().parent, Path(folder))
        server.start()
        yield server
        server.crash()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The options that name a new database."""
    return [] if request.param == "sqlite" else ["--database", request.getfixturevalue("postgres").new_database()]


class Service(httpx.Client):
    """`nearkin serve` in a process of its own, once it is warm."""

    def __init__(self, path, *options):
        self.log = path.with_name(f"{time.monotonic_ns()}.log")
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "nearkin", "serve", path, "--port", "0", *options]
            self.process = subprocess.Popen(command, stderr=log)
        while not (found := re.search(r":(\d+), with", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        self.address = f"http://127.0.0.1:{found[1]}"
        super().__init__(base_url=self.address, timeout=120, trust_env=False)
        while self.get("/health").status_code == 503:
            time.sleep(0.02)

    def ask(self, path, rows=None, headers=None, **options):
        """The answer to a request that must succeed."""
        body = None if rows is None else {"rows": rows}
        response = self.request("GET" if rows is None else "POST", path, params=options, json=body, headers=headers)
        assert response.status_code == 200, response.text
        return response.json()

    def kill(self):
        self.process.kill()
        self.process.wait()


def _services():
    started = []
    yield lambda *arguments: started.append(Service(*arguments)) or started[-1]
    for service in started:
        service.kill()
        service.close()
        assert "Traceback" not in service.log.read_text()


serve = pytest.fixture(_services, name="serve")
serve_for_long = pytest.fixture(_services, name="serve_for_long", scope="module")


@pytest.fixture(scope="session")
def saved(customers, tmp_path_factory):
    """A new copy of a file of one job."""
    folder = tmp_path_factory.mktemp("learned")
    Memory.learn(customers.head(400), target="left").save(folder / "memory.kin")
    Memory.learn(customers.head(400).drop("customer_id"), target="bill").save(folder / "nameless.kin")
    Recommender.learn(made_up_ratings(150)).save(folder / "ratings.kin")
    Recommender.learn(made_up_ratings(150).drop("rating")).save(folder / "plays.kin")
    Baskets.read(made_up_orders()).save(folder / "baskets.kin")
    return lambda job: Path(shutil.copy(folder / f"{job}.kin", tmp_path_factory.mktemp(job)))


@pytest.fixture
def newcomers(customers):
    return customers.tail(200).to_dicts()
