"""The ways in which a caller has a program run. Each times what that caller would wait for."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from client import Client
from cold import Reply
from jobs import BenchError
from wide_jobs import Program

E2B_SANDBOX = "E2b-Sandbox-Id"


def request_for(program: Program) -> dict[str, object]:
    inputs = [{"name": name, "text": text} for name, text in program.texts.items()]
    return {"code": program.code, "inputs": inputs}


def reply_of(started: float, result: Any) -> Reply:
    seconds = time.perf_counter() - started
    if not result["isolation"]["warm"]:
        raise BenchError("a run started cold: the service's log says why")
    files = sorted(file["name"] for file in result["artifacts"])
    failure = "" if result["outcome"] == "ok" else f"{result['outcome']}: {result['message']}"
    return Reply(seconds, result["stdout_excerpt"], files, failure)


def run(client: Client, program: Program) -> Reply:
    started = time.perf_counter()
    return reply_of(started, client.json("POST", "/v1/runs", request_for(program)))


@contextmanager
def new_session(client: Client) -> Iterator[str]:
    """Gives the path of its steps."""
    path = f"/v1/sessions/{client.json('POST', '/v1/sessions')['session_id']}"
    yield f"{path}/runs"
    client.fetch("DELETE", path)


def first_step(client: Client, program: Program) -> Reply:
    """With the request that starts the session."""
    started = time.perf_counter()
    with new_session(client) as steps:
        return reply_of(started, client.json("POST", steps, request_for(program)))


def later_step(client: Client, program: Program) -> Reply:
    with new_session(client) as steps:
        client.json("POST", steps, {"code": "x = 1"})
        started = time.perf_counter()
        return reply_of(started, client.json("POST", steps, request_for(program)))


def mcp(client: Client, program: Program) -> Reply:
    started = time.perf_counter()
    params = {"name": "run_code", "arguments": request_for(program)}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    answer = client.json("POST", "/mcp", call)["result"]
    seconds = time.perf_counter() - started
    brief = answer.get("structuredContent") or answer["_meta"]["cloche/result"]
    record = client.json("GET", f"/v1/runs/{brief['run_id']}")
    return reply_of(time.perf_counter() - seconds, {**brief, "isolation": record["isolation"]})


@contextmanager
def new_e2b_sandbox(client: Client) -> Iterator[None]:
    """The client's calls go into it meanwhile."""
    made, headers = client.json("POST", "/sandboxes", {}), client.headers
    sandbox = made["sandboxID"]
    client.headers = {**headers, E2B_SANDBOX: sandbox, "X-Access-Token": made["envdAccessToken"]}
    yield
    client.headers = headers
    client.fetch("DELETE", f"/sandboxes/{sandbox}")


def e2b(client: Client, program: Program) -> Reply:
    """With the calls that make the sandbox, write its inputs and make a folder for its files."""
    started, has_output, output = time.perf_counter(), "output" in program.code, {"path": "output"}
    with new_e2b_sandbox(client):
        for name, text in program.texts.items():
            client.fetch("POST", f"/files?path=input/{name}", text.encode())
        if has_output:
            client.json("POST", "/filesystem.Filesystem/MakeDir", output)
        lines = client.fetch("POST", "/execute", json.dumps({"code": program.code}).encode())
        seconds, files = time.perf_counter() - started, []
        if has_output:
            files = client.json("POST", "/filesystem.Filesystem/ListDir", output)["entries"]

    events = [json.loads(line) for line in lines.splitlines()]
    stdout = "".join(event["text"] for event in events if event["type"] == "stdout")
    failure = "".join(f"{e['name']}: {e['value']}" for e in events if e["type"] == "error")
    return Reply(seconds, stdout, sorted(file["name"] for file in files), failure)


INTERFACES: dict[str, Callable[[Client, Program], Reply]] = {
    "runs": run,
    "first-step": first_step,
    "later-step": later_step,
    "mcp": mcp,
    "e2b": e2b,
}
