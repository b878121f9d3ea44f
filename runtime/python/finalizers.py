"""Tells whether anything that a warm program has made could notice not being freed as it ends."""

import gc
import sys
from _weakref import CallableProxyType, ProxyType, ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

GENERATOR = type(_ for _ in ())
MODULE = type(sys)
PROXIES = (ProxyType, CallableProxyType)
FILE_MODULES = ("_io", "bz2", "gzip", "lzma")

# Those whose weak references call back only to tidy what is their own.
BOOKKEEPING_MODULES = frozenset(
    """
    _frozen_importlib _weakref _weakrefset concurrent importlib logging multiprocessing weakref
    matplotlib pandas
    """.split()  # noqa: SIM905
)

# Modules and packages whose native objects, as they are freed, only give back what an exit does.
INERT_MODULES = frozenset(
    """
    _abc _ast _asyncio _bisect _blake2 _bz2 _codecs _collections _contextvars _csv _datetime
    _decimal _elementtree _functools _hashlib _heapq _imp _io _json _locale _lzma _multibytecodec
    _opcode _operator _pickle _posixsubprocess _queue _random _sha2 _sha512 _signal _socket _sre
    _ssl _stat _statistics _string _struct _thread _tokenize _types _typing _uuid _warnings _weakref
    _zoneinfo array atexit binascii builtins cmath errno fcntl gc grp itertools marshal math posix
    pwd pyexpat resource select sys termios time typing unicodedata zlib
    PIL charset_normalizer contourpy fontTools kiwisolver lxml matplotlib numpy pandas scipy sklearn
    yaml
    """.split()  # noqa: SIM905
)


def is_plain_file(file: object) -> bool:
    """Closing it runs none of the program's code."""
    return type(file).__module__ == "_io" and not any(map(callable, vars(file).values()))


def is_closed_database(connection: "Any") -> bool:
    try:
        return bool(connection.total_changes < 0)
    except sys.modules["sqlite3"].ProgrammingError:
        return True


# Whether an object of one of the standard library's classes has no more use for its finalizer.
SPENT: "dict[str, Callable[[Any], bool]]" = {
    "_io.BytesIO": is_plain_file,
    "_io.StringIO": is_plain_file,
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


def has_del(kind: type) -> bool:
    return any("__del__" in vars(base) for base in kind.__mro__)  # hasattr() asks the metaclass


def has_finalizer(kind: type) -> bool:
    """Or a callback; or as a module, perhaps objects that work unseen as they are freed."""
    database = getattr(sys.modules.get("_sqlite3"), "Connection", ())
    library = getattr(sys.modules.get("ctypes"), "CDLL", ())
    return issubclass(kind, (ref, PROXIES, MODULE, database, library)) or has_del(kind)


def is_inert(module: object) -> bool:
    spec = object.__getattribute__(module, "__dict__").get("__spec__")  # or a lazy one would wake
    origin = str(getattr(spec, "origin", None))
    if origin != "built-in" and not origin.endswith(".so"):
        return True
    if spec.name == "_sqlite3":
        return sys.version_info >= (3, 10)  # from then on, the collector knows of connections
    return spec.name.partition(".")[0] in INERT_MODULES


def is_bookkeeping(callback: "Any") -> bool:
    if callback is None:
        return True
    module = getattr(callback, "__module__", None)
    if module is None:
        return type(callback) is type(len)  # as are those that native code sets
    if module == "weakref" and getattr(callback, "__qualname__", "").startswith("WeakMethod."):
        wrapped = callback.__closure__[callback.__code__.co_freevars.index("callback")]
        return is_bookkeeping(wrapped.cell_contents)
    if name_of(type(callback)) == "functools.partial":
        return is_bookkeeping(callback.func)
    return module.partition(".")[0] in BOOKKEEPING_MODULES


def is_spent(thing: "Any") -> bool:
    """Whether an object that has a finalizer has no more use for it."""
    kind = type(thing)
    if issubclass(kind, ref):
        return (kind is ref or not has_del(kind)) and is_bookkeeping(thing.__callback__)
    if kind in PROXIES:
        return not gc.get_referents(thing)  # which would be its callback
    if issubclass(kind, MODULE):
        return (kind is MODULE or not has_del(kind)) and is_inert(thing)
    if kind is GENERATOR:
        may_catch = getattr(thing.gi_code, "co_exceptiontable", True) or thing.gi_yieldfrom
        return thing.gi_frame is None or not may_catch
    if name_of(kind) in SPENT:
        return SPENT[name_of(kind)](thing)
    return kind.__module__ in FILE_MODULES and bool(getattr(thing, "closed", False))


def find_finalizers(witness: object) -> "list[Any]":
    """Among the objects that are not frozen. The witness is older than any of the program's."""
    made = gc.get_objects()
    kinds = set(map(type, made))
    if type(witness) not in kinds:
        return [witness]  # the program has frozen some of its own

    kinds = set(filter(has_finalizer, kinds))
    return [thing for thing in made if type(thing) in kinds and not is_spent(thing)]


def warns_of_open_files() -> bool:
    if "warnings" not in sys.modules:
        return False
    for action, message, category, module, line in sys.modules["warnings"].filters:
        if issubclass(ResourceWarning, category) and not (
            action == "ignore" and (message or module or line)
        ):
            return bool(action != "ignore")
    return True
