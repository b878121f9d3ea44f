"""Functions as tools of the Python client."""

from __future__ import annotations

import asyncio
import datetime
import json
import threading
import uuid
from dataclasses import dataclass
from typing import Literal

import pytest

from client_setup import open_client, scripted_server
from cloche import ApiError, AsyncCloche, Cloche, Tool
from events import await_record
from harness import TIMEOUT_SECONDS, Service, wait_until
from test_python_client import client, kind  # noqa: F401

pytestmark = pytest.mark.unsanitized

# ruff: noqa: F811


def get_price(item: str, unit: Literal["kg", "g"] = "kg") -> float:
    """The price of an item."""
    return {"tea": 40.0}[item] / (1 if unit == "kg" else 1000)


@dataclass
class Booking:
    day: datetime.date
    nights: int


async def extend(booking: Booking) -> Booking:
    await asyncio.sleep(0)
    return Booking(booking.day + datetime.timedelta(days=1), booking.nights + 1)


def test_a_function_describes_itself() -> None:
    tool = Tool(get_price)
    assert (tool.name, tool.description) == ("get_price", "The price of an item.")
    assert tool.parameters["required"] == ["item"]
    assert tool.parameters["properties"]["unit"]["enum"] == ["kg", "g"]


def test_what_can_be_no_tool(client: Cloche) -> None:
    def positional(item: str, /) -> None: ...

    with pytest.raises(ValueError, match="needs a name"):
        client.run("", tools=[lambda: 1])
    with pytest.raises(TypeError, match="by name"):
        client.run("", tools=[positional])
    with pytest.raises(ValueError, match="two tools are named get_price"):
        client.run("", tools=[get_price, Tool(extend, name="get_price")])


def test_plain_and_async_functions_are_called(client: Cloche) -> None:
    code = """import tools
print(tools.get_price(item="tea"), tools.get_price(item="tea", unit="g"), tools.nothing())
print(tools.extend(booking={"day": "2030-01-31", "nights": 1}))"""
    tools = [get_price, extend, Tool(lambda: None, name="nothing")]
    printed = "40.0 0.04 None\n{'day': '2030-02-01', 'nights': 2}\n"

    assert client.run(code, tools=tools)["stdout_excerpt"] == printed
    with client.session() as session:
        assert session.run(code, tools=tools)["stdout_excerpt"] == printed
    events = list(client.stream(code, tools=tools))
    assert [event["event"] for event in events].count("tool_calls") == 4
    assert events[-1]["data"]["stdout_excerpt"] == printed


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("get_price(item='gold')", "KeyError: 'gold'"),
        ("get_price(item=1)", "item"),
        ("extend(booking={'day': 'soon', 'nights': 1})", "booking.day"),
        ("opaque()", "Unable to serialize"),
    ],
)
def test_a_failure_is_raised_in_the_code(client: Cloche, call: str, words: str) -> None:
    code = f"import tools\ntry: tools.{call}\nexcept Exception as error: print(error)"
    result = client.run(code, tools=[get_price, extend, Tool(lambda: object(), name="opaque")])
    assert words in result["stdout_excerpt"]


def test_calls_that_arrive_together_run_together(client: Cloche) -> None:
    barrier, arrived = threading.Barrier(20, timeout=TIMEOUT_SECONDS), []

    def meet(number: int) -> int:
        barrier.wait()
        return number

    async def gather(number: int) -> int:
        arrived.append(number)
        while len(arrived) < 20:
            await asyncio.sleep(0.01)
        return number

    code = """const numbers = [...Array(20).keys()];
const calls = numbers.flatMap((number) => [tools.meet({ number }), tools.gather({ number })]);
console.log(JSON.stringify(await Promise.all(calls)));"""
    result = client.run(code, language="javascript", tools=[meet, gather])
    assert json.loads(result["stdout_excerpt"]) == sorted([*range(20)] * 2)


def test_a_call_names_only_a_tool_that_was_given(kind: str) -> None:
    calls = [{"id": name, "name": name, "input": {"item": "tea"}} for name in ("get_price", "exec")]
    waiting = json.dumps({"run_id": "1", "outcome": "tool_calls", "tool_calls": calls}).encode()
    replies = [b"200 OK\r\n\r\n" + body for body in (waiting, b'{"outcome": "ok"}')]
    with scripted_server(*replies) as (url, seen), open_client(kind, url) as client:
        client.run("", tools=[get_price])
    assert json.loads(seen[1][1])["results"] == [
        {"id": "get_price", "output": 40.0},
        {"id": "exec", "error": "there is no tool exec"},
    ]


def test_a_tool_that_takes_too_long_is_a_result(client: Cloche, warm: Service) -> None:
    def slow(run: str) -> None:
        listing = f"/v1/runs?outcome=timeout&task_id={run}"
        wait_until(lambda: warm.request("GET", listing).json()["runs"], "the run has ended")

    def request() -> dict:
        label = uuid.uuid4().hex
        code = f"import tools; tools.slow(run='{label}')"
        return {"code": code, "tools": [slow], "task_id": label, "limits": {"tool_wait_ms": 100}}

    assert client.run(**request())["outcome"] == "timeout"
    assert list(client.stream(**request()))[-1]["data"]["outcome"] == "timeout"


def test_a_result_that_is_refused_cancels_the_run(client: Cloche, kind: str) -> None:
    tools = [Tool(lambda: 2**64, name="huge")]
    with pytest.raises(ApiError, match="invalid_request"):
        client.run("import tools; tools.huge()", tools=tools, task_id=f"huge {kind}")
    assert next(client.records(task_id=f"huge {kind}"))["outcome"] == "cancelled"


def test_giving_up_during_a_call_cancels_the_run(warm: Service) -> None:
    async def main() -> str:
        async def hang() -> None:
            run.cancel()
            await asyncio.Event().wait()

        async with AsyncCloche(warm.url, "") as client:
            code = "import tools; tools.hang()"
            run = asyncio.create_task(client.run(code, tools=[hang], task_id="hang"))
            await asyncio.wait([run])
            return (await anext(client.records(task_id="hang")))["outcome"]

    assert asyncio.run(main()) == "cancelled"


def test_so_does_an_exit_within_a_tool(warm: Service) -> None:
    async def leave() -> None:
        raise SystemExit

    with Cloche(warm.url, "") as client:
        with pytest.raises(SystemExit):
            client.run("import tools; tools.leave()", tools=[leave], task_id="leave")
        assert next(client.records(task_id="leave"))["outcome"] == "cancelled"
        code = "import tools; tools.extend(booking={'day': '2030-01-31', 'nights': 1})"
        assert client.run(code, tools=[extend])["outcome"] == "ok"


def test_a_lone_call_is_made_in_the_callers_thread(warm: Service) -> None:
    tools = [Tool(lambda: threading.get_ident(), name="thread")]
    with Cloche(warm.url, "") as client:
        result = client.run("import tools; print(tools.thread())", tools=tools)
    assert int(result["stdout_excerpt"]) == threading.get_ident()


def test_leaving_a_stream_at_its_calls_makes_none(client: Cloche, warm: Service) -> None:
    made = []
    tools = [Tool(lambda: made.append(1), name="note")]
    with client.stream("import tools; tools.note()", tools=tools) as events:
        waiting = next(event["data"] for event in events if event["event"] == "tool_calls")
    assert (await_record(warm, waiting["run_id"])["outcome"], made) == ("cancelled", [])
