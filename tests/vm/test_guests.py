"""`isolation = vm`: a tenant's code has a kernel of its own, or does not run.

An emulated boot is slow, so the short tests share one guest, and those that need more are long.
"""

import json
import os
import shutil
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

import hosts
from fake_internet import GREETING, Internet
from fake_internet import internet as internet
from harness import VM_PATIENCE_SECONDS, Cloche, Json, Service, text_inputs, wait_until
from process_tree import await_death, descendants, living_processes
from test_keys import make_key

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
HOSTS_BOOT_ID = BOOT_ID.read_text()
QEMU = "qemu-system-x86"
SECRET = "key-5f1c09e2"

long = pytest.mark.skipif(not hosts.VM, reason="a long test: ./dev test --long")
pytestmark = [pytest.mark.timeout(2 * VM_PATIENCE_SECONDS), pytest.mark.unsanitized]


@dataclass
class Tenant:
    service: Service
    key: str

    def post(self, path: str, body: Json) -> Json:
        return self.service.request("POST", path, body, {"X-API-Key": self.key}).json()

    def run(self, code: str, path: str = "/v1/runs", **fields: object) -> Json:
        return self.post(path, {"language": "bash", "code": code, **fields})

    def printed(self, code: str, path: str = "/v1/runs", **fields: object) -> str:
        result = self.run(code, path, **fields)
        assert result.get("outcome") == "ok", result
        return result["stdout_excerpt"]

    def session(self) -> str:
        return f"/v1/sessions/{self.post('/v1/sessions', {})['session_id']}/runs"

    def boot_id(self, path: str = "/v1/runs") -> str:
        return self.printed(f"cat {BOOT_ID}", path)


def configure(cloche: Cloche, text: str) -> Path:
    path = cloche.state.parent / "cloche.conf"
    path.write_text(text)
    return path


def tenants_of(service: Service, *names: str) -> list[Tenant]:
    service.patience = VM_PATIENCE_SECONDS
    return [Tenant(service, make_key(Cloche(service.cloche.state), name)) for name in names]


def qemus(service: Service) -> list[int]:
    return [pid for pid, name in descendants(service).items() if name == QEMU]


@dataclass
class Site:
    service: Service
    guest: Tenant
    plain: Tenant
    shown: Path
    foreign: Path


@pytest.fixture(scope="module")
def site(internet: Internet, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    """One tenant has a VM, with a mount that holds the other's folder."""
    shown = tmp_path_factory.mktemp("shown")
    (shown / "foreign").mkdir()
    (shown / "foreign/theirs.txt").write_text("theirs")
    for path in (shown, shown / "foreign", shown / "foreign/theirs.txt"):
        path.chmod(0o755)
    config = tmp_path_factory.mktemp("config") / "cloche.conf"
    config.write_text(
        "allow-host = site.test site.test:81\nprocesses = 200\n"
        f"[endpoint api]\nurl = http://site.test\nheader = Authorization: Bearer {SECRET}\n"
        f"[tenant guest]\nisolation = vm\nmount = shown={shown}\nmax-processes = 100\n"
        f"[tenant plain]\nmount = own={shown}/foreign\n"
    )
    flags = hosts.with_guest_kernel(Cloche(Path())).flags
    with internet.serve("--cold", "--config", config, *flags) as service:
        guest, plain = tenants_of(service, "guest", "plain")
        assert qemus(service) == []
        guest.printed("true")
        yield Site(service, guest, plain, shown, shown / "foreign")


def test_only_the_tenant_with_a_vm_has_another_kernel(site: Site) -> None:
    assert site.plain.boot_id() == HOSTS_BOOT_ID
    assert site.guest.boot_id() != HOSTS_BOOT_ID
    assert "emulated" not in site.plain.run("true")["isolation"]

    isolation = site.guest.run("true")["isolation"]
    command = Path(f"/proc/{qemus(site.service)[0]}/cmdline").read_text().split("\0")
    assert (isolation["mode"], isolation["emulated"]) == ("vm", "kvm" not in command)


def test_a_session_is_in_the_guest_and_comes_back_there(site: Site) -> None:
    session = site.guest.session()
    site.guest.printed(f"cat {BOOT_ID} > output/first.txt", session)
    assert "error" not in site.guest.post(session.replace("/runs", "/pause"), {})
    both = site.guest.printed(f"cat output/first.txt {BOOT_ID}", session)
    assert both == 2 * site.guest.boot_id()


def test_a_verifier_is_in_the_guest(site: Site) -> None:
    def outcome(tenant: Tenant) -> str:
        verifier = {"language": "bash", "code": f"! grep -q {HOSTS_BOOT_ID.strip()} {BOOT_ID}"}
        return tenant.run("true", expect={"verifier": verifier})["outcome"]

    assert outcome(site.guest) == "ok"
    assert outcome(site.plain) != "ok"


@pytest.mark.parametrize(("total", "is_right"), [(5, True), (6, False)])
def test_tables_are_checked(site: Site, total: int, is_right: bool) -> None:
    query = {"actual": "SELECT total FROM output.sum", "expected": "SELECT sum(n) FROM input.rows"}
    result = site.guest.run(
        f"printf 'total\\n{total}\\n' > output/sum.csv",
        inputs=text_inputs({"rows.csv": "name,n\na,2\nb,3\n"}),
        expect={"queries": [{"name": "total", **query}]},
    )
    assert result["outcome"] == ("ok" if is_right else "check_failed"), result


@pytest.mark.parametrize(
    ("code", "limits", "outcome"),
    [
        ("sleep 1000", {"wall_ms": 300}, "timeout"),
        ("head -c 200M /dev/zero | tail", {"memory_bytes": 32 << 20}, "out_of_memory"),
        ("head -c 9M /dev/zero > big", {"disk_bytes": 1 << 20}, "disk_limit"),
    ],
    ids=["time", "memory", "disk"],
)
def test_limits_hold(site: Site, code: str, limits: Json, outcome: str) -> None:
    assert site.guest.run(code, limits=limits)["outcome"] == outcome


def test_a_default_gives_way_to_the_tenants_ceiling(site: Site) -> None:
    for tenant, processes in ((site.plain, 200), (site.guest, 100)):
        path = f"/v1/runs/{tenant.run('true')['run_id']}"
        record = site.service.request("GET", path, headers={"X-API-Key": tenant.key}).json()
        assert (record["outcome"], record["limits"]["processes"]) == ("ok", processes)


def test_files_go_in_and_come_out(site: Site) -> None:
    text = "0123456789\n" * 200000
    result = site.guest.run("cp input/a.txt output/b.txt", inputs=text_inputs({"a.txt": text}))
    path = f"/v1/files/{result['artifacts'][0]['file_id']}"
    reply = site.service.request("GET", path, headers={"X-API-Key": site.guest.key})
    assert reply.body.decode() == text


def test_a_mount_shows_what_it_holds_now(site: Site) -> None:
    for text in ("first", "other", "a longer one"):
        (site.shown / "note.txt").write_text(text)
        (site.shown / "note.txt").chmod(0o644)
        assert site.guest.printed("cat /mnt/shown/note.txt") == text


def test_the_proxy_and_its_keys_stay_outside(site: Site, internet: Internet) -> None:
    network = {"allow": ["site.test"], "endpoints": ["api"]}
    internet.forget()
    result = site.guest.run(
        'cat input/page.txt; curl -fsS http://site.test/ "$ENDPOINT_API/" http://other.test/',
        network=network,
        inputs=[{"name": "page.txt", "url": "http://site.test/"}],
    )
    assert result["stdout_excerpt"] == 3 * GREETING, result
    assert [SECRET in str(visit.headers) for visit in internet.visits] == [False, False, True]
    assert "other.test" in json.dumps(result["security_events"])

    initramfs = Path(f"/proc/{qemus(site.service)[0]}/root/.initramfs").read_bytes()
    assert b"cloche-guest" in initramfs
    assert SECRET.encode() not in initramfs


def test_a_plain_socket_is_reset_if_its_server_is_down(site: Site) -> None:
    result = site.guest.run("cat < /dev/tcp/site.test/81", network={"allow": ["site.test:81"]})
    assert "Connection reset" in result["stderr_excerpt"], result


def test_qemu_is_confined_and_has_only_what_its_guest_may_see(site: Site) -> None:
    """Whoever has the guest's kernel can read all of this root, and nothing else."""
    proc = Path(f"/proc/{qemus(site.service)[0]}")
    status = dict(line.split(":\t", 1) for line in (proc / "status").read_text().splitlines())
    assert "0" not in status["Uid"].split()
    assert (int(status["CapPrm"], 16), int(status["CapBnd"], 16)) == (0, 0)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    for kind in ("user", "pid", "mnt", "net", "ipc"):
        theirs = Path(f"/proc/{site.service.process.pid}/ns/{kind}").readlink()
        assert (proc / "ns" / kind).readlink() != theirs

    mounts = [line.split() for line in (proc / "mounts").read_text().splitlines()]
    assert {fields[1] for fields in mounts if "ro" not in fields[3].split(",")} <= {
        "/dev/null",
        "/dev/kvm",
    }
    state = proc / "root" / site.service.cloche.state.relative_to("/")
    assert [str(path.relative_to(state)) for path in state.glob("*/*")] == ["cache/etc"]
    assert not (state / "cloche.db").exists()
    assert (proc / "root/mnt/shown").is_dir()
    assert list((proc / "root/mnt/shown/foreign").iterdir()) == []
    assert site.plain.printed("cat /mnt/own/theirs.txt") == "theirs"


@pytest.mark.smoke
@pytest.mark.parametrize("command", [("run", "-c", "print('ran')"), ("mcp",), ("serve",)])
def test_without_a_kernel_nothing_runs(cloche: Cloche, command: tuple[str, ...]) -> None:
    done = cloche.call(*command, "--isolation", "vm", "--vm-kernel", "/nowhere/vmlinuz-1")
    assert (done.returncode, done.stdout) == (125, "")
    assert "/nowhere/vmlinuz-1" in done.stderr or "install QEMU" in done.stderr


def test_a_guest_that_does_not_boot_runs_nothing(cloche: Cloche, tmp_path: Path) -> None:
    (tmp_path / "junk").write_bytes(b"no kernel")
    done = hosts.with_guest_kernel(cloche).call(
        "run", "--isolation", "vm", "--vm-kernel", tmp_path / "junk", "-c", "print('ran')"
    )
    assert (done.returncode, done.stdout) == (125, "")
    assert "start the tenant's VM: qemu" in done.stderr


@pytest.mark.parametrize("command", ["serve", "worker"])
@pytest.mark.parametrize("text", ["isolation = vm", "[tenant a]\nisolation = vm"])
def test_it_is_refused_in_a_cluster(cloche: Cloche, command: str, text: str) -> None:
    done = cloche.call(command, "--config", configure(cloche, text), "--nats", "nats://127.0.0.1:1")
    assert done.returncode == 125
    assert "isolation vm does not work with workers" in done.stderr


def test_a_section_can_not_take_the_vm_away(cloche: Cloche) -> None:
    config = configure(cloche, "isolation = vm\n[tenant a]\nisolation = namespaces")
    done = cloche.call("serve", "--config", config)
    assert done.returncode == 125
    assert "can only be vm" in done.stderr


def test_a_guest_that_the_memory_budget_has_no_room_for_is_not_started(cloche: Cloche) -> None:
    flags = ("--isolation", "vm", "--total-memory", "1G", "--vm-memory", "2G")
    with hosts.with_guest_kernel(cloche).serve(*flags) as service:
        reply = service.request("POST", "/v1/runs", {"code": "pass"})
        assert b"start the tenant's VM: the service is short of memory" in reply.body
        assert qemus(service) == []


def test_a_guest_dies_with_the_service(cloche: Cloche) -> None:
    with (
        hosts.with_guest_kernel(cloche).serve("--isolation", "vm") as service,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(service.run, "pass")
        wait_until(lambda: qemus(service), "QEMU has started")
        family = descendants(service)
        service.process.kill()
        service.process.wait()
        await_death(*family)


@long
def test_a_guest_that_is_killed_or_stalls_costs_only_its_own_runs(cloche: Cloche) -> None:
    flags = ("--isolation", "vm", "--cold", "--vm-memory", "1G", "--vm-stall", "30s")
    with hosts.with_guest_kernel(cloche).serve(*flags) as service:
        victim, other = tenants_of(service, "victim", "other")
        session = other.session()
        others_id = other.boot_id(session)
        [others_qemu] = qemus(service)
        seen = {HOSTS_BOOT_ID, others_id}

        for blow in (signal.SIGKILL, signal.SIGSTOP):
            lost = victim.session()
            seen.add(victim.boot_id(lost))
            [qemu] = set(qemus(service)) - {others_qemu}
            os.kill(qemu, blow)
            assert other.boot_id() == others_id
            assert victim.run("true", lost)["outcome"] == "interrupted"
            assert qemu not in living_processes()

        seen.add(victim.boot_id())
        assert len(seen) == 5
        assert other.boot_id(session) == others_id


@long
def test_an_idle_guest_stops_but_not_under_a_session(cloche: Cloche) -> None:
    flags = ("--isolation", "vm", "--cold", "--vm-idle", "1s")
    with hosts.with_guest_kernel(cloche).serve(*flags) as service:
        [tenant] = tenants_of(service, "tenant")
        session = tenant.session()
        first = tenant.boot_id(session)
        tenant.printed("sleep 3")
        assert tenant.boot_id(session) == first
        tenant.post(session.replace("/runs", "/pause"), {})
        await_death(*qemus(service))
        assert tenant.boot_id(session) not in (first, HOSTS_BOOT_ID)


@long
def test_doctor_says_whether_it_is_emulated(cloche: Cloche) -> None:
    config = configure(cloche, "vm-accel = emulate\n[tenant a]\nisolation = vm")
    with hosts.with_guest_kernel(cloche).start("doctor", "--json", "--config", config) as process:
        report = json.loads(process.communicate()[0])
    [check] = [check for check in report["checks"] if check["name"] == "vm"]
    assert report["ready"]
    assert (check["status"], check["detail"].partition(":")[0]) == ("warning", "emulated")


@long
def test_a_plain_users_command_has_a_guest_with_its_stdin_and_its_private_files() -> None:
    with hosts.cloche_for("plain_user") as cloche:
        home = cloche.state.parent
        hosts.with_guest_kernel(cloche)
        shutil.copytree(hosts.VM_CACHE, home / "kernel")
        (home / "own").mkdir(0o700)
        (home / "own/note.txt").write_text("private\n")
        shutil.chown(home / "own", home.stat().st_uid)
        flags = ("--vm-kernel", "kernel/vmlinuz", "--vm-modules", "kernel/modules")
        script = ("--lang", "bash", "-c", f"cat - /mnt/own/note.txt {BOOT_ID}")
        with cloche.start("run", "--isolation=vm", *flags, "--mount=own=own", *script) as process:
            stdout, stderr = process.communicate("piped\n")
    assert stdout.splitlines()[:2] == ["piped", "private"], stderr
    assert HOSTS_BOOT_ID not in stdout
