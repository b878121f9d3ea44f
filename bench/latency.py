"""Compares the latency of POST /v1/runs with a cold interpreter in bubblewrap.

Both sides use the interpreter that runs this script. They take turns, so that a change in the
machine's load falls on both alike, and every answer is checked. Exits with 1 when a ratio misses
its target, and with 2 when the measurement cannot be made.
"""

import argparse
import sys
import time
from pathlib import Path

from baseline import Baseline
from jobs import JOBS, BenchError, Job
from report import Comparison, describe_machine, format_table
from service import Service, serve

WARM_UP_RUNS = 5
# This is the latency of an idle service: what it does after a reply must be over, and must not
# slow the baseline's turn either.
PAUSE_MS = 80


def time_run(side: Service | Baseline, job: Job) -> float:
    time.sleep(PAUSE_MS / 1000)
    seconds, answer = side.run(job)
    if answer != job.expected:
        raise BenchError(f"{job.name}: {type(side).__name__} gave {answer}, not {job.expected}")
    return seconds


def compare(job: Job, service: Service, baseline: Baseline, runs: int) -> Comparison:
    print(f"bench: measuring {job.name}", file=sys.stderr)
    turns = [(time_run(service, job), time_run(baseline, job)) for _ in range(WARM_UP_RUNS + runs)]
    cloche_s, baseline_s = zip(*turns[WARM_UP_RUNS:], strict=True)
    return Comparison(job, list(cloche_s), list(baseline_s))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    parser.add_argument(
        "--runs", type=int, default=60, help="timed runs a job and side (default: %(default)s)"
    )
    parser.add_argument(
        "--job", action="append", choices=[job.name for job in JOBS], help="default: all of them"
    )
    args = parser.parse_args()
    if args.runs < 2:
        parser.error("--runs must be at least 2")
    return args


def main() -> int:
    args = parse_arguments()
    jobs = [job for job in JOBS if not args.job or job.name in args.job]
    try:
        with serve(args.cloche) as service:
            baseline = Baseline(service.thread_counts())
            comparisons = [compare(job, service, baseline, args.runs) for job in jobs]
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2

    isolation = ", ".join(f"{name} {value}" for name, value in service.isolation.items())
    print(format_table(comparisons))
    print(f"\n{args.runs} runs each, interleaved, {PAUSE_MS} ms apart, with records on.")
    print(f"Machine: {describe_machine()}.")
    print(f"Isolation: {isolation}.")

    misses = [row for row in comparisons if row.ratio < row.job.min_ratio]
    for row in misses:
        print(
            f"bench: {row.job.name} is {row.ratio:.2f} times faster, short of {row.job.min_ratio}",
            file=sys.stderr,
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
