"""Who may call LibreChat's code API, and whose files they reach."""

from __future__ import annotations

import copy
import hmac
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Cloche, Service
from librechat import Chat, Signer, claims_for, encode
from manual_pages import manage
from openapi_schema import SPEC

FILE_ROUTES = [
    ("GET", "/download/{session}/{file}"),
    ("GET", "/sessions/{session}/objects/{file}"),
    ("GET", "/files/{session}"),
    ("DELETE", "/files/{session}/{file}"),
    ("DELETE", "/sessions/{session}/objects/{file}"),
]


@dataclass
class Site:
    service: Service
    acme: Signer
    globex: Signer  # with RSA
    stranger: Signer
    acme_key: str


@pytest.fixture(scope="module")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    folder = tmp_path_factory.mktemp("librechat")
    acme, globex = Signer(folder / "acme"), Signer(folder / "globex", "rsa")
    (folder / "cloche.conf").write_text(
        f"[tenant acme]\nlibrechat-key = {acme.public}\n"
        f"[tenant globex]\nlibrechat-key = {globex.public}\n"
    )
    cloche = Cloche(folder / "state")
    key = manage(cloche, "keys", "create", "acme").strip()
    with cloche.serve("--config", folder / "cloche.conf") as service:
        yield Site(service, acme, globex, Signer(folder / "stranger"), key)


def assert_out_of_reach(owner: Chat, token: str, name: str, **changes: object) -> None:
    other = Chat(owner.service, token, {name: {**owner.files[name], **changes}})
    assert other.post_code("pass").status == 403
    for method, route in FILE_ROUTES:
        assert other.on_file(method, route, name).status == 404, route
    assert owner.download(name)


def test_a_key_names_the_tenant_and_sub_the_user(site: Site) -> None:
    def record_of(token: str) -> tuple[int, str | None]:
        path = f"/v1/runs/{Chat(site.service, token).run('pass')['session_id']}"
        reply = site.service.request("GET", path, headers={"X-API-Key": site.acme_key})
        return reply.status, reply.json().get("user")

    assert record_of(site.acme.token("ann", aud=["other", "codeapi"])) == (200, "ann")
    assert record_of(site.globex.token("ann", tenant_id="acme")) == (404, None)
    assert record_of(site.acme_key) == (200, "")


def test_a_forged_or_stale_jwt_is_refused(site: Site) -> None:
    acme, now, claims = site.acme, int(time.time()), claims_for("ann")
    header, _, signature = acme.token("ann").split(".")
    with_hmac = f"{encode({'alg': 'HS256'})}.{encode(claims)}"
    mac = hmac.digest(acme.public.read_bytes(), with_hmac.encode(), "sha256")
    refusals = {
        site.stranger.token("ann"): "not signed",
        f"{header}.{encode(claims_for('bob'))}.{signature}": "not signed",
        f"{encode({'alg': 'none'})}.{encode(claims)}.": "not signed",
        f"{with_hmac}.{encode(mac)}": "not signed",
        acme.sign({"alg": "RS256"}, claims): "not signed",
        site.globex.sign({"alg": "EdDSA"}, claims): "not signed",
        acme.sign({"alg": "EdDSA", "crit": ["b64"]}, claims): "critical",
        acme.sign({"alg": "EdDSA"}, json.dumps(claims)[:-1].encode() + b',"sub":"b"}'): "malformed",
        acme.token("ann") + "==": "malformed",
        acme.token("ann", role="x" * 8192): "over the limit",
        acme.token("ann", iss="other"): "iss must be",
        acme.token("ann", aud=["other"]): "aud must be",
        acme.token("ann", exp=now - 31): "expired",
        acme.token("ann", exp=None): "expired",
        acme.token("ann", exp=now + 3600): "within 300 seconds",
        acme.token("ann", nbf=now + 200): "not valid yet",
        acme.token(None): "sub must be",
        acme.token(""): "sub must be",
        acme.token("a\nb"): "sub must be",
        acme.token("ann", tenant_id=7): "tenant_id must be",
    }
    for token, reason in refusals.items():
        reply = Chat(site.service, token).post_code("pass")
        assert reply.status == 401 and reason in reply.json()["error"], (reason, reply.body)
    assert Chat(site.service, acme.sign({"alg": "EdDSA"}, claims)).printed("print(1)") == "1\n"


def test_a_jwt_opens_these_routes_alone_and_each_needs_one(site: Site) -> None:
    bearer = {"Authorization": f"Bearer {site.acme.token('ann')}"}
    for route, item in SPEC["paths"].items():
        path = route.format(id="0" * 32, name="a", path="a")
        for method in item.keys() - {"parameters"}:
            with_jwt = site.service.request(method.upper(), path, {}, bearer).status
            if route.startswith("/librechat/"):
                assert with_jwt != 401, route
                assert site.service.request(method.upper(), path, {}).status == 401, route
            elif item[method].get("security") != []:
                assert with_jwt == 401, route


def test_no_user_or_tenant_reaches_anothers_files(site: Site) -> None:
    ann = Chat(site.service, site.acme.token("ann"))
    ann.upload({"given.txt": b"secret"}, id="ann")
    ann.printed("open('made.txt', 'w').write('secret')")
    others = [
        site.acme.token("bob"),
        site.acme.token("ann", tenant_id="another"),
        site.globex.token("ann"),
        site.acme_key,
    ]
    for token in others:
        for name in ann.files:
            assert_out_of_reach(ann, token, name)
            assert_out_of_reach(ann, token, name, kind="agent", resource_id="ann")


def test_a_storage_session_of_ones_own_leads_to_no_other_file(site: Site) -> None:
    ann, bob = (Chat(site.service, site.acme.token(user)) for user in ("ann", "bob"))
    ann.upload({"secret.txt": b"secret"})
    bob.upload({"own.txt": b"own"})
    secret, own = ann.files["secret.txt"]["id"], bob.files["own.txt"]

    headers = {"X-API-Key": site.acme_key}
    real = site.service.request("GET", f"/v1/files/{own['storage_session_id']}", None, headers).body
    assert own["id"].encode() in real
    bob.upload({"storage-session.json": real.replace(own["id"].encode(), secret.encode())})
    for session in (own["storage_session_id"], bob.files["storage-session.json"]["id"]):
        assert bob.request("GET", f"/download/{session}/{secret}").status == 404


@pytest.mark.parametrize("owner", [{"kind": "agent"}, {"kind": "skill", "version": 2}])
def test_an_agents_or_a_skills_files_are_shared_and_changes_are_not(
    site: Site, owner: dict
) -> None:
    ann = Chat(site.service, site.acme.token("ann"))
    ann.upload({"shared.txt": b"shared"}, id="helper", **owner)
    bob = Chat(site.service, site.acme.token("bob"), copy.deepcopy(ann.files))
    assert bob.download("shared.txt") == b"shared"
    assert bob.printed("cat shared.txt; echo mine > shared.txt", "bash") == "shared"
    assert ann.download("shared.txt") == b"shared"
    assert_out_of_reach(bob, ann.token, "shared.txt")
    assert_out_of_reach(bob, ann.token, "shared.txt", resource_id="helper", **owner)

    assert_out_of_reach(ann, bob.token, "shared.txt", resource_id="other")
    assert_out_of_reach(ann, bob.token, "shared.txt", kind="skill", version=1)
    assert_out_of_reach(ann, site.acme.token("bob", tenant_id="another"), "shared.txt")
    assert_out_of_reach(ann, site.globex.token("ann"), "shared.txt")


@pytest.mark.parametrize("flags", [(), ("--no-auth",)])
def test_a_public_key_ends_calls_without_a_credential(
    cloche: Cloche, tmp_path: Path, flags: tuple[str, ...]
) -> None:
    old, new = Signer(tmp_path / "old"), Signer(tmp_path / "new")
    with cloche.serve(*flags) as service:
        assert Chat(service).post_code("pass").status == 200
        assert Chat(service, new.token("ann")).post_code("pass").status == 401

    keys = ("--librechat-key", old.public, "--librechat-key", new.public)
    with cloche.serve(*flags, *keys) as service:
        for signer in (old, new):
            assert Chat(service, signer.token("ann")).post_code("pass").status == 200
        assert Chat(service).post_code("pass").status == 401
        assert service.request("GET", "/v1/runs").status == 401


def test_the_service_does_not_start_with_an_unfit_key(cloche: Cloche, tmp_path: Path) -> None:
    good = Signer(tmp_path / "good")
    weak = Signer(tmp_path / "weak", "rsa", "-pkeyopt", "rsa_keygen_bits:1024")
    curve = Signer(tmp_path / "curve", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
    config = tmp_path / "cloche.conf"
    config.write_text(f"[tenant acme]\nlibrechat-key = {good.public}\n")
    for path, reason in {
        tmp_path / "missing.pem": "No such file",
        good.private: "must be a public key",
        weak.public: "2048 bits",
        curve.public: "must be Ed25519",
        good.public: "the tenant default has this key already",
    }.items():
        flags = ("--listen", "127.0.0.1:0", "--config", config, "--librechat-key", path)
        done = cloche.call("serve", *flags)
        assert done.returncode != 0 and reason in done.stderr, done.stderr
