"""Keeps the manual and openapi.yaml true to the product."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import shutil
import socket
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pytest
import yaml
from jsonschema import Draft202012Validator, ValidationError

from harness import ROOT, Cloche, Json, Reply, Service, wait_until
from model import EXAMPLE, EXPECT, FORGETFUL, PROPOSAL, RIGHT, SILENCE, Model, no_model, request

PAGES = [
    *(ROOT / name for name in ("README.md", "SECURITY.md", "CONTRIBUTING.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]
RUNNING_ROUTES = ("/v1/runs", "/execute", "/v1/execute")
UNKNOWN_ID = "0" * 32
SLEEPER = {"language": "shell", "code": "sleep 600", "stream": True}


def read(name: str) -> str:
    return (ROOT / name).read_text()


def seal(node: Any, is_part: bool = False) -> Any:
    """The published schemas let replies grow. Here, a field that they lack is an error."""
    if isinstance(node, list):
        return [seal(item, is_part) for item in node]
    if not isinstance(node, dict):
        return node
    sealed = {key: seal(value, key == "allOf") for key, value in node.items()}
    return {**sealed, "unevaluatedProperties": False} if "$ref" in node and not is_part else sealed


SPEC = yaml.safe_load(read("openapi.yaml"))
SCHEMAS = SPEC["components"]["schemas"]


def named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def validate(value: object, schema: Json) -> None:
    Draft202012Validator(seal({**schema, "components": SPEC["components"]})).validate(value)


def check_reply(reply: Reply, method: str, route: str, status: int) -> Json:
    """The route must list this very status, and the body must fit what it says there."""
    assert reply.status == status, reply.body
    response = SPEC["paths"][route][method.lower()]["responses"][str(status)]
    if "$ref" in response:
        response = SPEC["components"]["responses"][response["$ref"].rpartition("/")[2]]
    assert all(header in reply.headers for header in response.get("headers", {}))
    validate(reply.json(), response["content"][reply.headers["Content-Type"]]["schema"])
    return reply.json()


def call(
    service: Service, method: str, route: str, status: int, id_: str = "", body: object = None
) -> Json:
    reply = service.request(method, route.format(id=id_, name=id_), body)
    return check_reply(reply, method, route, status)


def example_for(route: str) -> Json:
    return SPEC["paths"][route]["post"]["requestBody"]["content"]["application/json"]["example"]


def first_block(page: str, language: str) -> str:
    return re.findall(rf"(?s)```{language}\n(.*?)```", read(page))[0]


def transcript(page: str) -> tuple[list[str], str]:
    """The arguments of the first cloche command that a page shows, and what it prints there."""
    command, printed = re.findall(r"(?ms)^\$ \S*cloche (.+?)\n(.*?)^```", read(page))[0]
    return shlex.split(command), printed


def steady(text: str) -> str:
    """Without timings, and with a quoted script cut as the manual cuts it."""
    return re.sub(r"(?m)(^  \|.*\n)+", "  | …\n", re.sub(r"in \d+ ms", "in N ms", text))


def events_of(reply: Reply) -> list[tuple[str, Json]]:
    events = re.findall(r"event: (\w+)\ndata: (.+)\n\n", reply.body.decode())
    return [(name, json.loads(data)) for name, data in events]


@contextmanager
def sleeping_run(service: Service, headers: Json | None = None) -> Iterator[str]:
    """Gives the id of a run that lasts until it is cancelled or the block is left."""
    with closing(service.connect()) as connection:
        connection.request("POST", "/v1/runs", json.dumps(SLEEPER), headers or {})
        with connection.getresponse() as events:
            assert events.readline() == b"event: start\n"
            yield json.loads(events.readline().removeprefix(b"data: "))["run_id"]


def manage(cloche: Cloche, *args: str) -> str:
    """What a command prints. Not all of them take the harness's --python."""
    command = [cloche.binary, *args, "--state", cloche.state]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def prose_of(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_security_names_tests_that_exist() -> None:
    claims = re.findall(r"`(tests/\w+\.py)::(\w+)`", read("SECURITY.md"))
    assert claims
    assert [claim for claim in claims if f"\ndef {claim[1]}(" not in read(claim[0])] == []


def test_security_lists_the_forbidden_calls() -> None:
    header = read("src/sandbox/forbidden.h")
    section = read("SECURITY.md").partition("\n## Forbidden calls\n")[2].partition("\n## ")[0]
    rows = "\n".join(line for line in section.splitlines() if line.startswith("|"))
    expected = {*re.findall(r"\bX\((\w+)\)", header), *re.findall(r"\bCLONE_NEW\w+", header)}
    assert set(re.findall(r"`(\w+)`", rows)) == expected | {"clone"}


FLAG_PAGES = {
    "run": [],
    "ask": ["ask", "tables"],
    "inspect": ["tables"],
    "serve": ["ask", "cluster", "sessions", "tenants"],
    "worker": ["cluster"],
    "workers": ["cluster"],
    "mcp": ["mcp", "sessions"],
    "keys": ["tenants"],
    "runs": ["audit"],
    "gc": ["audit"],
    "env": ["environments"],
    "doctor": [],
}


@pytest.mark.parametrize("command", FLAG_PAGES)
def test_every_flag_is_in_the_manual(cloche: Cloche, command: str) -> None:
    flags = set(re.findall(r"(?m)^  (--?[a-z][a-z-]*) ", manage(cloche, command, "--help")))
    manual = "".join(read(f"docs/{page}.md") for page in ("cli", "settings", *FLAG_PAGES[command]))
    assert "--state" in flags
    assert flags - set(re.findall(r"`(--?[a-z][a-z-]*)", manual)) == set()


def test_every_command_has_its_flags_checked(cloche: Cloche) -> None:
    listed = set(re.findall(r"(?m)^\| `cloche (\w+)` \|", read("docs/cli.md")))
    usage = subprocess.run([cloche.binary, "--help"], capture_output=True, text=True).stdout
    assert listed == set(FLAG_PAGES) == set(re.findall(r"(?m)^  ([a-z]+)  ", usage))


@pytest.mark.parametrize("page", ["docs/settings.md", "docs/tenants.md"])
def test_the_sample_config_file_is_accepted(cloche: Cloche, tmp_path: Path, page: str) -> None:
    config = tmp_path / "cloche.conf"
    config.write_text(first_block(page, "ini"))
    done = cloche.call("run", "--config", config, "-c", "pass")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/checks.md", "docs/tables.md"])
def test_a_command_prints_what_the_page_shows(cloche: Cloche, page: str) -> None:
    for folder in (cloche.state.parent, cloche.state.parent / "examples" / "orders"):
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (cloche.state.parent / "sales.csv").write_text(first_block("docs/tables.md", "csv"))
    args, printed = transcript(page)
    done = cloche.call(*args)
    assert steady(done.stdout + done.stderr) == steady(printed)


def test_ask_goes_as_the_manual_shows(tmp_path: Path) -> None:
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    args, printed = transcript("docs/ask.md")
    with Model() as model:
        model.script(FORGETFUL, RIGHT, printed.partition("for the answer\n")[2].partition("\n")[0])
        done = model.cloche(tmp_path / "state").call(*args)
    assert steady(done.stderr + done.stdout) == printed
    assert f"```\n{model.calls[1].last}\n```" in read("docs/ask.md")


def test_the_sample_expectations_work(warm: Service) -> None:
    queries, verifier = re.findall(r"(?s)```json\n(.*?)```", read("docs/checks.md"))
    assert json.loads(queries) == EXPECT
    expect = json.loads(verifier)
    validate(expect, named("Expect"))
    for code, outcome in {RIGHT: "ok", FORGETFUL: "check_failed"}.items():
        assert warm.run(code, inputs=request()["inputs"], expect=expect)["outcome"] == outcome


@pytest.mark.parametrize(
    ("schema", "source", "reader", "page"),
    [
        ("Expect", "src/table/expect.c", "expect_read", "docs/checks.md"),
        ("Query", "src/table/expect.c", "read_query", "docs/checks.md"),
        ("TaskRequest", "src/task/request.c", "task_request_parse", "docs/ask.md"),
    ],
)
def test_every_field_is_described(schema: str, source: str, reader: str, page: str) -> None:
    table = read(source).partition(f"int {reader}(")[2].partition("{ 0 }")[0]
    fields = set(re.findall(r'\{ "(\w+)",', table))
    assert set(SCHEMAS[schema]["properties"]) == fields
    assert fields - set(re.findall(r'[`"](\w+)[`"]', read(page))) == set()


def test_every_table_setting_is_described() -> None:
    settings = set(re.findall(r'\{ "(\w+)",', read("src/table/reading.h")))
    assert settings < set(SCHEMAS["ExpectedFile"]["properties"])
    assert settings < set(re.findall(r"(?m)^\| `(\w+)` \|", read("docs/tables.md")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page: Path) -> None:
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page() -> None:
    listed = re.findall(r"(?m)^\| \[[^]]+\]\(([^)]+)\)", read("README.md"))
    assert {ROOT / name for name in listed} == set(PAGES) - {ROOT / "README.md"}


def test_the_manual_lists_the_bundled_packages() -> None:
    section = read("docs/environments.md").partition("\n## The data environment\n")[2]
    rows = re.findall(r"(?m)^\| .+ \| ([a-z].+) \|$", section.partition("\n## ")[0])
    pinned = re.findall(r"(?m)^([\w-]+)==", read("environments/data.txt"))
    assert sorted(", ".join(rows).split(", ")) == sorted(pinned)


def test_the_schemas_are_well_formed() -> None:
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)
    for kind, name in re.findall(r"#/components/(\w+)/(\w+)", read("openapi.yaml")):
        assert name in SPEC["components"][kind]


def test_the_specification_has_every_route() -> None:
    served = re.findall(r'\{ "([A-Z]+)", "(/[^"]*)", ', read("src/api/routes.c"))
    described = {
        (method.upper(), route.replace("{id}", "ID").replace("{name}", "NAME"))
        for route, item in SPEC["paths"].items()
        for method in item.keys() - {"parameters"}
    }
    assert described == set(served)
    assert all(f"`{method} {route}`" in read("docs/api.md") for method, route in served)


@pytest.mark.parametrize(
    ("schema", "source", "pattern"),
    [
        (SCHEMAS["Outcome"], "src/run/result.c", r'\[OUTCOME_\w+\] = \{ "(\w+)"'),
        (
            SCHEMAS["RejectedArtifact"]["properties"]["code"],
            "src/run/screen.c",
            r'\[REJECT_\w+\] = "(\w+)"',
        ),
    ],
    ids=["outcomes", "rejections"],
)
def test_every_value_is_described(schema: Json, source: str, pattern: str) -> None:
    values = set(re.findall(pattern, read(source)))
    assert set(schema["enum"]) == values
    assert values - set(re.findall(r"`(\w+)`", read("docs/sandbox.md"))) == set()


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


@pytest.mark.parametrize(("body", "filled"), REQUESTS.values(), ids=REQUESTS)
def test_results_and_records_fit(warm: Service, body: Json, filled: str) -> None:
    validate(body, named("RunRequest"))
    result = call(warm, "POST", "/v1/runs", 200, body=body)
    assert result[filled]
    call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])


def test_sessions_go_as_the_manual_shows(warm: Service) -> None:
    validate(example_for("/v1/sessions"), named("SessionRequest"))
    session = call(warm, "POST", "/v1/sessions", 201, body=example_for("/v1/sessions"))
    id_, route = session["session_id"], "/v1/sessions/{id}"
    described = set(re.findall(r"`(\w+)`", read("docs/sessions.md")))
    assert session.keys() | SCHEMAS["SessionRequest"]["properties"].keys() <= described

    steps = re.findall(r"(?m)^\$ step '(.+)'\n(.+)$", read("docs/sessions.md"))
    assert len(steps) == 3
    for body, shown in steps:
        result = call(warm, "POST", f"{route}/runs", 200, id_, json.loads(body))
        assert json.loads(shown).items() <= result.items()

    body = {"code": "display(1)\nopen('output/a.txt', 'w')", "inputs": request()["inputs"]}
    result = call(warm, "POST", f"{route}/runs", 200, id_, body)
    record = call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])
    assert record.keys() - result.keys() <= set(re.findall(r"`(\w+)`", read("docs/audit.md")))
    assert len(call(warm, "GET", f"{route}/files", 200, id_)["files"]) == 2
    assert call(warm, "GET", route, 200, id_) and call(warm, "GET", "/v1/sessions", 200)["sessions"]
    assert warm.request("DELETE", route.format(id=id_)).status == 204
    call(warm, "POST", f"{route}/runs", 404, id_, example_for(f"{route}/runs"))


def test_every_field_of_a_record_is_described(warm: Service) -> None:
    result = warm.run("")
    record = call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])
    assert record.keys() - result.keys() <= set(re.findall(r"`(\w+)`", read("docs/audit.md")))


def test_the_chain_follows_the_manuals_formula(cloche: Cloche) -> None:
    def digest(*values: object) -> str:
        texts = [None if value is None else str(value).encode() for value in values]
        parts = [b"-" if text is None else b"%d:%s" % (len(text), text) for text in texts]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    cloche.call("run", "-c", "print('é')")
    cloche.call("run", "-c", "pass", "--keep-content", 0)
    content, link = re.findall(r"= H\((?:previous link, )?([^)]+)\)", read("docs/audit.md"))
    head = "0" * 64
    with closing(sqlite3.connect(cloche.state / "cloche.db")) as database:
        for stored, *parts in database.execute(f"SELECT content_sha256, {content} FROM runs"):
            assert digest(*parts) == stored
        for row in database.execute(f"SELECT {link} FROM runs ORDER BY position"):
            head = digest(head, *row)
    assert manage(cloche, "runs", "verify").endswith(f"head {head}\n")


def test_every_metric_is_described(warm: Service) -> None:
    served = re.findall(r"(?m)^# TYPE (\w+)", warm.request("GET", "/metrics").body.decode())
    assert set(served) == set(re.findall(r"`(cloche_\w+)`", read("docs/operations.md")))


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
        "expectations": "ExpectationsEvent",
        "code": "RoundEvent",
        "round": "RoundEvent",
        "result": "Task",
    }
    body = request(expect=None, stream=True)
    with Model() as model, model.cloche(tmp_path / "state").serve("--cold") as service:
        model.script(PROPOSAL, FORGETFUL, RIGHT, "250.00")
        events = events_of(service.request("POST", "/v1/tasks", body))
        assert {name for name, _ in events} == set(schemas)
        for name, data in events:
            validate(data, named(schemas[name]))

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
