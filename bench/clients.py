"""Times print(42) through each client, beside a bare call on a keep-alive connection."""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from client import Client
from cloche import AsyncCloche, Cloche
from report import describe_machine
from service import start

ROOT = Path(__file__).resolve().parents[1]
CODE = "print(42)"


def time_in_turn(calls: dict[str, Callable[[], str]], runs: int) -> dict[str, list[float]]:
    """In turn, so that a change of load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(runs):
        for name, call in calls.items():
            time.sleep(0.02)
            started = time.perf_counter()
            printed = call()
            times[name].append((time.perf_counter() - started) * 1000)
            if printed != "42\n":
                sys.exit(f"bench: {name} printed {printed!r}")
    return times


def time_python(port: int, runs: int) -> dict[str, list[float]]:
    url, bare, loop = f"http://127.0.0.1:{port}", Client(port), asyncio.new_event_loop()
    blocking, awaited = Cloche(url, ""), AsyncCloche(url, "")
    calls: dict[str, Callable[[], str]] = {
        "Python: http.client": lambda: bare.json("POST", "/v1/runs", {"code": CODE})[
            "stdout_excerpt"
        ],
        "Python: Cloche": lambda: blocking.run(CODE)["stdout_excerpt"],
        "Python: AsyncCloche": lambda: loop.run_until_complete(awaited.run(CODE))["stdout_excerpt"],
    }
    times = time_in_turn(calls, runs)
    loop.run_until_complete(awaited.close())
    return times


def time_node(port: int, runs: int, folder: Path) -> dict[str, list[float]]:
    tsc = [f"{ROOT}/node_modules/.bin/tsc", "--project", f"{ROOT}/clients/typescript"]
    subprocess.run([*tsc, "--outDir", str(folder)], check=True)
    (folder / "package.json").write_text('{"type": "module"}')
    command = ["node", f"{ROOT}/bench/clients.mjs", f"{folder}/index.js", str(port), str(runs)]
    return dict(json.loads(subprocess.check_output(command)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--runs", type=int, default=300, help="of each")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="cloche-bench.") as name,
        start(options.cloche, Path(name, "state")) as (_, port),
    ):
        times = time_python(port, options.runs) | time_node(port, options.runs, Path(name, "node"))
    print(describe_machine())
    for caller, samples in times.items():
        print(f"{caller:22} {statistics.median(samples):5.2f} ms")


if __name__ == "__main__":
    main()
