"""A session, whose runs share variables and files."""

from collections.abc import Coroutine, Generator, Sequence
from pathlib import Path
from typing import Any, cast

from typing_extensions import Self, Unpack

from . import types
from .api import Api
from .errors import ApiError
from .files import LocalPath, open_content, save_reply
from .process import AsyncProcess
from .runs import AsyncRunner

READ_FILE = "GET /v1/sessions/{id}/files/{path}"


class AsyncSession(AsyncRunner):
    """Leaving a `with` block ends it. To keep one, keep its `id`."""

    def __init__(self, api: Api, session: types.Session) -> None:
        self.id = session["session_id"]
        super().__init__(api, "POST /v1/sessions/{id}/runs", session["user"] or None, id=self.id)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends it, unless it has ended."""
        try:
            await self._api.call("DELETE /v1/sessions/{id}", id=self.id)
        except ApiError as error:
            if error.code != "not_found":
                raise

    async def info(self) -> types.Session:
        return cast(types.Session, await self._api.call("GET /v1/sessions/{id}", id=self.id))

    async def pause(self) -> types.Session:
        """Saves its files and stops it, until the next call."""
        return cast(types.Session, await self._api.call("POST /v1/sessions/{id}/pause", id=self.id))

    def fork(self, **options: Unpack[types.ForkRequest]) -> "PendingSession":
        """Starts another with its files and settings."""
        reply = self._api.call("POST /v1/sessions/{id}/fork", options, id=self.id)
        return PendingSession(self._api, reply)

    async def files(self) -> list[types.SessionFile]:
        reply: types.SessionFiles = await self._api.call("GET /v1/sessions/{id}/files", id=self.id)
        return reply["files"]

    async def read_file(self, path: str) -> bytes:
        async with self._api.open(READ_FILE, id=self.id, path=path) as response:
            return await response.read()

    async def save_file(self, path: str, target: LocalPath) -> None:
        """Copies one of its files to a local one."""
        await save_reply(self._api, READ_FILE, Path(target), id=self.id, path=path)

    async def write_file(self, path: str, content: bytes | Path) -> types.WrittenFile:
        """Writes bytes, or what a local file holds."""
        if isinstance(content, str):
            raise TypeError("give bytes, or the Path of a local file")
        with open_content(content) as body:
            route = "PUT /v1/sessions/{id}/files/{path}"
            return cast(types.WrittenFile, await self._api.call(route, body, id=self.id, path=path))

    async def delete_file(self, path: str) -> None:
        await self._api.call("DELETE /v1/sessions/{id}/files/{path}", id=self.id, path=path)

    async def start(
        self, command: str | Sequence[str], **options: Unpack[types.ProcessOptions]
    ) -> AsyncProcess:
        """Starts a line for bash, or a program with its arguments."""
        request = {**options, "command": command if isinstance(command, str) else list(command)}
        reply: types.Process = await self._api.call(
            "POST /v1/sessions/{id}/processes", request, id=self.id
        )
        return self.process(reply["process_id"])

    def process(self, process_id: str) -> AsyncProcess:
        """One that was started earlier."""
        return AsyncProcess(self._api, self.id, process_id)

    async def processes(self) -> list[types.Process]:
        route = "GET /v1/sessions/{id}/processes"
        reply: types.ProcessList = await self._api.call(route, id=self.id)
        return reply["processes"]


class PendingSession:
    """Gives its session to `await` and to `async with`."""

    def __init__(self, api: Api, reply: Coroutine[Any, Any, types.Session]) -> None:
        self._api = api
        self._reply = reply

    def __await__(self) -> Generator[Any, None, AsyncSession]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncSession:
        self._session = AsyncSession(self._api, await self._reply)
        return self._session

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
