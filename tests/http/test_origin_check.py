"""No web page, and no other machine, can run code through a service that has no key."""

import socket
import subprocess
from collections.abc import Iterator
from dataclasses import replace

import pytest

from harness import TIMEOUT_SECONDS, Cloche, Reply, Service

# With an empty network of its own, a service that should have refused is still out of reach.
PRIVATE_NETWORK = ("unshare", "--user", "--map-current-user", "--net")


@pytest.fixture(scope="module")
def open_service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    with Cloche(tmp_path_factory.mktemp("open") / "state").serve("--cold", "--no-auth") as service:
        yield service


def post(service: Service, **headers: str) -> Reply:
    port = service.port
    sent = {
        name.replace("_", "-"): value.format(port=port, other=port - 1)
        for name, value in headers.items()
    }
    return service.request("POST", "/v1/runs", {"language": "shell", "code": "echo hi"}, sent)


def assert_ran(reply: Reply) -> None:
    assert reply.status == 200, reply.body
    assert reply.json()["stdout_excerpt"] == "hi\n"


def assert_refused(reply: Reply, cause: str) -> None:
    assert reply.status == 403, reply.body
    assert cause in reply.json()["error"]["message"]
    assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "LOCALHOST:{port}"])
def test_own_host_and_origin(cold: Service, host: str) -> None:
    assert_ran(post(cold, Host=host))
    assert_ran(post(cold, Host=host, Origin=f"http://{host}"))


@pytest.mark.parametrize(
    "host",
    [
        "page.example",
        "page.example:{port}",
        "localhost.page.example:{port}",
        "127.0.0.1.page.example:{port}",
        "localhost:{port}@page.example",
        "localhost:{other}",
        "192.0.2.1:{port}",
        "",
    ],
)
def test_foreign_host(cold: Service, host: str) -> None:
    assert_refused(post(cold, Host=host), "Host")


def test_no_host(cold: Service) -> None:
    with socket.create_connection(("127.0.0.1", cold.port), TIMEOUT_SECONDS) as connection:
        connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        assert connection.recv(12, socket.MSG_WAITALL).endswith(b" 403")


@pytest.mark.smoke
@pytest.mark.parametrize(
    "origin",
    [
        "null",
        "",
        "http://page.example",
        "http://127.0.0.1",
        "http://127.0.0.1:{other}",
        "https://127.0.0.1:{port}",
        "http://127.0.0.1:{port}.page.example",
    ],
)
def test_foreign_origin(cold: Service, open_service: Service, origin: str) -> None:
    assert_refused(post(cold, Origin=origin), "Origin")
    assert_refused(post(open_service, Origin=origin), "Origin")


def test_rebinding(cold: Service, open_service: Service) -> None:
    """A page whose name now points at loopback sends a Host and an Origin that agree."""
    headers = {"Host": "page.example:{port}", "Origin": "http://page.example:{port}"}
    assert_refused(post(cold, **headers), "Host")
    assert_refused(post(open_service, **headers), "Origin")


def test_every_route_is_guarded(cold: Service) -> None:
    result = cold.run("echo a > output/a.txt", language="shell")
    for method, path, usual in [
        ("GET", f"/v1/runs/{result['run_id']}", 200),
        ("GET", f"/v1/files/{result['artifacts'][0]['file_id']}", 200),
        ("POST", f"/v1/runs/{result['run_id']}/cancel", 409),
        ("OPTIONS", "/v1/runs", 405),
    ]:
        assert cold.request(method, path).status == usual
        assert_refused(cold.request(method, path, headers={"Host": "page.example"}), "Host")
        assert_refused(cold.request(method, path, headers={"Origin": "null"}), "Origin")


@pytest.mark.parametrize("key", [{"Authorization": "Bearer unused"}, {"X_API_Key": "unused"}])
def test_a_key_is_ignored(cold: Service, key: dict[str, str]) -> None:
    assert_ran(post(cold, **key))
    assert_refused(post(cold, Host="page.example", **key), "Host")


@pytest.mark.parametrize("host", ["cloche.example", "192.0.2.1:8080", "localhost:{other}"])
def test_no_auth_accepts_any_host(open_service: Service, host: str) -> None:
    assert_ran(post(open_service, Host=host))


def test_no_auth_accepts_its_own_origin(open_service: Service) -> None:
    assert_ran(post(open_service, Origin="http://127.0.0.1:{port}"))


def test_no_auth_lists_nothing(open_service: Service) -> None:
    run_id = post(open_service).json()["run_id"]
    assert open_service.request("GET", f"/v1/runs/{run_id}").status == 200
    assert run_id.encode() not in open_service.request("GET", "/v1/runs").body


@pytest.fixture
def unreachable(cloche: Cloche) -> Cloche:
    # Root must keep the host's user namespace, to have another user to run code as.
    for prefix in (("unshare", "--net"), PRIVATE_NETWORK):
        if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            return replace(cloche, prefix=prefix)
    pytest.skip("this host gives the tests no network namespace")


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0"])
def test_other_addresses_are_refused(unreachable: Cloche, address: str) -> None:
    done = unreachable.call("serve", "--listen", address)
    assert done.returncode == 125
    assert address in done.stderr
    assert "--no-auth" in done.stderr


def test_no_auth_listens_on_other_addresses(unreachable: Cloche) -> None:
    with unreachable.serve("--cold", "--no-auth", "--listen", "0.0.0.0:0") as service:
        assert service.url.startswith("http://0.0.0.0:")
        with open(f"/proc/{service.process.pid}/net/tcp") as sockets:
            assert f" 00000000:{service.port:04X} " in sockets.read()
