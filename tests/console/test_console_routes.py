"""The console's files, and the two routes that it needs beside those of runs and tasks."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path

import pytest

from fake_model import EXAMPLE, ORDERS
from harness import Cloche, Service
from openapi_schema import check_reply, named, validate
from test_files import upload
from test_keys import Caller, make_key


@pytest.mark.smoke
def test_a_file_is_sent_again_only_if_it_has_changed(warm: Service) -> None:
    first = warm.request("GET", "/console/console.js")
    again = warm.request(
        "GET", "/console/console.js", None, {"If-None-Match": first.headers["ETag"]}
    )
    assert (first.status, first.headers.get_all("Cache-Control")) == (200, ["no-cache"])
    assert (again.status, again.body) == (304, b"")


@pytest.mark.parametrize("path", ["/console/", "/console/..", "/console/..%2fopenapi.yaml", "//"])
def test_nothing_else_is_served(warm: Service, path: str) -> None:
    assert warm.request("GET", path).status == 404


def test_a_table_is_what_inspect_prints(service: Service, cloche: Cloche) -> None:
    path = f"/v1/files/{upload(service, 'data/orders.csv', ORDERS.encode())['file_id']}/table"
    table = service.request("GET", path).json()
    assert table == json.loads(cloche.call("inspect", "--json", EXAMPLE / "orders.csv").stdout)
    assert service.request("GET", f"{path}?rows=1").json()["sample"] == table["sample"][:1]
    for query in ("rows=1001", "rows=", "rows=-1", "rows=1%00", "sheet=a", "view=", "view=a"):
        check_reply(service.request("GET", f"{path}?{query}"), "GET", "/v1/files/{id}/table", 400)


def test_a_raw_table_has_every_row_as_it_is_written(warm: Service) -> None:
    text = 'Sales\n\nitem;amount\n"a\nb";1.200,50\nc;2,00\nTotal;1.202,50\n'
    path = f"/v1/files/{upload(warm, 'a.csv', text.encode())['file_id']}/table?view=raw"
    table = check_reply(warm.request("GET", f"{path}&rows=9"), "GET", "/v1/files/{id}/table", 200)
    assert table["sample"] == [
        ["Sales", ""],
        ["", ""],
        ["item", "amount"],
        ["a\nb", "1.200,50"],
        ["c", "2,00"],
        ["Total", "1.202,50"],
    ]
    start = warm.request("GET", f"{path}&rows=1").json()
    assert (start["rows"], start["sample"]) == (6, [["Sales"]])


def test_a_raw_table_has_each_member_and_a_bounded_sample(warm: Service) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("wide.csv", "1,2\n" * 50 + "1," * 1500 + "1\n3,4\n")
        archive.writestr("broken.xlsx", "no workbook")
    file_id = upload(warm, "a.zip", content.getvalue())["file_id"]
    table = warm.request("GET", f"/v1/files/{file_id}/table?view=raw&rows=1000").json()
    assert (table["rows"], table["sample"]) == (52, [["1", "2"]] * 50)
    problems = {sheet["name"]: bool(sheet["problem"]) for sheet in table["sheets"]}
    assert problems == {"wide": False, "broken": True}


@pytest.mark.parametrize("view", ["typed", "raw"])
@pytest.mark.parametrize(("name", "content"), [("a.txt", b"a"), ("a.json", b"{"), ("a.csv", b"")])
def test_a_file_that_holds_no_table_is_a_415(
    warm: Service, name: str, content: bytes, view: str
) -> None:
    file_id = upload(warm, name, content)["file_id"]
    reply = warm.request("GET", f"/v1/files/{file_id}/table?view={view}")
    assert name in check_reply(reply, "GET", "/v1/files/{id}/table", 415)["error"]["message"]


def test_the_host_has_the_isolation_of_a_run_and_leaves_no_record(service: Service) -> None:
    result = service.run("", language="shell")
    host = check_reply(service.request("GET", "/v1/host"), "GET", "/v1/host", 200)
    assert (host["isolation"], host["problem"]) == (result["isolation"], None)
    assert (
        service.request("GET", "/v1/runs?limit=1").json()["runs"][0]["run_id"] == result["run_id"]
    )


def test_the_host_has_the_tenants_own_settings(cloche: Cloche, tmp_path: Path) -> None:
    (tmp_path / "conf").write_text(
        "keep-records = forever\n[tenant acme]\n"
        "max-wall-ms = 5000\nallow-host = a.test\nstorage-bytes = 1K\n"
    )
    keys = [make_key(cloche, name) for name in ("acme", "other")]
    with cloche.serve("--config", tmp_path / "conf") as service:
        acme, other = (Caller(service, key).request("GET", "/v1/host").json() for key in keys)
    validate(acme, named("Host"))
    assert (acme["limits"]["wall_ms"], acme["ceilings"]["wall_ms"]) == (5000, 5000)
    assert (other["limits"]["wall_ms"], other["ceilings"]["wall_ms"]) == (30_000, 600_000)
    assert (acme["allowed_hosts"], acme["storage_bytes"]) == (["a.test"], 1024)
    assert (other["allowed_hosts"], other["storage_bytes"]) == ([], None)
    assert other["retention"] == {
        "files_ms": 7 * 86_400_000,
        "content_ms": 30 * 86_400_000,
        "records_ms": None,
    }
