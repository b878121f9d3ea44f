"""Times a tool call's round trip, and plain runs beside many that wait for their tools.

Exits with 1 if a target is missed, and with 2 if it can't be measured.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from client import Client
from jobs import BenchError
from report import describe_machine
from service import start

CALLS = 500
TRIES = 5
MAX_ROUND_TRIP_MS = 2
MAX_SLOWDOWN = 1.5
PAUSE_SECONDS = 0.05
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOOLS = [{"name": "rows", "parameters": SCHEMA}]
ROWS = [{"id": n, "name": f"customer {n}", "total": n * 1.25} for n in range(1000)]
LOOPS = {
    "python": "import tools\nfor n in range({count}): tools.rows(n=n)",
    "javascript": "(async () => {{ for (let n = 0; n < {count}; n++) await tools.rows({{n}}) }})()",
}


def finish(client: Client, reply: Any, output: object) -> None:
    while reply["outcome"] == "tool_calls":
        results = [{"id": call["id"], "output": output} for call in reply["tool_calls"]]
        reply = client.json(
            "POST", f"/v1/runs/{reply['run_id']}/tool_results", {"results": results}
        )
    if reply["outcome"] != "ok":
        raise BenchError(f"a run did not end well: {reply!r:.2000}")


def begin(client: Client, path: str, language: str, count: int) -> Any:
    code = LOOPS[language].format(count=count)
    return client.json("POST", path, {"code": code, "language": language, "tools": TOOLS})


def round_trip_ms(client: Client, path: str, language: str, output: object, count: int) -> float:
    """What a call adds to a whole run, its record and this caller's own time included."""

    def run_ms(calls: int) -> float:
        started = time.perf_counter()
        finish(client, begin(client, path, language, calls), output)
        return (time.perf_counter() - started) * 1000

    return statistics.median((run_ms(count) - run_ms(0)) / count for _ in range(TRIES))


def plain_run_ms(client: Client) -> float:
    times = []
    for _ in range(100):
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        finish(client, client.json("POST", "/v1/runs", {"code": "print(42)"}), None)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def report(client: Client, waiting_count: int) -> bool:
    session = f"/v1/sessions/{client.json('POST', '/v1/sessions')['session_id']}/runs"
    is_met = True

    print("| A call adds, in ms | With a number as its result | With 1,000 rows |\n|---|--:|--:|")
    for kind, path in (("run", "/v1/runs"), ("step", session)):
        for language in LOOPS:
            small = round_trip_ms(client, path, language, 1, CALLS)
            large = round_trip_ms(client, path, language, ROWS, CALLS // 10)
            print(f"| A {kind} in `{language}` | {small:.2f} | {large:.1f} |", flush=True)
            is_met &= small < MAX_ROUND_TRIP_MS

    alone = plain_run_ms(client)
    waiting = [begin(client, "/v1/runs", "python", 1) for _ in range(waiting_count)]
    if outcomes := {reply["outcome"] for reply in waiting} - {"tool_calls"}:
        raise BenchError(f"some runs did not wait, and ended as {outcomes}")
    beside = plain_run_ms(client)
    for reply in waiting:
        finish(client, reply, 1)
    print(f"\n`print(42)` takes {alone:.1f} ms, and {beside:.1f} while {waiting_count} runs wait.")
    print(f"Medians. Machine: {describe_machine()}.")
    return is_met and beside < MAX_SLOWDOWN * alone


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--waiting", type=int, default=500, help="how many runs are to wait")
    parser.add_argument("flags", nargs="*", help="for the service, after --")
    options = parser.parse_args()
    try:
        with (
            tempfile.TemporaryDirectory(prefix="cloche-bench.") as state,
            start(options.cloche, Path(state), *options.flags) as (_, port),
        ):
            return 0 if report(Client(port), options.waiting) else 1
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
