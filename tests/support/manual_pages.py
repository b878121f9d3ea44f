"""Reads the manual, and what the commands that it describes print."""

from __future__ import annotations

import re
import subprocess

from harness import ROOT, Cloche


def read(name: str) -> str:
    return (ROOT / name).read_text()


def first_block(page: str, language: str) -> str:
    return re.findall(rf"(?s)```{language}\n(.*?)```", read(page))[0]


def manage(cloche: Cloche, *args: str) -> str:
    """What a command prints. Not all of them take the harness's --python."""
    command = [cloche.binary, *args, "--state", cloche.state]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
