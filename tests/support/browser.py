"""The console in a real Chromium, which can reach nothing but loopback."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Browser, FrameLocator, Locator, Page, expect, sync_playwright

from harness import TIMEOUT_SECONDS, Service, text_inputs

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
# Drawing the browser's own bars as web pages nearly doubles the cost of opening one.
COSTLY_FEATURES = (
    "InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,"
    "WebUIOmniboxPopup,WebUIReloadButton"
)
# Our list replaces Playwright's, which has these because they upset its control of a page.
UPSETTING_FEATURES = (
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,PaintHolding,"
    "ThirdPartyStoragePartitioning"
)
FLAGS = [
    f"--disable-features={COSTLY_FEATURES},{UPSETTING_FEATURES}",
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@contextmanager
def launch() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH, and $CHROMIUM names none")
    with launch() as started:
        yield started


@dataclass
class Console:
    page: Page
    url: str
    requests: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def go(self, place: str) -> None:
        self.page.goto(f"{self.url}/#{place}")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name: str) -> Locator:
        return self.page.get_by_role("link", name=name, exact=True)

    def region(self, name: str) -> Locator:
        return self.page.get_by_role("region", name=name, exact=True)

    def field(self, name: str) -> Locator:
        return self.page.get_by_label(name, exact=True).locator("visible=true")

    def verdict(self) -> Locator:
        return self.page.locator(".verdict:visible")

    def frame(self, name: str) -> FrameLocator:
        """A browser does not draw a frame that is out of sight."""
        self.page.get_by_title(name, exact=True).scroll_into_view_if_needed()
        return self.page.get_by_title(name, exact=True).content_frame

    def type_into(self, editor: str, text: str) -> None:
        self.field(editor).click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(text)

    def run(self, code: str) -> None:
        self.type_into("Code", code)
        self.button("Run").click()

    def show(self, service: Service, files: dict[str, str]) -> None:
        """Opens the record of a run that made these files."""
        result = service.run("cp input/* output/", language="shell", inputs=text_inputs(files))
        assert len(result["artifacts"]) == len(files), result
        self.go(f"/runs/{result['run_id']}")

    def drop(self, name: str, text: str) -> None:
        files = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        self.page.locator(".drop:visible").dispatch_event("drop", {"dataTransfer": files})


@contextmanager
def open_console(browser: Browser, service: Service, **options: object) -> Iterator[Console]:
    """Afterwards, the page itself must have thrown nothing, and broken no policy."""
    with browser.new_context(**options) as context:
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        console = Console(context.new_page(), service.url)
        context.expose_function("reportFault", lambda text: console.faults.append(text))
        context.add_init_script(
            """if (window === top) {
                addEventListener("error", (e) => e.error && reportFault(e.message));
                addEventListener("unhandledrejection", (e) => reportFault(String(e.reason)));
                addEventListener("securitypolicyviolation", (event) => {
                    reportFault(event.violatedDirective);
                });
            }"""
        )
        context.on("requestfinished", lambda request: console.requests.append(request.url))
        console.go("/")
        yield console
    # Chromium itself tries an inline style when it replaces a selection in the editor.
    assert set(console.faults) <= {"style-src-attr"}, console.faults


@pytest.fixture
def console(browser: Browser, warm: Service) -> Iterator[Console]:
    with open_console(browser, warm) as opened:
        yield opened
