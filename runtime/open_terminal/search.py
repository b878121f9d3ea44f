"""Searches a folder, and prints the findings as JSON. Arguments: KIND PATH QUERY.

QUERY is the request's own, as a JSON list of [name, value].
"""

from __future__ import annotations

import heapq
import json
import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NoReturn

Json = dict[str, Any]

INVALID, NOT_FOUND = 2, 3
MAX_SHOWN_CHARACTERS = 1000  # of one line
MAX_MATCHED_BYTES = 1 << 20  # of a file whose text the file browser searches
LINES_PER_MATCH = 3
SWITCHES = {"true": True, "1": True, "false": False, "0": False}


def refuse(reason: str, status: int = INVALID) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(status)


class Query:
    def __init__(self, pairs: list[list[str]]) -> None:
        self.pairs = pairs

    def texts(self, name: str) -> list[str]:
        """Models write "" or "null" to leave an argument out."""
        return [
            text for key, text in self.pairs if key == name and text.lower() not in ("", "null")
        ]

    def required(self, name: str) -> str:
        return dict(self.pairs).get(name) or refuse(f"{name} is required")

    def choice(self, name: str, choices: list[str], default: str) -> str:
        text = (self.texts(name) or [default])[-1].lower()
        return text if text in choices else refuse(f"{name} must be one of {', '.join(choices)}")

    def switch(self, name: str, default: bool) -> bool:
        return SWITCHES[self.choice(name, list(SWITCHES), str(default))]

    def count(self, name: str, default: int, least: int, most: int) -> int:
        text = (self.texts(name) or [str(default)])[-1]
        if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
            refuse(f"{name} must be a whole number from {least} to {most}")
        return int(text)


def walk(top: str, with_hidden: bool = True) -> Iterator[str]:
    """Each folder's entries by name, and then what its folders hold. No link is followed."""
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if with_hidden or name[0] != ".")
        for name in sorted(folders + files):
            if with_hidden or name[0] != ".":
                yield os.path.join(folder, name)


def lines_of(path: str) -> Iterator[tuple[int, str]]:
    """A FIFO, a device or a file that is not text has none."""
    if not os.path.isfile(path):
        return
    try:
        with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
            if "\0" not in file.read(8192):
                file.seek(0)
                yield from enumerate((line.rstrip("\r\n") for line in file), 1)
    except OSError:
        return


def type_of(path: str) -> str:
    return "directory" if os.path.isdir(path) else "file"


def fits(path: str, top: str, patterns: list[str]) -> bool:
    """By its name or its path. "**/" at the start also stands for no folder at all."""
    names = (os.path.basename(path), os.path.relpath(path, top))
    forms = {form for pattern in patterns for form in (pattern, pattern.replace("**/", ""))}
    return any(fnmatchcase(name, form) for name in names for form in forms)


def first_of(findings: Iterator[Json], query: Query) -> Json:
    most = query.count("max_results", 50, 1, 500)
    found = list(islice(findings, most + 1))
    return {"matches": found[:most], "truncated": len(found) > most}


def grep(top: str, query: Query) -> Json:
    text, included = query.required("query"), query.texts("include")
    wants_lines = query.switch("match_per_line", True)
    try:
        pattern = re.compile(
            text if query.switch("regex", True) else re.escape(text),
            re.IGNORECASE if query.switch("case_insensitive", False) else 0,
        )
    except (re.error, OverflowError, RecursionError) as error:
        refuse(f"query is not a regular expression: {error}")

    def search(path: str) -> Iterator[Json]:
        for number, line in lines_of(path):
            if pattern.search(line):
                if not wants_lines:
                    yield {"file": path}
                    return
                yield {"file": path, "line": number, "content": line[:MAX_SHOWN_CHARACTERS]}

    paths = (path for path in walk(top) if not included or fits(path, top, included))
    findings = (one for path in (paths if os.path.isdir(top) else [top]) for one in search(path))
    return {"query": text, "path": top, **first_of(findings, query)}


def glob(top: str, query: Query) -> Json:
    pattern, excluded = query.required("pattern"), query.texts("exclude")
    wanted = query.choice("type", ["any", "file", "directory"], "any")
    findings = (
        {
            "path": os.path.relpath(path, top),
            "type": type_of(path),
            "size": os.path.getsize(path),
            "modified": os.path.getmtime(path),
        }
        for path in walk(top)
        if fits(path, top, [pattern]) and not fits(path, top, excluded)
        if os.path.exists(path) and wanted in ("any", type_of(path))
    )
    return {"pattern": pattern, "path": top, **first_of(findings, query)}


def places_in(path: str, pattern: re.Pattern[str]) -> Iterator[Json]:
    """A column counts UTF-16 units, as a browser does."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_MATCHED_BYTES:
        return
    for number, line in lines_of(path):
        if found := pattern.search(line):
            column = len(line[: found.start()].encode("utf-16-le")) // 2 + 1
            yield {"line": number, "column": column, "text": line[:MAX_SHOWN_CHARACTERS]}


def matches(top: str, query: Query) -> Json:
    """The file browser's search box: the best fits by name first, and last those by text alone."""
    text = query.required("query").strip() or refuse("query is blank")
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    offset = query.count("offset", 0, 0, 100_000)
    end = offset + query.count("limit", 100, 1, 100)

    def ranked() -> Iterator[tuple[int, int, str, Json]]:
        for path in walk(top, query.switch("show_hidden", False)):
            name, relative = os.path.basename(path), os.path.relpath(path, top)
            tests = [pattern.fullmatch(name), pattern.match(name), pattern.search(name)]
            tests.append(pattern.search(relative))
            places = list(islice(places_in(path, pattern), LINES_PER_MATCH))
            if any(tests) or places:
                result = {"path": path, "relative_path": relative, "name": name}
                more = {"type": type_of(path), "name_match": any(tests), "content_matches": places}
                yield tests.count(None), len(relative), relative, {**result, **more}

    best = [entry[-1] for entry in heapq.nsmallest(end + 1, ranked())]
    return {"results": best[offset:end], "next_offset": end if len(best) > end else None}


def main(kind: str, top: str, query: str) -> None:
    if not (os.path.exists(top) if kind == "grep" else os.path.isdir(top)):
        refuse(f"there is no {'file or ' if kind == 'grep' else ''}folder {top}", NOT_FOUND)
    found = {"grep": grep, "glob": glob, "matches": matches}[kind](top, Query(json.loads(query)))
    sys.stdout.buffer.write(json.dumps(found, ensure_ascii=False).encode(errors="replace"))


main(*sys.argv[1:])
