"""A run sees nothing of the host or of other runs, and holds no privilege."""

import ctypes
import errno
import json
import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import hosts
from harness import ROOT, Cloche, Service, make_venv, text_inputs
from process_tree import descendants, proc_files

NAMESPACES = ["user", "pid", "mnt", "net", "ipc", "uts", "cgroup"]
WRITABLE = "/workspace /workspace/output /tmp /var/tmp /dev/shm $HOME"

# Prints what became of each statement in its arguments: "done", or the name of an errno.
ATTEMPT = """
import errno, os, socket, sys
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print('done')
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def printed(service: Service, code: str, **fields: object) -> str:
    result = service.run(code, **fields)
    assert result["outcome"] == "ok", result
    return result["stdout_excerpt"]


def attempt(service: Service, *statements: str, **fields: object) -> list[str]:
    return printed(service, ATTEMPT, args=statements, **fields).split()


def parse_status(text: str) -> dict[str, str]:
    return {name: value.strip() for name, _, value in (s.partition(":") for s in text.splitlines())}


@contextmanager
def running(service: Service, code: str, **fields: object) -> Iterator[str]:
    """Keeps a run going for as long as the block lasts, and gives what it printed first."""
    body = json.dumps({"code": code, "stream": True, **fields})
    with closing(service.connect()) as connection:
        connection.request("POST", "/v1/runs", body, {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            events = (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
            yield next(event["text"] for event in events if "text" in event)


@pytest.fixture
def secret_file() -> Iterator[Path]:
    """Any user may read it, so only the sandbox keeps it from a run."""
    with tempfile.NamedTemporaryFile("w", prefix="cloche-test-") as file:
        os.chmod(file.name, 0o644)
        print("secret", file=file, flush=True)
        yield Path(file.name)


@pytest.mark.smoke
def test_the_hosts_files_are_out_of_sight(host: Service, secret_file: Path) -> None:
    ways = ["", "/proc/1/root", "/proc/self/root", "/workspace/../..", "input/../../.."]
    reads = [f"open('{way}{secret_file}')" for way in ways]
    inputs = text_inputs({"given.txt": "x"})
    control, *outcomes = attempt(host, "open('input/given.txt')", *reads, inputs=inputs)
    assert control == "done"
    assert len(outcomes) == len(ways)
    assert set(outcomes) <= {"ENOENT", "EACCES"}


def test_the_project_around_a_venv_is_out_of_sight(host: Service) -> None:
    assert attempt(host, f"open('{ROOT / 'meson.build'}')") == ["ENOENT"]


def test_the_state_folder_is_out_of_sight(host: Service) -> None:
    assert any(host.cloche.state.iterdir())
    assert attempt(host, f"os.listdir('{host.cloche.state}')") in (["ENOENT"], ["EACCES"])


@pytest.mark.parametrize("flags", [[], ["--cold"]], ids=["warm", "cold"])
def test_a_state_folder_within_a_venv_is_out_of_sight(tmp_path: Path, flags: list[str]) -> None:
    venv = tmp_path / "venv"
    make_venv(venv)
    (venv / "lib/neighbour.txt").write_text("in sight")
    state = venv / "lib/state"
    state.mkdir(mode=0o755)
    (state / "secret.txt").write_text("secret")

    code = f"cat {venv}/lib/neighbour.txt; find {venv}/ -path '*/state/*'; true"
    with Cloche(state, python=str(venv / "bin/python")).serve(*flags) as service:
        assert printed(service, code, language="shell") == "in sight"
        assert attempt(service, f"open('{state}/secret.txt')") in (["ENOENT"], ["EACCES"])


@pytest.mark.parametrize("flags", [[], ["--cold"]], ids=["warm", "cold"])
def test_only_named_variables_are_passed(cloche: Cloche, flags: list[str]) -> None:
    cloche.env = {"TEST_PASSED": "passed-value", "TEST_KEPT": "kept-value"}
    dump = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true"
    programs = {
        "shell": dump,
        "python": f"import os\nprint(os.environ)\nos.system('{dump}')",
        "javascript": f"console.log(process.env, '' + require('child_process').execSync('{dump}'))",
    }
    with cloche.serve("--pass-env", "TEST_PASSED", *flags) as service:
        for language, code in programs.items():
            seen = printed(service, code, language=language)
            assert ("passed-value" in seen, "kept-value" in seen) == (True, False), language


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import json, os\nprint(json.dumps(dict(os.environ)))"),
        ("javascript", "console.log(JSON.stringify(process.env))"),
    ],
    ids=["python", "javascript"],
)
def test_the_environment_is_the_fixed_one(host: Service, language: str, code: str) -> None:
    env = json.loads(printed(host, code, language=language, env={"GIVEN": "1"}))
    thread_counts = {name for name in env if name.endswith("_THREADS")}
    assert "OMP_NUM_THREADS" in thread_counts
    assert set(env) - thread_counts == {"PATH", "HOME", "LANG", "INPUT_DIR", "OUTPUT_DIR", "GIVEN"}
    assert env["LANG"] == "C.UTF-8"
    assert (env["INPUT_DIR"], env["OUTPUT_DIR"]) == ("/workspace/input", "/workspace/output")


def test_the_only_processes_are_init_and_its_own(host: Service) -> None:
    code = "import os\nprint(os.getpid(), *filter(str.isdigit, os.listdir('/proc')))"
    with running(host, "echo started; sleep 20", language="shell"):
        own, *seen = printed(host, code).split()
    assert sorted(seen) == sorted(["1", own])


@pytest.mark.smoke
def test_every_namespace_is_its_own(host: Service) -> None:
    code = f"import os\nfor name in {NAMESPACES}: print(os.readlink('/proc/self/ns/' + name))\n"
    together = "import io, sys, time\nsys.stdout, real = io.StringIO(), sys.stdout\n" + code
    with running(host, together + "real.write(sys.stdout.getvalue())\ntime.sleep(20)") as other:
        own = set(printed(host, code).split())
    assert len(own) == len(other.split()) == len(NAMESPACES)
    assert not own & {os.readlink(f"/proc/self/ns/{name}") for name in NAMESPACES}
    assert not own & set(other.split())


def test_only_the_standard_descriptors_are_open(host: Service) -> None:
    code = "import os\nprint([fd for fd in range(1024) if os.path.lexists(f'/proc/self/fd/{fd}')])"
    assert printed(host, code) == "[0, 1, 2]\n"


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_the_hosts_listeners_are_out_of_reach(host: Service, family: str) -> None:
    with socket.socket(getattr(socket, family)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else f"\0{secrets.token_hex(8)}")
        listener.listen()
        listener.setblocking(False)
        address = listener.getsockname()
        connect = f"socket.socket(socket.{family}).connect({address!r})"
        listen = f"own = socket.socket(socket.{family}); own.bind({address!r}); own.listen()"

        answers = attempt(host, connect, listen, connect)
        if family == "AF_UNIX" and host.announcement["isolation"] == "landlock":
            assert answers == ["ECONNREFUSED", "EADDRINUSE", "ECONNREFUSED"]
        else:
            assert answers == ["ECONNREFUSED", "done", "done"]
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_loopback_is_the_only_interface(host: Service) -> None:
    code = "import socket\nprint(*(name for _, name in socket.if_nameindex()))"
    # Some kernels put an unconfigured tunnel device into every network namespace.
    tunnels = {"sit0", "tunl0", "ip6tnl0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0"}
    assert set(printed(host, code).split()) - tunnels - {"ip6gre0"} == {"lo"}


def test_another_runs_listener_is_out_of_reach(host: Service) -> None:
    # The port is one that this test holds on the host, so no stranger can be listening there.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = reserved.getsockname()
        connect = f"socket.create_connection({address})"
        code = f"import socket, time\nown = socket.create_server({address})\n{connect}\n"
        with running(host, code + "print('listening')\ntime.sleep(20)") as said:
            assert said.startswith("listening")
            assert attempt(host, connect) == ["ECONNREFUSED"]


@pytest.mark.parametrize("language", ["python", "shell"])
def test_another_runs_files_are_out_of_sight(host: Service, language: str) -> None:
    def run(script: str) -> str:
        code = script if language == "shell" else f"import os\nos.system({script!r})"
        return printed(host, code, language=language)

    name = f"left-{secrets.token_hex(8)}"
    leave = f"for d in {WRITABLE}; do echo x > $d/{name}; done; "
    count = f"for d in {WRITABLE}; do cat $d/{name} 2>/dev/null; done | wc -l"
    assert run(leave + count) == "6\n"
    assert run(count) == "0\n"
    with running(host, leave + count + "; sleep 20", language="shell") as said:
        assert (said, run(count)) == ("6\n", "0\n")


def test_the_writable_folders_start_empty(plain_user: Service) -> None:
    code = "ls -A . && find input output /dev/shm $HOME -mindepth 1"
    assert printed(plain_user, code, language="shell").split() == ["input", "main.sh", "output"]


def test_another_runs_system_v_objects_are_out_of_sight(service: Service) -> None:
    code = """
import ctypes, sys
libc, key, flags = ctypes.CDLL(None), int(sys.argv[1]), int(sys.argv[2], 8)
ids = libc.shmget(key, 4096, flags), libc.semget(key, 1, flags), libc.msgget(key, flags)
print(sum(id >= 0 for id in ids))
"""
    if service.run("pass")["isolation"]["memory"] == "watchdog":
        pytest.skip("without a cgroup there is no System V IPC at all")
    key = str(secrets.randbelow(1 << 30) + 1)
    assert printed(service, code, args=[key, "1666"]) == "3\n"
    assert printed(service, code, args=[key, "0"]) == "0\n"


def test_another_runs_changes_to_the_interpreter_are_gone(warm: Service) -> None:
    look = "import json, os\nprint(hasattr(json, 'left'), os.getenv('LEFT'))\n"
    assert printed(warm, "import json\njson.left = 1\n" + look, env={"LEFT": "1"}) == "True 1\n"
    for _ in range(4):
        assert printed(warm, look) == "False None\n"


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print(open('/proc/self/status').read())"),
        ("javascript", "console.log(require('fs').readFileSync('/proc/self/status', 'utf8'))"),
        ("shell", "cat /proc/$$/status"),
    ],
    ids=["python", "javascript", "shell"],
)
def test_it_holds_no_privilege(host: Service, language: str, code: str) -> None:
    status = parse_status(printed(host, code, language=language))
    for name in ["CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"]:
        assert int(status[name], 16) == 0, name
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "0" not in status["Uid"].split() + status["Gid"].split()


def test_it_is_not_the_hosts_root(host: Service) -> None:
    # Seen from inside, ids are those of the run's own namespace: only the host can tell.
    name = secrets.token_hex(7)
    code = f"import ctypes, time\nctypes.CDLL(None).prctl(15, b'{name}')\nprint(1)\ntime.sleep(20)"
    with running(host, code):
        command = ["grep", "-lsx", name, *proc_files("comm")]
        (comm,) = subprocess.run(command, capture_output=True, text=True).stdout.split()
        status = parse_status(Path(comm).with_name("status").read_text())
    assert "0" not in f"{status['Uid']} {status['Gid']} {status['Groups']}".split()


def test_it_cannot_become_root_or_look_into_init(host: Service) -> None:
    statements = ["os.setuid(0)", "os.setgid(0)", "open('/proc/1/mem')", "os.listdir('/proc/1/fd')"]
    control, *outcomes = attempt(host, "os.setuid(os.getuid())", *statements)
    assert control == "done"
    assert len(outcomes) == len(statements)
    assert "done" not in outcomes


def test_the_root_is_read_only(host: Service) -> None:
    name = f"cloche-test-{secrets.token_hex(8)}"
    folders = ["'/tmp'", "'/'", "'/etc'", "'/usr'", "'/dev'", "'/home'", "sys.prefix + '/lib'"]
    writes = [
        f"open({folder} + '/{name}', 'x'); os.remove({folder} + '/{name}')" for folder in folders
    ]
    assert attempt(host, *writes) == ["done"] + ["EROFS"] * (len(folders) - 1)


def test_the_script_is_read_only(host: Service) -> None:
    outcomes = attempt(host, "open('main.py')", "open('main.py', 'a')", "os.remove('main.py')")
    assert [outcome == "done" for outcome in outcomes] == [True, False, False]


def test_proc_is_masked(host: Service) -> None:
    code = """
import os, sys
for name in sys.argv[1:]:
    try:
        if open('/proc/' + name, 'rb').read(1):
            print(name)
    except OSError:
        pass
print(bool(os.statvfs('/proc/sys').f_flag & os.ST_RDONLY))
"""
    names = ["cpuinfo", "cmdline", "kallsyms", "interrupts", "diskstats", "modules", "timer_list"]
    assert printed(host, code, args=names).split() == ["cpuinfo", "True"]


def test_only_harmless_devices_are_there(host: Service) -> None:
    # find's own -type goes by the folder's listing, which describes the mount point.
    code = "find /dev ! -type l -exec stat -c '%F %n' {} + | awk '/special/ { print $NF }'"
    found = {Path(path).name for path in printed(host, code, language="shell").split()}
    assert "null" in found
    assert found <= {"null", "zero", "full", "random", "urandom", "tty", "ptmx"}


def test_landlock_is_in_force(host: Service) -> None:
    create_ruleset, ask_version = hosts.call_number("landlock_create_ruleset"), 1
    abi = ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), ask_version)
    if abi < 2:
        pytest.skip("this kernel has no Landlock of ABI 2 or later")
    assert host.run("pass")["isolation"]["landlock_abi"] == abi
    if abi < 6:
        pytest.skip("before ABI 6, all that Landlock refuses is refused by the mounts first")

    # Init has the same user, so nothing but Landlock's scope refuses this harmless signal.
    assert attempt(host, "os.kill(os.getpid(), 0)", "os.kill(1, 0)") == ["done", "EPERM"]


@pytest.mark.parametrize(
    "name",
    [
        *("io_uring_setup", "clone3", "ptrace", "userfaultfd", "perf_event_open", "syslog"),
        *("seccomp", "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"),
    ],
)
def test_an_unlisted_call_fails_quietly(host: Service, name: str) -> None:
    code = """
import ctypes, sys
libc = ctypes.CDLL(None, use_errno=True)
for number in sys.argv[1:]:
    libc.syscall(int(number), *[ctypes.c_long(-1)] * 6)
    print(ctypes.get_errno())
"""
    result = host.run(code, args=[str(hosts.call_number(n)) for n in ("close", name)])
    assert result["stdout_excerpt"].split() == [str(errno.EBADF), str(errno.ENOSYS)]
    assert (result["outcome"], result["security_events"]) == ("ok", [])


def test_unusual_sockets_cannot_be_made(host: Service) -> None:
    kinds = ["socket.AF_INET", "socket.AF_VSOCK", "socket.AF_ALG, 5", "socket.AF_PACKET, 3"]
    outcomes = attempt(host, *(f"socket.socket({kind})" for kind in kinds))
    assert outcomes == ["done"] + ["ENOSYS"] * 3


@pytest.mark.skipif(not hosts.IS_ROOT, reason="only root may see where an init's code lies")
def test_each_init_has_an_address_layout_of_its_own(cloche: Cloche) -> None:
    with (
        cloche.serve("--cold", "--spares", 0) as service,
        service.session() as one,
        service.session() as other,
    ):
        assert one.value("1") == other.value("1") == "1"
        named = [
            Path(f"/proc/{pid}") for pid, name in descendants(service).items() if name == "init"
        ]
        inits = [init for init in named if "\t1\nNSpgid" in (init / "status").read_text()]
        codes = {(init / "stat").read_text().split()[25] for init in inits}  # startcode
        assert len(codes) == len(inits) == 2
