"""What a user would try on a newly installed Cloche."""

import json
import shlex

from harness import ROOT, Json, text_inputs
from roots import Machine

ORDERS = ROOT / "examples" / "orders"
SUMMARY = (ORDERS / "expected.csv").read_text()


def as_user(name: str, script: str) -> str:
    """Runs it in a new home folder."""
    inner = f'cd "$(mktemp -d)" && export HOME="$PWD" && {script}'
    become = f"setpriv --reuid {name} --regid $(id -g {name}) --clear-groups"
    return f"{become} sh -ec {shlex.quote(inner)}"


def check_orders_by_command(machine: Machine, user: str, orders: str) -> None:
    flags = f"--input {orders}/orders.csv --expect {orders}/expect.json"
    script = f"cloche run {orders}/summary.py {flags} && cat output/summary.csv"
    output = machine.run(as_user(user, script))
    assert "verified" in output
    assert output.endswith(SUMMARY)


def request(machine: Machine, path: str, body: Json | None = None, key: str = "") -> str:
    """Asks the service on the machine's own port 5000."""
    words = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", f"http://127.0.0.1:5000{path}"]
    if body is not None:
        words += ["-H", "Content-Type: application/json", "--data-binary", "@-"]
    if key:
        words += ["-H", f"Authorization: Bearer {key}"]
    return machine.run(shlex.join(words), json.dumps(body))


def post(machine: Machine, path: str, key: str = "", **body: object) -> Json:
    return json.loads(request(machine, path, body, key))


def check_orders_over_http(machine: Machine, key: str = "", **more: object) -> Json:
    result = post(
        machine,
        "/v1/runs",
        key,
        code=(ORDERS / "summary.py").read_text(),
        inputs=text_inputs({"orders.csv": (ORDERS / "orders.csv").read_text()}),
        expect=json.loads((ORDERS / "expect.json").read_text()),
        **more,
    )
    assert result["outcome"] == "ok", result
    assert request(machine, f"/v1/files/{result['artifacts'][0]['file_id']}", key=key) == SUMMARY
    return result
