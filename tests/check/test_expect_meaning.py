"""SQL that means what it looks like, and who is blamed when it may not."""

import random
import statistics

import pytest

from expect_runs import assert_outcome, check, failures, reconcile
from harness import Service

GAPS = "id,amount,status,day\na,50,paid,2025-01-05\nb,,,\nc,200,void,2025-02-01\nd,N/A,N/A,-\n"
TIMES = "at,n\n2025-03-30 08:00,1\n2025-03-31 10:00,2\n2025-04-01 00:00,4\n"
PADDED = "hour,n,open\n01,5,true\n02,7,false\n10,3,true\n"


def column_of(cells: object) -> str:
    return "\n".join(["v", *str(cells).split()]) + "\n"


@pytest.mark.parametrize(
    ("table", "sql", "right", "wrong"),
    [
        (GAPS, "count(*) FROM t WHERE amount > 100", 1, 3),
        (GAPS, "count(*) FROM t WHERE NOT amount > 100", 1, 3),
        (GAPS, "count(*) FROM t WHERE day < '2025-02-01'", 1, 3),
        (GAPS, "count(*) FROM t WHERE status < 'q'", 1, 3),
        (GAPS, "max(amount) FROM t", 200, "N/A"),
        (GAPS, "min(status) FROM t", "paid", "void"),
        (GAPS, "count(amount) + count(status) + count(day) FROM t", 6, 12),
        (GAPS, "count(DISTINCT status) FROM t", 2, 4),
        (GAPS, "id FROM t ORDER BY amount LIMIT 1", "a", "b"),
        (GAPS, "id FROM t ORDER BY -amount ASC, id LIMIT 1", "c", "b"),
        (GAPS, "id FROM t ORDER BY amount DESC LIMIT 1", "c", "d"),
        (GAPS, "id FROM t ORDER BY amount NULLS FIRST, id LIMIT 1", "b", "a"),
        (GAPS, "id FROM (SELECT id, rank() OVER (ORDER BY day) r FROM t) WHERE r = 1", "a", "b d"),
        (GAPS, "count(*) FROM t x JOIN t y ON x.status = y.status", 2, 4),
        (GAPS, "count(*) FROM t x JOIN t y USING (amount)", 2, 4),
        (GAPS, "status FROM t ORDER BY 1 LIMIT 1", "paid", "void"),
        (GAPS, "id FROM t WHERE coalesce(status, 'x') = 'x' AND status IS NULL", "b d", "a"),
        (GAPS, "id FROM t WHERE NOT status = 'void' AND instr(status, 'p') = 0", "b d", "a"),
        (GAPS, "id FROM t WHERE amount IS NOT '' OR length(trim(day)) > 0", "a c", "a"),
        (GAPS, "id FROM t WHERE 7 NOT IN (SELECT amount FROM t) AND id < 'b'", "a", "b"),
        (GAPS, "count(*) FROM t x LEFT JOIN t y ON x.id = y.id + 9 WHERE y.status != 'x'", 0, 4),
        ("k,n\na,1\nb,\n", "count(*) FROM t WHERE n = 'N/A'", 0, 1),
        ("n,range\n8,2\n6,1\n", "n FROM t ORDER BY n / range LIMIT 1", 8, 6),
        (TIMES, "sum(n) FROM t WHERE at <= date('2025-03-31')", 3, 7),
        (TIMES, "sum(n) FROM t WHERE strftime('%Y-%m-%d %H:00', at) = '2025-03-31 10:00'", 2, 3),
        (TIMES, "sum(n) FROM t WHERE strftime('%m', at) = '3'", 3, 4),
        (GAPS, "id FROM t WHERE day = '2025-02-01 00:00:00'", "c", "a"),
        (PADDED, "sum(open) FROM (SELECT iif(open = 'True', 1, 0) AS open FROM t)", 2, 0),
        (PADDED, "sum(open * n) FROM t WHERE (open AND n > 0)", 8, 0),
        (PADDED, "n > 4 FROM t", "True True False", "True False False"),
        (
            "at,n\n2025-03-01T10:00-08:00,1\n2025-03-01T12:00+02:00,2\n",
            "n FROM t ORDER BY at LIMIT 1",
            2,
            3,
        ),
        ("a,b\n4,1000\n", "a / b FROM t", "0.004", "0.4"),
        ("year\n1987\n", "year / 10 * 10 FROM t", 1980, 1990),
        ("a\n1.0002\n2.345\n", "sum(a) FROM t", "3.35", "3.34"),
        ("a\n3\n", "1.0 * a / 4194304 FROM t", 3 / 4194304, 0),
        (GAPS, "sum(amount) FROM t WHERE id = 'z'", 0, 1),
        (GAPS, "sum(amount) FROM t WHERE amount > 100", 200, 250),
        (GAPS, "sum(CASE WHEN amount < 100 THEN amount END) FROM t", 50, 250),
        (GAPS, "sum(CASE WHEN amount IS NOT NULL THEN amount END) FROM t", 250, 50),
        (GAPS, "sum(CASE amount WHEN '' THEN 1 ELSE amount END) FROM t", 252, 250),
        (GAPS, "sum(coalesce(amount, 1)) FROM t", 252, 250),
        (GAPS, "median(amount) FROM t", 125, 25),
        # The spellings of a blank.
        (GAPS, "id FROM t WHERE amount = ''", "b d", "a"),
        (GAPS, "id FROM t WHERE '' = t.amount", "b d", "a"),
        (GAPS, "id FROM t WHERE amount IS NULL", "b d", "a"),
        (GAPS, "id FROM t WHERE trim(status) == ''", "b d", "a"),
        (GAPS, "id FROM t WHERE NOT amount != ''", "b d", "a"),
        (GAPS, "id FROM t WHERE status IN ('', 'paid')", "a b d", "a"),
        (GAPS, "id FROM t WHERE length(status) = 0", "b d", "a"),
        (GAPS, "sum(amount) FROM t WHERE amount != ''", 250, 50),
        (GAPS, "sum(nullif(amount, '')) FROM t", 250, 50),
        (GAPS, "id || status FROM t WHERE id < 'c'", "apaid b", "apaid"),
        (GAPS, "id FROM t WHERE status != 'void'", "a b d", "a b"),
        (GAPS, "id FROM t WHERE status NOT IN ('void') AND status NOT LIKE 'p%'", "b d", "b"),
        (GAPS, "id FROM t WHERE amount != 50", "c", "b c"),
        (TIMES, "sum(n) FROM t WHERE at <= '2025-03-31'", 3, 7),
        (TIMES, "sum(n) FROM t WHERE at BETWEEN '2025-03-31' AND '2025-03-31'", 2, 3),
        (TIMES, "sum(n) FROM t WHERE at > '2025-03-31'", 4, 7),
        (TIMES, "sum(n) FROM t WHERE at = '2025-03-31' OR at != '2025-03-30'", 6, 4),
        (TIMES, "sum(n) FROM t WHERE at >= '2025-03-31T10:00'", 6, 7),
        (GAPS, "id FROM t WHERE day >= '2025-02-01 00:00:00'", "c", "a"),
        (TIMES, "sum(n) FROM t WHERE strftime('%m', at) = 3", 3, 4),
        (TIMES, "DISTINCT strftime('%m', at) FROM t", "3 4", "3 5"),
        (PADDED, "sum(n) FROM t WHERE hour >= 2", 10, 7),
        (PADDED, "sum(n) FROM t WHERE hour IN (1, 10)", 8, 3),
        (PADDED, "sum(n) FROM t WHERE hour BETWEEN 2 AND 9", 7, 10),
        (PADDED, "sum(n) FROM t WHERE open", 8, 15),
        (PADDED, "sum(n) FROM t WHERE open = FALSE OR open = 'maybe'", 7, 15),
        (PADDED, "sum(open) FROM t", 2, 3),
        ("at\n2025-03-31T23:30:00-05:00\n", "at FROM t", "2025-04-01T04:30Z", "2025-03-31T23:30Z"),
        # Numbers.
        ("a,b\n4,1000\n", "1.0 * a / b FROM t", "0.004", "0.00"),
        ("a,b\n4,1000\n250,1000\n", "1.0 * a / b FROM t", "0.004 0.25", "0.0 0.25"),
        ("a\n1.1\n2.2\n", "sum(a) FROM t", 1.1 + 2.2, "3.3000001"),
        ("a\n1000000.1\n-1000000\n", "sum(a) FROM t", 1000000.1 - 1000000, "0.10001"),
        ("a\n0.1\n0.2\n-0.3\n", "sum(a) FROM t", 0.1 + 0.2 - 0.3, "0.0001"),
        ("a,b\n0.1,0.2\n", "a + b - 0.3 FROM t", 0, "0.01"),
        ("a\n3.3000000000000003\n", "a FROM t", "3.3", "3.31"),
        ("a\n6.02E+53\n1\n", "sum(a) FROM t", "6.02e+53", "6.03e+53"),
        (f"a\n1.5\n{'9' * 38}\n", "count(a) FROM t", 2, 1),
        ("a\n2.67\n2.68\n", "round(avg(a), 2) FROM t", "2.67", "2.66"),
        ("a\n2\n3\n", "round(avg(a)) FROM t", 2, "2.4"),
    ],
)
def test_meaning(warm: Service, table: str, sql: str, right: object, wrong: object) -> None:
    assert_outcome(reconcile(warm, table, f"SELECT {sql}", column_of(right)), "ok")
    assert_outcome(reconcile(warm, table, f"SELECT {sql}", column_of(wrong)), "check_failed")


ZONED = "at,n\n2025-03-31T23:30:00-05:00,5\n2025-03-02T10:00:00-05:00,7\n"


@pytest.mark.parametrize(
    ("table", "sql", "meant", "cause"),
    [
        ("a\n3\n4\n", "sum(a) / 2 FROM t", "3.5", "x / 2.0"),
        ("a,b\n4,1000\n", "a / b FROM t", 0, "CAST"),
        ("a\n1\n2\n9\n", "percentile(a, 0.5) FROM t", 2, "a percentage"),
        (PADDED, "hour FROM t", "1 2 10", "leading zero"),
        (TIMES, "sum(n) FROM t WHERE at > '2025-03-31'", 6, "midnight"),
        (TIMES, "max(at) FROM t WHERE n < 4", "2025-03-31", "date(x)"),
        (ZONED, "sum(n) FROM t WHERE strftime('%m', at) = '03'", 12, "UTC"),
        (ZONED, "sum(n) / 5 FROM t WHERE date(at) < '2025-04-01'", "2.4", "several slips"),
        ("r\n12.5%\n8%\n", "count(*) FROM t WHERE r > 10", 1, "fraction"),
        (GAPS, "count(*) FROM t WHERE amount != 50", 3, "a blank is unequal"),
        (GAPS, "count(*) FROM t WHERE amount != -50", 4, "a blank is unequal"),
        (GAPS, "count(status) FROM t", 3, "N/A"),
    ],
)
def test_a_slip_of_the_check_is_not_the_codes(
    warm: Service, table: str, sql: str, meant: object, cause: str
) -> None:
    assert_outcome(reconcile(warm, table, f"SELECT {sql}", column_of(meant)), "expect_error", cause)
    assert_outcome(reconcile(warm, table, f"SELECT {sql}", column_of(99)), "check_failed")


def test_statistics_agree_with_python(warm: Service) -> None:
    chance = random.Random(1)
    xs = [1e6 + chance.randrange(10**4) / 100 for _ in range(201)]
    ys = [round(3 * x + chance.gauss(0, 40), 2) for x in xs]
    slope, intercept = statistics.linear_regression(xs, ys)
    truths = {
        "median(x)": statistics.median(xs),
        "percentile(y, 12.25)": statistics.quantiles(ys, n=400, method="inclusive")[48],
        "percentile(y, 100)": max(ys),
        "stddev_samp(x)": statistics.stdev(xs),
        "stddev_pop(x)": statistics.pstdev(xs),
        "var_samp(y)": statistics.variance(ys),
        "var_pop(y)": statistics.pvariance(ys),
        "corr(y, x)": statistics.correlation(xs, ys),
        "regr_slope(y, x)": slope,
        "regr_intercept(y, x)": intercept,
    }
    table = (
        "x,y\n" + "".join(f"{x:.2f},{y:.2f}\n" for x, y in zip(xs, ys, strict=True)) + "N/A,N/A\n"
    )
    queries = [
        {
            "name": f"{name} {factor}",
            "actual": f"SELECT {truth * factor!r}",
            "expected": f"SELECT {name} FROM t",
        }
        for name, truth in truths.items()
        for factor in (1, 1.0001)
    ]
    failed = failures(check(warm, {"t.csv": table}, {}, queries=queries))
    assert [entry["name"] for entry in failed] == [f"{name} 1.0001" for name in truths], failed


@pytest.mark.parametrize("function", ["median", "stddev_pop"])
def test_statistics_over_a_window(warm: Service, function: str) -> None:
    values = random.Random(2).choices(range(20), k=60)
    reference = statistics.median if function == "median" else statistics.pstdev
    truths = [f"{i},{reference(values[max(0, i - 3) : i + 1]):.4f}\n" for i in range(60)]
    table = "i,v\n" + "".join(f"{i},{value}\n" for i, value in enumerate(values))
    sql = f"SELECT i, {function}(v) OVER (ORDER BY i ROWS 3 PRECEDING) FROM t"
    assert_outcome(reconcile(warm, table, sql, "i,v\n" + "".join(truths)), "ok")


@pytest.mark.unsanitized
@pytest.mark.parametrize(("spread", "divisors"), [(10**4, (7, 13)), (40, (8, 8)), (3, (200, 8))])
def test_rounded_columns_are_paired_at_any_size(
    warm: Service, spread: int, divisors: tuple[int, int]
) -> None:
    """With few values, many rows are equal and many are halves, which go either way."""
    chance = random.Random(spread)
    rows = [(chance.randint(2, spread), chance.randint(2, spread)) for _ in range(30000)]
    lines = [
        ",".join(
            f"{n / d + chance.choice((-1e-9, 1e-9)):.2f}"
            for n, d in zip(row, divisors, strict=True)
        )
        for row in rows
    ]
    chance.shuffle(lines)
    table = "a,b\n" + "".join(f"{a},{b}\n" for a, b in rows)
    sql = "SELECT a / {}.0, b / {}.0 FROM t".format(*divisors)
    assert_outcome(reconcile(warm, table, sql, "\n".join(["a,b", *lines])), "ok")

    [failed] = failures(reconcile(warm, table, sql, "\n".join(["a,b", "-1.00,1.00", *lines[1:]])))
    assert failed["difference"]["actual"] == {"rows": [["-1.00", "1.00"]], "count": 1}
    assert failed["difference"]["expected"]["count"] == 1


def test_a_zero_is_right_in_a_column_that_shows_its_rounding(warm: Service) -> None:
    parts = [4, *range(111, 1000, 70)]
    output = column_of(" ".join(f"{part / 1000:.2f}" for part in parts))
    table = column_of(" ".join(map(str, parts)))
    assert_outcome(reconcile(warm, table, "SELECT v / 1000.0 FROM t", output), "ok")
