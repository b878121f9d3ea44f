"""The Run view keeps what was typed, and tells what its verdict is about."""

from __future__ import annotations

import re

import pytest
from playwright.sync_api import Browser, Route, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from harness import Cloche, Service
from test_keys import keys, make_key

pytestmark = pytest.mark.unsanitized

CODE = "cat input/a.csv"
UNFINISHED = '{"stdout": {"contains": ["mine"'


def fill_in(console: Console) -> None:
    console.field("Language").select_option("bash")
    console.field("Time limit, s").fill("77")
    console.type_into("Code", CODE)
    console.drop("a.csv", "name\nmine\n")
    expect(console.region("a.csv")).to_be_visible()
    console.page.locator("summary", has_text="Checks").click()
    console.type_into("Checks, as JSON", UNFINISHED)


def expect_filled_in(console: Console) -> None:
    expect(console.field("Code")).to_have_text(CODE)
    expect(console.field("Language")).to_have_value("bash")
    expect(console.field("Time limit, s")).to_have_value("77")
    expect(console.page.locator(".inputs .name")).to_have_text(["a.csv"])
    console.button("Show the checks").click()
    expect(console.field("Checks, as JSON")).to_have_text(UNFINISHED)


def test_a_draft_outlasts_a_reload_and_back(console: Console) -> None:
    fill_in(console)
    console.page.reload()
    expect_filled_in(console)

    console.page.goto(f"{console.url}/health")
    console.page.go_back()
    expect_filled_in(console)
    console.button("Remove the checks").click()
    console.button("Run").click()
    expect(console.region("Output")).to_contain_text("name\nmine")


def test_an_example_or_a_record_sets_a_draft_aside(console: Console, warm: Service) -> None:
    aside = console.page.locator(".reminder", has_text="set aside")
    fill_in(console)
    for example in ("The 450.00 mistake", "Tampering with an input"):
        console.field("Example").select_option(label=example)
    expect(console.field("Code")).to_contain_text("A105")
    expect(aside).to_have_count(1)

    console.type_into("Code", "echo second")
    console.go(f"/runs/{warm.run('print(5)')['run_id']}")
    console.button("Run again").click()
    expect(console.link("Link to this run")).to_be_visible()
    console.page.reload()
    expect(aside.locator("code")).to_have_text(["echo second", CODE])
    console.button("Discard").first.click()
    console.button("Bring back").click()
    expect_filled_in(console)
    expect(aside).to_have_count(0)


def test_a_draft_that_cannot_be_kept_is_not_left_in_silence(console: Console) -> None:
    console.page.evaluate(
        """() => {
            for (let size = 2 ** 23; size >= 1; size /= 2)
                try { sessionStorage.setItem(size, "x".repeat(size)); } catch {}
        }"""
    )
    console.type_into("Code", "# " + "long " * 40)
    with console.page.expect_event("dialog") as asked:
        console.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()


def test_a_verdict_is_stale_while_the_form_differs(console: Console) -> None:
    stale = console.verdict().locator(".stale")
    console.drop("a.csv", "a\n1\n")
    console.run("print(1)")
    expect(console.verdict()).to_contain_text(re.compile("^OK"))

    console.type_into("Code", "print(2)")
    expect(stale).to_have_text("Stale: the code changed after this run.")
    console.type_into("Code", "print(1)")
    expect(stale).to_have_count(0)
    console.drop("a.csv", "a\n2\n")
    expect(stale).to_have_text("Stale: the files changed after this run.")

    held: list[Route] = []
    console.page.route("**/v1/runs", lambda route: held.append(route))
    with console.page.expect_request("**/v1/runs"):
        console.button("Run").click()
    console.field("Time limit, s").fill("9")
    held[0].continue_()
    expect(stale).to_have_text("Stale: the settings changed after this run.")


def test_another_key_clears_the_page(browser: Browser, cloche: Cloche) -> None:
    first, second = make_key(cloche, "acme"), make_key(cloche, "globex")
    with cloche.serve() as service, open_console(browser, service) as console:
        page = console.page

        def give(key: str) -> None:
            console.field("API key").fill(key)
            console.button("Use key").click()

        def expect_cleared() -> None:
            expect(console.field("Code")).to_have_text("print(6 * 7)")
            assert "secret" not in page.content() + page.evaluate("JSON.stringify(sessionStorage)")

        console.button("Not now").click()
        console.type_into("Code", "print('secret')")
        console.button("Run").click()
        give("mistyped")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
        give(first)
        expect(console.link("Link to this run")).to_be_visible()
        expect(console.region("Output")).to_contain_text("secret")

        assert keys(cloche, "revoke", first).returncode == 0
        console.button("Run").click()
        expect(page.get_by_role("dialog")).to_contain_text("Another key clears this page")
        give(second)
        expect_cleared()
        console.link("History").click()
        expect(page.get_by_text("No runs yet")).to_be_visible()

        console.link("Run").click()
        console.type_into("Code", "print('secret')")
        console.button("Forget key").click()
        give(second)
        expect_cleared()


def test_tab_indents_and_escape_leaves_the_editor(console: Console) -> None:
    code, press = console.field("Code"), console.page.keyboard.press
    console.type_into("Code", "pass")
    for key in ("Tab", "Tab", "Shift+Tab"):
        press(key)
    assert code.text_content() == "    pass"

    for onward, neighbour, back in [
        ("Tab", console.button("Run"), "Shift+Tab"),
        ("Shift+Tab", console.field("Example"), "Tab"),
    ]:
        press("Escape")
        expect(code).not_to_be_focused()
        press(onward)
        expect(neighbour).to_be_focused()
        press(back)
        expect(code).to_be_focused()


def test_a_phone_shows_the_output_and_cancel(browser: Browser, warm: Service) -> None:
    with open_console(browser, warm, viewport={"width": 390, "height": 660}) as console:
        for name in ("a.csv", "b.csv", "c.csv"):
            console.drop(name, "n\n" + "1\n" * 9)
        console.field("Time limit, s").fill("600")
        console.run("import time; print('line\\n' * 99, flush=True); time.sleep(600)")
        live = console.page.locator(".live")
        expect(live).to_contain_text("line")
        for place in (console.field("Language"), console.region("c.csv")):
            place.scroll_into_view_if_needed()
            expect(live).to_be_in_viewport(ratio=1)
            expect(console.button("Cancel")).to_be_in_viewport(ratio=1)
        console.button("Cancel").click()
        expect(console.verdict()).to_be_in_viewport()
