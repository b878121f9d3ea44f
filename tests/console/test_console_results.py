"""The console shows what a run made and printed as it is."""

from __future__ import annotations

import io
import re
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import Browser, Locator, expect

from browser import Console, open_console
from browser import browser as browser
from browser import console as console
from fake_model import fenced, open_task_service
from harness import Cloche, Service

pytestmark = pytest.mark.unsanitized

FIGURE = """
import plotly.graph_objects as go
def figure(title): return go.Figure(go.Bar(x=['tea (green)', 'gin'], y=[3, 5]), {'title': title})
"""


def open_run(console: Console, service: Service, code: str, **request: object) -> dict:
    result = service.run(code, limits={"wall_ms": 120_000}, **request)
    assert result["exit_code"] == 0, result
    console.go(f"/runs/{result['run_id']}")
    return result


def file_view(console: Console, name: str) -> Locator:
    return console.page.locator(".file", has=console.button(f"Download {name}"))


def workbook(rows: list[list[str]]) -> bytes:
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def test_plotly_is_drawn_from_a_display_a_file_and_a_page(console: Console, warm: Service) -> None:
    code = """
figure('Shown').show()
figure('Saved').write_json('output/a.json')
go.Figure(go.Scattergl(y=[1, 2]), frames=[{'name': 'next'}]).write_html('output/a.html')
parts = [figure(title).to_html(full_html=False, include_plotlyjs='cdn') for title in '12']
atlas = go.Figure(go.Choropleth()).to_html(full_html=False, include_plotlyjs=False)
open('output/b.html', 'w').write('<h1>Report</h1>' + ''.join(parts) + atlas)
open('output/b.json', 'w').write('{"data": [{"type": "tea"}]}')
go.Figure(go.Bar(y=list(range(9000)))).show()
"""
    open_run(console, warm, FIGURE + code)
    for name, title in {"Display 1": "Shown", "a.json": "Saved"}.items():
        expect(console.frame(name).locator(".gtitle")).to_have_text(title)
    console.frame("a.json").locator(".point").first.hover(force=True)
    expect(console.frame("a.json").locator(".hovertext")).to_contain_text("tea (green), 3")

    plot = console.frame("a.html").locator(".js-plotly-plot")
    expect(plot.locator(".ytick").last).to_have_text("2")
    expect(file_view(console, "a.html")).to_contain_text("drawn from their data")
    assert plot.evaluate("e => e._transitionData._frames.length") == 1

    report = console.frame("b.html")
    expect(report.locator("h1, .gtitle")).to_have_text(["Report", "1", "2"])
    expect(report.get_by_text("it needs a map")).to_be_visible()
    expect(console.region("b.json").get_by_role("cell")).to_have_text("tea")
    expect(console.region("Files")).to_contain_text("The record keeps too little of this figure")


def test_a_page_says_when_its_scripts_were_taken_out(console: Console, warm: Service) -> None:
    pages = {
        "a.html": "<html><head><script>1</script></head><p>Drawn",
        "b.html": "<p onclick=1>Drawn",
        "c.html": "<p>Drawn, and no &lt;script>",
    }
    console.show(warm, pages)
    for name in pages:
        expect(console.frame(name).get_by_text("Drawn")).to_be_visible()
        expect(file_view(console, name).get_by_role("status")).to_have_count(0)
        told = file_view(console, name).get_by_text("Its scripts were taken out")
        expect(told).to_have_count(int(name != "c.html"))


def test_a_pdf_is_shown(console: Console, warm: Service) -> None:
    code = """
from PIL import Image
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas
pdfmetrics.registerFont(cidfonts.UnicodeCIDFont('STSong-Light'))
pdf = Canvas('output/a.pdf')
for page in range(21):
    pdf.rect(0, 0, 50, 50, fill=1)
    pdf.drawString(99, 700, f'Sales {page}')
    pdf.setFont('STSong-Light', 12), pdf.drawString(99, 600, '北京')
    pdf.showPage()
pdf.save()
Image.new('1', (9, 9)).save('output/scan.pdf')
open('output/b.pdf', 'w').write('%PDF-1.4 and no more')
"""
    open_run(console, warm, code)
    page = console.frame("a.pdf").get_by_label("Page 2", exact=True)
    expect(page).to_have_text(re.compile(r"Sales 1\s+北京"))
    corner = "e => [...e.getContext('2d').getImageData(9, e.height - 9, 1, 1).data]"
    assert page.evaluate(corner) == [0, 0, 0, 255]
    expect(file_view(console, "a.pdf")).to_contain_text("The first 20 of 21 pages.")
    expect(console.page.get_by_role("alert")).to_contain_text("Invalid PDF")
    expect(console.frame("scan.pdf").get_by_label("Page 1")).to_be_visible()
    expect(file_view(console, "scan.pdf")).to_contain_text("fax format are left out")


def test_a_made_table_keeps_its_title_and_its_total(console: Console, warm: Service) -> None:
    code = """
import openpyxl
book = openpyxl.Workbook()
for row in [['Sales'], [], ['item', 'amount'], ['tea', 3], ['gin', 5.5], ['Total', 8.5]]:
    book.active.append(row)
book.save('output/a.xlsx')
book.active['B6'] = '=SUM(B4:B5)'
book.save('output/b.xlsx')
open('output/a.csv', 'w').write('item,amount\\ntea,3\\ngin,5\\nTotal,8\\n')
"""
    open_run(console, warm, code)
    expect(console.region("a.xlsx").locator("tbody tr")).to_have_text(
        ["1Sales", "2", "3itemamount", "4tea3", "5gin5.5", "6Total8.5"]
    )
    expect(console.region("a.csv").locator("tbody tr").last).to_have_text("4Total8")
    expect(file_view(console, "b.xlsx")).to_contain_text(re.compile("6Total=….*no stored value"))
    file_view(console, "a.xlsx").get_by_text("As checks read it").click()
    expect(console.region("a.xlsx, as checks read it").locator("tbody tr")).to_have_count(2)


def test_an_input_has_a_raw_view_and_says_how_it_is_written(console: Console) -> None:
    text = "Sales\n\nDate;Amount\n13.03.2025;1.200,50 €\n14.03.2025;80,00 €\n"
    rows = [["item", "amount"], ["tea", "1.200,50"], ["gin", "2,00"], ["Total", "1.202,50"]]
    files = {
        "a.csv": text.encode("utf-16"),
        "b.csv": "name\nZürich\n".encode("cp1252"),
        "c.xlsx": workbook(rows),
        "d.txt": b"Plain words",
    }
    console.page.locator("input[type=file]").first.set_input_files(
        [{"name": name, "mimeType": "a/b", "buffer": content} for name, content in files.items()]
    )
    first, second, third, fourth = (console.page.locator(".inputs > li").nth(i) for i in range(4))

    for words in (
        "CSV in UTF-16",
        "with semicolons between cells. The header is on line 3.",
        "Date is written like 13.03.2025, day first. Amount is written like 1.200,50 €.",
    ):
        expect(first).to_contain_text(words)
    expect(second).to_contain_text("can't be read")
    for entry, view, raw in [
        (first, "As text", text),
        (second, "As text", "Z\ufffdrich"),
        (third, "As written", "4Total1.202,50"),
        (fourth, "Preview", "Plain words"),
    ]:
        entry.get_by_text(view, exact=True).click()
        expect(entry.locator("details")).to_contain_text(raw)


def test_differing_rows_are_a_table(console: Console, warm: Service) -> None:
    queries = [
        {"name": "pairs", "actual": "SELECT * FROM output.a", "expected": "SELECT * FROM input.a"},
        {"name": "gaps", "actual": "SELECT * FROM output.a", "expected": "SELECT * FROM input.b"},
    ]
    given = {"a.csv": '"x), (y",1\nz,2\n', "b.csv": "".join(f"n{i},7\n" for i in range(12))}
    open_run(
        console,
        warm,
        """open('output/a.csv', 'w').write('item,n\\n"x), (y",5\\nz,6\\n')""",
        inputs=[{"name": name, "text": f"item,n\n{text}"} for name, text in given.items()],
        expect={"queries": queries},
    )
    pairs = console.region("Differing rows of pairs")
    expect(pairs.locator("thead th")).to_have_text(["Side", "item", "n"])
    expect(pairs.locator("tbody tr").first.get_by_role("cell")).to_have_text(["x), (y", "5"])
    expect(pairs.locator("mark")).to_have_text(["5", "1", "6", "2"])
    expect(console.region("Differing rows of gaps").locator("tbody tr")).to_have_count(12)
    expect(console.region("Checks")).to_contain_text(re.compile("lacks 12 rows.*Only the first"))


def test_a_cited_cell_past_the_first_rows_is_marked(browser: Browser, tmp_path: Path) -> None:
    table = "name,n\\n" + "".join(f"item{n},{7000 + n}\\n" for n in range(1, 301))
    with (
        open_task_service(tmp_path / "state") as tasks,
        open_console(browser, tasks.service) as console,
    ):
        task = tasks.ask(
            fenced(f"open('input/orders.csv'); open('output/r.csv', 'w').write('{table}')"),
            "item250 has 7250.",
            expect={"artifacts": [{"name": "r.csv"}]},
        )
        console.go(f"/tasks/{task['task_id']}")
        console.button("r.csv, row 250, n").click()
        source = console.region("The figure's source")
        expect(source.locator("tr:has(mark) > *")).to_have_text(["250", "item250", "7250"])
        expect(source).to_contain_text("Rows 247 to 253 of 300 rows")


def test_a_progress_line_is_overwritten(console: Console) -> None:
    console.run(
        "import sys, time\nprint('first\\r\\nabcdef\\rXY\\nlong line\\r\\x1b[Kshort', flush=True)\n"
        "for i in range(9001): sys.stderr.write(f'\\rstep {i}')\n"
        "sys.stderr.flush(); time.sleep(600)"
    )
    live = console.page.locator(".live")
    expect(live.locator(".stderr")).to_have_text("step 9000")
    assert "".join(live.locator(".stdout").all_text_contents()) == "first\nXYcdef\nshort\n"

    console.button("Cancel").click()
    expect(console.region("Output").locator("pre").first).to_have_text("first XYcdef short")


def test_the_whole_output_is_downloaded(console: Console) -> None:
    console.run("import sys\nprint(*range(50_000), sep='é\\n'); print('short', file=sys.stderr)")
    expect(console.region("Output")).to_contain_text("[... cut ...]")
    expect(console.button("Download all of stderr")).to_have_count(0)
    with console.page.expect_download() as download:
        console.button("Download all of stdout").click()
    assert download.value.path().read_text() == "é\n".join(map(str, range(50_000))) + "\n"

    console.link("Link to this run").click()
    expect(console.region("Output")).to_contain_text("No more is kept")


def test_an_expired_file_says_so(browser: Browser, cloche: Cloche) -> None:
    with cloche.serve("--keep-files", "0") as service, open_console(browser, service) as console:
        console.show(service, {"a.csv": "a\n1\n", "a.html": "<p>Gone"})
        for name in ("a.csv", "a.html"):
            expect(file_view(console, name)).to_contain_text("This file has expired")
        console.button("Download a.csv").click()
        expect(file_view(console, "a.csv").get_by_text("This file has expired")).to_have_count(2)
        expect(console.page.get_by_role("alert")).to_have_count(0)
