"""Whose figures /metrics shows."""

import json

import pytest

from events import sleeping_run
from fake_model import RIGHT, WORDING, Model, request
from harness import Cloche, Service, wait_until
from test_keys import Caller, keys, make_key

RUNS = 'cloche_runs_total{outcome="ok"}'
TASKS = 'cloche_tasks_total{status="delivered"}'
LOAD = ("cloche_runs_active", "cloche_queue_length", "cloche_sessions")


def figures(caller: Caller) -> dict[str, float]:
    lines = caller.request("GET", "/metrics").body.decode().splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}


def caller_of(service: Service, tenant: str, *flags: str) -> Caller:
    return Caller(service, make_key(service.cloche, tenant, *flags))


@pytest.mark.smoke
def test_a_key_sees_only_its_tenant_unless_it_is_an_operators(cloche: Cloche) -> None:
    with Model() as model, model.cloche(cloche.state).serve("--workers", 1) as service:
        acme, rival = caller_of(service, "acme"), caller_of(service, "default")
        operator = caller_of(service, "monitoring", "--operator", "--run-only")

        model.script(RIGHT, WORDING)
        acme.post("/v1/tasks", request())
        acme.post("/v1/sessions", {})
        assert service.request("GET", "/metrics").status == 401
        key = {"X-API-Key": acme.key}
        with sleeping_run(service, key), sleeping_run(service, key):
            for caller in (acme, operator):
                seen = figures(caller)
                assert [seen[name] for name in (RUNS, TASKS, *LOAD)] == [1] * 5
            assert {name for name, value in figures(rival).items() if value} == {"cloche_workers"}

        wait_until(lambda: not any(figures(acme)[name] for name in LOAD[:2]), "both have ended")
        rival.post("/v1/runs", {"code": ""})
        ours, theirs, whole = figures(acme), figures(rival), figures(operator)

    assert (ours[RUNS], theirs[RUNS], whole[RUNS]) == (1, 1, 2)
    count = "cloche_run_duration_seconds_count"
    assert (ours[count], theirs[count], whole[count]) == (3, 1, 4)
    assert whole['cloche_http_responses_total{code="401"}'] == 1
    assert {"cloche_spares", "cloche_zygotes", "cloche_warm_bytes"} <= whole.keys() - ours.keys()


def test_the_list_of_keys_marks_an_operators(cloche: Cloche) -> None:
    make_key(cloche, "acme")
    make_key(cloche, "monitoring", "--operator")

    listed = json.loads(keys(cloche, "list", "--json").stdout)["keys"]
    assert {key["tenant"]: key["operator"] for key in listed} == {"acme": False, "monitoring": True}
    (marked,) = [line for line in keys(cloche, "list").stdout.splitlines() if "operator" in line]
    assert "monitoring" in marked
