"""Waits by blocking the caller's thread."""

import asyncio
import inspect
import ssl
import threading
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import urllib3

from .errors import TransportError
from .tools import Tool, Toolbox, settle
from .transport import CHUNK_BYTES, CONNECT_SECONDS, Body, Response
from .types import PendingToolCall, ToolResult

IDLE_CONNECTIONS = 64

T = TypeVar("T")


async def read_chunks(reply: urllib3.BaseHTTPResponse) -> AsyncIterator[bytes]:
    while chunk := reply.read1(CHUNK_BYTES):
        yield chunk


def run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    """A tool that exits stops the loop too, which has yet to pass that on to the caller."""
    while not loop.is_closed():
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            loop.close()


class BlockingTransport:
    def __init__(self, ssl_context: ssl.SSLContext | None) -> None:
        self._http = urllib3.PoolManager(
            maxsize=IDLE_CONNECTIONS,
            blocksize=CHUNK_BYTES,
            retries=False,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=None),
            ssl_context=ssl_context,
        )
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    @asynccontextmanager
    async def send(
        self, method: str, url: str, headers: Mapping[str, str], body: Body
    ) -> AsyncIterator[Response]:
        try:
            reply = self._http.urlopen(
                method, url, redirect=False, body=body, headers=headers, preload_content=False
            )
            try:
                yield Response(reply.status, reply.headers, read_chunks(reply))
            finally:
                reply.close()
                reply.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise TransportError(f"{method} {url}: {error}") from error

    def _wait(self, coroutine: Coroutine[object, None, T]) -> T:
        """One loop serves all calls, since an async tool may keep what belongs to its loop."""
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=run_until_stopped, args=[self._loop], daemon=True).start()
            future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def _invoke_here(self, tool: Tool, arguments: object) -> object:
        output = tool.invoke(arguments)
        return self._wait(settle(output)) if inspect.isawaitable(output) else output

    async def call_tools(
        self, tools: Toolbox, calls: Sequence[PendingToolCall]
    ) -> list[ToolResult]:
        if len(calls) == 1:
            return [await tools.answer(calls[0], self._invoke_here)]
        return self._wait(tools.answer_all(calls))

    async def close(self) -> None:
        self._http.clear()
        with self._lock:
            loop, self._loop = self._loop, None
        if loop:
            loop.call_soon_threadsafe(loop.stop)
