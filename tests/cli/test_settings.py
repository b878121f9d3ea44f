"""Flags, the config file, the operator's limits and the choice of a state folder."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from events import record
from harness import BINARY, Cloche, Json, Service


def configured(cloche: Cloche, text: str) -> Cloche:
    path = cloche.state.parent / "cloche.conf"
    path.write_text(text)
    return replace(cloche, flags=("--config", str(path)))


def limits_in_force(service: Service, **limits: int) -> Json:
    return record(service, service.run("", language="shell", limits=limits)["run_id"])["limits"]


def refusal(service: Service, **limits: int) -> str:
    reply = service.request("POST", "/v1/runs", {"code": "", "limits": limits})
    assert reply.status == 400
    return reply.json()["error"]["message"]


@pytest.mark.smoke
def test_file_is_read_and_flags_win(cloche: Cloche) -> None:
    text = "# limits\n\nwall_ms = 11000\n  processes=50\r\ndisk-bytes = 3M\ncold = true"
    with configured(cloche, text).serve("--processes", 60) as service:
        limits = limits_in_force(service)
        assert not service.run("")["isolation"]["warm"]
    assert (limits["wall_ms"], limits["processes"], limits["disk_bytes"]) == (11000, 60, 3 << 20)


def test_flag_wins_from_before_the_config_flag_too(cloche: Cloche) -> None:
    loose = configured(cloche, "no_auth = true\ncold = true")
    strict = replace(loose, flags=("--no-auth=false", *loose.flags))
    for variant, status in ((loose, 200), (strict, 403)):
        with variant.serve() as service:
            assert service.request("GET", "/health", headers={"Host": "a.example"}).status == status


def test_list_of_flags_replaces_that_of_the_file(cloche: Cloche) -> None:
    passing = configured(cloche, "pass_env = A\npass_env = B")
    passing.env = {"A": "a", "B": "b", "C": "c"}
    program = ("--lang", "shell", "-c", "echo $A$B$C")
    assert passing.call("run", *program).stdout == "ab\n"
    assert passing.call("run", "--pass-env", "C", *program).stdout == "c\n"


def test_one_file_serves_every_command(cloche: Cloche) -> None:
    shared = configured(cloche, "listen = 127.0.0.1:0\nworkers = 2\nwall_ms = 300")
    done = shared.call("run", "--json", "--lang", "shell", "-c", "sleep 20")
    assert json.loads(done.stdout)["outcome"] == "timeout"
    assert shared.call("run", "--timeout", 30, "--lang", "shell", "-c", "sleep 0.4").returncode == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wal_ms = 5", "wal_ms"),
        ("config = other.conf", "config"),
        ("just words", "name = value"),
        ("python = /" + "a" * 5000, "too long"),
        ("wall_ms = soon", "wall_ms"),
        ("wall_ms = -5", "wall_ms"),
        ("wall_ms =", "wall_ms"),
        ("workers = 0", "workers"),
        ("queue = 1.5", "queue"),
        ("memory_bytes = 12 parsecs", "memory_bytes"),
        ("max_disk_bytes = 99999999999999999999999", "max_disk_bytes"),
        ("no_auth = perhaps", "no_auth"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_line_is_named(cloche: Cloche, line: str, cause: str) -> None:
    done = configured(cloche, f"# first\n{line}\nthreads = 1\n").call("run", "-c", "print(1)")
    assert (done.returncode, done.stdout) == (125, "")
    assert "cloche.conf, line 2" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[limits]\nwall_ms = 5", "[limits]"),
        ("isolation = none", "isolation"),
        ("allow_content = link", "link"),
        ("threads = 1\0\nwal_ms = 5", "cloche.conf"),
    ],
)
def test_bad_file_stops_the_service(cloche: Cloche, text: str, cause: str) -> None:
    done = configured(cloche, text).call("serve", "--listen", "127.0.0.1:0")
    assert done.returncode == 125
    assert cause in done.stderr


def test_missing_file(cloche: Cloche) -> None:
    done = cloche.call("run", "--config", "absent.conf", "-c", "")
    assert done.returncode == 125
    assert "absent.conf" in done.stderr


def test_operator_sets_defaults_and_ceilings(cloche: Cloche) -> None:
    text = "wall_ms = 20000\nmax_wall_ms = 900000\nmax_memory_bytes = 256M"
    with configured(cloche, text).serve("--cold", "--max-artifacts", 3) as service:
        usual = limits_in_force(service)
        assert (usual["wall_ms"], usual["cpu_ms"]) == (20_000, 20_000)
        assert (usual["memory_bytes"], usual["artifacts"]) == (256 << 20, 3)

        assert limits_in_force(service, wall_ms=900_000)["cpu_ms"] == 900_000
        assert "900000" in refusal(service, wall_ms=900_001)
        assert "memory_bytes" in refusal(service, memory_bytes=(256 << 20) + 1)
        assert "artifacts" in refusal(service, artifacts=4)


ALL_VARIABLES = ("CLOCHE_STATE", "XDG_STATE_HOME", "HOME")


@pytest.mark.parametrize(
    ("flags", "variables", "chosen"),
    [
        (("--state", "flag", "--config", "cloche.conf"), ALL_VARIABLES, "flag"),
        (("--config", "cloche.conf"), ALL_VARIABLES, "file"),
        ((), ALL_VARIABLES, "CLOCHE_STATE"),
        ((), ("XDG_STATE_HOME", "HOME"), "XDG_STATE_HOME/cloche"),
        ((), ("HOME",), "HOME/.local/state/cloche"),
    ],
)
def test_state_folder(tmp_path: Path, flags: tuple, variables: tuple, chosen: str) -> None:
    (tmp_path / "cloche.conf").write_text("state = file")
    env = {**os.environ, **dict.fromkeys(ALL_VARIABLES, "")}
    env |= {name: str(tmp_path / name) for name in variables}
    argv = [BINARY, "run", *flags, "--lang", "shell", "-c", ""]
    subprocess.run(argv, cwd=tmp_path, env=env, input=b"", check=True)
    assert list(tmp_path.rglob("cloche.db")) == [tmp_path / chosen / "cloche.db"]
