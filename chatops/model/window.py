"""Shares a model's context window between the tools, the transcript and the answer."""

from dataclasses import replace

from .contract import ContextFull, ModelRequest
from .fitting import fit
from .sizes import BYTES_PER_TOKEN, schema_tokens, transcript_tokens

_LARGEST_PROMPT = 200_000
"""Beyond that, providers charge more for each token, and models overlook more."""
_USUAL_BYTES_PER_TOKEN = 4
_SHORTEST_ANSWER = 100


def prompt_tokens(request: ModelRequest) -> int:
    return schema_tokens(request.tools) + transcript_tokens(request.transcript)


def estimated_tokens(request: ModelRequest) -> int:
    """Of the prompt, for an endpoint that reports no usage."""
    return prompt_tokens(request) * BYTES_PER_TOKEN // _USUAL_BYTES_PER_TOKEN


def transcript_budget(request: ModelRequest, window: int) -> int:
    """What the tools and the answer leave."""
    return min(window - _least_answer(request, window), _LARGEST_PROMPT) - schema_tokens(request.tools)


def fitted(request: ModelRequest, window: int, model: str) -> ModelRequest:
    """With a prompt and an answer that fit. It may have been made for another model. Raises ContextFull."""
    answer = _least_answer(request, window)
    left = tokens_left(request, window)
    if left < answer:
        request = replace(request, transcript=fit(request.transcript, transcript_budget(request, window)).transcript)
        left = tokens_left(request, window)
    if left < min(answer, _SHORTEST_ANSWER):
        raise ContextFull(
            f"The model {model} has no room for so long a conversation: "
            f"it takes about {window - left} tokens, and its window is {window} "
            "(context_tokens, or at Ollama OLLAMA_CONTEXT_LENGTH)."
        )
    return replace(request, max_tokens=min(request.max_tokens, left))


def tokens_left(request: ModelRequest, window: int) -> int:
    """After the prompt, for the answer and its reasoning."""
    return window - prompt_tokens(request)


def _least_answer(request: ModelRequest, window: int) -> int:
    return min(request.max_tokens, max(1, window // 4))
