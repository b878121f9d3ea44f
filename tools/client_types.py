"""Writes the types of the Python and the TypeScript client from openapi.yaml."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

NOTICE = "The API's requests and replies. `./dev clients` writes this file from openapi.yaml."
OTHER_PROTOCOLS = re.compile(r"/v1/(execute|modules|sandbox|ping)\b")

# A client has parameters of its own for these, and takes the rest of a request as its options.
OWN_PARAMETERS = {
    "RunRequest": {"code", "inputs", "tools", "stream"},
    "TaskRequest": {"question", "inputs", "stream"},
    "ProcessRequest": {"command"},
}


class Python:
    file = "python/src/cloche/types.py"
    head = (
        f'"""{NOTICE}"""\n\n# ruff: noqa: E501, I001, RUF036\n# fmt: off\n\n'
        "from typing import Any, Literal\n\nfrom typing_extensions import NotRequired, TypedDict\n"
    )
    unknown, array, mapping = "Any", "list[{}]", "dict[str, {}]"
    null, string, integer, number, boolean = "None", "str", "int", "float", "bool"

    def literal(self, values: list[str]) -> str:
        words = (json.dumps(value) if isinstance(value, str) else repr(value) for value in values)
        return f"Literal[{', '.join(words)}]"

    def alias(self, name: str, type_: str) -> str:
        return f"\n{name} = {type_}\n"

    def field(self, name: str, type_: str, is_required: bool, description: str) -> str:
        line = f"    {name}: {type_ if is_required else f'NotRequired[{type_}]'}\n"
        return f"{line}    {json.dumps(description)}\n" if description else line

    def record(self, name: str, fields: str) -> str:
        return f"\nclass {name}(TypedDict):\n{fields}"


class TypeScript:
    file = "typescript/src/types.ts"
    head = f"// {NOTICE}\n"
    unknown, array, mapping = "unknown", "Array<{}>", "{{ [key: string]: {} }}"
    null, string, integer, number, boolean = "null", "string", "number", "number", "boolean"

    def literal(self, values: list[str]) -> str:
        return " | ".join(map(json.dumps, values))

    def alias(self, name: str, type_: str) -> str:
        return f"// prettier-ignore\nexport type {name} = {type_};\n"

    def field(self, name: str, type_: str, is_required: bool, description: str) -> str:
        line = f"  {name}{'' if is_required else '?'}: {type_};\n"
        return f"  /** {description.replace('*/', '* /')} */\n{line}" if description else line

    def record(self, name: str, fields: str) -> str:
        return f"// prettier-ignore\nexport interface {name} {{\n{fields}}}\n"


def own_operations(spec: Schema) -> dict[str, Schema]:
    """Cloche's own routes, which are those that the clients have, by method and path."""
    return {
        f"{method.upper()} {path}": operation
        for path, item in spec["paths"].items()
        if path.startswith("/v1/") and not OTHER_PROTOCOLS.match(path)
        for method, operation in item.items()
        if method != "parameters"
    }


def pascal_case(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in name.split("_"))


class Writer:
    """Defines each type after those that it uses."""

    def __init__(self, spec: Schema, language: Python | TypeScript) -> None:
        self.spec = spec
        self.language = language
        self.definitions: dict[str, str] = {}
        self.shared: dict[int, tuple[Schema, str]] = {}  # a YAML anchor is one type

    def resolve(self, node: Schema) -> Schema:
        if "$ref" not in node:
            return node
        *_, section, name = node["$ref"].split("/")
        return self.resolve(self.spec["components"][section][name])

    def merge(self, schema: Schema) -> tuple[Schema, set[str]]:
        """An object's fields and the required ones, with those of its `allOf`."""
        properties: Schema = {}
        required = set(schema.get("required", ()))
        for part in schema.get("allOf", ()):
            inherited, also_required = self.merge(self.resolve(part))
            properties |= inherited
            required |= also_required
        return properties | schema.get("properties", {}), required

    def record(self, schema: Schema, name: str) -> str:
        if id(schema) in self.shared:
            return self.shared[id(schema)][1]
        self.shared[id(schema)] = schema, name
        properties, required = self.merge(schema)
        fields = ""
        for key, value in properties.items():
            type_ = self.type_of(value, name + pascal_case(key))
            fields += self.language.field(key, type_, key in required, value.get("description", ""))
        self.definitions[name] = self.language.record(name, fields)
        if own := OWN_PARAMETERS.get(name):
            rest = {key: value for key, value in properties.items() if key not in own}
            self.record({"properties": rest}, name.replace("Request", "Options"))
        return name

    def branch(self, schema: Schema, parent: Schema, name: str) -> str:
        """A branch that has fields of its own is an event, and is named after that."""
        if "properties" not in schema:
            return self.type_of(schema, name)
        event = pascal_case(schema["properties"]["event"]["enum"][0])
        return self.record({**schema, "required": parent["required"]}, name + event)

    def kind(self, schema: Schema, kind: str, name: str) -> str:
        language = self.language
        if kind == "array":
            return language.array.format(self.type_of(schema.get("items", {}), f"{name}Item"))
        if kind != "object":
            return str(getattr(language, kind))
        if "properties" in schema or "allOf" in schema:
            return self.record(schema, name)
        return language.mapping.format(self.type_of(schema.get("additionalProperties"), name))

    def type_of(self, schema: Schema | bool | None, name: str) -> str:
        if not isinstance(schema, dict):
            return self.language.unknown
        if "contentSchema" in schema:
            return self.type_of(schema["contentSchema"], name)
        if "$ref" in schema:
            name, schema = schema["$ref"].rpartition("/")[2], self.resolve(schema)
            type_ = self.type_of(schema, name)
            if "properties" in schema or not schema.keys() & {"enum", "oneOf", "anyOf"}:
                return type_
            self.definitions[name] = self.language.alias(name, type_)
            return name

        branches = schema.get("oneOf", schema.get("anyOf"))
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if branches and "properties" not in schema:
            types = [self.branch(branch, schema, name) for branch in branches]
        elif values:
            types = [self.language.literal([value for value in values if value is not None])]
            types += [self.language.null] if None in values else []
        else:
            kinds = schema.get("type", [])
            kinds = [kinds] if isinstance(kinds, str) else kinds
            types = [self.kind(schema, kind, name) for kind in kinds]
        return " | ".join(dict.fromkeys(types)) or self.language.unknown

    def add_operation(self, operation: Schema) -> None:
        name = pascal_case(operation["operationId"])
        parameters = map(self.resolve, operation.get("parameters", ()))
        if query := {one["name"]: one["schema"] for one in parameters if one["in"] == "query"}:
            self.record({"properties": query}, f"{name}Query")
        for message in (operation.get("requestBody", {}), *operation["responses"].values()):
            for media_type, content in self.resolve(message).get("content", {}).items():
                if media_type in ("application/json", "text/event-stream"):
                    self.type_of(content["schema"], name)

    def write(self) -> str:
        for operation in own_operations(self.spec).values():
            self.add_operation(operation)
        return "\n".join([self.language.head, *self.definitions.values()])


def write_types(spec: Schema) -> dict[str, str]:
    """The text of each file, by its path within clients/."""
    return {one.file: Writer(spec, one).write() for one in (Python(), TypeScript())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specification", type=Path)
    parser.add_argument("clients", type=Path)
    args = parser.parse_args()
    for file, text in write_types(yaml.safe_load(args.specification.read_text())).items():
        (args.clients / file).write_text(text)


if __name__ == "__main__":
    main()
