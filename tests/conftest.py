import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from postgresql import Postgres

from nearkin.cli.made_up import made_up_customers

os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its checks


@pytest.fixture(scope="session")
def customers():
    return made_up_customers(600)


@pytest.fixture(scope="session")
def real_table():
    """The path of a public table."""
    if "NEARKIN_DATA" not in os.environ:
        pytest.skip("NEARKIN_DATA does not name a folder of public tables")
    return lambda name, folder="tables": Path(os.environ["NEARKIN_DATA"]) / folder / f"{name}.csv.gz"


def go_without(what):
    """Skip a test, unless all must run."""
    (pytest.fail if os.environ.get("NEARKIN_ALL_TESTS") else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="session")
def program():
    """The path of a program that some tests need."""

    def find(what, *names, folders=()):
        path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
        found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
        if found is None:
            go_without(what)
        return Path(found)

    return find


@pytest.fixture(scope="session")
def onnx():
    if find_spec("onnxruntime") is None:
        go_without("ONNX Runtime")


@pytest.fixture(scope="session")
def postgres(program):
    initdb = program("PostgreSQL", "initdb", folders=sorted(Path("/usr/lib/postgresql").glob("*/bin")))
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(initdb.resolve().parent, Path(folder))
        server.start()
        yield server
        server.crash()


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    chromium = program("Chromium", "chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def tab(browser):
    """A browser's tab, which notes its `errors` and each address that it `asked` for."""
    page = browser.new_page()
    page.errors, page.asked = [], []
    page.on("console", lambda message: message.type in ("error", "warning") and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.asked.append(request.url))
    yield page
    page.close()


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, and return its path."""

    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def python(tmp_path):
    """Run Python in a process of its own, in the test's folder."""

    def run(*arguments, environment=None, **options):
        options = {"capture_output": "stdout" not in options, "text": True, "timeout": 120} | options
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | (environment or {}), **options)

    return run
