"""The run request's `allowed_modules` and `working_dir`."""

import pytest

from harness import Service, text_inputs

# Each prints its working directory, and then the file `note` that it finds there.
WHERE = {
    "python": "import os; print(os.getcwd()); os.system('cat note')",
    "javascript": "console.log(process.cwd()); const fs = require('fs');"
    "if (fs.existsSync('note')) process.stdout.write(fs.readFileSync('note'))",
    "bash": "echo $PWD; cat note; true",
    "shell": "echo $PWD; cat note; true",
}


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("import csv", "csv"),
        ("import os", "os"),  # loaded before the program starts
        ("import math, csv as c", "csv"),
        ("import mathx", "mathx"),
        ("import xml.dom", "xml"),
        ("from csv import reader", "csv"),
        ("from csv import *", "csv"),
        ("from os.path import join", "os"),
        ("import importlib; importlib.import_module('csv')", "csv"),
        ("from importlib import import_module; import_module(name='csv')", "csv"),
        ("__import__('csv')", "csv"),
        ("__import__('csv', fromlist=['reader'])", "csv"),
        ("__import__('csv', globals(), locals(), [], 0)", "csv"),
        ("(lambda: __import__('csv'))()", "csv"),
    ],
)
def test_python_import_is_refused(service: Service, line: str, name: str) -> None:
    result = service.run(f"print('so far')\n\n{line}", allowed_modules=["math", "importlib"])
    error = result["error"]
    assert (result["outcome"], result["next"], result["exit_code"]) == ("code_error", "repair", 1)
    assert (error["type"], error["line"], result["stdout_excerpt"]) == (
        "ImportError",
        3,
        "so far\n",
    )
    assert error["message"].partition(".")[0] == f"Module not allowed: {name}"


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.parametrize(
    ("allowed", "code"),
    [
        ([], "import csv, os, xml.dom"),
        (["xml"], "import xml.dom.minidom; from xml.etree import ElementTree; import xml.sax as s"),
        (["os.path"], "import os.path"),
        (["math"], "from __future__ import annotations\nimport math"),
        (
            ["importlib", "csv"],
            "import importlib; importlib.import_module('csv'); __import__('csv')",
        ),
        (["importlib", "xml"], "import importlib; importlib.import_module('.dom', 'xml')"),
        (["datetime"], "import datetime; datetime.datetime.strptime('2024', '%Y').strftime('%d')"),
        (["time"], "import time; time.strptime('2024', '%Y')"),
        (["math"], "'é'.encode('gbk'); 'é'.encode('idna'); '\\N{DEGREE SIGN}'.encode('cp1252')"),
        (["pickle"], "import pickle; pickle.loads(b'cfractions\\nFraction\\n.')"),
        (
            ["dataclasses"],
            "import dataclasses\n@dataclasses.dataclass\nclass A:\n x: int\nrepr(A(1))",
        ),
        (["numpy"], "import numpy as np; print(np.arange(3).mean(), np.random.rand(2))"),
        (["math"], "try:\n import csv\nexcept ImportError:\n pass\nelse:\n 1 / 0"),
    ],
)
def test_python_import_is_allowed(service: Service, allowed: list[str], code: str) -> None:
    result = service.run(code, allowed_modules=allowed)
    assert (result["outcome"], result["stderr_excerpt"]) == ("ok", "")


def test_line_is_that_of_the_import_in_a_function(service: Service) -> None:
    result = service.run("def load():\n    import csv\n\nload()", allowed_modules=["math"])
    assert (result["outcome"], result["error"]["line"]) == ("code_error", 2)


@pytest.mark.smoke
def test_allowed_but_absent_is_a_missing_package(service: Service) -> None:
    result = service.run("import no_such", allowed_modules=["no_such"])
    assert result["outcome"] == "missing_package"


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("language", "code"), [("python", "import os"), ("javascript", "require('os')")]
)
def test_list_holds_for_its_own_run_alone(service: Service, language: str, code: str) -> None:
    lists = (["path"], [], ["os"], ["path"], [])
    outcomes = [service.run(code, language=language, allowed_modules=a)["outcome"] for a in lists]
    assert outcomes == ["code_error", "ok", "ok", "code_error", "ok"]


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.parametrize(
    "line",
    [
        "require('os')",
        "require('node:os')",
        "import os from 'os'",
        "import { EOL } from 'node:os'",
        "await import('os')",
        "import('os').then(() => {})",
    ],
)
def test_javascript_import_is_refused(service: Service, line: str) -> None:
    result = service.run(f"\n\n{line}", language="javascript", allowed_modules=["fs"])
    assert (result["outcome"], result["exit_code"]) == ("code_error", 1)
    assert result["error"]["message"].replace("node:", "") == "Module not allowed: os"
    if line.startswith("require"):
        assert result["error"]["line"] == 3


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.parametrize(
    ("allowed", "code"),
    [
        (["fs"], "require('fs'); require('node:fs'); require('fs/promises')"),
        (["node:fs"], "import fs from 'fs'; await import('node:fs/promises')"),
        (["http"], "require('http').createServer()"),
        (["fs"], "require('fs').writeFileSync('own.js', ''); require('./own.js')"),
        ([], "require('os')"),
    ],
)
def test_javascript_import_is_allowed(service: Service, allowed: list[str], code: str) -> None:
    result = service.run(code, language="javascript", allowed_modules=allowed)
    assert (result["outcome"], result["stderr_excerpt"]) == ("ok", "")


@pytest.mark.parametrize(
    ("language", "field", "value"),
    [
        ("shell", "allowed_modules", ["os"]),
        ("bash", "allowed_modules", ["os"]),
        ("python", "allowed_modules", "os"),
        ("python", "allowed_modules", [1]),
        ("python", "allowed_modules", ["os\0"]),
        ("python", "working_dir", 7),
        ("python", "working_dir", "/tmp\0/a"),
    ],
)
def test_bad_value_is_a_400(warm: Service, language: str, field: str, value: object) -> None:
    reply = warm.request("POST", "/v1/runs", {"code": "", "language": language, field: value})
    assert reply.status == 400
    assert field in reply.json()["error"]["message"]


def test_shell_takes_the_empty_list(warm: Service) -> None:
    assert warm.run("true", language="shell", allowed_modules=[])["outcome"] == "ok"


@pytest.mark.parametrize("language", WHERE)
@pytest.mark.parametrize(
    ("folder", "expected"),
    [("/tmp", "/tmp\n"), ("input/a b", "/workspace/input/a b\nfound")],
    ids=["absolute", "relative"],
)
def test_working_dir(service: Service, language: str, folder: str, expected: str) -> None:
    inputs = text_inputs({"a b/note": "found"})
    result = service.run(WHERE[language], language=language, working_dir=folder, inputs=inputs)
    assert (result["outcome"], result["stdout_excerpt"]) == ("ok", expected)


@pytest.mark.smoke
def test_working_dir_holds_for_its_own_run_alone(service: Service) -> None:
    result = service.run("open('a.txt', 'w').write('a')\n1 / 0", working_dir="output")
    assert [artifact["name"] for artifact in result["artifacts"]] == ["a.txt"]
    assert result["error"]["line"] == 2
    assert service.run(WHERE["python"])["stdout_excerpt"] == "/workspace\n"


@pytest.mark.parametrize("language", WHERE)
@pytest.mark.parametrize("folder", ["/no/way", "nowhere", "input/note"])
def test_missing_working_dir_runs_nothing(service: Service, language: str, folder: str) -> None:
    inputs = text_inputs({"note": "a file"})
    result = service.run(WHERE[language], language=language, working_dir=folder, inputs=inputs)
    assert (result["outcome"], result["next"]) == ("input_error", "ask_user")
    assert (result["exit_code"], result["stdout_excerpt"]) == (None, "")
    assert folder in result["message"]
