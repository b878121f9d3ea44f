"""Installs each client as docs/clients.md says, outside the checkout, and runs that page's code."""

from __future__ import annotations

import re
import shutil
import sys
from pathlib import Path

import pytest

import cloche
from client_setup import execute, long
from fake_model import EXAMPLE
from harness import ROOT, Service
from manual_pages import read

pytestmark = [pytest.mark.unsanitized, pytest.mark.timeout(600)]

PAGE = read("docs/clients.md")
FILES = {"python": "page.py", "js": "page.mjs"}
TYPED = """import { Cloche, type types } from "cloche-client";
await using session = await new Cloche().session();
export const outcome: types.Outcome = (await session.run("")).outcome;
// @ts-expect-error
await session.run("", { limits: { wall: 1 } });
"""


def command(start: str) -> str:
    return re.findall(rf"(?m)^({re.escape(start)}.*?) +# ", PAGE)[0]


@pytest.fixture
def project(tmp_path: Path) -> Path:
    """A user's folder, with the orders and all of the page's code."""
    folder = shutil.copytree(EXAMPLE, tmp_path / "project")
    (folder / "package.json").write_text("{}")
    for language, name in FILES.items():
        (folder / name).write_text("\n".join(re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)))
    return folder


@pytest.fixture
def repository(tmp_path: Path) -> Path:
    """The clients as they are now, committed or not, below the checkout's own package.json."""
    folder = tmp_path / "repository"
    shutil.copytree(
        ROOT / "clients", folder / "clients", ignore=lambda *_: ["node_modules", "dist"]
    )
    for name in (".gitignore", "package.json", "package-lock.json", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    author = "-c user.name=Test -c user.email=test@example.org"
    execute("sh", "-c", f"git init && git add . && git {author} commit -m Test", cwd=folder)
    return folder


def check_page(project: Path, service: Service, *program: object, **variables: str) -> None:
    assert execute(*program, cwd=project, CLOCHE_URL=service.url, **variables) == "42\n"
    assert (project / "output/summary.csv").read_text() == (EXAMPLE / "expected.csv").read_text()


def test_the_pages_python(project: Path, warm: Service) -> None:
    source = str(ROOT / "clients/python/src")
    check_page(project, warm, sys.executable, FILES["python"], PYTHONPATH=source)


def test_the_pages_javascript(project: Path, warm: Service) -> None:
    package = project / "node_modules/cloche-client"
    tsc = ("node_modules/.bin/tsc", "--project", "clients/typescript", "--noCheck")
    execute(*tsc, "--outDir", package / "dist")
    shutil.copy(ROOT / "clients/typescript/package.json", package)
    check_page(project, warm, "node", FILES["js"])


def test_the_page_lists_every_method() -> None:
    rows = re.findall(r"(?m)^\| (?:The client|A session|A process) \| (.+)", PAGE)
    for row, owner in zip(rows, (cloche.Cloche, cloche.Session, cloche.Process), strict=True):
        assert set(re.findall(r"`(\w+)`", row)) == {name for name in dir(owner) if name[0] != "_"}


@long
@pytest.mark.parametrize("source", ["git", "wheel"])
def test_pip_installs_it(project: Path, repository: Path, warm: Service, source: str) -> None:
    script = {"git": command("pip install"), "wheel": f"{command('pip wheel')}; pip install *.whl"}
    execute(sys.executable, "-m", "venv", project / "venv")
    execute("sh", "-ec", f". {project}/venv/bin/activate; {script[source]}", cwd=repository)
    check_page(project, warm, project / "venv/bin/python", FILES["python"])
    assert list(project.glob("venv/lib/*/site-packages/cloche/py.typed"))


@long
@pytest.mark.parametrize("source", ["git", "tarball"])
def test_npm_installs_it(project: Path, repository: Path, warm: Service, source: str) -> None:
    if source == "tarball":
        execute("sh", "-c", command("cd clients/typescript"), cwd=repository)
        execute("npm", "install", *repository.glob("clients/typescript/*.tgz"), cwd=project)
    else:
        execute("sh", "-c", command("npm install").replace("$PWD", str(repository)), cwd=project)
    check_page(project, warm, "node", FILES["js"])

    (project / "typed.mts").write_text(TYPED)
    tsc = (ROOT / "node_modules/.bin/tsc", "--strict", "--module", "node16", "--target", "es2022")
    types = ("--typeRoots", ROOT / "node_modules/@types", "--types", "node")
    execute(*tsc, *types, "--noEmit", "typed.mts", cwd=project)
