"""Without namespaces: the hosts that are refused, the cures, and clearing up after a crash."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

import hosts
from harness import Cloche, Json, make_venv, wait_until
from test_containment import descendants, is_alive
from test_isolation import attempt, parse_status, printed, running

LINGER = "setsid sleep 100 >/dev/null 2>&1 &\necho $! $PPID $PWD; sleep 100"


@pytest.fixture
def boxed() -> Iterator[Cloche]:
    with hosts.cloche_for("container") as cloche:
        yield cloche


def runtime_dir_of(cloche: Cloche) -> Path:
    return cloche.state.parent.parent / "runs"


def checks_of(cloche: Cloche, *args: object) -> dict[str, Json]:
    report = json.loads(cloche.call("doctor", "--json", *args).stdout)
    return {check["name"]: check for check in report["checks"]}


def assert_refused(cloche: Cloche, cure: str, *args: object) -> None:
    run = cloche.call("run", "-c", "print('ran')", *args)
    serve = cloche.call("serve", "--listen", "127.0.0.1:0", *args)
    doctor = checks_of(cloche, *args)["sandbox"]

    assert (run.returncode, run.stdout, serve.returncode, doctor["status"]) == (
        125,
        "",
        125,
        "failed",
    )
    for advice in (run.stderr, serve.stderr, doctor["detail"]):
        assert cure in advice


def test_auto_takes_namespaces_where_they_work(cloche: Cloche) -> None:
    result = json.loads(cloche.call("run", "--isolation", "auto", "--json", "-c", "pass").stdout)
    assert result["isolation"]["mode"] == "namespaces"


def test_the_default_does_not_fall_back_but_names_both_fixes(boxed: Cloche) -> None:
    default = replace(boxed, flags=boxed.flags[2:])
    assert_refused(default, "seccomp=unconfined")
    assert_refused(default, "--isolation landlock")
    assert "add --isolation landlock" in checks_of(default)["other_mode"]["cure"]


@pytest.mark.smoke
def test_doctor_in_a_container(boxed: Cloche) -> None:
    checks = checks_of(boxed)
    assert checks["isolation"]["detail"] == "landlock"
    assert [checks[name]["status"] for name in ("shell", "python", "node")] == ["ok"] * 3
    assert (checks["namespaces"]["status"], checks["memory"]["status"]) == ("warning", "warning")
    assert "seccomp=unconfined" in checks["namespaces"]["detail"]
    assert "--memory" in checks["cgroup"]["cure"]


@pytest.mark.parametrize(
    ("options", "is_apart"),
    [(["--unshare"], True), (["--unshare", "--without", "SETFCAP"], False), ([], False)],
)
def test_runs_leave_the_hosts_network_where_it_allows_that(
    boxed: Cloche, options: list[str], is_apart: bool
) -> None:
    code = "import os, time\nprint(os.getpid(), os.getppid())\ntime.sleep(50)"
    with (
        hosts.in_container(boxed, *options).serve() as service,
        running(service, code) as line,
    ):
        program, init = (Path("/proc", pid) for pid in line.split())
        own = Path("/proc", str(service.process.pid))
        for process in (program, init):
            assert (process / "ns/net").samefile(own / "ns/net") != is_apart
        init_may, service_may = (
            int(parse_status((process / "status").read_text())["CapBnd"], 16)
            for process in (init, own)
        )
        assert init_may & ~service_may == 0


def test_it_uses_cgroups_where_it_may(boxed: Cloche) -> None:
    free = replace(boxed, prefix=(), flags=(*boxed.flags, "--isolation", "landlock"))
    usual = json.loads(replace(free, flags=()).call("run", "--json", "-c", "pass").stdout)
    with free.serve() as service:
        code = "import time\nheld = b'x' * (128 << 20)\ntime.sleep(20)"
        result = service.run(code, limits={"memory_bytes": 64 << 20})
    assert (result["outcome"], result["isolation"]["mode"]) == ("out_of_memory", "landlock")
    assert result["isolation"]["memory"] == usual["isolation"]["memory"]
    assert "leave --isolation landlock out" in checks_of(free)["other_mode"]["cure"]


def test_a_service_that_is_not_root_is_refused() -> None:
    if hosts.LANDLOCK_ABI < 2:
        pytest.skip("this kernel has no Landlock")
    with hosts.cloche_for("plain_user") as cloche:
        assert_refused(cloche, "not root", "--isolation", "landlock")


@pytest.mark.parametrize(
    ("without", "cure"),
    [
        *((name, f"Add {name} ") for name in ("CHOWN", "FOWNER", "KILL", "SETPCAP", "SETUID")),
        ("landlock_create_ruleset", "forbids Landlock"),
    ],
)
def test_a_container_that_grants_too_little_is_refused(
    boxed: Cloche, without: str, cure: str
) -> None:
    assert_refused(hosts.in_container(boxed, "--without", without), cure)


@pytest.mark.parametrize("ids", ["0-100", "5000", "5000-5001", "9-x", "5000-99999999999"])
def test_bad_ids_are_refused(boxed: Cloche, ids: str) -> None:
    assert_refused(boxed, "FIRST-LAST", "--run-ids", ids)


@pytest.mark.parametrize("flaw", ["another's", "writable", "in use", "a link", "in another's"])
def test_a_folder_that_is_not_cloches_alone_is_refused(boxed: Cloche, flaw: str) -> None:
    runtime_dir = runtime_dir_of(boxed)
    (runtime_dir / "2024").mkdir(parents=True)
    runtime_dir.chmod({"writable": 0o733, "in use": 0o755}.get(flaw, 0o711))
    if flaw.endswith("another's"):
        os.chown(runtime_dir.parent if flaw.startswith("in") else runtime_dir, hosts.PLAIN_ID, -1)
    if flaw == "a link":
        runtime_dir.symlink_to(runtime_dir.rename(runtime_dir.with_name("elsewhere")))

    assert_refused(boxed, "--run-folder")
    assert (runtime_dir / "2024").exists()


def test_only_cloches_own_folders_are_swept(boxed: Cloche) -> None:
    kept = {"2024", "2026", "2024-reports", "own-notes", "own-0123456789abc"}
    for name in (*kept, "own-0123456789ab"):
        (runtime_dir_of(boxed) / name / "work").mkdir(parents=True)
    runtime_dir_of(boxed).chmod(0o711)
    (runtime_dir_of(boxed) / "2024").chmod(0o700)
    os.chown(runtime_dir_of(boxed) / "2026", 2027, 2027)

    assert boxed.call("run", "-c", "pass").returncode == 0
    wait_until(lambda: set(os.listdir(runtime_dir_of(boxed))) == kept, "only the others' are left")
    assert all((runtime_dir_of(boxed) / name / "work").exists() for name in kept)


def test_a_parent_that_is_not_sticky_is_named(boxed: Cloche) -> None:
    parent = runtime_dir_of(boxed).parent
    parent.chmod(0o777)
    assert_refused(boxed, f"chmod +t {parent},")
    assert not runtime_dir_of(boxed).exists()
    parent.chmod(0o1777)
    assert boxed.call("run", "-c", "print(1)").stdout == "1\n"


def test_a_service_needs_ids_for_its_spares(boxed: Cloche) -> None:
    done = boxed.call("serve", "--listen", "127.0.0.1:0", "--run-ids", "47100-47107")
    assert (done.returncode, "at least 1000 ids" in done.stderr) == (125, True)


def test_runs_go_on_after_the_run_folder_is_removed(boxed: Cloche) -> None:
    def answers(language: str, code: str) -> bool:
        reply = service.request("POST", "/v1/runs", {"language": language, "code": code})
        return reply.json().get("stdout_excerpt") == "1\n"

    programs = [("python", "print(1)"), ("shell", "echo 1"), ("javascript", "console.log(1)")]
    with boxed.serve() as service:
        gone = runtime_dir_of(boxed).rename(runtime_dir_of(boxed).with_name("gone"))
        shutil.rmtree(gone, ignore_errors=True)
        wait_until(lambda: all(answers(*one) for one in programs * 5), "the old spares are used up")
        wait_until(lambda: service.run("pass")["isolation"]["warm"], "runs are warm again")


def test_a_mount_that_would_share_its_path_is_refused(boxed: Cloche) -> None:
    script = "mount -t tmpfs -o mode=755 none /mnt; mkdir -p /mnt/a/b; echo b > /mnt/a/b/f"
    own_mnt = ("unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "-")
    cloche = replace(boxed, prefix=(*own_mnt, *boxed.prefix))

    def read(path: str, mount: str) -> str:
        return cloche.call("run", "--mount", mount, "--lang", "shell", "-c", f"cat {path}").stdout

    assert (read("/mnt/a/b/f", "a=/mnt/a"), read("/mnt/c/f", "c=/mnt/a/b")) == ("b\n", "b\n")
    done = cloche.call("run", "--mount", "a=/mnt/a/b", "-c", "print('ran')")
    assert (done.returncode, done.stdout, "give it another name" in done.stderr) == (125, "", True)


def python_in_venv(folder: Path) -> str:
    make_venv(folder, "/usr/bin/python3")
    return str(folder / "bin/python3")


def test_a_python_that_runs_cannot_reach(boxed: Cloche) -> None:
    closed = boxed.state.parent / "closed"
    closed.mkdir(mode=0o700)
    python = python_in_venv(closed / "venv")
    assert_refused(replace(boxed, python=python), f"chmod o+x {closed}")

    # One that is only first on PATH gives way to the system's.
    argv = [word for word in boxed.argv("doctor") if word not in ("--python", boxed.python)]
    argv = [sys.executable, *argv] if boxed.python == sys.executable else argv
    path = f"{Path(python).parent}:{os.environ['PATH']}"
    said = subprocess.check_output(argv, env={**os.environ, "PATH": path}, text=True)
    assert f"since {closed} is closed" in said

    closed.chmod(0o711)
    done = replace(boxed, python=python).call("run", "-c", "import sys; print(sys.prefix)")
    assert done.stdout == f"{closed}/venv\n"


def test_the_way_to_a_venv_in_the_state_folder_is_opened_and_nothing_else(boxed: Cloche) -> None:
    boxed.state.mkdir(mode=0o700)
    with replace(boxed, python=python_in_venv(boxed.state / "venv")).serve() as service:
        assert printed(service, "import sys; print(sys.prefix)") == f"{boxed.state}/venv\n"
        assert attempt(service, f"open('/.{boxed.state}/cloche.db')") == ["EACCES"]
    assert boxed.state.stat().st_mode & 0o777 == 0o701


def test_a_config_file_within_a_mount_is_hidden(boxed: Cloche) -> None:
    folder = boxed.state.parent / "shared"
    (folder / "etc").mkdir(parents=True)
    (folder / "etc/cloche.conf").write_text(f"mount = shared={folder}\n")
    (folder / "etc/other.txt").write_text("other")
    code = "cd /mnt/shared/etc; cat other.txt cloche.conf"
    done = boxed.call("run", "--config", folder / "etc/cloche.conf", "--lang", "shell", "-c", code)
    assert (done.stdout, "Permission denied" in done.stderr) == ("other", True)


def test_an_id_that_something_else_has_is_left_alone(boxed: Cloche) -> None:
    first = 0x70200000 + os.getpid() * 4
    ids = ["--run-ids", f"{first}-{first + 3}", "--lang", "shell", "-c", "id -u"]

    def sleep_as(user: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen([shutil.which("sleep"), "100"], user=user)

    with sleep_as(first) as one:
        try:
            assert {boxed.call("run", *ids).stdout for _ in range(4)} == {f"{first + 2}\n"}
            with sleep_as(first + 3) as other:
                refused = boxed.call("run", *ids)
                assert (one.poll(), other.poll()) == (None, None)
                other.kill()
        finally:
            one.kill()
    assert (refused.returncode, "widen run-ids" in refused.stderr) == (125, True)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("language", ["shell", "python"])
def test_a_run_does_not_outlive_its_init(boxed: Cloche, blow: int, language: str) -> None:
    code = LINGER if language == "shell" else f"import os\nos.execlp('sh', 'sh', '-c', {LINGER!r})"
    with boxed.serve() as service:
        with running(service, code, language=language) as said:
            sleeper, init, folder = said.split()
            assert int(init) in descendants(service.process.pid)
            os.kill(int(init), blow)
            wait_until(lambda: not is_alive(int(sleeper)), "the run's processes are gone")
            wait_until(lambda: not Path(folder).parent.exists(), "its folder is gone")
        assert printed(service, "print(1)") == "1\n"


@pytest.mark.parametrize("owner", [0, 40000], ids=["the launcher's", "a zygote's"])
def test_the_folder_of_an_init_that_died_at_once_is_removed(boxed: Cloche, owner: int) -> None:
    assert boxed.call("run", "-c", "print(1)").stdout == "1\n"
    left = runtime_dir_of(boxed) / "40002"
    left.mkdir(0o700)
    os.chown(left, owner, owner)

    assert boxed.call("run", "-c", "print(1)").stdout == "1\n"
    assert not left.exists()


def test_a_killed_service_leaves_no_folder(boxed: Cloche) -> None:
    with boxed.serve() as service, running(service, LINGER, language="shell"):
        assert len(list(runtime_dir_of(boxed).iterdir())) > 2
        service.process.kill()
        service.process.wait()
        wait_until(lambda: not any(runtime_dir_of(boxed).iterdir()), "the folders are gone")


def test_runs_go_on_after_the_launcher_is_killed(boxed: Cloche) -> None:
    with boxed.serve() as service:
        os.kill(descendants(service.process.pid)[0], signal.SIGKILL)
        for language, code in [("python", "print(1)"), ("shell", "echo 1")] * 5:
            assert printed(service, code, language=language) == "1\n"


def test_what_outlives_all_of_cloche_is_cleared_by_its_id_at_the_next_start(boxed: Cloche) -> None:
    with boxed.serve("--cold") as bystander, running(bystander, LINGER, language="shell") as kept:
        with boxed.serve("--cold") as service, running(service, LINGER, language="shell") as said:
            sleeper, init, folder = said.split()
            launcher = descendants(service.process.pid)[0]
            os.kill(launcher, signal.SIGSTOP)
            for pid in (int(init), launcher, service.process.pid):
                os.kill(pid, signal.SIGKILL)
            service.process.wait()
        wait_until(lambda: not is_alive(int(init)), "init is dead")
        assert (is_alive(int(sleeper)), Path(folder).exists()) == (True, True)

        assert boxed.call("run", "-c", "pass").returncode == 0
        wait_until(lambda: not is_alive(int(sleeper)), "the orphan is dead")
        assert not Path(folder).parent.exists()
        assert is_alive(int(kept.split()[0]))
