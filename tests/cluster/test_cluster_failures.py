"""Workers die, the broker restarts and the network is cut. No run is lost or recorded twice."""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cluster import Cluster, Worker, await_workers
from cluster import cluster as cluster
from events import Events, cancel, hold
from harness import TIMEOUT_SECONDS, Json, Service, as_program, wait_until
from hosts import IS_ROOT, NO_NETWORK_PREFIX
from process_tree import descendants
from test_audit import query
from test_cluster import HASH_IT, MIB, given, noise, stored
from test_files import upload

CALLERS = 8
SLEEPER = {"code": "sleep 600", "language": "shell", "limits": {"wall_ms": 600_000}}


def sleepers(worker: Worker) -> list[int]:
    return [pid for pid, name in descendants(worker).items() if name == "sleep"]


def await_sleeper(*workers: Worker) -> Worker:
    wait_until(lambda: any(map(sleepers, workers)), "a worker has started the run")
    return next(filter(sleepers, workers))


def freeze_at_work(worker: Worker) -> None:
    """Stops it at a moment when it has a run, so that there is one to lose."""

    def caught() -> bool:
        worker.process.send_signal(signal.SIGSTOP)
        os.waitpid(worker.process.pid, os.WUNTRACED)
        if not (found := sleepers(worker)):
            worker.process.send_signal(signal.SIGCONT)
        return bool(found)

    wait_until(caught, "it is caught at work")


@contextmanager
def load(service: Service) -> Iterator[Callable[[], None]]:
    """Gives a way to wait for more answers. Afterwards, each is right and has one record."""
    over, run_ids = threading.Event(), []

    def call(caller: int) -> None:
        while not over.is_set():
            text = f"{caller} {len(run_ids)}\n" * 20_000
            code = "sleep 0.05; cp input/a.txt output/b.txt"
            result = service.run(code, language="shell", inputs=[{"name": "a.txt", "text": text}])
            assert result["outcome"] == "ok", result
            assert service.download(result["artifacts"][0]) == text.encode()
            run_ids.append(result["run_id"])

    def await_more() -> None:
        goal = len(run_ids) + 3 * CALLERS
        wait_until(lambda: len(run_ids) > goal or any(c.done() for c in calls), "runs go on")

    with ThreadPoolExecutor(CALLERS) as threads:
        calls = [threads.submit(call, caller) for caller in range(CALLERS)]
        try:
            await_more()
            yield await_more
            await_more()
        finally:
            over.set()
    for finished in calls:
        finished.result()
    records = query(service.cloche, "SELECT id, outcome FROM runs")
    assert sorted(records) == sorted((run_id, "ok") for run_id in run_ids)
    assert len(stored(service.cloche.state)) == 2 * len(run_ids)


def losses(service: Service) -> float:
    return service.metrics()["cloche_fleet_losses_total"]


def test_killing_a_worker_under_load(cluster: Cluster) -> None:
    victim, _ = cluster.worker("--workers", 3), cluster.worker("--workers", 3)
    service = cluster.serve(workers=2)
    with load(service):
        freeze_at_work(victim)
        victim.kill()
        wait_until(lambda: losses(service), "its runs have been missed")
    wait_until(lambda: cluster.broker.stored_messages() == 0, "the broker is empty")


def test_draining_a_worker_under_load(cluster: Cluster) -> None:
    leaver, _ = cluster.worker("--workers", 3), cluster.worker("--workers", 3)
    service = cluster.serve(workers=2)
    with load(service):
        leaver.stop()
    assert losses(service) == 0


def test_restarting_the_broker_under_load(cluster: Cluster) -> None:
    cluster.worker("--workers", 3), cluster.worker("--workers", 3)
    service = cluster.serve(workers=2)
    with load(service) as await_more:
        for _ in range(2):
            cluster.broker.kill()
            wait_until(lambda: not service.metrics()["cloche_broker_connected"], "it is missed")
            cluster.broker.start()
            await_more()
    assert losses(service) == 0


def test_a_session_a_stream_and_a_transfer_ride_out_a_restart(cluster: Cluster) -> None:
    worker, service = cluster.worker(), cluster.serve(workers=1)
    content = noise(100 * MIB)
    inputs = given(upload(service, "a.bin", content))
    counter = "import time\nfor i in range(300): print(i, flush=True); time.sleep(0.01)"

    with service.session() as session, ThreadPoolExecutor() as threads:
        session.ok("x = 42")
        with Events(service, counter) as stream:
            stream.await_text("0\n")
            hashed = threads.submit(service.run, **HASH_IT, inputs=inputs)
            wait_until(lambda: stored(worker.state), "the input is on its way")
            cluster.broker.kill()
            cluster.broker.start()
            assert stream.result()["outcome"] == "ok"
            assert stream.text() == "".join(f"{i}\n" for i in range(300))
        assert hashed.result()["stdout_excerpt"][:64] == hashlib.sha256(content).hexdigest()
        assert session.value("x") == "42"
    assert losses(service) == 0


@pytest.mark.waits
def test_what_cannot_start_again_is_interrupted(cluster: Cluster) -> None:
    victim, service = cluster.worker(), cluster.serve("--allow-host", "site.test", workers=1)
    with ThreadPoolExecutor() as threads, service.session() as session, hold(service) as streamed:
        session.ok("x = 1")
        networked = threads.submit(service.run, **SLEEPER, network={"allow": ["site.test"]})
        wait_until(lambda: len(sleepers(victim)) == 2, "both have started")
        heir = cluster.worker()
        victim.kill()

        results = {
            "some of its output had been streamed": streamed.result(),
            "it had the network": networked.result(),
            "the worker that held its session": session.run("x"),
        }
    for reason, result in results.items():
        assert result["outcome"] == "interrupted" and reason in result["message"], result
        assert result.get("session_lost", False) == ("session" in reason)
    assert cluster.heartbeats()[heir.id]["orders"] == 0
    wait_until(lambda: cluster.broker.stored_messages() == 0, "the broker is empty")


@pytest.mark.waits
def test_a_run_that_keeps_losing_workers_is_given_up(cluster: Cluster) -> None:
    workers = [cluster.worker("--cold") for _ in range(4)]
    service = cluster.serve(workers=4)
    with ThreadPoolExecutor() as threads:
        future = threads.submit(service.run, **SLEEPER)
        for _ in range(3):
            workers.remove(victim := await_sleeper(*workers))
            victim.kill()
        result = future.result()

    assert result["outcome"] == "interrupted" and "3 workers were lost" in result["message"]
    assert query(cluster.cloche, "SELECT outcome FROM runs") == [("interrupted",)]
    assert service.run("")["outcome"] == "ok"


@pytest.mark.smoke
def test_a_second_signal_hands_a_workers_runs_on(cluster: Cluster) -> None:
    first, service = cluster.worker(), cluster.serve(workers=1)
    with ThreadPoolExecutor() as threads:
        future = threads.submit(service.run, **{**SLEEPER, "code": "sleep 600; echo woken"})
        await_sleeper(first)
        second = cluster.worker()
        first.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "drain" in first.log.read_text(), "it drains")
        first.stop()
        os.kill(*sleepers(await_sleeper(second)), signal.SIGKILL)
        assert future.result()["stdout_excerpt"] == "woken\n"


@pytest.mark.waits
def test_a_worker_ends_the_runs_of_a_service_that_died(cluster: Cluster) -> None:
    worker, service = cluster.worker(), cluster.serve(workers=1)
    with hold(service):
        await_sleeper(worker)
        service.process.kill()
        service.process.wait()
    wait_until(lambda: cluster.broker.stored_messages() == 0, "the job is dropped")
    assert sleepers(worker) == []


@pytest.mark.waits
def test_both_sides_carry_on_after_a_long_outage(cluster: Cluster) -> None:
    worker, service = cluster.worker(), cluster.serve(workers=1)
    with ThreadPoolExecutor() as threads, service.session() as session:
        session.ok("x = 1")
        running = threads.submit(service.run, **SLEEPER)
        await_sleeper(worker)
        cluster.broker.kill()
        assert running.result()["outcome"] == "interrupted"
        wait_until(lambda: not sleepers(worker), "the worker has ended it")
        await_workers(service, 0)

        cluster.broker.start()
        await_workers(service, 1)
        assert service.run("print(1)")["outcome"] == "ok"
        assert session.run("x")["session_lost"]


@pytest.mark.waits
def test_a_frozen_worker_that_thaws_adds_no_record(cluster: Cluster) -> None:
    frozen, service = cluster.worker(), cluster.serve(workers=1)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(service.run, "sleep 2; echo a > output/a.txt", language="shell")
        await_sleeper(frozen)
        heir = cluster.worker()
        frozen.process.send_signal(signal.SIGSTOP)
        assert running.result()["outcome"] == "ok"
    frozen.process.send_signal(signal.SIGCONT)
    await_workers(service, 2)
    heir.stop()

    assert service.run("print(1)")["outcome"] == "ok"
    assert query(service.cloche, "SELECT outcome FROM runs") == [("ok",), ("ok",)]
    assert len(stored(service.cloche.state)) == 1


@pytest.mark.waits
def test_a_worker_dies_during_a_check(cluster: Cluster) -> None:
    workers, service = [cluster.worker(), cluster.worker()], cluster.serve(workers=2)
    expect = {"verifier": {"language": "shell", "code": "sleep 3; test -s output/a.txt"}}
    with ThreadPoolExecutor() as threads:
        code = "echo a > output/a.txt"
        running = threads.submit(service.run, code, language="shell", expect=expect)
        await_sleeper(*workers).kill()
        assert running.result()["verified_by"] == "caller"
    assert len(stored(service.cloche.state)) == 1


def test_a_step_that_is_cancelled_in_a_transfer_keeps_its_session(cluster: Cluster) -> None:
    worker, service = cluster.worker("--cache-bytes", 0), cluster.serve(workers=1)
    inputs = given(upload(service, "a.bin", noise(200 * MIB)))
    with service.session() as session:
        session.ok("x = 1")
        path = f"/v1/sessions/{session.id}/runs"
        with Events(service, "import time; time.sleep(9)", path, inputs=inputs) as step:
            wait_until(lambda: stored(worker.state), "the input is on its way")
            cancel(service, step.run_id)
            assert step.result()["outcome"] == "cancelled"
        assert session.value("x") == "1"
    wait_until(lambda: not stored(worker.state), "nothing is cached")


@pytest.mark.waits
def test_a_draining_workers_step_rides_out_a_restart(cluster: Cluster) -> None:
    worker, service = cluster.worker(), cluster.serve(workers=1)
    with ThreadPoolExecutor() as threads, service.session() as session:
        running = threads.submit(session.run, "sleep 3", language="shell")
        await_sleeper(worker)
        worker.process.send_signal(signal.SIGTERM)
        cluster.broker.kill()
        time.sleep(4)
        cluster.broker.start()
        assert running.result()["outcome"] == "ok"


@pytest.mark.waits
def test_a_cancel_does_not_wait_for_a_broker_that_is_away(cluster: Cluster) -> None:
    worker, service = cluster.worker(), cluster.serve(workers=1)
    with hold(service) as running:
        cluster.broker.kill()
        wait_until(lambda: not service.metrics()["cloche_broker_connected"], "it is missed")
        cancel(service, running.run_id)
        assert sleepers(worker), "the outage has not yet made the worker give up"
    cluster.broker.start()
    wait_until(lambda: not sleepers(worker), "the worker has heard")


@pytest.mark.waits
def test_a_worker_without_a_work_queue_is_broken_until_it_has_one(cluster: Cluster) -> None:
    cluster.worker()
    service = cluster.serve(workers=1)
    for cluster.broker.flags, ready in [(("--jetstream=false",), 0), ((), 1)]:
        cluster.broker.kill()
        cluster.broker.start()
        await_workers(service, ready)
        reply = service.request("POST", "/v1/runs", {"code": ""})
        assert reply.status == 200 if ready else b"has no JetStream" in reply.body


@pytest.mark.skipif(not IS_ROOT, reason="it mounts a small disk, in a namespace of its own")
def test_the_cache_gives_way_on_a_small_disk(cluster: Cluster) -> None:
    machine = cluster.machine()
    machine.state.mkdir()
    mount = f'mount -t tmpfs -o size=24m small {machine.state} && exec "$@"'
    machine.prefix = ("unshare", "--mount", "sh", "-c", mount, "-")
    cluster.worker(on=machine)
    service = cluster.serve(workers=1)
    for seed in b"12345":
        inputs = given(upload(service, "a.bin", noise(8 * MIB, bytes([seed]))))
        assert service.run(**HASH_IT, inputs=inputs)["outcome"] == "ok"


def ip(*words: object, within: int | None = None) -> None:
    prefix = ("nsenter", f"--target={within}", "--net") if within else ()
    subprocess.run([*prefix, "ip", *map(str, words)], check=True)


def cut_a_worker_off(folder: Path) -> None:
    """In an empty network namespace. The victim has another, with a cable between the two."""
    assert os.readlink("/proc/self/ns/net") != os.readlink(f"/proc/{os.getppid()}/ns/net")
    ip("link", "set", "lo", "up")
    with ExitStack() as stack:
        command = ["unshare", "--net", "sh", "-c", "echo; cat"]
        pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        island = stack.enter_context(subprocess.Popen(command, **pipes))
        island.stdout.readline()
        ip("link", "add", "near", "type", "veth", "peer", "name", "far", "netns", island.pid)
        for name, number, within in (("near", 1, None), ("far", 2, island.pid)):
            ip("address", "add", f"192.0.2.{number}/24", "dev", name, within=within)
            ip("link", "set", name, "up", within=within)

        cluster = stack.enter_context(Cluster(folder, host="0.0.0.0"))
        afar = cluster.machine(prefix=("nsenter", f"--target={island.pid}", "--net"))
        victim = cluster.worker(
            "--workers", 3, on=afar, url=f"nats://192.0.2.1:{cluster.broker.port}"
        )
        cluster.worker("--workers", 3)
        service = cluster.serve(workers=2)
        with load(service):
            freeze_at_work(victim)
            ip("link", "set", "near", "down")
            victim.process.send_signal(signal.SIGCONT)
            wait_until(lambda: losses(service), "its runs have been missed")
            await_workers(service, 1)
            ip("link", "set", "near", "up")
            await_workers(service, 2)
            done = cluster.heartbeats()[victim.id]["orders"]
            wait_until(
                lambda: cluster.heartbeats()[victim.id]["orders"] > done + 6, "it works again"
            )


@pytest.mark.unsanitized
@pytest.mark.skipif(not IS_ROOT, reason="a worker can't start with a plain user's capabilities")
def test_cutting_a_worker_off_under_load(tmp_path: Path) -> None:
    env = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    cable = [*NO_NETWORK_PREFIX, "ip", "link", "add", "type", "veth"]
    if subprocess.run(cable, env=env, capture_output=True).returncode != 0:
        pytest.skip("can't make a network namespace with a veth pair")
    command = [*NO_NETWORK_PREFIX, *as_program(__file__), tmp_path]
    subprocess.run(command, env=env, check=True, timeout=5 * TIMEOUT_SECONDS)


if __name__ == "__main__":
    cut_a_worker_off(Path(sys.argv[1]))
