"""The sandbox's `npm`. It has Cloche add what is named and missing, and leaves the rest to npm."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import sys
from typing import NoReturn

import request

IGNORED_SWITCH = re.compile(r"-[gDSEPfs]|--(?!dry-run|help|prefix)[\w=-]+")
REQUIREMENT = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?<!\.tgz)(@[^/:]+)?")


def find_real_npm() -> str | None:
    own = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    folders = [f for f in os.get_exec_path() if f != f"{own}/bin" and "/.cloche/" not in f]
    return shutil.which("npm", path=os.pathsep.join(folders))


def run_real_npm(arguments: list[str]) -> NoReturn:
    if npm := find_real_npm():
        os.execv(npm, [npm, *arguments])
    print("npm: not found", file=sys.stderr)
    sys.exit(127)


def read_dependencies() -> list[str]:
    with contextlib.suppress(OSError, ValueError, TypeError), open("package.json") as file:
        listed = json.load(file)
        both = {**listed.get("dependencies", {}), **listed.get("devDependencies", {})}
        return [f"{name}@{versions}" for name, versions in both.items()]
    return []


def link(name: str) -> None:
    """Cloche has done so in the working directory, but this may be another folder."""
    path = f"node_modules/{name}"
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.islink(path):
            os.unlink(path)
        os.symlink(os.path.realpath(f"{request.PACKAGES}/{path}"), path)


def main(arguments: list[str]) -> int:
    words = [word for word in arguments if not IGNORED_SWITCH.fullmatch(word)]
    wanted = (
        (words[1:] or read_dependencies()) if words[:1] in (["install"], ["i"], ["add"]) else []
    )
    names = {one: found[1] for one in wanted if (found := REQUIREMENT.fullmatch(one))}
    if not wanted or names.keys() != set(wanted):
        run_real_npm(arguments)

    missing = [one for one in wanted if not os.path.isdir(f"/node_modules/{one}")]
    if missing and (refusal := request.add([f"npm:{one}" for one in missing])):
        print("npm error code ENOTCACHED", file=sys.stderr)
        print(f"npm error Cloche did not add {', '.join(missing)}: {refusal}", file=sys.stderr)
        return 1
    for name in names.values():
        if os.path.isdir(f"{request.PACKAGES}/node_modules/{name}"):
            link(name)
    print(f"added {', '.join(missing)}" if missing else "up to date")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
