"""Keeps what is packaged true to the product. `./dev test-package` installs it for real."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import BINARY, ROOT, TIMEOUT_SECONDS, Cloche, Json

pytestmark = pytest.mark.unsanitized

PACKAGING = ROOT / "packaging"
CONFIG = PACKAGING / "cloche.conf"
LANDLOCK_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETPCAP", "SETUID"]
VERBS = {
    "env": {"create", "list", "show", "check", "remove"},
    "keys": {"create", "list", "revoke"},
    "runs": {"list", "show", "replay", "verify"},
}


def read(name: str) -> str:
    return (ROOT / name).read_text()


def output_of(*command: object, **options: object) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, timeout=TIMEOUT_SECONDS, **options)


def commands() -> dict[str, str]:
    return dict(re.findall(r"(?m)^  ([a-z]+)  +(.+)$", output_of(BINARY, "--help")))


def flags_of(command: str) -> set[str]:
    options, _, limits = output_of(BINARY, command, "--help").partition("\nLimits")
    ceilings = {f"--max-{name}" for name in re.findall(r"(?m)^  --([a-z-]+) ", limits)}
    return set(re.findall(r"(?m)^  (-[a-z-]+) ", options + limits)) | ceilings


@pytest.mark.smoke
def test_the_man_pages_are_made_from_this_help(tmp_path: Path) -> None:
    output_of(sys.executable, ROOT / "tools/manual.py", BINARY, tmp_path)
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    kept = {path.name: path.read_text() for path in PACKAGING.glob("man/man1/cloche-*")}
    assert kept == made, "run ./dev manual"


def test_the_man_pages_cover_every_command_and_flag() -> None:
    overview = read("packaging/man/man1/cloche.1").lower()
    for command, summary in commands().items():
        assert f".br cloche\\-{command} (1)\n{summary.lower()}.\n" in overview
        page = read(f"packaging/man/man1/cloche-{command}.1").replace("\\-", "-")
        described = set(re.findall(r"(?m)^\\fB(-[a-z-]+)\\fR", page))
        assert described | {f"--max{flag[1:]}" for flag in described} >= flags_of(command)


BASH = """
source "$0"
compopt() { :; }
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_cloche "$1" "${@: -1}" "${@: -2:1}"
printf '%s\\n' "${COMPREPLY[@]}"
"""

# zsh completes only at a terminal. There, Tab inserts every match, prints the line and exits.
ZSH = """
_cloche() { source $SCRIPT }
_insert_all() { _main_complete; compstate[insert]=all }
report() { zle insert-all; print -r "<<${BUFFER#$LINE}>>"; exit }
autoload compinit; compinit -D -u; compdef _cloche cloche
zle -C insert-all complete-word _insert_all; zle -N report; bindkey '^I' report
"""
ZSH_TERMINAL = """
export SETUP=$0 SCRIPT=$1 LINE=${2%-}
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'eval $SETUP; echo RE""ADY'
zpty -r shell screen '*READY*'
zpty -wn shell $2$'\\t'
zpty -r shell screen '*>>*'
print -l -- ${=${${screen##*<<}%%>>*}}
"""


def complete(shell: str, folder: Path, *words: str) -> set[str]:
    """What the shell offers for the last word."""
    script = PACKAGING / f"completions/cloche.{shell}"
    line = " ".join(("cloche", *words))
    command = {
        "bash": ["-c", BASH, script, "cloche", *words],
        "zsh": ["-f", "-c", ZSH_TERMINAL, ZSH, script, line],
        "fish": ["--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line],
    }[shell]
    env = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HOME": "/nonexistent", "TERM": "vt100"}
    listing = output_of(shell, *command, cwd=folder, env=env, stderr=subprocess.DEVNULL)
    return {row.partition("\t")[0].rstrip("/=") for row in listing.splitlines() if row}


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request: pytest.FixtureRequest) -> str:
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param


def test_every_command_verb_and_flag_is_completed(shell: str, tmp_path: Path) -> None:
    assert complete(shell, tmp_path, "") - {"--help", "--version"} == commands().keys()
    for command in commands():
        assert complete(shell, tmp_path, command, "-") == flags_of(command)
    for command, verbs in VERBS.items():
        assert complete(shell, tmp_path, command, "") == verbs


def test_a_value_is_completed_by_its_kind(shell: str, tmp_path: Path) -> None:
    (tmp_path / "folder").mkdir()
    (tmp_path / "script.py").touch()
    assert complete(shell, tmp_path, "run", "") == {"folder", "script.py"}
    assert complete(shell, tmp_path, "run", "--input", "") == {"folder", "script.py"}
    assert complete(shell, tmp_path, "run", "--out", "") == {"folder"}
    assert complete(shell, tmp_path, "run", "--timeout", "") == set()


def load_config(cloche: Cloche, text: str) -> subprocess.CompletedProcess[str]:
    """`keys list` reads the whole file, and opens nothing that the file names."""
    config = cloche.state.parent / "cloche.conf"
    config.write_text(text)
    command = [cloche.binary, "keys", "list", "--config", config, "--state", cloche.state]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_config_file_names_every_setting(cloche: Cloche) -> None:
    names = {flag.lstrip("-") for command in commands() for flag in flags_of(command)}
    others = names - set(re.findall(r"(?m)^#?([a-z-]+) = ", CONFIG.read_text()))
    assert "json" in others
    for name in others:
        assert "there is no setting" in load_config(cloche, f"{name} = 1").stderr, name


@pytest.mark.parametrize(
    "path", [CONFIG, PACKAGING / "container/cloche.conf"], ids=["deb", "image"]
)
def test_a_config_file_loads_with_every_line_in_force(cloche: Cloche, path: Path) -> None:
    for text in (path.read_text(), re.sub(r"(?m)^#(?=[a-z[])", "", path.read_text())):
        done = load_config(cloche, text)
        assert done.returncode == 0, done.stderr


def test_the_package_has_the_programs_version() -> None:
    version = output_of(BINARY, "--version").split()[1]
    assert read("debian/changelog").startswith(f"cloche ({version}) ")
    assert set(re.findall(r"image: .*:(.+)", read("packaging/kubernetes.yaml"))) == {version}


def test_the_package_is_built_with_a_checkouts_libraries() -> None:
    def libraries(name: str) -> set[str]:
        return set(re.findall(r"[\w-]+-dev\b", read(name)))

    not_needed = {"libc6-dev", "libcmocka-dev"}
    assert libraries("debian/control") >= libraries("tools/build.sh") - not_needed


def compose_service(name: str) -> Json:
    return yaml.safe_load(read(name))["services"]["cloche"]


@pytest.mark.parametrize("name", ["compose.yaml", "compose.namespaces.yaml"])
def test_a_compose_file_is_unprivileged_and_stays_on_loopback(name: str) -> None:
    service = compose_service(name)
    assert not service.keys() & {"privileged", "network_mode", "pid", "ipc", "devices"}
    assert service["read_only"] and service["cap_drop"] == ["ALL"]
    assert "no-new-privileges:true" in service["security_opt"]
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    assert {word.partition("=")[0] for word in service["command"][1:]} <= flags_of("serve")


def test_root_is_confined_and_the_unconfined_is_not_root() -> None:
    plain, namespaces = compose_service("compose.yaml"), compose_service("compose.namespaces.yaml")
    assert plain["cap_add"] == [*LANDLOCK_CAPABILITIES, "SETFCAP"]
    assert plain["security_opt"] == ["no-new-privileges:true"]
    assert namespaces["user"] == "cloche" and "cap_add" not in namespaces


def test_the_pod_is_unprivileged_and_needs_a_key() -> None:
    _, workload = yaml.safe_load_all(read("packaging/kubernetes.yaml"))
    pod = workload["spec"]["template"]["spec"]
    assert not pod.keys() & {"hostNetwork", "hostPID", "hostIPC"}
    assert not any("hostPath" in volume for volume in pod["volumes"])
    assert pod["securityContext"] == {"seccompProfile": {"type": "RuntimeDefault"}}
    for container in pod["initContainers"] + pod["containers"]:
        context = container["securityContext"]
        capabilities = context.pop("capabilities")
        assert context == {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
        assert capabilities["drop"] == ["ALL"]
        assert set(capabilities.get("add", [])) <= set(LANDLOCK_CAPABILITIES)
        assert "--no-auth" not in container.get("args", [])
