"""Keeps a model's reasoning tied to that model, and to the prompt that it followed."""

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise

from .contract import ModelRequest
from .transcript import UNTAGGED, ModelRound


def prefix_digests(request: ModelRequest) -> list[str]:
    """For each round of the current turn, and for the one to come, a digest of all that goes before it."""
    *history, turn = request.transcript.exchanges
    start = [
        request.transcript.system,
        request.tools,
        [(exchange.text, [_content(round_) for round_ in exchange.rounds]) for exchange in history],
        turn.text,
        list(map(len, turn.images)),  # each may have megabytes
    ]
    digest = sha256()
    digests = []
    for part in (start, *map(_content, turn.rounds)):
        digest.update(json.dumps(part, sort_keys=True).encode())
        digests.append(digest.hexdigest()[:24])
    return digests


def with_usable_reasoning(request: ModelRequest, model: str, takes_untagged: bool) -> ModelRequest:
    """Without the reasoning that another model made, or that followed another prefix."""
    *history, turn = request.transcript.exchanges
    if not any(round_.reasoning for round_ in turn.rounds):
        return request
    rounds = []
    for round_, prefix in zip(turn.rounds, prefix_digests(request), strict=False):
        made_for = round_.reasoning and (round_.reasoning.model, round_.reasoning.prefix)
        is_usable = made_for == (model, prefix) or (takes_untagged and made_for == (UNTAGGED, ""))
        rounds.append(round_ if is_usable else replace(round_, reasoning=None))
    exchanges = (*history, replace(turn, rounds=tuple(rounds)))
    return replace(request, transcript=replace(request.transcript, exchanges=exchanges))


def split_text(text: str, starts: Sequence[int]) -> list[str]:
    """A round's text is stored whole, and redacted. Reasoning holds only where each of its parts starts."""
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]


def _content(round_: ModelRound) -> object:
    return round_.text, [(call.id, call.name, call.arguments, call.result, len(call.images)) for call in round_.calls]
