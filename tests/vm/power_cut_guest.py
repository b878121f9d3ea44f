"""Keeps two services busy, each on a disk of its own, and prints every answer that they give.

power_cut.py reads those lines from the console, and kills the machine while this goes on.
"""

import hashlib
import http.client
import itertools
import json
import os
import subprocess
import threading
import traceback
from pathlib import Path

DISKS = {"vda": [], "vdb": ["--no-sync"]}
CALLERS = 3
console = threading.Lock()


def serve(disk: str) -> int:
    """With `commit`, the journal reaches the disk only when someone asks for that."""
    folder = Path("/run", disk)
    folder.mkdir()
    mount = ["/run/busybox", "mount", "-t", "ext4", "-o", "commit=3600", f"/dev/{disk}", folder]
    subprocess.run(mount, check=True)
    words = ["serve", "--json", "--cold", "--listen=127.0.0.1:0", f"--state={folder}/new/state"]
    argv = [os.environ["CLOCHE_BIN"], *words, *DISKS[disk]]
    service = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return int(json.loads(service.stdout.readline())["url"].rpartition(":")[2])


def call(disk: str, port: int, caller: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def post(path: str, body: object) -> dict[str, object]:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        return json.load(connection.getresponse())

    session = post("/v1/sessions", {"language": "shell"})["session_id"]
    for turn in itertools.count(caller):
        text = os.urandom(3000).hex()
        inputs = [{"name": "in.txt", "text": text}]
        copy = {"language": "shell", "code": "cat input/in.txt > output/a.txt", "inputs": inputs}
        kind, path, body = [
            ("run", "/v1/runs", copy),
            ("upload", "/v1/files?name=a.txt", text),
            ("step", f"/v1/sessions/{session}/runs", copy),
            ("bare", "/v1/runs", {"language": "shell", "code": ""}),
        ][turn % 4]
        reply = post(path, body)
        assert kind == "upload" or reply["outcome"] == "ok", reply

        digest = hashlib.sha256((json.dumps(text) if kind == "upload" else text).encode())
        name = reply["file_id" if kind == "upload" else "run_id"]
        with console:
            print("answered", disk, kind, name, digest.hexdigest(), flush=True)


def give_up(failure: threading.ExceptHookArgs) -> None:
    traceback.print_exception(failure.exc_value)
    os._exit(1)


# Nor does the kernel write anything out by itself, so what was not flushed is certain to be lost.
Path("/proc/sys/vm/dirty_writeback_centisecs").write_text("0")
threading.excepthook = give_up
for disk, port in [(disk, serve(disk)) for disk in DISKS]:
    for caller in range(CALLERS if disk == "vda" else 1):
        threading.Thread(target=call, args=(disk, port, caller)).start()
