"""allowed_modules: refuses the program's own imports of anything else, and not its libraries'.

It is a convenience that catches a mistake early. Code that means to can get around it.
"""

import builtins
import importlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

in_slot = globals()["in_slot"]  # from sitecustomize.load()

ALWAYS_ALLOWED = {"builtins", "__future__"}


def is_the_programs(frame: "FrameType | None") -> bool:
    while frame and frame.f_code.co_filename == "<string>":  # exec() is whoever called it
        frame = frame.f_back
    own_names = ("/workspace/", in_slot("/workspace/"), "<step ")
    return frame is not None and frame.f_code.co_filename.startswith(own_names)


def is_written_in(caller: "FrameType", args: "tuple[Any, ...]") -> bool:
    """Not a relative import, nor one by C code, which has no frame and an empty fromlist."""
    fromlist, level = args[2:] if len(args) == 4 else (None, 0)
    return not level and (fromlist not in ([], ()) or "__import__" in caller.f_code.co_names)


def has_tools() -> bool:
    return "caller_tools" in sys.modules["_cloche"]._loaded


def guarded(plain: "Callable[..., object]", allowed: "set[str]") -> "Callable[..., object]":
    def guard(name: str, *args: object, **options: object) -> object:
        caller = sys._getframe().f_back  # none while the script is being compiled
        judged = caller and is_the_programs(caller) and is_written_in(caller, args)
        is_allowed = name.partition(".")[0] in allowed or (name == "tools" and has_tools())
        if judged and name[:1] != "." and not is_allowed:
            try:
                raise ImportError(f"Module not allowed: {name}")
            except ImportError as error:
                error.__traceback__ = None  # it is to end at the program's own line
                raise
        return plain(name, *args, **options)

    return guard


def restrict(names: "list[str]") -> None:
    allowed = ALWAYS_ALLOWED | {name.partition(".")[0] for name in names}
    vars(builtins)["__import__"] = guarded(builtins.__import__, allowed)
    vars(importlib)["import_module"] = guarded(importlib.import_module, allowed)
