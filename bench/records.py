"""Times listing and fetching over HTTP, with a thousand records and with a million.

The records are copies of one real run's, under new ids, users, tasks and outcomes. Exits with 1 if
anything takes more than five times as long with a million, and with 2 if it can't be measured.
"""

import argparse
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from client import Client
from jobs import BenchError
from report import describe_machine
from service import start

FEW, MANY = 1000, 1_000_000
TRIES = 100
MAX_SLOWING = 5

# The ten oldest are the only denied ones, and the only ones of their user: the worst for a scan.
COPY = """
WITH RECURSIVE numbers (n) AS (SELECT ? UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?)
INSERT INTO runs (id, tenant, user, task_id, owner, created_ms, finished_ms, outcome, code, setup,
                  result, facts)
SELECT lower(hex(randomblob(16))), tenant, iif(n < 10, 'rare', 'user-' || (n % 10)),
       'task-' || (n / 3), owner, created_ms, finished_ms, iif(n < 10, 'denied', 'ok'), code, setup,
       result, facts
FROM runs, numbers WHERE seq = 1
"""


def add_records(state: Path, first: int, end: int) -> list[str]:
    """Returns the ids of some records from all through the table."""
    with closing(sqlite3.connect(state / "cloche.db")) as database:
        database.execute("PRAGMA cache_size = -500000")
        with database:
            database.execute(COPY, (first, end))
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        places = random.Random(end).sample(range(100, end), TRIES)
        return [
            database.execute("SELECT id FROM runs WHERE seq = ?", (place,)).fetchone()[0]
            for place in places
        ]


def measure(client: Client, ids: list[str]) -> dict[str, float]:
    def page(query: str, count: int) -> Callable[[str], bool]:
        return lambda id_: len(client.json("GET", f"/v1/runs?{query.format(id_)}")["runs"]) == count

    actions: dict[str, Callable[[str], bool]] = {
        "The newest 50": page("limit=50", 50),
        "50 from a cursor": page("cursor={}", 50),
        "50 of a user": page("user=user-3", 50),
        "The 10 of a rare user": page("user=rare", 10),
        "The 10 with a rare outcome": page("outcome=denied", 10),
        "A user's rare outcome": page("user=user-3&outcome=denied", 0),
        "The 3 of a task": page("task_id=task-7", 3),
        "One record": lambda id_: client.json("GET", f"/v1/runs/{id_}")["outcome"] == "ok",
        "A new run": lambda _: client.json("POST", "/v1/runs", {"code": "1"})["outcome"] == "ok",
    }
    medians = {}
    for name, action in actions.items():
        seconds = []
        for id_ in ids:
            started = time.perf_counter()
            if not action(id_):
                raise BenchError(f"{name}: a wrong answer")
            seconds.append(time.perf_counter() - started)
        medians[name] = statistics.median(seconds) * 1000
    return medians


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    cloche, results = parser.parse_args().cloche, []
    try:
        with tempfile.TemporaryDirectory(prefix="cloche-bench.") as name:
            with start(cloche, Path(name)) as (_, port):
                Client(port).json("POST", "/v1/runs", {"code": "print('hi')"})
            for first, end in ((0, FEW), (FEW, MANY)):
                ids = add_records(Path(name), first, end)
                with start(cloche, Path(name)) as (_, port):
                    results.append(measure(Client(port), ids))
            size = (Path(name) / "cloche.db").stat().st_size
    except (BenchError, OSError, sqlite3.Error) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2

    few, many = results
    print(f"| | {FEW:,} records | {MANY:,} records |\n|---|--:|--:|")
    for action in few:
        print(f"| {action} | {few[action]:.1f} ms | {many[action]:.1f} ms |")
    print(f"\nMedians of {TRIES}. The database has {size / 2**30:.1f} GiB.")
    print(f"Machine: {describe_machine()}.")
    return 0 if all(many[action] <= MAX_SLOWING * few[action] for action in few) else 1


if __name__ == "__main__":
    sys.exit(main())
