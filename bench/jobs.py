"""What is measured, and what each job must answer. A new job is one more row of JOBS."""

from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
ORDERS = Path(__file__).resolve().parent.parent / "examples" / "orders"


class BenchError(Exception):
    """The measurement cannot be made, or would mean nothing."""


@dataclass(frozen=True)
class Answer:
    stdout: str
    artifacts: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    program: Path
    expected: Answer
    min_ratio: float
    inputs: tuple[Path, ...] = ()


JOBS = (
    Job(
        name="print",
        title='`print("hi")`',
        program=PROGRAMS / "hi.py",
        expected=Answer("hi\n"),
        min_ratio=4,
    ),
    Job(
        name="pandas",
        title="pandas: read, filter, group, write a CSV",
        program=PROGRAMS / "pandas_summary.py",
        inputs=(ORDERS / "orders.csv",),
        expected=Answer(
            "3 orders, 250.00\n", {"summary.csv": (ORDERS / "expected.csv").read_bytes()}
        ),
        min_ratio=15,
    ),
)
