"""Runs a command as a container engine would by default: root, but with no way to a namespace.

Usage: container.py [--least] [--unshare] [--without NAME]... COMMAND...

It has Docker's capabilities, a filter that refuses what Docker's does, and read-only cgroups.
`--least` leaves only the capabilities that Cloche asks for, and sets no_new_privs, as a strict
Kubernetes manifest does. `--without` takes one more capability or system call away.
`--unshare` lets that one call through, which like Podman gives some namespaces but no sandbox.

Unlike a container, it shares the host's processes and network, so a run has more to reach for.
"""

import argparse
import ctypes
import errno
import os
import socket
from pathlib import Path

LEAST = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
}
USUAL = {
    **LEAST,
    "FSETID": 4,
    "NET_BIND_SERVICE": 10,
    "NET_RAW": 13,
    "SYS_CHROOT": 18,
    "MKNOD": 27,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}

REFUSED = """
    acct add_key bpf clock_settime delete_module fanotify_init finit_module fsconfig fsmount fsopen
    fspick get_mempolicy init_module io_uring_enter io_uring_register io_uring_setup ioperm iopl
    kcmp kexec_file_load kexec_load keyctl lookup_dcookie mbind migrate_pages mount mount_setattr
    move_mount move_pages open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root
    process_madvise quotactl reboot request_key set_mempolicy setdomainname sethostname setns
    settimeofday swapoff swapon syslog umount2 unshare userfaultfd vhangup
"""
NEW_MOUNTS = 0x20000
NEW_NAMESPACES = (NEW_MOUNTS, *(1 << bit for bit in range(25, 31)))

libc = ctypes.CDLL(None, use_errno=True)
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p


class Comparison(ctypes.Structure):
    MASKED_EQUAL = 7
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def check(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def prctl(*arguments: int) -> int:
    return libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0, 0)[:5]))


def make_cgroups_read_only() -> None:
    read_only, remount, bind, recursive, private = 1, 32, 4096, 1 << 14, 1 << 18
    check(libc.unshare(NEW_MOUNTS))
    check(libc.mount(None, b"/", None, ctypes.c_ulong(recursive | private), None))
    for _, point, kind, *_ in map(bytes.split, Path("/proc/mounts").read_bytes().splitlines()):
        if kind in (b"cgroup", b"cgroup2"):
            check(libc.mount(None, point, None, ctypes.c_ulong(remount | bind | read_only), None))


def load_filter(refused: set[str]) -> None:
    allow, fail, sets_no_new_privs = 0x7FFF0000, 0x50000, 3
    context = ctypes.c_void_p(seccomp.seccomp_init(allow))

    def refuse(name: str, code: int, mask: int = 0, value: int = 0) -> None:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        when = ctypes.byref(Comparison(0, Comparison.MASKED_EQUAL, mask, value))
        check(seccomp.seccomp_rule_add_array(context, fail | code, number, bool(mask), when))

    for name in refused:
        refuse(name, errno.EPERM)
    for flag in NEW_NAMESPACES:
        refuse("clone", errno.EPERM, flag, flag)
    refuse("clone3", errno.ENOSYS)
    refuse("socket", errno.EPERM, 0xFFFFFFFF, socket.AF_VSOCK)
    check(seccomp.seccomp_attr_set(context, sets_no_new_privs, 0))
    check(seccomp.seccomp_load(context))


def keep_capabilities(kept: set[int]) -> None:
    read_bound, drop_bound, version = 23, 24, 0x20080522
    for number in range(64):
        if number not in kept and prctl(read_bound, number) > 0:
            check(prctl(drop_bound, number))
    bits = sum(1 << number for number in kept)
    check(libc.capset((ctypes.c_uint32 * 2)(version, 0), (ctypes.c_uint32 * 6)(bits, bits)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--least", action="store_true")
    parser.add_argument("--unshare", action="store_true")
    parser.add_argument("--without", action="append", default=[])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    capabilities = LEAST if args.least else USUAL
    set_no_new_privs = 38

    make_cgroups_read_only()
    refused = {*REFUSED.split(), *args.without} - USUAL.keys()
    load_filter(refused - {"unshare"} if args.unshare else refused)
    keep_capabilities({bit for name, bit in capabilities.items() if name not in args.without})
    check(prctl(set_no_new_privs, 1) if args.least else 0)
    os.execvp(args.command[0], args.command)


if __name__ == "__main__":
    main()
