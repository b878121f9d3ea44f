"""A session whose id never reaches the client ends with the call that started it."""

from __future__ import annotations

import json
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from events import hold
from harness import Cloche, Json, Service, wait_until
from test_mcp import SLEEPER, call, cancellation, message, outcomes, post, use

NEW = {"session": "new"}
CLIENT = "a-client"
PROGRESS = {"progressToken": 1}

with_and_without_progress = pytest.mark.parametrize("meta", [{}, PROGRESS], ids=["json", "events"])


def begin(service: Service, arguments: Json, meta: Json) -> HTTPConnection:
    connection = service.connect()
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    headers = {"Content-Type": "application/json", "Accept": "*/*", "Mcp-Session-Id": CLIENT}
    request = message("tools/call", name="run_code", arguments=arguments, _meta=meta)
    connection.request("POST", "/mcp", json.dumps(request), headers)
    return connection


def sessions(service: Service) -> list[Json]:
    return service.request("GET", "/v1/sessions").json()["sessions"]


@pytest.mark.parametrize("gauge", ["cloche_runs_active", "cloche_queue_length"])
@pytest.mark.parametrize("way", ["cancelled", "closed"])
@with_and_without_progress
def test_over_http(cloche: Cloche, way: str, gauge: str, meta: Json) -> None:
    with cloche.serve("--cold", "--workers", 1) as service, ExitStack() as stack:
        if gauge == "cloche_queue_length":
            stack.enter_context(hold(service))
        with closing(begin(service, {**SLEEPER, **NEW}, meta)) as connection:
            wait_until(lambda: service.metrics()[gauge], "it is admitted")
            assert len(sessions(service)) == 1
            if way == "cancelled":
                post(service, cancellation(1), Mcp_Session_Id=CLIENT)
                reply = connection.getresponse()
                events = [line for line in reply.read().split() if line.startswith(b"{")]
                assert all(b"notifications/progress" in event for event in events)
                assert (reply.headers["Connection"], sessions(service)) == ("close", [])
        wait_until(lambda: not sessions(service), "the session has ended")


@with_and_without_progress
def test_a_reply_that_is_cut_off(cloche: Cloche, meta: Json) -> None:
    """The reply is larger than any socket's buffers, and the client leaves without it."""
    size = 10 << 20
    flags = ("--excerpt-bytes", size, "--max-excerpt-bytes", size)
    flags += ("--output-bytes", 2 * size, "--max-output-bytes", 2 * size)
    with cloche.serve("--cold", *flags) as service:
        with closing(begin(service, {"code": f"print('x' * {size})", **NEW}, meta)) as connection:
            received = b""
            while b'"result"' not in received:
                received += connection.sock.recv(4096) or pytest.fail("the reply has ended")
            assert len(sessions(service)) == 1
        wait_until(lambda: not sessions(service), "the session has ended")


@with_and_without_progress
def test_a_session_that_the_client_knows_outlasts_an_abandoned_call(
    cloche: Cloche, meta: Json
) -> None:
    with cloche.serve("--cold") as service:
        known = use(service, {"code": "kept = 42", **NEW})["structuredContent"]["session_id"]
        with closing(begin(service, {**SLEEPER, "session": known}, meta)):
            wait_until(lambda: len(outcomes(cloche)) == 2, "it is admitted")
        after = use(service, {"code": "kept", "session": known})
        assert after["structuredContent"]["value"] == "42"
        assert use(service, {"code": "", "timeout": 1e8, **NEW})["isError"]
        assert [session["session_id"] for session in sessions(service)] == [known]


@pytest.mark.parametrize("is_waiting", [False, True])
def test_on_stdio(cloche: Cloche, is_waiting: bool) -> None:
    def send(line: Json) -> None:
        print(json.dumps(line), file=server.stdin, flush=True)

    def send_and_admit(line: Json) -> None:
        before = len(outcomes(cloche))
        send(line)
        wait_until(lambda: len(outcomes(cloche)) > before, "it is admitted")

    def starts_a_session() -> bool:
        send(call({"language": "shell", "code": "", **NEW}, id_="again"))
        return not json.loads(server.stdout.readline())["result"]["isError"]

    with cloche.start("mcp", "--cold", "--workers", 1, "--sessions", 1) as server:
        send(message("ping"))
        server.stdout.readline()
        if is_waiting:
            send_and_admit(call(SLEEPER, id_="ahead"))
        send_and_admit(call({**SLEEPER, **NEW}))
        assert not starts_a_session(), "the only place is taken"

        send(cancellation(1))
        send(cancellation("ahead"))
        wait_until(starts_a_session, "its place is free")
        assert not starts_a_session(), "one that was answered stays"
