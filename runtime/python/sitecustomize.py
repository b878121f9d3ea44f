"""Runs as Python starts in a sandbox, cold or as a zygote, and then gets out of the way.

Cloche puts this folder first in PYTHONPATH. The program and its children don't see that, and the
installation's own sitecustomize still runs.
"""

import atexit
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
FAULT_PIPE = "/.cloche/stage/fault"

# A zygote's child sets this again. Other forks don't speak for the run.
main_pid = os.getpid()
_loaded: "dict[str, dict[str, Any]]" = {}


def load(name: str) -> "dict[str, Any]":
    """Another shim. It is not imported, since the program may have done anything to imports."""
    if name not in _loaded:
        shim: "dict[str, Any]" = {"__name__": "_cloche_" + name}  # noqa: UP037
        with io.FileIO(f"{FOLDER}/{name}.py") as source:
            exec(compile(source.read(), source.name, "exec"), shim)
        _loaded[name] = shim
    return _loaded[name]


def restrict_imports() -> None:
    if names := os.environ.pop("CLOCHE_ALLOWED_MODULES", None):
        load("imports")["restrict"](names.split(","))


class _ChartFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "Any":
        if name in ("matplotlib.font_manager", "matplotlib.pyplot"):
            return load("charts")["find_spec"](name, path)
        return None


def _report_ending() -> None:
    """src/run/fault.h describes the fields."""
    error = getattr(sys, "last_value", None)
    if os.getpid() != main_pid:
        return
    try:
        os.closerange(0, 1)  # it may have died for want of descriptors
        fields = [""] * 6 if error is None else load("fault")["describe"](error)
        record = "".join(field[:2000].replace("\0", " ") + "\0" for field in fields)
        os.write(os.open(FAULT_PIPE, os.O_WRONLY | os.O_NONBLOCK), record.encode(errors="replace"))
    except Exception:  # the traceback is on stderr, and nothing may be added to it
        pass


def _step_aside() -> None:
    sys.path.remove(FOLDER)
    sys.path_importer_cache.pop(FOLDER, None)
    _, given, callers_own = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    if given:
        os.environ["PYTHONPATH"] = callers_own

    this = sys.modules["_cloche"] = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)
sys.meta_path.insert(0, _ChartFinder)
atexit.register(_report_ending)  # the first, so it runs last
_step_aside()
restrict_imports()
