"""What one caller waits who pauses between runs, and where Cloche spends that time."""

import random
import re
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from client import Client
from jobs import Job
from service import Service
from side import Side, checked

WARM_UP_RUNS = 5
PAUSE_S = 0.08
PHASE = re.compile(r'^cloche_run_phase_seconds_total\{phase="(\w+)"\} (\S+)$', re.MULTILINE)


def in_turns(calls: Sequence[Callable[[], float]], runs: int) -> list[list[float]]:
    """They take turns in a changing order, so that the machine's load falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    chance = random.Random(0)
    for _ in range(WARM_UP_RUNS + runs):
        for call, seconds in chance.sample(list(zip(calls, times, strict=True)), len(calls)):
            time.sleep(PAUSE_S)
            seconds.append(call())
    return [seconds[WARM_UP_RUNS:] for seconds in times]


def compare_latency(job: Job, sides: Sequence[Side], runs: int) -> dict[str, list[float]]:
    able = [side for side in sides if job.language in side.languages]
    with ExitStack() as stack:
        calls = [partial(checked, stack.enter_context(s.caller(job)), s, job) for s in able]
        return dict(zip([side.name for side in able], in_turns(calls, runs), strict=True))


def phase_totals(client: Client) -> dict[str, float]:
    metrics = client.fetch("GET", "/metrics").decode()
    return {phase: float(seconds) for phase, seconds in PHASE.findall(metrics)}


def break_down(job: Job, service: Service, runs: int) -> dict[str, float]:
    """The median seconds of each phase, by the service's own clock, and of what is left."""
    samples: list[dict[str, float]] = []

    def measure() -> float:
        seconds = checked(call, service, job)
        readings.append(phase_totals(client))
        phases = {phase: total - readings[-2][phase] for phase, total in readings[-1].items()}
        samples.append({**phases, "HTTP, JSON, client": seconds - sum(phases.values())})
        return seconds

    with service.client() as client, service.caller(job) as call:
        readings = [phase_totals(client)]
        (totals,) = in_turns([measure], runs)
        hurried = [checked(call, service, job) for _ in range(runs)]
    medians = {name: statistics.median(s[name] for s in samples[-runs:]) for name in samples[0]}
    medians["All"] = statistics.median(totals)
    medians["All, with no pause"] = statistics.median(hurried)
    return medians
