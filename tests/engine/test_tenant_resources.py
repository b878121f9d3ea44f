"""The mounts, variables and environments that a [tenant NAME] section gives to one tenant."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from cluster import Cluster, cluster  # noqa: F401
from fake_model import Model
from harness import Cloche, Json, Reply, Service, make_venv, wait_until
from hosts import cloche_for
from test_keys import Caller, make_key
from test_mcp import message

SETTINGS = """
mount = common={top}/common
pass-env = COMMON_TOKEN
[tenant acme]
mount = books={top}/common/acme
pass-env = ACME_TOKEN
environments = default, ledger
[tenant rival]
mount = common={top}/common
mount = books={top}/rival
[tenant bare]
mount =
pass-env =
environments =
[tenant narrow]
environments = ledger
"""
VARIABLES = {"COMMON_TOKEN": "value-for-all", "ACME_TOKEN": "value-for-acme"}
FILES = {"common/a.txt": "common", "common/acme/a.txt": "acme", "rival/a.txt": "rival"}
TENANTS = ("acme", "rival", "bare", "narrow", "other")

LOOK = {
    "shell": "cat /mnt/*/a.txt /mnt/common/acme/a.txt 2>/dev/null; echo $COMMON_TOKEN$ACME_TOKEN",
    "python": """
import glob, os
for path in sorted(glob.glob("/mnt/*/a.txt")) + ["/mnt/common/acme/a.txt"]:
    try:
        print(open(path).read(), end="")
    except OSError:
        pass
print(os.getenv("COMMON_TOKEN", "") + os.getenv("ACME_TOKEN", ""))
""",
    "javascript": """
for (const name of ["books", "common", "common/acme"])
  try { process.stdout.write(require("fs").readFileSync(`/mnt/${name}/a.txt`)) } catch {}
console.log((process.env.COMMON_TOKEN ?? "") + (process.env.ACME_TOKEN ?? ""))
""",
}
SEEN = {
    "acme": "acme\nvalue-for-acme\n",
    "rival": "rival\ncommon\nvalue-for-all\n",
    "bare": "\n",
    "narrow": "common\nvalue-for-all\n",
    "other": "common\nvalue-for-all\n",
}


def lay_out(top: Path, settings: str = SETTINGS) -> Path:
    for name, text in FILES.items():
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text(text + "\n")
    (top / "conf").write_text(settings.format(top=top))
    return top / "conf"


def adopt(cloche: Cloche, name: str, prefix: Path) -> None:
    (make_venv(prefix, cloche.python) / f"{name}_code.py").write_text(f"print('in {name}')")
    command = [cloche.binary, "env", "create", name, "--adopt", prefix, "--state", cloche.state]
    subprocess.run(command, check=True, capture_output=True)


@dataclass
class Site:
    top: Path
    service: Service
    model: Model
    callers: dict[str, Caller]

    def run(self, tenant: str, code: str, **fields: object) -> Json:
        return self.callers[tenant].post("/v1/runs", {"code": code, **fields})

    def printed(self, tenant: str, code: str, **fields: object) -> str:
        return self.run(tenant, code, **fields)["stdout_excerpt"]

    def get(self, tenant: str, path: str) -> Json:
        reply = self.callers[tenant].request("GET", path)
        assert reply.status == 200, reply.body
        return reply.json()


@contextmanager
def open_site(way: str, settings: str = SETTINGS) -> Iterator[Site]:
    with cloche_for(way) as cloche, Model() as model, ExitStack() as stack:
        top = cloche.state.parent
        flags = ("--config", lay_out(top, settings))
        scripted = model.cloche(cloche.state)
        env = {**scripted.env, **VARIABLES}

        machine = cloche
        if way == "remote":
            cluster = stack.enter_context(Cluster(top))
            machine = cluster.machine()
        adopt(machine, "ledger", top / "common/ledger")
        adopt(machine, "public", top / "public")

        if way == "remote":
            cluster.worker(*flags, on=machine)
            cluster.cloche.env = env
            service = cluster.serve(*flags, *scripted.flags, workers=1)
        else:
            warmth = ["--cold"] * (way == "cold")
            service = replace(cloche, env=env).serve(*flags, *scripted.flags, *warmth)
            stack.enter_context(service)
        callers = {name: Caller(service, make_key(cloche, name)) for name in TENANTS}
        yield Site(top, service, model, callers)


@pytest.fixture(scope="module", params=["warm", "cold", "container", "remote"])
def site(request: pytest.FixtureRequest) -> Iterator[Site]:
    with open_site(request.param) as opened:
        yield opened


@pytest.mark.ways("warm", "container", "remote")
@pytest.mark.parametrize("language", LOOK)
def test_a_run_has_its_tenants_mounts_and_variables_alone(site: Site, language: str) -> None:
    for _ in range(2):
        seen = {name: site.printed(name, LOOK[language], language=language) for name in TENANTS}
        assert seen == SEEN


@pytest.mark.ways("warm", "container", "remote")
@pytest.mark.parametrize("tenant", ["acme", "other"])
def test_so_have_steps_and_verifiers(site: Site, tenant: str) -> None:
    caller = site.callers[tenant]
    session = f"/v1/sessions/{caller.post('/v1/sessions', {})['session_id']}"
    for language, code in LOOK.items():
        step = caller.post(f"{session}/runs", {"code": code, "language": language})
        assert step["stdout_excerpt"] == SEEN[tenant]
    assert caller.request("DELETE", session).status == 204

    verifier = {"language": "shell", "code": "grep -qs acme /mnt/books/a.txt /mnt/*/acme/a.txt"}
    result = site.run(tenant, "pass", expect={"verifier": verifier})
    assert result["outcome"] == ("ok" if tenant == "acme" else "check_failed")


@pytest.mark.ways("warm", "container", "remote")
def test_no_path_leads_to_what_another_tenant_has(site: Site) -> None:
    ledger = next(site.top.glob("common/ledger/lib/*/site-packages/ledger_code.py"))
    places = [site.top / "common/acme/a.txt", site.top / "rival/a.txt", ledger]
    code = f"cat {' '.join(map(str, places))} /mnt/{ledger.relative_to(site.top)}"
    code += "; ls /mnt/common/acme/ /mnt/common/ledger/ | grep -v -e : -e '^$'; cat /mnt/*/a.txt"
    assert site.printed("other", code, language="shell") == "common\n"
    assert site.printed("narrow", f"cat {ledger}", language="shell") == "print('in ledger')"


@pytest.mark.ways("warm", "container", "remote")
def test_a_folder_that_is_replaced_stays_hidden(site: Site) -> None:
    def look() -> str:
        return site.printed("other", LOOK["shell"], language="shell")

    folder = site.top / "common/acme"
    assert look() == SEEN["other"]
    for looks_meanwhile in (False, True):
        shutil.rmtree(folder)
        if looks_meanwhile:
            assert look() == SEEN["other"]
        folder.mkdir()
        (folder / "a.txt").write_text("acme\n")
        assert look() == SEEN["other"]
    assert site.printed("acme", LOOK["shell"], language="shell") == SEEN["acme"]


@pytest.mark.ways("warm", "container", "remote")
def test_a_new_file_beside_a_hidden_folder_can_be_read(site: Site) -> None:
    assert site.printed("other", "cat /mnt/common/new", language="shell") == ""
    (site.top / "common/new").write_text("new")
    assert site.printed("other", "cat /mnt/common/new", language="shell") == "new"


@pytest.mark.ways("warm", "container", "remote")
def test_a_record_has_the_tenants_mounts_and_not_its_values(site: Site) -> None:
    result = site.run("acme", "echo $ACME_TOKEN", language="shell")
    record = site.get("acme", f"/v1/runs/{result['run_id']}")
    assert (record["stdout_excerpt"], record["file_policy"]["mounts"]) == (
        "[redacted]\n",
        ["books"],
    )

    # A stand-in would tell another tenant that its guess was right.
    guess = site.run("other", "echo value-for-acme", language="shell")
    record = site.get("other", f"/v1/runs/{guess['run_id']}")
    assert record["stdout_excerpt"] == "value-for-acme\n"
    assert record["file_policy"]["mounts"] == ["common"]


@pytest.mark.ways("warm", "container", "remote")
def test_nor_has_that_of_a_task(site: Site) -> None:
    site.model.script("import os; print(os.environ['ACME_TOKEN'])", "It is {{1}}.")
    task = site.callers["acme"].post("/v1/tasks", {"question": "Which?"})
    assert task["answer"] == "It is value-for-acme."
    assert "value-for" not in json.dumps(site.get("acme", f"/v1/tasks/{task['task_id']}"))


@pytest.mark.ways("warm", "container", "remote")
def test_a_tool_description_names_the_tenants_own_mounts(site: Site) -> None:
    def named(tenant: str) -> list[str]:
        tools = json.dumps(site.callers[tenant].post("/mcp", message("tools/list")))
        return [name for name in ("books", "common") if f"/mnt/{name}" in tools]

    assert [named(name) for name in ("acme", "bare", "other")] == [["books"], [], ["common"]]


@pytest.mark.ways("warm", "container", "remote")
def test_a_tenant_lists_and_uses_only_its_environments(site: Site) -> None:
    expected = {
        "acme": ["default", "ledger"],
        "rival": ["default", "public"],
        "bare": ["default"],
        "narrow": ["ledger"],
        "other": ["default", "public"],
    }
    for tenant, names in expected.items():
        listed = site.get(tenant, "/v1/environments")["environments"]
        assert [one["name"] for one in listed] == names
        assert [one["name"] for one in listed if one["default"]] == names[:1]
        assert site.run(tenant, "pass")["environment"]["name"] == names[0]

        for name in ("ledger", "public"):
            body = {"code": f"import {name}_code", "environment": name}
            reply = site.callers[tenant].request("POST", "/v1/runs", body)
            assert reply.status == (200 if name in names else 400)
            assert reply.status == 400 or reply.json()["stdout_excerpt"] == f"in {name}\n"


def asking_for(name: str) -> dict[str, Json]:
    arguments = {"code": "pass", "environment": name}
    return {
        "/v1/runs": arguments,
        "/v1/sessions": {"environment": name},
        "/v1/tasks": {"question": "Which?", "environment": name},
        "/sandboxes": {"templateID": name},
        "/mcp": message("tools/call", name="run_code", arguments=arguments),
    }


@pytest.mark.ways("warm", "container", "remote")
@pytest.mark.parametrize("path", asking_for(""))
def test_anothers_environment_is_refused_as_one_that_does_not_exist(site: Site, path: str) -> None:
    def ask(name: str) -> Reply:
        return site.callers["other"].request("POST", path, asking_for(name)[path])

    closed, absent = ask("ledger"), ask("absent")
    assert b"no environment" in absent.body
    assert b"ledger" not in absent.body
    assert (closed.status, closed.body) == (
        absent.status,
        absent.body.replace(b"absent", b"ledger"),
    )


def test_a_general_list_keeps_an_environment_common() -> None:
    settings = "environments = default public\n[tenant acme]\nenvironments = public, ledger"
    with open_site("cold", settings) as site:
        assert site.printed("other", "import public_code", environment="public") == "in public\n"
        assert site.printed("acme", "import public_code") == "in public\n"

        body = {"code": "pass", "environment": "ledger"}
        assert site.callers["other"].request("POST", "/v1/runs", body).status == 400

        # The operator's own commands reach it.
        cloche = replace(site.service.cloche, flags=("--config", "conf"))
        assert "ledger" in cloche.call("env", "list").stdout
        done = cloche.call("run", "--environment=ledger", "-c", "import ledger_code")
        assert done.stdout == "in ledger\n"


@pytest.mark.smoke
def test_a_replay_has_what_its_tenant_has() -> None:
    with open_site("cold") as site:
        code = f"{LOOK['shell']} # value-for-acme"
        run_id = site.run("acme", code, language="shell", environment="ledger")["run_id"]
        done = site.service.cloche.call("runs", "replay", run_id, "--tenant=acme", "--config=conf")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[tenant a]\nmount = x=missing", "the tenant a: mount missing: No such file"),
        ("[tenant a]\nmount = x=state", "nor the state folder"),
        ("[tenant a]\nmount = x=.\nmount = x=..", "line 3: mount: two mounts are named x"),
        ("[tenant a]\nenvironments = a/b", "an environment's name"),
        ("environment = a\nenvironments = b", "must include the default environment, a"),
        ("nats = nats://127.0.0.1:0\n[tenant a]\npass-env = OPENAI_API_KEY", "the model's key"),
    ],
)
def test_a_wrong_setting_stops_the_service(cloche: Cloche, text: str, complaint: str) -> None:
    (cloche.state.parent / "conf").write_text(text)
    done = cloche.call("serve", "--listen", "127.0.0.1:0", "--config", "conf")
    assert done.returncode == 125
    assert complaint in done.stderr


def test_what_is_not_there_yet_is_named_at_the_start(cloche: Cloche) -> None:
    (cloche.state.parent / "conf").write_text("[tenant a]\nenvironments = ledgr\npass-env = TOKN")
    with cloche.serve("--cold", "--config", "conf") as service:
        log = service.log.read_text()
    assert "the environment ledgr, which does not exist" in log
    assert "TOKN is not set" in log


def test_the_models_key_goes_to_no_tenants_task() -> None:
    with open_site("cold", "[tenant acme]\npass-env = OPENAI_API_KEY") as site:
        reply = site.callers["acme"].request("POST", "/v1/tasks", {"question": "Which?"})
        assert b"would hand OPENAI_API_KEY" in reply.body
        assert not site.model.calls


def look_as(caller: Caller) -> Reply:
    return caller.request("POST", "/v1/runs", {"code": LOOK["shell"], "language": "shell"})


def test_a_run_goes_only_to_a_worker_with_its_tenants_mounts(
    cluster: Cluster,  # noqa: F811
    tmp_path: Path,
) -> None:
    conf = lay_out(tmp_path, "[tenant acme]\nmount = books={top}/common/acme")
    (tmp_path / "unlike").write_text(f"[tenant acme]\nmount = others={tmp_path}/rival")
    cluster.worker("--cold", "--mount", f"books={tmp_path}/rival")
    cluster.worker("--cold", "--mount", f"books={tmp_path}/rival", "--config", "unlike")
    service = cluster.serve("--config", conf, workers=2)
    acme, other = (Caller(service, make_key(cluster.cloche, name)) for name in ("acme", "other"))

    refused = look_as(acme)
    assert refused.status == 503
    assert b"gives the tenant acme the same mounts" in refused.body
    assert look_as(other).json()["stdout_excerpt"] == "rival\n\n"

    cluster.worker("--cold", "--config", conf)
    wait_until(lambda: look_as(acme).status == 200, "the third worker is known")
    for _ in range(6):
        assert look_as(acme).json()["stdout_excerpt"] == "acme\n\n"


def test_a_worker_that_would_show_a_tenants_folder_refuses(
    cluster: Cluster,  # noqa: F811
    tmp_path: Path,
) -> None:
    conf = lay_out(tmp_path)
    worker = cluster.worker("--cold", "--mount", f"common={tmp_path}/common")
    service = cluster.serve("--config", conf, workers=1)

    refused = look_as(Caller(service, make_key(cluster.cloche, "other")))
    assert refused.status == 503
    assert b"acme" not in refused.body
    assert f"a mount holds {tmp_path}/common/acme" in worker.log.read_text()


def test_a_workers_default_is_not_open_if_it_is_a_tenants(
    cluster: Cluster,  # noqa: F811
    tmp_path: Path,
) -> None:
    machine = cluster.machine()
    adopt(machine, "ledger", tmp_path / "ledger")
    cluster.worker("--cold", "--environment", "ledger", on=machine)
    service = cluster.serve("--config", lay_out(tmp_path), workers=1)
    narrow, other = (
        Caller(service, make_key(cluster.cloche, name)) for name in ("narrow", "other")
    )

    assert look_as(narrow).json()["environment"]["name"] == "ledger"
    refused = look_as(other)
    assert refused.status == 503
    assert b"ledger" not in refused.body + other.request("GET", "/v1/environments").body
