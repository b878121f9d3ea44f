"""cloche runs replay: the same run again, or the reason why it can't be."""

import json
from dataclasses import replace

import pytest

from fake_model import EXAMPLE, EXPECT, ORDERS
from harness import Cloche, Json, Service, text_inputs
from test_records import SECRET, report, state_bytes, upload


def run(cloche: Cloche, code: str, *flags: object) -> str:
    done = cloche.call("run", "--json", "--lang=shell", "-c", code, *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["run_id"]


def replay(cloche: Cloche, run_id: str, *flags: object) -> Json:
    done = cloche.call("runs", "replay", run_id, "--json", *flags)
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    assert done.returncode == (0 if answer["same"] else 1)
    return answer


def refusal(cloche: Cloche, run_id: str, *flags: object) -> str:
    done = cloche.call("runs", "replay", run_id, *flags)
    assert (done.returncode, done.stdout) == (125, ""), done.stderr
    return done.stderr


@pytest.mark.smoke
def test_same_run_with_all_that_it_had(cold: Service) -> None:
    code = (EXAMPLE / "summary.py").read_text()
    code += "\nimport sys; print(sys.argv[1:], input(), open('input/a/b.txt').read())"
    inputs = [{"name": "a/b.txt", "file_id": upload(cold, "b.txt", b"uploaded")["file_id"]}]
    inputs += text_inputs({"orders.csv": ORDERS})
    fields = {"args": ["é", ""], "stdin": "typed\n", "user": "ada", "limits": {"wall_ms": 45_000}}
    first = cold.run(code, inputs=inputs, expect=EXPECT, **fields)
    assert first["outcome"] == "ok", first

    answer = replay(cold.cloche, first["run_id"])
    again = answer["result"]
    assert answer["differences"] == []
    assert again["replay_of"] == first["run_id"] != again["run_id"]
    assert (again["user"], again["limits"]["wall_ms"]) == ("ada", 45_000)
    assert (again["stdout_excerpt"], again["checks"]) == (first["stdout_excerpt"], first["checks"])


def test_differences_are_named(cloche: Cloche) -> None:
    code = 'echo "$N"; echo "$N" > output/a.txt; echo b > output/b.txt; exit "$N"'
    run_id = run(cloche, code, "--env=N=0")
    found = {d["field"]: d for d in replay(cloche, run_id, "--env=N=3")["differences"]}
    assert found.keys() == {"outcome", "exit_code", "stdout", "artifact a.txt"}
    assert (found["stdout"]["was"], found["stdout"]["now"]) == ("0\n", "3\n")
    assert "stdout differs" in cloche.call("runs", "replay", run_id, "--env=N=3").stdout
    assert "the same" in cloche.call("runs", "replay", run_id, "--env=N=0").stdout


def test_variables_are_given_anew(cloche: Cloche) -> None:
    run_id = run(cloche, 'echo "$TOKEN"', f"--env=TOKEN={SECRET}")
    assert "--env TOKEN=" in refusal(cloche, run_id)
    assert replay(cloche, run_id, f"--env=TOKEN={SECRET}")["same"]
    (hidden,) = replay(cloche, run_id, "--env=TOKEN=another")["differences"]
    assert hidden["field"] == "stdout", "though both excerpts read [redacted]"
    assert SECRET.encode() not in state_bytes(cloche)


def test_values_are_put_back_into_the_code(cloche: Cloche) -> None:
    passing = replace(cloche, env={"B": "second"})
    flags = (f"--env=A={SECRET}", "--pass-env=B")
    run_id = run(passing, f"echo second {SECRET} second", *flags)
    assert replay(passing, run_id, *flags)["same"]
    assert "code is not kept whole" in refusal(passing, run_id, "--env=A=wrong", "--pass-env=B")


@pytest.mark.parametrize(
    "fields",
    [
        {"args": ["sales"]},
        {"inputs": text_inputs({"sales.txt": "a"})},
        {"expect": {"artifacts": [{"name": "sales.txt"}]}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_value_that_was_also_a_name(cold: Service, fields: Json) -> None:
    code = 'echo "$@" input/* > "output/$A.txt"'
    one = cold.run(code, language="shell", env={"A": "sales"}, **fields)
    assert one["outcome"] == "ok"
    assert replay(cold.cloche, one["run_id"], "--env=A=sales")["differences"] == []

    two = cold.run(code, language="shell", env={"A": "sales", "B": "other"}, **fields)
    assert "several" in refusal(cold.cloche, two["run_id"], "--env=A=sales", "--env=B=other")


def test_input_that_is_not_kept(cloche: Cloche) -> None:
    path = cloche.state.parent / "in.txt"
    path.write_text("original")
    run_id = run(cloche, "cat input/in.txt", "--input", path, "--keep-files=0")
    assert "in.txt is not kept" in refusal(cloche, run_id)
    assert replay(cloche, run_id, "--input", path)["same"]
    path.write_text("changed")
    assert "hash differs" in refusal(cloche, run_id, "--input", path)


def test_kept_input_serves_until_it_expires(cloche: Cloche) -> None:
    path = cloche.state.parent / "in.txt"
    path.write_text("original")
    run_id = run(cloche, "cat input/in.txt", "--input", path)
    path.unlink()
    assert replay(cloche, run_id)["result"]["stdout_excerpt"] == "original"

    report(cloche, "gc", "--keep-files=0")
    assert "in.txt is not kept" in refusal(cloche, run_id)
    report(cloche, "gc", "--keep-content=0")
    assert "code is no longer kept" in refusal(cloche, run_id)
    report(cloche, "gc", "--keep-records=0")
    assert "no run with this id" in refusal(cloche, run_id)


def test_piped_stdin_is_not_taken_for_none(cloche: Cloche) -> None:
    done = cloche.call("run", "--json", "--lang=shell", "-c", "cat", stdin="piped")

    assert "came from a pipe" in refusal(cloche, json.loads(done.stdout)["run_id"])


@pytest.mark.parametrize("way", ["request", "path"])
def test_input_with_a_value_of_env_is_not_kept(cloche: Cloche, way: str) -> None:
    path = cloche.state.parent / "in.txt"
    path.write_text(f"token = {SECRET}")
    if way == "path":
        run_id = run(cloche, "wc -c input/in.txt", "--input", path, f"--env=TOKEN={SECRET}")
    else:
        with cloche.serve("--cold") as service:
            inputs = [{"name": "in.txt", "text": path.read_text()}]
            run_id = service.run("1", inputs=inputs, env={"TOKEN": SECRET})["run_id"]

    assert SECRET.encode() not in state_bytes(cloche)
    assert replay(cloche, run_id, "--input", path, f"--env=TOKEN={SECRET}")["same"]
