"""Tells whether anything that a program has made could notice not being freed as Python ends.

A cold program loads this as it ends, so it imports only what every Python has imported by then.
"""

import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

GENERATOR = type(_ for _ in ())
FILE_MODULES = ("_io", "bz2", "gzip", "lzma")

# Those whose weak references call back only to tidy what is their own.
BOOKKEEPING_MODULES = frozenset(
    """
    _frozen_importlib _weakref _weakrefset concurrent importlib logging multiprocessing weakref
    """.split()  # noqa: SIM905
)

# Modules and packages whose native objects, as they are freed, only give back what an exit does.
INERT_MODULES = frozenset(
    """
    _ast _asyncio _bisect _blake2 _bz2 _collections _contextvars _csv _datetime _decimal
    _elementtree _functools _hashlib _heapq _json _locale _lzma _multibytecodec _opcode _operator
    _pickle _posixsubprocess _queue _random _sha2 _sha512 _socket _sre _ssl _statistics _string
    _struct _tokenize _typing _uuid _zoneinfo array binascii cmath errno fcntl grp itertools math
    pwd pyexpat resource select termios typing unicodedata zlib
    PIL charset_normalizer contourpy fontTools kiwisolver lxml matplotlib numpy pandas scipy sklearn
    yaml
    """.split()  # noqa: SIM905
)


def is_closed_database(connection: "Any") -> bool:
    try:
        return bool(connection.total_changes < 0)
    except sys.modules["sqlite3"].ProgrammingError:
        return True


# Whether an object of one of the standard library's classes has no more use for its finalizer.
SPENT: "dict[str, Callable[[Any], bool]]" = {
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
    database = getattr(sys.modules.get("_sqlite3"), "Connection", ())
    library = getattr(sys.modules.get("ctypes"), "CDLL", ())
    return hasattr(kind, "__del__") or kind is ref or issubclass(kind, (database, library))


def is_spent(thing: "Any") -> bool:
    """Whether an object that has a finalizer has no more use for it."""
    kind = type(thing)
    if kind is ref:
        package = (getattr(thing.__callback__, "__module__", None) or "_weakref").partition(".")[0]
        return package in BOOKKEEPING_MODULES or package in INERT_MODULES
    if kind is GENERATOR:
        may_catch = getattr(thing.gi_code, "co_exceptiontable", True) or thing.gi_yieldfrom
        return thing.gi_frame is None or not may_catch
    if name_of(kind) in SPENT:
        return SPENT[name_of(kind)](thing)
    return kind.__module__ in FILE_MODULES and bool(getattr(thing, "closed", False))


def find_finalizers(made: "list[Any]", witness: object) -> "list[Any]":
    """The witness is older than the program. Unless it is in `made`, that is not all of them."""
    kinds = set(map(type, made))
    if type(witness) not in kinds:
        return [witness]

    kinds = set(filter(has_finalizer, kinds))
    return (
        [thing for thing in made if type(thing) in kinds and not is_spent(thing)] if kinds else []
    )


def is_inert(name: str, module: object) -> bool:
    if name == "_sqlite3":
        return sys.version_info >= (3, 10)  # from then on, the collector knows of connections
    names = object.__getattribute__(module, "__dict__")  # vars() would wake a lazy module
    origin = str(getattr(names.get("__spec__"), "origin", None))
    is_native = origin == "built-in" or origin.endswith(".so")
    return not is_native or name.partition(".")[0] in INERT_MODULES


def has_new_native_modules(preloaded: int) -> bool:
    """Their objects may do work as they are freed, and their libraries may at exit()."""
    newest = zip(range(preloaded, len(sys.modules)), reversed(sys.modules.items()))
    return not all(is_inert(*item) for _, item in newest)
