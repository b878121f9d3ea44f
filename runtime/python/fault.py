"""Tells Cloche about an uncaught exception. src/run/fault.h describes the fields."""

import errno
import os
import sys

TYPE_CHECKING = False  # a program may have shadowed any module that is not built in
if TYPE_CHECKING:
    from types import FrameType

SCRIPT = "/workspace/main.py"
PIPE = "/.cloche/stage/fault"

WRITING_MODES = {kind + rest for kind in "wax" for rest in ("", "b", "t", "+", "b+", "+b")}
WRITING_WORDS = ("write", "save", "dump", "mkdir", "makedirs", "touch", "O_CREAT", "O_WRONLY")
FORKING_WORDS = ("fork", "spawn", "_execute_child")


def frames_of(error: BaseException) -> "list[tuple[FrameType, int]]":
    frames = []
    entry = error.__traceback__
    while entry:
        frames.append((entry.tb_frame, entry.tb_lineno or 0))
        entry = entry.tb_next
    return frames


def line_in_script(error: BaseException) -> int:
    if isinstance(error, SyntaxError) and error.filename == SCRIPT:
        return error.lineno or 0
    lines = [line for frame, line in frames_of(error) if frame.f_code.co_filename == SCRIPT]
    return lines[-1] if lines else 0


def failed_call(error: BaseException) -> "tuple[list[str], dict[str, object]]":
    """The words of the innermost call, its function's name first, and the variables in reach."""
    frames = frames_of(error)
    if not frames:
        return [], {}
    frame, number = frames[-1]
    text = ""
    try:
        with open(frame.f_code.co_filename, errors="replace") as source:
            for line in source.readlines()[number - 1 : number + 9]:
                text += line
                if text.count("(") <= text.count(")"):
                    break
    except OSError:
        pass
    words = "".join(c if c.isalnum() or c in "_'\"+" else " " for c in text).split()
    return [frame.f_code.co_name, *words], {**frame.f_globals, **frame.f_locals}


def was_writing(error: OSError) -> bool:
    """An OSError does not say whether the path was to be read or made, but the call does."""
    words, variables = failed_call(error)
    if error.errno == errno.EROFS or error.filename2 is not None:
        return True
    for word in words:
        value = word.strip("'\"") if word[0] in "'\"" else variables.get(word)
        if isinstance(value, str) and value in WRITING_MODES:
            return True
    if "open" in words[1:] and "os" not in words:
        return False
    return any(word.startswith("to_") or word.startswith(WRITING_WORDS) for word in words)


def is_input(path: str) -> bool:
    return (path + "/").startswith("/workspace/input/")


def path_of(error: OSError) -> str:
    """Of a rename's two paths, the one that is at fault, as far as can be told."""
    paths = [
        os.path.realpath(os.fsdecode(name))
        for name in (error.filename, error.filename2)
        if isinstance(name, (str, bytes, os.PathLike))
    ]
    inputs = [path for path in paths if is_input(path)]
    if not paths and isinstance(error, FileNotFoundError) and str(error).endswith(" not found."):
        return os.path.realpath(str(error)[: -len(" not found.")])  # NumPy's way
    return (inputs or paths or [""])[-1 if error.errno == errno.EROFS else 0]


def cause_of(error: BaseException) -> "tuple[str, str]":
    if isinstance(error, MemoryError):
        return "ENOMEM", ""
    if isinstance(error, RuntimeError) and str(error) == "can't start new thread":
        return "FORK", ""
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = sys.modules.get(error.name.partition(".")[0])
        is_typo = getattr(package, "__file__", None) is not None  # a namespace has no file
        return ("", "") if is_typo else ("PACKAGE", error.name)
    if isinstance(error, BlockingIOError):
        forking = any(part in word for word in failed_call(error)[0] for part in FORKING_WORDS)
        return ("FORK" if forking else ""), ""
    if isinstance(error, OSError):
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else error.errno
        path = path_of(error)
        if number == errno.EXDEV and is_input(path) and "link" not in failed_call(error)[0]:
            number = errno.EROFS  # input/ is a mount of its own
        return errno.errorcode.get(number or 0, ""), path
    return "", ""


def root_of(error: BaseException) -> BaseException:
    """Libraries wrap a missing package or file in an error of their own."""
    inner: "BaseException | None" = error  # noqa: UP037
    for _ in range(8):
        if inner is None or cause_of(inner)[0]:
            return inner or error
        inner = inner.__cause__ or (inner.__context__ if isinstance(inner, ImportError) else None)
    return error


def report(error: BaseException) -> None:
    try:
        message = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        message = ""
    root = root_of(error)
    cause, subject = cause_of(root)
    access = "write" if subject and isinstance(root, OSError) and was_writing(root) else "read"
    fields = [type(error).__name__, message, str(line_in_script(error)), cause, subject, access]

    record = b"".join(f[:2000].replace("\0", " ").encode(errors="replace") + b"\0" for f in fields)
    os.write(os.open(PIPE, os.O_WRONLY | os.O_NONBLOCK), record)
