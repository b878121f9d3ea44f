"""What a zygote loads. Each library also does a small job, for the imports that it puts off."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Callable

STANDARD = """
    base64 bisect collections contextlib copy csv dataclasses datetime decimal encodings.utf_8_sig
    enum fractions functools glob hashlib heapq itertools json math operator pathlib random re
    shutil statistics string textwrap time traceback typing unicodedata warnings _strptime
"""

SUBMODULES = {
    "numpy": "numpy.random",
    "matplotlib": "matplotlib.pyplot matplotlib.backends.backend_agg",
    "scipy": "scipy.linalg scipy.optimize scipy.stats",
    "sklearn": """
        sklearn.cluster sklearn.ensemble sklearn.linear_model sklearn.metrics
        sklearn.model_selection sklearn.preprocessing
    """,
}


def exercise_pandas() -> None:
    pandas = sys.modules["pandas"]
    table = pandas.read_csv(io.StringIO("k,v\na,1.5\nb,2.5\n"))
    totals = table[table["k"] == "a"].groupby("k", as_index=False).agg(v=("v", "sum"))
    totals.to_csv(io.StringIO())
    str(totals)


def exercise_matplotlib() -> None:
    """Without pyplot, which must still be free to choose its backend in each run."""
    figure = sys.modules["matplotlib.figure"].Figure()
    figure.subplots().bar(["a"], [1])
    figure.savefig(io.BytesIO(), format="png")


EXERCISES: dict[str, Callable[[], None]] = {
    "pandas": exercise_pandas,
    "matplotlib": exercise_matplotlib,
}


def exercise(name: str) -> None:
    if name in EXERCISES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            EXERCISES[name]()


def load_one(name: str) -> None:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return  # the run will be told so by its own import
    for submodule in SUBMODULES.get(name, "").split():
        importlib.import_module(submodule)
    exercise(name)


def load(names: list[str]) -> None:
    """Leaves no thread running and no file open, if the libraries allow it."""
    os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    for name in STANDARD.split() + names:
        load_one(name)
    del os.environ["JE_ARROW_MALLOC_CONF"]

    if numexpr := sys.modules.get("numexpr"):
        numexpr.set_num_threads(1)
    if fonts := sys.modules.get("matplotlib.font_manager"):
        fonts._get_font.cache_clear()
    gc.collect()

    # OpenBLAS and its kin stop their threads before a fork, and start them again on demand.
    if os.fork() == 0:
        os._exit(0)
    os.wait()


def renew() -> None:
    """Gives a forked program its own copy of what a module makes once, as it is imported."""
    if random := sys.modules.get("numpy.random"):
        random.seed()
    if random := sys.modules.get("sympy.core.random"):
        random.seed()
    if matplotlib := sys.modules.get("matplotlib"):
        os.makedirs(matplotlib.get_configdir(), exist_ok=True)
        os.makedirs(matplotlib.get_cachedir(), exist_ok=True)
    if multiprocessing := sys.modules.get("multiprocessing"):
        multiprocessing.current_process().authkey = os.urandom(32)
    if threading := sys.modules.get("threading"):
        threading.main_thread()._set_native_id()


def rehearse() -> None:
    for name in EXERCISES:
        if name in sys.modules:
            exercise(name)


def restart_clocks() -> None:
    if logging := sys.modules.get("logging"):
        time = sys.modules["time"]
        now = time.time_ns() if isinstance(logging._startTime, int) else time.time()
        vars(logging)["_startTime"] = now
