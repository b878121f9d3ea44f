"""Sessions in the console: steps, files, processes, and pausing, forking and ending."""

from __future__ import annotations

import re

import pytest
from playwright.sync_api import Browser, Locator, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from events import hold
from harness import Service, Session

pytestmark = pytest.mark.unsanitized


def step(console: Console, number: int) -> Locator:
    return console.page.get_by_role("listitem", name=f"Step {number}", exact=True)


def run_step(console: Console, code: str) -> None:
    console.type_into("Code", code)
    console.button("Run step").click()


def status(console: Console) -> Locator:
    return console.page.locator(".session > .line .badge")


def await_two_looks(console: Console, session: Session) -> None:
    for _ in range(2):
        with console.page.expect_response(f"**/v1/sessions/{session.id}"):
            pass


def test_steps_and_the_draft_come_back_and_outlast_the_session(console: Console) -> None:
    page = console.page
    console.link("Sessions").click()
    console.button("New session").click()
    expect(status(console)).to_be_visible()
    run_step(console, "x = 20; print('set')")
    expect(step(console, 1)).to_contain_text("OK")
    expect(console.field("Code")).to_have_text("The next step")
    run_step(console, "x = 0; import os; os._exit(3)")
    expect(step(console, 2)).to_contain_text("variables are as they were")
    expect(console.field("Code")).to_contain_text("os._exit(3)")
    run_step(console, "import pandas; pandas.DataFrame({'sum': [x + 1]})")
    expect(console.frame("Display 1").get_by_role("cell", name="21")).to_be_visible()

    console.field("Language").select_option("bash")
    console.type_into("Code", "echo unsent")
    page.reload()
    expect(page.locator(".step > .line h2")).to_have_text(["Step 1", "Step 2", "Step 3"])
    expect(step(console, 1).locator("pre")).to_have_text("set")
    expect(console.frame("Display 1").get_by_role("cell", name="21")).to_be_visible()
    expect(console.field("Language")).to_have_value("bash")
    console.button("Edit a copy of step 1").click()
    expect(console.field("Code")).to_have_text("echo unsentx = 20; print('set')")

    short_id = page.url.rpartition("/")[2][:8]
    console.link("Sessions").click()
    expect(console.region("Sessions").locator("tr", has_text=short_id)).to_contain_text("3 steps")
    console.link(short_id).click()
    console.button("End").click()
    console.button("End session").click()
    for _ in ("as it ends", "from its records"):
        expect(status(console)).to_have_text("Ended")
        expect(page.locator(".step")).to_have_count(3)
        expect(console.region("Left in the editor")).to_contain_text("echo unsent")
        page.reload()
    console.go(f"/sessions/{'0' * 32}")
    expect(page.get_by_text("There is no such session")).to_be_visible()


def test_steps_of_others_are_followed_and_earlier_ones_fetched(
    console: Console, warm: Service
) -> None:
    with warm.session(language="shell") as session:
        for _ in range(22):
            session.ok("true")
        console.go(f"/sessions/{session.id}")
        console.button("Earlier steps").click()
        expect(console.page.locator(".step > .line h2")).to_have_text(
            [f"Step {n}" for n in range(1, 23)]
        )
        with hold(warm, path=f"/v1/sessions/{session.id}/runs"):
            console.button("Cancel step 23").click()
            expect(step(console, 23)).to_contain_text("Cancelled")


def test_files_are_uploaded_shown_downloaded_and_deleted(console: Console, warm: Service) -> None:
    name, page = "a #?%2e 李.txt", console.page
    files = console.region("Working directory")
    with warm.session() as session:
        console.go(f"/sessions/{session.id}")
        console.drop(name, "first")
        files.get_by_text(name).click()
        expect(files.locator("pre")).to_have_text("first")
        for text, answer, kept in [("second", "Keep it", "first"), ("third", "Replace", "third")]:
            with page.expect_file_chooser() as chooser:
                console.button("Upload files").click()
            chooser.value.set_files({"name": name, "mimeType": "a/b", "buffer": text.encode()})
            console.button(answer).click()
            expect(files.get_by_role("status")).to_have_count(0)
            expect(files.locator("pre")).to_have_text(kept)

        run_step(console, f"open('output/b.log', 'w').write(open({name!r}).read() * 50_000)")
        files.get_by_text("output/b.log").click()
        expect(files).to_contain_text("The first 64 KiB of 244.1 KiB")
        with page.expect_download() as download:
            files.get_by_role("button", name="Download output/b.log").click()
        assert download.value.path().read_text() == "third" * 50_000

        console.button(f"Delete {name}").click()
        console.button("Delete").click()
        expect(files.locator(".name")).to_have_text(["output/b.log"])


def test_a_process_is_followed_written_to_and_killed(console: Console, warm: Service) -> None:
    processes = console.region("Processes").get_by_role("listitem")
    with warm.session() as session:
        console.go(f"/sessions/{session.id}")
        for ending, sign in [("Close input", "OKexit 0"), ("Kill", "exit 137")]:
            console.field("Command").fill("echo ready; tee copy.txt")
            console.button("Start").click()
            console.field("Input").fill("one")
            console.button("Send").click()
            expect(processes.first.locator("pre")).to_have_text("ready\none")
            console.page.reload()
            expect(processes.first.locator("pre")).to_have_text("ready\none")
            console.button(ending).click()
            expect(processes.first).to_contain_text(sign)
        processes.last.locator("summary").click()
        expect(processes.last.locator("pre")).to_have_text("ready\none")
        expect(console.region("Working directory")).to_contain_text("copy.txt")


def test_a_session_stays_paused_until_it_is_resumed_and_is_forked(
    console: Console, warm: Service
) -> None:
    with warm.session() as session:
        session.put("kept.txt", b"kept")
        console.go(f"/sessions/{session.id}")
        expect(console.region("Working directory")).to_contain_text("kept.txt")
        console.requests.clear()
        await_two_looks(console, session)
        assert not any(url.endswith("/processes") for url in console.requests), "it is left idle"

        console.field("Command").fill("sleep 600")
        console.button("Start").click()
        expect(console.button("Kill")).to_be_visible()
        console.button("Pause").click()
        expect(status(console)).to_have_text("Paused")
        console.page.reload()
        await_two_looks(console, session)
        assert session.request("GET").json()["status"] == "paused"
        console.button("Resume").click()
        expect(console.button("Kill")).to_be_visible()

        console.button("Fork").click()
        expect(console.page).not_to_have_url(re.compile(session.id))
        with Session(warm, console.page.url.rpartition("/")[2]) as fork:
            expect(console.region("Set-up")).to_contain_text(fork.id)
            run_step(console, "open('kept.txt').read()")
            expect(step(console, 1).locator("pre")).to_have_text("'kept'")
        expect(status(console)).to_have_text("Ended")


def test_on_a_phone_a_steps_output_and_cancel_are_in_view(browser: Browser, warm: Service) -> None:
    phone = {"width": 390, "height": 660}
    with warm.session() as session, open_console(browser, warm, viewport=phone) as console:
        session.ok("print('wide ' * 99, '\\n' * 99)")
        session.put("long" * 50, b"")
        console.go(f"/sessions/{session.id}")
        expect(step(console, 1)).to_be_visible()
        waiting = "import time; print('line\\n' * 99, 'so far', flush=True); time.sleep(600)"
        console.type_into("Code", "#\n" * 40 + waiting)
        console.page.keyboard.press("Control+Enter")
        live = console.page.locator(".live:visible")
        expect(live).to_contain_text("so far")
        for part in (live, console.button("Cancel")):
            expect(part).to_be_in_viewport(ratio=1)
        assert console.page.evaluate("document.documentElement.scrollWidth") <= 390

        console.link("Sessions").click()
        console.link(session.id[:8]).click()
        expect(live).to_contain_text("so far")
        console.button("Cancel").click()
        expect(step(console, 2).get_by_text("was cancelled")).to_be_in_viewport()
