"""GET /v1/tasks: its entries, pages and filters, and tasks that have expired or were cut short."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlencode

import pytest

from fake_model import QUESTION, RIGHT, SILENCE, WORDING, open_task_service, request
from harness import Cloche, Json, Service, wait_until
from openapi_schema import check_reply
from test_audit import tamper
from test_keys import Caller, make_key
from test_records import query, report, state_bytes
from test_upgrade import CASES, load_third_schema

FIELDS = "task_id status question verified_by user parent_task_id created_at finished_at usage"
DAY_MS = 86_400_000


def summary(task: Json) -> Json:
    return {name: task.get(name) for name in FIELDS.split()}


def page(caller: Caller | Service, **arguments: object) -> Json:
    reply = caller.request("GET", f"/v1/tasks?{urlencode(arguments)}")
    check_reply(reply, "GET", "/v1/tasks", 200)
    return reply.json()


@dataclass
class History:
    acme: Caller
    rival: Caller
    tasks: list[Json]  # acme's, oldest first
    rivals_task: Json

    def matching(self, **arguments: object) -> list[int]:
        ids = [task["task_id"] for task in self.tasks]
        return [ids.index(entry["task_id"]) for entry in page(self.acme, **arguments)["tasks"]]


@pytest.fixture(scope="module")
def history(tmp_path_factory: pytest.TempPathFactory) -> Iterator[History]:
    """Only the first is delivered. The others stop, since the model's script has run out."""
    with open_task_service(tmp_path_factory.mktemp("listing") / "state", "--cold") as task_service:
        service = task_service.service
        acme, rival = (Caller(service, make_key(service.cloche, name)) for name in ("a", "b"))
        task_service.model.script(RIGHT, WORDING)
        first = acme.post("/v1/tasks", request(user="ada"))
        rivals_task = rival.post("/v1/tasks", request(user="ada"))
        others = [
            acme.post("/v1/tasks", request(**fields))
            for fields in (
                {"user": "ada", "parent_task_id": first["task_id"], "question": 'And "李"?\n\\😀'},
                {"user": "bob", "question": "[1]"},
                {},
            )
        ]
        yield History(acme, rival, [first, *others], rivals_task)


def test_entries_are_summaries_of_the_tenants_own_tasks(history: History) -> None:
    assert (history.tasks[0]["status"], history.tasks[0]["verified_by"]) == ("delivered", "caller")
    expected = [summary(task) for task in reversed(history.tasks)]
    assert page(history.acme) == {"tasks": expected, "next_cursor": None}
    assert page(history.rival)["tasks"] == [summary(history.rivals_task)]
    assert page(history.rival, parent_task_id=history.tasks[0]["task_id"])["tasks"] == []
    assert page(history.rival, cursor=history.tasks[3]["task_id"])["tasks"] == []


def test_pages_follow_each_other(history: History) -> None:
    cursor = page(history.acme, limit=2)["next_cursor"]
    assert history.matching(limit=2) == [3, 2]
    assert history.matching(limit=2, cursor=cursor) == [1, 0]
    assert history.matching(cursor=cursor, status="stopped") == [1]
    assert page(history.acme, limit=2, cursor=cursor)["next_cursor"] is None


def test_filters(history: History) -> None:
    parent, times = history.tasks[0]["task_id"], [task["created_at"] for task in history.tasks]
    second = datetime.fromisoformat(times[1].replace("Z", "+00:00"))
    elsewhere = second.astimezone(timezone(timedelta(hours=8))).isoformat()
    for arguments, expected in [
        ({"user": "ada"}, [1, 0]),
        ({"user": ""}, [3]),
        ({"status": "stopped"}, [3, 2, 1]),
        ({"status": "running"}, []),
        ({"status": "stopped", "user": "ada"}, [1]),
        ({"parent_task_id": parent}, [1]),
        ({"parent_task_id": parent, "user": "bob"}, []),
        ({"created_after": times[1]}, [3, 2]),
        ({"created_before": times[1]}, [0]),
        ({"created_after": elsewhere, "created_before": times[3]}, [2]),
        ({"created_after": "2001-01-01"}, [3, 2, 1, 0]),
        ({"search": parent[:8].upper()}, [0]),
        ({"search": "BoB"}, [2]),
        ({"search": 'and "李'}, [1]),
        ({"search": "Delivered"}, [0]),
        ({"search": history.rivals_task["task_id"]}, []),
    ]:
        assert history.matching(**arguments) == expected, arguments


def test_a_bad_argument_is_named(history: History) -> None:
    for argument in [
        *("limit=0", "limit=1001", "limit=x", "cursor=x", "status=ok", "status=", "user=%00"),
        *("parent_task_id=1", "outcome=ok", "created_after=2026", "created_after=now"),
        *("created_after=", "created_before=2026-13-01", "created_before=2026-01-01T9"),
    ]:
        reply = history.acme.request("GET", f"/v1/tasks?{argument}")
        check_reply(reply, "GET", "/v1/tasks", 400)
        assert argument.partition("=")[0] in reply.json()["error"]["message"]


def test_a_task_is_listed_from_its_start_until_its_record_expires(tmp_path: Path) -> None:
    with ThreadPoolExecutor() as pool, open_task_service(tmp_path / "state", "--cold") as dying:
        dying.model.script(SILENCE)
        pool.submit(dying.service.request, "POST", "/v1/tasks", request())
        wait_until(lambda: dying.model.calls, "the model is called")
        (entry,) = page(dying.service, status="running")["tasks"]
        assert entry == summary(dying.record(entry["task_id"]))
        dying.service.process.kill()
        dying.service.process.wait()

    cloche, entry["status"] = dying.service.cloche, "interrupted"
    with cloche.serve("--cold", "--keep-content=1d", "--keep-records=3d") as service:
        assert page(service, status="interrupted")["tasks"] == [entry]
        assert page(service, search=QUESTION[:9])["tasks"] == [entry]
        assert QUESTION.encode() in state_bytes(cloche)

        tamper(cloche, f"UPDATE tasks SET finished_ms = finished_ms - 2 * {DAY_MS}")
        assert page(service)["tasks"] == [{**entry, "question": None}]
        assert page(service, search=QUESTION[:9])["tasks"] == []
        report(cloche, "gc")
        assert QUESTION.encode() not in state_bytes(cloche)
        assert page(service)["tasks"] == [{**entry, "question": None}]

        tamper(cloche, f"UPDATE tasks SET finished_ms = finished_ms - 2 * {DAY_MS}")
        assert page(service)["tasks"] == []
        report(cloche, "gc")
        assert query(cloche, "SELECT * FROM task_summaries") == []


def test_tasks_of_the_first_release_are_listed(cloche: Cloche) -> None:
    load_third_schema(cloche)
    earlier = json.loads((CASES / "third-schema" / "answers.json").read_text())
    (task,) = (was for path, was in earlier["records"].items() if path.startswith("/v1/tasks/"))
    columns = "id, tenant, user, owner, created_ms, status, document, facts"
    values = f"'{'0' * 32}', 'other', '', 0, 0, 'stopped', 'damaged', 'damaged'"
    query(cloche, f"INSERT INTO tasks ({columns}) VALUES ({values})")

    with cloche.serve("--cold") as service:
        assert page(Caller(service, earlier["key"]))["tasks"] == [summary(task)]
