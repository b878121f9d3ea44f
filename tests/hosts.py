"""The ways in which a host can enforce a sandbox, and a service that has no network around it."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import BINARY, PATIENCE_SECONDS, Cloche, Json, Service

IS_ROOT = os.geteuid() == 0
PLAIN_ID = 54321
PLAIN_USER_PREFIX = (
    ("setpriv", f"--reuid={PLAIN_ID}", f"--regid={PLAIN_ID}", "--clear-groups") if IS_ROOT else ()
)
NO_NETWORK_PREFIX = (
    "unshare",
    "--net",
    *(() if IS_ROOT else ("--user", "--map-current-user", "--keep-caps")),
)
WAYS = ("warm", "cold", "watchdog", "plain_user")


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
    with tempfile.TemporaryDirectory(prefix="cloche-test-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        home = folder / "home"
        home.mkdir()
        cloche = Cloche(home / "state", flags=("--cgroup", "none") if way == "watchdog" else ())
        if way == "plain_user" and IS_ROOT:
            os.chown(home, PLAIN_ID, PLAIN_ID)
            cloche.binary = installed_copy(folder / "installed")
            cloche.python = "/usr/bin/python3"
            cloche.prefix = PLAIN_USER_PREFIX
            cloche.env = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        yield cloche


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


@pytest.fixture(scope="session", params=["warm", "cold", "plain_user"])
def offline(request: pytest.FixtureRequest) -> Iterator[Offline]:
    """Every test whose code names an outside address or a foreign name must take this."""
    probe = subprocess.run([*NO_NETWORK_PREFIX, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"can't make a network namespace: {probe.stderr.strip()}")

    command = [*NO_NETWORK_PREFIX, sys.executable, __file__, request.param]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as p:
        yield Offline(p)
        p.stdin.close()
        assert p.wait(PATIENCE_SECONDS) == 0


def relay_runs(way: str) -> None:
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    with serve(way) as service:
        for line in sys.stdin:
            print(json.dumps(service.request("POST", "/v1/runs", line.encode()).json()), flush=True)


if __name__ == "__main__":
    relay_runs(sys.argv[1])
