"""What a [tenant NAME] section sets, and how tenants and users share the workers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pytest

from harness import Cloche, Service, wait_until
from test_keys import Caller, make_key

SECTIONS = """
max-wall-ms = 50000
allow-host = usual.example
[tenant small]
max-wall-ms = 20000
allow-host = small.example
storage-bytes = 100000
[tenant large]
max-wall-ms = 90000
allow-host =
"""


@contextmanager
def configured(cloche: Cloche, text: str) -> Iterator[Service]:
    path = cloche.state.parent / "cloche.conf"
    path.write_text(text)
    with cloche.serve("--config", path) as service:
        yield service


@pytest.fixture(scope="module")
def callers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, Caller]]:
    cloche = Cloche(tmp_path_factory.mktemp("tenants") / "state")
    with configured(cloche, SECTIONS) as service:
        yield {
            name: Caller(service, make_key(cloche, name)) for name in ("small", "large", "other")
        }


@pytest.mark.smoke
@pytest.mark.parametrize(("name", "most"), [("small", 20000), ("large", 90000), ("other", 50000)])
def test_a_tenant_has_its_own_ceiling(callers: dict[str, Caller], name: str, most: int) -> None:
    caller = callers[name]
    refused = caller.request("POST", "/v1/runs", {"code": "1", "limits": {"wall_ms": most + 1}})

    assert refused.status == 400
    assert str(most) in refused.json()["error"]["message"]
    assert caller.post("/v1/runs", {"code": "1", "limits": {"wall_ms": most}})["outcome"] == "ok"
    assert caller.post("/v1/runs", {"code": "1"})["outcome"] == "ok"


def test_a_tenant_has_its_own_hosts(callers: dict[str, Caller]) -> None:
    def may_ask_for(caller: Caller, host: str) -> bool:
        reply = caller.request("POST", "/v1/runs", {"code": "1", "network": {"allow": [host]}})
        assert reply.status in (200, 403)
        return reply.status == 200

    assert {
        name: [host for host in ("usual.example", "small.example") if may_ask_for(caller, host)]
        for name, caller in callers.items()
    } == {"small": ["small.example"], "large": [], "other": ["usual.example"]}


def test_uploads_and_artifacts_share_a_quota(callers: dict[str, Caller]) -> None:
    small, upload = callers["small"], "/v1/files?name=a.txt"
    writing = {"code": "open('output/a.txt', 'w').write('x' * 50_000)"}
    first = small.post(upload, b"x" * 60_000)

    refused = small.request("POST", upload, b"x" * 40_001)
    assert refused.status == 413
    assert "quota" in refused.json()["error"]["message"]
    assert "quota" in small.post("/v1/runs", writing)["rejected_artifacts"][0]["reason"]
    callers["other"].post(upload, b"x" * 200_000)

    assert small.request("DELETE", f"/v1/files/{first['file_id']}").status == 204
    assert small.post("/v1/runs", writing)["artifacts"]
    assert small.request("POST", upload, b"x" * 50_001).status == 413
    small.post(upload, b"x" * 20_000)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[tenant a]\nworkers = 1", "no setting workers for a tenant"),
        ("[tenant a b]\nshare = 1", "a tenant's name"),
        ("[acme]\nshare = 1", "[tenant NAME]"),
        ("[tenant a]\nshare = 0", "at least 1"),
        ("[tenant a]\nallow-host = http://x", "the tenant a"),
    ],
)
def test_a_wrong_section_stops_the_service(cloche: Cloche, text: str, complaint: str) -> None:
    (cloche.state.parent / "bad.conf").write_text(text)
    done = cloche.call("serve", "--listen", "127.0.0.1:0", "--config", "bad.conf")

    assert done.returncode != 0
    assert complaint in done.stderr


class Line:
    """Submits streamed runs, each of which has its place in the queue before the next is sent."""

    def __init__(self, service: Service, stack: ExitStack) -> None:
        self.service = service
        self.stack = stack
        self.callers: dict[str, Caller] = {}

    def submit(self, tenant: str, code: str = "sleep 600", user: str = "") -> str | None:
        """Gives the run's id, or None if the queue is full."""
        if tenant not in self.callers:
            self.callers[tenant] = Caller(self.service, make_key(self.service.cloche, tenant))
        body = {"language": "shell", "code": code, "user": user, "stream": True}
        connection = self.service.connect()
        self.stack.callback(connection.close)
        connection.request(
            "POST", "/v1/runs", json.dumps(body), {"X-API-Key": self.callers[tenant].key}
        )
        response = self.stack.enter_context(connection.getresponse())
        if response.status == 429:
            return None
        assert response.readline() == b"event: start\n"
        return json.loads(response.readline().removeprefix(b"data: "))["run_id"]

    def cancel(self, tenant: str, run_id: str | None) -> int:
        return self.callers[tenant].request("POST", f"/v1/runs/{run_id}/cancel").status

    def load(self) -> tuple[int, ...]:
        """How many runs are at work, and how many wait."""
        key = make_key(self.service.cloche, "monitoring", "--operator", "--run-only")
        operator = Caller(self.service, key)
        text = operator.request("GET", "/metrics").body.decode()
        return tuple(map(int, re.findall(r"(?m)^cloche_(?:runs_active|queue_length) (\d+)", text)))

    def ended(self) -> list[str]:
        """The tenants of the runs that have ended, in that order."""
        return re.findall(r'"event": ?"run".*"tenant": ?"(\w+)"', self.service.log.read_text())


@contextmanager
def line_of(cloche: Cloche, text: str) -> Iterator[Line]:
    with configured(cloche, text) as service, ExitStack() as stack:
        yield Line(service, stack)


def test_a_flood_neither_shuts_another_tenant_out_nor_goes_before_it(cloche: Cloche) -> None:
    with line_of(cloche, "workers = 1\nqueue = 8") as line:
        blocker = line.submit("flood")
        assert [bool(line.submit("flood", "true")) for _ in range(9)] == [True] * 8 + [False]
        assert line.submit("quiet", "true")
        assert line.submit("quiet", "true")

        assert line.cancel("quiet", blocker) == 404
        assert line.cancel("flood", blocker) == 200
        wait_until(lambda: len(line.ended()) == 11, "all have run")
        assert line.ended() == ["flood", "quiet", "flood", "quiet", *["flood"] * 7]


def test_a_tenant_can_be_held_to_some_workers_and_some_of_the_queue(cloche: Cloche) -> None:
    with line_of(cloche, "[tenant held]\ntenant-workers = 1\ntenant-queue = 2") as line:
        assert [bool(line.submit("held")) for _ in range(4)] == [True, True, True, False]
        assert line.load() == (1, 2)
        line.submit("free")
        line.submit("free")
        assert line.load() == (3, 2)


def test_a_user_at_the_cap_holds_up_no_other(cloche: Cloche) -> None:
    with line_of(cloche, "[tenant acme]\nuser-workers = 1") as line:
        first = line.submit("acme", user="ann")
        line.submit("acme", user="ann")
        assert line.load() == (1, 1)
        for tenant, user in [("acme", "bob"), ("acme", ""), ("acme", ""), ("other", "ann")]:
            line.submit(tenant, user=user)
        assert line.load() == (5, 1)
        line.cancel("acme", first)
        assert line.load() == (5, 0)


@pytest.mark.parametrize(("share", "next_worker"), [(1, "light"), (3, "heavy")])
def test_a_share_decides_who_gets_a_worker(cloche: Cloche, share: int, next_worker: str) -> None:
    settings = f"workers = 4\ntenant-workers = 4\n[tenant heavy]\nshare = {share}"
    with line_of(cloche, settings) as line:
        for tenant in ("light", "heavy", "heavy"):
            line.submit(tenant)
        blocker = line.submit("other")
        line.submit("light", "true")
        line.submit("heavy", "true")

        line.cancel("other", blocker)
        wait_until(lambda: len(line.ended()) == 3, "both have run")
        assert line.ended()[1] == next_worker


def test_slots_are_kept_for_a_tenant_that_is_not_using_any(cloche: Cloche) -> None:
    make_key(cloche, "quiet")
    with line_of(cloche, "workers = 8") as line:
        for _ in range(10):
            line.submit("busy")
        assert line.load() == (6, 4)
        runs = [line.submit("quiet") for _ in range(3)]
        assert line.load() == (8, 5)

        for run_id in reversed(runs):
            line.cancel("quiet", run_id)
        assert line.load() == (6, 4)


def test_the_only_tenant_has_every_slot(cloche: Cloche) -> None:
    with line_of(cloche, "workers = 4") as line:
        assert line.load() == (0, 0)
        for _ in range(5):
            line.submit("busy")
        assert line.load() == (4, 1)


@pytest.mark.parametrize(
    ("settings", "expected"), [("", [192, 64]), ("tenant-sessions = 256", [256, 0])]
)
def test_sessions_are_kept_for_a_tenant_that_has_none(cloche, settings, expected) -> None:
    def take_all(caller):
        return sum(caller.request("POST", "/v1/sessions", {}).status == 201 for _ in range(260))

    keys = [make_key(cloche, tenant) for tenant in ("busy", "quiet")]
    cloche.prefix = ("prlimit", "--nofile=16384")
    with configured(cloche, settings) as service:
        assert [take_all(Caller(service, key)) for key in keys] == expected
