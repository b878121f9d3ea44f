"""The suite's own rules: which cases a pass runs, and that every feature has a smoke test."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import subsets
from harness import ROOT

SAMPLE = """
from pytest import mark

ways = mark.parametrize("way", ["cold", "warm", "remote"])

@ways
@mark.smoke
def test_all(way): pass

@ways
@mark.ways("warm", "cold")
def test_two(way): pass

@mark.unsanitized
def test_shim(): pass

def test_once(): pass

@mark.smoke
def test_smoke(): pass
"""
ALL = "all[cold] all[warm] all[remote]"


def test_every_folder_has_a_smoke_test() -> None:
    files = list((ROOT / "tests").rglob("test_*.py"))
    marked = [file for file in files if "\n@pytest.mark.smoke\n" in file.read_text()]

    assert {file.parent for file in marked} == {file.parent for file in files}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", f"{ALL} two[cold] two[warm] shim once smoke"),
        ("--all-ways --share=sanitized", f"{ALL} two[cold] two[warm] two[remote] shim once smoke"),
        ("-k remote", "all[remote] two[remote]"),
        ("--smoke", "all[warm] smoke"),
        ("--share=sanitized", "all[remote] two[warm] once smoke"),
        ("--share=plain", "all[cold] all[warm] two[cold] shim smoke"),
        ("--share=sanitized -k shim", "shim"),
    ],
)
def test_a_pass_runs_its_cases(tmp_path: Path, flags: str, expected: str) -> None:
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    env = {"PYTHONPATH": str(Path(subsets.__file__).parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "subsets", "--co", "-q", *flags.split()]
    listing = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert re.findall(r"^test_sample.py::test_(\S+)", listing, re.M) == expected.split()
