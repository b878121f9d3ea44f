"""Drives the real binary, as a user would: on the command line and over HTTP."""

from __future__ import annotations

import http.client
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CLOCHE_BIN", ROOT / "build" / "cloche"))

# Only a bound on how long a broken test may hang. Nothing is judged by its speed.
TIMEOUT_SECONDS = 60
VM_PATIENCE_SECONDS = 900

Json = dict[str, Any]


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def check_sanitizers(stderr: str) -> None:
    assert "Sanitizer" not in stderr, stderr
    assert "runtime error:" not in stderr, stderr


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Json:
        return json.loads(self.body)


@dataclass
class Cloche:
    """One way of starting Cloche: which copy, as whom, and with which state folder and Python."""

    state: Path
    binary: Path = BINARY
    python: str = sys.executable
    prefix: Sequence[str] = ()
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def argv(self, command: str, *args: object) -> list[str]:
        common = ["--state", self.state, "--python", self.python, *self.flags]
        return [str(word) for word in (*self.prefix, self.binary, command, *common, *args)]

    def start(self, command: str, *args: object, **options: Any) -> subprocess.Popen[str]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        defaults = {**pipes, "cwd": self.state.parent, "env": {**os.environ, **self.env}}
        return subprocess.Popen(self.argv(command, *args), text=True, **{**defaults, **options})

    def call(
        self, command: str, *args: object, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command to its end, in the folder that holds the state folder."""
        with self.start(command, *args) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        check_sanitizers(stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def serve(self, *args: object) -> Service:
        return Service(self, *args)


class Daemon:
    """A command that says when it is ready. Leaving `with` stops it and checks how it ended."""

    def __init__(self, cloche: Cloche, command: str, *args: object) -> None:
        self.cloche = cloche
        self.log = cloche.state.parent / f"{command}-{os.urandom(4).hex()}.log"
        with self.log.open("w") as log:
            self.process = cloche.start(command, "--json", *args, stderr=log)
        self.announcement = json.loads(self.process.stdout.readline() or '{"error": null}')
        assert "error" not in self.announcement, self.log.read_text()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        was_running = self.process.poll() is None
        with self.process:
            try:
                self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
                self.process.wait(TIMEOUT_SECONDS)
            finally:
                self.process.kill()
        check_sanitizers(self.log.read_text())
        assert failure or not was_running or self.process.returncode == 0, self.log.read_text()


class Caller:
    """A client of whichever service has a port of the loopback."""

    patience = TIMEOUT_SECONDS

    def __init__(self, port: int) -> None:
        self.port = port

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.patience)

    def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A body that is not bytes is sent as JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self.connect()
        try:
            connection.request(
                method, path, data, {"Content-Type": "application/json", **(headers or {})}
            )
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def run(self, code: str, **fields: object) -> Json:
        reply = self.request("POST", "/v1/runs", {"code": code, **fields})
        assert reply.status == 200, reply.body
        return reply.json()

    def session(self, **terms: object) -> Session:
        reply = self.request("POST", "/v1/sessions", terms)
        assert reply.status == 201, reply.body
        return Session(self, reply.json()["session_id"])

    def await_zygotes(self) -> None:
        wait_until(lambda: self.metrics()["cloche_zygotes_loading"] == 0, "zygotes have loaded")

    def warm_up(self, code: str, rounds: int = 1, **fields: object) -> None:
        """Has the service learn what the code imports. A verdict may take another round."""
        for _ in range(rounds):
            self.run(code, **fields)
            self.await_zygotes()

    def metrics(self, headers: Mapping[str, str] | None = None) -> dict[str, float]:
        lines = self.request("GET", "/metrics", headers=headers).body.decode().splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}

    def download(self, artifact: Json) -> bytes:
        reply = self.request("GET", f"/v1/files/{artifact['file_id']}")
        assert reply.status == 200, reply.body
        return reply.body


class Service(Daemon, Caller):
    """A `cloche serve` on a free loopback port."""

    def __init__(self, cloche: Cloche, *args: object) -> None:
        super().__init__(cloche, "serve", "--listen", "127.0.0.1:0", *args)
        if self.announcement["isolation"] == "vm":
            self.patience = VM_PATIENCE_SECONDS
        self.url = self.announcement["url"]
        Caller.__init__(self, int(self.url.rpartition(":")[2]))


@dataclass
class Session:
    """Leaving `with` deletes it, if it is still there."""

    service: Caller
    id: str

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        assert self.request("DELETE").status in (204, 404)

    def request(self, method: str, rest: str = "", body: object = None) -> Reply:
        return self.service.request(method, f"/v1/sessions/{self.id}{rest}", body)

    def run(self, code: str, **fields: object) -> Json:
        reply = self.request("POST", "/runs", {"code": code, **fields})
        assert reply.status == 200, reply.body
        return reply.json()

    def ok(self, code: str, **fields: object) -> Json:
        result = self.run(code, **fields)
        assert (result["outcome"], result["stderr_excerpt"]) == ("ok", ""), result
        assert (result["rolled_back"], result["session_lost"]) == (False, False)
        return result

    def value(self, code: str, **fields: object) -> str | None:
        return self.ok(code, **fields)["value"]

    def printed(self, code: str, **fields: object) -> str:
        return self.ok(code, **fields)["stdout_excerpt"]

    def bash(self, code: str) -> str:
        return self.printed(code, language="bash")

    def pause(self) -> Json:
        reply = self.request("POST", "/pause")
        assert reply.status == 200, reply.body
        return reply.json()

    def fork(self, **terms: object) -> Session:
        reply = self.request("POST", "/fork", terms)
        assert reply.status == 201, reply.body
        return Session(self.service, reply.json()["session_id"])

    def put(self, path: str, content: bytes) -> None:
        reply = self.request("PUT", f"/files/{path}", content)
        assert reply.status == 200, reply.body

    def get(self, path: str) -> bytes:
        reply = self.request("GET", f"/files/{path}")
        assert reply.status == 200, reply.body
        return reply.body

    def start(self, command: object, **fields: object) -> Process:
        reply = self.request("POST", "/processes", {"command": command, **fields})
        assert reply.status == 201, reply.body
        return Process(self, reply.json()["process_id"])


@dataclass
class Process:
    session: Session
    id: str
    output: str = ""
    offset: int = 0

    def request(self, method: str, rest: str = "", body: object = None) -> Reply:
        return self.session.request(method, f"/processes/{self.id}{rest}", body)

    def read(self, wait_ms: int = 0) -> Json:
        reply = self.request("GET", f"?offset={self.offset}&wait_ms={wait_ms}")
        assert reply.status == 200, reply.body
        self.output += reply.json()["output"]
        self.offset = reply.json()["next_offset"]
        return reply.json()

    def expect(self, text: str) -> None:
        def has_come() -> bool:
            is_running = self.read(1000)["status"] == "running"
            assert is_running or text in self.output, self.output
            return text in self.output

        wait_until(has_come, f"the process prints {text!r}")

    def finish(self) -> Json:
        wait_until(lambda: self.read(1000)["status"] == "exited", "the process exits")
        return self.read()

    def send(self, text: str = "", **fields: object) -> None:
        reply = self.request("POST", "/input", {"text": text, **fields})
        assert reply.status == 204, reply.body


class RestedService(Service):
    """Each of its warm Python runs gets a spare that has rehearsed."""

    def run(self, code: str, **fields: object) -> Json:
        wait_until(lambda: self.metrics()["cloche_rehearsals_due"] == 0, "all have rehearsed")
        return super().run(code, **fields)


def as_program(file: str) -> list[str]:
    """The command that runs a test's own file, with the tests' modules in reach."""
    run = f"runpy.run_path({file!r}, run_name='__main__')"
    return [sys.executable, "-c", f"import runpy, sys; sys.path[:] = {sys.path!r}; {run}"]


def make_venv(folder: Path, python: str = sys.executable) -> Path:
    """An empty one. Gives its package folder."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def text_inputs(files: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "text": text} for name, text in files.items()]
