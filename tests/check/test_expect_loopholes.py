"""Ways in which a wrong result might pass for a verified one."""

import pytest

from expect_runs import check, reconcile
from harness import Service

TABLE = "item,v\npear,100\nfig,150\n"
ALL_ROWS = "SELECT item, v FROM input.t"


@pytest.mark.parametrize(
    ("foot", "outcome"),
    [
        ("Total,250\n", "ok"),
        ("Subtotal,250\nTotal,250\n", "ok"),
        ("Total,250 dollars\n", "ok"),
        ("Subtotal,99999\n", "check_failed"),
        ("Total,450\nSum,250\n", "check_failed"),
        ("Total,250\nAverage,99999\n", "check_failed"),
        ("Total,450 dollars\n", "check_failed"),
    ],
)
def test_no_figure_hides_in_a_row_that_queries_skip(warm: Service, foot: str, outcome: str) -> None:
    assert reconcile(warm, TABLE, ALL_ROWS, TABLE + foot)["outcome"] == outcome


@pytest.mark.parametrize(
    ("column", "outcome"),
    [("total_price", "check_failed"), ("generated", "check_failed"), ("unit_price", "ok")],
)
def test_only_ratios_need_not_add_up(warm: Service, column: str, outcome: str) -> None:
    output = f"item,{column}\npear,100\nfig,150\nTotal,125\n"
    assert reconcile(warm, TABLE, ALL_ROWS, output)["outcome"] == outcome


def test_an_input_is_not_held_against_itself(warm: Service) -> None:
    query = {"actual": "SELECT sum(v) FROM t", "expected": "SELECT sum(v) FROM input.t"}
    result = check(warm, {"t.csv": TABLE}, {"t.csv": "item,v\npear,1\n"}, queries=[query])
    assert result["outcome"] == "expect_error"
    assert 'output."t"' in result["message"]


def test_a_last_row_with_a_blank_is_no_footnote(warm: Service) -> None:
    entry = {"name": "t.csv", "not_empty": ["v"]}
    result = check(warm, {"t.csv": TABLE + "\nplum,\n"}, {}, inputs=[entry])
    assert result["outcome"] == "input_error"
    assert "line 5" in result["message"]


def test_a_plan_called_all_is_data(warm: Service) -> None:
    table = "plan,v\nBasic,10\nAll,10\nPro,5\n"
    assert reconcile(warm, table, "SELECT sum(v) FROM input.t", "v\n25\n")["outcome"] == "ok"


def test_a_skipped_blank_is_not_averaged_as_zero(warm: Service) -> None:
    table = "item,v\npear,100\nfig,\n"
    for sql in ("SELECT avg(v*2) FROM t", "SELECT avg(decimal_mul(v, 2)) FROM t"):
        assert (
            reconcile(warm, table, sql, "v\n100\n", skip_blanks=True)["outcome"] == "check_failed"
        )
        assert reconcile(warm, table, sql, "v\n200\n", skip_blanks=True)["outcome"] == "ok"


def test_a_typo_in_the_verifier_is_no_reason_to_repair(warm: Service) -> None:
    result = check(warm, {}, {}, verifier={"code": "import os\nos.pth"})
    assert result["outcome"] == "expect_error"
