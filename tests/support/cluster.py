"""A broker, workers and a service of a test's own, all on loopback."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import subprocess
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from harness import TIMEOUT_SECONDS, Cloche, Daemon, Json, Service, check_sanitizers, wait_until

NATS_SERVER = shutil.which("nats-server") or "/usr/sbin/nats-server"


def reserve_port(host: str) -> socket.socket:
    """While it is open, only a listener that names the port gets it, and none that asks for any."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((host, 0))
    return holder


class Broker:
    """A nats-server with JetStream. It has the same ports each time that it is started."""

    def __init__(self, folder: Path, *flags: object, host: str = "127.0.0.1") -> None:
        self.folder = folder / f"broker-{os.urandom(4).hex()}"
        self.folder.mkdir()
        self.flags, self.host = flags, host
        # Or another test's service could take one while the broker is down.
        self.reserved = [reserve_port(host), reserve_port(host)]
        self.port, self.monitor_port = (holder.getsockname()[1] for holder in self.reserved)
        self.start()
        self.url = f"nats://127.0.0.1:{self.port}"

    def start(self) -> None:
        words = ["--addr", self.host, "--port", self.port, "--http_port", self.monitor_port]
        words += ["--jetstream", "--store_dir", self.folder, "--ports_file_dir", self.folder]
        with (self.folder / "log").open("a") as log:
            command = [NATS_SERVER, *map(str, (*words, *self.flags))]
            self.process = subprocess.Popen(command, stderr=log)

        ports = self.folder / f"nats-server_{self.process.pid}.ports"
        wait_until(
            lambda: self.process.poll() is not None or (ports.exists() and ports.stat().st_size),
            "the broker listens",
        )
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Broker:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for holder in self.reserved:
            holder.close()

    def stored_messages(self) -> int:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.monitor_port}/jsz") as reply:
            return json.load(reply)["messages"]


class Worker(Daemon):
    def __init__(self, cloche: Cloche, url: str, *args: object) -> None:
        super().__init__(cloche, "worker", "--nats", url, *args)
        self.state, self.id = cloche.state, self.announcement["id"]

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(TIMEOUT_SECONDS) == 0, self.log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Cluster(ExitStack):
    """Whatever it starts is stopped with it, the broker last."""

    def __init__(self, folder: Path, *broker_flags: object, host: str = "127.0.0.1") -> None:
        super().__init__()
        self.cloche = Cloche(folder / "state")
        self.broker = self.enter_context(Broker(folder, *broker_flags, host=host))
        self.url = self.broker.url
        self.flags: Sequence[object] = ()
        self.states: list[Path] = []

    def __exit__(self, *failure: object) -> None:
        super().__exit__(*failure)
        for state in self.states:  # the cgroups of a worker that was killed
            subprocess.run([self.cloche.binary, "gc", "--state", state], capture_output=True)

    def machine(self, name: str | None = None, **changes: object) -> Cloche:
        """Cloche with another state folder."""
        state = self.cloche.state.with_name(name or f"worker-{len(self.states)}")
        self.states.append(state)
        return replace(self.cloche, state=state, **changes)

    def worker(self, *args: object, on: Cloche | None = None, url: str | None = None) -> Worker:
        worker = Worker(on or self.machine(), url or self.url, *self.flags, *args)
        return self.enter_context(worker)

    def serve(self, *args: object, workers: int = 0) -> Service:
        """Returns once the service knows of so many workers."""
        service = self.enter_context(self.cloche.serve("--nats", self.url, *self.flags, *args))
        await_workers(service, workers)
        return service

    def listing(self, *args: object) -> subprocess.CompletedProcess[str]:
        words = (self.cloche.binary, "workers", "--nats", self.url, *self.flags, *args)
        done = subprocess.run([*map(str, words)], capture_output=True, text=True)
        check_sanitizers(done.stderr)
        return done

    def heartbeats(self) -> dict[str, Json]:
        return {
            status["id"]: status for status in json.loads(self.listing("--json").stdout)["workers"]
        }


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    with Cluster(tmp_path) as started:
        yield started


def await_workers(service: Service, count: int) -> None:
    wait_until(
        lambda: service.metrics()['cloche_fleet_workers{state="ready"}'] == count,
        f"{count} workers are ready",
    )


@contextmanager
def serve_through_worker(folder: Path, *args: object) -> Iterator[Service]:
    with Cluster(folder) as cluster:
        cluster.worker()
        yield cluster.serve(*args, workers=1)


class Client:
    """As much of the NATS protocol as it takes to watch a broker or to pose as a worker."""

    def __init__(self, broker: Broker) -> None:
        self.socket = socket.create_connection(("127.0.0.1", broker.port), TIMEOUT_SECONDS)
        self.lines = self.socket.makefile("rb")
        self.lines.readline()
        self.socket.sendall(b'CONNECT {"verbose":false}\r\n')
        self.subscriptions = 0

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.lines.close()
        self.socket.close()

    def subscribe(self, subject: str) -> None:
        self.subscriptions += 1
        self.socket.sendall(f"SUB {subject} {self.subscriptions}\r\nPING\r\n".encode())
        while self.lines.readline() != b"PONG\r\n":
            pass

    def publish(self, subject: str, body: bytes) -> None:
        self.socket.sendall(b"PUB %s %d\r\n%s\r\n" % (subject.encode(), len(body), body))

    def receive(self) -> tuple[str, bytes]:
        while not (words := self.lines.readline().split()) or words[0] != b"MSG":
            assert words, "the broker has hung up"
            if words == [b"PING"]:
                self.socket.sendall(b"PONG\r\n")
        return words[1].decode(), self.lines.read(int(words[-1]) + 2)[:-2]
