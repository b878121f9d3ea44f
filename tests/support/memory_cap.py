"""A cgroup with a limit of memory around a whole service, as a container or a pod has."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

import cgroups
from harness import wait_until


@dataclass
class Cap:
    path: Path

    def prefix(self) -> tuple[str, ...]:
        return cgroups.Cgroup(self.path).prefix()

    def limit(self, size: int) -> None:
        name = "memory.max" if cgroups.IS_OURS else "memory.limit_in_bytes"
        (self.path / name).write_text(str(size))

    def shared_bytes(self) -> int:
        """What files in memory take, in it and below it."""
        figures = dict(map(str.split, (self.path / "memory.stat").read_text().splitlines()))
        return int(figures.get("total_shmem", figures["shmem"]))


def own_memory_cgroup() -> Path:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = cgroups.MOUNT / "memory" / path.lstrip("/")
        if "memory" in controllers.split(",") and os.access(folder, os.W_OK):
            return folder
    pytest.skip("no memory cgroup can be made here; ./dev test-vm has one")


def remove(path: Path) -> bool:
    for folder, _, _ in os.walk(path, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    return not path.exists()


@contextmanager
def capped_at(size: int) -> Iterator[Cap]:
    parent = cgroups.MOUNT if cgroups.IS_OURS else own_memory_cgroup()
    cap = Cap(parent / f"cap-{secrets.token_hex(4)}")
    cap.path.mkdir()
    try:
        cap.limit(size)
        yield cap
    finally:
        wait_until(lambda: remove(cap.path), "the cgroup is empty")
