"""cloche inspect."""

from __future__ import annotations

import json
import subprocess

import pytest

from harness import Cloche
from table_files import workbook

SALES = (
    "Verkäufe\r\n\r\nNr;Tag;Status;Stück;Betrag\r\n"
    "007;14.03.2025;bezahlt;1;1.234,50 €\r\n012;02.04.2025;bezahlt;;0,50 €\r\nSumme;;;1;1.235,00 €"
).encode("utf-8-sig")
BOOK = workbook({"One": [["a"], [1]], "Two": [["b", "c"], ["x", 2], ["y", 3]]})


def inspect(
    cloche: Cloche, name: str, content: bytes, *flags: str
) -> subprocess.CompletedProcess[str]:
    (cloche.state.parent / name).write_bytes(content)
    return cloche.call("inspect", name, *flags)


@pytest.mark.smoke
def test_it_shows_what_was_found(cloche: Cloche) -> None:
    shown = inspect(cloche, "s.csv", SALES)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert shown.stdout.splitlines()[:9] == [
        's.csv: 2 rows; csv, utf-8-sig, delimiter ";", header on line 3',
        "  Nr (text, id)",
        "  Tag (date, written like 14.03.2025)",
        "  Status (text: bezahlt)",
        "  Stück (integer, 1 blank)",
        "  Betrag (decimal, written like 1.234,50 €)",
        "",
        "  007 | 2025-03-14 | bezahlt | 1 | 1234.50",
        "  012 | 2025-04-02 | bezahlt |  | 0.50",
    ]
    assert "warning: line 6 is a totals row" in shown.stdout


def test_it_gives_the_same_as_json(cloche: Cloche) -> None:
    found = json.loads(inspect(cloche, "s.csv", SALES, "--json").stdout)
    facts = {"encoding": "utf-8-sig", "delimiter": ";", "header_line": 3, "rows": 2}
    assert {key: found[key] for key in facts} == facts
    assert [(c["name"], c["type"], c["missing"]) for c in found["columns"]] == [
        ("Nr", "text", 0),
        ("Tag", "date", 0),
        ("Status", "text", 0),
        ("Stück", "integer", 1),
        ("Betrag", "decimal", 0),
    ]
    assert found["sample"][0] == ["007", "2025-03-14", "bezahlt", "1", "1234.50"]
    assert len(found["warnings"]) == 2
    assert "sheets" not in found


def test_a_workbook_shows_each_sheet_or_the_chosen_one(cloche: Cloche) -> None:
    found = json.loads(inspect(cloche, "b.xlsx", BOOK, "--json").stdout)
    assert [(sheet["name"], sheet["rows"]) for sheet in found["sheets"]] == [("One", 1), ("Two", 2)]

    chosen = inspect(cloche, "b.xlsx", BOOK, "--sheet", "Two").stdout
    assert "sheet Two: 2 rows" in chosen
    assert "One" not in chosen

    absent = inspect(cloche, "b.xlsx", BOOK, "--sheet", "Three")
    assert absent.returncode == 1
    assert "set sheet to one of One, Two" in absent.stderr


def test_flags_settle_what_is_ambiguous(cloche: Cloche) -> None:
    content = b'day,n\n03/04/2025,"1,234"\n'
    unsure = inspect(cloche, "a.csv", content)
    assert unsure.returncode == 0
    assert 'warning: column day: "03/04/2025" on line 2 is ambiguous' in unsure.stdout
    assert 'warning: column n: "1,234" on line 2 is ambiguous' in unsure.stdout

    flags = ("--json", "--date-order", "dmy", "--decimal-mark", ".")
    sure = json.loads(inspect(cloche, "a.csv", content, *flags).stdout)
    assert (sure["sample"], sure["warnings"]) == ([["2025-04-03", "1234"]], [])


def test_a_broken_file_exits_with_1(cloche: Cloche) -> None:
    shown = inspect(cloche, "a.csv", b'a,b\n1,"2\n', "--json")
    assert shown.returncode == 1
    assert "a.csv can't be read: line 2" in shown.stderr
    assert json.loads(shown.stdout)["error"]["code"] == "unreadable"


def test_bad_usage_is_not_a_broken_file(cloche: Cloche) -> None:
    for shown, cause in (
        (cloche.call("inspect"), "one FILE"),
        (cloche.call("inspect", "gone.csv"), "gone.csv"),
        (inspect(cloche, "a.csv", b"a\n1\n", "--encoding", "klingon"), "an encoding such as"),
    ):
        assert shown.returncode == 125
        assert cause in shown.stderr


def test_cells_send_no_escapes_to_the_terminal(cloche: Cloche) -> None:
    shown = inspect(cloche, "a.csv", b"a\x1b[2J,n\n\x1b[31mred,1\n").stdout
    assert "red | 1" in shown
    assert "\x1b" not in shown
