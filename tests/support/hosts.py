"""The ways in which a host can enforce a sandbox, and a service that has no network around it."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import shutil
import socket
import stat
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import cgroups
from harness import BINARY, ROOT, TIMEOUT_SECONDS, Cloche, Json, Service

IS_ROOT = os.geteuid() == 0
PLAIN_ID = 54321
LANDLOCK_ABI = ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1)
PLAIN_USER_PREFIX = (
    ("setpriv", f"--reuid={PLAIN_ID}", f"--regid={PLAIN_ID}", "--clear-groups") if IS_ROOT else ()
)
NO_NETWORK_PREFIX = (
    "unshare",
    "--net",
    *(() if IS_ROOT else ("--user", "--map-current-user", "--keep-caps")),
)
# A plain user who is alone in a cgroup of their own, as under systemd's Delegate=yes.
DELEGATED = ("delegated",) if cgroups.IS_OURS else ()
# Emulation is slow, so only the long tests have this way.
VM = ("vm",) if os.environ.get("CLOCHE_LONG") else ()
VM_CACHE = ROOT / ".cache/vm"
WAYS = ("warm", "cold", "watchdog", "plain_user", "container", *DELEGATED, *VM)


def installed_copy(folder: Path) -> Path:
    """Installs Cloche into `folder`, readable by all, and gives the path of the binary."""
    if (BINARY.parent / "meson-info").is_dir():
        command = ["meson", "install", "-C", BINARY.parent, "--no-rebuild", "--destdir", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    else:
        shutil.copytree(BINARY.parent.parent / "libexec/cloche", folder / "libexec/cloche")
        (folder / "bin").mkdir()
        shutil.copy(BINARY, folder / "bin")
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return next(folder.glob("**/bin/cloche"))


def is_open_to_all(path: str) -> bool:
    ways = [*Path(path).parents, *Path(path).resolve().parents]
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in ways)


def in_container(cloche: Cloche, *options: str) -> Cloche:
    """With the tests' own Python, if a run can reach that. container.py has the options."""
    if not IS_ROOT or LANDLOCK_ABI < 2:
        pytest.skip("a container takes root, and a kernel with Landlock")
    return replace(
        cloche,
        prefix=(sys.executable, str(Path(__file__).with_name("container.py")), *options),
        flags=("--isolation", "auto", "--run-folder", str(cloche.state.parent.parent / "runs")),
        python=sys.executable if is_open_to_all(sys.executable) else "/usr/bin/python3",
    )


def with_guest_kernel(cloche: Cloche) -> Cloche:
    """Able to start guests, on the kernel that `./dev test-vm` has fetched."""
    kernel, modules = VM_CACHE / "vmlinuz", VM_CACHE / "modules"
    if not shutil.which("qemu-system-x86_64") or not (modules / "virtio_console.ko").exists():
        pytest.skip("a guest takes QEMU and a kernel, which `./dev test-vm --short` fetches")
    flags = ("--vm-kernel", str(kernel), "--vm-modules", str(modules), "--vm-stall", "5m")
    return replace(cloche, flags=(*cloche.flags, *flags))


def call_number(name: str) -> int:
    """The number of a system call on this architecture."""
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(name.encode())
    if number < 0:
        pytest.skip(f"this architecture has no {name}")
    return number


@contextmanager
def cloche_for(way: str) -> Iterator[Cloche]:
    """Cloche as it is started in one of the WAYS, with a folder of its own."""
    # pytest's own folders, and perhaps the checkout, are closed to other users.
    with tempfile.TemporaryDirectory(prefix="cloche-test-") as name, ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        home = folder / "home"
        home.mkdir()
        cloche = Cloche(home / "state", flags=("--cgroup", "none") if way == "watchdog" else ())
        if way in ("plain_user", "delegated") and IS_ROOT:
            os.chown(home, PLAIN_ID, PLAIN_ID)
            cloche.binary = installed_copy(folder / "installed")
            cloche.python = "/usr/bin/python3"
            cloche.prefix = PLAIN_USER_PREFIX
            cloche.env = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        if way == "delegated":
            cgroup = stack.enter_context(cgroups.delegated_to(PLAIN_ID))
            cloche.prefix = (*cgroup.prefix(), *cloche.prefix)
            cloche.env = {**cloche.env, "PATH": os.environ["PATH"]}
        if way == "vm":
            cloche = with_guest_kernel(replace(cloche, flags=("--isolation", "vm")))
        yield in_container(cloche) if way == "container" else cloche


@contextmanager
def serve(way: str, *args: object) -> Iterator[Service]:
    flags = ("--cold",) if way == "cold" else ()
    with cloche_for(way) as cloche, cloche.serve(*flags, *args) as service:
        yield service


@pytest.fixture(scope="session")
def watchdog() -> Iterator[Service]:
    with serve("watchdog") as service:
        yield service


@pytest.fixture(scope="session")
def plain_user() -> Iterator[Service]:
    with serve("plain_user") as service:
        yield service


@pytest.fixture(scope="session")
def container() -> Iterator[Service]:
    with serve("container") as service:
        yield service


@pytest.fixture(scope="session")
def delegated() -> Iterator[Service]:
    with serve("delegated") as service:
        yield service


@pytest.fixture(scope="session")
def vm() -> Iterator[Service]:
    with serve("vm", "--vm-idle", "1d") as service:
        yield service


@pytest.fixture(scope="session", params=WAYS)
def host(request: pytest.FixtureRequest) -> Service:
    """A test that takes this runs under each way of enforcing."""
    return request.getfixturevalue(request.param)


class Offline:
    """A service in an empty network namespace, from which a broken sandbox could reach nothing.

    Its client has to be in there too: that is this file, run as a program.
    """

    def __init__(self, relay: subprocess.Popen[str]) -> None:
        self.relay = relay

    def run(self, code: str, **fields: object) -> Json:
        print(json.dumps({"code": code, **fields}), file=self.relay.stdin, flush=True)
        line = self.relay.stdout.readline()
        assert line, "the service without a network has ended"
        return json.loads(line)


@contextmanager
def serve_offline(way: str) -> Iterator[Offline]:
    probe = subprocess.run([*NO_NETWORK_PREFIX, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"can't make a network namespace: {probe.stderr.strip()}")

    command = [*NO_NETWORK_PREFIX, sys.executable, __file__, way]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as p:
        yield Offline(p)
        p.stdin.close()
        assert p.wait(TIMEOUT_SECONDS) == 0


@pytest.fixture(scope="session", params=["warm", "cold", "plain_user", *VM])
def offline(request: pytest.FixtureRequest) -> Iterator[Offline]:
    """Every test whose code names an outside address or a foreign name must take such a service."""
    with serve_offline(request.param) as service:
        yield service


def relay_runs(way: str) -> None:
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    with serve(way) as service:
        for line in sys.stdin:
            print(json.dumps(service.request("POST", "/v1/runs", line.encode()).json()), flush=True)


if __name__ == "__main__":
    relay_runs(sys.argv[1])
