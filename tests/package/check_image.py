"""The Dockerfile's steps make an image, which works on the terms of each manifest."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from dockerfile import Image, build_image
from engine import Container, Terms, compose_terms, pod_terms, run_to_end, start
from harness import ROOT, wait_until
from trials import check_orders_over_http, post, request

MODES = {"compose.yaml": "landlock", "compose.network.yaml": "namespaces"}
ANALYSIS = """
import sys, matplotlib.pyplot as plt, pandas
plt.title("销量")
plt.show()
print(sys.version_info[:2], pandas.Series([1, 2]).sum())
"""


@pytest.fixture(scope="module")
def image() -> Iterator[Image]:
    with build_image() as image:
        yield image


@pytest.fixture
def plain(image: Image, tmp_path: Path) -> Terms:
    return compose_terms("compose.yaml", image, tmp_path)


@pytest.fixture
def permissive(image: Image, tmp_path: Path) -> Terms:
    return compose_terms("compose.network.yaml", image, tmp_path)


@pytest.fixture(scope="module", params=MODES)
def compose_file(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture(scope="module")
def composed(
    image: Image, compose_file: str, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Container]:
    with start(image, compose_terms(compose_file, image, tmp_path_factory.mktemp("volumes"))) as it:
        yield it


def test_orders_run_in_the_strongest_mode_allowed(composed: Container, compose_file: str) -> None:
    result = check_orders_over_http(composed, environment="data")
    assert result["isolation"]["mode"] == MODES[compose_file]


def test_it_answers_as_echos_worker(composed: Container) -> None:
    reply = post(composed, "/execute", code=ANALYSIS, timeout=120)
    assert (reply["status"], reply["output"]) == ("success", "(3, 14) 3\n"), reply
    assert len(reply["plots"]) == 1

    # ECHO's Compose file has a health check of its own, which needs `python`.
    probe = "from urllib.request import urlopen; urlopen('http://localhost:5000/health')"
    composed.run(shlex.join(["python", "-c", probe]))


def test_doctor_is_content(composed: Container) -> None:
    composed.run("cloche-entrypoint doctor")


def test_javascript_runs(composed: Container) -> None:
    result = post(composed, "/v1/runs", code="console.log(6 * 7)", language="javascript")
    assert result["stdout_excerpt"] == "42\n"


def test_every_sample_of_data_passes_beside_the_service(composed: Container) -> None:
    count = len(list(ROOT.glob("environments/samples/*.py")))
    assert f"{count} passed, 0 failed, 0 skipped" in composed.run(
        "cloche-entrypoint env check data"
    )


def test_by_default_it_needs_a_key(image: Image, plain: Terms) -> None:
    terms = replace(plain, argv=image.entrypoint + image.command)
    status, output = run_to_end(image, terms)
    assert status == 125 and "--no-auth" in output

    create = [*image.entrypoint, "keys", "create", "default", "--json"]
    key = re.findall(r'"key":"(.+?)"', run_to_end(image, replace(plain, argv=create))[1])[0]
    with start(image, terms) as container:
        assert image.ports == ["5000"]
        check_orders_over_http(container, key)


def test_the_health_check_fails_with_no_service(image: Image, plain: Terms) -> None:
    could_not_connect = 7
    assert run_to_end(image, replace(plain, argv=image.health_check))[0] == could_not_connect


def test_a_volume_outlasts_its_image(image: Image, plain: Terms) -> None:
    assert list(plain.volumes) == image.volumes
    with start(image, plain) as container:
        run_id = check_orders_over_http(container)["run_id"]

    manifest = plain.volumes["/var/lib/cloche"] / "environments/data.json"
    assert "/data-" in manifest.read_text()
    manifest.write_text(manifest.read_text().replace("/data-", "/older-"))
    with start(image, plain) as container:
        check_orders_over_http(container)
        assert run_id in request(container, f"/v1/runs/{run_id}")


def test_the_proxy_opens_where_namespaces_are_permitted(image: Image, permissive: Terms) -> None:
    host = "127.0.0.1:8000"
    permissive.argv += [f"--allow-host={host}", f"--default-host={host}"]
    with start(image, permissive) as container:
        container.run("python -m http.server -b 127.0.0.1 -d /etc/cloche 8000 >/dev/null 2>&1 &")
        wait_until(lambda: container.attempt(f"curl -fs {host}")[0] == 0, "the listener is up")
        code = f"import requests; print(requests.get('http://{host}/cloche.conf').status_code)"
        assert post(container, "/execute", code=code)["output"] == "200\n"


@pytest.mark.parametrize(("kept", "cure"), [("filtered", "seccomp"), ("masked", "systempaths")])
def test_namespaces_need_what_is_given_up(
    image: Image, permissive: Terms, kept: str, cure: str
) -> None:
    status, output = run_to_end(image, replace(permissive, **{kept: True}))
    assert status == 125 and cure in output, output


def test_the_pod_makes_one_key_and_serves(image: Image, tmp_path: Path) -> None:
    _, workload = yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text())
    pod = workload["spec"]["template"]["spec"]
    first, service = (
        pod_terms(c, image, tmp_path) for c in pod["initContainers"] + pod["containers"]
    )
    keys = set()
    for _ in range(2):
        status, output = run_to_end(image, first)
        assert status == 0, output
        with start(image, service) as container:
            key = container.run("cat /var/lib/cloche/first-key").strip()
            assert check_orders_over_http(container, key)["isolation"]["mode"] == "landlock"
            code = "cat /var/lib/cloche/first-key"
            assert post(container, "/v1/runs", key, code=code, language="shell")["exit_code"] == 1
        assert key not in output
        keys.add(key)
    assert len(keys) == 1
