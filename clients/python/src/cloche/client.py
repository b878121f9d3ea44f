"""The client, and the calls that belong to no session."""

import ssl
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from pathlib import Path
from typing import cast

from typing_extensions import Self, Unpack

from . import files, types
from .api import Api
from .files import Content, InputLike, LocalPath
from .runs import AsyncRunner
from .session import PendingSession
from .stream import AsyncStream
from .transport import Transport

CREATE_TASK = "POST /v1/tasks"
READ_FILE = "GET /v1/files/{id}"


class Calls(AsyncRunner):
    def __init__(self, url: str | None, key: str | None, transport: Transport) -> None:
        super().__init__(Api(url, key, transport), "POST /v1/runs")

    async def close(self) -> None:
        """Closes its connections. Sessions go on."""
        await self._api.transport.close()

    async def cancel(self, run_id: str) -> types.Record | types.EndedRun:
        reply = await self._api.call("POST /v1/runs/{id}/cancel", id=run_id)
        return cast(types.Record | types.EndedRun, reply)

    async def record(self, run_id: str) -> types.Record:
        return cast(types.Record, await self._api.call("GET /v1/runs/{id}", id=run_id))

    def records(self, **query: Unpack[types.ListRunsQuery]) -> AsyncStream[types.Record]:
        """All that match, newest first. `limit` is the size of a page."""
        return AsyncStream(self._api.pages("GET /v1/runs", "runs", query))

    def session(self, **options: Unpack[types.SessionRequest]) -> PendingSession:
        """Starts a session."""
        return PendingSession(self._api, self._api.call("POST /v1/sessions", options))

    def attach(self, session_id: str) -> PendingSession:
        """A session that was started earlier."""
        return PendingSession(self._api, self._api.call("GET /v1/sessions/{id}", id=session_id))

    async def sessions(self) -> list[types.Session]:
        reply: types.SessionList = await self._api.call("GET /v1/sessions")
        return reply["sessions"]

    async def _task_request(
        self, question: str, inputs: Iterable[InputLike], options: types.TaskOptions
    ) -> dict[str, object]:
        prepared = await files.prepare_inputs(self._api, inputs, options.get("user"))
        return {**options, "question": question, "inputs": prepared}

    async def ask(
        self,
        question: str,
        *,
        inputs: Iterable[InputLike] = (),
        **options: Unpack[types.TaskOptions],
    ) -> types.Task:
        """Has the service's model answer a question with checked code."""
        request = await self._task_request(question, inputs, options)
        return cast(types.Task, await self._api.call(CREATE_TASK, request))

    def ask_stream(
        self,
        question: str,
        *,
        inputs: Iterable[InputLike] = (),
        **options: Unpack[types.TaskOptions],
    ) -> AsyncStream[types.TaskEvent]:
        """As `ask`, with events."""

        async def events() -> AsyncGenerator[types.TaskEvent, None]:
            request = await self._task_request(question, inputs, options)
            async with aclosing(self._api.events(CREATE_TASK, request)) as stream:
                async for event in stream:
                    yield event

        return AsyncStream(events())

    async def cancel_task(self, task_id: str) -> types.Task | types.EndedTask:
        reply = await self._api.call("POST /v1/tasks/{id}/cancel", id=task_id)
        return cast(types.Task | types.EndedTask, reply)

    async def task(self, task_id: str) -> types.Task:
        return cast(types.Task, await self._api.call("GET /v1/tasks/{id}", id=task_id))

    def tasks(self, **query: Unpack[types.ListTasksQuery]) -> AsyncStream[types.TaskSummary]:
        """All that match, newest first. `limit` is the size of a page."""
        return AsyncStream(self._api.pages("GET /v1/tasks", "tasks", query))

    async def upload(
        self, source: LocalPath | tuple[str, Content], *, user: str | None = None
    ) -> types.Upload:
        """Stores a local file, or a name with its content. The reply can be an input."""
        return await files.upload(self._api, *files.name_content(source), user)

    async def download(self, file_id: str) -> bytes:
        async with self._api.open(READ_FILE, id=file_id) as response:
            return await response.read()

    async def save(self, artifacts: Iterable[types.Artifact], folder: LocalPath) -> list[Path]:
        """Downloads artifacts into a folder, where each replaces any file of its name."""
        places = [(files.place_within(Path(folder), one["name"]), one) for one in artifacts]
        for target, artifact in places:
            await files.save_reply(self._api, READ_FILE, target, id=artifact["file_id"])
        return [target for target, _ in places]

    async def table(self, file_id: str, **query: Unpack[types.InspectFileQuery]) -> types.Table:
        """Reads a stored file as checks would."""
        reply = await self._api.call("GET /v1/files/{id}/table", query=query, id=file_id)
        return cast(types.Table, reply)

    async def delete_file(self, file_id: str) -> None:
        await self._api.call("DELETE /v1/files/{id}", id=file_id)

    async def host(self) -> types.Host:
        """What holds for this caller's runs."""
        return cast(types.Host, await self._api.call("GET /v1/host"))

    async def environments(self) -> list[types.Environment | types.BrokenEnvironment]:
        reply: types.Environments = await self._api.call("GET /v1/environments")
        return reply["environments"]


class AsyncCloche(Calls):
    """The client for asyncio. `url` and `key` default to $CLOCHE_URL and $CLOCHE_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        from .async_transport import AsyncTransport  # aiohttp is slow to import

        super().__init__(url, key, AsyncTransport(ssl_context))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
