"""Podman with a store of its own in the checkout, which keeps the layers between runs."""

from __future__ import annotations

import ctypes
import os
import shlex
import shutil
import ssl
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from harness import ROOT, Caller, Json, wait_until
from roots import (
    AUTHORITIES,
    CA_VARIABLES,
    CACHE,
    PATH,
    SUITE,
    Machine,
    base_system,
    capture,
    network_settings,
)

DEBIAN = f"docker.io/library/debian:{SUITE}-slim"
MICROMAMBA = "docker.io/mambaorg/micromamba:2"
RUN_FOLDER = Path("/run/cloche-podman")
STORE = ("--root", str(CACHE / "podman"), "--runroot", str(RUN_FOLDER / "storage"))
PODMAN = ("podman", *STORE, "--tmpdir", str(RUN_FOLDER / "libpod"))
NEW_NAMESPACE = {"mnt": 0x20000, "net": 0x40000000}

# crun refuses a host with both versions of cgroups. Read-only, none of them can be changed.
PREPARE_MOUNTS = f"""
mount --make-rprivate /
if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
for point in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro $point; done
for folder in {RUN_FOLDER} /etc/cni /var/lib/cni; do mount --mkdir -t tmpfs tmpfs $folder; done
"""


@contextmanager
def own_namespace(kind: str) -> Iterator[None]:
    """For this thread, and for the threads and processes that it starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    folder = Path.cwd()
    with Path("/proc/thread-self/ns", kind).open() as former:
        assert libc.unshare(NEW_NAMESPACE[kind]) == 0, os.strerror(ctypes.get_errno())
        try:
            yield
        finally:
            assert libc.setns(former.fileno(), 0) == 0, os.strerror(ctypes.get_errno())
            os.chdir(folder)


def attempt(*arguments: object, stdin: str = "") -> tuple[int, str]:
    return capture([*PODMAN, *map(str, arguments)], stdin)


def podman(*arguments: object) -> str:
    status, output = attempt(*arguments)
    assert status == 0, f"podman {arguments[0]} exited with {status}:\n{output[-6000:]}"
    return output


def import_bases() -> None:
    """Local images under the names that the Dockerfile uses, so that no registry is needed."""
    if attempt("image", "exists", DEBIAN)[0] != 0:
        env = {"PATH": PATH, **network_settings()}
        if ssl.get_default_verify_paths().cafile:
            env |= dict.fromkeys(CA_VARIABLES, AUTHORITIES)
        changes = (f"--change=ENV {name}={value}" for name, value in env.items())
        podman("import", *changes, base_system(), DEBIAN)
    if attempt("image", "exists", MICROMAMBA)[0] != 0:
        with tempfile.NamedTemporaryFile() as file:
            with tarfile.open(file.name, "w", dereference=True) as archive:
                archive.add(shutil.which("micromamba"), "bin/micromamba")
            podman("import", file.name, MICROMAMBA)


def build(tag: str, *options: str) -> None:
    """With the host's network, and the authorities that the host trusts."""
    if authorities := ssl.get_default_verify_paths().cafile:
        options += (f"--volume={authorities}:{AUTHORITIES}:ro",)
    # The other kinds of isolation make cgroups, and the other format has no health check.
    how = ("--isolation=chroot", "--format=docker", "--network=host", "--pull-never", "--jobs=3")
    podman("build", *how, *options, "--tag", tag, ROOT)


def remove_containers() -> None:
    podman("rm", "--all", "--force", "--time=0")
    podman("volume", "rm", "--all")


@contextmanager
def engine() -> Iterator[None]:
    os.environ["CONTAINERS_CONF"] = str(Path(__file__).with_name("containers.conf"))
    with own_namespace("mnt"):
        subprocess.run(["sh", "-ec", PREPARE_MOUNTS], check=True)
        remove_containers()
        import_bases()
        yield
        podman("image", "prune", "--force", "--filter=until=24h")


@dataclass
class Container(Machine):
    name: str

    @cached_property
    def api(self) -> Caller:
        """By way of the published port."""
        return Caller(int(podman("port", self.name, "5000").rpartition(":")[2]))

    def attempt(self, script: str, stdin: str = "") -> tuple[int, str]:
        return attempt("exec", "--interactive", self.name, "sh", "-ec", script, stdin=stdin)

    def inspect(self, field: str) -> str:
        return podman("inspect", "--format", f"{{{{{field}}}}}", self.name).strip()

    def log(self) -> str:
        return podman("logs", self.name)

    def wait_for_service(self) -> None:
        def answers() -> bool:
            assert self.inspect(".State.Running") == "true", self.log()
            with suppress(OSError):
                return self.api.request("GET", "/health").status == 200
            return False

        wait_until(answers, "the service answers")

    def stop(self) -> None:
        podman("stop", "--time=60", self.name)
        assert self.inspect(".State.ExitCode") == "0", self.log()


def read_compose_file(name: str) -> Json:
    """Without what takes a registry or cgroups, and with no restart to hide a failure."""
    project = yaml.safe_load((ROOT / name).read_text())
    for key in ("build", "mem_limit", "pids_limit", "restart"):
        del project["services"]["cloche"][key]
    return project


@contextmanager
def compose_up(project: Json, name: str) -> Iterator[Container]:
    """The container is removed at the end, and its volume stays for the next of that name."""
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder, "podman")
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(PODMAN)} "$@"\n')
        wrapper.chmod(0o755)
        Path(folder, "compose.yaml").write_text(yaml.safe_dump(project))
        options = (f"--podman-path={wrapper}", f"--project-name={name}")
        _, output = capture(
            ["podman-compose", *options, f"--file={folder}/compose.yaml", "up", "--detach"], ""
        )
    container = Container(f"{name}_cloche_1")
    assert attempt("container", "exists", container.name)[0] == 0, output
    try:
        yield container
    finally:
        podman("rm", "--force", "--time=0", container.name)
