"""Calls flask_worker.py over HTTP."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from jobs import Answer, BenchError, Job
from side import Call
from wire import Wire


class FlaskWorker:
    name = "Flask"
    languages: tuple[str, ...] = ("python",)

    def __init__(self, env: dict[str, str]) -> None:
        command = [sys.executable, str(Path(__file__).with_name("flask_worker.py"))]
        self._process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
        port = self._process.stdout.readline() if self._process.stdout else b""
        if not port:
            raise BenchError("the Flask worker did not start")
        self._port = int(port)

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def pids(self) -> list[int]:
        return [self._process.pid]

    @contextmanager
    def caller(self, job: Job) -> Iterator[Call]:
        body = json.dumps({"code": job.code, "inputs": job.texts}).encode()

        def call() -> tuple[float, Answer]:
            started = time.perf_counter()
            reply = wire.post()
            return time.perf_counter() - started, Answer(**json.loads(reply))

        with closing(Wire(self._port, "/run", body)) as wire:
            yield call
