"""Turns whatever a tool returned into text for the model and files for the reader."""

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..core.answer import File
from ..core.errors import ChatopsError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MAX_FILE_BYTES = 50 * 2**20

_FILE_TYPES = (File, Path, bytes, bytearray)
_EXTENSION_BY_MAGIC = {
    rb"\x89PNG": "png",
    rb"\xff\xd8\xff": "jpg",
    rb"GIF8": "gif",
    rb"RIFF.{4}WEBP": "webp",
    rb"%PDF": "pdf",
}


def text_and_files(returned: Any, tool_name: str) -> tuple[str, tuple[File, ...]]:
    """Blocks: it may read files, and serialise a large value."""
    holds_files = isinstance(returned, list | tuple) and any(isinstance(part, _FILE_TYPES) for part in returned)
    parts = returned if holds_files else [returned]
    lines = []
    files: list[File] = []
    for part in parts:
        if isinstance(part, _FILE_TYPES):
            stem = f"{tool_name}-{len(files) + 1}" if files else tool_name
            file = _as_file(part, stem)
            files.append(file)
            lines.append(f"The file {file.name} is attached to the answer. {file.description}".strip())
        else:
            lines.append(_as_text(part))
    return "\n".join(lines), tuple(files)


def _as_text(value: Any) -> str:
    if value is None:
        return "Done."
    if isinstance(value, str):
        return value
    encoded = json_adapter("constants").dump_json(value, fallback=str, by_alias=True)
    if encoded.startswith(b'"'):  # a date, say, needs no quotes when it stands alone
        return str(json.loads(encoded))
    return encoded.decode()


@cache
def json_adapter(inf_and_nan: Literal["constants", "strings"]) -> "TypeAdapter[Any]":
    """Writes any value as JSON, with bytes in base64."""
    from pydantic import TypeAdapter

    return TypeAdapter(Any, config={"ser_json_bytes": "base64", "ser_json_inf_nan": inf_and_nan})


def _as_file(value: File | Path | bytes | bytearray, stem: str) -> File:
    """`stem` names bytes, which bring no name of their own."""
    if isinstance(value, Path):
        _check_size(value.stat().st_size)
        return File(value.name, value.read_bytes())
    if isinstance(value, File):
        _check_size(len(value.content))
        if isinstance(value.content, str):
            return File(value.name, value.content.encode(), value.description)
        return value
    _check_size(len(value))
    return File(f"{stem}.{_extension_of(value)}", bytes(value))


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ChatopsError(f"Its file of {size} bytes is over the limit of {MAX_FILE_BYTES}.")


def _extension_of(content: bytes | bytearray) -> str:
    for magic, extension in _EXTENSION_BY_MAGIC.items():
        if re.match(magic, content, re.DOTALL):
            return extension
    return "bin"
