"""Follows the production guide, and holds the troubleshooting page to the source's messages."""

from __future__ import annotations

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import BINARY, ROOT, TIMEOUT_SECONDS, Cloche, wait_until
from manual_pages import first_block, manage, read

pytestmark = pytest.mark.unsanitized

GUIDE = "docs/guides/production.md"


def require(program: str) -> None:
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def bash(script: str, folder: Path, **variables: str) -> str:
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env={**os.environ, "PATH": path, "no_proxy": "*", **variables},
        capture_output=True,
        text=True,
        timeout=10 * TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_checklist(cloche: Cloche, tmp_path: Path) -> None:
    require("openssl")
    bash(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
        tmp_path,
    )
    guide = read(GUIDE).replace("/etc/cloche", str(tmp_path))
    guide = guide.replace("/var/lib/cloche", str(cloche.state))
    config = tmp_path / "cloche.conf"
    config.write_text("".join(re.findall(r"(?s)```ini\n(.*?)```", guide)))
    commands = "".join(re.findall(r"(?s)```sh\n(.*?)```", guide))

    # The harness's --listen wins over the file's, so this stays on loopback.
    with cloche.serve("--config", config) as service:
        commands, count = re.subn(r"(?m)^URL=.*", f"URL={service.url}", commands)
        assert count == 1 and service.url.startswith("https://127.0.0.1:")
        printed = bash(commands, tmp_path, CURL_CA_BUNDLE=str(tmp_path / "cert.pem"))
    assert '"stdout_excerpt":"42\\n"' in printed
    assert re.search(r"head [0-9a-f]{64}\n$", printed)
    for metric in {"cloche_spares", *re.findall(r"`(cloche_\w+)", guide)}:
        assert f"# TYPE {metric} " in printed


@pytest.mark.parametrize("has_session", [False, True])
def test_the_backup_script(cloche: Cloche, tmp_path: Path, has_session: bool) -> None:
    require("sqlite3")
    script = re.findall(r"(?s)```sh\n(state=.*?)```", read("docs/operations.md"))[0]
    with cloche.serve() as service:
        file_id = service.run("open('output/a.txt', 'w').write('kept')")["artifacts"][0]["file_id"]
        if has_session:
            session = service.session()
            session.ok("open('note.txt', 'w').write('saved')")
            assert session.request("POST", "/pause", {}).status == 200
        bash(script, tmp_path, CLOCHE_STATE=str(cloche.state))
    with Cloche(tmp_path / "backup").serve() as restored:
        assert restored.request("GET", f"/v1/files/{file_id}").body == b"kept"
        if has_session:
            session.service = restored
            assert session.ok("print(open('note.txt').read())")["stdout_excerpt"] == "saved\n"


def test_the_reverse_proxy_streams(cloche: Cloche, tmp_path: Path) -> None:
    require("nginx")
    key = manage(cloche, "keys", "create", "acme").strip()
    address, config = tmp_path / "nginx.sock", tmp_path / "nginx.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    body = {"code": "import time; print(42, flush=True); time.sleep(600)", "stream": True}
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    with cloche.serve() as service:
        location = first_block(GUIDE, "nginx").replace("http://127.0.0.1:5000", service.url)
        config.write_text(
            f"daemon off; master_process off; pid {tmp_path}/nginx.pid; events {{}}"
            f"http {{ access_log off; {folders} server {{ listen unix:{address}; {location} }} }}"
        )
        with (
            subprocess.Popen(["nginx", "-e", "stderr", "-c", config]) as nginx,
            closing(http.client.HTTPConnection("cloche.test")) as client,
        ):
            try:
                client.sock = socket.socket(socket.AF_UNIX)
                client.sock.settimeout(TIMEOUT_SECONDS)
                wait_until(lambda: client.sock.connect_ex(str(address)) == 0, "nginx listens")
                client.request("POST", "/v1/runs", json.dumps(body), headers)
                events = (json.loads(line[6:]) for line in client.getresponse() if b"data:" in line)
                run_id = next(events)["run_id"]
                assert next(events)["text"].startswith("42")
                assert (
                    service.request("POST", f"/v1/runs/{run_id}/cancel", {}, headers).status < 300
                )
                assert list(events)[-1]["outcome"] == "cancelled"
            finally:
                nginx.terminate()


def test_troubleshooting_quotes_real_messages() -> None:
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    literals = re.sub(r'"\s+"', "", source)
    symptoms = "".join(re.findall(r"(?m)^\| [^|]+", read("docs/troubleshooting.md")))
    messages = re.findall(r"`([^`]+)`", symptoms)
    assert messages
    assert [message for message in messages if message not in literals] == []
