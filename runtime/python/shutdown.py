"""Ends a forked program as CPython would, but spares it the freeing of every preloaded module.

That freeing is left out only where no program could tell: when nothing that the run made still
has a finalizer to run.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import itertools
import signal
import sys
import types
import weakref


class Witness:
    """One is made before the program starts, so it is frozen if any of the program's objects is."""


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
        return -signal.SIGINT if interrupted else int(failed)

    request.__traceback__ = request.__context__ = None  # its frames' variables die now
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return request.code & 0xFF if -sys.maxsize - 1 <= request.code <= sys.maxsize else 0xFF
    with contextlib.suppress(Exception):
        print(request.code, file=sys.stderr or sys.__stderr__)
    return 1


def settle(failed: bool, request: SystemExit | None = None) -> int:
    """All that comes between the script's end and the exit handlers."""
    status = status_of(failed, request)
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    return status


def is_spent(thing: object) -> bool:
    """Whether an object that has a finalizer has no more use for it."""
    if isinstance(thing, types.GeneratorType):
        return thing.gi_frame is None
    if type(thing) is weakref.ref:
        return getattr(thing.__callback__, "__module__", None) != "__main__"
    return type(thing).__module__ == "_io" and bool(getattr(thing, "closed", False))


def has_pending_finalizers() -> bool:
    made = gc.get_objects()  # the zygote's own are frozen, and not among them
    kinds = set(map(type, made))
    if Witness not in kinds:
        return True  # the program has frozen some of its own

    kinds = {
        kind
        for kind in kinds
        if hasattr(kind, "__del__") or kind is weakref.ref or issubclass(kind, ctypes.CDLL)
    }
    return bool(kinds) and not all(is_spent(thing) for thing in made if type(thing) in kinds)


def has_new_native_modules() -> bool:
    """Their objects may do work as they are freed, and their libraries may at exit()."""
    newest = itertools.islice(reversed(sys.modules.values()), max(len(sys.modules) - preloaded, 0))
    return not all(str(vars(module).get("__file__")).endswith(".py") for module in newest)


def can_skip_finalizing() -> bool:
    try:
        if has_new_native_modules() or has_pending_finalizers():
            return False
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            stream.flush()  # type: ignore[union-attr]
    except Exception:
        return False  # whatever is odd here, CPython knows best what to make of it
    return True


def needs_finalizing() -> bool:
    if can_skip_finalizing():
        return False
    gc.unfreeze()
    return True
