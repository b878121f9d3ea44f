"""GET /v1/runs by `search` and by date."""

from urllib.parse import urlencode

from harness import Cloche, Json, Service
from openapi_schema import check_reply
from test_audit import tamper

DAY_MS = 86_400_000
COPIES = """
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 12000)
INSERT INTO runs (id, tenant, user, task_id, owner, created_ms, finished_ms, outcome, setup, facts)
SELECT printf('%032x', n), iif(n % 7, tenant, 'other'), iif(n BETWEEN 5700 AND 6900, 'many', ''),
       '', owner, created_ms, finished_ms, outcome, setup, iif(n = 5, 'damaged', '{}')
FROM runs, numbers WHERE seq = 1
"""


def page(service: Service, **arguments: object) -> Json:
    reply = service.request("GET", f"/v1/runs?{urlencode(arguments)}")
    assert reply.status == 200, reply.body
    return reply.json()


def found(service: Service, **arguments: object) -> list[str]:
    return [run["run_id"] for run in page(service, **arguments)["runs"]]


def test_runs_are_found_by_ids_names_code_and_dates(cloche: Cloche) -> None:
    with cloche.serve("--cold", "--keep-content=1d") as service, service.session() as session:
        results = [
            service.run("echo 100%", language="shell", user="Ada Lovelace"),
            service.run("exit 1", language="bash", task_id="Nightly-李"),
            session.run("true\necho Second", language="shell"),
        ]
        ids = [result["run_id"] for result in results]
        times = [run["created_at"] for run in reversed(page(service)["runs"])]
        for arguments, expected in [
            ({"search": ids[1][:8].upper()}, [1]),
            ({"search": ids[1][8:16]}, []),
            ({"search": session.id[:8]}, [2]),
            ({"search": "lovel"}, [0]),
            ({"search": "nightly-李"}, [1]),
            ({"search": "Code error"}, [1]),
            ({"search": "Shell"}, [2, 0]),
            ({"search": "second"}, [2]),
            ({"search": "%"}, [0]),
            ({"search": "echo", "user": "Ada Lovelace"}, [0]),
            ({"created_after": times[1]}, [2]),
            ({"created_before": times[1]}, [0]),
            ({"created_after": "2001-01-01", "created_before": times[2], "outcome": "ok"}, [0]),
        ]:
            assert found(service, **arguments) == [ids[i] for i in expected], arguments

        tamper(cloche, f"UPDATE runs SET finished_ms = finished_ms - 2 * {DAY_MS}")
        assert (found(service, search="echo"), found(service, search="lovel")) == ([], [ids[0]])
        for argument in ("search=%00", "created_after=now", "created_before=2026-13-01"):
            reply = service.request("GET", f"/v1/runs?{argument}")
            message = check_reply(reply, "GET", "/v1/runs", 400)["error"]["message"]
            assert argument.partition("=")[0] in message


def test_a_search_misses_and_repeats_none_of_many_records(cloche: Cloche) -> None:
    with cloche.serve("--cold") as service:
        oldest = service.run("", language="shell", user="rare")["run_id"]
    tamper(cloche, COPIES)

    def pages(**arguments: object) -> list[list[str]]:
        reply = page(service, **arguments)
        rest = reply["next_cursor"] and pages(**{**arguments, "cursor": reply["next_cursor"]})
        return [[run["run_id"] for run in reply["runs"]], *(rest or [])]

    with cloche.serve("--cold") as service:
        assert pages(search="rare") == [[], [], [oldest]]
        for limit in (1000, 400):
            listed = [int(one, 16) for ids in pages(search="many", limit=limit) for one in ids]
            assert listed == [n for n in range(6900, 5699, -1) if n % 7]
