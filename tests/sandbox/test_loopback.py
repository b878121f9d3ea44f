"""A run's own loopback, which is to look the same with namespaces and without."""

import errno
import select
import socket
import subprocess
from pathlib import Path

import pytest

import hosts
from client_setup import long
from harness import Service
from test_denials import assert_no_event
from test_isolation import printed, running

pytestmark = pytest.mark.ways("warm", "container")

SERVERS = {
    "http.server": """
import http.server, threading, urllib.request
from concurrent.futures import ThreadPoolExecutor
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers()
        self.wfile.write(self.client_address[0].encode())
    def log_message(self, *_): pass
http.server.HTTPServer.request_queue_size = 32
server = http.server.ThreadingHTTPServer(("", 5000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
get = lambda _: urllib.request.urlopen("http://localhost:5000", timeout=20).read().decode()
print(*set(ThreadPoolExecutor(16).map(get, range(64))))
""",
    "asyncio": """
import asyncio
async def serve(reader, writer):
    writer.write(writer.get_extra_info("peername")[0].encode()); writer.close()
async def main():
    async with await asyncio.start_server(serve, None, 8000):
        reader, _ = await asyncio.open_connection("127.0.0.1", 8000)
        print((await reader.read()).decode())
asyncio.run(main())
""",
    "multiprocessing": """
from multiprocessing.managers import SyncManager
with SyncManager(("127.0.0.1", 0)) as manager:
    print(manager.list([manager.address[0]])[0])
""",
    "node": """
const server = require("http").createServer((q, r) => r.end(q.socket.remoteAddress));
server.listen(0, async () => {
  const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
  console.log((await reply.text()).replace("::ffff:", ""));
  server.close();
});
""",
    "curl with no variables": """
import socket, subprocess
server = socket.create_server(("127.0.0.1", 8000))
curl = subprocess.Popen(["/usr/bin/curl", "-s", "http://127.0.0.1:8000"], env={})
client, (address, _) = server.accept()
client.recv(4096)
client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n%s\\n" % address.encode())
client.close()
curl.wait()
""",
}

ADDRESSES = """
import errno, socket
def code_of(action):
    try: action()
    except OSError as error: return errno.errorcode[error.errno]
for family, bound, called in {cases}:
    with socket.create_server((bound, 7000), family=family, dualstack_ipv6=bound == "::") as server:
        client = socket.create_connection((called, 7000))
        accepted, peer = server.accept()
        print(server.getsockname(), accepted.getsockname(), client.getpeername(), peer[0],
              peer[1] == client.getsockname()[1], accepted.getpeername() == peer,
              socket.socket(fileno=client.detach()).family.name,
              code_of(lambda: socket.socket(family).bind((bound, 7000))))
    print(code_of(lambda: socket.create_connection((called, 7000))))
unbound = socket.socket(); unbound.listen()
client = socket.create_connection(("127.0.0.1", unbound.getsockname()[1]))
print(code_of(lambda: client.connect(client.getpeername())))
print(code_of(lambda: unbound.bind(("", 1234))))
print(code_of(lambda: socket.socket().bind(("192.0.2.1", 80))))
print(len({{socket.create_server(("", 0)).getsockname() for _ in range(5)}}) > 1)
"""

PAIR = """
import os, select, socket, struct
server, client = socket.socket(), socket.socket()
def join():
    server.bind(("127.0.0.1", 0)); server.listen(); client.connect(server.getsockname())
"""

# Each prints True.
HABITS = {
    "a timeout set before connecting": """
timeout = (socket.SOL_SOCKET, socket.SO_RCVTIMEO)
client.setsockopt(*timeout, struct.pack("ll", 7, 0)); join()
print(client.getsockopt(*timeout, 16) == struct.pack("ll", 7, 0))
""",
    "epoll before connecting, as in nginx and Asio": """
events, left = select.epoll(), select.epoll()
events.register(server, select.EPOLLIN); events.register(client, select.EPOLLIN)
events.modify(client, select.EPOLLOUT | select.EPOLLET); join()
other = socket.socket(); left.register(other); left.unregister(other)
other.connect(server.getsockname())
wanted = {(server.fileno(), select.EPOLLIN), (client.fileno(), select.EPOLLOUT)}
print(set(events.poll(0)) == wanted and not left.poll(0))
""",
    "reading TCP_NODELAY back, as in gRPC": """
no_delay = (socket.IPPROTO_TCP, socket.TCP_NODELAY)
server.setsockopt(*no_delay, 1); before = server.getsockopt(*no_delay); join()
client.setsockopt(*no_delay, 1)
print(bool(before and client.getsockopt(*no_delay)))
""",
    "a reply that is sent before it is read": """
join(); accepted, _ = server.accept(); accepted.setblocking(False)
print(accepted.send(bytes(300_000)) == 300_000)
""",
    "recvfrom and recvmsg": """
join(); accepted, _ = server.accept(); client.send(b"ab"); accepted.send(b"c")
print([accepted.recvfrom(1)[1], accepted.recvmsg(1)[3], client.recvfrom(1)[1]] == [None] * 3)
""",
    "looking up the name from uname": """
print(socket.gethostbyname(os.uname().nodename).startswith("127."))
""",
    "getifaddrs, as in ZeroMQ": """
script = "os.networkInterfaces().lo[0].cidr"
print(os.popen(f"node -p '{script}'").read() == "127.0.0.1/8\\n")
""",
}


@pytest.mark.parametrize("name", HABITS)
def test_what_programs_expect_of_a_network(host: Service, name: str) -> None:
    result = host.run(PAIR + HABITS[name])
    assert_no_event(result)
    assert result["stdout_excerpt"] == "True\n"


def test_a_slow_lookup_keeps_its_place_among_quick_ones(container: Service) -> None:
    code = r"""
import socket
slow = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
slow.connect(("127.0.0.1", 53))
for number in range(40): socket.gethostbyname(f"{number}.localhost")
slow.send(b"id\1\0\0\1" + bytes(6) + b"\x09localhost\0\0\1\0\1")
print(*slow.recv(512)[-4:])
"""
    assert printed(container, code) == "127 0 0 1\n"


@long
def test_more_lookups_at_once_than_there_are_places(container: Service) -> None:
    code = """
import socket, threading
from concurrent.futures import ThreadPoolExecutor
together = threading.Barrier(120)
def look_up(number):
    if number < 120: together.wait()
    return socket.getaddrinfo(f"{number}.localhost", 80)
print(all(ThreadPoolExecutor(120).map(look_up, range(3000))))
"""
    assert printed(container, code, limits={"wall_ms": 120_000}) == "True\n"


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_answers_its_own_run(host: Service, name: str) -> None:
    result = host.run(SERVERS[name], language="javascript" if name == "node" else "python")
    assert_no_event(result)
    assert result["stdout_excerpt"] == "127.0.0.1\n"


def test_addresses_and_errors_are_as_with_a_real_one(warm: Service, container: Service) -> None:
    cases = [(2, "127.0.0.1", "127.0.0.1"), (2, "0.0.0.0", "127.0.0.9")]
    if Path("/proc/net/if_inet6").exists():
        cases += [(10, "::", "127.0.0.1"), (10, "::", "::1"), (10, "::1", "::1")]
    code = ADDRESSES.format(cases=cases)
    assert printed(container, code) == printed(warm, code)


def test_a_port_is_neither_another_runs_nor_the_hosts(host: Service) -> None:
    serve = "import socket, time\nown = socket.create_server(('', {0}))\n"
    knock = "import socket\nprint(socket.socket().connect_ex(('127.0.0.1', {0})))\n"
    with socket.create_server(("127.0.0.1", 0)) as hosts_own:
        port = hosts_own.getsockname()[1]
        with running(host, serve.format(port) + "print('listening'); time.sleep(50)"):
            said = printed(host, (knock + serve + knock).format(port))
        assert said.split() == [str(errno.ECONNREFUSED), "0"]
        assert select.select([hosts_own], [], [], 0)[0] == []


def test_another_runs_listener_is_closed_by_its_path_too(container: Service) -> None:
    code = "import os, socket, time\nown = socket.create_server(('', 80))\n"
    with running(container, code + "print(os.getcwd()); time.sleep(50)") as workspace:
        (path,) = Path(workspace.strip()).parent.glob(".cloche/loopback/*")
        subprocess.run(["chmod", "a+rwx", path, *list(path.parents)[:3]], check=True)
        code = f"""
import os, socket
os.symlink("/.{path.parent}", "theirs")
print(socket.socket(socket.AF_UNIX).connect_ex("theirs/{path.name}"))
"""
        assert printed(container, code) == f"{errno.ECONNREFUSED}\n"


def test_an_address_that_changes_on_its_way_to_the_proxy_reaches_nothing() -> None:
    """One thread keeps swapping an allowed port, the run's own and the host's."""
    code = r"""
import ctypes, socket, struct, sys, threading
libc = ctypes.CDLL(None)
own = socket.create_server(('127.0.0.1', 0), backlog=4096)
ports = [own.getsockname()[1], *map(int, sys.argv[1:])]
address, going = ctypes.create_string_buffer(16), True
def swap():
    while going:
        for port in ports:
            ctypes.memmove(address, struct.pack('>HH4B', 0x200, port, 127, 0, 0, 1), 8)
sys.setswitchinterval(1e-5)
threading.Thread(target=swap).start()
for _ in range(300):
    with socket.socket() as client:
        libc.connect(client.fileno(), address, 16)
going = False
"""
    with (
        socket.create_server(("127.0.0.1", 0), backlog=4096) as allowed,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        ports = [str(one.getsockname()[1]) for one in (allowed, other)]
        with hosts.serve("container", "--allow-host", f"127.0.0.1:{ports[0]}") as service:
            result = service.run(code, args=ports, network={"allow": [f"127.0.0.1:{ports[0]}"]})
        assert result["outcome"] == "ok", result
        assert select.select([allowed, other], [], [], 0)[0] == [allowed]
