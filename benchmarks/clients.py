"""Load on a local web service: clients that each send their next request as soon as the last is answered."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np


class Reply(NamedTuple):
    path: str
    status: int
    body: bytes
    seconds: float


class Load(NamedTuple):
    replies: list[Reply]
    seconds: float

    @property
    def rate(self):
        return len(self.replies) / self.seconds

    @property
    def failures(self):
        return sum(reply.status != 200 for reply in self.replies)

    def percentile(self, rank, path=None):
        return np.percentile([reply.seconds for reply in self.replies if path in (None, reply.path)], rank)


@contextmanager
def server(*arguments):
    """Run a Python module that takes `--port`, and give the port once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments), "--port", str(port)], stderr=subprocess.PIPE
    ) as process:
        try:
            while not _is_healthy(port):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}") as response:
        return json.load(response)


def send(port, requests, clients, seconds=np.inf):
    """Each request is an address and any body. They are encoded beforehand, so that the clients cost little."""
    waiting, replies = iter([(address.partition("?")[0], _encoded(address, body)) for address, body in requests]), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for path, request in waiting:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            replies.append(Reply(path, int(head[9:12]), body, time.perf_counter() - sent))
            if sent - began > seconds:
                break
        writer.close()

    async def all_clients():
        await asyncio.gather(*(client() for _ in range(clients)))

    began = time.perf_counter()
    asyncio.run(all_clients())
    return Load(replies, time.perf_counter() - began)


def _encoded(address, body):
    text = "" if body is None else json.dumps(body)
    head = f"{'POST' if text else 'GET'} {address} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def _is_healthy(port):
    with suppress(OSError):
        return get(port, "/health")
