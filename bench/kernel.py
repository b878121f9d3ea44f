"""A warm ipykernel: no isolation, and one process whose state all runs share."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.manager import KernelManager

from jobs import Answer, BenchError, Job
from side import Call, furnish, take_outputs

TIMEOUT_S = 60


class Kernel:
    name = "ipykernel"
    languages: tuple[str, ...] = ("python",)

    def __init__(self, env: dict[str, str], workspace: Path) -> None:
        self._workspace = workspace
        self._turn = threading.Lock()
        self._manager = KernelManager()

        # Its own backend would send each chart a second time, as a display.
        self._manager.start_kernel(
            cwd=str(workspace), env={**env, "MPLBACKEND": "agg"}, stderr=subprocess.DEVNULL
        )
        self._client = self._manager.blocking_client()
        self._client.start_channels(hb=False)
        self._client.wait_for_ready(TIMEOUT_S)

    def close(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def pids(self) -> list[int]:
        return [self._manager.provisioner.pid]

    @contextmanager
    def caller(self, job: Job) -> Iterator[Call]:
        with self._turn:
            furnish(self._workspace, job.texts)
        yield lambda: self.run(job.code)

    def run(self, code: str) -> tuple[float, Answer]:
        """A kernel runs one cell at a time, so waiting for the turn is part of the time."""
        messages: list[Any] = []
        started = time.perf_counter()
        with self._turn:
            reply = self._client.execute_interactive(
                code, store_history=False, output_hook=messages.append, timeout=TIMEOUT_S
            )
            seconds = time.perf_counter() - started
            digests = take_outputs(self._workspace)

        if reply["content"]["status"] != "ok":
            raise BenchError(f"the kernel answered {reply['content']}")
        texts = [m["content"]["text"] for m in messages if m["content"].get("name") == "stdout"]
        return seconds, Answer("".join(texts), digests)
