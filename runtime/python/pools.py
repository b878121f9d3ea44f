"""Gives a session's pools new workers after a rollback, which has left them without any."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

LOST = "a rollback has ended the worker that had this task"


def fail(futures: list[Any]) -> None:
    for future in futures:
        with contextlib.suppress(Exception):  # it is done already
            future.set_exception(sys.modules["concurrent.futures"].BrokenExecutor(LOST))


def find_running_tasks() -> list[Any]:
    """Only its thread's stack holds one, so this must be asked before the checkpoint."""
    code = sys.modules["concurrent.futures.thread"]._WorkItem.run.__code__
    futures = []
    for top in sys._current_frames().values():
        frame: Any = top
        while frame and frame.f_code is not code:
            frame = frame.f_back
        if item := frame and frame.f_locals.get("self"):
            futures.append(item.future)
    return futures


def renew_thread_executor(pool: Any) -> None:
    """It starts threads as it gets work."""
    waiting = []
    while not pool._work_queue.empty():
        waiting.append(pool._work_queue.get_nowait())
    pool._work_queue = type(pool._work_queue)()
    pool._idle_semaphore = type(pool._idle_semaphore)(0)
    pool._threads = set()
    fail([item.future for item in waiting if item])


def renew_process_executor(pool: Any) -> None:
    if pool._shutdown_thread:
        return
    waiting = [item.future for item in pool._pending_work_items.values()]
    most_tasks = getattr(pool, "_max_tasks_per_child", None)
    sys.modules["concurrent.futures.process"].ProcessPoolExecutor.__init__(
        pool,
        *(pool._max_workers, pool._mp_context, pool._initializer, pool._initargs),
        **({"max_tasks_per_child": most_tasks} if most_tasks else {}),
    )
    fail(waiting)


def renew_multiprocessing_pool(pool: Any) -> None:
    module = sys.modules["multiprocessing.pool"]
    for result in list(pool._cache.values()):
        with contextlib.suppress(Exception):
            if isinstance(result, module.IMapIterator):
                result._cond = type(result._cond)()  # a thread may have held it
                result._unsorted.clear()
                result._length = result._index + 1
                result._set(result._index, (False, RuntimeError(LOST)))
            else:
                result._success, result._value = False, RuntimeError(LOST)
                result._event.set()
    if pool._state == module.RUN:
        module.Pool.__init__(
            pool,
            *(pool._processes, pool._initializer, pool._initargs),
            *(pool._maxtasksperchild, pool._ctx),
        )


# session.py finds the instances of these.
RENEWALS = {
    "concurrent.futures.thread.ThreadPoolExecutor": renew_thread_executor,
    "concurrent.futures.process.ProcessPoolExecutor": renew_process_executor,
    "multiprocessing.pool.Pool": renew_multiprocessing_pool,
}

# What a module remembers of processes that are gone, and what it has there before it starts any.
FORGOTTEN = (
    ("joblib.externals.loky.reusable_executor", None, "_executor"),
    ("loky.reusable_executor", None, "_executor"),
    ("joblib.externals.loky.backend.resource_tracker", "_resource_tracker", "_fd"),
    ("joblib.externals.loky.backend.resource_tracker", "_resource_tracker", "_pid"),
    ("multiprocessing.resource_tracker", "_resource_tracker", "_fd"),
    ("multiprocessing.resource_tracker", "_resource_tracker", "_pid"),
    ("multiprocessing.forkserver", "_forkserver", "_forkserver_pid"),
)


def forget_processes() -> None:
    for module, holder, name in FORGOTTEN:
        with contextlib.suppress(KeyError, AttributeError):
            owner = getattr(sys.modules[module], holder) if holder else sys.modules[module]
            setattr(owner, name, None)
    if process := sys.modules.get("multiprocessing.process"):
        process._children.clear()


def renew(instances: list[Any], running_tasks: list[Any]) -> None:
    """This reaches into the libraries. One that has changed is left as it is."""
    forget_processes()
    fail(running_tasks)
    for thing in instances:
        for kind in type(thing).__mro__:
            if renewal := RENEWALS.get(f"{kind.__module__}.{kind.__name__}"):
                with contextlib.suppress(Exception):
                    renewal(thing)
