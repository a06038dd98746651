"""Drafts a case from a stored turn: the same conversation, with stubs that give what its tools gave."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..core.text import excerpt, shorten
from ..engine.access.profiles import matches
from ..engine.access.restrictions import restrictions
from ..engine.answers.questions import query_of
from ..engine.events.admission import LONGEST_MESSAGE
from ..engine.prompt.prompt_inputs import PromptInputs
from ..engine.review.differences import needs_roles
from ..engine.review.viewer import Viewer
from ..engine.review.views import TurnReview, answer_text
from ..store.record import TurnRecord
from ..turn.calls import Call
from ..turn.pauses import Value

_LONGEST_PHRASE = 120
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_OLD_BUILT_INS = ("read_channel", "search_tools")
"""Version 0.1 did not mark their calls."""


@dataclass(frozen=True)
class DraftCase:
    case: dict[str, Any]
    remarks: list[str]
    """For whoever completes it."""


async def case_from_turn(review: TurnReview, turn_id: str, says: Sequence[str], never_says: Sequence[str]) -> DraftCase:
    """Without an expectation, the case fails for as long as the answer repeats its longest sentence."""
    record = await review.find(turn_id)
    await _check_usable(record, review)
    assert record.turn
    questions = [await review.find(str(earlier)) for earlier in record.turn.follows]
    questions.append(record)
    for question in questions:
        await _check_usable(question, review)
    first = await review.prompt(questions[0])
    answer = record.turn.rounds[-1].text if record.turn.rounds else ""
    last_turn = {
        "ask": _message(questions[-1], first.inputs if len(questions) == 1 else None),
        "says": list(says),
        "never_says": list(never_says) if says or never_says else _longest_sentence(answer),
    }
    turns = [{"ask": _message(each, first.inputs), "asks": True} for each in questions[:-1]]
    earlier = [*first.inputs.channel, *first.inputs.thread] if first.inputs else []
    visible = [each for each in earlier if not review.viewer.lacking(restrictions(each))]
    calls = [call for each in (record, *reversed(visible)) if each.turn for call in each.turn.calls]
    case: dict[str, Any] = {
        "name": f"Turn {record.id}: {excerpt(questions[0].text, 50)}",
        "channel": _profile_name(review.settings, record.channel, first.aliases),
        "roles": _roles_needed(record, review.settings),
        "history": _history(first.inputs, review.viewer),
        **_stubs([call for call in calls if _can_be_stubbed(call)]),
    }
    remarks = [f"The answer was: {excerpt(answer_text(record.turn), 400) or '(none)'}"]
    if first.inputs and any(each.attached and each.attached["images"] for each in first.inputs.with_images):
        remarks.append("Its images are left out.")
    if isinstance(record.turn.pause, Value):
        remarks.append("The bot asked for a value. If that was right, add `asks: true`.")
    case = {key: value for key, value in case.items() if value}
    case["turns"] = [*turns, last_turn]
    return DraftCase(case, remarks)


async def _check_usable(record: TurnRecord, review: TurnReview) -> None:
    viewer = review.viewer
    refusal = f"Turn {record.id} cannot become a case."
    if reason := await review.why_hidden(record):
        raise ChatopsError(f"{refusal} {reason}")
    if lacking := viewer.lacking(restrictions(record)):
        raise ChatopsError(f"{refusal} It has restricted parts. {needs_roles(lacking)} You are {viewer.user}.")
    if record.is_active or not record.turn:
        raise ChatopsError(f"{refusal} It has no answer.")


def _message(record: TurnRecord, inputs: PromptInputs | None) -> str:
    """A case has no attachments, so the texts of the files in view follow the first question."""
    attached = [each.attached for each in inputs.with_files if each.attached] if inputs else []
    files = [f"Attached file {name}:\n{text}" for each in attached for name, text in each["texts"]]
    return shorten("\n\n".join([query_of(record), *files]), LONGEST_MESSAGE)


def _longest_sentence(answer: str) -> list[str]:
    longest = max(_SENTENCE_END.split(answer), key=len)
    phrase = excerpt(longest, _LONGEST_PHRASE).removesuffix("…")
    return [phrase] if phrase else []


def _history(inputs: PromptInputs | None, viewer: Viewer) -> list[dict[str, str]]:
    if not inputs:
        return []
    history = [{"said": f"A summary of earlier messages:\n{inputs.summary.text}"}] if inputs.summary else []
    for record in (*inputs.channel, *inputs.thread):
        if record.text.strip() and record.withheld != "all":
            entry = {"user": record.name, "said": record.text, "answer": answer_text(viewer.as_seen(record))}
            history.append({key: value for key, value in entry.items() if value})
    return history


def _profile_name(settings: Settings, channel: str, aliases: Sequence[str]) -> str:
    """The channel's name by which `[channels]` knows it, if that does."""
    return next((name for name in (channel, *aliases) if matches(settings.channels, name)), "")


def _roles_needed(record: TurnRecord, settings: Settings) -> list[str]:
    """One for each restricted result that the asker got."""
    defined = ([role for role in roles if role in settings.roles] for roles in restrictions(record))
    return sorted({roles[0] for roles in defined if roles})


def _can_be_stubbed(call: Call) -> bool:
    is_built_in = call.built_in or call.name in _OLD_BUILT_INS
    return call.result is not None and not is_built_in and (call.has_run or call.outcome == "ok")


def _stubs(calls: Sequence[Call]) -> dict[str, Any]:
    """A tool's first result is its default. Its others are chosen by the arguments."""
    by_tool = defaultdict[str, list[Call]](list)
    for call in calls:
        by_tool[call.name].append(call)
    results_for = {}
    for name, made in by_tool.items():
        if len({call.result for call in made}) > 1:
            by_pattern: dict[str, str | None] = {}
            for call in sorted(made, key=lambda call: -len(call.arguments)):
                by_pattern.setdefault(_pattern(call, made), call.result)
            by_pattern.pop("", None)
            results_for[name] = by_pattern
    return {
        "results": {name: made[0].result for name, made in by_tool.items()},
        "results_for": {name: by_pattern for name, by_pattern in results_for.items() if by_pattern},
    }


def _pattern(call: Call, all_calls: Sequence[Call]) -> str:
    """Matches the arguments in which it differs from another call of its tool, in any order."""
    pairs = [
        re.escape(f"{name}={value}") + r"( \w+=|$)"
        for name, value in call.arguments.items()
        if any(other.arguments.get(name) != value for other in all_calls)
    ]
    if len(pairs) < 2:
        return "".join(pairs)
    lookaheads = "".join(f"(?=.*{pair})" for pair in pairs)
    return f"(?s)^{lookaheads}"
