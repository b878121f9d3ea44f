"""The figures as Markdown, with the machine that they were measured on."""

import os
import platform
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from jobs import Job


@dataclass(frozen=True)
class Comparison:
    job: Job
    cloche_s: list[float]
    baseline_s: list[float]

    @property
    def ratio(self) -> float:
        return statistics.median(self.baseline_s) / statistics.median(self.cloche_s)


def describe_latency(seconds: list[float]) -> str:
    p90 = statistics.quantiles(seconds, n=10, method="inclusive")[-1]
    return f"{statistics.median(seconds) * 1000:.1f} ms ({p90 * 1000:.1f})"


def format_table(comparisons: list[Comparison]) -> str:
    lines = [
        "| Job | Cloche, median (p90) | Cold Python in bubblewrap | Ratio | Target |",
        "|---|--:|--:|--:|--:|",
    ]
    for row in comparisons:
        lines.append(
            f"| {row.job.title} | {describe_latency(row.cloche_s)}"
            f" | {describe_latency(row.baseline_s)} | {row.ratio:.1f}x | {row.job.min_ratio:g}x |"
        )
    return "\n".join(lines)


def describe_machine() -> str:
    # Arm kernels name no model.
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" Linux {platform.release()}, Python {platform.python_version()}"
    )
