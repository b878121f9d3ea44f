"""Whatever the code does, its run ends and nothing of it is left, even if Cloche is killed."""

import json
import os
import secrets
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

import hosts
from harness import Service, wait_until
from process_tree import proc_files

# Each starts something that would outlast the program, then waits in `sleep GATE` for the test.
LEAVERS = {
    "background": ("shell", 'sleep "$1" >/dev/null 2>&1 &\nsleep "$2"; true'),
    "holds the pipe": ("shell", 'sleep "$1" &\nsleep "$2"; true'),
    "setsid": ("shell", 'setsid sleep "$1" &\nsleep "$2"; true'),
    "ignores signals": ("shell", '(trap "" TERM HUP INT; exec sleep "$1") &\nsleep "$2"; true'),
    "double fork": (
        "python",
        """
import os, subprocess, sys
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execvp('sleep', ['sleep', sys.argv[1]])
    os._exit(0)
os.wait()
subprocess.run(['sleep', sys.argv[2]])
""",
    ),
    "detached from Node": (
        "javascript",
        """
const { spawn, spawnSync } = require('child_process');
spawn('sleep', [process.argv[2]], { detached: true, stdio: 'inherit' }).unref();
spawnSync('sleep', [process.argv[3]]);
""",
    ),
}

# Should the PID namespace ever be missing, process 1 is the host's and must be left alone.
ONLY_INSIDE = '[ "$(readlink /proc/self/ns/pid)" != "$2" ] || exit 99\n'
CLINGERS = {
    "stops itself": "kill -STOP $$",
    "ignores SIGTERM": 'trap "" TERM INT HUP XCPU; sleep "$1"',
    "closes its streams": 'exec <&- >&- 2>&-; sleep "$1"',
    "signals init": 'for s in TERM INT HUP USR1 STOP KILL; do kill -$s 1; done; sleep "$1"',
    "slows init": 'renice -n 19 -p 1 >&2; chrt --idle -p 0 1; sleep "$1"',
}


class Marker:
    """A number of seconds to sleep, longer than a test's patience, that no other process has."""

    def __init__(self) -> None:
        self.text = f"100.{secrets.randbelow(10**15):015}"

    def processes(self, *, sleeping: bool = False) -> list[int]:
        wanted = (b"sleep\0" if sleeping else b"") + self.text.encode()
        found = []
        for path in proc_files("cmdline"):
            with suppress(OSError):
                if wanted in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def wait_for_sleeper(self) -> int:
        wait_until(lambda: self.processes(sleeping=True), "the run has started its child")
        return self.processes(sleeping=True)[0]

    def wait_until_gone(self) -> None:
        wait_until(lambda: not self.processes(), "no process of the run is left")


@pytest.fixture
def marker() -> Iterator[Marker]:
    marker = Marker()
    yield marker
    for pid in marker.processes():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def status_of(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def is_alive(pid: int) -> bool:
    return status_of(pid)[:1] not in ([], ["Z"])


def descendants(ancestor: int) -> list[int]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    parents = {pid: int(status[1]) for pid in pids if (status := status_of(pid))}
    family = [ancestor]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family[1:]


def cgroups_made_for(pid: int) -> list[Path]:
    """The folders of the cgroups that hold `pid` and not this process, the innermost first."""
    ours = Path("/proc/self/cgroup").read_text().splitlines()
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    points = [fields[1] for fields in mounts if fields[2] in ("cgroup", "cgroup2")]
    folders = []
    for line in set(Path(f"/proc/{pid}/cgroup").read_text().splitlines()) - set(ours):
        path = Path(line.split(":", 2)[2])
        made = [part for part in (path, *path.parents) if "/cloche-" in str(part)]
        folders += [Path(f"{point}{part}") for part in made for point in points]
    return [folder for folder in folders if folder.is_dir()]


def kill_and_find_nothing_left(cloche_pid: int, marker: Marker, *, has_cgroup: bool) -> None:
    sleeper = marker.wait_for_sleeper()
    family = descendants(cloche_pid)
    cgroups = cgroups_made_for(sleeper)
    assert sleeper in family
    assert cgroups or not has_cgroup

    os.kill(cloche_pid, signal.SIGKILL)
    marker.wait_until_gone()
    wait_until(lambda: not any(map(is_alive, family)), "all that Cloche started has ended")
    wait_until(lambda: not any(map(Path.exists, cgroups)), f"{cgroups} are gone")


@pytest.mark.smoke
@pytest.mark.parametrize("leaver", LEAVERS)
def test_nothing_outlives_a_program_that_ends(host: Service, marker: Marker, leaver: str) -> None:
    language, code = LEAVERS[leaver]
    proxied = Marker()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(host.run, code, language=language, args=[marker.text, proxied.text])
        marker.wait_for_sleeper()
        os.kill(proxied.wait_for_sleeper(), signal.SIGKILL)
        result = run.result()

    assert (result["outcome"], result["exit_code"]) == ("ok", 0), result
    marker.wait_until_gone()


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "plain_user", "container")
@pytest.mark.parametrize("clinger", CLINGERS)
def test_a_program_that_clings_on_is_ended(host: Service, marker: Marker, clinger: str) -> None:
    code = f'{ONLY_INSIDE}setsid sleep "$1" >/dev/null 2>&1 &\necho started\n{CLINGERS[clinger]}'
    args = [marker.text, os.readlink("/proc/self/ns/pid")]
    result = host.run(code, language="shell", args=args, limits={"wall_ms": 400})

    assert (result["outcome"], result["exit_code"]) == ("timeout", 137), result
    assert result["stdout_excerpt"] == "started\n"
    marker.wait_until_gone()


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["warm", "watchdog"])
def test_python_that_stops_itself_is_ended(way: str, request: pytest.FixtureRequest) -> None:
    service = request.getfixturevalue(way)
    code = "import os, signal\nprint('started')\nos.kill(os.getpid(), signal.SIGSTOP)"
    result = service.run(code, limits={"wall_ms": 700})

    assert (result["outcome"], result["stdout_excerpt"]) == ("timeout", "started\n")
    assert service.run("print(1)")["outcome"] == "ok"


def test_meddling_with_init_does_not_blind_the_watchdog(watchdog: Service) -> None:
    code = f"""{ONLY_INSIDE}
kill -STOP 1; renice -n 19 -p 1; chrt --idle -p 0 1; prlimit --pid 1 --nofile=0:0
python3 -c "import time; held = b'x' * (128 << 20); time.sleep(20)"
"""
    args = ["", os.readlink("/proc/self/ns/pid")]
    result = watchdog.run(code, language="shell", args=args, limits={"memory_bytes": 64 << 20})
    assert result["outcome"] == "out_of_memory", result


def test_a_run_takes_its_cgroups_along(cold: Service, marker: Marker) -> None:
    if not cold.run("pass")["isolation"]["memory"].startswith("cgroup"):
        pytest.skip("this host gives Cloche no cgroup")

    with ThreadPoolExecutor() as pool:
        run = pool.submit(cold.run, 'sleep "$1"; true', language="shell", args=[marker.text])
        sleeper = marker.wait_for_sleeper()
        folders = cgroups_made_for(sleeper)
        own = [f for f in folders if str(sleeper) in (f / "cgroup.procs").read_text().split()]
        os.kill(sleeper, signal.SIGKILL)
        assert run.result()["outcome"] == "ok"

    assert own
    wait_until(lambda: not any(map(Path.exists, own)), f"{own} are gone")


CLINGS_IN_PYTHON = """
import signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
subprocess.run(['sleep', sys.argv[1]], start_new_session=True)
"""


@pytest.mark.parametrize("way", hosts.WAYS)
def test_nothing_outlives_a_killed_service(way: str, marker: Marker) -> None:
    body = {"code": CLINGS_IN_PYTHON, "args": [marker.text], "limits": {"wall_ms": 100000}}
    with hosts.serve(way) as service, closing(service.connect()) as connection:
        has_cgroup = service.run("pass")["isolation"]["memory"].startswith("cgroup")
        connection.request(
            "POST", "/v1/runs", json.dumps(body), {"Content-Type": "application/json"}
        )
        kill_and_find_nothing_left(service.process.pid, marker, has_cgroup=has_cgroup)
        service.process.wait()


@pytest.mark.parametrize("way", ["cold", "watchdog", "plain_user", *hosts.DELEGATED])
def test_nothing_outlives_a_killed_command(way: str, marker: Marker) -> None:
    with hosts.cloche_for(way) as cloche:
        isolation = json.loads(cloche.call("run", "--json", "-c", "pass").stdout)["isolation"]
        has_cgroup = isolation["memory"].startswith("cgroup")
        args = ["--timeout", "100", "-c", CLINGS_IN_PYTHON, "--", marker.text]
        with cloche.start("run", *args) as process:
            try:
                process.stdin.close()
                kill_and_find_nothing_left(process.pid, marker, has_cgroup=has_cgroup)
            finally:
                process.kill()
