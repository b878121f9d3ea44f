"""Checks are written in a form, which keeps to their JSON."""

from __future__ import annotations

import io
import json
import re
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import Browser, Locator, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from fake_model import EXAMPLE, open_task_service

pytestmark = pytest.mark.unsanitized


def open_checks(console: Console) -> None:
    console.page.locator("summary:visible", has_text="Checks").click()


def group(console: Console, name: str) -> Locator:
    return console.page.get_by_role("group", name=name, exact=True)


def sent_checks(console: Console) -> object:
    with console.page.expect_request("**/v1/runs") as request:
        console.button("Run").click()
    return request.value.post_data_json["expect"]


def preview(console: Console, sql: str) -> Locator:
    console.field("Expected rows, from the inputs").fill(sql)
    console.button("Preview the expected rows").click()
    return console.page.locator(".preview")


def test_a_check_that_is_written_in_the_form_catches_450(console: Console) -> None:
    keyboard, rows = console.page.keyboard, console.region("Expected rows").locator("tbody tr")
    console.drop("orders.csv", (EXAMPLE / "orders.csv").read_text())
    console.type_into("Code", (EXAMPLE / "forgetful.py").read_text())
    open_checks(console)
    console.button("Check an input").click()
    group(console, "Input 1").get_by_label("Has no blanks in").fill("amount")
    console.button("Require an output").click()
    keyboard.insert_text("summary.csv")
    group(console, "Output 1").get_by_label("Has the columns").fill("product, revenue")

    console.button("Compare rows").click()
    keyboard.insert_text("SELECT product, sum(")
    console.button("amount").click()
    keyboard.insert_text(") FROM")
    console.button("input.orders").click()
    keyboard.insert_text(" WHERE status = 'paid' GROUP BY product;")
    console.button("Preview the expected rows").click()
    expect(rows.filter(has_text="earphones")).to_have_text(re.compile(r"earphones200(\.00)?$"))

    open_checks(console)
    console.button("Run").click()
    expect(console.field("Actual rows, from the outputs")).to_be_focused()
    keyboard.insert_text("SELECT product, revenue FROM")
    console.button("output.summary").click()
    assert sent_checks(console) == {
        "inputs": [{"name": "orders.csv", "not_empty": ["amount"]}],
        "artifacts": [{"name": "summary.csv", "columns": ["product", "revenue"]}],
        "queries": [
            {
                "expected": "SELECT product, sum(amount) FROM input.orders"
                " WHERE status = 'paid' GROUP BY product;",
                "actual": "SELECT product, revenue FROM output.summary",
            }
        ],
    }
    expect(console.verdict()).to_contain_text("Check failed")

    expect(rows).to_have_count(2)
    console.drop("orders.csv", "product,amount,status\n")
    expect(rows).to_have_count(0)


def test_a_preview_tells_what_the_check_would(console: Console) -> None:
    console.drop("a.csv", "id,n\n" + "".join(f"{i},{i or ''}\n" for i in range(12)))
    open_checks(console)
    console.button("Compare rows").click()
    for sql, words in {
        "SELECT id FROM a -- all": "10 of 12 rows",
        "SELECT id FROM input.a WHERE id > 99": "It gives no rows",
        "SELECT m FROM input.a": "no such column: m",
        "SELECT FROM": "does not parse",
        "SELECT sum(n) FROM input.a": "skip_blanks",
    }.items():
        expect(preview(console, sql)).to_contain_text(words)
    console.page.get_by_label("Leave blanks out of sums").check()
    expect(preview(console, "SELECT sum(n) FROM input.a").get_by_role("cell")).to_have_text("66")


def test_the_names_at_hand_are_those_that_sql_knows(console: Console) -> None:
    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("May 1")):
        sheet.append(["Order", 'say "hi"']), sheet.append([sheet.title, 2])
    book.save(content)
    given = {"name": "by.region.xlsx", "mimeType": "a/b", "buffer": content.getvalue()}
    console.page.locator("input[type=file]").set_input_files(given)
    open_checks(console)
    console.button("Compare rows").click()

    names = console.page.locator(".table-names p", has_text="May 1").get_by_role("button")
    expect(names).to_have_count(3)
    table, *columns = names.all_text_contents()
    shown = preview(console, f"SELECT {', '.join(columns)} FROM {table}")
    expect(shown.get_by_role("cell")).to_have_text(["May 1", "2"])


def test_the_form_loses_nothing_of_the_json(console: Console) -> None:
    entry = {"name": "a.csv", "columns": ["net, EUR", ' "x"'], "rename": {"a": "b"}, "sheet": None}
    query = {"actual": "SELECT 1", "expected": "SELECT 1", "tolerance": "0.10"}
    rest = {"stdout": {"contains": ["two\nlines"]}, "verifier": {"code": "pass"}}
    open_checks(console)
    for broken in ('{"inputs": [', '{"inputs": [1]}'):
        console.type_into("Checks, as JSON", broken)
        expect(console.page.get_by_text("The form returns once")).to_be_visible()
    checks = {"inputs": [{"name": "gone.csv"}, entry], "queries": [query], **rest}
    console.type_into("Checks, as JSON", json.dumps(checks))
    others = console.page.locator(".check-form .note code")
    expect(others).to_have_text(["rename, sheet", "tolerance", "contains", "verifier"])

    console.button("Remove input 1").click()
    console.field("Has the columns").press("End")
    console.page.keyboard.type(", more\n")
    console.field("What it shows").fill("one")
    assert sent_checks(console) == {
        "inputs": [{**entry, "columns": [*entry["columns"], "more"]}],
        "queries": [{**query, "name": "one"}],
        **rest,
    }


def test_the_checks_of_an_example_do_not_linger_unseen(console: Console) -> None:
    console.field("Example").select_option(label="The 450.00 mistake")
    console.type_into("Code", "print('my own')")
    reminder = console.page.get_by_text("Checks in force: orders.csv, summary.csv, 1 query.")
    expect(reminder).to_be_in_viewport()

    console.button("Remove the checks").click()
    console.button("Undo").click()
    expect(reminder).to_be_visible()
    console.button("Remove the checks").click()
    assert sent_checks(console) is None
    expect(console.verdict()).to_contain_text("OK")


def test_ask_has_the_form_and_sets_a_question_aside(browser: Browser, tmp_path: Path) -> None:
    with (
        open_task_service(tmp_path / "state") as tasks,
        open_console(browser, tasks.service) as console,
    ):
        console.link("Ask").click()
        console.field("Question").fill("My own")
        console.button("Fill in an example").click()
        console.button("Show the checks").click()
        expect(console.button("input.orders")).to_be_visible()
        console.button("Preview the expected rows").click()
        expect(console.region("Expected rows")).to_contain_text("earphones2200")

        console.button("Bring back").click()
        expect(console.field("Question")).to_have_value("My own")
        expect(console.page.locator(".reminder")).to_have_count(0)
