"""A pytest plugin that chooses which tests run, and in which of their ways.

A way is a kind of service that a test takes as a parameter. pyproject.toml describes the markers.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence

import pytest

from harness import VM_PATIENCE_SECONDS

WAYS = (
    "warm",
    "cold",
    "rested",
    "remote",
    "watchdog",
    "plain_user",
    "container",
    "cold_container",
    "delegated",
    "vm",
)
# A run through a worker passes through the most code that has sanitizers.
SANITIZED_WAYS = ("remote", *WAYS)

# Emulation is too slow for more, and some of the others look into a run from the host.
VM_FILES = ("test_isolation", "test_limits", "test_ordinary_code", "test_plain_sockets")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--smoke", action="store_true", help="only the smoke tests, in one way each")
    parser.addoption(
        "--share",
        choices=["sanitized", "plain"],
        help="one way of each test that a sanitizer can watch, or all the rest and the smoke tests",
    )
    parser.addoption(
        "--all-ways",
        action="store_true",
        default=bool(os.environ.get("CLOCHE_LONG")),
        help="ignore --share and the marker `ways`",
    )


def way_of(item: pytest.Function) -> str | None:
    params = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return next((value for value in params if isinstance(value, str) and value in WAYS), None)


def in_marked_ways(cases: list[pytest.Function]) -> list[pytest.Function]:
    """A way that was asked for by name, as with `-k cold`, is run whatever the marker says."""
    marker = cases[0].get_closest_marker("ways")
    if not marker:
        return cases
    if unknown := set(marker.args) - set(WAYS):
        raise pytest.UsageError(f"{cases[0].nodeid}: there is no way {unknown.pop()!r}")
    return [case for case in cases if way_of(case) in marker.args] or cases


def in_one_way(cases: list[pytest.Function], preferred: Sequence[str]) -> list[pytest.Function]:
    first = min(filter(None, map(way_of, cases)), key=preferred.index, default=None)
    return [case for case in cases if way_of(case) in (first, None)]


def choose(cases: list[pytest.Function], config: pytest.Config) -> list[pytest.Function]:
    """Among the cases of one test function."""
    is_marked = cases[0].get_closest_marker
    smoke = in_one_way(cases, WAYS) if is_marked("smoke") else []
    if config.getoption("smoke"):
        return smoke
    if cases[0].path.stem not in VM_FILES and "vm" not in config.getoption("keyword"):
        cases = [case for case in cases if way_of(case) != "vm"]
    if config.getoption("all_ways") or not cases:
        return cases

    cases = in_marked_ways(cases)
    sanitized = [] if is_marked("unsanitized") else in_one_way(cases, SANITIZED_WAYS)
    match config.getoption("share"):
        case "sanitized":
            return sanitized
        case "plain":  # with the smoke tests, so that each feature is tried as it is shipped
            return [case for case in cases if case not in sanitized or case in smoke]
    return cases


# Last, so that it sees what -k and -m have left.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    functions = defaultdict(list)
    for item in items:
        functions[item.path, item.originalname].append(item)
        if way_of(item) == "vm":
            item.add_marker(pytest.mark.timeout(2 * VM_PATIENCE_SECONDS))
    chosen = {case for cases in functions.values() for case in choose(cases, config)}

    # `./dev test -k console` must not fail because one pass has nothing to do.
    if chosen or not config.getoption("share"):
        config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
        items[:] = [item for item in items if item in chosen]
