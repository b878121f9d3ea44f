"""The package's unit runs under a real systemd, and its hardening leaves the sandbox whole."""

import json
import re
from collections.abc import Iterator

import pytest

from guest import BOOT_PACKAGES, Guest, boot
from harness import ROOT, Json, wait_until
from hosts import call_number
from roots import fresh_root, install_cloche
from trials import check_orders_over_http, post, request

LISTENER_PORT = 8000
CALLS = """
import ctypes, sys
for number in sys.argv[1:]:
    ctypes.CDLL(None).syscall(int(number), *[ctypes.c_long(-1)] * 6)
"""


def await_health(guest: Guest) -> None:
    probe = "curl -fs --retry 120 --retry-delay 1 --retry-connrefused http://127.0.0.1:5000/health"
    guest.run(f"{probe} || {{ journalctl -u cloche; exit 1; }}")


def unit_property(guest: Guest, name: str) -> str:
    return guest.run(f"systemctl show --value -p {name} cloche").strip()


def run(guest: Guest, code: str, **fields: object) -> Json:
    return post(guest, "/v1/runs", code=code, **fields)


@pytest.fixture(scope="module")
def booted() -> Iterator[Guest]:
    with fresh_root() as root:
        install_cloche(root, *BOOT_PACKAGES, "apparmor", "curl", "nodejs")
        with root.path("/etc/cloche/cloche.conf").open("a") as config:
            # Emulation is slow.
            print(
                f"allow-host = 127.0.0.1:{LISTENER_PORT}", "wall-ms = 120000", sep="\n", file=config
            )
        with boot(root) as guest:
            yield guest


@pytest.fixture
def guest(booted: Guest) -> Guest:
    booted.run("systemctl start cloche")
    await_health(booted)
    return booted


def test_installing_enables_nothing_and_breaks_no_apparmor(booted: Guest) -> None:
    assert booted.attempt("systemctl is-enabled cloche")[1] == "disabled\n"
    assert booted.run("systemctl is-active apparmor") == "active\n"
    assert booted.run("systemd-analyze verify --man=no cloche.service") == ""


def test_systemd_rates_the_exposure_as_ok(booted: Guest) -> None:
    assert " OK " in booted.run("systemd-analyze security cloche.service").splitlines()[-1]


def test_orders_run_with_cgroups_and_without_root(guest: Guest) -> None:
    isolation = check_orders_over_http(guest)["isolation"]
    assert (isolation["mode"], isolation["memory"]) == ("namespaces", "cgroup2")
    assert guest.run(f"stat -c %U /proc/{unit_property(guest, 'MainPID')}") == "cloche\n"


def test_node_compiles(guest: Guest) -> None:
    code = "let sum = 0; for (let i = 0; i < 3e6; i++) sum += i % 3; console.log(sum)"
    assert run(guest, code, language="javascript")["stdout_excerpt"] == "3000000\n"


def test_terminals_and_shared_memory_work(guest: Guest) -> None:
    code = "import multiprocessing, os; os.openpty(); print(multiprocessing.Pool(2).map(abs, [-1]))"
    assert run(guest, code)["stdout_excerpt"] == "[1]\n"


def test_a_large_input_is_mounted(guest: Guest) -> None:
    guest.run("head -c 5M /dev/zero >/tmp/large")
    upload = "curl -fs -F file=@/tmp/large 127.0.0.1:5000/v1/files"
    inputs = [{"name": "large", "file_id": json.loads(guest.run(upload))["file_id"]}]
    code = "wc -c <input/large; grep -q input/large /proc/self/mountinfo && echo mounted"
    assert (
        run(guest, code, language="shell", inputs=inputs)["stdout_excerpt"] == "5242880\nmounted\n"
    )


def test_a_run_out_of_memory_ends_alone(guest: Guest) -> None:
    service = unit_property(guest, "MainPID")
    result = run(guest, "b'x' * 2**28", limits={"memory_bytes": 2**26})
    assert result["outcome"] == "out_of_memory"
    assert run(guest, "pass")["outcome"] == "ok"
    assert unit_property(guest, "MainPID") == service


def test_every_forbidden_call_is_still_an_event(guest: Guest) -> None:
    names = re.findall(
        r"\bX\((\w+)\)", (ROOT / "src/sandbox/seccomp/forbidden_calls.h").read_text()
    )
    result = run(guest, CALLS, args=[str(call_number(name)) for name in names])
    assert {event["detail"].split()[-1] for event in result["security_events"]} == set(names)


def test_a_session_rolls_back(guest: Guest) -> None:
    steps = f"/v1/sessions/{post(guest, '/v1/sessions')['session_id']}/runs"
    post(guest, steps, code="x = 1")
    stopped = post(guest, steps, code="x = 2\nwhile True: pass", limits={"wall_ms": 2000})
    assert stopped["outcome"] == "timeout"
    assert post(guest, steps, code="print(x)")["stdout_excerpt"] == "1\n"


def test_the_proxy_opens(guest: Guest) -> None:
    host = f"127.0.0.1:{LISTENER_PORT}"
    guest.run(f"systemd-run python3 -m http.server -b 127.0.0.1 -d /srv {LISTENER_PORT}")
    wait_until(lambda: guest.attempt(f"curl -fs http://{host}/")[0] == 0, "the listener is up")
    result = run(guest, f"curl -fsS http://{host}/", language="shell", network={"allow": [host]})
    assert "agent.py" in result["stdout_excerpt"], result


def test_it_comes_back_with_cgroups_after_a_kill(guest: Guest) -> None:
    killed = unit_property(guest, "MainPID")
    guest.run(f"kill -9 {killed}")
    wait_until(lambda: unit_property(guest, "MainPID") not in (killed, "0"), "it is restarted")
    await_health(guest)
    assert run(guest, "pass")["isolation"]["memory"] == "cgroup2"


def test_stopping_lets_a_run_finish(guest: Guest) -> None:
    body = json.dumps({"language": "shell", "code": "sleep 10; echo finished"})
    guest.run(f"curl -s --json '{body}' 127.0.0.1:5000/v1/runs >/tmp/reply 2>&1 &")
    wait_until(lambda: "cloche_runs_active 1" in request(guest, "/metrics"), "the run is at work")
    guest.run("systemctl stop cloche")
    assert json.loads(guest.run("cat /tmp/reply"))["stdout_excerpt"] == "finished\n"
    assert unit_property(guest, "Result") == "success"
