"""Waits on the caller's event loop."""

import io
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from .errors import TransportError
from .tools import Toolbox
from .transport import CHUNK_BYTES, CONNECT_SECONDS, Body, Response
from .types import PendingToolCall, ToolResult


class AsyncTransport:
    def __init__(self, ssl_context: ssl.SSLContext | None) -> None:
        self._ssl_context = ssl_context
        self._http: aiohttp.ClientSession | None = None  # it can be made only within a loop

    @asynccontextmanager
    async def send(
        self, method: str, url: str, headers: Mapping[str, str], body: Body
    ) -> AsyncIterator[Response]:
        self._http = self._http or aiohttp.ClientSession(
            # With a limit on connections, a cancel could wait behind the runs that it is to end.
            connector=aiohttp.TCPConnector(limit=0, ssl=self._ssl_context or True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )
        if isinstance(body, bytes) and len(body) > CHUNK_BYTES:
            body = io.BytesIO(body)  # which is written in parts, between the loop's other work
        try:
            async with self._http.request(
                method, URL(url, encoded=True), headers=headers, data=body, allow_redirects=False
            ) as reply:
                yield Response(reply.status, reply.headers, reply.content.iter_any())
        except aiohttp.ClientError as error:
            raise TransportError(f"{method} {url}: {error}") from error

    async def call_tools(
        self, tools: Toolbox, calls: Sequence[PendingToolCall]
    ) -> list[ToolResult]:
        return await tools.answer_all(calls)

    async def close(self) -> None:
        http, self._http = self._http, None
        if http:
            await http.close()
