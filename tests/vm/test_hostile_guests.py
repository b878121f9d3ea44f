"""A guest is believed as little as any worker. No real one is booted here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness import Cloche, Service
from process_tree import descendants

FAKE_FLAGS = ("--config", "cloche.conf", "--vm-kernel", "cloche.conf", "--vm-modules", "modules")
CONFIG = """
isolation = vm
vm-accel = emulate
allow-host = theirs.test
[endpoint ours]
url = http://ours.test
[endpoint theirs]
url = http://theirs.test
[tenant default]
allow-host = ours.test
endpoints = ours
"""


@contextmanager
def serve(cloche: Cloche, call: str, *flags: str, config: str = CONFIG) -> Iterator[Service]:
    folder = cloche.state.parent
    fake = Path(__file__).with_name("fake_guest.py").read_text()
    (folder / "qemu-system-x86_64").write_text(f"#!/usr/bin/python3\n{fake}\n{call}\n")
    (folder / "qemu-system-x86_64").chmod(0o755)
    (folder / "cloche.conf").write_text(config)
    (folder / "modules").mkdir()
    cloche = replace(cloche, env={"PATH": f"{folder}:{os.environ['PATH']}"})
    with cloche.serve(*FAKE_FLAGS, *flags) as service:
        yield service


def failure(service: Service, **fields: object) -> str:
    return service.request("POST", "/v1/runs", {"code": "pass", **fields}).body.decode()


def test_it_gets_no_proxy_that_its_tenant_may_not_have(cloche: Cloche) -> None:
    requests = [
        (["ours.test"], ["ours"], False),
        (["theirs.test"], [], False),
        ([], ["theirs"], False),
        ([], [], True),
    ]
    with serve(cloche, f"ask_for_proxies(*{requests})") as service:
        assert "granted: [True, False, False, False]" in failure(service)


def test_it_can_not_fill_the_disk_with_an_installers_allowance(cloche: Cloche) -> None:
    flags = ("--allow-package", "*", "--wheels", "modules")
    with serve(cloche, "ask_for_downloads()", *flags) as service:
        assert "granted: [True, False]" in failure(service)


def test_it_can_not_add_to_the_inventories_that_all_records_share(cloche: Cloche) -> None:
    with serve(cloche, "claim_another_environment()") as service:
        assert "it has made its claim" in failure(service)
        [run] = service.request("GET", "/v1/runs").json()["runs"]
        record = service.request("GET", f"/v1/runs/{run['run_id']}").json()
        [real] = service.request("GET", "/v1/environments").json()["environments"]
    assert record["environment"]["digest"] == real["digest"]
    assert record["inventory"]["packages"] == real["packages"]


def test_it_can_not_make_the_service_pile_up_answers(cloche: Cloche) -> None:
    with serve(cloche, "flood_and_read_nothing()") as service:
        assert "stopped: True" in failure(service)


def test_one_that_breaks_the_protocol_is_killed(cloche: Cloche) -> None:
    with serve(cloche, "announce_a_huge_message()") as service:
        assert "the tenant's VM was lost" in failure(service)
        assert "it broke the protocol" in service.log.read_text()
        assert "cloche-vmm" not in descendants(service).values()


def test_one_that_falls_silent_is_killed(cloche: Cloche) -> None:
    with serve(cloche, "fall_silent()", "--vm-stall", "2s") as service:
        assert "the tenant's VM was lost" in failure(service)
        assert "it has stopped answering" in service.log.read_text()
        assert "cloche-vmm" not in descendants(service).values()
