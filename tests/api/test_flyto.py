"""flyto-core's three sandbox modules: POST /v1/execute and GET /v1/modules."""

import json
import sqlite3
from contextlib import closing

import pytest

from events import record
from harness import Cloche, Json, Service

pytestmark = pytest.mark.ways("warm", "cold")

PYTHON, JS, SHELL = "sandbox.execute_python", "sandbox.execute_js", "sandbox.execute_shell"
SOURCE = {PYTHON: "code", JS: "code", SHELL: "command"}
PARAMETERS = {
    PYTHON: {"code", "timeout", "allowed_modules", "env"},
    JS: {"code", "timeout"},
    SHELL: {"command", "timeout", "working_dir", "env"},
}
ENDLESS = {PYTHON: "while True: pass", JS: "for (;;);", SHELL: "sleep 600"}


def send(service: Service, body: Json) -> Json:
    """Its clients always send a key, which a service that has none must ignore."""
    reply = service.request("POST", "/v1/execute", body, {"Authorization": "Bearer made-up"})
    assert reply.status == 200, reply.body
    answer = reply.json()
    assert answer["duration_ms"] >= 0
    return answer


def execute(service: Service, module: str, code: str, **params: object) -> tuple[int, str, str]:
    answer = send(service, {"module_id": module, "params": {SOURCE[module]: code, **params}})
    assert (answer["ok"], answer["error"]) == (True, None)
    assert answer["data"]["ok"] is True
    data = answer["data"]["data"]
    return data["exit_code"], data["stdout"], data["stderr"]


def refusal(service: Service, body: Json) -> str:
    answer = send(service, body)
    assert (answer["ok"], answer["data"], type(answer["error"])) == (False, None, str)
    return answer["error"]


def run_ids(service: Service) -> set[str]:
    with closing(sqlite3.connect(service.cloche.state / "cloche.db")) as database:
        return {run_id for (run_id,) in database.execute("SELECT id FROM runs")}


def audited(service: Service, module: str, code: str, **params: object) -> Json:
    before = run_ids(service)
    execute(service, module, code, **params)
    (run_id,) = run_ids(service) - before
    return record(service, run_id)


@pytest.mark.smoke
def test_reply_is_nested_twice(service: Service) -> None:
    code = "import time; time.sleep(0.05); print('héllo')"
    answer = send(service, {"module_id": PYTHON, "params": {"code": code}, "context": {}})
    assert answer.pop("duration_ms") >= 50
    assert answer["data"]["data"].pop("execution_time_ms") >= 50
    data = {"stdout": "héllo\n", "stderr": "", "exit_code": 0}
    assert answer == {"ok": True, "data": {"ok": True, "data": data}, "error": None}


@pytest.mark.parametrize("status", [0, 3, 137])
@pytest.mark.parametrize(
    ("module", "code"),
    [
        (PYTHON, "import sys; print('out'); print('err', file=sys.stderr); sys.exit(%d)"),
        (JS, "console.log('out'); console.error('err'); process.exitCode = %d"),
        (SHELL, "echo out; echo err >&2; exit %d"),
    ],
)
def test_ok_whatever_the_exit(service: Service, module: str, code: str, status: int) -> None:
    assert execute(service, module, code % status) == (status, "out\n", "err\n")


@pytest.mark.parametrize(
    ("module", "code", "status", "error"),
    [
        (PYTHON, "1 / 0", 1, "ZeroDivisionError"),
        (PYTHON, "x = = 1", 1, "SyntaxError"),
        (PYTHON, "import no_such", 1, "ModuleNotFoundError"),
        (JS, "null.x", 1, "TypeError"),
        (SHELL, "no_such", 127, "not found"),
        (SHELL, "echo DATA_ERROR: no rows >&2; exit 2", 2, "DATA_ERROR"),
    ],
)
def test_ok_after_a_mistake(warm: Service, module: str, code: str, status: int, error: str) -> None:
    exit_code, _, stderr = execute(warm, module, code)
    assert exit_code == status
    assert error in stderr


@pytest.mark.parametrize("signal", [9, 11, 15])
@pytest.mark.parametrize(
    ("module", "code"),
    [
        (PYTHON, "import os; print('so far'); os.kill(os.getpid(), %d)"),
        (JS, "console.log('so far'); process.kill(process.pid, %d); setTimeout(() => {}, 9000)"),
        (SHELL, "echo so far; kill -%d $$"),
    ],
)
def test_signal_is_a_negative_exit_code(
    service: Service, module: str, code: str, signal: int
) -> None:
    assert execute(service, module, code % signal)[:2] == (-signal, "so far\n")


@pytest.mark.parametrize("module", SOURCE)
@pytest.mark.parametrize("code", ["", " \n\t", None, 7])
def test_blank_code_is_refused(warm: Service, module: str, code: object) -> None:
    body = {"module_id": module, "params": {SOURCE[module]: code}}
    assert SOURCE[module] in refusal(warm, body)


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ({"module_id": "sandbox.execute_ruby", "params": {"code": "1"}}, "sandbox.execute_ruby"),
        ({"params": {"code": "1"}}, "module"),
        ({"module_id": PYTHON}, "code"),
        ({"module_id": SHELL, "params": {"code": "true"}}, "command"),
        ({"module_id": SHELL, "params": {"command": "true", "timeout": "soon"}}, "timeout"),
        ({"module_id": SHELL, "params": {"command": "true", "timeout": 86_400}}, "wall_ms"),
        ({"module_id": SHELL, "params": {"command": "true", "env": ["A"]}}, "env"),
        ({"module_id": SHELL, "params": {"command": "true", "working_dir": "/no/way"}}, "/no/way"),
    ],
)
def test_bad_request_is_a_200_that_says_why(service: Service, body: Json, word: str) -> None:
    assert word in refusal(service, body)


@pytest.mark.parametrize(
    ("folder", "expected"), [("/tmp", "/tmp"), ("", "/workspace"), (None, "/workspace")]
)
def test_working_dir(service: Service, folder: str | None, expected: str) -> None:
    done = execute(service, SHELL, "echo a > made; pwd; cat made", working_dir=folder)
    assert done == (0, f"{expected}\na\n", "")


def test_host_folder_is_no_working_dir(warm: Service) -> None:
    folder = str(warm.cloche.state.parent)
    params = {"command": "ls", "working_dir": folder}
    assert folder in refusal(warm, {"module_id": SHELL, "params": params})


@pytest.mark.waits
@pytest.mark.parametrize(
    ("module", "timeout", "subject"),
    [(PYTHON, 1, "Execution"), (JS, "1", "Execution"), (SHELL, 1, "Command")],
)
def test_timeout(warm: Service, module: str, timeout: object, subject: str) -> None:
    exit_code, _, stderr = execute(warm, module, ENDLESS[module], timeout=timeout)
    assert exit_code == -1
    assert stderr.endswith(f"{subject} timed out after 1 seconds")


def test_timeout_keeps_both_streams(cold: Service) -> None:
    done = execute(cold, SHELL, "echo out; echo err >&2; sleep 600", timeout=1)
    assert done == (-1, "out\n", "err\nCommand timed out after 1 seconds")


@pytest.mark.parametrize(
    ("params", "wall_ms"),
    [({}, 10_000), ({"timeout": 45}, 45_000), ({"timeout": "45"}, 45_000)],
)
def test_timeout_in_force(warm: Service, params: Json, wall_ms: int) -> None:
    assert audited(warm, SHELL, "true", **params)["limits"]["wall_ms"] == wall_ms


@pytest.mark.parametrize(
    ("module", "language"), [(PYTHON, "python"), (JS, "javascript"), (SHELL, "shell")]
)
def test_every_run_is_audited(warm: Service, module: str, language: str) -> None:
    kept = audited(warm, module, "no_such")
    assert (kept["language"], kept["code"], kept["outcome"]) == (language, "no_such", "code_error")


def test_streams_are_whole(service: Service) -> None:
    lines = "".join(f"{n}\n" for n in range(1, 50_001))
    assert execute(service, SHELL, "seq 50000; seq 50000 >&2") == (0, lines, lines)


def as_variables(service: Service, values: list) -> list[str]:
    env = {f"V{n}": value for n, value in enumerate(values)}
    code = f"import json, os; print(json.dumps([os.environ[name] for name in {list(env)}]))"
    return json.loads(execute(service, PYTHON, code, env=env)[1])


@pytest.mark.parametrize(
    "values",
    [
        ["text", "", "é '\"\n", True, False, None],
        [0, 1, -7, 2**53 + 1, 2**63 - 1],
        [1.0, -0.0, 0.1, 0.1 + 0.2, 1 / 3, 100.0, 0.0001],
    ],
    ids=["words", "integers", "floats"],
)
def test_env_is_spelled_as_python_would(service: Service, values: list) -> None:
    assert as_variables(service, values) == [str(value) for value in values]


def test_env_has_lists_and_objects_as_json(service: Service) -> None:
    values = [[], [1, "é'\"\n", None, True, 0.1 + 0.2, 1.5e300], {"b": 1, "a": {"c": [False]}}]
    assert [json.loads(text) for text in as_variables(service, values)] == values


def test_env_is_merged_over_a_scrubbed_one(cloche: Cloche) -> None:
    cloche.env = {"OPERATORS_OWN": "private"}
    listings = {PYTHON: "import os; os.system('env')", SHELL: "env"}
    with cloche.serve() as service:
        for module, code in listings.items():
            stdout = execute(service, module, code, env={"N": 1, "LANG": "C"})[1]
            seen = dict(line.split("=", 1) for line in stdout.splitlines())
            assert (seen["N"], seen["LANG"]) == ("1", "C")
            assert {"PATH", "HOME"} <= seen.keys()
            assert "OPERATORS_OWN" not in seen
        code = "console.log(process.env.OPERATORS_OWN, process.env.N)"
        assert execute(service, JS, code)[1] == "undefined undefined\n"


def test_allowing_pandas_is_enough_and_lines_are_kept(service: Service) -> None:
    code = "import pandas as pd\nprint(pd.Series([1, 2]).sum())\n\nimport os"
    exit_code, stdout, stderr = execute(service, PYTHON, code, allowed_modules=["pandas"])
    assert (exit_code, stdout) == (1, "3\n")
    assert 'main.py", line 4' in stderr
    assert stderr.splitlines()[-1] == "ImportError: Module not allowed: os"


@pytest.mark.parametrize("allowed", [[], None, ["xml"]])
def test_import_that_is_allowed(warm: Service, allowed: list | None) -> None:
    code = "import xml.dom.minidom; print('in')"
    assert execute(warm, PYTHON, code, allowed_modules=allowed) == (0, "in\n", "")


def test_list_of_modules(warm: Service) -> None:
    everything = warm.request("GET", "/v1/modules")
    one = warm.request("GET", "/v1/modules?category=sandbox")
    assert (everything.status, one.status) == (200, 200)
    assert [category["category"] for category in everything.json()["categories"]] == ["sandbox"]
    assert [module for module in SOURCE if module.encode() not in everything.body] == []
    assert sorted(module["module_id"] for module in one.json()["modules"]) == sorted(SOURCE)


@pytest.mark.parametrize("module", SOURCE)
def test_module_is_described(warm: Service, module: str) -> None:
    reply = warm.request("GET", f"/v1/modules/{module}")
    detail = reply.json()
    schema = detail["params_schema"]
    assert (reply.status, detail["module_id"]) == (200, module)
    assert PARAMETERS[module] <= schema.keys()
    assert [name for name in schema if schema[name]["required"]] == [SOURCE[module]]
    assert schema["timeout"]["default"] == 10
    assert detail["output_schema"].keys() == {"stdout", "stderr", "exit_code", "execution_time_ms"}

    example = {"module_id": module, "params": detail["examples"][0]["params"]}
    assert send(warm, example)["data"]["data"]["exit_code"] == 0


@pytest.mark.parametrize("path", ["/v1/modules/browser.click", "/v1/modules?category=browser"])
def test_what_is_not_offered_is_a_404(warm: Service, path: str) -> None:
    reply = warm.request("GET", path)
    assert reply.status == 404
    assert "browser" in reply.json()["error"]
