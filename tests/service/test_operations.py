"""The log, the metrics, TLS, and clients that are slow or idle."""

from __future__ import annotations

import contextlib
import fcntl
import http.client
import json
import os
import re
import resource
import select
import shutil
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import pytest

from fake_model import RIGHT, WORDING, open_task_service
from harness import TIMEOUT_SECONDS, Cloche, Service, text_inputs, wait_until

MIB = 1 << 20
SECRET = "words-of-the-user"
IMPATIENT = ("--client-timeout", "0.5")
SAMPLE = re.compile(r'([a-z_]+)(\{[a-z]+="[^"\\]*"\})? (\d+(?:\.\d+)?)')


def metrics(service: Service) -> dict[str, float]:
    """Also checks the text against the exposition format."""
    reply = service.request("GET", "/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert reply.body.endswith(b"\n")
    samples: dict[str, float] = {}
    families = []
    for block in reply.body.decode().split("# HELP ")[1:]:
        about, declaration, *lines = block.splitlines()
        family = about.split()[0]
        kind = declaration.removeprefix(f"# TYPE {family} ")
        endings = {"counter": [""], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}[kind]
        assert family not in families
        assert family.endswith("_total") == (kind == "counter")
        families.append(family)
        for line in lines:
            match = SAMPLE.fullmatch(line)
            assert match, line
            assert match[1].removeprefix(family) in endings
            assert line.split()[0] not in samples
            samples[line.split()[0]] = float(match[3])
    return samples


@pytest.mark.smoke
def test_the_log_and_the_metrics_tell_of_runs_but_not_of_their_data(tmp_path: Path) -> None:
    with open_task_service(tmp_path / "state") as task_service:
        service = task_service.service
        fields = {"user": SECRET, "task_id": SECRET, "env": {"A": SECRET}}
        results = [
            service.run(code, inputs=text_inputs({SECRET: SECRET}), **fields)
            for code in (
                f"print('{SECRET}')",
                f"raise KeyError('{SECRET}')",
                f"open('/{SECRET}/a')",
            )
        ]
        service.request("GET", f"/{SECRET}?{SECRET}")
        samples = metrics(service)
        task = task_service.ask(RIGHT, WORDING, context=SECRET, user=SECRET)
        assert metrics(service)['cloche_tasks_total{status="delivered"}'] == 1

    announcement, *lines = service.log.read_text().splitlines()
    entries = [json.loads(line) for line in lines]
    runs = [(entry["run_id"], entry["outcome"]) for entry in entries if entry["event"] == "run"]
    assert service.url in announcement
    assert all(datetime.fromisoformat(entry["time"]) and entry["level"] for entry in entries)
    assert runs[:3] == [(result["run_id"], result["outcome"]) for result in results]
    assert task["task_id"] in [entry.get("task_id") for entry in entries]
    assert SECRET not in service.log.read_text() + str(samples)

    for outcome in ("ok", "code_error", "denied"):
        assert samples[f'cloche_runs_total{{outcome="{outcome}"}}'] == 1
    assert samples['cloche_http_responses_total{code="404"}'] == 1
    assert {"cloche_spares", "cloche_queue_length"} <= set(samples)
    phases = {key: value for key, value in samples.items() if "run_phase_seconds" in key}
    assert phases['cloche_run_phase_seconds_total{phase="execute"}'] > 0
    assert sum(phases.values()) >= samples["cloche_run_duration_seconds_sum"] - 0.003
    for name in ("cloche_run_duration_seconds", "cloche_queue_wait_seconds"):
        buckets = [value for key, value in samples.items() if key.startswith(f"{name}_bucket")]
        assert buckets == sorted(buckets)
        assert samples[f'{name}_bucket{{le="+Inf"}}'] == samples[f"{name}_count"] == 3


@pytest.mark.parametrize("trouble", ["full", "closed"])
def test_a_log_that_no_one_reads_holds_up_no_run(cloche: Cloche, trouble: str) -> None:
    service = Service.__new__(Service)
    with cloche.start("serve", "--listen", "127.0.0.1:0", "--json") as process:
        try:
            service.port = int(json.loads(process.stdout.readline())["url"].rpartition(":")[2])
            if trouble == "closed":
                process.stderr.close()
            else:
                fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, os.sysconf("SC_PAGESIZE"))
            for _ in range(30):
                assert service.run("true", language="shell")["outcome"] == "ok"
            assert metrics(service)["cloche_log_lines_dropped_total"] > 0
            process.terminate()
            assert process.wait(TIMEOUT_SECONDS) == 0
        finally:
            process.kill()


@pytest.fixture
def identity(tmp_path: Path) -> tuple[Path, Path]:
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return certificate, key


def connect(service: Service, opening: bytes = b"") -> socket.socket:
    """With a small window, so that a reply does not vanish into the kernel."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(TIMEOUT_SECONDS)
    client.connect(("127.0.0.1", service.port))
    client.sendall(opening)
    return client


def is_dropped(client: socket.socket, trickle: bytes = b"") -> bool:
    hang_up = select.poll()
    hang_up.register(client, select.POLLRDHUP)
    with contextlib.suppress(ConnectionError):
        client.send(trickle)
    return bool(hang_up.poll(0))


@pytest.mark.smoke
def test_tls(cloche: Cloche, identity: tuple[Path, Path]) -> None:
    certificate, key = identity
    trust = ssl.create_default_context(cafile=certificate)

    with cloche.serve("--tls-cert", certificate, "--tls-key", key, *IMPATIENT) as service:
        assert service.url.startswith("https://")
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            service.request("GET", "/health")
        with connect(service, b"\x16\x03\x01\x3f\xff") as client:
            wait_until(lambda: is_dropped(client, b"\x01"), "a slow handshake is ended")

        service.connect = lambda: http.client.HTTPSConnection(
            "127.0.0.1", service.port, timeout=TIMEOUT_SECONDS, context=trust
        )
        result = service.run("open('output/a.txt', 'w').write('x' * 1000000)")
        assert service.download(result["artifacts"][0]) == b"x" * 1000000
        assert service.request("GET", "/v1/runs", None, {"Origin": service.url}).status == 200


def test_tls_never_falls_back_to_plain_text(cloche: Cloche, identity: tuple[Path, Path]) -> None:
    certificate, key = identity
    for flags in (["--tls-cert", certificate], ["--tls-key", key], ["--tls-cert", "missing.pem"]):
        done = cloche.call("serve", "--listen", "127.0.0.1:0", *flags)
        assert done.returncode != 0
        assert re.search("certificate|--tls-cert", done.stderr)


def head(method: str, path: str, size: int = 0) -> bytes:
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode()


def count_sockets(service: Service) -> int:
    """Of its established connections."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return sum(row[1].endswith(f":{service.port:04X}") and row[3] == "01" for row in rows)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with Cloche(tmp_path_factory.mktemp("impatient") / "state").serve(*IMPATIENT) as service:
        yield service


SLOW_SENDERS = {
    "silent": (b"", b""),
    "headers": (b"GET /health HTTP/1.1\r\nX: ", b"x"),
    "body": (head("POST", "/v1/runs", MIB), b" "),
    "refused body": (head("POST", "/nowhere", MIB), b" "),
    "upload after a quick start": (
        head("POST", "/v1/files?name=a", 9 * MIB) + bytes(8 * MIB),
        b" ",
    ),
    "kept alive": (head("GET", "/health"), b""),
}


@pytest.mark.waits
@pytest.mark.parametrize("case", SLOW_SENDERS)
def test_a_slow_sender_is_dropped(impatient: Service, case: str) -> None:
    opening, trickle = SLOW_SENDERS[case]
    with connect(impatient, opening) as client:
        wait_until(lambda: is_dropped(client, trickle), "it is put out")


@pytest.mark.waits
@pytest.mark.parametrize("stream", [False, True])
def test_the_time_of_a_run_is_not_held_against_its_client(impatient: Service, stream: bool) -> None:
    run = {"language": "shell", "code": "sleep 1.2; echo awake", "stream": stream}

    assert b"awake" in impatient.request("POST", "/v1/runs", run).body


def large_reply(service: Service, kind: str) -> bytes:
    """A request whose reply is far more than the kernel will hold."""
    if kind == "download":
        file = service.request("POST", "/v1/files?name=a", bytes(32 * MIB)).json()
        return head("GET", f"/v1/files/{file['file_id']}")
    code = "import time; print('x' * 15000000); time.sleep(600)"
    body = json.dumps({"code": code, "stream": True, "limits": {"wall_ms": 600000}}).encode()
    return head("POST", "/v1/runs", len(body)) + body


@pytest.mark.parametrize("kind", ["download", "stream"])
def test_a_slow_reader_is_dropped(impatient: Service, kind: str) -> None:
    with connect(impatient, large_reply(impatient, kind)) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: client.recv(1) and not count_sockets(impatient), "it is put out")
        wait_until(lambda: not metrics(impatient)["cloche_runs_active"], "its run has ended")


def test_a_steady_reader_stays_but_only_until_a_shutdown(cloche: Cloche) -> None:
    with (
        cloche.serve("--cold", "--client-timeout", "1") as service,
        connect(service, large_reply(service, "download")) as client,
    ):
        for _ in range(110):
            assert client.recv(4096)
            time.sleep(0.02)
        assert count_sockets(service) == 1

        service.process.terminate()

        def reads_on_to_its_end() -> bool:
            client.recv(4096)
            return service.process.poll() is not None

        wait_until(reads_on_to_its_end, "the service has ended")
        assert service.process.returncode == 0


def test_idle_connections_hold_up_neither_a_run_nor_a_shutdown(cloche: Cloche) -> None:
    """There are more of them than it has room for, and none would time out."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 4096:
        pytest.skip("too few descriptors are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    openings = [b"", b"GET /hea", head("POST", "/nowhere", 9)]

    with (
        contextlib.ExitStack() as clients,
        cloche.serve("--workers", 1, "--queue", 0, "--client-timeout", 3600) as service,
    ):
        clients.enter_context(connect(service, head("POST", "/v1/files?name=a", 9)))
        for i in range(1400):
            clients.enter_context(connect(service, openings[i % 3]))
        assert service.run("1")["outcome"] == "ok"
