"""A small internet, in a network and mount namespace from which nothing else can be reached.

This file, run as a program, holds the namespaces and hands out sockets that were made in them.
The servers and Cloche's client use only those sockets, and Cloche itself is started inside.
"""

from __future__ import annotations

import fcntl
import gzip
import hashlib
import http.client
import os
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pytest

from harness import Cloche, Json, Service
from hosts import IS_ROOT, NO_NETWORK_PREFIX, VM, cloche_for

SITE, OTHER, SITE_V6 = "192.0.2.10", "192.0.2.20", "2001:db8::10"
PRIVATE, LINK_LOCAL = "10.77.0.7", "169.254.77.7"
INNER_NAMES = {
    "loopback.inner.test": "127.0.0.1",
    "loopback6.inner.test": "::1",
    "unspecified.inner.test": "0.0.0.0",
    "private.inner.test": PRIVATE,
    "link.inner.test": LINK_LOCAL,
    "mapped-loopback.inner.test": "::ffff:127.0.0.1",
    "mapped-private.inner.test": f"::ffff:{PRIVATE}",
    "mapped-link.inner.test": f"::ffff:{LINK_LOCAL}",
}
NAMES = {
    **dict.fromkeys(["site.test", "wild.test", "a.wild.test", "b.a.wild.test"], SITE),
    **dict.fromkeys(["other.test", "unasked.test", "notwild.test"], OTHER),
    "six.test": SITE_V6,
    **INNER_NAMES,
}
CERTIFIED = ["site.test", "other.test", "unasked.test", "six.test", "*.inner.test"]
# The name server knows two names: one is public only at first, and one takes it a moment.
FICKLE, SLOW = "fickle.wild.test", "slow.inner.test"
CLOSED_PORT = 81
ALLOWED = [
    *("site.test", f"site.test:{CLOSED_PORT}", "unasked.test", "unasked.test:8080", "six.test"),
    *("*.wild.test", "*.inner.test"),
]
GREETING = "hello, 世界\n"


def noise(size: int) -> bytes:
    return hashlib.shake_128(b"noise").digest(size)


def flags(name: str, *values: str) -> list[str]:
    return [word for value in values for word in (name, value)]


def passages(result: Json) -> list[tuple[str, int, str]]:
    return [(entry["host"], entry["port"], entry["status"]) for entry in result["connections"]]


def assert_ok(result: Json) -> None:
    assert (result["outcome"], result["security_events"]) == ("ok", []), result


def assert_refused(result: Json) -> None:
    assert (result["outcome"], result["next"]) == ("denied", "stop"), result
    assert {(e["kind"], e["source"]) for e in result["security_events"]} == {("network", "proxy")}


class Visit(NamedTuple):
    host: str
    path: str
    headers: http.client.HTTPMessage


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Internet

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, body: bytes = b"", **headers: object) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.server.visits.append(Visit(self.headers["Host"], self.path, self.headers))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, hashlib.sha256(body).hexdigest().encode())

    def do_GET(self) -> None:
        self.server.visits.append(Visit(self.headers["Host"], self.path, self.headers))
        route, _, query = self.path.partition("?")
        if route == "/to":
            self.answer(302, b"moved", Location=unquote(query))
        elif route == "/circle":
            self.answer(302, Location=route)
        elif route == "/noise":
            self.answer(200, noise(int(query)))
        elif route == "/zeroes":
            self.answer(200, gzip.compress(bytes(int(query))), Content_Encoding="gzip")
        elif route == "/status":
            self.answer(int(query), b"sorry")
        elif route in ("/cut", "/stall"):
            self.answer(200, b"half", Content_Length=8)
            self.close_connection = True
            if route == "/stall":
                with suppress(OSError):
                    self.rfile.read()
                self.server.hung_up.set()
        else:
            self.answer(200, GREETING.encode())


class InnerService(Service):
    def __init__(self, internet: Internet, cloche: Cloche, *args: object) -> None:
        self.internet = internet
        super().__init__(cloche, *args)

    def connect(self) -> http.client.HTTPConnection:
        connection = super().connect()
        connection.auto_open = False  # or it could connect again, outside the namespace
        connection.sock = self.internet.socket(socket.AF_INET)
        connection.sock.settimeout(self.patience)
        connection.sock.connect(("127.0.0.1", self.port))
        return connection


class Internet:
    """Serves ports 80, 443 and 8080 of every address, and names, and logs what reaches it."""

    def __init__(self, folders: pytest.TempPathFactory, stack: ExitStack, mode: str) -> None:
        self.folders, self.stack, self.mode = folders, stack, mode
        self.forget()
        self.asking = threading.Lock()
        folder = folders.mktemp("internet")
        self.ca = folder / "ca.pem"
        self.tls = make_certificates(folder)

        self.keeper, theirs = socket.socketpair()
        with theirs:
            command = [*NO_NETWORK_PREFIX, "--mount", sys.executable, __file__, folder]
            self.process = stack.enter_context(subprocess.Popen(command, stdin=theirs))
        stack.enter_context(self.keeper)
        self.has_ipv6 = {b"6": True, b"4": False}[self.keeper.recv(1)]

        for port in (80, 443, 8080):
            listener = self.socket(socket.AF_INET6 if self.has_ipv6 else socket.AF_INET)
            listener.bind(("", port))
            listener.listen(512)
            self.attend(listener, self.accept)
        names = self.socket(socket.AF_INET, socket.SOCK_DGRAM)
        names.bind(("127.0.0.1", 53))
        self.attend(names, self.resolve)

    def forget(self) -> None:
        self.arrivals: list[tuple[str, int]] = []  # the address and port of each connection
        self.visits: list[Visit] = []
        self.lookups: list[str] = []
        self.hung_up = threading.Event()

    def socket(self, family: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        with self.asking:
            self.keeper.send(bytes([family, kind]))
            return socket.socket(fileno=socket.recv_fds(self.keeper, 1, 1)[1][0])

    def attend(self, handle: socket.socket, step: Callable[[socket.socket], None]) -> None:
        stopping = threading.Event()

        def work() -> None:
            while not stopping.is_set():
                with suppress(TimeoutError):
                    step(handle)

        handle.settimeout(0.1)
        thread = threading.Thread(target=work)
        thread.start()
        for ending in (handle.close, thread.join, stopping.set):
            self.stack.callback(ending)

    def accept(self, listener: socket.socket) -> None:
        client, peer = listener.accept()
        address, port = client.getsockname()[:2]
        self.arrivals.append((address.removeprefix("::ffff:"), port))

        def converse() -> None:
            with suppress(OSError), client:
                stream = self.tls.wrap_socket(client, server_side=True) if port == 443 else client
                with stream:
                    Site(stream, peer, self)

        threading.Thread(target=converse, daemon=True).start()

    def resolve(self, names: socket.socket) -> None:
        query, asker = names.recvfrom(512)
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, answer = ".".join(labels), b""
        known = name in (FICKLE, SLOW)
        if query[at + 1 : at + 3] == b"\0\1":  # IPv4
            time.sleep(0.03 if name == SLOW else 0)
            if known:
                is_public = name == FICKLE and name not in self.lookups
                address = socket.inet_aton(SITE if is_public else PRIVATE)
                answer = struct.pack("!HHHIH4s", 0xC00C, 1, 1, 0, 4, address)
            self.lookups.append(name)
        head = struct.pack("!5H", 0x8180 if known else 0x8183, 1, bool(answer), 0, 0)
        names.sendto(query[:2] + head + query[12 : at + 5] + answer, asker)

    def cloche(self, **env: str) -> Cloche:
        user = () if IS_ROOT else ("--user", "--preserve-credentials")
        enter = ("nsenter", f"--target={self.process.pid}", "--net", "--mount", *user)
        cloche = Cloche(self.folders.mktemp("cloche") / "state")
        if self.mode == "landlock":
            cloche = self.stack.enter_context(cloche_for("container"))
        if self.mode == "vm":
            cloche = self.stack.enter_context(cloche_for("vm"))
        return replace(
            cloche,
            prefix=(*enter, "env", f"--chdir={cloche.state.parent}", *cloche.prefix),
            env={"SSL_CERT_FILE": str(self.ca), **env},
        )

    def serve(self, *args: object, **env: str) -> Service:
        return InnerService(self, self.cloche(**env), *args)

    def trusting(self) -> dict[str, Any]:
        """The fields of a run whose clients trust this internet's certificates."""
        variables = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
        return {
            "inputs": [{"name": "ca.pem", "text": self.ca.read_text()}],
            "env": dict.fromkeys(variables, "/workspace/input/ca.pem"),
        }


def make_certificates(folder: Path) -> ssl.SSLContext:
    def issue(name: str, *extensions: str, signer: tuple[str, ...] = ()) -> None:
        command = ["openssl", "req", "-x509", "-config", "/dev/null", "-nodes", "-newkey", "ec"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN=Test {name}", *signer]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *flags("-addext", *extensions)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca", "basicConstraints=critical,CA:true", "keyUsage=critical,keyCertSign")
    names = "subjectAltName=" + ",".join(f"DNS:{name}" for name in CERTIFIED)
    issue("site", names, signer=("-CA", "ca.pem", "-CAkey", "ca.key"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "site.key")
    return context


def open_internet(folders: pytest.TempPathFactory, mode: str) -> Iterator[Internet]:
    probe = subprocess.run([*NO_NETWORK_PREFIX, "--mount", "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"can't make a network and mount namespace: {probe.stderr.strip()}")
    with ExitStack() as stack:
        yield Internet(folders, stack, mode)


@pytest.fixture(scope="module")
def internet(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Internet]:
    yield from open_internet(tmp_path_factory, "namespaces")


@pytest.fixture(scope="module", params=["namespaces", "landlock", *VM], name="internet")
def internet_in_each_mode(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Internet]:
    """For a module to import in place of the one above."""
    yield from open_internet(tmp_path_factory, request.param)


@pytest.fixture
def net(internet: Internet) -> Internet:
    """The internet, with its logs empty."""
    internet.forget()
    return internet


@pytest.fixture(scope="module")
def proxied(internet: Internet) -> Iterator[Service]:
    with internet.serve(*flags("--allow-host", *ALLOWED)) as service:
        yield service


def add_address(family: int, address: str) -> int:
    """Gives an errno. It is `ip address add`, which a minimal host lacks."""
    packed = socket.inet_pton(family, address)
    new_address, create_and_confirm, no_dad, local = 20, 0x405, 2, 2
    body = struct.pack("BBBBI", family, 8 * len(packed), no_dad, 0, socket.if_nametoindex("lo"))
    body += struct.pack("HH", 4 + len(packed), local) + packed
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as link:
        link.send(
            struct.pack("IHHII", 16 + len(body), new_address, create_and_confirm, 1, 0) + body
        )
        return -struct.unpack_from("i", link.recv(4096), 16)[0]


def keep_namespaces(folder: Path) -> None:
    for kind in ("net", "mnt"):
        ours = os.readlink(f"/proc/self/ns/{kind}")
        with suppress(PermissionError):  # which also shows that the parent is elsewhere
            assert ours != os.readlink(f"/proc/{os.getppid()}/ns/{kind}")

    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    for address in (SITE, OTHER, PRIVATE, LINK_LOCAL):
        assert add_address(socket.AF_INET, address) == 0
    has_ipv6 = add_address(socket.AF_INET6, SITE_V6) == 0

    # The host's own resolvers listen on files, which a network namespace does not hide.
    files = {
        "hosts": "".join(f"{address} {name}\n" for name, address in NAMES.items()),
        "resolv.conf": "nameserver 127.0.0.1\nsearch .\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)
    if os.path.isdir("/run/nscd"):
        subprocess.run(["mount", "-t", "tmpfs", "none", "/run/nscd"], check=True)

    with socket.socket(fileno=0) as tests:
        tests.send(b"6" if has_ipv6 else b"4")
        while wanted := tests.recv(2):
            with socket.socket(*wanted) as made:
                socket.send_fds(tests, [b"."], [made.fileno()])


if __name__ == "__main__":
    keep_namespaces(Path(sys.argv[1]))
