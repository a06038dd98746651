"""Remembers the model's latest failure, for the health routes."""

import time

_TROUBLE_SECONDS = 60


class ModelHealth:
    """An idle bot does not ask its model, so a failure has to lapse by itself."""

    def __init__(self) -> None:
        self._problem: str | None = None
        self._lapses_at = 0.0

    @property
    def trouble(self) -> str | None:
        return self._problem if time.monotonic() < self._lapses_at else None

    def note_failure(self, problem: str) -> None:
        self._problem = problem
        self._lapses_at = time.monotonic() + _TROUBLE_SECONDS

    def note_success(self) -> None:
        self._problem = None
