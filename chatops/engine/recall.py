"""Gathers what the model gets beside the question: the conversation, attached files and the team's documents."""

import logging
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from ..conversation import Attachment, Source
from ..knowledge.attachments import read_attachments
from ..knowledge.context import fill
from ..model.contract import Message
from ..say.history import count_spoken, cut
from ..say.progress import as_history, begin, calls
from ..store import memory, turns
from ..store.memory import Remembered
from ..store.turn import Attached, Turn
from ..tooling.results import shorten
from .asker import Asker

if TYPE_CHECKING:
    from .bot import Bot

log = logging.getLogger(__name__)
_LONGEST_REMARK = 4000
_FILES_PER_DOCUMENTS = 6
"""People attach a file because it matters, so files get this many times the room that documents get."""
_MOST_IMAGES = 4


@dataclass
class Recalled:
    history: list[Message] = field(default_factory=list)
    left_out: int = 0
    context: str = ""
    images: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    restricted: list[list[str]] = field(default_factory=list)


async def recall(bot: "Bot", turn: Turn, query: str, asker: Asker) -> Recalled:
    profile, model, recalled = asker.setup.say.profile, asker.setup.say.model, Recalled()
    if turn.thread and not (turn.starts_thread or asker.adapter.in_process):
        await _read_thread(bot, turn, asker, recalled)
    keep, whole_channel = profile.previous_messages, profile.memory == "channel"
    if whole_channel:
        await bot.answers_stored(before=turn)
    known = await bot.database.read(lambda connection: memory.remembered(connection, turn, keep, whole_channel))
    await _fill_history(bot, turn, asker, known, recalled)
    files = await _attached_texts(bot, [turn, *reversed(known.with_files)], asker, recalled)
    earlier = [each.text for each in known.thread or known.channel if known.thread or each.user == turn.user][-3:]
    # A hook's first line is the alert. The rest is the same prompt every time, and would drown it.
    query = query.partition("\n")[0] if turn.user.startswith("hook:") else query
    passages = await bot.knowledge.search(query, earlier, asker.setup.hidden_folders)
    documents, recalled.sources = fill(passages, model.context_characters)
    recalled.context = "\n\n".join(filter(None, [(turn.slots or {}).get("context"), *files, documents]))
    return recalled


async def _read_thread(bot: "Bot", turn: Turn, asker: Asker, recalled: Recalled) -> None:
    """Stores what was said in the thread while the bot was not part of it, or not running."""
    since = await bot.database.read(lambda connection: memory.read_up_to(connection, turn))
    if days := bot.settings.retention_days:  # or what has aged out would be read again
        since = max(since, time.time() - days * 86400)
    try:
        messages = await asker.adapter.read_thread(turn.place, since)
    except Exception as error:
        log.warning("The thread could not be read: %s", error)
        recalled.notices += [] if since else ["I could not read this thread's earlier messages."]
        return
    heard = [bot.inbox.as_turn(message) for message in messages if since < message.at < turn.at]

    def store(connection: Connection) -> None:
        for each in heard:
            each.thread = turn.thread
            turns.add(connection, each)

    if heard:
        await bot.database.write(store)


async def _fill_history(bot: "Bot", turn: Turn, asker: Asker, known: Remembered, recalled: Recalled) -> None:
    keep = asker.setup.say.profile.previous_messages
    needed = {tuple(roles) for each in known.channel + known.thread for roles in _restrictions(each)}
    held = [list(roles) for roles in needed if await asker.rights.holds(roles)]
    # An answer may restate the results in its history. Beyond its own thread, that is followed for one step.
    seen = [roles for each in known.channel for roles in _restrictions(each, inherited=False)]
    seen += [roles for each in known.thread for roles in _restrictions(each)]
    recalled.restricted = [roles for roles in held if roles in seen]
    before, own = [[await _messages(bot, each, held) for each in part] for part in (known.channel, known.thread)]
    in_thread = [message for messages in own for message in messages]
    if turn.thread and len(in_thread) > keep:
        recalled.history = in_thread[:1] + cut(in_thread[1:], keep - 1)
        recalled.left_out = max(0, known.spoken - count_spoken(recalled.history))
    else:
        recalled.history = cut([message for messages in before for message in messages] + in_thread, keep)


async def _messages(bot: "Bot", earlier: Turn, held: list[list[str]]) -> list[Message]:
    text = earlier.text if earlier.kind == "ask" else shorten(earlier.text, _LONGEST_REMARK)
    if earlier.attachments:
        text += bot.redactor.redact(f" (attached: {', '.join(file['name'] for file in earlier.attachments)})")
    if not earlier.direct:
        speaker = earlier.name or await bot.name_of(earlier.platform, earlier.user)
        text = f"{' '.join(speaker.split())}: {text}"
    if earlier.kind != "ask":
        return [{"role": "user", "content": text}]
    if any(roles not in held for roles in _restrictions(earlier)):
        return as_history(begin(text, said="(This answer is left out, as it may hold a restricted tool's result.)"))
    progress = begin(text)
    progress["rounds"] = earlier.progress["rounds"] if earlier.progress else []
    return as_history(progress)


def _restrictions(turn: Turn, inherited: bool = True) -> list[list[str]]:
    """To see the turn's answer, one must hold a role of each list."""
    if not turn.progress:
        return []
    own = [call["roles"] for call in calls(turn.progress) if "roles" in call and call.get("outcome") != "refused"]
    return own + (turn.progress.get("restricted", []) if inherited else [])


async def _attached_texts(bot: "Bot", newest_first: list[Turn], asker: Asker, recalled: Recalled) -> list[str]:
    model, texts = asker.setup.say.model, list[str]()
    room = model.context_characters * _FILES_PER_DOCUMENTS
    for turn in newest_first:
        if not turn.attachments:
            continue
        attached = turn.attached or await _read_files(bot, turn, asker, recalled)
        images, places = attached["images"] if model.sees_images else [], _MOST_IMAGES - len(recalled.images)
        recalled.images += images[:places]
        if len(images) > places and turn is newest_first[0]:
            recalled.notices.append(f"Only the first {_MOST_IMAGES} images were looked at, which is the limit.")
        for name, text in attached["texts"]:
            if len(text) > room:
                recalled.notices.append(
                    f"{name} was {'cut' if room > 200 else 'left out'}: the model has no more room."
                )
            if room > 200:
                texts.append(f"Attached file {name}:\n{shorten(text, room)}")
                room -= len(texts[-1])
    return texts


async def _read_files(bot: "Bot", turn: Turn, asker: Asker, recalled: Recalled) -> Attached:
    files = [Attachment(**attachment) for attachment in turn.attachments or ()]
    read = await read_attachments(files, asker.adapter.download, asker.setup.say.model.sees_images)
    recalled.notices += read.notices
    texts = [(bot.redactor.redact(name), bot.redactor.redact(text)) for name, text in read.texts]
    attached: Attached = {"texts": texts, "images": read.images}
    await bot.database.write(lambda connection: turns.change(connection, turn, attached=attached))
    return attached
