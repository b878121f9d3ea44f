"""Times many kinds of job through each interface, beside a cold, unconfined Python.

Every answer is compared with the cold one. Exits with 1 when one differs or a figure misses what it
must reach, and with 2 when the measurement cannot be made.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from http.client import HTTPException
from pathlib import Path

from client import Client
from cold import Cold
from interfaces import INTERFACES
from jobs import BenchError
from latency import PAUSE_S
from processes import cpu_seconds, family_of, memory_bytes
from report import describe_machine, format_findings
from service import Service, serve, start
from side import scratch_folder
from wide_jobs import load_programs
from wide_report import FIRST, MIXED, NO_PAUSE, PAUSE, RESTART, TENFOLD, Figure, Results, Series

ROOT = Path(__file__).resolve().parent.parent
PARTS = (*INTERFACES, MIXED, RESTART, FIRST)
WARM_UP_RUNS = 3
SPARES = 2  # which hide the want of a pause from the first runs
ENOUGH_S = 0.1  # for each timed run that is asked for: slower jobs are timed fewer times
QUIET_S = 0.03
MOST_SETTLING_S = 10


def settle(service: Service) -> None:
    """Waits until it uses next to no CPU, so that what it loads slows neither side."""
    deadline, family = time.monotonic() + MOST_SETTLING_S, family_of(service.pid)
    while time.monotonic() < deadline:
        before = cpu_seconds(family)
        time.sleep(QUIET_S)
        family = family_of(service.pid)
        if abs(cpu_seconds(family) - before) < QUIET_S / 30:
            return


class Bench:
    def __init__(self, args: argparse.Namespace, env: dict[str, str]) -> None:
        self.args, self.results = args, Results()
        self.interfaces = [name for name in INTERFACES if name in args.part]
        usual, tenfold = load_programs(1), load_programs(10)
        self.usual = {job: Cold(usual[job], args.python, env) for job in args.job}
        self.tenfold = {
            job: Cold(tenfold[job], args.python, env) for job in args.job if tenfold[job].texts
        }

    def call(self, client: Client, interface: str, cold: Cold) -> float:
        reply = INTERFACES[interface](client, cold.program)
        self.results.answers += 1
        if fault := cold.find_fault(reply):
            self.results.faults.append(f"{cold.program.name} through {interface} gave {fault}")
        return reply.seconds

    def sample(self, client: Client, interface: str, cold: Cold, pause_s: float) -> float:
        untimed = 0 if pause_s else SPARES
        times: list[float] = []
        while len(times) < untimed + self.args.runs and sum(times) < ENOUGH_S * self.args.runs:
            time.sleep(pause_s)
            times.append(self.call(client, interface, cold))
        return statistics.median(times[untimed:] or times)

    def note(self, series: Series, cold: Cold, seconds: float) -> None:
        figures = self.results.figures.setdefault(series, {})
        figures[cold.program.name] = Figure(seconds, cold.seconds)

    def time_job(self, service: Service, job: str) -> None:
        """Cloche's runs fall between two cold ones, so that the machine's drift meets both."""
        usual, tenfold = self.usual[job], self.tenfold.get(job)
        uses = [(PAUSE, usual, PAUSE_S), (NO_PAUSE, usual, 0)]
        uses += [(TENFOLD, tenfold, PAUSE_S)] if tenfold else []
        usual.run()
        if tenfold:
            tenfold.run()

        with service.client() as client:
            for _ in range(WARM_UP_RUNS):
                self.call(client, "runs", usual)
                settle(service)
            warm_bytes = memory_bytes(family_of(service.pid)[1:])
            self.results.most_warm_bytes = max(self.results.most_warm_bytes, warm_bytes)
            timed = [
                ((interface, use), cold, self.sample(client, interface, cold, pause_s))
                for interface in self.interfaces
                for use, cold, pause_s in uses
            ]

        settle(service)
        usual.run()
        for series, cold, seconds in timed:
            self.note(series, cold, seconds)

    def time_each_once(self, service: Service, use: str) -> None:
        with service.client() as client:
            for cold in self.usual.values():
                time.sleep(PAUSE_S)
                self.note(("runs", use), cold, self.call(client, "runs", cold))

    def time_first_runs(self) -> None:
        """Each in a new service with a new state folder, as soon as that is ready."""
        for cold in self.usual.values():
            with serve_new(self.args) as service, service.client() as client:
                self.note(("runs", FIRST), cold, self.call(client, "runs", cold))

    @contextmanager
    def serve_from(self, state: str) -> Iterator[Service]:
        flag = f"--isolation={self.args.isolation}"
        with start(self.args.cloche, Path(state), flag, python=self.args.python) as (pid, port):
            yield Service(pid, port)

    def measure(self) -> None:
        with tempfile.TemporaryDirectory(prefix="cloche-bench.") as state:
            with self.serve_from(state) as service:
                for job in self.usual:
                    print(f"bench: measuring {job}", file=sys.stderr)
                    self.time_job(service, job)
                if MIXED in self.args.part:
                    self.time_each_once(service, MIXED)
            if RESTART in self.args.part:
                with self.serve_from(state) as service:
                    time.sleep(self.args.after_restart)
                    self.time_each_once(service, RESTART)
        if FIRST in self.args.part:
            self.time_first_runs()


def serve_new(args: argparse.Namespace) -> AbstractContextManager[Service]:
    return serve(args.cloche, f"--isolation={args.isolation}", python=args.python)


def data_python(cloche: Path, isolation: str) -> str:
    """Builds the `data` environment in the checkout's cache, unless it is there and current."""
    state = ROOT / ".cache" / "bench-data"
    env, built_from = [str(cloche), "env"], state / "data.txt"
    wanted = (ROOT / "environments" / "data.txt").read_text()
    if not built_from.exists() or built_from.read_text() != wanted:
        state.parent.mkdir(exist_ok=True)
        subprocess.check_call([*env, "create", "data", "--state", str(state)], stdout=sys.stderr)
        built_from.write_text(wanted)
    code = "import sys; print(end=sys.executable)"
    command = [str(cloche), "run", "--state", str(state), "--environment", "data", "-c", code]
    command.append(f"--isolation={isolation}")
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def parse_arguments() -> argparse.Namespace:
    jobs = list(load_programs(1))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cloche", type=Path, required=True, help="the binary to measure")
    add("--python", metavar="PATH", help="default: the data environment's, which is built once")
    add("--isolation", choices=("namespaces", "landlock"), default="namespaces")
    add("--runs", type=int, default=3, help="timed runs for a figure (default: %(default)s)")
    add("--job", action="append", choices=jobs, metavar="NAME", help=f"of {', '.join(jobs)}")
    add(
        "--part",
        action="append",
        choices=PARTS,
        help="an interface, or one run of each job: one after another, after a restart, or as a"
        " service's first (default: all)",
    )
    add(
        "--after-restart",
        type=float,
        default=5,
        metavar="SECONDS",
        help="from readiness to the first run (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.runs < 1 or args.after_restart < 0:
        parser.error("--runs must be at least 1, and --after-restart at least 0")
    args.job, args.part = args.job or jobs, args.part or PARTS
    return args


def main() -> int:
    args = parse_arguments()
    try:
        args.python = str(Path(args.python or data_python(args.cloche, args.isolation)).absolute())
        version = subprocess.check_output([args.python, "--version"], text=True).split()[1]
        with serve_new(args) as service:
            env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **service.thread_counts()}
        with scratch_folder() as home:
            bench = Bench(args, {**env, "HOME": str(home), "MPLBACKEND": "Agg"})
            bench.measure()
    except (BenchError, OSError, HTTPException, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2

    for fault in dict.fromkeys(bench.results.faults):
        print(f"bench: {fault}", file=sys.stderr)
    findings = list(bench.results.judge())
    print(*bench.results.format_tables(), format_findings(findings), sep="\n")
    print(f"A pause is {PAUSE_S * 1000:.0f} ms. Tenfold is of the rows of an input.")
    if RESTART in args.part:
        print(f"After a restart, the first job is sent {args.after_restart:g} s after readiness.")
    print(f"Machine: {describe_machine(version)}.")
    return 0 if all(finding.holds for finding in findings) else 1


if __name__ == "__main__":
    sys.exit(main())
