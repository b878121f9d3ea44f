"""Carries out the Dockerfile's steps without Docker. An instruction that it doesn't know fails."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT
from roots import SUITE, Root, copy, fresh_root


@dataclass
class Image:
    root: Root
    workdir: str = "/"
    entrypoint: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    health_check: list[str] = field(default_factory=list)
    volumes: list[str] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)


def instructions() -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?m)^#.*\n", "", (ROOT / "Dockerfile").read_text()).replace("\\\n", "")
    for line in filter(None, text.splitlines()):
        keyword, _, rest = line.partition(" ")
        yield keyword, rest


def make_context(folder: Path) -> None:
    everything, *exceptions = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())
    assert everything == "*"
    for line in exceptions:
        if line.startswith("!"):
            copy(ROOT / line[1:], folder / line[1:])
        else:
            shutil.rmtree(folder / line, ignore_errors=True)


class Builder:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.stages: dict[str, Image] = {}
        self.context = stack.enter_context(fresh_root()).path("/context")
        make_context(self.context)

    def start(self, rest: str) -> Image:
        base, _, name = rest.partition(" AS ")
        origin = None if base == f"debian:{SUITE}-slim" else self.stages[base].root
        self.stages[name] = Image(self.stack.enter_context(fresh_root(origin)))
        return self.stages[name]

    def find_source(self, words: list[str]) -> Path:
        if len(words) == 1:
            return self.context / words[0]
        flag, path = words
        stage = flag.removeprefix("--from=")
        if stage.startswith("mambaorg/micromamba:") and path == "/bin/micromamba":
            return Path(shutil.which("micromamba")).resolve()
        return self.stages[stage].root.path(path)

    def apply(self, image: Image, keyword: str, rest: str) -> None:
        match keyword:
            case "RUN":
                image.root.run(f"cd {image.workdir} && sh -c {shlex.quote(rest)}")
            case "COPY":
                *source, target = rest.split()
                copy(self.find_source(source), image.root.path(str(Path(image.workdir, target))))
            case "WORKDIR":
                image.workdir = rest
                image.root.path(rest).mkdir(parents=True, exist_ok=True)
            case "ENV":
                image.root.env.update(word.split("=", 1) for word in shlex.split(rest))
            case "VOLUME":
                image.volumes.append(rest)
            case "EXPOSE":
                image.ports.append(rest)
            case "HEALTHCHECK":
                image.health_check = json.loads(rest.partition(" CMD ")[2])
            case "ENTRYPOINT":
                image.entrypoint = json.loads(rest)
            case "CMD":
                image.command = json.loads(rest)
            case _:
                raise AssertionError(f"unknown instruction {keyword}")


@contextmanager
def build_image() -> Iterator[Image]:
    with ExitStack() as stack:
        builder = Builder(stack)
        for keyword, rest in instructions():
            if keyword == "FROM":
                image = builder.start(rest)
            else:
                builder.apply(image, keyword, rest)
        yield image
