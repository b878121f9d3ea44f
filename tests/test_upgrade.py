"""A state folder that the first schema's Cloche wrote."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from events import record
from harness import ROOT, Cloche
from test_audit import recomputed, tamper
from test_records import manage, query, report, state_bytes, stored_files

FIXTURE = ROOT / "tests" / "cases" / "first-schema"
AGE_MS = 3 * 365 * 86_400_000


@pytest.fixture
def old(cloche: Cloche) -> Cloche:
    """It is made older than any of the usual periods."""
    shutil.copytree(FIXTURE / "files", cloche.state / "files")
    with closing(sqlite3.connect(cloche.state / "cloche.db")) as database:
        database.executescript((FIXTURE / "cloche.sql").read_text())
    tamper(cloche, f"UPDATE files SET created_ms = created_ms - {AGE_MS}")
    for column in ("created_ms", "finished_ms"):
        tamper(cloche, f"UPDATE runs SET {column} = {column} - {AGE_MS}")
    assert query(cloche, "PRAGMA user_version") == [(1,)]
    return cloche


def test_opens_whole(old: Cloche) -> None:
    rows = query(old, "SELECT id, user, code, setup, result FROM runs")
    with old.serve("--cold") as service:
        kept = [record(service, run_id) for run_id, *_ in rows]
        for one, (run_id, user, code, setup, result) in zip(kept, rows, strict=True):
            written = {
                **json.loads(setup),
                **json.loads(result or "{}"),
                "user": user,
                "code": code,
            }
            assert {name: one[name] for name in written} == written
            assert code.splitlines()[0] in manage(old, "runs", "show", run_id).stdout
        assert [one["outcome"] for one in kept] == ["ok", "code_error", "ok", "interrupted"]

        (artifact,) = kept[0]["artifacts"]
        assert service.download(artifact) == b"FROM THE FIRST SCHEMA\n"
        again = {"language": "shell", "inputs": [{"name": "a", "file_id": artifact["file_id"]}]}
        assert "FIRST" in service.run("cat input/a", user="ada", **again)["stdout_excerpt"]
        reply = service.request("POST", "/v1/runs", {"code": "", "user": "eve", **again})
        assert "for this user" in reply.json()["error"]["message"]


def test_is_chained_and_goes_on(old: Cloche) -> None:
    first = report(old, "runs", "verify")
    assert (first["records"], first["head"]) == (4, recomputed(old)[-1][2])
    greeting = report(old, "runs", "list")["runs"][1]["run_id"]
    replay = json.loads(old.call("runs", "replay", greeting, "--json").stdout)
    assert replay["result"]["stdout_excerpt"] == "hello world\n"
    assert {one["field"] for one in replay["differences"]} <= {"environment"}
    assert report(old, "runs", "verify", "--head", first["head"])["records"] == 5


def test_periods_count_from_the_upgrade(old: Cloche) -> None:
    assert not any(report(old, "gc").values())
    assert len(stored_files(old)) == 1
    assert b"an old mistake" in state_bytes(old)

    tamper(old, "UPDATE retention SET since_ms = since_ms - 31 * 86400000")
    swept = report(old, "gc")
    assert (swept["files"], swept["contents"], swept["records"]) == (1, 3, 0)
    for text in (b"an old mistake", b"FIRST SCHEMA", b"hello world"):
        assert text not in state_bytes(old)
    assert report(old, "runs", "verify")["expired"] == 3
    (failure,) = report(old, "runs", "list", "--outcome=code_error")["runs"]
    assert (failure["exit_code"], failure["content_expired"]) == (1, True)
