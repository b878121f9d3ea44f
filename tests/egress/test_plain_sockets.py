"""Clients that know of no proxy: database drivers, Node's fetch and bare sockets."""

import socket
from collections.abc import Iterator

import pytest

from events import record
from fake_internet import (
    CLOSED_PORT,
    GREETING,
    OTHER,
    PRIVATE,
    SITE,
    SITE_V6,
    Internet,
    assert_ok,
    assert_refused,
    flags,
    passages,
)
from fake_internet import internet_in_each_mode as internet_in_each_mode
from fake_internet import net as net
from harness import TIMEOUT_SECONDS, Cloche, Json, Service, wait_until
from outside_servers import ECHO_PORT, MYSQL_PORT, POSTGRES_PORT, postgres
from outside_servers import outside as outside
from outside_servers import servers as servers
from process_tree import descendants

pytestmark = pytest.mark.usefixtures("outside")

ECHOING = ["site.test", "*.wild.test", "*.inner.test", OTHER, f"[{SITE_V6}]", "127.0.0.1"]
RULES = [
    *(f"{host}:{ECHO_PORT}" for host in ECHOING),
    *(f"site.test:{port}" for port in (POSTGRES_PORT, MYSQL_PORT, CLOSED_PORT)),
    "site.test",
]
TALK = f"""
import socket
def dial(host, port={ECHO_PORT}):
    link = socket.create_connection((host, port))
    greeting = link.recv(6)
    if not greeting:
        raise ConnectionAbortedError
    assert greeting == b"ready\\n"
    return link
def talk(link):
    link.sendall(b"ping")
    return link.recv(4).decode()
"""
CONNECT = """
import psycopg
def connect(port):
    return psycopg.connect(host="site.test", port=port, user="ada", dbname="postgres",
                           sslmode="verify-full", sslrootcert="input/ca.pem")
"""


@pytest.fixture(scope="module")
def service(internet: Internet) -> Iterator[Service]:
    with internet.serve("--network-bytes=1M", *flags("--allow-host", *RULES)) as started:
        yield started


@pytest.fixture(scope="module")
def database(internet: Internet) -> Iterator[None]:
    with postgres(internet):
        yield


def run(service: Service, code: str, **fields: object) -> Json:
    return service.run(code, **{"network": {"allow": RULES}, **fields})


@pytest.mark.usefixtures("database")
def test_a_query_runs_and_another_port_is_denied(net: Internet, service: Service) -> None:
    code = CONNECT + "print(connect({}).execute('SELECT 6 * 7').fetchone())"
    result = run(service, code.format(POSTGRES_PORT), **net.trusting())
    assert_ok(result)
    assert result["stdout_excerpt"] == "(42,)\n"
    assert passages(result) == [("site.test", POSTGRES_PORT, "connected")]
    (entry,) = record(service, result["run_id"])["connections"]
    assert entry["address"] == SITE and entry["sent_bytes"] and entry["received_bytes"]

    result = run(service, code.format(8080), **net.trusting())
    assert_refused(result)
    assert "Connection refused" in result["stderr_excerpt"]
    assert (passages(result), net.arrivals) == ([("site.test", 8080, "refused")], [])


@pytest.mark.usefixtures("database")
def test_a_connection_lasts_through_a_session(net: Internet, service: Service) -> None:
    with service.session(network={"allow": RULES}) as session:
        code = f"db = connect({POSTGRES_PORT}); db.execute('CREATE TEMP TABLE t AS SELECT 7')"
        session.ok(CONNECT + code, inputs=net.trusting()["inputs"])
        assert session.ok("1")["connections"] == []
        result = session.ok("db.execute('SELECT * FROM t').fetchone()")
        assert result["value"] == "(7,)"
        assert passages(result) == [("site.test", POSTGRES_PORT, "connected")]
        download = [{"name": "a", "url": "https://site.test/"}]
        assert session.printed("print(open('input/a').read(), end='')", inputs=download) == GREETING
        assert "cloche-proxy" in descendants(service).values()
    if net.mode == "vm":  # the guest asks for that once it has closed the session
        wait_until(lambda: "cloche-proxy" not in descendants(service).values(), "the proxy is gone")
    assert "cloche-proxy" not in descendants(service).values()


def test_each_step_has_its_own_cap_and_keeps_the_addresses(service: Service) -> None:
    move = "for _ in range(300): link.sendall(bytes(1000)); link.recv(1000, socket.MSG_WAITALL)"
    with service.session(network={"allow": RULES}) as session:
        session.ok(TALK + "address = socket.gethostbyname('a.wild.test')")
        assert "cloche-proxy" not in descendants(service).values()
        session.ok("socket.gethostbyname('site.test'); link = dial(address)")
        for _ in range(2):
            (entry,) = session.ok(move)["connections"]
            assert (entry["host"], entry["sent_bytes"]) == ("a.wild.test", 300_000)
        assert_refused(session.run(f"{move}\n{move}"))


@pytest.mark.smoke
def test_a_server_that_speaks_first(service: Service) -> None:
    code = """
import pymysql
with pymysql.connect(host="site.test", user="ada") as db, db.cursor() as cursor:
    cursor.execute("SELECT 1")
    print(cursor.fetchall())
"""
    result = run(service, code)
    assert_ok(result)
    assert result["stdout_excerpt"] == "(('SELECT 1',),)\n"


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("SITE.test.", SITE),
        ("b.a.wild.test", SITE),
        (OTHER, OTHER),
        (f"::ffff:{OTHER}", OTHER),
        (SITE_V6, SITE_V6),
        ("127.0.0.1", "127.0.0.1"),
        ("loopback.inner.test", "127.0.0.1"),
    ],
)
def test_forms_of_host(net: Internet, service: Service, host: str, address: str) -> None:
    if ":" in host and not net.has_ipv6:
        pytest.skip("this host has no IPv6")
    result = run(service, TALK + f"print(talk(dial({host!r})))")
    assert_ok(result)
    assert (result["stdout_excerpt"], net.arrivals) == ("ping\n", [(address, ECHO_PORT)])


def test_threads_and_sockets_that_do_not_block(service: Service) -> None:
    code = f"""
import asyncio, concurrent.futures
async def one():
    reader, writer = await asyncio.open_connection("site.test", {ECHO_PORT})
    return await reader.readline()
async def many():
    return set(await asyncio.gather(*(one() for _ in range(50))))
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    print(asyncio.run(many()), set(pool.map(lambda _: talk(dial("a.wild.test")), range(50))))
"""
    result = run(service, TALK + code)
    assert_ok(result)
    assert result["stdout_excerpt"] == "{b'ready\\n'} {'ping'}\n"
    assert len(result["connections"]) == 100


def test_signals_fail_no_look_up_or_connection(service: Service) -> None:
    code = """
import signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003)
print({talk(dial("site.test")) for _ in range(300)})
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    result = run(service, TALK + code)
    assert_ok(result)
    assert (result["stdout_excerpt"], len(result["connections"])) == ("{'ping'}\n", 300)


def test_only_an_allowed_port_of_loopback_is_the_hosts(cloche: Cloche) -> None:
    code = """
own = socket.create_server(("127.0.0.1", {other}))
socket.create_connection(("localhost", {other})).sendall(b"own")
print(own.accept()[0].recv(3))
socket.create_connection(("localhost", {port})).sendall(b"host")
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        allowed = flags("--allow-host", f"localhost:{port}", f"127.0.0.1:{port}")
        done = cloche.call("run", *allowed, "-c", TALK + code.format(port=port, other=port ^ 1))
        assert done.stdout == "b'own'\n"
        server.settimeout(TIMEOUT_SECONDS)
        with server.accept()[0] as client:
            assert client.recv(4) == b"host"


def test_what_is_sent_just_before_the_end_arrives(net: Internet, service: Service) -> None:
    code = """
import os, socket
link = socket.create_connection(("site.test", 80))
link.sendall(b"POST /last HTTP/1.1\\r\\nContent-Length: 900000\\r\\n\\r\\n" + bytes(500000))
os._exit(0)
"""
    (entry,) = run(service, code)["connections"]
    assert entry["status"] == "connected" and entry["sent_bytes"] > 500_000
    wait_until(lambda: net.visits, "the request")


@pytest.mark.parametrize(
    ("host", "port"),
    [
        ("a.wild.test", 8080),
        (OTHER, 8080),
        ("private.inner.test", ECHO_PORT),
        ("mapped-link.inner.test", ECHO_PORT),
    ],
)
def test_refused_by_the_proxy(net: Internet, service: Service, host: str, port: int) -> None:
    result = run(service, TALK + f"try: dial({host!r}, {port})\nexcept ConnectionError: print(1)")
    assert_refused(result)
    assert (result["stdout_excerpt"], passages(result)) == ("1\n", [(host, port, "refused")])
    assert net.arrivals == []


@pytest.mark.parametrize(
    "code",
    [
        "dial('other.test')",
        f"dial('{SITE}')",
        f"dial('{PRIVATE}')",
        "dial('198.18.0.1')",
        f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('site.test', {ECHO_PORT}))",
    ],
)
def test_other_hosts_and_datagrams_have_no_route(
    net: Internet, service: Service, code: str
) -> None:
    result = run(service, TALK + code)
    assert (result["outcome"], result["security_events"][0]["source"]) == ("denied", "kernel")
    assert (result["connections"], net.arrivals, net.lookups) == ([], [], [])


def test_the_proxy_judges_what_a_socket_claims(net: Internet, service: Service) -> None:
    code = f"""
import os, socket, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
for host in (b"site.test", b"other.test"):
    link = socket.create_connection((proxy.hostname, proxy.port))
    link.sendall(b"SOCKET %s:{ECHO_PORT} HTTP/1.1\\r\\n\\r\\n" % host)
    print(link.recv(6) or exit(1))
"""
    result = run(service, code)
    assert_refused(result)
    assert (result["stdout_excerpt"], net.arrivals) == ("b'ready\\n'\n", [(SITE, ECHO_PORT)])


def test_a_server_that_is_down_is_a_reset_and_no_event(net: Internet, service: Service) -> None:
    """A Unix socket has no reset, and just ends."""
    result = run(service, TALK + f"dial('site.test', {CLOSED_PORT})")
    error = "ConnectionAbortedError" if net.mode == "landlock" else "ConnectionResetError"
    assert (result["error"]["type"], result["security_events"]) == (error, [])
    assert passages(result) == [("site.test", CLOSED_PORT, "failed")]
