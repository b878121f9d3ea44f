"""Runs as Python starts in a sandbox, cold or as a zygote, and then gets out of the way.

Cloche puts this folder first in PYTHONPATH. The program doesn't see that, unless it may draw: its
children then get the help with charts too. The installation's own sitecustomize still runs.
"""

import atexit
import builtins
import io
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
OWN = os.path.dirname(FOLDER)
PACKAGES = "/.cloche/stage/packages/python"
SECOND_EXEC_PIPE_FD = 3  # see confine.h
MORE_NESTED_CALLS = 4_000_000
IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "_cloche")
ADJUSTMENTS = {
    "IPython": ("ipython", "adjust_package"),
    "IPython.core.display": ("ipython", "adjust_display"),
    "IPython.display": ("ipython", "adjust_display"),
    "matplotlib._mathtext": ("fonts", "adjust_mathtext"),
    "matplotlib.font_manager": ("fonts", "adjust_font_manager"),
    "matplotlib.pyplot": ("figures", "adjust_pyplot"),
    "plotly.io": ("display", "adjust_plotly"),
    "reportlab.pdfbase.ttfonts": ("fonts", "adjust_ttfonts"),
    "reportlab.pdfgen.textobject": ("fonts", "adjust_pdf_text"),
}

# The program's forks don't speak for the run.
_main_pid = os.getpid()
_loaded: "dict[str, dict[str, Any]]" = {}
import_listeners: "list[Any]" = []  # each gets the name of a module that is looked for
_print_doc = b""  # of the print() that has replaced the first, if one has
_first_builtins = dict(vars(builtins))  # the program may do anything to the real ones
_SourceLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader  # which finds bytecode


def find_slot_root() -> str:
    """Without namespaces, this comes before each of the run's paths. See src/sandbox/layout.h."""
    return "" if OWN == "/.cloche" else f"{os.path.dirname(OWN)}/{os.getuid()}"


slot_root = find_slot_root()


def in_slot(path: str) -> str:
    return slot_root + path


def load(name: str) -> "dict[str, Any]":
    """Another shim. It is not imported, since the program may have done anything to imports."""
    if name not in _loaded:
        shim: "dict[str, Any]" = {"__name__": "_cloche_" + name}  # noqa: UP037
        shim["__builtins__"] = _first_builtins
        shim.update(OWN=OWN, in_slot=in_slot)
        exec(_SourceLoader(name, f"{FOLDER}/{name}.py").get_code(name), shim)
        _loaded[name] = shim
    return _loaded[name]


def pass_to_children(*folders: str) -> None:
    paths = [*folders, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys(paths)))


def add_packages() -> None:
    """Those that the run has been given, or may yet install. They hide none of the others."""
    if in_slot(PACKAGES) not in sys.path and os.path.isdir(in_slot(PACKAGES)):
        sys.modules["site"].addsitedir(in_slot(PACKAGES))


def display(*things: object, **options: object) -> None:
    """Adds each thing to the run's displays, in the richest form that it has."""
    load("display")["display"](*things, **options)


def get_ipython() -> object:
    return load("magics")["shell"]


def run_as_cell(error: SyntaxError) -> None:
    """For a script that did not compile. It ends with SystemExit."""
    raise SystemExit(load("cells")["run_script"](error))


def flush_unfinished_lines(*streams: object) -> None:
    """See src/sandbox/zygote/unfinished_lines.c. The rest of ctypes is too slow to import."""
    global _print_doc
    try:
        ffi: Any = __import__("_ctypes")
        library = ffi.dlopen(f"{OWN}/cloche-zygote.so")
        wrap_print = ffi.dlsym(library, "cloche_wrap_print")
    except (ImportError, OSError):  # a Python that can't be a zygote still runs programs
        return
    function = type("Function", (ffi.CFuncPtr,), {"_flags_": ffi.FUNCFLAG_PYTHONAPI})
    reference = type("Reference", (ffi._SimpleCData,), {"_type_": "O"})

    if not _print_doc:
        signature = getattr(print, "__text_signature__", None)
        _print_doc = (f"print{signature}\n--\n\n" * bool(signature) + str(print.__doc__)).encode()
        function(wrap_print)(_print_doc)
    for stream in (stream for stream in streams if "write" not in vars(stream)):
        function(ffi.dlsym(library, "cloche_wrap_write"))(reference(stream))


def take_run_options() -> None:
    """What Cloche asks of the shims for one run, it asks through variables."""
    if kind := os.environ.pop("CLOCHE_TOOLS", None):
        load("caller_tools")["offer"](kind.startswith("global"))
    if names := os.environ.pop("CLOCHE_ALLOWED_MODULES", None):
        load("imports")["restrict"](names.split(","))
    if folder := os.environ.pop("CLOCHE_FOLDER", None):
        os.chdir(folder)
        sys.path.append(folder)  # last, so that it hides nothing that a zygote has loaded
    if os.environ.pop("CLOCHE_GET_IPYTHON", None):
        vars(builtins)["get_ipython"] = get_ipython
    if os.environ.pop("CLOCHE_DRAWS", None):  # so a child Python may draw too
        pass_to_children(FOLDER)
    if os.environ.pop("CLOCHE_INSTALLS", None):
        pass_to_children(FOLDER, f"{OWN}/installers/path")
        add_packages()


def read_command(wire: bytes) -> "tuple[list[str], dict[bytes, bytes]]":
    """The arguments and the variables. src/sandbox/exec_pipe.c packs them."""
    fields = wire.split(b"\0")
    count = int(fields[0])
    assignments = (field.partition(b"=") for field in fields[count + 2 : -1])
    return list(map(os.fsdecode, fields[1 : count + 1])), {n: v for n, _, v in assignments}


def take_variables(variables: "dict[bytes, bytes]") -> None:
    os.environb.update(variables)
    if b"TZ" in variables:
        time.tzset()
    take_run_options()


def _is_imported_by_program() -> bool:
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(IMPORT_MACHINERY):
        frame = frame.f_back
    return frame.f_globals.get("__name__") == "__main__"


class _DisplayFinder:
    """Adjusts a library that shows things as it is imported, so other programs pay nothing."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: object = None) -> "Any":
        for listener in import_listeners:
            listener(name)
        if name not in ADJUSTMENTS:
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path)
        if not spec and name == "IPython" and _is_imported_by_program():
            return load("ipython")["find_stand_in"]()
        if not spec or not spec.loader:
            return None
        execute = spec.loader.exec_module
        shim, function = ADJUSTMENTS[name]

        def execute_and_adjust(module: object) -> None:
            if name == "matplotlib.font_manager":
                load("fonts")["seed_cache"]()
            execute(module)
            load(shim)[function](module)

        spec.loader.exec_module = execute_and_adjust
        return spec


def report_error(error: "BaseException | None") -> None:
    """src/engine/fault.h describes the fields."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError:  # it has died for want of descriptors
        os.closerange(0, 1)
    try:
        fields = [""] * 6 if error is None else load("fault")["describe"](error)
        record = "".join(field[:2000].replace("\0", " ") + "\0" for field in fields)
        pipe = os.open(in_slot("/.cloche/stage/fault"), os.O_WRONLY | os.O_NONBLOCK)
        os.write(pipe, record.encode(errors="replace"))
        os.close(pipe)
    except Exception:  # the traceback is on stderr, and nothing may be added to it
        pass


def report_fault() -> None:
    report_error(getattr(sys, "last_value", None))


def serve_steps(exec_pipe: int = SECOND_EXEC_PIPE_FD) -> None:
    load("session")["Kernel"](exec_pipe).serve()


def report_ending() -> None:
    if os.getpid() == _main_pid:
        report_fault()


def _step_aside() -> None:
    sys.path.remove(FOLDER)
    sys.path_importer_cache.pop(FOLDER, None)

    this = sys.modules["_cloche"] = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def _use_large_stack() -> None:
    """Python 3.12 and 3.13 allow a fixed number of nested C calls, as through lru_cache."""
    path = f"{OWN}/cloche-zygote.so"
    if (3, 12) <= sys.version_info < (3, 14) and os.path.exists(path):
        __import__("ctypes").PyDLL(path).cloche_allow_nested_calls(MORE_NESTED_CALLS)


def _catch_refused_script() -> None:
    """Python tells only the hook that a script did not compile. One that did never sees this."""
    usual_hook = sys.excepthook

    def withdraw() -> None:
        if sys.getprofile() is watch:
            sys.setprofile(None)
        if sys.excepthook is hook:
            sys.excepthook = usual_hook

    def watch(frame: "Any", event: str, argument: object) -> None:
        if frame.f_globals.get("__name__") == "__main__":
            withdraw()

    def hook(kind: "Any", error: BaseException, traceback: "Any") -> None:
        withdraw()
        if isinstance(error, SyntaxError):
            run_as_cell(error)
        usual_hook(kind, error, traceback)

    sys.excepthook = hook
    sys.setprofile(watch)


def _start_program() -> None:
    if os.environ.pop("CLOCHE_LARGE_STACK", None):
        _use_large_stack()
    _, given, callers_own = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    if given:
        os.environ["PYTHONPATH"] = callers_own
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    if os.environ.pop("CLOCHE_UNFINISHED_LINES", None):
        flush_unfinished_lines(sys.stdout, sys.stderr)
    vars(builtins)["display"] = display
    atexit.register(report_ending)  # the first, so it runs last
    take_run_options()


sys.meta_path.insert(0, _DisplayFinder)
if os.environ.pop("CLOCHE_PROGRAM", None):
    _start_program()
    _step_aside()
    _catch_refused_script()
else:
    add_packages()
    _step_aside()
