"""LibreChat's programmatic calls, in Python and in bash."""

from __future__ import annotations

from pathlib import Path

import pytest

from harness import Cloche, Json, Reply, Service
from librechat import PREFIX, Chat, Signer
from openapi_schema import check_reply, example_for

ROUTE = "/exec/programmatic"
PRICE = {
    "name": "get-price",
    "description": "The price of an item.",
    "parameters": {"type": "object", "properties": {"item": {"type": "string"}}},
    "allowed_callers": ["code_execution"],
}


def start(chat: Chat, code: str, **fields: object) -> Reply:
    body = {"code": code, "tools": [PRICE], "files": list(chat.files.values()), **fields}
    return chat.request("POST", ROUTE, body)


def answer(chat: Chat, waiting: Json) -> Reply:
    def result(call: Json) -> Json:
        item = call["input"].get("item", "")
        if item == "gold":
            return {"result": None, "is_error": True, "error_message": "not for sale"}
        return {"result": {"price": len(item)}, "is_error": False}

    results = [{"call_id": call["id"], **result(call)} for call in waiting["tool_calls"]]
    body = {"continuation_token": waiting["continuation_token"], "tool_results": results}
    return chat.request("POST", ROUTE, body)


def finish(chat: Chat, code: str, **fields: object) -> tuple[Json, list[list[str]]]:
    """Gives the last reply, and the names of the tools that each before it called."""
    reply, rounds = start(chat, code, **fields), []
    while (step := check_reply(reply, "POST", PREFIX + ROUTE, 200)).get("tool_calls"):
        assert step["status"] == "tool_call_required"
        rounds.append([call["name"] for call in step["tool_calls"]])
        reply = answer(chat, step)
    return chat.take(reply), rounds


PYTHON = """
items = open("items.txt").read().split()
prices = await asyncio.gather(*(get_price(item=item) for item in items))
open("/mnt/data/items.txt", "a").write(json.dumps([one["price"] for one in prices]))
try:
    await get_price(item="gold")
except Exception as error:
    print(error)
"""
BASH = """
for item in $(cat items.txt); do get_price "{\\"item\\": \\"$item\\"}" > "/tmp/$item" & done
wait
echo -n "[$(cut -c10 /tmp/tea), $(cut -c10 /tmp/milk)]" >> /mnt/data/items.txt
get_price '{"item": "gold"}' 2> /tmp/error || cut -d' ' -f2- /tmp/error
"""


def call_in_both_languages(service: Service) -> None:
    for code, fields, sizes in [(PYTHON, {}, [2, 1]), (BASH, {"lang": "bash"}, [1, 1, 1])]:
        chat = Chat(service)
        chat.upload({"items.txt": b"tea milk "})
        result, rounds = finish(chat, code, **fields)
        assert (result["status"], result["stderr"]) == ("completed", ""), result
        assert result["stdout"] == "not for sale\n"
        assert rounds == [["get-price"] * size for size in sizes]
        assert chat.download("items.txt") == b"tea milk [3, 4]"


@pytest.mark.smoke
def test_code_calls_tools_and_changes_a_file(service: Service) -> None:
    call_in_both_languages(service)


def test_code_calls_tools_however_the_sandbox_is_enforced(host: Service) -> None:
    call_in_both_languages(host)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "await _3dview(); await in_tool(); await time(); await ab_c()"),
        ("bash", "_3d_view; in_tool; time_tool '{}'; echo | xargs bash -c ab_c"),
    ],
)
def test_a_tool_has_the_name_that_the_model_was_told(
    warm: Service, language: str, code: str
) -> None:
    names = ["3d.view", "in", "time", "a;$(b) c"]
    tools = [{"name": name} for name in names]
    result, rounds = finish(Chat(warm), code, language=language, tools=tools)
    assert (result["stderr"], rounds) == ("", [[name] for name in names])


def test_a_tool_hides_a_built_in_function_from_the_program_alone(service: Service) -> None:
    code = "await open(); await list(); import fractions; print(fractions.Fraction(2, 4))"
    result, rounds = finish(Chat(service), code, tools=[{"name": "open"}, {"name": "list"}])
    assert (result["stdout"], rounds) == ("1/2\n", [["open"], ["list"]]), result


def test_bash_passes_long_arguments_and_refuses_bad_ones(warm: Service) -> None:
    code = """get_price "{\\"item\\": \\"$(head -c 200000 /dev/zero | tr '\\0' x)\\"}"
    get_price tea; get_price '[]'; get_price '{"item": 1}'"""
    result, rounds = finish(Chat(warm), code, lang="bash")
    assert (result["status"], result["stdout"], len(rounds)) == ("error", '{"price":200000}\n', 1)
    assert result["stderr"].count("must be a JSON object") == 2 and "string" in result["stderr"]


def test_a_failure_is_an_error_with_its_traceback(warm: Service) -> None:
    result, _ = finish(Chat(warm), "price = await get_price(item='tea')\nprice['cost']")
    assert result["status"] == "error" and "KeyError" in result["error"]
    assert "line 2" in result["stderr"]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"language": "ruby"}, "language must be python or bash"),
        ({"tools": []}, "tools must be a list of 1 to 512"),
        ({"tools": [{}]}, "tools[0] must be an object with a name"),
        ({"tools": [{"name": "a-b"}, {"name": "a b"}]}, "another tool named a_b"),
        ({"continuation_token": "x"}, "continuation_token must be"),
        ({"continuation_token": "0" * 32, "tool_results": [{}]}, "with a call_id"),
    ],
)
def test_a_bad_request_is_refused(warm: Service, fields: Json, text: str) -> None:
    reply = start(Chat(warm), "pass", **fields)
    assert text in check_reply(reply, "POST", PREFIX + ROUTE, 400)["error"]


def test_the_example_fits_the_specification(warm: Service) -> None:
    result, rounds = finish(Chat(warm), **example_for(PREFIX + ROUTE))
    assert (result["status"], len(rounds)) == ("completed", 1)


def test_only_its_user_continues_a_program(cloche: Cloche, tmp_path: Path) -> None:
    own, other = Signer(tmp_path / "own"), Signer(tmp_path / "other")
    config = tmp_path / "cloche.conf"
    config.write_text(f"librechat-key = {own.public}\n[tenant b]\nlibrechat-key = {other.public}\n")
    with cloche.serve("--config", config) as service:
        ann = Chat(service, own.token("ann"))
        waiting = start(ann, "print(await get_price(item='tea'))").json()
        for token in (own.token("bob"), own.token("ann", tenant_id="b"), other.token("ann")):
            assert answer(Chat(service, token), waiting).status == 404
        assert answer(ann, waiting).json()["stdout"] == "{'price': 3}\n"


def test_a_run_of_another_protocol_is_not_continued(warm: Service) -> None:
    waiting = warm.run("import tools; tools.get()", tools=[{"name": "get"}])
    assert answer(Chat(warm), {**waiting, "continuation_token": waiting["run_id"]}).status == 404
    cancelled = warm.request("POST", f"/v1/runs/{waiting['run_id']}/cancel")
    assert cancelled.json()["outcome"] == "cancelled"
