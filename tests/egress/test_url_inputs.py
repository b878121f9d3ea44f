"""Inputs that Cloche fetches itself, outside the sandbox but under the egress policy."""

import hashlib
import json

import pytest

from events import Events, await_record, record
from fake_internet import (
    ALLOWED,
    CLOSED_PORT,
    FICKLE,
    GREETING,
    INNER_NAMES,
    PRIVATE,
    SITE,
    Internet,
    assert_ok,
    assert_refused,
    flags,
    noise,
    passages,
)
from fake_internet import internet as internet
from fake_internet import net as net
from fake_internet import proxied as proxied
from harness import TIMEOUT_SECONDS, Json, Service, wait_until
from process_tree import await_death, descendants, find_descendant
from test_records import state_bytes


def request_for(*urls: str, **fields: object) -> Json:
    return {
        "language": "shell",
        "code": "cat input/*",
        "inputs": [{"name": f"{i}.txt", "url": url} for i, url in enumerate(urls)],
        "network": {
            "allow": ["site.test", f"site.test:{CLOSED_PORT}", "*.wild.test", "*.inner.test"]
        },
        **fields,
    }


def fetch(service: Service, *urls: str, **fields: object) -> Json:
    return service.run(**request_for(*urls, **fields))


def assert_not_run(result: Json) -> None:
    assert (result["exit_code"], result["stdout_excerpt"]) == (None, "")


def assert_failed(result: Json, name: str = "0.txt") -> None:
    assert (result["outcome"], result["next"]) == ("input_error", "ask_user"), result
    assert result["security_events"] == []
    assert name in result["message"]
    assert_not_run(result)


@pytest.mark.parametrize("way", [(), ("--cold",)], ids=["warm", "cold"])
def test_the_bytes_arrive_unchanged_and_read_only(net: Internet, way: tuple[str, ...]) -> None:
    size = 5_000_000
    code = """
import hashlib, os
for name in ("input/0.txt", "input/1.txt"):
    print(hashlib.sha256(open(name, "rb").read()).hexdigest(), os.access(name, os.W_OK))
"""
    urls = [f"{scheme}://site.test/noise?{size}" for scheme in ("http", "https")]
    with net.serve("--allow-host=site.test", *way) as service:
        result = fetch(
            service, *urls, language="python", code=code, network={"allow": ["site.test"]}
        )
        assert record(service, result["run_id"])["connections"] == result["connections"]
    assert_ok(result)
    assert result["stdout_excerpt"] == f"{hashlib.sha256(noise(size)).hexdigest()} False\n" * 2
    assert passages(result) == [("site.test", 80, "connected"), ("site.test", 443, "connected")]
    assert all(c["address"] == SITE and c["received_bytes"] >= size for c in result["connections"])


def test_what_was_sent_is_counted(proxied: Service) -> None:
    (connection,) = fetch(proxied, "http://site.test/?" + "x" * 1000)["connections"]
    assert connection["sent_bytes"] > 1000


def test_empty_and_compressed_replies(proxied: Service) -> None:
    urls = ("http://site.test/noise?0", "http://site.test/zeroes?70000")
    result = fetch(proxied, *urls, code="wc -c < input/0.txt; wc -c < input/1.txt")
    assert result["stdout_excerpt"].split() == ["0", "70000"]


def test_redirects_among_allowed_hosts_are_followed(net: Internet, proxied: Service) -> None:
    result = fetch(proxied, "http://a.wild.test/to?https://site.test/to?/end")
    assert_ok(result)
    assert result["stdout_excerpt"] == GREETING
    assert [visit.host for visit in net.visits] == ["a.wild.test", "site.test", "site.test"]
    assert [status for *_, status in passages(result)] == ["connected"] * 3


def test_a_password_does_not_follow_a_redirect_to_another_host(
    net: Internet, proxied: Service
) -> None:
    result = fetch(proxied, "http://ann:swordfish@site.test/to?http://a.wild.test/")
    assert_ok(result)
    assert ["Authorization" in visit.headers for visit in net.visits] == [True, False]
    assert "swordfish" not in json.dumps(record(proxied, result["run_id"]))


@pytest.mark.parametrize(
    "target",
    [
        *("other.test", "unasked.test", "site.test:8080", "wild.test", "site.test@other.test"),
        *("secret.other.test", SITE, PRIVATE, "2130706433", "[::1]", *INNER_NAMES),
    ],
)
def test_refused_directly_and_by_redirect(net: Internet, proxied: Service, target: str) -> None:
    for url in (f"http://{target}/", f"https://site.test/to?http://{target}/"):
        result = fetch(proxied, url)
        assert_refused(result)
        assert_not_run(result)
        assert result["connections"][-1]["status"] == "refused"
    assert (net.arrivals, net.lookups) == ([(SITE, 443)], [])


def test_a_request_that_asks_for_no_host_gets_none(net: Internet, proxied: Service) -> None:
    assert_refused(fetch(proxied, "http://site.test/", network={"allow": []}))
    assert net.arrivals == []


def test_a_name_is_resolved_once(net: Internet, proxied: Service) -> None:
    assert fetch(proxied, f"http://{FICKLE}/")["stdout_excerpt"] == GREETING
    assert (net.arrivals, net.lookups) == ([(SITE, 80)], [FICKLE])


@pytest.mark.parametrize(
    "url",
    [
        *(f"http://site.test/{path}" for path in ("status?404", "status?500", "cut", "circle")),
        f"http://site.test:{CLOSED_PORT}/",
        "http://absent.wild.test/",
        "https://a.wild.test/",  # the certificate is for other names
        "http://site.test/to?file:///etc/hosts",
        "http://site.test/to?ftp://site.test:80/",
    ],
)
def test_a_failure_is_an_input_error(proxied: Service, url: str) -> None:
    assert_failed(fetch(proxied, "http://site.test/", url), "1.txt")


def test_an_unknown_authority_is_not_trusted(net: Internet) -> None:
    with net.serve("--cold", *flags("--allow-host", *ALLOWED), SSL_CERT_FILE="") as service:
        # The code's variables are no way to change what Cloche trusts.
        assert_failed(fetch(service, "https://site.test/", env={"SSL_CERT_FILE": str(net.ca)}))
    assert (net.arrivals, net.visits) == ([(SITE, 443)], [])


def test_the_byte_cap(net: Internet) -> None:
    most = "http://site.test/noise?600000"
    with net.serve("--cold", *flags("--allow-host", *ALLOWED), "--network-bytes=1M") as service:
        for urls in ([most, most], ["http://site.test/zeroes?20000000"]):
            result = fetch(service, *urls)
            assert_refused(result)
            assert_not_run(result)
        assert_refused(fetch(service, most, code=f"curl -so /dev/null {most}"))
        assert_ok(fetch(service, most, code="true"))


def test_a_server_that_stalls(net: Internet, proxied: Service) -> None:
    assert_failed(fetch(proxied, "http://site.test/stall", limits={"wall_ms": 500}))
    wait_until(lambda: net.hung_up.is_set() or not net.visits, "the server is let go")
    assert "cloche-proxy" not in descendants(proxied).values()


@pytest.mark.parametrize("ending", ["caller leaves", "Cloche is killed"])
def test_a_download_ends_with_its_run(net: Internet, ending: str) -> None:
    body = request_for("http://site.test/stall", limits={"wall_ms": 600_000})
    with net.serve("--cold", *flags("--allow-host", *ALLOWED)) as service:
        with Events(service, **body) as caller:
            wait_until(lambda: net.visits, "the download has begun")
            proxy = find_descendant(service, "cloche-proxy")
            if ending == "Cloche is killed":
                service.process.kill()
                service.process.wait()
        assert net.hung_up.wait(TIMEOUT_SECONDS)
        await_death(proxy)

        if ending == "caller leaves":
            ended = await_record(service, caller.run_id)
            assert (ended["outcome"], ended["exit_code"]) == ("cancelled", None)
            assert passages(ended) == [("site.test", 80, "connected")]


@pytest.mark.parametrize(
    "url",
    [
        *("file:///etc/hosts", "ftp://site.test/", "gopher://site.test:80/", "data:,x"),
        *("site.test/", "", "http://site.test/\0.x", "http://site.test/" + "x" * 100_000),
    ],
    ids=lambda url: repr(url[:24]),
)
def test_only_http_urls_are_taken(net: Internet, proxied: Service, url: str) -> None:
    reply = proxied.request("POST", "/v1/runs", request_for(url))
    assert reply.status == 400, reply.body
    assert "url" in reply.json()["error"]["message"]
    assert net.arrivals == []


@pytest.mark.smoke
def test_a_fetched_input_is_recorded_without_its_url(proxied: Service) -> None:
    result = fetch(proxied, "http://site.test/hello?token=a7c41e90b3")
    (kept,) = record(proxied, result["run_id"])["inputs"]
    assert kept["sha256"] == hashlib.sha256(GREETING.encode()).hexdigest()
    assert proxied.download(kept) == GREETING.encode()
    assert b"a7c41e90b3" not in state_bytes(proxied.cloche)
