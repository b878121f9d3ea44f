"""A rollback ends every thread and child process, and their pools start new ones."""

import ctypes.util

import pytest

from harness import Service

pytestmark = pytest.mark.unsanitized

# Each has a first use, and an expression that uses it again.
POOLS = {
    "OpenMP": (
        """
import ctypes
gomp, seen = ctypes.CDLL('libgomp.so.1'), set()
work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: seen.add(gomp.omp_get_thread_num()))
gomp.omp_set_num_threads(3)
def use():
    seen.clear()
    gomp.GOMP_parallel(work, None, 0, 0)
    return sum(seen)
""",
        "use()",
    ),
    "OpenBLAS": ("import numpy\na = numpy.ones((600, 600))", "int((a @ a)[0, 0] / 200)"),
    "pyarrow": (
        "import pyarrow\nt = pyarrow.table({'a': [1, 2, 3] * 10 ** 5})",
        "len(t.group_by('a').aggregate([]))",
    ),
    "ThreadPoolExecutor": (
        "import concurrent.futures\npools = [concurrent.futures.ThreadPoolExecutor(2)]",
        "sum(pools[0].map(abs, [-1, -2]))",
    ),
    "ProcessPoolExecutor": (
        "import concurrent.futures\npools = [concurrent.futures.ProcessPoolExecutor(2)]",
        "sum(pools[0].map(abs, [-1, -2]))",
    ),
    "Pool": ("import multiprocessing\np = multiprocessing.Pool(2)", "sum(p.map(abs, [-1, -2]))"),
    "spawning Pool": (
        "import multiprocessing\np = multiprocessing.get_context('spawn').Pool(1)",
        "sum(p.map(abs, [-1, -2]))",
    ),
    "ThreadPool": (
        "import multiprocessing.pool\np = multiprocessing.pool.ThreadPool(2)",
        "sum(p.map(abs, [-1, -2]))",
    ),
    "asyncio": ("import asyncio", "await asyncio.to_thread(abs, -3)"),
}


@pytest.mark.ways("warm", "container")
@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("way", ["warm", "cold", "container"])
def test_a_pool_works_after_a_rollback(request: pytest.FixtureRequest, way: str, pool: str) -> None:
    if pool == "OpenMP" and not ctypes.util.find_library("gomp"):
        pytest.skip("libgomp is not installed")
    setup, use = POOLS[pool]
    with request.getfixturevalue(way).session() as session:
        assert session.value(f"{setup}\n{use}") == "3"
        for _ in range(2):
            assert session.run("import os\nos._exit(1)")["rolled_back"]
            assert session.value(use) == "3"


@pytest.mark.parametrize("kind", ["Thread", "Process"])
def test_a_task_that_was_lost_fails(warm: Service, kind: str) -> None:
    with warm.session() as session:
        session.ok(
            "import concurrent.futures, os, time\n"
            f"pool = concurrent.futures.{kind}PoolExecutor(1)\n"
            "tasks = [pool.submit(time.sleep, 600) for _ in range(2)]\n"
            "while not tasks[0].running(): time.sleep(0.01)"
        )
        assert session.run("os._exit(1)")["rolled_back"]
        errors = session.value("{type(task.exception(0)).__name__ for task in tasks}")
        assert errors == "{'BrokenExecutor'}"


@pytest.mark.parametrize("method", ["imap", "imap_unordered"])
def test_so_does_an_unfinished_iterator(warm: Service, method: str) -> None:
    with warm.session() as session:
        session.ok(
            "import multiprocessing, os, time\n"
            f"pool = multiprocessing.Pool(1)\nresults = pool.{method}(time.sleep, [600, 600])"
        )
        assert session.run("os._exit(1)")["rolled_back"]
        assert "a rollback has ended" in session.run("results.next(0)")["stderr_excerpt"]
        assert session.value("list(results)") == "[]"
