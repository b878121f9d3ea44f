"""Open Terminal's API, called as Open WebUI and its file browser call it."""

from __future__ import annotations

import io
import os
import re
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urlencode

import pytest

from cluster import Cluster
from cluster import cluster as cluster
from harness import Cloche, Json, Reply, Service, wait_until
from manual_pages import manage, read
from openapi_schema import SPEC, check_reply
from test_openapi import routes_in

ROOT = "/open-terminal"
HOME = "/home/sandbox"
PNG = b"\x89PNG\r\n\x1a\n\0\xff"
ODD_NAME = "-$(touch pwned) `id`; 'é\" +&%41.txt"


@dataclass
class User:
    """Each of its JSON replies is held against openapi.yaml."""

    service: Service
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    chat: str = "first"
    key: str = ""

    def request(
        self, method: str, route: str, body: object = None, form: str = "", /, **query: object
    ) -> Reply:
        headers = {"X-User-Id": self.id, "X-Session-Id": self.chat}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        headers |= {"Content-Type": form} if form else {}
        path = f"{ROOT}{route}?{urlencode(query, doseq=True)}"
        reply = self.service.request(method, path, body, headers)
        described = re.sub(r"[0-9a-f]{32}", "{name}", ROOT + route)
        if reply.headers["Content-Type"] == "application/json" and described in SPEC["paths"]:
            listed = SPEC["paths"][described][method.lower()]["responses"]
            if str(reply.status) in listed:
                check_reply(reply, method, described, reply.status)
        return reply

    def ok(self, method: str, route: str, body: object = None, /, **query: object) -> Json:
        reply = self.request(method, route, body, **query)
        assert reply.status == 200, reply.body
        return reply.json()

    def get(self, route: str, **query: object) -> Json:
        return self.ok("GET", route, **query)

    def start(self, command: str, wait: float = 0, **fields: object) -> Json:
        return self.ok("POST", "/execute", {"command": command, **fields}, wait=wait)

    def bash(self, command: str, **fields: object) -> str:
        result = self.start(command, 60, **fields)
        assert (result["status"], result["exit_code"]) == ("done", 0), result
        return text_of(result)

    def poll(self, started: Json, **query: object) -> Json:
        return self.get(f"/execute/{started['id']}/status", **query)

    def expect(self, started: Json, text: str) -> None:
        wait_until(lambda: text in text_of(self.poll(started)), f"it prints {text!r}")

    def write(self, path: str, content: str) -> Json:
        return self.ok("POST", "/files/write", {"path": path, "content": content})

    def read(self, path: str, **query: object) -> str:
        return self.get("/files/read", path=path, **query)["content"]

    def names(self, directory: str = ".") -> list[str]:
        return [entry["name"] for entry in self.get("/files/list", directory=directory)["entries"]]

    def upload(self, directory: str, *files: tuple[str, bytes]) -> Reply:
        head = '--edge\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
        body = b"".join(head.format(name).encode() + data + b"\r\n" for name, data in files)
        form = "multipart/form-data; boundary=edge"
        return self.request(
            "POST", "/files/upload", body + b"--edge--\r\n", form, directory=directory
        )

    def session(self) -> Json:
        headers = {"X-API-Key": self.key} if self.key else {}
        listed = self.service.request("GET", "/v1/sessions", headers=headers).json()["sessions"]
        (own,) = [one for one in listed if one["user"] == self.id]
        return own


def text_of(result: Json) -> str:
    return "".join(entry["data"] for entry in result["output"]).replace("\r\n", "\n")


def refusal(reply: Reply, status: int) -> str:
    assert reply.status == status, reply.body
    return reply.json()["detail"]


@pytest.fixture(params=["warm", "container", "remote"])
def anywhere(request: pytest.FixtureRequest) -> User:
    """A new user in each isolation mode, and through a worker."""
    return User(request.getfixturevalue(request.param))


@pytest.fixture
def user(warm: Service) -> User:
    return User(warm)


def test_open_webui_finds_a_plain_terminal_and_its_tools(warm: Service) -> None:
    nobody = User(warm, "")
    assert nobody.request("GET", "/api/v1/policies").status == 404
    assert nobody.get("/api/config")["features"] == {
        "terminal": False,
        "notebooks": False,
        "system": True,
    }
    prompt = nobody.get("/system")["prompt"]
    assert HOME in prompt and "There is no network." in prompt and "pytest" in prompt

    paths = nobody.get("/openapi.json")["paths"]
    tools = {one["operationId"] for item in paths.values() for one in item.values()}
    assert (
        tools <= set(re.findall(r"`(\w+)`", read("docs/integrations/open-webui.md")))
        and len(tools) == 12
    )
    for route, item in paths.items():
        assert item.keys() <= SPEC["paths"][ROOT + route.replace("process_id", "name")].keys()


@pytest.mark.smoke
def test_a_command_makes_a_file_that_the_user_is_shown(anywhere: User) -> None:
    anywhere.write("in/a.txt", "tea\n")
    command = 'tr a-z A-Z < a.txt > ~/b.txt; echo "$NAME"; echo wrong >&2; exit 3'
    result = anywhere.start(command, 60, cwd="in", env={"NAME": "$(x) y"})
    assert result == {
        "id": result["id"],
        "command": command,
        "cwd": f"{HOME}/in",
        "status": "done",
        "exit_code": 3,
        "output": [{"type": "output", "data": "$(x) y\r\nwrong\r\n"}],
        "next_offset": 15,
        "truncated": False,
    }
    assert anywhere.get("/files/display", path="b.txt") == {"path": f"{HOME}/b.txt", "exists": True}
    assert not anywhere.get("/files/display", path="in")["exists"]
    assert [anywhere.read(path) for path in ("~/b.txt", "/home/user/b.txt")] == ["TEA\n"] * 2
    assert anywhere.read(anywhere.bash("realpath b.txt").strip()) == "TEA\n"

    record = anywhere.service.request("GET", f"/v1/runs/{result['id']}").json()
    assert (record["user"], record["exit_code"]) == (anywhere.id, 3)


def test_a_command_takes_keys_and_is_killed(anywhere: User) -> None:
    def type_(keys: str) -> Reply:
        return anywhere.request("POST", f"/execute/{started['id']}/input", {"input": keys})

    started = anywhere.start('read -r name; echo "hello $name"; sleep 600')
    assert (started["status"], started["exit_code"]) == ("running", None)
    assert type_(r"é\\t\q\n").json() == {"status": "ok"}
    anywhere.expect(started, "hello é\\t\\q\n")
    assert anywhere.poll(started, offset=anywhere.poll(started)["next_offset"])["output"] == []
    type_(r"\x03")
    assert anywhere.poll(started, wait=60)["exit_code"] == -2
    assert "has exited" in refusal(type_("late"), 400)

    for trap, force, code in [("-", False, -15), ("''", False, -9), ("-", True, -9)]:
        started = anywhere.start(f"trap {trap} TERM; echo ready; sleep 600")
        anywhere.expect(started, "ready")
        assert anywhere.ok("DELETE", f"/execute/{started['id']}", force=force)["status"] == "killed"
        assert anywhere.poll(started)["exit_code"] == code
    assert [one["status"] for one in anywhere.get("/execute")] == ["done", *["killed"] * 3]


def test_long_output_comes_in_pages_or_as_its_tail(user: User) -> None:
    expected = "".join(f"é{number}\n" for number in range(1, 40001))
    pages = [user.start("seq -f é%g 40000", 60)]
    while pages[-1]["truncated"]:
        pages.append(user.poll(pages[0], offset=pages[-1]["next_offset"]))
    assert len(pages) == 3
    assert text_of({"output": [page["output"][0] for page in pages]}) == expected

    last = user.poll(pages[0], tail=2, offset="null", wait="")
    assert (text_of(last), last["truncated"]) == ("é39999\né40000\n", True)
    assert last["next_offset"] == pages[-1]["next_offset"]


def test_a_chat_has_its_own_folder_and_commands(user: User) -> None:
    other = replace(user, chat="second")
    user.write("project/a.txt", "a")
    assert user.ok("POST", "/files/cwd", {"path": "project"}) == {"cwd": f"{HOME}/project"}
    assert "no folder" in refusal(user.request("POST", "/files/cwd", {"path": "a.txt"}), 404)
    assert (user.bash("pwd"), other.bash("pwd")) == (f"{HOME}/project\n", f"{HOME}\n")
    assert (user.names(), other.names()) == (["a.txt"], ["project"])

    (started,) = user.get("/execute")
    assert user.poll(started)["status"] == "done"
    assert other.request("GET", f"/execute/{started['id']}/status").status == 404

    # A command that was meant for a folder which has gone must not run in another.
    other.bash("rm -r project")
    assert "cwd" in refusal(user.request("POST", "/execute", {"command": "true"}), 400)

    for number in range(64):
        replace(user, chat=str(number)).ok("POST", "/files/cwd", {"path": "/tmp"})
    folders = [replace(user, chat=chat).get("/files/cwd")["cwd"] for chat in ("first", "0")]
    assert folders == [HOME, "/tmp"]


def test_a_file_is_read_by_its_lines_or_its_kind(user: User) -> None:
    assert user.write("a.txt", "one\r\ntwo\né") == {"path": f"{HOME}/a.txt", "size": 11}
    whole = {"path": f"{HOME}/a.txt", "total_lines": 3, "content": "one\r\ntwo\né"}
    assert user.get("/files/read", path="a.txt") == whole
    assert user.read("a.txt", start_line=2) == "two\né"
    assert user.read("a.txt", start_line="null", end_line=1) == "one\r\n"

    user.bash("seq 2000000 > long")
    assert "start_line" in refusal(user.request("GET", "/files/read", path="long"), 413)
    part = user.get("/files/read", path="long", start_line=165668, end_line=165670)
    assert (part["content"], part["total_lines"]) == ("165668\n165669\n165670\n", 2000000)

    for name, data in {"a.PNG": PNG, "latin": b"caf\xe9"}.items():
        assert user.upload(".", (name, data)).status == 200
    image = user.request("GET", "/files/read", path="a.PNG")
    assert (image.headers["Content-Type"], image.body) == ("image/png", PNG)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    user.write("word/document.xml", f'<p xmlns="{space}"><t>Tea is dear</t></p>')
    user.bash("python3 -m zipfile -c a.docx word")
    assert user.read("a.docx") == "Tea is dear\n"
    user.bash("mkfifo pipe; echo > bad.docx")
    for path, status in {
        "latin": 415,
        "no": 404,
        "no.pdf": 404,
        "pipe": 400,
        "bad.docx": 400,
    }.items():
        assert user.request("GET", "/files/read", path=path).status == status


def test_replacements_are_made_all_or_not_at_all(user: User) -> None:
    def change(*replacements: Json) -> Reply:
        return user.request("POST", "/files/replace", {"path": "a", "replacements": replacements})

    user.write("a", "x = 1\nx = 1\nx = 1\ny\n")
    first, many = {"target": "y", "replacement": "z"}, {"target": "x", "replacement": "xx"}
    assert "replacement 2: " in refusal(change(first, many), 400)
    assert "is empty" in refusal(change({"target": "", "replacement": "z"}), 400)
    assert "not have" in refusal(change({**first, "end_line": 3}), 400)
    assert "10,000 times" in refusal(change(*[{**many, "allow_multiple": True}] * 30), 413)
    assert "2 MiB" in refusal(change({**first, "replacement": "z" * (2 << 20)}), 413)
    assert user.read("a") == "x = 1\nx = 1\nx = 1\ny\n"

    second_line = {"target": "1", "replacement": "2", "start_line": 2, "end_line": 2}
    assert change(first, second_line, {**many, "allow_multiple": True}).json()["size"] == 23
    assert user.read("a") == "xx = 1\nxx = 2\nxx = 1\nz\n"


def test_the_file_browser_uploads_moves_archives_and_deletes(anywhere: User) -> None:
    def move(source: str, destination: str) -> Reply:
        return anywhere.request(
            "POST", "/files/move", {"source": source, "destination": destination}
        )

    data = os.urandom(20 << 20)  # more than a process's output is kept of
    for _ in range(2):
        assert anywhere.ok("POST", "/files/mkdir", {"path": "d/empty"})["path"] == f"{HOME}/d/empty"
    uploaded = anywhere.upload(f"{HOME}/d", ("../../é.bin", data))
    assert uploaded.json() == {"path": f"{HOME}/d/é.bin", "size": len(data)}
    assert anywhere.upload("d", ("none", b"")).json()["size"] == 0
    listing = anywhere.get("/files/list", directory="d")
    assert listing["writable"] and not anywhere.get("/files/list", directory="/etc")["writable"]
    assert [(one["name"], one["type"], one["writable"]) for one in listing["entries"]] == [
        ("empty", "directory", True),
        ("none", "file", True),
        ("é.bin", "file", True),
    ]
    assert abs(listing["entries"][1]["modified"] - time.time()) < 600

    assert "already" in refusal(move("d/none", "d/é.bin"), 409)
    assert move("d/é.bin", "d/b.bin").status == 200
    assert anywhere.request("GET", "/files/view", path="d/b.bin").body == data

    anywhere.bash("mkfifo d/pipe; ln -s .. d/up; touch -d @0 d/none")
    reply = anywhere.request("POST", "/files/archive", {"paths": [f"{HOME}/d"]})
    assert 'filename="d.zip"' in reply.headers["Content-Disposition"]
    with zipfile.ZipFile(io.BytesIO(reply.body)) as archive:
        assert archive.namelist() == ["d/", "d/b.bin", "d/empty/", "d/none", "d/up/"]
        assert archive.read("d/b.bin") == data
    assert anywhere.request("POST", "/files/archive", {"paths": ["d", "no"]}).status == 404

    for path in ("~", ".", "/home", "/"):
        assert "home folder" in refusal(anywhere.request("DELETE", "/files/delete", path=path), 400)
    assert anywhere.names() == ["d"]
    assert anywhere.ok("DELETE", "/files/delete", path="d")["type"] == "directory"
    assert anywhere.names() == []


def test_files_are_found_by_name_and_by_text(anywhere: User) -> None:
    def found(route: str, key: str, **query: object) -> list[object]:
        return [match[key] for match in anywhere.get(route, **query)["matches"]]

    for path, text in {
        "json.py": "raise SystemExit('a module of the user was imported')",
        "src/tea.py": "a\n😀 Tea (1)\n",
        "src/b.txt": "tea\ntea",
        "src/binary": "tea\0",
        ".hidden/tea": "",
    }.items():
        anywhere.write(path, text)
    anywhere.bash("mkfifo src/pipe; ln -s .. src/up")

    assert anywhere.get("/files/grep", query=r"T.a \(") == {
        "query": r"T.a \(",
        "path": HOME,
        "matches": [{"file": f"{HOME}/src/tea.py", "line": 2, "content": "😀 Tea (1)"}],
        "truncated": False,
    }
    tea = {"query": "tea", "case_insensitive": True}
    assert found("/files/grep", "line", **tea) == [1, 2, 2]
    assert found("/files/grep", "line", **tea, include=["*.md", "*.py"]) == [2]
    assert found("/files/grep", "line", **tea, path="src/b.txt", max_results=1) == [1]
    assert len(found("/files/grep", "file", **tea, match_per_line=False)) == 2
    assert found("/files/grep", "line", query="(", regex=False, path="src") == [2]
    assert "regular expression" in refusal(anywhere.request("GET", "/files/grep", query="("), 400)

    assert found("/files/glob", "path", pattern="**/*.py") == ["json.py", "src/tea.py"]
    assert found("/files/glob", "path", pattern="*.py", exclude="src/*") == ["json.py"]
    assert found("/files/glob", "path", pattern="s*", type="directory") == ["src", "src/up"]
    assert anywhere.get("/files/glob", pattern="*", max_results=1)["truncated"]
    assert anywhere.request("GET", "/files/glob", pattern="*", path="no").status == 404

    page = anywhere.get("/files/matches", query="tea", limit=1)
    assert (page["results"][0]["relative_path"], page["next_offset"]) == ("src/tea.py", 1)
    assert page["results"][0]["content_matches"] == [{"line": 2, "column": 4, "text": "😀 Tea (1)"}]
    page = anywhere.get("/files/matches", query="tea", offset=1)
    assert ([one["name"] for one in page["results"]], page["next_offset"]) == (["b.txt"], None)
    assert len(anywhere.get("/execute")) == 1


@pytest.mark.waits
def test_a_search_that_never_ends_is_stopped_in_the_sandbox(user: User) -> None:
    def running() -> list[str]:
        listed = user.service.request("GET", route).json()["processes"]
        return [one["process_id"] for one in listed if one["status"] == "running"]

    user.write("a", "a" * 60 + "!")
    route = f"/v1/sessions/{user.session()['session_id']}/processes"
    with ThreadPoolExecutor() as pool:
        search = pool.submit(user.request, "GET", "/files/grep", query="(a+)+$")
        wait_until(running, "the search has begun")
        # Held still, it takes no core from other tests.
        held = user.service.request("POST", f"{route}/{running()[0]}/input", {"signal": "SIGSTOP"})
        assert held.status == 204 and user.names() == ["a"]
        assert "stopped after 30" in refusal(search.result(), 400)
    wait_until(lambda: not running(), "it is killed")


def test_skills_are_read_from_the_home_folder(user: User) -> None:
    assert user.get("/skills") == []
    user.write(
        ".agents/skills/t/SKILL.md", "---\nname: 'a b'\ndescription: >\n  Brew\n  tea\n---\nBoil."
    )
    user.write(".agents/skills/t/scripts/pour.sh", "")
    user.write(".agents/skills/bare/SKILL.md", "No front matter")
    (skill,) = user.get("/skills")
    assert (skill["id"], skill["description"]) == ("terminal:a%20b", "Brew tea")
    whole = {**skill, "content": "Boil.", "resources": ["scripts/pour.sh"]}
    assert user.get("/skills/read", name="a b") == whole
    assert user.request("GET", "/skills/read", name="bare").status == 404


def test_names_and_patterns_stay_text(anywhere: User) -> None:
    name = f"{ODD_NAME}\r\nSet-Cookie: a"
    anywhere.write(name, ODD_NAME)
    assert anywhere.read(name) == ODD_NAME
    assert len(anywhere.get("/files/grep", query=ODD_NAME, regex=False, path=name)["matches"]) == 1
    assert anywhere.get("/files/glob", pattern=f"{ODD_NAME}*")["matches"][0]["path"] == name
    for reply in (
        anywhere.request("GET", "/files/view", path=name),
        anywhere.request("GET", f"/files/serve{HOME}/{quote(name)}"),
        anywhere.request("POST", "/files/archive", {"paths": [name]}),
    ):
        assert reply.status == 200 and "Set-Cookie" not in reply.headers
    assert anywhere.names() == [name]


def test_a_page_never_has_the_services_origin(user: User) -> None:
    for name in ("a.html", "a.svg", "a.xml", "a"):
        user.write(name, "<script>alert(1)</script>")
        viewed = user.request("GET", "/files/view", path=name)
        served = user.request("GET", f"/files/serve{HOME}/{name}")
        for reply in (viewed, served):
            is_page = reply is served and name == "a.html"
            policy = set(reply.headers["Content-Security-Policy"].split("; "))
            assert {
                "sandbox allow-scripts" if is_page else "sandbox",
                "default-src 'none'",
            } <= policy
            assert is_page != reply.headers.get("Content-Disposition", "").startswith("attachment")
            assert reply.headers["X-Content-Type-Options"] == "nosniff"
            assert reply.body == b"<script>alert(1)</script>"

    # A browser that follows a link names no user.
    assert user.service.request("GET", f"{ROOT}/files/serve{HOME}/a.html").status == 400


def test_bad_requests_say_what_is_wrong(user: User) -> None:
    for reply, words in [
        (replace(user, id="").request("GET", "/files/list"), "X-User-Id"),
        (replace(user, id="x" * 257).request("GET", "/files/list"), "at most 256"),
        (user.request("POST", "/execute", {}), "command is required"),
        (user.request("POST", "/execute", {"command": "a\0"}), "NUL"),
        (user.request("POST", "/execute", {"command": "a"}, wait="nan"), "from 0 to 300"),
        (user.request("POST", "/execute", {"command": "a"}, tail=1.5), "whole number"),
        (user.request("POST", "/files/write", {"path": "", "content": ""}), "must be a path"),
        (user.request("POST", "/files/write", {"path": "a", "append": True}), "not a field"),
        (user.request("DELETE", "/files/delete"), "path is required"),
        (user.request("GET", "/files/read", path="a\0b"), "NUL"),
        (user.request("GET", "/files/read", path="a" * 5000), "longer than"),
        (user.request("GET", "/files/grep", query="a", max_results=501), "1 to 500"),
        (user.request("POST", "/files/archive", {"paths": []}), "1 to 1000"),
        (user.request("POST", "/files/upload", {}), "form"),
        (user.upload(".", ("a", b"1"), ("b", b"2")), "only one"),
        (user.upload(".", ("..", b"1")), "name"),
    ]:
        assert words in refusal(reply, 400)
    assert user.names() == [] == user.get("/execute")


def test_two_users_see_nothing_of_each_other(anywhere: User) -> None:
    other = User(anywhere.service)
    look = "cat ~/secret /tmp/secret {} 2>/dev/null; kill -0 {} 2>/dev/null && echo alive; true"
    home = anywhere.bash("echo tea | tee secret > /tmp/secret; pwd -P").strip()
    started = anywhere.start("for _ in {1..9}; do env true; done; sleep 600 & echo $! .; wait")
    anywhere.expect(started, ".")
    look = look.format(f"{home}/secret", text_of(anywhere.poll(started)).split()[0])

    assert other.bash(look) == ""
    assert anywhere.bash(look) == "tea\ntea\ntea\nalive\n"
    assert other.names() == [] == other.get("/files/grep", query="tea")["matches"]
    for path in ("secret", "/tmp/secret", f"{home}/secret"):
        assert anywhere.read(path) == "tea\n"
        assert other.request("GET", "/files/read", path=path).status in (403, 404)
    for method, rest, body in [("GET", "/status", None), ("POST", "/input", {"input": "a"})]:
        assert other.request(method, f"/execute/{started['id']}{rest}", body).status == 404
    assert other.request("DELETE", f"/execute/{started['id']}").status == 404
    assert anywhere.poll(started)["status"] == "running"


def test_a_user_is_one_tenants_and_takes_a_full_key(cloche: Cloche) -> None:
    keys = [
        manage(cloche, "keys", "create", *words).strip()
        for words in (["acme"], ["acme"], ["other"], ["acme", "--run-only"])
    ]
    with cloche.serve("--cold") as service:
        own, same, foreign, run_only, keyless = (
            User(service, "ann", key=key) for key in [*keys, ""]
        )
        own.write("a", "tea")
        assert (same.names(), foreign.names()) == (["a"], [])
        for method, pattern in routes_in("src/api/compat/open_terminal/routes.c"):
            route = pattern.removeprefix(ROOT)
            statuses = [one.request(method, route).status for one in (run_only, keyless)]
            assert statuses == ([200, 200] if route == "/openapi.json" else [403, 401])


def test_first_requests_at_once_make_one_workspace(anywhere: User) -> None:
    names = [f"{number:02}" for number in range(16)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: anywhere.write(name, ""), names))
    assert anywhere.names() == names
    assert anywhere.session()["on_idle"] == "pause"


def test_files_outlast_idleness_and_a_restart_with_other_settings(cloche: Cloche) -> None:
    host = "127.0.0.1:9"  # which nothing is sent to
    network = ("--allow-host", host, "--default-host", host)
    with cloche.serve("--cold", "--session-idle", "1s") as service:
        user = User(service)
        user.bash("mkdir d; echo tea > d/a")
        user.ok("POST", "/files/cwd", {"path": "d"})
        wait_until(lambda: user.session()["status"] == "paused", "it pauses")
        user.write("b", user.read("a"))
    for flags in (network, ()):
        with cloche.serve("--cold", *flags) as user.service:
            assert user.bash("cat a b") == "tea\ntea\n"
            assert bool(user.bash("echo -n $http_proxy")) == bool(flags)
            assert user.session()["idle_ms"] == 30 * 60_000


@pytest.mark.waits
def test_files_outlast_a_crash_once_they_have_been_saved(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:
        user = User(service)
        started = user.start("echo tea > a; cat")
        first = user.session()["saved_at"]
        wait_until(lambda: user.session()["saved_at"] != first, "it is saved")
        user.ok("POST", f"/execute/{started['id']}/input", {"input": "\4"})
        assert user.poll(started, wait=60)["exit_code"] == 0
        service.process.kill()
        service.process.wait()
    with cloche.serve("--cold") as user.service:
        assert user.read("a") == "tea\n"


def test_files_move_to_another_worker(cluster: Cluster) -> None:
    first = cluster.worker()
    user = User(cluster.serve(workers=1))
    user.bash("echo tea > a")
    cluster.worker()
    first.stop()
    assert user.bash("cat a") == "tea\n"


def test_a_workspace_that_has_expired_or_been_deleted_begins_anew(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--session-idle", "1s", "--keep-sessions", "1s") as service:
        user = User(service)
        user.write("old", "")
    with cloche.serve("--cold") as user.service:
        time.sleep(2.5)  # it expires after the first sweep, and long before the second
        user.write("new", "")
        assert user.names() == ["new"]
        assert (
            user.service.request("DELETE", f"/v1/sessions/{user.session()['session_id']}").status
            == 204
        )
        assert user.names() == []


def test_a_service_that_keeps_nothing_takes_no_files(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--keep-sessions", 0) as service:
        reply = User(service).request("POST", "/files/write", {"path": "a", "content": ""})
        assert "keep-sessions" in refusal(reply, 403)
