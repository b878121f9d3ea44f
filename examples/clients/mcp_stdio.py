"""Does by hand what an MCP client does: starts `cloche mcp`, and calls its tool run_code.

Give it the path of cloche, unless that is on PATH.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ORDERS = Path(__file__).resolve().parent.parent / "orders"

command = [sys.argv[1] if sys.argv[1:] else "cloche", "mcp", "--root", str(ORDERS)]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

    def send(**message: object) -> Any:
        assert server.stdin and server.stdout
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"] if "id" in message else None

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    send(
        id=1,
        method="initialize",
        params={**hello, "clientInfo": {"name": "example", "version": "1"}},
    )
    send(method="notifications/initialized")
    print("Tools:", *(tool["name"] for tool in send(id=2, method="tools/list")["tools"]))

    arguments = {
        "code": (ORDERS / "summary.py").read_text(),
        "inputs": [{"path": str(ORDERS / "orders.csv")}],
    }
    result = send(id=3, method="tools/call", params={"name": "run_code", "arguments": arguments})
    print(result["content"][0]["text"])
