"""A process in a session."""

from collections.abc import AsyncGenerator
from typing import cast

from typing_extensions import Unpack

from .api import Api
from .stream import AsyncStream
from .types import ProcessInput, ProcessOutput, ReadProcessQuery

POLL_MS = 30_000


class AsyncProcess:
    def __init__(self, api: Api, session_id: str, process_id: str) -> None:
        self.id = process_id
        self._api = api
        self._ids = {"id": session_id, "name": process_id}

    async def read(self, **query: Unpack[ReadProcessQuery]) -> ProcessOutput:
        """Its status, and its output from `offset` on."""
        route = "GET /v1/sessions/{id}/processes/{name}"
        return cast(ProcessOutput, await self._api.call(route, None, query, **self._ids))

    def follow(self, offset: int = 0) -> AsyncStream[ProcessOutput]:
        """Each new piece of its output. The last says how it exited."""

        async def pieces(offset: int) -> AsyncGenerator[ProcessOutput, None]:
            while (piece := await self.read(offset=offset, wait_ms=POLL_MS))["status"] == "running":
                offset = piece["next_offset"]
                if piece["output"]:
                    yield piece
            yield piece

        return AsyncStream(pieces(offset))

    async def wait(self) -> ProcessOutput:
        """Waits for it to exit, and gives all that the service has kept of its output."""
        async for _ in self.follow():
            pass
        return await self.read()

    async def send(self, **fields: Unpack[ProcessInput]) -> None:
        """Writes `text` to its stdin, closes that, resizes its terminal or signals it."""
        route = "POST /v1/sessions/{id}/processes/{name}/input"
        await self._api.call(route, fields, None, **self._ids)

    async def kill(self) -> None:
        await self._api.call("DELETE /v1/sessions/{id}/processes/{name}", None, None, **self._ids)
