"""`chatops tools run`: one call, through the same checks, approval and audit as a model's."""

import sys
import time
from difflib import get_close_matches

import typer

from ..app.assembly import open_bot
from ..core.console import local_user, plain, save_file
from ..core.conversation import Card
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..engine.records.card_fields import card_fields
from ..engine.tool_calls.direct_calls import DirectCalls
from ..engine.tool_calls.policy import ChatPolicy
from ..say.call_runner import CallRunner
from ..say.toolbox import Offer, Toolbox
from ..store.record import TurnRecord
from ..tooling.catalog import Catalog
from ..tooling.context import Context
from ..tooling.tool import Tool
from ..turn import life
from ..turn.calls import Press
from ..turn.pauses import Approval
from ..turn.turn import Turn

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
        calls = DirectCalls(runner, record, bot.store)
        await calls.add(name, arguments)
        await calls.run(_print_progress)
        while isinstance(runner.turn.pause, Approval):
            runner.turn = _ask_for_approval(runner.turn, runner.turn.pause, record.user)
            await calls.run(_print_progress)
    [call] = runner.turn.calls
    if call.outcome != "ok":
        raise ChatopsError(plain(call.result or ""))
    print(plain(call.result or ""))
    for file in runner.files:
        print(f"Saved {save_file(file)}")


def _print_progress(text: str) -> None:
    print(plain(text), file=sys.stderr)


def _ask_for_approval(turn: Turn, approval: Approval, user: str) -> Turn:
    call = turn.paused_call
    card = Card("", call.name, card_fields(call.arguments, call.defaults or {}, call.effect), "")
    approved = typer.confirm(f"{card.arguments}\nRun {call.name}?".lstrip(), err=True)
    press = Press(user, approved, time.time(), approval.fingerprint)
    return life.resume(turn, life.Pressed(press, user))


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
