"""Poses as a worker, and says whatever a test tells it to. See src/cluster/protocol/rpc.h."""

from __future__ import annotations

import hashlib
import json
import struct
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from cluster import Broker, Client
from harness import Json

ADDRESS = "ab" * 16
FAILED, PREPARE, OPENED, WANT, STAGED, EXECUTE, OUTPUT, EXECUTED = range(8)
COLLECT, OUTPUTS, CLOSE, CHUNK = range(8, 12)


def pack(*values: int | str | bytes) -> bytes:
    packed = b""
    for value in values:
        body = (
            b"" if isinstance(value, int) else value.encode() if isinstance(value, str) else value
        )
        number = value if isinstance(value, int) else len(body)
        while number > 0x7F:
            packed, number = packed + bytes([number & 0x7F | 0x80]), number >> 7
        packed += bytes([number]) + body
    return packed


def opened(isolation: str = "namespaces") -> bytes:
    return pack(OPENED, isolation, "watchdog", 0, 0, 0, 0, 0)


LANGUAGES = 7


def report(stdout: bytes = b"", cause: int = 0) -> bytes:
    return pack(0, cause, 1, 1, 1, 0, 0, 0, 0, 0, "", 0, 0, stdout, b"", b"", 0, 0, 0, 0, 0)


def outputs(files: dict[str, bytes], sha256: str = "") -> list[bytes]:
    listed = b"".join(
        pack(1, name, len(content), sha256 or hashlib.sha256(content).hexdigest())
        for name, content in files.items()
    )
    rest = pack(0, 0, 0, 0, 0, 0, 0, b"", b"", b"", 0, 0, 0, 0, 0)
    return [pack(OUTPUTS) + listed + rest, *(pack(CHUNK, content) for content in files.values())]


UNTIL_COLLECTED = [opened(), pack(STAGED), pack(EXECUTED) + report(b"hi\n")]


def heartbeat(**changes: object) -> bytes:
    fields: Json = {"id": ADDRESS, "host": "far", "version": "9.9", "protocol": "2", "slots": 1}
    fields |= {"state": "ready", "isolation": "namespaces", "stamp": "1", **changes}
    adverts = pack(1, "default", 1, "host", 0, 0, 0, "0" * 64, 0, *[0] * LANGUAGES, 0, 0)
    return json.dumps(fields).encode() + b"\n" + adverts


@contextmanager
def announcing(broker: Broker, message: bytes) -> Iterator[None]:
    over = threading.Event()

    def repeat(client: Client) -> None:
        while not over.wait(0.1):
            client.publish("cloche.workers", message)

    with Client(broker) as client, ThreadPoolExecutor() as threads:
        threads.submit(repeat, client)
        try:
            yield
        finally:
            over.set()


def take_job(client: Client, messages: list[bytes]) -> None:
    """Answers the first message with all of its own. The client has subscribed to the jobs."""
    service, job = client.receive()[0].split(".")[4:]
    stream = b"".join(struct.pack("<Q", len(message)) + message for message in messages)
    client.subscribe(f"cloche.to.{ADDRESS}.>")
    client.publish(f"cloche.to.{service}.call.{job}.{ADDRESS}", ADDRESS.encode())
    while not client.receive()[0].startswith("cloche.to."):
        pass
    frame = ADDRESS.encode() + pack(0, 0, 0, 0, stream)
    client.publish(f"cloche.to.{service}.data.{job}.{ADDRESS}", frame)
