"""A `cloche serve` with its default settings, called over keep-alive connections."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from client import Client
from jobs import PROGRAMS, Answer, BenchError, Job, digest
from side import Call
from wire import Wire

TIMEOUT_S = 60


def post_run(wire: Wire) -> tuple[float, Any]:
    """Gives the seconds from sending the request to the reply's last byte, and the result."""
    started = time.perf_counter()
    reply = wire.post()
    seconds = time.perf_counter() - started

    result = json.loads(reply)
    if (result["outcome"], result["stderr_bytes"]) != ("ok", 0):
        raise BenchError(f"a run did not end well: {result!r:.2000}")
    return seconds, result


def check_stored(client: Client, result: Any) -> None:
    record = client.json("GET", f"/v1/runs/{result['run_id']}")
    if (record["run_id"], record["outcome"]) != (result["run_id"], "ok"):
        raise BenchError(f"the record of run {result['run_id']} disagrees: {record}")
    for artifact in result["artifacts"]:
        if digest(client.fetch("GET", f"/v1/files/{artifact['file_id']}")) != artifact["sha256"]:
            raise BenchError(f"{artifact['name']} does not have the hash that the reply gave")


class Service:
    name = "Cloche"
    languages: tuple[str, ...] = ("python", "javascript")

    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.port = pid, port

    def pids(self) -> list[int]:
        return [self.pid]

    @contextmanager
    def client(self) -> Iterator[Client]:
        client = Client(self.port)
        with closing(client.connection):
            yield client

    def wire(self, request: object, path: str = "/v1/runs") -> closing[Wire]:
        return closing(Wire(self.port, path, json.dumps(request).encode()))

    @contextmanager
    def caller(self, job: Job) -> Iterator[Call]:
        """The record and the stored files of its last run are fetched and checked too."""
        inputs = [{"name": name, "text": text} for name, text in job.texts.items()]
        result = None

        def call() -> tuple[float, Answer]:
            nonlocal result
            seconds, result = post_run(wire)
            digests = {file["name"]: file["sha256"] for file in result["artifacts"]}
            return seconds, Answer(result["stdout_excerpt"], digests)

        with self.wire({"code": job.code, "language": job.language, "inputs": inputs}) as wire:
            yield call
        if result:
            with self.client() as client:
                check_stored(client, result)

    def run(self, code: str) -> Any:
        with self.wire({"code": code}) as wire:
            return post_run(wire)[1]

    def thread_counts(self) -> dict[str, str]:
        """The variables by which a sandbox sizes the thread pools of numerical libraries."""
        result = self.run((PROGRAMS / "thread_counts.py").read_text())
        return dict(json.loads(result["stdout_excerpt"]))


@contextmanager
def launch(
    cloche: Path, state: Path, *words: str, python: str = sys.executable
) -> Iterator[tuple[int, Any]]:
    """Gives the process id of a service or a worker, and what it says once it is ready."""
    command = [str(cloche.absolute()), *words, "--json"]
    command += ["--state", str(state), "--python", python]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            announcement = process.stdout.readline() if process.stdout else b""
            if not announcement or "error" in json.loads(announcement):
                log.seek(0)
                raise BenchError(f"cloche {words[0]} did not start: {log.read() or announcement!r}")
            yield process.pid, json.loads(announcement)
        finally:
            process.terminate()
            try:
                process.wait(TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def start(
    cloche: Path, state: Path, *flags: str, python: str = sys.executable
) -> Iterator[tuple[int, int]]:
    """Gives the service's process id and its port."""
    words = ("serve", "--listen", "127.0.0.1:0", *flags)
    with launch(cloche, state, *words, python=python) as (pid, announcement):
        yield pid, int(announcement["url"].rpartition(":")[2])


@contextmanager
def serve(cloche: Path, *flags: str, python: str = sys.executable) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory(prefix="cloche-bench.") as state,
        start(cloche, Path(state), *flags, python=python) as (pid, port),
    ):
        yield Service(pid, port)
