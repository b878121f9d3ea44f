"""Running code and answering its tool calls, which is the same in a session and outside one."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import cast

from typing_extensions import Unpack

from .api import Api
from .errors import ApiError, ClocheError
from .files import InputLike, prepare_inputs
from .stream import AsyncStream
from .tools import Toolbox, ToolLike
from .types import PendingToolCalls, Record, RunEvent, RunOptions, RunReply, RunResult


class AsyncRunner:
    def __init__(self, api: Api, route: str, user: str | None = None, **ids: str) -> None:
        self._api = api
        self._route = route
        self._user = user
        self._ids = ids

    async def _request(
        self, code: str, inputs: Iterable[InputLike], tools: Toolbox, options: RunOptions
    ) -> dict[str, object]:
        files = await prepare_inputs(self._api, inputs, options.get("user") or self._user)
        request = {**options, "code": code, "inputs": files}
        return {**request, "tools": described} if (described := tools.describe()) else request

    async def _answer(self, tools: Toolbox, waiting: PendingToolCalls) -> RunReply:
        route, run_id = "POST /v1/runs/{id}/tool_results", waiting["run_id"]
        try:
            results = await self._api.transport.call_tools(tools, waiting["tool_calls"])
            return cast(RunReply, await self._api.call(route, {"results": results}, id=run_id))
        except BaseException:
            # While it waits for tools, there is no connection whose closing would end the run.
            with suppress(ClocheError):
                await self._api.call("POST /v1/runs/{id}/cancel", id=run_id)
            raise

    async def _recorded_result(self, run_id: str, refusal: ApiError) -> RunResult:
        """Of a run that ended while its tools were at work. A run-only key can't read it."""
        if refusal.code == "conflict":
            with suppress(ApiError):
                record: Record = await self._api.call("GET /v1/runs/{id}", id=run_id)
                if record["status"] == "finished":
                    return cast(RunResult, record)
        raise refusal

    async def run(
        self,
        code: str,
        *,
        inputs: Iterable[InputLike] = (),
        tools: Iterable[ToolLike] = (),
        **options: Unpack[RunOptions],
    ) -> RunResult:
        """Runs code to its end, however long that takes. Branch on the result's `next`."""
        toolbox = Toolbox(tools)
        request = await self._request(code, inputs, toolbox, options)
        reply: RunReply = await self._api.call(self._route, request, None, **self._ids)
        while reply["outcome"] == "tool_calls":
            try:
                reply = await self._answer(toolbox, reply)
            except ApiError as refusal:
                return await self._recorded_result(reply["run_id"], refusal)
        return reply

    def stream(
        self,
        code: str,
        *,
        inputs: Iterable[InputLike] = (),
        tools: Iterable[ToolLike] = (),
        **options: Unpack[RunOptions],
    ) -> AsyncStream[RunEvent]:
        """As `run`, with events. The calls of a `tool_calls` event are made once it is read."""
        toolbox = Toolbox(tools)

        async def events() -> AsyncGenerator[RunEvent, None]:
            request = await self._request(code, inputs, toolbox, options)
            async with aclosing(self._api.events(self._route, request, **self._ids)) as stream:
                async for event in stream:
                    yield event
                    try:
                        if event["event"] == "tool_calls":
                            await self._answer(toolbox, event["data"])
                    except ApiError as refusal:
                        if refusal.code != "conflict":  # else it has ended, and its result follows
                            raise

        return AsyncStream(events())
