"""What the state folder keeps of a run, and what it must not."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from events import cancel, hold, record
from harness import ROOT, TIMEOUT_SECONDS, Cloche, Json, Service, check_sanitizers

SECRET = "hunter2_a7c41e90b3"


def query(cloche: Cloche, sql: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(cloche.state / "cloche.db", isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def manage(cloche: Cloche, *words: object) -> subprocess.CompletedProcess[str]:
    """A command that runs no code, and so takes no --python."""
    argv = [str(word) for word in (*cloche.prefix, cloche.binary, *words, "--state", cloche.state)]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    check_sanitizers(done.stderr)
    return done


def report(cloche: Cloche, *words: object) -> Json:
    done = manage(cloche, *words, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def stored_files(cloche: Cloche) -> set[str]:
    return {path.name for path in (cloche.state / "files").iterdir()}


def upload(service: Service, name: str, data: bytes) -> Json:
    headers = {"Content-Type": "application/octet-stream"}
    reply = service.request("POST", f"/v1/files?name={name}", data, headers)
    assert reply.status in (200, 201), reply.body
    return reply.json()


def state_bytes(cloche: Cloche) -> bytes:
    return b"".join(path.read_bytes() for path in cloche.state.rglob("*") if path.is_file())


def test_row_is_there_while_running_and_complete_at_the_reply(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service, hold(service, user="ada") as events:
        assert query(cloche, "SELECT id, outcome FROM runs") == [(events.run_id, None)]
        running = record(service, events.run_id)
        assert (running["outcome"], running["user"]) == (None, "ada")
        cancel(service, events.run_id)

        for _ in range(10):
            run_id = service.run("", language="shell")["run_id"]
            assert query(cloche, f"SELECT outcome FROM runs WHERE id = '{run_id}'") == [("ok",)]


def test_record_holds_the_result_and_the_setup(service: Service) -> None:
    code = "print('é'); open('output/a.txt', 'w').write('a'); 1 / 0"
    result = service.run(code, user="李'; --", task_id="t-7", limits={"wall_ms": 45_000})
    kept = record(service, result["run_id"])

    assert {name: kept[name] for name in result} == result
    assert (kept["tenant"], kept["user"], kept["task_id"]) == ("default", "李'; --", "t-7")
    assert (kept["language"], kept["layout"], kept["code"]) == ("python", "folders", code)
    assert kept["limits"] == {
        "wall_ms": 45_000,
        "cpu_ms": 45_000,
        "memory_bytes": 1073741824,
        "processes": 128,
        "disk_bytes": 268435456,
        "output_bytes": 16777216,
        "excerpt_bytes": 65536,
        "artifacts": 100,
        "artifact_bytes": 67108864,
        "tool_calls": 1000,
        "tool_wait_ms": 600_000,
    }


@pytest.mark.parametrize(
    "use",
    [
        "print(token); print(token, file=sys.stderr)",
        "raise ValueError(token)",
        "print('DATA_ERROR: bad', token, file=sys.stderr); sys.exit(2)",
        "open(f'input/{token}')",
        "__import__(token)",
        "raise type(token, (Exception,), {})()",
        "open(f'{token}.txt', 'w').write('a')",
        "os.symlink('a', f'output/{token}')",
        f"print(token == {SECRET!r}, sys.argv)",
    ],
)
def test_values_of_env_are_not_kept(cloche: Cloche, use: str) -> None:
    code = f"import os, sys; token = os.environ['API_TOKEN']\n{use}"
    with cloche.serve("--cold") as service:
        result = service.run(code, env={"API_TOKEN": SECRET}, args=[f"--token={SECRET}"])
        assert SECRET in json.dumps(result), "the caller still sees it"
        assert SECRET not in json.dumps(record(service, result["run_id"]))
        while_serving = state_bytes(cloche)

    for kept in (while_serving, state_bytes(cloche)):
        assert b"API_TOKEN" in kept
        assert SECRET.encode() not in kept
    assert SECRET not in service.log.read_text()


def test_half_a_value_is_not_kept_at_the_cut_of_an_excerpt(cold: Service) -> None:
    code = 'for n in $(seq 99); do printf %s "$TOKEN"; done'
    result = cold.run(code, language="shell", env={"TOKEN": SECRET}, limits={"excerpt_bytes": 75})
    assert result["truncated"]
    kept = record(cold, result["run_id"])["stdout_excerpt"]
    assert SECRET[:6] not in kept
    assert SECRET[-6:] not in kept


@pytest.mark.parametrize("flag", [("--env", f"TOKEN={SECRET}"), ("--pass-env", "TOKEN")])
def test_command_line_keeps_no_values_either(cloche: Cloche, flag: tuple[str, str]) -> None:
    code = "import os; print(os.environ['TOKEN'])"
    done = replace(cloche, env={"TOKEN": SECRET}).call("run", *flag, "-c", code)
    assert done.stdout == f"{SECRET}\n"
    assert code.encode() in state_bytes(cloche)
    assert SECRET.encode() not in state_bytes(cloche)


def test_state_is_private(cloche: Cloche) -> None:
    assert cloche.call("run", "--lang", "shell", "-c", "echo a > a.txt").returncode == 0
    # A sandbox's user reads these through a mount, and no one through their closed folders.
    patterns = ("cache/fonts-*", "cache/bytecode", "cache/bytecode/*", "files/*")
    patterns += ("cache/etc/*", "cache/etc/*/**/*")
    lent = {path for pattern in patterns for path in cloche.state.glob(pattern)}
    for path in {cloche.state, *cloche.state.rglob("*")} - lent:
        assert path.stat().st_mode & 0o077 == 0, path


def test_schema_has_a_version_and_a_newer_one_is_refused(cloche: Cloche) -> None:
    assert cloche.call("run", "-c", "").returncode == 0
    assert query(cloche, "PRAGMA user_version") == [(int(max(ROOT.glob("migrations/*.sql")).stem),)]

    query(cloche, "PRAGMA user_version = 999")
    for command in (("run", "-c", ""), ("serve", "--listen", "127.0.0.1:0")):
        done = cloche.call(*command)
        assert done.returncode == 125
        assert "newer" in done.stderr
        assert "999" in done.stderr
    assert query(cloche, "PRAGMA user_version") == [(999,)]
    assert query(cloche, "SELECT count(*) FROM runs") == [(1,)]


def test_damaged_database_is_named_and_left_alone(cloche: Cloche) -> None:
    cloche.state.mkdir()
    (cloche.state / "cloche.db").write_text("not a database\n" * 100)
    done = cloche.call("run", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (125, "")
    assert "cloche.db" in done.stderr
    assert (cloche.state / "cloche.db").read_text() == "not a database\n" * 100


@pytest.mark.smoke
def test_records_and_files_survive_a_restart(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:
        result = service.run("echo kept > output/a.txt", language="shell")
        before = record(service, result["run_id"])
    with cloche.serve("--cold") as service:
        assert record(service, result["run_id"]) == before
        assert service.download(result["artifacts"][0]) == b"kept\n"


def test_command_line_and_service_share_a_state_folder(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service, hold(service) as events:
        done = cloche.call("run", "--json", "--lang", "shell", "-c", "echo shared > a.txt")
        result = json.loads(done.stdout)

        kept = record(service, result["run_id"])
        assert (kept["outcome"], kept["tenant"]) == ("ok", "default")
        assert service.download(result["artifacts"][0]) == b"shared\n"
        assert record(service, events.run_id)["outcome"] is None, "its owner is still alive"


def test_many_first_opens_at_once(cloche: Cloche) -> None:
    def run(number: int) -> str:
        done = cloche.call("run", "--lang", "shell", "-c", f"echo {number}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(run, range(12))) == [f"{number}\n" for number in range(12)]
    assert query(cloche, "SELECT outcome FROM runs") == [("ok",)] * 12
    assert query(cloche, "PRAGMA integrity_check") == [("ok",)]
