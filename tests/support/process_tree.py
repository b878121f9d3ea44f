"""The processes that a service has started, as /proc shows them."""

from contextlib import suppress
from pathlib import Path

from harness import Daemon, Service, wait_until


def proc_files(name: str) -> list[Path]:
    """One for each process. A glob for the file itself would fail on a process that is ending."""
    return [folder / name for folder in Path("/proc").glob("[0-9]*")]


def living_processes() -> dict[int, tuple[int, str]]:
    """The parent and the name of each."""
    found = {}
    for path in proc_files("stat"):
        with suppress(OSError):
            head, _, tail = path.read_text(errors="replace").rpartition(") ")
            state, parent = tail.split()[:2]
            if state != "Z":
                found[int(path.parent.name)] = (int(parent), head.partition("(")[2])
    return found


def descendants(service: Daemon) -> dict[int, str]:
    """Their names, with elders first."""
    processes = living_processes()
    family = [service.process.pid]
    for elder in family:
        family += [pid for pid, (parent, _) in processes.items() if parent == elder]
    return {pid: processes[pid][1] for pid in family[1:]}


def find_descendant(service: Service, name: str) -> int:
    wait_until(lambda: name in descendants(service).values(), f"{name} has started")
    return next(pid for pid, found in descendants(service).items() if found == name)


def await_death(*pids: int) -> None:
    wait_until(lambda: not living_processes().keys() & pids, f"processes {pids} are gone")
