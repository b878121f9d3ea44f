"""An installed copy needs neither the checkout, nor the place it was installed to, nor root."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

import pytest

from harness import ROOT, Cloche, text_inputs
from hosts import cloche_for, installed_copy

pytestmark = pytest.mark.unsanitized

ORDERS = ROOT / "examples" / "orders"
SUMMARY = "product,paid_orders,revenue\nearphones,2,200.00\nkeyboard,1,50.00\n"


@pytest.fixture
def moved() -> Iterator[Cloche]:
    with cloche_for("plain_user") as cloche:
        folder = cloche.state.parent.parent
        prefix = installed_copy(folder / "first").parent.parent.rename(folder / "moved here")
        yield replace(cloche, binary=prefix / "bin" / "cloche")


def test_nothing_links_back_to_the_checkout(moved: Cloche) -> None:
    prefix = moved.binary.parent.parent.resolve()
    assert [path for path in prefix.rglob("*") if not path.resolve().is_relative_to(prefix)] == []


def test_orders_on_the_command_line_through_a_link(moved: Cloche) -> None:
    home = moved.state.parent
    for name in ("summary.py", "orders.csv"):
        shutil.copy(ORDERS / name, home)
    (home / "cloche").symlink_to(moved.binary)

    done = replace(moved, binary=home / "cloche").call("run", "summary.py", "--input", "orders.csv")

    assert done.returncode == 0, done.stderr
    assert "250.00" in done.stdout
    assert (home / "output" / "summary.csv").read_text() == SUMMARY
    assert (home / "output" / "summary.csv").stat().st_uid != 0


@pytest.mark.smoke
def test_orders_over_http(moved: Cloche) -> None:
    inputs = text_inputs({"orders.csv": (ORDERS / "orders.csv").read_text()})
    with moved.serve() as service:
        result = service.run((ORDERS / "summary.py").read_text(), inputs=inputs)
        assert service.download(result["artifacts"][0]).decode() == SUMMARY
        assert service.run("console.log(42)", language="javascript")["stdout_excerpt"] == "42\n"


def test_missing_helper_is_named(moved: Cloche) -> None:
    next(moved.binary.parent.parent.rglob("cloche-launcher")).unlink()
    done = moved.call("run", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (125, "")
    assert "cloche-launcher" in done.stderr
