"""An alert, or any other payload of a hook, as it is stored."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: int = 0
    key: str
    name: str
    summary: str
    labels: str = ""
    details: str
    """For the model: one line of JSON."""
    link: str = ""
    started: float
    """By the sender's clock. 0 if it does not say."""
    resolved: bool = False
    thread: str | None = None
    place: dict[str, Any] | None = None
