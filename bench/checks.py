"""Times the check of a large CSV beside the sqlite3 shell, which imports it and runs the query.

Cloche's time is that of a whole `cloche run --expect`, whose script only copies the right answer
into place. Exits with 1 when a ratio misses its target, and with 2 when it cannot be measured.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from jobs import ORDERS, BenchError
from report import describe_machine

MILLION = 1_000_000
MEMORY = "256M"
MAX_RATIO_TO_SHELL = 2
MAX_RATIO_FOR_TENFOLD = 12


def write_orders(folder: Path, rows: int) -> None:
    """Writes orders.csv, and the summary that it should give as answer.txt."""
    chance = random.Random(rows)
    counts: Counter[str] = Counter()
    cents: Counter[str] = Counter()
    folder.mkdir()
    with (folder / "orders.csv").open("w") as orders:
        orders.write("order_id,product,amount,status\n")
        for number in range(rows):
            product, amount = f"product-{chance.getrandbits(6)}", chance.getrandbits(16)
            status = "paid" if chance.getrandbits(3) else "refunded"
            orders.write(f"A{number},{product},{amount // 100}.{amount % 100:02},{status}\n")
            if status == "paid":
                counts[product] += 1
                cents[product] += amount
    lines = [
        f"{name},{counts[name]},{sum_ // 100}.{sum_ % 100:02}\n" for name, sum_ in cents.items()
    ]
    (folder / "answer.txt").write_text("product,paid_orders,revenue\n" + "".join(lines))


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - started
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed: {done.stderr.strip()}")
    return seconds, done.stdout


def time_cloche(cloche: Path, folder: Path) -> float:
    command = [str(cloche.absolute()), "run", "--json", "--overwrite", "--state", "state"]
    command += ["--python", sys.executable, "--memory", MEMORY, "--timeout", "300"]
    command += ["--input", "orders.csv", "--input", "answer.txt"]
    command += ["--expect", str(ORDERS / "expect.json"), "--lang", "shell"]
    seconds, stdout = timed([*command, "-c", "cp input/answer.txt output/summary.csv"], folder)
    if json.loads(stdout)["verified_by"] != "caller":
        raise BenchError(f"the answer was not verified: {stdout}")
    return seconds


def time_shell(folder: Path) -> float:
    query = json.loads((ORDERS / "expect.json").read_text())["queries"][0]["expected"]
    command = ["sqlite3", ":memory:", ".import --csv orders.csv orders"]
    seconds, stdout = timed([*command, query.replace("input.", "")], folder)
    if len(stdout.splitlines()) != len((folder / "answer.txt").read_text().splitlines()) - 1:
        raise BenchError(f"sqlite3 gave another answer: {stdout}")
    return seconds


def measure(cloche: Path, folder: Path, runs: int) -> tuple[float, float, float]:
    small, large = folder / "small", folder / "large"
    write_orders(small, MILLION)
    write_orders(large, 10 * MILLION)
    turns = [
        (time_shell(small), time_cloche(cloche, small), time_cloche(cloche, large))
        for _ in range(runs)
    ]
    shell_s, small_s, large_s = (statistics.median(side) for side in zip(*turns, strict=True))
    return shell_s, small_s, large_s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloche", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--runs", type=int, default=3, help="of each (default: %(default)s)")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="cloche-bench.") as folder:
            shell_s, small_s, large_s = measure(args.cloche, Path(folder), args.runs)
    except (BenchError, OSError, statistics.StatisticsError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2

    print("| Rows | Cloche | Compared with | Ratio | Target |\n|--:|--:|---|--:|--:|")
    print(
        f"| 1,000,000 | {small_s:.2f} s | the `sqlite3` shell: {shell_s:.2f} s"
        f" | {small_s / shell_s:.2f} | {MAX_RATIO_TO_SHELL} at most |"
    )
    print(
        f"| 10,000,000 | {large_s:.2f} s | Cloche on a million"
        f" | {large_s / small_s:.1f} | {MAX_RATIO_FOR_TENFOLD} at most |"
    )
    print(f"\nMedians of {args.runs}, interleaved, with a memory limit of {MEMORY}.")
    print(f"Machine: {describe_machine()}.")
    met = small_s <= MAX_RATIO_TO_SHELL * shell_s and large_s <= MAX_RATIO_FOR_TENFOLD * small_s
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
