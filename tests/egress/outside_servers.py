"""Servers in the fake internet: PostgreSQL, a scripted MySQL, an API and an outbound proxy."""

import base64
import glob
import gzip
import hashlib
import json
import os
import pwd
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

import pytest

from fake_internet import SITE, Internet
from hosts import IS_ROOT

POSTGRES_PORT, MYSQL_PORT, ECHO_PORT, API_PORT, PLAIN_API_PORT = 5432, 3306, 7000, 8443, 8000
UPSTREAM_PORT, UPSTREAM_LOGIN = 3128, "ada:p@ss-71c0e5"
UPSTREAM_TOKEN = base64.b64encode(UPSTREAM_LOGIN.encode()).decode()
KEY = "sk-9f27/c41d+e08b5a63"


def listen(internet: Internet, port: int, converse: Callable[[socket.socket], object]) -> None:
    """On every address, with each arrival in the internet's log."""

    def accept(listener: socket.socket) -> None:
        client, _ = listener.accept()
        internet.arrivals.append((client.getsockname()[0].removeprefix("::ffff:"), port))

        def work() -> None:
            with suppress(OSError), client:
                converse(client)

        threading.Thread(target=work, daemon=True).start()

    listener = internet.socket(socket.AF_INET6 if internet.has_ipv6 else socket.AF_INET)
    listener.bind(("", port))
    listener.listen(512)
    internet.attend(listener, accept)


def echo(client: socket.socket) -> None:
    client.sendall(b"ready\n")
    while data := client.recv(65536):
        client.sendall(data)


def mysql(client: socket.socket) -> None:
    """Greets first, lets anyone in, and answers a SELECT with its own text."""

    def send(number: int, *bodies: bytes) -> None:
        for offset, body in enumerate(bodies):
            client.sendall(len(body).to_bytes(3, "little") + bytes([number + offset]) + body)

    def text(value: bytes) -> bytes:
        return bytes([len(value)]) + value

    ok, end = b"\0\0\0\2\0\0\0", b"\xfe\0\0\2\0"
    send(0, b"\x0a8.0.0\0\1\0\0\0saltsalt\0\0\x82\x21\2\0\0\0\x15" + bytes(10) + b"saltsaltsalt\0")
    with client.makefile("rb") as stream:
        while head := stream.read(4):
            body = stream.read(int.from_bytes(head[:3], "little"))
            if body.startswith(b"\3SELECT"):
                column = b"".join(map(text, (b"def", b"", b"", b"", b"q", b"q")))
                column += b"\x0c\x21\0\xff\0\0\0\xfd\0\0\0\0\0"
                send(1, b"\1", column, end, text(body[1:]), end)
            else:
                send(head[3] + 1, ok)


@contextmanager
def postgres(internet: Internet) -> Iterator[None]:
    """It takes only TLS, with the certificate of site.test."""
    found = [*glob.glob("/usr/lib/postgresql/*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found[0]).parent
    nobody = pwd.getpwnam("nobody")
    # It refuses to run as root, which a plain user is in the internet's user namespace.
    become = (
        ("setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups")
        if IS_ROOT
        else ("unshare", "--map-user=1", "--map-group=1")
    )
    user = () if IS_ROOT else ("--user", "--preserve-credentials")
    enter = ("nsenter", f"--target={internet.process.pid}", "--net", *user, *become)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source, target in (("site.pem", "server.crt"), ("site.key", "server.key")):
            shutil.copy(internet.ca.with_name(source), folder / target)
        (folder / "hba").write_text("hostssl all all all trust\n")
        for path in (folder, *folder.iterdir()) if IS_ROOT else ():
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        create = [programs / "initdb", "--no-sync", "--no-locale", "--username=ada", "data"]
        subprocess.run([*enter, *create], cwd=folder, check=True, capture_output=True)
        settings = {
            "listen_addresses": SITE,
            "port": POSTGRES_PORT,
            "unix_socket_directories": "",
            "hba_file": folder / "hba",
            "fsync": "off",
            "ssl": "on",
            "ssl_cert_file": folder / "server.crt",
            "ssl_key_file": folder / "server.key",
        }
        command = [programs / "postgres", "-Ddata", *(f"--{k}={v}" for k, v in settings.items())]
        with subprocess.Popen([*enter, *command], cwd=folder, stderr=subprocess.PIPE) as server:
            try:
                assert any(b"ready to accept" in line for line in server.stderr)
                yield
            finally:
                server.send_signal(signal.SIGINT)


class Call(NamedTuple):
    method: str
    path: str
    headers: list[tuple[str, str]]
    body: bytes

    def values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower().replace("_", "-") == name]


class Outside:
    """The API and the outbound proxy, and what each has been asked."""

    def __init__(self, internet: Internet) -> None:
        self.internet = internet
        self.forget()
        listen(internet, ECHO_PORT, echo)
        listen(internet, MYSQL_PORT, mysql)
        listen(internet, API_PORT, self.serve_tls)
        listen(internet, PLAIN_API_PORT, lambda client: Api(client, ("", 0), self))
        listen(internet, UPSTREAM_PORT, self.serve_proxy)

    def forget(self) -> None:
        self.calls: list[Call] = []
        self.proxied: list[str] = []
        self.acknowledged = threading.Event()

    def serve_tls(self, client: socket.socket) -> None:
        with self.internet.tls.wrap_socket(client, server_side=True) as stream:
            Api(stream, ("", 0), self)

    def serve_proxy(self, client: socket.socket) -> None:
        """Every name is SITE to it. Like some real ones, it quotes a request that it refuses."""
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
            head += byte
        method, target, rest = head.decode().split(" ", 2)
        self.proxied.append(f"{method} {target}")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        login = f"Proxy-Authorization: Basic {UPSTREAM_TOKEN}\r\n"
        if login not in rest or url.hostname.startswith("blocked."):
            status = 403 if login in rest else 407
            client.sendall(b"HTTP/1.1 %d No\r\n\r\n%s" % (status, head))
            return
        with self.internet.socket(socket.AF_INET) as server:
            server.connect((SITE, url.port or 80))
            if method == "CONNECT":
                greeting = server.recv(4096) if url.port in (ECHO_PORT, MYSQL_PORT) else b""
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + greeting)
            else:
                path = url._replace(scheme="", netloc="").geturl()
                server.sendall(f"{method} {path} {rest.replace(login, '')}".encode())
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if source is client else client).sendall(data)


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Outside

    def log_message(self, *_: object) -> None:
        pass

    def read_body(self) -> bytes:
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def begin(self, status: int = 200, reason: str | None = None, **headers: object) -> None:
        self.send_response(status, reason)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def answer(self, body: bytes, status: int = 200, **headers: object) -> None:
        self.begin(status, Content_Length=len(body), **headers)
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def quote_key(self, way: str) -> None:
        key = self.headers["Authorization"].split()[-1]
        line = f"<{key}>".encode()
        if way == "head":
            self.begin(401, f"<{key}>", X_Seen=f"<{key}>", Content_Length=0)
        elif way == "gzip":
            self.answer(gzip.compress(line), Content_Encoding="gzip")
        elif way == "base64":
            texts = [b"x" * count + line for count in range(3)]
            self.answer(b" ".join([*map(b64encode, texts), *map(urlsafe_b64encode, texts)]))
        elif way == "unknown":
            self.answer(line, Content_Encoding="other")
        elif way in ("pieces", "transfer"):
            self.begin(Transfer_Encoding="chunked" if way == "pieces" else "gzip, chunked")
            for byte in line if way == "pieces" else gzip.compress(line):
                self.chunk(bytes([byte]))
            self.wfile.write(b"0\r\nX-Seen: %s\r\n\r\n" % line)
        else:
            spellings = {"url": quote(key, safe=""), "json": key.replace("/", "\\/"), "plain": key}
            self.answer(f"<{spellings[way]}>".encode())

    def respond(self) -> None:
        body = self.read_body()
        self.server.calls.append(Call(self.command, self.path, self.headers.items(), body))
        path, _, query = self.path.partition("?")
        route = path.rpartition("/")[2]
        if route == "quote":
            self.quote_key(query)
        elif route == "cut":
            self.begin(Content_Length=1000)
            self.wfile.write(b"first\n" + KEY[:-1].encode())
            self.close_connection = True
        elif route == "to":
            self.answer(b"", 307, Location=unquote(query))
        elif route == "empty":
            self.begin(204)
        elif route == "zeroes":
            self.answer(gzip.compress(bytes(int(query))), Content_Encoding="gzip")
        elif route == "events":
            self.begin(Content_Type="text/event-stream", Transfer_Encoding="chunked")
            self.chunk(b"data: first\n\n")
            self.chunk(b"data: %r\n\n" % self.server.acknowledged.wait(20))
            self.chunk(b"")
        else:
            if route == "acknowledge":
                self.server.acknowledged.set()
            self.answer(json.dumps([self.path, hashlib.sha256(body).hexdigest()]).encode())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_TRACE = do_REPORT = respond


@pytest.fixture(scope="module")
def servers(internet: Internet) -> Outside:
    return Outside(internet)


@pytest.fixture
def outside(servers: Outside, net: Internet) -> Outside:
    """The servers, with their logs and the internet's empty."""
    servers.forget()
    return servers
