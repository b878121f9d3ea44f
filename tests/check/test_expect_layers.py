"""The three layers of checks, what is refused outright, and what is recorded."""

import json

import pytest

from events import Events, cancel, record
from expect_runs import EXAMPLE, ORDERS, Files, assert_outcome, check, failures, inputs_of, writing
from fake_internet import Internet
from fake_internet import internet as internet
from fake_internet import net as net
from fake_internet import proxied as proxied
from harness import Cloche, Json, Service
from process_tree import await_death, find_descendant

EXPECT = json.loads((EXAMPLE / "expect.json").read_text())
SUMMARY = (EXAMPLE / "expected.csv").read_text()
HEADER = SUMMARY.splitlines(keepends=True)[0]
TRUISM = {"actual": "SELECT 1", "expected": "SELECT 1"}


def run_example(service: Service, script: str) -> Json:
    return service.run((EXAMPLE / script).read_text(), inputs=inputs_of(ORDERS), expect=EXPECT)


@pytest.mark.smoke
def test_the_right_script_is_verified(service: Service) -> None:
    result = run_example(service, "summary.py")
    assert_outcome(result, "ok")
    assert result["verified_by"] == "caller"
    assert {entry["layer"] for entry in result["checks"]} == {"technical", "data"}
    assert record(service, result["run_id"])["checks"] == result["checks"]


@pytest.mark.smoke
def test_the_forgotten_refund_is_caught(service: Service) -> None:
    result = run_example(service, "forgetful.py")
    assert_outcome(result, "check_failed")
    [failed] = failures(result)
    assert (failed["name"], failed["layer"]) == ("only paid orders count", "data")
    assert "(earphones, 3, 400.00)" in failed["detail"]
    assert "(earphones, 2, 200.00)" in failed["detail"]
    assert "keyboard" not in failed["detail"]
    assert (result["exit_code"], len(result["artifacts"])) == (0, 1)


def test_files_and_stdout_alone_verify_nothing(warm: Service) -> None:
    expect = {**EXPECT, "queries": [], "stdout": {"contains": ["written"]}}
    result = check(warm, ORDERS, {"summary.csv": SUMMARY}, **expect)
    assert (result["outcome"], result["verified_by"]) == ("ok", "none")


def test_code_that_fails_is_not_checked_further(warm: Service) -> None:
    code = writing({"summary.csv": SUMMARY}) + "\nraise KeyError('x')"
    result = warm.run(code, inputs=inputs_of(ORDERS), expect=EXPECT)
    assert_outcome(result, "code_error")
    assert [entry["layer"] for entry in failures(result)] == ["technical"]


@pytest.mark.parametrize(
    ("outputs", "word"),
    [
        ({"Summary.csv": SUMMARY}, "missing"),
        ({"../summary.csv": SUMMARY}, "working directory"),
        ({"summary.csv": ""}, "empty"),
        ({"summary.csv": "\n"}, "summary.csv"),
        ({"summary.csv": "<!DOCTYPE html><html><body>no</body></html>"}, "type_mismatch"),
        ({"summary.csv": HEADER + "=SUM(A1),1,1\n"}, "active_content"),
        ({"summary.csv": "product,orders,revenue\na,1,2\n"}, "paid_orders"),
        ({"summary.csv": HEADER}, "0 rows"),
    ],
)
def test_an_artifact_that_will_not_do(warm: Service, outputs: Files, word: str) -> None:
    expect = {**EXPECT, "artifacts": [{**EXPECT["artifacts"][0], "min_rows": 1}]}
    assert_outcome(check(warm, ORDERS, outputs, **expect), "artifact_error", word)


@pytest.mark.parametrize(
    ("name", "content", "kind", "outcome"),
    [
        ("a.json", '{"total": {"paid": 1}}', "json", "ok"),
        ("a.json", '{"total": ', "json", "artifact_error"),
        ("a.txt", "words", "text", "ok"),
        ("a.txt", "words", "json", "artifact_error"),
        ("a.txt", "words", "application/json", "artifact_error"),
        ("a.txt", "[1]", "application/json", "ok"),
        ("a.txt", "words", "png", "artifact_error"),
        ("a.csv", SUMMARY, "text/csv", "ok"),
        ("a.csv", SUMMARY, "xlsx", "artifact_error"),
    ],
)
def test_types(warm: Service, name: str, content: str, kind: str, outcome: str) -> None:
    result = check(warm, {}, {name: content}, artifacts=[{"name": name, "type": kind}])
    assert_outcome(result, outcome)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"order.csv": "a\n1\n"}, ["orders.csv", "order.csv"]),
        ({"orders.csv": ""}, ["orders.csv"]),
        ({"orders.csv": "product,price,status\na,1,paid\n"}, ["amount", "price"]),
        ({"orders.csv": "product,amount,status\na,1,paid\nb, ,void\n"}, ["amount", "line 3"]),
    ],
)
def test_bad_inputs_keep_the_code_from_running(
    warm: Service, inputs: Files, words: list[str]
) -> None:
    result = check(warm, inputs, {"summary.csv": SUMMARY}, **EXPECT)
    assert_outcome(result, "input_error", *words)
    assert (result["exit_code"], result["stdout_excerpt"], result["artifacts"]) == (None, "", [])


def test_settings_say_how_an_input_is_read(warm: Service) -> None:
    inputs = {"x.dat": "a|b\n Größe |DAY\n1.234|03/04/2025\n".encode("cp1252")}
    entry = {"name": "x.dat", "table": "t", "header_line": 2, "encoding": "windows-1252"}
    entry |= {"delimiter": "|", "decimal_mark": ",", "date_order": "dmy", "columns": ["größe"]}
    query = {"actual": "SELECT 1234, '2025-04-03'", "expected": "SELECT größe, day FROM input.t"}
    assert_outcome(check(warm, inputs, {}, inputs=[entry], queries=[query]), "ok")


@pytest.mark.parametrize(("wanted", "outcome"), [("总计", "ok"), ("TOTAL", "check_failed")])
def test_stdout_is_searched_beyond_its_excerpt(warm: Service, wanted: str, outcome: str) -> None:
    code = "import sys; print('x' * 99999, '总计', 'x' * 99999); print('TOTAL', file=sys.stderr)"
    result = warm.run(code, expect={"stdout": {"contains": ["x", wanted]}})
    assert_outcome(result, outcome)
    assert result["checks"][-1]["layer"] == "business"


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ([], "expect"),
        ({"query": []}, "query"),
        ({"inputs": [{"name": "t.csv", "colums": []}]}, "colums"),
        ({"inputs": [{"name": "t.csv", "encoding": "klingon"}]}, "encoding"),
        ({"artifacts": [{"name": "../a.csv"}]}, "artifacts[0].name"),
        ({"artifacts": [{"name": "a.csv", "type": "spreadsheet"}]}, "artifacts[0].type"),
        ({"queries": [{"actual": "SELECT 1"}]}, "expected"),
        ({"queries": [{**TRUISM, "tolerance": -1}]}, "tolerance"),
        ({"queries": [{**TRUISM, "expected": "SELECT a FROM"}]}, "queries[0].expected"),
        ({"queries": [{**TRUISM, "actual": "DROP TABLE input.t"}]}, "queries[0].actual"),
        ({"queries": [{**TRUISM, "actual": "SELECT 1\0, 2"}]}, "queries[0].actual"),
        ({"queries": [{**TRUISM, "actual": f"SELECT {'(' * 30000}1{')' * 30000}"}]}, "deep"),
        ({"queries": [TRUISM], "inputs": [{"name": "u.csv", "table": "T"}]}, "u.csv"),
        ({"queries": [TRUISM], "artifacts": [{"name": "a.csv"}, {"name": "b/a.tsv"}]}, "b/a.tsv"),
        ({"inputs": [{"name": "t.csv"}, {"name": "u.csv", "table": "t"}]}, "u.csv"),
        ({"stdout": {"contains": "TOTAL"}}, "stdout.contains"),
        ({"verifier": {"code": " "}}, "verifier.code"),
        ({"verifier": {"language": "cobol", "code": "x"}}, "verifier.language"),
    ],
)
def test_refused(warm: Service, expect: object, cause: str) -> None:
    inputs = inputs_of({"t.csv": "a\n1\n", "u.csv": "a\n1\n"})
    reply = warm.request("POST", "/v1/runs", {"code": "pass", "inputs": inputs, "expect": expect})
    assert reply.status == 400, reply.body
    assert cause in reply.json()["error"]["message"]


def test_a_query_does_not_pick_one_of_two_artifacts(warm: Service) -> None:
    outputs = {"summary.csv": SUMMARY, "summary.tsv": "product\tpaid_orders\trevenue\na\t1\t1\n"}
    result = check(warm, ORDERS, outputs, queries=EXPECT["queries"])
    assert_outcome(result, "artifact_error", "summary.csv", "summary.tsv")
    assert_outcome(check(warm, ORDERS, outputs, **EXPECT), "ok")


def test_a_url_is_fetched_once(net: Internet, proxied: Service) -> None:
    result = proxied.run(
        "pass",
        inputs=[{"name": "t.csv", "url": "http://site.test/t.csv"}],
        network={"allow": ["site.test"]},
        expect={
            "inputs": [{"name": "t.csv", "columns": ["hello", "世界"]}],
            "queries": [{"actual": "SELECT 0", "expected": "SELECT count(世界) FROM input.t"}],
            "verifier": {"code": "assert '世界' in open('input/t.csv').read()"},
        },
    )
    assert_outcome(result, "ok")
    assert [visit.path for visit in net.visits] == ["/t.csv"]
    (kept,) = record(proxied, result["run_id"])["inputs"]
    assert [path.name for path in (proxied.cloche.state / "files").iterdir()] == [kept["file_id"]]


ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.mark.parametrize(
    ("expect", "process"),
    [
        ({"queries": [{**TRUISM, "actual": ENDLESS}]}, "table"),
        ({"verifier": {"language": "shell", "code": "sleep 600"}}, "sleep"),
    ],
)
def test_cancelling_during_a_check(warm: Service, expect: Json, process: str) -> None:
    with Events(warm, "print('over')", expect=expect, limits={"wall_ms": 600_000}) as events:
        events.await_text("over\n")
        checker = find_descendant(warm, process)
        cancel(warm, events.run_id)
        result = events.result()
    assert (result["outcome"], result["verified_by"]) == ("cancelled", "none")
    assert result["stdout_excerpt"] == "over\n"
    await_death(checker)


def test_env_values_are_not_recorded(cloche: Cloche) -> None:
    secret = "s3cr3t-t0ken-of-the-caller"
    expect = {
        "queries": [{"name": secret, "actual": f"SELECT '{secret}'", "expected": "SELECT 1"}],
        "stdout": {"contains": [secret]},
        "verifier": {"code": f"import os; exit(os.environ['TOKEN'])  # {secret}"},
    }
    with cloche.serve() as service:
        result = service.run("pass", env={"TOKEN": secret}, expect=expect)
        recorded = record(service, result["run_id"])
    assert [secret in entry["detail"] for entry in failures(result)] == [True] * 3
    assert len(failures(recorded)) == 3
    assert "os.environ" in json.dumps(recorded)
    for path in cloche.state.glob("cloche.db*"):
        assert secret.encode() not in path.read_bytes()


@pytest.mark.parametrize(("script", "status"), [("summary.py", 0), ("forgetful.py", 1)])
def test_on_the_command_line(cloche: Cloche, script: str, status: int) -> None:
    flags = ["--input", EXAMPLE / "orders.csv", "--expect", EXAMPLE / "expect.json"]
    done = cloche.call("run", EXAMPLE / script, *flags)
    assert done.returncode == status, done.stderr
    assert ("(earphones, 3, 400.00)" in done.stderr) == bool(status)
