"""Ways in which a task might lose its checks, or pass on what it should keep."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from fake_model import ORDERS, RIGHT, WORDING, Desk, open_desk
from harness import text_inputs

BLANK_AMOUNT = text_inputs({"orders.csv": ORDERS.replace("80.00", "")})
TOTAL = "SELECT sum(amount) FROM input.orders"


@pytest.fixture(scope="module")
def desk(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Desk]:
    with open_desk(tmp_path_factory.mktemp("loopholes") / "state") as desk:
        yield desk


def proposal(actual: str, **query: object) -> str:
    artifacts = [{"name": "result.csv", "columns": ["total"]}]
    queries = [{"actual": actual, "expected": TOTAL, **query}]
    return json.dumps({"artifacts": artifacts, "queries": queries})


def test_a_mended_file_meets_the_same_checks(desk: Desk) -> None:
    parent = desk.ask(inputs=BLANK_AMOUNT)
    assert parent["status"] == "needs_input"
    task = desk.ask(RIGHT, WORDING, parent_task_id=parent["task_id"], expect=None)
    assert (task["status"], task["verified_by"]) == ("delivered", "caller")


def test_the_models_check_must_read_the_result(desk: Desk) -> None:
    empty = proposal("SELECT 450 AS output")
    task = desk.ask(empty, empty, "print(999)", "It is 999.", expect=None)
    assert (task["status"], task["verified_by"]) == ("delivered", "none")


def test_the_model_does_not_skip_blanks_unasked(desk: Desk) -> None:
    lenient = proposal("SELECT total FROM output.result", skip_blanks=True)
    assert desk.ask(lenient, inputs=BLANK_AMOUNT, expect=None)["status"] == "needs_input"


def test_a_row_of_people_is_not_sent_as_a_header(desk: Desk) -> None:
    people = text_inputs({"people.csv": "Ann Lee,ann@example.com\nBo Wu,bo@example.com\n"})
    task = desk.ask(inputs=people, expect=None)
    assert (task["status"], task["model_calls"]) == ("needs_input", [])
    assert "header_line" in task["answer"]


def test_a_passed_variable_is_not_in_the_record(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WAREHOUSE", "tangerine-marmalade")
    code = "import os; print(os.environ['WAREHOUSE'])"
    with open_desk(tmp_path / "state", "--pass-env", "WAREHOUSE") as desk:
        desk.model.script(code, "It is {{1}}.")
        task = desk.service.request("POST", "/v1/tasks", {"question": "Which?"}).json()
        assert task["answer"] == "It is tangerine-marmalade."
        assert "marmalade" not in json.dumps(desk.record(task["task_id"]))
