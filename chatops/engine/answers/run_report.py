"""What a finished run reports, for metrics and tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...model.contract import Usage

RunResult = Literal["answered", "paused", "stopped", "failed", "command", "refused"]


@dataclass(frozen=True)
class RunReport:
    platform: str
    result: RunResult
    first_word: float | None
    """Seconds from the message's arrival until the model's first piece. None for a run that resumes a turn."""
    whole: float | None
    """Likewise, until the reader had everything."""
    usage: Sequence[Usage]
