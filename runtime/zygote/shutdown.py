"""Ends a forked program as CPython would, but spares it the freeing of every preloaded module.

That freeing is left out only where no program could tell: when nothing that the run made still
has a finalizer to run, and no file is open for writing. Where only libraries' objects stand in the
way, the script's module alone is freed first. Python shuts down in full for a finalizer or a weak
reference's callback of the script's own, for native code that is not installed or was loaded with
ctypes, and for over a million objects.
"""

from __future__ import annotations

import fcntl
import gc
import os
import stat
import sys
import types

SIGINT = 2

startup = sys.modules["_cloche"]
finalizers = startup.load("finalizers")

# A program that has made nothing else, and imported nothing, needs no closer look.
PLAIN_KINDS = frozenset(
    (dict, list, tuple, set, types.CellType, types.FunctionType, types.ModuleType)
)


class Witness:
    """One is made before the program starts, and is older than any of the program's objects."""


witness = None


def begin() -> None:
    """Whatever is made from here on is the program's."""
    global witness
    witness = Witness()


def status_of(failed: bool, request: SystemExit | None) -> int:
    """The exit status, or minus the signal to die of."""
    if request is None:
        interrupted = failed and type(getattr(sys, "last_value", None)) is KeyboardInterrupt
        return -SIGINT if interrupted else int(failed)

    request.__traceback__ = request.__context__ = None  # its frames' variables die now
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return request.code & 0xFF if -sys.maxsize - 1 <= request.code <= sys.maxsize else 0xFF
    try:
        print(request.code, file=sys.stderr or sys.__stderr__)
    except Exception:
        pass
    return 1


def settle(failed: bool, request: SystemExit | None = None) -> int:
    """All that comes between the script's end and the exit handlers."""
    status = status_of(failed, request)
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    return status


def holds_open_output() -> bool:
    """Native objects have finalizers that can't be seen. What they leave undone needs a file."""
    for fd in map(int, os.listdir("/proc/self/fd")):
        try:
            mode = os.fstat(fd).st_mode
        except OSError:  # it was the listing's own
            continue
        if fd > 2 and stat.S_ISREG(mode) and fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE:
            return True
    return False


def has_other_streams() -> bool:
    return (sys.stdin, sys.stdout, sys.stderr) != (sys.__stdin__, sys.__stdout__, sys.__stderr__)


def free_main_module() -> None:
    """As CPython does, and with it all that only the script held."""
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    for name in ("__main__", "__mp_main__"):
        sys.modules.pop(name, None)
    gc.collect()


def can_skip_finalizing() -> bool:
    find_finalizers = finalizers["find_finalizers"]
    try:
        if not find_finalizers(witness) and not holds_open_output():
            return True
        if len(sys._current_frames()) > 1:
            return False  # CPython first stops daemon threads, which may hold a file's lock
        if gc.isenabled():
            gc.collect()  # as CPython begins by doing

        # The program's own code could tell that the interpreter is still whole.
        if not all(map(finalizers["is_librarys"], find_finalizers(witness))):
            return False
        if finalizers["warns_of_open_files"]() or has_other_streams():
            return False
        free_main_module()
        return not find_finalizers(witness) and not holds_open_output()
    except Exception:
        return False  # whatever is odd here, CPython knows best what to make of it
