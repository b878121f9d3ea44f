"""A session's Python: runs each step in one namespace, as a notebook runs its cells.

src/sandbox/step.h describes what it says to init.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import ctypes
import importlib.util
import io
import linecache
import os
import struct
import sys
import traceback
import types
from collections.abc import Coroutine
from typing import Any, NoReturn

STAGE = "/.cloche/stage"
WORKSPACE = "/workspace"
BEGIN, PROCEED = b"B", b"P"
READY, DONE = 1, 2
HAS_AWAIT = 0x80  # CO_COROUTINE

startup = sys.modules["_cloche"]
display = startup.load("display")
fault = startup.load("fault")


def read_staged(name: str) -> bytes:
    with io.FileIO(f"{STAGE}/{name}") as file:
        return file.read()


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            if stream:
                stream.flush()


def remember(name: str, source: bytes) -> None:
    """With no time of change, linecache keeps an entry for good."""
    fault["SCRIPT"], fault["SOURCES"][name] = name, source
    with contextlib.suppress(SyntaxError, UnicodeDecodeError):  # compile() says so too
        text = importlib.util.decode_source(source)
        lines = [line + "\n" for line in text.split("\n")]
        linecache.cache[name] = (len(source), None, lines, name)


def split(name: str, source: bytes) -> list[types.CodeType]:
    """The statements, and then the final expression, unless a semicolon follows it."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree: Any = compile(source, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    parts = [(tree, "exec")]

    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        line = linecache.getline(name, last.end_lineno or 0).encode()
        if not line[last.end_col_offset :].lstrip().startswith(b";"):
            parts.append((ast.Expression(tree.body.pop().value), "eval"))
    return [compile(part, name, mode, flags, dont_inherit=True) for part, mode in parts]


def status_of(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return (request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def report(error: BaseException) -> None:
    """The traceback starts at the step, as that of a script starts at the script."""
    entry = error.__traceback__
    while entry and not entry.tb_frame.f_code.co_filename.startswith("<step "):
        entry = entry.tb_next
    error.with_traceback(entry or error.__traceback__)
    with contextlib.suppress(Exception):
        traceback.print_exception(type(error), error, entry, file=sys.stderr)
    startup.report_error(error)


class Kernel:
    def __init__(self, gate: int) -> None:
        self.gate = gate
        self.checkpoint = ctypes.PyDLL("/.cloche/cloche-zygote.so").cloche_checkpoint
        self.variables: dict[bytes, bytes] = {}
        self.loop: Any = None

        self.main = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(self.main)["__builtins__"] = builtins
        sys.path[0] = WORKSPACE
        os.set_inheritable(gate, False)
        display["install"]()

    def hear(self, word: bytes) -> None:
        while (heard := os.read(self.gate, 1)) != word:
            if not heard:
                os._exit(1)

    def say(self, kind: int, value: int) -> None:
        os.write(self.gate, struct.pack("ii", kind, value))

    def leave_checkpoint(self) -> int:
        """In a checkpoint that has taken over, this goes on to the next step, and leaves its own."""
        random = sys.modules.get("random")
        state = random.getstate() if random and hasattr(random, "getstate") else None

        self.hear(BEGIN)
        while (pid := int(self.checkpoint(self.gate))) < 0:
            if random and state:
                random.setstate(state)  # which a fork's child seeds anew
            if self.loop:
                self.loop._default_executor = None  # its threads are gone
            self.hear(BEGIN)
        return pid

    def take_surroundings(self) -> str:
        """Gives the step's name. A variable that code has changed stays so, until it is sent anew."""
        argv, variables = startup.read_command(read_staged("command"))
        number = variables.pop(b"CLOCHE_STEP").decode()
        sys.argv[:] = argv[1:]
        startup.take_variables(dict(variables.items() - self.variables.items()))
        self.variables.update(variables)

        stdin = os.open(f"{STAGE}/stdin", os.O_RDONLY)
        if stdin:
            os.dup2(stdin, 0)
            os.close(stdin)
        sys.stdin = open(0, encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
        sys.path_importer_cache.pop(WORKSPACE, None)  # other steps may have written modules
        return f"<step {number}>"

    def finish(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """One loop serves all steps, so a task may begin in one and be awaited in another."""
        asyncio = importlib.import_module("asyncio")

        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(coroutine)

    async def await_all(self, parts: list[types.CodeType]) -> Any:
        for code in parts:
            value = eval(code, vars(self.main))
            if code.co_flags & HAS_AWAIT:
                value = await value
        return value

    def evaluate(self, name: str) -> None:
        source = read_staged("script")

        remember(name, source)
        parts = split(name, source)
        if any(code.co_flags & HAS_AWAIT for code in parts):
            value = self.finish(self.await_all(parts))
        else:  # no loop is running, so the step may start its own
            for code in parts:
                value = eval(code, vars(self.main))
        if value is not None:
            vars(builtins)["_"] = value
            display["show_value"](value)

    def take_step(self) -> int:
        pid = os.getpid()
        is_ruined = False

        try:
            self.evaluate(self.take_surroundings())
            display["show_open_figures"]()
            status = 0
        except SystemExit as request:
            status = status_of(request)
        except BaseException as error:
            report(error)
            status, is_ruined = 1, isinstance(error, MemoryError)
        if status:
            with contextlib.suppress(Exception):
                display["show_open_figures"]()
        flush_streams()

        # Its death is what brings the checkpoint back. And a fork of the step's own ends here.
        if is_ruined or os.getpid() != pid:
            os._exit(status)
        return status

    def serve(self) -> NoReturn:
        while True:
            self.say(READY, self.leave_checkpoint())
            self.hear(PROCEED)
            self.say(DONE, self.take_step() << 8)
