"""Gives a model Cloche as the tool in tool.json, and lets it answer a question about the orders.

It takes any service with OpenAI's chat API: set OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

HERE = Path(__file__).resolve().parent
TOOL = json.loads((HERE / "tool.json").read_text())
INPUTS = [{"name": "orders.csv", "text": (HERE.parent / "orders/orders.csv").read_text()}]
QUESTION = "What is the revenue of the paid orders in input/orders.csv?"
MOST_TURNS = 6


def post(url: str, key_variable: str, body: object) -> Any:
    key = os.environ.get(key_variable, "")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def run_python(code: str) -> str:
    """The model chooses the code, and never the limits, the files or the network."""
    url = os.environ.get("CLOCHE_URL", "http://127.0.0.1:5000")
    request = {"code": code, "inputs": INPUTS, "limits": {"excerpt_bytes": 4000}}
    result = post(f"{url}/v1/runs", "CLOCHE_KEY", request)
    return json.dumps({name: result[name] for name in ("next", "message", "stdout_excerpt")})


messages = [{"role": "user", "content": QUESTION}]
for _ in range(MOST_TURNS):
    chat = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "tools": [TOOL]}
    completion = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", "OPENAI_API_KEY", chat)
    messages.append(message := completion["choices"][0]["message"])
    if not message.get("tool_calls"):
        print(message["content"])
        break
    for call in message["tool_calls"]:
        told = run_python(json.loads(call["function"]["arguments"])["code"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": told})
else:
    sys.exit(f"The model had no answer after {MOST_TURNS} turns.")
