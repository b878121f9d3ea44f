"""What the tests of the clients share."""

from __future__ import annotations

import asyncio
import inspect
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import cloche
from harness import ROOT

long = pytest.mark.skipif(not os.environ.get("CLOCHE_LONG"), reason="a long test")


def execute(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    env = {**os.environ, "CLOCHE_KEY": "", **variables}
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Awaited:
    """An asynchronous object in the form of its blocking twin, so that one test serves both."""

    def __init__(self, inner: object, loop: asyncio.AbstractEventLoop) -> None:
        self.inner = inner
        self.loop = loop

    def __getattr__(self, name: str) -> object:
        async def call(*args: object, **options: object) -> object:
            value = found(*args, **options)
            value = await value if inspect.isawaitable(value) else value
            is_ours = type(value).__module__.startswith("cloche.")
            return Awaited(value, self.loop) if is_ours else value

        found = getattr(self.inner, name)
        if not callable(found):
            return found
        return lambda *args, **options: self.loop.run_until_complete(call(*args, **options))

    def __enter__(self) -> Awaited:
        return self.__getattr__("__aenter__")()

    def __exit__(self, *failure: object) -> None:
        self.__getattr__("__aexit__")(*failure)

    def __iter__(self) -> Awaited:
        return self

    def __next__(self) -> object:
        try:
            return self.__getattr__("__anext__")()
        except StopAsyncIteration:
            raise StopIteration from None


@contextmanager
def open_client(kind: str, url: str, key: str = "", **options: object) -> Iterator[cloche.Cloche]:
    if kind == "blocking":
        with cloche.Cloche(url, key, **options) as client:
            yield client
        return
    loop = asyncio.new_event_loop()
    try:
        with Awaited(cloche.AsyncCloche(url, key, **options), loop) as client:
            yield client
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


@contextmanager
def scripted_server(*replies: bytes) -> Iterator[tuple[str, list[tuple[str, bytes]]]]:
    """Gives its URL, and each request's path and body. A reply begins with its status."""
    waiting, seen = list(replies), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            seen.append((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.wfile.write(b"HTTP/1.0 " + waiting.pop(0))

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
