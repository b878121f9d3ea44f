"""A pytest plugin that lets the tests which only wait run beside those which compute.

`./dev test` starts one xdist worker more than it may keep busy. The tests marked `waits` come
first, so `--dist worksteal` gives them all to one worker. Every other test has to hold one of as
many locks as there are cores, so the extra worker never adds a computing test to the load.
"""

from __future__ import annotations

import fcntl
import itertools
import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

CORES = max(2, len(os.sched_getaffinity(0)))


def needs_core(item: pytest.Item) -> bool:
    return hasattr(item.config, "workerinput") and not item.get_closest_marker("waits")


@contextmanager
def core_held(folder: Path) -> Iterator[None]:
    for number in itertools.cycle(range(CORES)):
        with (folder / f"core-{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if number == CORES - 1:
                    time.sleep(0.05)  # flock can't wait for the first of several
                continue
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a fork of the test may still have it open
            return


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=needs_core)


# Outermost, so that the wait for a core counts toward no timeout.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if not needs_core(item):
        return (yield)
    with core_held(Path(item.config.getoption("basetemp")).parent):
        return (yield)
