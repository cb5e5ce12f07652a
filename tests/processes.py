"""Real servers and homes for the tests and the benchmarks."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from portal.db.embedded import free_port
from portal.runtime.program import ASSAY


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} s."
        time.sleep(0.05)
    return value


@contextmanager
def running(command, env=None):
    """A process, in a group of its own, and its log. It gets SIGTERM at the end."""
    with tempfile.NamedTemporaryFile(prefix="assay-", suffix=".log") as log:
        environment = os.environ | (env or {})
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
        )
        try:
            yield process, Path(log.name)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def serving(command="serve", env=None, program=ASSAY):
    """`assay serve`, `web` or `demo` on a free port, once it answers."""
    port = free_port()
    with running([*program, command, "--port", str(port)], env) as (process, log):
        server = Server(f"http://127.0.0.1:{port}", process, log)
        eventually(lambda: _answers(server), 120)
        yield server


def _answers(server):
    assert server.process.poll() is None, server.log.read_text()
    try:
        answer = httpx.get(f"{server.url}/health", timeout=30)
    except httpx.TransportError:
        return False
    assert answer.is_success, server.log.read_text()
    return True
