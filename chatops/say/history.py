"""Cuts a conversation down to the messages that the model gets."""

from itertools import dropwhile

from ..model.contract import Message


def cut(messages: list[Message], keep: int) -> list[Message]:
    """At most the last `keep`. It never opens on a call or a result, which endpoints refuse without their question."""
    return list(dropwhile(_is_tool_traffic, messages[-keep:])) if keep > 0 else []


def count_spoken(messages: list[Message]) -> int:
    """How many of them a reader of the chat would count."""
    return sum(not _is_tool_traffic(message) for message in messages)


def _is_tool_traffic(message: Message) -> bool:
    return message["role"] == "tool" or "tool_calls" in message
