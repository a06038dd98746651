"""Rewrites an alert's PromQL so that its graph also shows the values on the good side of the threshold."""

import re

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|[(){}]|[<>=!]=|[<>]|\bor\b""")
"""Strings, brackets, comparisons and `or`."""
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def with_baseline(expression: str) -> str | None:
    """What it compares, for the series that have passed the threshold in the last hour. None if that is unclear."""
    measures: list[tuple[int, str]] = []  # each after its depth in brackets
    open_brackets: list[int] = []
    for token in _TOKEN.finditer(expression):
        if token[0] in ("(", "{"):
            open_brackets.append(token.start())
        elif token[0] in (")", "}"):
            del open_brackets[-1:]
        elif not any(expression[:start].strip("( ") for start in open_brackets):  # in no call and no selector
            if token[0] == "or" and measures:  # any of its conditions may have fired
                return None
            if token[0] in _COMPARISONS:
                start = open_brackets[-1] + 1 if open_brackets else 0
                measures.append((len(open_brackets), expression[start : token.start()].strip()))
    if not measures:
        return None
    _, outermost = min(measures, key=lambda measure: measure[0])
    return f"({outermost}) and last_over_time(({expression})[1h:15s] @ end())"
