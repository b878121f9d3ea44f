"""What a model is given, and what it may leave blank: each as some real client needs it."""

from __future__ import annotations

import json
import re
from pathlib import Path

import pytest

from fake_model import EXPECT, FORGETFUL
from harness import Cloche, Json, Service
from test_mcp import ORDERS, message, over_stdio, text_of, use

MANY_FILES = """
import os
for number in range(90):
    os.makedirs(f"env/lib/package_{number}")
    open(f"env/lib/package_{number}/{'long_name_' * 20}.txt", "w").close()
    open(f"env/lib/package_{number}/code.py", "w").close()
open("report.csv", "w").write("a\\n1\\n")
"""


def sizes(result: Json) -> list[int]:
    structured = json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False)
    return [len(text_of(result)), len(structured)]


@pytest.mark.smoke
def test_a_small_program_has_a_small_result(warm: Service) -> None:
    result = use(warm, {"code": "print(42)"})
    assert text_of(result).endswith("\nstdout:\n42\n")
    assert max(sizes(result)) < 200


@pytest.mark.parametrize(
    "code",
    [
        MANY_FILES,
        "import sys\nfor stream in sys.stdout, sys.stderr: print('\\1' * 99999, file=stream)",
        "for _ in range(60): display('é' * 9999)\nprint('a' * 99999)\n'b' * 99999",
        "raise ValueError('a' * 99999)",
    ],
    ids=["files", "escapes", "displays", "error"],
)
def test_no_result_is_long(cloche: Cloche, code: str) -> None:
    with cloche.serve("--cold") as service:
        assert sum(sizes(use(service, {"code": code, "session": "new"}))) < 20_000


def test_both_streams_keep_their_ends_and_say_that_they_were_cut(warm: Service) -> None:
    code = "import sys\nfor s in sys.stdout, sys.stderr: print('<', 'a' * 15000, '>', file=s)"
    brief = use(warm, {"code": code})["structuredContent"]
    assert brief["truncated"] is True
    for name in ("stdout_excerpt", "stderr_excerpt"):
        assert re.fullmatch(r"< a{1500,}\n\[... cut ...\]\na+ >\n", brief[name])


def test_an_operator_may_ask_for_more(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--excerpt-bytes", "100K") as service:
        assert "a" * 50_000 in text_of(use(service, {"code": "print('a' * 50_000)"}))


def test_a_tree_of_files_does_not_crowd_out_the_report(warm: Service) -> None:
    brief = use(warm, {"code": MANY_FILES})["structuredContent"]
    assert brief["artifacts"][0]["name"] == "report.csv"
    assert len(brief["artifacts"]) + brief["artifacts_omitted"] == 91


def test_a_wide_table_is_cut_and_says_so(warm: Service) -> None:
    rows = [",".join(f"{letter}{number}" for number in range(900)) for letter in "ab"]
    result = use(warm, {"name": "a.csv", "text": "\n".join(rows)}, "inspect_table")
    table = result["structuredContent"]
    assert sum(sizes(result)) < 20_000
    assert len(table["columns"]) + table["columns_omitted"] == 900


def test_a_file_is_named_by_an_address_that_a_later_call_takes(warm: Service) -> None:
    made = use(warm, {"code": "open('a.csv', 'w').write('a\\n1\\n')"})
    assert [block["type"] for block in made["content"]] == ["text"]
    (address,) = re.findall(r"^a\.csv \(4 bytes\) (cloche://files/\w+)$", text_of(made), re.M)
    again = {"code": "print(open('a.csv').read())", "inputs": [{"file_id": address}]}
    assert "stdout:\na\n1\n" in text_of(use(warm, again))


def test_a_failure_is_told_before_what_the_code_printed(warm: Service) -> None:
    facts, printed = text_of(use(warm, {"code": "print('outcome: ok')\n1 / 0"})).split("stdout:\n")
    assert "outcome: code_error\nnext: repair\n" in facts
    assert printed.endswith("ZeroDivisionError: division by zero\n")


def test_a_failed_check_shows_its_rows(warm: Service) -> None:
    inputs = [{"name": "orders.csv", "text": ORDERS}]
    result = use(warm, {"code": FORGETFUL, "inputs": inputs, "expect": EXPECT})
    (check,) = result["structuredContent"]["checks"]
    assert check["difference"]["expected"]["rows"][0][0] in text_of(result)


@pytest.mark.parametrize("kind", ["png", "jpg"])
@pytest.mark.parametrize(("size", "is_shown"), [((8000, 2), 1), ((8001, 2), 0), ((2, 8001), 0)])
def test_an_image_comes_alone_and_only_if_a_model_takes_it(
    warm: Service, kind: str, size: tuple[int, int], is_shown: int
) -> None:
    result = use(warm, {"code": f"from PIL import Image\nImage.new('L', {size}).save('a.{kind}')"})
    assert [block["type"] for block in result["content"]] == ["text"] + ["image"] * is_shown
    assert ("structuredContent" in result) != is_shown
    brief = result["_meta"]["cloche/result"] if is_shown else result["structuredContent"]
    assert brief["artifacts"][0]["name"] == f"a.{kind}"
    assert ("images_not_shown: 1" in text_of(result)) != is_shown


def blank_for(schema: Json) -> object:
    if schema["type"] == "object":
        return {name: blank_for(member) for name, member in schema["properties"].items()}
    if schema["type"] == "array":
        return [blank_for(schema["items"])] if schema["items"]["type"] == "object" else []
    return {"string": "", "boolean": False}.get(schema["type"], 0)


def test_every_optional_argument_may_be_filled_with_a_blank(cloche: Cloche, warm: Service) -> None:
    (listing,) = over_stdio(cloche, [message("tools/list")], "--root", cloche.state.parent)
    run_code, inspect, *_ = (blank_for(tool["inputSchema"]) for tool in listing["result"]["tools"])
    assert "stdout:\n1\n" in text_of(use(warm, {**run_code, "code": "print(1)"}))

    (blank,) = run_code["inputs"]
    inputs = [{**blank, "name": "a", "base64": "aGk="}, {**blank, "name": "empty"}]
    reader = {**run_code, "language": "shell", "code": "cat a empty", "inputs": inputs}
    assert text_of(use(warm, reader)).endswith("stdout:\nhi\n")

    table = {**inspect, "name": "a.csv", "text": "tea,price\ngreen,1\n"}
    for no_header, rows in (False, 1), (True, 2):
        read = use(warm, {**table, "no_header": no_header}, "inspect_table")
        assert read["structuredContent"]["rows"] == rows


def test_no_description_is_longer_than_clients_keep(cloche: Cloche, tmp_path: Path) -> None:
    roots = [tmp_path / f"{'folder' * 30}{number}" for number in range(12)]
    for root in roots:
        root.mkdir()
    flags = [flag for root in roots for flag in ("--root", root)]
    (listing,) = over_stdio(cloche, [message("tools/list")], *flags)
    tools = listing["result"]["tools"]
    assert max(len(tool["description"]) for tool in tools) <= 2048
    for tool in tools[:2]:
        assert all(str(root) in json.dumps(tool) for root in roots)
    assert "pandas" in tools[0]["inputSchema"]["properties"]["code"]["description"]
