"""The caller's functions, as tools that the code in a sandbox may call."""

import asyncio
import contextvars
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .types import PendingToolCall, ToolResult
from .types import Tool as ToolDescription

MOST_THREADS = 64


class Tool:
    """A function, described by its name, docstring and signature unless others are given.

    Its arguments are checked against its annotations and converted to them, as pydantic does.
    """

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        from pydantic import TypeAdapter  # slow to import, and only tools need it

        self.name = name or str(getattr(function, "__name__", ""))
        if self.name in ("", "<lambda>"):
            raise ValueError(f"{function!r} needs a name: give it as Tool(function, name=...)")
        self._adapter: TypeAdapter[object] = TypeAdapter(function)
        self.is_async = inspect.iscoroutinefunction(function)
        self.description = description or inspect.getdoc(function)
        self.parameters = parameters or self._adapter.json_schema()
        if self.parameters.get("type", "object") != "object":
            raise TypeError(f"the tool {self.name} must take all of its arguments by name")

    def invoke(self, arguments: object) -> object:
        return self._adapter.validate_python(arguments)


async def settle(output: object) -> object:
    return await output if inspect.isawaitable(output) else output


def to_plain_json(output: object) -> object:
    from pydantic_core import to_json

    return json.loads(to_json(output, inf_nan_mode="null"))


Invoker = Callable[[Tool, object], Awaitable[object]]
ToolLike = Tool | Callable[..., object]


class Toolbox:
    """The tools of one run, which are all that its calls can name."""

    def __init__(self, tools: Iterable[ToolLike]) -> None:
        self._tools: dict[str, Tool] = {}
        for given in tools:
            tool = given if isinstance(given, Tool) else Tool(given)
            if tool.name in self._tools:
                raise ValueError(f"two tools are named {tool.name}")
            self._tools[tool.name] = tool

    def describe(self) -> list[ToolDescription]:
        return [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in self._tools.values()
        ]

    async def answer(self, call: PendingToolCall, invoke: Invoker) -> ToolResult:
        tool = self._tools.get(call["name"])
        if not tool:
            return {"id": call["id"], "error": f"there is no tool {call['name']}"}
        try:
            return {"id": call["id"], "output": to_plain_json(await invoke(tool, call["input"]))}
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
            return {"id": call["id"], "error": text.encode(errors="replace").decode()}

    async def answer_all(self, calls: Sequence[PendingToolCall]) -> list[ToolResult]:
        """Async functions run on this loop, and each other one in a thread."""

        async def invoke(tool: Tool, arguments: object) -> object:
            if tool.is_async:
                return await settle(tool.invoke(arguments))
            output = threads.submit(contextvars.copy_context().run, tool.invoke, arguments)
            return await settle(await asyncio.wrap_future(output))

        # The loop's own pool has few threads, which all runs would share.
        threads = ThreadPoolExecutor(MOST_THREADS)
        try:
            return await asyncio.gather(*(self.answer(call, invoke) for call in calls))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
