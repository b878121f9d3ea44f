"""Where Cloche puts its cgroups under version 2, what it sets in them, and that it leaves none."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pytest

import cgroups
import hosts
from cgroups import Cgroup, delegated_to
from events import hold
from harness import Cloche, Service, wait_until
from process_tree import find_descendant
from test_recovery import kill

pytestmark = pytest.mark.skipif(
    not cgroups.IS_OURS, reason="needs a cgroup v2 hierarchy to itself: ./dev test-vm"
)

MIB = 1 << 20
TRIVIAL = ("--json", "--lang=shell", "-c", "true")


@pytest.fixture(params=["root", "delegated"])
def owner(request: pytest.FixtureRequest) -> int:
    return 0 if request.param == "root" else hosts.PLAIN_ID


@pytest.fixture
def outside(owner: int) -> Iterator[Cloche]:
    """Cloche as the owner, in the tests' own cgroup."""
    with hosts.cloche_for("plain_user" if owner else "cold") as cloche:
        yield cloche


@pytest.fixture
def unit(owner: int) -> Iterator[Cgroup]:
    with delegated_to(owner) as cgroup:
        yield cgroup


def within(cgroup: Cgroup, cloche: Cloche) -> Cloche:
    return replace(cloche, prefix=(*cgroup.prefix(), *cloche.prefix))


@contextmanager
def stranger_in(cgroup: Cgroup) -> Iterator[None]:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (cgroup.path / "cgroup.procs").write_text(str(stranger.pid))
        yield


def enforcer(cloche: Cloche, *flags: object) -> str:
    done = cloche.call("run", *flags, *TRIVIAL)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["isolation"]["memory"]


def refusal(cloche: Cloche, *flags: object) -> str:
    """Why the service does not start."""
    done = cloche.call("serve", "--cold", "--listen=127.0.0.1:0", *flags)
    assert (done.returncode != 0, done.stdout) == (True, ""), done
    return done.stderr


def assert_as_it_was(unit: Cgroup) -> None:
    """While a cgroup hands controllers down, nothing can be started in it."""
    wait_until(unit.is_empty, "all of Cloche has ended")
    assert (unit.children(), unit.read("cgroup.subtree_control")) == ([], "")


@pytest.mark.parametrize("way", ["warm", "cold", "delegated"])
def test_results_say_cgroup2(way: str, request: pytest.FixtureRequest) -> None:
    service: Service = request.getfixturevalue(way)
    assert os.stat(f"/proc/{service.process.pid}").st_uid == (
        hosts.PLAIN_ID if way == "delegated" else 0
    )
    with service.session() as session:
        for result in (service.run("pass"), session.ok("pass")):
            assert (result["outcome"], result["isolation"]["memory"]) == ("ok", "cgroup2")


def test_alone_in_its_cgroup_it_moves_to_a_leaf(outside: Cloche, unit: Cgroup) -> None:
    limits = {"wall_ms": 600_000, "memory_bytes": 48 * MIB, "processes": 9}
    with within(unit, outside).serve("--cold") as service, hold(service, limits=limits):
        leaf, run = Cgroup.of(service.process.pid), Cgroup.of(find_descendant(service, "sleep"))
        assert leaf.path.parent == run.path.parent.parent == unit.path
        assert run.path.parent != leaf.path

        wanted = {
            "memory.max": str(48 * MIB),
            "memory.swap.max": "0",
            "memory.oom.group": "1",
            "pids.max": "9",
            "cpu.weight": "100",
        }
        assert {name: run.read(name) for name in wanted} == wanted
    assert_as_it_was(unit)


def test_one_command_follows_another_in_a_cgroup(outside: Cloche, unit: Cgroup) -> None:
    cloche = within(unit, outside)
    assert enforcer(cloche) == "cgroup2"
    assert_as_it_was(unit)

    done = cloche.call("doctor", "--json")
    assert (done.returncode, done.stdout.count('"cgroup2"')) == (0, 4), done
    assert_as_it_was(unit)


def test_a_killed_service_leaves_its_cgroup_as_it_was(outside: Cloche, unit: Cgroup) -> None:
    with within(unit, outside).serve("--cold") as service, hold(service):
        assert len(unit.children()) == 2
        kill(service, launcher_too=False)
    assert_as_it_was(unit)


def test_so_does_gc_when_the_launcher_died_too(outside: Cloche, unit: Cgroup) -> None:
    with within(unit, outside).serve("--cold") as service, hold(service):
        kill(service, launcher_too=True)
    wait_until(unit.is_empty, "all of Cloche has ended")
    assert len(unit.children()) == 2

    gc = [*outside.prefix, outside.binary, "gc", "--state", outside.state]
    subprocess.run(gc, check=True, stdout=subprocess.DEVNULL)
    assert_as_it_was(unit)


def test_a_shared_cgroup_is_left_alone(outside: Cloche, unit: Cgroup) -> None:
    cloche = within(unit, outside)
    with stranger_in(unit):
        assert enforcer(cloche) == "watchdog"
        assert "other processes share" in refusal(cloche, "--cgroup", unit.path)
    assert_as_it_was(unit)


def test_it_works_beneath_a_named_cgroup(outside: Cloche, owner: int, unit: Cgroup) -> None:
    (unit.path / "cgroup.subtree_control").write_text("+memory +pids +cpu")
    with (
        delegated_to(owner, unit.path) as shell,
        delegated_to(owner, unit.path) as named,
        stranger_in(shell),
    ):
        cloche = within(shell, outside)
        with cloche.serve("--cold", "--cgroup", named.path) as service, hold(service):
            assert Cgroup.of(service.process.pid) == shell
            assert Cgroup.of(find_descendant(service, "sleep")).path.parent.parent == named.path
        assert (
            enforcer(cloche, "--cgroup", f"/{named.path.relative_to(cgroups.MOUNT)}") == "cgroup2"
        )
        assert "No such file" in refusal(cloche, "--cgroup", named.path / "absent")


def test_only_root_reaches_a_named_cgroup_from_outside(
    outside: Cloche, owner: int, unit: Cgroup
) -> None:
    if owner == 0:
        assert enforcer(outside, "--cgroup", unit.path) == "cgroup2"
    else:
        assert "start Cloche within" in refusal(outside, "--cgroup", unit.path)
        assert enforcer(outside) == "watchdog"
        assert enforcer(within(unit, outside), "--cgroup", unit.path) == "cgroup2"


@pytest.mark.parametrize(
    ("controllers", "memory"), [("+memory +pids", "cgroup2"), ("+pids +cpu", "watchdog")]
)
def test_it_makes_do_with_the_controllers_that_it_gets(
    outside: Cloche, owner: int, unit: Cgroup, controllers: str, memory: str
) -> None:
    (unit.path / "cgroup.subtree_control").write_text(controllers)
    with delegated_to(owner, unit.path) as inner:
        assert enforcer(within(inner, outside)) == memory
        assert_as_it_was(inner)


def test_its_cgroup_may_be_the_root_of_a_namespace(outside: Cloche, unit: Cgroup) -> None:
    remount = 'umount "$0" && mount -t cgroup2 cgroup2 "$0" && exec "$@"'
    container = ("unshare", "--cgroup", "--mount", "sh", "-c", remount, str(cgroups.MOUNT))
    cloche = replace(outside, prefix=(*container, *outside.prefix))
    assert enforcer(within(unit, cloche)) == "cgroup2"
    assert_as_it_was(unit)
