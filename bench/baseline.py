"""The baseline: a cold start of this same interpreter inside `bwrap --unshare-all`.

It is given every advantage: no shell, few mounts, no seccomp filter, limits or records, and its
files are staged and collected outside the timed part.
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jobs import Answer, BenchError, Job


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
    for prefix in sorted({sys.base_prefix, sys.prefix}):
        if not Path(prefix).is_relative_to("/usr"):
            mounts += ["--ro-bind", prefix, prefix]
    return [*mounts, "--ro-bind-try", "/etc/ld.so.cache", "/etc/ld.so.cache"]


class Baseline:
    def __init__(self, thread_counts: dict[str, str]) -> None:
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise BenchError("bwrap is not on PATH")
        require_bytecode_caches()

        # /tmp comes first, as it would hide an interpreter that lives beneath it.
        self._bwrap = [bwrap, "--unshare-all", "--tmpfs", "/tmp", *runtime_mounts()]
        self._bwrap += ["--proc", "/proc", "--dev", "/dev"]
        self._env = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            "INPUT_DIR": "/workspace/input",
            "OUTPUT_DIR": "/workspace/output",
            **thread_counts,
        }

    def run(self, job: Job) -> tuple[float, Answer]:
        """Returns the seconds from spawning bwrap to its exit, and what the job answered."""
        # In memory, as the working directory of a Cloche sandbox is.
        with tempfile.TemporaryDirectory(prefix="cloche-bench.", dir="/dev/shm") as folder:
            workspace = Path(folder)
            (workspace / "input").mkdir()
            (workspace / "output").mkdir()
            shutil.copy(job.program, workspace / "main.py")
            for path in job.inputs:
                shutil.copy(path, workspace / "input")
            command = [*self._bwrap, "--bind", folder, "/workspace", "--chdir", "/workspace"]
            command += [sys.executable, "main.py"]

            # With a timeout, subprocess would poll for the exit and add its sleeps to the time.
            started = time.perf_counter()
            done = subprocess.run(
                command, env=self._env, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            seconds = time.perf_counter() - started

            if done.returncode != 0:
                raise BenchError(f"bwrap exited with {done.returncode}: {done.stderr.strip()}")
            artifacts = {path.name: path.read_bytes() for path in (workspace / "output").iterdir()}
        return seconds, Answer(done.stdout, artifacts)
