"""The console, as a user meets it in a browser."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import Browser, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from events import hold
from harness import Cloche, Service
from model import EXAMPLE, FORGETFUL, PROPOSAL, RIGHT, SILENCE, WORDING, Desk, open_desk
from test_keys import make_key


@pytest.fixture
def desk(tmp_path: Path) -> Iterator[Desk]:
    with open_desk(tmp_path / "state") as opened:
        yield opened


def start_example(console: Console, title: str) -> None:
    console.page.get_by_role("button", name=title).click()


def test_450_fails_250_passes_and_its_file_is_downloaded(console: Console) -> None:
    with console.page.expect_file_chooser() as chooser:
        console.button("Choose files").click()
    chooser.value.set_files(EXAMPLE / "orders.csv")
    expect(console.region("orders.csv").get_by_role("row")).to_have_count(5)
    console.page.get_by_text("Checks").click()
    console.type_into("Checks, as JSON", (EXAMPLE / "expect.json").read_text())

    console.run((EXAMPLE / "forgetful.py").read_text())
    expect(console.verdict()).to_contain_text(re.compile("Check failed.*Repair the code"))
    expect(console.region("Output")).to_contain_text("450.00")
    rows = ["(earphones, 3, 400.00)", "(earphones, 2, 200.00)"]
    expect(console.region("Checks").locator("code")).to_have_text(rows)

    console.run((EXAMPLE / "summary.py").read_text())
    expect(console.verdict()).to_contain_text(re.compile("OK.*Verified by your checks.*Deliver"))
    expect(console.region("Output")).to_contain_text("250.00")
    expect(console.region("summary.csv")).to_contain_text("earphones2200.00")
    expect(console.region("Use against limits")).to_contain_text("of 1 GiB")
    with console.page.expect_download() as download:
        console.button("Download summary.csv").click()
    assert download.value.suggested_filename == "summary.csv"
    assert download.value.path().read_bytes() == (EXAMPLE / "expected.csv").read_bytes()
    assert all(url.startswith(console.url) for url in console.requests)


def test_each_kind_of_chart_is_drawn_and_interactive(console: Console) -> None:
    start_example(console, "Interactive charts")

    diagram = console.frame("flow.mmd")
    expect(node := diagram.locator("svg").get_by_text("refunded")).to_be_visible()
    width = node.bounding_box()["width"]
    diagram.get_by_role("button", name="Zoom in").click()
    assert node.bounding_box()["width"] == pytest.approx(1.25 * width, rel=0.05)

    pie = console.frame("orders.echarts.json")
    expect(pie.get_by_role("img")).to_have_attribute("aria-label", re.compile("A104 is 200"))
    size = pie.locator("canvas").bounding_box()
    pie.locator("canvas").hover(position={"x": size["width"] / 2 + 85, "y": size["height"] / 2})
    expect(pie.locator("#stage > div")).to_have_css("cursor", "pointer")

    bars = console.frame("products.vl.json")
    expect(bars.locator(".mark-rect path")).to_have_count(3)
    bars.get_by_label(re.compile("product: keyboard")).hover()
    expect(bars.locator("#vg-tooltip-element")).to_contain_text("50")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.echarts.json", "{", "JSON"),
        ("a.vl.json", '{"mark": "bar", "data": {"url": "a.csv"}}', "its data is at a URL"),
        ("a.mmd", "no such diagram", "No diagram type"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(
    console: Console, name: str, text: str, complaint: str
) -> None:
    console.run(f"open('output/{name}', 'w').write({text!r})")
    expect(console.page.get_by_role("alert")).to_contain_text(complaint)


def test_a_figure_a_workbook_and_plain_files_are_shown(console: Console) -> None:
    start_example(console, "A matplotlib figure")
    expect(console.page.get_by_alt_text("figure-1.png")).to_be_visible()

    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("Costs")):
        sheet.append(["item", "price"]), sheet.append([f"{sheet.title} item", 2.5])
    book.save(content)
    given = {"name": "a.xlsx", "mimeType": "a/b", "buffer": content.getvalue()}
    console.page.locator("input[type=file]").set_input_files(given)
    expect(console.region("a.xlsx")).to_contain_text(["Sheet item2.5", "Costs item2.5"])

    console.run("open('output/a.json', 'w').write('{'); open('output/.hidden', 'w')")
    expect(console.region("Result").locator("pre")).to_have_text("{")
    expect(console.region("Result")).to_contain_text(".hidden was rejected")


def test_output_is_live_and_a_run_is_cancelled_by_keyboard(console: Console) -> None:
    console.type_into("Code", "import time; print('so far', flush=True); time.sleep(600)")
    console.page.keyboard.press("Control+Enter")
    expect(console.region("Result")).to_have_text("Running…so far")

    console.link("Host").click()
    console.link("Run").click()
    console.field("Code").focus()
    for key in ("Tab", "Tab", "Enter"):
        console.page.keyboard.press(key)
    expect(console.verdict()).to_contain_text("Cancelled")
    expect(console.button("Run")).to_be_focused()


def test_a_task_is_followed_and_its_runs_are_in_the_history(browser: Browser, desk: Desk) -> None:
    desk.service.run("'another run'")
    desk.model.script(PROPOSAL, FORGETFUL, RIGHT, WORDING)
    with open_console(browser, desk.service) as console:
        console.link("Ask").click()
        console.field("Question").fill("What is the revenue of paid orders?")
        console.drop("orders.csv", (EXAMPLE / "orders.csv").read_text())
        console.button("Ask").click()

        for _ in ("as it happens", "from its record"):
            expect(console.verdict()).to_contain_text(f"model's own checks{WORDING}")
            first, second = (
                console.page.get_by_role("listitem", name=f"Round {n}") for n in (1, 2)
            )
            expect(first).to_contain_text(re.compile(r"Check failed.*\(earphones, 3, 400.00\)"))
            expect(second.locator("ins", has_text='== "paid"')).to_have_count(1)
            second.get_by_text("What the model was sent").click()
            assert second.locator(".prose").last.inner_text() == desk.model.calls[2].last
            console.link("Link to this task").click()
            expect(console.page.get_by_role("heading", name="Task")).to_be_visible()

        console.link("Its runs in the history").click()
        expect(console.region("Runs").locator(".badge")).to_have_text(["OK", "Check failed"])

        desk.model.script(SILENCE)
        console.link("Ask").click()
        console.page.get_by_label("Follow up on the last answer").check()
        console.button("Ask").click()
        expect(console.region("Rounds")).to_contain_text("The model is writing")
        console.button("Cancel").click()
        expect(console.verdict()).to_contain_text("Cancelled")


def test_the_history_has_filters_pages_events_and_run_again(browser: Browser, desk: Desk) -> None:
    service = desk.service
    with open_console(browser, service) as console:
        console.link("History").click()
        expect(console.page.get_by_text("No runs yet")).to_be_visible()

        inputs = [{"name": "a.txt", "text": "kept"}]
        service.run("echo > input/a.txt", language="shell", inputs=inputs)
        code = "cat input/a.txt; echo $1; cat"
        wanted = service.run(
            code, language="bash", inputs=inputs, args=["+"], stdin="in", user="李 &"
        )
        for i in range(26):
            service.run(f"echo {i}", language="shell")

        console.page.reload()
        rows = console.region("Runs").locator("tbody tr")
        expect(rows).to_have_count(25)
        console.link("Older").click()
        expect(rows).to_have_count(3)
        expect(rows.last).to_contain_text("Denied⚠ 1 security event")

        console.field("User").fill("李 &")
        console.field("Outcome").select_option("denied")
        console.button("Filter").click()
        expect(console.page.get_by_text("No run matches")).to_be_visible()
        console.field("Outcome").select_option("ok")
        console.button("Filter").click()
        rows.get_by_role("link").click()
        expect(console.page).to_have_url(f"{service.url}/#/runs/{wanted['run_id']}")

        console.button("Run again").click()
        expect(console.link("Link to this run")).to_be_visible()
        expect(console.region("Output")).to_contain_text("kept+\nin")
        assert len(service.request("GET", "/v1/runs").json()["runs"]) == 29


def test_every_kind_of_record_opens(console: Console, warm: Service) -> None:
    with warm.session() as session:
        step = session.ok("import pandas; pandas.DataFrame({'price': [7]})")
    console.go(f"/runs/{step['run_id']}")
    expect(console.frame("Display 1").get_by_role("cell", name="7")).to_be_visible()
    expect(console.button("Run again")).to_be_disabled()

    with hold(warm) as running:
        console.go(f"/runs/{running.run_id}")
        expect(console.verdict()).to_have_text("Running")
        console.go("/runs")
        expect(console.region("Runs").get_by_text("Running").first).to_be_visible()

    console.go(f"/runs/{'0' * 32}")
    expect(console.page.get_by_role("alert")).to_contain_text("no run with this id")


def test_the_host_is_described(console: Console, warm: Service) -> None:
    console.link("Host").click()
    layers = console.region("What is enforced").get_by_role("listitem")
    has_cgroups = warm.run("")["isolation"]["memory"] != "watchdog"
    expect(layers.filter(has_text="Cgroups").get_by_role("img")).to_have_text("!✓"[has_cgroups])
    expect(console.region("Limits").last).to_contain_text("Memory1 GiB8 GiB")
    expect(console.region("Environments")).to_contain_text(f"pytest{pytest.__version__}")

    console.link("Ask").click()
    expect(console.page.get_by_text("This service has no model")).to_be_visible()


def test_a_key_is_asked_for_and_can_be_forgotten(browser: Browser, cloche: Cloche) -> None:
    key = make_key(cloche, "acme", "--run-only")
    with cloche.serve() as service, open_console(browser, service) as console:
        for attempt in ("wrong", key):
            expect(console.page.get_by_role("dialog").get_by_role("alert")).to_have_count(
                int(attempt == key)
            )
            console.field("API key").fill(attempt)
            console.page.keyboard.press("Enter")
        console.button("Run").click()
        expect(console.region("Output")).to_contain_text("42")
        console.link("History").click()
        expect(console.page.get_by_role("alert")).to_contain_text("this key is run-only")

        console.button("Forget key").click()
        console.button("Not now").click()
        expect(console.page.get_by_role("alert")).to_contain_text("an API key is needed")
    assert not any(key in url for url in console.requests)


def test_failures_are_told(browser: Browser, cloche: Cloche) -> None:
    flags = ("--keep-files", "0", "--keep-content", "0")
    with cloche.serve(*flags) as service, open_console(browser, service) as console:
        alert = console.page.get_by_role("alert")
        console.drop("a.csv", "a\n1\n")
        console.run("print(open('input/a.csv').read())")
        expect(console.region("Output")).to_contain_text("a\n1")
        console.link("Link to this run").click()
        expect(console.page.get_by_text("Its code is no longer kept.")).to_be_visible()

        console.link("Run").click()
        console.page.locator("summary", has_text="Checks").click()
        for text, complaint in {"{": "not JSON", '{"stray": 1}': "stray"}.items():
            console.type_into("Checks, as JSON", text)
            console.button("Run").click()
            expect(alert).to_contain_text(complaint)

        console.type_into("Checks, as JSON", "null")
        console.run("import time; print('so far', flush=True); time.sleep(600)")
        expect(console.region("Result")).to_contain_text("so far")
        service.process.kill()
        service.process.wait()
        expect(alert).to_contain_text("The connection was lost")
        console.link("History").click()
        expect(alert).to_have_text("The service can't be reached.Try again")


def test_the_theme_follows_the_system_until_it_is_chosen(browser: Browser, warm: Service) -> None:
    with open_console(browser, warm, color_scheme="dark") as console:
        body = console.page.locator("body")
        expect(body).to_have_css("background-color", "rgb(17, 22, 21)")
        console.button("Dark theme").click()
        console.page.reload()
        expect(body).to_have_css("background-color", "rgb(246, 247, 245)")


def test_no_view_is_wider_than_a_phone(browser: Browser, warm: Service) -> None:
    with open_console(browser, warm, viewport={"width": 340, "height": 700}) as console:
        start_example(console, "The 450.00 mistake")
        expect(console.verdict()).to_be_in_viewport()
        for link, sign in [
            ("Run", "summary.csv"),
            ("Link to this run", "Set-up"),
            ("History", "Runs"),
            ("Host", "This service"),
        ]:
            console.link(link).click()
            expect(console.region(sign)).to_be_visible()
            assert console.page.evaluate("document.documentElement.scrollWidth") <= 340
