"""Tasks, environments and large inputs in a real guest, which these long tests share."""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

import hosts
from fake_model import RIGHT, WORDING, Model, TaskService, tool_call
from harness import VM_PATIENCE_SECONDS, Service, text_inputs
from process_tree import await_death
from test_environments import SAY, Workshop
from test_guests import BOOT_ID, HOSTS_BOOT_ID, long, qemus
from test_records import upload

pytestmark = [long, pytest.mark.timeout(2 * VM_PATIENCE_SECONDS), pytest.mark.unsanitized]


@dataclass
class Site:
    service: Service
    model: Model
    shop: Workshop


@pytest.fixture(scope="module")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    """Its guests are as small as can be, and there is room for only one."""
    shop = Workshop(tmp_path_factory.mktemp("workloads"))
    shop.cloche.python = "/usr/bin/python3"
    shop.create("reports", "alpha==1.0")
    with Model() as model:
        cloche = hosts.with_guest_kernel(model.cloche(shop.cloche.state))
        cloche.python = shop.cloche.python
        with cloche.serve("--isolation", "vm", "--cold", "--total-memory", "1300M") as service:
            yield Site(service, model, shop)


def test_a_task_looks_and_runs_there(site: Site) -> None:
    look = tool_call("outline", file="input/orders.csv")
    code = RIGHT.removesuffix("```") + f"print(open('{BOOT_ID}').read())\n```"
    task = TaskService(site.service, site.model).ask(look, code, WORDING, max_looks=1)
    assert task["status"] == "delivered"
    assert 'B "product"' in task["looks"][0]["result"]
    assert HOSTS_BOOT_ID not in task["rounds"][0]["result"]["stdout_excerpt"]


def test_an_input_that_can_not_fit_is_refused_and_costs_no_session(site: Site) -> None:
    def inputs(mebibytes: int) -> list[dict[str, str]]:
        file = upload(site.service, "data.bin", bytes(mebibytes << 20))
        return [{"name": "data.bin", "file_id": file["file_id"]}]

    with site.service.session() as session:
        session.ok("import os")
        refused = session.run("pass", inputs=inputs(150))
        assert refused["outcome"] == "input_error", refused
        assert "vm-memory" in refused["message"]
        assert session.value("os.path.getsize('input/data.bin') >> 20", inputs=inputs(20)) == "20"


def test_artifacts_that_can_not_fit_do_not_hang_the_guest(site: Site) -> None:
    with site.service.session() as session:
        session.ok("kept = 1")
        code = "for n in 1 2 3; do head -c 60M /dev/zero > output/$n.bin; done"
        result = site.service.run(code, language="bash")
        assert "vm-memory" in result["message"], result
        assert session.value("kept") == "1"


def test_a_paused_session_outlasts_the_guest_of_an_older_build(site: Site) -> None:
    with site.service.session(environment="reports") as session:
        code = f"{SAY}\nopen('output/kept.txt', 'w').write('kept')"
        assert session.printed(code, inputs=text_inputs({"given.txt": "given"})) == "1.0\n"
        session.pause()
        [old] = qemus(site.service)

        built = site.shop.create("reports", "alpha==2.0")
        assert site.service.run(SAY, environment="reports")["stdout_excerpt"] == "2.0\n"
        await_death(old)

        result = session.ok(
            f"{SAY}\nprint(open('output/kept.txt').read(), open('input/given.txt').read())"
        )
        assert result["stdout_excerpt"] == "2.0\nkept given\n"
        assert "without the earlier variables" in result["message"]
        assert result["environment"]["digest"] == built["digest"]
