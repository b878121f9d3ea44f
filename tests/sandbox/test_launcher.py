"""A launcher that lives but can't build sandboxes is replaced, and no run or session is lost."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import Cloche, Service, wait_until
from hosts import PLAIN_USER_PREFIX, cloche_for, serve
from process_tree import await_death, descendants

WAYS = ["warm", "cold", "container"]
BASH = {"language": "bash"}


def launchers(service: Service) -> list[int]:
    """With namespaces, the last is the inner process, which takes the orders."""
    return [pid for pid, name in descendants(service).items() if name == "cloche-launcher"]


def arguments(pid: int, name: str) -> list[Path]:
    words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:]
    return [Path(value) for key, value in zip(words[::2], words[1::2], strict=False) if key == name]


@contextmanager
def stopped(pid: int) -> Iterator[None]:
    pidfd = os.pidfd_open(pid)
    signal.pidfd_send_signal(pidfd, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(pidfd, signal.SIGCONT)
        os.close(pidfd)


def assert_runs_work(service: Service) -> None:
    for language, code in [("bash", "echo 1"), ("python", "print(1)")] * 3:
        result = service.run(code, language=language)
        assert (result["outcome"], result["stdout_excerpt"]) == ("ok", "1\n"), result


@pytest.mark.ways("warm", "container")
@pytest.mark.waits
@pytest.mark.parametrize("way", WAYS)
def test_a_stuck_launcher_is_replaced(way: str) -> None:
    with serve(way, "--spares", 1) as service:
        with service.session() as session:
            session.ok("x = 1")
            old = launchers(service)
            with stopped(old[-1]):
                assert_runs_work(service)
                assert session.value("x") == "1"
                session.request("DELETE")
                await_death(*old)
        assert_runs_work(service)


@pytest.mark.waits
def test_so_is_one_whose_zygote_is_stuck() -> None:
    with serve("warm", "--spares", 0) as service:
        service.run("")
        bare = next(pid for pid, name in descendants(service).items() if name.startswith("python"))
        with stopped(bare):
            assert service.run("import json")["outcome"] == "ok"
            assert_runs_work(service)


def test_so_is_one_that_can_open_no_more_files() -> None:
    with serve("plain_user", "--cold") as service, service.session() as session:
        session.ok("x = 1")
        lowering = ["prlimit", f"--pid={launchers(service)[-1]}", "--nofile=5:5"]
        subprocess.run([*PLAIN_USER_PREFIX, *lowering], check=True)
        assert_runs_work(service)
        assert session.value("x") == "1"


@pytest.mark.parametrize("name", ["init", "landlock-filter.bpf"])
def test_so_is_one_whose_files_were_cleaned_out(name: str) -> None:
    with serve("container", "--spares", 1) as service:
        service.run("")
        (arguments(launchers(service)[0], "files")[0] / name).unlink()
        assert_runs_work(service)


@pytest.mark.smoke
def test_cgroups_that_were_removed_are_made_again() -> None:
    with serve("cold") as service:
        service.run("")
        trees = arguments(launchers(service)[0], "cgroup")
        if not trees:
            pytest.skip("there are no cgroups")
        for tree in trees:
            wait_until(lambda t=tree: not any(map(Path.is_dir, t.iterdir())), "it is empty")
            tree.rmdir()
        assert_runs_work(service)
        greedy = service.run("b'x' * (200 << 20)", limits={"memory_bytes": 64 << 20})
        assert greedy["outcome"] == "out_of_memory"
    assert not any(tree.exists() for tree in trees)


@pytest.mark.parametrize("way", ["warm", "container"])
def test_a_mounted_folder_may_be_replaced(way: str) -> None:
    with cloche_for(way) as cloche:
        data = cloche.state.parent.parent / "data"
        data.mkdir()
        with cloche.serve("--mount", f"data={data}") as service:
            for name in ("old", "new"):
                shutil.rmtree(data)
                assert service.request("POST", "/v1/runs", {"code": "1"}).status == 503
                data.mkdir()
                (data / name).touch()
                assert service.run("ls /mnt/data/", **BASH)["stdout_excerpt"] == f"{name}\n"


def test_a_request_that_cannot_start_costs_no_launcher(cloche: Cloche) -> None:
    with cloche.serve() as service:
        service.run("")
        before = launchers(service)[0]
        service.run("", limits={"memory_bytes": 1 << 20, "processes": 1})
        assert_runs_work(service)
        assert launchers(service)[0] == before
