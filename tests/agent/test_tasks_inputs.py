"""A task's inputs that come by `file_id` or by `url`, and how long they are kept."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from events import record
from fake_internet import GREETING, InnerService, Internet
from fake_internet import internet as internet
from fake_internet import net as net
from fake_model import (
    ORDERS,
    RIGHT,
    WORDING,
    Model,
    TaskService,
    fenced,
    open_task_service,
    request,
)
from harness import Json, wait_until
from test_records import state_bytes, stored_files, upload
from test_recovery import markers

COPY = fenced("import shutil; shutil.copy('input/t.csv', 'output/copy.txt')")
FETCHING = {"network": {"allow": ["site.test"]}, "expect": {"artifacts": [{"name": "copy.txt"}]}}


def post(task_service: TaskService, **fields: object) -> Json:
    reply = task_service.service.request("POST", "/v1/tasks", request(**fields))
    assert reply.status == 200, reply.body
    return reply.json()


def test_upload_is_used_without_a_copy_and_inherited(tmp_path: Path) -> None:
    with open_task_service(tmp_path / "state", "--cold") as task_service:
        file = upload(task_service.service, "any.csv", ORDERS.encode())
        inputs = [{"name": "orders.csv", "file_id": file["file_id"]}]
        task = task_service.ask(RIGHT, WORDING, inputs=inputs)
        assert (task["status"], task["inputs"][0]["sha256"]) == ("delivered", file["sha256"])
        assert stored_files(task_service.service.cloche) == {
            file["file_id"],
            task["artifacts"][0]["file_id"],
        }

        follow_up = {"inputs": None, "parent_task_id": task["task_id"]}
        assert (
            task_service.ask(RIGHT, WORDING, **follow_up)["inputs"][0]["file_id"] == file["file_id"]
        )

        task_service.service.request("DELETE", f"/v1/files/{file['file_id']}")
        for fields in (follow_up, {"inputs": inputs}):
            reply = task_service.service.request("POST", "/v1/tasks", request(**fields))
            assert (reply.status, b"orders.csv" in reply.body) == (404, True), reply.body


@contextmanager
def inner_task_service(net: Internet, *flags: str) -> Iterator[TaskService]:
    """The model listens in the namespace of the test's own internet."""
    model = Model()
    model.socket.close()
    model.socket = net.socket(socket.AF_INET)
    model.server_bind()
    model.server_activate()
    inner = net.cloche()
    knowing = model.cloche(inner.state)
    cloche = replace(knowing, prefix=inner.prefix)
    with model, InnerService(net, cloche, "--cold", "--allow-host=site.test", *flags) as service:
        yield TaskService(service, model)


@pytest.mark.parametrize("period", ["7d", "0"])
def test_url_is_fetched_once_for_all_rounds(net: Internet, period: str) -> None:
    with inner_task_service(net, f"--keep-files={period}") as task_service:
        cloche = task_service.service.cloche
        task_service.model.script(fenced("1 / 0"), COPY, "Copied.")
        inputs = [{"name": "t.csv", "url": "http://site.test/t.csv?token=a7c41e90b3"}]
        task = post(task_service, inputs=inputs, **FETCHING)
        assert (task["status"], len(task["rounds"]), len(net.visits)) == ("delivered", 2, 1), task
        assert task["artifacts"][0]["sha256"] == task["inputs"][0]["sha256"]
        assert b"a7c41e90b3" not in state_bytes(cloche) + task_service.model.sent.encode()

        runs = task_service.service.request("GET", f"/v1/runs?task_id={task['task_id']}").json()[
            "runs"
        ]
        fetching = record(task_service.service, runs[-1]["run_id"])
        assert [entry["host"] for entry in fetching["connections"]] == ["site.test"]
        wait_until(lambda: len(markers(cloche)) == 1, "the task has been cleared away")
        if period == "0":
            assert stored_files(cloche) == set()
        else:
            assert task_service.service.download(task["inputs"][0]) == GREETING.encode()


def test_url_that_fails_asks_the_user_and_leaves_nothing(net: Internet) -> None:
    with inner_task_service(net) as task_service:
        for path in ("status?404", "cut"):
            inputs = [{"name": "t.csv", "url": f"http://site.test/{path}"}]
            task = post(task_service, inputs=inputs, **FETCHING)
            assert (task["status"], "t.csv" in task["answer"]) == ("needs_input", True)
        assert task_service.model.calls == []
        assert (
            stored_files(task_service.service.cloche),
            len(markers(task_service.service.cloche)),
        ) == (set(), 1)
