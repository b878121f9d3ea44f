"""How a program's ending becomes an outcome. The limits and `denied` have files of their own."""

import re
import shutil

import pytest

from harness import Json, Service, text_inputs
from hosts import Offline

NEXT = {
    "ok": "deliver",
    "code_error": "repair",
    "input_error": "ask_user",
    "missing_package": "stop",
}
JS = "javascript"

# name: (language, code, outcome, exit_code)
ENDINGS = {
    "prints": ("python", "print('hi')", "ok", 0),
    "warns": ("python", "import warnings\nwarnings.warn('careful')", "ok", 0),
    "exits 0": ("python", "raise SystemExit(0)", "ok", 0),
    "exits 3": ("python", "raise SystemExit(3)", "code_error", 3),
    "exits with text": ("python", "raise SystemExit('no')", "code_error", 1),
    "exits 124": ("shell", "exit 124", "code_error", 124),
    "exits 137": ("shell", "exit 137", "code_error", 137),
    "node warns": (JS, "console.error('Error: careful')", "ok", 0),
    "node exits 4": (JS, "process.exitCode = 4", "code_error", 4),
    "node handles it": (JS, "process.on('uncaughtException', () => {}); throw Error()", "ok", 0),
    "shell goes on": ("shell", "false; echo on", "ok", 0),
    "bash syntax": ("bash", "if then", "code_error", 2),
    "no such command": ("bash", "ecoh hi", "code_error", 127),
    "data error": ("shell", "echo 'DATA_ERROR: no rows' >&2; exit 2", "input_error", 2),
    "data error, later": ("shell", "printf 'a\\nDATA_ERROR: b\\nc' >&2; exit 2", "input_error", 2),
    "data error in node": (JS, "console.error('DATA_ERROR: b'); process.exit(2)", "input_error", 2),
    "data error, exit 1": ("shell", "echo 'DATA_ERROR: no rows' >&2; exit 1", "code_error", 1),
    "data error, exit 0": ("shell", "echo 'DATA_ERROR: no rows' >&2", "ok", 0),
    "data error, stdout": ("shell", "echo 'DATA_ERROR: no rows'; exit 2", "code_error", 2),
    "data error, mid-line": ("shell", "echo 'no DATA_ERROR: here' >&2; exit 2", "code_error", 2),
    "import": ("python", "import no_such_package", "missing_package", 1),
    "import from": ("python", "from no_such_package.part import x", "missing_package", 1),
    "import, caught": ("python", "try: import no_such\nexcept ImportError: print(1)", "ok", 0),
    "import of a wrong name": ("python", "from json import no_such_name", "code_error", 1),
    "import of a wrong part": ("python", "import json.no_such_part", "code_error", 1),
    "require": (JS, "require('no-such-package')", "missing_package", 1),
    "node import": (JS, "import x from 'no-such-package'", "missing_package", 1),
    "require of a wrong path": (JS, "require('./helper.js')", "code_error", 1),
    "words of a full disk": (
        "python",
        "raise ValueError('No space left on device')",
        "code_error",
        1,
    ),
    "another's full disk": (
        "shell",
        "echo 'remote: No space left on device' >&2; exit 1",
        "code_error",
        1,
    ),
    "another's full disk, in Python": (
        "python",
        "import sys; sys.exit('remote: No space left on device')",
        "code_error",
        1,
    ),
    "another's full disk, with half of its own": (
        "shell",
        "head -c 130M /dev/zero > /tmp/a; sleep 0.1; echo 'No space left on device' >&2; exit 1",
        "code_error",
        1,
    ),
    "a full disk made up": ("python", "raise OSError(28, 'No space left')", "code_error", 1),
    "words of a large file": ("shell", "echo 'put: File too large' >&2; exit 1", "code_error", 1),
    "words of memory": ("shell", "echo 'db: Cannot allocate memory' >&2; exit 1", "code_error", 1),
    "words of a heap": (
        "shell",
        "echo JavaScript heap out of memory >&2; exit 134",
        "code_error",
        134,
    ),
    "memory made up": ("python", "raise MemoryError('on the GPU')", "code_error", 1),
    "words of a fork": ("shell", "echo 'remote: Cannot fork' >&2; exit 2", "code_error", 2),
    "threads made up": (
        "python",
        """raise RuntimeError("can't start new thread")""",
        "code_error",
        1,
    ),
    "words of an import": ("python", "raise ValueError(\"No module named 'a'\")", "code_error", 1),
    "words of pip": ("python", "print('run pip install requests')", "ok", 0),
}

# name: (language, code, type, a pattern for the whole message, line)
ERRORS = {
    "key": ("python", "row = {}\n\nrow['amount']", "KeyError", "'amount'", 3),
    "no message": ("python", "assert False", "AssertionError", "", 1),
    "in a function": ("python", "def f():\n    1 / 0\nf()", "ZeroDivisionError", ".*zero", 2),
    "syntax": ("python", "x = 1\nif x\n    pass", "SyntaxError", ".+", 2),
    "indentation": ("python", "x = 1\n  y = 2", "IndentationError", "unexpected indent.*", 2),
    "chained": (
        "python",
        "try:\n    {}['a']\nexcept KeyError as e:\n    raise ValueError('outer') from e",
        "ValueError",
        "outer",
        4,
    ),
    "in a library": (
        "python",
        "import fractions\n\nfractions.Fraction('x')",
        "ValueError",
        "Invalid literal.*",
        3,
    ),
    "in eval": ("python", "\n\neval('1 +')", "SyntaxError", ".+", 3),
    "several lines": (
        "python",
        "raise ValueError('one\\nKeyError: two')",
        "ValueError",
        "one\nKeyError: two",
        1,
    ),
    "its own class": ("python", "class Odd(Exception): pass\nraise Odd('订单')", "Odd", "订单", 2),
    "recursion": ("python", "def f():\n    f()\nf()", "RecursionError", "maximum.*", 2),
    "stderr closed": ("python", "import os\nos.close(2)\n[][0]", "IndexError", "list.*", 3),
    "node type": (JS, "const a = null;\n\na.b;", "TypeError", "Cannot read prop.*", 3),
    "node syntax": (JS, "let a = 1;\nlet b = ;", "SyntaxError", "Unexpected token.*", 2),
    "node library": (JS, "\nrequire('path').join(1);", "TypeError", ".*must be of type.*", 2),
    "node JSON": (JS, "\n\nJSON.parse('{');", "SyntaxError", ".*JSON.*", 3),
    "node cause": (
        JS,
        "const cause = new TypeError('inner');\nthrow new RangeError('outer', { cause });",
        "RangeError",
        "outer",
        2,
    ),
    "node several lines": (JS, "throw new Error('one\\ntwo');", "Error", "one\ntwo", 1),
    "node timer": (JS, "setTimeout(() => {\n  missing();\n});", "ReferenceError", "missing.*", 2),
    "node rejection": (JS, "\nPromise.reject(new Error('late'));", "Error", "late", 2),
    "module": (JS, "import fs from 'fs';\nawait 1;\nthrow new Error('no');", "Error", "no", 3),
    "module syntax": (JS, "import fs from 'fs';\n\nlet b = ;", "SyntaxError", "Unexpected t.*", 3),
}

ECHOES = {
    "python": "import os, sys\nprint(sys.stdin.read(), *sys.argv[1:], os.environ['V'], sep='|')",
    JS: """
const stdin = require('fs').readFileSync(0, 'utf8');
console.log([stdin, ...process.argv.slice(2), process.env.V].join('|'));
""",
    "shell": """printf '%s|' "$(cat)" "$@"; printf '%s\\n' "$V" """,
    "bash": """printf '%s|' "$(</dev/stdin)" "$@"; printf '%s\\n' "$V" """,
}

PIP = "[sys.executable, '-m', 'pip', 'install', 'no-such-package']"
INSTALLS = {
    "pip, checked": ("python", f"import subprocess, sys\nsubprocess.check_call({PIP})"),
    "pip, unchecked": ("python", "import os\nos.system('pip install no-such-package')"),
    "notebook style": ("python", "!pip install no-such-package\nprint(1)"),
    "npm": ("bash", "npm install no-such-package"),
}


def assert_outcome(result: Json, outcome: str) -> None:
    assert (result["outcome"], result["next"]) == (outcome, NEXT[outcome]), result
    assert (result["security_events"], result["timed_out"]) == ([], False)


def test_the_result_of_a_plain_run(service: Service) -> None:
    result = service.run("import sys\nprint('héllo')\nprint('note', file=sys.stderr)")
    expected = {
        "outcome": "ok",
        "next": "deliver",
        "exit_code": 0,
        "signal": None,
        "timed_out": False,
        "stdout_excerpt": "héllo\n",
        "stderr_excerpt": "note\n",
        "stdout_bytes": 7,
        "stderr_bytes": 5,
        "truncated": False,
        "error": None,
        "artifacts": [],
        "rejected_artifacts": [],
        "displays": [],
        "checks": [],
        "verified_by": "none",
        "security_events": [],
    }
    assert {name: result[name] for name in expected} == expected
    assert {"wall_ms", "cpu_ms", "peak_memory_bytes", "queued_ms"} <= set(result["resource_usage"])
    assert result["isolation"]["mode"] == "namespaces"


@pytest.mark.ways("cold", "remote")
@pytest.mark.smoke
@pytest.mark.parametrize("case", ENDINGS)
def test_endings(service: Service, case: str) -> None:
    language, code, outcome, exit_code = ENDINGS[case]
    result = service.run(code, language=language)
    assert_outcome(result, outcome)
    assert (result["exit_code"], result["signal"]) == (exit_code, None)


@pytest.mark.parametrize(
    ("language", "code", "signal"),
    [
        ("python", "import os\nos.abort()", 6),
        ("python", "import ctypes\nctypes.string_at(0)", 11),
        ("python", "import os\nos.kill(os.getpid(), 9)", 9),
        (JS, "process.kill(process.pid, 'SIGTERM'); setTimeout(() => {}, 9000)", 15),
        ("shell", "kill -USR1 $$", 10),
    ],
    ids=["abort", "crash", "kill", "node", "shell"],
)
def test_death_by_a_signal(host: Service, language: str, code: str, signal: int) -> None:
    result = host.run(code, language=language)
    assert_outcome(result, "code_error")
    assert (result["exit_code"], result["signal"], result["error"]) == (128 + signal, signal, None)


@pytest.mark.ways("cold", "remote")
@pytest.mark.parametrize("case", ERRORS)
def test_an_uncaught_exception_is_parsed(service: Service, case: str) -> None:
    language, code, kind, message, line = ERRORS[case]
    result = service.run(code, language=language)
    assert_outcome(result, "code_error")
    assert result["error"], result
    assert (result["error"]["type"], result["error"]["line"]) == (kind, line), result
    assert re.fullmatch(message, result["error"]["message"]), result
    assert "\n" not in result["message"]


def test_a_thrown_string_is_parsed(service: Service) -> None:
    result = service.run("\nthrow 'no rows';", language=JS)
    assert_outcome(result, "code_error")
    assert (result["error"]["message"], result["error"]["line"]) == ("no rows", 2)


@pytest.mark.parametrize(
    "code",
    [
        "import sys\nsys.stderr.write('Traceback (most recent call last):\\n"
        '  File "/workspace/main.py", line 1, in <module>\\nKeyError: 1\\n\')',
        "import traceback\ntry: import no_such_package\nexcept ImportError: traceback.print_exc()",
        "import threading\nthreading.Thread(target=lambda: 1 / 0).start()",
    ],
    ids=["forged", "logged", "in a thread"],
)
def test_a_traceback_with_exit_0_is_no_error(service: Service, code: str) -> None:
    result = service.run(code)
    assert "Traceback" in result["stderr_excerpt"]
    assert_outcome(result, "ok")
    assert result["error"] is None


def test_the_message_names_what_is_missing(service: Service) -> None:
    assert "no_such_package" in service.run("import no_such_package")["message"]
    code = "echo 'DATA_ERROR: amount is blank in row 3' >&2; exit 2"
    assert "amount is blank in row 3" in service.run(code, language="shell")["message"]


@pytest.mark.parametrize("offline", ["warm"], indirect=True)
@pytest.mark.parametrize("case", INSTALLS)
def test_installing_is_a_missing_package(offline: Offline, case: str) -> None:
    if case == "npm" and not shutil.which("npm"):
        pytest.skip("npm is not installed")
    language, code = INSTALLS[case]
    assert_outcome(offline.run(code, language=language), "missing_package")


@pytest.mark.parametrize("language", ECHOES)
def test_stdin_arguments_and_environment(service: Service, language: str) -> None:
    stdin, args, value = "one\n二", ["--help", "a b", "", "$HOME", "订单"], "x=y 'z'"
    result = service.run(
        ECHOES[language], language=language, stdin=stdin, args=args, env={"V": value}
    )
    assert result["stdout_excerpt"] == "|".join([stdin, *args, value]) + "\n", result


def test_stdin_may_be_absent_large_or_unread(service: Service) -> None:
    count = "import sys\nprint(len(sys.stdin.read()))"
    large = "x" * (4 << 20)
    assert service.run(count)["stdout_excerpt"] == "0\n"
    assert service.run(count, stdin=large)["stdout_excerpt"] == f"{len(large)}\n"
    assert_outcome(service.run("print(1)", stdin=large), "ok")


def test_inputs_arrive_unchanged(service: Service) -> None:
    inputs = [*text_inputs({"订单 1.csv": "a\r\n"}), {"name": "a/b.bin", "base64": "AP8K"}]
    code = "for name in '订单 1.csv', 'a/b.bin': print(open('input/' + name, 'rb').read())"
    assert service.run(code, inputs=inputs)["stdout_excerpt"] == "b'a\\r\\n'\nb'\\x00\\xff\\n'\n"


@pytest.mark.parametrize(
    ("language", "first_line", "interpreter"),
    [
        ("bash", "", "bash"),
        ("shell", "", "sh"),
        ("shell", "#!/bin/sh", "sh"),
        ("shell", "# not for bash", "sh"),
        ("shell", "#!/bin/bash", "bash"),
        ("shell", "#!/usr/bin/env bash", "bash"),
    ],
)
def test_which_shell_runs(
    service: Service, language: str, first_line: str, interpreter: str
) -> None:
    result = service.run(f"{first_line}\ncat /proc/$$/comm; echo $0", language=language)
    assert result["stdout_excerpt"] == f"{interpreter}\nmain.sh\n"


@pytest.mark.parametrize(
    ("language", "code", "stdout"),
    [
        ("python", "```python\nprint(1)\n```", "1\n"),
        ("python", "\n```\nprint(1)\n```\n\n", "1\n"),
        ("python", "```py\r\nprint(1)\r\n```\r\n", "1\n"),
        ("python", 'print("""\n```\nkept\n```""")', "\n```\nkept\n```\n"),
        ("python", '````python\nprint("""\n```\n""")\n````', "\n```\n\n"),
        (JS, "```js\nconsole.log(`1`)\n```", "1\n"),
        ("shell", "```sh\n#!/bin/bash\necho {1..2}\n```", "1 2\n"),
    ],
    ids=["python", "bare", "CRLF", "in a string", "longer", "javascript", "shell"],
)
def test_one_fence_is_unwrapped(service: Service, language: str, code: str, stdout: str) -> None:
    assert service.run(code, language=language)["stdout_excerpt"] == stdout


@pytest.mark.parametrize(
    "code",
    ["Here it is:\n```python\nprint(1)\n```", "```\nprint(1)\n```\nand\n```\nprint(2)\n```"],
    ids=["with prose", "two fences"],
)
def test_other_markdown_is_a_syntax_error(warm: Service, code: str) -> None:
    result = warm.run(code)
    assert_outcome(result, "code_error")
    assert result["error"]["type"] == "SyntaxError"


def test_the_message_names_stray_files(service: Service) -> None:
    code = "open('stray.csv', 'w').write('a')\nopen('/tmp/scratch.csv', 'w').write('a')"
    result = service.run(code, inputs=text_inputs({"orders.csv": "a"}))
    assert_outcome(result, "ok")
    assert result["artifacts"] == []
    assert re.findall(r"\w+\.(?:csv|py)", result["message"]) == ["stray.csv"]


def test_the_message_tells_of_silence(service: Service) -> None:
    assert "nothing" in service.run("total = 1 + 1")["message"]
    assert "nothing" not in service.run("print(2)")["message"]
    assert "nothing" not in service.run("open('output/a.txt', 'w').write('a')")["message"]


@pytest.mark.parametrize(
    ("data", "pattern"),
    [
        (b"a\xffb", "a\ufffdb"),
        (b"a\xe8\xae", "a\ufffd+"),
        (b"a\xed\xa0\x80b", "a\ufffd+b"),
        (b"a\xc0\xafb", "a\ufffd+b"),
        (b"a\0b\x1b", "a\0b\x1b"),
    ],
    ids=["stray byte", "cut short", "surrogate", "overlong", "controls are kept"],
)
def test_bytes_that_are_not_utf8_are_replaced(warm: Service, data: bytes, pattern: str) -> None:
    result = warm.run(f"import os\nos.write(1, {data!r})\nos.write(2, {data!r})")
    for stream in ["stdout", "stderr"]:
        assert re.fullmatch(pattern, result[f"{stream}_excerpt"])
        assert result[f"{stream}_bytes"] == len(data)


def test_an_error_that_is_not_utf8_still_gets_a_reply(service: Service) -> None:
    result = service.run("raise ValueError('a\\udcff\\0b')")
    assert result["error"]["type"] == "ValueError"
    assert re.fullmatch("a.+b", result["error"]["message"])
