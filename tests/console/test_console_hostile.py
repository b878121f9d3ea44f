"""Whatever a run made neither runs in the console nor makes a request."""

from __future__ import annotations

import json
import select
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Error, expect

from browser import Console, open_console
from browser import browser as browser
from fake_model import Model, fenced, open_task_service, tool_call
from harness import Service

pytestmark = pytest.mark.unsanitized

MARK = "it-ran"


@dataclass
class Trap:
    """A listener on loopback, at which each payload aims. It also aims at the service itself."""

    listener: socket.socket
    console: Console
    service: Service
    model: Model
    logged: list[str]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.listener.getsockname()[1]}/trap"

    @property
    def script(self) -> str:
        return f"console.log(`{MARK}`);fetch(`{self.url}`)"

    @property
    def tag(self) -> str:
        image = f"<img src='{self.url}' onerror='{self.script}'>"
        return f"{image}<link rel='preconnect' href='{self.url}'>"

    def is_sprung(self, seconds: float) -> bool:
        return bool(select.select([self.listener], [], [], seconds)[0])

    def show(self, files: dict[str, str]) -> None:
        self.console.show(self.service, files)


@pytest.fixture
def trap(browser: Browser, tmp_path: Path) -> Iterator[Trap]:
    """The service lets active content through, as an operator may."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        open_task_service(tmp_path / "state", "--allow-content", "active_content") as task_service,
        open_console(browser, task_service.service) as console,
    ):
        trap = Trap(listener, console, task_service.service, task_service.model, [])
        console.page.on("console", lambda message: trap.logged.append(message.text))
        yield trap

        console.page.wait_for_timeout(500)
        assert MARK not in trap.logged and not trap.is_sprung(0)
        assert [url for url in console.requests if url.endswith("/trap")] == []
        assert len(console.page.context.pages) == 1 and console.page.url.startswith(
            f"{console.url}/#"
        )


def test_the_payload_works_on_a_careless_page(browser: Browser) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener, browser.new_context() as context:
        trap, page = Trap(listener, None, None, None, []), context.new_page()
        with page.expect_console_message(lambda message: message.text == MARK):
            page.set_content(trap.tag.replace(f"src='{trap.url}'", "src='data:,'"))
        assert trap.is_sprung(60)


def test_text_stays_text(trap: Trap) -> None:
    console, tag = trap.console, trap.tag
    name = f"<img src=trap onerror=console.log(`{MARK}`)>.csv"
    table = f'"{tag}",b\n"{tag}",1\n"<script>{trap.script}</script>",2\n'
    console.drop(name, table)
    console.run(
        f"# {tag}\nimport shutil, sys\nshutil.copy({'input/' + name!r}, 'output')\n"
        f"open('output/a.txt', 'w').write({tag!r})\nprint({tag!r})\nraise ValueError({tag!r})"
    )
    expect(console.region("Output")).to_contain_text(tag)
    expect(console.verdict()).to_contain_text("<img src=")
    expect(console.region(name).get_by_role("cell", name=tag, exact=True)).to_have_count(2)
    expect(console.region("Result").locator(".file pre")).to_have_text(tag)

    checks = {"verifier": {"code": f"raise SystemExit({tag!r})"}}
    result = trap.service.run(f"# {tag}", user=tag, task_id=tag, args=[tag], expect=checks)
    console.link("History").click()
    expect(console.region("Runs").get_by_role("cell", name=tag, exact=True)).to_have_count(1)
    console.go(f"/runs/{result['run_id']}")
    expect(console.region("Checks")).to_contain_text("<img src=")
    expect(console.region("Set-up")).to_contain_text(tag)

    query = {"actual": "SELECT n FROM output.r"}
    checks = {"artifacts": [{"name": "r.csv", "columns": ["n"]}], "queries": [query]}
    writing = f"open('output/r.csv', 'w').write('n,<b>m</b>\\n5,7\\n')  # {tag}"
    trap.model.script(
        tool_call(tag, code=tag),
        json.dumps(checks) + "\n" + fenced(f"open({'input/' + name!r})\n{writing}"),
        fenced(f"print({tag!r})\n{writing}"),
        "<b>Done</b> <img src=trap> {{B1}}",
    )
    console.link("Ask").click()
    console.field("Question").fill(tag)
    console.drop(name, table)
    console.button("Ask").click()
    expect(console.verdict()).to_contain_text("<b>Done</b> <img src=trap>")
    expect(console.region("Figures")).to_contain_text("<b>m</b>")
    expect(console.region("Warnings")).to_contain_text("never opened an input")
    expect(console.region("Assumed or not read")).to_contain_text(name)
    console.region("Figures").get_by_role("button").click()
    expect(console.region("The figure's source").locator("thead")).to_contain_text("<b>m</b>")
    console.page.get_by_text("How it was worked out").click()
    thread = console.region("Conversation")
    expect(thread).to_contain_text("Round 1")
    for summary in thread.locator("details:not([open]) > summary").all()[::-1]:
        summary.click()
    expect(console.field("The second script")).to_contain_text(tag)
    assert console.page.locator("main :is(img[src], script, link, b)").count() == 0


def test_what_a_session_holds_stays_text_or_in_a_frame(trap: Trap) -> None:
    console, tag = trap.console, trap.tag
    name = f"<img src=trap onerror=console.log(`{MARK}`)>"
    files = console.region("Working directory")
    with trap.service.session(user=tag) as session:
        session.ok(
            f"for end in ('.txt', '.html', '.png'): open({name!r} + end, 'w').write({tag!r} + 'x')"
            f"\nprint({tag!r})\n{tag!r}"
        )
        session.request("POST", "/processes", {"command": ["echo", tag]})
        console.link("Sessions").click()
        expect(console.region("Sessions")).to_contain_text(tag)
        console.link(session.id[:8]).click()
        expect(console.region("Output").locator("pre")).to_contain_text([tag, "<img src="])
        expect(files.locator("summary")).to_have_count(3)
        for summary in files.locator("summary").all():
            summary.click()
        expect(files.locator("pre")).to_have_text(f"{tag}x")
        expect(files).to_contain_text("It is not a picture")
        expect(console.frame(f"{name}.html").get_by_text("x", exact=True)).to_be_visible()
        console.region("Processes").locator("details").evaluate("e => e.open = true")
        expect(console.region("Processes").locator("code, pre")).to_have_text([f"echo {tag}", tag])
        console.button(f"Delete {name}.txt").click()
        expect(console.page.get_by_role("dialog")).to_contain_text(name)
        assert console.page.locator(":is(main, dialog) :is(img[src], script, link)").count() == 0
        console.button("Keep it").click()

        listing = {"files": [{"path": "../../../trap", "bytes": 1, "file_id": None}]}
        console.page.route(f"**/{session.id}/files", lambda route: route.fulfill(json=listing))
        console.button("Refresh the files").click()
        console.button("Download ../../../trap").click()
        expect(files.get_by_role("alert")).to_have_text("This is no file's path.")


def test_what_a_task_asks_of_the_user_stays_text(trap: Trap) -> None:
    console, tag = trap.console, trap.tag
    name = f"<img src=trap onerror=console.log(`{MARK}`)>.csv"
    given = {"name": name, "mimeType": "text/csv", "buffer": f"<b>a\n{tag}é\n".encode("cp1252")}
    trap.model.script("{}", tool_call("ask_permission", file=name, column="<b>a", reason=tag), "{}")
    console.link("Ask").click()
    console.field("Question").fill("What?")
    console.field("Definitions").fill(tag)
    console.page.locator(".conversation input[type=file]").set_input_files(given)
    console.button("Ask").click()
    expect(console.field("Preview")).to_contain_text("rel='preconnect'")

    console.button("Use this encoding").click()
    console.button("Yes, let it see that").click()
    expect(console.region("Settled")).to_contain_text(f"{name}encoding")
    expect(console.verdict().nth(1)).to_contain_text("<img src=")
    assert console.page.locator("main :is(img[src], script, link, b)").count() == 0


def test_names_and_expected_rows_stay_text(trap: Trap) -> None:
    console, tag = trap.console, trap.tag
    console.type_into("Code", "<b>mine</b>")
    console.field("Example").select_option(label="A loop that never ends")
    console.drop("a.csv", f'"{tag}",b\n"{tag}",1\n')
    console.page.locator("summary", has_text="Checks").click()
    checks = {"artifacts": [{"name": tag, tag: 1}], "queries": [{"expected": "SELECT * FROM a"}]}
    console.type_into("Checks, as JSON", json.dumps(checks))
    console.button("Preview the expected rows").click()
    expect(console.region("Expected rows").get_by_role("cell").first).to_contain_text(tag[:60])
    expect(console.page.locator(".table-names")).to_contain_text("<img src=")
    expect(console.page.locator(".reminder")).to_contain_text([tag, "<b>mine</b>"])
    assert console.page.locator("main :is(img[src], script, link, b)").count() == 0


def test_a_name_cannot_turn_itself_around(trap: Trap) -> None:
    trap.show({"a\u202egpj.txt": "text"})
    expect(trap.console.page.locator(".file .name").last).to_have_text("a\ufffdgpj.txt")

    result = trap.service.run("# \u202e hidden")
    trap.console.go(f"/runs/{result['run_id']}")
    expect(trap.console.field("Recorded code")).to_have_text("# • hidden")


@pytest.mark.smoke
def test_markup_is_drawn_and_does_nothing(trap: Trap) -> None:
    url, script = trap.url, trap.script
    html = f"""<!doctype html><head><base href="{url}"><meta http-equiv="refresh" content="0;{url}">
        <link rel="stylesheet" href="{url}"><script src="{url}"></script><script>{script}</script>
        <style>@import "{url}"; h1 {{ color: rgb(1, 2, 3); background: url({url}) }}</style></head>
        <body onload="{script}"><h1>Report</h1>{trap.tag}<img src="/v1/trap" srcset="{url}">
        <iframe src="{url}"></iframe><object data="{url}"></object><video poster="{url}"></video>
        <form action="{url}"><button formaction="{url}">send</button></form>
        <a href="{url}" ping="{url}">away</a> <a href="/v1/trap" target="_top">top</a>
        <a href="javascript:{script}">script</a> <a href="data:image/svg+xml,x">data</a>"""
    svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="300" height="80" onload="{script}">
        <script>{script}</script><image href="{url}" width="9" height="9"/><use href="{url}#a"/>
        <a href="{url}"><text y="40">Picture</text></a>
        <rect fill="url({url}#a)" width="9" height="9"/>
        <foreignObject><img src="{url}" onerror="{script}"/></foreignObject></svg>"""
    trap.show({"a.html": html, "a.svg": svg})

    page = trap.console.frame("a.html")
    expect(page.get_by_role("heading")).to_have_css("color", "rgb(1, 2, 3)")
    expect(page.locator("a[href]")).to_have_count(0)
    for text in ("send", "away", "top", "script"):
        page.get_by_text(text, exact=True).click()
    trap.console.frame("a.svg").get_by_text("Picture").click()
    expect(page.get_by_role("heading")).to_be_visible()


def test_charts_are_drawn_and_do_nothing(trap: Trap) -> None:
    url, script, tag = trap.url, trap.script, trap.tag
    echarts = {
        "title": {
            "text": "click",
            "link": f"javascript:{script}",
            "target": "self",
            "left": 0,
            "top": 0,
        },
        "tooltip": {
            "renderMode": "html",
            "formatter": tag,
            "extraCssText": f"background: url({url})",
        },
        "toolbox": {"feature": {"dataView": {"lang": [tag] * 3}}},
        "graphic": [{"type": "image", "style": {"image": url}}],
        "series": [
            {"type": "pie", "data": [{"name": tag, "value": 1, "tooltip": {"formatter": tag}}]}
        ],
    }
    bar = {
        "y": {"field": "n", "type": "quantitative"},
        "href": {"field": "u"},
        "tooltip": {"field": "t"},
    }
    vega = {
        "data": {"values": [{"n": 1, "u": url, "t": tag}]},
        "params": [
            {"name": "p", "bind": {"input": "image", "src": url, "onclick": script, "name": tag}}
        ],
        "layer": [
            {"mark": "bar", "encoding": bar},
            {
                "mark": {"type": "image", "width": 1, "height": 1},
                "encoding": {"url": {"field": "u"}},
            },
        ],
    }
    escape = f"datum.constructor.constructor('{script}')()"
    mermaid = f"""%%{{init: {{"securityLevel": "loose", "flowchart": {{"htmlLabels": true}},
        "themeCSS": "* {{ background: url({url}) }}"}}}}%%
        flowchart LR
        A[Start] --> B["{tag}"] --> C[Script]
        C -->|"<iframe src='{url}'></iframe><a href='{url}'>edge</a>"| D@{{ shape: circle }}
        click A "{url}"
        click C "javascript:{script}"
    """
    trap.show(
        {
            "a.echarts.json": json.dumps(echarts),
            "a.vl.json": json.dumps(vega),
            "b.vl.json": json.dumps({**vega, "transform": [{"calculate": escape, "as": "x"}]}),
            "a.mmd": mermaid,
        }
    )

    canvas = trap.console.frame("a.echarts.json").locator("canvas")
    canvas.click(position={"x": 20, "y": 14})
    canvas.hover()
    trap.console.page.wait_for_timeout(500)
    bars = trap.console.frame("a.vl.json")
    bars.locator(".mark-rect path").click()
    expect(bars.locator("#vg-tooltip-element")).to_contain_text("<img src=")
    for text in ("Start", "Script", "edge"):
        trap.console.frame("a.mmd").get_by_text(text, exact=True).click()
    expect(trap.console.page.get_by_role("alert")).to_contain_text("Illegal callee")
    expect(canvas).to_be_visible()


def test_plotly_is_drawn_and_does_nothing(trap: Trap) -> None:
    url, script, tag = trap.url, trap.script, trap.tag
    links = f"<a href='{url}'>away</a> <a href='javascript:{script}'>script</a>"
    data = [{"type": "bar", "y": [1], "hovertext": [tag + links]}]
    layout = {
        "title": {"text": links},
        "annotations": [{"text": tag}],
        "images": [{"source": url, "sizex": 1, "sizey": 1}],
        "font": {"family": f"a; background: url({url})"},
    }
    config = {"showSendToCloud": True, "plotlyServerURL": url, "topojsonURL": url}
    call = ", ".join(json.dumps(part) for part in ("plot", data, layout, config))
    page = f"""{tag}<div id="plot"></div><div id="other"></div><script src="{url}"></script>
        <script>{script}; Plotly.newPlot({call}).then(() => {{ {script} }});
        Plotly.newPlot("other", [{{"y": [console.log("{MARK}")]}}])</script>"""
    figure = {"data": data, "layout": layout, "config": config}
    trap.show({"a.json": json.dumps(figure), "a.html": page})

    for name in ("a.json", "a.html"):
        drawn = trap.console.frame(name)
        drawn.locator(".point").hover(force=True)
        expect(drawn.locator(".hovertext")).to_contain_text("away")
        for text in ("away", "script"):
            drawn.locator(".gtitle").get_by_text(text).click(force=True)
        expect(drawn.locator("a[*|href]")).to_have_count(0)
        expect(drawn.locator(".js-plotly-plot")).to_have_count(1)


def test_a_pdf_is_drawn_and_does_nothing(trap: Trap) -> None:
    code = f"""
import pypdf, pypdf.actions
from reportlab.pdfgen.canvas import Canvas
pdf = Canvas('a.pdf')
pdf.drawString(9, 700, {trap.tag!r})
pdf.linkURL({trap.url!r}, (0, 0, 600, 850))
pdf.save()
writer = pypdf.PdfWriter(clone_from='a.pdf')
writer.add_open_action(pypdf.actions.JavaScript({trap.script!r}))
writer.write('output/a.pdf')
"""
    result = trap.service.run(code)
    assert result["artifacts"], result
    trap.console.go(f"/runs/{result['run_id']}")
    page = trap.console.frame("a.pdf").get_by_label("Page 1")
    expect(page).to_contain_text("<img src=")
    page.click(position={"x": 50, "y": 50})
    assert page.evaluate("() => origin") == "null"


def test_raw_and_differing_rows_stay_text(trap: Trap) -> None:
    console, tag = trap.console, "<b>m</b><img src=trap>"
    table = f'{tag}\n\nitem,{tag}\n{tag},"1,000.5"\nb,2\nTotal,1002.5\n'
    query = {"name": "q", "actual": "SELECT * FROM output.a", "expected": "SELECT 'c', 3"}
    code = f"open('output/a.csv', 'w').write({table!r})"
    console.go(f"/runs/{trap.service.run(code, expect={'queries': [query]})['run_id']}")
    expect(console.region("a.csv").get_by_role("cell", name=tag)).to_have_count(3)
    expect(console.region("Differing rows of q").get_by_text(tag)).to_have_count(2)
    console.page.get_by_text("As checks read it").click()
    expect(console.page.get_by_text(f"{tag} is written like")).to_be_visible()
    assert console.page.locator("main :is(img[src], b)").count() == 0


def test_a_diagram_loads_no_picture(trap: Trap) -> None:
    trap.show({"a.mmd": f'flowchart LR\nA@{{ img: "{trap.url}" }}'})
    expect(trap.console.page.get_by_role("alert")).to_contain_text("It can't be drawn")


ATTEMPTS = [
    "parent.sessionStorage.length",
    "parent.document.title",
    "sessionStorage.length",
    "document.cookie",
    "fetch(TRAP)",
    "fetch('/v1/trap', {mode: 'no-cors'})",
    "import(TRAP)",
    "Object.assign(new Image(), {src: TRAP}).decode()",
    "top.location = TRAP",
]


def test_a_frame_that_was_taken_over_reaches_nothing(trap: Trap) -> None:
    """The browser's debugger stands in for a flaw in a library."""
    trap.show({"a.html": "<p>drawn", "b.html": "<p>drawn"})
    for name, destination in {"a.html": trap.url, "b.html": "/v1/trap"}.items():
        drawn = trap.console.frame(name).get_by_text("drawn")
        assert drawn.evaluate("() => origin") == "null"
        for attempt in ATTEMPTS:
            with pytest.raises(Error, match=r"SecurityError|TypeError|EncodingError"):
                drawn.evaluate(f"async (_, TRAP) => await ({attempt})", trap.url)
        with suppress(Error):
            drawn.evaluate("(_, url) => { location = url; }", destination)
        expect(drawn).to_have_count(0)

    # Chromium connects ahead for a navigation that it then refuses.
    while trap.is_sprung(0.5):
        with trap.listener.accept()[0] as connection:
            assert not select.select([connection], [], [], 0.5)[0] or connection.recv(1) == b""
    assert "frame-src" in trap.console.faults
    trap.console.faults.clear()
