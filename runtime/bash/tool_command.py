"""Calls the tool that is named, with the arguments on stdin. With --list, it names the tools."""

from __future__ import annotations

import json
import os
import runpy
import sys

OWN = os.path.dirname(os.path.dirname(__file__))
SLOT_ROOT = os.environ.get("INPUT_DIR", "").removesuffix("/workspace/input")

shim = runpy.run_path(f"{OWN}/python/caller_tools.py", {"in_slot": lambda path: SLOT_ROOT + path})


def call(name: str) -> None:
    try:
        arguments = json.loads(sys.stdin.buffer.read().strip() or "{}")
    except ValueError as error:
        sys.exit(f"{name}: its argument must be a JSON object: {error}")
    if not isinstance(arguments, dict):
        sys.exit(f"{name}: its argument must be a JSON object")

    try:
        output = shim["call_and_wait"](json.dumps({"name": name, "input": arguments}))
    except shim["ToolError"] as error:
        sys.exit(f"{name}: {error}")
    print(json.dumps(output, ensure_ascii=False, separators=(",", ":")))


if sys.argv[1] != "--list":
    call(sys.argv[1])
else:
    with open(f"{shim['STAGE']}/tools", "rb") as file:
        print(*(tool["name"] for tool in json.load(file)))
