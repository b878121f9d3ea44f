from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import serve_through_worker
from container_skips import skip_what_needs_namespaces  # noqa: F401
from harness import Cloche, RestedService, Service
from hosts import container, delegated, host, offline, plain_user, vm, watchdog  # noqa: F401

pytest_plugins = ["scheduling", "subsets"]


@pytest.fixture
def cloche(tmp_path: Path) -> Cloche:
    """The binary, with a new state folder in the test's own folder."""
    return Cloche(tmp_path / "state")


@pytest.fixture(scope="session")
def warm(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with Cloche(tmp_path_factory.mktemp("warm") / "state").serve() as service:
        yield service


@pytest.fixture(scope="session")
def cold(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with Cloche(tmp_path_factory.mktemp("cold") / "state").serve("--cold") as service:
        yield service


@pytest.fixture(scope="session")
def rested(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with RestedService(Cloche(tmp_path_factory.mktemp("rested") / "state")) as service:
        yield service


@pytest.fixture(scope="session")
def remote(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with serve_through_worker(tmp_path_factory.mktemp("remote")) as service:
        yield service


@pytest.fixture(params=["warm", "cold", "remote"])
def service(request: pytest.FixtureRequest) -> Service:
    """A test that takes this runs on both paths, and through a worker."""
    return request.getfixturevalue(request.param)
