import os
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.cli.made_up import made_up_customers


@pytest.fixture(scope="session")
def customers():
    return made_up_customers(600)


@pytest.fixture(scope="session")
def real_table():
    """The path of a public table."""
    if "NEARKIN_DATA" not in os.environ:
        pytest.skip("NEARKIN_DATA does not name a folder of public tables")
    return lambda name, folder="tables": Path(os.environ["NEARKIN_DATA"]) / folder / f"{name}.csv.gz"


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
