"""One budget for a service and all its sandboxes: it lives, and blames no run for the others."""

from __future__ import annotations

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from cluster import Cluster
from harness import Cloche, Service, wait_until
from hosts import cloche_for
from memory_cap import capped_at
from test_keys import Caller, make_key

MIB = 1 << 20
HOLD = "import time\ndata = b'x' * ({} << 20)\ntime.sleep({})\nprint(len(data) >> 20)"

# The sanitizer keeps what was freed, and the budget knows nothing of that.
LEAN_SANITIZER = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=8"}


@contextmanager
def serve_capped(way, *flags, size=2048 * MIB):
    with capped_at(size) as cap, cloche_for(way) as cloche:
        cloche = replace(cloche, prefix=(*cap.prefix(), *cloche.prefix), env=LEAN_SANITIZER)
        flags += ("--cold",) if way == "cold" else ()
        with cloche.serve("--wall-ms", 300000, *flags) as service:
            service.cap = cap
            service.patience = 300
            yield service
            assert service.request("GET", "/health").status == 200


@pytest.fixture(params=["warm", "watchdog"])
def capped(request):
    with serve_capped(request.param) as service:
        yield service


@pytest.fixture(params=["warm", "watchdog", "container"])
def small(request):
    """It has 336 MiB for runs, and the cap is only there in case it takes more."""
    with serve_capped(request.param, "--total-memory", "384M", "--cold") as service:
        yield service


def together(count, work):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, range(count)))


def upload(service, content):
    reply = service.request("POST", "/v1/files?name=data.bin", content)
    assert reply.status == 201, reply.body
    return reply.json()["file_id"]


def own_bytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) * 1024


@pytest.mark.unsanitized
def test_runs_that_do_not_fit_together_take_turns(capped):
    results = together(5, lambda _: capped.run(HOLD.format(600, 0.5)))

    assert [(r["outcome"], r["stdout_excerpt"]) for r in results] == [("ok", "600\n")] * 5


@pytest.mark.unsanitized
@pytest.mark.ways("warm")
def test_runs_that_print_up_to_the_ceiling(capped):
    size = 256 * MIB
    limits = {"output_bytes": size}
    code = f"head -c {size} /dev/zero"
    results = together(8, lambda _: capped.run(code, language="shell", limits=limits))

    assert [(r["outcome"], r["stdout_bytes"]) for r in results] == [("ok", size)] * 8
    record = capped.request("GET", f"/v1/runs/{results[0]['run_id']}").json()
    assert record["stdout_sha256"] == hashlib.sha256(bytes(size)).hexdigest()


@pytest.mark.unsanitized
@pytest.mark.timeout(600)
def test_large_requests_that_wait():
    """Even the fewer come to 700 MiB, which is more than the service may hold."""
    total = 39 if os.environ.get("CLOCHE_LONG") else 14
    text = "0123456789" * (5 * MIB)
    request = {"language": "shell", "code": "wc -c", "stdin": text}
    body = json.dumps(request).encode()

    with serve_capped("warm", "--workers", 1) as service, ThreadPoolExecutor(40) as threads:
        blocker = threads.submit(service.run, "sleep 300", language="shell")
        wait_until(lambda: service.metrics()["cloche_runs_active"] == 1, "the slot is taken")
        run_id = service.request("GET", "/v1/runs").json()["runs"][0]["run_id"]
        waiting = [threads.submit(service.request, "POST", "/v1/runs", body) for _ in range(total)]
        for count in (*range(10, total, 10), total):
            wait_until(lambda n=count: service.metrics()["cloche_queue_length"] >= n, "they wait")
        assert own_bytes(service) < 512 * MIB

        service.request("POST", f"/v1/runs/{run_id}/cancel")
        assert blocker.result()["outcome"] == "cancelled"
        assert {w.result().json()["stdout_excerpt"] for w in waiting} == {f"{len(text)}\n"}


@pytest.mark.unsanitized
def test_requests_of_many_small_values_are_refused_while_others_wait():
    request = {"language": "shell", "code": "sleep 300"}
    request["inputs"] = [{"name": f"{i}", "text": "x" * 2000} for i in range(10000)]

    with (
        serve_capped("warm", "--total-memory", "1G") as service,
        ThreadPoolExecutor(1) as threads,
    ):
        first = threads.submit(service.request, "POST", "/v1/runs", request)
        wait_until(lambda: service.request("GET", "/v1/runs").json()["runs"], "it is admitted")
        second = service.request("POST", "/v1/runs", request)
        assert (second.status, second.headers["Retry-After"]) == (429, "1")
        assert service.run("print(1)")["outcome"] == "ok"

        run_id = service.request("GET", "/v1/runs").json()["runs"][-1]["run_id"]
        service.request("POST", f"/v1/runs/{run_id}/cancel")
        assert first.result().json()["outcome"] == "cancelled"


@pytest.mark.parametrize("route", ["/v1/runs", "/run_code", "stream"])
def test_a_reply_larger_than_the_services_share_is_whole(route):
    size = 12 * MIB
    body = {"language": "bash", "code": f"head -c {size} /dev/zero | tr '\\0' '\\1'"}
    if route != "/run_code":
        body |= {"limits": {"excerpt_bytes": size}, "stream": route == "stream"}

    def fetch(_):
        reply = service.request("POST", route if route[0] == "/" else "/v1/runs", body)
        return reply.body.count(b"\\u0001")

    with serve_capped("cold", size=256 * MIB) as service:
        assert together(3, fetch) == [size * (2 if route == "stream" else 1)] * 3


def test_stored_files_are_not_copied_without_bound(capped):
    content = os.urandom(4 * MIB - 1)
    file_id = upload(capped, content)
    inputs = [{"name": f"{i}.bin", "file_id": file_id} for i in range(100)]
    code = "cat input/* | wc -c; cmp input/0.bin input/99.bin && echo same; sleep 300"
    body = {"language": "shell", "code": code, "inputs": inputs, "stream": True}
    body["limits"] = {"memory_bytes": 32 * MIB}

    connection = capped.connect()
    connection.request("POST", "/v1/runs", json.dumps(body), {"Content-Type": "application/json"})
    reply, seen = connection.getresponse(), b""
    while b"same" not in seen:
        seen += (line := reply.readline())
        assert line, seen
    assert str(100 * len(content)).encode() in seen
    assert capped.cap.shared_bytes() < 32 * MIB
    reply.close()
    connection.close()


def test_a_copy_that_cannot_be_avoided_is_counted():
    """No mount can have so long a name."""
    name = "/".join(["d" * 200] * 3)

    with serve_capped("cold", "--total-memory", "256M") as service:
        file_id = upload(service, bytes(40 * MIB))
        inputs = [{"name": f"{name}/{i}", "file_id": file_id} for i in range(100)]
        result = service.run("true", language="shell", inputs=inputs)
        assert result["outcome"] == "interrupted" and "total-memory" in result["message"]
        assert service.run("true", language="shell", inputs=inputs[:2])["outcome"] == "ok"


def test_the_inputs_of_sessions_are_counted():
    with serve_capped("cold", "--total-memory", "256M") as service, ExitStack() as stack:
        file_id = upload(service, bytes(3 * MIB))
        inputs = [{"name": f"{i}", "file_id": file_id} for i in range(25)]
        sessions = [stack.enter_context(service.session(language="shell")) for _ in range(5)]
        results = [session.run("true", inputs=inputs) for session in sessions]

        assert [r["outcome"] for r in results] == ["ok"] * 2 + ["interrupted"] * 3
        assert not any(r["session_lost"] for r in results)
        assert service.cap.shared_bytes() < 200 * MIB
        assert service.run("print(1)")["outcome"] == "ok"

        sessions[0].request("DELETE")
        assert sessions[4].printed("ls input | wc -l", inputs=inputs) == "25\n"


@pytest.mark.ways("warm")
def test_no_ceiling_is_above_the_budget(capped):
    reply = capped.request("POST", "/v1/runs", {"code": "1", "limits": {"memory_bytes": 8 << 30}})

    assert reply.status == 400 and "total_memory" in reply.json()["error"]["message"]
    assert capped.run(HOLD.format(1000, 0))["stdout_excerpt"] == "1000\n"


def test_a_budget_above_what_there_is_is_refused(cloche: Cloche):
    done = cloche.call("serve", "--listen", "127.0.0.1:0", "--total-memory", "100T")

    assert done.returncode == 125 and "has only" in done.stderr


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "container")
def test_a_run_over_its_own_limit_is_still_blamed(small):
    limits = {"memory_bytes": 200 * MIB}
    results = together(4, lambda i: small.run(HOLD.format(300 if i else 150, 0.2), limits=limits))

    assert [r["outcome"] for r in results] == ["ok"] + ["out_of_memory"] * 3


@pytest.mark.ways("warm")
def test_checks_are_not_blamed_either(small):
    verifier = {"language": "python", "code": HOLD.format(200, 0.2)}
    results = together(4, lambda _: small.run("print(1)", expect={"verifier": verifier}))

    assert [(r["outcome"], r["verified_by"]) for r in results] == [("ok", "caller")] * 4


@pytest.mark.ways("warm", "container")
@pytest.mark.smoke
def test_a_step_is_rolled_back_and_no_idle_session_is_lost(small):
    with small.session() as first, small.session() as second:
        first.ok("data = b'x' * (180 << 20)")
        second.ok("kept = 42")
        result = second.run(HOLD.format(200, 300))

        assert (result["outcome"], result["rolled_back"]) == ("interrupted", True)
        assert "total-memory" in result["message"] and "needed more" not in result["message"]
        assert (first.value("len(data) >> 20"), second.value("kept")) == ("180", "42")

        first.ok("del data")
        assert second.printed(HOLD.format(200, 0.1)) == "200\n"


@pytest.mark.ways("warm", "container")
def test_a_run_whose_output_was_seen_is_not_repeated(small):
    code = "print('once', flush=True)\n" + HOLD.format(200, 300)

    with small.session() as session:
        session.ok("data = b'x' * (180 << 20)")
        events = small.request("POST", "/v1/runs", {"code": code, "stream": True}).body.decode()

    assert events.count('"text":"once') == 1
    assert json.loads(events.rpartition("data: ")[2])["outcome"] == "interrupted"


@pytest.mark.ways("warm")
def test_a_trainer_is_told_to_try_again(small):
    with small.session() as session:
        session.ok("data = b'x' * (180 << 20)")
        body = {"language": "python", "code": HOLD.format(200, 300), "run_timeout": 300}
        reply = small.request("POST", "/run_code", body)

    assert reply.status == 504 and "total-memory" in reply.json()["detail"]


@pytest.mark.parametrize("way", ["warm", "watchdog"])
def test_a_kill_by_the_kernel_for_the_hosts_want(way):
    """The host has less than the service was told."""
    with serve_capped(way, "--cold") as service:
        service.cap.limit(300 * MIB)
        result = service.run(HOLD.format(600, 0))

        assert result["outcome"] == "interrupted" and "within its own limit" in result["message"]
        assert service.run("import os; os.kill(os.getpid(), 9)")["outcome"] == "code_error"


@pytest.mark.ways("warm", "container")
def test_a_run_that_waits_for_memory_can_be_cancelled(small):
    def outcomes():
        return [run["outcome"] for run in small.request("GET", "/v1/runs").json()["runs"]]

    with ThreadPoolExecutor(3) as threads:
        runs = [threads.submit(small.run, HOLD.format(250, 300)) for _ in range(3)]
        wait_until(lambda: outcomes() == [None] * 3, "all are admitted")
        assert small.run("echo small", language="shell")["stdout_excerpt"] == "small\n"
        for run in small.request("GET", "/v1/runs").json()["runs"][1:]:
            small.request("POST", f"/v1/runs/{run['run_id']}/cancel")

        assert [run.result()["outcome"] for run in runs] == ["cancelled"] * 3


def test_a_worker_has_a_budget_too(tmp_path: Path):
    with capped_at(2048 * MIB) as cap, Cluster(tmp_path) as cluster:
        machine = cluster.machine(prefix=cap.prefix(), env=LEAN_SANITIZER)
        cluster.worker("--total-memory", "384M", "--cold", on=machine)
        service = cluster.serve(workers=1)
        results = together(4, lambda _: service.run(HOLD.format(200, 0.2)))

        assert [r["outcome"] for r in results] == ["ok"] * 4
        assert service.run(HOLD.format(500, 300))["outcome"] == "interrupted"


def test_the_kernel_holds_a_step_to_a_lower_limit(warm: Service):
    """Memory in no process's tables, and so out of the watchdog's sight."""
    code = "import os\nfd = os.memfd_create('x')\nfor _ in range(200): os.write(fd, bytes(1 << 20))"

    with warm.session() as session:
        if session.ok("kept = 42")["isolation"]["memory"] == "watchdog":
            pytest.skip("there are no cgroups")
        result = session.run(code, limits={"memory_bytes": 64 * MIB})

        assert (result["outcome"], result["rolled_back"]) == ("out_of_memory", True)
        assert result["resource_usage"]["peak_memory_bytes"] < 80 * MIB
        session.ok(code)
        assert session.value("kept") == "42"


def test_sessions_are_as_many_as_the_descriptors_allow(cloche: Cloche):
    cloche = replace(cloche, prefix=("prlimit", "--nofile=1024:1024"))

    with cloche.serve() as service:
        replies = [service.request("POST", "/v1/sessions", {}) for _ in range(30)]
        ids = [reply.json()["session_id"] for reply in replies if reply.status == 201]
        assert 10 < len(ids) < 30 and {reply.status for reply in replies} == {201, 429}

        for language in ("python", "javascript", "shell"):
            for one in ids:
                step = {"code": "", "language": language}
                reply = service.request("POST", f"/v1/sessions/{one}/runs", step)
                assert reply.json()["outcome"] == "ok"
        results = together(8, lambda _: service.run("import time; time.sleep(0.2)"))
        assert {r["outcome"] for r in results} == {"ok"}


@pytest.mark.unsanitized
@pytest.mark.ways("warm")
def test_runs_that_have_ended_keep_their_room_until_they_are_collected(capped):
    code = "for i in 1 2 3 4; do yes | head -c 60M > output/$i.txt; done"
    results = together(8, lambda _: capped.run(code, language="shell"))

    assert [(r["outcome"], len(r["artifacts"])) for r in results] == [("ok", 4)] * 8


@pytest.mark.unsanitized
def test_many_read_a_large_record_at_once():
    code = "#" * (20 * MIB)

    with serve_capped("cold", size=512 * MIB) as service:
        path = f"/v1/runs/{service.run(code, language='shell')['run_id']}"
        sizes = together(40, lambda _: service.request("GET", path).body.count(b"#"))
        assert sizes == [len(code)] * 40


@pytest.mark.unsanitized
def test_steps_that_wait_with_large_variables_are_counted():
    def steps_admitted():
        return session.request("GET").json()["steps"]

    with (
        serve_capped("cold") as service,
        ThreadPoolExecutor(41) as threads,
        service.session(language="shell") as session,
    ):
        for n in range(10):
            session.ok("true", env={f"V{i}": f"{n}{i}" * 60000 for i in range(4)})
        threads.submit(session.run, "sleep 300")
        wait_until(lambda: steps_admitted() == 11, "the session is busy")
        steps = [
            threads.submit(session.request, "POST", "/runs", {"code": "true"}) for _ in range(40)
        ]
        wait_until(lambda: sum(s.done() for s in steps) + steps_admitted() == 51, "all are in")
        assert {step.result().status for step in steps if step.done()} == {429}
        assert steps_admitted() < 20


@pytest.mark.ways("warm", "container")
def test_the_forks_of_a_session_are_not_counted_twice(small):
    with small.session() as session:
        session.ok("data = b'x' * (100 << 20)")
        session.ok("import multiprocessing\npool = multiprocessing.Pool(4)")

        assert small.run(HOLD.format(100, 0.1))["outcome"] == "ok"
        assert session.value("pool.map(abs, [-1])") == "[1]"


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "container")
def test_a_session_that_grows_in_small_steps_is_refused_and_kept(small):
    with small.session() as first, small.session() as second:
        first.ok("data = b'x' * (220 << 20)")
        second.ok("parts = []")
        results = [second.run("parts.append(b'x' * (6 << 20))") for _ in range(25)]

        assert results[-1]["outcome"] == "interrupted"
        assert second.value("len(parts)") == str(sum(r["outcome"] == "ok" for r in results))


def test_a_tenant_does_not_wait_for_anothers_large_runs():
    with (
        serve_capped("cold", "--total-memory", "384M") as service,
        ThreadPoolExecutor(1) as threads,
    ):
        busy, quiet = (Caller(service, make_key(service.cloche, name)) for name in ("a", "b"))
        code = "head -c 317M /dev/zero > /tmp/a; sleep 300"
        limits = {"disk_bytes": 400 * MIB, "memory_bytes": 320 * MIB}
        body = {"language": "shell", "code": code, "limits": limits}
        large = threads.submit(busy.post, "/v1/runs", body)
        wait_until(lambda: service.cap.shared_bytes() >= 317 * MIB, "the memory is taken")

        assert quiet.post("/v1/runs", {"code": "print(1)"})["outcome"] == "ok"
        run_id = busy.request("GET", "/v1/runs").json()["runs"][0]["run_id"]
        busy.request("POST", f"/v1/runs/{run_id}/cancel")
        assert large.result()["outcome"] == "cancelled"
