"""Ask, as a conversation."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Locator, expect

from browser import Console, open_console
from browser import browser as browser
from fake_model import (
    EXPECT,
    ORDERS,
    PROPOSAL,
    QUESTION,
    RIGHT,
    SILENCE,
    WORDING,
    Line,
    Raw,
    TaskService,
    fenced,
    open_task_service,
    tool_call,
)
from harness import Json, text_inputs
from test_tasks_conversations import BEFORE_APRIL, DAYS, checks, giving

pytestmark = pytest.mark.unsanitized

ADDS_ALL_FILES = fenced(
    "import csv, glob\n"
    "rows = [row for name in glob.glob('input/*.csv') for row in csv.DictReader(open(name))]\n"
    "print(sum(float(row['amount']) for row in rows))"
)


@pytest.fixture(scope="module")
def task_service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[TaskService]:
    with open_task_service(tmp_path_factory.mktemp("ask") / "state") as opened:
        yield opened


@pytest.fixture
def console(browser: Browser, task_service: TaskService) -> Iterator[Console]:
    with open_console(browser, task_service.service) as opened:
        opened.link("Ask").click()
        yield opened


def questions(console: Console) -> Locator:
    return console.region("Conversation").locator(".question")


def press(console: Console, task_service: TaskService, button: str, *lines: Line) -> Json:
    """Gives the task that the button started, once its end is shown."""
    task_service.model.script(*lines)
    before = console.page.url
    console.button(button).click()
    expect(console.page).not_to_have_url(before)
    task_id = console.page.url.rpartition("/")[2]
    expect(console.page.locator(f"a[href='#/tasks/{task_id}']")).to_be_visible()
    assert len(task_service.model.calls) == len(lines), task_service.record(task_id)["answer"]
    return task_service.record(task_id)


def ask(console: Console, task_service: TaskService, question: str, *lines: Line) -> Json:
    console.field("Question").fill(question)
    return press(console, task_service, "Ask", *lines)


def test_a_follow_up_has_only_what_the_form_shows(
    console: Console, task_service: TaskService
) -> None:
    console.button("Fill in an example").click()
    console.drop("rules.md", "A zebra is no revenue.")
    console.page.get_by_label("A document").last.check()
    console.field("Definitions").fill("A yak is no revenue.")
    console.field("The model may see").select_option("none")
    first = press(console, task_service, "Ask", RIGHT, WORDING)
    assert (first["verified_by"], first["documents"]) == ("caller", ["rules.md"])

    console.button("Remove orders.csv").click()
    console.drop("march.csv", ORDERS)
    console.page.get_by_label("A document").first.uncheck()
    console.field("Definitions").clear()
    console.field("The model may see").select_option("masked")
    task = ask(console, task_service, "And all orders?", "{}", ADDS_ALL_FILES, "")
    expect(console.verdict().last.locator(".answer")).to_contain_text("450.0")
    assert (task["parent_task_id"], task["samples"]) == (first["task_id"], "masked")
    assert task["expect"] is None and not re.search("zebra|yak", task_service.model.sent)

    console.drop("orders.csv", ORDERS)
    console.button("Use its checks again").click()
    assert ask(console, task_service, "Once more?", RIGHT, WORDING)["expect"] == EXPECT


def test_a_reload_back_and_a_link_bring_it_all_back(
    browser: Browser, console: Console, task_service: TaskService
) -> None:
    page, question = console.page, console.field("Question")
    question.fill(QUESTION)
    console.field("Definitions").fill("Refunds\nare out.")
    console.drop("orders.csv", ORDERS)
    expect(console.region("orders.csv")).to_be_visible()
    page.reload()
    press(console, task_service, "Ask", PROPOSAL, RIGHT, WORDING)
    link = page.url
    last = ask(console, task_service, "Again?", PROPOSAL, RIGHT, "It is {{C2}}.")
    expect(question).to_be_empty()

    question.fill("Half a thou")
    console.button("New conversation").click()
    expect(page.get_by_text("No question yet")).to_be_visible()
    question.fill("Something else")
    for step in (page.go_back, page.reload):
        step()
        expect(questions(console)).to_have_text([QUESTION, "Again?"])
        expect(console.verdict()).to_contain_text([WORDING, "It is 50.00"])
        expect(question).to_have_value("Half a thou")
    page.go_forward()
    expect(question).to_have_value("Something else")
    assert press(console, task_service, "Ask", PROPOSAL, RIGHT, WORDING)["parent_task_id"] is None

    with open_console(browser, task_service.service) as other:
        other.page.goto(link)
        expect(questions(other)).to_have_text([QUESTION, "Again?"])
        task = ask(other, task_service, "Still?", PROPOSAL, RIGHT, WORDING)
    assert (task["parent_task_id"], task["context"]) == (last["task_id"], "Refunds\nare out.")
    assert task["inputs"] == last["inputs"]


def test_a_failed_call_keeps_the_thread_and_the_question(
    console: Console, task_service: TaskService
) -> None:
    page, question = console.page, console.field("Question")
    parent = task_service.ask(
        inputs=text_inputs({"a.csv": DAYS}), expect=checks(BEFORE_APRIL), user="ann"
    )
    console.go(f"/ask/{parent['task_id']}")
    expect(console.region("Your reply")).to_be_visible()

    page.route("**/v1/tasks", lambda route: route.abort(), times=1)
    question.fill("Month first")
    console.button("Ask").click()
    expect(page.get_by_role("alert")).to_have_text("The service can't be reached.")

    assert press(console, task_service, "Ask", Raw(400, "Out of order"))["status"] == "stopped"
    expect(console.verdict()).to_contain_text(["Needs input", "Out of order"])
    expect(console.region("Your reply")).to_be_visible()

    task_service.model.script(SILENCE)
    console.button("Ask").click()
    expect(console.region("Conversation")).to_contain_text("The model is writing code")
    page.reload()
    expect(console.verdict()).to_contain_text(["Needs input", "Cancelled"])

    task = press(console, task_service, "Ask", giving(1), "{{A1}}")
    assert (task["parent_task_id"], task["verified_by"]) == (parent["task_id"], "caller")
    expect(questions(console)).to_have_text([QUESTION, "Month first"])


def test_a_figure_says_whether_it_was_checked_and_leads_to_its_cell(
    console: Console, task_service: TaskService
) -> None:
    table = "n,square,cube\\n" + "".join(f"{n},{n * n},{n**3}\\n" for n in range(1, 21))
    query = {"actual": "SELECT n, square FROM output.r", "expected": "SELECT n, n * n FROM input.a"}
    task = task_service.ask(
        fenced(f"open('input/a.csv'); open('output/r.csv', 'w').write('{table}')"),
        "For n {{A12}} the square is {{B12}}.\nFor n {{A11}} the cube is {{C11}}.\n"
        "For n {{A16}} the square is {{B16}}.\nFor n {{A4}} the square is {{B4}}.",
        inputs=text_inputs({"a.csv": "n\n" + "".join(f"{n}\n" for n in range(1, 21))}),
        expect={"queries": [query]},
    )
    console.go(f"/ask/{task['task_id']}")
    source = console.region("The figure's source")

    for figure, row in [("144, checked", "12"), ("1331, unchecked", "11")]:
        console.button(figure).click()
        expect(source.locator("mark")).to_have_text(figure.partition(",")[0])
        expect(source.locator("tr:has(mark) th")).to_have_text(row)
        expect(source.locator("mark")).to_be_in_viewport()
    console.button("Close").click()
    expect(console.button("1331, unchecked")).to_be_focused()

    # The answer has 16 as a label too.
    expect(console.button("16, checked")).to_have_count(0)
    console.button("r.csv, row 4, square").click()
    expect(source.locator("mark")).to_have_text("16")


@pytest.mark.parametrize(
    ("table", "query", "choice", "n", "setting"),
    [
        (DAYS, BEFORE_APRIL, "Month first: 4 March 2025", 1, "date_order"),
        (
            "x;y\n1,234;a\n",
            "SELECT sum(x) FROM input.a",
            "Decimal point: 1,234.50",
            1234,
            "decimal_mark",
        ),
    ],
    ids=["date", "number"],
)
def test_a_doubt_is_settled_by_a_button_until_that_is_taken_back(
    console: Console,
    task_service: TaskService,
    table: str,
    query: str,
    choice: str,
    n: int,
    setting: str,
) -> None:
    proposed = json.dumps(checks(query))
    console.drop("a.csv", table)
    ask(console, task_service, "How many?", proposed)
    console.field("Question").fill("And now?")
    assert press(console, task_service, choice, proposed, giving(n), "{{A1}}")["answer"] == str(n)

    console.page.reload()
    expect(console.region("Settled")).to_contain_text(setting)
    assert press(console, task_service, "Ask", proposed, giving(n), "{{A1}}")["answer"] == str(n)

    console.button(f"Remove {setting} of a.csv").click()
    assert ask(console, task_service, "And without?", proposed)["status"] == "needs_input"


def test_an_encoding_is_chosen_by_its_preview(console: Console, task_service: TaskService) -> None:
    content = ("city\n" + "Ulm\n" * 50 + "Москва\n").encode("cp1251")
    proposed = json.dumps(checks("SELECT count(*) FROM input.a WHERE city = 'Москва'"))
    given = {"name": "a.csv", "mimeType": "text/csv", "buffer": content}
    console.page.locator(".conversation input[type=file]").set_input_files(given)
    ask(console, task_service, "How many?", "{}")

    expect(console.field("Preview")).to_have_text("Ìîñêâà")
    console.field("Encoding").select_option("windows-1251")
    expect(console.field("Preview")).to_have_text("Москва")
    task = press(console, task_service, "Use this encoding", proposed, giving(1), "{{A1}}")
    assert task["verified_by"] == "model"

    expect(console.region("Settled")).to_contain_text("windows-1251")
    console.drop("a.csv", "city\nМосква\n")
    expect(console.region("Settled")).to_have_count(0)
    task = ask(console, task_service, "And now?", proposed, giving(1), "{{A1}}")
    assert (task["verified_by"], task["expect"].get("inputs")) == ("model", None)


def test_each_encoding_that_is_offered_is_taken(
    console: Console, task_service: TaskService
) -> None:
    given = [{"name": "a.csv", "base64": "Y2l0eQr/Cg=="}]
    parent = task_service.ask(inputs=given, expect=checks("SELECT count(*) FROM input.a"))
    console.go(f"/ask/{parent['task_id']}")
    expect(console.field("Preview")).to_be_visible()

    for name in console.field("Encoding").evaluate("e => [...e.options].map((one) => one.value)"):
        console.field("Encoding").select_option(name)
        task_service.model.script()
        reply = {"question": f"The encoding is {name}.", "parent_task_id": parent["task_id"]}
        task = task_service.service.request("POST", "/v1/tasks", reply).json()
        assert task["expect"]["inputs"] == [{"name": "a.csv", "encoding": name}]


def test_leave_to_read_a_file_is_given_or_refused_by_a_button(
    console: Console, task_service: TaskService
) -> None:
    asking = tool_call("ask_permission", file="notes.txt", column="", reason="It has the rules.")
    console.button("Fill in an example").click()
    for choice, is_granted in [("No", False), ("Yes, let it see that", True)]:
        console.drop("notes.txt", "A zebra is no revenue.")
        ask(console, task_service, QUESTION, asking)
        expect(console.verdict().last).to_contain_text("May the model see all of notes.txt?")
        assert press(console, task_service, choice, RIGHT, WORDING)["verified_by"] == "caller"
        assert ("zebra" in task_service.model.sent) == is_granted
        expect(console.region("Settled")).to_have_count(int(is_granted))
        console.button("Use its checks again").last.click()

    console.drop("notes.txt", "A zebra is no revenue.")
    expect(console.region("Settled")).to_have_count(0)
    ask(console, task_service, "Again?", RIGHT, WORDING)
    assert "zebra" not in task_service.model.sent


def test_a_conversation_goes_on_where_no_file_is_kept_and_no_task_is_listed(
    browser: Browser, tmp_path: Path
) -> None:
    proposed = json.dumps(checks(BEFORE_APRIL))
    with (
        open_task_service(tmp_path / "state", "--keep-files", "0", "--no-auth") as task_service,
        open_console(browser, task_service.service) as console,
    ):
        console.link("Ask").click()
        console.drop("a.csv", DAYS)
        ask(console, task_service, "How many?", proposed)
        press(console, task_service, "Month first: 4 March 2025", proposed, giving(1), "{{A1}}")
        assert ask(console, task_service, "Again?", proposed, giving(1), "{{A1}}")["answer"] == "1"
        console.page.reload()
        expect(questions(console)).to_have_count(3)


def test_a_link_to_a_running_task_waits_for_its_end(
    console: Console, task_service: TaskService
) -> None:
    task_service.model.script(SILENCE)
    console.button("Fill in an example").click()
    console.button("Ask").click()
    expect(console.region("Conversation")).to_contain_text("The model is writing code")

    other = Console(console.page.context.new_page(), console.url)
    other.page.goto(console.page.url)
    expect(other.region("Conversation")).to_contain_text("Running")
    expect(other.button("Ask")).to_be_disabled()
    console.button("Cancel").click()
    expect(other.verdict()).to_contain_text("Cancelled")
    assert press(other, task_service, "Ask", RIGHT, WORDING)["expect"] == EXPECT


def test_a_figure_leads_to_its_sheet_or_its_column(
    console: Console, task_service: TaskService
) -> None:
    code = (
        "import openpyxl\nbook = openpyxl.Workbook()\n"
        "for sheet, n in [(book.active, 11), (book.create_sheet('Costs'), 31)]:\n"
        "    for row in [('item', 'price'), (f'tea {sheet.title}', n), ('fig', n + 6)]:\n"
        "        sheet.append(row)\n"
        "book.save('output/r.xlsx'); print('total', 68)"
    )
    wording = "Tea Costs has a price of 31.\nThe total is 68."
    task = task_service.ask(fenced(code), wording, inputs=None, expect=None)
    console.go(f"/ask/{task['task_id']}")
    for figure, cells in [("31", ["31"]), ("68", ["31", "37"])]:
        console.button(f"{figure}, unchecked").click()
        expect(console.region("The figure's source").locator("mark")).to_have_text(cells)
