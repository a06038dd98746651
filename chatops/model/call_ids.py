"""Puts the ids and names of calls into the form that an endpoint accepts, whichever model made them."""

import re
import secrets
from hashlib import sha256

NINE_CHARACTERS = re.compile(r"[a-zA-Z0-9]{9}")
"""All that Mistral takes. Every other endpoint takes it too."""


def new_id() -> str:
    return secrets.token_hex(5)[:9]


def acceptable_name(name: str) -> str:
    """Endpoints refuse a history that holds a malformed name, though their own model made it up."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]


class CallIds:
    """The ids of one request. The same transcript always gives the same ones, so that its prefix stays the same."""

    def __init__(self, form: re.Pattern[str]) -> None:
        self._form = form
        self._used: set[str] = set()
        self._last_given: dict[str, str] = {}
        """Some servers give every call the same id. The search for a free one goes on from where it ended."""

    def next(self, call_id: str) -> str:
        """The id itself, if it has the form and has not come before."""
        given = self._last_given.get(call_id, call_id)
        while given in self._used or not self._form.fullmatch(given):
            given = sha256(given.encode()).hexdigest()[:9]
        self._used.add(given)
        self._last_given[call_id] = given
        return given
