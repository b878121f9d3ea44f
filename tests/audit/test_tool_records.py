"""Tool calls in a run's record, and a replay that answers from there."""

from harness import Service
from test_records import SECRET, state_bytes
from test_replay import replay
from tool_caller import TOOLS, converse

CODE = """
import tools
for item in ("tea", "gin", 5):
    try: print(tools.get_price(item))
    except tools.ToolError as error: print(error)
"""


def test_each_call_is_in_the_record(service: Service) -> None:
    run_id = converse(service, CODE)["run_id"]
    record = service.request("GET", f"/v1/runs/{run_id}").json()
    hashes = [call.pop("input_sha256") for call in record["tool_calls"]]
    refusal = 'get_price: input.item must be of type "string"'

    assert (record["tools"], len(set(hashes))) == (TOOLS, 3)
    assert [call.pop("name") for call in record["tool_calls"]] == ["get_price"] * 3
    assert record["tool_calls"] == [
        {"id": "call_1", "input": {"item": "tea"}, "status": "ok", "output": 3},
        {"id": "call_2", "input": {"item": "gin"}, "status": "error", "error": "no gin today"},
        {"id": "call_3", "input": {"item": 5}, "status": "refused", "error": refusal},
    ]
    (listed,) = service.request("GET", "/v1/runs?limit=1").json()["runs"]
    assert set(listed["tool_calls"][0]) == {"id", "name", "input_sha256", "status"}


def test_runs_show_counts_the_calls(cold: Service) -> None:
    run_id = converse(cold, CODE + "tools.get_price('jam')")["run_id"]
    lines = ("Tool calls   get_price, ok: 2", "get_price, error: 1", "get_price, refused: 1")
    assert f"\n{'':13}".join(lines) in cold.cloche.call("runs", "show", run_id).stdout


def test_a_replay_answers_from_the_record(cold: Service) -> None:
    again = replay(cold.cloche, converse(cold, CODE)["run_id"])
    assert again["same"], again["differences"]
    assert again["result"]["stdout_excerpt"].startswith("3\nno gin today\n")


def test_a_replay_that_calls_otherwise_differs(cold: Service) -> None:
    first = converse(cold, "import os, tools; tools.echo(x=os.urandom(8).hex())")
    again = replay(cold.cloche, first["run_id"])
    assert "tool call call_1" in [one["field"] for one in again["differences"]]
    assert "made no such call" in again["result"]["error"]["message"]


def test_a_variables_value_stays_out_of_the_record(cold: Service) -> None:
    start = "import os, tools; key = os.environ['KEY']\n"
    plain = converse(cold, start + "print(tools.echo(x=key)['x'] == key)", env={"KEY": SECRET})
    keyed = converse(cold, start + "tools.echo(**{key: 1})", env={"KEY": SECRET})

    assert (plain["rounds"], keyed["rounds"]) == ([[{"x": SECRET}]], [[{SECRET: 1}]])
    assert SECRET.encode() not in state_bytes(cold.cloche)
    assert replay(cold.cloche, plain["run_id"], "--env", f"KEY={SECRET}")["same"]
