"""Turns an MCP server's result into what its tool returns."""

import json
import mimetypes
from base64 import b64decode
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from ..core.answer import File
from ..core.errors import ChatopsError
from .json_schema import parse_if_json
from .sniffing import text_in

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock


def convert_result(result: "CallToolResult", tool_name: str) -> str | list[str | File]:
    """Raises for a result that is marked as an error. Blocks, if the result is large."""
    parts = [_text_or_file(block, f"{tool_name}-{number}") for number, block in enumerate(result.content, 1)]
    data = result.structured_content
    if data is not None and not _is_repeated(data, [part for part in parts if isinstance(part, str)]):
        parts.append(json.dumps(data, ensure_ascii=False))
    text = "\n".join(part for part in parts if isinstance(part, str))
    if result.is_error:
        raise ChatopsError(text)
    if any(isinstance(part, File) for part in parts):
        return parts
    return text or "Done."


def _is_repeated(data: Any, texts: list[str]) -> bool:
    """Whether the texts already hold all of the structured data."""
    if not texts:
        return False
    parsed = [parse_if_json(text) for text in texts]
    readings = [*texts, *parsed, texts, parsed]  # a list may come as a text for each item
    if data in readings:
        return True
    is_wrapper = isinstance(data, dict) and len(data) == 1  # as SDKs put around a value that is not an object
    if is_wrapper and next(iter(data.values())) in readings:
        return True
    return _without_spaces(json.dumps(data, ensure_ascii=False)) in _without_spaces("".join(texts))


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _text_or_file(block: "ContentBlock", stem: str) -> str | File:
    """`stem` names a file that brings no name of its own."""
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type == "resource":
        resource = block.resource
        if not hasattr(resource, "blob"):
            return resource.text
        content = b64decode(resource.blob)
        return text_in(content, resource.mime_type or "") or File(PurePosixPath(resource.uri).name or stem, content)
    extension = mimetypes.guess_extension(block.mime_type) or ""  # of an image or audio
    return File(stem + extension, b64decode(block.data))
