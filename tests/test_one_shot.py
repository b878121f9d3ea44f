"""`cloche run` remembers what it has learned of a Python, and never beyond a change to it."""

import json
import marshal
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


def test_a_new_package_changes_the_digest(cloche: Cloche, packages: Path) -> None:
    before = run(cloche)["environment"]["digest"]
    (packages / "ours-1.0.dist-info").mkdir()
    (packages / "ours-1.0.dist-info/METADATA").write_text("Name: ours\nVersion: 1.0\n")
    assert run(cloche)["environment"]["digest"] != before


def test_an_edited_path_file_is_heeded(cloche: Cloche, packages: Path, tmp_path: Path) -> None:
    (tmp_path / "project").mkdir()
    (tmp_path / "project/ours.py").write_text("print('found')")
    assert run(cloche, "import ours")["outcome"] == "missing_package"
    (packages / "paths.pth").write_text(str(tmp_path / "project"))
    assert run(cloche, "import ours")["stdout_excerpt"] == "found\n"


@pytest.mark.usefixtures("packages")
def test_a_folder_that_appears_later_is_heeded(cloche: Cloche, tmp_path: Path) -> None:
    (tmp_path / "later").mkdir()
    (tmp_path / "later/ours.py").write_text("print('found')")
    assert run(cloche, "import ours")["stdout_excerpt"] == "found\n"


@pytest.mark.usefixtures("packages")
def test_a_damaged_memo_is_as_none(cloche: Cloche) -> None:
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


# Each collection says whether the heap is frozen. The last is that of Python's ending.
WATCHER = """
import gc, os
{}
gc.callbacks.append(lambda *_, count=gc.get_freeze_count: os.write(1, b"%d" % (count() > 2000)))
"""


@pytest.mark.parametrize(
    ("made", "is_spared"),
    [
        ("", True),
        ("import csv, dataclasses, json, logging, typing", True),
        ("with open('output/a.txt', 'w') as closed: pass", True),
        ("left_open = open('output/a.txt', 'w')", False),
        ("import mmap", False),
        ("import warnings; warnings.simplefilter('always')", False),
        ("many = [[] for _ in range(200_000)]", False),
    ],
)
def test_cycles_are_freed_only_if_anything_could_notice(
    cloche: Cloche, made: str, is_spared: bool
) -> None:
    assert run(cloche, WATCHER.format(made))["stdout_excerpt"][-1] == "01"[is_spared]


@pytest.mark.usefixtures("packages")
@pytest.mark.parametrize("damage", ["missing", "stale", "foreign"])
def test_a_shim_is_compiled_anew_if_its_bytecode_is_of_no_use(cloche: Cloche, damage: str) -> None:
    (cached,) = cloche.state.glob("cache/bytecode/fault.*.pyc")
    head = cached.read_bytes()[:16]
    other = marshal.dumps(compile("describe = lambda _: ['Cached', *[''] * 5]", "", "exec"))
    cached.write_bytes(head + other)
    assert run(cloche, "1 / 0")["error"]["type"] == "Cached"

    if damage == "missing":
        cached.unlink()
    else:
        cached.write_bytes((head[:8] + bytes(8) if damage == "stale" else b"\0" + head[1:]) + other)
    assert run(cloche, "1 / 0")["error"]["type"] == "ZeroDivisionError"


@pytest.mark.parametrize(
    "opening",
    [
        "file = open('output/a.txt', 'w'); file.write('kept')",
        "import atexit; atexit.register(lambda: (kept.append(f := open('output/a.txt', 'w')), "
        "f.write('kept')))",
    ],
    ids=["at-once", "at-exit"],
)
def test_what_a_path_file_opens_is_flushed(cloche: Cloche, packages: Path, opening: str) -> None:
    (packages / "early.pth").write_text(
        "import os; os.path.exists('main.py') and __import__('early')"
    )
    (packages / "early.py").write_text(f"kept = [lambda: 0]\n{opening}")
    assert [file["bytes"] for file in run(cloche)["artifacts"]] == [len("kept")]
