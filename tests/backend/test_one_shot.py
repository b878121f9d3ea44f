"""Cloche remembers what it has learned of a Python, and never beyond a change to it."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import Cloche, Json, make_venv, wait_until

# It notes each start of the interpreter outside a sandbox, where alone it can write.
COUNTER = "import os; os.access({0!r}, os.W_OK) and open({0!r}, 'a').write('.')\n"


def run(cloche: Cloche, code: str = "") -> Json:
    return json.loads(cloche.call("run", "--json", "-c", code).stdout)


def is_asked(cloche: Cloche) -> bool:
    count = cloche.state.parent / "count"
    before = count.read_text()
    assert run(cloche)["outcome"] == "ok"
    return count.read_text() != before


@pytest.fixture
def packages(cloche: Cloche, tmp_path: Path) -> Path:
    """The package folder of a venv that `cloche` uses, and knows by heart."""
    folder = make_venv(tmp_path / "venv")
    (tmp_path / "count").touch()
    (folder / "count.pth").write_text(COUNTER.format(str(tmp_path / "count")))
    (folder / "paths.pth").write_text(str(tmp_path / "later"))
    cloche.python = str(tmp_path / "venv/bin/python")
    assert is_asked(cloche)
    wait_until(lambda: not is_asked(cloche), "it is no longer asked")
    return folder


@pytest.mark.waits
def test_a_new_package_changes_the_digest(cloche: Cloche, packages: Path) -> None:
    before = run(cloche)["environment"]["digest"]
    (packages / "ours-1.0.dist-info").mkdir()
    (packages / "ours-1.0.dist-info/METADATA").write_text("Name: ours\nVersion: 1.0\n")
    assert run(cloche)["environment"]["digest"] != before


@pytest.mark.waits
@pytest.mark.parametrize(
    ("name", "text"), [("METADATA", "Name: ours\nVersion: 2.0\n"), ("RECORD", "a.py,sha256=b,1\n")]
)
def test_an_edit_within_a_package_changes_the_digest(
    cloche: Cloche, packages: Path, name: str, text: str
) -> None:
    folder = packages / "ours-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: ours\nVersion: 1.0\n")
    (folder / "RECORD").touch()
    wait_until(lambda: not is_asked(cloche), "it is no longer asked")

    before = run(cloche)["environment"]["digest"]
    (folder / name).write_text(text)
    assert run(cloche)["environment"]["digest"] != before


@pytest.mark.waits
def test_an_edited_path_file_is_noticed(cloche: Cloche, packages: Path, tmp_path: Path) -> None:
    (tmp_path / "project").mkdir()
    (tmp_path / "project/ours.py").write_text("print('found')")
    assert run(cloche, "import ours")["outcome"] == "missing_package"
    (packages / "paths.pth").write_text(str(tmp_path / "project"))
    assert run(cloche, "import ours")["stdout_excerpt"] == "found\n"


@pytest.mark.waits
@pytest.mark.usefixtures("packages")
def test_a_folder_that_appears_later_is_noticed(cloche: Cloche, tmp_path: Path) -> None:
    (tmp_path / "later").mkdir()
    (tmp_path / "later/ours.py").write_text("print('found')")
    assert run(cloche, "import ours")["stdout_excerpt"] == "found\n"


@pytest.mark.waits
@pytest.mark.usefixtures("packages")
def test_a_damaged_cache_entry_is_ignored(cloche: Cloche) -> None:
    before = run(cloche)["environment"]
    memos = list(cloche.state.glob("cache/memo-*"))
    for memo in memos:
        memo.write_bytes(memo.read_bytes()[:-3])
    assert memos
    assert is_asked(cloche)
    assert run(cloche)["environment"] == before


def test_the_log_of_many_runs_stays_short(cloche: Cloche) -> None:
    for _ in range(30):
        assert cloche.call("run", "--lang", "shell", "-c", "").returncode == 0
    assert (cloche.state / "cloche.db-wal").stat().st_size < 500_000
    assert "30 records" in subprocess.check_output(
        [cloche.binary, "runs", "verify", "--state", cloche.state], text=True
    )
