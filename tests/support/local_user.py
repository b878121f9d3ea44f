"""Connections that belong to another user of the host. A socket is its maker's, whoever uses it."""

from __future__ import annotations

import ctypes
import errno
import http.client
import os
import socket
import sys

from harness import TIMEOUT_SECONDS, Service

NETLINK_SOCK_DIAG = 4


def socket_of(uid: int, family: int = socket.AF_INET) -> socket.socket:
    """The kernel goes by the file-system id, which is each thread's own."""
    libc = ctypes.CDLL(None)
    before = libc.setfsuid(uid)
    try:
        made = socket.socket(family)
    finally:
        libc.setfsuid(before)
    assert os.fstat(made.fileno()).st_uid == uid
    made.settimeout(TIMEOUT_SECONDS)
    return made


class LocalUser(Service):
    """A running service, as one user calls it."""

    def __init__(self, service: Service, uid: int, address: str = "127.0.0.1") -> None:
        vars(self).update(vars(service), uid=uid, address=address)

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("localhost", self.port)
        family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
        connection.sock = socket_of(self.uid, family)
        connection.sock.connect((self.address, self.port))
        return connection


def refuse_sock_diag() -> None:
    from container import Comparison, check, seccomp

    allow, fail = 0x7FFF0000, 0x50000
    context = ctypes.c_void_p(seccomp.seccomp_init(allow))
    when = (Comparison * 2)(
        Comparison(0, Comparison.MASKED_EQUAL, 0xFFFFFFFF, socket.AF_NETLINK),
        Comparison(2, Comparison.MASKED_EQUAL, 0xFFFFFFFF, NETLINK_SOCK_DIAG),
    )
    number = seccomp.seccomp_syscall_resolve_name(b"socket")
    check(seccomp.seccomp_rule_add_array(context, fail | errno.EPROTONOSUPPORT, number, 2, when))
    check(seccomp.seccomp_load(context))


# As a prefix, it stands for a kernel that has no sock_diag.
if __name__ == "__main__":
    refuse_sock_diag()
    os.execv(sys.argv[1], sys.argv[1:])
