"""Boots a root with its own kernel and systemd under QEMU, with no network."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roots import Machine, Root

BOOT_PACKAGES = ("linux-image-cloud-amd64", "systemd-sysv", "dbus", "python3")


class Guest(Machine):
    def __init__(self, qemu: subprocess.Popen[str], console: Path) -> None:
        self.qemu = qemu
        self.console = console

    def read_line(self) -> str:
        line = self.qemu.stdout.readline()
        assert line, self.console.read_text(errors="replace")
        return line

    def attempt(self, script: str, stdin: str = "") -> tuple[int, str]:
        print(json.dumps([script, stdin]), file=self.qemu.stdin, flush=True)
        status, output = json.loads(self.read_line())
        return status, output


@contextmanager
def boot(root: Root) -> Iterator[Guest]:
    disk, console = root.folder.with_name("disk"), root.folder.with_name("console")
    shutil.copy(Path(__file__).with_name("agent.py"), root.path("/srv"))
    shutil.copy(Path(__file__).with_name("agent.service"), root.path("/etc/systemd/system"))
    root.run("systemctl enable agent")
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", root.folder, disk, "3G"], check=True)

    options = [
        ("-accel", "tcg"),
        ("-cpu", "max"),
        ("-m", "2G"),
        ("-nic", "none"),
        ("-display", "none"),
        ("-kernel", root.path("/vmlinuz")),
        ("-initrd", root.path("/initrd.img")),
        ("-append", "root=/dev/vda rw console=ttyS0 panic=-1"),
        ("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        ("-serial", f"file:{console}"),
        ("-serial", "stdio"),
    ]
    words = [word for option in options for word in option]
    command = ["qemu-system-x86_64", "-nodefaults", "-no-reboot", *words]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as qemu:
        try:
            guest = Guest(qemu, console)
            while "ready" not in guest.read_line():
                pass
            yield guest
        finally:
            qemu.kill()
