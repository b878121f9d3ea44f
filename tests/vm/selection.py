"""A pytest plugin that chooses the tests for `./dev test-vm`, and deals them out to its guests.

Tests that are named on the command line all run, in every way that they have.
"""

import re

import pytest

FILES = [
    "tests/sandbox/test_cgroup_v2.py",
    "tests/sandbox/test_limits.py",
    "tests/sandbox/test_isolation.py",
    "tests/sandbox/test_containment.py",
    "tests/session/test_session_processes.py",
    "tests/session/test_session_rollback.py",
    "tests/sandbox/test_fast_exit.py",
    "tests/store/test_recovery.py",
]

OTHER_WAYS = ("cold", "remote", "watchdog", "plain_user", "container", "delegated", "vm")

# Patterns for the start of a test's name.
SHORT = [
    r"test_results_say_cgroup2",
    r"test_alone_in_its_cgroup_it_moves_to_a_leaf",
    r"test_a_killed_service_leaves_its_cgroup_as_it_was",
    r"test_it_works_beneath_a_named_cgroup",
    r"test_wall_time",
    r"test_cpu_time\[\w+-children\]",
    r"test_memory\[\w+-(one process|several processes|files)\]",
    r"test_processes\[",
    r"test_the_hosts_files_are_out_of_sight",
    r"test_every_namespace_is_its_own",
    r"test_it_holds_no_privilege\[\w+-python\]",
    r"test_nothing_outlives_a_program_that_ends\[\w+-double fork\]",
    r"test_variables_are_as_they_were_before_the_step\[\w+-(uses its CPU|eats the memory)\]",
    r"test_the_checkpoint_outlives_a_step_when_it_is_the_largest_process",
]

# The warm service starts each shell cold too, so these only need to show the same for Python.
COLD = [
    r"test_results_say_cgroup2",
    r"test_cpu_time\[cold-children\]",
    r"test_memory\[",
    r"test_processes\[",
    r"test_a_run_takes_its_cgroups_along",
    r"test_nothing_outlives_a_killed_",
    r"test_variables_are_as_they_were_before_the_step\[cold-eats the memory\]",
    r"test_a_session_at_its_process_limit",
]

# Slow to emulate, and they ask nothing of a cgroup that the others don't.
LEFT_OUT = [
    r"test_a_million_rows_survive",
    r"test_commands_and_service_write_one_chain",
    r"test_disk_fills_during_a_run",
    r"test_\w+_full_disk\b",
    r"test_expiry_frees_a_disk",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--guest", choices=["root", "user"], required=True)
    parser.addoption("--short", action="store_true")


def names_its_tests(config: pytest.Config) -> bool:
    return config.args_source == pytest.Config.ArgsSource.ARGS


def pytest_configure(config: pytest.Config) -> None:
    config.option.all_ways = True  # is_wanted() chooses among them
    if not names_its_tests(config):
        config.args = FILES


def matches(item: pytest.Function, patterns: list[str]) -> bool:
    return any(re.match(pattern, item.name) for pattern in patterns)


def way_of(item: pytest.Function) -> str:
    """One of hosts.WAYS, which a test has as a parameter or takes as a fixture."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    words = [*map(params.get, ("host", "service", "way", "owner")), *item.fixturenames]
    return next((w for w in OTHER_WAYS if w in words), "warm")


def is_wanted(item: pytest.Function, config: pytest.Config) -> bool:
    way = way_of(item)
    guest = "user" if way in ("plain_user", "delegated") else "root"

    if way == "vm" or guest != config.getoption("guest"):
        return False
    if config.getoption("short"):
        return way in ("warm", "delegated") and matches(item, SHORT)
    if names_its_tests(config):
        return True
    if matches(item, LEFT_OUT):
        return False
    # The other ways have no cgroup.
    return way in ("warm", "delegated") or (way == "cold" and matches(item, COLD))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    # A test that is renamed must not drop out of a form unnoticed.
    for pattern in [] if names_its_tests(config) else [*SHORT, *COLD, *LEFT_OUT]:
        if not any(matches(item, [pattern]) for item in items):
            raise pytest.UsageError(f"{__file__}: no test matches {pattern}")
    items[:] = [item for item in items if is_wanted(item, config)]
