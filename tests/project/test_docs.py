"""Keeps the manual true to the product."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from fake_model import EXAMPLE, EXPECT, FORGETFUL, RIGHT, Model, request
from harness import ROOT, Cloche, Json, Service
from manual_pages import first_block, manage, read
from openapi_schema import SCHEMAS, call, example_for, named, validate

pytestmark = pytest.mark.unsanitized

PAGES = [
    *(ROOT / name for name in ("README.md", "SECURITY.md", "CONTRIBUTING.md", "CHANGELOG.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
]


def transcript(page: str) -> tuple[list[str], str]:
    """The arguments of the first cloche command that a page shows, and what it prints there."""
    command, printed = re.findall(r"(?ms)^\$ \S*cloche (.+?)\n(.*?)^```", read(page))[0]
    return shlex.split(command), printed


def steady(text: str) -> str:
    """Without timings, and with a quoted script cut as the manual cuts it."""
    return re.sub(r"(?m)(^  \|.*\n)+", "  | …\n", re.sub(r"in \d+ ms", "in N ms", text))


def prose_of(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.smoke
def test_security_names_tests_that_exist() -> None:
    claims = re.findall(r"`(tests/[\w/]+\.py)::(\w+)`", read("SECURITY.md"))
    assert claims
    assert [claim for claim in claims if f"\ndef {claim[1]}(" not in read(claim[0])] == []


def test_security_lists_the_forbidden_calls() -> None:
    header = read("src/sandbox/seccomp/forbidden_calls.h")
    section = read("SECURITY.md").partition("\n## Forbidden calls\n")[2].partition("\n## ")[0]
    rows = "\n".join(line for line in section.splitlines() if line.startswith("|"))
    expected = {*re.findall(r"\bX\((\w+)\)", header), *re.findall(r"\bCLONE_NEW\w+", header)}
    assert set(re.findall(r"`(\w+)`", rows)) == expected | {"clone"}


FLAG_PAGES = {
    "run": [],
    "ask": ["ask", "tables"],
    "eval": ["eval", "ask"],
    "inspect": ["tables"],
    "serve": ["ask", "cluster", "sessions", "tenants"],
    "worker": ["cluster"],
    "workers": ["cluster"],
    "mcp": ["mcp", "ask", "sessions"],
    "keys": ["tenants"],
    "runs": ["audit"],
    "gc": ["audit"],
    "env": ["environments"],
    "doctor": [],
}


@pytest.mark.smoke
@pytest.mark.parametrize("command", FLAG_PAGES)
def test_every_flag_is_in_the_manual(cloche: Cloche, command: str) -> None:
    flags = set(re.findall(r"(?m)^  (--?[a-z][a-z-]*) ", manage(cloche, command, "--help")))
    manual = "".join(read(f"docs/{page}.md") for page in ("cli", "settings", *FLAG_PAGES[command]))
    assert "--state" in flags
    assert flags - set(re.findall(r"`(--?[a-z][a-z-]*)", manual)) == set()


def test_every_command_has_its_flags_checked(cloche: Cloche) -> None:
    listed = set(re.findall(r"(?m)^\| `cloche (\w+)` \|", read("docs/cli.md")))
    usage = subprocess.run([cloche.binary, "--help"], capture_output=True, text=True).stdout
    assert listed == set(FLAG_PAGES) == set(re.findall(r"(?m)^  ([a-z]+)  ", usage))


@pytest.mark.parametrize("page", ["docs/settings.md", "docs/tenants.md"])
def test_the_sample_config_file_is_accepted(cloche: Cloche, tmp_path: Path, page: str) -> None:
    config = tmp_path / "cloche.conf"
    config.write_text(first_block(page, "ini"))
    done = cloche.call("run", "--config", config, "-c", "pass")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/checks.md", "docs/tables.md"])
def test_a_command_prints_what_the_page_shows(cloche: Cloche, page: str) -> None:
    for folder in (cloche.state.parent, cloche.state.parent / "examples" / "orders"):
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (cloche.state.parent / "sales.csv").write_text(first_block("docs/tables.md", "csv"))
    args, printed = transcript(page)
    done = cloche.call(*args)
    assert steady(done.stdout + done.stderr) == steady(printed)


def test_ask_goes_as_the_manual_shows(tmp_path: Path) -> None:
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    args, printed = transcript("docs/ask.md")
    with Model() as model:
        model.script(FORGETFUL, RIGHT, printed.partition("for the answer\n")[2].partition("\n")[0])
        done = model.cloche(tmp_path / "state").call(*args)
    assert steady(done.stderr + done.stdout) == printed
    assert f"```\n{model.calls[1].last}\n```" in read("docs/privacy.md")


def test_the_sample_expectations_work(warm: Service) -> None:
    queries, verifier = re.findall(r"(?s)```json\n(.*?)```", read("docs/checks.md"))
    assert json.loads(queries) == EXPECT
    expect = json.loads(verifier)
    validate(expect, named("Expect"))
    for code, outcome in {RIGHT: "ok", FORGETFUL: "check_failed"}.items():
        assert warm.run(code, inputs=request()["inputs"], expect=expect)["outcome"] == outcome


@pytest.mark.parametrize(
    ("schema", "source", "reader", "page"),
    [
        ("Expect", "src/model/expect.c", "expect_read", "docs/checks.md"),
        ("Query", "src/model/expect.c", "read_query", "docs/checks.md"),
        ("TaskRequest", "src/agent/request.c", "task_request_parse", "docs/ask.md"),
    ],
)
def test_every_field_is_described(schema: str, source: str, reader: str, page: str) -> None:
    table = read(source).partition(f"int {reader}(")[2].partition("{ 0 }")[0]
    fields = set(re.findall(r'\{ "(\w+)",', table))
    assert set(SCHEMAS[schema]["properties"]) == fields
    assert fields - set(re.findall(r'[`"](\w+)[`"]', read(page))) == set()


def test_every_table_setting_is_described() -> None:
    settings = set(re.findall(r'\{ "(\w+)",', read("src/model/read_settings.h")))
    assert settings < set(SCHEMAS["ExpectedFile"]["properties"])
    assert settings < set(re.findall(r"(?m)^\| `(\w+)` \|", read("docs/tables.md")))


@pytest.mark.smoke
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page: Path) -> None:
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page() -> None:
    listed = re.findall(r"\]\(([^)]+\.md)\)", read("README.md").partition("\n## Guides\n")[2])
    listed.remove("examples/README.md")
    assert {ROOT / name for name in listed} == set(PAGES) - {ROOT / "README.md"}


def test_the_manual_lists_the_bundled_packages() -> None:
    section = read("docs/environments.md").partition("\n## The data environment\n")[2]
    rows = re.findall(r"(?m)^\| .+ \| ([a-z].+) \|$", section.partition("\n## ")[0])
    pinned = re.findall(r"(?m)^([\w-]+)==", read("environments/data.txt"))
    assert sorted(", ".join(rows).split(", ")) == sorted(pinned)


@pytest.mark.parametrize(
    ("schema", "source", "pattern"),
    [
        (SCHEMAS["Outcome"], "src/model/result.c", r'\[OUTCOME_\w+\] = \{ "(\w+)"'),
        (
            SCHEMAS["RejectedArtifact"]["properties"]["code"],
            "src/model/result.c",
            r'\[REJECT_\w+\] = "(\w+)"',
        ),
    ],
    ids=["outcomes", "rejections"],
)
def test_every_value_is_described(schema: Json, source: str, pattern: str) -> None:
    values = set(re.findall(pattern, read(source)))
    assert set(schema["enum"]) == values
    assert values - set(re.findall(r"`(\w+)`", read("docs/sandbox.md"))) == set()


def test_sessions_go_as_the_manual_shows(warm: Service) -> None:
    validate(example_for("/v1/sessions"), named("SessionRequest"))
    session = call(warm, "POST", "/v1/sessions", 201, body=example_for("/v1/sessions"))
    id_, route = session["session_id"], "/v1/sessions/{id}"
    described = set(re.findall(r"`(\w+)`", read("docs/sessions.md")))
    assert session.keys() | SCHEMAS["SessionRequest"]["properties"].keys() <= described

    lines = "".join(re.findall(r"(?s)```console\n(.*?)```", read("docs/sessions.md"))).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    script = script.replace("http://127.0.0.1:5000", warm.url)
    printed = subprocess.check_output(["bash", "-ec", script], text=True)
    assert printed.replace("\n", "") == "".join(line for line in lines if line[:2] != "$ ")

    body = {"code": "display(1)\nopen('output/a.txt', 'w')", "inputs": request()["inputs"]}
    result = call(warm, "POST", f"{route}/runs", 200, id_, body)
    record = call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])
    assert record.keys() - result.keys() <= set(re.findall(r"`(\w+)`", read("docs/audit.md")))
    assert len(call(warm, "GET", f"{route}/files", 200, id_)["files"]) == 2
    assert call(warm, "GET", route, 200, id_) and call(warm, "GET", "/v1/sessions", 200)["sessions"]
    assert warm.request("DELETE", route.format(id=id_)).status == 204
    call(warm, "POST", f"{route}/runs", 404, id_, example_for(f"{route}/runs"))


def test_every_field_of_a_record_is_described(warm: Service) -> None:
    result = warm.run("")
    record = call(warm, "GET", "/v1/runs/{id}", 200, result["run_id"])
    assert record.keys() - result.keys() <= set(re.findall(r"`(\w+)`", read("docs/audit.md")))


def test_the_chain_follows_the_manuals_formula(cloche: Cloche) -> None:
    def digest(*values: object) -> str:
        texts = [None if value is None else str(value).encode() for value in values]
        parts = [b"-" if text is None else b"%d:%s" % (len(text), text) for text in texts]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    cloche.call("run", "-c", "print('é')")
    cloche.call("run", "-c", "pass", "--keep-content", 0)
    content, link = re.findall(r"= H\((?:previous link, )?([^)]+)\)", read("docs/audit.md"))
    head = "0" * 64
    with closing(sqlite3.connect(cloche.state / "cloche.db")) as database:
        for stored, *parts in database.execute(f"SELECT content_sha256, {content} FROM runs"):
            assert digest(*parts) == stored
        for row in database.execute(f"SELECT {link} FROM runs ORDER BY position"):
            head = digest(head, *row)
    assert manage(cloche, "runs", "verify").endswith(f"head {head}\n")


def test_every_metric_is_described(warm: Service) -> None:
    served = re.findall(r"(?m)^# TYPE (\w+)", warm.request("GET", "/metrics").body.decode())
    assert set(served) == set(re.findall(r"`(cloche_\w+)`", read("docs/operations.md")))
