"""Prints the skill NAME as JSON, or with no name a list of all. Arguments: NAME FOLDER...

A skill is a folder with a SKILL.md, whose front matter gives a description and perhaps a name.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

NOT_FOUND = 3
MAX_DESCRIPTION_CHARACTERS = 1024
MAX_RESOURCES = 200


def field_of(front_matter: str, key: str) -> str:
    """A YAML scalar, which may be quoted or go on in indented lines, as one line."""
    found = re.search(rf"(?m)^{key}:(?: *[|>][+-]?$)?(.*(?:\n(?:[ \t].*|$))*)", front_matter)
    text = " ".join(found[1].split()) if found else ""
    return text[1:-1] if re.fullmatch(r"""(["']).*\1""", text) else text


def skills_in(folder: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each with its instructions."""
    for path in sorted(child / "SKILL.md" for child in folder.iterdir() if child.name[0] != "."):
        try:
            text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
        except OSError:
            continue
        parts = re.match(r"(?s)---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", text)
        if not parts or not (description := field_of(parts[1], "description")):
            continue
        name = field_of(parts[1], "name") or path.parent.name
        summary = {
            "id": f"terminal:{quote(name, safe='', errors='replace')}",
            "name": name,
            "description": description[:MAX_DESCRIPTION_CHARACTERS],
            "location": str(path),
            "scope": "global",
            "source": "terminal",
        }
        yield summary, parts[2].strip()


def resources_of(skill: Path) -> list[str]:
    paths = (path.relative_to(skill.parent) for path in skill.parent.rglob("*") if path.is_file())
    shown = (str(path) for path in paths if not any(part[0] == "." for part in path.parts))
    return sorted(islice((name for name in shown if name != skill.name), MAX_RESOURCES))


def find(name: str, *folders: str) -> object:
    skills: dict[str, tuple[dict[str, Any], str]] = {}
    for folder in folders:
        for summary, content in skills_in(Path(folder)):
            skills.setdefault(summary["name"], (summary, content))
    if not name:
        return [summary for summary, _ in skills.values()]
    if name not in skills:
        print("there is no such skill", file=sys.stderr)
        sys.exit(NOT_FOUND)
    summary, content = skills[name]
    return {**summary, "content": content, "resources": resources_of(Path(summary["location"]))}


print(json.dumps(find(*sys.argv[1:])))
