import pytest

from harness import Json, Service
from ordinary import CASES, check_case


@pytest.mark.parametrize("service", ["warm", "rested", "cold"], indirect=True)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(service: Service, case: Json) -> None:
    check_case(service, case)
