"""What is flushed before an answer, and in which order. tests/vm/power_cut.py cuts the power."""

import fcntl
import json
import os
import re
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from events import hold, record
from harness import TIMEOUT_SECONDS, Cloche, text_inputs, wait_until
from hosts import call_number
from test_records import query, report, stored_files
from test_upgrade import load_third_schema

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def trace(cloche: Cloche, calls: str, *args: object) -> tuple[list[str], dict[str, object]]:
    """Gives the calls that `cloche run` made before its answer, in a folder that was there."""
    assert cloche.call("run", "--lang=shell", "-c", "").returncode == 0
    log = cloche.state.parent / "calls"
    prefix = ("strace", "-y", "-e", f"trace={calls},write", "-o", log)
    traced = replace(cloche, prefix=prefix, env={"ASAN_OPTIONS": "detect_leaks=0"})
    done = traced.call("run", "--json", "--lang=shell", *args)
    return log.read_text().partition("write(1<")[0].splitlines(), json.loads(done.stdout)


def flushed(calls: list[str]) -> list[str]:
    return [Path(found[1]).name for call in calls if (found := re.match(r"f\w*sync.*<(.*)>", call))]


@pytest.mark.smoke
@needs_strace
def test_files_and_then_the_record_are_flushed_before_the_answer(cloche: Cloche) -> None:
    (cloche.state.parent / "in.txt").write_text("in")
    code = ("--input=in.txt", "-c", "echo a > a.txt")
    calls, result = trace(cloche, "fsync,fdatasync,pwrite64", *code)
    (artifact,) = (file["file_id"] for file in result["artifacts"])
    (copy,) = stored_files(cloche) - {artifact}

    assert flushed(calls) == [artifact, copy, "files", "cloche.db-wal"]
    after_files = calls[max(n for n, call in enumerate(calls) if "/files>" in call) :]
    log_calls = [call.partition("(")[0] for call in after_files if "cloche.db-wal>" in call]
    assert (log_calls[0], log_calls[-1]) == ("pwrite64", "fdatasync")


@needs_strace
@pytest.mark.parametrize(
    ("setting", "flags", "flushes"),
    [
        ("", (), 1),
        ("", ("--sync",), 1),
        ("", ("--no-sync",), 0),
        ("no-sync = true", (), 0),
        ("sync = false", (), 0),
        ("no-sync = true", ("--sync",), 1),
        ("sync = true", ("--no-sync",), 0),
    ],
)
def test_a_run_without_files_takes_one_flush_unless_that_is_turned_off(
    cloche: Cloche, setting: str, flags: tuple[str, ...], flushes: int
) -> None:
    (cloche.state.parent / "conf").write_text(setting)
    calls, _ = trace(cloche, "fsync,fdatasync", "--config=conf", *flags, "-c", "")
    assert flushed(calls) == ["cloche.db-wal"] * flushes


@needs_strace
@pytest.mark.parametrize(("cause", "starts"), [("ENOSPC", True), ("EDQUOT", True), ("EIO", False)])
def test_the_service_starts_if_only_a_full_disk_fails_the_flush_of_its_periods(
    cloche: Cloche, cause: str, starts: bool
) -> None:
    """NFS, for one, says that it is full only at the flush. A service is what makes room."""
    assert cloche.call("run", "--lang=shell", "-c", "").returncode == 0
    log = cloche.state.parent / "calls"
    inject = ("-e", "trace=fdatasync", "-e", f"inject=fdatasync:error={cause}:when=1")
    prefix = ("strace", "-D", "-y", *inject, "-o", log)
    traced = replace(cloche, prefix=prefix, env={"ASAN_OPTIONS": "detect_leaks=0"})

    if starts:
        with traced.serve("--cold", "--keep-files=1h") as service:
            assert service.request("GET", "/v1/runs").status == 200
    else:
        refused = traced.call("serve", "--listen=127.0.0.1:0", "--cold", "--keep-files=1h")
        assert refused.returncode != 0
        assert "store the periods of retention" in refused.stderr
    assert re.search(r"db-wal>.*INJECTED", log.read_text())


@pytest.mark.parametrize("damage", [None, b"", b"\0\0\0\0\0"], ids=["whole", "empty", "zeros"])
def test_an_interrupted_run_keeps_only_inputs_that_are_whole(
    cloche: Cloche, damage: bytes | None
) -> None:
    """They are flushed as the run ends, so a power cut before then can leave them so."""
    with (
        cloche.serve("--cold") as service,
        hold(service, inputs=text_inputs({"a": "whole"})) as run,
    ):
        service.process.kill()
        service.process.wait()
    (file_id,) = stored_files(cloche)
    if damage is not None:
        (cloche.state / "files" / file_id).write_bytes(damage)

    with cloche.serve("--cold") as service:
        assert record(service, run.run_id)["outcome"] == "interrupted"
        reply = service.request("GET", f"/v1/files/{file_id}")
        assert (reply.status, stored_files(cloche)) == (
            (200, {file_id}) if damage is None else (404, set())
        )


@pytest.mark.parametrize("words", [("gc",), ("keys", "create", "acme")], ids=["gc", "write"])
def test_one_process_at_a_time_writes_or_checkpoints(
    cloche: Cloche, words: tuple[str, ...]
) -> None:
    def waits_for_the_lock() -> bool:
        return Path(f"/proc/{command.pid}/syscall").read_text().split()[0] == str(sleep_number)

    assert cloche.call("run", "--lang=shell", "-c", "").returncode == 0
    sleep_number, log = call_number("clock_nanosleep"), cloche.state / "cloche.db-wal"
    before = log.read_bytes()
    assert before, "there is something to checkpoint"

    with log.open("r+b") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        fcntl.lockf(holder, fcntl.LOCK_EX)  # as in a rebuild, so that it does not give up
        argv = [cloche.binary, *words, "--state", cloche.state]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as command:
            try:
                wait_until(waits_for_the_lock, "it waits")
                assert holder.read() == before
            finally:
                fcntl.flock(holder, fcntl.LOCK_UN)
            assert command.wait(TIMEOUT_SECONDS) == 0
    assert log.read_bytes() != before
    assert query(cloche, "PRAGMA integrity_check") == [("ok",)]
    assert report(cloche, "runs", "verify")["records"] == 1


def test_another_programs_checkpoint_is_not_overwritten(cloche: Cloche) -> None:
    """The service's first sweep makes room for the log while SQLite's own checkpoint fills it."""
    rows = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)"
    with cloche.serve(), closing(sqlite3.connect(cloche.state / "cloche.db", 60)) as other:
        other.execute(f"CREATE TABLE notes AS {rows} SELECT printf('%.1000c', 'a') AS text FROM n")
    assert query(cloche, "SELECT count(DISTINCT text), count(*) FROM notes") == [(1, 100000)]
    assert query(cloche, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.waits
def test_a_suspended_writer_does_not_hang_the_service(cloche: Cloche) -> None:
    def post(_: object = None) -> tuple[int, bool]:
        reply = service.request("POST", "/v1/runs", {"code": "", "language": "shell"})
        return reply.status, b"database is locked" in reply.body

    with cloche.serve("--cold") as service, (cloche.state / "cloche.db-wal").open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        with ThreadPoolExecutor(16) as pool:
            assert set(pool.map(post, range(16))) == {(503, True)}
        for path in ("/health", "/v1/runs"):
            assert service.request("GET", path).status == 200

        fcntl.flock(holder, fcntl.LOCK_UN)
        assert post() == (200, False)

        fcntl.flock(holder, fcntl.LOCK_EX)
        service.process.terminate()
        assert service.process.wait(TIMEOUT_SECONDS) == 0
    assert report(cloche, "runs", "verify")["records"] == 1


@pytest.mark.unsanitized
@pytest.mark.waits
def test_a_writer_outwaits_a_rebuild(cloche: Cloche) -> None:
    report(cloche, "gc")
    with (cloche.state / "cloche.db-wal").open("r+b") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        fcntl.lockf(holder, fcntl.LOCK_EX)
        argv = [cloche.binary, "keys", "create", "acme", "--state", cloche.state]
        command = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
        with pytest.raises(subprocess.TimeoutExpired):
            command.wait(12)  # any other holder is given 10 seconds
    assert command.wait(TIMEOUT_SECONDS) == 0


@needs_strace
def test_a_rebuild_is_announced(cloche: Cloche) -> None:
    load_third_schema(cloche)
    assert cloche.call("run", "--lang=shell", "-c", "# " + "x" * 100_000).returncode == 0
    log = cloche.state.parent / "calls"
    prefix = ("strace", "-y", "-e", "trace=fcntl", "-o", log)
    argv = [*prefix, cloche.binary, "gc", "--keep-content=0", "--state", cloche.state]
    subprocess.run(argv, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}, check=True)
    signs = re.findall(r"db-wal>, F_OFD_SETLK, {l_type=(\w+).* = 0", log.read_text())
    assert signs == ["F_WRLCK", "F_UNLCK"]
