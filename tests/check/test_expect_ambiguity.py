"""A verdict never rests on a guess, and says what it has assumed and what it has not read."""

import json

import pytest

from events import record
from expect_runs import EXAMPLE, assert_outcome, check, failures, reconcile, workbook
from harness import Cloche, Service

FUEL = "firm,litres\nShell,100\nEsso,250\nTotal,90\n"
DAYS = "day,n\n03/04/2025,1\n05/06/2024,2\n"
WORDS = "name,score\nAnn,ill\nBo,71\nCy,64\n"
LANDS = "land,n\nNA,1\nDE,2\n"
WEIGHTS = "item,weight\na,9 kg\nb,10 kg\n"


# The first query gives the same under both readings, and the second does not.
@pytest.mark.parametrize(
    ("table", "same", "answer", "differing", "words"),
    [
        (FUEL, "max(litres) FROM t", 250, "sum(litres) FROM t", ["line 4", "keep_totals"]),
        (FUEL, "litres FROM t WHERE firm = 'Total'", 90, "count(*) FROM t", ["line 4"]),
        (DAYS, "n FROM t ORDER BY day LIMIT 1", 2, "min(day) FROM t", ["line 2", "date_order"]),
        ("a,b\n12.500,1\n750,2\n", "count(a) FROM t", 2, "max(a) FROM t", ["decimal_mark"]),
        ("v,n\n1.1,5\n1.10,7\n", "sum(v) FROM t", 2.2, "count(DISTINCT v) FROM t", ["line 3"]),
        ("v,n\n31/12/65,1\n", "strftime('%m', v) FROM t", 12, "v FROM t", ["pivot_year"]),
        (WORDS, "min(score) FROM t", 64, "max(score) FROM t", ['"ill" on line 2', "na_values"]),
        (WORDS, "name FROM t WHERE score = 'ill'", "Ann", "name FROM t WHERE score > 70", ["ill"]),
        (LANDS, "n FROM t WHERE land = 'NA'", 1, "count(land) FROM t", ["line 2", "na_values"]),
        (WEIGHTS, "count(weight) FROM t", 2, "max(weight) FROM t", ["text_columns"]),
        (
            WEIGHTS,
            "weight FROM t WHERE item = 'a'",
            "9 kg",
            "item FROM t WHERE weight > 9",
            ["9 kg"],
        ),
        ("n,note\nAnn,5,ok\nBo,7,bad\n", "count(*) FROM t", 2, "n FROM t", ["line 2", "row_names"]),
        ("1,2,3\n7,5,9\n", 'max("3") FROM t', 9, "max(column3) FROM t", ["header_line"]),
        (
            "a,n\nAl,100\nBob,150\nCarl,250\nDave,500\n",
            "min(n) FROM t",
            100,
            "sum(n) FROM t",
            ["line 5"],
        ),
        (
            "land,n\nAy,120\nBe,80\nCe,45\nWorld,245\n",
            "min(n) FROM t",
            45,
            "sum(n) FROM t",
            ["line 5"],
        ),
        (
            "a,n,c\nx,10,EUR\ny,20,EUR\nTotal,35,EUR\n",
            "min(n) FROM t",
            10,
            "sum(n) FROM t",
            ["line 4"],
        ),
        ("a,n\nx,100\ny,200\n,305\n", "min(n) FROM t", 100, "sum(n) FROM t", ["line 4"]),
        (
            "a,n\nx,1\ny,5\n\nPrinted,2025-01-01\n",
            "min(n) FROM t",
            1,
            "count(*) FROM t",
            ["line 5"],
        ),
        ("time,temp\ns,C\n1,20\n2,21\n", "min(temp) FROM t", 20, "count(*) FROM t", ["line 2"]),
        ("a,n\nA,1,200\nB,2,300\n", "count(*) FROM t", 2, "sum(n) FROM t", ["row_names"]),
        ("v,n\n3.9,5\n3.10,7\n3.11,9\n", "sum(n) FROM t", 21, "v FROM t", ["text_columns"]),
        ("at\n9:30 AM\n1:05 PM\n", "count(at) FROM t", 2, "max(at) FROM t", ["sorts as text"]),
        ("id\n007\n90\n100\n", "count(id) FROM t", 3, "max(id) FROM t", ["sorts as text"]),
        ("d\n25.03.14\n25.04.01\n", "count(d) FROM t", 2, "max(d) FROM t", ["date_order"]),
        ("a,n\nx,1\n\nAnn Lee,\n", "sum(n) FROM t", 1, "count(*) FROM t", ["line 4", "keep_lines"]),
    ],
)
def test_only_a_doubt_that_matters_is_asked_about(
    warm: Service, table: str, same: str, answer: object, differing: str, words: list[str]
) -> None:
    assert_outcome(reconcile(warm, table, f"SELECT {same}", f"v\n{answer}\n"), "ok")
    assert_outcome(reconcile(warm, table, f"SELECT {differing}", "v\n1\n"), "input_error", *words)


@pytest.mark.smoke
def test_the_question_comes_before_the_code_is_run(warm: Service) -> None:
    assert reconcile(warm, FUEL, "SELECT sum(litres) FROM t", "v\n440\n")["exit_code"] is None


def test_doubts_that_matter_only_together(warm: Service) -> None:
    table = "day,amount\n03/04/2025,12.500\n01/01/2025,750\n"
    sql = "SELECT count(*) FROM t WHERE day < '2025-04-01' AND amount < 100"
    assert_outcome(reconcile(warm, table, sql, "v\n0\n"), "input_error")


@pytest.mark.parametrize(
    ("table", "entry", "sql", "answer"),
    [
        (WORDS, {"na_values": ["ill"]}, "max(score)", 71),
        (LANDS, {"na_values": []}, "count(land)", 2),
        (LANDS, {"na_values": ["NA"]}, "count(land)", 1),
        (WORDS + "Di,5\nN/A,6\n", {"text_columns": ["name"]}, "count(name)", 5),
        (WORDS + "Di,5\nN/A,6\n", {"na_values": ["ill"]}, "count(name)", 4),
        ("n,note\nAnn,5,ok\nBo,7,bad\n", {"row_names": False}, "min(n)", "Ann"),
        ("n,note\nAnn,5,ok\nBo,7,bad\n", {"row_names": True}, "min(n)", 5),
        (WEIGHTS, {"text_columns": ["weight"]}, "max(weight)", "9 kg"),
    ],
)
def test_a_setting_settles_it(
    warm: Service, table: str, entry: dict[str, object], sql: str, answer: object
) -> None:
    query = {"actual": "SELECT * FROM output.out", "expected": f"SELECT {sql} FROM t"}
    files = {"t.csv": table}, {"out.csv": f"v\n{answer}\n"}
    assert_outcome(check(warm, *files, inputs=[{"name": "t.csv", **entry}], queries=[query]), "ok")


BUYERS = "shop,buyer\na,x\na,y\nb,x\n"
BY_SHOP = "SELECT shop, count(DISTINCT buyer) FROM t GROUP BY 1"
GERMAN = "day;v\n03/04/2025;1.250\n13/04/2025;2.000,5\n"


@pytest.mark.parametrize(
    ("table", "sql", "right", "wrong"),
    [
        (BUYERS, BY_SHOP, "s,n\na,2\nb,1\nTotal,2\n", "s,n\na,2\nb,1\nTotal,4\n"),
        (
            BUYERS,
            f"{BY_SHOP} UNION ALL SELECT 'Total', 3",
            "s,n\na,2\nb,1\nTotal,3\n",
            "s,n\na,2\nb,1\n",
        ),
        (
            "firm,land,n\nShell,UK,5\nTotal,FR,7\n",
            "SELECT firm, n FROM t",
            "firm,n\nShell,5\nTotal,7\n",
            "firm,n\nShell,5\nTotal,5\n",
        ),
        (GERMAN, "SELECT min(day) FROM t", "d\n03/04/2025\n", "d\n04/03/2025\n"),
        (GERMAN, "SELECT 'a', min(v) FROM t", "k;v\na;1.250\n", "k,v\na,1.250\n"),
        (GERMAN, "SELECT min(v) FROM t", "v\n1.250\n", "v\n1.25\n"),
        (BUYERS, "SELECT shop, 30 FROM t GROUP BY 1", "shop,0\na,30\nb,30\n", "shop,0\na,30\n"),
        (
            "k,v\na,10\na,20\nb,30\n",
            "SELECT k, avg(v) FROM t GROUP BY 1",
            "k,v\na,15\nb,30\nAll,20\n",
            "k,avg_v\na,15\nb,30\nTotal,999\n",
        ),
        (
            "k,v\na,10\na,20\n",
            "SELECT k, sum(v), avg(v) FROM t GROUP BY 1",
            ",v,v\n,sum,mean\nk,,\na,30,15\n",
            ",v,v\n,sum,mean\nk,,\na,30,16\n",
        ),
        ("k,v\na,1\nb,\n", "SELECT v FROM t", 'v\n1.0\n""\n', "v\n1.0\n"),
        (GERMAN, "SELECT 'a', min(v) / 1000.0 FROM t", "k,v\na,1.250\n", "k,v\na,1250\n"),
        ("k,v\na,1234\n", "SELECT * FROM t", 'k,v\na,"1,234"\n', "k,v\na,1.234\n"),
        (LANDS, "SELECT * FROM t", LANDS, "land,n\nXX,1\nDE,2\n"),
    ],
)
def test_an_artifact_is_read_by_the_evidence(
    warm: Service, table: str, sql: str, right: str, wrong: str
) -> None:
    assert_outcome(reconcile(warm, table, sql, right), "ok")
    assert_outcome(reconcile(warm, table, sql, wrong), "check_failed")


@pytest.mark.parametrize(("code", "outcome"), [("1.10", "ok"), ("1.1", "check_failed")])
def test_a_code_keeps_its_last_zero(warm: Service, code: str, outcome: str) -> None:
    query = {"actual": "SELECT * FROM output.out", "expected": "SELECT v FROM t WHERE n = 7"}
    files = {"t.csv": "v,n\n1.1,5\n1.10,7\n"}, {"out.csv": f"best\n{code}\n"}
    listed = [{"name": "t.csv", "text_columns": ["v"]}]
    assert_outcome(check(warm, *files, inputs=listed, queries=[query]), outcome)


SALES = "Sales\n\nitem,day,n\na,03.04.2025,1\nb,05.06.2025,2\nTotal,,3\n"
SUM = {"actual": "SELECT n FROM output.out", "expected": "SELECT sum(n) FROM input.t"}


def test_the_result_says_what_was_assumed_and_what_was_not_read(warm: Service) -> None:
    outputs = {
        "out.csv": "n,share\n3,7\n",
        "notes.txt": "trust me",
        "book.xlsx": workbook({"A": [["n"], [3]], "B": [["m"], [9]]}),
    }
    queries = [SUM, {**SUM, "actual": 'SELECT n FROM output."book.A"'}]
    result = check(warm, {"t.csv": SALES, "unread.csv": SALES}, outputs, queries=queries)
    assert_outcome(result, "ok")
    assert [(a["file"], a["line"]) for a in result["assumptions"]] == [("t.csv", 1), ("t.csv", 6)]
    assert "totals row" in result["assumptions"][1]["text"]
    assert {entry["artifact"]: entry["columns"] for entry in result["unchecked"]} == {
        "out.csv": ["share"],
        "notes.txt": None,
        "book.xlsx": ["B.m"],
    }

    kept = record(warm, result["run_id"])
    assert (kept["assumptions"], kept["unchecked"]) == (result["assumptions"], result["unchecked"])


def test_a_clean_check_has_nothing_to_add(warm: Service) -> None:
    result = check(warm, {"t.csv": "n\n1\n2\n"}, {"out.csv": "n\n3\n"}, queries=[SUM])
    assert (result["outcome"], result["assumptions"], result["unchecked"]) == ("ok", [], [])
    assert not any("difference" in entry for entry in result["checks"])


def test_a_doubt_that_made_no_difference_is_an_assumption(warm: Service) -> None:
    [assumed] = reconcile(warm, DAYS, "SELECT count(day) FROM t", "v\n2\n")["assumptions"]
    assert (assumed["line"], "date_order" in assumed["text"]) == (2, True)


def test_differing_rows_are_a_table(warm: Service) -> None:
    table = "k,n\n" + "".join(f"k{i:02},{i}\n" for i in range(12))
    [failed] = failures(reconcile(warm, table, "SELECT * FROM t", "key,count\nk00,0\nzz,\n"))
    assert failed["difference"] == {
        "columns": ["key", "count"],
        "actual": {"rows": [["zz", ""]], "count": 1},
        "expected": {"rows": [[f"k{i:02}", str(i)] for i in range(1, 11)], "count": 11},
    }


def test_the_summary_has_the_caveats(cloche: Cloche) -> None:
    folder = cloche.state.parent
    (folder / "t.csv").write_text(SALES)
    (folder / "expect.json").write_text(json.dumps({"queries": [SUM]}))
    code = "open('output/out.csv', 'w').write('n,share\\n3,7\\n')"
    [line] = cloche.call(
        "run", "-c", code, "--input", "t.csv", "--expect", "expect.json"
    ).stderr.splitlines()
    assert (
        "verified; assumed in t.csv: line 1 is taken for a title / t.csv: line 6 is a totals"
        in line
    )
    assert "; unchecked: out.csv (share); wrote output/out.csv" in line


def test_a_failed_runs_files_are_kept_apart(cloche: Cloche) -> None:
    flags = ["--input", EXAMPLE / "orders.csv", "--expect", EXAMPLE / "expect.json", "--overwrite"]
    output = cloche.state.parent / "output"
    cloche.call("run", EXAMPLE / "summary.py", *flags)
    lines = cloche.call("run", EXAMPLE / "forgetful.py", *flags).stderr.splitlines()
    assert "200.00" in (output / "summary.csv").read_text()
    assert "400.00" in (output / "failed" / "summary.csv").read_text()
    assert lines[:-1] == [
        'Rows that differ in "only paid orders count":',
        "            product    paid_orders  revenue",
        "  output    earphones  3            400.00",
        "  expected  earphones  2            200.00",
    ]
    assert lines[-1].endswith("wrote output/failed/summary.csv")
