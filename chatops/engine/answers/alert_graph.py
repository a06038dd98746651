"""Draws the graph of an alert's expression with the team's own Prometheus tool, and without the model.

It is a stored turn of its own that runs beside the triage, so neither waits for the other, and a crash loses neither.
"""

import logging
from dataclasses import replace

from ...core.answer import File
from ...core.redaction import Redactor
from ...say.call_runner import CallRunner
from ...say.toolbox import Offer, Toolbox
from ...store.record import TurnRecord
from ...store.turn_store import Extras, TurnStore
from ...tooling.context import Context
from ...turn.turn import Turn
from ..access.asker import Asker
from ..tool_calls.direct_calls import DirectCalls
from ..tool_calls.policy import ChatPolicy
from .alert_baseline import with_baseline

log = logging.getLogger(__name__)
GRAPH_TOOL = "prometheus_query_range"


async def draw_graph(store: TurnStore, record: TurnRecord, asker: Asker, redactor: Redactor) -> list[File]:
    """Nothing if the hook may not run the tool here unasked, or if that fails. Only the log and the audit say so."""
    if record.has_files:  # it was drawn before a crash
        return await store.files(record.id)
    toolbox = await asker.say.toolbox()
    policy = ChatPolicy(record, asker.rights, interactive=False)  # a graph is worth no card
    if GRAPH_TOOL not in toolbox.by_name or GRAPH_TOOL in await policy.hidden_tools(toolbox):
        return []
    context = Context(record.user, asker.name, record.channel, record.thread, timezone=asker.timezone)
    offer = Offer(Toolbox([toolbox.by_name[GRAPH_TOOL]]))
    runner = CallRunner(Turn(""), offer, policy, context, redactor)
    calls = DirectCalls(runner, record, store)
    for query in filter(None, [with_baseline(record.text), record.text]):
        await calls.add(GRAPH_TOOL, {"query": query})
        await calls.run()
        if runner.files:
            break
    if not runner.files:
        log.info("The alert in %s has no graph: %s", record.channel, runner.turn.calls[-1].result)
        return []

    def keep_files(stored: TurnRecord) -> TurnRecord | None:
        return replace(stored, has_files=True) if stored.state == "running" else None

    is_kept = await store.change(record.id, keep_files, Extras(files=runner.files), retry=True)
    return runner.files if is_kept else []
