"""Keeps openapi.yaml true to the product."""

from __future__ import annotations

import json
import re
import socket
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError

from events import sleeping_run
from fake_model import (
    EXPECT,
    FORGETFUL,
    PROPOSAL,
    RIGHT,
    SILENCE,
    Model,
    no_model,
    request,
    ruling,
    tool_call,
)
from harness import Cloche, Json, Reply, Service, wait_until
from manual_pages import first_block, manage, read
from openapi_schema import SCHEMAS, SPEC, call, check_reply, example_for, named, validate

RUNNING_ROUTES = ("/v1/runs", "/execute", "/v1/execute")
UNKNOWN_ID = "0" * 32


def events_of(reply: Reply) -> list[tuple[str, Json]]:
    events = re.findall(r"event: (\w+)\ndata: (.+)\n\n", reply.body.decode())
    return [(name, json.loads(data)) for name, data in events]


def routes_in(source: str) -> list[tuple[str, str]]:
    return re.findall(r'\{ "([A-Z]+)", "(/[^"]*)", ', read(source))


def test_the_schemas_are_well_formed() -> None:
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)
    for kind, name in re.findall(r"#/components/(\w+)/(\w+)", read("openapi.yaml")):
        assert name in SPEC["components"][kind]


@pytest.mark.smoke
def test_the_specification_has_every_route() -> None:
    served = [*routes_in("src/api/routes.c"), *routes_in("src/api/compat/librechat/routes.c")]
    described = {
        (
            method.upper(),
            route.replace("{id}", "ID").replace("{name}", "NAME").replace("{path}", "REST"),
        )
        for route, item in SPEC["paths"].items()
        for method in item.keys() - {"parameters"}
    }
    assert described == {*served, *routes_in("src/api/compat/open_terminal/routes.c")}
    manual = read("docs/api.md").replace("/PATH", "/REST").replace("/PID", "/NAME")
    manual += re.sub(r"`([A-Z]+) /", r"`\1 /librechat/v1/", read("docs/integrations/librechat.md"))
    manual = manual.replace("/SESSION", "/ID").replace("/FILE", "/NAME")
    assert all(f"`{method} {route}`" in manual for method, route in served)


def test_the_service_serves_the_specification(warm: Service) -> None:
    assert warm.request("GET", "/openapi.yaml").body.decode() == read("openapi.yaml")


def test_the_sample_result_fits_and_a_stray_field_does_not() -> None:
    result = json.loads(first_block("docs/api.md", "json"))
    validate(result, named("RunResult"))
    result["isolation"]["stray"] = 1
    with pytest.raises(ValidationError):
        validate(result, named("RunResult"))


REQUESTS = {
    "example": (example_for("/v1/runs"), "artifacts"),
    "every_field": (
        {
            "code": "console.log(process.env.NAME)",
            "language": "javascript",
            "inputs": [{"name": "a/b.bin", "base64": "AAE="}],
            "stdin": "text",
            "args": ["one"],
            "env": {"NAME": "value"},
            "limits": {"excerpt_bytes": 2, "cpu_ms": None},
            "layout": "flat",
            "environment": "default",
            "network": {"allow": []},
            "allowed_modules": ["fs"],
            "working_dir": "/tmp",
            "user": "someone",
            "task_id": "7",
            "stream": False,
        },
        "truncated",
    ),
    "nulls": ({**dict.fromkeys(SCHEMAS["RunRequest"]["properties"]), "code": ""}, "isolation"),
    "exception": ({"code": "{}['amount']"}, "error"),
    "timeout": ({"code": "while True: pass", "limits": {"wall_ms": 50}}, "signal"),
    "rejection": ({"code": "open('output/.hidden', 'w')"}, "rejected_artifacts"),
    "denial": ({"code": "open('input/new', 'w')"}, "security_events"),
    "checks": ({"code": FORGETFUL, "inputs": request()["inputs"], "expect": EXPECT}, "checks"),
    "chart": ({"code": first_block("docs/charts.md", "python")}, "displays"),
}


@pytest.mark.smoke
@pytest.mark.parametrize(("body", "filled"), REQUESTS.values(), ids=REQUESTS)
def test_results_and_records_fit(warm: Service, body: Json, filled: str) -> None:
    validate(body, named("RunRequest"))
    result = call(warm, "POST", "/v1/runs", 200, body=body)
    assert result[filled]
    call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])


def test_files_and_lists_fit(warm: Service) -> None:
    reply = warm.request("POST", "/v1/files?name=orders.csv", b"a\n1\n")
    file_id = check_reply(reply, "POST", "/v1/files", 201)["file_id"]
    body = json.loads(first_block("docs/files.md", "json"))
    call(warm, "POST", "/v1/runs", 404, body=body)
    body["inputs"][0]["file_id"] = file_id
    validate(body, named("RunRequest"))
    assert call(warm, "POST", "/v1/runs", 200, body=body)["outcome"] == "ok"
    assert call(warm, "GET", "/v1/runs", 200)["runs"]

    reply = warm.request("GET", f"/v1/files/{file_id}", headers={"Range": "bytes=9-"})
    check_reply(reply, "GET", "/v1/files/{id}", 416)
    check_reply(warm.request("POST", "/v1/files?name=a.png", b"text"), "POST", "/v1/files", 415)
    call(warm, "POST", "/v1/files", 400)


def test_replies_to_keys_fit(cloche: Cloche) -> None:
    key = {"X-API-Key": manage(cloche, "keys", "create", "acme", "--run-only").strip()}
    with cloche.serve("--cold") as service:
        for route, item in SPEC["paths"].items():
            for method in item.keys() - {"parameters"}:
                if item[method].get("security") != []:
                    call(service, method.upper(), route, 401, UNKNOWN_ID)
        check_reply(service.request("GET", "/v1/runs", headers=key), "GET", "/v1/runs", 403)
        with sleeping_run(service, key) as run_id:
            reply = service.request("POST", f"/v1/runs/{run_id}/cancel", headers=key)
            check_reply(reply, "POST", "/v1/runs/{id}/cancel", 200)


def test_expired_records_fit(tmp_path: Path) -> None:
    with Model() as model:
        model.script(RIGHT, "250.00")
        with model.cloche(tmp_path / "state").serve("--cold", "--keep-content", 0) as service:
            task = call(service, "POST", "/v1/tasks", 200, body=request())
            run_id = task["rounds"][0]["result"]["run_id"]
            assert call(service, "GET", "/v1/tasks/{id}", 200, task["task_id"])["content_expired"]
            assert call(service, "GET", "/v1/runs/{id}", 200, run_id)["content_expired"]


def test_connections_fit(cloche: Cloche) -> None:
    validate(json.loads(first_block("docs/network.md", "json")), named("RunRequest"))

    # The port is ours, and takes no connection.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        body = {"code": "", "inputs": [{"name": "a", "url": f"http://{host}/"}]}
        with cloche.serve("--cold", "--allow-host", host) as service:
            for status, hosts in {"refused": [], "failed": [host]}.items():
                asking = {**body, "network": {"allow": hosts}}
                result = call(service, "POST", "/v1/runs", 200, body=asking)
                assert [entry["status"] for entry in result["connections"]] == [status]
                call(service, "GET", "/v1/runs/{id}", 200, result["run_id"])
        with cloche.serve("--cold") as service:
            call(service, "POST", "/v1/runs", 403, body=asking)


def test_environments_fit(cloche: Cloche) -> None:
    done = cloche.call("env", "create", "adopted", "--adopt", Path(cloche.python).parent.parent)
    assert done.returncode == 0, done.stderr
    (cloche.state / "environments" / "broken.json").write_text("")
    with cloche.serve("--cold") as service:
        listed = call(service, "GET", "/v1/environments", 200)["environments"]
    assert [entry.get("origin") for entry in listed] == ["host", "adopted", None]


def test_echo_replies_fit(warm: Service) -> None:
    validate(example_for("/execute"), named("EchoRequest"))
    for status, body in {
        "success": example_for("/execute"),
        "error": {"file_path": "main.py"},
        "critical_error": {"code": "1 / 0"},
    }.items():
        assert call(warm, "POST", "/execute", 200, body=body)["status"] == status
    chart = {"code": first_block("docs/charts.md", "python")}
    assert call(warm, "POST", "/execute", 200, body=chart)["plots"]


def test_flyto_replies_fit(warm: Service) -> None:
    validate(example_for("/v1/execute"), named("FlytoRequest"))
    assert call(warm, "POST", "/v1/execute", 200, body=example_for("/v1/execute"))["ok"]
    assert not call(warm, "POST", "/v1/execute", 200, body={"module_id": "other"})["ok"]
    call(warm, "POST", "/v1/execute", 400, body=[])


def test_dify_and_fusion_replies_fit(warm: Service) -> None:
    for route, schema, refusal in [
        ("/v1/sandbox/run", "DifyRequest", 400),
        ("/run_code", "FusionRequest", 422),
    ]:
        validate(example_for(route), named(schema))
        assert "42" in json.dumps(call(warm, "POST", route, 200, body=example_for(route)))
        call(warm, "POST", route, refusal, body={})
    reply = warm.request("GET", "/v1/sandbox/dependencies?language=python3")
    check_reply(reply, "GET", "/v1/sandbox/dependencies", 200)
    call(warm, "GET", "/v1/ping", 200)


def test_flyto_modules_fit(warm: Service) -> None:
    (category,) = call(warm, "GET", "/v1/modules", 200)["categories"]
    names = [module["module_id"] for module in category["modules"]]
    assert names == SCHEMAS["FlytoModuleId"]["enum"]
    for name in names:
        taken = call(warm, "GET", "/v1/modules/{name}", 200, name)["params_schema"]
        assert taken.keys() <= SCHEMAS["FlytoRequest"]["properties"]["params"]["properties"].keys()
    call(warm, "GET", "/v1/modules/{name}", 404, "other")
    for wanted, status in {"sandbox": 200, "other": 404}.items():
        reply = warm.request("GET", f"/v1/modules?category={wanted}")
        check_reply(reply, "GET", "/v1/modules", status)


def test_events_fit(warm: Service) -> None:
    schemas = {
        "start": "StartEvent",
        "stdout": "TextEvent",
        "stderr": "TextEvent",
        "result": "RunResult",
    }
    body = {"language": "shell", "code": "echo out; echo err >&2", "stream": True}
    events = events_of(warm.request("POST", "/v1/runs", body))
    assert {name for name, _ in events} == set(schemas)
    for name, data in events:
        validate(data, named(schemas[name]))


def test_tasks_fit(tmp_path: Path) -> None:
    example = example_for("/v1/tasks")
    assert example == json.loads(re.findall(r"(?s)<<'END'\n(.*?)END", read("docs/ask.md"))[0])
    validate(example, named("TaskRequest"))
    with Model() as model, model.cloche(tmp_path / "state").serve("--cold") as service:
        model.script("{}", "print(3.75)", "It is 3.75.")
        task = call(service, "POST", "/v1/tasks", 200, body=example)
        assert task["status"] == "delivered"
        assert task.keys() <= set(re.findall(r"`(\w+)`", read("docs/ask.md")))
        assert call(service, "GET", "/v1/tasks/{id}", 200, task["task_id"]) == task
        assert service.download(task["inputs"][0]).decode() == example["inputs"][0]["text"]
        call(service, "POST", "/v1/tasks/{id}/cancel", 409, task["task_id"])
        call(service, "GET", "/v1/tasks/{id}", 404, UNKNOWN_ID)
        call(service, "POST", "/v1/tasks", 400, body={"question": ""})
        call(service, "POST", "/v1/tasks", 404, body={**example, "parent_task_id": UNKNOWN_ID})

        # The model has no more to say.
        nulls = {**dict.fromkeys(SCHEMAS["TaskRequest"]["properties"]), "question": "Why?"}
        validate(nulls, named("TaskRequest"))
        assert call(service, "POST", "/v1/tasks", 200, body=nulls)["error"]
    with Cloche(tmp_path / "state", env=no_model()).serve("--cold") as service:
        call(service, "POST", "/v1/tasks", 503, body=example)


def test_a_running_task_and_its_events_fit(tmp_path: Path) -> None:
    schemas = {
        "start": "TaskStartEvent",
        "asking": "AskingEvent",
        "look": "Look",
        "expectations": "ExpectationsEvent",
        "code": "RoundEvent",
        "round": "RoundEvent",
        "result": "Task",
    }
    body = request(expect=None, stream=True)
    with Model() as model, model.cloche(tmp_path / "state").serve("--cold") as service:
        look = tool_call("column", file="orders.csv", column="status")
        model.script(look, PROPOSAL, FORGETFUL, ruling("code"), RIGHT, "{{C1}} of 250.00")
        events = events_of(service.request("POST", "/v1/tasks", body))
        assert {name for name, _ in events} == set(schemas)
        for name, data in events:
            validate(data, named(schemas[name]))

        assert [one["calls_before"] for one in events[-1][1]["rounds"]] == [3, 5]

        model.script(tool_call("ask_permission", file="orders.csv", column="", reason=""))
        assert call(service, "POST", "/v1/tasks", 200, body=request())["permissions"]

        model.script(SILENCE)
        with closing(service.connect()) as connection:
            connection.request("POST", "/v1/tasks", json.dumps(body))
            with connection.getresponse() as stream:
                stream.readline()
                task_id = json.loads(stream.readline().removeprefix(b"data: "))["task_id"]
                assert call(service, "GET", "/v1/tasks/{id}", 200, task_id)["status"] == "running"
                call(service, "POST", "/v1/tasks", 409, body=request(parent_task_id=task_id))
                call(service, "POST", "/v1/tasks/{id}/cancel", 200, task_id)


def test_errors_fit(warm: Service) -> None:
    call(warm, "POST", "/v1/runs", 400, body={"code": 1})
    call(warm, "GET", "/v1/runs/{id}", 404, UNKNOWN_ID)
    call(warm, "GET", "/v1/files/{id}", 404, UNKNOWN_ID)
    call(warm, "POST", "/v1/runs/{id}/cancel", 404, UNKNOWN_ID)
    call(warm, "POST", "/v1/runs/{id}/cancel", 409, warm.run("")["run_id"])
    for status, headers in {
        403: {"Origin": "null"},
        413: {"Content-Length": str(2**40)},
        415: {"Content-Type": "text/plain"},
    }.items():
        check_reply(warm.request("POST", "/v1/runs", b"", headers), "POST", "/v1/runs", status)
    validate(warm.request("PUT", "/health").json(), named("ErrorReply"))


def test_replies_of_a_busy_and_a_draining_service_fit(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--workers", 1, "--queue", 0) as service:
        call(service, "GET", "/health", 200)
        with sleeping_run(service) as run_id:
            assert call(service, "GET", "/v1/runs/{id}", 200, run_id)["status"] == "running"
            for route in RUNNING_ROUTES:
                call(service, "POST", route, 429, body=example_for(route))

            service.process.terminate()
            wait_until(lambda: service.request("GET", "/health").status == 503, "it drains")
            call(service, "GET", "/health", 503)
            for route in RUNNING_ROUTES:
                call(service, "POST", route, 503, body=example_for(route))
            call(service, "POST", "/v1/runs/{id}/cancel", 200, run_id)
        assert service.process.wait() == 0


def test_an_interrupted_record_fits(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service, sleeping_run(service) as run_id:
        service.process.kill()
        service.process.wait()
    with cloche.serve("--cold") as service:
        assert call(service, "GET", "/v1/runs/{id}", 200, run_id)["outcome"] == "interrupted"


def test_a_sessions_replies_fit(warm: Service) -> None:
    route = "/v1/sessions/{id}"
    with warm.session(on_idle="pause") as session:
        call(warm, "POST", f"{route}/runs", 200, session.id, {"code": "1"})
        check_reply(session.request("PUT", "/files/a", b"x"), "PUT", f"{route}/files/{{path}}", 200)
        assert call(warm, "GET", f"{route}/files", 200, session.id)["files"]

        started = call(warm, "POST", f"{route}/processes", 201, session.id, {"command": "echo a"})
        reply = session.request("GET", f"/processes/{started['process_id']}?offset=2&wait_ms=60000")
        assert check_reply(reply, "GET", f"{route}/processes/{{name}}", 200)["exit_code"] == 0
        call(warm, "GET", f"{route}/processes", 200, session.id)
        call(warm, "GET", "/v1/runs/{id}", 200, started["process_id"])

        assert call(warm, "POST", f"{route}/pause", 200, session.id)["saved_at"]
        fork = call(warm, "POST", f"{route}/fork", 201, session.id, example_for(f"{route}/fork"))
        assert warm.request("DELETE", f"/v1/sessions/{fork['session_id']}").status == 204
