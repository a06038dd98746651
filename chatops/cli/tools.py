"""`chatops tools`: lists the tools that the folder gives."""

import json

from ..core.settings import Settings
from ..tooling.folder import load_tools, tool_files
from ..tooling.tool import Tool
from .table import print_table


async def list_tools(settings: Settings, as_json: bool) -> None:
    async with load_tools(settings) as catalog:
        tools = catalog.tools
        if as_json:
            print(json.dumps([tool.schema for tool in tools], indent=2))
        elif tools:
            print_table(["tool", "parameters", "runs", "description"], map(_row, tools))
        elif not catalog.is_complete:
            print("There are no tools, other than those of a server that is down.")
        elif tool_files(settings):
            print(f"The files in {settings.tools_dir}/ give no tool. The starter tools wait for their URLs in .env.")
        else:
            print(f"There are no tools in {settings.tools_dir}/.")


def _row(tool: Tool) -> list[str]:
    summary = tool.description.partition("\n")[0]
    return [tool.name, _parameters(tool), _when_it_runs(tool), summary]


def _parameters(tool: Tool) -> str:
    """The optional ones are in brackets."""
    schema = tool.parameters
    required = schema.get("required", ())
    return " ".join(name if name in required else f"[{name}]" for name in schema.get("properties", ()))


def _when_it_runs(tool: Tool) -> str:
    """When a call runs, where a person can press a card."""
    if not tool.function:
        return "in the calling workflow"
    steps = ["confirmation"] if tool.confirm else []
    if callable(tool.approvers):
        steps.append("approval, if its arguments need it")
    elif tool.approvers:
        steps.append(f"approval by {' or '.join(tool.approvers)}")
    if steps:
        when = f"after {' and '.join(steps)}"
    elif tool.says_how_to_run:
        when = "at once (read-only)" if tool.read_only else "at once"
    else:
        when = "if plainly asked, else after confirmation"
    return when if tool.roles is None else f"{when}; needs role {' or '.join(tool.roles) or '(none)'}"
