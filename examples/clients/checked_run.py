"""Runs a wrong script and then a right one, each with checks, and downloads the result."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

URL = os.environ.get("CLOCHE_URL", "http://127.0.0.1:5000")
HEADERS = {"Content-Type": "application/json", "X-API-Key": os.environ.get("CLOCHE_KEY", "")}
ORDERS = Path(__file__).resolve().parent.parent / "orders"


def call(path: str, body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(URL + path, data, HEADERS)) as reply:
        return bytes(reply.read())


for script in ("forgetful.py", "summary.py"):
    request = {
        "code": (ORDERS / script).read_text(),
        "inputs": [{"name": "orders.csv", "text": (ORDERS / "orders.csv").read_text()}],
        "expect": json.loads((ORDERS / "expect.json").read_text()),
    }
    result = json.loads(call("/v1/runs", request))
    print(f"{script}: {result['outcome']}, so {result['next']}. {result['message']}")

    # Branch on `next`: deliver, repair, ask_user or stop.
    if result["next"] == "deliver":
        print(call(f"/v1/files/{result['artifacts'][0]['file_id']}").decode(), end="")
