"""API keys, and the one check that stands before every route."""

from __future__ import annotations

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pytest

from fake_model import RIGHT, WORDING, Model, request
from harness import ROOT, Cloche, Json, Reply, Service
from hosts import NO_NETWORK_PREFIX

TABLE = (ROOT / "src/api/routes.c").read_text().partition("Route routes[] = {")[2].split("};")[0]
ROUTES = re.findall(r'\{\s*"([A-Z]+)",\s*"(/[^"]*)"', TABLE)

# Named here and not read from the table, so that a route can't be opened by mistake.
OPEN = {("GET", path) for path in ("/", "/console/NAME", "/health", "/openapi.yaml")}
GUARDED = [route for route in ROUTES if route not in OPEN]
UNKNOWN_ID = "0" * 32
PRIVATE = "private-to-acme"


def body_for(pattern: str) -> Json:
    """One that is valid, so that only the id can be what is refused."""
    bodies = {
        "runs": {"code": ""},
        "processes": {"command": "true"},
        "tool_results": {"results": []},
    }
    return bodies.get(pattern.rpartition("/")[2], {})


def make_key(cloche: Cloche, tenant: str, *flags: str) -> str:
    done = keys(cloche, "create", tenant, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def keys(cloche: Cloche, *args: str) -> subprocess.CompletedProcess[str]:
    command = [cloche.binary, "keys", "--state", cloche.state, *args]
    return subprocess.run(command, capture_output=True, text=True)


@dataclass
class Caller:
    service: Service
    key: str

    def request(self, method: str, path: str, body: object = None) -> Reply:
        return self.service.request(method, path, body, {"Authorization": f"Bearer {self.key}"})

    def post(self, path: str, body: object) -> Json:
        reply = self.request("POST", path, body)
        assert reply.status in (200, 201), reply.body
        return reply.json()


@dataclass
class World:
    acme: Caller
    rival: Caller
    model: Model
    ids: dict[str, str]  # of acme's things, by their part of a path

    def path(self, pattern: str) -> str:
        """A new kind of thing with an id has to be added to `ids`."""
        if "/ID" in pattern:
            pattern = pattern.replace("ID", self.ids[pattern.split("/ID")[0]])
        return pattern.replace("NAME", "sandbox.execute_python")


@pytest.fixture(scope="module")
def world(tmp_path_factory: pytest.TempPathFactory) -> Iterator[World]:
    with Model() as model, model.cloche(tmp_path_factory.mktemp("keys") / "state").serve() as s:
        acme, rival = (Caller(s, make_key(s.cloche, name)) for name in ("acme", "rival"))
        model.script(RIGHT, WORDING)
        ids = {
            "/v1/runs": acme.post("/v1/runs", {"code": f"print('{PRIVATE}')"})["run_id"],
            "/v1/files": acme.post("/v1/files?name=a.txt", PRIVATE.encode())["file_id"],
            "/v1/tasks": acme.post("/v1/tasks", request(context=PRIVATE))["task_id"],
            "/v1/sessions": acme.post("/v1/sessions", {"user": PRIVATE})["session_id"],
        }
        yield World(acme, rival, model, ids)


def test_the_whole_route_table_was_read() -> None:
    assert len(ROUTES) == TABLE.count("ACCESS_") > len(OPEN)


@pytest.mark.smoke
def test_every_guarded_route_refuses_a_missing_wrong_or_revoked_key(world: World) -> None:
    service, key = world.acme.service, world.acme.key
    revoked = make_key(service.cloche, "acme")
    assert keys(service.cloche, "revoke", revoked).returncode == 0
    wrong = ["", "x", key[:-1], key + "0", key.rpartition("_")[0], key[:-32] + UNKNOWN_ID, revoked]
    offers = [
        {},
        {"Authorization": f"Basic {key}"},
        *({"Authorization": f"Bearer {text}"} for text in wrong),
        *({"X-API-Key": text} for text in wrong),
    ]

    for method, pattern in [*GUARDED, ("GET", "/nowhere"), ("PUT", "/v1/runs")]:
        for headers in offers:
            reply = service.request(method, world.path(pattern), {"code": "1"}, headers)
            assert reply.status == 401, (method, pattern, headers)
            assert reply.json()["error"]["code"] == "unauthorized"
            assert reply.headers["WWW-Authenticate"] == "Bearer"
        if method == "GET":
            assert service.request("HEAD", world.path(pattern)).status == 401
    for method, path in OPEN:
        assert service.request(method, path.replace("NAME", "console.js")).status == 200


@pytest.mark.smoke
@pytest.mark.parametrize(("method", "pattern"), GUARDED)
def test_no_route_gives_anything_to_another_tenant(world: World, method: str, pattern: str) -> None:
    body = body_for(pattern)
    reply = world.rival.request(method, world.path(pattern), body)

    assert reply.status != 401
    for secret in (PRIVATE, "acme", *world.ids.values()):
        assert secret not in reply.body.decode()
    if "/ID" in pattern:
        unknown = world.rival.request(method, pattern.replace("ID", UNKNOWN_ID), body)
        assert (reply.status, reply.body) == (404, unknown.body)
    for kind, name in world.ids.items():
        assert PRIVATE in world.acme.request("GET", f"{kind}/{name}").body.decode()


@pytest.mark.parametrize("route", ["/v1/runs", "/v1/tasks"])
def test_a_file_is_an_input_only_for_its_tenant_and_its_user(world: World, route: str) -> None:
    orders = request()["inputs"][0]["text"].encode()
    shared = world.acme.post("/v1/files?name=orders.csv", orders)
    anns = world.acme.post("/v1/files?name=orders.csv&user=ann", orders)
    code = "import shutil; shutil.copy('input/orders.csv', 'output')"
    body = {"code": code} if route == "/v1/runs" else request()

    def use(caller: Caller, file: Json, user: str) -> Reply:
        world.model.script(RIGHT, WORDING)
        inputs = [{"name": "orders.csv", "file_id": file["file_id"]}]
        return caller.request("POST", route, {**body, "inputs": inputs, "user": user})

    assert use(world.acme, shared, "bob").json()["artifacts"]
    made_for_ann = use(world.acme, anns, "ann").json()["artifacts"][0]
    unknown = use(world.acme, {"file_id": UNKNOWN_ID}, "ann")
    for caller, file, user in [
        (world.rival, shared, ""),
        (world.rival, anns, "ann"),
        (world.acme, anns, "bob"),
        (world.acme, anns, ""),
        (world.acme, made_for_ann, "bob"),
    ]:
        reply = use(caller, file, user)
        assert (reply.status, reply.body) == (404, unknown.body)
        assert world.model.calls == []


def test_a_task_is_a_parent_only_for_its_tenant_and_its_user(world: World) -> None:
    follow_up = request(inputs=None, parent_task_id=world.ids["/v1/tasks"])
    world.model.script(RIGHT, WORDING)

    assert world.rival.request("POST", "/v1/tasks", follow_up).status == 404
    assert world.acme.request("POST", "/v1/tasks", {**follow_up, "user": "bob"}).status == 404
    assert world.acme.post("/v1/tasks", follow_up)["status"] == "delivered"


def test_a_run_only_key_runs_and_downloads_but_reads_no_record(world: World) -> None:
    service = world.acme.service
    caller = Caller(service, make_key(service.cloche, "acme", "--run-only"))
    result = caller.post("/v1/runs", {"code": "open('output/a.txt', 'w').write('made')"})

    assert caller.request("GET", f"/v1/files/{result['artifacts'][0]['file_id']}").body == b"made"
    for pattern in ("/v1/runs", "/v1/runs/ID", "/v1/tasks", "/v1/tasks/ID"):
        assert caller.request("GET", world.path(pattern)).status == 403
        assert world.acme.request("GET", world.path(pattern)).status == 200


def test_a_key_is_shown_once_and_stored_as_its_hash(world: World) -> None:
    service, key = world.acme.service, world.acme.key
    files = [path for path in service.cloche.state.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in [*files, service.log])
    listed = keys(service.cloche, "list", "--json").stdout

    assert hashlib.sha256(key.encode()).hexdigest().encode() in stored
    assert key[-32:].encode() not in stored + listed.encode()
    assert json.loads(listed)["keys"][0]["tenant"] == "acme"


def test_keys_take_effect_and_are_revoked_in_a_running_service(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:

        def status(**headers: str) -> int:
            return service.request("GET", "/v1/runs", None, headers).status

        assert status() == status(Authorization="Bearer ignored") == 200
        assert status(Host="cloche.example") == 403
        keyless = service.run("1")["run_id"]

        key = make_key(cloche, "default")
        assert status() == 401
        assert status(Authorization=f"bearer {key}", Host="cloche.example") == 200
        assert status(**{"X-API-Key": key, "Authorization": "Bearer placeholder"}) == 200
        assert Caller(service, key).request("GET", f"/v1/runs/{keyless}").status == 200

        (entry,) = json.loads(keys(cloche, "list", "--json").stdout)["keys"]
        assert keys(cloche, "revoke", entry["id"]).returncode == 0
        assert status() == status(Authorization=f"Bearer {key}") == 401


@pytest.mark.parametrize(
    "args", [("create",), ("create", "a b"), ("create", "x" * 200), ("revoke", UNKNOWN_ID)]
)
def test_a_mistaken_command_makes_no_key(cloche: Cloche, args: tuple[str, ...]) -> None:
    done = keys(cloche, *args)

    assert (done.returncode != 0, done.stdout) == (True, "")
    assert json.loads(keys(cloche, "list", "--json").stdout) == {"keys": []}


def test_without_auth_an_id_is_the_only_way_to_a_record(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--no-auth") as service:
        run_id = service.run("1")["run_id"]

        assert service.request("GET", f"/v1/runs/{run_id}").status == 200
        assert service.request("GET", "/v1/runs").status == 403
        assert service.request("GET", "/v1/tasks").status == 403
        for method, path in ROUTES:
            assert run_id not in service.request(method, path, {}).body.decode()


def test_another_address_than_loopback_takes_a_key(cloche: Cloche) -> None:
    if subprocess.run([*NO_NETWORK_PREFIX, "true"], capture_output=True).returncode != 0:
        pytest.skip("can't make a network namespace")
    alone = replace(cloche, prefix=NO_NETWORK_PREFIX)

    refused = alone.call("serve", "--listen", "0.0.0.0:0")
    assert refused.returncode != 0
    assert "cloche keys create" in refused.stderr
    make_key(cloche, "acme")
    with alone.serve("--cold", "--listen", "0.0.0.0:0") as service:
        assert service.url.startswith("http://0.0.0.0:")
