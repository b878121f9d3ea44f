"""Local files: as a request's inputs, as uploads, and as where artifacts are saved."""

import base64
import io
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from .api import Api
from .errors import UnsafeNameError
from .types import Artifact, Input, Upload

LARGEST_INLINE_BYTES = 1 << 20
ALL_INLINE_BYTES = 16 << 20

LocalPath = str | os.PathLike[str]
Content = bytes | LocalPath
InputLike = LocalPath | tuple[str, Content] | Input | Artifact


def open_content(content: Content) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else Path(content).open("rb")


async def upload(api: Api, name: str, content: Content, user: str | None) -> Upload:
    with open_content(content) as body:
        return cast(Upload, await api.call("POST /v1/files", body, {"name": name, "user": user}))


def name_content(source: LocalPath | tuple[str, Content]) -> tuple[str, Content]:
    return source if isinstance(source, tuple) else (Path(source).name, source)


async def prepare_inputs(api: Api, inputs: Iterable[InputLike], user: str | None) -> list[object]:
    """Small files go within the request, and the others are uploaded first."""
    if isinstance(inputs, str | bytes | os.PathLike | Mapping):
        raise TypeError("inputs must be a list, also for one file")
    prepared: list[object] = []
    room_bytes = ALL_INLINE_BYTES
    for source in inputs:
        if isinstance(source, dict):
            entry = cast(dict[str, object], source)
        else:
            name, content = name_content(source)
            size = len(content) if isinstance(content, bytes) else os.stat(content).st_size
            if size > min(LARGEST_INLINE_BYTES, room_bytes):
                entry = dict(await upload(api, name, content, user))
            else:
                room_bytes -= size
                with open_content(content) as file:
                    entry = {"name": name, "base64": base64.b64encode(file.read()).decode()}
        is_stored = "sha256" in entry
        prepared.append({key: entry[key] for key in ("name", "file_id")} if is_stored else entry)
    return prepared


def place_within(folder: Path, name: str) -> Path:
    """A sandbox chose the name. Neither it nor a link in the folder may lead out."""
    target = folder / name
    if "\0" in name or not target.resolve().parent.is_relative_to(folder.resolve()):
        raise UnsafeNameError(f"the artifact {name!r} would be saved outside {folder}")
    return target.resolve()


async def save_reply(api: Api, route: str, target: Path, **ids: str) -> None:
    """A download that breaks off leaves an old file as it was. A whole one keeps its mode."""
    async with api.open(route, None, None, **ids) as response:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".cloche-{os.urandom(8).hex()}")
        try:
            with partial.open("xb") as file:
                with suppress(FileNotFoundError):
                    partial.chmod(target.stat().st_mode & 0o777)
                async for chunk in response.chunks:
                    file.write(chunk)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
