"""How long a connection through the proxy lasts, as ordinary clients expect it to."""

import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import Cloche


class Taciturn(BaseHTTPRequestHandler):
    """Closes when asked to, without saying so in its reply."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def site() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Taciturn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_client_that_would_reuse_its_connection(cloche: Cloche, site: str) -> None:
    code = f"""
import requests
session = requests.Session()
print({{session.get("http://{site}/").text for _ in range(200)}})
"""
    assert cloche.call("run", "--allow-host", site, "-c", code).stdout == "{'ok'}\n"


def test_sockets_that_are_never_closed_keep_no_place(cloche: Cloche, site: str) -> None:
    code = f"""
import os, socket, urllib.parse
proxy, kept = urllib.parse.urlsplit(os.environ["http_proxy"]), []
for _ in range(500):
    kept.append(socket.create_connection((proxy.hostname, proxy.port)))
    kept[-1].sendall(b"GET http://{site}/ HTTP/1.1\\r\\n\\r\\n")
    assert kept[-1].makefile("rb").read().endswith(b"ok")
print(len(kept))
"""
    assert cloche.call("run", "--allow-host", site, "-c", code).stdout == "500\n"
