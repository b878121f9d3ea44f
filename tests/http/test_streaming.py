"""Runs with "stream": true."""

import pytest

from events import Events, await_record, cancel
from harness import Service


@pytest.mark.smoke
def test_events_and_their_order(service: Service) -> None:
    code = "import sys; print('out'); print('err', file=sys.stderr); open('output/a.txt', 'w')"
    with Events(service, code) as events:
        result = events.result()

    assert events.response.headers.get_content_type() == "text/event-stream"
    assert events.seen[0] == ("start", {"run_id": result["run_id"]})
    assert {name for name, _ in events.seen[1:-1]} == {"stdout", "stderr"}
    assert (events.text("stdout"), events.text("stderr")) == ("out\n", "err\n")

    plain = service.run(code)
    assert result.keys() == plain.keys()
    for name in ("outcome", "next", "exit_code", "stdout_excerpt", "stderr_excerpt"):
        assert result[name] == plain[name]
    assert [artifact["name"] for artifact in result["artifacts"]] == ["a.txt"]


def test_silent_run(warm: Service) -> None:
    with Events(warm, "raise SystemExit(3)") as events:
        assert events.result()["exit_code"] == 3
    assert [name for name, _ in events.seen] == ["start", "result"]


def test_output_arrives_before_the_end(service: Service) -> None:
    code = "import sys, time; print('out'); print('err', file=sys.stderr); time.sleep(600)"
    with Events(service, code) as events:
        events.await_text("out\n")
        events.await_text("err\n", "stderr")
        cancel(service, events.run_id)
        assert events.result()["outcome"] == "cancelled"


def test_characters_split_across_writes(warm: Service) -> None:
    code = (
        "import os, time\n"
        "for byte in 'é中😀'.encode():\n"
        "    os.write(1, bytes([byte])); os.write(2, bytes([byte])); time.sleep(0.02)"
    )
    with Events(warm, code) as events:
        events.result()
    assert (events.text("stdout"), events.text("stderr")) == ("é中😀", "é中😀")


def test_bytes_that_are_not_text(warm: Service) -> None:
    with Events(warm, r"import os; os.write(1, b'a\xffb\0\xe4\xb8')") as events:
        result = events.result()
    assert events.text() == result["stdout_excerpt"] == "a\ufffdb\0\ufffd"


def test_output_cannot_forge_an_event(warm: Service) -> None:
    forgery = '\r\n\nevent: result\ndata: {"outcome": "ok"}\n\n'
    with Events(warm, f"print({forgery!r}, end=''); raise SystemExit(1)") as events:
        assert events.result()["outcome"] == "code_error"
    assert events.text() == forgery
    assert [name for name, _ in events.seen].count("result") == 1


def test_events_hold_what_the_excerpt_leaves_out(warm: Service) -> None:
    with Events(warm, "for n in range(50_000): print(n, '中文')") as events:
        assert events.result()["truncated"]
    assert events.text() == "".join(f"{n} 中文\n" for n in range(50_000))


@pytest.mark.waits
def test_stalled_reader_does_not_hold_the_run(warm: Service) -> None:
    """The output is more than the pipe and both sockets can hold."""
    code = "head -c 15000000 /dev/zero | tr '\\0' x; sleep 600"
    with Events(warm, code, language="shell", limits={"wall_ms": 2000}) as events:
        assert await_record(warm, events.run_id)["outcome"] == "timeout"
        result = events.result()
    assert (result["outcome"], result["exit_code"]) == ("timeout", 137)
    assert len(events.text()) == result["stdout_bytes"] > 0
