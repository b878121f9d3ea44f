"""The three periods, for runs and tasks, and that what has expired is gone from the disk."""

import os
import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from events import hold, record
from harness import Cloche, Json, Service, text_inputs, wait_until
from model import ORDERS, QUESTION, RIGHT, WORDING, Desk, open_desk, request
from test_audit import sha256, tamper
from test_records import manage, query, report, state_bytes, stored_files

CODE = """# mark-of-code
open('output/a.txt', 'w').write('mark-of-' + 'artifact')
print('mark-of-' + 'stdout')
raise ValueError('mark-of-' + 'error')
"""
MARKS = {
    "files": {"mark-of-artifact", "mark-of-input", "mark-of-upload", ORDERS},
    "content": {
        *(f"mark-of-{what}" for what in ("code", "stdout", "error", "argument", "stdin")),
        *(QUESTION, WORDING),
    },
    "records": {"mark-of-label", sha256(CODE)},
}
EVERYTHING = set().union(*MARKS.values())
# A record takes its content with it.
GONE = {**MARKS, "records": MARKS["records"] | MARKS["content"]}


def marks_in(cloche: Cloche) -> set[str]:
    while True:
        try:
            data = state_bytes(cloche)
        except FileNotFoundError:  # the service has just removed one
            continue
        return {mark for mark in EVERYTHING if mark.encode() in data}


def leave_marks(desk: Desk) -> tuple[Json, Json]:
    headers = {"Content-Type": "application/octet-stream"}
    reply = desk.service.request("POST", "/v1/files?name=u.txt", b"mark-of-upload", headers)
    assert reply.status == 201 or b"keep-files is 0" in reply.body
    fields = {"args": ["mark-of-argument"], "stdin": "mark-of-stdin", "task_id": "mark-of-label"}
    result = desk.service.run(CODE, inputs=text_inputs({"in.txt": "mark-of-input"}), **fields)
    assert result["stdout_excerpt"] == "mark-of-stdout\n"
    desk.model.script(RIGHT, WORDING)
    task = desk.service.request("POST", "/v1/tasks", request()).json()
    assert (task["status"], task["answer"]) == ("delivered", WORDING)
    return result, task


def assert_expired(service: Service, kind: str, result: Json, task: Json) -> None:
    for artifact in (*result["artifacts"], *task["artifacts"], *task["inputs"]):
        status = service.request("GET", f"/v1/files/{artifact['file_id']}").status
        assert status == (404 if kind == "files" else 200)
    assert (stored_files(service.cloche) == set()) == (kind == "files")

    paths = (f"/v1/runs/{result['run_id']}", f"/v1/tasks/{task['task_id']}")
    replies = [service.request("GET", path) for path in paths]
    assert [reply.status for reply in replies] == [404 if kind == "records" else 200] * 2
    if kind != "records":
        run, asked = (reply.json() for reply in replies)
        assert run["content_expired"] == asked["content_expired"] == (kind == "content")
        assert (run["outcome"], run["code_sha256"]) == ("code_error", sha256(CODE))
        assert run["inputs"][0]["sha256"] == sha256("mark-of-input")
        assert (run["artifacts"], asked["status"]) == (result["artifacts"], "delivered")
    assert report(service.cloche, "runs", "verify")["ok"]


@pytest.mark.parametrize("period", ["0", "1s"])
@pytest.mark.parametrize("kind", MARKS)
def test_service_expires_by_itself(tmp_path: Path, kind: str, period: str) -> None:
    with open_desk(tmp_path / "state", "--cold", f"--keep-{kind}={period}") as desk:
        cloche = desk.service.cloche
        result, task = leave_marks(desk)
        if (kind, period) == ("content", "0"):
            assert not marks_in(cloche) & GONE[kind], "it is never written"
        wait_until(lambda: not marks_in(cloche) & GONE[kind], f"the {kind} have expired")
        wait_until(lambda: kind != "files" or not stored_files(cloche), "the last file has gone")
        assert marks_in(cloche) == EVERYTHING - GONE[kind]
        assert_expired(desk.service, kind, result, task)
    assert not list((cloche.state / "pending").iterdir())


@pytest.mark.parametrize("kind", MARKS)
def test_gc_expires_beside_a_running_service(tmp_path: Path, kind: str) -> None:
    with open_desk(tmp_path / "state", "--cold") as desk:
        cloche = desk.service.cloche
        result, task = leave_marks(desk)
        assert not any(report(cloche, "gc").values())
        assert marks_in(cloche) == EVERYTHING

        swept = report(cloche, "gc", f"--keep-{kind}=0")
        counts = {"files": ("files", 5), "content": ("contents", 3), "records": ("records", 3)}
        assert swept[counts[kind][0]] == counts[kind][1]
        assert marks_in(cloche) == EVERYTHING - GONE[kind]
        assert_expired(desk.service, kind, result, task)


def age(cloche: Cloche, days: int) -> None:
    """This breaks the chain, as any change of a time does."""
    for table, column in [("retention", "since"), ("files", "created"), ("runs", "finished")]:
        query(cloche, f"UPDATE {table} SET {column}_ms = {column}_ms - {days} * 86400000")


def swept(cloche: Cloche, *flags: str) -> set[str]:
    return {name for name, count in report(cloche, "gc", *flags).items() if count} - {"file_bytes"}


def test_usual_periods(cloche: Cloche) -> None:
    assert cloche.call("run", "--lang=shell", "-c", "echo a > a.txt").returncode == 0
    for days, kind in [(6, "files"), (22, "contents"), (334, "records")]:
        age(cloche, days)
        assert swept(cloche) == set()
        age(cloche, 1)
        assert swept(cloche) == {kind}


def test_gc_follows_the_last_service(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--keep-files=100d", "--keep-content=2d") as service:
        service.run("echo a > output/a.txt", language="shell")
    age(cloche, 10)
    assert swept(cloche, "--keep-content=20d") == set()
    assert swept(cloche) == {"contents"}, "a flag of gc holds only once"
    assert len(stored_files(cloche)) == 1
    with cloche.serve("--cold"):
        pass
    report(cloche, "gc")
    assert stored_files(cloche) == set()


def test_service_that_fails_to_start_changes_no_period(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--keep-files=100d", "--keep-content=100d") as service:
        service.run("echo a > output/a.txt", language="shell")
        assert cloche.call("serve", "--listen", f"127.0.0.1:{service.port}").returncode == 125
    age(cloche, 50)
    assert swept(cloche) == set()


@pytest.mark.parametrize("period", ["forever", "100y", "400000000y"])
def test_huge_period_removes_nothing(cloche: Cloche, period: str) -> None:
    assert cloche.call("run", "--lang=shell", "-c", "echo a > a.txt").returncode == 0
    manage(cloche, "gc", *(f"--keep-{kind}={period}" for kind in MARKS))
    assert len(stored_files(cloche)) == 1
    assert query(cloche, "SELECT code FROM runs") == [("echo a > a.txt",)]


def test_run_in_flight_does_not_expire(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service, hold(service, inputs=text_inputs({"a": "a"})) as held:
        assert swept(cloche, "--keep-content=0", "--keep-records=0") == set()
        assert "sleep" in record(service, held.run_id)["code"]


def test_no_trace_among_the_records_that_stay(cloche: Cloche) -> None:
    """Rows of many sizes grow when they end, and so SQLite moves them between its pages."""
    count = 3000 if os.environ.get("CLOCHE_LONG") else 250

    def run(number: int) -> None:
        dice = random.Random(number)
        mark = f"<mark {number}>"
        code = f"printf '{mark}%.0s' $(seq {dice.choice([1, 9, 60, 900])}) #"
        service.run(code + mark * dice.choice([1, 9, 60, 400]), language="shell")

    def marked() -> set[int]:
        return {int(number) for number in re.findall(rb"<mark (\d+)>", state_bytes(cloche))}

    with cloche.serve("--cold") as service, ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(count)))
    assert marked() == set(range(count))
    tamper(cloche, "UPDATE retention SET since_ms = 0")
    for position in range(count // 5, count + 1, count // 5):
        earlier = f"finished_ms = created_ms - 2 * 86400000 WHERE position <= {position}"
        tamper(cloche, f"UPDATE runs SET {earlier}")
        assert report(cloche, "gc", "--keep-content=1d")["contents"] == count // 5
        kept = query(cloche, "SELECT code FROM runs WHERE code IS NOT NULL")
        assert marked() == {int(re.search(r"\d+", code)[0]) for (code,) in kept}
    assert marked() == set()


def test_gc_says_when_a_reader_keeps_the_log(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:
        service.run("# mark-of-code", language="shell")
        with closing(sqlite3.connect(cloche.state / "cloche.db")) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM runs").fetchall()
            assert "busy" in manage(cloche, "gc", "--keep-content=0").stderr
        assert manage(cloche, "gc").stderr == ""
        assert marks_in(cloche) == set()


def test_gc_removes_a_stray_file(cloche: Cloche) -> None:
    assert cloche.call("run", "--lang=shell", "-c", "echo a > a.txt").returncode == 0
    kept = stored_files(cloche)
    (cloche.state / "files" / ("a" * 32)).write_text("stray")
    assert "1 leftover" in manage(cloche, "gc").stdout
    assert stored_files(cloche) == kept
