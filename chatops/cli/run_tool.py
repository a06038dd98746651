"""`chatops tools run`: one call, through the same checks, approval and audit as a model's."""

import json
import sys
import time
from contextlib import aclosing
from dataclasses import replace
from difflib import get_close_matches

import typer

from ..app.assembly import open_bot
from ..core.console import local_user, plain, save_file
from ..core.conversation import Card
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..engine.card_fields import card_fields
from ..engine.policy import ChatPolicy
from ..model.contract import RawCall
from ..say.call_runner import CallRunner
from ..say.events import ToolProgress
from ..say.toolbox import Offer, Toolbox
from ..store import audit
from ..store.record import TurnRecord
from ..store.turn_store import TurnStore
from ..tooling.catalog import Catalog
from ..tooling.context import Context
from ..tooling.tool import Tool
from ..turn import life
from ..turn.calls import Press
from ..turn.pauses import Approval
from ..turn.turn import Round, Turn

_CHANNEL = "terminal:default"


class _CommandLinePolicy(ChatPolicy):
    def can_ask(self, turn: Turn) -> bool:
        """A missing value is an error here."""
        return False


async def run_tool(settings: Settings, name: str, pairs: list[str]) -> None:
    arguments = _parse_arguments(pairs)
    async with open_bot(settings) as bot:
        tool = _find_runnable_tool(bot.tools, name)
        record = _unstored_record()
        bot.attach("terminal", channel="default")
        asker = await bot.askers.identify(record)
        if not (asker and asker.allowed):
            raise ChatopsError(f"The settings allow and deny do not let {record.user} use the bot.")
        policy = _CommandLinePolicy(record, asker.rights, interactive=sys.stdin.isatty())
        context = Context(record.user, asker.name, _CHANNEL, timezone=asker.timezone)
        limit = asker.profile.result_characters
        runner = CallRunner(Turn(""), Offer(Toolbox([tool])), policy, context, bot.redactor, result_characters=limit)
        calls = await runner.read_calls([RawCall("call", name, json.dumps(arguments))])
        runner.add_round(Round("", calls=calls))
        await _run_to_end(runner, record, bot.store)
    [call] = runner.turn.calls
    if call.outcome != "ok":
        raise ChatopsError(plain(call.result or ""))
    print(plain(call.result or ""))
    for file in runner.files:
        print(f"Saved {save_file(file)}")


async def _run_to_end(runner: CallRunner, record: TurnRecord, store: TurnStore) -> None:
    """Runs the call to its end, and audits each step."""
    while True:
        async with aclosing(runner.settle()) as events:
            async for event in events:
                if isinstance(event, ToolProgress):
                    print(plain(event.text), file=sys.stderr)
                else:
                    before = record
                    record = replace(record, turn=event.turn)
                    await store.audit(*audit.of_changed_calls(before, record))
        if not isinstance(runner.turn.pause, Approval):
            return
        call = runner.turn.paused_call
        card = Card("", call.name, card_fields(call.arguments, call.defaults or {}, call.effect), "")
        approved = typer.confirm(f"{card.arguments}\nRun {call.name}?".lstrip(), err=True)
        press = Press(record.user, approved, time.time(), runner.turn.pause.fingerprint)
        runner.turn = life.resume(runner.turn, life.Pressed(press, record.user))


def _parse_arguments(pairs: list[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise ChatopsError(f"An argument is written as key=value, and {malformed[0]!r} is not.")
    return dict(pair.split("=", 1) for pair in pairs)


def _find_runnable_tool(tools: Catalog, name: str) -> Tool:
    if name in tools and tools[name].function:
        return tools[name]
    close = [] if name in tools else get_close_matches(name, tools, 1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise ChatopsError(f"There is no tool named {name} that can be run here.{hint}")


def _unstored_record() -> TurnRecord:
    """Says who asks and where, for the policy and the audit."""
    now = time.time()
    return TurnRecord(
        channel=_CHANNEL,
        thread="",
        message="",
        user=local_user(),
        text="",
        kind="ask",
        at=now,
        received=now,
        direct=True,
        detached=True,
    )
