"""The bot in a terminal: `chatops chat` and `chatops ask`."""

import asyncio
import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from mimetypes import guess_type
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from chatops.core.console import local_user, plain, save_file
from chatops.core.conversation import Attachment, Card, Ending, Incoming, Person, Place, Step
from chatops.core.errors import ChatopsError, MissingExtra
from chatops.core.settings import Settings
from chatops.platform.contract import Adapter, Inbox, OutgoingReply, PostedMessages
from chatops.platform.pacing.budget import Budget
from chatops.platform.step_list import live_lines, plain_text, summary_line

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession

_EXIT_WORDS = ("exit", "quit", "/exit", "/quit")
_DIM = "\x1b[2m"
_NORMAL = "\x1b[0m"
_ERASE_LINE = "\r\x1b[K"
_LONGEST_STATUS = 79
"""Characters. A status that wraps could not be erased."""


class Terminal(Adapter):
    name = "terminal"
    in_process = True

    def __init__(
        self,
        settings: Settings,
        inbox: Inbox,
        budget: Budget,
        channel: str,
        question: str | None = None,
        files: tuple[Path, ...] = (),
        as_json: bool = False,
    ) -> None:
        """With a `question` it answers that and ends. Without one, it chats."""
        super().__init__(settings, inbox, budget)
        self._place = Place(f"terminal:{channel}", direct=True)
        self._user = local_user()
        self._question = question
        self._files = list(files)
        """To attach to the next message."""
        self._as_json = as_json
        self.interactive = question is None or sys.stdin.isatty()
        self.caller_is_program = not sys.stdin.isatty()
        self._open_cards: list[Card] = []
        self._endings: list[Ending] = []

    async def listen(self) -> None:
        """Returns when the person is done. Exits with 1 if the last answer failed, or 130 if `ask` was stopped."""
        if self._question is None:
            await self._chat()
        else:
            await self._take_turn(self._question)
            if self._as_json:
                print(json.dumps(_summary(self._endings)))
        if not self._endings:
            return
        last = self._endings[-1]
        if last.failed:
            raise SystemExit(1)
        if self._question and last.answer.finish_reason == "stopped":
            raise SystemExit(130)

    def reply(self, place: Place, posted: PostedMessages) -> "_TerminalReply":
        return _TerminalReply(self._endings, quiet=self._as_json)

    async def show(self, place: Place, card: Card, message_id: str | None = None) -> str:
        if card.open:
            self._open_cards.append(card)
        return card.id

    async def person(self, user: str) -> Person:
        from tzlocal import get_localzone_name

        return Person(user.partition(":")[2], get_localzone_name() or "UTC")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        def read() -> bytes:
            with Path(attachment.url).open("rb") as file:
                return file.read(limit + 1)

        try:
            content = await asyncio.to_thread(read)
        except OSError as error:
            raise ChatopsError(f"It cannot be read: {error.strerror}.") from None
        if len(content) > limit:
            raise ChatopsError(f"It is over the limit of {limit:,} bytes.")
        return content

    async def _chat(self) -> None:
        if sys.stdin.isatty() and not find_spec("prompt_toolkit"):
            print(MissingExtra("Editing a line, or pasting a long text as one message,", "tools"), file=sys.stderr)
        while True:
            line = await self._read_line("you> ")
            if line is None or line in _EXIT_WORDS:
                return
            if line.startswith("/attach "):
                self._attach(line.removeprefix("/attach "))
            elif line:
                await self._take_turn(line)

    def _attach(self, path: str) -> None:
        file = Path(path.strip("'\" ")).expanduser()
        if file.is_file():
            self._files.append(file)
        else:
            print(f"There is no file {file}.", file=sys.stderr)

    async def _take_turn(self, text: str) -> None:
        """Ctrl-C stops the answer, as `stop` does in a chat."""
        loop = asyncio.get_running_loop()

        def stop(*_: object) -> None:
            asyncio.run_coroutine_threadsafe(self._send("stop"), loop)

        previous_handler = signal.signal(signal.SIGINT, stop)
        try:
            await self._send(text)
            await self.inbox.idle()
            while self._open_cards:
                await self._ask_for_approval(self._open_cards.pop())
                await self.inbox.idle()
        finally:
            signal.signal(signal.SIGINT, previous_handler)

    async def _send(self, text: str) -> None:
        files = tuple(Attachment(file.name, str(file.absolute()), guess_type(file)[0] or "") for file in self._files)
        self._files = []
        message = Incoming(uuid4().hex, self._place, self._user, text, time.time(), attachments=files)
        await self.inbox.receive(message)

    async def _ask_for_approval(self, card: Card) -> None:
        print(plain(f"{card.title}\n{card.arguments}"), file=sys.stderr)
        answer = await self._read_line("Approve or Deny? [y/N] ") or ""
        approve = answer.lower() in ("y", "yes", "approve")
        refusal = await self.inbox.pressed(card.id, approve, self._user, self._place.channel)
        if refusal:
            print(refusal, file=sys.stderr)

    async def _read_line(self, prompt: str) -> str | None:
        """None at the end of the input."""
        if not (sys.stdin.isatty() and find_spec("prompt_toolkit")):
            print(prompt, end="", file=sys.stderr, flush=True)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C must kill: a blocked thread cannot be cancelled.
            line = await asyncio.to_thread(sys.stdin.buffer.readline)
            return line.decode(errors="replace").strip() if line else None
        try:
            return (await self._editor.prompt_async(prompt)).strip()
        except (EOFError, KeyboardInterrupt):
            return None

    @cached_property
    def _editor(self) -> "PromptSession[str]":
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output import create_output

        return PromptSession(output=create_output(sys.stderr))


class _TerminalReply(OutgoingReply):
    """The answer goes to standard output as it comes. Steps and failures go to standard error."""

    def __init__(self, endings: list[Ending], quiet: bool) -> None:
        """It appends its ending to `endings`. If `quiet`, it leaves standard output to the JSON summary."""
        self._endings = endings
        self._quiet = quiet
        self._mid_line = False
        self._has_status = False
        self._newline_printed_early = False
        """A status ended the line, so the answer's next newline has been printed already."""

    def add(self, piece: str) -> None:
        self._clear_status()
        if self._newline_printed_early:
            piece = piece.removeprefix("\n")
            self._newline_printed_early = False
        if piece and not self._quiet:
            try:
                print(plain(piece), end="", flush=True)
            except BrokenPipeError:  # as under `| head`; the turn still finishes
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._mid_line = not piece.endswith("\n")

    def rewrite(self, text: str) -> None:
        self._end_line()
        if not self._quiet:
            print("(That was the model's reasoning. Its answer follows.)", file=sys.stderr, flush=True)

    def steps(self, steps: Sequence[Step], progress: str = "") -> None:
        was_mid_line = self._mid_line
        self._end_line()
        if was_mid_line:
            self._newline_printed_early = True
        if steps and sys.stderr.isatty():
            running = [step for step in steps if step.state == "running"]
            text = " ".join(map(plain_text, live_lines(running or steps[-1:], progress)))
            line = " ".join(plain(text).split())[:_LONGEST_STATUS]
            print(_DIM + line + _NORMAL, end="", file=sys.stderr, flush=True)
            self._has_status = True

    async def finish(self, ending: Ending) -> None:
        self._end_line()
        self._endings.append(ending)
        if ending.steps:
            print(plain(plain_text(summary_line(ending.steps))), file=sys.stderr, flush=True)
        lines = []
        for file in ending.answer.files:
            lines.append(f"Saved {save_file(file)}")
            if file.caption:
                lines.append(f"  {file.caption}")
        lines += ending.answer.notices
        if ending.sources:
            lines.append(f"Sources: {', '.join(source.url or source.path for source in ending.sources)}")
        output = sys.stderr if self._quiet or ending.failed else sys.stdout
        for line in lines:
            print(plain(line), file=output, flush=True)

    async def abandon(self) -> None:
        self._end_line()

    def _end_line(self) -> None:
        self._clear_status()
        if self._mid_line:
            self.add("\n")

    def _clear_status(self) -> None:
        if self._has_status:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._has_status = False


def _summary(endings: list[Ending]) -> dict[str, object]:
    """A turn that paused has an ending for each of its parts, and the last has all the calls."""
    last = endings[-1]
    return {
        "text": "\n\n".join(ending.answer.text for ending in endings if ending.answer.text),
        "text_with_tool_calls": last.answer.text_with_tool_calls,
        "requests": last.answer.requests,
        "responses": last.answer.responses,
        "sources": [source.as_reference() for source in last.sources],
    }
