"""How long a response may take."""

from dataclasses import dataclass

from .choice import Hosted
from .faults import past_limit

_SILENCES_TO_THINK = 6
_SILENCES_WITHOUT_TEXT = 20
_LONGEST_RESPONSE = 1800


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    silence: float
    """Between two events that hold anything."""
    thinking: float
    """Likewise, while the provider has a block of reasoning open."""
    before_text: float
    """Likewise, until the first word."""
    without_text: float
    """For reasoning or calls that keep coming with no word among them."""
    whole: float

    @classmethod
    def of(cls, hosted: Hosted, may_think: bool) -> "Timeouts":
        silence = hosted.silence_timeout
        thinking = hosted.entry.silence_timeout or silence * _SILENCES_TO_THINK
        without_text = silence * _SILENCES_WITHOUT_TEXT
        before_text = thinking if may_think else silence
        return cls(silence, thinking, before_text, without_text, whole=max(without_text, _LONGEST_RESPONSE))

    def next_silence(self, is_thinking: bool, has_text: bool) -> float:
        if is_thinking:
            return self.thinking
        return self.silence if has_text else self.before_text

    def check(self, since_start: float, since_text: float) -> None:
        if since_text > self.without_text:
            raise past_limit(f"went on for {self.without_text:g} s without a word")
        if since_start > self.whole:
            raise past_limit(f"went on for {self.whole:g} s")
