"""Who may join a broker, and what a service makes of a worker that lies."""

from __future__ import annotations

import base64
import binascii
import json
import re
import select
import socket
import socketserver
import struct
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from cluster import Client, Cluster, Worker, await_workers
from cluster import cluster as cluster
from fake_worker import (
    CHUNK,
    EXECUTED,
    FAILED,
    OUTPUT,
    STAGED,
    UNTIL_COLLECTED,
    WANT,
    announcing,
    heartbeat,
    opened,
    outputs,
    pack,
    report,
    take_job,
)
from harness import TIMEOUT_SECONDS, Json, Reply, wait_until
from test_cluster import refusal, stored


def assert_works(cluster: Cluster) -> Worker:
    worker = cluster.worker("--cold")
    assert cluster.serve(workers=1).run("print(6 * 7)")["stdout_excerpt"] == "42\n"
    return worker


def assert_turned_away(cluster: Cluster, complaint: str) -> str:
    done = cluster.listing()
    assert done.returncode == 125 and complaint in done.stderr, done.stderr
    return done.stderr


def test_a_password(tmp_path: Path) -> None:
    with Cluster(tmp_path, "--user", "cloche", "--pass", "right-one") as cluster:
        cluster.url = cluster.broker.url.replace("//", "//cloche:wrong-one@")
        assert "wrong-one" not in assert_turned_away(cluster, "Authorization Violation")
        cluster.url = cluster.url.replace("wrong-one", "right-one")
        worker = assert_works(cluster)

        cluster.broker.kill()
        cluster.broker.flags = ("--user", "cloche", "--pass", "changed")
        cluster.broker.start()
        assert worker.process.wait(TIMEOUT_SECONDS) == 125
        assert "no longer accepts" in worker.log.read_text()
    assert not any("right-one" in log.read_text() for log in tmp_path.glob("*.log"))


@pytest.mark.smoke
def test_a_token_and_a_first_server_that_is_down(tmp_path: Path) -> None:
    with Cluster(tmp_path, "--auth", "s3cret") as cluster, Cluster(tmp_path) as absent:
        absent.broker.kill()
        cluster.url = f"{absent.url},{cluster.url}".replace("//", "//s3cret@")
        cluster.worker()
        assert cluster.serve(workers=1).run("print(1)")["outcome"] == "ok"


def openssl(*words: object, folder: Path | None = None) -> bytes:
    command = ["openssl", *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


class Nkey:
    """A key pair as NATS writes them: a prefix, the key and a checksum, in base32."""

    def __init__(self, folder: Path, name: str, role: str) -> None:
        self.path, prefix = folder / f"{name}.key", (ord(role) - ord("A")) << 3
        openssl("genpkey", "-algorithm", "ed25519", "-out", self.path)
        private, public = (
            openssl("pkey", "-in", self.path, "-outform", "DER", *half)[-32:]
            for half in ((), ("-pubout",))
        )
        self.public = self.spell(bytes([prefix]) + public)
        self.seed = self.spell(bytes([18 << 3 | prefix >> 5, (prefix & 31) << 3]) + private)

    @staticmethod
    def spell(raw: bytes) -> str:
        return (
            base64.b32encode(raw + struct.pack("<H", binascii.crc_hqx(raw, 0))).decode().strip("=")
        )

    def issue(self, subject: Nkey, kind: str, **nats: object) -> str:
        def encode(part: bytes) -> bytes:
            return base64.urlsafe_b64encode(part).strip(b"=")

        claims = {"iss": self.public, "sub": subject.public, "iat": 1}
        parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, claims | {"nats": nats}]
        nats |= {"type": kind, "version": 2}
        signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
        (text := self.path.with_suffix(".txt")).write_bytes(signed)
        signature = openssl("pkeyutl", "-sign", "-rawin", "-inkey", self.path, "-in", text)
        return (signed + b"." + encode(signature)).decode()


@contextmanager
def relay_that_drops_a_signature(port: int) -> Iterator[tuple[str, list[bytes]]]:
    """As libnats before 3.10 does by itself, once in 256 logins."""
    dropped: list[bytes] = []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as broker, suppress(OSError):
                other = {self.request: broker, broker: self.request}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    if data.startswith(b"CONNECT") and not dropped:
                        dropped.append(data)
                        data = re.sub(rb'"sig":"[^"]*",', b"", data)
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever).start()
        try:
            yield f"nats://127.0.0.1:{relay.server_address[1]}", dropped
        finally:
            relay.shutdown()


def test_a_credentials_file(tmp_path: Path) -> None:
    operator, system, account, user = (Nkey(tmp_path, str(i), r) for i, r in enumerate("OAAU"))
    free = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = free | dict.fromkeys(
        ["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1
    )
    accounts = {
        system.public: operator.issue(system, "account"),
        account.public: operator.issue(account, "account", limits=limits),
    }
    (tmp_path / "nats.conf").write_text(
        f"operator: {operator.issue(operator, 'operator')}\nsystem_account: {system.public}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n"
    )
    blocks = {"NATS USER JWT": account.issue(user, "user", **free), "USER NKEY SEED": user.seed}
    (tmp_path / "user.creds").write_text(
        "".join(f"-----BEGIN {k}-----\n{v}\n------END {k}------\n\n" for k, v in blocks.items())
    )

    with Cluster(tmp_path, "--config", tmp_path / "nats.conf") as cluster:
        assert_turned_away(cluster, "Authorization Violation")
        cluster.flags = ("--nats-creds", tmp_path / "user.creds")
        assert_works(cluster)
        with relay_that_drops_a_signature(cluster.broker.port) as (cluster.url, dropped):
            assert cluster.listing().returncode == 0 and len(dropped) == 1


def certify(folder: Path, name: str, extension: str, signer: str | None = None) -> None:
    command = ["req", "-x509", "-config", "/dev/null", "-nodes", "-newkey", "rsa:2048"]
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"] if signer else []
    openssl(*command, "-addext", extension, folder=folder)


def test_tls_with_a_certificate_on_each_side(tmp_path: Path) -> None:
    for name in ("ca", "stranger"):
        certify(tmp_path, name, "basicConstraints=critical,CA:true")
    certify(tmp_path, "broker", "subjectAltName=DNS:localhost", "ca")
    certify(tmp_path, "client", "extendedKeyUsage=clientAuth", "ca")
    tls = ("--tlsverify", "--tlscacert", tmp_path / "ca.pem", "--tlscert", tmp_path / "broker.pem")
    own = ("--nats-cert", tmp_path / "client.pem", "--nats-key", tmp_path / "client.key")
    trust = ("--nats-ca", tmp_path / "ca.pem")

    with Cluster(tmp_path, *tls, "--tlskey", tmp_path / "broker.key") as cluster:
        for host, cluster.flags in [
            ("localhost", trust),
            ("localhost", own),
            ("localhost", (*own, "--nats-ca", tmp_path / "stranger.pem")),
            ("127.0.0.1", (*own, *trust)),
        ]:
            cluster.url = f"tls://{host}:{cluster.broker.port}"
            assert_turned_away(cluster, "connect to the broker")
        cluster.url = f"tls://localhost:{cluster.broker.port}"
        assert_works(cluster)


def test_tls_is_not_given_up_for_a_broker_without_it(cluster: Cluster) -> None:
    cluster.url = cluster.url.replace("nats:", "tls:")
    assert_turned_away(cluster, "Secure Connection not available")


def test_a_broker_that_is_absent_or_lacks_jetstream_is_named(cluster: Cluster) -> None:
    cluster.broker.kill()
    for command in ("serve", "worker"):
        done = cluster.cloche.call(command, "--nats", cluster.url)
        assert done.returncode == 125 and f"the broker at {cluster.url}" in done.stderr

    cluster.broker.flags = ("--jetstream=false",)
    cluster.broker.start()
    assert (
        "start nats-server with --jetstream"
        in cluster.cloche.call("worker", "--nats", cluster.url).stderr
    )


def test_a_mismatch_is_a_clear_error_on_both_sides(cluster: Cluster) -> None:
    service = cluster.serve()
    with (
        announcing(cluster.broker, heartbeat(protocol="1", slots="many")),
        Client(cluster.broker) as client,
    ):
        wait_until(
            lambda: "mismatched  Cloche 9.9 with protocol 1" in cluster.listing().stdout, "shown"
        )
        wait_until(lambda: service.metrics()['cloche_fleet_workers{state="mismatched"}'], "counted")
        assert "the one on far is Cloche 9.9, with protocol 1" in refusal(service, 503)

        worker = cluster.worker("--cold")
        client.publish("cloche.rollcall", b"1")
        wait_until(lambda: "a service with protocol 1" in worker.log.read_text(), "it says so")


def run_at_impostor(cluster: Cluster, messages: list[bytes], **fields: object) -> Reply:
    service = cluster.serve()
    body: Json = {"code": "print('hi')", **fields}
    with (
        announcing(cluster.broker, heartbeat()),
        Client(cluster.broker) as client,
        ThreadPoolExecutor() as threads,
    ):
        client.subscribe("cloche.orders.>")
        await_workers(service, 1)
        reply = threads.submit(service.request, "POST", "/v1/runs", body)
        take_job(client, messages)
        return reply.result()


@pytest.mark.smoke
def test_a_workers_files_are_scanned_again(cluster: Cluster) -> None:
    program = Path("/bin/true").read_bytes()
    files = {"a.txt": b"fine", "../escape": b"x", "/etc/x": b"x", "a.txt/b": b"x", "run": program}
    result = run_at_impostor(cluster, [*UNTIL_COLLECTED, *outputs(files)]).json()

    assert (result["stdout_excerpt"], [f["name"] for f in result["artifacts"]]) == (
        "hi\n",
        ["a.txt"],
    )
    assert [file["code"] for file in result["rejected_artifacts"]] == [*["bad_name"] * 3, "program"]
    assert [path.read_bytes() for path in stored(cluster.cloche.state)] == [b"fine"]


LIES = {
    "noise": [b"\xff" * 40],
    "an empty message": [b""],
    "out of turn": [pack(STAGED)],
    "less isolation": [opened("landlock")],
    "a file that is not its run's": [opened(), pack(WANT, 7)],
    "output that nobody asked for": [*UNTIL_COLLECTED[:2], pack(OUTPUT, 0, b"x")],
    "too much output": [*UNTIL_COLLECTED[:2], pack(EXECUTED) + report(b"x" * 2000)],
    "an unknown cause": [*UNTIL_COLLECTED[:2], pack(EXECUTED) + report(cause=99)],
    "an unknown error": [pack(FAILED, 99, "") + report()],
    "too many files": [*UNTIL_COLLECTED, *outputs(dict.fromkeys("abc", b"x"))],
    "too large a file": [*UNTIL_COLLECTED, *outputs({"a": b"x" * 2000})],
    "more than it announced": [*UNTIL_COLLECTED, outputs({"a": b"x"})[0], pack(CHUNK, b"xy")],
    "a trickle": [*UNTIL_COLLECTED, outputs({"a": b"xy"})[0], pack(CHUNK, b"x")],
    "a wrong hash": [*UNTIL_COLLECTED, *outputs({"a": b"x", "b": b"y"}, "0" * 64)],
}


@pytest.mark.parametrize("messages", LIES.values(), ids=LIES)
def test_a_lie_ends_the_run_and_leaves_nothing(cluster: Cluster, messages: list[bytes]) -> None:
    limits = {"output_bytes": 1024, "artifacts": 2, "artifact_bytes": 1024}
    reply = run_at_impostor(cluster, messages, limits=limits)

    assert reply.status == 503 or reply.json()["outcome"] == "system_error"
    assert b"broke the protocol" in reply.body or b"match its hash" in reply.body
    assert stored(cluster.cloche.state) == []
