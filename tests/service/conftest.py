import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from nearkin import Baskets, Memory, Recommender
from nearkin.cli.made_up import made_up_orders, made_up_ratings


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
