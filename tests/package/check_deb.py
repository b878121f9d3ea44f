"""The .deb is built, linted, installed, used and purged on a fresh Debian."""

from collections.abc import Iterator

import pytest

from roots import APT_GET, Root, fresh_root, install_cloche
from trials import as_user, check_orders_by_command

MANUAL = "/usr/share/doc/cloche"
PROFILE = "/etc/apparmor.d/cloche"


@pytest.fixture(scope="module")
def installed() -> Iterator[Root]:
    """With nothing but what it depends on."""
    with fresh_root() as root:
        install_cloche(root)
        yield root


@pytest.fixture
def spare(installed: Root) -> Iterator[Root]:
    with fresh_root(installed) as root:
        yield root


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_orders_example_runs(installed: Root, user: str) -> None:
    check_orders_by_command(installed, user, f"{MANUAL}/examples/orders")


def test_the_console_is_installed(installed: Root) -> None:
    assert installed.path("/usr/libexec/cloche/console/index.html").exists()


def test_the_services_user_can_use_its_settings_and_its_state(spare: Root) -> None:
    spare.run(as_user("cloche", "cloche doctor --config /etc/cloche/cloche.conf"))
    assert spare.path("/var/lib/cloche/cloche.db").exists()
    assert spare.run("stat -c '%U %a' /var/lib/cloche") == "cloche 700\n"


def test_man_and_the_shells_find_their_files(spare: Root) -> None:
    spare.install("man-db", "bash-completion", "zsh", "fish")
    assert "--listen" in spare.run("man cloche serve")
    assert "tenant" in spare.run("man 5 cloche.conf")
    loader = ". /usr/share/bash-completion/bash_completion; _completion_loader cloche"
    assert "_cloche" in spare.run(f"bash -c '{loader}; complete -p cloche'")
    assert "_cloche" in spare.run("zsh -fc 'autoload compinit; compinit; echo $_comps[cloche]'")
    assert "--listen" in spare.run("fish -c 'complete -C \"cloche serve --li\"'")


def test_the_profile_is_enabled_only_by_apparmor_4(spare: Root) -> None:
    spare.install("apparmor")
    assert not spare.path(PROFILE).is_symlink()

    # Debian 12 has no AppArmor 4, so this package brings the file by which it is known.
    spare.path("/four/DEBIAN").mkdir(parents=True)
    spare.path("/four/DEBIAN/control").write_text(
        "Package: four\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    )
    spare.path("/four/etc/apparmor.d/abi").mkdir(parents=True)
    spare.path("/four/etc/apparmor.d/abi/4.0").touch()
    spare.run("dpkg-deb --build /four /four.deb && dpkg --install /four.deb")
    assert "userns," in spare.run(f"cat {PROFILE}")

    spare.run(f"{APT_GET} remove cloche")
    assert not spare.path(PROFILE).is_symlink()


def test_purging_leaves_only_the_records(spare: Root) -> None:
    spare.run(as_user("cloche", "cloche run --config /etc/cloche/cloche.conf -c pass"))
    spare.run(f"{APT_GET} purge cloche")
    assert spare.run("find /etc /usr /lib/ -name '*cloche*'") == ""
    assert spare.path("/var/lib/cloche/cloche.db").exists()
