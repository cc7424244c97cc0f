import signal
import threading
import time

import pytest

from nearkin import NearkinError
from nearkin.threads import run_in_blocks


@pytest.mark.parametrize("units", [0, 1, 3, 1000])
def test_blocks_cover_every_unit_once(units, monkeypatch):
    monkeypatch.setenv("NEARKIN_THREADS", "3")
    blocks = []
    run_in_blocks(lambda start, stop: blocks.append(range(start, stop)), units, 7, "")
    assert sorted(unit for block in blocks for unit in block) == list(range(units))
    assert all(0 < len(block) <= 7 for block in blocks)


def test_all_threads_work_and_a_helpers_failure_comes_back(monkeypatch):
    monkeypatch.setenv("NEARKIN_THREADS", "3")
    together = threading.Barrier(3)

    def work(start, stop):
        if start < 3:
            together.wait(timeout=60)
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_in_blocks(work, 100, 1, "")


def test_ctrl_c_stops_every_thread(monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setenv("NEARKIN_THREADS", "2")
    done = []

    def work(start, stop):
        done.append(start)
        if start == 4:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.001)

    with pytest.raises(KeyboardInterrupt):
        run_in_blocks(work, 100_000, 1, "")
    assert len(done) < 50_000


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("NEARKIN_THREADS", "many")
    with pytest.raises(NearkinError, match="NEARKIN_THREADS"):
        run_in_blocks(print, 10, 1, "")


def test_the_pool_works_after_a_fork(python):
    program = """
import os, threading
from nearkin.threads import run_in_blocks
together = threading.Barrier(2)
def job():
    run_in_blocks(lambda start, stop: start < 2 and together.wait(30), 4, 1, "")
job()
if os.fork() == 0:
    job()
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python("-c", program, environment={"NEARKIN_THREADS": "2"}).stdout == "7\n"
