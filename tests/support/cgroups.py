"""Makes version 2 cgroups as systemd would, on a machine whose hierarchy is the tests' own."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import wait_until

# The guests of `./dev test-vm` set it. The tests are root there, and in the root cgroup.
IS_OURS = os.environ.get("CLOCHE_CGROUP2") == "1"
MOUNT = Path("/sys/fs/cgroup")


@dataclass
class Cgroup:
    path: Path

    @classmethod
    def of(cls, pid: int) -> Cgroup:
        return cls(MOUNT / Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::/"))

    def read(self, name: str) -> str:
        return (self.path / name).read_text().strip()

    def children(self) -> list[Path]:
        return [entry for entry in self.path.iterdir() if entry.is_dir()]

    def is_empty(self) -> bool:
        return "populated 0" in self.read("cgroup.events")

    def prefix(self) -> tuple[str, ...]:
        """Starts the command that follows it in this cgroup."""
        return ("sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', str(self.path))


@contextmanager
def delegated_to(owner: int, parent: Path = MOUNT) -> Iterator[Cgroup]:
    """What `Delegate=yes` gives. Leaving `with` fails if a process or a cgroup is left in it."""
    cgroup = Cgroup(parent / f"unit-{secrets.token_hex(4)}")
    cgroup.path.mkdir()
    for name in (".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"):
        os.chown(cgroup.path / name, owner, owner)
    try:
        yield cgroup
        wait_until(cgroup.is_empty, f"no process is left in {cgroup.path}")
        assert cgroup.children() == []
    finally:
        (cgroup.path / "cgroup.kill").write_text("1")
        wait_until(cgroup.is_empty, f"all in {cgroup.path} are dead")
        for folder, _, _ in os.walk(cgroup.path, topdown=False):
            os.rmdir(folder)
