"""Turns a route and its values into a request, and the reply into JSON, events or an error."""

import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from .errors import ApiError, TransportError
from .transport import Body, Response, Transport

DEFAULT_URL = "http://127.0.0.1:5000"
QUOTED_BYTES = 200


def escape(name: str, value: str) -> str:
    """So that no id or path, whoever chose it, leads to another route."""
    parts = value.split("/") if name == "path" else [value]
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError(f'the {name} {value!r} has an empty, "." or ".." part')
    return "/".join(quote(part, safe="") for part in parts)


def parse(text: bytes | bytearray) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise TransportError(f"the reply is not JSON: {bytes(text[:QUOTED_BYTES])!r}") from error


async def refusal(response: Response) -> ApiError:
    text = await response.read()
    wait = response.headers.get("Retry-After", "")
    try:
        error = json.loads(text)["error"]
        code, message = error["code"], error["message"]
    except (ValueError, LookupError, TypeError):
        code, message = None, text[:QUOTED_BYTES].decode(errors="replace")
    return ApiError(response.status, code, message, int(wait) if wait.isdecimal() else None)


async def read_lines(response: Response) -> AsyncIterator[bytearray]:
    rest = bytearray()
    async for chunk in response.chunks:
        rest += chunk
        if b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            for line in lines:
                yield line


class Api:
    """A route is a method and a path as openapi.yaml has it, and `ids` fill its braces."""

    def __init__(self, url: str | None, key: str | None, transport: Transport) -> None:
        self.transport = transport
        self._url = (url or os.environ.get("CLOCHE_URL") or DEFAULT_URL).rstrip("/")
        address = urlsplit(self._url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"the URL must be like {DEFAULT_URL}, and is {self._url!r}")
        key = (os.environ.get("CLOCHE_KEY", "") if key is None else key).strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    @asynccontextmanager
    async def open(
        self,
        route: str,
        body: Mapping[str, object] | Body = None,
        query: Mapping[str, object] | None = None,
        **ids: str,
    ) -> AsyncIterator[Response]:
        method, path = route.split()
        url = self._url + path.format(**{name: escape(name, one) for name, one in ids.items()})
        if given := {name: one for name, one in (query or {}).items() if one is not None}:
            url += f"?{urlencode(given, quote_via=quote)}"
        headers = dict(self._headers)
        if isinstance(body, Mapping):
            headers["Content-Type"] = "application/json"
            body = json.dumps(body, allow_nan=False).encode()
        elif body is not None:
            headers["Content-Type"] = "application/octet-stream"

        async with self.transport.send(method, url, headers, body) as response:
            if response.status >= 300:
                raise await refusal(response)
            yield response

    async def call(
        self,
        route: str,
        body: Mapping[str, object] | Body = None,
        query: Mapping[str, object] | None = None,
        **ids: str,
    ) -> Any:
        async with self.open(route, body, query, **ids) as response:
            text = await response.read()
        return None if response.status == 204 else parse(text)

    async def events(
        self, route: str, body: Mapping[str, object], **ids: str
    ) -> AsyncGenerator[Any, None]:
        name = ""
        async with self.open(route, {**body, "stream": True}, None, **ids) as response:
            async for line in read_lines(response):
                field, _, value = line.partition(b": ")
                if field == b"event":
                    name = value.decode()
                elif field == b"data":
                    yield {"event": name, "data": parse(value)}
        if name != "result":
            raise TransportError(f"{route}: the stream ended without a result")

    async def pages(
        self, route: str, field: str, query: Mapping[str, object]
    ) -> AsyncGenerator[Any, None]:
        while True:
            page = await self.call(route, query=query)
            for item in page[field]:
                yield item
            if not page["next_cursor"]:
                return
            query = {**query, "cursor": page["next_cursor"]}
