"""What keeps runs apart with no namespaces. test_isolation.py has what both modes do."""

import errno
import json
import os
import re
import secrets
import select
import socket
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

import hosts
from harness import ROOT, Json, Service, make_venv, text_inputs, wait_until
from hosts import Offline
from ordinary_code import CASES, check_case
from test_containment import CLINGERS, is_alive
from test_denials import (
    CALL,
    CHANGERS,
    FORBIDDEN_CALLS,
    LOOKERS,
    ORDERS,
    OUTSIDE,
    READERS,
    SENDERS,
    WRITERS,
    assert_denied,
    assert_no_event,
)
from test_isolation import attempt, parse_status, printed, running

# Rather than the checkout's, which may be in /tmp, and a run has a /tmp of its own.
HOST_FILE = next(filter(Path.exists, (Path("/var/lib/dpkg/status"), ROOT / "README.md")))
WHO = "import os, time\nprint(os.getpid(), os.getuid(), os.getppid(), os.getcwd())\ntime.sleep(50)"


@pytest.fixture(scope="module")
def cold_container() -> Iterator[Service]:
    """With no more than the Kubernetes manifest grants."""
    with (
        hosts.cloche_for("cold") as cloche,
        hosts.in_container(cloche, "--least").serve("--cold") as service,
    ):
        yield service


@pytest.fixture(params=["container", "cold_container"])
def either(request: pytest.FixtureRequest) -> Service:
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def apart(container: Service) -> Iterator[Offline]:
    with hosts.serve_offline("container") as service:
        yield service


@pytest.mark.unsanitized
@pytest.mark.ways("cold_container")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_ordinary_code(either: Service, case: Json) -> None:
    check_case(either, case)


def test_auto_takes_landlock_and_says_so(container: Service) -> None:
    assert "isolation auto chose landlock" in container.log.read_text()
    for language, code in [("python", "pass"), ("javascript", "0")]:
        assert container.run(code, language=language)["isolation"] == {
            "mode": "landlock",
            "memory": "watchdog",
            "landlock_abi": hosts.LANDLOCK_ABI,
            "warm": True,
        }


def test_it_is_warm_with_the_least_privilege_too() -> None:
    with (
        hosts.cloche_for("warm") as cloche,
        hosts.in_container(cloche, "--least").serve() as service,
    ):
        result = service.run("print(42)")
    assert (result["stdout_excerpt"], result["isolation"]["warm"]) == ("42\n", True)


@pytest.mark.smoke
def test_the_orders_example_is_verified_on_the_command_line() -> None:
    orders = ROOT / "examples/orders"
    rest = ["--input", orders / "orders.csv", "--expect", orders / "expect.json"]
    with hosts.cloche_for("container") as cloche:
        right = cloche.call("run", orders / "summary.py", *rest)
        wrong = cloche.call("run", orders / "forgetful.py", *rest, "--json", "--out", "wrong")
        made = (cloche.state.parent / "output/summary.csv").read_text()
        left = list((cloche.state.parent.parent / "runs").iterdir())

    assert "under landlock, verified" in right.stderr
    assert made == (orders / "expected.csv").read_text()
    assert json.loads(wrong.stdout)["outcome"] == "check_failed"
    assert left == []


def test_a_forbidden_call_is_refused_and_reported_unless_the_container_is_first(
    container: Service,
) -> None:
    def call(service: Service, name: str) -> Json:
        result = service.run(CALL, args=[str(hosts.call_number(name)), "-1"])
        assert result["stdout_excerpt"] == f"-1 {errno.EPERM}\n"
        return result

    with (
        hosts.cloche_for("container") as cloche,
        replace(cloche, prefix=()).serve("--isolation", "landlock") as bare,
    ):
        for name in FORBIDDEN_CALLS:
            assert_denied(call(bare, name), "syscall", name)
            assert_no_event(call(container, name))


@pytest.mark.unsanitized
@pytest.mark.waits
@pytest.mark.parametrize("clinger", CLINGERS)
def test_a_program_that_clings_on_is_ended_with_its_children(
    container: Service, clinger: str
) -> None:
    own_init = re.sub(r" 1\b", " $PPID", CLINGERS[clinger])
    code = f'setsid sleep "$1" >/dev/null 2>&1 &\necho $!\n{own_init}'
    result = container.run(code, language="shell", args=["100"], limits={"wall_ms": 2000})
    assert (result["outcome"], result["exit_code"]) == ("timeout", 137), result
    assert not is_alive(int(result["stdout_excerpt"]))


@pytest.mark.smoke
def test_the_system_is_read_only_and_the_rest_is_closed(either: Service) -> None:
    given = ["/usr/bin/env", "/dev/urandom", "/proc/cpuinfo", "/proc/self/status"]
    closed = ["/./etc/fstab", "/proc/cmdline", "/proc/kallsyms", "/dev/kmsg", HOST_FILE]
    folders = ["'/'", "'/./etc'", "'/usr/lib'", "'/./tmp'", "'/./dev/shm'", "'..'"]
    folders.append("'/.' + sys.prefix")

    assert set(attempt(either, *(f"open('{path}')" for path in given))) == {"done"}
    assert set(
        attempt(either, *(f"open('{path}')" for path in closed if os.path.exists(path)))
    ) == {"EACCES"}
    assert set(
        attempt(either, *(f"open({folder} + '/cloche-test', 'x')" for folder in folders))
    ) == {"EACCES"}
    assert_no_event(
        either.run("sh -c 'cat /proc/self/mountinfo'; exit", language="shell"), "code_error"
    )


@pytest.mark.smoke
@pytest.mark.parametrize("language", ["python", "javascript", "bash"])
def test_a_sessions_processes_are_confined_and_go_with_a_rollback(
    container: Service, language: str
) -> None:
    start = "setsid sleep 100 >/dev/null 2>&1 & echo $! $(id -u)"
    code = {
        "python": f"import os\nos.system({start!r});",
        "javascript": f"void require('child_process').execSync({start!r}, {{ stdio: 'inherit' }})",
        "bash": start,
    }[language]
    with container.session() as session:
        session.ok("import os\nx = 1")
        sleeper, user = session.printed(code, language=language).split()
        status = parse_status(Path(f"/proc/{sleeper}/status").read_text())
        assert (status["Uid"].split(), status["NoNewPrivs"]) == ([user] * 4, "1")
        assert int(status["CapPrm"], 16) == int(status["CapBnd"], 16) == 0
        assert status["State"].startswith("t")

        assert session.run("x = 2\nos.abort()")["rolled_back"]
        assert not is_alive(int(sleeper))
        assert session.value("x, os.getuid()") == f"(1, {user})"


def test_a_verifier_sees_inputs_and_artifacts(either: Service) -> None:
    verifier = "assert open('output/a.txt').read() == open('input/orders.csv').read()"
    expect = {"verifier": {"language": "python", "code": verifier}}
    for command, outcome in [("cp", "ok"), ("echo >output/a.txt", "check_failed")]:
        code = f"{command} input/orders.csv output/a.txt"
        result = either.run(code, language="shell", inputs=ORDERS, expect=expect)
        assert result["outcome"] == outcome, result


def test_each_run_has_an_id_of_its_own_and_its_inputs_another(either: Service) -> None:
    code = "id -u; id -G; id -un; stat -c %u input/orders.csv orders.csv main.sh"
    with running(either, WHO) as other:
        own, groups, name, *owners = printed(
            either, code, language="shell", inputs=ORDERS, layout="flat"
        ).split()
    assert (groups, name) == (own, "sandbox")
    assert len(owners) == 3
    assert own not in ("0", other.split()[1], *owners)


@pytest.mark.parametrize("whom", ["another run", "its init", "the service", "its own init"])
def test_it_can_neither_signal_nor_read_nor_slow(either: Service, whom: str) -> None:
    def reach(pid: object) -> list[str]:
        return [
            f"os.kill({pid}, 0)",
            f"os.setpriority(os.PRIO_PROCESS, {pid}, os.getpriority(os.PRIO_PROCESS, {pid}))",
            *(
                f"open('/proc/%d/{name}' % {pid})"
                for name in ("cmdline", "environ", "mem", "status")
            ),
            f"os.listdir('/proc/%d/cwd' % {pid})",
        ]

    with running(either, WHO) as said:
        other, _, init, _ = said.split()
        pids = {"another run": other, "its init": init, "the service": either.process.pid}
        assert set(attempt(either, *reach("os.getpid()"))) == {"done"}
        assert set(attempt(either, *reach(pids.get(whom, "os.getppid()")))) == {"EPERM", "EACCES"}


def test_killing_all_that_it_may_ends_only_its_own(either: Service) -> None:
    code = """
import os, subprocess
assert os.getuid() > 1 << 30 or 40000 <= os.getuid() < 60000
child = subprocess.Popen(['sleep', '50'])
os.kill(-1, 9)
print(child.wait())
"""
    with running(either, WHO) as other:
        assert printed(either, code) == "-9\n"
        os.kill(int(other.split()[0]), 0)


def test_another_runs_folder_is_closed_even_if_that_run_opens_it(either: Service) -> None:
    share = "open('output/a', 'w').write('x')\nimport os\nos.chmod('output', 0o777)\n"
    with running(either, share + WHO) as said:
        folder = said.split()[3]
        assert Path(folder, "output/a").read_text() == "x"
        uses = ["open('{}/main.py')", "os.stat('{}/output')", "os.listdir('{}/output')"]
        assert attempt(either, *(use.format(".") for use in uses)) == ["done"] * 3
        assert attempt(either, *(use.format(f"/.{folder}") for use in uses)) == ["EACCES"] * 3
        assert attempt(either, f"os.listdir('{Path(folder).parent.parent}')") == ["EACCES"]


def test_a_file_that_all_may_write_is_neither_read_nor_changed(either: Service) -> None:
    """By a way that is not redirected, and with the calls that an old Landlock lets through."""
    file = either.cloche.state.parent / secrets.token_hex(8)
    file.write_text("whole")
    file.chmod(0o666)
    by_number = (
        "import ctypes; c = ctypes.CDLL(None, use_errno=True); "
        f"c.syscall({hosts.call_number('truncate')}, b'PATH', ctypes.c_long(0)) == 0 "
        "or (_ for _ in ()).throw(OSError(ctypes.get_errno(), ''))"
    )
    uses = ["open('PATH')", "open('PATH', 'a')", "os.truncate('PATH', 0)", "os.remove('PATH')"]
    odd = ["os.open('PATH', os.O_TRUNC)", "os.open('PATH', os.O_TRUNC | 3)", by_number]

    own = attempt(either, "open('own', 'w')", *(use.replace("PATH", "own") for use in uses))
    seen, *outcomes = attempt(
        either, *(use.replace("PATH", f"/.{file}") for use in ["os.stat('PATH')", *uses, *odd])
    )
    assert (set(own), seen) == ({"done"}, "done")
    assert outcomes == ["EACCES"] * len(uses) + ["ENOSYS"] * len(odd)
    assert file.read_text() == "whole"

    marks = [f"os.setxattr('/.{file}', 'user.a', b'1')", f"os.listxattr('/.{file}')"]
    assert attempt(either, *marks) == [errno.errorcode[errno.ENOTSUP]] * 2
    assert os.listxattr(file) == []


def test_what_it_cannot_read_of_etc_is_not_there(either: Service) -> None:
    code = "test -e /etc/profile || test -e /etc/shadow || grep -c ^root: /etc/passwd; bash -lc :"
    result = either.run(code, language="bash")
    assert (result["stdout_excerpt"], result["stderr_excerpt"]) == ("1\n", "")


@pytest.mark.skipif(not Path("/usr/bin/git").exists(), reason="git is not installed")
def test_git_works_in_the_working_directory(either: Service) -> None:
    code = "git init -q -b main . && touch a && git add a && git status --short -uno"
    assert printed(either, code, language="shell") == "A  a\n"


def test_no_ioctl_reserves_disk(either: Service) -> None:
    def reserve(request: int) -> str:
        span = "__import__('struct').pack('hhqq24x', 0, 0, 0, 1 << 20)"
        return f"__import__('fcntl').ioctl(open('a', 'w'), {request}, {span})"

    assert attempt(either, *map(reserve, (0x40305828, 0x4030582A, 0x40305839))) == ["ENOSYS"] * 3


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp", "/dev/shm"])
def test_the_usual_scratch_folders_are_its_own(either: Service, folder: str) -> None:
    name = f"{folder}/{secrets.token_hex(8)}"
    code = f"""
set -e
ls -A {folder}
mkdir -p {name}/a; cd {name}; printf '#!/bin/sh\\necho run\\n' > {name}/a/s; chmod +x {name}/a/s
cp -r {name}/a {name}/b; mv {name}/b/s {name}/t; ln -s {name}/t {name}/u; {name}/u
find {name} -name s | wc -l; test -f "$(mktemp {name}/XXXX)"
python3 -c "import sqlite3; sqlite3.connect('{name}/db').execute('create table t (a)')"
node -e "console.log(fs.statSync('{name}/db').isFile(), fs.readdirSync('{name}/a'))"
"""
    assert printed(either, code, language="bash") == "run\n1\ntrue [ 's' ]\n"
    assert not Path(name).exists()


@pytest.mark.parametrize("language", ["python", "javascript", "shell"])
def test_its_variables_and_its_script_name_its_own_folders(either: Service, language: str) -> None:
    names = ["INPUT_DIR", "OUTPUT_DIR", "HOME", "TMPDIR"]
    code = {
        "python": "import os, sys\nprint(os.getcwd(), sys.path[0], os.path.dirname(__file__), "
        f"*map(os.getenv, {names}))",
        "javascript": "console.log(process.cwd(), __dirname, process.cwd(), "
        f"...{names}.map(n => process.env[n]))",
        "shell": f"echo $PWD $PWD $PWD ${' $'.join(names)}",
    }[language]
    paths = printed(either, code, language=language).split()
    slot = paths[0].removesuffix("/workspace")
    assert slot.startswith(str(either.cloche.state.parent.parent / "runs"))
    rest = ["/workspace"] * 3 + ["/workspace/input", "/workspace/output", "/home/sandbox", "/tmp"]
    assert paths == [slot + path for path in rest]


def test_a_mount_is_there_read_only() -> None:
    with hosts.cloche_for("container") as cloche:
        folder = cloche.state.parent / "reference"
        folder.mkdir()
        folder.chmod(0o777)
        (folder / "a.txt").write_text("given")
        with cloche.serve("--mount", f"ref={folder}") as service:
            assert printed(service, "print(open('/mnt/ref/a.txt').read())") == "given\n"
            assert attempt(service, "open('/mnt/ref/new', 'w')") == ["EACCES"]
            assert_no_event(service.run("open('/mnt/ref/b.txt')"), "code_error")
            assert (
                printed(service, "cat a.txt", language="shell", working_dir="/mnt/ref") == "given"
            )


@pytest.mark.unsanitized
def test_a_chart_is_drawn_warm_and_cold(either: Service) -> None:
    if either.run("import matplotlib")["outcome"] == "missing_package":
        pytest.skip("the tests' own Python is in a folder that is closed to runs")
    code = "import matplotlib.pyplot as p\np.plot([1, 2]); p.title('订单')\n"
    code += "p.savefig('output/a.png'); p.show()"
    result = either.run(code)
    assert (result["outcome"], result["stderr_excerpt"]) == ("ok", "")
    assert [one["media_type"] for one in result["artifacts"] + result["displays"]] == [
        "image/png"
    ] * 2


@pytest.mark.parametrize("host", OUTSIDE.values())
@pytest.mark.parametrize("sender", SENDERS)
def test_every_outside_address_is_denied(apart: Offline, sender: str, host: str) -> None:
    language, code = SENDERS[sender]
    assert_denied(apart.run(code, language=language, args=[host]), "network", host)


@pytest.mark.parametrize("looker", ["getaddrinfo", "gethostbyname", "node lookup"])
def test_a_lookup_is_denied(apart: Offline, looker: str) -> None:
    language, code = LOOKERS[looker]
    assert_no_event(apart.run(code, language=language, args=["localhost"]))
    result = apart.run(code, language=language, args=["data.example.invalid"])
    assert_denied(result, "network", "looked up data.example.invalid")


def test_making_and_binding_a_socket_is_no_event(apart: Offline) -> None:
    code = """
import contextlib, socket
print(socket.create_server(('127.0.0.1', 8000)).getsockname())
print(socket.gethostbyname(socket.gethostname()))
with contextlib.suppress(OSError):
    socket.socket(socket.AF_INET6).bind(('::1', 0))
with contextlib.suppress(OSError):
    socket.socket(type=socket.SOCK_DGRAM).connect(('192.0.2.1', 80))
"""
    result = apart.run(code)
    assert_no_event(result)
    assert result["stdout_excerpt"] == "('127.0.0.1', 8000)\n127.0.0.1\n"


def test_nothing_gets_in_to_its_listener(either: Service) -> None:
    code = """
import contextlib, socket, time
own = socket.create_server(('127.0.0.1', 0))
with contextlib.suppress(OSError):
    own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'')
print(own.getsockname()[1])
time.sleep(50)
"""
    with running(either, code) as port, pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_an_address_that_changes_after_the_look_reaches_nothing(either: Service) -> None:
    """One thread keeps swapping the address and the socket under the other's calls."""
    code = r"""
import ctypes, os, socket, struct, sys, threading
libc = ctypes.CDLL(None)
own = socket.create_server('own', family=socket.AF_UNIX, backlog=4096)
port, path = int(sys.argv[1]), sys.argv[2]
forms = [b'\1\0own', b'\1\0' + path.encode(), struct.pack('>HH4B', 0x200, port, 127, 0, 0, 1)]
address, place, going = ctypes.create_string_buffer(110), os.dup(0), True
header = (ctypes.c_long * 7)(ctypes.addressof(address), 16)
kinds = [socket.socket(socket.AF_UNIX), socket.socket(), socket.socket(type=socket.SOCK_DGRAM)]
def swap():
    while going:
        for form, kind in zip(forms, kinds):
            ctypes.memmove(address, form.ljust(110, b'\0'), 110)
            os.dup2(kind.fileno(), place)
threading.Thread(target=swap).start()
connected = 0
for _ in range(1000):
    connected += libc.connect(place, address, 110) == 0
    for flags in (socket.MSG_NOSIGNAL, socket.MSG_NOSIGNAL | socket.MSG_FASTOPEN):
        libc.sendto(place, b'x', 1, flags, address, 16)
        libc.syscall(int(sys.argv[3]), place, header, flags, ctypes.c_long(0x636c6f6368652121))
going = False
print(connected > 0)
"""
    path = either.cloche.state.parent / secrets.token_hex(4)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(path), family=socket.AF_UNIX) as unix,
    ):
        udp.bind(tcp.getsockname())
        path.chmod(0o777)
        args = [str(tcp.getsockname()[1]), f"/.{path}", str(hosts.call_number("sendmsg"))]
        assert either.run(code, args=args)["stdout_excerpt"] == "True\n"
        assert select.select([tcp, udp, unix], [], [], 0)[0] == []


def test_its_own_socket_files_work_and_no_others(either: Service) -> None:
    code = """
import os, socket, sys, threading
for kind, name in [(socket.SOCK_STREAM, '/tmp/a'), (socket.SOCK_SEQPACKET, 'b')]:
    server = socket.socket(socket.AF_UNIX, kind)
    server.bind(name)
    server.listen(0)
    def call():
        with socket.socket(socket.AF_UNIX, kind) as client:
            client.connect(name)
            client.sendall(b'%d%d' % (os.get_blocking(client.fileno()), client.get_inheritable()))
    for _ in range(4):
        threading.Thread(target=call).start()
    print(*(server.accept()[0].recv(2).decode() for _ in range(4)))
os.symlink(sys.argv[1], 'link')
for name in (sys.argv[1], 'link', '\\0' + sys.argv[2]):
    print(socket.socket(socket.AF_UNIX).connect_ex(name))
"""
    name = secrets.token_hex(4)
    path = either.cloche.state.parent / name
    with (
        socket.create_server(str(path), family=socket.AF_UNIX) as file,
        socket.create_server(f"\0{name}", family=socket.AF_UNIX) as abstract,
    ):
        path.chmod(0o777)
        said = printed(either, code, args=[f"/.{path}", name])
        assert said == "10 10 10 10\n" * 2 + f"{errno.ECONNREFUSED}\n" * 3
        assert select.select([file, abstract], [], [], 0)[0] == []
    datagrams = ["socket.socket(socket.AF_UNIX, 2)", "socket.socketpair(socket.AF_UNIX, 3)"]
    assert attempt(either, *datagrams) == ["ENOSYS"] * 2


@pytest.mark.parametrize(
    ("layout", "path"),
    [("folders", "input/orders.csv"), ("flat", "input/orders.csv"), ("flat", "orders.csv")],
)
@pytest.mark.parametrize("changer", CHANGERS)
def test_changing_an_input_is_denied(
    container: Service, changer: str, layout: str, path: str
) -> None:
    language, code = CHANGERS[changer]
    result = container.run(
        code.replace("PATH", path), language=language, inputs=ORDERS, layout=layout
    )
    assert_denied(result, "filesystem", path.split("/")[0])
    assert "orders.csv" not in [artifact["name"] for artifact in result["artifacts"]]


@pytest.mark.parametrize("language", READERS)
def test_files_are_judged_as_with_namespaces(container: Service, language: str) -> None:
    def run(codes: dict[str, str], path: str) -> Json:
        code = codes[language].replace("PATH", path)
        return container.run(code, language=language, inputs=ORDERS)

    assert_no_event(run(READERS, "/workspace/input/orders.csv"))
    assert_denied(run(READERS, str(HOST_FILE)), "filesystem", HOST_FILE.name)
    for path in ["input/order.csv", "/tmp/none.csv", "/mnt/files/orders.csv"]:
        assert_no_event(run(READERS, path), "code_error")
    for path in ["/mnt/files/chart.png", "/usr/chart.png"]:
        result = run(WRITERS, path)
        assert_no_event(result, "code_error")
        assert "files go in output/" in result["message"]


def test_the_flat_layout_collects_only_what_is_new(either: Service) -> None:
    inputs = text_inputs({"a.txt": "a", "data/b.txt": "b", "input/c.txt": "c"})
    code = "cat a.txt data/b.txt > data/new.txt; ls input"
    result = either.run(code, language="shell", inputs=inputs, layout="flat")
    assert result["stdout_excerpt"].split() == ["a.txt", "data", "input"]
    assert [(one["name"], either.download(one)) for one in result["artifacts"]] == [
        ("data/new.txt", b"ab")
    ]


HOARDERS = {
    "removed": "held.append(tempfile.TemporaryFile()); held[-1].write(block); held[-1].flush()",
    "in a closed folder": "d = tempfile.mkdtemp(); open(d + '/a', 'wb').write(block); "
    "os.chmod(d, 0)",
    "deep down": "os.mkdir('d' * 200); os.chdir('d' * 200); open('a', 'wb').write(block)",
    "reserved": "os.posix_fallocate(tempfile.mkstemp()[0], 0, len(block))",
}


@pytest.mark.parametrize("hoarder", HOARDERS)
def test_no_file_escapes_the_count_or_the_clean_up(container: Service, hoarder: str) -> None:
    code = f"""
import os, sys, tempfile, time
print(os.getcwd())
os.chdir('/tmp')
held, block = [], b'x' * (1 << 16)
for _ in range(int(sys.argv[1])):
    {HOARDERS[hoarder]}
time.sleep(float(sys.argv[2]))
"""
    for args, outcome in [(["50", "0.05"], "ok"), (["100", "20"], "disk_limit")]:
        result = container.run(code, args=args, limits={"disk_bytes": 4 << 20})
        assert result["outcome"] == outcome, result
        slot = Path(result["stdout_excerpt"].strip()).parent
        wait_until(lambda slot=slot: not slot.exists(), "the run's folder is gone")


def test_a_session_that_is_over_its_disk_can_make_room(container: Service) -> None:
    fill = "import time\nx = 2\nfor n in 'abc': open('/tmp/' + n, 'wb').write(bytes(1 << 19))\n"
    with container.session(limits={"disk_bytes": 1 << 20}) as session:
        session.ok("x = 1")
        result = session.run(fill + "time.sleep(20)")
        assert (result["outcome"], result["rolled_back"]) == ("disk_limit", True)
        assert session.value("import os\nos.remove('/tmp/a'); os.remove('/tmp/b')\nx") == "1"


def test_a_step_is_not_blamed_for_what_the_last_one_wrote_as_it_was_stopped(
    container: Service,
) -> None:
    fill = "for i in 1 2 3 4 5 6; do head -c 7000000 /dev/zero >/tmp/$i & done; wait"
    for _ in range(4):
        with container.session(language="javascript", limits={"disk_bytes": 8 << 20}) as session:
            session.ok("y = 1")
            assert session.run(fill, language="bash")["outcome"] == "disk_limit"
            assert session.value("y") == "1"


def test_its_own_proc_is_no_event_after_a_rollback(container: Service) -> None:
    with container.session() as session:
        assert session.run("import os\nos.abort()")["rolled_back"]
        assert_no_event(session.run("open('/proc/self/status')"))
        assert_no_event(session.run("open('/proc/self/mountinfo')"), "code_error")


def test_the_top_of_its_folder_is_named(container: Service) -> None:
    assert "read /," in container.run("import os\nos.listdir('..')")["message"]


def test_a_sessions_flat_input_is_replaced(container: Service) -> None:
    with container.session(layout="flat") as session:
        for text in ("old", "new"):
            inputs = text_inputs({"a.txt": text})
            result = session.ok(
                "print(open('a.txt').read(), open('input/a.txt').read())", inputs=inputs
            )
            assert (result["stdout_excerpt"], result["artifacts"]) == (f"{text} {text}\n", [])


def test_an_installer_fails_at_once_with_no_event(apart: Offline) -> None:
    result = apart.run("python3 -m pip install no-such-package", language="shell")
    assert_no_event(result, "missing_package")


def test_a_signal_that_a_zygote_ignores_is_not_ignored_in_a_shell_step() -> None:
    ignoring = "import signal; signal.signal(signal.SIGRTMIN, signal.SIG_IGN)\n"
    with hosts.cloche_for("container") as cloche:
        venv = cloche.state.parent.parent / "venv"
        (make_venv(venv, cloche.python) / "ignoring.pth").write_text(ignoring)
        cloche.python = str(venv / "bin/python")
        with cloche.serve() as service, service.session() as session:
            first = session.ok("import signal\nsignal.getsignal(signal.SIGRTMIN).name")
            assert (first["value"], first["isolation"]["warm"]) == ("'SIG_IGN'", True)
            assert session.printed("trap -p RTMIN", language="bash") == ""
