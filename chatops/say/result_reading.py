"""Binds a call of `read_result` to the result that it names."""

import re
from functools import partial

from ..core.views.jobs import first_view_async, look_up_async
from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.turn import Turn
from .kept_results import KeptResult, KeptResults

_HANDLE = re.compile(r"(?i)(?:result )?r?(\d{1,9})")


async def find_result(named: object, turn: Turn, results: KeptResults) -> KeptResult | None:
    """The result that the model has named, if the asker may read it."""
    written = _HANDLE.fullmatch(str(named).strip())
    if not written:
        return None
    handle = f"r{int(written[1])}"
    call = next((call for call in turn.calls if call.handle == handle), None)
    if not call:
        return await results.earlier(handle)
    if call.state != "done" or call.withheld:
        return None
    return KeptResult(partial(_text_of, call, results), call.roles, call.private)


def bound_to(reader: Tool, kept: KeptResult, limit: int) -> Tool:
    """The tool, bound to the result that one call may read."""

    async def read(result: str, find: str = "", lines: str = "", path: str = "") -> str:
        text = await kept.read()
        if find or lines or path:
            return await look_up_async(text, limit, find, lines, path)
        return await first_view_async(text, limit)

    return reader.with_function(read)


async def _text_of(call: Call, results: KeptResults) -> str:
    return (await results.load(call)).text if call.whole_length else call.result or ""
