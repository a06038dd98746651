"""The chat commands, such as `stop` and `help`, and the refusals. None of them needs the model."""

from ...core.settings import Settings
from ...core.text import excerpt
from ...platform.markdown.render import literal
from ...say.value_reply import cancelled
from ...store import audit, selection
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.pauses import Time
from ..access.asker import Asker
from ..access.restrictions import restrictions
from ..access.spending import cap_reached
from ..events.admission import LONGEST_MESSAGE
from ..notes.note_commands import NoteCommands
from ..records import lifecycle
from ..records.withdrawals import Withdrawals
from ..tool_calls.policy import ChatPolicy
from ..tool_calls.read_channel import can_read_channel, read_channel
from ..tool_calls.waiting import has_wait, local_time

_MOST_LISTED = 40
_HELP = """Ask me anything, and I answer from the team's documents and tools.

- `stop` ends the running answer, or withdraws your open request or your wait.
- `forget` erases your part of this conversation from my memory, with the notes that you made in it.
- `notes` lists what I was asked to remember, and `forget note NUMBER` removes a note.
- `tools` lists the tools that you can use here."""


class Commands:
    def __init__(self, settings: Settings, store: TurnStore, withdrawals: Withdrawals, notes: NoteCommands) -> None:
        self._settings = settings
        self._store = store
        self._withdrawals = withdrawals
        self._notes = notes

    async def refusal(self, record: TurnRecord, asker: Asker) -> str | None:
        """Why the message gets no answer, if so."""
        if not asker.allowed:
            return "You are not allowed to use this bot here."
        match record.kind:
            case "ask" if not record.turn:
                return await cap_reached(self._settings, self._store, record)
            case "ask" if record.has_woken:
                return await self._refusal_after_wait(record, asker)
            case "too long":
                return f"That message is too long: the limit is {LONGEST_MESSAGE:,} characters. Attach it as a file."
            case "too fast":
                return (
                    f"That is more than the limit of {self._settings.turns_per_minute} messages a minute. "
                    "I will skip yours until the minute is over."
                )
            case "too busy":
                return "I have too many questions waiting. Please ask again in a minute."
        return None

    async def run(self, record: TurnRecord, asker: Asker) -> str:
        """Returns the reply, as Markdown."""
        match record.kind:
            case "stop":
                return await self._stop(record)
            case "forget":
                confirmation = await self._forget(record)
                asker.adapter.forgot(record.place)
                return confirmation
            case "help":
                return f"{_HELP}\n\n{await self._list_waits(record, asker)}{await _list_tools(record, asker)}"
            case "notes":
                return await self._notes.list_notes(record, asker)
            case "forget note":
                return await self._notes.remove(record, asker)
            case "tools":
                return await _list_tools(record, asker)
        return "Ask me a question, or say `help` to see what I can do."

    async def _refusal_after_wait(self, record: TurnRecord, asker: Asker) -> str | None:
        for roles in restrictions(record):
            if not await asker.rights.holds(roles):
                return "I have stopped waiting, because you no longer have a role that this request used."
        has_just_woken = record.turn and record.turn.has_just_woken
        return await cap_reached(self._settings, self._store, record) if has_just_woken else None

    async def _list_waits(self, asking: TurnRecord, asker: Asker) -> str:
        """The asker's own. Of those in other channels, and of private ones, only how many there are."""
        waits = [record for record in await self._store.unsettled(selection.by_user(asking.user)) if has_wait(record)]
        here = [
            record for record in waits if record.channel == asking.channel and (asking.private or not record.private)
        ]
        lines = [f"- {literal(excerpt(record.text, 100))} ({_next_check(record, asker)})" for record in here]
        if elsewhere := len(waits) - len(here):
            lines.append(f"- {elsewhere} elsewhere")
        return "\n".join(["Your waits, each of which `stop` ends in its thread:\n", *lines, "\n"]) if waits else ""

    async def _stop(self, stop: TurnRecord) -> str:
        """Stops only the likeliest turn, so that silencing an answer does not also abort a deploy."""
        nearby = await self._store.unsettled(selection.in_channel(stop.channel) | selection.by_user(stop.user))
        candidates = [record for record in nearby if _could_be_stopped_by(record, stop)]
        if not candidates:
            return "Nothing is running."
        target = max(candidates, key=lambda record: (record.is_being_written, record.id))
        stopped = await self._withdrawals.stop_turn(target)
        if stopped and not stopped.is_active and target.turn and target.pause:
            return "I have stopped waiting." if isinstance(target.pause, Time) else cancelled(target.turn.paused_call)
        return ""  # the answer itself says that it was stopped

    async def _forget(self, record: TurnRecord) -> str:
        entry = audit.of_forget(record, {}, "ok")
        conversation = selection.conversation_of(record)
        note_count = await self._store.count_notes(conversation)
        await self._withdrawals.erase(conversation, lifecycle.FORGOTTEN, entry)
        notes = f" That includes {note_count} of your notes." if note_count else ""
        if record.direct and not record.starts_thread:
            return f"I have forgotten this conversation.{notes}"
        where = "channel" if record.starts_thread or not record.thread else "conversation"
        return f"I have forgotten what you said in this {where}, and my answers to it.{notes}"


def _next_check(record: TurnRecord, asker: Asker) -> str:
    if isinstance(record.pause, Time) and record.pause.expires_at:
        return f"waiting until {local_time(record.pause.expires_at, asker.timezone)}"
    return "looking again now"


def _could_be_stopped_by(record: TurnRecord, stop: TurnRecord) -> bool:
    is_earlier_question = record.kind == "ask" and record.id < stop.id
    is_over = record.ended and not record.is_being_delivered
    if is_over or not is_earlier_question:
        return False
    is_outside_threads = stop.starts_thread
    is_here = record.channel == stop.channel and (is_outside_threads or record.thread == stop.thread)
    if record.user == stop.user:
        has_moved_here = bool(record.moved) and stop.direct and record.platform == stop.platform
        return is_here or has_moved_here
    # Anybody in a thread may silence the answer that is being written there.
    return is_here and record.is_being_written and not (is_outside_threads or record.private)


async def _list_tools(record: TurnRecord, asker: Asker) -> str:
    toolbox = await asker.say.toolbox()
    policy = ChatPolicy(record, asker.rights, asker.adapter.interactive)
    hidden = await policy.hidden_tools(toolbox)
    unlisted = set(toolbox.built_in_names)  # the model uses these on its way to an answer
    if can_read_channel(record):
        unlisted.discard(read_channel.name)
    offered = [tool for tool in toolbox.by_name.values() if tool.name not in hidden and tool.name not in unlisted]
    if not offered:
        return "No tools are on offer here."
    lines = ["Tools that you can use here:\n"]
    for tool in offered[:_MOST_LISTED]:
        lines.append(f"- `{tool.name}` {literal(excerpt(tool.description, 100))}")
    if len(offered) > _MOST_LISTED:
        lines.append(f"- and {len(offered) - _MOST_LISTED} more")
    return "\n".join(lines)
