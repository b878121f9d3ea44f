"""Calls the code API as LibreChat does: with its forms, its references to files and its JWTs."""

from __future__ import annotations

import base64
import json
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from harness import Json, Reply, Service

PREFIX = "/librechat/v1"
FORM_TYPE = "multipart/form-data; boundary=between-the-parts"


def encode(part: bytes | Json) -> str:
    data = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def openssl(*args: object) -> bytes:
    return subprocess.run(["openssl", *map(str, args)], check=True, capture_output=True).stdout


class Signer:
    """A new pair of keys, in files that start with `stem`."""

    def __init__(self, stem: Path, kind: str = "ed25519", *options: str) -> None:
        self.is_rsa = kind == "rsa"
        self.private, self.public = stem.with_suffix(".key"), stem.with_suffix(".pem")
        openssl("genpkey", "-algorithm", kind, *options, "-out", self.private)
        openssl("pkey", "-in", self.private, "-pubout", "-out", self.public)

    def sign(self, header: bytes | Json, claims: bytes | Json) -> str:
        signed = self.private.with_suffix(".signed")
        signed.write_text(f"{encode(header)}.{encode(claims)}")
        digest = ("-digest", "sha256") if self.is_rsa else ()
        signature = openssl(
            "pkeyutl", "-sign", "-rawin", *digest, "-inkey", self.private, "-in", signed
        )
        return f"{signed.read_text()}.{encode(signature)}"

    def token(self, user: object, **changes: object) -> str:
        header = {"alg": "RS256" if self.is_rsa else "EdDSA", "typ": "JWT", "kid": "any"}
        return self.sign(header, claims_for(user, **changes))


def claims_for(user: object, **changes: object) -> Json:
    """A claim that is changed to None is left out."""
    now = int(time.time())
    claims = {"iss": "librechat", "aud": "codeapi", "sub": user, "tenant_id": "legacy"}
    claims.update({"iat": now, "nbf": now, "exp": now + 300, **changes})
    return {name: value for name, value in claims.items() if value is not None}


def form(files: Mapping[str, bytes], **fields: object) -> bytes:
    parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
    parts += [(f'name="file"; filename="{name}"', content) for name, content in files.items()]
    start = "--between-the-parts\r\nContent-Disposition: form-data; {}\r\n\r\n"
    body = b"".join(start.format(head).encode() + content + b"\r\n" for head, content in parts)
    return body + b"--between-the-parts--\r\n"


@dataclass
class Chat:
    """One user's conversation, which hands each call the files that the last one left."""

    service: Service
    token: str | None = None
    files: dict[str, Json] = field(default_factory=dict)

    def request(self, method: str, path: str, body: object = None, **headers: str) -> Reply:
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        return self.service.request(method, PREFIX + path, body, headers)

    def post_form(self, path: str, body: bytes) -> Reply:
        return self.request("POST", path, body, **{"Content-Type": FORM_TYPE})

    def upload(self, files: Mapping[str, bytes], kind: str = "user", **fields: object) -> None:
        path = "/upload" if len(files) == 1 else "/upload/batch"
        reply = self.post_form(path, form(files, kind=kind, **fields))
        assert (reply.status, reply.json().get("message")) == (200, "success"), reply.body
        owner = {"kind": kind, "resource_id": fields.get("id"), "version": fields.get("version")}
        for file in reply.json()["files"]:
            self.files[file["filename"]] = {
                "id": file["fileId"],
                "name": file["filename"],
                "storage_session_id": reply.json()["storage_session_id"],
                **{name: value for name, value in owner.items() if value},
            }

    def take(self, reply: Reply) -> Json:
        assert reply.status == 200, reply.body
        result = reply.json()
        for name in result.get("deleted_files", []):
            del self.files[name]
        for file in result.get("files", []):
            if not file.get("inherited"):
                self.files[file["name"]] = {**file, "kind": "user"}
        return result

    def post_code(self, code: str, lang: str = "py", **fields: object) -> Reply:
        body = {"lang": lang, "code": code, "files": list(self.files.values()), **fields}
        return self.request("POST", "/exec", body)

    def run(self, code: str, lang: str = "py", **fields: object) -> Json:
        return self.take(self.post_code(code, lang, **fields))

    def printed(self, code: str, lang: str = "py", **fields: object) -> str:
        result = self.run(code, lang, **fields)
        assert (result["code"], result["stderr"]) == (0, ""), result
        return result["stdout"]

    def on_file(self, method: str, route: str, name: str, **query: object) -> Reply:
        """The route has {session} and {file} in it."""
        file = self.files[name]
        owner = {
            "kind": file["kind"],
            "id": file.get("resource_id"),
            "version": file.get("version"),
        }
        query = {key: value for key, value in {**owner, **query}.items() if value}
        path = route.format(session=file["storage_session_id"], file=file["id"])
        return self.request(method, f"{path}?{urlencode(query)}")

    def download(self, name: str) -> bytes:
        reply = self.on_file("GET", "/download/{session}/{file}", name)
        assert reply.status == 200, reply.body
        return reply.body
