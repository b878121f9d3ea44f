"""What differs between the blocking client and the asynchronous one: how each waits.

All else is written once, as coroutines. With a blocking transport they never suspend.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from .tools import Toolbox
from .types import PendingToolCall, ToolResult

CONNECT_SECONDS = 10
CHUNK_BYTES = 1 << 18

Body = bytes | BinaryIO | None


@dataclass
class Response:
    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self.chunks])


class Transport(Protocol):
    def send(
        self, method: str, url: str, headers: Mapping[str, str], body: Body
    ) -> AbstractAsyncContextManager[Response]:
        """Follows no redirect. Leaving before the reply has ended closes the connection."""

    async def call_tools(
        self, tools: Toolbox, calls: Sequence[PendingToolCall]
    ) -> list[ToolResult]: ...

    async def close(self) -> None: ...
