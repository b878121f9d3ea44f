"""A program may say that it is done before it exits. Nothing rests on that being true."""

import pytest

from harness import Service
from hosts import call_number

FAST_EXIT = "import ctypes\nfast_exit = lambda status: ctypes.CDLL(None).kill(0x7FC10C4E, status)\n"

# Files are collected in order, so tamper() changes z.txt between the opening of a.txt and its own.
TAMPERER = """
import os, signal, threading
libc = ctypes.CDLL(None)
with open("output/a.txt", "w") as a, open("output/z.txt", "w") as z:
    a.writelines(["a" * 100_000] * 200)
    z.write("before")
events = libc.inotify_init()
libc.inotify_add_watch(events, b"output/a.txt", 0x20)

def tamper():
    os.read(events, 4096)
    with open("output/z.txt", "w") as z:
        z.write("after")
"""
ACCOMPLICES = {
    "thread": "threading.Thread(target=tamper).start()\nfast_exit(0)",
    "child": "tamper() if os.fork() == 0 else fast_exit(0)",
    "parent": "fast_exit(0) if os.fork() == 0 else tamper()",
    "child-with-threads": """
if os.fork() == 0:
    os.setsid()
    for _ in range(4):
        threading.Thread(target=tamper).start()
    signal.pause()
fast_exit(0)
""",
    "signals": """
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
while fast_exit(0) < 0 and ctypes.get_errno() == 4:
    pass
signal.setitimer(signal.ITIMER_REAL, 0)
tamper()
""".replace("fast_exit(0)", "ctypes.CDLL(None, use_errno=True).kill(0x7FC10C4E, 0)"),
}


def last_file(service: Service, code: str) -> bytes:
    result = service.run(FAST_EXIT + TAMPERER + code)
    assert (result["outcome"], result["exit_code"]) == ("ok", 0)
    return service.download(result["artifacts"][-1])


def test_a_program_that_is_left_running_does_tamper(warm: Service) -> None:
    assert last_file(warm, "open('output/a.txt').close()\ntamper()") == b"after"


@pytest.mark.parametrize("accomplice", ACCOMPLICES)
def test_nothing_acts_after_a_false_fast_exit(host: Service, accomplice: str) -> None:
    assert last_file(host, ACCOMPLICES[accomplice]) == b"before"


@pytest.mark.smoke
@pytest.mark.parametrize("status", [0, 7, 255])
def test_it_is_as_good_as_an_exit(host: Service, status: int) -> None:
    result = host.run(FAST_EXIT + f"print('before')\nfast_exit({status})\nprint('after')")
    assert (result["exit_code"], result["signal"]) == (status, None)
    assert (result["stdout_excerpt"], result["security_events"]) == ("before\n", [])


@pytest.mark.parametrize(
    ("code", "limits", "outcome"),
    [
        ("print('x' * 2000)", {"output_bytes": 1000}, "output_limit"),
        ("ctypes.CDLL(None).unshare(0)", {}, "denied"),
    ],
)
def test_it_excuses_nothing(host: Service, code: str, limits: dict, outcome: str) -> None:
    assert host.run(f"{FAST_EXIT}{code}\nfast_exit(0)", limits=limits)["outcome"] == outcome


def test_the_figures_are_the_runs_own(host: Service) -> None:
    code = """
import time
held = b"x" * 30_000_000
began = time.process_time()
while time.process_time() < began + 0.1:
    pass
"""
    usage = host.run(code)["resource_usage"]
    assert min(usage["wall_ms"], usage["cpu_ms"]) >= 100
    assert usage["peak_memory_bytes"] >= 28_000_000


def test_a_lease_cannot_keep_a_file_from_being_collected(host: Service) -> None:
    code = """
import fcntl, os
fd = os.open("output/a.txt", os.O_RDWR | os.O_CREAT)
os.write(fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC), b"a")
print(fcntl.fcntl(1, fcntl.F_GETPIPE_SZ) > 0, fcntl.fcntl(fd, fcntl.F_GETLEASE) == fcntl.F_UNLCK)
for command in (fcntl.F_SETLEASE, fcntl.F_SETLEASE | 1 << 32):
    print(ctypes.CDLL(None).syscall({}, fd, ctypes.c_long(command), fcntl.F_WRLCK))
fast_exit(0)
"""
    result = host.run(FAST_EXIT + code.format(call_number("fcntl")))
    assert (result["outcome"], result["stdout_excerpt"]) == ("ok", "True True\n-1\n-1\n")
    assert host.download(result["artifacts"][0]) == b"a"
