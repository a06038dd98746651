"""Says in what a rebuilt prompt differs from the one that was sent."""

from collections.abc import Iterator, Sequence

from ...core.settings import Profile
from ...store.record import PromptRefs
from ...turn.turn import Turn
from ..access.restrictions import Roles
from ..prompt.prompt_refs import digest, profile_digest
from ..tool_calls.read_channel import read_channel

NOT_YET = "The turn is under way. Its prompt can be rebuilt once it has paused or ended."
NO_REQUEST = "No request to the model is known for this turn."
FIRST_VERSION = (
    "Version 0.1 stored this turn, and kept no account of its prompt. This is the conversation before it, in "
    "today's layout, without the system prompt and the documents."
)
OTHER = (
    "It differs in something that is not kept, such as the form that this model takes calls in, a "
    "cut for a smaller fallback model, or the layout of another version."
)


def of_inputs(
    *, erased: int, hidden: int, edited: int, summary_is_gone: bool, open_requests: int, documents: Sequence[str]
) -> Iterator[str]:
    if erased:
        yield f"Erased or expired since, and left out: {_messages(erased)}."
    if hidden:
        yield f"Private or somebody else's, and left out: {_messages(hidden)}."
    if edited:
        yield f"Edited since, and shown with the new text: {_messages(edited)}."
    if summary_is_gone:
        yield "Its summary of earlier messages is left out, since one of those has changed or gone, or is private."
    if open_requests:
        yield "What the thread's other open requests were waiting for is not kept."
    if documents:
        yield f"Changed or removed since, so parts are left out: {', '.join(documents)}."


def about_restricted(lacking: Sequence[Roles]) -> str:
    return f"Restricted results, and what may restate them, are left out. {needs_roles(lacking)}"


def of_request(turn: Turn, refs: PromptRefs, system: str, profile: Profile) -> Iterator[str]:
    """`system` is the rebuilt system prompt, and `profile` is today's."""
    if digest(system) != refs["digests"].get("system"):
        yield "The system prompt lacks the instructions of MCP servers, or was that of another version."
    if profile_digest(profile) != refs["digests"].get("profile"):
        yield "The template, character, instructions or answer length have changed. Today's are shown."
    if profile.tool_protocol == "text" and refs["tools"]:
        yield "The tools, calls and results were sent as text, and are shown in their usual form."
    if refs["brings_slots"]:
        yield "The caller's own memory and context are not kept."
    if refs["had_tool_images"]:
        yield "The images that tools returned are not kept."
    if any(call.name == read_channel.name and call.outcome == "ok" for call in turn.calls):
        yield f"The messages that {read_channel.name} read are not kept."


def needs_roles(lacking: Sequence[Roles]) -> str:
    names = ", and ".join(" or ".join(roles) or "that nobody has" for roles in lacking)
    return f"They need the role {names}."


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count} messages"
