"""The package is cross-built for arm64. Nothing of it is run."""

import struct
from collections.abc import Iterator
from pathlib import Path

import pytest

from roots import APT_GET, fresh_root

EM_AARCH64 = 183
AUDIT_ARCH_AARCH64 = 0xC00000B7
AUDIT_ARCH_X86_64 = 0xC000003E


@pytest.fixture(scope="module")
def unpacked() -> Iterator[Path]:
    with fresh_root() as root:
        root.add_checkout("/build/cloche")
        root.run(f"""
            cd /build/cloche
            dpkg --add-architecture arm64
            apt-get -qq update
            {APT_GET} install crossbuild-essential-arm64
            {APT_GET} build-dep --host-architecture arm64 ./
            dpkg-buildpackage --build=binary --no-sign --host-arch arm64
            dpkg-deb --extract ../cloche_*_arm64.deb /unpacked
        """)
        yield root.path("/unpacked")


def test_every_program_is_for_arm64(unpacked: Path) -> None:
    files = {path.name: path.read_bytes() for path in unpacked.rglob("*") if path.is_file()}
    machines = {name: data[18] for name, data in files.items() if data.startswith(b"\x7fELF")}
    assert {"cloche", "cloche-serve", "cloche-launcher", "cloche-zygote.so"} <= machines.keys()
    assert set(machines.values()) == {EM_AARCH64}


def test_every_filter_is_for_arm64(unpacked: Path) -> None:
    filters = list(unpacked.rglob("*.bpf"))
    assert filters
    for path in filters:
        constants = {constant for (constant,) in struct.iter_unpack("<4xI", path.read_bytes())}
        assert AUDIT_ARCH_AARCH64 in constants
        assert AUDIT_ARCH_X86_64 not in constants
