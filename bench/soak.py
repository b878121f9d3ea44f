"""Makes many mixed runs, hostile ones among them, and looks for wrong replies and for leaks.

Run it through `./dev soak`, which gives it a network namespace of its own and a timeout. Exits with
1 if a reply was wrong, or if the service holds more at the end than it did after warming up.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from http.client import HTTPException
from pathlib import Path

from client import Client
from jobs import BenchError
from processes import family_of
from report import describe_machine
from service import start
from soak_jobs import JOBS

TENANTS = 4
WARM_UP_RUNS = 5000
SETTLING_S = 30
PAUSE_S = 5

# The C library keeps some freed memory, and how much depends on which threads had it.
MEMORY_SLACK = 1.25


@dataclass(frozen=True)
class Holdings:
    memory_kib: int
    descriptors: int
    threads: int
    processes: int
    mounts: int
    cgroups: int
    pending_files: int


def count_holdings(pid: int, state: Path) -> Holdings:
    family, mounts = family_of(pid), set()
    for member in family:
        with suppress(OSError):
            lines = Path(f"/proc/{member}/mountinfo").read_text().splitlines()
            mounts |= {line.split()[0] for line in lines}
    trees = [tree for listing in state.glob("pending/*.cgroups") for tree in lines_of(listing)]
    status = dict(line.split(":", 1) for line in lines_of(Path(f"/proc/{pid}/status")))
    return Holdings(
        memory_kib=int(status["RssAnon"].split()[0]),
        descriptors=len(list(Path(f"/proc/{pid}/fd").iterdir())),
        threads=int(status["Threads"]),
        processes=len(family),
        mounts=len(mounts),
        cgroups=sum(path.is_dir() for tree in trees for path in Path(tree).iterdir()),
        pending_files=len(list(state.glob("pending/*"))),
    )


def lines_of(path: Path) -> list[str]:
    return path.read_text().splitlines()


def settle(pid: int, state: Path) -> Holdings:
    """After the last reply, sandboxes are taken down, spares built and freed memory given back."""
    last = None
    for _ in range(SETTLING_S // PAUSE_S):
        time.sleep(PAUSE_S)
        if (now := count_holdings(pid, state)) == last:
            break
        last = now
    return now


def call(port: int, keys: list[str], seed: int, runs: int) -> tuple[Counter[str], list[str]]:
    chance, done, wrong = random.Random(seed), Counter[str](), []
    client, stranger = (Client(port, keys[(seed + n) % len(keys)]) for n in range(2))
    with closing(client.connection), closing(stranger.connection):
        for name in chance.choices(list(JOBS), [weight for weight, _ in JOBS.values()], k=runs):
            try:
                JOBS[name][1](client, stranger, f"{chance.getrandbits(64):016x}")
            except (BenchError, OSError, HTTPException) as error:
                wrong.append(f"{name}: {error!r:.1500}")
                client.connection.close()
            stranger.connection.close()
            done[name] += 1
    return done, wrong


def load(port: int, keys: list[str], seeds: range, runs: int) -> tuple[Counter[str], list[str]]:
    shares = [runs // len(seeds) + (index < runs % len(seeds)) for index in range(len(seeds))]
    with ThreadPoolExecutor(len(seeds)) as pool:
        results = list(pool.map(lambda seed, share: call(port, keys, seed, share), seeds, shares))
    return sum((done for done, _ in results), Counter()), [w for _, all_ in results for w in all_]


def command(cloche: Path, state: Path, *words: str) -> str:
    done = subprocess.run([cloche, *words, "--state", state], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"cloche {' '.join(words)}: {done.stdout}{done.stderr}")
    return done.stdout.strip()


def report(before: Holdings, after: Holdings) -> bool:
    print("| The service's | After warm-up | At the end |\n|---|--:|--:|")
    leaks = False
    for name in (field.name for field in fields(Holdings)):
        was, now = getattr(before, name), getattr(after, name)
        leaks |= now > was * (MEMORY_SLACK if name == "memory_kib" else 1)
        print(f"| {name.replace('_kib', ', KiB').replace('_', ' ')} | {was} | {now} |")
    return leaks


def soak(cloche: Path, state: Path, runs: int, callers: int) -> bool:
    keys = [command(cloche, state, "keys", "create", f"tenant-{n}") for n in range(TENANTS)]
    with start(cloche, state) as (pid, port):
        _, wrong = load(port, keys, range(callers), min(WARM_UP_RUNS, runs))
        before, began = settle(pid, state), time.monotonic()
        done, more = load(port, keys, range(callers, 2 * callers), runs)
        seconds, after = time.monotonic() - began, settle(pid, state)
    wrong += more

    leaks = report(before, after)
    print(f"\n{done.total()} runs from {callers} callers in {seconds:.0f} s; {len(wrong)} wrong.")
    print(", ".join(f"{name} {count}" for name, count in done.most_common()) + ".")
    print(command(cloche, state, "runs", "verify").splitlines()[0])
    print(f"Machine: {describe_machine()}.")
    for line in wrong[:10]:
        print(f"soak: {line}", file=sys.stderr)
    if leaks:
        print("soak: the service holds more than it did after warming up", file=sys.stderr)
    return not wrong and not leaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to soak")
    parser.add_argument("--runs", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--callers", type=int, default=64, help="default: %(default)s")
    args = parser.parse_args()
    if args.runs < 1 or args.callers < 1:
        parser.error("--runs and --callers must be at least 1")
    try:
        with tempfile.TemporaryDirectory(prefix="cloche-soak.") as state:
            return 0 if soak(args.cloche.absolute(), Path(state), args.runs, args.callers) else 1
    except (BenchError, OSError) as error:
        print(f"soak: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
