"""Stands in for QEMU, as a guest that has been taken over would speak on the link.

The test appends a call of one of the last four. What it finds out, it says in its run's failure.
"""

import os
import socket
import struct
import time

LINK = socket.socket(fileno=20)
READER = LINK.makefile("rb")
ADDRESS = "0" * 32
SETTINGS, BEGIN, DONE = 5, 6, 12


def send(subject: str, body: bytes = b"") -> None:
    LINK.sendall(struct.pack("II", len(subject), len(body)) + subject.encode() + body)


def receive() -> tuple[str, bytes]:
    subject_size, body_size = struct.unpack("II", READER.read(8))
    return READER.read(subject_size).decode(), READER.read(body_size)


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def counted(data: bytes) -> bytes:
    return number(len(data)) + data


def listed(items: list[str]) -> bytes:
    return b"".join(b"\1" + counted(item.encode()) for item in items) + b"\0"


def send_on_channel(channel: str, token: str, *messages: bytes) -> None:
    data = b"".join(struct.pack("Q", len(message)) + message for message in messages)
    frame = ADDRESS.encode() + bytes(4) + counted(data)
    send(f"cloche.to.{ADDRESS}.data.{channel}.{token}", frame)


def await_job() -> str:
    send("ready")
    while (message := receive())[0] != "run":
        pass
    return message[1].decode()


def fail_job(job: str, text: str) -> None:
    send(f"cloche.to.{ADDRESS}.call.{job}.{job}", ADDRESS.encode())
    while job not in receive()[0]:
        pass
    empty_report = bytes(21)
    send_on_channel(job, job, b"\0\0" + counted(text.encode()) + empty_report)
    READER.read()


def is_granted(hosts: list[str], endpoints: list[str], is_installer: bool) -> bool:
    channel = os.urandom(16).hex()
    settings = listed(hosts) + listed(endpoints) + bytes([is_installer, 0])
    send("proxy", channel.encode())
    send_on_channel(
        channel, channel, bytes([SETTINGS, 0]) + counted(settings), bytes([BEGIN, 0, 0])
    )
    while channel not in (answer := receive())[0]:
        pass
    return answer[1].endswith(bytes([DONE, 1, 0]))


def ask_for_proxies(*requests: tuple[list[str], list[str], bool]) -> None:
    job = await_job()
    fail_job(job, f"granted: {[is_granted(*request) for request in requests]}")


def announce_a_huge_message() -> None:
    await_job()
    LINK.sendall(struct.pack("II", 4, 1 << 31))
    READER.read()


def flood_and_read_nothing() -> None:
    """Each of these calls is answered, with a refusal."""
    job = await_job()
    subject = f"cloche.to.{ADDRESS}.call.{ADDRESS}.{ADDRESS}"
    calls = 1000 * (struct.pack("II", len(subject), 32) + subject.encode() + ADDRESS.encode())
    sent = 0
    LINK.settimeout(1)
    try:
        while sent < 64 << 20:
            sent += LINK.send(calls[sent % len(calls) :])
    except TimeoutError:
        pass
    LINK.settimeout(None)
    was_stopped = sent < 64 << 20

    # Only now does it read, so that the rest can get through.
    for _ in range(sent // len(calls) * 1000):
        receive()
    LINK.sendall(calls[sent % len(calls) :])
    fail_job(job, f"stopped: {was_stopped}")


def fall_silent() -> None:
    await_job()
    time.sleep(1000)
