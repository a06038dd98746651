"""What each run of a turn tells those who count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..model.contract import Usage
from ..say.progress import Call

Result = Literal["answered", "paused", "stopped", "failed", "command", "refused"]


@dataclass(frozen=True)
class Report:
    platform: str
    result: Result
    first_word: float | None
    """Seconds from the message's arrival until the model's first piece. None for a run that resumes a turn."""
    whole: float | None
    """Likewise, until the reader had everything."""
    spent: Sequence[Usage]
    calls: Sequence[Call]
    """All the turn's calls, once it is over."""
