"""Seeded tables that Python's csv, json and openpyxl write, and damaged copies of every case."""

from __future__ import annotations

import io
import json
import os
import random
import subprocess
import zipfile
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

import test_tables_text
import test_tables_workbooks
from harness import BINARY, TIMEOUT_SECONDS, Service, check_sanitizers
from table_files import Case, Rows, assert_read, delimited, rewrite, workbook

SANITIZED = BINARY.parent / "cloche-table-sanitized"

WESTERN = ["Müller", "café", "señor", "Größe"]
CHINESE = ["北京", "已支付", "退款", "上海市"]
JAPANESE = ["東京", "りんご", "コーヒー", "表示"]
WORDS = {
    "utf-8": [*WESTERN, *CHINESE, "😀"],
    "utf-8-sig": JAPANESE,
    "utf-16": [*CHINESE, "😀"],
    "cp1252": WESTERN,
    "gbk": CHINESE,
    "cp932": JAPANESE,
}
JOINTS = [" ", " ", ", ", ";", "\t", "|", '"', '""', "\n", "\n\n", "'", " <&> ", "\\"]
NAMES = ["note", "id", "day", "qty", "amount"]


def make_rows(rng: random.Random, words: list[str], count: int) -> list[list[Any]]:
    """The first row settles the order of dates and the decimal mark, and marks the ids."""
    rows = [[words[0], "007", date(2025, 3, 14), 1, Decimal("0.25")]]
    for _ in range(count):
        note = rng.choice(words) + rng.choice(JOINTS) + rng.choice([*words, "tea"])
        digits = "".join(rng.choices("0123456789", k=rng.choice([3, 8, 19])))
        day = date(1970, 1, 1) + timedelta(rng.randrange(30000))
        amount = Decimal(rng.randint(-(10**6), 10 ** rng.randint(1, 12))).scaleb(-2)
        row = [note, digits, day, rng.randint(-5, 5000), amount]
        if rng.random() < 0.2:
            row[rng.randrange(len(row))] = ""
        rows.append(row)
    return rows


def spell(cell: object, day: str, number: str, marks: str) -> object:
    if isinstance(cell, Decimal):
        return number.format(cell).translate(str.maketrans(",.", marks))
    return cell.strftime(day) if isinstance(cell, date) else cell


def shuffle_columns(rng: random.Random, rows: Rows) -> list[list[Any]]:
    order = rng.sample(range(len(NAMES)), len(NAMES))
    return [[row[i] for i in order] for row in (NAMES, *rows)]


# One file in five spans several of the reader's chunks, so that characters straddle them.
@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", range(30 if os.environ.get("CLOCHE_LONG") else 12))
def test_what_csv_wrote_is_read_back(warm: Service, seed: int) -> None:
    rng = random.Random(seed)
    encoding = list(WORDS)[seed % len(WORDS)]
    count = rng.randrange(40) if seed % 5 else 3000
    table = shuffle_columns(rng, make_rows(rng, WORDS[encoding], count))
    day = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
    number = rng.choice(["{}", "{:,}", "{:,} EUR"])
    marks = rng.choice([",.", ".,", " ,", "'."])
    rows = [[spell(cell, day, number, marks) for cell in row] for row in table]
    text = delimited(
        [*rng.choice([[], [["Report"], []]]), *rows],
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.randrange(3),
    )
    settings = {} if encoding.startswith("utf") else {"encoding": encoding}
    assert_read(warm, Case(text.encode(encoding), table, settings=settings))


@pytest.mark.parametrize("seed", range(10))
def test_what_openpyxl_wrote_is_read_back(warm: Service, seed: int) -> None:
    rng = random.Random(seed)
    table = shuffle_columns(rng, make_rows(rng, WORDS["utf-8"], rng.randrange(40 if seed else 900)))
    margin = [None] * rng.randrange(3)
    rows = [*rng.choice([[], [["Report"], []]]), *([*margin, *row] for row in table)]
    assert_read(warm, Case(workbook(rows), table, "xlsx"))


@pytest.mark.parametrize("seed", range(6))
def test_what_json_wrote_is_read_back(warm: Service, seed: int) -> None:
    rng = random.Random(seed)
    rows = make_rows(rng, WORDS["utf-8"], rng.randrange(40) if seed > 1 else 1500)
    lines = [
        json.dumps(
            {name: cell for name, cell in zip(NAMES, row, strict=True) if cell != ""},
            default=lambda cell: float(cell) if isinstance(cell, Decimal) else str(cell),
            ensure_ascii=seed > 3,
        )
        for row in rows
    ]
    text, extension = ("\n".join(lines), "jsonl") if seed % 2 else (f"[{','.join(lines)}]", "json")
    assert_read(warm, Case(text, [NAMES, *rows], extension))


SCRAPS = [
    *(bytes([byte]) for byte in b"\"',;\t\r\n\0\x1a\x81\xe3\xff=-.:%([]{}09eE"),
    *(
        b"9" * 40,
        b"1e-330",
        b"1e999",
        b"Total",
        b"_x000D_",
        b'="',
        b"\xef\xbb\xbf",
        b"XFD",
        b"<c/>",
    ),
]


def mutate(rng: random.Random, data: bytes) -> bytes:
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(data))
        echo = data[rng.randint(0, len(data)) :][:20]
        scrap = rng.choice([b"", echo, rng.choice(SCRAPS), rng.choice(SCRAPS)])
        data = data[:at] + scrap + data[at + rng.choice([0, 0, 1, 5]) :]
    return data


def mutate_values(rng: random.Random, xml: bytes) -> bytes:
    """Keeps it well formed, mostly, so that the damage gets past the XML parser."""
    mark = rng.choice([b'"', b"<v>", b"<t>"])
    pieces = xml.split(mark)
    for _ in range(3 * (len(pieces) > 1)):
        at = rng.randrange(1, len(pieces))
        pieces[at] = rng.choice([b"-", b"9", b"9" * 20, b"Z", b"[", b"1e", b"_x00"]) + pieces[at]
    return mark.join(pieces)


def damage(rng: random.Random, data: bytes) -> bytes:
    if not zipfile.is_zipfile(io.BytesIO(data)) or rng.random() < 0.1:
        return mutate(rng, data)
    parts = ["xl/styles.xml", "xl/workbook.xml", "xl/sharedStrings.xml", "_rels/.rels"]
    part = rng.choice([*parts, *[test_tables_workbooks.SHEET] * 6])
    return rewrite(data, part, lambda xml: rng.choice([mutate, mutate_values])(rng, xml))


@pytest.mark.skipif(not SANITIZED.exists(), reason="needs a build with -Db_sanitize")
@pytest.mark.parametrize("seed", range(3))
def test_damaged_files_upset_no_sanitizer(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    cases = []
    for module in (test_tables_text, test_tables_workbooks):
        cases += [*module.READABLE.values(), *(case for case, _ in module.BROKEN.values())]

    (tmp_path / "input").mkdir()
    names = []
    for case in cases:
        for data in (case.data, *(damage(rng, case.data) for _ in range(4))):
            names.append(f"{len(names)}.{case.extension}")
            (tmp_path / "input" / names[-1]).write_bytes(data)
    job = {"purpose": "describe", "inputs": names, "outputs": [], "sample_rows": 100}
    (tmp_path / "job").write_text(json.dumps({"job": job, "expect": {}}))

    helper = subprocess.run(
        ["sh", "-c", 'exec "$0" job 3<>scratch', SANITIZED],
        cwd=tmp_path,
        capture_output=True,
        timeout=2 * TIMEOUT_SECONDS,
    )
    check_sanitizers(helper.stderr.decode(errors="replace"))
    assert helper.returncode == 0
    answers = [json.loads(line) for line in helper.stdout.splitlines()]
    assert [answer["file"]["file"] for answer in answers if "file" in answer] == names
