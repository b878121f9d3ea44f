"""What a tenant stores: its quota, who may delete it, and that the database gives room back."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from fake_model import RIGHT, WORDING, open_task_service, request
from harness import Cloche, text_inputs
from test_keys import Caller, make_key
from test_records import query, report, stored_files

PADDED = {"language": "shell", "code": "# " + "é" * 10_000}


def assert_storage_adds_up(cloche: Cloche) -> None:
    sums = {name: [0, 0] for (name,) in query(cloche, "SELECT tenant FROM storage")}
    for tenant, size in query(cloche, "SELECT tenant, bytes FROM files"):
        sums[tenant][0] += size
    for columns in ("facts, code, setup, result FROM runs", "facts, document FROM tasks"):
        for tenant, *texts in query(cloche, f"SELECT tenant, {columns}"):
            sums[tenant][1] += sum(len(text.encode()) for text in texts if text)
    counted = query(cloche, "SELECT tenant, bytes, record_bytes FROM storage")
    assert {tenant: sizes for tenant, *sizes in counted} == sums


@pytest.mark.smoke
def test_records_count_toward_the_quota(cloche: Cloche) -> None:
    keys = [make_key(cloche, name) for name in ("acme", "other")]
    with cloche.serve("--cold", "--storage-bytes=100000") as service:
        acme, other = (Caller(service, key) for key in keys)
        replies = [acme.request("POST", "/v1/runs", PADDED) for _ in range(6)]
        assert [reply.status for reply in replies] == [200] * 4 + [413] * 2
        assert "storage quota" in replies[-1].json()["error"]["message"]
        assert acme.request("POST", "/v1/files?name=a.txt", b"a" * 20_000).status == 413

        body = {**PADDED, "inputs": text_inputs({"a": "a"})}
        assert acme.request("POST", "/v1/runs", body).status == 413
        assert (stored_files(cloche), len(acme.request("GET", "/v1/runs").json()["runs"])) == (
            set(),
            4,
        )
        assert other.post("/v1/runs", PADDED)["outcome"] == "ok"
        assert_storage_adds_up(cloche)

        report(cloche, "gc", "--keep-content=0")
        assert acme.post("/v1/runs", PADDED)["outcome"] == "ok"
        assert_storage_adds_up(cloche)


def test_an_admitted_run_is_recorded_whole_past_the_quota(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--storage-bytes=5000") as service:
        result = service.run("seq 2000", language="shell", limits={"excerpt_bytes": 20_000})
        kept = service.request("GET", f"/v1/runs/{result['run_id']}").json()
        assert kept["stdout_excerpt"].split() == [str(n) for n in range(1, 2001)]
        assert service.request("POST", "/v1/runs", {"code": ""}).status == 413


def test_tasks_count_toward_the_quota(tmp_path: Path) -> None:
    with open_task_service(tmp_path / "state", "--cold") as task_service:
        cloche = task_service.service.cloche
        task_service.ask(RIGHT, WORDING)
    assert_storage_adds_up(cloche)

    ((used,),) = query(cloche, "SELECT bytes + record_bytes FROM storage")
    with open_task_service(tmp_path / "state", "--cold", f"--storage-bytes={used}") as task_service:
        reply = task_service.service.request("POST", "/v1/tasks", request())
        assert (reply.status, task_service.model.calls) == (413, [])
    for kind in ("content", "records"):
        report(cloche, "gc", f"--keep-{kind}=0")
        assert_storage_adds_up(cloche)


def test_a_run_only_key_deletes_only_what_it_stored(tmp_path: Path) -> None:
    def store(caller: Caller) -> list[str]:
        body = {"code": "echo a > output/a.txt", "language": "shell"}
        result = caller.post("/v1/runs", {**body, "inputs": text_inputs({"b": "b"})})
        kept = full.request("GET", f"/v1/runs/{result['run_id']}").json()
        session = caller.post("/v1/sessions", {})["session_id"]
        step = caller.post(f"/v1/sessions/{session}/runs", body)
        task_service.model.script(RIGHT, WORDING)
        task = caller.post("/v1/tasks", request())
        files = [caller.post("/v1/files?name=a.txt", b"a"), *kept["artifacts"], *kept["inputs"]]
        files += [*step["artifacts"], *task["inputs"], *task["artifacts"]]
        assert len(files) == 6
        return [f"/v1/files/{file['file_id']}" for file in files]

    def statuses(caller: Caller, method: str, paths: list[str]) -> set[int]:
        return {caller.request(method, path).status for path in paths}

    with open_task_service(tmp_path / "state", "--cold") as task_service:
        cloche, kinds = task_service.service.cloche, [(), ("--run-only",), ("--run-only",)]
        full, one, other = (
            Caller(task_service.service, make_key(cloche, "acme", *k)) for k in kinds
        )
        fulls, ones, others = store(full), store(one), store(other)
        report(cloche, "gc", "--keep-records=0")

        assert statuses(one, "DELETE", fulls + others) == {403}
        assert statuses(full, "GET", fulls + others) == {200}
        assert statuses(one, "DELETE", ones) == {204}
        assert statuses(full, "DELETE", fulls + others) == {204}
        assert stored_files(cloche) == set()


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["content", "records"])
def test_the_database_shrinks_while_runs_go_on(cloche: Cloche, kind: str) -> None:
    def keep_running() -> set[str]:
        outcomes = set()
        while not (outcomes and is_done.is_set()):
            outcomes.add(service.run("", language="shell")["outcome"])
            command = cloche.call("run", "--json", "--lang=shell", "-c", "")
            outcomes.add(json.loads(command.stdout)["outcome"])
        return outcomes

    database, is_done = cloche.state / "cloche.db", Event()
    with cloche.serve("--cold") as service, ThreadPoolExecutor(3) as pool:
        for _ in range(30):
            service.run("# " + "a" * 1_000_000, language="shell")
        report(cloche, "gc")
        assert database.stat().st_size > 30_000_000

        callers = [pool.submit(keep_running) for _ in range(3)]
        try:
            assert report(cloche, "gc", f"--keep-{kind}=0")
        finally:
            is_done.set()
        assert [caller.result() for caller in callers] == [{"ok"}] * 3
        report(cloche, "gc")
        assert database.stat().st_size < 10_000_000
    assert query(cloche, "PRAGMA integrity_check") == [("ok",)]
    assert report(cloche, "runs", "verify")["ok"]
    assert_storage_adds_up(cloche)
