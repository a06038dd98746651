"""Where whole results are kept, and the library's place for them."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from ..core.errors import ChatopsError
from ..model.transcript import Exchange, Transcript
from ..turn.calls import Call, WholeResult

_MOST_CHARACTERS_IN_MEMORY = 50_000_000


@dataclass(frozen=True)
class KeptResult:
    """A result that the asker may read again. What is read from it is no more public than it is."""

    read: Callable[[], Awaitable[str]]
    roles: tuple[str, ...] | None = None
    private: bool = False
    restricted: tuple[tuple[str, ...], ...] = ()
    """The roles that one needs to see its turn."""


class KeptResults(Protocol):
    """The results of one thread, as one turn may use them."""

    async def new_handles(self, count: int) -> list[str]:
        """None of them has named another result of the thread."""

    def keep(self, call: Call, whole: WholeResult) -> None:
        """It is saved no later than the turn that has this call's outcome."""

    async def load(self, call: Call) -> WholeResult:
        """What was kept of one of this turn's calls."""

    async def earlier(self, handle: str) -> KeptResult | None:
        """A result or a file from outside this turn's calls, if the asker's history would hold it."""


class ResultsInMemory:
    """Plain data in a dict, such as `memory["_say"]`."""

    def __init__(self, state: dict[str, Any], history: Sequence[Exchange] = ()) -> None:
        self._state = state
        self._history = history

    async def new_handles(self, count: int) -> list[str]:
        last = self._state.get("last_handle", 0)
        self._state["last_handle"] = last + count
        return [f"r{last + number}" for number in range(1, count + 1)]

    def keep(self, call: Call, whole: WholeResult) -> None:
        self._state.setdefault("results", {})[call.handle or call.key] = {
            "text": whole.text,
            "images": list(whole.images),
        }

    async def load(self, call: Call) -> WholeResult:
        kept = self._state.get("results", {}).get(call.handle or call.key, {})
        return WholeResult(kept.get("text", ""), tuple(kept.get("images", ())))

    async def earlier(self, handle: str) -> KeptResult | None:
        calls = Transcript(tuple(self._history)).calls()
        call = next((call for call in calls if call.handle == handle), None)
        return KeptResult(partial(self._text, handle, call.result)) if call else None

    async def _text(self, handle: str, short_result: str) -> str:
        text: str | None = self._state.get("results", {}).get(handle, {"text": short_result})["text"]
        if text is None:
            raise ChatopsError(f"The whole of result {handle} is no longer kept. Call its tool again.")
        return text


def prune_results(state: dict[str, Any], handles: Collection[str]) -> None:
    """When a turn ends: keeps only the texts of these handles, and of those the newest, up to a limit in all."""
    room = _MOST_CHARACTERS_IN_MEMORY
    kept = []
    for handle, whole in reversed(state.pop("results", {}).items()):
        if handle in handles and whole["text"] != "":
            room -= len(whole["text"] or "")
            kept.append((handle, {"text": whole["text"] if room >= 0 else None}))
    if kept:
        state["results"] = dict(reversed(kept))
