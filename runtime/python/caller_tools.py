"""The module `tools`: the caller's own functions. src/sandbox/host/tool_pipe.h has the protocol."""

from __future__ import annotations

import builtins
import fcntl
import json
import os
import re
import sys
import time
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Call = dict[str, Any]

in_slot = globals()["in_slot"]  # from sitecustomize.load()

STAGE = in_slot("/.cloche/stage")
THREAD_WAIT_SECONDS = 0.003  # for other threads to make their calls too
MAX_LOOP_TURNS = 100  # likewise for tasks


class ToolError(Exception):
    """A tool has failed, or the call was refused."""

    __module__ = "tools"


module = types.ModuleType("tools", "The caller's tools.")
thread_calls: dict[int, tuple[str, list[Call]]] = {}  # changed only by atomic operations
loop_calls: dict[Any, list[tuple[str, Any]]] = {}


def plain(value: Any) -> object:
    """What NumPy, pandas and the standard library have for numbers, lists and dates."""
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, (set, frozenset, range)):
        return list(value)
    raise TypeError(f"a tool can't be given a {type(value).__name__}: it takes what JSON can hold")


def open_pipe(name: str, flags: int) -> int:
    fd = os.open(f"{STAGE}/{name}", flags | os.O_NONBLOCK)
    os.set_blocking(fd, True)
    return fd


def exchange(take_calls: Callable[[], list[str]]) -> list[Call]:
    """One process or thread at a time has calls under way."""
    token = os.urandom(8).hex().encode()
    try:
        pipe = open(open_pipe("tool-calls", os.O_WRONLY), "wb", buffering=0)  # noqa: SIM115
    except OSError as error:
        return [{"error": f"this step has no tools ({error.strerror})"}] * len(take_calls())

    with pipe, open(open_pipe("tool-signal", os.O_RDONLY), "rb", buffering=0) as signal:
        fcntl.flock(pipe, fcntl.LOCK_EX)
        try:
            if not (calls := take_calls()):
                return []
            unsent = memoryview(b'\n%s {"calls":[%s]}\n' % (token, ",".join(calls).encode()))
            while unsent:
                unsent = unsent[pipe.write(unsent) :]
            while signal.read(1):
                with open(f"{STAGE}/tool-results", "rb") as file:
                    answered, _, text = file.read().partition(b"\n")
                if answered == token and text.endswith(b"\n"):
                    results = json.loads(text)
                    return results if isinstance(results, list) else [results] * len(calls)
        finally:
            fcntl.flock(pipe, fcntl.LOCK_UN)  # a fork may have a copy of it
    return [{"error": "the step that made this call has ended"}] * len(calls)


def output_of(result: Call) -> Any:
    if "error" in result:
        raise ToolError(result["error"])
    return result["output"]


def call_and_wait(call: str) -> Any:
    """Whichever thread is first sends the calls of all."""
    threading = sys.modules.get("threading")
    own: tuple[str, list[Call]] = (call, [])
    taken: list[tuple[str, list[Call]]] = []

    def take_calls() -> list[str]:
        count = 0
        while threading and threading.active_count() > 1 and count != len(thread_calls):
            count = len(thread_calls)
            time.sleep(THREAD_WAIT_SECONDS)
        taken.extend(filter(None, [thread_calls.pop(key, None) for key in list(thread_calls)]))
        return [text for text, _ in taken]

    thread_calls[id(own)] = own
    try:
        for index, result in enumerate(exchange(take_calls)):
            taken[index][1].append(result)
    finally:
        for _, results in taken:
            results.append({"error": "the call was interrupted"})
        thread_calls.pop(id(own), None)
    while not own[1]:  # another thread has its result, and is about to hand it over
        time.sleep(0)
    return output_of(own[1][0])


def send_when_idle(loop: Any, turns: int = 0) -> None:
    if getattr(loop, "_ready", None) and turns < MAX_LOOP_TURNS:
        loop.call_soon(send_when_idle, loop, turns + 1)
        return

    waiting = [(call, future) for call, future in loop_calls.pop(loop) if not future.done()]
    for index, result in enumerate(exchange(lambda: [call for call, _ in waiting])):
        waiting[index][1].set_result(result)


async def call_in_loop(call: str) -> Any:
    loop = sys.modules["asyncio"].get_running_loop()
    future = loop.create_future()

    if loop not in loop_calls:
        loop.call_soon(send_when_idle, loop)
    loop_calls.setdefault(loop, []).append((call, future))
    return output_of(await future)


def is_in_loop() -> bool:
    return "asyncio" in sys.modules and sys.modules["asyncio"]._get_running_loop() is not None


def make_function(tool: Call, is_always_awaited: bool) -> Callable[..., Any]:
    """Arguments without names are taken in the schema's order."""
    names = list((tool.get("parameters") or {}).get("properties") or ())

    def function(*args: object, **arguments: object) -> Any:
        named = dict(zip(names, args))
        if len(named) < len(args) or named.keys() & arguments.keys():
            raise TypeError(f"{tool['name']}() takes each of ({', '.join(names)}) once")

        call = {"name": tool["name"], "input": {**named, **arguments}}
        text = json.dumps(call, default=plain, allow_nan=False, ensure_ascii=False)
        text.encode()  # half of a surrogate pair is the caller's error, and not its batch's
        if not is_always_awaited and not is_in_loop():
            return call_and_wait(text)
        coroutine = call_in_loop(text)
        coroutine.__qualname__ = f"tools.{function.__name__}"
        return coroutine

    function.__name__ = function.__qualname__ = re.sub(r"[-.]", "_", tool["name"])
    function.__module__, function.__doc__ = "tools", tool.get("description")
    return function


def offer(are_global: bool) -> None:
    """In a session, each step's tools take the place of the last's."""
    with open(f"{STAGE}/tools", "rb") as file:
        tools = json.load(file)

    for name in [name for name in vars(module) if not name.startswith("__")]:
        delattr(module, name)
    vars(module)["ToolError"] = ToolError
    main = vars(sys.modules["__main__"])  # not builtins, where a tool named list would break all
    for tool in tools:
        function = make_function(tool, False)
        vars(module)[tool["name"]] = vars(module)[function.__name__] = function
        if are_global:
            main[function.__name__] = make_function(tool, True)
    sys.modules["tools"] = vars(builtins)["tools"] = module
    if are_global:  # LibreChat's models are shown code that does not import these
        main.update(asyncio=__import__("asyncio"), json=json)


os.register_at_fork(after_in_child=thread_calls.clear)
