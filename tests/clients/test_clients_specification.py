"""Holds the clients to openapi.yaml, which tests/api/test_openapi.py holds to the service."""

from __future__ import annotations

import copy
import re

import pytest

import cloche
from client_types import own_operations, write_types
from harness import ROOT
from manual_pages import read
from openapi_schema import SPEC

pytestmark = pytest.mark.unsanitized


@pytest.mark.smoke
def test_the_types_are_the_specifications() -> None:
    stale = [file for file, text in write_types(SPEC).items() if read(f"clients/{file}") != text]
    assert stale == [], "run ./dev clients"


@pytest.mark.parametrize("schema", ["RunRequest", "RunResult", "TextEvent", "Claim", "RunSetup"])
def test_a_new_field_changes_the_types(schema: str) -> None:
    changed = copy.deepcopy(SPEC)
    changed["components"]["schemas"][schema]["properties"]["novelty"] = {"type": "string"}
    assert ["novelty" in text for text in write_types(changed).values()] == [True, True]


@pytest.mark.parametrize("sources", ["python/src/**/*.py", "typescript/src/*.ts"])
def test_a_client_has_each_route_and_no_other(sources: str) -> None:
    text = "".join(path.read_text() for path in (ROOT / "clients").glob(sources))
    assert set(re.findall(r'"([A-Z]+ /\S*)"', text)) == set(own_operations(SPEC))


@pytest.mark.parametrize("name", ["Cloche", "Session", "Process"])
def test_the_blocking_client_has_what_the_asynchronous_one_has(name: str) -> None:
    def methods(class_name: str) -> set[str]:
        return {method for method in dir(getattr(cloche, class_name)) if method[0] != "_"}

    assert methods(name) == methods(f"Async{name}")


@pytest.mark.parametrize("file", ["python/pyproject.toml", "typescript/package.json"])
def test_a_client_has_the_version_of_the_specification(file: str) -> None:
    (version,) = re.findall(r'version"?(?: =|:) "(.+)"', read(f"clients/{file}"))
    assert version == SPEC["info"]["version"]
