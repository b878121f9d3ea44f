"""A handled signal does to a socket call what it would outside, though the filter holds it."""

import signal

import pytest

from harness import Service

STORM = """
import ctypes, errno, os, signal, socket
libc = ctypes.CDLL(None, use_errno=True)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
faults = 0
%s
signal.setitimer(signal.ITIMER_REAL, 0)
print(faults)
"""

CONNECTIONS = """
server = socket.socket(socket.%s)
server.bind(%r)
server.listen()
for _ in range(1000):
    with socket.socket(server.family) as client:
        client.settimeout(%r)
        client.connect(server.getsockname())
        try:
            client.getpeername()
            server.accept()[0].close()
        except OSError:
            faults += 1
"""

# Through the C library, since Python itself tries a send again.
SENDS = """
ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
byte = ctypes.c_char(b"x")
piece = (ctypes.c_size_t * 2)(ctypes.addressof(byte), 1)
header = (ctypes.c_size_t * 8)(0, 0, ctypes.addressof(piece), 1)
for _ in range(500):
    for sent in (
        libc.sendto(ours.fileno(), b"x", ctypes.c_size_t(1), 0, header, 0),
        libc.sendmsg(ours.fileno(), header, 0),
        libc.sendmmsg(ours.fileno(), header, 1, 0),
    ):
        faults += sent != 1 or theirs.recv(9) != b"x"
faults += libc.recv(theirs.fileno(), header, ctypes.c_size_t(1), socket.MSG_DONTWAIT) != -1
"""

SOCKETS = "for _ in range(1000): socket.socket().close()"

CALLS = {
    "connect": CONNECTIONS % ("AF_UNIX", "/tmp/server", None),
    "connect with a timeout": CONNECTIONS % ("AF_UNIX", "/tmp/server", 30),
    "send": SENDS,
    "socket": SOCKETS,
}

BLOCKED = """
import signal, socket
def give_up(*_):
    signal.signal(signal.SIGALRM, lambda *_: None)
    raise TimeoutError
signal.signal(signal.SIGALRM, give_up)
%s
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    while True:
        %s
except TimeoutError:
    signal.setitimer(signal.ITIMER_REAL, 0)
    print("interrupted")
"""


def printed(service: Service, code: str, **fields: object) -> str:
    result = service.run(code, **fields)
    assert result["outcome"] == "ok", result
    return result["stdout_excerpt"]


@pytest.mark.parametrize("call", CALLS)
def test_a_signal_fails_no_call_that_need_not_wait(host: Service, call: str) -> None:
    assert printed(host, STORM % CALLS[call]) == "0\n"


@pytest.mark.parametrize("timeout", [None, 30])
def test_nor_a_connection_over_loopback(service: Service, timeout: int | None) -> None:
    assert printed(service, STORM % (CONNECTIONS % ("AF_INET", ("127.0.0.1", 0), timeout))) == "0\n"


def test_nor_one_of_a_child_with_no_variables(warm: Service) -> None:
    code = f"env -i /usr/bin/python3 - <<'END'{STORM % CALLS['connect']}END"
    assert printed(warm, code, language="bash") == "0\n"


def test_a_send_that_waits_is_still_interrupted(host: Service) -> None:
    code = BLOCKED % ("ours, theirs = socket.socketpair()", "ours.sendmsg([bytes(1 << 20)])")
    assert printed(host, code) == "interrupted\n"


def test_a_connection_that_waits_is_still_interrupted(warm: Service) -> None:
    setup = "server, held = socket.create_server(('127.0.0.1', 0), backlog=0), []"
    call = "held.append(socket.create_connection(server.getsockname()))"
    assert printed(warm, BLOCKED % (setup, call)) == "interrupted\n"


def test_a_program_inherits_no_ignored_signal(host: Service) -> None:
    code = "print(*(line.split()[1] for line in open('/proc/self/status') if 'SigIgn' in line))"
    pythons_own = 1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1
    assert int(printed(host, code), 16) == pythons_own
