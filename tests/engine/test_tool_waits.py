"""A run that waits for its caller's tools: its clock, its slot, its memory and its bounds."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import Cluster, cluster  # noqa: F401
from events import await_record
from harness import Cloche, Service, wait_until
from manual_pages import manage
from tool_caller import TOOLS, answer, converse, finish, post_results

CALL = {"python": "import tools; print(tools.echo())", "javascript": "await tools.echo()"}
ONE_CALL = CALL["python"]
RESULTS = [{"id": "call_1", "output": 1}]


@pytest.mark.parametrize("language", CALL)
def test_waiting_is_not_the_codes_time(host: Service, language: str) -> None:
    fields = {"language": language, "tools": TOOLS, "limits": {"wall_ms": 2000}}
    with host.session() as session:
        waiting = [host.run(CALL[language], **fields), session.run(CALL[language], **fields)]
        time.sleep(2.2)
        for result in (answer(host, one) for one in waiting):
            assert (result["outcome"], result["stderr_excerpt"]) == ("ok", "")
            assert result["resource_usage"]["wall_ms"] < 2000


def test_a_slow_tool_does_not_cut_short_what_a_step_did_not_await(warm: Service) -> None:
    code = """
[1].forEach(async () => {
  await tools.echo();
  await new Promise((resolve) => setTimeout(resolve, 50));
  console.log("done");
})
"""
    with warm.session(language="javascript") as session:
        waiting = session.run(code, tools=TOOLS, limits={"wall_ms": 2000})
        time.sleep(1.2)
        result = answer(warm, waiting)
        assert (result["stdout_excerpt"], result["stderr_excerpt"]) == ("done\n", "")


def test_the_clock_goes_on_afterwards(host: Service) -> None:
    result = converse(host, f"{ONE_CALL}\nimport time; time.sleep(60)", limits={"wall_ms": 1000})
    assert (result["outcome"], len(result["rounds"])) == ("timeout", 1)


@pytest.mark.ways("warm", "remote")
def test_calls_that_are_refused_do_not_stop_the_clock(service: Service) -> None:
    """Each takes far longer to refuse than to send."""
    code = """
import json, time
line = json.dumps({"calls": [{"name": "echo", "input": {"x": [[1]] * 45_000}}, {}]})
calls, signal = open("/.cloche/stage/tool-calls", "w"), open("/.cloche/stage/tool-signal", "rb", 0)
began = time.monotonic()
while time.monotonic() - began < 2:
    print("t", line, file=calls, flush=True)
    signal.read(1)
"""
    fields = {"tools": TOOLS, "limits": {"wall_ms": 500}}
    with service.session() as session:
        for result in (service.run(code, **fields), session.run(code, **fields)):
            assert result["outcome"] == "timeout"


def test_a_run_that_waits_does_nothing(host: Service) -> None:
    code = """
import ctypes, os, time, tools
ready, tell = os.pipe()
if os.fork() == 0:
    longest, last = 0, time.monotonic()
    os.write(tell, b"x")
    while longest < 0.5:
        now = time.monotonic()
        longest, last = max(longest, now - last), now
    os._exit(0)
os.read(ready, 1)
tools.echo()
os.wait()
"""
    waiting = host.run(code, tools=TOOLS, limits={"wall_ms": 5000})
    time.sleep(1.5)
    assert answer(host, waiting)["outcome"] == "ok"


def test_a_step_that_waits_keeps_its_limit_of_cpu(host: Service) -> None:
    code = "import os, tools\nif os.fork() == 0:\n  while True: pass\ntools.echo()"
    with host.session() as session:
        session.ok("x = 1")
        waiting = session.run(code, tools=TOOLS, limits={"cpu_ms": 300})
        time.sleep(2)
        result = answer(host, waiting)
        assert (result["outcome"], result["rolled_back"]) == ("timeout", True)
        assert finish(host, session.run(f"{ONE_CALL}\nx", tools=TOOLS))["value"] == "1"


def test_the_wait_has_a_bound(service: Service) -> None:
    waiting = service.run(ONE_CALL, tools=TOOLS, limits={"tool_wait_ms": 100})
    record = await_record(service, waiting["run_id"])
    assert (record["outcome"], record["timed_out"]) == ("timeout", True)
    assert "limits.tool_wait_ms" in record["message"]
    assert [call["status"] for call in record["tool_calls"]] == ["unanswered"]
    assert post_results(service, waiting, RESULTS).status == 409


@pytest.mark.ways("warm")
def test_so_have_the_number_and_the_size_of_calls(service: Service) -> None:
    result = converse(service, "import tools\nwhile True: tools.echo()", limits={"tool_calls": 3})
    assert len(result["rounds"]) == 3
    assert result["error"]["message"] == "a run may make 3 tool calls (limits.tool_calls)"

    result = converse(service, "import tools; tools.echo(x='x' * 4_200_000)")
    assert (result["rounds"], "over 4 MiB" in result["error"]["message"]) == ([], True)

    result = converse(service, "import tools\nwhile True: tools.echo(x='x' * 4_000_000)")
    assert (len(result["rounds"]), "are over 32" in result["error"]["message"]) == (4, True)


def test_a_waiting_run_or_step_can_be_cancelled(service: Service) -> None:
    with service.session() as session:
        session.ok("x = 1")
        for waiting in (
            service.run(ONE_CALL, tools=TOOLS),
            session.run(f"x = 2\n{ONE_CALL}", tools=TOOLS),
        ):
            time.sleep(0.05)
            cancelled = service.request("POST", f"/v1/runs/{waiting['run_id']}/cancel")
            assert cancelled.json()["outcome"] == "cancelled"
        assert finish(service, session.run(f"{ONE_CALL}\nx", tools=TOOLS))["value"] == "1"
        waiting = session.run(ONE_CALL, tools=TOOLS)
    assert await_record(service, waiting["run_id"])["outcome"] == "cancelled"


def test_hanging_up_cancels_the_run(warm: Service) -> None:
    waiting = warm.run(f"{ONE_CALL}\nimport time; time.sleep(60)", tools=TOOLS)
    connection = warm.connect()
    path = f"/v1/runs/{waiting['run_id']}/tool_results"
    connection.request("POST", path, json.dumps({"results": RESULTS}))
    wait_until(lambda: warm.metrics()["cloche_runs_active"], "it goes on")
    connection.close()
    assert await_record(warm, waiting["run_id"])["outcome"] == "cancelled"


def check_that_no_slot_is_held(service: Service) -> None:
    with service.session() as session:
        waiting = [service.run(ONE_CALL, tools=TOOLS, user="ada") for _ in range(6)]
        waiting.append(session.run(f"{ONE_CALL}\nx = 5", tools=TOOLS))
        assert service.metrics()["cloche_runs_waiting_for_tools"] == 7
        with ThreadPoolExecutor() as pool:
            later_step = pool.submit(session.value, "x")
            assert service.run("print(1)", user="ada")["outcome"] == "ok"
            results = list(pool.map(lambda one: answer(service, one), waiting))
            assert ({one["outcome"] for one in results}, later_step.result()) == ({"ok"}, "5")


def test_it_holds_no_slot(cloche: Cloche) -> None:
    with cloche.serve("--workers", 1, "--user-workers", 1) as service:
        check_that_no_slot_is_held(service)


def test_nor_one_of_a_workers(cluster: Cluster) -> None:  # noqa: F811
    cluster.worker("--workers", 1)
    check_that_no_slot_is_held(cluster.serve(workers=1))


def test_it_is_not_started_again_when_its_worker_is_lost(cluster: Cluster) -> None:  # noqa: F811
    first = cluster.worker()
    service = cluster.serve(workers=1)
    waiting = service.run(ONE_CALL, tools=TOOLS)
    cluster.worker()
    first.kill()
    result = answer(service, waiting)
    assert (result["outcome"], "it had called tools" in result["message"]) == ("interrupted", True)


def test_those_that_wait_leave_memory_for_others(cloche: Cloche) -> None:
    code = f"data = bytearray(b'x') * 60_000_000\n{ONE_CALL}"
    with cloche.serve("--total-memory", "512M", "--workers", 1) as service:
        replies = [service.run(code, tools=TOOLS) for _ in range(8)]
        waiting = [reply for reply in replies if reply["outcome"] == "tool_calls"]
        assert 2 <= len(waiting) < len(replies)
        assert service.run("print(1)")["outcome"] == "ok"
        assert {answer(service, one)["outcome"] for one in waiting} == {"ok"}


@pytest.mark.parametrize("flags", [(), ("--cgroup", "none")], ids=["cgroup", "watchdog"])
def test_nor_can_a_step_take_it_while_it_waits(cloche: Cloche, flags: tuple[str, ...]) -> None:
    code = """
import os, threading, time, tools
def grow():
    while not os.path.exists("go"): time.sleep(0.01)
    for _ in range(count):
        held.append(bytearray(b"x") * 10_000_000)
        time.sleep(0.03)
    print("done", end="", flush=True)
held = []
threading.Thread(target=grow).start()
tools.echo()
"""
    with cloche.serve("--total-memory", "512M", *flags) as service, service.session() as other:
        other.ok("held = bytearray(b'x') * 230_000_000")
        for count, expected in ((2, ("ok", "done")), (25, ("interrupted", ""))):
            with service.session() as session:
                session.ok(f"count = {count}")
                waiting = session.run(code, tools=TOOLS)
                session.put("go", b"")
                time.sleep(1.5 + count / 10)
                result = answer(service, waiting)
                assert (result["outcome"], result["stdout_excerpt"]) == expected
                assert session.value("count") == str(count)


def test_too_many_are_refused_at_once(cloche: Cloche) -> None:
    cloche.prefix = ("prlimit", "--nofile=1024")
    with cloche.serve() as service:
        body = {"code": ONE_CALL, "tools": TOOLS}
        replies = [service.request("POST", "/v1/runs", body) for _ in range(30)]
        assert {reply.status for reply in replies} == {200, 429}
        assert service.run("print(1)")["outcome"] == "ok"
        for reply in (one for one in replies if one.status == 200):
            assert answer(service, reply.json())["outcome"] == "ok"


def test_another_tenant_can_not_answer(cloche: Cloche) -> None:
    own, other = (
        {"X-API-Key": manage(cloche, "keys", "create", name).strip()} for name in ("own", "other")
    )
    with cloche.serve() as service:
        waiting = service.request(
            "POST", "/v1/runs", {"code": ONE_CALL, "tools": TOOLS}, own
        ).json()
        assert post_results(service, waiting, RESULTS, headers=other).status == 404
        assert post_results(service, waiting, RESULTS, headers=own).json()["outcome"] == "ok"


@pytest.mark.waits
def test_a_drain_finishes_the_runs_whose_callers_answer(cloche: Cloche) -> None:
    with cloche.serve() as service:
        answered, forgotten = (service.run(f"{ONE_CALL}; tools.echo()", tools=TOOLS) for _ in "ab")
        service.process.send_signal(signal.SIGTERM)
        wait_until(lambda: service.request("GET", "/health").status == 503, "it drains")
        assert finish(service, answered)["outcome"] == "ok"
        assert service.process.wait(60) == 0
    shown = cloche.call("runs", "show", forgotten["run_id"], "--json")
    assert json.loads(shown.stdout)["outcome"] == "cancelled"
