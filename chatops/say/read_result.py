"""The built-in tool that searches a result or an attached file, of which the model has seen only a part."""

from ..tooling.built_in import built_in
from ..tooling.tool import Tool, tool


@built_in()
@tool(read_only=True, timeout=120)
async def read_result(result: str, find: str = "", lines: str = "", path: str = "") -> str:
    """Look into a result or an attached file that was shortened or left out.

    Args:
        result: Its handle, such as "r3".
        find: Plain text to search for, in any case.
        lines: A range of lines, such as "120-180".
        path: For JSON, a JMESPath such as "items[?status!='ok'].name".
    """
    raise NotImplementedError  # each call gets its function from result_reading.py


def is_read_result(candidate: Tool | None) -> bool:
    return candidate is not None and candidate.built_in and candidate.name == read_result.name
