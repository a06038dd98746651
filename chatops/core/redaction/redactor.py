"""Redacts whole texts, JSON and files, at once or in steps that leave the event loop free."""

import codecs
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ..steps import Steps, run_steps, run_steps_async
from .cues import CueIndex
from .forms import SECRET_FORMS
from .known import forms_of, remembered
from .matching import MARK
from .stream import PIECE_LENGTH, RedactingStream

_SHORTEST = 3
_SHORTEST_CURSOR = 8
_LONGEST_NAME = 64
_SIZE_OF_JSON_VALUE = 32
"""Visiting a value takes about as long as scanning this many characters."""


@lru_cache(maxsize=8)
def _cue_index(secrets: frozenset[str], learnt: tuple[str, ...]) -> CueIndex:
    known_forms = [form for secret in (*secrets, *learnt) for form in forms_of(secret)]
    return CueIndex([*known_forms, *SECRET_FORMS])


class Redactor:
    """Knows the given secrets, those remembered and the recognisable forms. Redacting twice changes nothing.

    On the event loop, use the async methods for anything whose size somebody else decides.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = frozenset(secret for secret in secrets if len(secret) >= _SHORTEST and secret not in MARK)
        self._indexed: tuple[tuple[str, ...], CueIndex] | None = None

    def redact(self, text: str) -> str:
        return self.stream().finish(text)

    async def redact_arguments(self, arguments: dict[str, Any], results: Sequence[str]) -> dict[str, Any]:
        """Keeps a value that a redacted result has shown: a cursor may go back under a name such as "token"."""
        redacted: dict[str, Any] = await self.redact_json_async(arguments)
        for name, value in arguments.items():
            if not isinstance(value, str) or name not in redacted or redacted[name] == value:
                continue
            if len(value) >= _SHORTEST_CURSOR and any(value in result for result in results):
                redacted[name] = value
        return redacted

    def redact_json(self, value: Any) -> Any:
        """A copy with every string redacted. A key such as "password" marks its value as a secret."""
        return run_steps(self._json_steps(value))

    async def redact_async(self, text: str) -> str:
        return await run_steps_async(self._text_steps(text))

    async def redact_json_async(self, value: Any) -> Any:
        return await run_steps_async(self._json_steps(value))

    async def redact_bytes_async(self, content: bytes) -> bytes:
        """A text file keeps its encoding and every other byte. A binary file is returned as it is."""
        return await run_steps_async(self._bytes_steps(content))

    def stream(self) -> RedactingStream:
        return RedactingStream(self._current_index)

    def _current_index(self) -> CueIndex:
        learnt = remembered()
        if self._indexed is None or self._indexed[0] is not learnt:
            self._indexed = learnt, _cue_index(self._secrets, learnt)
        return self._indexed[1]

    def _text_steps(self, text: str) -> Steps[str]:
        if len(text) <= PIECE_LENGTH:
            yield len(text)
            return self.redact(text)
        stream = self.stream()
        pieces = []
        for at in range(0, len(text), PIECE_LENGTH):
            yield PIECE_LENGTH
            pieces.append(stream.feed(text[at : at + PIECE_LENGTH]))
        pieces.append(stream.finish())
        return "".join(pieces)

    def _bytes_steps(self, content: bytes) -> Steps[bytes]:
        encoding, errors = _codec_of(content)
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        stream = self.stream()
        pieces = []
        try:
            for at in range(0, len(content), PIECE_LENGTH):
                yield PIECE_LENGTH
                text = decoder.decode(content[at : at + PIECE_LENGTH])
                pieces.append(stream.feed(text).encode(encoding, errors))
            pieces.append(stream.finish(decoder.decode(b"", final=True)).encode(encoding, errors))
        except UnicodeDecodeError:
            return content
        return b"".join(pieces)

    def _json_steps(self, value: Any, opening: str = "") -> Steps[Any]:
        """`opening` is the key that the value stands behind, as JSON would write it."""
        yield _SIZE_OF_JSON_VALUE
        if isinstance(value, str):
            redacted = yield from self._text_steps(opening + value)
            return redacted.removeprefix(opening)
        if isinstance(value, list | tuple):
            items = []
            for item in value:
                items.append((yield from self._json_steps(item, opening)))
            return items
        if isinstance(value, dict):
            members = {}
            for key, item in value.items():
                name = yield from self._json_steps(key)
                label = value.get("name") if key == "value" else None  # as in a container's variables
                known_as = label if isinstance(label, str) else str(key)
                holds_text = isinstance(item, str | list | tuple)
                item_opening = self.redact(f'"{known_as[-_LONGEST_NAME:]}": "') if holds_text else ""
                members[name] = yield from self._json_steps(item, item_opening)
            return members
        return value


def _codec_of(content: bytes) -> tuple[str, str]:
    """An encoding and an error handler that give the same bytes back. Only a binary file fails to decode."""
    if content.startswith(codecs.BOM_UTF16_LE):
        return "utf-16-le", "surrogatepass"
    if content.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be", "surrogatepass"
    may_be_binary = content.startswith(b"%PDF") or b"\0" in content[:PIECE_LENGTH]
    return "utf-8", "strict" if may_be_binary else "surrogateescape"
