"""Runs whose code only writes given files, so that a test is about the checks alone."""

import base64
import io
from collections.abc import Mapping, Sequence

import openpyxl

from harness import ROOT, Json, Service

EXAMPLE = ROOT / "examples" / "orders"
ORDERS = {"orders.csv": (EXAMPLE / "orders.csv").read_text()}
NEXT = {
    "ok": "deliver",
    "code_error": "repair",
    "artifact_error": "repair",
    "check_failed": "repair",
    "expect_error": "stop",
    "input_error": "ask_user",
}

Files = Mapping[str, str | bytes]


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def inputs_of(files: Files) -> list[Json]:
    return [
        {"name": name, "base64": base64.b64encode(as_bytes(content)).decode()}
        for name, content in files.items()
    ]


def writing(files: Files) -> str:
    lines = [f"open('output/{name}', 'wb').write({as_bytes(files[name])!r})" for name in files]
    return "\n".join([*lines, "print('written')"])


def workbook(sheets: Mapping[str, Sequence[Sequence[object]]]) -> bytes:
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def check(service: Service, inputs: Files, outputs: Files, /, **expect: object) -> Json:
    return service.run(writing(outputs), inputs=inputs_of(inputs), expect=expect)


def reconcile(service: Service, table: str, expected: str, output: str, **query: object) -> Json:
    """Holds the CSV `output` against a query of the CSV `table`, which is input.t."""
    queries = [{"actual": "SELECT * FROM output.out", "expected": expected, **query}]
    return check(service, {"t.csv": table}, {"out.csv": output}, queries=queries)


def failures(result: Json) -> list[Json]:
    return [entry for entry in result["checks"] if not entry["passed"]]


def assert_outcome(result: Json, outcome: str, *words: str) -> None:
    """The words must stand in the message."""
    assert (result["outcome"], result["next"]) == (outcome, NEXT[outcome]), result["message"]
    assert bool(failures(result)) == (outcome != "ok"), result["checks"]
    assert outcome == "ok" or result["verified_by"] == "none"
    for word in words:
        assert word in result["message"]
