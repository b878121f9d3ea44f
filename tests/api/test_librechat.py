"""LibreChat's code API: runs, and the files that go from one to the next."""

from __future__ import annotations

import json
from datetime import datetime, timezone

import pytest

from harness import Cloche, Json, Service
from librechat import PREFIX, Chat, form
from manual_pages import first_block
from openapi_schema import check_reply, example_for

METADATA = "/sessions/{session}/objects/{file}"


def changed(result: Json) -> set[str]:
    return {file["name"] for file in result["files"] if not file.get("inherited")}


def edit_over_two_calls(service: Service) -> None:
    chat = Chat(service)
    large = bytes(range(256)) * 20_000  # which any other run would be given as a mount
    chat.upload({"a/b/orders.csv": b"n\n1\n", "same.txt": b"same", "old.txt": b"old"})
    chat.upload({"large.bin": large, "empty.txt": b""})
    before = dict(chat.files)

    first = chat.run(
        "import os\n"
        "open('/mnt/data/a/b/orders.csv', 'a').write('2\\n')\n"
        "open('a/b/helper.sh', 'w').write('echo 3 >> a/b/orders.csv')\n"
        "open('same.txt', 'w').write('same')\n"
        "open('large.bin', 'r+b').write(b'X')\n"
        "os.rename('old.txt', 'new.txt')"
    )
    assert (first["code"], first["signal"], first["stderr"]) == (0, None, "")
    assert changed(first) == {"a/b/orders.csv", "a/b/helper.sh", "large.bin", "new.txt"}
    assert first["deleted_files"] == ["old.txt"]
    inherited = {file["name"]: file["id"] for file in first["files"] if file.get("inherited")}
    assert inherited == {name: before[name]["id"] for name in ("same.txt", "empty.txt")}

    second = chat.run("sh a/b/helper.sh; sed -i s/1/0/ /mnt/data/a/b/orders.csv; ls", "bash")
    assert second["stdout"].split() == ["a", "empty.txt", "large.bin", "new.txt", "same.txt"]
    assert changed(second) == {"a/b/orders.csv"}
    assert chat.download("a/b/orders.csv") == b"n\n0\n2\n3\n"
    assert chat.download("large.bin") == b"X" + large[1:]
    assert Chat(service, files=before).download("large.bin") == large


@pytest.mark.smoke
def test_files_are_changed_in_place_over_two_calls(service: Service) -> None:
    edit_over_two_calls(service)


def test_files_are_changed_in_place_however_the_sandbox_is_enforced(host: Service) -> None:
    edit_over_two_calls(host)


PROGRAMS = {
    "py": "import sys; print(open('in.txt').read(), sys.argv[1])",
    "js": "console.log(require('fs').readFileSync('in.txt', 'utf8'), process.argv[2])",
    "node": "import fs from 'fs'; console.log(fs.readFileSync('in.txt', 'utf8'), process.argv[2])",
    "ts": "const text: string = require('fs').readFileSync('in.txt', 'utf8');"
    "console.log(text, process.argv[2])",
    "bash": 'echo "$(<in.txt)" "$1"',
}


@pytest.mark.parametrize("lang", PROGRAMS)
def test_each_language_starts_among_the_files(service: Service, lang: str) -> None:
    chat = Chat(service)
    chat.upload({"in.txt": b"text"})
    for _ in range(2):  # the second may find a sandbox waiting
        assert chat.printed(PROGRAMS[lang], lang, args=["$(id) x"]) == "text $(id) x\n"


def test_a_module_from_one_call_is_imported_in_the_next(service: Service) -> None:
    chat = Chat(service)
    assert changed(chat.run("open('/mnt/data/helper.py', 'w').write('N = 7')")) == {"helper.py"}
    result = chat.run("import helper; print(helper.N)")
    assert (result["stdout"], changed(result)) == ("7\n", set())


def test_python_starts_warm(warm: Service) -> None:
    warm.await_zygotes()
    run_id = Chat(warm).run("print(1)")["session_id"]
    assert warm.request("GET", f"/v1/runs/{run_id}").json()["isolation"]["warm"]


def test_files_outlast_the_service_and_a_run_can_be_replayed(cloche: Cloche) -> None:
    with cloche.serve() as service:
        chat = Chat(service)
        chat.upload({"log.txt": b"a"})
        chat.printed("open('log.txt', 'a').write('b')")
        (run,) = service.request("GET", "/v1/runs").json()["runs"]
        record = service.request("GET", f"/v1/runs/{run['run_id']}")
        assert check_reply(record, "GET", "/v1/runs/{id}", 200)["edits_inputs"]
    with cloche.serve() as chat.service:
        assert chat.printed("cat log.txt", "bash") == "ab"
    done = cloche.call("runs", "replay", run["run_id"], "--json")
    assert json.loads(done.stdout)["differences"] == [], done.stdout


def test_the_model_is_told_on_stderr_what_went_wrong(service: Service) -> None:
    chat = Chat(service)
    chat.upload({"kept.txt": b"whole", "spare.txt": b"spare"})
    raised = chat.run("print('so far')\nopen('partial.txt', 'w')\n{}['amount']")
    assert (raised["stdout"], raised["code"], changed(raised)) == ("so far\n", 1, {"partial.txt"})
    assert raised["stderr"].endswith("KeyError: 'amount'\n")
    assert "7" in chat.run("exit 7", "bash")["stderr"]

    stopped = chat.run("echo half > kept.txt; rm spare.txt; sleep 60", "bash", timeout=500)
    assert (stopped["code"], stopped["signal"]) == (None, "SIGKILL")
    assert "500" in stopped["stderr"] and "No change to /mnt/data was kept" in stopped["stderr"]
    assert (changed(stopped), stopped["deleted_files"]) == (set(), [])

    hostile = chat.run("ln -s /etc/passwd link.txt; cp /bin/true kept.txt", "bash")
    assert "link.txt was not kept: a symbolic link" in hostile["stderr"]
    assert "kept.txt was not kept" in hostile["stderr"]
    assert changed(hostile) == set() and chat.download("kept.txt") == b"whole"


def test_a_file_that_is_moved_and_then_rejected_is_not_lost(warm: Service) -> None:
    chat = Chat(warm)
    chat.upload({"sums.csv": b"n\n=SUM(A1)\n", "a": b"in the way"})
    moved = chat.run("mv sums.csv final.csv; rm a; mkdir a; echo 1 > a/b", "bash")
    assert "sums.csv was not deleted" in moved["stderr"]
    assert chat.printed("cat sums.csv a/b", "bash") == "n\n=SUM(A1)\n1\n"

    chat = Chat(warm)
    chat.upload({f"{number}.txt": b"x" for number in range(120)})
    for _ in range(2):  # a call keeps 100 new files
        chat.run("mkdir -p all; mv *.txt all", "bash")
    assert set(chat.files) == {f"all/{number}.txt" for number in range(120)}


def test_a_chart_that_is_shown_is_a_file(warm: Service) -> None:
    chat = Chat(warm)
    chat.upload({"figure-1.png": b"\x89PNG\r\n\x1a\nmine"})
    (name,) = changed(chat.run("import matplotlib.pyplot as plt; plt.plot([1]); plt.show()"))
    assert chat.download(name).startswith(b"\x89PNG")
    assert chat.download("figure-1.png").endswith(b"mine")


def test_changes_to_read_only_files_are_dropped(warm: Service) -> None:
    chat = Chat(warm)
    files = {"pptx/SKILL.md": b"# Slides", "pptx/scripts/__init__.py": b""}
    chat.upload(files, "skill", id="pptx", version=3, read_only="true")
    result = chat.run("echo x > pptx/SKILL.md; rm pptx/scripts/*; echo x > pptx/own.txt", "bash")
    assert (changed(result), result["deleted_files"]) == ({"pptx/own.txt"}, [])
    assert chat.printed("cat pptx/SKILL.md", "bash") == "# Slides"


def test_the_later_of_two_files_with_one_name_is_given(warm: Service) -> None:
    chat = Chat(warm)
    chat.upload({"a.txt": b"old"})
    old = chat.files["a.txt"]
    chat.upload({"a.txt": b"new"})
    assert chat.printed("cat a.txt", "bash", files=[old, chat.files["a.txt"]]) == "new"


def test_files_are_described_listed_and_deleted(warm: Service) -> None:
    chat = Chat(warm)
    chat.upload({"dir/résumé 1.txt": b"abc", "b.txt": b"", "c.txt": b"c"})
    name = "dir/résumé 1.txt"
    file = chat.files[name]

    reply = chat.on_file("GET", METADATA, name)
    facts = check_reply(reply, "GET", PREFIX + "/sessions/{id}/objects/{name}", 200)
    age = datetime.now(timezone.utc) - datetime.strptime(
        facts["lastModified"], "%Y-%m-%dT%H:%M:%S.%f%z"
    )
    assert (facts["size"], facts["originalFilename"]) == (3, name)
    assert 0 <= age.total_seconds() < 60

    def listing(detail: str = "") -> list:
        reply = chat.on_file("GET", "/files/{session}", name, detail=detail)
        return check_reply(reply, "GET", PREFIX + "/files/{id}", 200)

    assert listing()[0] == f"{file['storage_session_id']}/{file['id']}.txt"
    assert listing("full")[0]["metadata"] == {"original-filename": name}
    deleted = chat.on_file("DELETE", "/files/{session}/{file}", "b.txt")
    check_reply(deleted, "DELETE", PREFIX + "/files/{id}/{name}", 200)
    assert chat.on_file("DELETE", METADATA, "c.txt").status == 200
    assert [entry["name"] for entry in listing("normalized")] == [name]
    assert chat.on_file("GET", METADATA, "b.txt").status == 404
    assert chat.post_code("pass").status == 403

    # An id from before the switch.
    assert chat.request("GET", "/sessions/V1StGXR8_Z5jdHi6B-myT/objects/x").status == 404


def test_a_batch_keeps_the_files_that_are_not_refused(warm: Service) -> None:
    chat = Chat(warm)
    bad = {"../up.txt": b"x", "fake.png": b"text"}
    reply = chat.post_form("/upload/batch", form({**bad, "good.txt": b"x"}, kind="user"))
    result = check_reply(reply, "POST", PREFIX + "/upload/batch", 200)
    assert (result["message"], result["succeeded"], result["failed"]) == ("partial_success", 1, 2)
    assert [file["status"] for file in result["files"]] == ["error", "error", "success"]

    reply = chat.post_form("/upload/batch", form(bad, kind="user"))
    assert check_reply(reply, "POST", PREFIX + "/upload/batch", 400)["message"] == "error"
    chat.upload({f"{number}.txt": b"x" for number in range(200)})
    assert chat.printed("ls | wc -l", "bash") == "200\n"


ONE = {"a.txt": b"x"}
BAD_FORMS = {
    "no_file": (form({}, kind="user"), 400, "has no file"),
    "cut_off": (form({"a.txt": b"x" * 100})[:-40], 400, "is malformed"),
    "name": (form({"/etc/passwd": b"x"}), 400, "is an absolute path"),
    "content": (form({"a.png": b"text"}), 415, "type_mismatch"),
    "kind": (form(ONE, kind="team"), 400, "kind must be"),
    "no_id": (form(ONE, kind="agent"), 400, "need an id"),
    "no_version": (form(ONE, kind="skill", id="s"), 400, "needs a version"),
    "long_id": (form(ONE, kind="agent", id="x" * 300), 400, "at most 256 bytes"),
    "too_many": (form({f"{n}.txt": b"x" for n in range(201)}), 413, "more than 200 files"),
}


def test_a_bad_upload_is_refused_and_leaves_nothing(cloche: Cloche) -> None:
    with cloche.serve("--storage-bytes", "1M", "--disk-bytes", "64K") as service:
        chat = Chat(service)
        over_quota = (form({"a.txt": b"x", "b.txt": b"x" * 2**21}), 413, "storage quota")
        for body, status, text in [*BAD_FORMS.values(), over_quota]:
            reply = chat.post_form("/upload", body)
            assert text in check_reply(reply, "POST", PREFIX + "/upload", status)["error"]
        assert chat.request("POST", "/upload", {}).status == 415
        assert list((cloche.state / "files").iterdir()) == []

        chat.upload({"a.txt": b"x" * 100_000})
        result = chat.run("print(1)")
        assert "over disk_bytes" in result["stderr"] and result["deleted_files"] == []


def test_a_service_that_keeps_no_files_says_so(cloche: Cloche) -> None:
    with cloche.serve("--keep-files", "0") as service:
        result = Chat(service).run("print(1); open('a.txt', 'w')")
        assert (result["stdout"], result["files"]) == ("1\n", [])
        assert "keep-files is 0" in result["stderr"]


REFERENCE = {"id": "0" * 32, "storage_session_id": "0" * 32, "name": "a.txt"}


@pytest.mark.parametrize(
    ("fields", "status", "text"),
    [
        ({"lang": "cobol"}, 400, "language must be"),
        ({"lang": None}, 400, "lang must be a string"),
        ({"code": 1}, 400, "code must be"),
        ({"args": "x"}, 400, "args must be"),
        ({"timeout": 10**9}, 400, "above the ceiling"),
        ({"files": [1]}, 400, "files[0] must be an object"),
        ({"files": [REFERENCE] * 1001}, 400, "more than 1000"),
        ({"files": [REFERENCE]}, 403, "files[0]: there is no such file"),
    ],
)
def test_a_bad_request_is_refused(warm: Service, fields: Json, status: int, text: str) -> None:
    reply = Chat(warm).request("POST", "/exec", {"lang": "py", "code": "pass", **fields})
    assert text in check_reply(reply, "POST", PREFIX + "/exec", status)["error"]


@pytest.mark.parametrize("name", ["../main.py", "/tmp/a", "a\0b", ""])
def test_a_file_is_given_no_name_outside_the_folder(warm: Service, name: str) -> None:
    chat = Chat(warm)
    chat.upload(ONE)
    assert chat.post_code("pass", files=[{**chat.files["a.txt"], "name": name}]).status == 400


def test_the_example_fits_the_specification(warm: Service) -> None:
    reply = Chat(warm).request("POST", "/exec", example_for(PREFIX + "/exec"))
    assert check_reply(reply, "POST", PREFIX + "/exec", 200)["files"]


def test_a_language_that_the_operator_defines_is_run(cloche: Cloche) -> None:
    config = cloche.state.parent / "cloche.conf"
    config.write_text(first_block("docs/languages.md", "ini"))
    code = '#include <fstream>\nint main() { std::ofstream("a.txt", std::ios::app) << "y"; }'
    with cloche.serve("--config", config) as service:
        chat = Chat(service)
        chat.upload(ONE)
        assert changed(chat.run(code, "cpp")) == {"a.txt"}
        assert chat.download("a.txt") == b"xy"
