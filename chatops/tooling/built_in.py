"""Tools that come with the bot, such as `read_channel`."""

from collections.abc import Callable, Iterable, Sequence

from .tool import Tool


def built_in(audit_arguments: bool = True, keep_whole_result: bool = True) -> Callable[[Tool], Tool]:
    """Goes above `@tool`. Its calls are marked too, so a team's tool of the same name is never taken for it."""

    def mark(tool: Tool) -> Tool:
        tool.built_in = True
        tool.audit_arguments = audit_arguments
        tool.keep_whole_result = keep_whole_result
        return tool

    return mark


def with_built_ins(built_ins: Iterable[Tool], tools: Sequence[Tool]) -> list[Tool]:
    """The built-ins, then the tools. A tool replaces the built-in of its name."""
    taken = {tool.name for tool in tools}
    return [*(tool for tool in built_ins if tool.name not in taken), *tools]
