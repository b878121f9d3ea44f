"""The Python client, blocking and asynchronous, against a real service."""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from client_setup import open_client, scripted_server
from cloche import ApiError, AsyncCloche, Cloche, TransportError, UnsafeNameError
from events import await_record, hold
from fake_model import EXAMPLE, EXPECT, FORGETFUL, QUESTION, RIGHT, WORDING, open_task_service
from harness import Service, wait_until
from test_cluster_trust import certify
from test_keys import make_key

pytestmark = pytest.mark.unsanitized

ORDERS = EXAMPLE / "orders.csv"
SUMMARY = (EXAMPLE / "expected.csv").read_bytes()
SLEEPER = "import time\nprint('waiting', flush=True)\ntime.sleep(600)"
LARGE = os.urandom(1024).hex().encode() * 1024


@pytest.fixture(params=["blocking", "async"])
def kind(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture
def client(kind: str, warm: Service) -> Iterator[Cloche]:
    with open_client(kind, warm.url) as opened:
        yield opened


@pytest.mark.smoke
def test_a_checked_run_on_a_local_file(client: Cloche, tmp_path: Path) -> None:
    assert client.run(FORGETFUL, inputs=[ORDERS], expect=EXPECT)["next"] == "repair"
    result = client.run(RIGHT, inputs=[str(ORDERS)], expect=EXPECT)
    (saved,) = client.save(result["artifacts"], tmp_path / "new")

    assert (result["next"], saved) == ("deliver", tmp_path / "new/summary.csv")
    assert saved.read_bytes() == client.download(result["artifacts"][0]["file_id"]) == SUMMARY
    assert client.record(result["run_id"])["inputs"][0]["name"] == "orders.csv"


def test_each_form_of_input(client: Cloche) -> None:
    upload = client.upload(("stored é&.txt", b"4"))
    inputs = [("a/1.bin", b"1"), ("2.csv", ORDERS), {"name": "3.txt", "text": "3"}, upload]
    code = "cd input; cat a/1.bin 3.txt 'stored é&.txt' 2.csv"
    printed = client.run(code, language="shell", inputs=inputs)["stdout_excerpt"]
    assert printed == "134" + ORDERS.read_text()

    with pytest.raises(TypeError, match="must be a list"):
        client.run("", inputs="orders.csv")
    with pytest.raises(FileNotFoundError, match="absent"):
        client.run("", inputs=["absent"])


def test_files_too_large_for_a_request_are_uploaded(client: Cloche, tmp_path: Path) -> None:
    with (tmp_path / "large.bin").open("wb") as file:
        file.truncate(70 << 20)
    small = [(f"{number}.bin", bytes(1 << 20)) for number in range(50)]
    inputs = [tmp_path / "large.bin", *small]
    result = client.run("cat input/* | wc -c", language="shell", inputs=inputs)
    assert int(result["stdout_excerpt"]) == 120 << 20
    for entry in client.record(result["run_id"])["inputs"]:
        client.delete_file(entry["file_id"])


def test_a_large_input_belongs_to_the_user(client: Cloche) -> None:
    with client.session(user="ann") as session:
        step = session.run("", inputs=[("large.txt", LARGE)])
    (stored,) = client.record(step["run_id"])["inputs"]
    inputs = [{"name": "again.txt", "file_id": stored["file_id"]}]
    assert client.run("", inputs=inputs, user="ann")["outcome"] == "ok"
    with pytest.raises(ApiError, match="not_found"):
        client.run("", inputs=inputs, user="bob")


def test_stored_files(client: Cloche) -> None:
    file_id = client.upload(ORDERS)["file_id"]
    assert len(client.table(file_id, rows=2)["sample"]) == 2
    client.delete_file(file_id)
    with pytest.raises(ApiError) as refusal:
        client.download(file_id)
    assert (refusal.value.status, refusal.value.code) == (404, "not_found")


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{outside}/x", "link/x", "", ".", "a\0"])
def test_no_artifact_is_saved_outside(client: Cloche, tmp_path: Path, name: str) -> None:
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    artifact = client.upload(("a/b.txt", b"1"))

    with pytest.raises(UnsafeNameError):
        client.save([artifact, {**artifact, "name": name.format(outside=tmp_path)}], folder)
    assert (os.listdir(tmp_path), os.listdir(folder)) == (["out"], ["link"])
    assert client.save([artifact], folder) == [folder / "a/b.txt"]


def test_a_private_file_that_is_replaced_stays_private(client: Cloche, tmp_path: Path) -> None:
    target = tmp_path / "pay.txt"
    target.touch(0o600)
    client.save([client.upload(("pay.txt", b"1"))], tmp_path)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"1", 0o600)


def test_a_stream(client: Cloche) -> None:
    events = list(client.stream("print('é\\u2028' * 100_000)"))
    assert (events[0]["event"], events[-1]["data"]["outcome"]) == ("start", "ok")
    assert "".join(event["data"]["text"] for event in events[1:-1]) == "é\u2028" * 100_000 + "\n"


def test_leaving_a_stream_cancels_its_run(client: Cloche, warm: Service) -> None:
    with client.stream(SLEEPER) as events:
        run_id = next(events)["data"]["run_id"]
        assert next(events)["event"] == "stdout"
    assert await_record(warm, run_id)["outcome"] == "cancelled"


def test_so_does_leaving_a_bare_loop(warm: Service) -> None:
    with Cloche(warm.url, "") as client:
        for event in client.stream(SLEEPER):  # noqa: B007
            break
        assert await_record(warm, event["data"]["run_id"])["outcome"] == "cancelled"


def test_cancel(client: Cloche) -> None:
    with client.stream(SLEEPER) as events:
        assert client.cancel(next(events)["data"]["run_id"])["status"] == "finished"
        assert list(events)[-1]["data"]["outcome"] == "cancelled"


def test_cancelling_an_asyncio_task_cancels_its_run(warm: Service) -> None:
    async def main() -> str:
        async with AsyncCloche(warm.url, "") as client:
            run = asyncio.create_task(client.run(SLEEPER, task_id="abandoned"))
            while not (records := [one async for one in client.records(task_id="abandoned")]):
                await asyncio.sleep(0.02)
            run.cancel()
            await asyncio.wait([run])
            return await_record(warm, records[0]["run_id"])["outcome"]

    assert asyncio.run(main()) == "cancelled"


def test_records_come_page_after_page(client: Cloche, kind: str) -> None:
    made = [client.run("", task_id=f"a b+{kind}")["run_id"] for _ in range(5)]
    assert [one["run_id"] for one in client.records(task_id=f"a b+{kind}", limit=2)] == made[::-1]


def test_a_session(client: Cloche) -> None:
    with client.session(env={"N": "2"}) as session:
        session.run("import os\nx = 21 * int(os.environ['N'])\nopen('kept', 'w').close()")
        assert list(session.stream("x"))[-1]["data"]["value"] == "42"
        assert session.pause()["status"] == "paused"
        with session.fork() as fork:
            assert [file["path"] for file in fork.files()] == ["kept"]
        assert client.attach(session.id).run("x")["value"] == "42"
        assert session.info()["steps"] == 3
        assert session.id in [one["session_id"] for one in client.sessions()]
    assert {session.id, fork.id}.isdisjoint(one["session_id"] for one in client.sessions())
    session.close()


def test_async_with_needs_no_await(warm: Service) -> None:
    async def main() -> str:
        async with AsyncCloche(warm.url, "") as client, client.session() as session:
            assert (await session.run("6 * 7"))["value"] == "42"
        return session.id

    assert warm.request("GET", f"/v1/sessions/{asyncio.run(main())}").status == 404


def test_a_sessions_files(client: Cloche, tmp_path: Path) -> None:
    name = "a b/%41?#é.txt"
    (tmp_path / "large").write_bytes(LARGE)
    with client.session() as session:
        assert session.write_file(name, tmp_path / "large") == {"path": name, "bytes": len(LARGE)}
        session.save_file(name, tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == LARGE
        session.write_file(name, b"")
        assert session.read_file(name) == b""
        session.delete_file(name)
        assert session.files() == []
        with pytest.raises(TypeError, match="give bytes"):
            session.write_file("a", "text")


def test_a_path_or_an_id_leads_to_no_other_route(client: Cloche) -> None:
    with client.session() as session, client.session() as other:
        with pytest.raises(ValueError, match="part"):
            session.delete_file(f"../../{other.id}")
        with pytest.raises(ApiError):
            client.delete_file(f"../sessions/{other.id}")
        assert other.info()["status"] == "idle"


def test_processes(client: Cloche) -> None:
    with client.session() as session:
        process = session.start("echo $N; tr a-z A-Z; exit 3", env={"N": "ready"})
        pieces = process.follow()
        assert next(pieces)["output"] == "ready\n"
        process.send(text="tea", close=True)
        assert "".join(piece["output"] for piece in pieces) == "TEA"
        assert (process.wait()["output"], process.wait()["exit_code"]) == ("ready\nTEA", 3)

        session.process(session.start(("sleep", "600")).id).kill()
        assert [one["exit_code"] for one in session.processes()] == [3, 137]


def test_tasks(kind: str, tmp_path: Path) -> None:
    with open_task_service(tmp_path / "state") as own, open_client(kind, own.service.url) as client:
        own.model.script(RIGHT, WORDING)
        task = client.ask(QUESTION, inputs=[ORDERS], expect=EXPECT)
        assert client.download(task["artifacts"][0]["file_id"]) == SUMMARY
        assert client.task(task["task_id"]) == task

        own.model.script(f"```python\n{SLEEPER}\n```")
        with client.ask_stream(QUESTION, inputs=[ORDERS], expect=EXPECT) as events:
            client.cancel_task(next(events)["data"]["task_id"])
            assert list(events)[-1]["data"]["status"] == "cancelled"
        assert [one["status"] for one in client.tasks(limit=1)] == ["cancelled", "delivered"]


def test_the_host(client: Cloche) -> None:
    assert "python" in client.host()["languages"]
    assert "default" in [environment["name"] for environment in client.environments()]


def test_refusals(kind: str, cloche: harness.Cloche) -> None:
    with cloche.serve("--cold", "--workers", 1, "--queue", 0) as service:
        with open_client(kind, service.url) as client:
            with pytest.raises(ApiError, match=r"wall_ms .*\(400 invalid_request\)"):
                client.run("", limits={"wall_ms": 10**9})
            with pytest.raises(ApiError, match="no_such"):
                list(client.stream("", no_such=1))
            with pytest.raises(ApiError, match="415"):
                client.upload(("large.png", LARGE))
            with hold(service), pytest.raises(ApiError) as refusal:
                client.run("")
        assert (refusal.value.code, refusal.value.retry_after_seconds) == ("queue_full", 1)


def test_a_key_and_a_certificate(kind: str, cloche: harness.Cloche, tmp_path: Path) -> None:
    key = make_key(cloche, "acme")
    certify(tmp_path, "site", "subjectAltName=IP:127.0.0.1")
    trust = ssl.create_default_context(cafile=tmp_path / "site.pem")
    with cloche.serve("--cold", "--tls-cert", "site.pem", "--tls-key", "site.key") as service:
        with open_client(kind, service.url, key, ssl_context=trust) as client:
            assert client.host()["tenant"] == "acme"
        for options, error in (({"ssl_context": trust}, "unauthorized"), ({}, "certificate")):
            with open_client(kind, service.url, **options) as client:  # noqa: SIM117
                with pytest.raises((ApiError, TransportError), match=error):
                    client.host()


def test_a_connection_is_reused_until_the_service_drops_it(
    kind: str, cloche: harness.Cloche
) -> None:
    def connected_ports() -> set[str]:
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        return {
            row[1] for row in rows if row[2].endswith(f":{service.port:04X}") and row[3] == "01"
        }

    with cloche.serve("--client-timeout", 2) as service, open_client(kind, service.url) as client:
        client.run("")
        (port,) = connected_ports()
        client.session().close()
        list(client.stream(""))
        assert connected_ports() == {port}
        wait_until(lambda: not connected_ports(), "it is dropped")
        client.sessions()


def test_no_service(kind: str) -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with open_client(kind, url) as client, pytest.raises(TransportError, match=url):
            client.run("")
    with pytest.raises(ValueError, match="must be like http://"), open_client(kind, "host:5000"):
        pass


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (b"502 Bad\r\n\r\n<h1>Down</h1>", ApiError, "Down.*502 from something other"),
        (b"307 Moved\r\nLocation: /elsewhere\r\n\r\n", ApiError, "307"),
        (b"200 OK\r\n\r\nevent: result\ndata: <html>\n\n", TransportError, "not JSON"),
        (b"200 OK\r\n\r\nevent: start\ndata: {}\n\n", TransportError, "without a result"),
    ],
)
def test_a_reply_that_is_not_the_services(kind: str, reply: bytes, error: type, words: str) -> None:
    with scripted_server(reply) as (url, seen), open_client(kind, f"{url}/prefix/") as client:
        with pytest.raises(error, match=words):
            list(client.stream(""))
        assert [path for path, _ in seen] == ["/prefix/v1/runs"]


def test_a_download_that_breaks_off_leaves_the_old_file(kind: str, tmp_path: Path) -> None:
    (tmp_path / "a").write_text("old")
    with scripted_server(b"200 OK\r\nContent-Length: 9\r\n\r\nnew") as (url, _):  # noqa: SIM117
        with open_client(kind, url) as client, pytest.raises(TransportError):
            client.save([{"name": "a", "file_id": "1"}], tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_blocking_client_works_in_threads_and_within_an_event_loop(warm: Service) -> None:
    async def main(number: int) -> int:
        return int(list(client.stream(f"print({number})"))[-1]["data"]["stdout_excerpt"])

    with Cloche(warm.url, "") as client, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: asyncio.run(main(n)), range(12))) == list(range(12))
