"""The last commit is cloned, built and installed on a fresh Debian, as docs/install.md says."""

from collections.abc import Iterator

import pytest

from roots import Root, fresh_root, git
from trials import check_orders_by_command


@pytest.fixture(scope="module")
def installed() -> Iterator[Root]:
    with fresh_root() as root:
        git("bundle", "create", "--quiet", root.path("/srv/cloche.bundle"), "HEAD")
        root.install("git")
        root.run("""
            git clone --bare /srv/cloche.bundle /srv/cloche.git
            git clone file:///srv/cloche.git /checkout
            cd /checkout
            ./dev build
            meson install -C build
            mv examples /srv
            rm -r /checkout
        """)
        yield root


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_orders_example_runs(installed: Root, user: str) -> None:
    check_orders_by_command(installed, user, "/srv/examples/orders")


def test_man_finds_the_pages(installed: Root) -> None:
    installed.install("man-db")
    assert "--expect" in installed.run("man cloche run")


def test_the_console_is_installed(installed: Root) -> None:
    assert installed.path("/usr/local/libexec/cloche/console/index.html").exists()
