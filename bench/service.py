"""A `cloche serve` with its default settings, and a client on one keep-alive connection."""

import hashlib
import json
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from jobs import PROGRAMS, Answer, BenchError, Job

PATIENCE_S = 60
LISTENING = re.compile(r"cloche: listening on http://127\.0\.0\.1:(\d+)")


class Service:
    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection
        self.isolation: dict[str, Any] = {}

    def run(self, job: Job) -> tuple[float, Answer]:
        """Returns the seconds from sending the request to the reply's last byte, and the answer."""
        seconds, result = self._post_run(job.program, job.inputs)

        self.isolation = result["isolation"]
        if self.isolation["mode"] != "namespaces":
            raise BenchError(f"the run was not fully isolated: {self.isolation}")
        record = json.loads(self._request("GET", f"/v1/runs/{result['run_id']}"))
        if (record["run_id"], record["outcome"]) != (result["run_id"], "ok"):
            raise BenchError(f"the record of run {result['run_id']} disagrees: {record}")

        artifacts = {entry["name"]: self._download(entry) for entry in result["artifacts"]}
        return seconds, Answer(result["stdout_excerpt"], artifacts)

    def thread_counts(self) -> dict[str, str]:
        """The variables by which a sandbox sizes the thread pools of numerical libraries."""
        _, result = self._post_run(PROGRAMS / "thread_counts.py", ())
        return dict(json.loads(result["stdout_excerpt"]))

    def _post_run(self, program: Path, inputs: Iterable[Path]) -> tuple[float, Any]:
        request = {
            "code": program.read_text(),
            "inputs": [{"name": path.name, "text": path.read_text()} for path in inputs],
        }
        body = json.dumps(request).encode()

        started = time.perf_counter()
        reply = self._request("POST", "/v1/runs", body)
        seconds = time.perf_counter() - started

        result = json.loads(reply)
        if result["outcome"] != "ok":
            raise BenchError(f"{program.name} did not end well: {result}")
        return seconds, result

    def _download(self, artifact: dict[str, Any]) -> bytes:
        content = self._request("GET", f"/v1/files/{artifact['file_id']}")
        if hashlib.sha256(content).hexdigest() != artifact["sha256"]:
            raise BenchError(f"{artifact['name']} does not have the hash that the reply gave")
        return content

    def _request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        headers = {"Content-Type": "application/json"} if body else {}
        try:
            self._connection.request(method, path, body, headers)
            response = self._connection.getresponse()
            content = response.read()
        except (OSError, HTTPException) as error:
            raise BenchError(f"{method} {path}: {error}") from error
        if response.status != 200:
            raise BenchError(f"{method} {path} gave {response.status}: {content!r}")
        return content


def wait_for_port(log: Iterable[str]) -> int:
    """Keeps reading the log afterwards, so that a full pipe never blocks the service."""
    ports: queue.Queue[int | None] = queue.Queue()
    lines: deque[str] = deque(maxlen=20)

    def read_log() -> None:
        for line in log:
            lines.append(line)
            if listening := LISTENING.match(line):
                ports.put(int(listening[1]))
        ports.put(None)

    threading.Thread(target=read_log, daemon=True).start()
    try:
        port = ports.get(timeout=PATIENCE_S)
    except queue.Empty:
        port = None
    if port is None:
        raise BenchError(f"cloche serve did not start: {''.join(lines).strip()}")
    return port


@contextmanager
def start(cloche: Path, state: Path) -> Iterator[tuple[int, int]]:
    """Gives the service's process id and its port."""
    command = [str(cloche.absolute()), "serve", "--listen", "127.0.0.1:0"]
    command += ["--state", str(state), "--python", sys.executable]
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
    )
    try:
        assert process.stderr is not None
        yield process.pid, wait_for_port(process.stderr)
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def serve(cloche: Path) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory(prefix="cloche-bench.") as state,
        start(cloche, Path(state)) as (_, port),
        closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as connection,
    ):
        yield Service(connection)
