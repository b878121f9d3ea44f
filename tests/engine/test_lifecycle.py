"""Runs that are cancelled, queued or cut off, and a service that stops, dies or can't work."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

from events import Events, await_record, cancel, hold, record
from harness import TIMEOUT_SECONDS, Cloche, Reply, Service, wait_until
from process_tree import await_death, descendants, find_descendant, living_processes

TRIVIAL = {"language": "shell", "code": "echo hi"}


@pytest.fixture(params=[(), ("--cold",)], ids=["warm", "cold"])
def own_service(cloche: Cloche, request: pytest.FixtureRequest) -> Iterator[Service]:
    with cloche.serve(*request.param) as service:
        yield service


@pytest.fixture
def narrow(cloche: Cloche) -> Iterator[Service]:
    with cloche.serve("--cold", "--workers", 1, "--queue", 4) as service:
        yield service


def health(service: Service) -> int:
    return service.request("GET", "/health").status


def assert_unavailable(reply: Reply, cause: str) -> None:
    assert reply.status == 503, reply.body
    assert cause in reply.json()["error"]["message"]


def test_cancel_a_running_run(own_service: Service) -> None:
    with hold(own_service) as events:
        sleeper = find_descendant(own_service, "sleep")
        cancel(own_service, events.run_id)
        assert sleeper not in living_processes()
        result = events.result()

    assert (result["outcome"], result["next"]) == ("cancelled", "stop")
    assert (result["stdout_excerpt"], result["timed_out"]) == ("waiting\n", False)
    assert record(own_service, events.run_id)["outcome"] == "cancelled"


def test_cancel_spares_other_runs(warm: Service) -> None:
    with hold(warm) as first, hold(warm) as second:
        cancel(warm, first.run_id)
        assert first.result()["outcome"] == "cancelled"
        assert record(warm, second.run_id)["outcome"] is None


@pytest.mark.smoke
def test_cancel_a_queued_run(narrow: Service) -> None:
    with hold(narrow) as running, Events(narrow, **TRIVIAL) as queued:
        cancel(narrow, queued.run_id)
        result = queued.result()
        assert record(narrow, running.run_id)["outcome"] is None
    assert (result["outcome"], result["exit_code"]) == ("cancelled", None)
    assert result["stdout_excerpt"] == ""


def test_cancel_an_ended_or_unknown_run(warm: Service) -> None:
    run_id = warm.run(**TRIVIAL)["run_id"]
    assert warm.request("POST", f"/v1/runs/{run_id}/cancel").status == 409
    assert record(warm, run_id)["outcome"] == "ok"
    assert warm.request("POST", f"/v1/runs/{'0' * 32}/cancel").status == 404


def test_streaming_caller_that_leaves_cancels(own_service: Service) -> None:
    with hold(own_service) as events:
        sleeper = find_descendant(own_service, "sleep")
    assert await_record(own_service, events.run_id)["outcome"] == "cancelled"
    assert sleeper not in living_processes()


def test_plain_caller_that_leaves_cancels(own_service: Service) -> None:
    body = {"language": "shell", "code": "sleep 600", "limits": {"wall_ms": 600_000}}
    with closing(own_service.connect()) as connection:
        connection.request(
            "POST", "/v1/runs", json.dumps(body), {"Content-Type": "application/json"}
        )
        sleeper = find_descendant(own_service, "sleep")

    with closing(sqlite3.connect(own_service.cloche.state / "cloche.db")) as database:
        ((run_id,),) = database.execute("SELECT id FROM runs")
    assert await_record(own_service, run_id)["outcome"] == "cancelled"
    assert sleeper not in living_processes()


@pytest.mark.smoke
def test_full_queue_is_a_429_until_someone_leaves(narrow: Service) -> None:
    with hold(narrow) as running, ExitStack() as stack:
        queued = [stack.enter_context(Events(narrow, **TRIVIAL)) for _ in range(4)]
        for stream in (False, True):
            reply = narrow.request("POST", "/v1/runs", {**TRIVIAL, "stream": stream})
            assert reply.status == 429
            assert int(reply.headers["Retry-After"]) > 0
            assert "queue" in reply.json()["error"]["message"]

        leaver = queued.pop(1)
        leaver.__exit__()
        assert await_record(narrow, leaver.run_id)["outcome"] == "cancelled"
        cancel(narrow, running.run_id)
        assert narrow.run(**TRIVIAL)["outcome"] == "ok"
        assert [events.result()["outcome"] for events in queued] == ["ok"] * 3


def test_first_come_first_served(narrow: Service) -> None:
    code = "import time; print(time.monotonic_ns())"
    with hold(narrow) as running, ExitStack() as stack:
        queued = [stack.enter_context(Events(narrow, code)) for _ in range(4)]
        cancel(narrow, running.run_id)
        starts = [int(events.result()["stdout_excerpt"]) for events in queued]
    assert starts == sorted(starts)


@pytest.mark.waits
def test_time_in_the_queue_is_not_charged(narrow: Service) -> None:
    with hold(narrow) as running, Events(narrow, **TRIVIAL, limits={"wall_ms": 2000}) as queued:
        time.sleep(2.2)
        cancel(narrow, running.run_id)
        result = queued.result()
    assert result["outcome"] == "ok"
    assert result["resource_usage"]["wall_ms"] < 2000 < result["resource_usage"]["queued_ms"]


@pytest.mark.smoke
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_signal_drains(narrow: Service, stop: signal.Signals) -> None:
    with hold(narrow) as running, Events(narrow, **TRIVIAL) as queued:
        narrow.process.send_signal(stop)
        wait_until(lambda: health(narrow) == 503, "the service is draining")
        assert_unavailable(narrow.request("POST", "/v1/runs", TRIVIAL), "shutting down")

        os.kill(find_descendant(narrow, "sleep"), signal.SIGKILL)
        assert running.result()["stdout_excerpt"] == "waiting\nreleased\n"
        assert queued.result()["outcome"] == "ok"
    assert narrow.process.wait(TIMEOUT_SECONDS) == 0


def test_second_signal_cancels(narrow: Service) -> None:
    with hold(narrow) as running, Events(narrow, **TRIVIAL) as queued:
        narrow.process.terminate()
        wait_until(lambda: health(narrow) == 503, "the service is draining")
        narrow.process.terminate()
        assert running.result()["outcome"] == queued.result()["outcome"] == "cancelled"
    assert narrow.process.wait(TIMEOUT_SECONDS) == 0


def test_runs_of_a_killed_service_are_interrupted(own_service: Service) -> None:
    finished = own_service.run("print(1)")
    with hold(own_service) as events:
        find_descendant(own_service, "sleep")
        family = descendants(own_service)
        own_service.process.kill()
        own_service.process.wait()
    await_death(*family)

    with own_service.cloche.serve("--cold") as restarted:
        lost = record(restarted, events.run_id)
        assert (lost["outcome"], lost["next"]) == ("interrupted", "stop")
        assert record(restarted, finished["run_id"])["outcome"] == "ok"


def test_service_outlives_its_launcher(own_service: Service) -> None:
    assert own_service.run("print(1)")["outcome"] == "ok"
    with hold(own_service, limits={"wall_ms": 20_000}) as events:
        sleeper = find_descendant(own_service, "sleep")
        os.kill(find_descendant(own_service, "cloche-launcher"), signal.SIGKILL)
        result = events.result()
    assert (result["outcome"], result["next"]) == ("system_error", "stop")
    await_death(sleeper)

    assert own_service.run("print(6 * 7)")["stdout_excerpt"] == "42\n"
    assert own_service.run(**TRIVIAL)["stdout_excerpt"] == "hi\n"
    assert health(own_service) == 200


def test_missing_interpreter_costs_only_its_language(cloche: Cloche, tmp_path: Path) -> None:
    bare = replace(cloche, env={"PATH": str(tmp_path / "empty")})
    with bare.serve("--cold") as service:
        for stream in (False, True):
            body = {"language": "javascript", "code": "", "stream": stream}
            assert_unavailable(service.request("POST", "/v1/runs", body), "node")
        assert service.run("print(1)")["outcome"] == "ok"

    done = bare.call("run", "--lang", "javascript", "-c", "")
    assert done.returncode == 125
    assert "node" in done.stderr


@pytest.mark.parametrize("command", [("run", "-c", ""), ("serve", "--listen", "127.0.0.1:0")])
@pytest.mark.parametrize("flag", ["--python", "--node"])
def test_chosen_interpreter_must_exist(
    cloche: Cloche, tmp_path: Path, command: tuple[str, ...], flag: str
) -> None:
    done = cloche.call(*command, flag, tmp_path / "absent")
    assert done.returncode == 125
    assert str(tmp_path / "absent") in done.stderr


def test_port_in_use(cloche: Cloche, cold: Service) -> None:
    done = cloche.call("serve", "--listen", f"127.0.0.1:{cold.port}")
    assert done.returncode == 125
    assert f"127.0.0.1:{cold.port}" in done.stderr


def test_removed_state_folder_shows_in_health(narrow: Service) -> None:
    assert health(narrow) == 200
    shutil.rmtree(narrow.cloche.state)
    assert_unavailable(narrow.request("GET", "/health"), "state folder")
    assert_unavailable(narrow.request("POST", "/v1/runs", TRIVIAL), "state folder")


@pytest.fixture
def cramped(cloche: Cloche) -> Iterator[tuple[Service, Path]]:
    """A service whose state folder is a disk of 2 MiB that it alone has, and a path into that."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace takes root")
    cloche.state.mkdir()
    script = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    prefix = ("unshare", "--mount", "--propagation=private", "sh", "-c", script, cloche.state)
    with replace(cloche, prefix=prefix).serve("--cold") as service:
        yield service, Path(f"/proc/{service.process.pid}/root{cloche.state}")


def test_artifact_that_does_not_fit_the_state_disk(cramped: tuple[Service, Path]) -> None:
    service, state = cramped
    code = "echo a > output/a.txt; head -c 4000000 /dev/zero > output/b.bin; echo c > output/c.txt"
    result = service.run(code, language="shell")

    assert (result["outcome"], result["artifacts"]) == ("system_error", [])
    assert "No space left" in result["message"]
    assert not list((state / "files").iterdir())
    assert record(service, result["run_id"])["outcome"] == "system_error"
    assert service.run(**TRIVIAL)["outcome"] == "ok"


def test_full_state_disk(cramped: tuple[Service, Path]) -> None:
    service, state = cramped
    earlier = service.run(**TRIVIAL)
    with pytest.raises(OSError, match="No space"):
        (state / "filler").write_bytes(bytes(4_000_000))

    assert_unavailable(service.request("GET", "/health"), "full")
    assert_unavailable(service.request("POST", "/v1/runs", TRIVIAL), "full")
    assert record(service, earlier["run_id"])["outcome"] == "ok"

    (state / "filler").unlink()
    assert health(service) == 200
    assert service.run(**TRIVIAL)["outcome"] == "ok"
