"""Reading, writing and removing a session's files, with no step."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import IncompleteRead
from pathlib import Path
from urllib.parse import quote

import pytest

from events import Events
from harness import Cloche, Service, wait_until

MIB = 1 << 20


@pytest.mark.smoke
def test_a_file_is_written_read_listed_and_removed(service: Service) -> None:
    name = "données/Q1 100%.csv"
    with service.session() as session:
        session.put(quote(name), b"a,b\r\n\xff\0")
        assert session.value(f"open({name!r}, 'rb').read()") == repr(b"a,b\r\n\xff\0")
        reply = session.request("GET", f"/files/{quote(name)}")
        assert reply.body == b"a,b\r\n\xff\0"
        assert reply.headers["Content-Disposition"].startswith("attachment")

        session.put("empty", b"")
        assert session.request("GET", "/files").json()["files"] == [
            {"path": name, "bytes": 7, "file_id": None},
            {"path": "empty", "bytes": 0, "file_id": None},
        ]
        assert session.request("DELETE", f"/files/{quote('données')}").status == 204
        assert session.request("GET", f"/files/{quote(name)}").status == 404
        assert session.request("DELETE", f"/files/{quote(name)}").status == 404


@pytest.mark.parametrize("size", [MIB - 1, MIB, 3 * MIB + 1])
def test_a_file_of_several_chunks_comes_back_the_same(service: Service, size: int) -> None:
    content = random.Random(size).randbytes(size)
    with service.session() as session:
        session.put("data", content + b"longer at first")
        session.put("data", content)
        assert session.get("data") == content


@pytest.mark.unsanitized
def test_a_large_file_does_not_pass_through_the_services_memory(cloche: Cloche) -> None:
    content = random.Random(1).randbytes(MIB) * 150
    with cloche.serve() as service, service.session() as session:
        session.put("data", content)
        assert session.get("data") == content
        status = Path(f"/proc/{service.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) < 64 << 10


def test_calls_do_not_wait_for_a_step(service: Service) -> None:
    code = "import os, time\nopen('so-far', 'w').write('half')\nprint('in')\n"
    code += "while not os.path.exists('go'): time.sleep(0.01)"
    with (
        service.session() as session,
        Events(service, code, f"/v1/sessions/{session.id}/runs") as events,
    ):
        events.await_text("in")
        assert session.get("so-far") == b"half"
        session.put("go", b"")
        assert events.result()["outcome"] == "ok"


def test_nor_do_they_while_a_pause_waits_for_it(warm: Service) -> None:
    code = "import os, time\nprint('in')\nwhile not os.path.exists('go'): time.sleep(0.01)"
    with (
        warm.session() as session,
        Events(warm, code, f"/v1/sessions/{session.id}/runs") as events,
        ThreadPoolExecutor() as threads,
    ):
        events.await_text("in")
        pausing = threads.submit(session.pause)
        time.sleep(0.2)
        session.put("go", b"")
        assert (events.result()["outcome"], pausing.result()["status"]) == ("ok", "paused")


def test_no_file_is_a_mixture_of_two(warm: Service) -> None:
    versions = [bytes([number]) * (24 * MIB) for number in range(3)]
    with warm.session() as session, ThreadPoolExecutor() as threads:
        list(threads.map(session.put, "fff", versions))
        assert session.get("f") in versions

        with closing(warm.connect()) as connection:
            connection.request("GET", f"/v1/sessions/{session.id}/files/f")
            response = connection.getresponse()
            session.bash("head -c 24M /dev/urandom > g; mv g f")
            with pytest.raises(IncompleteRead):
                response.read()


def test_a_running_program_is_replaced_and_a_read_only_folder_removed(warm: Service) -> None:
    with warm.session() as session:
        session.bash("cp /bin/cat app; mkdir -p a/b; touch a/b/c; chmod 555 a/b")
        process = session.start("./app")
        process.send("up\n")
        process.expect("up")
        session.put("app", b"#!/bin/sh\necho new")
        assert session.bash("./app") == "new\n"
        assert session.request("DELETE", "/files/a").status == 204


@pytest.mark.ways("warm", "container")
def test_python_starts_warm_after_a_file_call(host: Service) -> None:
    def had_the_library() -> bool:
        with host.session() as session:
            session.put("a.txt", b"a")
            code = "import sys; had = 'openpyxl' in sys.modules; import openpyxl; print(had)"
            return session.printed(code) == "True\n"

    wait_until(had_the_library, "a zygote has the library")


def test_a_file_beyond_the_memory_is_refused_and_kills_nothing(host: Service) -> None:
    with host.session(limits={"memory_bytes": 32 * MIB}) as session:
        process = session.start("cat")
        assert session.request("PUT", "/files/f", bytes(40 * MIB)).status == 413
        assert process.read()["status"] == "running"


def test_a_body_for_no_session_is_refused_before_it_is_sent(warm: Service) -> None:
    headers = {"Content-Length": str(900 * MIB), "Expect": "100-continue"}
    assert warm.request("PUT", f"/v1/sessions/{'0' * 32}/files/f", None, headers).status == 404


def test_a_link_leads_to_nothing_of_the_hosts(host: Service, tmp_path: Path) -> None:
    secret = tmp_path / "secret"
    secret.write_text("the host's")
    with host.session() as session:
        session.ok(
            "import os\nopen('own', 'w').write('own')\nos.symlink('own', 'in')\nos.mkfifo('pipe')\n"
            f"os.symlink({'../' * 9 + str(secret)!r}, 'out')"
        )
        assert session.get("in") == b"own"
        assert session.request("GET", "/files/out").status in (403, 404)
        assert session.request("PUT", "/files/out", b"changed").status in (403, 404)
        assert secret.read_text() == "the host's"
        assert session.request("GET", "/files/pipe").status == 400
        assert session.request("PUT", "/files/pipe", b"x").status == 400


def test_inputs_stay_read_only(host: Service) -> None:
    with host.session() as session:
        session.ok("", inputs=[{"name": "a.csv", "text": "given"}])
        assert session.request("PUT", "/files/input/a.csv", b"forged").status == 403
        assert session.request("DELETE", "/files/input/a.csv").status == 403
        assert session.get("input/a.csv") == b"given"


def test_a_file_that_does_not_fit_leaves_the_old_one(host: Service) -> None:
    with host.session(limits={"disk_bytes": 2 * MIB}) as session:
        session.put("data", b"old")
        for name in ("data", "new"):
            assert session.request("PUT", f"/files/{name}", bytes(3 * MIB)).status == 413
        assert session.get("data") == b"old"
        assert session.request("GET", "/files/new").status == 404


@pytest.mark.parametrize("path", ["../etc/passwd", "a/%2e%2e/%2e%2e/b", "%2Fetc/passwd", "a%00b"])
def test_a_path_stays_in_the_working_directory(warm: Service, path: str) -> None:
    with warm.session() as session:
        assert session.request("GET", f"/files/{path}").status == 400
