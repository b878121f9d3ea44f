"""Node knows its run's memory limit, and so collects its garbage before it is killed for that."""

from pathlib import Path

import pytest

from harness import Cloche, Json, Service, wait_until
from test_keys import make_key

MIB = 1 << 20
JS = {"language": "javascript"}
SMALL = {"memory_bytes": 256 * MIB}

# Holds 100 MiB at any time, and drops six times as much.
CHURN = """
var held = [];
for (let i = 0; i < 700; i++) held[i % 100] = new Array(1 << 17).fill(i + 0.5);
console.log(held.length);
"""
HOARD = "var all = []; for (let i = 0; i < 600; i++) all.push(new Array(1 << 17).fill(0.5))"
HEAP = "console.log(require('v8').getHeapStatistics().heap_size_limit >> 20)"


def printed(result: Json) -> int:
    assert result["outcome"] == "ok", result
    return int(result["stdout_excerpt"])


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "container")
def test_garbage_is_collected(host: Service) -> None:
    assert printed(host.run(CHURN, limits=SMALL, **JS)) == 100


@pytest.mark.unsanitized
@pytest.mark.ways("warm")
def test_so_is_that_of_a_session(service: Service) -> None:
    with service.session(limits=SMALL, **JS) as session:
        assert 192 < printed(session.run(HEAP, limits={"memory_bytes": 128 * MIB})) < 256
        assert printed(session.run(CHURN)) == 100


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("bash", f"node -e '{CHURN}'"),
        ("python", f"import subprocess\nsubprocess.run(['node', '-e', {CHURN!r}], check=True)"),
        ("javascript", f"console.log(+require('child_process').execSync(`node -e '{CHURN}'`))"),
    ],
    ids=["bash", "python", "javascript"],
)
def test_so_is_that_of_a_node_that_the_code_starts(warm: Service, language: str, code: str) -> None:
    assert printed(warm.run(code, language=language, limits=SMALL)) == 100


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "container")
def test_a_real_excess_is_out_of_memory(host: Service) -> None:
    assert host.run(HOARD, limits=SMALL, **JS)["outcome"] == "out_of_memory"


def test_each_run_gets_the_heap_for_its_own_limit(service: Service) -> None:
    for mib in (1024, 300, 1500, 300, 1024):
        result = service.run(HEAP, limits={"memory_bytes": mib * MIB}, **JS)
        assert mib * 0.75 < printed(result) < mib


def test_the_callers_own_size_stands(service: Service) -> None:
    env = {"NODE_OPTIONS": "--max-old-space-size=100 --max-semi-space-size=2"}
    assert printed(service.run(HEAP, env=env, **JS)) == 106


def test_spares_are_kept_for_only_so_many_limits(cloche: Cloche) -> None:
    with cloche.serve("--spares", 1, "--workers", 1, "--warm-bytes", "4G") as service:
        for mib in range(100, 130):
            assert service.run("", limits={"memory_bytes": mib * MIB}, **JS)["isolation"]["warm"]
        wait_until(lambda: service.metrics()["cloche_spares"] == 4 + 16, "the shelves are full")


def test_a_tenants_passed_size_stands_in_a_child(cloche: Cloche, tmp_path: Path) -> None:
    config = tmp_path / "cloche.conf"
    config.write_text("[tenant acme]\npass-env = NODE_OPTIONS\n")
    cloche.env = {"NODE_OPTIONS": "--max-old-space-size=100 --max-semi-space-size=2"}
    key = make_key(cloche, "acme")
    with cloche.serve("--config", config) as service:
        body = {"code": f'node -e "{HEAP}"', "language": "bash"}
        assert printed(service.request("POST", "/v1/runs", body, {"X-API-Key": key}).json()) == 106
