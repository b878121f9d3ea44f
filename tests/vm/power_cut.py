"""Cuts the power of a guest in mid-work, and looks at what reached its disks.

`./dev test-vm` runs this on the host, and gives it QEMU's command line. To kill QEMU loses all that
the guest's kernel had not yet handed to the disk.
"""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Cloche, Service
from test_records import query, report, stored_files
from test_storage import assert_storage_adds_up

USUAL, NO_SYNC = "vda", "vdb"
ANSWERS = {USUAL: 24, NO_SYNC: 4}

pytestmark = pytest.mark.timeout(900)


@dataclass
class Answer:
    kind: str
    id: str
    sha256: str  # of each of its files


@dataclass
class Remains:
    cloche: Cloche
    answers: list[Answer]


def work_until_cut(folder: Path) -> dict[str, list[Answer]]:
    argv, answers = os.environ["CLOCHE_QEMU"].splitlines(), {disk: [] for disk in ANSWERS}
    for disk in ANSWERS:
        subprocess.run(["mkfs.ext4", "-q", "-b", "4096", folder / disk, "256M"], check=True)
        argv += ["-drive", f"file={folder / disk},format=raw,if=virtio"]

    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as guest:
        try:
            # What it had printed by the time that it died was answered too.
            for line in guest.stdout:
                words = line.decode(errors="replace").split()
                if words[:1] == ["answered"] and len(words) == 5 and line.endswith(b"\n"):
                    answers[words[1]].append(Answer(*words[2:]))
                else:
                    print(*words)
                if all(len(answers[disk]) >= count for disk, count in ANSWERS.items()):
                    guest.kill()
        finally:
            guest.kill()
    assert all(len(answers[disk]) >= count for disk, count in ANSWERS.items()), "it ended early"
    return answers


def recover(image: Path) -> Cloche:
    """Replays the journal, as mounting would, and repairs nothing else."""
    copy = image.with_suffix(".copy")
    copy.mkdir()
    subprocess.run(["e2fsck", "-p", "-E", "journal_only", image], check=True)
    subprocess.run(["debugfs", "-R", f"rdump /new {copy}", image], check=True)
    (copy / "new").mkdir(exist_ok=True)
    return Cloche(copy / "new" / "state")


@pytest.fixture(scope="module")
def remains(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Remains]:
    folder = tmp_path_factory.mktemp("disks")
    return {
        disk: Remains(recover(folder / disk), answers)
        for disk, answers in work_until_cut(folder).items()
    }


def is_whole(service: Service, answer: Answer) -> bool:
    file_ids = [answer.id]
    if answer.kind != "upload":
        kept = service.request("GET", f"/v1/runs/{answer.id}").json()
        if kept.get("outcome") != "ok":
            return False
        file_ids = [file["file_id"] for file in (*kept["inputs"], *kept["artifacts"])]
        assert len(file_ids) == (0 if answer.kind == "bare" else 2)

    paths = [service.cloche.state / "files" / file_id for file_id in file_ids]
    return all(path.exists() and sha256_of(path) == answer.sha256 for path in paths) and all(
        service.request("GET", f"/v1/files/{file_id}").status == 200 for file_id in file_ids
    )


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def lost(remains: Remains) -> list[Answer]:
    with remains.cloche.serve("--cold") as service:
        missing = [answer for answer in remains.answers if not is_whole(service, answer)]
    print(f"{len(missing)} of {len(remains.answers)} answers were lost")
    return missing


def test_all_that_was_answered_is_whole(remains: dict[str, Remains]) -> None:
    cloche = remains[USUAL].cloche
    assert {answer.kind for answer in remains[USUAL].answers} == {"run", "upload", "step", "bare"}
    assert lost(remains[USUAL]) == []

    assert query(cloche, "PRAGMA integrity_check") == [("ok",)]
    assert report(cloche, "runs", "verify")["ok"]
    assert_storage_adds_up(cloche)
    on_disk = {name: sha256_of(cloche.state / "files" / name) for name in stored_files(cloche)}
    assert on_disk == dict(query(cloche, "SELECT id, sha256 FROM files")), "nothing is half kept"


def test_without_sync_answers_are_lost_but_the_chain_is_whole(remains: dict[str, Remains]) -> None:
    assert lost(remains[NO_SYNC])
    assert report(remains[NO_SYNC].cloche, "runs", "verify")["ok"]
