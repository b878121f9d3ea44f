"""Starts an image much as Docker or Kubernetes would, on the terms that a manifest gives."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from dockerfile import Image
from harness import ROOT, TIMEOUT_SECONDS, Json, wait_until
from roots import Machine, capture, copy, with_only


@dataclass
class Terms:
    argv: list[str]
    capabilities: Sequence[str]
    volumes: dict[str, Path]
    tmpfs: Sequence[str] = ()
    user: str = "root"
    read_only: bool = True
    filtered: bool = True
    masked: bool = True


def compose_terms(name: str, image: Image, folder: Path) -> Terms:
    service = yaml.safe_load((ROOT / name).read_text())["services"]["cloche"]
    volumes = {}
    for volume in service["volumes"]:
        source, target = volume.split(":")
        volumes[target] = folder / source
        # Docker fills a new named volume from the image.
        copy(image.root.path(target), folder / source)
    return Terms(
        [*image.entrypoint, *service["command"]],
        service.get("cap_add", []),
        volumes,
        service["tmpfs"],
        service.get("user", "root"),
        service["read_only"],
        filtered="seccomp=unconfined" not in service["security_opt"],
        masked="systempaths=unconfined" not in service["security_opt"],
    )


def pod_terms(container: Json, image: Image, folder: Path) -> Terms:
    volumes = {mount["mountPath"]: folder / mount["name"] for mount in container["volumeMounts"]}
    for volume in volumes.values():
        if not volume.exists():
            volume.mkdir()
            volume.chmod(0o777 if volume.name == "tmp" else 0o755)
    context = container["securityContext"]
    return Terms(
        container.get("command", image.entrypoint) + container.get("args", []),
        context["capabilities"].get("add", []),
        volumes,
        read_only=context["readOnlyRootFilesystem"],
    )


def mounts_for(terms: Terms) -> Iterator[str]:
    yield "ip link set lo up"
    yield f"cp {shlex.quote(str(ROOT / 'tests/support/container.py'))} run/"
    for target, source in terms.volumes.items():
        yield f"mount --bind {shlex.quote(str(source))} .{target}"
    for entry in terms.tmpfs:
        target, _, options = entry.partition(":")
        yield f"mount -t tmpfs -o nosuid,nodev,noexec,{options} tmpfs .{target}"
    if terms.masked:
        yield "mount --bind -o ro proc/sys proc/sys"
    if terms.read_only:
        yield 'mount -o remount,bind,ro "$PWD/run"; mount -o remount,bind,ro "$PWD"'


def confine(image: Image, terms: Terms, argv: Sequence[str]) -> list[str]:
    kept = "".join(f",+{name.lower()}" for name in terms.capabilities)
    user = [f"--reuid={terms.user}", f"--regid={terms.user}", "--clear-groups"]
    drop = ["setpriv", f"--bounding-set=-all{kept}", "--inh-caps=-all", "--no-new-privs", *user]
    seccomp = ["python3", "/run/container.py"] if terms.filtered else []
    return [*with_only(image.root.env), *seccomp, *drop, *argv]


def argv_for(image: Image, terms: Terms) -> list[str]:
    return image.root.argv([*mounts_for(terms)], confine(image, terms, terms.argv), "--net")


def run_to_end(image: Image, terms: Terms) -> tuple[int, str]:
    return capture(argv_for(image, terms), "")


@dataclass
class Container(Machine):
    image: Image
    terms: Terms
    pid: int

    def attempt(self, script: str, stdin: str = "") -> tuple[int, str]:
        """As `docker exec` would."""
        enter = ["nsenter", f"--target={self.pid}", "--mount", "--pid", "--ipc", "--net"]
        return capture([*enter, *confine(self.image, self.terms, ["sh", "-ec", script])], stdin)

    def is_healthy(self) -> bool:
        return self.attempt(shlex.join(self.image.health_check))[0] == 0


@contextmanager
def start(image: Image, terms: Terms) -> Iterator[Container]:
    """Waits for the image's health check. At the end, SIGTERM to PID 1 must stop it cleanly."""
    with tempfile.NamedTemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(argv_for(image, terms), **streams)

        def is_listening() -> bool:
            assert process.poll() is None, Path(log.name).read_text()
            return "listening on" in Path(log.name).read_text()

        try:
            wait_until(is_listening, "the service listens")
            pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
            container = Container(image, terms, pid)
            wait_until(container.is_healthy, "the container is healthy")
            yield container
            os.kill(pid, signal.SIGTERM)
            assert process.wait(TIMEOUT_SECONDS) == 0, Path(log.name).read_text()
        finally:
            process.kill()
            process.wait()
