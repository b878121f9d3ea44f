"""An [endpoint]: code calls an API, and never has its key."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import Cluster
from cluster import cluster as cluster
from events import hold, record
from fake_internet import GREETING, PRIVATE, SITE, Internet, assert_ok, assert_refused, passages
from fake_internet import internet_in_each_mode as internet_in_each_mode
from fake_internet import net as net
from harness import Cloche, Json, Service
from outside_servers import API_PORT, KEY, PLAIN_API_PORT, Outside
from outside_servers import outside as outside
from outside_servers import servers as servers
from process_tree import descendants
from test_records import state_bytes

pytestmark = pytest.mark.usefixtures("outside")

CONFIG = f"""
allow-host = site.test other.test private.inner.test:{PLAIN_API_PORT}
network-bytes = 8M
[endpoint my-api]
url = https://site.test:{API_PORT}/v1
header = Authorization: Bearer ${{API_KEY}}
header = X-Team: blue
[endpoint inner]
url = http://private.inner.test:{PLAIN_API_PORT}/v2/?key=${{API_KEY}}
[endpoint written]
url = http://site.test:{PLAIN_API_PORT}
header = Authorization: Bearer written-4e1f07
[endpoint forged]
url = https://notwild.test:{API_PORT}/
header = Authorization: Bearer ${{API_KEY}}
"""
PRELUDE = """
import os, socket, requests, urllib.parse
API = os.environ.get("ENDPOINT_MY_API", "")
def ask(text):
    url = urllib.parse.urlsplit(API)
    link = socket.create_connection((url.hostname, url.port))
    link.sendall(text.encode("latin-1"))
    link.shutdown(socket.SHUT_WR)
    return link.makefile("rb").read().decode()
"""
CLIENTS = {
    "requests": ("python", PRELUDE + "print(requests.get(API + '/a?b=c').text)"),
    "curl": ("shell", 'curl -fsS "$ENDPOINT_MY_API/a?b=c"'),
    "tunnel": ("shell", 'curl -fsS --proxytunnel --http1.0 "$ENDPOINT_MY_API/a?b=c"'),
    "fetch": (
        "javascript",
        "console.log(await (await fetch(process.env.ENDPOINT_MY_API + '/a?b=c')).text())",
    ),
}


@pytest.fixture(scope="module")
def service(internet: Internet, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    config = tmp_path_factory.mktemp("config") / "cloche.conf"
    config.write_text(CONFIG)
    with internet.serve("--config", config, API_KEY=KEY) as started:
        yield started


def call(service: Service, code: str, *allow: str, name: str = "my-api", **fields: object) -> Json:
    code = code if "language" in fields else PRELUDE + code
    result = service.run(code, network={"allow": allow, "endpoints": [name]}, **fields)
    assert KEY[:10] not in json.dumps([result, record(service, result["run_id"])])
    return result


def printed(result: Json) -> str:
    assert_ok(result)
    return result["stdout_excerpt"]


@pytest.mark.parametrize("allow", [(), ("other.test",)], ids=["direct", "by-proxy-variables"])
@pytest.mark.parametrize("client", CLIENTS)
def test_clients(outside: Outside, service: Service, client: str, allow: tuple[str, ...]) -> None:
    language, code = CLIENTS[client]
    result = call(service, code, *allow, language=language)
    assert json.loads(printed(result))[0] == "/v1/a?b=c"
    assert passages(result) == [("site.test", API_PORT, "connected")]
    assert [seen.values("authorization") for seen in outside.calls] == [[f"Bearer {KEY}"]]


@pytest.mark.smoke
def test_the_operators_headers_replace_the_codes(outside: Outside, service: Service) -> None:
    dropped = ["Range", "X-Forwarded-Host", "X-HTTP-Method-Override", "X-Original-URL"]
    own = dict.fromkeys(["authorization", "X_Team", "Host", "X-Own", *dropped], "mine")
    assert_ok(call(service, f"requests.get(API, headers={own})"))
    (seen,) = outside.calls
    assert [name for name, value in seen.headers if value == "mine"] == ["X-Own"]
    assert (seen.path, seen.values("x-team")) == ("/v1", ["blue"])
    assert seen.values("host") == [f"site.test:{API_PORT}"]


def test_methods_and_bodies(outside: Outside, service: Service) -> None:
    methods = ["POST", "PUT", "PATCH", "DELETE", "REPORT", "GET"]
    code = f"""
body = bytes(range(256)) * 2000
digests = {{requests.request(m, API, data=body).json()[1] for m in {methods}}}
digests.add(requests.post(API, data=iter([body[:7], body[7:]])).json()[1])
digests.add(requests.post(API, data=body, headers={{"Expect": "100-continue"}}).json()[1])
print(*digests, requests.head(API).headers["Content-Length"], requests.post(API + "/empty"))
"""
    digest = hashlib.sha256(bytes(range(256)) * 2000).hexdigest()
    assert printed(call(service, code)) == f"{digest} 75 <Response [204]>\n"
    assert [seen.method for seen in outside.calls] == [*methods, "POST", "POST", "HEAD", "POST"]


def test_an_event_arrives_before_the_reply_ends(service: Service) -> None:
    code = """
for line in requests.get(API + "/events", stream=True).iter_lines(None):
    print(line.decode())
    requests.get(API + "/acknowledge")
"""
    assert printed(call(service, code)).split() == ["data:", "first", "data:", "True"]


@pytest.mark.parametrize("way", ["plain", "head", "gzip", "pieces", "url", "json"])
def test_a_key_that_the_server_quotes_is_taken_out(service: Service, way: str) -> None:
    result = call(service, f'curl -si "$ENDPOINT_MY_API/quote?{way}"', language="shell")
    assert printed(result).count("<[redacted]>") == (2 if way == "head" else 1)


def test_so_is_one_in_base64(service: Service) -> None:
    result = call(service, 'curl -s "$ENDPOINT_MY_API/quote?base64"', language="shell")
    rests = [word.replace("[redacted]", "", 1) for word in printed(result).split()]
    assert [len(rest) < 12 for rest in rests] == [True] * 6, rests


def test_so_is_a_key_that_is_written_out_or_in_the_url(outside: Outside, service: Service) -> None:
    code = 'curl -s "$ENDPOINT_WRITTEN/quote?plain"'
    assert printed(call(service, code, name="written", language="shell")) == "<[redacted]>"
    result = call(service, 'curl -s "$ENDPOINT_INNER/a?b=c"', name="inner", language="shell")
    assert json.loads(printed(result))[0] == "/v2/a?key=[redacted]&b=c"
    assert outside.calls[-1].path == f"/v2/a?key={KEY}&b=c"


@pytest.mark.parametrize("path", ["quote?unknown", "quote?transfer", "cut"])
def test_a_reply_that_cannot_be_searched_fails(service: Service, path: str) -> None:
    result = call(service, f'curl -fs "$ENDPOINT_MY_API/{path}" || echo no', language="shell")
    assert printed(result) == ("first\nno\n" if path == "cut" else "no\n")


def test_the_key_follows_no_redirect(net: Internet, outside: Outside, service: Service) -> None:
    code = """
for to in ("https://other.test/", "/v1/b"):
    reply = requests.get(f"{API}/to?{to}", allow_redirects=False)
    print(reply.status_code, reply.headers["Location"])
print(requests.get(API + "/to?https://other.test/").text, end="")
"""
    result = call(service, code, "other.test", **net.trusting())
    assert printed(result) == f"307 https://other.test/\n307 /v1/b\n{GREETING}"
    assert [visit.headers["Authorization"] for visit in net.visits] == [None]
    assert len(outside.calls) == 3


def test_nothing_outside_its_path_is_reached(net: Internet, service: Service) -> None:
    paths = ["..", "../admin", "a/../../admin", "%2e%2E/x", "..%2fx", "%252e%252e/x", "..;/x"]
    paths += ["..\\x", "%c0%ae%c0%ae/x", "a#/b"]
    lines = [f"GET /my-api/{path}" for path in paths]
    lines += ["TRACE /my-api", "trace /my-api", "GET /inner/", "GET /my-api@other.test/"]
    result = call(service, f"for l in {lines}: print(ask(l + ' HTTP/1.1\\r\\n\\r\\n').split()[1])")
    assert_refused(result)
    assert (result["stdout_excerpt"].split(), net.arrivals) == (["403"] * len(lines), [])


def test_a_request_is_framed_anew(outside: Outside, service: Service) -> None:
    post, second = "POST /my-api HTTP/1.1\r\n", "GET /admin HTTP/1.1\r\n\r\n"
    texts = [
        f"{post}Content-Length: 1\r\n\r\nx{second}",
        f"{post}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n{second}",
        f"{post}Content-Length: -1\r\n\r\n",
        f"{post}Transfer-Encoding: gzip\r\n\r\n",
    ]
    result = call(service, f"for text in {texts}: print(ask(text).split()[1])")
    assert printed(result).split() == ["200", "400", "400", "400"]
    assert [(seen.path, seen.body) for seen in outside.calls] == [("/v1", b"x")]


def test_its_address_is_open_for_nothing_else(net: Internet, service: Service) -> None:
    inner = f"private.inner.test:{PLAIN_API_PORT}"
    code = f'curl -s "$ENDPOINT_INNER"; curl -s http://{inner}/v2/'
    result = call(service, code, inner, name="inner", language="shell")
    assert [status for *_, status in passages(result)] == ["connected", "refused"]
    assert net.arrivals == [(PRIVATE, PLAIN_API_PORT)]
    result = call(service, f"socket.create_connection(('{SITE}', {API_PORT}))")
    assert (result["outcome"], result["connections"]) == ("denied", [])


def test_a_wrong_certificate_gets_no_key(outside: Outside, service: Service) -> None:
    code = 'curl -s -w "%{http_code}" "$ENDPOINT_FORGED"'
    text = printed(call(service, code, name="forged", language="shell"))
    assert text.endswith("502") and "certificate" in text
    assert outside.calls == []


def test_the_cap_counts_a_reply_as_it_is_decoded(service: Service) -> None:
    assert printed(call(service, "print(len(requests.get(API + '/zeroes?7').content))")) == "7\n"
    assert_refused(call(service, "requests.get(API + '/zeroes?9000000')"))


def test_the_key_is_in_no_process_or_file_of_a_run(service: Service) -> None:
    with service.session(network={"endpoints": ["my-api"]}) as session:
        for _ in range(2):
            code = PRELUDE + "requests.get(API + '/quote?plain').text"
            assert session.value(code) == "'<[redacted]>'"
    with hold(service, network={"endpoints": ["my-api"]}):
        processes = descendants(service)
        assert "cloche-proxy" in processes.values()
        for pid, name in processes.items():
            for part in ("cmdline", "environ"):
                try:
                    assert KEY.encode() not in Path(f"/proc/{pid}/{part}").read_bytes(), name
                except (FileNotFoundError, PermissionError, ProcessLookupError):
                    continue
    assert KEY.encode() not in state_bytes(service.cloche) + service.log.read_bytes()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("header = A: b", "needs a url"),
        ("url = ftp://a.test/", "http:// or https://"),
        ("url = https://*.a.test/", "http:// or https://"),
        ("url = https://ada:hidden@a.test/", "no user or password"),
        ("url = http://a.test\nheader = hidden", "Name: value"),
        ("url = http://a.test\nheader = Host: hidden", "the proxy's own"),
        ("url = http://a.test\nheader = A: ${UNSET_KEY}", "UNSET_KEY is not set"),
        ("url = http://a.test\nheader = A: ${hidden", "${NAME}"),
        ("url = http://a.test\nheader = A: ${TWO_LINES}", "line break"),
        ("url = http://a.test\n[endpoint A_B]\nurl = http://a.test", "ENDPOINT_A_B"),
    ],
)
def test_a_bad_section_is_named(net: Internet, tmp_path: Path, lines: str, cause: str) -> None:
    (tmp_path / "conf").write_text(f"[endpoint a-b]\n{lines}\n")
    cloche: Cloche = net.cloche(TWO_LINES="hidden\r\nB: c")
    done = cloche.call("run", "--config", tmp_path / "conf", "-c", "")
    assert done.returncode != 0
    assert "[endpoint " in done.stderr and cause in done.stderr and "hidden" not in done.stderr


def test_a_worker_without_the_section_says_so(cluster: Cluster, tmp_path: Path) -> None:
    (tmp_path / "conf").write_text("[endpoint api]\nurl = http://a.test\n")
    cluster.worker("--cold")
    service = cluster.serve("--config", tmp_path / "conf", workers=1)
    reply = service.request("POST", "/v1/runs", {"code": "", "network": {"endpoints": ["api"]}})
    assert b"the worker's config file has no [endpoint api]" in reply.body
