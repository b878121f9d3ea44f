"""The two halves of the filter that a warm program gets judge every call as the whole one does."""

import itertools
import struct

import pytest

from harness import BINARY

ALLOW, NOTIFY, ENOSYS = 0x7FFF0000, 0x7FC00000, 0x50026
LOAD, AND, JUMP, RETURN = 0x20, 0x54, 0x05, 0x06
BRANCHES = {0x15: int.__eq__, 0x25: int.__gt__, 0x35: int.__ge__}
FIRST_ARGUMENT = 16  # in struct seccomp_data
X32 = 0x40000000
CALLS = [*range(600), *range(X32, X32 + 600), 0xFFFFFFFF]

Code = list[tuple[int, ...]]
Words = dict[int, int]  # a call's, by their offset


def read(name: str) -> Code:
    installed = BINARY.parent.parent / "libexec/cloche"
    path = (installed if installed.is_dir() else BINARY.parent) / f"{name}.bpf"
    return list(struct.iter_unpack("=HBBI", path.read_bytes()))


def run(code: Code, words: Words) -> tuple[int, dict[int, set[int]]]:
    """Gives the verdict, and the constants and bits that each word was held against."""
    met = {}
    place = offset = value = 0
    while True:
        kind, if_true, if_false, constant = code[place]
        place += 1
        if kind == RETURN:
            return constant, met
        if kind == LOAD:
            offset, value = constant, words.get(constant, 0)
        elif kind == JUMP:
            place += constant
        elif kind == AND:
            value &= constant
            if constant != 0xFFFFFFFF:
                bits = {1 << bit for bit in range(32) if constant >> bit & 1}
                met.setdefault(offset, set()).update(bits)
        else:
            met.setdefault(offset, set()).add(constant)
            place += if_true if BRANCHES[kind](value, constant) else if_false


def samples(filters: list[Code], architecture: int, call: int) -> list[Words]:
    """Every mix of the values that the filters look for in its arguments, and of some others."""
    values = {}
    while True:
        known = sum(map(len, values.values()))
        mixes = [
            {0: call, 4: architecture, **dict(zip(values, mix, strict=True))}
            for mix in itertools.product(*values.values())
        ]
        for code, words in itertools.product(filters, mixes):
            for offset, constants in run(code, words)[1].items():
                if offset >= FIRST_ARGUMENT:
                    values.setdefault(offset, {0, 1, 0xFFFFFFFF}).update(constants)
        if known == sum(map(len, values.values())):
            return mixes


def verdict(filters: list[Code], words: Words) -> int:
    """As the kernel has it: the lowest action wins, and among equals the latest filter."""
    return min((run(code, words)[0] for code in reversed(filters)), key=lambda v: v >> 16)


@pytest.mark.parametrize(
    ("cold", "last"), [("filter", "fork-filter"), ("strict-filter", "strict-filter")]
)
def test_a_warm_program_is_judged_as_a_cold_one(cold: str, last: str) -> None:
    whole, halves = [read(cold)], [read("zygote-filter"), read(last)]
    ours = whole[0][1][3]
    seen = set()
    for architecture, call in itertools.product([ours, ours ^ 1], CALLS):
        for words in samples(whole + halves, architecture, call):
            expected = verdict(whole, words)
            assert verdict(halves, words) == expected, words
            seen.add(expected)
    assert {ALLOW, NOTIFY, ENOSYS} <= seen
