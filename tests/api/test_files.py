"""Uploads and downloads, and stored files as the inputs of runs."""

from __future__ import annotations

import hashlib
import json
import os
import re
import signal
import socket
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from harness import TIMEOUT_SECONDS, Cloche, Json, Reply, Service, wait_until
from process_tree import descendants

MIB = 1 << 20
FORM = "multipart/form-data; boundary=BB"
AWKWARD = b"a\r\n--\r\n--C\r\n\0\xff" * 20000 + b"\r\n"
LARGE = b"0123456789abcde\n" * (5 * MIB // 16)


def post(
    service: Service, query: str, body: bytes | Iterable[bytes], media_type: str = "text/plain"
) -> Reply:
    """A body that is not bytes is sent in chunks."""
    connection = service.connect()
    try:
        connection.request("POST", f"/v1/files{query}", body, {"Content-Type": media_type})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def upload(service: Service, name: str, content: bytes) -> Json:
    reply = post(service, f"?name={quote(name)}", content)
    assert reply.status == 201, reply.body
    return reply.json()


def part(content: bytes, filename: str | None = None, field: str = "file") -> bytes:
    named = "" if filename is None else f'; filename="{filename}"'
    head = f'--BB\r\nContent-Disposition: form-data; name="{field}"{named}\r\n\r\n'
    return head.encode() + content + b"\r\n"


def form(*parts: bytes) -> bytes:
    return b"".join(parts) + b"--BB--\r\n"


def pieces(data: bytes, size: int) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def stored(service: Service) -> set[str]:
    return set(os.listdir(service.cloche.state / "files"))


def as_input(file: Json, name: str) -> list[Json]:
    return [{"name": name, "file_id": file["file_id"]}]


@pytest.mark.smoke
@pytest.mark.parametrize("content", [b"", b"x", AWKWARD], ids=["empty", "byte", "awkward"])
@pytest.mark.parametrize("is_form", [False, True], ids=["raw", "form"])
@pytest.mark.parametrize("chunks", [0, 97], ids=["whole", "chunked"])
def test_an_upload_comes_back_as_it_was(
    warm: Service, content: bytes, is_form: bool, chunks: int
) -> None:
    name = "订单 é+%;1.bin"
    data = form(part(content, name)) if is_form else content
    body = pieces(data, len(data) // chunks + 1) if chunks else data
    reply = post(warm, "", body, FORM) if is_form else post(warm, f"?name={quote(name)}", body)

    assert reply.status == 201, reply.body
    file = reply.json()
    assert set(file) == {"file_id", "name", "bytes", "media_type", "sha256", "expires_at"}
    assert (file["name"], file["bytes"]) == (name, len(content))
    assert file["sha256"] == hashlib.sha256(content).hexdigest()
    download = warm.request("GET", f"/v1/files/{file['file_id']}")
    assert download.body == content
    assert download.headers["Content-Disposition"].isascii()
    assert unquote(download.headers["Content-Disposition"].partition("UTF-8''")[2]) == name


@pytest.mark.parametrize(
    "media_type",
    [
        "multipart/form-data; boundary=BB; charset=utf-8",
        "multipart/form-data; charset=utf-8; boundary=BB",
        'multipart/form-data; boundary="BB"; charset=utf-8',
        "multipart/form-data;boundary=BB ; charset=utf-8",
        "Multipart/Form-Data; Boundary=BB",
    ],
)
def test_a_form_may_name_its_boundary_in_any_way(warm: Service, media_type: str) -> None:
    body = form(part(b"assistants", field="purpose"), part(b"1", "C:\\data\\a.txt"))
    reply = post(warm, "", body, media_type)

    assert reply.status == 201, reply.body
    assert (reply.json()["name"], warm.download(reply.json())) == ("a.txt", b"1")


def test_a_form_may_name_the_file_and_its_user(warm: Service) -> None:
    body = form(part(b"1", "blob"), part(b"b.txt", field="name"), part(b"ann", field="user"))
    file = post(warm, "", body, FORM).json()
    run = {"code": "1", "inputs": as_input(file, "b.txt")}

    assert file["name"] == "b.txt"
    assert warm.request("POST", "/v1/runs", {**run, "user": "ann"}).status == 200
    assert warm.request("POST", "/v1/runs", {**run, "user": "bob"}).status == 404


REFUSED = {
    "no name": ("", b"1", "text/plain", 400),
    "a name that climbs": ("?name=../a.txt", b"1", "text/plain", 400),
    "a NUL": ("?name=a%00.txt", b"1", "text/plain", 400),
    "a line break": ("?name=a%0D%0Ab.txt", b"1", "text/plain", 400),
    "not UTF-8": ("?name=%FF.txt", b"1", "text/plain", 400),
    "an unknown argument": ("?name=a.txt&usr=ann", b"1", "text/plain", 400),
    "not a picture": ("?name=a.png", b"text", "image/png", 415),
    "a program": ("?name=a.csv", b"\x7fELF\2\1\1" + bytes(99), "text/csv", 415),
    "not a workbook": ("", form(part(b"text", "a.xlsx")), FORM, 415),
    "two files": ("", form(part(b"1", "a.txt"), part(b"2", "b.txt")), FORM, 400),
    "two of one name": ("", form(part(b"1", "a.txt"), part(b"2", "a.txt")), FORM, 400),
    "an empty one first": ("", form(part(b"", "a.txt"), part(b"2", "b.txt")), FORM, 400),
    "an empty one last": ("", form(part(b"1", "a.txt"), part(b"", "b.txt")), FORM, 400),
    "an unknown field": ("", form(part(b"ann", field="usr"), part(b"1", "a.txt")), FORM, 400),
    "a bad name beside a form": ("?name=../a.txt", form(part(b"1", "a.txt")), FORM, 400),
    "no file": ("", form(part(b"a.txt", field="name")), FORM, 400),
    "no end": ("", part(b"1", "a.txt"), FORM, 400),
    "no end to the second": ("", part(b"1", "a.txt") + b"--BB\r\n", FORM, 400),
    "no boundary": ("", form(part(b"1", "a.txt")), "multipart/form-data", 400),
    "another boundary": ("", form(part(b"1", "a.txt")), FORM + "C", 400),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_upload_leaves_nothing(warm: Service, case: str) -> None:
    query, body, media_type, status = REFUSED[case]
    before = stored(warm)
    reply = post(warm, query, body, media_type)

    assert reply.status == status, reply.body
    assert stored(warm) <= before


def begin_upload(service: Service, size: int, media_type: str) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", service.port), TIMEOUT_SECONDS)
    client.sendall(
        b"POST /v1/files?name=a.bin HTTP/1.1\r\nHost: localhost\r\n"
        + f"Content-Type: {media_type}\r\nContent-Length: {size}\r\n\r\n".encode()
    )
    return client


@pytest.mark.parametrize("media_type", ["text/plain", FORM])
def test_too_large_a_file_is_refused_before_it_is_sent(warm: Service, media_type: str) -> None:
    with begin_upload(warm, 1025 * MIB, media_type) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("media_type", ["text/plain", FORM])
def test_a_cut_off_upload_leaves_nothing(warm: Service, media_type: str) -> None:
    before = stored(warm)
    with begin_upload(warm, 2 * MIB, media_type) as client:
        client.sendall(part(bytes(MIB), "a.bin"))
        wait_until(lambda: stored(warm) - before, "the file is begun")
        (name,) = stored(warm) - before
        assert warm.request("GET", f"/v1/files/{name}").status == 404
    wait_until(lambda: not list(warm.cloche.state.rglob(f"*{name}*")), "the file is gone")


def test_an_upload_in_progress_holds_its_room(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--storage-bytes", "100000") as service:
        with begin_upload(service, 60_000, "text/plain"):
            wait_until(lambda: stored(service), "the file is begun")
            assert post(service, "?name=b.txt", b"x" * 40_001).status == 413
            result = service.run("printf %40001s > output/a.txt", language="shell")
            assert "quota" in result["rejected_artifacts"][0]["reason"]
        wait_until(lambda: post(service, "?name=b", b"x" * 90_000).status == 201, "there is room")


def test_runs_that_overlap_stay_within_the_quota(cloche: Cloche) -> None:
    def write(_: int) -> int:
        code = "yes | head -c 3000000 > output/a.txt"
        return len(service.run(code, language="shell")["artifacts"])

    flags = ("--cold", "--storage-bytes", "7000000", "--workers", "8")
    with cloche.serve(*flags) as service, ThreadPoolExecutor(8) as pool:
        assert 1 <= sum(pool.map(write, range(8))) <= 2


def test_the_operator_can_forbid_types_and_bound_chunked_uploads(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--forbid-type", "html", "--storage-bytes", "1M") as service:
        assert post(service, "?name=a.html", b"<p>").status == 415
        assert post(service, "?name=a.txt", pieces(LARGE, 65536)).status == 413
        assert post(service, "", pieces(form(part(LARGE, "a.txt")), 65536), FORM).status == 413
        assert stored(service) == set()
        assert post(service, "?name=a.txt", b"<p>").status == 201


@pytest.mark.skipif(not os.environ.get("CLOCHE_LONG"), reason="a long test")
@pytest.mark.parametrize("is_form", [False, True], ids=["raw", "form"])
def test_a_gibibyte_passes_in_constant_memory(cloche: Cloche, is_form: bool) -> None:
    def send(*more: bytes) -> Reply:
        content = [*[b"0123456789abcde\n" * (MIB // 16)] * 1024, *more]
        if is_form:
            return post(service, "", [part(b"", "a.txt")[:-2], *content, form(b"\r\n")], FORM)
        return post(service, "?name=a.txt", content)

    def peak_kib() -> int:
        status = Path(f"/proc/{service.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    with cloche.serve() as service:
        before = peak_kib()
        assert send(b"x").status == 413
        file = send().json()
        fields = {"inputs": as_input(file, "a"), "limits": {"memory_bytes": 128 * MIB}}
        result = service.run("sha256sum input/a", language="shell", **fields)
        service.request("DELETE", f"/v1/files/{file['file_id']}")

        print(f"peak RSS: {before} KiB before, {peak_kib()} KiB after")
        assert (file["bytes"], result["stdout_excerpt"][:64]) == (1024 * MIB, file["sha256"])
        assert peak_kib() - before < 32 * 1024


LAYOUTS = [("folders", "input/d/a.txt"), ("flat", "d/a.txt")]


@pytest.mark.smoke
@pytest.mark.parametrize(("layout", "path"), LAYOUTS)
def test_a_large_input_is_mounted_read_only(host: Service, layout: str, path: str) -> None:
    file = upload(host, "a.txt", LARGE)
    on_disk = (host.cloche.state / "files" / file["file_id"]).stat()
    code = f"stat -c '%d %i' {path}; sha256sum < {path}; chmod a+w {path}; echo >> {path}"
    result = host.run(code, language="shell", layout=layout, inputs=as_input(file, "d/a.txt"))

    assert result["stdout_excerpt"] == f"{on_disk.st_dev} {on_disk.st_ino}\n{file['sha256']}  -\n"
    assert (result["outcome"], result["artifacts"]) == ("denied", [])
    assert host.download(file) == LARGE


@pytest.mark.parametrize(("layout", "path"), LAYOUTS)
def test_changing_a_mounted_input_is_denied_as_for_a_copy(
    warm: Service, layout: str, path: str
) -> None:
    large, small = upload(warm, "a.txt", LARGE), upload(warm, "a.txt", b"small\n")

    def run(file: Json, code: str, language: str = "python") -> Json:
        return warm.run(code, language=language, layout=layout, inputs=as_input(file, "d/a.txt"))

    copied = run(small, f"echo > {path}", "shell")
    for language, code in [
        ("python", f"open('{path}', 'w')"),
        ("python", f"open('{path}', 'r+')"),
        ("python", f"import os; os.truncate('{path}', 0)"),
        ("python", f"import os; os.chmod('{path}', 0o666)"),
        ("python", f"import os; os.remove('{path}')"),
        ("python", f"import shutil; shutil.copy('main.py', '{path}')"),
        ("python", f"import os; os.open('{path}', os.O_RDWR)"),
        ("javascript", f"require('fs').appendFileSync('{path}', 'x')"),
        ("javascript", f"require('fs').openSync('{path}', 'r+')"),
        ("python", f"import pathlib; pathlib.Path('{path}').open('a')"),
        ("shell", f"cp main.sh {path}"),
        ("shell", f"echo | tee {path}"),
        ("shell", f"echo >> {path}"),
        ("shell", f"truncate -s 0 {path}"),
        ("bash", f"echo > {path}"),
    ]:
        lent = run(large, code, language)
        assert (lent["outcome"], lent["message"]) == ("denied", copied["message"]), code
    assert run(large, f"./{path}", "shell")["outcome"] == "code_error"
    assert run(large, f"import os; os.execv('{path}', ['a'])")["outcome"] == "code_error"
    assert run(large, f"import subprocess; subprocess.run('./{path}')")["outcome"] == "code_error"
    spawn = f"require('child_process').execFileSync('./{path}')"
    assert run(large, spawn, "javascript")["outcome"] == "code_error"
    assert warm.download(large) == LARGE


@pytest.mark.waits
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print(len(open('input/a').read()))"),
        ("javascript", "console.log(require('fs').readFileSync('input/a').length)"),
        ("shell", "wc -c < input/a"),
    ],
)
def test_a_program_waits_for_a_slow_init_to_mount_its_input(
    cloche: Cloche, language: str, code: str
) -> None:
    with cloche.serve() as service, ThreadPoolExecutor() as threads:
        inputs = as_input(upload(service, "a.txt", LARGE), "a")
        wait_until(lambda: service.metrics()["cloche_spares"] == 8, "each shelf has its two")
        inits = [pid for pid, name in descendants(service).items() if name == "init"]
        assert inits

        for init in inits:
            os.kill(init, signal.SIGSTOP)
        answer = threads.submit(service.run, code, language=language, inputs=inputs)
        wait([answer], timeout=0.5)
        resumed = time.monotonic()
        for init in inits:
            os.kill(init, signal.SIGCONT)

        result = answer.result()
        assert result["stdout_excerpt"] == f"{len(LARGE)}\n"
        assert result["resource_usage"]["wall_ms"] <= (time.monotonic() - resumed) * 1000 + 1


def mount_helpers(service: Service) -> list[int]:
    return [
        pid
        for pid, name in descendants(service).items()
        if name == "cloche-launcher"
        and Path(f"/proc/{pid}/cmdline").read_text().endswith("\0mount-helper\0")
    ]


def test_a_check_asks_for_no_mount_of_a_sessions_own_copy(cloche: Cloche) -> None:
    expect = {"verifier": {"language": "shell", "code": "wc -c < input/a"}}
    with cloche.serve("--cold") as service, service.session(language="shell") as session:
        result = session.ok("", inputs=[{"name": "a", "text": "a" * 5 * MIB}], expect=expect)
        assert result["checks"][-1]["detail"] == f"The verifier passed it: {5 * MIB}"
        assert mount_helpers(service) == []
        session.ok("", inputs=as_input(upload(service, "b.txt", LARGE), "b"))
        assert len(mount_helpers(service)) == 1


def test_each_large_input_is_mounted_as_itself_by_any_helper(cloche: Cloche) -> None:
    def check(*names: str) -> None:
        inputs = [entry for name in names for entry in as_input(files[name], name)]
        result = service.run("stat -c %i input/a input/b", language="shell", inputs=inputs)
        on_disk = [cloche.state / "files" / file["file_id"] for file in files.values()]
        assert result["stdout_excerpt"].split() == [str(path.stat().st_ino) for path in on_disk]

    with cloche.serve("--cold") as service:
        files = {name: upload(service, "a.txt", LARGE + name.encode()) for name in "ab"}
        check("a", "b")
        check("b", "a")

        (helper,) = mount_helpers(service)
        os.kill(helper, signal.SIGKILL)
        check("a", "b")


@pytest.mark.parametrize("size", [10, 5 * MIB])
def test_an_artifact_is_a_later_input(service: Service, size: int) -> None:
    (made,) = service.run(f"open('output/a.txt', 'w').write('x' * {size})")["artifacts"]
    result = service.run("print(len(open('input/b').read()))", inputs=as_input(made, "b"))

    assert result["stdout_excerpt"] == f"{size}\n"


def test_a_download_can_be_resumed(warm: Service) -> None:
    file = upload(warm, "a.txt", b"0123456789")
    path, tag = f"/v1/files/{file['file_id']}", json.dumps(file["sha256"])

    def get(**headers: str) -> tuple[int, str | None, bytes]:
        reply = warm.request(
            "GET", path, None, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        return reply.status, reply.headers["Content-Range"], reply.body

    head = warm.request("HEAD", path).headers
    assert (head["ETag"], head["Accept-Ranges"], head["Content-Length"]) == (tag, "bytes", "10")
    assert get(Range="bytes=2-4") == (206, "bytes 2-4/10", b"234")
    assert get(Range="bytes=-2", If_Range=tag) == (206, "bytes 8-9/10", b"89")
    assert get(Range="bytes=-2", If_Range='"another"') == (200, None, b"0123456789")
    assert get(Range="bytes=10-")[:2] == (416, "bytes */10")


def test_a_deleted_file_is_gone(warm: Service) -> None:
    file = upload(warm, "a.txt", b"1")
    path = f"/v1/files/{file['file_id']}"

    assert file["file_id"] in stored(warm)
    assert warm.request("DELETE", path).status == 204
    assert file["file_id"] not in stored(warm)
    assert warm.request("GET", path).status == warm.request("DELETE", path).status == 404
    run = {"code": "1", "inputs": as_input(file, "a.txt")}
    assert warm.request("POST", "/v1/runs", run).status == 404


@pytest.mark.parametrize("name", ["a.html", "a.svg", 'a"; inline.html'])
@pytest.mark.parametrize("headers", [{}, {"Range": "bytes=0-"}])
def test_a_download_never_runs_as_a_page(warm: Service, name: str, headers: dict[str, str]) -> None:
    file = upload(warm, name, b"<svg><script>alert(1)</script></svg>")
    sent = warm.request("GET", f"/v1/files/{file['file_id']}", None, headers).headers

    assert re.fullmatch(
        r"""attachment; filename="[\w.]+"; filename\*=UTF-8''[\w.%]+""", sent["Content-Disposition"]
    )
    assert sent["X-Content-Type-Options"] == "nosniff"
    assert sent["Content-Security-Policy"] == "default-src 'none'; sandbox"
