"""An application with tools, which answers the calls of a run."""

from collections.abc import Callable

from harness import Json, Reply, Service

PRICES = {"tea": 3, "cake": 4.5, "jam": 2}
GET_PRICE = {
    "name": "get_price",
    "description": "The price of an item.",
    "parameters": {
        "type": "object",
        "properties": {"item": {"type": "string"}},
        "required": ["item"],
        "additionalProperties": False,
    },
}
ECHO = {"name": "echo"}
TOOLS = [GET_PRICE, ECHO]


def result_of(call: Json) -> Json:
    if call["name"] != "get_price":
        return {"id": call["id"], "output": call["input"]}
    item = call["input"]["item"]
    if item not in PRICES:
        return {"id": call["id"], "error": f"no {item} today"}
    return {"id": call["id"], "output": PRICES[item]}


def post_results(service: Service, waiting: Json, results: object, **options: object) -> Reply:
    path = f"/v1/runs/{waiting['run_id']}/tool_results"
    return service.request("POST", path, {"results": results}, **options)


def answer(service: Service, waiting: Json, perform: Callable[[Json], Json] = result_of) -> Json:
    reply = post_results(service, waiting, [perform(call) for call in waiting["tool_calls"]])
    assert reply.status == 200, reply.body
    return reply.json()


def finish(service: Service, reply: Json, perform: Callable[[Json], Json] = result_of) -> Json:
    """Gives the result, with the inputs of each round of calls as `rounds`."""
    rounds = []
    while reply["outcome"] == "tool_calls":
        rounds.append([call["input"] for call in reply["tool_calls"]])
        reply = answer(service, reply, perform)
    return {**reply, "rounds": rounds}


def converse(service: Service, code: str, **fields: object) -> Json:
    return finish(service, service.run(code, **{"tools": TOOLS, **fields}))
