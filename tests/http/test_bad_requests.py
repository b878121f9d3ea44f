"""Bad input gets an error that names the cause, and leaves the service as it was."""

import json
import os
import shutil
import socket
from collections.abc import Iterator

import pytest

from harness import TIMEOUT_SECONDS, Cloche, Json, Reply, Service, text_inputs, wait_until

MIB = 1 << 20
GIB = 1 << 30
BODY_LIMIT = 64 * MIB
LIMITS = [
    "wall_ms",
    "cpu_ms",
    "memory_bytes",
    "processes",
    "disk_bytes",
    "output_bytes",
    "excerpt_bytes",
    "artifacts",
    "artifact_bytes",
    "tool_calls",
    "tool_wait_ms",
]

BROKEN_BODIES = {
    "empty": b"",
    "cut short": b'{"code": "pri',
    "trailing text": b'{"code": ""} more',
    "single quotes": b"{'code': ''}",
    "raw line break": b'{"code": "a\nb"}',
    "not UTF-8": b'{"code": "\xff"}',
    "raw NUL": b'{"code": ""}\0',
    "half a surrogate pair": b'{"code": "\\ud800"}',
    "a key twice": b'{"code": "", "code": ""}',
    "NUL in a key": b'{"code\\u0000x": ""}',
    "huge number": b'{"code": "", "limits": {"wall_ms": 1e999}}',
    "deep nesting": b"[" * 100_000,
    "an array": b"[]",
    "null": b"null",
}


def named(*names: str) -> Json:
    return {"inputs": [{"name": name, "text": ""} for name in names]}


def one_input(**fields: object) -> Json:
    return {"inputs": [{"name": "a", **fields}]}


# The fields beside valid code, and what the message must mention.
BAD_FIELDS: list[tuple[Json, str]] = [
    ({"code": None}, "code"),
    ({"code": 1}, "code"),
    ({"code": ["print(1)"]}, "code"),
    ({"language": 1}, "language"),
    ({"language": "cobol"}, "language"),
    ({"language": "python\0"}, "language"),
    ({"stdin": 1}, "stdin"),
    ({"args": "a"}, "args"),
    ({"args": [1]}, "args"),
    ({"args": ["a\0b"]}, "args"),
    ({"args": ["a" * MIB]}, "args"),
    ({"env": ["A=b"]}, "env"),
    ({"env": {"A": 1}}, "env"),
    ({"env": {"A": "a\0b"}}, "env"),
    ({"env": {"A=b": "c"}}, "env"),
    ({"env": {"": "c"}}, "env"),
    ({"layout": True}, "layout"),
    ({"layout": "round"}, "layout"),
    ({"user": 1}, "user"),
    ({"user": "a\nb"}, "user"),
    ({"task_id": {}}, "task_id"),
    ({"task_id": "t" * 100_000}, "task_id"),
    ({"stream": "yes"}, "stream"),
    ({"stream": 1}, "stream"),
    ({"timeout": 5}, "timeout"),
    ({"timeout": None}, "timeout"),
    ({"时间" * 200: 5}, "时间"),
    ({"expect": {"stdout": {"equals": "a"}}}, "equals"),
    ({"inputs": {}}, "inputs"),
    ({"inputs": ["a.csv"]}, "inputs"),
    ({"inputs": [{"text": ""}]}, "name"),
    (one_input(), "text"),
    (one_input(name=1, text=""), "name"),
    (one_input(text=1), "text"),
    (one_input(base64=1), "base64"),
    (one_input(text="", base64=""), "base64"),
    (one_input(text="", mode=420), "mode"),
    (one_input(file_id=1), "file_id"),
    *[
        (one_input(base64=t), "base64")
        for t in ("!!!!", "Y", "YQ=", "YQ==YQ", "YWJj-_-_", "YWJj\0")
    ],
    (named("../x"), "../x"),
    (named("a/../../x"), "a/../../x"),
    (named("/x.csv"), "/x.csv"),
    (named(".."), ".."),
    (named("."), "name"),
    (named(""), "name"),
    (named("a/"), "a/"),
    (named("a\0b"), "NUL"),
    (named("n" * 256), "255"),
    (named("x.csv", "y.csv", "x.csv"), "x.csv"),
    (named("a/b", "a//b"), "a//b"),
    (named("data", "data/b"), "data"),
    (named("data/b/c", "data.csv", "data"), "data"),
    ({"limits": 5}, "limits"),
    ({"limits": {"wall_seconds": 5}}, "wall_seconds"),
    *[({"limits": {name: bad}}, name) for name in LIMITS for bad in ("5", -1, 2**62)],
    *[({"limits": {"wall_ms": bad}}, "wall_ms") for bad in (0, 1.5, True, 1e30)],
    ({"limits": {"memory_bytes": 0}}, "memory_bytes"),
    ({"limits": {"processes": 0}}, "processes"),
    ({"limits": {"wall_ms": 600_001}}, "wall_ms"),
    ({"limits": {"cpu_ms": 600_001}}, "cpu_ms"),
    ({"limits": {"memory_bytes": 8 * GIB + 1}}, "memory_bytes"),
    ({"limits": {"disk_bytes": 2 * GIB + 1}}, "disk_bytes"),
    ({"limits": {"excerpt_bytes": 16 * MIB + 1}}, "excerpt_bytes"),
    ({"stream": True, **named("../x")}, "../x"),
]


def refusal(reply: Reply, status: int = 400) -> str:
    assert reply.status == status, reply.body[:300]
    assert reply.headers.get_content_type() == "application/json"
    error = reply.json()["error"]
    assert (error["code"] == "invalid_request") == (status == 400)
    return error["message"]


def padded_body(size: int) -> bytes:
    return b'{"language": "shell", "code": "echo hi"}'.ljust(size)


def send_raw(service: Service, data: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", service.port), TIMEOUT_SECONDS)
    connection.sendall(data)
    return connection


def head_announcing(service: Service, size: int, more: str = "") -> bytes:
    return (
        f"POST /v1/runs HTTP/1.1\r\nHost: 127.0.0.1:{service.port}\r\n{more}"
        f"Content-Type: application/json\r\nContent-Length: {size}\r\n\r\n"
    ).encode()


@pytest.mark.smoke
@pytest.mark.parametrize("name", BROKEN_BODIES)
def test_broken_json(cold: Service, name: str) -> None:
    assert "JSON" in refusal(cold.request("POST", "/v1/runs", BROKEN_BODIES[name]))


def test_code_is_required(cold: Service) -> None:
    assert "code" in refusal(cold.request("POST", "/v1/runs", {}))
    assert cold.run("")["outcome"] == "ok"


@pytest.mark.parametrize(("fields", "cause"), BAD_FIELDS, ids=lambda value: str(value)[:70])
def test_bad_field(cold: Service, fields: Json, cause: str) -> None:
    assert cause in refusal(cold.request("POST", "/v1/runs", {"code": "print(1)", **fields}))


def test_values_at_the_edge_are_accepted(cold: Service) -> None:
    limits = {
        "wall_ms": 600_000,
        "cpu_ms": 600_000,
        "memory_bytes": 8 * GIB,
        "disk_bytes": 2 * GIB,
        "excerpt_bytes": 16 * MIB,
    }
    inputs = text_inputs({"n" * 255: "a", "..x": "b", "x..": "c"})
    result = cold.run(
        "cat input/n* input/..x input/x..", language="shell", limits=limits, inputs=inputs
    )
    assert result["stdout_excerpt"] == "abc"


def test_body_at_and_past_the_limit(cold: Service) -> None:
    assert cold.request("POST", "/v1/runs", padded_body(BODY_LIMIT)).status == 200
    assert "64 MiB" in refusal(cold.request("POST", "/v1/runs", padded_body(BODY_LIMIT + 1)), 413)


def test_chunked_body_past_the_limit(cold: Service) -> None:
    def chunks() -> Iterator[bytes]:
        yield padded_body(MIB)
        yield from [b" " * MIB] * 64

    connection = cold.connect()
    connection.request("POST", "/v1/runs", chunks(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    assert "64 MiB" in refusal(Reply(response.status, response.headers, response.read()), 413)
    connection.close()


@pytest.mark.parametrize(
    ("size", "more"), [(100 * GIB, ""), (BODY_LIMIT + 1, "Expect: 100-continue\r\n")]
)
def test_huge_body_is_refused_before_it_is_sent(cold: Service, size: int, more: str) -> None:
    with send_raw(cold, head_announcing(cold, size, more)) as connection:
        assert connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 413"


@pytest.mark.parametrize(
    "media_type",
    ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data", "application/jsonx"],
)
def test_other_media_types(cold: Service, media_type: str) -> None:
    reply = cold.request("POST", "/v1/runs", padded_body(0), {"Content-Type": media_type})
    assert "application/json" in refusal(reply, 415)


def test_json_with_a_charset_is_json(cold: Service) -> None:
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert cold.request("POST", "/v1/runs", padded_body(0), headers).status == 200


@pytest.mark.parametrize(
    "path",
    [
        "../cloche.db",
        "..%2Fcloche.db",
        "%2e%2e/cloche.db",
        "ID%00",
        "ID%2F",
        "ID/..",
        "ID0",
        "%ff%",
    ],
)
def test_a_file_has_no_path_but_its_id(cold: Service, path: str) -> None:
    (artifact,) = cold.run("echo a > output/a.txt", language="shell")["artifacts"]
    assert cold.download(artifact) == b"a\n"
    assert refusal(cold.request("GET", "/v1/files/" + path.replace("ID", artifact["file_id"])), 404)


def test_bad_requests_leave_nothing_behind(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:

        def descriptors() -> int:
            return len(os.listdir(f"/proc/{service.process.pid}/fd"))

        service.run("", language="shell")
        before = descriptors()

        bodies = [json.dumps({"code": "", **fields}).encode() for fields, _ in BAD_FIELDS]
        for body in [*BROKEN_BODIES.values(), *bodies]:
            service.request("POST", "/v1/runs", body)
        for abandoned in [b"", b"GET", b"\xff\0\r\n\r\n", head_announcing(service, 99) + b"{"] * 10:
            send_raw(service, abandoned).close()

        assert service.run("print(6 * 7)")["stdout_excerpt"] == "42\n"
        wait_until(lambda: descriptors() <= before, "the descriptors are closed")
        assert not list((cloche.state / "files").iterdir())


def test_a_removed_state_directory_is_not_the_callers_mistake(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:
        body = json.dumps({"code": "", "language": "shell"}).encode()
        assert service.request("POST", "/v1/runs", body).status == 200

        shutil.rmtree(cloche.state / "files")
        for path in ["/v1/runs", "/v1/files?name=a.json"]:
            assert "has been removed" in refusal(service.request("POST", path, body), 503)
