"""The console, as a user meets it in a browser."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import Browser, Route, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from events import hold
from fake_model import (
    EXAMPLE,
    FORGETFUL,
    PROPOSAL,
    RIGHT,
    SILENCE,
    WORDING,
    TaskService,
    fenced,
    open_task_service,
    proposal,
    ruling,
    tool_call,
)
from harness import Cloche, Service
from test_keys import make_key
from test_upgrade import CASES, load_third_schema
from tool_caller import converse

pytestmark = pytest.mark.unsanitized

ALL_ORDERS = "SELECT product, count(*), sum(amount) FROM input.orders GROUP BY product"


@pytest.fixture
def task_service(tmp_path: Path) -> Iterator[TaskService]:
    with open_task_service(tmp_path / "state") as opened:
        yield opened


def start_example(console: Console, title: str) -> None:
    console.page.get_by_role("button", name=title).click()


@pytest.mark.smoke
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
    rows = ["Outputearphones3400.00", "Expectedearphones2200.00"]
    expect(console.region("Checks").locator("tbody tr")).to_have_text(rows)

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
        ("a.echarts.json", '{"series": [{"type": "wordCloud"}]}', "no series"),
        ("a.echarts.json", '{"series": {"type": "map", "map": "china"}}', "needs a map"),
        ("a.html", "<div id=chart></div>", "it shows nothing"),
        ("a.mmd", "no such diagram", "No diagram type"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(
    console: Console, name: str, text: str, complaint: str
) -> None:
    console.run(f"open('output/{name}', 'w').write({text!r})")
    expect(console.page.get_by_role("alert")).to_contain_text(complaint)


def test_charts_keep_what_their_specifications_say(console: Console, warm: Service) -> None:
    echarts = {
        "dataset": {"source": [{"link": "home", "tooltip": 37}]},
        "series": {"type": "pie", "encode": {"itemName": "link", "value": "tooltip"}},
    }
    layers = {
        "data": {"values": [{"a": "x"}]},
        "layer": [{"mark": "bar", "encoding": {"x": {"field": "a"}}}],
    }
    files = {"a.echarts.json": json.dumps(echarts), "a.vl.json": json.dumps(layers)}
    console.show(warm, {**files, "a.mmd": "graph LR\nA{amount > 100} -->|n < 3| B[<b>big</b>]"})

    pie = console.frame("a.echarts.json").get_by_role("img")
    expect(pie).to_have_attribute("aria-label", re.compile("home.*37"))
    expect(console.frame("a.vl.json").locator("svg")).to_have_attribute(
        "width", re.compile(r"^5\d\d")
    )
    for label in ("amount > 100", "n < 3", "big"):
        expect(console.frame("a.mmd").get_by_text(label, exact=True)).to_be_visible()


def test_a_chart_follows_the_theme_unless_it_has_colours(console: Console, warm: Service) -> None:
    console.show(warm, {"a.mmd": "graph LR\nOne", "b.mmd": "graph LR\nOne\nstyle One fill:#eef"})
    for name in ("a.mmd", "b.mmd"):
        expect(console.frame(name).locator("p")).to_have_css("color", "rgb(51, 51, 51)")
    console.button("Dark theme").click()
    expect(console.frame("a.mmd").locator("p")).to_have_css("color", "rgb(204, 204, 204)")
    expect(console.frame("b.mmd").locator("p")).to_have_css("color", "rgb(51, 51, 51)")


def test_charts_that_arrive_in_a_hidden_view_are_drawn_on_return(console: Console) -> None:
    held: list[Route] = []
    console.page.route("**/v1/runs", lambda route: held.append(route))
    with console.page.expect_request("**/v1/runs"):
        start_example(console, "Interactive charts")
    console.link("Host").click()
    expect(console.region("This service")).to_be_visible()
    held[0].continue_()
    for title in ("flow.mmd", "orders.echarts.json", "products.vl.json"):
        expect(console.page.get_by_title(title).content_frame.locator("#stage")).to_be_attached()

    console.link("Run").click()
    wide = re.compile(r"^\d{3}")
    expect(console.frame("flow.mmd").locator("svg")).to_have_css("max-width", wide)
    expect(console.frame("orders.echarts.json").locator("canvas")).to_have_css("width", wide)
    expect(console.frame("products.vl.json").locator("svg")).to_have_css("width", wide)


def test_no_part_of_a_file_or_of_the_output_is_out_of_reach(console: Console) -> None:
    made = json.dumps({"total": 250, "rows": [{"note": "long " * 20 + "end"}]})
    console.run(f"open('output/a.json', 'w').write({made!r}); exit('\\x1b[31mred\\x1b[0m')")
    expect(console.region("Output")).to_have_text("OutputStandard errorred")
    cell = console.region("a.json").get_by_role("cell")
    expect(cell).to_have_attribute("title", re.compile("^long long"))
    console.page.get_by_text("As text").click()
    expect(console.page.locator(".file pre")).to_have_text(made)


@pytest.mark.waits
def test_what_failed_to_load_is_told_or_asked_for_again(console: Console) -> None:
    for path in ("**/console/markup.html", "**/v1/environments"):
        console.page.route(path, lambda route: route.abort())
    with console.page.expect_event("requestfailed"):
        console.page.reload()
    console.run("open('output/a.html', 'w').write('<p>hello')")
    expect(console.page.get_by_role("alert")).to_contain_text("its frame did not load")

    console.page.unroute("**/v1/environments")
    with console.page.expect_response("**/v1/environments"):
        console.field("Environment").click()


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
    for key in ("Escape", "Tab", "Tab", "Enter"):
        console.page.keyboard.press(key)
    expect(console.verdict()).to_contain_text("Cancelled")
    expect(console.button("Run")).to_be_focused()
    expect(console.page.get_by_role("status")).to_have_text("Ended: Cancelled")


def test_live_output_keeps_its_end_and_can_be_read_back(console: Console) -> None:
    console.field("Time limit, s").fill("600")
    console.run(
        "import itertools, time\nprint('\\x1b[1mflood\\x1b[0m\\n' * 100_000)\n"
        "for i in itertools.count(): print(f'tick {i}', flush=True); time.sleep(0.1)"
    )
    live = console.page.locator(".live")
    expect(live).to_contain_text("flood\nflood\n\ntick 0")
    assert live.evaluate("e => e.scrollTop > 0 && e.textContent.length < 500_000")

    seen = live.evaluate("e => (e.scrollTop = 0, e.textContent.match(/\\d+/g).at(-1))")
    expect(live).to_contain_text(f"tick {int(seen) + 2}")
    assert live.evaluate("e => e.scrollTop") == 0


def test_a_folder_and_a_failed_or_slow_upload_are_told(console: Console, tmp_path: Path) -> None:
    page, alerts = console.page, console.page.get_by_role("alert")
    debugger = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    expect(console.button("Run")).to_be_visible()
    for step in ("dragEnter", "dragOver", "drop"):
        debugger.send("Input.dispatchDragEvent", {"type": step, "x": 5, "y": 5, "data": data})
    expect(alerts).to_contain_text("It is a folder")
    console.button(f"Remove {tmp_path.name}").click()

    page.route("**/v1/files?name=a.csv", lambda route: route.abort(), times=1)
    console.drop("a.csv", "a\n1\n")
    console.button("Run").click()
    expect(alerts.last).to_have_text("a.csv: The service can't be reached.")
    console.button("Try again").click()
    expect(console.region("a.csv")).to_be_visible()

    held: list[Route] = []
    page.route("**/v1/files?name=slow.csv", lambda route: held.append(route))
    console.drop("slow.csv", "a\n")
    console.button("Run").click()
    console.button("Cancel").click()
    expect(alerts).to_have_text("It was cancelled before it started.")
    console.button("Run").click()
    console.button("Remove slow.csv").click()
    expect(alerts).to_have_text("slow.csv: It was removed before it was uploaded.")


def test_a_task_is_followed_and_its_runs_are_in_the_history(
    browser: Browser, task_service: TaskService
) -> None:
    task_service.service.run("'another run'")
    task_service.model.script(PROPOSAL, FORGETFUL, ruling("code"), RIGHT, WORDING)
    with open_console(browser, task_service.service) as console:
        console.link("Ask").click()
        console.field("Question").fill("What is the revenue of paid orders?")
        console.drop("orders.csv", (EXAMPLE / "orders.csv").read_text())
        console.button("Ask").click()
        console.page.get_by_text("How it was worked out").click()

        for place in ("in its conversation", "on its own page"):
            if place == "on its own page":
                console.link("Link to this task").click()
                expect(console.page.get_by_role("heading", name="Task")).to_be_visible()
            expect(console.verdict()).to_contain_text(f"model's own checks{WORDING}")
            first, second = (
                console.page.get_by_role("listitem", name=f"Round {n}") for n in (1, 2)
            )
            expect(first).to_contain_text(re.compile(r"Check failed.*earphones3400.00"))
            expect(second.locator("ins", has_text='== "paid"')).to_have_count(1)
            second.get_by_text("What the model was sent").click()
            assert second.locator(".prose").last.inner_text() == task_service.model.calls[3].last

        console.link("Its runs in the history").click()
        expect(console.region("Runs").locator(".badge")).to_have_text(["OK", "Check failed"])

        task_service.model.script(SILENCE)
        console.link("Ask").click()
        console.field("Question").fill("And of the refunds?")
        console.button("Ask").click()
        expect(console.region("Conversation")).to_contain_text("The model is writing")
        console.button("Cancel").click()
        expect(console.verdict()).to_contain_text(["Delivered", "Cancelled"])


def test_a_task_looks_arbitrates_and_shows_its_evidence(
    browser: Browser, task_service: TaskService
) -> None:
    task_service.model.script(
        tool_call("column", file="orders.csv", column="status"),
        proposal(expected=ALL_ORDERS),
        RIGHT.replace("\n```", "\nprint('luck', 77)\n```"),
        ruling("check"),
        PROPOSAL,
        "{{A1}} had a revenue of {{C1}}.\nThe luck is 77.",
    )
    with open_console(browser, task_service.service) as console:
        page = console.page
        console.link("Ask").click()
        console.field("Question").fill("What is the revenue of paid orders?")
        console.drop("orders.csv", (EXAMPLE / "orders.csv").read_text() + "Total,,450.00,\n")
        console.drop("spare.txt", "Unused.")
        console.button("Ask").click()
        page.get_by_text("2 rounds, 1 look").click()
        task = task_service.record(page.url.rpartition("/")[2])

        for place in ("in its conversation", "on its own page"):
            if place == "on its own page":
                console.link("Link to this task").click()
                expect(console.link("Its conversation")).to_be_visible()
            steps = ["Checks", "Round 1", "Code or check?", "Checks", "Round 2", "Wording"]
            expect(page.locator(".timeline:visible > li > .line h2")).to_have_text(steps)
            expect(console.verdict()).to_contain_text("DeliveredNot verified")
            assert console.verdict().locator(".answer").inner_text() == task["answer"]
            expect(console.region("Figures").locator("tbody tr")).to_have_text(
                ["200.00Checkedsummary.csv, row 1, revenue", "77UncheckedNot from a cell"]
            )
            expect(console.region("Assumed or not read")).to_contain_text(
                re.compile("Assumed in .*orders.csv.*opened spare.txt")
            )
            look = page.locator(".timeline details:visible", has_text="column: orders.csv, status")
            look.locator("summary").click()
            expect(look.locator("pre").last).to_have_text(task["looks"][0]["result"])


def test_a_task_of_the_released_version_is_shown(browser: Browser, cloche: Cloche) -> None:
    load_third_schema(cloche)
    earlier = json.loads((CASES / "third-schema" / "answers.json").read_text())
    path, task = next(item for item in earlier["records"].items() if "/tasks/" in item[0])
    headers = {"X-API-Key": earlier["key"]}
    with (
        cloche.serve("--cold") as service,
        open_console(browser, service, extra_http_headers=headers) as console,
    ):
        console.go(path.removeprefix("/v1"))
        expect(console.verdict()).to_contain_text(task["answer"])
        expect(console.link("Record")).to_have_count(len(task["rounds"]))


def test_a_task_that_is_not_delivered_says_what_next(
    browser: Browser, task_service: TaskService
) -> None:
    unclear = fenced("import sys; print('DATA_ERROR: which?', file=sys.stderr); sys.exit(2)")
    with open_console(browser, task_service.service) as console:
        console.link("Ask").click()
        console.button("Fill in an example").click()
        thread = console.region("Conversation")
        for lines, words in [([FORGETFUL] * 3, "Gave up.*Reword"), ([unclear], "Needs.*Reply in")]:
            task_service.model.script(*lines)
            console.button("Ask").click()
            expect(thread).to_contain_text(re.compile(words, re.DOTALL))
            console.button("Use its checks again").click()
            console.field("Question").fill("Try once more.")

        task_service.model.script(FORGETFUL, SILENCE)
        console.button("Ask").click()
        expect(thread).to_contain_text("Round 2")
        task_id = task_service.service.request("GET", "/v1/runs").json()["runs"][0]["task_id"]
        console.go(f"/tasks/{task_id}")
        expect(console.verdict()).to_have_text("Running")
        task_service.service.request("POST", f"/v1/tasks/{task_id}/cancel", {})
        expect(console.verdict()).to_contain_text("Cancelled")


def test_run_again_is_faithful_or_not_offered(browser: Browser, cloche: Cloche) -> None:
    cloche.env = {**cloche.env, "TOKEN": "a-long-secret"}
    with cloche.serve("--pass-env", "TOKEN") as service, open_console(browser, service) as console:
        (cloche.state.parent / "data").mkdir()
        (cloche.state.parent / "data" / "a.txt").touch()
        flags = ("--json", "--layout", "flat", "--input", "data/a.txt", "-c", "open('data/a.txt')")
        for result, obstacle in [
            (json.loads(cloche.call("run", *flags).stdout), "An input had a second path"),
            (service.run("print('a-long-secret')"), "[redacted] in the record"),
            (service.run("", stdin="李" * 400_000), "Only the first MiB"),
        ]:
            console.go(f"/runs/{result['run_id']}")
            expect(console.page.get_by_text(obstacle)).to_be_visible()
            expect(console.button("Run again")).to_be_disabled()

        result = service.run("printf 'a\r\n' | wc -c", language="shell")
        console.go(f"/runs/{result['run_id']}")
        console.button("Run again").click()
        expect(console.link("Link to this run")).to_be_visible()
        expect(console.region("Output").locator("pre")).to_have_text("3")


def test_a_record_shows_its_tool_calls(console: Console, warm: Service) -> None:
    result = converse(warm, "import tools; tools.get_price('tea'); tools.get_price('gin')")
    console.go(f"/runs/{result['run_id']}")
    expect(console.button("Run again")).to_be_disabled()
    console.page.get_by_text("Tool calls (2)").click()
    for line in ('get_price({"item":"tea"}) ok 3', '"gin"}) error "no gin today"'):
        expect(console.page.get_by_text(line)).to_be_visible()


def test_an_interrupted_run_says_what_next(browser: Browser, cloche: Cloche) -> None:
    with cloche.serve() as service, hold(service) as running:
        service.process.kill()
        service.process.wait()
    with cloche.serve() as service, open_console(browser, service) as console:
        console.go(f"/runs/{running.run_id}")
        expect(console.verdict()).to_contain_text(re.compile("Interrupted.*Run it again"))


def test_the_history_has_filters_pages_events_and_run_again(
    browser: Browser, task_service: TaskService
) -> None:
    service = task_service.service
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

        console.link("History").click()
        rows = console.region("Runs").locator("tbody tr")
        expect(rows).to_have_count(25)
        console.link("Older").click()
        expect(rows).to_have_count(3)
        expect(rows.last).to_contain_text("Denied⚠ 1 security event")

        console.field("Search").fill("李 &")
        console.field("Outcome").select_option("denied")
        console.button("Filter").click()
        expect(console.page.get_by_text("Nothing matches")).to_be_visible()
        service.run("echo > input/a.txt", language="shell", inputs=inputs, user="李 &")
        console.button("Filter").click()
        expect(rows).to_have_count(1)
        console.field("Outcome").select_option("ok")
        console.button("Filter").click()
        rows.filter(has_text="cat input").get_by_role("link").click()
        expect(console.page).to_have_url(f"{service.url}/#/runs/{wanted['run_id']}")

        console.button("Run again").click()
        expect(console.link("Link to this run")).to_be_visible()
        expect(console.region("Output")).to_contain_text("kept+\nin")
        assert len(service.request("GET", "/v1/runs").json()["runs"]) == 30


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
        console.region("Runs").locator("tr", has_text="Running").get_by_role("link").first.click()
        expect(console.verdict()).to_have_text("Running")
    expect(console.verdict()).to_contain_text("Cancelled")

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
        expect(console.page.get_by_text("Its code and output are no longer kept.")).to_be_visible()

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
