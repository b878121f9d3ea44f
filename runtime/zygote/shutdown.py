"""Ends a forked program as CPython would, but spares it the freeing of every preloaded module.

That freeing is left out only where no program could tell: when nothing that the run made still
has a finalizer to run.
"""

from __future__ import annotations

import ctypes
import gc
import io
import itertools
import os
import sys
import types
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SIGINT = 2


class Witness:
    """One is made before the program starts, so it is frozen if any of the program's objects is."""


# A program that has made nothing else, and imported nothing, needs no closer look.
PLAIN_KINDS = frozenset(
    (dict, list, tuple, set, types.CellType, types.FunctionType, types.ModuleType)
)
FILE_KINDS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedReader, io.FileIO)
FILE_MODULES = ("_io", "bz2", "gzip", "lzma")

# Modules and packages whose native objects, as they are freed, only give back what an exit does.
INERT_MODULES = frozenset(
    """
    _ast _asyncio _bisect _blake2 _bz2 _contextvars _csv _datetime _decimal _elementtree _hashlib
    _heapq _json _locale _lzma _multibytecodec _opcode _pickle _posixsubprocess _queue _random _sha2
    _sha512 _socket _sre _ssl _statistics _string _struct _tokenize _typing _uuid _zoneinfo array
    binascii cmath errno fcntl grp math pwd pyexpat resource select termios typing unicodedata zlib
    PIL charset_normalizer contourpy fontTools kiwisolver lxml matplotlib numpy pandas scipy sklearn
    yaml
    """.split()  # noqa: SIM905
)

witness = None
preloaded = 0


def begin() -> None:
    """Whatever is made or imported from here on is the program's."""
    global witness, preloaded
    witness, preloaded = Witness(), len(sys.modules)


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


def is_closed_database(connection: Any) -> bool:
    try:
        return bool(connection.total_changes < 0)
    except sys.modules["sqlite3"].ProgrammingError:
        return True


# Whether an object of one of the standard library's classes has no more use for its finalizer.
SPENT: dict[str, Callable[[Any], bool]] = {
    "_io.BytesIO": lambda _: True,
    "_io.StringIO": lambda _: True,
    "sqlite3.Connection": is_closed_database,
    "subprocess.Popen": lambda process: process.returncode is not None,
    "tempfile._TemporaryFileCloser": lambda closer: (
        closer.close_called and getattr(closer, "cleanup_called", True)
    ),
    "zipfile.ZipExtFile": lambda _: True,
    "zipfile.ZipFile": lambda archive: archive.fp is None or archive.mode == "r",
}


def name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def has_finalizer(kind: type) -> bool:
    database = getattr(sys.modules.get("_sqlite3"), "Connection", ctypes.CDLL)
    return hasattr(kind, "__del__") or kind is ref or issubclass(kind, (ctypes.CDLL, database))


def is_spent(thing: Any) -> bool:
    """Whether an object that has a finalizer has no more use for it."""
    kind = type(thing)
    if kind is ref:
        return getattr(thing.__callback__, "__module__", None) != "__main__"
    if kind is types.GeneratorType:
        may_catch = getattr(thing.gi_code, "co_exceptiontable", True) or thing.gi_yieldfrom
        return thing.gi_frame is None or not may_catch
    if name_of(kind) in SPENT:
        return SPENT[name_of(kind)](thing)
    return kind.__module__ in FILE_MODULES and bool(getattr(thing, "closed", False))


def find_finalizers() -> list[Any]:
    made = gc.get_objects()  # the zygote's own are frozen, and not among them
    kinds = set(map(type, made))
    if Witness not in kinds:
        return [witness]  # the program has frozen some of its own

    kinds = set(filter(has_finalizer, kinds))
    return (
        [thing for thing in made if type(thing) in kinds and not is_spent(thing)] if kinds else []
    )


def warns_of_open_files() -> bool:
    if "warnings" not in sys.modules:
        return False
    for action, message, category, module, line in sys.modules["warnings"].filters:
        if issubclass(ResourceWarning, category) and not (
            action == "ignore" and (message or module or line)
        ):
            return bool(action != "ignore")
    return True


def flush_open_files(things: list[Any]) -> bool:
    """Does all that closing them would, unless there is anything else, or their order matters."""
    if any(type(thing) not in FILE_KINDS for thing in things):
        return False
    if things and warns_of_open_files():
        return False

    writers = [file for file in things if file.writable()]
    targets = [os.fstat(file.fileno())[1:3] for file in writers if type(file) is io.FileIO]
    if len(set(targets)) < len(targets) or any(file.fileno() <= 2 for file in writers):
        return False
    for file in writers:
        file.flush()
    return True


def is_inert(name: str, module: object) -> bool:
    if name == "_sqlite3":
        return sys.version_info >= (3, 10)  # from then on, the collector knows of connections
    origin = str(getattr(vars(module).get("__spec__"), "origin", None))
    is_native = origin == "built-in" or origin.endswith(".so")
    return not is_native or name.partition(".")[0] in INERT_MODULES


def has_new_native_modules() -> bool:
    """Their objects may do work as they are freed, and their libraries may at exit()."""
    newest = itertools.islice(reversed(sys.modules.items()), max(len(sys.modules) - preloaded, 0))
    return not all(itertools.starmap(is_inert, newest))


def can_skip_finalizing() -> bool:
    try:
        if has_new_native_modules():
            return False
        if not find_finalizers():
            return True
        if len(sys._current_frames()) > 1:
            return False  # CPython first stops daemon threads, which may hold a file's lock
        if gc.isenabled():
            gc.collect()  # as CPython begins by doing
        return flush_open_files(find_finalizers())
    except Exception:
        return False  # whatever is odd here, CPython knows best what to make of it
