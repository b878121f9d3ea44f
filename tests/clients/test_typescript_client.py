"""Compiles the TypeScript client, and runs the cases of typescript_client.mts."""

from __future__ import annotations

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from client_setup import execute, long, open_client
from fake_model import EXAMPLE, RIGHT, WORDING, fenced, open_task_service
from harness import Cloche, Service
from manual_pages import read
from test_cluster_trust import certify
from test_keys import make_key

pytestmark = pytest.mark.unsanitized

CASES = re.findall(r"(?m)^  async (?!own_)(\w+)\(", read("tests/clients/typescript_client.mts"))


@pytest.fixture(scope="session")
def compiled(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """./dev lint checks the types."""
    folder = tmp_path_factory.mktemp("typescript")
    execute("node_modules/.bin/tsc", "--project", "tests/clients", "--noCheck", "--outDir", folder)
    (folder / "package.json").write_text('{"type": "module"}')
    return folder / "tests/clients/typescript_client.mjs"


@pytest.fixture
def run_case(compiled: Path, tmp_path: Path) -> Callable[..., None]:
    def run(name: str, service: Service, **variables: str) -> None:
        printed = execute("node", compiled, name, cwd=tmp_path, CLOCHE_URL=service.url, **variables)
        assert printed == "passed\n"

    (tmp_path / "orders").symlink_to(EXAMPLE)
    return run


@pytest.mark.parametrize("name", CASES)
def test_a_case(run_case: Callable[..., None], warm: Service, name: str) -> None:
    run_case(name, warm)


def test_tasks(run_case: Callable[..., None], tmp_path: Path) -> None:
    with open_task_service(tmp_path / "state") as own:
        own.model.script(RIGHT, WORDING, fenced("import time; time.sleep(600)"))
        run_case("own_tasks", own.service)


def test_a_key_and_a_certificate(
    run_case: Callable[..., None], cloche: Cloche, tmp_path: Path
) -> None:
    key = make_key(cloche, "acme")
    certify(tmp_path, "site", "subjectAltName=IP:127.0.0.1")
    with cloche.serve("--cold", "--tls-cert", "site.pem", "--tls-key", "site.key") as service:
        run_case("own_key_and_certificate", service, CLOCHE_KEY=key)


@pytest.mark.waits
@pytest.mark.timeout(600)
@pytest.mark.parametrize("seconds", [16, pytest.param(310, marks=long)])
def test_no_client_gives_up_on_a_silent_run(
    run_case: Callable[..., None], cloche: Cloche, seconds: int
) -> None:
    """These outlast the time for an idle connection, and the defaults of aiohttp and fetch."""

    def run_in_python(kind: str) -> None:
        with open_client(kind, service.url) as client:
            assert client.run(code, limits={"wall_ms": 600_000})["outcome"] == "ok"

    code = f"import time; time.sleep({seconds})"
    with cloche.serve("--cold", "--workers", 3) as service, ThreadPoolExecutor() as threads:
        others = threads.map(run_in_python, ["blocking", "async"])
        run_case("own_long_run", service, CODE=code)
        list(others)
