"""Prints a ZIP archive of the files and folders that its arguments name."""

from __future__ import annotations

import os
import shutil
import sys
import zipfile
from collections.abc import Iterator

INVALID, NOT_FOUND = 2, 3


def members(top: str) -> Iterator[str]:
    """No link to a folder is followed, and a FIFO or a device is left out."""
    yield top
    for folder, folders, files in os.walk(top, onerror=raise_error):
        folders.sort()
        yield from (os.path.join(folder, name) for name in sorted(folders + files))


def raise_error(error: OSError) -> None:
    """An archive that lacks a folder must not pass for a whole one."""
    if not isinstance(error, NotADirectoryError):
        raise error


def add(archive: zipfile.ZipFile, path: str, name: str) -> None:
    if not os.path.isdir(path) and not os.path.isfile(path):
        return
    text = os.fsencode(name).decode(errors="replace")
    info = zipfile.ZipInfo.from_file(path, text, strict_timestamps=False)
    if info.is_dir():
        archive.writestr(info, b"")
        return
    info.compress_type = zipfile.ZIP_DEFLATED
    with open(path, "rb") as source, archive.open(info, "w") as member:
        shutil.copyfileobj(source, member)


def main(tops: list[str]) -> None:
    for top in tops:
        os.stat(top)
    with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
        for top in tops:
            for path in members(top):
                add(archive, path, os.path.relpath(path, os.path.dirname(top)))


try:
    main(sys.argv[1:])
except OSError as error:
    print(f"read {error.filename}: {error.strerror}", file=sys.stderr)
    sys.exit(NOT_FOUND if isinstance(error, FileNotFoundError) else INVALID)
