"""A PostgreSQL server for the tests."""

import itertools
import os
import shutil
import socket
import subprocess

import psycopg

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
