"""Keeps the source's folders in their order, and each special case in its own place."""

import re
from graphlib import TopologicalSorter

import pytest

from harness import ROOT
from manual_pages import read

pytestmark = [pytest.mark.smoke, pytest.mark.unsanitized]

SRC = ROOT / "src"
SOURCES = {str(path.relative_to(SRC)): path.read_text() for path in SRC.rglob("*.[ch]")}
INCLUDES = [
    (name, header)
    for name, text in SOURCES.items()
    for header in re.findall(r'(?m)^#include "(.+)"', text)
]
LAYERS = re.findall(r"subdir\('(\w+)'\)", read("src/meson.build"))


def layer_of(name):
    return LAYERS.index(name.partition("/")[0])


def test_a_folder_includes_only_those_before_it():
    assert len(INCLUDES) > len(SOURCES)
    assert [pair for pair in INCLUDES if layer_of(pair[1]) > layer_of(pair[0])] == []


def test_the_manual_has_the_folders_in_that_order():
    section = read("docs/architecture.md").partition("## Source directories")[2]
    assert re.findall(r"(?m)^\| `(\w+)` \|", section.partition("\n## ")[0]) == LAYERS


def test_no_modules_include_each_other_in_a_circle():
    def node(name):
        # A private header has no source, and names the public types of those that share it.
        return name if "internal" in name else name[:-2]

    graph = TopologicalSorter()
    for name, header in INCLUDES:
        if node(name) != node(header) and "internal" not in name:
            graph.add(node(name), node(header))
    assert "base/error" in list(graph.static_order())


def test_only_an_isolation_mode_includes_its_own_files():
    modes = re.findall(r"(?m)^    X\((\w+),", SOURCES["sandbox/isolation.h"])
    assert modes
    for folder in (f"sandbox/{mode}/" for mode in modes):
        users = {name for name, header in INCLUDES if header.startswith(folder)}
        assert {name for name in users if not name.startswith(folder)} == set()


def files_that_match(pattern):
    return [name for name, text in SOURCES.items() if re.search(pattern, text)]


def test_only_an_isolation_mode_spells_its_name():
    # Landlock is also a layer of every sandbox, which doctor reports by that name.
    names = files_that_match(r'"(namespaces|landlock)"')
    others = [name for name in names if not re.match(r"sandbox/(namespaces|landlock)/", name)]
    assert others == ["cli/doctor.c"]


def test_no_errno_is_given_as_an_error_kind():
    assert files_that_match(r"error_(set|format)\(\s*&?\w+,\s*ERROR_")
    assert files_that_match(r"error_(set|format)\(\s*&?\w+,\s*(errno|E(?!RROR_)[A-Z0-9]+)\b") == []


def test_nothing_asks_for_a_language_by_name():
    assert files_that_match(r"([=!]=|case) LANGUAGE_(?!UNSET)") == []


def test_the_zygotes_shim_has_each_function_that_its_module_looks_for():
    # One that is missing is passed over in silence, as the optional ones must be.
    wanted = re.findall(r"FIND\((\w+)\),", SOURCES["sandbox/zygote/module.c"])
    given = re.findall(r'"(\w+)"(?::|\] =)|(\w+)=libraries', read("runtime/zygote/zygote.py"))
    assert wanted
    assert set(wanted) - {"".join(names) for names in given} == set()
