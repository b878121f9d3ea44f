"""Makes the files that a session holds open whole when a step ends, and leaves them open."""

from __future__ import annotations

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
CLOSING_PATIENCE_SECONDS = 10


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

        self.fd: int = end.fileno()
        if not end.writable() or not stat.S_ISREG(os.fstat(self.fd).st_mode):
            raise io.UnsupportedOperation
        self.only_writes = getattr(end, "mode", None) in ("wb", "xb")
        self.is_archive = any(
            kind.__module__.partition(".")[0] in ARCHIVE_MODULES for kind in type(thing).__mro__
        )

    def flush(self) -> None:
        if isinstance(self.thing, io.IOBase) and not self.thing.closed:
            self.thing.flush()


def position_of(fd: int) -> int:
    return os.lseek(fd, 0, os.SEEK_CUR)


def stamp_of(fd: int) -> tuple[int, int, int]:
    status = os.fstat(fd)
    return status.st_ino, status.st_size, status.st_mtime_ns


def close_in_fork(writers: list[Writer]) -> None:
    """The files get their endings, and this process's objects know nothing of it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a library's threads
        pid = os.fork()
    if pid:
        os.waitpid(pid, 0)
        return
    try:
        signal = sys.modules["_signal"]
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(CLOSING_PATIENCE_SECONDS)
        for writer in writers:
            with contextlib.suppress(Exception):
                (writer.thing.close if writer.is_archive else writer.flush)()
    finally:
        os._exit(0)


class OpenFiles:
    def __init__(self, find_instances: Callable[[], list[Any]]) -> None:
        self.find_instances = find_instances
        self.failing: set[int] = set()

        # Each of these three is by descriptor.
        self.endings: dict[int, tuple[int, tuple[int, int, int]]] = {}  # the size without, a stamp
        self.checkpoint: dict[int, tuple[int, bool]] = {}  # the size, and whether it is an archive
        self.undone: dict[int, tuple[int, int]] = {}  # from where to where an undone step wrote

    def flush(self) -> tuple[list[Writer], dict[int, OSError]]:
        """Gives the writers, with each before the one that it writes to, and what has failed."""
        writers, errors = [], {}
        for thing in self.find_instances():
            with contextlib.suppress(Exception):
                writers.append(Writer(thing))
        writers.sort(key=lambda writer: -writer.depth)

        for writer in writers:
            try:
                writer.flush()
            except Exception as error:
                if isinstance(error, OSError) and error.errno:
                    errors[writer.fd] = error
        return writers, errors

    def end_step(self) -> None:
        """Raises what a close would, unless an earlier step has been told."""
        writers, errors = self.flush()
        self.cut_undone_writes()
        self.add_endings(writers)

        news = [error for fd, error in errors.items() if fd not in self.failing]
        self.failing = set(errors)
        if news:
            raise news[0]

    def add_endings(self, writers: list[Writer]) -> None:
        """Not while another thread might be writing to the same place."""
        fds = {writer.fd for writer in writers if writer.is_archive}
        if not fds or len(sys._current_frames()) > 1:
            return

        before = {fd: (position_of(fd), os.fstat(fd).st_size) for fd in fds}
        with contextlib.suppress(OSError):
            close_in_fork([writer for writer in writers if writer.fd in fds])
        for fd, (position, size) in before.items():
            os.lseek(fd, position, os.SEEK_SET)
            if os.fstat(fd).st_size > size:
                self.endings[fd] = (size, stamp_of(fd))

    def prepare_checkpoint(self) -> None:
        """What is in a buffer as the checkpoint is forked would be written by both processes."""
        while self.endings:
            fd, (size, stamp) = self.endings.popitem()
            with contextlib.suppress(OSError):
                if stamp_of(fd) == stamp:
                    os.ftruncate(fd, size)

        self.checkpoint = {}
        for writer in reversed(self.flush()[0]):
            size = os.fstat(writer.fd).st_size
            if writer.is_archive or (writer.only_writes and position_of(writer.fd) == size):
                self.checkpoint[writer.fd] = (size, writer.is_archive)

    def roll_back(self) -> None:
        """What the undone step added to an archive does not fit its writer's state."""
        for fd, (start, _) in self.undone.items():
            with contextlib.suppress(OSError):
                self.undone[fd] = (start, os.fstat(fd).st_size)
        for fd, (size, is_archive) in self.checkpoint.items():
            with contextlib.suppress(OSError):
                if (end := os.fstat(fd).st_size) > size and is_archive:
                    os.ftruncate(fd, size)
                elif end > size:
                    self.undone[os.dup(fd)] = (size, end)  # the copy outlasts a close

    def cut_undone_writes(self) -> None:
        """They stay until they are written over. The rest of them would then be half a row."""
        for fd, (start, end) in list(self.undone.items()):
            kept = self.undone.pop(fd)
            with contextlib.suppress(OSError):
                if (position := position_of(fd)) == start:
                    self.undone[fd] = kept
                    continue
                if start < position < end == os.fstat(fd).st_size:
                    os.ftruncate(fd, position)
                os.close(fd)
