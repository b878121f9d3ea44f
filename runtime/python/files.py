"""Makes the files that a session holds open whole when a step ends, and leaves them open."""

from __future__ import annotations

import _thread
import contextlib
import io
import os
import stat
import sys
import warnings
from collections.abc import Callable
from typing import Any

# The names under which the standard library's wrappers hold what they write to.
INNER_NAMES = ("buffer", "raw", "fileobj", "_zipfile", "fp", "_fp", "_file")
MAX_LAYERS = 16

# Theirs are whole only once they have been closed.
ARCHIVE_MODULES = frozenset(("bz2", "compression", "gzip", "lzma", "tarfile", "zipfile"))
CLOSING_TIMEOUT_SECONDS = 10
LOCK_TIMEOUT_SECONDS = 2


class Writer:
    """An object whose output ends up in a regular file. To flush any other might wait for ever."""

    def __init__(self, thing: Any) -> None:
        self.thing = end = thing
        self.depth = 0
        while type(end) is not io.FileIO and self.depth < MAX_LAYERS:
            layers = (getattr(end, name, None) for name in INNER_NAMES)
            if (inner := next((one for one in layers if hasattr(one, "write")), None)) is None:
                break
            end = inner
            self.depth += 1

        self.end = end
        if type(end).__name__ == "_LowLevelFile":  # that of a tarfile stream
            self.fd: int = end.fd
            is_writable = thing.mode != "r" and not thing.closed
        else:
            self.fd, is_writable = end.fileno(), end.writable()
        if not is_writable or not stat.S_ISREG(os.fstat(self.fd).st_mode):
            raise io.UnsupportedOperation
        self.appends = "a" in str(getattr(end, "mode", ""))
        self.is_archive = any(
            kind.__module__.partition(".")[0] in ARCHIVE_MODULES for kind in type(thing).__mro__
        )

    def flush(self) -> None:
        if isinstance(self.thing, io.IOBase) and not self.thing.closed:
            self.thing.flush()

    def ending(self) -> Ending | None:
        write = getattr(self.end, "write", None)
        return write if isinstance(write, Ending) else None


def position_of(fd: int) -> int:
    return os.lseek(fd, 0, os.SEEK_CUR)


def stamp_of(fd: int) -> tuple[int, int, int]:
    status = os.fstat(fd)
    return status.st_ino, status.st_size, status.st_mtime_ns


class Ending:
    """Takes the place of a file's write(), so that an ending stays until the archive goes on."""

    def __init__(self, writer: Writer) -> None:
        self.file, self.fd, self.write = writer.end, writer.fd, writer.end.write
        self.start = os.fstat(self.fd).st_size
        self.stamp = stamp_of(self.fd)
        self.lock = _thread.RLock()
        self.file.write = self

    def __call__(self, data: Any) -> Any:
        if len(data):
            self.remove()
        return self.write(data)

    def remove(self) -> None:
        with self.lock, contextlib.suppress(OSError):
            if vars(self.file).pop("write", None) and stamp_of(self.fd) == self.stamp:
                os.ftruncate(self.fd, self.start)


def run_in_fork(work: Callable[[], None], patience_seconds: int) -> bool:
    """This process's objects know nothing of it. Gives whether it came to its end in time."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a library's threads
        pid = os.fork()
    if pid:
        with contextlib.suppress(ChildProcessError):  # the program ignores SIGCHLD
            return os.waitpid(pid, 0)[1] == 0
        return True
    try:
        signal = sys.modules["_signal"]
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.alarm(patience_seconds)
        work()
    finally:
        os._exit(0)


def close_archive(layers: list[Writer]) -> None:
    for writer in layers:
        with contextlib.suppress(Exception):
            (writer.thing.close if writer.is_archive else writer.flush)()


def group_archives(writers: list[Writer]) -> list[list[Writer]]:
    """All the writers of each file that is an archive."""
    fds = {writer.fd for writer in writers if writer.is_archive}
    return [[writer for writer in writers if writer.fd == fd] for fd in fds]


def is_in_use(layers: list[Writer]) -> bool:
    """Whether another thread is inside a method of the archive, whose state is then half made."""
    things = {id(writer.thing) for writer in layers}
    for thread, top in sys._current_frames().items():
        frame: Any = top if thread != _thread.get_ident() else None
        while frame:
            if "self" in frame.f_code.co_varnames and id(frame.f_locals.get("self")) in things:
                return True
            frame = frame.f_back
    return False


def add_ending(layers: list[Writer]) -> bool:
    writer = layers[-1]
    if old := writer.ending():
        old.remove()

    def close() -> None:
        del writer.end.write
        close_archive(layers)

    ending = Ending(writer)
    with ending.lock:  # a thread that starts to write meanwhile waits for it
        if is_in_use(layers) or not writer.ending() or stamp_of(writer.fd) != ending.stamp:
            vars(writer.end).pop("write", None)
            return False
        position = position_of(writer.fd)
        try:
            return run_in_fork(close, CLOSING_TIMEOUT_SECONDS)
        finally:
            os.lseek(writer.fd, position, os.SEEK_SET)
            ending.stamp = stamp_of(writer.fd)
            ending.start = min(ending.start, os.fstat(writer.fd).st_size)


def is_locked(layers: list[Writer]) -> bool:
    """A compressor's lock can be neither tried nor replaced."""

    def close_without_writing() -> None:
        vars(layers[-1].end).pop("write", None)
        os.close(layers[-1].fd)
        close_archive(layers)

    with contextlib.suppress(OSError):
        return not run_in_fork(close_without_writing, LOCK_TIMEOUT_SECONDS)
    return True


def renew_lock(thing: Any) -> None:
    """That empties the buffer too. What a thread had just put there, the original has written."""
    for kind in (io.BufferedWriter, io.BufferedRandom):
        if isinstance(thing, kind):
            with contextlib.suppress(Exception):
                size = kind.__sizeof__(thing) - type(thing).__basicsize__
                kind.__init__(thing, thing.raw, size)


class OpenFiles:
    def __init__(self, find_instances: Callable[[], list[Any]]) -> None:
        self.find_instances = find_instances
        self.failing: set[int] = set()
        self.locked: dict[int, Any] = {}  # by id, and kept because a finalizer would hang too
        self.had_threads = False

        # Both are by descriptor.
        self.sizes: dict[int, int] = {}  # at the checkpoint, without endings
        self.undone_positions: dict[int, int] = {}

    def find_writers(self) -> list[Writer]:
        """Each comes before the one that it writes to."""
        writers = []
        for thing in self.find_instances():
            if id(thing) not in self.locked:
                with contextlib.suppress(Exception):
                    writers.append(Writer(thing))
        return sorted(writers, key=lambda writer: -writer.depth)

    def flush(self) -> tuple[list[Writer], dict[int, OSError]]:
        """Gives the writers, and what has failed."""
        writers, errors = self.find_writers(), {}
        in_use = {layers[0].fd for layers in group_archives(writers) if is_in_use(layers)}
        for writer in writers:
            try:
                if writer.fd not in in_use:
                    writer.flush()
            except Exception as error:
                if isinstance(error, OSError) and error.errno:
                    errors[writer.fd] = error
        return writers, errors

    def end_step(self) -> None:
        """Raises what a close would, unless an earlier step has been told."""
        writers, errors = self.flush()
        for layers in group_archives(writers):
            with contextlib.suppress(OSError, AttributeError):
                if add_ending(layers):
                    continue
            with contextlib.suppress(Exception):
                name = getattr(layers[-1].end, "name", None) or layers[0].thing.name
                print(f"{name} is incomplete. Close it to finish it.", file=sys.stderr)

        news = [error for fd, error in errors.items() if fd not in self.failing]
        self.failing = set(errors)
        if news:
            raise news[0]

    def prepare_checkpoint(self) -> None:
        """What is in a buffer as the checkpoint is forked would be written by both processes."""
        self.had_threads = len(sys._current_frames()) > 1
        self.sizes = {}
        for writer in self.flush()[0]:
            size = os.fstat(writer.fd).st_size
            if writer.is_archive or (not writer.appends and position_of(writer.fd) == size):
                ending = writer.ending()
                self.sizes.setdefault(writer.fd, ending.start if ending else size)

    def note_undone_positions(self) -> None:
        self.undone_positions = {}
        for fd in self.sizes:
            with contextlib.suppress(OSError):
                self.undone_positions[fd] = position_of(fd)

    def roll_back(self, streams: list[Any]) -> None:
        writers = self.find_writers()
        if self.had_threads:  # one may have held a lock as the checkpoint was forked
            buffers = [getattr(stream, "buffer", None) for stream in streams]
            for thing in buffers + [writer.thing for writer in writers]:
                renew_lock(thing)
            for layers in filter(is_locked, group_archives(writers)):
                self.locked.update((id(writer.thing), writer.thing) for writer in layers)

        for writer in writers:
            with contextlib.suppress(OSError, KeyError):
                self.cut_undone_writes(writer)

    def cut_undone_writes(self, writer: Writer) -> None:
        """They would be written over in part. What came through another descriptor stays."""
        position, reached = position_of(writer.fd), self.undone_positions[writer.fd]
        size, start = os.fstat(writer.fd).st_size, max(self.sizes[writer.fd], position)
        if reached == position:
            return
        if size > start and (writer.is_archive or reached == size):
            os.ftruncate(writer.fd, start)
        if hasattr(writer.thing, "_didModify"):  # a ZipFile's directory has been written over
            writer.thing._didModify = True
