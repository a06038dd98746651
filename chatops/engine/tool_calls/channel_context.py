"""The context through which the engine's built-in tools reach their conversation."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ...core.conversation import Incoming
from ...core.errors import ChatopsError
from ...tooling.context import Context


@dataclass(frozen=True, kw_only=True)
class ChannelContext(Context):
    read: Callable[[float], Awaitable[Sequence[Incoming] | None]]
    """Bound to the turn's channel, so no argument can reach another."""
    find_documents: Callable[[str], Awaitable[str]]
    """The best notes and passages of those that this channel may see, or "" if none matches."""
    describe_note: Callable[[str], Awaitable[str]]
    keep_note: Callable[[str], Awaitable[str]]
    notify: Callable[[str], None]
    """Adds a notice under the answer, whatever the model says."""


def channel_context(context: Context) -> ChannelContext:
    if not isinstance(context, ChannelContext):
        raise ChatopsError("This works only in a conversation.")
    return context
