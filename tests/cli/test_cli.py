"""`cloche run` and `cloche doctor`. Each test's own folder is the command's working directory."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness import BINARY, TIMEOUT_SECONDS, Cloche, check_sanitizers, make_venv, wait_until
from hosts import cloche_for

SHELL = ("--lang", "shell")


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder: Path) -> dict[str, str]:
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def printed(cloche: Cloche, *args: object, stdin: str = "") -> str:
    done = cloche.call("run", *args, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_streams_pass_through_as_they_come(cloche: Cloche) -> None:
    code = "import sys\nfor line in sys.stdin: print(line.strip()); print('seen', file=sys.stderr)"
    with cloche.start("run", "-c", code) as process:
        for word in ("one\n", "two\n"):
            print(word, end="", file=process.stdin, flush=True)
            assert (process.stdout.readline(), process.stderr.readline()) == (word, "seen\n")
        process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0


def test_bytes_pass_unchanged_and_uncut(cloche: Cloche) -> None:
    data = bytes(range(256)) * 8192
    argv = cloche.argv("run", *SHELL, "-c", "cat")
    done = subprocess.run(argv, input=data, capture_output=True, timeout=TIMEOUT_SECONDS)
    assert (done.returncode, done.stdout) == (0, data)


def test_open_stdin_does_not_hold_the_run(cloche: Cloche) -> None:
    with cloche.start("run", "-c", "print(1)") as process:
        assert process.wait(TIMEOUT_SECONDS) == 0


@pytest.mark.smoke
def test_code_and_arguments(cloche: Cloche, tmp_path: Path) -> None:
    code = "import os, sys; print(sys.argv[1:], os.environ['A'])"
    write(tmp_path, {"job.py": code})
    for source in (["job.py"], ["-c", code], ["-"]):
        output = printed(cloche, "--env", "A=b=c", *source, "x y", "--", "--json", "", stdin=code)
        assert output == "['x y', '--json', ''] b=c\n"


@pytest.mark.parametrize(
    ("name", "flags", "code"),
    [
        ("a.py", (), "print(6 * 7)"),
        ("no-extension", (), "print(6 * 7)"),
        ("a.js", (), "console.log(6 * 7)"),
        ("a.mjs", (), "import fs from 'node:fs'; fs.writeSync(1, '42\\n')"),
        ("a.sh", (), "echo $((6 * 7))"),
        ("a.sh", (), "#!/usr/bin/env bash\nn=(1 42); echo ${n[1]}"),
        ("a.py", ("--lang", "bash"), "n=(1 42); echo ${n[1]}"),
    ],
)
def test_language(cloche: Cloche, tmp_path: Path, name: str, flags: tuple, code: str) -> None:
    write(tmp_path, {name: code})
    assert printed(cloche, *flags, name) == "42\n"


@pytest.mark.smoke
def test_request_file(cloche: Cloche, tmp_path: Path) -> None:
    request = {
        "language": "shell",
        "code": 'cat - input/a.txt; echo "$1$B"; ls; echo c > output/c.txt',
        "stdin": "in ",
        "args": ["x"],
        "env": {"B": "y"},
        "inputs": [{"name": "a.txt", "text": "a "}],
    }
    write(tmp_path, {"request.json": json.dumps(request)})
    output = printed(cloche, "--request", "request.json", stdin="unused")
    assert output == "in a xy\ninput\nmain.sh\noutput\n"
    assert contents(tmp_path / "output") == {"c.txt": "c\n"}


def test_json_is_alone_on_stdout(cloche: Cloche) -> None:
    done = cloche.call("run", "--json", *SHELL, "-c", "echo out; echo err >&2; exit 7")
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"], result["exit_code"]) == (7, "code_error", 7)
    assert (result["stdout_excerpt"], result["stderr_excerpt"]) == ("out\n", "err\n")


@pytest.mark.parametrize(
    ("flags", "code", "outcome", "exit_code"),
    [
        ((), "print(1)", "ok", 0),
        ((), "raise ValueError('two\\nlines')", "code_error", 1),
        ((), "raise SystemExit(42)", "code_error", 42),
        ((), "import os; os.abort()", "code_error", 134),
        (SHELL, "echo 'DATA_ERROR: no paid rows' >&2; exit 2", "input_error", 2),
        (("--timeout", "0.3"), "while True: pass", "timeout", 124),
        (("--memory", "64M"), "a = b'x' * (1 << 30); input()", "out_of_memory", 1),
        (("--output-bytes", "1K"), "while True: print(1)", "output_limit", 1),
    ],
)
def test_exit_code_and_summary(
    cloche: Cloche, flags: tuple, code: str, outcome: str, exit_code: int
) -> None:
    done = cloche.call("run", *flags, "-c", code)
    assert done.returncode == exit_code
    assert done.stderr.splitlines()[-1].startswith(f"cloche: {outcome}")
    assert done.stderr.count("cloche:") == 1
    assert "cloche" not in done.stdout


def test_summary_is_one_line_of_its_own(cloche: Cloche) -> None:
    done = cloche.call("run", *SHELL, "-c", "printf partial >&2; echo a > a.txt; ln -s a.txt b.txt")
    own, summary = done.stderr.splitlines()
    assert own == "partial"
    assert "output/a.txt" in summary
    assert "b.txt" in summary


def test_ctrl_c(cloche: Cloche) -> None:
    code = "echo ready; sleep 600"
    with cloche.start("run", *SHELL, "-c", code, start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        # A terminal signals the whole group, which here is the command's own.
        os.killpg(process.pid, signal.SIGINT)
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 1
    assert stderr.startswith("cloche: cancelled")


def test_ctrl_c_while_nobody_reads_stdout(cloche: Cloche) -> None:
    """As when a pager is waiting for a key."""
    read_end, write_end = os.pipe()
    with (
        open(write_end, "wb") as pipe,
        cloche.start("run", *SHELL, "-c", "yes", stdout=pipe) as process,
        open(read_end, "rb"),
    ):
        wait_until(lambda: not select.select([], [pipe], [], 0)[1], "the pipe is full")
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS / 4) == 1


def test_closed_stdout_ends_the_run(cloche: Cloche) -> None:
    with cloche.start("run", *SHELL, "-c", "while echo y; do sleep 0.01; done") as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == 1
        check_sanitizers(process.stderr.read())


def test_script_that_knows_nothing_of_cloche(cloche: Cloche, tmp_path: Path) -> None:
    script = (
        "import os, helper\n"
        "os.makedirs('reports')\n"
        "text = open('a.csv').read() + open('data/deep/b.txt').read() + helper.WORD\n"
        "open('reports/all.txt', 'w').write(text)\n"
        "open('data/new.txt', 'w').write(open('input/a.csv').read())\n"
    )
    mine = {"job.py": script, "helper.py": "WORD = 'c'", "far/a.csv": "a", "data/deep/b.txt": "b"}
    write(tmp_path, mine)
    printed(cloche, "job.py", "--input", "far/a.csv", "--input", "data/", "--input", "helper.py")

    assert contents(tmp_path / "output") == {"reports/all.txt": "abc", "data/new.txt": "a"}
    assert contents(tmp_path / "data") == {"deep/b.txt": "b"}


def test_link_out_of_an_input_folder_is_left_out(cloche: Cloche, tmp_path: Path) -> None:
    write(tmp_path, {"data/a.txt": "a", "private.txt": "p"})
    (tmp_path / "data/inside.txt").symlink_to("a.txt")
    (tmp_path / "data/outside.txt").symlink_to("../private.txt")
    done = cloche.call("run", *SHELL, "--input", "data", "-c", "ls input/data")
    assert done.stdout == "a.txt\ninside.txt\n"
    assert "outside.txt" in done.stderr


def test_out_is_made_only_for_an_artifact(cloche: Cloche, tmp_path: Path) -> None:
    printed(cloche, *SHELL, "-c", "ln -s a output/rejected")
    printed(cloche, *SHELL, "--out", "some/where", "-c", "true")
    assert os.listdir(tmp_path) == ["state"]

    done = cloche.call("run", *SHELL, "--out", "some/where", "-c", "echo a > output/a.txt; false")
    assert done.returncode == 1
    assert contents(tmp_path / "some") == {"where/failed/a.txt": "a\n"}


def test_no_silent_overwrite(cloche: Cloche, tmp_path: Path) -> None:
    write(tmp_path, {"output/a.txt": "mine"})
    done = cloche.call("run", *SHELL, "-c", "printf new > a.txt")
    assert contents(tmp_path / "output") == {"a.txt": "mine", "a-2.txt": "new"}
    assert "a-2.txt" in done.stderr
    assert "--overwrite" in done.stderr

    printed(cloche, *SHELL, "--overwrite", "-c", "printf newer > a.txt")
    assert contents(tmp_path / "output") == {"a.txt": "newer", "a-2.txt": "new"}


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_links_in_out_are_not_followed(cloche: Cloche, tmp_path: Path, flags: tuple) -> None:
    write(tmp_path, {"elsewhere/a.txt": "mine", "output/other.txt": ""})
    (tmp_path / "output/a.txt").symlink_to("../elsewhere/a.txt")
    (tmp_path / "output/b.txt").symlink_to("../elsewhere/absent.txt")
    (tmp_path / "output/sub").symlink_to("../elsewhere")

    printed(cloche, *SHELL, *flags, "-c", "echo new | tee a.txt b.txt")
    done = cloche.call("run", *SHELL, *flags, "-c", "mkdir sub; echo new > sub/c.txt")

    assert done.returncode == 125
    assert "output/sub" in done.stderr
    assert contents(tmp_path / "elsewhere") == {"a.txt": "mine"}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ((), ["run", "serve", "doctor"]),
        (("run",), ["--lang", "--input", "--out", "--env", "--timeout", "--memory", "--request"]),
        (("serve",), ["--listen", "127.0.0.1:5000", "--no-auth", "--config"]),
        (("doctor",), ["--json", "--state"]),
    ],
)
def test_help(command: tuple, words: list[str]) -> None:
    done = subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert [word for word in words if word not in done.stdout] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("frolic", "frolic"),
        ("run", "FILE"),
        ("run absent.py", "absent.py"),
        ("run folder", "folder"),
        ("run -c", "-c"),
        ("run job.py --frolic", "--frolic"),
        ("run job.py --listen 127.0.0.1:0", "--listen"),
        ("run job.py --lang cobol", "cobol"),
        ("run job.py --timeout soon", "--timeout"),
        ("run job.py --timeout 0", "--timeout"),
        ("run job.py --timeout -1", "--timeout"),
        ("run job.py --timeout 601", "ceiling"),
        ("run job.py --memory 5X", "--memory"),
        ("run job.py --env NAME", "--env"),
        ("run job.py --input absent.csv", "absent.csv"),
        ("run job.py --input job.py --input folder/job.py", "twice"),
        ("run job.py --isolation none", "isolation"),
        ("run job.py --expect job.py", "not valid JSON"),
        ("run job.py --state job.py", "job.py"),
        ("run --request job.py", "JSON"),
        ("run --request job.py -c 1", "--request"),
        ("serve --listen 127.0.0.1", "HOST:PORT"),
        ("serve --listen 127.0.0.1:0 extra", "extra"),
    ],
)
def test_bad_usage(cloche: Cloche, tmp_path: Path, words: str, cause: str) -> None:
    write(tmp_path, {"job.py": "print('ran')", "folder/job.py": ""})
    done = cloche.call(*words.split())
    assert (done.returncode, done.stdout) == (125, "")
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_bad_usage_as_json(cloche: Cloche) -> None:
    done = cloche.call("run", "--frolic", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (125, "invalid_request")


@pytest.mark.smoke
def test_doctor(cloche: Cloche) -> None:
    text, as_json = cloche.call("doctor"), cloche.call("doctor", "--json")
    report = json.loads(as_json.stdout)
    checks = {check["name"]: check for check in report["checks"]}

    assert (text.returncode, as_json.returncode, report["ready"]) == (0, 0, True)
    assert [name for name in checks if name not in text.stdout] == []
    for name in ("namespaces", "seccomp", "python", "shell"):
        assert checks[name]["status"] == "ok"

    isolation = json.loads(printed(cloche, "--json", "-c", ""))["isolation"]
    assert isolation["memory"] in checks["memory"]["detail"]
    assert (checks["landlock"]["status"] == "ok") == (isolation["landlock_abi"] > 0)


def test_doctor_warns_of_the_watchdog(cloche: Cloche) -> None:
    done = cloche.call("doctor", "--json", "--cgroup", "none")
    (memory,) = [check for check in json.loads(done.stdout)["checks"] if check["name"] == "memory"]
    assert (done.returncode, memory["status"]) == (0, "warning")
    assert "watchdog" in memory["detail"]


# What a container's default profile does, for one process and its children.
FORBID_USER_NAMESPACES = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
new_user = (ctypes.c_uint64 * 3)(7 << 32, 0x10000000, 0x10000000)  # flags & CLONE_NEWUSER
for name, code, conditions in [
    (b"clone", errno.EPERM, 1), (b"unshare", errno.EPERM, 1), (b"clone3", errno.ENOSYS, 0)
]:
    call = seccomp.seccomp_syscall_resolve_name(name)
    assert seccomp.seccomp_rule_add_array(rules, 0x50000 | code, call, conditions, new_user) == 0
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_host_that_forbids_namespaces(cloche: Cloche) -> None:
    confined = replace(cloche, prefix=(sys.executable, "-c", FORBID_USER_NAMESPACES))

    doctor = confined.call("doctor", "--json")
    assert (doctor.returncode, json.loads(doctor.stdout)["ready"]) == (1, False)
    run = confined.call("run", "-c", "print('ran')")
    serve = confined.call("serve", "--listen", "127.0.0.1:0")
    assert (run.returncode, run.stdout, serve.returncode) == (125, "", 125)
    for advice in (doctor.stdout, confined.call("doctor").stdout, run.stderr, serve.stderr):
        assert "namespace" in advice
        assert "seccomp" in advice or "AppArmor" in advice


@pytest.mark.parametrize(
    ("flag", "language", "program", "code"),
    [
        ("--python", "python", sys.executable, "import pytest; print(42)"),
        ("--node", "javascript", shutil.which("node"), "console.log(42)"),
    ],
    ids=["python", "node"],
)
def test_interpreter_behind_a_shim(
    cloche: Cloche, tmp_path: Path, flag: str, language: str, program: str, code: str
) -> None:
    write(tmp_path, {"shim": '#!/bin/sh\nexec "$CHOSEN_VERSION" "$@"\n'})
    (tmp_path / "shim").chmod(0o755)
    managed = replace(cloche, env={"CHOSEN_VERSION": program})
    assert printed(managed, flag, "./shim", "--lang", language, "-c", code) == "42\n"


def test_venv_in_the_temporary_folder_by_flag_and_by_path() -> None:
    with cloche_for("cold") as cloche:
        venv = cloche.state.parent / "venv"
        write(make_venv(venv), {"only_here.py": "print('found')"})
        code = "import only_here; open('/tmp/scratch', 'w')"

        assert cloche.call("run", "-c", code).returncode == 1
        assert printed(cloche, "--python", venv / "bin/python", "-c", code) == "found\n"

        env = {**os.environ, "PATH": f"{venv}/bin:{os.environ['PATH']}"}
        for source in (["-c", code], [*SHELL, "-c", "python3 -m only_here"]):
            argv = [BINARY, "run", "--state", cloche.state, *source]
            done = subprocess.run(argv, env=env, input="", capture_output=True, text=True)
            assert done.stdout == "found\n", done.stderr
