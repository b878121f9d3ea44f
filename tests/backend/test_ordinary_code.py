import pytest

import hosts
from harness import Json, Service
from ordinary_code import CASES, check_case

pytestmark = pytest.mark.unsanitized


@pytest.mark.ways("rested")
@pytest.mark.parametrize("service", ["warm", "rested", "cold", *hosts.VM], indirect=True)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(service: Service, case: Json) -> None:
    check_case(service, case)
