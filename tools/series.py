"""Power series, by SymPy. Some formulas take it forever, so this file runs itself as a process that can be killed."""

import asyncio
import pickle
import sys
from contextlib import suppress
from typing import Annotated, Any

from chatops import ChatopsError, Interpreter, run_program, tool

SECONDS = 20
MEMORY = 1 << 30

Formula = Annotated[Any, Interpreter("Expression")]


@tool(read_only=True)
async def power_series(
    expression: Formula,
    variable: Formula,
    point: Formula,
    order: Annotated[int, Interpreter("Integer", minimum=0, maximum=50)],
) -> str:
    """Expand a mathematical expression as a power (Taylor) series.

    Args:
        expression: The formula to expand.
        variable: The variable to expand in, such as x.
        point: The point to expand around, such as 0.
        order: The highest power to keep.
    """
    if not variable.is_Symbol:
        raise ChatopsError("The variable must be a single name, such as x.")
    task = pickle.dumps((expression, variable, point, order)).hex()
    try:
        async with asyncio.timeout(SECONDS):
            series = await run_program([sys.executable, "-P", __file__], input=task, env=["PYTHONPATH", "HOME"])
    except TimeoutError:
        raise ChatopsError(f"The series was not found within {SECONDS} s.") from None
    except ChatopsError:
        raise ChatopsError("SymPy found no power series of that expression at that point.") from None
    return f"The series is {series.strip()}."


def _expand(task: str) -> str:
    with suppress(ImportError, ValueError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS + 1, SECONDS + 1))  # Holds even if the bot is killed.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    expression, variable, point, order = pickle.loads(bytes.fromhex(task))
    return str(expression.doit().series(variable, point.doit(), order + 1)).replace("**", "^")


if __name__ == "__main__":
    print(_expand(input()))
