"""What a session keeps from step to step, and what each step gives back."""

import gzip
import hashlib
import json
from collections.abc import Iterator

import pytest

from events import Events, record
from fake_model import EXAMPLE, EXPECT, FORGETFUL, RIGHT
from harness import Json, Service, Session, text_inputs

JS = {"language": "javascript"}
BASH = {"language": "bash"}
MIB = 1 << 20
ORDERS = text_inputs({"orders.csv": (EXAMPLE / "orders.csv").read_text()})


@pytest.fixture
def session(service: Service) -> Iterator[Session]:
    with service.session() as made:
        yield made


def names(files: list[Json]) -> list[str]:
    return [file["name"] for file in files]


def upload(service: Service, content: bytes) -> str:
    reply = service.request("POST", "/v1/files?name=a.bin", content, {"Content-Type": "a/b"})
    return reply.json()["file_id"]


@pytest.mark.ways("warm", "cold", "container")
@pytest.mark.smoke
@pytest.mark.parametrize("first", ["python", "javascript", "bash"])
def test_languages_keep_their_variables_and_share_the_files(host: Service, first: str) -> None:
    with host.session() as session:
        session.ok("", language=first)
        session.ok("x = 20\nopen('/tmp/note', 'w').write('py ');")
        session.ok(
            "const fs = require('fs'); let x = 5; fs.appendFileSync('/tmp/note', 'js')", **JS
        )
        assert session.printed("cat /tmp/note", **BASH) == "py js"
        assert session.value("x * 2 + 2") == "42"
        assert session.value("x + 1", **JS) == "6"


def test_nothing_reaches_another_session_or_a_plain_run(session: Session) -> None:
    session.ok("x = 1\nopen('/tmp/note', 'w').close()")
    code = "import os\nprint('x' in globals(), os.path.exists('/tmp/note'))"
    plain = session.service.run(code)
    with session.service.session() as other:
        assert other.printed(code) == plain["stdout_excerpt"] == "False False\n"
    assert not {"value", "rolled_back", "session_id"} & set(plain)


@pytest.mark.parametrize(
    ("language", "code", "value"),
    [
        ("python", "1 + 1", "2"),
        ("python", "'é'", "'é'"),
        ("python", "x = 1", None),
        ("python", "None", None),
        ("python", "0", "0"),
        ("python", "'é' + 'a' ; # quiet", None),
        ("python", "if True:\n    3", None),
        ("python", "'a doc'\n4 # four\n\n", "4"),
        ("python", "```python\n5\n```", "5"),
        ("python", "import asyncio\nawait asyncio.sleep(0, 6)", "6"),
        ("python", "import asyncio\nx = await asyncio.sleep(0, 6)\nx + 1", "7"),
        ("python", "import asyncio\nasyncio.run(asyncio.sleep(0, 8))", "8"),
        ("python", "__name__", "'__main__'"),
        ("python", "from __future__ import annotations\ndef f(a: Nope): pass\n9", "9"),
        ("javascript", "1 + 1", "2"),
        ("javascript", "({ a: [1n, NaN] })", "{ a: [ 1n, NaN ] }"),
        ("javascript", "const x = 1", None),
        ("javascript", "null", "null"),
        ("javascript", "-0", "-0"),
        ("javascript", "await new Promise((done) => setTimeout(done, 1, 3))", "3"),
        ("javascript", "(async () => 4)()", "4"),
        ("javascript", "import p, {\n join as j } from 'path'\nj('a', p.sep)", "'a/'"),
        ("javascript", "import * as os from 'node:os';\nexport const e = os.EOL\ne", "'\\n'"),
        ("javascript", "(await import('os')).EOL + 'import(x)'", "'\\nimport(x)'"),
        ("bash", "echo 1", None),
    ],
)
def test_the_value_is_that_of_a_final_expression(
    warm: Service, language: str, code: str, value: str | None
) -> None:
    with warm.session(language=language) as session:
        assert session.value(code) == value
        assert session.value("") is None


def test_a_task_begun_in_one_step_is_awaited_in_another(session: Session) -> None:
    session.ok(
        "import asyncio\ngo = asyncio.Event()\nasync def f():\n await go.wait()\n return 7\n"
        "task = asyncio.get_running_loop().create_task(f())\nawait asyncio.sleep(0)"
    )
    assert session.value("go.set()\nawait task") == "7"


def test_javascript_may_declare_a_name_again(session: Session) -> None:
    session.ok("const a = await 1; class B {}; function c() { return a }", **JS)
    assert session.run("const d = nope", **JS)["error"]["type"] == "ReferenceError"
    assert session.value("const a = 2; class B {}; const d = 3; c() + d", **JS) == "5"


def test_an_exception_keeps_what_was_done_and_shows_earlier_lines(session: Session) -> None:
    session.ok("# \f\ndef divide(n):\n    return 1 / n")
    result = session.run("done = True\n\ndivide(0)\ndone = False")

    assert (result["outcome"], result["exit_code"], result["rolled_back"]) == (
        "code_error",
        1,
        False,
    )
    assert result["error"] == {
        "type": "ZeroDivisionError",
        "message": "division by zero",
        "line": 3,
    }
    assert [line for line in result["stderr_excerpt"].splitlines() if line.strip(" ~^")] == [
        "Traceback (most recent call last):",
        '  File "<step 2>", line 3, in <module>',
        "    divide(0)",
        '  File "<step 1>", line 3, in divide',
        "    return 1 / n",
        "ZeroDivisionError: division by zero",
    ]
    assert session.value("done") == "True"
    assert session.printed("import inspect\nprint(inspect.getsource(divide), end='')") == (
        "def divide(n):\n    return 1 / n\n"
    )


def test_so_does_one_in_javascript(session: Session) -> None:
    session.ok("function first(list) {\n  return list[0]\n}", **JS)
    result = session.run("var done = true\nfirst(null)", **JS)

    assert (result["error"]["type"], result["error"]["line"]) == ("TypeError", 2)
    assert result["stderr_excerpt"].startswith("step-1.js:2\n  return list[0]\n")
    assert ".cloche" not in result["stderr_excerpt"]
    assert session.value("done", **JS) == "true"


@pytest.mark.ways("warm", "remote")
@pytest.mark.parametrize(
    ("language", "code", "outcome", "exit_code", "line"),
    [
        ("python", "\n1 +", "code_error", 1, 2),
        ("python", "import asyncio\nawait asyncio.sleep('a')", "code_error", 1, 2),
        ("python", "raise KeyboardInterrupt", "code_error", 1, 1),
        ("python", "import no_such_package", "missing_package", 1, 1),
        ("python", "open('/etc/shadow')", "denied", 1, 1),
        ("python", "exit()", "ok", 0, None),
        ("python", "import sys\nsys.exit(3)", "code_error", 3, None),
        (
            "python",
            "import sys\nsys.stderr.write('DATA_ERROR: no')\nsys.exit(2)",
            "input_error",
            2,
            None,
        ),
        ("javascript", "\n1 +* 2", "code_error", 1, 2),
        ("javascript", "require('no-such-package')", "missing_package", 1, 1),
        ("javascript", "process.exit(3); x = 0", "code_error", 3, None),
        ("javascript", "process.exitCode = 4", "code_error", 4, None),
        ("javascript", "Promise.reject(Error()); await new Promise(() => {})", "code_error", 1, 1),
        ("bash", "exit 5", "code_error", 5, None),
        ("bash", "kill 0", "code_error", 143, None),
    ],
)
def test_a_step_ends_as_a_run_would_but_the_session_goes_on(
    session: Session, language: str, code: str, outcome: str, exit_code: int, line: int | None
) -> None:
    session.ok("x = 1")
    session.ok("x = 1", **JS)
    result = session.run(code, language=language)

    assert (result["outcome"], result["exit_code"]) == (outcome, exit_code)
    assert (result["error"] or {}).get("line") == line
    assert (result["rolled_back"], result["session_lost"]) == (False, False)
    assert session.value("x") == session.value("x", **JS) == "1"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import os, sys\nprint(sys.stdin.read(), *sys.argv[1:], os.environ['A'])"),
        (
            "javascript",
            "console.log(require('fs').readFileSync(0, 'utf8'), process.argv[2], process.env.A)",
        ),
        (
            "javascript",
            "for await (const s of process.stdin) "
            "console.log(`${s}`, process.argv[2], process.env.A)",
        ),
        ("shell", 'echo "$(cat)" "$1" "$A"'),
    ],
)
def test_stdin_and_args_are_a_steps_own_and_env_stays(
    service: Service, language: str, code: str
) -> None:
    with service.session(language=language, env={"A": "a"}) as session:
        assert session.printed(code, stdin="1", args=["x"]) == "1 x a\n"
        assert session.printed(code, stdin="2", args=["y"], env={"A": "b"}) == "2 y b\n"
        assert session.printed(code, stdin="3", args=["z"]) == "3 z b\n"
        assert session.printed(code, stdin="4", args=["z"], env={"A": "a"}) == "4 z a\n"


def test_a_module_that_a_step_wrote_can_be_imported(session: Session) -> None:
    session.run("import main")
    session.ok("echo 'ANSWER = 42' > main.py", **BASH)
    assert session.value("import main\nmain.ANSWER") == "42"


def test_a_pool_of_processes_can_call_an_earlier_steps_function(session: Session) -> None:
    session.ok("import multiprocessing\ndef square(n): return n * n")
    session.ok("pool = multiprocessing.get_context('fork').Pool(2)")
    assert session.value("pool.map(square, [1, 2, 3])") == "[1, 4, 9]"


def test_allowed_modules_hold_for_every_step(service: Service) -> None:
    with service.session(allowed_modules=["math", "path"]) as session:
        session.ok("import math")
        session.ok("require('path')", **JS)
        session.ok("true", **BASH)
        assert session.run("import csv")["error"]["message"] == "Module not allowed: csv"
        assert session.run("require('os')", **JS)["error"]["message"] == "Module not allowed: os"


@pytest.mark.ways("warm", "cold", "container")
@pytest.mark.parametrize("layout", ["folders", "flat"])
def test_inputs_stay_and_one_of_the_same_name_replaces_the_old(host: Service, layout: str) -> None:
    folder = "input/" if layout == "folders" else ""
    large = [bytes([n]) * (5 * MIB) for n in (1, 2)]
    read = f"sha256sum < {folder}d/a; cat {folder}b"

    with host.session(layout=layout, language="bash") as session:
        session.ok("", inputs=text_inputs({"b": "stays"}))
        for content in [b"first", b"2nd", *large, b"small again"]:
            given = (
                {"file_id": upload(host, content)}
                if content in large
                else {"text": content.decode()}
            )
            result = session.ok(read, inputs=[{"name": "d/a", **given}])
            assert result["stdout_excerpt"] == f"{hashlib.sha256(content).hexdigest()}  -\nstays"
            assert result["artifacts"] == []
        assert session.run(f"open('{folder}b', 'w')", language="python")["outcome"] == "denied"


def test_inputs_that_do_not_fit_leave_the_session_as_it_was(warm: Service) -> None:
    with warm.session(limits={"memory_bytes": 16 * MIB}, language="shell") as session:
        session.ok("", inputs=text_inputs({"d/a": "a" * 10 * MIB}))
        for files in [{"d": ""}, {"d/a/b": ""}, {"b": "b" * 10 * MIB}]:
            result = session.run("echo ran", inputs=text_inputs(files))
            assert (result["outcome"], result["exit_code"]) == ("input_error", None)
        replaced = text_inputs({"d/a": "c" * 12 * MIB})
        assert session.printed("ls input; head -c 1 input/d/a", inputs=replaced) == "d\nc"


def test_only_new_and_changed_files_come_back(host: Service) -> None:
    with host.session(language="bash") as session:
        first = session.ok("echo 1 > output/a.txt; ln -s a.txt output/link; echo > note")
        assert (names(first["artifacts"]), names(first["rejected_artifacts"])) == (
            ["a.txt"],
            ["link"],
        )
        assert "note" in first["message"]

        second = session.ok("echo 2 > output/b.txt; echo 1 > output/a.txt")
        assert (names(second["artifacts"]), second["rejected_artifacts"]) == (["b.txt"], [])
        assert "note" not in second["message"]

        third = session.ok(
            "touch -r output/a.txt t; echo 3 > output/a.txt; touch -r t output/a.txt"
        )
        assert [host.download(file) for file in third["artifacts"]] == [b"3\n"]
        assert host.download(first["artifacts"][0]) == b"1\n"

        session.ok("rm output/b.txt")
        assert names(session.ok("echo 2 > output/b.txt")["artifacts"]) == ["b.txt"]


def test_a_change_through_a_mapping_is_noticed(session: Session) -> None:
    session.ok("import mmap\nf = open('output/a.txt', 'w+')\nf.write('a')\nf.flush()")
    session.ok("m = mmap.mmap(f.fileno(), 1)\nm[:] = b'b'")
    assert [session.service.download(a) for a in session.ok("m[:] = b'c'")["artifacts"]] == [b"c"]


def test_its_files_can_be_listed(session: Session) -> None:
    assert session.request("GET", "/files").json() == {"files": []}
    code = "mkdir d; echo note > d/n; echo > output/a.txt"
    made = session.ok(code, inputs=text_inputs({"in.txt": "abc"}), **BASH)["artifacts"][0]
    session.ok("")

    files = session.request("GET", "/files").json()["files"]
    assert [(f["path"], f["bytes"]) for f in files] == [
        ("input/in.txt", 3),
        ("d/n", 5),
        ("output/a.txt", 1),
    ]
    assert session.service.download(files[0]) == b"abc"
    assert [files[1]["file_id"], files[2]["file_id"]] == [None, made["file_id"]]


def test_checks_see_what_earlier_steps_brought_and_made(session: Session) -> None:
    session.ok("", inputs=ORDERS)
    assert session.run(FORGETFUL, expect=EXPECT)["outcome"] == "check_failed"
    made = session.ok(RIGHT, expect=EXPECT)
    unchanged = session.ok("", expect=EXPECT)
    assert (unchanged["verified_by"], unchanged["artifacts"]) == ("caller", [])

    session.service.request("DELETE", f"/v1/files/{made['artifacts'][0]['file_id']}")
    assert names(session.ok("", expect=EXPECT)["artifacts"]) == ["summary.csv"]
    assert session.run("rm output/*", expect=EXPECT, **BASH)["outcome"] == "artifact_error"


def forms(result: Json) -> list[tuple[str, str | None]]:
    return [(shown["media_type"], shown.get("text")) for shown in result["displays"]]


RICH = """
class Shown:
    def __init__(self, **forms):
        self.forms = forms
    def __repr__(self):
        return "plain"
for form in "html markdown svg latex json png".split():
    setattr(Shown, f"_repr_{form}_", lambda self, form=form: self.forms.get(form))
class Bundle:
    def _repr_mimebundle_(self, include=None, exclude=None):
        return {"text/plain": "b", "text/markdown": "*b*"}, {}
import io, PIL.Image
png = io.BytesIO()
PIL.Image.new("L", (1, 1)).save(png, "png")
"""


def test_display_takes_the_richest_form_and_keeps_the_order(session: Session) -> None:
    session.ok(RICH)
    result = session.ok(
        "display(Shown(html='<b>', markdown='no'), Shown(png=png.getvalue()))\n"
        "display(Shown(svg='<svg/>'))\n"
        "display(Shown(latex='$x$'), Shown(json={'a': 1}), Bundle(), Shown(), Shown, 'text')\n"
        "Shown(markdown='# last')"
    )
    assert forms(result) == [
        ("text/html", "<b>"),
        ("image/png", None),
        ("image/svg+xml", "<svg/>"),
        ("text/latex", "$x$"),
        ("application/json", '{"a": 1}'),
        ("text/markdown", "*b*"),
        ("text/plain", "plain"),
        ("text/plain", "<class '__main__.Shown'>"),
        ("text/plain", "text"),
        ("text/markdown", "# last"),
    ]
    assert result["value"] == "plain"
    assert session.service.download(result["displays"][1]).startswith(b"\x89PNG")
    assert session.ok("")["displays"] == []
    shown = session.ok("display([1], { _repr_html_: () => '<i>' })", **JS)
    assert forms(shown) == [("text/plain", "[ 1 ]"), ("text/html", "<i>")]


@pytest.mark.ways("warm", "cold")
def test_tables_and_charts_are_displayed(session: Session) -> None:
    table = session.ok(
        "import pandas as pd\ndf = pd.read_csv('input/orders.csv')\ndf", inputs=ORDERS
    )
    ((media_type, html),) = forms(table)
    assert (media_type, "<th>product</th>" in html, "product" in table["value"]) == (
        "text/html",
        True,
        True,
    )

    image = [("image/png", None)]
    assert forms(session.ok("import matplotlib.pyplot as plt\nplt.plot([1, 2]);")) == image
    assert forms(session.ok("fig, ax = plt.subplots()\nax.plot([2, 1])\nfig")) == image
    assert forms(session.ok("1")) == []
    assert forms(session.ok("ax.set_title('later')\nfig")) == image
    assert forms(session.ok("df.amount.plot()\nplt.show()\ndf.amount.plot.bar()")) == image * 2

    for code in ["import plotly.graph_objects as go\nf = go.Figure(go.Bar(y=[3]))\nf", "f.show()"]:
        ((media_type, text),) = forms(session.ok(code))
        assert media_type == "application/vnd.plotly.v1+json"
        assert json.loads(text)["data"] == [{"type": "bar", "y": [3]}]


def test_what_is_shown_is_bounded(warm: Service) -> None:
    with warm.session(limits={"output_bytes": 1000, "excerpt_bytes": 100}) as session:
        assert len(session.value("'a' * 500")) <= 100
        too_long = session.ok("display('a' * 600, 'b' * 600, 'c')")
        assert [text[0] for _, text in forms(too_long)] == ["a", "c"]
        assert [file["code"] for file in too_long["rejected_artifacts"]] == ["too_large"]
        assert len(session.ok("display(*range(150))")["displays"]) == 100

        links = "for n in value 1.html; do ln -s /etc/passwd /.cloche/displays/$n; done"
        result = session.ok(links, **BASH)
        assert (result["value"], result["displays"]) == (None, [])


def test_a_step_can_be_streamed(session: Session) -> None:
    session.ok("x = 3")
    with Events(session.service, "print(x)\nx + 1", f"/v1/sessions/{session.id}/runs") as events:
        assert (events.result()["value"], events.text()) == ("4", "3\n")


def test_each_step_is_recorded_without_the_sessions_secrets(warm: Service) -> None:
    secret = "hunter2-hunter2"
    with warm.session(user="ann") as session:
        first = session.ok(
            "import os\nkept = os.environ['KEY']", env={"KEY": secret}, inputs=ORDERS
        )
        second = session.ok("print(kept)\ndisplay(kept)\nkept", env={"KEY": "another-value"})
    stored = record(warm, second["run_id"])

    assert second["value"] == repr(secret)
    assert secret not in json.dumps(stored)
    assert (
        stored["value"]
        == repr(stored["displays"][0]["text"])
        == repr(stored["stdout_excerpt"][:-1])
    )
    assert (stored["session_id"], stored["step"], stored["user"]) == (session.id, 2, "ann")
    assert (stored["previous_run_id"], stored["env_names"]) == (first["run_id"], ["KEY"])
    assert names(record(warm, first["run_id"])["inputs"]) == ["orders.csv"]

    assert warm.cloche.call("runs", "verify").returncode == 0
    assert "step of a session" in warm.cloche.call("runs", "replay", second["run_id"]).stderr


@pytest.mark.parametrize(
    "mischief",
    [
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding='utf-8')",
        "import builtins\nbuiltins.open = builtins.eval = builtins.repr = builtins.compile = None",
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])",
    ],
)
def test_what_code_does_to_python_leaves_later_steps_working(
    session: Session, mischief: str
) -> None:
    for _ in range(3):
        result = session.ok(f"import io, sys\n{mischief}\nprint('a')\n1")
        assert (result["stdout_excerpt"], result["value"]) == ("a\n", "1")
    session.ok("sys.stdout.close()")
    assert session.printed("print('b')") == "b\n"


def test_a_step_can_free_the_descriptors_that_another_used_up(session: Session) -> None:
    assert session.run("held = []\nwhile True: held.append(open('/dev/null'))")["exit_code"] == 1
    assert session.value("del held\n1") == "1"


def test_a_figure_that_cannot_be_drawn_fails_one_step(session: Session) -> None:
    result = session.run("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.title('$5_% to $1');")
    assert "a figure could not be drawn" in result["message"]
    session.ok("")


def test_a_file_that_a_variable_holds_open_is_whole(session: Session) -> None:
    (file,) = session.ok("f = open('output/a.txt', 'w')\nf.write('whole')")["artifacts"]
    assert session.service.download(file) == b"whole"


def test_javascript_may_declare_the_names_of_globals(session: Session) -> None:
    session.ok("function process() {}; let Promise, Set, Number, Object, String, Error, Date", **JS)
    assert session.run("null.x", **JS)["error"]["type"] == "TypeError"
    assert session.value("import { EOL } from 'os'\ndisplay(1); EOL.length", **JS) == "1"


def test_only_real_imports_and_exports_are_rewritten(session: Session) -> None:
    text = "\nimport x from 'y'\nexport const a = import('z') + import.meta.url\n"
    code = (
        "import os from 'os'; import { sep, // a note\n join } from 'path' // import q from 'r'\n"
        f"export function f() {{ return `{text}` }}\nexport {{ f }}\nexport default f\n"
        "console.log(f() + os.EOL + join('a', sep) + import.meta.url)"
    )
    assert session.printed(code, **JS) == f"{text}\na/file:///workspace/main.js\n"


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold")
@pytest.mark.waits
def test_javascript_waits_for_its_callbacks_but_not_for_what_is_to_last(session: Session) -> None:
    code = """
    const fs = require('fs'), zlib = require('zlib')
    fs.writeFileSync('/tmp/d', require('crypto').randomBytes(3 << 20))
    fs.createReadStream('/tmp/d').pipe(zlib.createGzip()).pipe(fs.createWriteStream('output/d.gz'))
    require('child_process').exec('echo child', (_, out) => setTimeout(console.log, 20, out.trim()))
    setInterval(() => {}, 50); setTimeout(() => {}, 1e6); require('net').createServer().listen(0); 0
    """
    result = session.ok(code, **JS)
    assert result["stdout_excerpt"] == "child\n"
    assert len(gzip.decompress(session.service.download(result["artifacts"][0]))) == 3 * MIB

    lasting = "require('child_process').spawn('sleep', ['600']); 1"
    result = session.run(lasting, limits={"wall_ms": 4000}, **JS)
    assert (result["value"], "still pending" in result["stderr_excerpt"]) == ("1", True)
    session.ok("", **JS)


def test_a_javascript_error_in_another_languages_step_is_shown(session: Session) -> None:
    poll = "require('fs').existsSync('/tmp/go') && (require('fs').rmSync('/tmp/go'), null.x)"
    session.ok(f"setInterval(() => {poll}, 5); 0", **JS)
    wait = "touch /tmp/go; while [ -e /tmp/go ]; do sleep 0.01; done"
    errors = session.run(wait, **BASH)["stderr_excerpt"] + session.run("", **JS)["stderr_excerpt"]
    assert "TypeError" in errors


def test_an_exit_that_is_caught_keeps_its_status_and_its_output(session: Session) -> None:
    code = "(async () => process.exit(4))().catch(() => { console.log('a'); process.exit(1) })"
    result = session.run(code, **JS)
    assert (result["exit_code"], result["stdout_excerpt"]) == (4, "a\n")
    assert session.printed("", **JS) == ""


def test_checks_still_read_an_input_whose_upload_is_gone(session: Session) -> None:
    file_id = upload(session.service, ORDERS[0]["text"].encode())
    session.ok("", inputs=[{"name": "orders.csv", "file_id": file_id}])
    assert session.service.request("DELETE", f"/v1/files/{file_id}").status == 204
    assert session.ok(RIGHT, expect=EXPECT)["verified_by"] == "caller"


def test_no_two_artifacts_have_one_name(warm: Service) -> None:
    verifier = {"language": "shell", "code": "cat output/a.txt output/workspace/a.txt"}
    with warm.session(layout="flat", language="shell") as session:
        session.ok("echo 1 > a.txt")
        result = session.ok("echo 2 > output/a.txt", expect={"verifier": verifier})
        assert names(result["artifacts"]) == ["a.txt", "workspace/a.txt"]


def test_replaced_inputs_that_are_held_open_count(warm: Service) -> None:
    step = {"inputs": text_inputs({"a": "a" * 30 * MIB})}
    with warm.session(limits={"memory_bytes": 64 * MIB}) as session:
        session.ok("held = []")
        outcomes = [
            session.run("held.append(open('input/a'))", **step)["outcome"] for _ in range(6)
        ]
        assert outcomes == ["ok"] * 5 + ["input_error"]
        session.ok("held.clear()")
        session.ok("", **step)


def test_a_variable_may_change_without_end(warm: Service) -> None:
    with warm.session(language="shell") as session:
        for digit in "0123456789":
            assert session.printed("echo $A | head -c 1", env={"A": digit * 100_000}) == digit


def test_a_secret_that_html_would_disguise_is_not_recorded(warm: Service) -> None:
    with warm.session(env={"KEY": "p&ssw0rd<x>-tail"}) as session:
        result = session.ok("import os, pandas\npandas.DataFrame([os.environ['KEY']])")
    assert "ssw0rd" in result["displays"][0]["text"]
    assert "ssw0rd" not in json.dumps(record(warm, result["run_id"]))
