"""Numbers in digits or words."""

from .refusal import Refusal


def number(text: str) -> int | float:
    try:
        return float(text) if "." in text else int(text)
    except ValueError:
        raise Refusal(text, "is not a number") from None


def integer(text: str) -> int:
    if (value := number(text)) != int(value):
        raise Refusal(text, "is not a whole number")
    return int(value)
