"""Stands in for QEMU, as a guest that has been taken over would speak on the link.

The test appends a call of a function here. What it finds out, it says in its run's failure.
"""

import glob
import os
import socket
import struct
import sys
import time

LINK = socket.socket(fileno=20)
READER = LINK.makefile("rb")
ADDRESS = "0" * 32
SETTINGS, BEGIN, FETCH, DONE = 5, 6, 7, 12
OPENED = 2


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


def await_message(word: str) -> bytes:
    while word not in (message := receive())[0]:
        if message[0] == "ping":
            send("ping")
    return message[1]


def await_job() -> str:
    send("ready")
    return await_message("run").decode()


def call(job: str) -> None:
    send(f"cloche.to.{ADDRESS}.call.{job}.{job}", ADDRESS.encode())


def take_job(job: str) -> None:
    call(job)
    await_message(job)


def send_failure(job: str, text: str, *before: bytes) -> None:
    empty_report = bytes(21)
    send_on_channel(job, job, *before, b"\0\0" + counted(text.encode()) + empty_report)


def fail_job(job: str, text: str) -> None:
    take_job(job)
    send_failure(job, text)
    READER.read()


def open_proxy(hosts: list[str], endpoints: list[str], is_installer: bool, *more: bytes) -> str:
    channel = os.urandom(16).hex()
    settings = listed(hosts) + listed(endpoints) + bytes([is_installer, 0])
    send("proxy", channel.encode())
    send_on_channel(
        channel, channel, bytes([SETTINGS, 0]) + counted(settings), bytes([BEGIN, 0, 0]), *more
    )
    return channel


def is_granted(hosts: list[str], endpoints: list[str], is_installer: bool) -> bool:
    return await_message(open_proxy(hosts, endpoints, is_installer)).endswith(bytes([DONE, 1, 0]))


def may_download(is_installer: bool) -> bool:
    answer = await_message(open_proxy([], [], is_installer, bytes([FETCH, 0]) + counted(b"no URL")))
    assert answer.count(bytes([DONE, 1])) == 2
    return b"more than its tenant may" not in answer


def ask_for_downloads() -> None:
    job = await_job()
    fail_job(job, f"granted: {[may_download(False), may_download(True)]}")


def ask_for_proxies(*requests: tuple[list[str], list[str], bool]) -> None:
    job = await_job()
    fail_job(job, f"granted: {[is_granted(*request) for request in requests]}")


def claim_another_environment() -> None:
    isolation = counted(b"namespaces") + counted(b"cgroup2") + bytes(2)
    inventory = b"\0" + listed(["forged=1.0"]) + listed([]) + counted(64 * b"f")
    opened = bytes([OPENED]) + isolation + 2 * listed([]) + b"\1" + inventory
    take_job(job := await_job())
    send_failure(job, "it has made its claim", opened)
    READER.read()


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


def look_for(*paths: str) -> None:
    fail_job(await_job(), f"found: {[os.path.exists(path) for path in paths]}")


def identify_itself() -> None:
    """It does not boot with KVM while the folder /mnt/flags has a file."""
    accel = "kvm" if "kvm" in sys.argv else "emulated"
    name = os.urandom(8).hex()
    while accel == "emulated" or not glob.glob("/mnt/flags/*"):
        take_job(job := await_job())
        send_failure(job, f"guest {name} {accel}")


def leave_jobs_unanswered() -> None:
    """Except for those that ask how many it holds. If one is given up, it soon ends the rest."""
    held: set[str] = set()
    send("ready")
    while True:
        subject, body = receive()
        job = subject.rpartition(".")[2]
        if subject == "ping":
            send("ping")
        elif subject == "run":
            call(body.decode())
        elif b"how many" in body:
            send_failure(job, f"it holds {len(held)}")
        elif ".data." in subject:
            held.add(job)
        elif job in held:
            break
    for _ in range(2):
        await_message("ping")
    for other in held - {job}:
        send_failure(other, "it is still here")
    READER.read()
