"""Queries that reconcile the output with the inputs."""

import random
from decimal import ROUND_HALF_UP, Decimal, localcontext

import pytest

from expect_runs import assert_outcome, check, failures, reconcile, workbook
from harness import Service

SALES = "item,price,qty\na,9.50,10\na,100.00,2\nb,20.25,9\n"
GAPS = "item,price,qty\na,1.50,2\na,2.00,\nb,3.00,4\n"
CENT = Decimal("0.01")


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        ("b a a", "ok"),
        ("a b", "check_failed"),
        ("a b b", "check_failed"),
        ("a A b", "check_failed"),
    ],
)
def test_rows_count_as_often_as_they_occur(warm: Service, rows: str, outcome: str) -> None:
    output = "\n".join(["item", *rows.split()])
    assert_outcome(reconcile(warm, SALES, "SELECT item FROM input.t", output), outcome)


@pytest.mark.parametrize("selected", ["price", "sum(price)"])
def test_two_empty_sides_show_nothing(warm: Service, selected: str) -> None:
    sides = f"SELECT {selected} FROM input.t WHERE item = 'z'", "price\n"
    actual = f"SELECT {selected} FROM output.out"
    assert_outcome(reconcile(warm, SALES, *sides, actual=actual), "check_failed", "allow_empty")
    assert_outcome(reconcile(warm, SALES, *sides, actual=actual, allow_empty=True), "ok")


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("total", "tolerance", "outcome"),
    [
        ("129.7500", 0, "ok"),
        ("129.751", 0, "check_failed"),
        ("129.76", 0.01, "ok"),
        ("129.74", "0.01", "ok"),
        ("129.761", 0.01, "check_failed"),
    ],
)
def test_tolerance(warm: Service, total: str, tolerance: object, outcome: str) -> None:
    sql = "SELECT sum(price) FROM input.t"
    assert_outcome(reconcile(warm, SALES, sql, f"s\n{total}\n", tolerance=tolerance), outcome)


def test_a_tolerance_that_reorders_many_rows(warm: Service) -> None:
    table = "n,key\n" + "".join(f"{i % 2},k{i}\n" for i in range(20000))
    output = "n,key\n" + "".join(f"{1 - i % 2},k{i}\n" for i in range(20000))
    assert_outcome(reconcile(warm, table, "SELECT * FROM input.t", output, tolerance=1), "ok")


@pytest.mark.parametrize(
    ("sql", "right", "wrong"),
    [
        ("SELECT count(*) FROM input.t WHERE price > 10", "2", "3"),
        ("SELECT count(*) FROM input.t WHERE qty > '9'", "1", "0"),
        ("SELECT item FROM input.t GROUP BY item HAVING sum(price) > 100", "a", "b"),
        ("SELECT item FROM input.t GROUP BY item ORDER BY sum(price) DESC LIMIT 1", "a", "b"),
        ("SELECT price FROM input.t ORDER BY price LIMIT 1", "9.5", "100"),
        ("SELECT max(price) FROM input.t", "100", "9.5"),
        ("SELECT min(qty) FROM input.t", "2", "10"),
        ('SELECT sum("PRICE") FROM input.T', "129.75", "129.76"),
        ("SELECT sum(price) OVER (ORDER BY qty) FROM input.t", "100 120.25 129.75", "100 120 129"),
        (
            "SELECT sum(price) OVER (ORDER BY qty ROWS 1 PRECEDING) FROM input.t",
            "100 120.25 29.75",
            "100 120.25 129.75",
        ),
        ("SELECT rank() OVER (PARTITION BY item ORDER BY price) FROM input.t", "1 1 2", "1 2 3"),
        # Floating point is rounded to the output's decimals, two at least.
        ("SELECT avg(price / 7) FROM input.t", "6.18", "6.2"),
        ("SELECT avg(price / 7) FROM input.t", "6.1786", "6.1800"),
        ("SELECT avg(price / 7) FROM input.t", "6.178571428571429", "6.178571429571429"),
        ("SELECT sum(price * 1.1) FROM input.t", "142.73", "142.74"),
        ("SELECT m FROM (SELECT sum(price) / 7 AS m FROM input.t)", "18.54", "18.53"),
        ("SELECT * FROM (SELECT price / 7 FROM input.t WHERE qty = 2)", "14.29", "14.28"),
        ("WITH u (m) AS (SELECT price / 7 FROM input.t) SELECT max(m) FROM u", "14.29", "14.3"),
        ("SELECT sum(price) * 10000000 + 0.25 FROM input.t", "1297500000.25", "1297500000.26"),
        ("SELECT sum(price) * 1e11 / 7 FROM input.t", "1853571428571.00", "1853571428500.00"),
        # What is exact is not.
        ("SELECT sum(decimal_mul(price, 0.001)) FROM input.t", "0.12975", "0.13"),
        (
            "SELECT decimal_round(decimal_mul(price, 0.1), 2) FROM input.t WHERE qty = 9",
            "2.03",
            "2.02",
        ),
    ],
)
def test_numbers(warm: Service, sql: str, right: str, wrong: str) -> None:
    for cells, outcome in ((right, "ok"), (wrong, "check_failed")):
        assert_outcome(reconcile(warm, SALES, sql, "\n".join(["v", *cells.split()])), outcome)


@pytest.mark.parametrize("digits", [4, 13, 16, 18, 24])
def test_arithmetic_agrees_with_python(warm: Service, digits: int) -> None:
    chance = random.Random(digits)
    with localcontext(prec=60, rounding=ROUND_HALF_UP):
        rows = [
            (f"g{i % 20}", *(chance.randrange(-(10**n) // 3, 10**n) * CENT for n in (digits, 4)))
            for i in range(300)
        ]
        terms = {
            "a": lambda a, _: a,
            "decimal_add(a, b)": lambda a, b: a + b,
            "decimal_sub(a, b)": lambda a, b: a - b,
            "decimal_mul(a, b)": lambda a, b: a * b,
            "decimal_round(decimal_mul(a, b), 2)": lambda a, b: (a * b).quantize(CENT),
        }
        outputs, queries = {}, []
        for i, (sql, term) in enumerate(terms.items()):
            sums = {g: sum(term(a, b) for h, a, b in rows if h == g) for g, _, _ in rows}
            for name, error in ((f"right{i}", 0), (f"wrong{i}", CENT)):
                lines = [f"{g},{total + error * (g == 'g7'):f}" for g, total in sums.items()]
                outputs[f"{name}.csv"] = "\n".join(["g,total", *lines])
                actual = f"SELECT * FROM output.{name}"
                expected = f"SELECT g, sum({sql}) FROM input.t GROUP BY g"
                queries.append({"name": name, "actual": actual, "expected": expected})

    table = "g,a,b\n" + "".join(f"{g},{a:f},{b:f}\n" for g, a, b in rows)
    failed = failures(check(warm, {"t.csv": table}, outputs, queries=queries))
    assert [entry["name"] for entry in failed] == [f"wrong{i}" for i in range(len(terms))], failed
    assert all("(g7, " in entry["detail"] for entry in failed), failed


def test_long_numbers_sort_as_numbers_and_stay_whole(warm: Service) -> None:
    least, most = "99999999999999999.01", "200000000000000000.07"
    table = f"v\n123456789012345678.50\n{most}\n{least}\n"
    sql = "SELECT min(v), max(v) FROM input.t"
    assert_outcome(reconcile(warm, table, sql, f"a,b\n{least},{most}\n"), "ok")


@pytest.mark.parametrize("cell", ["", "n/a"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(qty) FROM input.t",
        "SELECT avg(qty) FROM input.t",
        "SELECT sum(price * qty) FROM input.t",
        "SELECT sum(price * qty) FROM input.t WHERE item <> ''",
        "SELECT sum(decimal_mul(price, qty)) FROM input.t",
        "SELECT sum(v) FROM (SELECT price - qty AS v FROM input.t)",
    ],
)
def test_a_cell_that_is_no_number_is_not_added_up(warm: Service, sql: str, cell: str) -> None:
    result = reconcile(warm, GAPS.replace(",\n", f",{cell}\n"), sql, "v\n15\n")
    assert_outcome(result, "input_error", "qty", "line 3")
    assert result["exit_code"] is None


@pytest.mark.parametrize("cell", ["", "n/a"])
@pytest.mark.parametrize(
    ("sql", "value", "skip_blanks"),
    [
        ("SELECT avg(qty) FROM input.t", 3, True),
        ("SELECT sum(price * qty) FROM input.t", 15, True),
        ("SELECT sum(price * qty) FROM input.t WHERE item = 'b'", 12, False),
        ("SELECT sum(price * qty) FROM input.t WHERE qty NOT IN ('', 'n/a')", 15, False),
        ("SELECT sum(price * qty) FROM input.t WHERE trim(qty) NOT IN ('', 'n/a')", 15, False),
        ("SELECT sum(price * nullif(qty, '{}')) FROM input.t", 15, False),
        ("SELECT sum(2 * q) FROM (SELECT qty q FROM input.t) WHERE q <> '{}'", 12, False),
        ("SELECT sum(price * 2) FROM input.t WHERE qty = '{}'", 4, False),
    ],
)
def test_such_a_cell_may_be_left_out(
    warm: Service, sql: str, value: int, skip_blanks: bool, cell: str
) -> None:
    table = GAPS.replace(",\n", f",{cell}\n")
    result = reconcile(warm, table, sql.format(cell), f"v\n{value}\n", skip_blanks=skip_blanks)
    assert_outcome(result, "ok")


@pytest.mark.parametrize(
    "join", ["JOIN input.t ON t.item = i.item", "JOIN input.t USING (item)", ""]
)
def test_outer_joins(warm: Service, join: str) -> None:
    inputs = {"t.csv": SALES, "i.csv": "item,label\na,Apple\nb,Bean\nc,Corn\n"}
    joined = f"LEFT {join}" if join else "NATURAL LEFT JOIN input.t"
    expected = f"SELECT label, sum(price) FROM input.i {joined} GROUP BY label"
    queries = [{"actual": "SELECT * FROM output.out", "expected": expected}]
    for corn, outcome in (("", "ok"), ("1", "check_failed")):
        output = f"label,sum\nApple,109.50\nBean,20.25\nCorn,{corn}\n"
        assert_outcome(check(warm, inputs, {"out.csv": output}, queries=queries), outcome)


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("007", "1234567890123456789", "ok"),
        ("7", "1234567890123456789", "check_failed"),
        ("007", "1234567890123456788", "check_failed"),
    ],
)
def test_ids_stay_whole(warm: Service, first: str, second: str, outcome: str) -> None:
    table = "id,n\n007,1\n1234567890123456789,2\n"
    output = f"id,n\n{first},1\n{second},2\n"
    assert_outcome(reconcile(warm, table, "SELECT id, n FROM input.t", output), outcome)


@pytest.mark.parametrize(("total", "outcome"), [("129.75", "ok"), ("259.50", "check_failed")])
def test_totals_rows(warm: Service, total: str, outcome: str) -> None:
    sql = "SELECT item, sum(price) FROM input.t GROUP BY item"
    output = f"item,sum\na,109.50\nb,20.25\nTotal,{total}\n"
    assert_outcome(reconcile(warm, SALES + "Total,129.75,21\n", sql, output), outcome)


@pytest.mark.parametrize(
    ("table", "entry", "outcome"),
    [
        ('"订单.一月"', {}, "ok"),
        ("订单", {"sheet": "一月"}, "ok"),
        ("orders", {"sheet": "一月", "table": "orders"}, "ok"),
        ('"订单.二月"', {}, "check_failed"),
        ('"订单.三月"', {}, "expect_error"),
        ("订单", {}, "input_error"),
    ],
)
def test_sheets_with_chinese_names(
    warm: Service, table: str, entry: dict[str, str], outcome: str
) -> None:
    january = [["商品", " 金额 "], ["耳机", 120.1], ["耳机", 80.2], ["合计", 200.3]]
    inputs = {"订单.xlsx": workbook({"一月": january, "二月": [["商品", "金额"], ["耳机", 1]]})}
    outputs = {"汇总.xlsx": workbook({"表": [["商品", "收入"], ["耳机", 200.3]]})}
    query = {
        "actual": "SELECT 商品, 收入 FROM output.汇总",
        "expected": f"SELECT 商品, sum(金额) FROM input.{table} GROUP BY 商品",
    }
    listed = [{"name": "订单.xlsx", **entry}]
    assert_outcome(check(warm, inputs, outputs, inputs=listed, queries=[query]), outcome)


@pytest.mark.parametrize(
    ("actual", "expected", "outcome", "word"),
    [
        ("SELECT v FROM output.out", "SELECT cost FROM input.t", "expect_error", "cost"),
        ("SELECT v FROM output.out", 'SELECT "cost" FROM input.t', "expect_error", "cost"),
        ("SELECT v FROM output.out", "SELECT qty FROM input.u", "expect_error", "input.u"),
        ("SELECT v FROM output.out", "SELECT nope(qty) FROM input.t", "expect_error", "nope"),
        ("SELECT v FROM output.out", "SELECT json(item) FROM input.t", "expect_error", "JSON"),
        ("SELECT v FROM output.out", "SELECT item, qty FROM input.t", "expect_error", "columns"),
        ("SELECT w FROM output.out", "SELECT qty FROM input.t", "artifact_error", "column: w"),
        ("SELECT v FROM output.gone", "SELECT qty FROM input.t", "artifact_error", "gone"),
    ],
)
def test_who_is_blamed(warm: Service, actual: str, expected: str, outcome: str, word: str) -> None:
    assert_outcome(reconcile(warm, SALES, expected, "v\n1\n", actual=actual), outcome, word)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("selected", "limits", "word"),
    [
        ("count(*)", {"wall_ms": 2000}, "limit of 5"),
        ("hex(zeroblob(9999))", {"disk_bytes": 1 << 20}, "disk"),
    ],
)
def test_an_endless_query_ends_at_a_limit(
    warm: Service, selected: str, limits: dict[str, int], word: str
) -> None:
    sql = f"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT {selected} FROM n"
    expect = {"queries": [{"actual": "SELECT 1", "expected": sql}]}
    assert_outcome(warm.run("pass", expect=expect, limits=limits), "expect_error", word)
