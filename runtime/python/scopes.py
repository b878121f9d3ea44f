"""A session's sets of variables, each with a working directory. See src/model/request.h."""

from __future__ import annotations

import builtins
import contextlib
import gc
import os
import sys
import types


class Scope:
    def __init__(self, folder: str) -> None:
        self.main = types.ModuleType("__main__")
        vars(self.main)["__builtins__"] = builtins
        self.folder = self.first_folder = folder


class Scopes:
    """Modules are shared by all. The session's own scope has no name."""

    def __init__(self, workspace: str) -> None:
        self.current = Scope(workspace)
        self.all = {"": self.current}
        self.name = ""
        sys.modules["__main__"], sys.path[0] = self.current.main, workspace

    def enter(self, order: str) -> None:
        name, living, folder = order.split(" ", 2) if order else ("", ",".join(self.all), "")
        forgotten = self.all.keys() - {"", *living.split(",")}
        for old in forgotten:
            vars(self.all.pop(old).main).clear()
        if forgotten:
            gc.collect()
        if name != self.name:
            self.change_to(name, folder)
        sys.path_importer_cache.pop(self.current.first_folder, None)  # it may have new modules

    def change_to(self, name: str, folder: str) -> None:
        scope = self.all.setdefault(name, Scope(folder))

        with contextlib.suppress(OSError):  # it has been removed
            self.current.folder = os.getcwd()
        os.chdir(scope.folder)
        with contextlib.suppress(ValueError):
            sys.path[sys.path.index(self.current.first_folder)] = scope.first_folder
        self.name, self.current, sys.modules["__main__"] = name, scope, scope.main
