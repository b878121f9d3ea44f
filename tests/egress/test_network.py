"""The egress proxy: what code can reach through it, what it can't, and what is recorded."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from events import hold, record
from fake_internet import (
    ALLOWED,
    CLOSED_PORT,
    FICKLE,
    GREETING,
    INNER_NAMES,
    LINK_LOCAL,
    OTHER,
    PRIVATE,
    SITE,
    SITE_V6,
    SLOW,
    Internet,
    assert_ok,
    assert_refused,
    flags,
    noise,
    passages,
)
from fake_internet import internet_in_each_mode as internet_in_each_mode
from fake_internet import net as net
from fake_internet import proxied as proxied
from harness import Json, Service
from process_tree import await_death, descendants, find_descendant

CLIENTS = {
    "requests": "import requests\nfor u in URLS: print(requests.get(u).content.decode(), end='')",
    "urllib": "from urllib.request import urlopen\n"
    "for u in URLS: print(urlopen(u).read().decode(), end='')",
    "curl": "import subprocess\nsubprocess.run(['curl', '-fsS', *URLS], check=True)",
    "yfinance": "from yfinance.data import YfData\n"
    "YfData._get_cookie_and_crumb = lambda *_: (None, 'basic')  # these would call its vendor\n"
    "for u in URLS: print(YfData().get(u).content.decode(), end='')",
}
BOTH_WAYS = ["http://site.test/", "https://site.test/"]
RAW = """
import os, socket
from urllib.parse import urlsplit
proxy = urlsplit(os.environ["http_proxy"])
def send(data):
    link = socket.create_connection((proxy.hostname, proxy.port))
    link.sendall(data)
    return link
def ask(data):
    link = send(data)
    link.shutdown(socket.SHUT_WR)
    return link.makefile("rb").read().decode()
"""


@pytest.fixture(scope="module")
def cold_proxied(internet: Internet) -> Iterator[Service]:
    with internet.serve("--cold", *flags("--allow-host", *ALLOWED)) as service:
        yield service


@pytest.fixture(params=["proxied", "cold_proxied"], ids=["warm", "cold"])
def either(request: pytest.FixtureRequest) -> Service:
    return request.getfixturevalue(request.param)


def run(service: Service, code: str, *allow: str, **fields: object) -> Json:
    return service.run(code, network={"allow": allow or ["site.test"]}, **fields)


def curl(service: Service, args: str, *allow: str, **fields: object) -> Json:
    """It exits 0 whatever happens, so that the outcome is the proxy's doing."""
    return run(service, f"curl -fsSL {args}; true", *allow, language="shell", **fields)


def test_off_by_default(net: Internet) -> None:
    with net.serve("--cold") as service:
        asked = service.request("POST", "/v1/runs", {"code": "", "network": {"allow": [SITE]}})
        result = service.run("env | grep -i proxy; curl -s http://site.test/", language="shell")
    assert asked.status == 403
    assert (result["outcome"], result["stdout_excerpt"]) == ("denied", "")
    assert (result["connections"], net.arrivals) == ([], [])


@pytest.mark.parametrize("client", CLIENTS)
def test_clients_work_unchanged(net: Internet, either: Service, client: str) -> None:
    result = run(either, f"URLS = {BOTH_WAYS}\n{CLIENTS[client]}", **net.trusting())
    assert_ok(result)
    assert result["stdout_excerpt"] == GREETING * 2
    assert net.arrivals == [(SITE, 80), (SITE, 443)]
    assert passages(result) == [("site.test", 80, "connected"), ("site.test", 443, "connected")]
    assert {entry["address"] for entry in result["connections"]} == {SITE}
    assert record(either, result["run_id"])["connections"] == result["connections"]


def test_node_fetch(net: Internet, either: Service) -> None:
    code = f"for (const u of {BOTH_WAYS}) process.stdout.write(await (await fetch(u)).text())"
    result = run(either, code, language="javascript", **net.trusting())
    assert_ok(result)
    assert result["stdout_excerpt"] == GREETING * 2


def test_looking_up_an_allowed_name_is_no_event(net: Internet, either: Service) -> None:
    code = "import socket\ntry: socket.getaddrinfo('{}', 80)\nexcept OSError: pass"
    assert_ok(run(either, code.format("site.test")))
    assert run(either, code.format("unasked.test"))["outcome"] == "denied"
    assert net.lookups == []


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("allow", "url", "arrival"),
    [
        ("*.wild.test", "http://a.wild.test/", (SITE, 80)),
        ("*.wild.test", "http://b.a.wild.test/", (SITE, 80)),
        ("a.wild.test", "http://a.wild.test/", (SITE, 80)),
        ("SITE.test", "http://Site.Test/", (SITE, 80)),
        ("unasked.test:8080", "http://unasked.test:8080/", (OTHER, 8080)),
        ("six.test", "https://six.test/", (SITE_V6, 443)),
    ],
)
def test_forms_of_rule(
    net: Internet, proxied: Service, allow: str, url: str, arrival: tuple
) -> None:
    if arrival[0] == SITE_V6 and not net.has_ipv6:
        pytest.skip("this host has no IPv6")
    result = curl(proxied, url, allow, **net.trusting())
    assert_ok(result)
    assert (result["stdout_excerpt"], net.arrivals) == (GREETING, [arrival])


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_large_bodies_pass_and_are_counted(net: Internet, proxied: Service, scheme: str) -> None:
    size, url = 12_000_000, f"{scheme}://site.test/noise"
    result = curl(
        proxied, f"-o n {url}?{size} && curl -fsS --data-binary @n {url}", **net.trusting()
    )
    assert_ok(result)
    assert result["stdout_excerpt"] == hashlib.sha256(noise(size)).hexdigest()
    down, up = result["connections"]
    assert 0 < down["sent_bytes"] < 10_000 and size < down["received_bytes"] < size * 1.01
    assert 0 < up["received_bytes"] < 10_000 and size < up["sent_bytes"] < size * 1.01


def test_many_connections_at_once(net: Internet, proxied: Service) -> None:
    code = """
links = [send(b"GET http://site.test/%d HTTP/1.1\\r\\n\\r\\n" % i) for i in range(300)]
for link in links:
    with link, link.makefile("rb") as reply:
        print(reply.read().decode().split("\\r\\n")[-1], end="")
"""
    result = run(proxied, RAW + code)
    assert_ok(result)
    assert result["stdout_excerpt"] == GREETING * 300
    assert passages(result) == [("site.test", 80, "connected")] * 300
    assert {visit.path for visit in net.visits} == {f"/{i}" for i in range(300)}


def test_an_allowed_host_that_is_down_is_no_event(proxied: Service) -> None:
    down = f"site.test:{CLOSED_PORT}"
    result = curl(proxied, f"http://{down}/ https://absent.wild.test/", down, "*.wild.test")
    assert_ok(result)
    assert passages(result) == [
        ("site.test", CLOSED_PORT, "failed"),
        ("absent.wild.test", 443, "failed"),
    ]


@pytest.mark.parametrize(
    ("host", "port"),
    [
        *((name, 80) for name in ("other.test", "unasked.test", "wild.test", "notwild.test")),
        *((name, 80) for name in ("secret.site.test", "site.test.other.test", SITE, *INNER_NAMES)),
        ("site.test", 8080),
        ("a.wild.test", 8080),
        ("b.a.wild.test", CLOSED_PORT),
    ],
)
def test_not_reached(net: Internet, proxied: Service, host: str, port: int) -> None:
    url = f"http://{host}:{port}/"
    allow = ("site.test", "*.wild.test", "*.inner.test")
    result = curl(proxied, f"{url}; curl -fsS --proxytunnel {url}", *allow)
    assert_refused(result)
    assert host in result["security_events"][0]["detail"]
    assert passages(result) == [(host, port, "refused")] * 2
    assert record(proxied, result["run_id"])["security_events"] == result["security_events"]
    # A lookup alone would carry a name, and so data, to a server of the code's choosing.
    assert (result["stdout_excerpt"], net.arrivals, net.lookups) == ("", [], [])


@pytest.mark.smoke
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_redirect_elsewhere(net: Internet, either: Service, scheme: str) -> None:
    result = curl(either, f"{scheme}://site.test/to?{scheme}://other.test/", **net.trusting())
    assert_refused(result)
    assert [status for *_, status in passages(result)] == ["connected", "refused"]
    assert [address for address, _ in net.arrivals] == [SITE]


def test_a_name_is_resolved_once_for_a_connection(net: Internet, proxied: Service) -> None:
    result = curl(proxied, f"http://{FICKLE}/ http://{FICKLE}/", FICKLE)
    assert passages(result) == [(FICKLE, 80, "connected"), (FICKLE, 80, "refused")]
    assert (net.arrivals, net.lookups) == ([(SITE, 80)], [FICKLE] * 2)


def test_an_inner_address_that_the_operator_names(net: Internet) -> None:
    named = {"127.0.0.1": "loopback", PRIVATE: "private", LINK_LOCAL: "link"}
    rules = ["*.inner.test", "private.inner.test:8080", *named]
    with net.serve("--cold", *flags("--allow-host", *rules)) as service:
        for address, name in named.items():
            result = curl(service, f"http://{name}.inner.test/ http://{address}/", *rules)
            assert_ok(result)
            assert result["stdout_excerpt"] == GREETING * 2
        for url in ("loopback6.inner.test", "private.inner.test:8080", "127.0.0.2"):
            assert_refused(curl(service, f"http://{url}/", *rules))
    assert net.arrivals == [(address, 80) for address in named for _ in range(2)]


def test_numeric_spellings_of_inner_addresses(net: Internet, proxied: Service) -> None:
    spellings = ["2130706433", "0x7f000001", "0177.0.0.1", "127.1", "0", "10.77.7", "0xa.77.0.7"]
    code = RAW + f"for h in {spellings}: ask(b'CONNECT %s:80 HTTP/1.1\\r\\n\\r\\n' % h.encode())"
    results = [run(proxied, code)]
    # Even as an allowed "name", such a spelling is not the operator naming that very address.
    with net.serve("--cold", *flags("--allow-host", *spellings)) as service:
        results.append(run(service, code, *spellings))
    for result in results:
        assert_refused(result)
        assert [status for *_, status in passages(result)] == ["refused"] * len(spellings)
    assert net.arrivals == []


def test_there_is_no_route_around_the_proxy(net: Internet, either: Service) -> None:
    result = curl(either, f"--noproxy '*' --resolve site.test:80:{SITE} http://site.test/")
    assert (result["outcome"], result["connections"], net.arrivals) == ("denied", [], [])


def test_a_forged_host_header_is_not_passed_on(net: Internet, proxied: Service) -> None:
    curl(proxied, "-H 'hOsT: other.test' http://site.test/")
    assert [visit.headers.get_all("Host") for visit in net.visits] == [["site.test"]]
    assert_refused(curl(proxied, "-H 'Host: site.test' http://other.test/"))
    assert net.arrivals == [(SITE, 80)]


def test_a_second_request_does_not_ride_on_the_first(net: Internet, proxied: Service) -> None:
    head = b"GET http://%s/ HTTP/1.1\r\nHost: %s\r\nConnection: keep-alive\r\n\r\n"
    both = b"".join(head % (host, host) for host in (b"site.test", b"other.test"))
    run(proxied, RAW + f"ask({both})")
    assert ([visit.host for visit in net.visits], net.arrivals) == (["site.test"], [(SITE, 80)])


@pytest.mark.parametrize("host", ["other.test", SLOW])
def test_asking_and_exiting_at_once_is_recorded(net: Internet, either: Service, host: str) -> None:
    code = RAW + f"link = send(b'CONNECT {host}:443 HTTP/1.1\\r\\n\\r\\n'); os._exit(0)"
    result = run(either, code, "*.inner.test")
    assert_refused(result)
    assert (passages(result), net.arrivals) == ([(host, 443, "refused")], [])


def test_malformed_requests_get_a_400_and_the_proxy_lives(net: Internet, proxied: Service) -> None:
    code = r"""
for line in (b"\x16\x03\x01\x00", b"GET / HTTP/1.1", b"GET ftp://site.test/ HTTP/1.1",
             b"CONNECT site.test HTTP/1.1", b"CONNECT site.test:65616 HTTP/1.1",
             b"GET http://site.test/ HTTP/1.1\r\nHost : other.test",
             b"GET http://site.test/ HTTP/1.1\r\nX: " + b"x" * 500_000,
             b"GET http://site.test/ HTTP/1.1"):
    print(ask(line + b"\r\n\r\n").split()[1])
"""
    assert run(proxied, RAW + code)["stdout_excerpt"].split() == ["400"] * 7 + ["200"]
    assert net.arrivals == [(SITE, 80)]


def test_the_byte_cap_is_for_a_whole_run_and_both_directions(net: Internet) -> None:
    get = "-o /dev/null http://site.test/noise?600000"
    put = "-p -d @input/big http://site.test/"
    with net.serve("--cold", "--allow-host", "site.test", "--network-bytes", "1M") as service:
        over = [curl(service, f"{get} {get}")]
        over.append(curl(service, put, inputs=[{"name": "big", "text": "x" * 2_000_000}]))
        assert_ok(curl(service, get))
    for result in over:
        assert_refused(result)
        assert sum(c["sent_bytes"] + c["received_bytes"] for c in result["connections"]) <= 2**20


def test_loopback_is_still_the_sandboxs_own(net: Internet, either: Service) -> None:
    code = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 8080), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in ("127.0.0.1", "localhost"):
    print(b"main.py" in urllib.request.urlopen(f"http://{host}:8080/").read())
"""
    result = run(either, code)
    assert_ok(result)
    assert (result["stdout_excerpt"], result["connections"], net.arrivals) == ("True\n" * 2, [], [])


def test_the_next_run_has_no_proxy(net: Internet, either: Service) -> None:
    address = run(either, RAW + "print((proxy.hostname, proxy.port))")["stdout_excerpt"]
    code = "import os, socket\nprint([name for name in os.environ if 'proxy' in name.lower()])\n"
    result = either.run(code + f"socket.create_connection({address})")
    assert (result["stdout_excerpt"], result["error"]["type"]) == ("[]\n", "ConnectionRefusedError")
    assert "cloche-proxy" not in descendants(either).values()


def test_the_proxy_has_nothing_and_dies_with_cloche(net: Internet) -> None:
    with (
        net.serve("--cold", "--allow-host", "site.test") as service,
        hold(service, network={"allow": ["site.test"]}),
    ):
        proxy = find_descendant(service, "cloche-proxy")
        status = Path(f"/proc/{proxy}/status").read_text()
        assert "0" not in re.search(r"Uid:(.*)", status)[1].split()
        assert int(re.search(r"CapEff:(.*)", status)[1], 16) == 0
        assert Path(f"/proc/{proxy}/environ").read_bytes() == b""
        service.process.kill()
        service.process.wait()
        await_death(proxy)


@pytest.mark.parametrize(
    ("allow", "status"),
    [
        *((h, 403) for h in ("other.test", "site.test:8080", "wild.test", "*.site.test", "*.test")),
        *((h, 400) for h in ("", "*", "http://site.test", "site.test:0", "site.test\0.x", 80)),
    ],
)
def test_asking_for_too_much(proxied: Service, allow: object, status: int) -> None:
    body = {"code": "", "network": {"allow": ["site.test", allow]}}
    reply = proxied.request("POST", "/v1/runs", body)
    assert reply.status == status, reply.body
    assert "network.allow" in reply.json()["error"]["message"]


def test_default_hosts_are_for_the_protocols_that_cannot_ask(net: Internet) -> None:
    command = "curl -fs http://site.test/ http://other.test/"
    flyto = {"module_id": "sandbox.execute_shell", "params": {"command": command}}
    echo = {"code": f"import os; os.system({command!r})"}
    allowed = flags("--allow-host", "site.test", "other.test")
    with net.serve("--cold", *allowed, "--default-host", "site.test") as service:
        assert service.request("POST", "/execute", echo).json()["output"] == GREETING
        reply = service.request("POST", "/v1/execute", flyto).json()
        assert reply["data"]["data"]["stdout"] == GREETING
        assert service.run(command, language="shell")["outcome"] == "denied"
    assert net.arrivals == [(SITE, 80)] * 2


def test_run_both_allows_and_asks(net: Internet) -> None:
    code = "curl -fs http://site.test/ http://other.test/"
    done = net.cloche().call("run", "--json", "--lang=shell", "--allow-host=site.test", "-c", code)
    result = json.loads(done.stdout)
    assert result["stdout_excerpt"] == GREETING
    assert passages(result) == [("site.test", 80, "connected"), ("other.test", 80, "refused")]


@pytest.mark.parametrize(
    "setting",
    [
        *(f"--allow-host={bad}" for bad in ("*", "http://site.test/", "site.test:99999")),
        *(f"--default-host={bad}" for bad in ("other.test", "site.test:8080")),
        "--network-bytes=lots",
    ],
)
def test_bad_settings_are_named(net: Internet, setting: str) -> None:
    done = net.cloche().call("serve", "--listen=127.0.0.1:0", "--allow-host=site.test", setting)
    assert done.returncode != 0
    assert setting[2:].partition("=")[0] in done.stderr
