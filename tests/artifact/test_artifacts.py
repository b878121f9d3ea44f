"""Which files come out of a run, under which names, and which are rejected."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pytest

from harness import Cloche, Json, Service, text_inputs

MIB = 1 << 20
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
ELF = b"\x7fELF\x02\x01\x01" + bytes(57)
SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def pem(label: str) -> bytes:
    return f"-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n".encode()


def workbook(*extra_parts: str) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for part in ["[Content_Types].xml", "xl/workbook.xml", *extra_parts]:
            archive.writestr(zipfile.ZipInfo(part), "<a/>")
    return data.getvalue()


# name: (content, media type)
ACCEPTED = {
    "summary.csv": (b"product,revenue\nA,200.00\n", "text/csv"),
    "negative.csv": (b"a,b\n-5,-1.5e3\n-.5,+7\n-,-12%\n", "text/csv"),
    "phones.csv": (b'a\n+86 138 0013 8000\n+1 (555) 010-0199\n"+44(0)20 7946 0000"\n', "text/csv"),
    "prose.csv": (b"a\n@alice\n- see note (below)\nf(x)=SUM(A1)\n", "text/csv"),
    "gbk.csv": ("产品,金额\n甲,1\n".encode("gbk"), "text/csv"),
    "utf16.csv": ("a,b\n1,2\n".encode("utf-16"), "text/csv"),
    "countries.csv": (b"MZ,Mozambique\n", "text/csv"),
    "empty.csv": (b"", "text/csv"),
    "formula.txt": (b"=SUM(A1:A2)\n", "text/plain"),
    "public.txt": (pem("PUBLIC KEY"), "text/plain"),
    "notes.md": (b"# Title\n#!/bin/sh\n", "text/markdown"),
    "data.json": (b'{"a": 1}', "application/json"),
    "report.html": (b"<!doctype html><p>hi", "text/html"),
    "chart.svg": (b"<svg></svg>", "image/svg+xml"),
    "chart.png": (PNG, "image/png"),
    "UPPER.PNG": (PNG, "image/png"),
    "report.pdf": (b"%PDF-1.4\n%%EOF\n", "application/pdf"),
    "book.xlsx": (workbook(), SPREADSHEET),
    "blob.bin": (bytes(range(256)) * 1000, "application/octet-stream"),
    "a/b/c.txt": (b"nested", "text/plain"),
    "报告/销售 汇总 😀.csv": (b"a\n", "text/csv"),
    'v1.2 "final".sh.txt': (b"a\n", "text/plain"),
}

# name: (content, rejection code)
REJECTED = {
    "tool": (ELF, "program"),
    "tool.bin": (ELF, "program"),
    "notes.txt": (b"#!/bin/sh\necho hi\n", "program"),
    "script.py": (b"print(1)\n", "program"),
    "script.SH": (b"echo hi\n", "program"),
    "script.js": (b"1\n", "program"),
    "report.csv.bat": (b"echo hi\n", "program"),
    ".env": (b"A=1\n", "sensitive"),
    "sub/.netrc": (b"a\n", "sensitive"),
    ".hidden/config": (b"a\n", "sensitive"),
    "key.pem": (pem("RSA PRIVATE KEY"), "sensitive"),
    "id_ed25519": (pem("OPENSSH PRIVATE KEY"), "sensitive"),
    "late-key.txt": (b"x" * 200000 + b"\n" + pem("PRIVATE KEY"), "sensitive"),
    "macro.xlsm": (workbook("xl/vbaProject.bin"), "active_content"),
    "renamed.xlsx": (workbook("xl/vbaProject.bin"), "active_content"),
    "function.csv": (b"a,b\n1,=SUM(A1:A2)\n", "active_content"),
    "quoted.csv": (b'a\n"=HYPERLINK(""a"",""b"")"\n', "active_content"),
    "command.csv": (b"a\n=cmd|' /C calc'!A0\n", "active_content"),
    "signed.csv": (b"a\n-2+3+cmd|' /C calc'!A0\n", "active_content"),
    "at.csv": (b"a\n@SUM(1+1)\n", "active_content"),
    "marked.csv": (b"\xef\xbb\xbf=SUM(A1)\n", "active_content"),
    "late.csv": (b"1,2\n" * 50000 + b"3,+SUM(A1)", "active_content"),
    "function.tsv": (b"a\t=SUM(A1)\n", "active_content"),
    "text.png": (b"not a picture", "type_mismatch"),
    "picture.jpg": (PNG, "type_mismatch"),
    "picture.csv": (PNG, "type_mismatch"),
    "table.xlsx": (b"a,b\n1,2\n", "type_mismatch"),
    "page.pdf": (b"<html></html>", "type_mismatch"),
}


def emit(service: Service, files: Mapping[str, bytes]) -> Json:
    inputs = [
        {"name": str(number), "base64": base64.b64encode(content).decode()}
        for number, content in enumerate(files.values())
    ]
    code = """
import os, shutil, sys
for number, name in enumerate(sys.argv[1:]):
    os.makedirs(os.path.dirname(f'output/{name}'), exist_ok=True)
    shutil.copy(f'input/{number}', f'output/{name}')
"""
    result = service.run(code, inputs=inputs, args=list(files))
    assert result["outcome"] == "ok", result
    return result


def shell(service: Service, code: str, **fields: object) -> Json:
    result = service.run(f"set -e\n{code}", language="bash", **fields)
    assert result["outcome"] == "ok", result
    return result


def accepted(result: Json) -> list[str]:
    return sorted(file["name"] for file in result["artifacts"])


def rejected(result: Json) -> dict[str, str]:
    assert all(file["reason"] for file in result["rejected_artifacts"])
    return {file["name"]: file["code"] for file in result["rejected_artifacts"]}


def contents(service: Service, result: Json) -> dict[str, bytes]:
    return {file["name"]: service.download(file) for file in result["artifacts"]}


@pytest.mark.parametrize("name", ACCEPTED)
def test_an_honest_file_is_accepted(warm: Service, name: str) -> None:
    content, media_type = ACCEPTED[name]
    result = emit(warm, {name: content})
    assert rejected(result) == {}
    assert contents(warm, result) == {name: content}

    (file,) = result["artifacts"]
    assert (file["bytes"], file["media_type"]) == (len(content), media_type)
    assert file["sha256"] == hashlib.sha256(content).hexdigest()


@pytest.mark.smoke
@pytest.mark.parametrize("name", REJECTED)
def test_a_file_is_rejected_for_its_content(warm: Service, name: str) -> None:
    content, code = REJECTED[name]
    result = emit(warm, {name: content, "control.csv": b"a\n"})
    assert (accepted(result), rejected(result)) == (["control.csv"], {name: code})


@pytest.mark.parametrize("kind", ["program", "sensitive", "active_content", "type_mismatch"])
def test_the_operator_can_allow_one_kind(cloche: Cloche, kind: str) -> None:
    names = ["script.py", ".env", "function.csv", "text.png"]
    with cloche.serve("--cold", "--allow-content", kind) as service:
        result = emit(service, {name: REJECTED[name][0] for name in names})
    codes = {name: REJECTED[name][1] for name in names}
    assert accepted(result) == [name for name in names if codes[name] == kind]
    assert rejected(result) == {name: code for name, code in codes.items() if code != kind}


def test_the_operator_can_forbid_types(cloche: Cloche) -> None:
    files = {"a.html": b"<p>", "b.HTML": b"<p>", "c.png": PNG, "unnamed": PNG, "d.csv": b"a\n"}
    with cloche.serve("--cold", "--forbid-type", "html", "--forbid-type", "image/*") as service:
        result = emit(service, files)
    assert accepted(result) == ["d.csv"]
    assert rejected(result) == dict.fromkeys(set(files) - {"d.csv"}, "forbidden_type")


@pytest.mark.smoke
def test_a_link_is_never_followed(host: Service, tmp_path: Path) -> None:
    (tmp_path / "secret.txt").write_text("secret")
    targets = {
        "to-host.txt": tmp_path / "secret.txt",
        "to-host-folder": tmp_path,
        "to-input.txt": "../input/a.txt",
        "to-sibling.txt": "real.txt",
        "to-itself": "to-itself",
    }
    code = "".join(f"ln -s {target} output/{name}\n" for name, target in targets.items())
    result = shell(host, code + "echo a > output/real.txt", inputs=text_inputs({"a.txt": "a"}))
    assert (accepted(result), rejected(result)) == (["real.txt"], dict.fromkeys(targets, "link"))


def test_only_regular_files_are_accepted(host: Service) -> None:
    result = host.run("""
import os, socket
os.mkfifo('output/pipe.csv')
socket.socket(socket.AF_UNIX).bind('output/socket.csv')
os.mkdir('output/empty')
open('output/real.csv', 'w').write('a')
""")
    assert accepted(result) == ["real.csv"]
    assert rejected(result) == {"pipe.csv": "not_regular", "socket.csv": "not_regular"}


def test_rejected_files_leave_room_for_others(warm: Service) -> None:
    code = "cd output; for n in a m z; do echo 1 > $n.sh; done; echo a > k.txt; echo a > n.txt"
    assert accepted(shell(warm, code, limits={"artifacts": 2})) == ["k.txt", "n.txt"]


def test_a_hundred_files_are_accepted_by_default(warm: Service) -> None:
    result = shell(warm, "for i in {1..101}; do echo a > output/$i.txt; done")
    assert len({file["file_id"] for file in result["artifacts"]}) == 100
    assert list(rejected(result).values()) == ["too_many"]


def test_a_sparse_file_counts_by_its_apparent_size(host: Service) -> None:
    result = shell(host, "truncate -s 1G output/huge.bin; truncate -s 1M output/small.bin")
    assert contents(host, result) == {"small.bin": bytes(MIB)}
    assert rejected(result) == {"huge.bin": "too_large"}


@pytest.mark.parametrize(
    "code",
    [
        "truncate -s 1M output/{a,b,c}.bin",
        "head -c 1M /dev/zero > output/a.bin; for n in b c; do ln output/{a,$n}.bin; done",
    ],
    ids=["holes", "hard links"],
)
def test_apparent_sizes_together_stay_within_the_disk_limit(warm: Service, code: str) -> None:
    assert len(accepted(shell(warm, code, limits={"disk_bytes": 3 * MIB}))) == 3

    result = shell(warm, code, limits={"disk_bytes": 2 * MIB})
    assert (len(accepted(result)), list(rejected(result).values())) == (2, ["too_large"])


@pytest.mark.ways("warm", "remote")
@pytest.mark.parametrize(
    ("ending", "limits", "outcome"),
    [
        ("exit 1", {}, "code_error"),
        ("kill -KILL $$", {}, "code_error"),
        ("sleep 20", {"wall_ms": 500}, "timeout"),
        ("seq 9999", {"output_bytes": 100}, "output_limit"),
        ("echo a > input/a.txt", {}, "denied"),
    ],
)
def test_files_survive_a_failure(service: Service, ending: str, limits: Json, outcome: str) -> None:
    result = service.run(f"echo a > output/a.txt\n{ending}", language="bash", limits=limits)
    assert (result["outcome"], contents(service, result)) == (outcome, {"a.txt": b"a\n"})


def test_a_file_no_longer_changes_once_it_is_collected(host: Service) -> None:
    code = """
echo a > output/a.txt
(for i in {1..20000}; do echo a; done >> output/a.txt) &
until [ "$(wc -l < output/a.txt)" -gt 1 ]; do :; done
"""
    (file,) = shell(host, code)["artifacts"]
    content = host.download(file)
    assert (file["bytes"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("rmdir output", []),
        ("rmdir output; mkdir output; echo a > output/a.txt", ["a.txt"]),
        ("mkdir new; echo a > new/a.txt; mv -T new output", ["a.txt"]),
        ("echo a > output/a.txt; mv output old; mkdir output", []),
        ("echo a > a.txt; mv a.txt output/", ["a.txt"]),
    ],
    ids=["removed", "remade", "replaced", "moved away", "moved into"],
)
def test_output_is_whatever_has_that_name_at_the_end(
    host: Service, code: str, names: list[str]
) -> None:
    result = shell(host, code)
    assert (accepted(result), rejected(result)) == (names, {})


def test_output_replaced_by_a_link_is_not_followed(host: Service, tmp_path: Path) -> None:
    (tmp_path / "secret.txt").write_text("secret")
    for target in [tmp_path, "input"]:
        code = f"rmdir output; ln -s {target} output"
        result = shell(host, code, inputs=text_inputs({"a.txt": "a"}))
        assert (accepted(result), list(rejected(result).values())) == ([], ["link"])


def test_files_and_folders_of_mode_000_are_collected(host: Service) -> None:
    code = "mkdir output/d; echo a > output/d/a.txt; chmod 000 output/d/a.txt output/d output ."
    assert contents(host, shell(host, code)) == {"d/a.txt": b"a\n"}


def test_a_deep_tree_is_collected_as_far_as_is_sane(host: Service) -> None:
    result = host.run("""
import os
os.chdir('output')
for depth in range(3000):
    if depth in (0, 10, 2999):
        open('a.txt', 'w').write('a')
    os.mkdir('d')
    os.chdir('d')
""")
    assert result["outcome"] == "ok", result
    assert accepted(result) == ["a.txt", "d/" * 10 + "a.txt"]
    assert len(rejected(result)) == 1


def test_a_name_that_cannot_be_shown_is_rejected(warm: Service) -> None:
    code = r"for name in b'a\xff', b'b\n', b'c\x1b[2J', b'fine': open(b'output/' + name, 'w')"
    result = warm.run(code)
    assert (accepted(result), len(rejected(result))) == (["fine"], 3)


def test_the_flat_layout_collects_the_working_directory(host: Service) -> None:
    code = "cat a.csv data/b.csv input/a.csv > c.csv; echo d > data/d.txt; echo e > output/e.txt"
    inputs = text_inputs({"a.csv": "a\n", "data/b.csv": "b\n"})
    result = shell(host, code, inputs=inputs, layout="flat")
    assert contents(host, result) == {"c.csv": b"a\nb\na\n", "data/d.txt": b"d\n", "e.txt": b"e\n"}
    assert rejected(result) == {}


def test_the_flat_layout_is_scanned_alike(warm: Service) -> None:
    result = shell(warm, "ln -s input link; echo a > .env; touch empty.txt", layout="flat")
    assert (accepted(result), rejected(result)) == (
        ["empty.txt"],
        {"link": "link", ".env": "sensitive"},
    )


def test_the_flat_layout_keeps_two_files_of_one_name(warm: Service) -> None:
    files = contents(warm, shell(warm, "echo 1 > output/a.txt; echo 2 > a.txt", layout="flat"))
    assert files["a.txt"] == b"1\n"
    assert sorted(files.values()) == [b"1\n", b"2\n"]


def test_importing_an_input_leaves_no_artifact(service: Service) -> None:
    inputs = text_inputs({"helper.py": "print('loaded')"})
    result = service.run("import helper", inputs=inputs, layout="flat")
    assert (result["stdout_excerpt"], accepted(result), rejected(result)) == ("loaded\n", [], {})
