"""Modules of CPython's own test suite, as programs. Opt in with `./dev test --long`."""

import importlib.util
import os

import pytest

from harness import Service

# None of these uses a network. Others are left out because they do, or write beside the library.
MODULES = """
    atexit builtin exceptions fcntl gc glob inspect json mmap os pathlib posix pty pwd random
    resource select shutil sys tempfile threading time traceback uuid warnings weakref
"""

pytestmark = pytest.mark.skipif(
    not os.environ.get("CLOCHE_LONG") or not importlib.util.find_spec("test.test_os"),
    reason="a long test, which needs CPython's test suite",
)


@pytest.mark.parametrize("module", MODULES.split())
def test_module(service: Service, module: str) -> None:
    result = service.run(f"import unittest\nunittest.main('test.test_{module}')")
    assert result["outcome"] == "ok", result["stderr_excerpt"]
