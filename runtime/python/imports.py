"""allowed_modules: refuses the program's own imports of anything else, and not its libraries'.

It is a convenience that catches a mistake early. Code that means to can get around it.
"""

import builtins
import importlib
import sys

ALWAYS_ALLOWED = {"builtins", "__future__"}


def restrict(names: "list[str]") -> None:
    allowed = ALWAYS_ALLOWED | {name.partition(".")[0] for name in names}
    plain_import, plain_import_module = builtins.__import__, importlib.import_module

    def check(name: str) -> None:
        caller = sys._getframe(2)
        is_programs = caller.f_globals.get("__name__") == "__main__"
        if not is_programs and not caller.f_code.co_filename.startswith("/workspace/"):
            return
        if not name.startswith(".") and name.partition(".")[0] not in allowed:
            raise ImportError(f"Module not allowed: {name}")

    def checked_import(name: str, *args: object, **options: object) -> object:
        fromlist, level = args[2:] if len(args) == 4 else (None, 0)

        # C code imports from within its caller's frame, and alone passes an empty fromlist.
        if not level and fromlist not in ([], ()):
            check(name)
        return plain_import(name, *args, **options)  # type: ignore[arg-type]

    def checked_import_module(name: str, package: "str | None" = None) -> object:
        check(name)
        return plain_import_module(name, package)

    vars(builtins)["__import__"] = checked_import
    vars(importlib)["import_module"] = checked_import_module
