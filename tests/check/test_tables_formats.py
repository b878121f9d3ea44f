"""Parquet, old and open workbooks, databases, archives, and files with several tables."""

from __future__ import annotations

import gzip
import io
import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal as D
from pathlib import Path

import pytest

from expect_runs import Files, as_bytes, assert_outcome, check
from harness import ROOT, Cloche, Service
from table_files import Case, Rows, assert_read, delimited, refusal, same_table, workbook

PAIRS = [["item", "amount"], ["a", 10], ["b", 25]]
STAFF = [["name", "dept", "age"], ["Ann", "HR", 30], ["Bo", "IT", 41]]
TWO = delimited(PAIRS)


def zipped(files: Files) -> bytes:
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return saved.getvalue()


def parquet(columns: dict[str, list[object]]) -> bytes:
    pyarrow, writer = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    saved = io.BytesIO()
    writer.write_table(pyarrow.table(columns), saved)
    return saved.getvalue()


def database(folder: Path, script: str) -> bytes:
    with closing(sqlite3.connect(folder / "made.db")) as connection:
        connection.executescript(script)
    return (folder / "made.db").read_bytes()


def assert_tables(service: Service, inputs: Files, tables: dict[str, Rows]) -> None:
    queries = [query for name, rows in tables.items() for query in same_table(rows, name)]
    assert_outcome(check(service, inputs, {}, queries=queries), "ok")


def test_parquet(warm: Service) -> None:
    columns = {
        "id": ["007", "Zoë", None],
        "n": [2**40, None, None],
        "price": [D("1.10"), D("-2.25"), None],
        "rate": [1.234, float("nan"), None],
        "day": [date(2025, 3, 4), None, None],
        "at": [datetime(2025, 3, 4, 21, 30), None, None],
        "tags": [[1, 2], [], None],
    }
    rows = [
        ["007", 2**40, D("1.1"), D("1.234"), "2025-03-04", "2025-03-04 21:30:00", "[1, 2]"],
        ["Zoë", "", D("-2.25"), "", "", "", "[]"],
        [""] * 7,
    ]
    assert_tables(warm, {"sales.parquet": parquet(columns)}, {"sales": [list(columns), *rows]})


def test_a_parquet_artifact_is_checked(warm: Service) -> None:
    query = {"actual": "SELECT * FROM output.out", "expected": "SELECT sum(amount) FROM input.t"}
    for total, outcome in ((35, "ok"), (36, "check_failed")):
        outputs = {"out.parquet": parquet({"total": [total]})}
        assert_outcome(check(warm, {"t.csv": TWO}, outputs, queries=[query]), outcome)


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_other_workbooks(warm: Service, extension: str) -> None:
    saved = (ROOT / "tests" / "cases" / f"orders.{extension}").read_bytes()
    orders = [
        ["region", "day", "amount", "paid"],
        ["Nord", "2025-03-04", D("3.3"), "TRUE"],
        ["Nord", "2025-12-31", 1200, "FALSE"],
    ]
    assert_tables(warm, {f"t.{extension}": saved}, {"t.Orders": orders, "t.Staff": STAFF})


def test_a_missing_package_is_named(cloche: Cloche, tmp_path: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "t.parquet").write_bytes(parquet({"n": [1]}))
    shown = cloche.call("inspect", tmp_path / "t.parquet", "--python", tmp_path / "bare/bin/python")
    assert shown.returncode == 1
    assert "reading parquet takes pyarrow, which the environment lacks" in shown.stderr


@pytest.mark.smoke
def test_a_database(warm: Service, tmp_path: Path) -> None:
    shop = database(
        tmp_path,
        """PRAGMA journal_mode = WAL;
        CREATE TABLE orders (item TEXT, amount REAL);
        INSERT INTO orders VALUES ('a', 0.1), ('b', 1.234), (NULL, NULL);
        CREATE VIEW "big ones" AS SELECT item FROM orders WHERE amount > 1;""",
    )
    orders = [PAIRS[0], ["a", D("0.1")], ["b", D("1.234")], ["", ""]]
    tables = {"shop #1.orders": orders, "shop #1.big ones": [["item"], ["b"]]}
    assert_tables(warm, {"shop #1.sqlite": shop}, tables)


@pytest.mark.smoke
def test_gzip(warm: Service) -> None:
    inputs = {
        "a.csv.gz": gzip.compress(TWO[:14].encode()) + gzip.compress(TWO[14:].encode()),
        "b.json.gz": gzip.compress(json.dumps(STAFF).encode("utf-16")),
    }
    assert_tables(warm, inputs, {"a": PAIRS, "b": STAFF})


def test_zip(warm: Service) -> None:
    members = {
        "data/orders.csv": TWO,
        "__MACOSX/data/._orders.csv": b"\0\5",
        "staff.xlsx": workbook({"Now": STAFF}),
        "n.parquet": parquet({"n": [4]}),
        "1/twin.csv": TWO,
        "2/twin.csv": delimited(STAFF),
        "broken.csv": b"\xff",
    }
    tables = {"shop.orders": PAIRS, "shop.staff.Now": STAFF, "shop.n": [["n"], [4]]}
    assert_tables(warm, {"shop.zip": zipped(members)}, {**tables, "shop.2/twin.csv": STAFF})
    assert_read(warm, Case(zipped({"only.csv": TWO, "logo.png": "x"}), PAIRS, "zip"))


@pytest.mark.parametrize(
    ("content", "extension", "cause"),
    [
        (gzip.compress(TWO.encode())[:-9], "csv.gz", "damaged or cut off"),
        (gzip.compress(b"1\n" * (48 << 20)), "csv.gz", "unpacks to more than the limit"),
        (zipped({"a.csv": b"1\n" * (48 << 20)}), "zip", "unpacks to more than the limit"),
        (zipped({"a.zip": zipped({"a.csv": TWO})}), "zip", "archive within an archive"),
        (zipped({"a.png": "x"}), "zip", "no table file"),
        (zipped({"a.csv": TWO, "b.csv": TWO}), "zip", "set sheet to one of a, b"),
        (b"SQLite format 3\0" + bytes(200), "sqlite", "not a database"),
        (b"PAR1 and no more", "parquet", "pyarrow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(warm: Service, content: bytes, extension: str, cause: str) -> None:
    assert cause in refusal(warm, Case(content, extension=extension))


@pytest.mark.unsanitized
def test_such_a_file_leaves_its_name_to_a_csv_and_may_hold_no_table(warm: Service) -> None:
    inputs = {"t.csv": TWO, "t.parquet": parquet({"n": [1]}), "t.zip": zipped({"a.png": "x"})}
    listed = [{"name": name} for name in inputs]
    assert_outcome(check(warm, inputs, {}, inputs=listed, queries=same_table(PAIRS)), "ok")

    rivals = {"t.parquet": inputs["t.parquet"], "t.csv.gz": gzip.compress(TWO.encode())}
    assert_outcome(check(warm, rivals, {}, queries=same_table(PAIRS)), "input_error", "same name")


LAYOUTS = {
    "stacked": [*PAIRS, [], *STAFF],
    "titled": [["Sales"], *PAIRS, ["Total", 35], [], ["Staff"], [], *STAFF],
    "with-no-gap": [*PAIRS, ["Staff"], *STAFF],
    "side-by-side": [
        [*a, None, *b] for a, b in zip([*PAIRS, [None] * 2], [*STAFF, ["Cy", "IT", 7]], strict=True)
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_several_tables_on_a_sheet(warm: Service, name: str) -> None:
    staff = [*STAFF, ["Cy", "IT", 7]] if name == "side-by-side" else STAFF
    book = workbook({"S": LAYOUTS[name]})
    assert_tables(warm, {"t.xlsx": book}, {"t.S.1": PAIRS, "t.S.2": staff})
    assert_tables(warm, {"t.csv": delimited(LAYOUTS[name])}, {"t.1": PAIRS, "t.2": staff})
    assert "several tables" in refusal(warm, Case(book, extension="xlsx"))
    assert_read(warm, Case(book, staff, "xlsx", {"sheet": "S.2"}))

    # Only one of them has the columns that are read.
    assert_read(warm, Case(book, PAIRS, "xlsx"))
    assert_read(warm, Case(book, staff, "xlsx"))


def test_tables_with_one_header_are_joined_only_when_told(warm: Service) -> None:
    text = TWO + "\n" + TWO
    assert "skip_lines" in refusal(warm, Case(text))
    assert_read(warm, Case(text, [*PAIRS, *PAIRS[1:]], settings={"skip_lines": [5]}))


def test_an_object_of_many_lists(warm: Service) -> None:
    lists = {f"k{i}": [{"n": i, "of": j} for j in range(20)] for i in range(2000)}
    tables = {"t.k1999": [["n"], *[[1999]] * 20]}
    assert_tables(warm, {"t.json": json.dumps(lists, indent=1)}, tables)


def test_many_columns_of_one_name(warm: Service) -> None:
    text = delimited([["n"] * 2000, range(2000)])
    assert_read(warm, Case(text, [["n", "n_2", "n_2000"], [0, 1, 1999]]))
