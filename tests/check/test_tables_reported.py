"""Small model-written files and checks, each after a fault that a public file or report showed."""

import json
from decimal import Decimal

import pytest

from expect_runs import inputs_of
from harness import ROOT, Cloche, Json, Service

CASES = ROOT / "tests" / "cases" / "reported"


def cases_in(name: str, key: str) -> dict[str, Json]:
    return {case[key]: case for case in map(json.loads, (CASES / name).read_text().splitlines())}


TABLES = cases_in("tables.jsonl", "file")
CHECKS = cases_in("checks.jsonl", "name")


def problems_of(found: Json) -> list[str]:
    if "error" in found:
        return [found["error"]["message"]]
    return [part["problem"] for part in (found, *found["columns"]) if part["problem"]]


def assert_is_read(service: Service, case: Json, found: Json, **settings: str) -> None:
    assert ([column["name"] for column in found["columns"]], found["rows"]) == (
        case["columns"],
        case["rows"],
    )
    assert case.get("warning", "") in " ".join(found["warnings"])

    figures = {"count(*)": case["rows"]}
    figures |= {f'sum("{name}")': total for name, total in case.get("sum", {}).items()}
    figures |= {f'count(DISTINCT "{name}")': n for name, n in case.get("distinct", {}).items()}
    query = {
        "actual": f"SELECT {', '.join(str(Decimal(str(n))) for n in figures.values())}",
        "expected": f"SELECT {', '.join(figures)} FROM input.t",
        "skip_blanks": True,
    }
    result = service.run(
        "",
        inputs=inputs_of({case["file"]: (CASES / case["file"]).read_bytes()}),
        expect={"inputs": [{"name": case["file"], "table": "t", **settings}], "queries": [query]},
    )
    assert result["outcome"] == "ok", result["message"]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_or_asked_about(cloche: Cloche, warm: Service, name: str) -> None:
    case = TABLES[name]
    found = json.loads(cloche.call("inspect", CASES / name, "--json").stdout)
    problems = problems_of(found)
    if case["may"] != "read_or_ask":
        assert bool(problems) == (case["may"] == "ask"), problems
    if not problems:
        assert_is_read(warm, case, found)
    if "encoding" in case:
        assert "set encoding" in problems[0]
        told = cloche.call("inspect", CASES / name, "--json", "--encoding", case["encoding"])
        assert_is_read(warm, case, json.loads(told.stdout), encoding=case["encoding"])


@pytest.mark.parametrize("name", CHECKS)
def test_a_verdict_is_true(warm: Service, name: str) -> None:
    request = dict(CHECKS[name]["request"])
    result = warm.run(request.pop("code"), **request)
    allowed = {
        "wrong": ("check_failed", "input_error"),
        "right": ("ok",),
        "arguable": ("ok", "expect_error", "input_error"),
    }
    assert result["outcome"] in allowed[CHECKS[name]["output_is"]], result["message"]
    assert (result["verified_by"] == "caller") == (result["outcome"] == "ok")
