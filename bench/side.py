"""One of the ways of running a job that are compared, and what they have in common."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from jobs import Answer, BenchError, Job, digest

# Runs the job once. Gives the seconds that the caller waited, and the answer.
Call = Callable[[], tuple[float, Answer]]


class Side(Protocol):
    name: str
    languages: tuple[str, ...]

    def caller(self, job: Job) -> AbstractContextManager[Call]:
        """Any number of callers may be at work at once, each in a thread of its own."""

    def pids(self) -> list[int]:
        """The processes from which all of this side's descend."""


def checked(call: Call, side: Side, job: Job) -> float:
    seconds, answer = call()
    if answer != job.expected:
        raise BenchError(f"{job.name}: {side.name} gave {answer}, not {job.expected}")
    return seconds


def interpreter_for(language: str) -> str:
    path = sys.executable if language == "python" else shutil.which("node")
    if path is None:
        raise BenchError("node is not on PATH")
    return path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In memory, as the working directory of a Cloche sandbox is."""
    with tempfile.TemporaryDirectory(prefix="cloche-bench.", dir="/dev/shm") as folder:
        yield Path(folder)


def furnish(workspace: Path, texts: dict[str, str]) -> None:
    for name in ("input", "output"):
        (workspace / name).mkdir(exist_ok=True)
    for name, text in texts.items():
        (workspace / "input" / name).write_text(text)


def take_outputs(workspace: Path) -> dict[str, str]:
    """Gives their digests and removes them, so that the next run has to make its own."""
    digests = {}
    for path in (workspace / "output").iterdir():
        digests[path.name] = digest(path.read_bytes())
        path.unlink()
    return digests
