"""Has Schemathesis hold the service against openapi.yaml.

It makes up code and URLs, so it and the service share a network namespace with nothing else in it.
This file is also the program that runs in there, and the hooks that Schemathesis loads.
"""

from __future__ import annotations

import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from harness import ROOT, as_program
from hosts import NO_NETWORK_PREFIX

SCHEMATHESIS = ROOT / ".cache/venv-schemathesis/bin/schemathesis"
EXAMPLES = os.environ.get("CLOCHE_EXAMPLES", "100")
SEED = os.environ.get("CLOCHE_SEED", "1")

# The only grounds on which a request that fits the schema may be refused: each is a rule that JSON
# Schema can't express, or only by spelling it out in a pattern, with the service's message for it.
RULES_BEYOND_THE_SCHEMA = {
    "the operator sets the ceilings": r"above the ceiling",
    "the operator makes the environments": r"there is no environment",
    "the host's iconv has the encodings": r"encoding must be an encoding such as",
    "SQL has a grammar": r"it must be (a SELECT|one statement)|the SQL does not parse",
    "lengths are in bytes": r"has a part longer than|at most 256 bytes",
    "names are unique among a list's objects": (
        r"is given twice|both a file and a folder|a second time|would both be the table"
        r"|has a result already"
    ),
    "the JSON parser's bounds hold at any depth": (
        r"too big (negative )?integer|NUL byte in object key"
    ),
    "the known extensions are the product's, and grow": r"type must be an extension such as",
    "a number within a string has a range": (
        r"tolerance must be a number|takes HOST, HOST:PORT|timeout must be a positive number"
        r"|memory_limit_MB must be a whole number"
    ),
    "the operator defines languages": r"language must be",
    "a package is as pip or npm takes it": r"a package is a name",
    "a session's modules depend on its language": r"allowed_modules applies only to",
    "not every file holds a table": r"can't be read: ",
    "a raw body needs a name, and a form does not": r"name is required, as in",
    "a file's content must fit its name": r"type_mismatch",
    "the operator sets how long a session may last": r"\(the setting session-",
    "a step must fit its session": r"a step can't|that the session was created with",
    "a task's documents and dropped inputs name its inputs or its parent's": (
        r"is not among the inputs|drop_inputs is for a follow-up|has no input .* to drop"
    ),
    "LibreChat's kind decides which other fields an owner has": (
        r"kind must be user|need an id|a skill needs a version"
    ),
    "LibreChat's tools are judged by the names that code has for them": (
        r'^{"error":"tools\[\d+\]\.name( must be 1 to|: there is another)'
    ),
    "MCP has its own specification": r'"jsonrpc":"2.0"',
    "a range must start within the file": r"past the file's end",
}


@pytest.mark.skipif(not os.environ.get("CLOCHE_LONG"), reason="a long test")
@pytest.mark.skipif(sys.version_info < (3, 11), reason="Schemathesis takes Python 3.11")
@pytest.mark.timeout(1800)
def test_the_service_keeps_to_its_specification(tmp_path: Path) -> None:
    assert SCHEMATHESIS.exists(), "./dev test --long installs it"
    probe = subprocess.run([*NO_NETWORK_PREFIX, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"can't make a network namespace: {probe.stderr.strip()}")

    command = [*NO_NETWORK_PREFIX, *as_program(__file__)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def examine() -> int:
    from fake_model import Model

    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must have no network"
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))

    with Model() as model:
        cloche = model.cloche(Path.cwd() / "state")
        create = [cloche.binary, "keys", "create", "tester", "--state", cloche.state]
        key = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
        with cloche.serve("--session-idle", "5s") as service:
            command = [
                *(SCHEMATHESIS, "run", ROOT / "openapi.yaml", "--url", service.url),
                *("--header", f"Authorization: Bearer {key}", "--checks", "all"),
                *("--max-examples", EXAMPLES, "--seed", SEED, "--continue-on-failure"),
            ]
            path = ":".join(p for p in sys.path if Path(p).is_relative_to(ROOT / "tests"))
            hooks = {"SCHEMATHESIS_HOOKS": Path(__file__).stem, "PYTHONPATH": path}
            return subprocess.run(command, env={**os.environ, **hooks}).returncode


def filter_failure(_context: Any, failure: Any, case: Any, response: Any) -> bool:
    """Says whether a failure counts."""
    kind = type(failure).__name__
    if kind == "AcceptedNegativeData" and case.path in ("/execute", "/v1/execute"):
        # These two protocols refuse a request with a 200 and say so in the body.
        reply = response.json()
        return reply.get("status") != "error" and reply.get("ok") is not False
    if case.path.startswith("/open-terminal/") and kind.endswith(("NegativeData", "PositiveData")):
        # It takes "" and "null" for any argument, and what it refuses depends on the user's files.
        return False
    if kind != "RejectedPositiveData":
        return True
    return not any(re.search(rule, response.text) for rule in RULES_BEYOND_THE_SCHEMA.values())


if __name__ == "__main__":
    sys.exit(examine())
if "schemathesis" in sys.modules:
    sys.modules["schemathesis"].hook(filter_failure)
