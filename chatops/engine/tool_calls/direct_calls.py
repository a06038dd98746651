"""Tool calls that no model has made. They go through the same checks and the same audit as a model's."""

import json
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import replace

from ...model.contract import RawCall
from ...say.call_runner import CallRunner
from ...say.events import ToolProgress
from ...store import audit
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.turn import Round


class DirectCalls:
    def __init__(self, runner: CallRunner, record: TurnRecord, store: TurnStore) -> None:
        self._runner = runner
        self._audited = record
        self._store = store

    async def add(self, tool_name: str, arguments: Mapping[str, str]) -> None:
        calls = await self._runner.read_calls([RawCall("call", tool_name, json.dumps(arguments))])
        self._runner.add_round(Round("", calls=calls))

    async def run(self, on_progress: Callable[[str], None] = lambda text: None) -> None:
        """Until each call has its outcome, or the runner's turn pauses."""
        async with aclosing(self._runner.settle()) as events:
            async for event in events:
                if isinstance(event, ToolProgress):
                    on_progress(event.text)
                else:
                    before = self._audited
                    self._audited = replace(before, turn=event.turn)
                    await self._store.audit(*audit.of_changed_calls(before, self._audited))
