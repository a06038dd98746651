"""Records what a request was made from, so that it can be rebuilt. No message, result or document is copied."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

from ...core.conversation import Citation
from ...core.settings import Profile
from ...say import brief
from ...say.run import SentRequest
from ...store.record import DocumentRef, PromptRefs, TurnRecord
from ..access.asker import Asker
from ..access.restrictions import Roles
from .prompt_inputs import PromptInputs

PARAGRAPH_BREAK = "\n\n"
_MODEL_TRAITS = ("context_characters", "context_tokens", "most_answer_tokens", "sees_images", "template")


def prompt_refs(
    record: TurnRecord,
    inputs: PromptInputs,
    asker: Asker,
    held: Sequence[Roles],
    sent: SentRequest,
    messages: list[dict[str, Any]],
) -> PromptRefs:
    """`messages` are those of the request, as in `Answer.prompt`."""
    transcript = sent.request.transcript
    return PromptRefs(
        inputs=inputs.references(),
        documents=[_document_ref(source) for source in inputs.sources],
        timezone=str(asker.timezone),
        channel_name=asker.channel_name,
        aliases=list(asker.aliases),
        in_process=asker.adapter.in_process,
        brings_slots=record.brings_slots,
        held=[list(roles) for roles in held],
        model={name: getattr(asker.model, name) for name in _MODEL_TRAITS},
        brief=brief.headings_in(transcript.system),
        tools=[tool["name"] for tool in sent.request.tools],
        rounds=len(transcript.exchanges[-1].rounds),
        had_tool_images=any(call.images for call in transcript.calls()),
        may_call=sent.request.may_call,
        budget=sent.budget,
        digests={
            "system": digest(transcript.system),
            "profile": profile_digest(asker.profile),
            "messages": messages_digest(messages),
        },
    )


def digest(*texts: str) -> str:
    """Enough to tell that a text has changed, and too short to tell what it was."""
    summed = blake2b(digest_size=4)
    for text in texts:
        summed.update(text.encode(errors="replace") + b"\0")
    return summed.hexdigest()


def profile_digest(profile: Profile) -> str:
    lengths = f"{profile.output_tokens} {profile.max_tokens}"
    return digest(profile.template, profile.character, profile.instructions, lengths)


def messages_digest(messages: list[dict[str, Any]]) -> str:
    return digest(*(text for message in messages for text in _texts_of(message)))


def _texts_of(message: dict[str, Any]) -> Iterable[str]:
    """An image, which may have megabytes, counts only by its place."""
    content = message["content"] or ""
    yield message["role"]
    yield from [content] if isinstance(content, str) else (part.get("text", "") for part in content)
    for call in message.get("tool_calls", ()):
        yield from call["function"].values()


def _document_ref(source: Citation) -> DocumentRef:
    paragraphs = source.passage.split(PARAGRAPH_BREAK)
    return DocumentRef(path=source.path, paragraphs=" ".join(map(digest, paragraphs)))
