"""SandboxFusion's POST /run_code, through its own client and as verl calls it."""

import base64
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import pytest

from events import sleeping_run
from harness import Cloche, Json, Service, wait_until

fusion = pytest.importorskip("sandbox_fusion")
pytestmark = pytest.mark.filterwarnings("ignore:The `dict` method is deprecated")


def run(service: Service, code: str, language: str = "python", **fields: object) -> Any:
    request = fusion.RunCodeRequest(code=code, language=language, **fields)
    return fusion.run_code(request, endpoint=service.url, max_attempts=1)


def as_verl(service: Service, code: str, **fields: object) -> Json:
    body = {
        "compile_timeout": 10,
        "run_timeout": 10,
        "code": code,
        "stdin": None,
        "memory_limit_MB": 1024,
        "language": "python",
        "files": {},
        "fetch_files": [],
    }
    reply = service.request("POST", "/run_code", {**body, **fields})
    assert reply.status == 200, reply.body
    return reply.json()


def ending(answer: Any) -> tuple[str, str, int | None]:
    return answer.status.value, answer.run_result.status.value, answer.run_result.return_code


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print(input().upper())"),
        ("nodejs", "console.log(require('fs').readFileSync(0, 'utf8').trim().toUpperCase())"),
        ("bash", 'read -r a; [[ $a ]] && echo "${a^^}"'),
    ],
)
def test_each_language_reads_stdin(service: Service, language: str, code: str) -> None:
    answer = run(service, code, language, stdin="hi\n")
    assert ending(answer) == ("Success", "Finished", 0)
    assert (answer.run_result.stdout, answer.compile_result) == ("HI\n", None)
    assert answer.run_result.execution_time > 0


def test_failures(service: Service) -> None:
    raised = run(service, "print('so far')\n1 / 0")
    assert ending(raised) == ("Failed", "Finished", 1)
    assert raised.run_result.stdout == "so far\n"
    assert raised.run_result.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert ending(run(service, "exit 7", "bash")) == ("Failed", "Finished", 7)
    assert ending(run(service, "import os\nos.abort()")) == ("Failed", "Finished", -6)


@pytest.mark.ways("warm")
@pytest.mark.parametrize("code", ["while True: pass", "import time\ntime.sleep(600)"])
def test_a_timeout(service: Service, code: str) -> None:
    assert ending(run(service, code, run_timeout=0.3)) == ("Failed", "TimeLimitExceeded", None)


def test_memory(warm: Service) -> None:
    code = "import time\nheld = b'x' * (100 << 20)\ntime.sleep(0.1)"
    assert as_verl(warm, code, memory_limit_MB=-1)["status"] == "Success"
    answer = as_verl(warm, code, memory_limit_MB=64)
    assert (answer["status"], "memory" in answer["run_result"]["stderr"]) == ("Failed", True)


def test_stdout_is_exact_and_unread_stdin_is_no_error(warm: Service) -> None:
    answer = as_verl(warm, "print(end=' é\\r\\n\\n' * 100_000)", stdin="x" * (1 << 20))
    assert (answer["status"], answer["run_result"]["stdout"]) == ("Success", " é\r\n\n" * 100_000)


def test_files_go_in_and_come_out(service: Service) -> None:
    given = base64.b64encode(b"a\n1\n").decode()
    code = "mkdir -p b; cat data/a.csv data/a.csv > b/c.csv; echo x > output/d.txt; echo y > d.txt"
    wanted = ["./b/c.csv", "data/a.csv", "output/d.txt", "d.txt", "none.txt", "/etc/passwd"]
    answer = run(service, code, "bash", files={"./data/a.csv": given}, fetch_files=wanted)
    assert {name: base64.b64decode(text) for name, text in answer.files.items()} == {
        "./b/c.csv": b"a\n1\na\n1\n",
        "data/a.csv": b"a\n1\n",
        "output/d.txt": b"x\n",
        "d.txt": b"y\n",
    }


def test_a_link_fetches_nothing(warm: Service) -> None:
    answer = run(warm, "ln -s /etc/passwd a.txt", "bash", fetch_files=["a.txt"])
    assert (answer.files, "rejected" in answer.message) == ({}, True)


@pytest.mark.parametrize(
    "fields",
    [
        {"language": "cpp"},
        {"code": None},
        {"files": {"../a": "YQ=="}},
        {"files": {"/tmp/a": "YQ=="}},
        {"files": {"a": "not base64"}},
        {"run_timeout": -1},
        {"memory_limit_MB": "much"},
    ],
    ids=str,
)
def test_a_bad_request_is_a_422(warm: Service, fields: Json) -> None:
    reply = warm.request("POST", "/run_code", {"language": "python", "code": "", **fields})
    assert (reply.status, type(reply.json()["detail"])) == (422, str)


def test_ping(warm: Service) -> None:
    assert warm.request("GET", "/v1/ping").json() == "pong"


def test_a_full_queue_refuses_none(cloche: Cloche) -> None:
    with cloche.serve("--workers", 1, "--queue", 0) as service, ThreadPoolExecutor(20) as pool:
        with sleeping_run(service):
            calls = [pool.submit(as_verl, service, f"print({n})") for n in range(20)]
            wait_until(lambda: service.metrics()["cloche_queue_length"] == 20, "all are queued")
        printed = [call.result()["run_result"]["stdout"] for call in calls]
    assert printed == [f"{n}\n" for n in range(20)]


@pytest.mark.parametrize("hang", ["import time; time.sleep(600)", "while True: pass"])
def test_a_short_program_does_not_wait_for_those_that_hang(cloche: Cloche, hang: str) -> None:
    def under_way():
        metrics = service.metrics()
        return metrics["cloche_runs_active"] + metrics["cloche_queue_length"]

    one_core = replace(cloche, prefix=("taskset", "-c", str(min(os.sched_getaffinity(0)))))
    with one_core.serve() as service, ExitStack() as stack:
        body = json.dumps({"language": "python", "code": hang, "run_timeout": 600})
        for _ in range(20):
            stack.enter_context(closing(service.connect())).request("POST", "/run_code", body)
        wait_until(lambda: under_way() == 20, "all are admitted")

        assert as_verl(service, "print(42)")["run_result"]["stdout"] == "42\n"
        wait_until(lambda: under_way() == 20, "only those that hang are left")


@pytest.mark.unsanitized
def test_waiting_for_a_core_does_not_use_up_the_time(cloche: Cloche) -> None:
    """Four runs share a core, and each needs half of its timeout on it."""
    if not os.path.exists("/proc/self/schedstat"):
        pytest.skip("this kernel does not count the wait for a core")
    code = "import time\nend = time.process_time() + 1\nwhile time.process_time() < end: pass"
    one_core = replace(cloche, prefix=("taskset", "-c", str(min(os.sched_getaffinity(0)))))
    with one_core.serve("--workers", 4) as service, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: as_verl(service, code, run_timeout=2), range(4)))
    assert [answer["status"] for answer in answers] == ["Success"] * 4
    assert max(answer["run_result"]["execution_time"] for answer in answers) > 2


@pytest.mark.unsanitized
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("runs", [300, 10_000])
def test_a_trainers_load(cloche: Cloche, runs: int) -> None:
    if runs > 300 and not os.environ.get("CLOCHE_LONG"):
        pytest.skip("a long test")

    def judge(n: int) -> str:
        loop = "while True: pass\n" if n % 50 == 0 else ""
        code = f"{loop}a, b = map(int, input().split())\nprint(a * b)"
        result = as_verl(service, code, stdin=f"{n} 7\n", run_timeout=1)["run_result"]
        expected = ("TimeLimitExceeded", "") if loop else ("Finished", f"{n * 7}\n")
        return result["status"] if (result["status"], result["stdout"]) == expected else str(result)

    with cloche.serve() as service, ThreadPoolExecutor(256) as callers:
        verdicts = Counter(callers.map(judge, range(runs)))
    assert verdicts == {"Finished": runs * 49 // 50, "TimeLimitExceeded": runs // 50}


DEEP = """
import functools, sys
sys.setrecursionlimit(10 ** 6)
%s
def depth(n):
    return n and depth(n - 1) + 1
print(depth(100_000))
"""
STACK = "import resource\nprint(resource.getrlimit(resource.RLIMIT_STACK)[0] >> 20)"


def printed(service: Service, code: str, **fields: object) -> str:
    answer = as_verl(service, code, run_timeout=50, **fields)
    assert answer["status"] == "Success", answer
    return answer["run_result"]["stdout"]


@pytest.mark.unsanitized
@pytest.mark.ways("warm", "cold", "container")
@pytest.mark.parametrize("decorator", ["", "@functools.lru_cache(None)"])
@pytest.mark.parametrize("megabytes", [1024, -1])
def test_a_recursion_may_be_deep(host: Service, decorator: str, megabytes: int) -> None:
    assert printed(host, DEEP % decorator, memory_limit_MB=megabytes) == "100000\n"


def test_the_stack_limit_is_the_memory_limit(service: Service) -> None:
    usual = service.run(STACK)["stdout_excerpt"]
    assert printed(service, DEEP % "@functools.lru_cache(None)") == "100000\n"
    for megabytes in (256, 1024, 256):
        assert printed(service, STACK, memory_limit_MB=megabytes) == f"{megabytes}\n"
    assert printed(service, "ulimit -s", language="bash") == "1048576\n"
    assert service.run(STACK)["stdout_excerpt"] == usual


def test_threads_start_whatever_the_stack_limit(host: Service) -> None:
    code = """
import threading
all_there = threading.Barrier(33)
for _ in range(32):
    threading.Thread(target=all_there.wait).start()
all_there.wait()
"""
    assert printed(host, code) == ""


def test_an_endless_recursion_fails(host: Service) -> None:
    code = (DEEP % "@functools.lru_cache(None)").replace("100_000", "-1").replace("** 6", "** 7")
    assert as_verl(host, code, memory_limit_MB=128, run_timeout=50)["status"] == "Failed"


def test_js_is_a_name_for_nodejs(service: Service) -> None:
    assert printed(service, "console.log(typeof process)", language="js") == "object\n"
