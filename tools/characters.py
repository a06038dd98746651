"""The smallest tool there is. Models cannot count characters; Python can."""

from chatops import tool


@tool(read_only=True)
async def count_characters(text: str) -> int:
    """Count the characters in a text.

    Args:
        text: The exact text to count.
    """
    return len(text)
