"""What the soak's callers do. Each job carries a token of its own, which must come back.

Every greedy program is finite, so that a broken limit fails the soak and harms nothing.
"""

import json
from collections.abc import Callable
from typing import Any

from client import Client
from jobs import ORDERS, BenchError

MIB = 1 << 20

Job = Callable[[Client, Client, str], None]


def require(condition: object, evidence: object) -> None:
    if not condition:
        raise BenchError(f"a wrong reply: {evidence}")


def run(
    client: Client, token: str, outcome: str, code: str, path: str = "/v1/runs", /, **fields: object
) -> Any:
    result = client.json("POST", path, {"code": code, **fields})
    require((result["outcome"], result["stdout_excerpt"][:17]) == (outcome, f"{token}\n"), result)
    return result


def python(outcome: str, rest: str = "", **fields: object) -> Job:
    def job(client: Client, _: Client, token: str) -> None:
        run(client, token, outcome, f"print({token!r})\n{rest}", **fields)

    return job


def shell(client: Client, _: Client, token: str) -> None:
    run(client, token, "ok", 'echo "$TOKEN"', language="shell", env={"TOKEN": token})


def javascript(client: Client, _: Client, token: str) -> None:
    run(client, token, "ok", f"console.log({token!r})", language="javascript")


def artifact(client: Client, stranger: Client, token: str) -> None:
    code = "t = open('input/t').read(); print(t); open('output/t.txt', 'w').write(t[::-1])"
    result = run(client, token, "ok", code, inputs=[{"name": "t", "text": token}])
    file, record = f"/v1/files/{result['artifacts'][0]['file_id']}", f"/v1/runs/{result['run_id']}"
    require(client.fetch("GET", file).decode() == token[::-1], result)
    require(client.json("GET", record)["stdout_excerpt"] == f"{token}\n", result)
    require({stranger.send("GET", path)[0] for path in (file, record)} == {404}, result)


def upload(size: int) -> Job:
    def job(client: Client, _: Client, token: str) -> None:
        file_id = client.json("POST", "/v1/files?name=u", token.encode().ljust(size))["file_id"]
        code = "print(open('input/u').read(16))"
        run(client, token, "ok", code, inputs=[{"name": "u", "file_id": file_id}])
        client.fetch("DELETE", f"/v1/files/{file_id}")

    return job


def orders(script: str, outcome: str) -> Job:
    return python(
        outcome,
        (ORDERS / script).read_text(),
        inputs=[{"name": "orders.csv", "text": (ORDERS / "orders.csv").read_text()}],
        expect=json.loads((ORDERS / "expect.json").read_text()),
    )


def streamed(client: Client, _: Client, token: str) -> None:
    body = json.dumps({"code": f"print({token!r})", "stream": True}).encode()
    events = client.fetch("POST", "/v1/runs", body).decode()
    require(json.loads(events.rpartition("data: ")[2])["stdout_excerpt"] == f"{token}\n", events)


def session(client: Client, stranger: Client, token: str) -> None:
    """It keeps a variable and an upload, and is rolled back after a crash."""
    path = f"/v1/sessions/{client.json('POST', '/v1/sessions', {})['session_id']}"
    file_id = client.json("POST", "/v1/files?name=u", token.encode())["file_id"]
    try:
        inputs, steps = [{"name": "u", "file_id": file_id}], f"{path}/runs"
        run(client, token, "ok", "t = open('input/u').read(); print(t)", steps, inputs=inputs)
        crash = run(client, token, "code_error", f"print(t, flush=True); t = ''\n{KILLS}", steps)
        require(crash["rolled_back"], crash)
        code = "print(t)\nwith open('output/t.txt', 'w') as file: file.write(t)"
        result = run(client, token, "ok", code, steps)
        made = client.fetch("GET", f"/v1/files/{result['artifacts'][0]['file_id']}")
        require(made.decode() == token and stranger.send("GET", path)[0] == 404, result)
    finally:
        client.fetch("DELETE", path)


def leaves_early(client: Client, stranger: Client, token: str) -> None:
    client.abandon("/v1/runs", json.dumps({"code": "import time; time.sleep(5)"}).encode())
    client.abandon("/v1/files?name=cut", token.encode(), missing_bytes=MIB)
    require(client.send("POST", "/v1/runs", b'{"code": ')[0] == 400, "a broken request was taken")
    python("ok")(client, stranger, token)


FORKS = """import os, time
for _ in range(64):
    if os.fork() == 0:
        time.sleep(5)
        os._exit(0)
"""
SNOOPS = """import os
left = [name for folder in ('/tmp', '/dev/shm', 'output') for name in os.listdir(folder)]
open('/dev/shm/mine', 'w').close()
assert [name for name in left if name == 'mine'] == []
"""
LOOKS_UP = "import socket; socket.getaddrinfo('example.invalid', 80)"
FILLS = "open('/tmp/f', 'wb').write(bytes(8 << 20))"
KILLS = "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)"

# With their weights, in a thousand.
JOBS: dict[str, tuple[int, Job]] = {
    "print": (440, python("ok")),
    "shell": (150, shell),
    "artifact": (150, artifact),
    "upload": (30, upload(1024)),
    "large upload": (2, upload(5 * MIB)),
    "session": (30, session),
    "streamed": (40, streamed),
    "javascript": (10, javascript),
    "pandas": (10, python("ok", "import pandas; pandas.Series([1, 2]).sum()")),
    "verified": (4, orders("summary.py", "ok")),
    "caught": (4, orders("forgetful.py", "check_failed")),
    "exception": (30, python("code_error", "1 / 0")),
    "crash": (10, python("code_error", KILLS)),
    "snoop": (30, python("ok", SNOOPS)),
    "link": (10, python("ok", "import os; os.symlink('/etc/passwd', 'output/link')")),
    "lookup": (10, python("denied", LOOKS_UP)),
    "forbidden call": (10, python("denied", "import ctypes; ctypes.CDLL(None).unshare(1 << 28)")),
    "flood": (5, python("output_limit", "print('x' * 200_000)", limits={"output_bytes": 65536})),
    "sleep": (5, python("timeout", "import time; time.sleep(9)", limits={"wall_ms": 1000})),
    "forks": (4, python("process_limit", FORKS, limits={"processes": 16})),
    "disk": (4, python("disk_limit", FILLS, limits={"disk_bytes": MIB})),
    "memory": (2, python("out_of_memory", "b'x' * (256 << 20)", limits={"memory_bytes": 64 * MIB})),
    "leaves early": (10, leaves_early),
}
