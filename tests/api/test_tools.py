"""The caller's tools: what code sees of them, and what the caller sees of the calls."""

import pytest

from events import Events
from harness import Json, Service, text_inputs
from openapi_schema import call, example_for
from tool_caller import (
    ECHO,
    GET_PRICE,
    TOOLS,
    answer,
    converse,
    finish,
    post_results,
    result_of,
)

ONE_CALL = "import tools; print(tools.get_price(item='tea'))"
THREE_ITEMS = [{"item": "tea"}, {"item": "cake"}, {"item": "jam"}]
JS_TOGETHER = """
const items = ["tea", "cake", "jam"];
const prices = await Promise.all(items.map((item) => tools.get_price({ item })));
console.log(prices.join(), await tools.get_price({ item: "tea" }));
"""


def printed(result: Json) -> str:
    assert result["outcome"] == "ok", (result["message"], result["stderr_excerpt"])
    assert result["stderr_excerpt"] == ""
    return result["stdout_excerpt"].strip()


@pytest.mark.smoke
def test_a_call_is_the_reply_and_its_result_brings_the_next(service: Service) -> None:
    waiting = service.run(ONE_CALL, tools=TOOLS)
    assert waiting == {
        "run_id": waiting["run_id"],
        "outcome": "tool_calls",
        "next": "call_tools",
        "tool_calls": [{"id": "call_1", "name": "get_price", "input": {"item": "tea"}}],
    }
    result = answer(service, waiting)
    assert (printed(result), result["run_id"]) == ("3", waiting["run_id"])
    assert result["connections"] == result["security_events"] == []


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_in_each_isolation_for_runs_and_steps(host: Service, language: str) -> None:
    code = ONE_CALL if language == "python" else "console.log(await tools.get_price({item: 'tea'}))"
    assert printed(converse(host, code, language=language)) == "3"
    with host.session(language=language) as session:
        for _ in range(2):
            assert printed(finish(host, session.run(code, tools=TOOLS))) == "3"


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.parametrize(
    "code",
    [
        "print(await asyncio.gather(*(tools.get_price(item=i) for i in items)))",
        "async def one(i):\n await asyncio.sleep(0) if i == 'jam' else None\n"
        " return (await asyncio.gather(tools.get_price(i)))[0]\n"
        "async def main(): print(await asyncio.gather(*map(one, items)))\nasyncio.run(main())",
    ],
    ids=["gather", "nested"],
)
def test_pythons_calls_that_are_made_together_arrive_together(service: Service, code: str) -> None:
    result = converse(service, f"import asyncio, tools\nitems = ['tea', 'cake', 'jam']\n{code}")
    assert (printed(result), result["rounds"]) == ("[3, 4.5, 2]", [THREE_ITEMS])


@pytest.mark.parametrize("language", ["javascript", "typescript"])
def test_javascripts_calls_do_too(service: Service, language: str) -> None:
    result = converse(service, JS_TOGETHER, language=language)
    assert (printed(result), result["rounds"]) == ("3,4.5,2 3", [THREE_ITEMS, THREE_ITEMS[:1]])


@pytest.mark.unsanitized
@pytest.mark.parametrize("pool", ["ThreadPoolExecutor", "ProcessPoolExecutor"])
def test_threads_and_forks_each_get_their_own_results(warm: Service, pool: str) -> None:
    code = f"""
import tools
from concurrent.futures import {pool}
def double(n): return tools.echo(n=n, pad="x" * 9000)["n"] * 2
with {pool}(6) as pool: print(list(pool.map(double, range(60))) == list(range(0, 120, 2)))
"""
    assert printed(converse(warm, code)) == "True"


@pytest.mark.unsanitized
def test_no_threads_call_is_lost_or_repeated(warm: Service) -> None:
    """Tracing lets another thread in between any two instructions of the shim."""
    code = """
import sys, threading, time, tools
from concurrent.futures import ThreadPoolExecutor
def trace(frame, event, argument):
    frame.f_trace_opcodes = True
    if frame.f_code.co_name == "call_and_wait":
        time.sleep(0.0002)
        return trace
threading.settrace(trace)
with ThreadPoolExecutor(8) as pool: list(pool.map(lambda n: tools.echo(n=n), range(150)))
"""
    result = converse(warm, code, limits={"wall_ms": 10_000})
    assert printed(result) == ""
    assert sorted(one["n"] for calls in result["rounds"] for one in calls) == list(range(150))


@pytest.mark.ways("warm")
def test_an_error_is_raised_in_the_code(service: Service) -> None:
    code = "import tools\ntry: tools.get_price('gin')\nexcept tools.ToolError as e: print(e)\n"
    result = converse(service, code + "tools.get_price('rum')")
    assert (result["outcome"], result["stdout_excerpt"]) == ("code_error", "no gin today\n")
    assert result["error"]["type"].endswith("ToolError")
    assert (result["error"]["message"], result["error"]["line"]) == ("no rum today", 4)

    result = converse(service, "\nawait tools.get_price({item: 'rum'})", language="javascript")
    assert result["outcome"] == "code_error"
    assert result["error"] == {"type": "ToolError", "message": "no rum today", "line": 2}


@pytest.mark.ways("warm", "remote")
@pytest.mark.parametrize("language", ["python", "javascript"])
def test_values_go_both_ways_unchanged(service: Service, language: str) -> None:
    value = {"t": 'é\n\0"\u2028😀' * 50_000, "n": [0.1, -(2**52), None, True, {}], "null": None}
    code = {
        "python": "import tools; tools.echo(got=tools.echo())",
        "javascript": "await tools.echo({got: await tools.echo()})",
    }[language]
    waiting = service.run(code, language=language, tools=TOOLS)
    result = finish(service, waiting, lambda one: {"id": one["id"], "output": value})
    assert (result["outcome"], result["rounds"]) == ("ok", [[{}], [{"got": value}]])


@pytest.mark.unsanitized
def test_what_python_code_naturally_passes(warm: Service) -> None:
    code = """
import datetime, numpy, tools
from tools import echo
print(echo(n=numpy.int64(3), a=numpy.arange(2), d=datetime.date(2026, 1, 2), s={1}))
print(tools.get_price.__doc__, tools.crm_find_user(), getattr(tools, "crm.find-user")())
for bad in ({"x": float("nan")}, {"x": object()}, {"x": 2**70}, {"x": "\\ud800"}):
    try: echo(**bad)
    except Exception as error: print(type(error).__name__)
"""
    allowed = ["datetime", "numpy"]
    result = converse(
        warm, code, tools=[*TOOLS, {"name": "crm.find-user"}], allowed_modules=allowed
    )
    assert printed(result).splitlines() == [
        "{'n': 3, 'a': [0, 1], 'd': '2026-01-02', 's': [1]}",
        "The price of an item. {} {}",
        *("ValueError", "TypeError", "ToolError", "UnicodeEncodeError"),
    ]


@pytest.mark.unsanitized
@pytest.mark.parametrize("language", ["javascript", "typescript"])
def test_javascript_may_take_them_for_a_module(warm: Service, language: str) -> None:
    fields = {"language": language, "allowed_modules": ["fs"]}
    with warm.session(**fields) as session:
        for code in (
            "const tools = require('tools'); tools.get_price({item: 'tea'}).then(console.log)",
            "import tools from 'tools'; tools.get_price({item: 'tea'}).then(console.log)",
            "import { get_price } from 'tools'; console.log(await get_price({item: 'tea'}))",
        ):
            assert printed(converse(warm, code, **fields)) == "3"
            assert printed(finish(warm, session.run(code, tools=TOOLS))) == "3"
    assert warm.run("require('tools')", language=language)["outcome"] == "missing_package"


def test_what_javascript_naturally_passes(warm: Service) -> None:
    code = "await tools.echo({ set: new Set([1]), map: new Map([['a', new Set()]]) })"
    result = converse(warm, code, language="javascript")
    assert result["rounds"] == [[{"set": [1], "map": {"a": []}}]]


def test_without_tools_the_name_is_the_programs_own(warm: Service) -> None:
    inputs = text_inputs({"tools.py": "x = 7"})
    for fields in ({}, {"tools": []}):
        result = warm.run("import tools; print(tools.x)", inputs=inputs, layout="flat", **fields)
        assert printed(result) == "7"


def test_arguments_that_break_the_schema_never_reach_the_caller(service: Service) -> None:
    code = """
import asyncio, tools
calls = [{"item": 5}, {}, {"item": "tea", "admin": True}, {"item": "tea"}]
for one in await asyncio.gather(*(tools.get_price(**c) for c in calls), return_exceptions=True):
    print(one)
"""
    result = converse(service, code)
    assert result["rounds"] == [[{"item": "tea"}]]
    assert printed(result).splitlines() == [
        'get_price: input.item must be of type "string"',
        "get_price: input needs item",
        "get_price: input.admin is not allowed",
        "3",
    ]


@pytest.mark.ways("warm", "remote")
def test_code_that_goes_round_the_shim_gains_nothing(service: Service) -> None:
    deep = "[" * 100 + "]" * 100
    lines = [
        "nonsense",
        '{"calls": [{"name": "delete_all", "input": {}}]}',
        '{"calls": [{"name": "get_price", "input": {"item": 1, "item": "tea"}}]}',
        '{"calls": [{"name": "get_price\\u0000x", "input": ["tea"]}]}',
        '{"calls": [{"name": "echo", "input": {"x": ' + deep + "}}]}",
    ]
    code = f"""
import tools
stage = "/.cloche/stage/tool-"
for line in {lines!r} + ["x" * 5_000_000]:
    with open(stage + "calls", "w") as pipe: pipe.write(f"t {{line}}\\n")
    open(stage + "signal", "rb", 0).read(1)
    print('"error"' in open(stage + "results").read())
with open(stage + "calls", "w") as pipe: pipe.write("half a line")
print(tools.get_price("tea"))
"""
    result = converse(service, code)
    assert printed(result).split() == ["True"] * 6 + ["3"]
    assert result["rounds"] == [[{"item": "tea"}]]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({}, "tools must be"),
        ([{}], "tools[0].name"),
        ([{"name": "a b"}], "tools[0].name must be 1 to 128 letters"),
        ([{"name": "__class__"}], "tools[0].name must be 1 to 128 letters"),
        ([{"name": "a-b"}, {"name": "a_b"}], "there is another tool named a_b"),
        ([{"name": "a", "input_schema": {}}], "input_schema"),
        ([{"name": "a", "parameters": {"type": "text"}}], "tools[0].parameters.type must be"),
        ([{"name": f"t{n}"} for n in range(513)], "more than 512 entries"),
    ],
)
def test_bad_tools_are_refused(warm: Service, tools: object, message: str) -> None:
    reply = warm.request("POST", "/v1/runs", {"code": "1", "tools": tools})
    assert reply.status == 400
    assert message in reply.json()["error"]["message"]


def test_a_language_without_tools_is_refused(warm: Service) -> None:
    body = {"code": "true", "language": "bash", "tools": TOOLS}
    with warm.session() as session:
        for reply in (
            warm.request("POST", "/v1/runs", body),
            session.request("POST", "/runs", body),
        ):
            assert (reply.status, b"only from Python" in reply.body) == (400, True)


def test_bad_results_leave_the_run_waiting(warm: Service) -> None:
    waiting = warm.run("import tools; print(tools.echo())", tools=TOOLS)
    good = {"id": "call_1", "output": None, "error": None}
    for results in (
        [],
        {},
        [{"id": "call_1"}],
        [{"id": "call_1", "output": 1, "error": "both"}],
        [{"id": "call_1", "error": 5}],
        [{"id": "call_1", "output": 1, "more": 2}],
        [good, good],
        [good, {"id": "call_2", "output": 1}],
    ):
        assert post_results(warm, waiting, results).status == 400, results
    assert printed(post_results(warm, waiting, [good]).json()) == "None"

    late = post_results(warm, waiting, [good])
    assert (late.status, b"ended, with the outcome ok" in late.body) == (409, True)
    assert post_results(warm, {"run_id": "0" * len(waiting["run_id"])}, [good]).status == 404


def test_a_stream_has_the_calls_among_its_events(service: Service) -> None:
    with Events(service, f"print('before')\n{ONE_CALL}", tools=TOOLS) as events:
        waiting = next(data for name, data in events if name == "tool_calls")
        assert events.text() == "before\n"
        assert post_results(service, waiting, [result_of(waiting["tool_calls"][0])]).status == 204
        assert printed(events.result()) == "before\n3"


def test_the_replies_and_the_record_fit_the_specification(warm: Service) -> None:
    run_id = call(warm, "POST", "/v1/runs", 200, body={"code": ONE_CALL, "tools": TOOLS})["run_id"]
    route = "/v1/runs/{id}/tool_results"
    for status in (200, 409):
        call(warm, "POST", route, status, run_id, body=example_for(route))
    assert call(warm, "GET", "/v1/runs/{id}", 200, run_id)["tool_calls"]


def test_each_step_has_its_own_tools(service: Service) -> None:
    with service.session() as session:
        code = "from tools import get_price; price = get_price('cake')"
        assert finish(service, session.run(code, tools=[GET_PRICE]))["outcome"] == "ok"
        assert "this step has no tools" in session.run("get_price('tea')")["error"]["message"]
        other = session.run("get_price('tea')", tools=[ECHO])
        assert other["error"]["message"] == "there is no tool named get_price"
        assert (
            finish(service, session.run("get_price('tea') + price", tools=TOOLS))["value"] == "7.5"
        )


def test_a_tool_can_read_the_files_of_the_step_that_waits(service: Service) -> None:
    with service.session() as session:
        code = "import tools, pathlib\npathlib.Path('a').write_text('sent')\ntools.echo()"
        waiting = session.run(code, tools=TOOLS)
        assert session.get("a") == b"sent"
        assert answer(service, waiting)["outcome"] == "ok"


def test_the_result_is_still_checked(service: Service) -> None:
    code = "import tools; open('output/p.csv', 'w').write(f\"p\\n{tools.get_price('tea')}\\n\")"
    for expected, outcome in ((3, "ok"), (4, "check_failed")):
        query = {"actual": "SELECT p FROM output.p", "expected": f"SELECT {expected}"}
        assert converse(service, code, expect={"queries": [query]})["outcome"] == outcome
