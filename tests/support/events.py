"""A client for streamed runs. It is also how a test holds a run open and learns its id early."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Json, Service, wait_until


class Events:
    """One streamed run. Leaving `with` hangs up."""

    def __init__(
        self,
        service: Service,
        code: str,
        path: str = "/v1/runs",
        headers: Json | None = None,
        **fields: object,
    ) -> None:
        self.connection = service.connect()
        body = json.dumps({"code": code, "stream": True, **fields})
        self.connection.request(
            "POST", path, body, {"Content-Type": "application/json", **(headers or {})}
        )
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()

        self.seen: list[tuple[str, Json]] = []
        name, data = next(self)
        assert name == "start"
        self.run_id: str = data["run_id"]

    def __enter__(self) -> Events:
        return self

    def __exit__(self, *_: object) -> None:
        self.response.close()
        self.connection.close()

    def __iter__(self) -> Iterator[tuple[str, Json]]:
        return self

    def __next__(self) -> tuple[str, Json]:
        fields: dict[str, str] = {}
        for raw in self.response:
            line = raw.decode().removesuffix("\n")
            if line and not line.startswith(":"):
                key, _, value = line.partition(": ")
                assert key not in fields, line
                fields[key] = value
            elif not line and fields:
                self.seen.append((fields["event"], json.loads(fields["data"])))
                return self.seen[-1]
        assert not fields, "the stream ended inside an event"
        raise StopIteration

    def text(self, stream: str = "stdout") -> str:
        """What has been read of one stream so far."""
        return "".join(data["text"] for name, data in self.seen if name == stream)

    def await_text(self, text: str, stream: str = "stdout") -> None:
        while text not in self.text(stream):
            name, data = next(self)
            assert name != "result", data

    def result(self) -> Json:
        """Reads to the end."""
        name, data = [*self.seen, *self][-1]
        assert name == "result"
        return data


def hold(service: Service, **fields: object) -> Events:
    """Returns once a program is running that will not end by itself."""
    code = "echo waiting; sleep 600; echo released"
    events = Events(
        service, code, **{"language": "shell", "limits": {"wall_ms": 600_000}, **fields}
    )
    events.await_text("waiting\n")
    return events


def record(service: Service, run_id: str) -> Json:
    reply = service.request("GET", f"/v1/runs/{run_id}")
    assert reply.status == 200, reply.body
    return reply.json()


def await_record(service: Service, run_id: str) -> Json:
    wait_until(lambda: record(service, run_id)["outcome"], "the run has ended")
    return record(service, run_id)


def cancel(service: Service, run_id: str) -> None:
    reply = service.request("POST", f"/v1/runs/{run_id}/cancel")
    assert reply.status == 200, reply.body


@contextmanager
def sleeping_run(service: Service, headers: Json | None = None) -> Iterator[str]:
    """Gives the id of a run that lasts until it is cancelled or the block is left."""
    with Events(service, "sleep 600", headers=headers, language="shell") as events:
        yield events.run_id
