"""Adds up JUnit reports into the line `N passed, N failed, N skipped`.

A suite that did not get to say what went wrong still counts as one failure.
"""

import argparse
import sys
from collections import Counter
from xml.etree import ElementTree


def verdict(case: ElementTree.Element) -> str:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in marks else "passed"


def describe(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped"))


def count_suite(name: str, exit_status: int, report: str) -> Counter[str]:
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError) as error:
        print(f"{name}: no usable report: {error}")
        return Counter(failed=1)

    counts = Counter(verdict(case) for case in cases)
    if not counts:
        print(f"{name}: no test ran")
        return Counter(failed=1)
    if exit_status != 0 and not counts["failed"]:
        print(f"{name}: exited with status {exit_status}, though its report holds no failure")
        counts["failed"] = 1
    print(f"{name}: {describe(counts)}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--suite", nargs=3, action="append", default=[], metavar=("NAME", "EXIT_STATUS", "REPORT")
    )
    parser.add_argument(
        "--broken", action="append", default=[], metavar="STEP", help="a step that failed"
    )
    args = parser.parse_args()

    total = Counter(failed=len(args.broken))
    for name, exit_status, report in args.suite:
        total += count_suite(name, int(exit_status), report)
    for step in args.broken:
        print(f"{step} failed")
    print(describe(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
