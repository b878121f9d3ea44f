"""Progress over HTTP. test_mcp_abandoned.py has the calls that are cancelled or left."""

from __future__ import annotations

import json
import signal
from contextlib import closing

import pytest

from harness import Cloche, Json, Service
from test_mcp import complaint, message, post, text_of, use

BOTH = "application/json, text/event-stream"
WAIT_FOR_FILE = "until [ -e go ]; do sleep 0.05; done; echo released"


def asking(arguments: Json, tool: str = "run_code", token: object = "t") -> Json:
    return message("tools/call", 5, name=tool, arguments=arguments, _meta={"progressToken": token})


def messages_of(text: bytes) -> list[Json]:
    *events, rest = text.split(b"\n\n")
    assert rest == b""
    return [json.loads(event.removeprefix(b"event: message\ndata: ")) for event in events]


def streamed_result(service: Service, request: Json) -> Json:
    return messages_of(post(service, request, Accept=BOTH).body)[-1]["result"]


@pytest.mark.waits
def test_progress_comes_until_the_response(warm: Service) -> None:
    with warm.session() as session, closing(warm.connect()) as connection:
        request = asking({"language": "shell", "code": WAIT_FOR_FILE, "session": session.id})
        connection.request("POST", "/mcp", json.dumps(request), {"Accept": BOTH})
        reply = connection.getresponse()
        first, second = messages_of(b"".join(reply.readline() for _ in range(6)))
        session.put("go", b"")
        *later, response = messages_of(reply.read())

    assert {one["method"] for one in (first, second, *later)} == {"notifications/progress"}
    assert first["params"]["progressToken"] == "t"
    assert first["params"]["progress"] < second["params"]["progress"]
    assert response["id"] == 5
    assert "released" in text_of(response["result"])


@pytest.mark.parametrize(
    ("request_", "accept", "media_type"),
    [
        (asking({"code": "1"}), BOTH, "text/event-stream"),
        (asking({"code": "1"}, token=0), "*/*", "text/event-stream"),
        (asking({"code": "1"}), "Text/Event-Stream;q=0.5, text/html;q=0", "text/event-stream"),
        (asking({"code": "1"}), "*/*, text/event-stream; q=0", "application/json"),
        (asking({"code": "1"}), "application/json", "application/json"),
        (asking({"code": "1"}, token=None), BOTH, "application/json"),
        (message("tools/list", _meta={"progressToken": 1}), BOTH, "application/json"),
    ],
)
def test_which_replies_are_events(
    warm: Service, request_: Json, accept: str, media_type: str
) -> None:
    reply = post(warm, request_, Accept=accept)
    assert reply.headers["Content-Type"] == media_type
    assert b'"result"' in reply.body


def test_a_refused_call_gets_its_response(warm: Service) -> None:
    assert "code is required" in complaint(streamed_result(warm, asking({})))
    (response,) = messages_of(post(warm, asking({}, "no_such_tool"), Accept=BOTH).body)
    assert response["error"]["code"] == -32602


def test_a_session_whose_id_was_sent_stays(warm: Service) -> None:
    result = streamed_result(warm, asking({"code": "kept = 42", "session": "new"}))
    later = use(warm, {"code": "kept", "session": result["structuredContent"]["session_id"]})
    assert later["structuredContent"]["value"] == "42"


def test_a_drain_waits_for_the_response(cloche: Cloche) -> None:
    request = asking({"language": "shell", "code": "sleep 0.5; echo released"})
    with cloche.serve("--cold") as service, closing(service.connect()) as connection:
        connection.request("POST", "/mcp", json.dumps(request), {"Accept": BOTH})
        reply = connection.getresponse()
        service.process.send_signal(signal.SIGTERM)
        assert "released" in text_of(messages_of(reply.read())[-1]["result"])
        assert service.process.wait() == 0
