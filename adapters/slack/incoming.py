"""Converts Slack's messages, commands, shortcuts and presses into the engine's `Incoming`.

The address of its place is stored with the turn, so these keys keep their meaning in every version:

- `user`, `team`: who asked. A native stream must name both.
- `message`, `thread_ts`: the question's ts, and the thread to answer in ("" for the top level). Not for a command.
- `command`, `at`, `name`, `question`: a command's id, time, asker and text, from which its quote is made.
- `quote`: the ts of a command's quote, or "" until that is posted. Turns stored by earlier versions lack it.
- `token`, `token_expires`: the response URL of a command or a shortcut.
- `asked_by`: the name of who used the shortcut.
- `sign`: "status" or "reaction", while one shows that the bot is working.
- `channel`: the DM's id, once a post that named a person has revealed it.
"""

import re
import time
from dataclasses import replace
from hashlib import sha256
from typing import Literal

import orjson

from chatops.core.conversation import Incoming, Place
from chatops.core.redaction import Redactor
from chatops.core.text import truncate
from chatops.platform.http import Json

from .directory import Directory
from .files import files_of
from .ids import is_direct, prefixed
from .text import flatten, readable

_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "bot_message", "me_message")
_NAMED_COLOURS = {"good": "2eb886", "warning": "daa038", "danger": "a30200"}
_LONGEST_QUOTE = 600
_RESPONSE_URL_SECONDS = 30 * 60


def from_message(directory: Directory, channel: str, message: Json) -> Incoming | None:
    """None for the bot's own messages, and for notices such as "has joined"."""
    return None if directory.is_own(message) else from_any_message(directory, channel, message)


def from_any_message(directory: Directory, channel: str, message: Json) -> Incoming | None:
    """None for notices such as "has joined"."""
    author = message.get("user") or message.get("bot_id")
    if not author or message.get("subtype") not in _SPOKEN_SUBTYPES:
        return None
    return _to_incoming(directory, channel, message, author)


def _to_incoming(directory: Directory, channel: str, message: Json, author: str) -> Incoming:
    place = _place_of(directory, channel, message, author)
    bot_mention = re.compile(rf"<@{directory.bot_user_id}(?:\|[^<>]*)?>[:,]?[ \xa0]?")
    markup = bot_mention.sub("", flatten(message))
    from_bot = directory.is_from_bot(message)
    app_name = message.get("username") or (message.get("bot_profile") or {}).get("name")
    return Incoming(
        id=message["ts"],
        place=place,
        user=prefixed(author),
        text=readable(markup, directory.name_of).strip(),
        at=float(message["ts"]),
        to="bot" if place.direct else _addressee(message, bot_mention),
        name=app_name if app_name and from_bot else directory.name_of(author),
        attachments=files_of(message),
        from_bot=from_bot,
        is_own=directory.is_own(message),
        forwards=bool(message.get("attachments")),
        reply_to=_root_if_ours(directory, message),
        bot=prefixed(message["bot_id"]) if message.get("bot_id") else "",
        colour=_colour(message),
    )


def from_command(directory: Directory, command: Json, redactor: Redactor) -> Incoming:
    now = time.time()
    user = command["user_id"]
    channel = command["channel_id"]
    command_id = _request_id(command)
    markup = (command.get("text") or "").replace(f"<@{directory.bot_user_id}>", "")
    text = readable(markup, directory.name_of).strip()
    name = directory.name_of(user) or command.get("user_name") or user
    question = redactor.redact(text)  # it will be stored, and posted for all to see
    address = {
        "user": user,
        "team": directory.team_id,
        "command": command_id,
        "at": str(now),
        "name": name,
        "question": truncate(question, _LONGEST_QUOTE),
        "quote": "",
        **_response_url(command),
    }
    place = Place(prefixed(channel), command_id, is_direct(channel), address)
    return Incoming(command_id, place, prefixed(user), text, now, name=name, command=True)


def from_shortcut(directory: Directory, shortcut: Json) -> Incoming:
    """A question about the shortcut's message, to be answered in that message's thread."""
    message = {"ts": shortcut.get("message_ts"), **shortcut["message"]}
    thread = message.get("thread_ts") or message["ts"]
    asking = _from_interaction(directory, shortcut, message | {"thread_ts": thread}, shortcut)
    asking.place.address.update(_response_url(shortcut), asked_by=asking.name)
    author = message.get("user") or message.get("bot_id") or ""
    quoted = _to_incoming(directory, shortcut["channel"]["id"], message, author)
    return replace(asking, quotes=(quoted,), reply_to=thread)


def from_press(directory: Directory, press: Json) -> Incoming:
    """The presser's reply to the message that has the button, as yet without text."""
    return _from_interaction(directory, press, press["message"], press["actions"][0])


def _from_interaction(directory: Directory, payload: Json, message: Json, action: Json) -> Incoming:
    user = payload["user"]
    where = {"ts": message["ts"], "thread_ts": message.get("thread_ts"), "user_team": user.get("team_id")}
    return Incoming(
        id=_request_id(payload),
        place=_place_of(directory, payload["channel"]["id"], where, user["id"]),
        user=prefixed(user["id"]),
        text="",
        at=float(action.get("action_ts") or time.time()),
        name=directory.name_of(user["id"]) or user.get("username") or user.get("name") or user["id"],
    )


def _response_url(payload: Json) -> dict[str, str]:
    expires = int(time.time() + _RESPONSE_URL_SECONDS)
    return {"token": payload.get("response_url", ""), "token_expires": str(expires)}


def _request_id(payload: Json) -> str:
    """Slack gives a command or a shortcut no id, and promises no field to be unique. A repeat is the same in all."""
    digest = sha256(orjson.dumps(payload, option=orjson.OPT_SORT_KEYS)).hexdigest()
    return f"ask-{digest[:32]}"


def _place_of(directory: Directory, channel: str, message: Json, author: str) -> Place:
    direct = is_direct(channel) or message.get("channel_type") == "im"
    thread = message.get("thread_ts") or ""
    if not thread and not direct:  # in a channel, the answer starts a thread under the question
        thread = message["ts"]
    address = {
        "user": author,
        "team": message.get("user_team") or directory.team_id,
        "message": message["ts"],
        "thread_ts": thread,
    }
    return Place(prefixed(channel), thread, direct, address)


def _addressee(message: Json, bot_mention: re.Pattern[str]) -> Literal["bot", "thread", "others"]:
    """Only the typed text counts: a mention within a forwarded message or an alert's body asks nothing."""
    typed = message.get("text") or ""
    if message.get("type") == "app_mention" or bot_mention.search(typed):
        return "bot"
    if "<@" in typed or "<!subteam" in typed:
        return "others"
    return "thread"


def _root_if_ours(directory: Directory, message: Json) -> str:
    """The ts of the thread's root, if the bot may have posted that. Not every event names the root's author."""
    root: str = message.get("thread_ts") or ""
    is_reply = root != message["ts"]
    if is_reply and message.get("parent_user_id") in (directory.bot_user_id, None):
        return root
    return ""


def _colour(message: Json) -> str:
    colours = (str(each["color"]) for each in message.get("attachments") or () if each.get("color"))
    colour = next(colours, "")
    return _NAMED_COLOURS.get(colour, colour.removeprefix("#"))
