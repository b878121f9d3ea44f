"""E2B's own clients, unchanged, with Cloche's address in their two variables."""

import asyncio
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone

import pytest

from harness import ROOT, TIMEOUT_SECONDS, Cloche, Json, Reply, Service, wait_until
from manual_pages import first_block
from test_keys import keys, make_key

e2b = pytest.importorskip("e2b_code_interpreter")
Sandbox = e2b.Sandbox
Aim = Callable[..., None]


def settings(service: Service, key: str = "e2b_00") -> Json:
    return {"E2B_API_URL": service.url, "E2B_SANDBOX_URL": service.url, "E2B_API_KEY": key}


@pytest.fixture(autouse=True)
def aim(monkeypatch: pytest.MonkeyPatch, warm: Service) -> Aim:
    """Every test has this, so that no client falls back on E2B's own address."""

    def at(service: Service, *key: str) -> None:
        for name, value in settings(service, *key).items():
            monkeypatch.setenv(name, value)

    at(warm)
    return at


@pytest.fixture(params=["warm", "cold", "container"])
def box(request: pytest.FixtureRequest, aim: Aim) -> Iterator[Sandbox]:
    aim(request.getfixturevalue(request.param))
    with Sandbox.create() as sandbox:
        yield sandbox


@pytest.fixture
def plain() -> Iterator[Sandbox]:
    with Sandbox.create() as sandbox:
        yield sandbox


def value(box: Sandbox, code: str, **options: object) -> str | None:
    execution = box.run_code(code, **options)
    assert execution.error is None
    return execution.text


def inside(
    service: Service, box_id: str, token: str | None, method: str, path: str, body: object = None
) -> Reply:
    headers = {"E2b-Sandbox-Id": box_id, **({"X-Access-Token": token} if token else {})}
    return service.request(method, path, body, headers)


@pytest.mark.smoke
def test_the_manuals_example(capsys: pytest.CaptureFixture[str]) -> None:
    exec(first_block("docs/integrations/e2b.md", "python"), {})
    assert capsys.readouterr().out == "42\n"


def test_a_client_without_our_address_has_none_of_e2bs(plain: Sandbox) -> None:
    assert plain.get_host(49999).endswith(".cloche.invalid")


@pytest.mark.parametrize(
    ("language", "where", "has_x"),
    [
        ("python", "__import__('os').getcwd()", "'x' in dir()"),
        ("javascript", "process.cwd()", "typeof x !== 'undefined'"),
    ],
)
def test_contexts(box: Sandbox, language: str, where: str, has_x: str) -> None:
    def knows_x(context: object) -> bool:
        return value(box, has_x, context=context).lower() == "true"

    one = box.create_code_context(language=language, cwd="/tmp")
    other = box.create_code_context(language=language)
    value(box, "x = 1" if language == "python" else "let x = 1", context=one)
    assert (knows_x(one), knows_x(other), knows_x(one)) == (True, False, True)
    assert value(box, where, context=one).endswith("/tmp")
    assert {one.id, other.id} < {context.id for context in box.list_code_contexts()}

    box.restart_code_context(one)
    assert not knows_x(one)
    box.remove_code_context(one)
    assert one.id not in {context.id for context in box.list_code_contexts()}
    with pytest.raises(e2b.NotFoundException):
        box.run_code("1", context=one)


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_a_context_runs_in_no_folder_but_its_own(plain: Sandbox, language: str) -> None:
    context = plain.create_code_context(language=language, cwd="later")
    assert [plain.run_code("1", context=context).text for _ in range(2)] == [None, None]
    plain.files.make_dir("later")
    assert value(plain, "1", context=context) == "1"


def test_a_sandboxs_life(cloche: Cloche, aim: Aim) -> None:
    def listed(**query: object) -> list[str]:
        pages = Sandbox.list(e2b.SandboxQuery(**query), limit=2)
        found = []
        while pages.has_next:
            found += [info.sandbox_id for info in pages.next_items()]
        return found

    def left(box: Sandbox) -> timedelta:
        return box.get_info().end_at - datetime.now(timezone.utc)

    with cloche.serve() as service:
        aim(service)
        one, *others = [Sandbox.create(timeout=600, metadata={"n": f"é &={n}"}) for n in range(3)]
        assert listed() == [box.sandbox_id for box in reversed([one, *others])]
        assert listed(metadata={"n": "é &=0"}) == [one.sandbox_id]

        value(one, "x = 1")
        assert value(Sandbox.connect(one.sandbox_id, timeout=60), "x") == "1"
        assert timedelta(minutes=5) < left(one) <= timedelta(minutes=10)
        one.set_timeout(1200)
        assert left(one) > timedelta(minutes=15)

        others[0].set_timeout(1)
        wait_until(lambda: not others[0].is_running(), "its time is up")
        assert (one.is_running(), one.kill(), one.kill()) == (True, True, False)
        assert listed() == [others[1].sandbox_id]
        with pytest.raises(e2b.NotFoundException):
            Sandbox.connect(one.sandbox_id)
        with pytest.raises(e2b.TimeoutException):
            one.run_code("x")


def test_what_is_not_supported_says_so(plain: Sandbox) -> None:
    for call in (
        lambda: plain.update_network({"deny_out": ["0.0.0.0/0"]}),
        lambda: Sandbox.create(volume_mounts={"/data": "volume"}),
    ):
        with pytest.raises(e2b.SandboxException, match="Cloche does not support"):
            call()
    with pytest.raises(e2b.SandboxException, match="no environment"):
        Sandbox.create("unknown")
    with pytest.raises(e2b.SandboxException, match="timeout must be from 1 second to 43200 s"):
        Sandbox.create(timeout=86400)


def test_a_token_reaches_its_own_sandbox_alone(cloche: Cloche, aim: Aim) -> None:
    acme, rival = make_key(cloche, "acme"), make_key(cloche, "rival")
    with cloche.serve() as service:
        one, other = [
            service.request("POST", "/sandboxes", {}, {"X-API-KEY": acme}).json() for _ in range(2)
        ]
        box_id, token = one["sandboxID"], one["envdAccessToken"]
        calls = [
            ("POST", "/execute", {"code": "1"}),
            ("GET", "/files?path=/etc/passwd"),
            ("POST", "/filesystem.Filesystem/Stat", {"path": "/"}),
        ]
        for call in calls:
            statuses = [
                inside(service, box_id, offered, *call).status
                for offered in (token, None, other["envdAccessToken"], box_id)
            ]
            assert statuses == [200, 401, 401, 401]
        assert inside(service, box_id, other["envdAccessToken"], "GET", "/contexts").status == 401
        assert inside(service, one["clientID"], token, "GET", "/contexts").status == 502
        assert inside(service, box_id, token, "GET", "/v1/runs").status == 501
        assert service.request("GET", "/sandboxes", headers={"X-API-KEY": token}).status == 401

        aim(service, rival)
        assert (Sandbox.list().next_items(), Sandbox.kill(box_id)) == ([], False)
        with pytest.raises(e2b.NotFoundException):
            Sandbox.connect(box_id)
        aim(service, "e2b_00")
        with pytest.raises(e2b.AuthenticationException):
            Sandbox.create()

        records = service.request("GET", "/v1/runs", headers={"X-API-KEY": acme})
        assert {(run["tenant"], run["session_id"]) for run in records.json()["runs"]} == {
            ("acme", one["clientID"])
        }
        for secret in (box_id, token):
            assert secret not in records.body.decode() + service.log.read_text()

        listed = json.loads(keys(cloche, "list", "--json").stdout)["keys"]
        (key_id,) = [key["id"] for key in listed if key["tenant"] == "acme"]
        assert keys(cloche, "revoke", key_id).returncode == 0
        assert inside(service, box_id, token, *calls[0]).status == 401
        aim(service, make_key(cloche, "acme"))
        assert value(Sandbox.connect(box_id), "6 * 7") == "42"
        assert inside(service, box_id, token, *calls[0]).status == 401


def test_the_asynchronous_client() -> None:
    async def use() -> tuple[str, str]:
        async with await e2b.AsyncSandbox.create() as box:
            await box.files.write("a.txt", "6")
            done = await box.run_code("int(open('a.txt').read()) * 7")
            return done.text, (await box.commands.run("cat a.txt")).stdout

    assert asyncio.run(use()) == ("42", "6")


@pytest.mark.unsanitized
def test_the_javascript_client(cloche: Cloche) -> None:
    version = subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"], text=True)
    if int(version) < 20:
        pytest.skip("E2B's client takes Node 20")
    key = make_key(cloche, "acme")
    with cloche.serve() as service:
        done = subprocess.run(
            ["node", ROOT / "tests/support/e2b_client.mjs"],
            env={**os.environ, **settings(service, key)},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "value": "42",
        "wide": True,
        "error": ["ZeroDivisionError", "division by zero"],
        "chart": "PNG",
        "context": "False",
        "file": "é\n",
        "bytes": [0, 255],
        "names": ["a.txt", "b.bin"],
        "exists": [True, False],
        "command": "é\n",
        "failure": 3,
        "listed": True,
        "connected": "41",
        "unsupported": True,
        "copies": ["kept", "kept"],
        "paused": [True, False, "paused"],
        "running": [True, False],
    }
