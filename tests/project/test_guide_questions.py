"""Runs the commands of docs/guides/questions.md as they are written, with a scripted model."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fake_model import EXAMPLE, ORDERS, PROPOSAL, RIGHT, Model, no_model
from harness import BINARY, TIMEOUT_SECONDS
from manual_pages import first_block, read

pytestmark = pytest.mark.unsanitized

PAGE = "docs/guides/questions.md"


def test_a_question_and_its_follow_up_are_verified(tmp_path: Path) -> None:
    setup, question, follow_up = re.findall(r"(?s)```sh\n(.*?)```", read(PAGE))
    answer = first_block(PAGE, "text")
    shutil.copy(EXAMPLE / "orders.csv", tmp_path)
    path = f"{BINARY.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {**os.environ, **no_model(), "CLOCHE_STATE": str(tmp_path / "state"), "PATH": path}

    with Model() as model:

        def shell(commands: str) -> str:
            script = re.sub(r"http://\S+", model.url, setup) + commands
            return subprocess.check_output(
                ["bash", "-ec", script],
                cwd=tmp_path,
                env=env,
                input="",
                text=True,
                timeout=TIMEOUT_SECONDS,
            )

        model.script(PROPOSAL, RIGHT, answer.partition("\n")[0])
        assert shell(question).endswith(answer)
        for row in ORDERS.splitlines()[1:]:
            assert row.partition(",")[0] not in model.sent

        model.script(PROPOSAL, RIGHT, "Earphones have 2, and keyboard 1.")
        assert "Verified by the model's own checks" in shell(follow_up)
        assert "Refunds are not revenue." in model.calls[0].text
