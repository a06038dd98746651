"""One call of a tool, from the model's request to its outcome."""

from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any, Literal

Outcome = Literal["ok", "error", "denied", "refused", "expired", "unknown"]


@dataclass(frozen=True)
class Press:
    """Somebody's Approve or Deny."""

    user: str
    approved: bool
    at: float
    fingerprint: str
    """Of the tool that the card was about."""
    approver: str = ""
    """The presser's name, unless that is the asker."""


@dataclass(frozen=True)
class WholeResult:
    """What is too large to be stored in its turn."""

    text: str = ""
    """Empty if the call's `result` is all of it."""
    images: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Call:
    id: str
    key: str = field(default_factory=lambda: token_hex(8))
    """Ours, and unique. The id is the model's, and some models use one id over and over."""
    name: str
    arguments: dict[str, Any]
    written: dict[str, Any] | None = None
    """The arguments as the model wrote them, if reading them has changed them."""
    replied: tuple[str, ...] = ()
    """The parameters whose values the asker gave in reply to a question."""
    defaults: dict[str, Any] | None = None
    """What the tool uses for the parameters and fields that are left out. None until the call is checked."""
    effect: str = ""
    """What the tool's `describe` function said for the latest card."""
    state: Literal["waiting", "running", "done", "withdrawn"] = "waiting"
    """A call is withdrawn if its turn ends while it waits. No model hears of it again."""
    outcome: Outcome | None = None
    result: str | None = None
    handle: str = ""
    """Names the result in its thread, such as "r3". Empty if the result is not kept."""
    whole_length: int | None = None
    """How many characters the whole result has, if `result` is only its first view."""
    has_images: bool = False
    images: tuple[str, ...] = ()
    """Data URLs, while the turn is under way. They are kept beside its JSON, like a whole result."""
    seconds: float | None = None
    """How long the tool ran."""
    presses: tuple[Press, ...] = ()
    roles: tuple[str, ...] | None = None
    """Who may see the result in their history. None is everybody."""
    private: bool = False
    built_in: bool = False
    """Its tool comes with the bot, and is not a team's tool of the same name."""
    audit_arguments: bool = True
    keep_whole_result: bool = True
    """These two are as its tool had them when the call was made."""
    withheld: bool = False
    """The model's provider refused the result, so it is not sent again."""

    @property
    def has_run(self) -> bool:
        """Its tool returned, raised or timed out."""
        return self.seconds is not None

    def ended(self, outcome: Outcome, result: str) -> "Call":
        return replace(self, state="done", outcome=outcome, result=result)

    def with_result(self, outcome: Outcome, view: str, whole: WholeResult) -> "Call":
        ended = self.ended(outcome, view)
        return replace(ended, whole_length=len(whole.text) or None, has_images=bool(whole.images), images=whole.images)

    def interrupted(self) -> "Call":
        result = f"Outcome unknown: {self.name} was interrupted, and may or may not have taken effect."
        return self.ended("unknown", result)

    @property
    def audited_arguments(self) -> dict[str, Any]:
        return self.arguments if self.audit_arguments else {}

    def as_request(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "arguments": self.arguments}

    def as_response(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "result": self.result}
