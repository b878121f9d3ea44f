"""Fresh Debian systems in folders, and commands that run in them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import ssl
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness import ROOT

SUITE = "bookworm"
CACHE = ROOT / ".cache"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
APT_GET = "DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends"
AUTHORITIES = "/run/authorities.pem"
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "MAMBA_SSL_VERIFY",
    "NODE_EXTRA_CA_CERTS",
)


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def git(*arguments: object) -> str:
    """Under sudo, the checkout is another user's."""
    return output_of("git", "-c", f"safe.directory={ROOT}", "-C", ROOT, *arguments)


def debian_mirror() -> list[str]:
    """The host's, if it has one. Otherwise debootstrap chooses."""
    if not shutil.which("apt-get"):
        return []
    filters = ("Origin: Debian", f"Codename: {SUITE}")
    return output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", *filters).split()[:1]


@cache
def network_settings() -> dict[str, str]:
    """The host's proxies and package index."""
    wanted = r"(?i)(https?|no)_proxy|pip_index_url|npm_config_registry"
    settings = {name: value for name, value in os.environ.items() if re.fullmatch(wanted, name)}
    if shutil.which("apt-config"):
        for line in output_of("apt-config", "shell", "http_proxy", "Acquire::http::Proxy").split():
            settings["http_proxy"] = shlex.split(line.partition("=")[2])[0]
    return settings


def base_system() -> Path:
    archive = CACHE / f"debian-{SUITE}.tar"
    if not archive.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            system, draft = f"{name}/system", Path(name, "draft.tar")
            # It mounts /proc and /sys while it works.
            command = ["unshare", "--mount", "debootstrap", "--variant=minbase", SUITE, system]
            env = {**os.environ, **network_settings()}
            subprocess.run([*command, *debian_mirror()], check=True, env=env)
            subprocess.run(["tar", "-C", system, "--numeric-owner", "-cf", draft, "."], check=True)
            draft.rename(archive)
    return archive


def copy(source: Path, target: Path) -> None:
    """A folder's content joins what is in `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-aT", "--reflink=auto", source, target], check=True)


class Machine:
    """Somewhere that shell commands can be run."""

    def attempt(self, script: str, stdin: str = "") -> tuple[int, str]:
        """Gives the exit status, and stdout and stderr together."""
        raise NotImplementedError

    def run(self, script: str, stdin: str = "") -> str:
        status, output = self.attempt(script, stdin)
        assert status == 0, f"{script}\nexited with {status}:\n{output[-6000:]}"
        return output


def capture(argv: Sequence[str], stdin: str) -> tuple[int, str]:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(argv, input=stdin, text=True, errors="replace", **streams)
    return done.returncode, done.stdout


def with_only(env: Mapping[str, str]) -> list[str]:
    return ["env", "-i", *(f"{name}={value}" for name, value in env.items())]


@dataclass
class Root(Machine):
    folder: Path
    env: dict[str, str] = field(default_factory=lambda: {"PATH": PATH, "HOME": "/root"})

    def path(self, inside: str) -> Path:
        return self.folder / inside.lstrip("/")

    def argv(self, mounts: Sequence[str], command: Sequence[str]) -> list[str]:
        unshare = ["unshare", "--mount", "--pid", "--ipc", "--fork", "--kill-child"]
        enter = ["sh", str(Path(__file__).with_name("enter.sh")), str(self.folder)]
        return [*unshare, *enter, "\n".join(mounts), *command]

    def attempt(self, script: str, stdin: str = "") -> tuple[int, str]:
        """With the host's network, and the authorities that the host trusts."""
        env, mounts = {**self.env, **network_settings()}, []
        if authorities := ssl.get_default_verify_paths().cafile:
            mounts = [f"cp {shlex.quote(authorities)} .{AUTHORITIES}"]
            env |= dict.fromkeys(CA_VARIABLES, AUTHORITIES)
        # With the `exit`, the shell stays as PID 1 and reaps orphans.
        command = [*with_only(env), "sh", "-ec", f"{script}\nexit"]
        return capture(self.argv(mounts, command), stdin)

    def install(self, *packages: str) -> None:
        self.run(f"apt-get -qq update && {APT_GET} install {' '.join(packages)}")

    def add_checkout(self, inside: str) -> None:
        """With the changes that are not yet committed."""
        for name in git("ls-files", "--cached", "--others", "--exclude-standard").splitlines():
            if (ROOT / name).exists():
                self.path(f"{inside}/{name}").parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(ROOT / name, self.path(f"{inside}/{name}"), follow_symlinks=False)


@contextmanager
def fresh_root(origin: Root | None = None) -> Iterator[Root]:
    """A minimal Debian, or a copy of `origin`."""
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="root-") as name:
        root = Root(Path(name, "root"))
        if origin:
            copy(origin.folder, root.folder)
            root.env = dict(origin.env)
        else:
            root.folder.mkdir()
            unpack = ["tar", "-C", root.folder, "--numeric-owner", "-xf", base_system()]
            subprocess.run(unpack, check=True)
            for path in ("/etc/resolv.conf", "/etc/hosts"):
                shutil.copyfile(path, root.path(path))
            root.path("/etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        yield root


@cache
def debian_package() -> bytes:
    """What `./dev package` makes on a fresh Debian. It fails unless lintian is content."""
    with fresh_root() as root:
        root.add_checkout("/checkout")
        root.install("git")
        root.run("cd /checkout && git init -q && ./dev package")
        (package,) = root.path("/checkout/build").glob("cloche_*.deb")
        return package.read_bytes()


def install_cloche(root: Root, *more: str) -> None:
    root.path("/var/tmp/cloche.deb").write_bytes(debian_package())
    root.install("/var/tmp/cloche.deb", *more)
