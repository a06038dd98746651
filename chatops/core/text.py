"""Cuts text. Given a `limit`, a result has at most that many characters, and shows where it was cut."""

MAX_KEPT_LENGTH = 25_000_000
"""Of a tool's result or an attached file. A longer one loses its middle."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def truncate(text: str, limit: int) -> str:
    """The beginning of the text."""
    if len(text) <= limit:
        return text
    return f"{text[: limit - 1]}…" if limit > 0 else ""


def excerpt(text: str, limit: int) -> str:
    """The beginning of the text, on one line and in whole words. A first word that does not fit is cut."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    whole_words = line[:limit].rsplit(" ", 1)[0]
    return truncate(f"{whole_words}…", limit)


def shorten(text: str, limit: int, head_share: float = 0.5) -> str:
    """The head and the tail of the text, and between them how much was cut."""
    if len(text) <= limit:
        return text
    longest_mark = _mark_for(text, 0, len(text))
    room = max(limit - len(longest_mark), 0)
    head_end = _head_end(text, int(room * head_share))
    tail_start = _tail_start(text, int(room * (1 - head_share)))
    shortened = text[:head_end] + _mark_for(text, head_end, tail_start) + text[tail_start:]
    return shortened[:limit]  # a tiny limit has no room even for the mark


def fair_share(lengths: list[int], room: int) -> int:
    """The most that one text may take, when what the short ones leave goes to the long ones."""
    texts_left = len(lengths)
    for length in sorted(lengths):
        if length * texts_left > room:
            return room // texts_left
        room -= length
        texts_left -= 1
    return max(lengths, default=0)


def well_formed(text: str) -> str:
    """Without the lone surrogates and NULs that JSON encoders and Postgres refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def cut_mark(amount: str) -> str:
    """What stands in for the middle of a text. `amount` is such as "20 bytes"."""
    return f"\n[… {amount} cut …]\n"


def _head_end(text: str, length: int) -> int:
    """At the end of a line, if that gives up at most a quarter of the head."""
    line_end = text.rfind("\n", length * 3 // 4, length)
    return line_end if line_end > 0 else length


def _tail_start(text: str, length: int) -> int:
    """At the start of a line, if that gives up at most a quarter of the tail."""
    earliest = len(text) - length
    line_end = text.find("\n", earliest, len(text) - length * 3 // 4)
    return line_end + 1 if line_end >= 0 else earliest


def _mark_for(text: str, start: int, end: int) -> str:
    amount = f"{end - start} characters"
    whole_lines = text.count("\n", start, end) - 1
    if whole_lines > 1:
        amount += f" ({whole_lines} lines)"
    return cut_mark(amount)
