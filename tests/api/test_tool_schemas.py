"""The check of a tool's arguments, held against the jsonschema package on random cases."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from harness import Json, Service
from tool_caller import converse

ATOMS = [None, True, False, 0, 1, 1.0, 2, 2.5, -3, 10, "", "a", "ab", "é😀", "b1"]
KEYS = ["a", "b", "ab"]
TYPES = ["null", "boolean", "object", "array", "number", "string", "integer"]
SIZES = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
INNER = ["items", "contains", "not", "additionalProperties", "propertyNames"]
TRY_ALL = """
import asyncio, json, sys, tools
calls = [getattr(tools, name)(v=value) for name, value in json.load(sys.stdin)]
results = await asyncio.gather(*calls, return_exceptions=True)
print(json.dumps([str(one) if isinstance(one, Exception) else None for one in results]))
"""


def random_value(chance: random.Random, depth: int = 2) -> object:
    count = chance.randrange(4)
    kind = chance.randrange(4) if depth else 0
    if kind == 2:
        return [random_value(chance, depth - 1) for _ in range(count)]
    if kind == 3:
        return {key: random_value(chance, depth - 1) for key in chance.sample(KEYS, count)}
    return chance.choice(ATOMS)


def random_schema(chance: random.Random, depth: int = 2) -> object:
    def inner() -> object:
        return random_schema(chance, depth - 1)

    plain = [
        lambda: {"type": chance.choice([chance.choice(TYPES), chance.sample(TYPES, 3)])},
        lambda: {chance.choice(SIZES): chance.randrange(3)},
        lambda: {chance.choice(BOUNDS): chance.choice([0, 1, 2.5])},
        lambda: {"multipleOf": chance.choice([2, 0.5])},
        lambda: {"pattern": chance.choice(["^a", "\\d$", "^.{2}$"])},
        lambda: {"const": random_value(chance, 0)},
        lambda: {"enum": chance.sample(ATOMS, 6)},
        lambda: {"required": chance.sample(KEYS, 1)},
        lambda: {"dependentRequired": {"a": ["b"]}},
        lambda: {"uniqueItems": True},
        lambda: {"$ref": "#/$defs/short"},
    ]
    nested = [
        lambda: {chance.choice(INNER): inner()},
        lambda: {chance.choice(["allOf", "anyOf", "oneOf", "prefixItems"]): [inner(), inner()]},
        lambda: {chance.choice(["properties", "patternProperties"]): {"a": inner()}},
        lambda: {"dependentSchemas": {"b": inner()}},
        lambda: {"contains": inner(), "minContains": chance.randrange(3), "maxContains": 2},
        lambda: {"if": inner(), "then": inner(), "else": inner()},
    ]
    if chance.random() < 0.1:
        return chance.random() < 0.5
    makers = chance.sample(plain + 2 * nested if depth else plain, 2)
    return {**makers[0](), **makers[1]()}


def tool_for(name: str, schema: object) -> Json:
    short = {"maxLength": 1, "items": {"$ref": "#/$defs/short"}}
    return {"name": name, "parameters": {"properties": {"v": schema}, "$defs": {"short": short}}}


def refusals(service: Service, tools: list[Json], cases: list) -> list[str | None]:
    fields = {
        "stdin": json.dumps(cases),
        "limits": {"tool_calls": 10_000, "excerpt_bytes": 1 << 22},
    }
    result = converse(service, TRY_ALL, tools=tools, **fields)
    assert result["outcome"] == "ok", result
    return json.loads(result["stdout_excerpt"])


def test_it_agrees_with_another_validator(warm: Service) -> None:
    chance = random.Random(1)
    tools = {f"t{n}": tool_for(f"t{n}", random_schema(chance)) for n in range(400)}
    cases = [(name, random_value(chance)) for name in tools for _ in range(12)]
    found = refusals(warm, list(tools.values()), cases)

    assert 0.2 < found.count(None) / len(found) < 0.8
    for (name, value), refusal in zip(cases, found, strict=True):
        schema = tools[name]["parameters"]
        assert Draft202012Validator(schema).is_valid({"v": value}) == (not refusal), (schema, value)


@pytest.mark.parametrize(
    ("schema", "good", "bad", "message"),
    [
        ({"type": "string", "nullable": True}, None, 1, 'must be of type "string"'),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.1, 0, "must be more than 0"),
        ({"maximum": 2**53}, 2**53, 2**53 + 1, "must be at most 9007199254740992"),
        ({"multipleOf": 0.01}, 19.99, 19.995, "must be a multiple of 0.01"),
        ({"multipleOf": 0.123456789}, 0, 1e308, "must be a multiple of 0.123456789"),
        ({"items": [{}], "additionalItems": False}, [1], [1, 2], "input.v[1] is not allowed"),
        ({"pattern": "^a$", "enum": None}, "a", "a\n", 'must match "^a$"'),
    ],
)
def test_older_drafts_and_exact_numbers(
    warm: Service, schema: Json, good: object, bad: object, message: str
) -> None:
    passed, refused = refusals(warm, [tool_for("t", schema)], [("t", good), ("t", bad)])
    assert (passed, refused.endswith(message)) == (None, True), refused


@pytest.mark.parametrize(
    "schema", [{"not": {"pattern": "^(a+)+$"}}, {"not": {"$ref": "#/properties/v"}}]
)
def test_what_is_too_costly_to_check_is_refused(warm: Service, schema: Json) -> None:
    (refusal,) = refusals(warm, [tool_for("t", schema)], [("t", "a" * 60 + "!")])
    assert refusal == "t: input.v is too costly to check against its schema"


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"unevaluatedProperties": False}, "unevaluatedProperties is not supported"),
        ({"$ref": "other.json"}, "$ref must be a pointer"),
        ({"$ref": "#/$defs/missing"}, "$ref must be a pointer"),
        ({"$id": "inner", "items": {"$ref": "#/$defs/short"}}, "$ref must be a pointer"),
        ({"pattern": "("}, "pattern must be a regular expression"),
        ({"required": True}, "required must be"),
        ({"minimum": "1"}, "minimum must be a number"),
    ],
)
def test_a_schema_that_can_not_be_held_to_is_refused(
    warm: Service, schema: Json, message: str
) -> None:
    reply = warm.request("POST", "/v1/runs", {"code": "1", "tools": [tool_for("t", schema)]})
    assert (reply.status, message in reply.json()["error"]["message"]) == (400, True), reply.body
