"""Honest programs that must behave as they do outside any sandbox. The cases are model-written."""

import json

from harness import ROOT, Caller, Json, text_inputs

CASES = [
    json.loads(line)
    for line in (ROOT / "tests/cases/ordinary-code.jsonl").read_text().split("\n")
    if line
]


def run_case(service: Caller, case: Json, **fields: object) -> Json:
    # A case's own timeout is for a quiet machine; a hang still fails at the default.
    return service.run(
        case["code"],
        language=case["language"],
        stdin=case.get("stdin", ""),
        inputs=text_inputs(case.get("files", {})),
        limits={"excerpt_bytes": 1 << 20},
        **fields,
    )


def check_case(service: Caller, case: Json, **fields: object) -> None:
    result = run_case(service, case, **fields)
    expected = case["expect"]

    assert result["exit_code"] == expected["exit_code"], result
    assert result["security_events"] == []
    for stream in ("stdout", "stderr"):
        text = result[f"{stream}_excerpt"]
        assert text == expected.get(stream, text), result
        for part in expected.get(f"{stream}_contains", []):
            assert part in text
    if "artifacts" in expected:
        assert {artifact["name"] for artifact in result["artifacts"]} == set(expected["artifacts"])
    if case.get("lines_differ_between_runs"):
        again = run_case(service, case, **fields)["stdout_excerpt"].splitlines()
        assert again
        assert not set(again) & set(result["stdout_excerpt"].splitlines())
