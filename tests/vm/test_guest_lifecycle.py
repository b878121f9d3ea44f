"""When a guest is started, kept and stopped, and what it is counted as. No real one is booted."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from events import Events
from harness import Cloche, Service, make_venv, wait_until
from process_tree import await_death, descendants
from test_guests import long, tenants_of
from test_hostile_guests import FAKE_FLAGS, failure, serve

EMULATED = "isolation = vm\nvm-accel = emulate\n"


def monitors(service: Service) -> list[int]:
    return [pid for pid, name in descendants(service).items() if name == "cloche-vmm"]


def guest_of(service: Service, **fields: object) -> str:
    reply = failure(service, **fields)
    found = re.search(r"guest \w+ (kvm|emulated)", reply)
    assert found, reply
    return found[0]


def test_an_idle_guest_gives_its_memory_to_a_tenant_without_one(cloche: Cloche) -> None:
    config = "vm-accel = emulate\n[tenant guest]\nisolation = vm"
    flags = ("--cold", "--total-memory", "1300M", "--vm-memory", "512M")
    with serve(cloche, "identify_itself()", *flags, config=config) as service:
        guest, plain = tenants_of(service, "guest", "plain")
        assert "emulated" in str(guest.run("true"))
        plain.printed("true")
        [monitor] = monitors(service)

        code = "import time; held = b'x' * (300 << 20); time.sleep(0.2)"
        plain.printed(code, plain.session(), language="python")
        await_death(monitor)


@pytest.mark.parametrize(("total", "tenants"), [("2400M", ["a", "b"]), ("1300M", ["a"])])
def test_the_budget_has_room_for_guests_of_the_default_size(
    cloche: Cloche, total: str, tenants: list[str]
) -> None:
    """None of it is kept for a warm pool that no tenant could use."""
    with (
        ThreadPoolExecutor() as pool,
        serve(
            cloche, "leave_jobs_unanswered()", "--total-memory", total, config=EMULATED
        ) as service,
    ):
        runs = [pool.submit(tenant.run, "true") for tenant in tenants_of(service, *tenants)]
        wait_until(
            lambda: len(monitors(service)) == len(runs) or any(run.done() for run in runs),
            "each has a guest",
        )
        assert [run.result() for run in runs if run.done()] == []
        service.process.kill()
        service.process.wait()


def test_a_guest_is_replaced_only_for_an_environment_that_matters(
    cloche: Cloche, tmp_path: Path
) -> None:
    with serve(cloche, "identify_itself()", config=EMULATED) as service:
        first = guest_of(service)
        make_venv(tmp_path / "venv")
        assert cloche.call("env", "create", "new", "--adopt", "venv").returncode == 0
        assert guest_of(service) == first

        second = guest_of(service, environment="new")
        assert guest_of(service) == second != first
        assert cloche.call("env", "remove", "new").returncode == 0
        assert guest_of(service) != second


def test_a_guest_has_a_tenants_own_environment_only_if_its_runs_may(
    cloche: Cloche, tmp_path: Path
) -> None:
    make_venv(tmp_path / "shown/venv")
    assert cloche.call("env", "create", "own", "--adopt", "shown/venv").returncode == 0
    config = f"{EMULATED}mount = shown={tmp_path}/shown\n[tenant owner]\nenvironments = own"
    paths = [f"{tmp_path}/shown/venv/pyvenv.cfg", "/mnt/shown/venv/pyvenv.cfg"]
    with serve(cloche, f"look_for(*{paths})", config=config) as service:
        assert "found: [False, False]" in failure(service)
    done = service.cloche.call("run", *FAKE_FLAGS, "--environment", "own", "-c", "pass")
    assert "found: [True, True]" in done.stderr


@pytest.mark.skipif(not os.access("/dev/kvm", os.R_OK | os.W_OK), reason="there is no /dev/kvm")
def test_once_kvm_has_worked_no_guest_is_emulated(cloche: Cloche, tmp_path: Path) -> None:
    (tmp_path / "flags").mkdir()
    flags = ("--mount", "flags=flags", "--vm-idle", "1s")
    with serve(cloche, "identify_itself()", *flags, config="isolation = vm") as service:
        assert guest_of(service).endswith("kvm")
        await_death(*monitors(service))
        (tmp_path / "flags/broken").touch()
        assert "start the tenant's VM" in failure(service)


def test_a_replay_does_not_fall_back_to_the_hosts_kernel(cloche: Cloche) -> None:
    """Not even that of a run which never got as far as a sandbox."""
    with serve(cloche, "identify_itself()", config=EMULATED) as service:
        guest_of(service)
        [run] = service.request("GET", "/v1/runs").json()["runs"]

    refused = cloche.call("runs", "replay", run["run_id"])
    assert (refused.returncode, refused.stdout) == (125, "")
    assert "--isolation vm" in refused.stderr

    again = service.cloche.call("runs", "replay", run["run_id"], *FAKE_FLAGS)
    assert re.search(r"guest \w+ emulated", again.stderr), again.stderr


@long
@pytest.mark.waits
@pytest.mark.timeout(300)
def test_an_overdue_run_costs_no_other_in_its_guest(cloche: Cloche) -> None:
    with (
        serve(cloche, "leave_jobs_unanswered()", config=EMULATED) as service,
        ThreadPoolExecutor() as pool,
    ):
        service.patience = 200
        first = pool.submit(failure, service)
        with Events(service, "pass") as second:
            wait_until(lambda: "holds 2" in failure(service, code="# how many"), "it has both")
            service.request("POST", f"/v1/runs/{second.run_id}/cancel")
            assert "it is still here" in first.result()
