"""The built-in tool that searches the team's documents in the middle of a turn."""

from ...tooling.built_in import built_in
from ...tooling.context import Context
from ...tooling.tool import tool
from .channel_context import channel_context


@built_in(keep_whole_result=False)  # removing a note could not reach a copy
@tool(read_only=True)
async def search_docs(context: Context, query: str) -> str:
    """Search the team's runbooks, other documents and notes, such as for an error or a service that has just come up.

    Args:
        query: A few keywords, or a question.
    """
    return await channel_context(context).find_documents(query) or "No document matches. Try other words."
