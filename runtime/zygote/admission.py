"""Imports what a tenant's runs have asked a zygote for, and turns down what a run could notice.

Every script of this zygote names the first group of modules, so those may change things as they
would in the run. Only some runs have imported the second, and those must change nothing.

Standard modules, the first group's submodules and its declared dependencies may still change
private counters and flags, turn on a class's cache, and set up the modules that they bring.
An import can't be undone, so after a verdict the zygote ends, and Cloche starts another.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import importlib
import os
import re
import sys
from collections.abc import Iterator

import native
from namespaces import STANDARD_PACKAGES, Harm, package_of
from side_effects import Change, Watch

SOCKET_FD = 3

# Every fork pays for the second group, in time and in memory.
MAX_LEARNED_BYTES = 128 << 20


def verdict(kind: str, name: str, why: str) -> str:
    """For take_verdicts() in src/backend/local/pool_zygote.c."""
    return f";{kind} {name} {re.sub(r'[^ -:<-~]', ' ', why)[:100]};"


def private_bytes() -> int:
    with open("/proc/self/statm") as statm:
        _, resident, shared, *_ = map(int, statm.read().split())
    return (resident - shared) * os.sysconf("SC_PAGESIZE")


def list_companions() -> set[str]:
    """The packages that another says it may import."""
    names: set[str] = set()
    for folder in filter(os.path.isdir, sys.path[1:]):
        for entry in (name for name in os.listdir(folder) if name.endswith(".dist-info")):
            with contextlib.suppress(OSError), open(f"{folder}/{entry}/METADATA", "rb") as file:
                found = re.findall(rb"\nRequires-Dist: *([\w-]+)", file.read())
                names.update(name.decode().lower().replace("-", "_") for name in found)
    return names


@contextlib.contextmanager
def ending_with_socket() -> Iterator[None]:
    """SIGIO ends an import that hangs, as soon as Cloche has given up on it."""
    flags = fcntl.fcntl(SOCKET_FD, fcntl.F_GETFL)
    fcntl.fcntl(SOCKET_FD, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(SOCKET_FD, fcntl.F_SETFL, flags | os.O_ASYNC)
    try:
        yield
    finally:
        fcntl.fcntl(SOCKET_FD, fcntl.F_SETFL, flags)


def prints_at_exit() -> bool:
    """A fork runs the exit handlers, to see."""
    with open(native.create_memory_file(), "rb") as output:
        sys.stdout.flush()
        sys.stderr.flush()
        if (child := os.fork()) == 0:
            try:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                atexit._run_exitfuncs()
                sys.stdout.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        return os.fstat(output.fileno()).st_size > 0


def find_worst_change(name: str, watch: Watch) -> Change:
    handlers = atexit._ncallbacks()
    importlib.import_module(name)
    changes = watch.take_changes()
    if atexit._ncallbacks() != handlers and prints_at_exit():
        changes.append(Change(Harm.PATCH, "what is printed at exit"))
    return max(changes, default=Change(Harm.NONE, ""))


def list_verdicts(named: list[str], learned: list[str], watch: Watch) -> Iterator[str]:
    most_bytes, companions = 0, {*named, *STANDARD_PACKAGES}

    for name in (name for name in named + learned if name not in sys.modules):
        is_learned = name not in named
        if is_learned and not most_bytes:
            watch.start_over(with_data=True)
            most_bytes = private_bytes() + MAX_LEARNED_BYTES
            companions |= list_companions()
        try:
            harm, what = find_worst_change(name, watch)
        except BaseException as error:
            yield verdict("refused", name, f"it raises {type(error).__name__}: {error}")
            return

        if harm == Harm.PATCH:
            yield verdict("refused", name, f"it changes {what}")
            return
        if is_learned and harm > (Harm.SLIGHT if package_of(name) in companions else Harm.NONE):
            yield verdict("named-only", name, f"it changes {what}")
        elif is_learned and private_bytes() > most_bytes:
            yield verdict("named-only", name, "it is too large")
            return


def load(named: list[str], learned: list[str]) -> None:
    with ending_with_socket(), Watch() as watch:
        if verdicts := "".join(list_verdicts(named, learned, watch)):
            raise ImportError(verdicts)
