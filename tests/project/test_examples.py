"""Runs each program in examples/clients, and the commands of the README, as they are written."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from fake_model import EXAMPLE, PROPOSAL, RIGHT, WORDING, Model, completion, no_model
from harness import BINARY, ROOT, TIMEOUT_SECONDS, Cloche
from hosts import in_container
from test_keys import make_key

pytestmark = pytest.mark.unsanitized

README = (ROOT / "README.md").read_text()
EXAMPLES = re.findall(r"(?m)^\| `(\S+ examples/.+?)` \|", (ROOT / "examples/README.md").read_text())
PRINTED = {
    "curl.sh": '"stdout_excerpt":"3\\n"',
    "checked_run.py": (EXAMPLE / "expected.csv").read_text(),
    "session.mjs": "'paid') = 250.0\n",
    "function_calling.py": WORDING,
    "mcp_stdio.py": "TOTAL: 3 orders, 250.00",
}


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    """What the commands need of one, in a folder that they may write to."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BINARY.parent)
    return tmp_path


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as scripted:
        yield scripted


def shell(command: str, folder: Path, model: Model | None = None, **variables: str) -> str:
    env = {**os.environ, **no_model(), "CLOCHE_STATE": str(folder / "state"), **variables}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    env |= {"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "scripted"} if model else {}
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=env,
        input="",
        capture_output=True,
        text=True,
        timeout=10 * TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def readme_command(start: str) -> str:
    return re.findall(rf"(?m)^(?:\$ )?({re.escape(start)}.*?)(?: +#.*)?$", README)[0]


def test_every_client_is_listed() -> None:
    programs = {path.name for path in (ROOT / "examples/clients").glob("*.*")} - {"tool.json"}
    assert programs == set(PRINTED) == {Path(command.split()[1]).name for command in EXAMPLES}


@pytest.mark.parametrize("command", EXAMPLES)
def test_a_client_works(checkout: Path, cloche: Cloche, model: Model, command: str) -> None:
    call = {"id": "1", "function": {"name": "run_python", "arguments": json.dumps({"code": RIGHT})}}
    model.script(
        completion(None, tool_calls=[call]), lambda told: WORDING if "250.00" in told else told
    )
    key = make_key(cloche, "acme")
    with cloche.serve() as service:
        printed = shell(command, checkout, model, CLOCHE_URL=service.url, CLOCHE_KEY=key)
    assert PRINTED[Path(command.split()[1]).name] in printed


def test_every_command_of_the_readme_is_tried() -> None:
    """CI is ./dev test, and test_docs.py has `cloche run`."""
    blocks = "".join(re.findall(r"(?s)```(?:sh|console)\n(.*?)```", README))
    commands = set(
        re.findall(
            r"(?m)^(?:\$ )?(?:export \w+=\$\()?((?:\./dev|build/cloche) [\w-]+|curl)", blocks
        )
    )
    own = {f"build/cloche {name}" for name in ("run", "ask", "serve", "keys")}
    assert commands == {"./dev demo", "./dev test", "curl", *own}


def test_the_readmes_question(checkout: Path, model: Model) -> None:
    model.script(PROPOSAL, RIGHT, WORDING)
    assert WORDING in shell(readme_command("build/cloche ask"), checkout, model)
    assert (checkout / "output/summary.csv").read_text() == (EXAMPLE / "expected.csv").read_text()


@pytest.mark.smoke
def test_the_readmes_service_and_key(checkout: Path, cloche: Cloche) -> None:
    with cloche.serve() as service:
        call = readme_command("curl").replace("http://127.0.0.1:5000", service.url)
        printed = shell(f"{readme_command('export CLOCHE_KEY=')} && {call}", checkout)
        assert json.loads(printed)["stdout_excerpt"] == "42\n"
        assert service.request("GET", "/v1/runs").status == 401
        assert b"<title>Cloche</title>" in service.request("GET", "/").body


def test_the_readmes_mcp_configuration(checkout: Path) -> None:
    server = json.loads(re.findall(r"(?s)```json\n(.*?)```", README)[0])["mcpServers"]["cloche"]
    command = " ".join([server["command"], *server["args"]])
    command = command.replace("/path/to/cloche", "build/cloche").replace(
        "/path/to/data", "examples"
    )
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    assert '"run_code"' in shell(f"echo '{listing}' | {command}", checkout)


@pytest.mark.skipif(BINARY.parent != ROOT / "build", reason="./dev uses build/ alone")
def test_the_demos(tmp_path: Path) -> None:
    for command, ending in {"demo": "All four ended", "demo-cluster": "Both ended"}.items():
        printed = shell(f"{ROOT}/dev {command}", tmp_path)
        assert ending in printed
        assert "landlock" not in printed


@pytest.mark.skipif(BINARY.parent != ROOT / "build", reason="./dev uses build/ alone")
def test_the_demos_use_landlock_in_a_container(cloche: Cloche, tmp_path: Path) -> None:
    dev = shlex.join([*in_container(cloche).prefix, f"{ROOT}/dev"])
    for command, ending in {"demo": "All four ended", "demo-cluster": "Both ended"}.items():
        printed = shell(f"{dev} {command} 2>&1", tmp_path)
        assert printed.count("namespaces do not work here") == 1
        assert ending in printed
