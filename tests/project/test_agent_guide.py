"""Runs the code of docs/guides/agent.md as it is written, with a scripted model."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

import pytest

from client_setup import execute, long
from fake_model import EXAMPLE, RIGHT, WORDING, Line, Model, no_model, tool_call
from harness import ROOT, Service
from manual_pages import first_block, read

pytestmark = pytest.mark.unsanitized

PAGE = "docs/guides/agent.md"
PYTHON_WITH_OPENAI = ROOT / ".cache/venv-frameworks/bin/python"
CLIENT = str(ROOT / "clients/python/src")


def run_loop(service: Service, folder: Path, *lines: Line) -> tuple[str, list[dict[str, str]]]:
    """What the whole program prints, and what it tells the model of each call."""
    assert PYTHON_WITH_OPENAI.exists(), "./dev test --long installs it"
    (folder / "examples").symlink_to(ROOT / "examples")
    program = "\n".join(re.findall(r"(?s)```python\n(.*?)```", read(PAGE)))
    with Model() as model:
        model.script(*lines)
        variables = {**no_model(), "PYTHONPATH": CLIENT, "CLOCHE_URL": service.url}
        variables |= {"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "any", "OPENAI_API_KEY": "any"}
        printed = execute(PYTHON_WITH_OPENAI, "-c", program, cwd=folder, **variables)
    return printed, [json.loads(call.last) for call in model.calls[1:]]


def test_the_first_program(warm: Service) -> None:
    program = first_block(PAGE, "python")
    assert (
        execute(sys.executable, "-c", program, PYTHONPATH=CLIENT, CLOCHE_URL=warm.url) == "42\n\n"
    )


def test_the_mcp_configuration_is_the_readmes() -> None:
    """test_examples.py runs that one."""
    assert first_block(PAGE, "json") == first_block("README.md", "json")


@long
def test_the_loop_repairs_keeps_state_and_saves_files(warm: Service, tmp_path: Path) -> None:
    calls = [tool_call("run_python", code=code) for code in ("x = 7; y", "x * 6", RIGHT)]
    printed, told = run_loop(warm, tmp_path, *calls, WORDING)

    assert printed.endswith(f"{WORDING}\n")
    assert [result["next"] for result in told] == ["repair", "deliver", "deliver"]
    assert "NameError" in told[0]["stderr_excerpt"]
    assert told[1]["value"] == "42"
    assert (tmp_path / "output/summary.csv").read_text() == (EXAMPLE / "expected.csv").read_text()


@long
def test_the_loop_hands_a_fault_of_the_data_to_the_user(warm: Service, tmp_path: Path) -> None:
    code = "import sys; print('DATA_ERROR: no column tax', file=sys.stderr); sys.exit(2)"
    printed, told = run_loop(warm, tmp_path, tool_call("run_python", code=code))

    assert "no column tax" in printed
    assert told == []
