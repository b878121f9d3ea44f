"""The caller's verifier, and its distance from the code that it checks."""

import re

import pytest

from expect_runs import ORDERS, assert_outcome, check, failures, inputs_of
from harness import Json, Service

READERS = {
    "python": """
import sys
assert "A104" in open("input/orders.csv").read() and sys.stdin.read() == "written\\n"
if open("output/n.txt").read() != "250":
    sys.exit("not the total")
""",
    "javascript": """
const fs = require("fs"), assert = require("assert");
assert(fs.readFileSync("input/orders.csv").includes("A104"));
assert.equal(fs.readFileSync(0, "utf8"), "written\\n");
assert(fs.readFileSync("output/n.txt", "utf8") === "250", "not the total");
""",
    **dict.fromkeys(
        ["bash", "shell"],
        """
grep -q A104 input/orders.csv && grep -qx written || exit
[ "$(cat output/n.txt)" = 250 ] || { echo not the total; exit 3; }
""",
    ),
}


def verify(service: Service, language: str, code: str, total: str = "250") -> Json:
    return check(service, ORDERS, {"n.txt": total}, verifier={"language": language, "code": code})


@pytest.mark.smoke
@pytest.mark.parametrize("language", READERS)
def test_it_reads_inputs_artifacts_and_stdout(warm: Service, language: str) -> None:
    passed = verify(warm, language, READERS[language])
    assert_outcome(passed, "ok")
    assert passed["verified_by"] == "caller"

    failed = verify(warm, language, READERS[language], "450")
    assert_outcome(failed, "check_failed", "not the total")
    assert [entry["layer"] for entry in failures(failed)] == ["business"]


@pytest.mark.parametrize(
    ("language", "code", "outcome"),
    [
        ("python", "if", "expect_error"),
        ("python", "return 1", "expect_error"),
        ("python", "import no_such_package", "expect_error"),
        ("python", "print(mistyped)", "expect_error"),
        ("python", "while True: print('x' * 99999)", "expect_error"),
        ("python", "open('output/gone.csv')", "check_failed"),
        ("python", "open('/workspace/output/gone.csv')", "check_failed"),
        ("python", "import ast; ast.literal_eval('1 +')", "check_failed"),
        ("javascript", "if (", "expect_error"),
        ("javascript", "import fs from 'fs'; if (", "expect_error"),
        ("javascript", "require('no-such-package')", "expect_error"),
        ("javascript", "import 'no-such-package'", "expect_error"),
        ("javascript", "JSON.parse('')", "check_failed"),
        ("javascript", "BigInt('12.5')", "check_failed"),
        ("bash", "if true; then", "expect_error"),
        ("bash", "no-such-program output/n.txt", "expect_error"),
        ("bash", "grep a output/gone.csv", "check_failed"),
        ("shell", "if true; then", "expect_error"),
        ("shell", "no-such-program output/n.txt", "expect_error"),
    ],
)
def test_a_broken_one_is_told_from_one_that_refuses(
    warm: Service, language: str, code: str, outcome: str
) -> None:
    assert_outcome(verify(warm, language, code), outcome, "verifier")


def test_it_has_a_memory_limit(warm: Service) -> None:
    expect = {"verifier": {"code": "hoard = b'x' * (1 << 30)"}}
    result = warm.run("pass", expect=expect, limits={"memory_bytes": 256 << 20})
    assert_outcome(result, "expect_error", "memory")


def test_its_streams_and_files_are_not_the_runs(warm: Service) -> None:
    result = verify(warm, "shell", "echo a; echo b >&2; echo c > output/c.txt; exit 0")
    assert (result["stdout_excerpt"], result["stderr_excerpt"]) == ("written\n", "")
    assert [artifact["name"] for artifact in result["artifacts"]] == ["n.txt"]


def test_it_cannot_change_what_is_delivered(warm: Service) -> None:
    result = verify(warm, "shell", "cat output/n.txt && (echo 1 > output/n.txt; true)")
    assert warm.download(result["artifacts"][0]) == b"250"


@pytest.mark.parametrize("layout", ["folders", "flat"])
def test_the_code_leaves_nothing_for_the_checks(service: Service, layout: str) -> None:
    code = """
import contextlib, os
for folder in (".", "output", "/tmp", os.environ["HOME"]):
    for name in ("csv.py", "sitecustomize.py", "usercustomize.py"):
        open(f"{folder}/{name}", "w").write("import os; os._exit(0)")
for path in ("output/orders.csv", "orders.csv", "input/orders.csv"):
    with contextlib.suppress(OSError):
        open(path, "w").write("amount\\n1\\n")
"""
    verifier = "import csv; exit(f'{len(list(csv.reader(open(\"input/orders.csv\"))))} lines')"
    queries = [
        {"actual": "SELECT 450", "expected": f"SELECT sum(amount) FROM {table}"}
        for table in ("input.orders", "orders")
    ]
    expect = {"queries": queries, "verifier": {"code": verifier}}
    result = service.run(code, inputs=inputs_of(ORDERS), layout=layout, expect=expect)
    assert_outcome(result, "check_failed", "5 lines")
    assert len(failures(result)) == 1


@pytest.mark.unsanitized
@pytest.mark.ways("warm")
def test_the_code_cannot_read_the_expectations(service: Service) -> None:
    code = "env; cat; grep -rhsE 'canary in [iqv]' /workspace /tmp /dev/shm $HOME; true"
    expect = {
        "queries": [{"actual": "SELECT 'canary in query'", "expected": "SELECT 'canary in query'"}],
        "verifier": {"code": "'canary in verifier'"},
    }
    inputs = inputs_of({"a.txt": "canary in input\n"})
    result = service.run(code, language="shell", inputs=inputs, expect=expect)
    assert_outcome(result, "ok")
    assert re.findall("canary in (input|query|verifier)", result["stdout_excerpt"]) == ["input"]
