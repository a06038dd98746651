"""How an endpoint wants to be asked: guessed from its settings, then learnt from its refusals."""

import re
from dataclasses import dataclass, replace

from ..core.settings.schema import Api
from .choice import Hosted
from .faults import Fault

REASONING_TOKENS = 8192
_MOST_REASONING_TOKENS = 32768

_TEXT_ONLY = re.compile(
    r"(gpt-3\.5|gpt-oss|o[13]-mini|deepseek(?!-flash)|qwq|smollm|mixtral|llama-?(2|3\.[13]))(?!.*(vl|vision))"
)
_MISTRAL = re.compile(r"(mi[sx]|mini?s|codes|devs|magis|pix)tral")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|extra[ _](input|field|forbid)|not (permit|allow)"
)
_LIMIT_TOO_HIGH = re.compile(
    r"max[_ ]?(completion_|output_?)?tokens.{0,40}(too large|less than|at most|>|above max|exceed|limited to|range)"
    r"|range of max_tokens|in the completion|maximum tokens you requested"
)
_PROMPT_TOO_LONG = re.compile(r"context_length_exceeded|context limit")
_NO_TOOLS = re.compile(
    r"(not|n't) support (tools|tool[ _](use|call)|function[ _]call)|that support tool use|enable-auto-tool-choice"
    r"|--jinja|(?<!parallel )(?<!forced )"
    r"\b(tools?|tool[ _](use|calling)|function[ _]calling)\W{0,3} (is |are )?not (currently )?(supported|enabled)"
)
_NO_IMAGES = re.compile(
    r"not a multimodal|support (the )?(images?|vision)\b(?!/| (type|format|size|larger|smaller))|variant .image_url"
    r"|image(_url| input)s? (is|are) (only|not) (supp|enabled)|content must be a string"
)
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|messages?) (is |are )?not supported|developer instruction is not enabled"
    r"|(not|n't) support ('system'|system (role|message))"
)
_NAMES_RESPONSES = re.compile(r"v1/responses|responses api")
_LACKS_RESPONSES = re.compile(r"not support.{0,30}responses|operation ?not ?supported|operation is unsupp")
_OPTIONAL_KEYS = {
    "stream_options": "stream_options|include_usage",
    "include": r"encrypted content is not supported|['\"`]include['\"`]",
    "prompt_cache": "prompt_cache_(key|breakpoint)",
    "cache_control": "cache_control",
    "cache_marks": "cache_control",
    "phase": r"\bphase\b",
    "extra_content": "extra_content",
    "tool_choice": "tool_?choice",
    "minimal_effort": "'minimal' is not supported|not support 'minimal'",
}
"""What a request can do without, and how a refusal names it."""


@dataclass(frozen=True)
class Quirks:
    api: Api = "chat"
    reasoning_tokens: int = 0
    """Room to think, on top of the answer's tokens."""
    reasoning_is_capped: bool = False
    """More room than that is refused, or the entry has set it."""
    thinks_silently: bool = False
    opens_think_tag: bool = False
    """Its chat template ends in `<think>`, so a response starts as reasoning."""
    images: bool = True
    native_tools: bool = True
    refused_keys: frozenset[str] = frozenset()

    # The rest matter only to Chat Completions.
    limit_name: str = "max_tokens"
    system_role: bool = True
    user_after_result: bool = True
    nine_character_ids: bool = False
    wants_reasoning_content: bool = False
    wants_signatures: bool = False

    @classmethod
    def likely(cls, hosted: Hosted, native_tools: bool) -> "Quirks":
        name = hosted.name.lower()
        entry = hosted.entry
        told_to_think = bool(entry.reasoning_tokens or entry.extra_body.keys() & {"reasoning_effort", "reasoning"})
        # Responses and Messages models think unless they are told not to.
        room = REASONING_TOKENS if told_to_think or hosted.api != "chat" else 0
        is_mistral = bool(_MISTRAL.search(name))
        return cls(
            api=hosted.api,
            reasoning_tokens=room if entry.reasoning_tokens is None else entry.reasoning_tokens,
            reasoning_is_capped=entry.reasoning_tokens is not None,
            thinks_silently=told_to_think,
            images=not _TEXT_ONLY.search(name) if entry.vision is None else entry.vision,
            native_tools=native_tools,
            limit_name="max_completion_tokens" if hosted.is_openai else "max_tokens",
            user_after_result=not is_mistral,
            nine_character_ids=is_mistral,
            wants_signatures="gemini" in name,
        )

    def with_more_room(self) -> "Quirks":
        if self.reasoning_is_capped:
            return self
        room = min(4 * self.reasoning_tokens or REASONING_TOKENS, _MOST_REASONING_TOKENS)
        return replace(self, reasoning_tokens=room)

    def corrected(self, fault: Fault, api_is_fixed: bool) -> "Quirks":
        """As this refusal asks. The same, if the refusal is about something else."""
        if fault.status not in (400, 404, 405, 422, 500) or fault.about_schema:
            return self
        on_other_api = None if api_is_fixed else self._on_other_api(fault)
        return (
            on_other_api
            or self._without_feature(fault.evidence)
            or self._with_less_room(fault)
            or self._without_key(fault.evidence)
            or self._in_other_chat_dialect(fault.evidence)
            or self
        )

    def _on_other_api(self, fault: Fault) -> "Quirks | None":
        said = fault.evidence
        if self.api == "chat" and _NAMES_RESPONSES.search(said):
            room = self.reasoning_tokens if self.reasoning_is_capped else max(self.reasoning_tokens, REASONING_TOKENS)
            return replace(self, api="responses", reasoning_tokens=room)
        has_no_route = fault.status in (404, 405) and not re.search("model|deployment|item", said)
        if self.api == "responses" and (has_no_route or _LACKS_RESPONSES.search(said)):
            return replace(self, api="chat")
        return None

    def _without_feature(self, said: str) -> "Quirks | None":
        if self.native_tools and _NO_TOOLS.search(said):
            return replace(self, native_tools=False)
        if self.images and _NO_IMAGES.search(said):
            return replace(self, images=False)
        return None

    def _with_less_room(self, fault: Fault) -> "Quirks | None":
        said = fault.evidence
        if not self.reasoning_tokens or not _LIMIT_TOO_HIGH.search(said) or _PROMPT_TOO_LONG.search(said):
            return None
        room = self.reasoning_tokens // 4 if self.reasoning_tokens >= REASONING_TOKENS else 0
        # What one long prompt left of the window is no cap for the next.
        is_capped = self.reasoning_is_capped or not fault.context_full
        return replace(self, reasoning_tokens=room, reasoning_is_capped=is_capped)

    def _without_key(self, said: str) -> "Quirks | None":
        if "missing" in said:
            return None
        for key, naming in _OPTIONAL_KEYS.items():
            if key not in self.refused_keys and re.search(naming, said):
                return replace(self, refused_keys=self.refused_keys | {key})
        return None

    def _in_other_chat_dialect(self, said: str) -> "Quirks | None":
        if self.api != "chat":
            return None
        if self.limit_name in said and _UNSUPPORTED.search(said):
            other_name = "max_completion_tokens" if self.limit_name == "max_tokens" else "max_tokens"
            return replace(self, limit_name=other_name)
        if "reasoning_content" in said and not _UNSUPPORTED.search(said):
            return replace(self, wants_reasoning_content=True)
        if re.search(r"\breasoning(_content)?\b", said) and _UNSUPPORTED.search(said):
            refused_keys = self.refused_keys | {"reasoning", "reasoning_content"}
            return replace(self, wants_reasoning_content=False, refused_keys=refused_keys)
        if re.search("thought[ _]?signature", said):
            return replace(self, wants_signatures=True)
        if re.search(r"call[ _]?id", said) and re.search(r"\b(9|nine)\b|pattern", said):
            return replace(self, nine_character_ids=True)
        if _NO_SYSTEM_ROLE.search(said):
            return replace(self, system_role=False)
        if re.search("after role 'tool'|must alternate", said):
            return replace(self, user_after_result=False)
        return None
