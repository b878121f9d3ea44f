"""Runs as Python starts in a sandbox, cold or as a zygote, and then gets out of the way.

Cloche puts this folder first in PYTHONPATH. The program and its children don't see that, and the
installation's own sitecustomize still runs.
"""

import atexit
import io
import os
import sys

FOLDER = os.path.dirname(__file__)

# A zygote's child sets this again. Other forks don't speak for the run.
main_pid = os.getpid()
_fault: "dict[str, object]" = {}


def load_fault_reporter() -> None:
    """Not imported, since by now the program may have done anything to the import system."""
    if not _fault:
        with io.FileIO(FOLDER + "/fault.py") as source:
            exec(compile(source.read(), source.name, "exec"), _fault)


def _report_uncaught() -> None:
    error = getattr(sys, "last_value", None)
    if error is None or os.getpid() != main_pid:
        return
    try:
        os.closerange(0, 1)  # it may have died for want of descriptors
        load_fault_reporter()
        _fault["report"](error)  # type: ignore[operator]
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
atexit.register(_report_uncaught)  # the first, so it runs last
_step_aside()
