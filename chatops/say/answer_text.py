"""Turns the model's chunks into the answer's pieces: redacted, and cut as the streaming mode promises."""

from typing import Literal

from ..core.redaction import Redactor
from .chunker import Chunker


class AnswerText:
    def __init__(self, streaming: Literal["none", "words", "sentences"], redactor: Redactor) -> None:
        self._streaming = streaming
        self._redactor = redactor
        self._pieces: list[str] = []
        self.begin_round()

    @property
    def whole(self) -> str:
        return "".join(self._pieces)

    @property
    def of_round(self) -> str:
        return "".join(self._pieces[self._first_of_round :]).removeprefix(self._gap)

    def begin_round(self) -> None:
        self._chunker = Chunker(self._streaming)
        self._secrets = self._redactor.stream()
        self._first_of_round = len(self._pieces)
        # One round's last word is kept apart from the next round's first.
        self._gap = "\n\n" if self._pieces and not self._pieces[-1][-1:].isspace() else ""
        self._pending_gap = self._gap

    def retract_round(self) -> None:
        del self._pieces[self._first_of_round :]
        self.begin_round()

    def feed(self, chunk: str) -> list[str]:
        text = self._secrets.feed(chunk)
        if not text:
            return []
        pieces = self._chunker.feed(self._pending_gap + text)
        self._pending_gap = ""
        self._pieces += pieces
        return pieces

    def finish_round(self) -> list[str]:
        rest = self._secrets.finish()
        pieces = self._chunker.feed(self._pending_gap + rest) if rest else []
        pieces += self._chunker.finish()
        self._pieces += pieces
        return pieces

    def say(self, text: str) -> list[str]:
        """The pieces of a text that is already whole."""
        self.begin_round()
        return self.feed(text) + self.finish_round()
