"""Callers that each send their next run as soon as the last is answered."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from jobs import Job
from processes import family_of, machine_cpu_seconds, memory_bytes
from side import Call, Side, checked

ROUNDS = 10
ROUND_S = 2
REST_S = 0.5
MEMORY_SAMPLE_S = 0.1


@dataclass
class Load:
    seconds: float = 0
    cpu_seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def cpu_per_run(self) -> float:
        return self.cpu_seconds / len(self.latencies)


def apply_load(
    side: Side,
    job: Job,
    callers: int,
    seconds: float,
    load: Load,
    meanwhile: Callable[[float], None] = time.sleep,
) -> Load:
    """Adds to `load`. The time lasts until the last answer, and the CPU until all is tidied.

    That CPU is the whole machine's, the callers' included.
    """
    over = threading.Event()

    def keep_calling(call: Call) -> None:
        while not over.is_set():
            load.latencies.append(checked(call, side, job))

    with ExitStack() as stack, ThreadPoolExecutor(callers) as threads:
        calls = [stack.enter_context(side.caller(job)) for _ in range(callers)]
        began, cpu_began = time.perf_counter(), machine_cpu_seconds()
        try:
            futures = [threads.submit(keep_calling, call) for call in calls]
            meanwhile(seconds)
        finally:
            over.set()
        for future in futures:
            future.result()
        load.seconds += time.perf_counter() - began
        time.sleep(REST_S)
        load.cpu_seconds += machine_cpu_seconds() - cpu_began
    return load


def peak_memory(side: Side, job: Job, callers: int) -> int:
    """In a round of its own, since looking at a process's memory slows it."""
    samples = []

    def sample(seconds: float) -> None:
        for _ in range(round(seconds / MEMORY_SAMPLE_S)):
            time.sleep(MEMORY_SAMPLE_S)
            samples.append(memory_bytes(family_of(*side.pids())))

    apply_load(side, job, callers, ROUND_S, Load(), sample)
    return max(samples)


def compare_throughput(job: Job, sides: Sequence[Side], callers: int) -> dict[str, Load]:
    loads = {side.name: Load(peak_bytes=peak_memory(side, job, callers)) for side in sides}
    for _ in range(ROUNDS):
        for side in sides:
            apply_load(side, job, callers, ROUND_S, loads[side.name])
    return loads
