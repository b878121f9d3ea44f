"""Podman builds the Dockerfile, and the image works on the terms of each manifest."""

import json
import os
import re
import shlex
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from harness import ROOT, Json, Session
from ordinary_code import CASES, check_case
from package_index import make_wheel
from podman import (
    Container,
    attempt,
    build,
    compose_up,
    engine,
    own_namespace,
    podman,
    read_compose_file,
    remove_containers,
)
from trials import check_orders_over_http, post

# Each seccomp profile, with masks on /proc and without, and the mode that it permits.
WAYS = {
    "podman": "landlock",
    "docker": "landlock",
    "podman-unmasked": "namespaces",
    "unconfined": "namespaces",
}
SITE, ALLOWED_PORT, OTHER_PORT, KEY = "192.0.2.1", 8000, 8001, "sk-31c7e09a5b"
SETTINGS = f"""
allow-host = site.test:{ALLOWED_PORT}
allow-host = {SITE}:{ALLOWED_PORT}
allow-package = greeting
wheels = /srv/wheels

[endpoint prices]
url = http://site.test:{OTHER_PORT}/v1
header = Authorization: Bearer {KEY}
"""
NETWORK = {"allow": [f"site.test:{ALLOWED_PORT}"]}
ANALYSIS = """
import sys, matplotlib.pyplot as plt, pandas
plt.title("销量")
plt.show()
print(sys.version_info[:2], pandas.Series([1, 2]).sum())
"""

Visit = tuple[int, str, str | None]


@pytest.fixture(scope="module", autouse=True)
def image() -> Iterator[None]:
    """After the build, all happens in a network with no way out."""
    with engine():
        build("cloche")
        build("cloche-office", "--build-arg=PACKAGES=libreoffice-writer r-base-core")
        with own_namespace("net"):
            set_up = f"ip link set lo up && ip address add {SITE}/32 dev lo"
            subprocess.run(set_up, shell=True, check=True)
            yield
            remove_containers()


@pytest.fixture
def visits() -> Iterator[list[Visit]]:
    """The port, path and key of each request to the site."""
    seen: list[Visit] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            seen.append((self.server.server_port, self.path, self.headers["Authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"tea\n")

    servers = [ThreadingHTTPServer((SITE, port), Handler) for port in (ALLOWED_PORT, OTHER_PORT)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    yield seen
    for server in servers:
        server.shutdown()
        server.server_close()


def project_for(way: str, **changes: object) -> Json:
    has_namespaces = WAYS[way] == "namespaces"
    project = read_compose_file("compose.namespaces.yaml" if has_namespaces else "compose.yaml")
    service = project["services"]["cloche"]
    options = service["security_opt"]

    if way == "docker":
        if not (profile := os.environ.get("DOCKER_SECCOMP_PROFILE")):
            pytest.skip("DOCKER_SECCOMP_PROFILE does not name Docker's default.json")
        options.append(f"seccomp={Path(profile).resolve()}")
    if has_namespaces:
        options[options.index("systempaths=unconfined")] = "unmask=/proc/*"
    if way == "podman-unmasked":
        options.remove("seccomp=unconfined")
    service.update(changes)
    return project


@contextmanager
def serving(project: Json, name: str) -> Iterator[Container]:
    with compose_up(project, name) as container:
        container.wait_for_service()
        yield container
        container.stop()


@pytest.fixture(scope="module", params=WAYS)
def way(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture(scope="module")
def composed(way: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Container]:
    folder = tmp_path_factory.mktemp("settings")
    settings, wheels = folder / "cloche.conf", folder / "wheels"
    settings.write_text((ROOT / "packaging/container/cloche.conf").read_text() + SETTINGS)
    wheels.mkdir()
    (wheels / "greeting-1.0-py3-none-any.whl").write_bytes(make_wheel("greeting", "1.0", {}))

    project = project_for(way, extra_hosts=[f"site.test:{SITE}"])
    mounts = [f"{settings}:/etc/cloche/cloche.conf:ro", f"{wheels}:/srv/wheels:ro"]
    project["services"]["cloche"]["volumes"] += mounts
    with serving(project, way) as container:
        yield container


def test_orders_run_in_the_strongest_mode_allowed(composed: Container, way: str) -> None:
    result = check_orders_over_http(composed, environment="data")
    assert result["isolation"]["mode"] == WAYS[way]


def test_the_container_is_as_the_trial_means_it(composed: Container, way: str) -> None:
    assert "Read-only file system" in composed.attempt("touch /usr/file")[1]
    assert (composed.attempt("unshare --user true")[0] == 0) == (way != "docker")
    assert composed.run("grep Seccomp: /proc/self/status").split()[1] == (
        "0" if way == "unconfined" else "2"
    )


def test_runs_leave_the_containers_network_wherever_they_can(composed: Container, way: str) -> None:
    if WAYS[way] == "namespaces":
        pytest.skip("each run has a network of its own")
    with composed.api.session() as session:
        pid = session.value("import os; os.getpid()")
        assert ("eth0:" in composed.run(f"cat /proc/{pid}/net/dev")) == (way == "docker")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_ordinary_code(composed: Container, case: Json) -> None:
    check_case(composed.api, case)


def test_it_answers_as_echos_worker(composed: Container) -> None:
    reply = post(composed, "/execute", code=ANALYSIS, timeout=120)
    assert (reply["status"], reply["output"]) == ("success", "(3, 14) 3\n"), reply
    assert len(reply["plots"]) == 1

    # ECHO's Compose file has a health check of its own, which needs `python`.
    probe = "from urllib.request import urlopen; urlopen('http://localhost:5000/health')"
    composed.run(shlex.join(["python", "-c", probe]))


def test_doctor_and_the_health_check_are_content(composed: Container) -> None:
    composed.run("cloche-entrypoint doctor")
    podman("healthcheck", "run", composed.name)


def test_every_sample_of_data_passes_beside_the_service(composed: Container) -> None:
    count = len(list(ROOT.glob("environments/samples/*.py")))
    assert f"{count} passed, 0 failed, 0 skipped" in composed.run(
        "cloche-entrypoint env check data"
    )


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import requests; print(requests.get('URL').text, end='')"),
        ("javascript", "fetch('URL').then(r => r.text()).then(t => process.stdout.write(t))"),
        ("shell", "curl -sS --noproxy '*' URL"),
    ],
)
def test_the_proxy_opens_to_an_allowed_host_alone(
    composed: Container, visits: list[Visit], language: str, code: str
) -> None:
    def fetch(port: int, **fields: object) -> Json:
        url = f"http://site.test:{port}/"
        return composed.api.run(code.replace("URL", url), language=language, **fields)

    assert fetch(ALLOWED_PORT)["outcome"] == "denied"
    assert fetch(OTHER_PORT, network=NETWORK)["outcome"] == "denied"
    assert visits == []

    result = fetch(ALLOWED_PORT, network=NETWORK)
    assert (result["outcome"], result["stdout_excerpt"]) == ("ok", "tea\n"), result
    assert composed.run(f"curl -sS --noproxy '*' http://site.test:{OTHER_PORT}") == "tea\n"
    assert visits == [(ALLOWED_PORT, "/", None), (OTHER_PORT, "/", None)]


def test_an_endpoint_adds_its_key(composed: Container, visits: list[Visit]) -> None:
    code = 'curl -sS "$ENDPOINT_PRICES/tea"; env'
    result = composed.api.run(code, language="shell", network={"endpoints": ["prices"]})
    assert result["stdout_excerpt"].startswith("tea\n"), result
    assert KEY not in json.dumps(result)
    assert visits == [(OTHER_PORT, "/v1/tea", f"Bearer {KEY}")]


def test_a_runs_loopback_is_not_the_containers(composed: Container) -> None:
    code = """
import socket
print(socket.socket().connect_ex(("127.0.0.1", 5000)) != 0)
with socket.create_server(("127.0.0.1", 5000)) as server:
    socket.create_connection(("127.0.0.1", 5000)).sendall(b"own")
    print(server.accept()[0].recv(3))
"""
    assert composed.api.run(code)["stdout_excerpt"] == "True\nb'own'\n"


def test_an_allowed_package_is_added(composed: Container) -> None:
    code = "import greeting; print(greeting.VERSION)"
    assert composed.api.run(code)["outcome"] == "missing_package"
    result = composed.api.run(code, packages=["greeting"])
    assert result["stdout_excerpt"] == "1.0\n", result
    with composed.api.session() as session:
        assert session.bash("pip install greeting >/dev/null && greeting") == "greeting ran\n"


def test_a_session_and_a_record_outlast_their_container(way: str) -> None:
    project, name = project_for(way, ports=["127.0.0.1:5001:5000"]), f"{way}-again"
    with serving(project, name) as container:
        session = container.api.session()
        run_id = session.ok("open('notes.txt', 'w').write('kept')")["run_id"]
        # As if the next container came from a newer image.
        manifest = "/var/lib/cloche/environments/data.json"
        container.run(f"grep /data- {manifest} && sed -i s,/data-,/older-, {manifest}")

    with serving(project, name) as container:
        assert Session(container.api, session.id).value("open('notes.txt').read()") == "'kept'"
        assert container.api.request("GET", f"/v1/runs/{run_id}").status == 200


def test_a_build_argument_adds_programs(way: str) -> None:
    code = """
Rscript -e 'cat(sum(1:10), "\\n", sep = "")'
echo 销量 >note.txt && soffice --headless --convert-to pdf note.txt >/dev/null && head -c 4 note.pdf
"""
    project = project_for(way, image="cloche-office", ports=["127.0.0.1:5001:5000"])
    with serving(project, f"{way}-office") as container:
        result = container.api.run(code, language="shell", limits={"wall_ms": 120000})
        assert result["stdout_excerpt"] == "55\n%PDF", result
        assert container.api.run("6 * 7", language="r")["outcome"] == "ok"


def test_with_no_options_it_needs_a_key() -> None:
    volume = "--volume=keyed:/var/lib/cloche"
    status, output = attempt("run", "--rm", volume, "cloche")
    assert status == 125 and "--no-auth" in output

    created = podman("run", "--rm", volume, "cloche", "keys", "create", "default", "--json")
    key = re.findall(r'"key":"(.+?)"', created)[0]
    podman("run", "--detach", "--name=keyed", "--publish=127.0.0.1::5000", volume, "cloche")
    container = Container("keyed")
    container.wait_for_service()
    assert check_orders_over_http(container, key)["isolation"]["mode"] == "landlock"
    container.stop()


def test_the_health_check_fails_with_no_service() -> None:
    podman("run", "--detach", "--name=idle", "--entrypoint=sleep", "cloche", "infinity")
    assert attempt("healthcheck", "run", "idle") == (1, "unhealthy\n")


@pytest.mark.parametrize(
    ("change", "cure"),
    [({"security_opt": []}, "'unmask=/proc/*'"), ({"hostname": "other"}, "--hostname cloche")],
)
def test_namespaces_are_refused_with_the_cure(change: Json, cure: str) -> None:
    with compose_up(project_for("podman-unmasked", ports=[], **change), "refused") as container:
        assert podman("wait", container.name) == "125\n"
        assert cure in container.log()


def options_for(container: Json, folder: Path) -> list[str]:
    """A pod's container as arguments of `podman run`, since `podman kube play` needs cgroups."""
    context = container["securityContext"]
    options = [
        f"--read-only={context['readOnlyRootFilesystem']}",
        f"--security-opt=no-new-privileges={not context['allowPrivilegeEscalation']}",
        *(f"--cap-{how}={','.join(names)}" for how, names in context["capabilities"].items()),
        *(f"--volume={folder / m['name']}:{m['mountPath']}" for m in container["volumeMounts"]),
    ]
    if "command" in container:
        options.append(f"--entrypoint={json.dumps(container['command'])}")
    return ["--read-only-tmpfs=false", *options, "cloche", *container.get("args", [])]


def test_the_pod_makes_one_key_and_serves(tmp_path: Path) -> None:
    _, workload = yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text())
    pod = workload["spec"]["template"]["spec"]
    first, service = (options_for(c, tmp_path) for c in pod["initContainers"] + pod["containers"])
    for name, mode in (("state", 0o755), ("tmp", 0o777)):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(mode)

    keys = set()
    for _ in range(2):
        output = podman("run", "--rm", *first)
        container = Container("pod")
        podman("run", "--detach", "--replace", "--name=pod", "--publish=127.0.0.1::5000", *service)
        container.wait_for_service()
        key = container.run("cat /var/lib/cloche/first-key").strip()
        assert check_orders_over_http(container, key)["isolation"]["mode"] == "landlock"
        code = "cat /var/lib/cloche/first-key"
        assert post(container, "/v1/runs", key, code=code, language="shell")["exit_code"] == 1
        assert key not in output + container.log()
        keys.add(key)
        container.stop()
    assert len(keys) == 1
