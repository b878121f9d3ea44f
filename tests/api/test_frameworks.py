"""Agent frameworks over E2B's protocol and MCP, with their defaults: see tests/support/frameworks.
And LibreChat's tools, over its own.

They default to public hosts, so they and the service share a network namespace with nothing else
in it. This file is also the program that runs in there.
"""

from __future__ import annotations

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT, Cloche, as_program
from hosts import NO_NETWORK_PREFIX
from librechat import PREFIX, Signer

PYTHON = ROOT / ".cache/venv-frameworks/bin/python"
LIBRECHAT = ROOT / "tools/librechat-agents"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


def run_without_network(framework: str, folder: Path) -> str:
    probe = subprocess.run([*NO_NETWORK_PREFIX, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"can't make a network namespace: {probe.stderr.strip()}")

    command = [*NO_NETWORK_PREFIX, *as_program(__file__), framework]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not os.environ.get("CLOCHE_LONG"), reason="a long test")
@pytest.mark.skipif(sys.version_info < (3, 11), reason="the frameworks take Python 3.11")
@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("framework", "passes"),
    [("langchain", 86), ("mcp", 3), ("openai_agents", 6), ("pydantic_ai", 47), ("smolagents", 1)],
)
def test_a_framework_works_unchanged(tmp_path: Path, framework: str, passes: int) -> None:
    assert PYTHON.exists(), "./dev test --long installs it"
    printed = run_without_network(framework, tmp_path)
    counts = ElementTree.parse(tmp_path / "report.xml").find("testsuite").attrib
    assert int(counts["tests"]) - int(counts["skipped"]) == passes, printed


@pytest.mark.skipif(not os.environ.get("CLOCHE_LONG"), reason="a long test")
def test_librechats_tools_work_unchanged(tmp_path: Path) -> None:
    assert (LIBRECHAT / "node_modules").exists(), "./dev test --long installs it"
    if subprocess.check_output(["node", "--version"], text=True) < "v20":
        pytest.skip("LibreChat's tools take Node 20")
    assert "all is as expected" in run_without_network("librechat", tmp_path)


def examine_librechat(here: Path, env: dict[str, str]) -> int:
    signer = Signer(here / "librechat")
    with Cloche(here / "state").serve("--librechat-key", signer.public) as service:
        env["LIBRECHAT_CODE_BASEURL"] = service.url + PREFIX
        env.update(TOKEN=signer.token("ann"), OTHER_TOKEN=signer.token("bob"))
        script = ROOT / "tests/support/librechat_agents.mjs"
        return subprocess.run(["node", script, LIBRECHAT], env=env).returncode


def examine(framework: str) -> int:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must have no network"
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))

    here = Path.cwd()
    env = {**NO_TELEMETRY, "PATH": os.environ["PATH"], "HOME": str(here)}
    if framework == "librechat":
        return examine_librechat(here, env)
    with Cloche(here / "state").serve() as service:
        env.update(E2B_API_URL=service.url, E2B_SANDBOX_URL=service.url, E2B_API_KEY="e2b_00")
        file = ROOT / f"tests/support/frameworks/with_{framework}.py"
        options = ["--tb=short", "--junitxml=report.xml", f"--basetemp={here / 'temp'}"]
        if framework == "langchain":  # its tests name no event loop, whereas Pydantic AI's do
            options.append("--asyncio-mode=auto")
        return subprocess.run([PYTHON, "-B", "-m", "pytest", *options, file], env=env).returncode


if __name__ == "__main__":
    sys.exit(examine(sys.argv[1]))
