"""Measures the hop to a worker, how workers add up, and what a service and a broker can pass on.

All are on this machine's loopback. Exits with 1 when a figure misses what it must reach, and with 2
when the measurement cannot be made.
"""

import argparse
import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from jobs import HELLO, JOBS, PROGRAMS, Answer, BenchError, Job
from latency import in_turns
from load import Load, apply_load
from processes import process_cpu_seconds
from report import Finding, describe_machine, format_table, median_ms
from service import Service, launch, serve, start
from side import checked

MOST_HOP_MS = 3
MANY_WORKERS, LEAST_GAIN = 8, 7
SLOTS = 4
LOAD_S = 10
SLEEP = Job("sleep", "Half a second's sleep", PROGRAMS / "sleep.py", Answer("slept\n"), None)


@dataclasses.dataclass
class Cluster:
    service: Service
    broker_pid: int


@contextmanager
def start_broker(folder: Path) -> Iterator[tuple[int, str]]:
    command = [shutil.which("nats-server") or "/usr/sbin/nats-server", "--jetstream"]
    command += ["--addr", "127.0.0.1", "--port", "-1", "--store_dir", str(folder)]
    with subprocess.Popen(
        [*command, "--ports_file_dir", folder], stderr=subprocess.DEVNULL
    ) as nats:
        ports = folder / f"nats-server_{nats.pid}.ports"
        try:
            while not (ports.exists() and ports.stat().st_size):
                if nats.poll() is not None:
                    raise BenchError("nats-server did not start")
                time.sleep(0.02)
            yield nats.pid, json.loads(ports.read_text())["nats"][0]
        finally:
            nats.kill()


@contextmanager
def cluster_of(cloche: Path, workers: Sequence[Path], *flags: str) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="cloche-bench.") as name, ExitStack() as stack:
        folder = Path(name)
        broker_pid, url = stack.enter_context(start_broker(folder))
        for i, worker in enumerate(workers):
            stack.enter_context(launch(worker, folder / str(i), "worker", "--nats", url, *flags))
        pid, port = stack.enter_context(start(cloche, folder / "service", "--nats", url))
        yield Cluster(Service(pid, port), broker_pid)


def hop(cloche: Path, runs: int) -> list[Finding]:
    rows, findings = [], []
    with serve(cloche) as alone, cluster_of(cloche, [cloche]) as cluster:
        for job in JOBS[:3]:
            with alone.caller(job) as near, cluster.service.caller(job) as far:
                calls = [partial(checked, call, alone, job) for call in (near, far)]
                here, there = map(median_ms, in_turns(calls, runs))
            added = there - here
            rows.append([job.title, *(f"{ms:.1f}" for ms in (here, there, added))])
            wanted = f"{MOST_HOP_MS} ms at most"
            findings.append(
                Finding(f"Hop: {job.title}", f"{added:.1f} ms", wanted, added <= MOST_HOP_MS)
            )
    print(format_table(["Median in ms", "One machine", "Through a worker", "The hop"], rows))
    return findings


def scaling(cloche: Path) -> list[Finding]:
    rates = {}
    for count in (1, MANY_WORKERS):
        with cluster_of(cloche, [cloche] * count, "--workers", str(SLOTS)) as cluster:
            callers = 2 * SLOTS * count
            apply_load(cluster.service, SLEEP, callers, 1, Load())
            rates[count] = apply_load(cluster.service, SLEEP, callers, 2 * LOAD_S, Load()).rate
    rows = [[str(count), f"{rate:.1f}"] for count, rate in rates.items()]
    print(format_table([f"Workers with {SLOTS} slots", "Sleeping runs a second"], rows))
    gain = rates[MANY_WORKERS] / rates[1]
    return [
        Finding(
            f"{MANY_WORKERS} workers",
            f"{gain:.2f} times one",
            f"{LEAST_GAIN} times",
            gain >= LEAST_GAIN,
        )
    ]


def saturate(cluster: Cluster, job: Job, callers: int) -> list[str]:
    """The rate, and the CPU that the service, the broker and the machine take for a run."""
    pids = [cluster.service.pid, cluster.broker_pid]
    apply_load(cluster.service, job, callers, 1, Load())
    before = [process_cpu_seconds(pid) for pid in pids]
    load = apply_load(cluster.service, job, callers, LOAD_S, Load())
    spent = [process_cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True)]
    per_run = [*(seconds / len(load.latencies) for seconds in spent), load.cpu_per_run]
    return [f"{load.rate:.0f}", *(f"{seconds * 1000:.2f}" for seconds in per_run)]


def ceiling(cloche: Path) -> None:
    """The hollow worker runs nothing: see hollow_backend.c."""
    with cluster_of(cloche, [cloche.with_name("hollow-worker")] * 4, "--workers", "8") as cluster:
        hollow = saturate(cluster, HELLO, 64)
    with cluster_of(cloche, [cloche]) as cluster:
        real = saturate(cluster, HELLO, 16)
    heads = ["Worker", "Runs/s", "Service, ms of CPU", "Broker", "Whole machine"]
    print(format_table(heads, [["hollow", *hollow], ["real", *real]]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--runs", type=int, default=100, help="for the hop (default: %(default)s)")
    args = parser.parse_args()
    try:
        findings = [*hop(args.cloche, args.runs), *scaling(args.cloche)]
        ceiling(args.cloche)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2

    rows = [(f.title, f.measured, f.target, "yes" if f.holds else "NO") for f in findings]
    print(format_table(["Promise", "Measured", "Must reach", "Holds"], rows))
    print(f"Machine: {describe_machine()}.")
    return 0 if all(finding.holds for finding in findings) else 1


if __name__ == "__main__":
    sys.exit(main())
