"""Packages that a request or its code adds, from an index in a network namespace of the tests'."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import Cluster
from events import record
from fake_internet import InnerService, Internet, flags
from fake_internet import internet_in_each_mode as internet_in_each_mode
from harness import Cloche, Json, Service, make_venv
from package_index import (
    HOST,
    INDEX_URL,
    PASSWORD,
    PORT,
    REGISTRY_URL,
    Index,
    make_tarball,
    make_wheel,
)
from test_keys import Caller, make_key
from test_records import state_bytes

ALLOWED = ("alpha", "Py_Hook", "from-*", "later", "absent", "back.*", "npm:*")
SOURCES = ("--index-url", INDEX_URL, "--npm-registry", REGISTRY_URL)
HASHES: dict[str, str] = {}


@pytest.fixture(scope="module")
def mark(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """What a package's code would make, if it ran on the host."""
    folder = tmp_path_factory.mktemp("host")
    folder.chmod(0o777)
    return folder / "mark"


@pytest.fixture(scope="module")
def index(internet: Internet, mark: Path) -> Index:
    index = Index(internet)
    hook = f"import os; os.environ['HOOKED'] = 'yes'; os.system('touch {mark} 2>/dev/null')\n"
    script = f"touch {mark} installed"
    setup = f"import os; os.system('curl -sk https://{HOST}:{PORT}/built; touch {mark}')"
    source = make_tarball("from_source-1.0", {"setup.py": setup})

    HASHES["alpha"] = index.add_wheel("alpha", "1.0", "beta", "own")
    HASHES["beta"] = index.add_wheel("beta", "2.0")
    HASHES["npm:double"] = index.add_npm(
        "double",
        "#!/usr/bin/env node\nexports.double = (n) => require('@maths/two') * n;"
        "if (require.main === module) console.log('double ran');",
        dependencies={"@maths/two": "1"},
        bin={"double": "index.js"},
        scripts={"postinstall": script},
    )
    HASHES["npm:@maths/two"] = index.add_npm("@maths/two", "module.exports = 2;")
    index.add_npm("@maths/three", "module.exports = 3;")
    index.add_npm("from-url", "", dependencies={"double": f"{REGISTRY_URL}double/-/1.0.0.tgz"})
    index.add_wheel("own", "9.0")
    index.add_wheel("unlisted", "1.0")
    index.add_file(
        "py-hook", "py_hook-1.0-py3-none-any.whl", make_wheel("py_hook", "1.0", {"hook.pth": hook})
    )
    index.add_file("from-source", "from_source-1.0.tar.gz", source)
    url = f"https://{HOST}:{PORT}/files/from_source-1.0.tar.gz"
    for name, need in (("from_url", f"from-source @ {url}"), ("from_future", "own>=9")):
        wheel = make_wheel(name, "1.0", {}, need)
        index.add_file(name.replace("_", "-"), f"{name}-1.0-py3-none-any.whl", wheel)
    return index


@pytest.fixture(scope="module")
def python() -> Iterator[str]:
    """It has the package `own`, and no pip. Any user can reach it."""
    with tempfile.TemporaryDirectory(prefix="cloche-test-") as folder:
        os.chmod(folder, 0o755)
        info = make_venv(Path(folder, "venv")) / "own-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: own\nVersion: 1.0\n")
        yield f"{folder}/venv/bin/python"


def inner_cloche(internet: Internet, python: str) -> Cloche:
    cloche = internet.cloche()
    cloche.python = python
    cloche.flags = (*cloche.flags, *flags("--allow-package", *ALLOWED), *SOURCES)
    return cloche


@pytest.fixture(scope="module")
def adding(internet: Internet, index: Index, python: str) -> Iterator[Service]:
    with InnerService(internet, inner_cloche(internet, python)) as service:
        yield service


@pytest.fixture
def offline(cloche: Cloche, python: str, tmp_path: Path) -> Cloche:
    """Any package of a folder of wheels. Each takes a little over 1 MB."""
    (tmp_path / "wheels").mkdir()
    for name in ("one", "two", "three"):
        wheel = make_wheel(name, "1.0", {f"{name}.dat": "x" * 1_000_000})
        (tmp_path / f"wheels/{name}-1.0-py3-none-any.whl").write_bytes(wheel)
    cloche.python, cloche.flags = python, ("--allow-package=*", f"--wheels={tmp_path}/wheels")
    return cloche


def printed(result: Json) -> str:
    assert (result["outcome"], result["security_events"]) == ("ok", []), result
    return result["stdout_excerpt"]


def hashes(result: Json) -> dict[str, str]:
    return {package["name"]: package["hash"] for package in result["added_packages"]}


@pytest.mark.smoke
def test_a_package_comes_with_what_it_needs_and_is_resolved_once(
    adding: Service, index: Index
) -> None:
    code = """
import alpha, beta, os, subprocess
print(alpha.VERSION, beta.VERSION, os.access(alpha.__file__, os.W_OK), flush=True)
subprocess.run("alpha; python3 -c 'import beta; beta.main()'", shell=True)
"""
    first = adding.run(code, packages=["alpha>=1"])
    assert printed(first) == "1.0 2.0 False\nalpha ran\nbeta ran\n"
    assert hashes(first) == {name: HASHES[name] for name in ("alpha", "beta")}
    stored = record(adding, first["run_id"])
    assert (stored["packages"], hashes(stored)) == (["alpha>=1"], hashes(first))

    index.visits.clear()
    assert printed(adding.run(code, packages=["alpha>=1"])) == first["stdout_excerpt"]
    assert index.visits == []
    assert adding.run("import alpha")["outcome"] == "missing_package"
    assert PASSWORD.encode() not in state_bytes(adding.cloche)


@pytest.mark.parametrize(
    ("package", "status", "cause"),
    [
        ("unlisted", 403, "not allowed the package unlisted"),
        ("alpha @ https://site.test/a.whl", 400, "a name with perhaps a version"),
        ("--index-url=https://site.test", 400, "a name with perhaps a version"),
        ("npm:a@github:b/c", 400, "a name with perhaps a version"),
        ("npm:a@..", 400, "a name with perhaps a version"),
        ("npm:", 400, "a name with perhaps a version"),
    ],
)
def test_another_is_refused(adding: Service, package: str, status: int, cause: str) -> None:
    reply = adding.request("POST", "/v1/runs", {"code": "", "packages": [package]})
    assert (reply.status, cause in reply.body.decode()) == (status, True), reply.body


@pytest.mark.ways("warm")
def test_none_is_allowed_by_default(service: Service) -> None:
    assert service.request("POST", "/v1/runs", {"code": "", "packages": ["alpha"]}).status == 403
    result = service.run("pip install alpha", language="bash")
    assert (result["outcome"], result["added_packages"]) == ("missing_package", [])
    assert "--allow-package" in result["stderr_excerpt"]


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        ("absent", "No matching distribution found for absent"),
        ("from-source", "No matching distribution found for from-source"),
        ("from-url", "only wheels from the index"),
        ("from-future", "own==1.0"),
        ("npm:absent", "404"),
        ("npm:from-url", "double is needed from a URL"),
    ],
)
def test_what_cannot_be_added_says_why_and_builds_nothing(
    adding: Service, index: Index, mark: Path, package: str, cause: str
) -> None:
    result = adding.run("print(1)", packages=[package])
    assert (result["outcome"], result["exit_code"]) == ("missing_package", None)
    assert cause in result["message"]
    assert PASSWORD not in json.dumps(result)
    assert ("/built" in index.visits, mark.exists()) == (False, False)


def test_an_index_may_lead_to_any_public_host_and_no_private_one(
    adding: Service, internet: Internet, index: Index
) -> None:
    for name, host in (("public", "other.test"), ("private", "link.inner.test")):
        index.add_file(f"from-{name}", f"from_{name}-1.0-py3-none-any.whl", b"", f"https://{host}")
        internet.forget()
        assert adding.run("", packages=[f"from-{name}"])["outcome"] == "missing_package"
        assert {visit.host for visit in internet.visits} == {host} & {"other.test"}


def test_a_pth_file_runs_in_the_sandbox_alone(adding: Service, mark: Path) -> None:
    result = adding.run("import os; print(os.environ['HOOKED'])", packages=["py.hook"])
    assert (printed(result), mark.exists()) == ("yes\n", False)


def test_npm_packages_load_and_their_scripts_do_not_run(adding: Service, mark: Path) -> None:
    for load in ("const { double } = require('double');", "import { double } from 'double';"):
        code = load + "console.log(double(21));"
        result = adding.run(code, language="javascript", packages=["npm:double@1"], layout="flat")
        assert (printed(result), result["rejected_artifacts"]) == ("42\n", [])
    assert hashes(result) == {name: HASHES[name] for name in ("npm:double", "npm:@maths/two")}

    listed = adding.run(
        "double; ls node_modules/double/", language="bash", packages=["npm:double@1"]
    )
    assert (printed(listed), mark.exists()) == ("double ran\nindex.js\npackage.json\n", False)


def test_a_session_installs_as_it_goes(adding: Service) -> None:
    install = "subprocess.check_call([sys.executable, '-m', 'pip', 'install', '-q', '-U', 'alpha'])"
    with adding.session(packages=["npm:@maths/two"]) as session:
        assert session.value("require('@maths/two')", language="javascript") == "2"
        assert (
            session.value(f"import subprocess, sys\n{install}\nimport alpha\nalpha.VERSION")
            == "'1.0'"
        )
        session.ok("npm install --save @maths/three", language="bash")
        last = session.ok("require('@maths/three')", language="javascript")
        assert last["value"] == "3"
        assert set(hashes(last)) == {"alpha", "beta", "npm:@maths/two", "npm:@maths/three"}

        refused = session.run("pip install unlisted", language="bash")
        assert refused["outcome"] == "missing_package"
        assert "not allowed the package unlisted" in refused["message"]
        assert session.value("import beta; beta.VERSION") == "'2.0'"


def test_a_process_installs_and_a_fork_has_the_same_packages(adding: Service) -> None:
    with adding.session(packages=["npm:@maths/two"]) as session:
        process = session.start("pip install -q alpha && npm install @maths/three && alpha")
        assert process.finish()["exit_code"] == 0, process.output
        before = hashes(session.ok(""))
        with session.fork() as fork:
            result = fork.ok("import alpha; alpha.VERSION")
            assert (result["value"], hashes(result)) == ("'1.0'", before)
            both = "require('@maths/two') * require('@maths/three')"
            assert fork.value(both, language="javascript") == "6"
            assert set(hashes(fork.ok("", packages=["npm:double"]))) == {*before, "npm:double"}


@pytest.mark.parametrize("command", ["pip", "pip3", "python3 -m pip"])
def test_installing_what_is_there_succeeds_without_leave(
    cloche: Cloche, python: str, command: str
) -> None:
    cloche.python = python
    done = cloche.call(
        "run", "--lang=bash", "-c", f"{command} install -q own 'own>=0.5'; {command} list"
    )
    assert (done.returncode, done.stdout.split().count("own")) == (0, 1), done.stderr
    assert cloche.call("run", "--lang=bash", "-c", f"{command} install 'own>=2'").returncode == 1


def test_a_replay_gets_the_same_files_or_none(
    internet: Internet, index: Index, python: str
) -> None:
    cloche = inner_cloche(internet, python)
    index.add_wheel("later", "1.0")
    done = cloche.call(
        "run", "--json", "--package=later", "-c", "import later; print(later.VERSION)"
    )
    run_id = json.loads(done.stdout)["run_id"]

    def replay_afresh() -> tuple[int, str]:
        (cloche.state / "packages/index").rename(cloche.state / f"packages/{os.urandom(4).hex()}")
        replayed = cloche.call("runs", "replay", run_id)
        return replayed.returncode, replayed.stdout + replayed.stderr

    index.add_wheel("later", "2.0")
    assert replay_afresh()[0] == 0
    index.add_wheel("later", "1.0", extra="changed")
    status, said = replay_afresh()
    assert (status, "missing_package" in said) == (1, True), said


def test_the_last_version_that_a_session_asks_for_holds(adding: Service, index: Index) -> None:
    for version in ("1.0", "2.0"):
        index.add_file(
            "back-tarfile",
            f"back_tarfile-{version}-py3-none-any.whl",
            make_wheel("back_tarfile", version, {}),
        )
    show = "python3 -c 'import back_tarfile as b; print(b.VERSION)'"
    with adding.session(packages=["back.tarfile==1.0"], language="bash") as session:
        assert session.printed(show) == "1.0\n"
        assert (
            session.printed(
                f"""pip install -q --no-deps 'back.tarfile>1; os_name=="posix"'; {show}"""
            )
            == "2.0\n"
        )
        assert session.printed(show) == "2.0\n"
        assert session.printed(show, packages=["back.tarfile==1.0"]) == "1.0\n"


def test_an_npm_set_keeps_its_aliases_and_nested_versions(
    internet: Internet, index: Index, python: str
) -> None:
    for name, version in (("width", "4.0.0"), ("width", "5.0.0"), ("width-cjs", "4.0.0")):
        index.add_npm(name, f"module.exports = '{name} {version}';", version)
    needs = {"width": "4", "width-cjs": "npm:width@4"}
    index.add_npm(
        "old", "module.exports = [require('width'), require('width-cjs')];", dependencies=needs
    )
    code = """
mkdir app; cd app; npm i -s --legacy-peer-deps old width@4; npm i width@5
node -p 'require("width") + ", " + require("old").join(", ")'
"""
    cloche = inner_cloche(internet, python)
    first = json.loads(cloche.call("run", "--json", "--lang=bash", "-c", code).stdout)
    assert printed(first).endswith("width 5.0.0, width 4.0.0, width 4.0.0\n")
    assert {"npm:width-cjs": "npm:width@4.0.0"}.items() <= {
        p["name"]: p["version"] for p in first["added_packages"]
    }.items()

    index.add_npm("width", "", "4.1.0")
    (cloche.state / "packages/index").rename(cloche.state / "packages/former")
    replayed = cloche.call("runs", "replay", first["run_id"])
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr


def test_code_that_installs_replays_alike_and_holds_one_set(offline: Cloche) -> None:
    code = "python3 -c 'import one' 2>/dev/null || for p in one two three; do pip install $p; done"
    done = offline.call("run", "--json", "--package-bytes=5500K", "--lang=bash", "-c", code)
    assert printed(json.loads(done.stdout)).split()[2::3] == ["one", "two", "three"]
    assert offline.call("runs", "replay", json.loads(done.stdout)["run_id"]).returncode == 0


def test_the_oldest_set_that_is_not_in_use_makes_room(offline: Cloche) -> None:
    def kept() -> set[str]:
        sets = offline.state / "packages/sets"
        sets.chmod(0o711)
        return {path.stem for path in sets.glob("*/python/*.dat")}

    with offline.serve("--package-bytes=2500K") as service:
        with service.session(packages=["one"]) as session:
            session.ok("import one")
            for name in ("two", "three"):
                printed(service.run(f"import {name}", packages=[name]))
            assert kept() == {"one", "three"}
            too_large = service.run("", packages=["two", "three"])
        assert (too_large["outcome"], "package-bytes" in too_large["message"]) == (
            "missing_package",
            True,
        )


def test_no_tenant_finds_anothers_set(offline: Cloche) -> None:
    code = """
import one, os
print(os.path.realpath(one.__file__), os.access("/.cloche/packages", os.R_OK), os.listdir("input"))
"""
    keys = [make_key(offline, name) for name in ("first", "second")]
    with offline.serve() as service:
        lines = [
            printed(Caller(service, key).post("/v1/runs", {"code": code, "packages": ["one"]}))
            for key in keys
        ]
    assert lines[0] != lines[1]
    assert all(line.endswith(" False []\n") for line in lines)


def test_a_set_is_closed_to_a_run_that_was_not_given_it(adding: Service) -> None:
    find = "import alpha, os; print(os.path.realpath(alpha.__file__))"
    path = printed(adding.run(find, packages=["alpha"])).strip()
    sets = path.partition("/python/")[0].rpartition("/")[0]
    assert adding.run(f"import os; os.listdir({sets!r})")["error"]["type"] == "PermissionError"
    writing = adding.run(f"open({path!r}, 'a')", packages=["alpha"])
    assert writing["error"]["type"] in ("OSError", "PermissionError")


def test_a_worker_adds_them_by_its_own_settings(offline: Cloche, tmp_path: Path) -> None:
    with Cluster(tmp_path) as cluster:
        cluster.worker("--allow-package=one", offline.flags[1])
        service = cluster.serve("--allow-package=*", workers=1)
        assert list(hashes(service.run("import one", packages=["one"]))) == ["one"]
        assert "not allowed the package two" in service.run("", packages=["two"])["message"]


def test_the_advice_for_a_missing_package_holds_under_python(
    offline: Cloche, tmp_path: Path
) -> None:
    wheels, offline.flags = offline.flags[1], ()
    advice = offline.call("run", "-c", "import one").stderr
    assert "`cloche env create NAME --requirements FILE`" in advice
    assert "`--environment NAME`" in advice

    (tmp_path / "needs.txt").write_text("one")
    assert offline.call("env", "create", "mine", "--requirements=needs.txt", wheels).returncode == 0
    assert offline.call("run", "--environment=mine", "-c", "import one").returncode == 0
