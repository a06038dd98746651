"""Reads an interaction that asks something into the engine's values: a command, a form or a pressed choice."""

from dataclasses import replace

import discord

from chatops.core.conversation import Incoming, Place
from chatops.platform.http import Json

from .bodies import EPHEMERAL
from .components import Action, form_text
from .messages import read_attachment, read_message
from .places import DIRECT_CHANNEL, PLACEHOLDER_EMPTY, PLACEHOLDER_GONE, PREFIX, engine_channel

_TOKEN_SECONDS = 15 * 60 - 10


def data_of(interaction: discord.Interaction) -> Json:
    return dict(interaction.data or {})


def action_of(interaction: discord.Interaction) -> Action:
    return Action.parse(data_of(interaction).get("custom_id", ""))


def is_private(interaction: discord.Interaction) -> bool:
    """Whether the answer is for the asker alone. What goes on from a private message stays private."""
    if interaction.type is discord.InteractionType.modal_submit:
        return action_of(interaction).detail == "private"
    if interaction.message:
        return interaction.message.flags.ephemeral
    if target := _target(interaction):
        return bool(target.get("flags", 0) & EPHEMERAL)
    return bool(_options(interaction).get("private"))


def read_question(interaction: discord.Interaction, channel: Json, bot_id: str) -> Incoming:
    data = data_of(interaction)
    if interaction.type is discord.InteractionType.modal_submit:
        return _incoming(interaction, channel, action_of(interaction).subject, form_text(data))
    if target := _target(interaction):
        quoted = read_message(target, channel, bot_id)
        asked = _incoming(interaction, channel, quoted.place.thread, "")
        return replace(asked, quotes=(quoted,), reply_to=quoted.id if quoted.is_own else "")
    options = _options(interaction)
    text = options.get("question", "") if data["name"] == "ask" else data["name"]
    files = data.get("resolved", {}).get("attachments", {}).values()
    asked = _incoming(interaction, channel, str(interaction.id), text)
    return replace(asked, command=True, attachments=tuple(map(read_attachment, files)))


def read_choice(interaction: discord.Interaction, channel: Json) -> Incoming:
    """A press has no placeholder: its token's first response is the message that was pressed."""
    return _incoming(interaction, channel, "", "", first_response=PLACEHOLDER_GONE)


def _options(interaction: discord.Interaction) -> Json:
    return {option["name"]: option.get("value") for option in data_of(interaction).get("options", ())}


def _target(interaction: discord.Interaction) -> Json | None:
    """The message that a message command is about."""
    data = data_of(interaction)
    target: Json | None = data.get("resolved", {}).get("messages", {}).get(data.get("target_id"))
    return target


def _incoming(
    interaction: discord.Interaction, channel: Json, thread: str, text: str, first_response: str = PLACEHOLDER_EMPTY
) -> Incoming:
    private = is_private(interaction)
    sent_at = interaction.created_at.timestamp()
    address = {
        "channel": channel["id"],
        "interaction": str(interaction.id),
        "token": interaction.token,
        "token_expires": str(int(sent_at + _TOKEN_SECONDS)),
        "first_response": first_response,
        "asker": interaction.user.display_name,
    }
    if private:
        address["private"] = str(interaction.user.id)
    direct = channel.get("type") == DIRECT_CHANNEL
    return Incoming(
        id=str(interaction.id),
        place=Place(engine_channel(channel), "" if direct else thread, direct, address),
        user=f"{PREFIX}{interaction.user.id}",
        text=text,
        at=sent_at,
        name=interaction.user.display_name,
        private=private,
    )
