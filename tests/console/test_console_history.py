"""The history's tasks, search and dates."""

from __future__ import annotations

from pathlib import Path

import pytest
from playwright.sync_api import Browser, expect

from browser import Console, open_console
from browser import browser as browser
from fake_model import RIGHT, WORDING, open_task_service, request
from harness import Cloche
from test_audit import tamper

pytestmark = pytest.mark.unsanitized

NEWER_RUNS = """
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5100)
INSERT INTO runs (id, tenant, user, task_id, owner, created_ms, finished_ms, outcome, setup, facts)
SELECT printf('%032x', n), tenant, '', '', owner, created_ms, finished_ms, outcome, setup,
       json_remove(facts, '$.run_id')
FROM runs, numbers WHERE seq = 1
"""


def narrow(console: Console, **fields: str) -> None:
    for name, text in fields.items():
        console.field(name).fill(text)
    console.button("Filter").click()


def test_tasks_are_listed_and_what_is_shown_is_found_on_any_page(
    browser: Browser, tmp_path: Path
) -> None:
    with open_task_service(tmp_path / "state") as task_service:
        service = task_service.service
        run = service.run("true", language="shell", user="Ada Lovelace", task_id="nightly-report")
        with service.session() as session:
            step = session.ok("true", language="shell")
        task_service.model.script(RIGHT, WORDING)
        task, *_ = (
            service.request("POST", "/v1/tasks", request(question=question)).json()
            for question in ["Who sold <b>most</b>?", *["And then?"] * 5]
        )
    tamper(service.cloche, NEWER_RUNS)

    with service.cloche.serve("--cold") as service, open_console(browser, service) as console:
        runs, tasks = (console.region(name).locator("tbody tr") for name in ("Runs", "Tasks"))
        console.link("History").click()
        expect(tasks).to_contain_text(["And then?"] * 5)
        expect(runs).to_have_count(25)
        expect(runs.filter(has_text=run["run_id"][:8])).to_have_count(0)
        console.link("Older tasks").click()
        expect(tasks).to_contain_text(["DeliveredWho sold <b>most</b>?"])

        round_id = task["rounds"][0]["result"]["run_id"]
        for text, run_id, task_count in [
            (run["run_id"][:8], run["run_id"], 0),
            (session.id[:8], step["run_id"], 0),
            (" lovelace ", run["run_id"], 0),
            (task["task_id"][:8], round_id, 1),
            ("nightly-report", run["run_id"], 0),
        ]:
            narrow(console, Search=text)
            expect(runs.locator("td:nth-child(2)")).to_have_text([run_id[:8]])
            expect(tasks).to_have_count(task_count)
            expect(runs).to_contain_text(text.strip(), ignore_case=True)

        narrow(console, Search="who sold")
        tasks.get_by_role("link").click()
        expect(console.verdict()).to_contain_text(WORDING)


def test_dates_are_whole_days_where_the_browser_is(browser: Browser, cloche: Cloche) -> None:
    with (
        cloche.serve("--cold") as service,
        open_console(browser, service, timezone_id="Asia/Tokyo") as console,
    ):
        times = ["01 14:59:59.999", "01 15:00:00.000", "02 14:59:59.999", "02 15:00:00.000"]
        for i, time in enumerate(times):
            run_id = service.run(f"echo {i}", language="shell")["run_id"]
            ms = f"strftime('%s', '2026-03-{time}') * 1000 + {int(time[-3:])}"
            tamper(cloche, f"UPDATE runs SET created_ms = {ms} WHERE id = '{run_id}'")

        console.link("History").click()
        narrow(console, From="2026-03-02", To="2026-03-02")
        for _ in ("as it was asked for", "after a reload"):
            expect(console.region("Runs").locator(".gist")).to_have_text(["echo 2", "echo 1"])
            expect(console.field("To")).to_have_value("2026-03-02")
            console.page.reload()
        console.go("/runs?from=soon")
        expect(console.page.get_by_role("alert")).to_contain_text("must be a date")
