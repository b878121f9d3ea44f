"""Whatever the table, no wrong output is verified and no right one is sent for repair.

`pytest -rP` shows how many cases ended in each outcome.
"""

import os
from collections import Counter
from random import Random

import pytest

from expect_runs import check
from harness import Json, Service
from table_generator import Case, make_cases

pytestmark = pytest.mark.unsanitized

IS_LONG = bool(os.environ.get("CLOCHE_LONG"))
SEEDS = range(4 if IS_LONG else 1)
# Each table gives two cases.
TABLES_PER_SEED = 275 if IS_LONG else 120
# Some files are ambiguous on purpose, but asking about everything must not pass.
LEAST_SHARE_VERIFIED = 0.8
FAULTS_SHOWN = 5


def fault_in(case: Case, result: Json) -> str | None:
    if case.mistake and result["outcome"] == "ok":
        return f"verified a wrong output ({case.mistake})"
    if not case.mistake and result["next"] == "repair":
        return "sent a right output for repair"
    return None


def describe(case: Case, result: Json) -> str:
    return (
        f"--- input/{case.name}\n{case.shown.rstrip()}\n"
        f"--- query\n{case.query}\n"
        f"--- output/out.csv\n{case.output}"
        f"--- {result['outcome']}\n{result['message']}"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_no_verdict_is_wrong(warm: Service, seed: int) -> None:
    right: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    faults = []
    for number in range(TABLES_PER_SEED):
        for case in make_cases(Random(f"{seed}/{number}")):
            inputs, outputs = {case.name: case.content}, {"out.csv": case.output}
            result = check(warm, inputs, outputs, queries=[case.query])
            (wrong if case.mistake else right)[result["outcome"]] += 1
            if fault := fault_in(case, result):
                kinds[fault] += 1
                faults.append(f"Seed {seed}, table {number}: {fault}\n{describe(case, result)}")

    both = right + wrong
    summary = (
        f"Seed {seed}: {both.total()} cases, {both['input_error']} ended in a question, "
        f"{both['expect_error']} blamed the check; right outputs {dict(right)}, "
        f"wrong outputs {dict(wrong)}"
    )
    print(summary)
    if faults:
        pytest.fail("\n\n".join([str(dict(kinds)), *faults[:FAULTS_SHOWN]]), pytrace=False)
    assert right["ok"] >= LEAST_SHARE_VERIFIED * right.total(), summary
