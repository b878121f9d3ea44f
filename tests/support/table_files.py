"""Makes table files, and has Cloche say what it read in them."""

from __future__ import annotations

import base64
import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import openpyxl

from harness import Json, Service

Rows = Sequence[Sequence[Any]]

# SQL has a limit of size. Each query takes one row more, so that the last sees any surplus.
ROWS_PER_QUERY = 300


@dataclass
class Case:
    """A file and the table in it, header first. Strings must come out as text, numbers as such."""

    content: str | bytes
    table: Rows = ()
    extension: str = "csv"
    settings: Json = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"t.{self.extension}"

    @property
    def data(self) -> bytes:
        return self.content.encode() if isinstance(self.content, str) else self.content


def delimited(rows: Rows, **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(
    sheets: Rows | Mapping[str, Rows],
    merged: Iterable[str] = (),
    formats: Mapping[str, str] | None = None,
    adjust: Callable[[openpyxl.Workbook], object] | None = None,
) -> bytes:
    """Merges and number formats are those of the first sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in (sheets if isinstance(sheets, Mapping) else {"Data": sheets}).items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    for cell, code in (formats or {}).items():
        book.worksheets[0][cell].number_format = code
    if adjust:
        adjust(book)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def rewrite(book: bytes, part: str, change: Callable[[bytes], bytes]) -> bytes:
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(book)) as old,
        zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return saved.getvalue()


def literal(value: object) -> str:
    if isinstance(value, (int, float, Decimal)):
        return f"'number', {value}"
    return "'text', '" + str(value).replace("'", "''") + "'"


def same_table(table: Rows, name: str = "t") -> list[Json]:
    """Queries that pass only if each cell has its value and its kind, and the rows their order."""
    header, *rows = table
    cells = ", ".join(f"iif(typeof([{c}]) = 'text', 'text', 'number'), [{c}]" for c in header)
    values = [f"({n}, {', '.join(map(literal, row))})" for n, row in enumerate(rows, 1)]
    return [
        {
            "name": f"{name} after row {start}",
            "actual": f'SELECT row_number() OVER (), {cells} FROM input."{name}" '
            f"LIMIT {ROWS_PER_QUERY + 1} OFFSET {start}",
            "expected": f"VALUES {', '.join(values[start : start + ROWS_PER_QUERY + 1])}",
        }
        for start in range(0, len(rows), ROWS_PER_QUERY)
    ]


def check(service: Service, case: Case, expect: Json) -> Json:
    inputs = [{"name": case.name, "base64": base64.b64encode(case.data).decode()}]
    listed = [{"name": case.name, **case.settings}]
    return service.run("", inputs=inputs, expect={"inputs": listed, **expect})


def details(result: Json) -> str:
    return "\n".join(entry["detail"] for entry in result["checks"])


def assert_read(service: Service, case: Case) -> str:
    """Returns what the checks said, with their warnings."""
    result = check(service, case, {"queries": same_table(case.table)})
    assert result["outcome"] == "ok", details(result)
    return details(result)


def refusal(service: Service, case: Case) -> str:
    """What a caller is told who queries the file."""
    everything = "SELECT * FROM input.t"
    result = check(
        service, case, {"queries": [{"name": "all", "actual": everything, "expected": everything}]}
    )
    assert result["outcome"] == "input_error", details(result)
    return details(result)
