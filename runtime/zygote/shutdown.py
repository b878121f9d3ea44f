"""Ends a forked program as CPython would, but spares it the freeing of every preloaded module.

That freeing is left out only where no program could tell: when nothing that the run made still
has a finalizer to run.
"""

from __future__ import annotations

import gc
import io
import os
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIGINT = 2

startup = sys.modules["_cloche"]
finalizers = startup.load("finalizers")

# A program that has made nothing else, and imported nothing, needs no closer look.
PLAIN_KINDS = frozenset(
    (dict, list, tuple, set, types.CellType, types.FunctionType, types.ModuleType)
)
FILE_KINDS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedReader, io.FileIO)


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


def flush_open_files(things: list[Any]) -> bool:
    """Does all that closing them would, unless there is anything else, or their order matters."""
    is_plain = finalizers["is_plain_file"]
    if not all(type(thing) in FILE_KINDS and is_plain(thing) for thing in things):
        return False
    if things and finalizers["warns_of_open_files"]():
        return False

    writers = [file for file in things if file.writable()]
    targets = [os.fstat(file.fileno())[1:3] for file in writers if type(file) is io.FileIO]
    if len(set(targets)) < len(targets) or any(file.fileno() <= 2 for file in writers):
        return False
    for file in writers:
        file.flush()
    return True


def can_skip_finalizing() -> bool:
    try:
        if not finalizers["find_finalizers"](witness):
            return True
        if len(sys._current_frames()) > 1:
            return False  # CPython first stops daemon threads, which may hold a file's lock
        if gc.isenabled():
            gc.collect()  # as CPython begins by doing
        return flush_open_files(finalizers["find_finalizers"](witness))
    except Exception:
        return False  # whatever is odd here, CPython knows best what to make of it
