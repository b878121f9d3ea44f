"""What a careful user would write: a cold interpreter inside `bwrap --unshare-all`.

It is given every advantage: no shell, few mounts, no seccomp filter, limits or records, a home
that keeps matplotlib's font cache, and files that are staged and collected outside a run's latency.
"""

import importlib.util
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobs import Answer, BenchError, Job
from side import Call, furnish, interpreter_for, scratch_folder, take_outputs


def require_bytecode_caches() -> None:
    """Without them each start would compile its imports, and the baseline would look slow."""
    for module in ("json", "pandas"):
        spec = importlib.util.find_spec(module)
        if spec is None or spec.cached is None or not Path(spec.cached).exists():
            raise BenchError(f"{sys.executable} has no compiled bytecode for {module}")


def runtime_mounts() -> list[str]:
    mounts = ["--ro-bind", "/usr", "/usr"]
    for path in map(Path, ("/bin", "/lib", "/lib64")):
        if path.is_symlink():
            mounts += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            mounts += ["--ro-bind", str(path), str(path)]
    node = Path(interpreter_for("javascript")).resolve()
    for prefix in sorted({sys.base_prefix, sys.prefix, str(node.parent.parent)}):
        if not Path(prefix).is_relative_to("/usr"):
            mounts += ["--ro-bind", prefix, prefix]
    return [*mounts, "--ro-bind-try", "/etc/ld.so.cache", "/etc/ld.so.cache"]


class Bubblewrap:
    name = "bubblewrap"
    languages: tuple[str, ...] = ("python", "javascript")

    def __init__(self, env: dict[str, str]) -> None:
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise BenchError("bwrap is not on PATH")
        require_bytecode_caches()

        # /tmp comes first, as it would hide an interpreter that lives beneath it.
        self._bwrap = [bwrap, "--unshare-all", "--tmpfs", "/tmp", *runtime_mounts()]
        self._bwrap += ["--proc", "/proc", "--dev", "/dev", "--bind", env["HOME"], "/home"]
        self._env = {**env, "HOME": "/home"}
        self._running: set[int] = set()

    def pids(self) -> list[int]:
        return list(self._running)

    @contextmanager
    def caller(self, job: Job) -> Iterator[Call]:
        with scratch_folder() as workspace:
            script = "main" + job.program.suffix
            furnish(workspace, job.texts)
            (workspace / script).write_text(job.code)
            command = [*self._bwrap, "--bind", str(workspace), "/workspace"]
            command += ["--chdir", "/workspace", interpreter_for(job.language), script]
            yield lambda: self._run(command, workspace)

    def _run(self, command: list[str], workspace: Path) -> tuple[float, Answer]:
        # With a timeout, subprocess would poll for the exit and add its sleeps to the time.
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._running.add(process.pid)
        stdout, stderr = process.communicate()
        seconds = time.perf_counter() - started
        self._running.remove(process.pid)

        if process.returncode != 0 or stderr:
            raise BenchError(f"bwrap exited with {process.returncode}: {stderr.strip()}")
        return seconds, Answer(stdout, take_outputs(workspace))
