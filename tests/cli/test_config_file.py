"""A config file as people save and type it gives what a clean one does, or a message."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Cloche, Json

CLEAN = """\
# Settings of the café
forbid-type = html
forbid-type = image/*
allow-content = program
pass-env = FIRST
mount = ref=the data
python = /usr/bin/python3
[tenant default]
max-wall-ms = 15000
"""
PROGRAM = (
    "echo $FIRST$SECOND; cat /mnt/*/a; for e in html svg py csv tar.gz; do echo x > a.$e; done"
)


def run_with(cloche: Cloche, content: str | bytes, *flags: str) -> subprocess.CompletedProcess[str]:
    folder = cloche.state.parent
    (folder / "the data").mkdir()
    (folder / "the data/a").write_text("mounted")
    (folder / "conf").write_bytes(content.encode() if isinstance(content, str) else content)
    cloche.env = {"FIRST": "1", "SECOND": "2"}
    return cloche.call("run", "--config=conf", *flags, "--json", "--lang=shell", "-c", PROGRAM)


def result_of(done: subprocess.CompletedProcess[str]) -> Json:
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def forbidden(result: Json) -> set[str]:
    return {a["name"] for a in result["rejected_artifacts"] if a["code"] == "forbidden_type"}


def each_setting(shape: str) -> Callable[[str], str]:
    def change(text: str) -> str:
        parts = [line.partition(" = ") for line in text.splitlines()]
        return "".join((shape.format(k, v) if is_set else k) + "\n" for k, is_set, v in parts)

    return change


WAYS: dict[str, Callable[[str], str | bytes]] = {
    "clean": lambda text: text,
    "CR": lambda text: text.replace("\n", "\r"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "line separator": lambda text: text.replace("\n", "\u2028"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "two files with a BOM": lambda text: "\ufeff" + text.replace("\nforbid", "\n\ufeffforbid"),
    "UTF-16 LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "a comment in Windows-1252": lambda text: text.encode("cp1252"),
    "a long comment": lambda text: f"# {'x' * 500}\n{text}",
    "git's section": lambda text: text.replace("[tenant default]", '[ Tenant "default" ] # ours'),
    "a spaced mount": lambda text: text.replace("ref=the data", 'ref = "the data"'),
    "quotes": each_setting('{} = "{}"'),
    "curly quotes": each_setting("{} = \u201c{}\u201d"),
    "comments": each_setting("{} = {}  # it's so"),
    "quotes and comments": each_setting("{} = '{}' ; it's so"),
    "no-break spaces": each_setting("\u00a0{}\u00a0=\u00a0{}\u00a0"),
    "zero-width spaces": each_setting("{} = {}\u200b"),
    "tabs and colons": each_setting("\t{}:\t{}"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_reads_as_the_clean_one(cloche: Cloche, way: str) -> None:
    result = result_of(run_with(cloche, WAYS[way](CLEAN)))
    record = json.loads(cloche.call("runs", "show", "--json", result["run_id"]).stdout)

    assert result["stdout_excerpt"] == "1\nmounted"
    assert forbidden(result) == {"a.html", "a.svg"}
    assert {artifact["name"] for artifact in result["artifacts"]} == {"a.py", "a.csv"}
    assert (record["limits"]["wall_ms"], record["file_policy"]["mounts"]) == (15000, ["ref"])


@pytest.mark.unsanitized
@pytest.mark.parametrize("as_flag", [False, True], ids=["file", "flag"])
@pytest.mark.parametrize(
    ("value", "extensions"),
    [
        *((one, "html") for one in ("html.", ".HTML", "*.html", "htm*", "Text/HTML", "html,")),
        *((two, "html csv") for two in ("html,csv", "html csv", "html; csv.", '"html", "csv"')),
        ("tar.gz", "tar.gz"),
        ("gz", "tar.gz"),
        (".image", ""),
    ],
)
def test_a_type_is_forbidden_however_it_is_spelled(
    cloche: Cloche, value: str, extensions: str, as_flag: bool
) -> None:
    given = ("", f"--forbid-type={value}") if as_flag else (f"forbid-type = {value}",)
    assert forbidden(result_of(run_with(cloche, *given))) == {f"a.{e}" for e in extensions.split()}


def test_a_last_dot_does_not_hide_an_extension(cloche: Cloche) -> None:
    code = "echo x > a.html.; echo x > html"
    done = cloche.call("run", "--forbid-type=html", "--json", "--lang=shell", "-c", code)
    assert forbidden(result_of(done)) == {"a.html."}


def test_every_list_of_words_takes_several_on_a_line(cloche: Cloche) -> None:
    text = "pass-env = FIRST, SECOND\nallow-content = program type_mismatch\n"
    result = result_of(run_with(cloche, text + "allow-host = a.test, b.test:8080"))
    record = json.loads(cloche.call("runs", "show", "--json", result["run_id"]).stdout)

    assert (result["stdout_excerpt"], result["rejected_artifacts"]) == ("12\n", [])
    assert record["network"]["allow"] == ["a.test", "b.test:8080"]


@pytest.mark.parametrize(("value", "name"), [("a#b", "a#b"), ('"a #b" # c', "a #b")])
def test_a_hash_can_be_part_of_a_value(
    cloche: Cloche, tmp_path: Path, value: str, name: str
) -> None:
    (tmp_path / "conf").write_text(f"state = {value}")
    subprocess.run([cloche.binary, "keys", "list", "--config=conf"], cwd=tmp_path, check=True)
    assert (tmp_path / name / "cloche.db").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("forbid-type = image", "line 1: forbid-type: write image/*"),
        ("forbid-type = image/jpg", "no file the media type image/jpg"),
        ("forbid-type = [html, svg]", '"[html" is neither'),
        ("forbid-type = html#web", '"html#web" is neither'),
        ("forbid-type = \uff48\uff54\uff4d\uff4c", "is neither"),
        ("forbid-type = .", "is neither"),
        ("forbid-type = ,", "names nothing"),
        ('forbid-type = "html', "quote is not closed"),
        ("forbid-type = html\rforbid-type =", "line 2: forbid-type: an empty value"),
        ("forbid-type =\n  html", "line 2: expected name = value"),
        ("pass-env = $FIRST", '"$FIRST" is not a variable\'s name'),
        ("pass-env = FIRST.", '"FIRST." is not a variable\'s name'),
        ("pass-env = FIRST=hunter2", "name alone"),
        ("mount = a=the data, b=the data", "the data, b=the data: No such file"),
        ("state = ~/cloche", "expanded"),
        ("state = $HOME/cloche", "expanded"),
        ("llm-model = local;", "stray"),
        ("llm-model =", "no value"),
        ("[tenant a] share = 3", "line of its own"),
        ("[tenant a]\n[]\nshare = 3", "line 2: there are no sections but"),
        ("[tenants]\nshare = 3", "no sections but"),
        ("words\nthreads = none", "line 1: expected name = value"),
        ("state = café".encode("cp1252"), "not UTF-8"),
        ("threads = 1".encode("utf-16-le"), "not UTF-8"),
        ("threads = 1".encode("utf-16")[:-1], "not UTF-8"),
    ],
)
def test_what_could_have_no_effect_is_refused(
    cloche: Cloche, content: str | bytes, cause: str
) -> None:
    done = run_with(cloche, content)
    assert done.returncode == 125
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize("flag", ["forbid-type", "pass-env", "allow-host", "allow-content"])
def test_an_empty_flag_is_refused(cloche: Cloche, flag: str) -> None:
    assert f'--{flag}: "" names nothing' in run_with(cloche, "", f"--{flag}=").stderr


@pytest.mark.smoke
def test_a_line_that_undoes_another_is_named(cloche: Cloche) -> None:
    text = "wall-ms = 9000\nwall-ms = 9000\nmax-artifacts = 9\nwall_ms = 8000\n"
    done = run_with(cloche, text + "[tenant a]\nmax-artifacts = 8")
    assert [line for line in done.stderr.splitlines() if "again" in line] == [
        "cloche: conf, line 4: wall-ms is set again, which undoes an earlier line"
    ]
