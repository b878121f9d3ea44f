"""Ordinary things that take some doing without namespaces, and are to work in each mode."""

import pytest

from harness import Service
from test_denials import assert_no_event
from test_isolation import attempt

pytestmark = [pytest.mark.ways("warm", "container"), pytest.mark.unsanitized]

TREE = "mkdir -p /tmp/src/d; echo kept > /tmp/src/d/a; chmod 700 /tmp/src; "
COMMANDS = {
    "cp": TREE + "cp -a /tmp/src/. . && cat d/a",
    "tar": TREE + "tar cf /tmp/a.tar -C /tmp/src . && tar xf /tmp/a.tar && cat d/a",
    "copytree": TREE
    + """python3 -c 'import shutil; shutil.copytree("/tmp/src", ".", dirs_exist_ok=1)'; cat d/a""",
    "memoryUsage": """node -e 'if (process.memoryUsage().rss > 0) console.log("kept")'; true""",
    "own status": "grep -q VmRSS /proc/self/status && grep -q VmRSS /proc/$$/status && echo kept",
    "threads": "cat /proc/$$/task/$$/stat /proc/thread-self/status >/dev/null && echo kept",
    "ps": "sleep 9 & sleep 0.1; pkill sleep && ps -o comm= -p $$ >/dev/null && echo kept",
    "shebang": "cp /bin/sh /tmp/sh; printf '#! /tmp/sh -e\\necho $1' >a; chmod +x a; ./a kept",
    "PATH": "cp /bin/echo /tmp/say; PATH=/tmp:$PATH env say kept",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command(host: Service, name: str) -> None:
    result = host.run(COMMANDS[name], language="bash")
    assert_no_event(result)
    assert (result["stdout_excerpt"], result["stderr_excerpt"]) == ("kept\n", "")


def test_changing_the_working_directorys_mode_frees_no_input(container: Service) -> None:
    inputs = [{"name": "a.txt", "text": "given"}]
    code = "chmod 777 . && ! rm -f a.txt 2>/dev/null && ! chmod 777 input 2>/dev/null && cat a.txt"
    result = container.run(code, language="bash", inputs=inputs, layout="flat")
    assert result["stdout_excerpt"] == "given"


def test_a_run_finds_only_its_own_processes_in_proc(container: Service) -> None:
    code = "sleep 9 & sleep 0.1; cat /proc/[0-9]*/comm 2>/dev/null; true"
    said = container.run(code, language="bash")["stdout_excerpt"]
    assert sorted(said.split()) == ["bash", "sleep"]


def test_the_hosts_connections_are_closed(container: Service) -> None:
    """They would show whom other tenants' runs call."""
    places = ["", "self/", "thread-self/", "%(pid)d/", "%(pid)d/task/%(pid)d/", "self/task/../"]
    calls = [
        f"open('/proc/{place}net/{table}' % dict(pid=os.getpid()))"
        for place in places
        for table in ("tcp", "unix", "dev")
    ]
    assert set(attempt(container, *calls)) == {"EACCES"}


def test_a_venv_works_in_a_fork_of_its_session(host: Service) -> None:
    """Its scripts have the absolute path of a folder that the fork does not have."""
    code = """
python3 -m venv --without-pip venv && . venv/bin/activate
printf '#!%s\\nimport os, sys; print(sys.prefix == os.path.abspath("venv"))' \\
    "$(command -v python)" >venv/bin/tool
chmod +x venv/bin/tool; tool
"""
    again = """venv/bin/tool; . venv/bin/activate; tool; python venv/bin/tool"""
    with host.session() as session:
        assert session.bash(code).split() == ["True"]
        with session.fork() as fork:
            assert fork.bash(again).split() == ["True"] * 3
