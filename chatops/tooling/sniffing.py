"""Tells text from binary data by its bytes, since servers call a log `application/octet-stream`."""

import json
import re
import zlib

_MAX_UNPACKED_BYTES = 8 * 2**20
_SAMPLE_LENGTH = 8192
_MAX_SHARE_UNREADABLE = 0.05
_UNREADABLE = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")  # not white space, or what a terminal's output has
_BINARY_MEDIA_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf")


def text_in(content: bytes, media_type: str) -> str | None:
    """The text that the bytes hold, unpacked if they are gzip. None if they are anything else."""
    if media_type.startswith(_BINARY_MEDIA_TYPES) or content.startswith(b"%PDF"):
        return None
    note = ""
    if content.startswith(b"\x1f\x8b"):
        unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        try:
            content = unpacker.decompress(content, _MAX_UNPACKED_BYTES)
        except zlib.error:
            return None
        if not unpacker.eof or unpacker.unused_data:
            note = "\n[Only the beginning was unpacked.]"
    has_byte_order_mark = content.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"))
    text = content.decode(json.detect_encoding(content) if has_byte_order_mark else "utf-8", errors="replace")
    sample = text[:_SAMPLE_LENGTH]
    if len(_UNREADABLE.findall(sample)) > len(sample) * _MAX_SHARE_UNREADABLE:
        return None
    return text + note
