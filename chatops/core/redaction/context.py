"""What the text before a value says about it: that it is a paging cursor, a count, or an argument of some command."""

import re
import string
from collections.abc import Callable

from ..text import word_set
from .matching import compiled

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


_PAGING = word_set("page nextpage next continuation continue pagination paging cursor cursors marker bookmark")
# These mean paging only alone or after "next": ARGOCD_SYNC_TOKEN is a secret.
_PERHAPS_PAGING = word_set(
    "sync delta skip skiptoken deltatoken start starting ending resume scroll search forward backward previous prev"
    " after before offset since idempotency"
)
_PAGES_WITH_A_LOGIN = word_set("status fb facebook")
_KINDS_OF_CURSOR = word_set("token key id link url uri href")
_LINK_OPENING = re.compile(r"""(?i)(?:link\\?["']?: ?\\?["']?|rel=[\\"' \w]{1,16}, ?)<\Z""")
_PAGING_OBJECT = re.compile(r""""(?:pagination|paging|next|cursor|continuation)": ?\{\s*"\Z""")
_NO_CREDENTIAL = (":", "Client", "client", "ClientRequest", "clientRequest", "Block", "block", "Lock", "Change")
"""Part of an ARN, or a token that an API hands out in order to get it back."""
_COUNTED = word_set(
    "test tests check checks case cases spec specs suite suites lint build qa ci num n total count pct percent rate"
    " first second third last single multi render compiler did should must all min max failed invalid bad wrong"
)
_ACCOUNTS = word_set("db database mysql pg postgres redis rabbitmq smtp mail ftp ssh ldap admin root user auth vnc")
_PUBLIC_KEYS = word_set(
    "partition sort range hash cache primary foreign unique composite row shard sharding index lookup group grouping"
    " dedup dedupe deduplication idempotency correlation object s bucket blob file state artifact restore lock"
    " public pub publishable site project issue label tag metric flag message event config translation host kms"
)


def _name_at_end(text: str) -> list[str]:
    """The words of the identifier that the text ends with, in lower case."""
    end = text[-64:]
    name = end[len(end.rstrip(_NAME_CHARACTERS)) :]
    return [word.lower() for word in _NAME_WORD.findall(name)]


def _last_word(text: str) -> str:
    return "".join(_name_at_end(text)[-1:])


def _is_paging(words: list[str]) -> bool:
    if not words or not _PAGES_WITH_A_LOGIN.isdisjoint(words):
        return False
    if words[-1] in _PAGING:
        return True
    return words[-1] in _PERHAPS_PAGING and (words[0] in _PAGING or _PERHAPS_PAGING.issuperset(words))


def _ends_with_cursor_name(text: str) -> bool:
    """As in `"endCursor": "`, `page[after]=` or `--starting-token `."""
    end = text[-96:].replace("%5B", "[").replace("%5D", "]")
    name = end.rstrip(" \t\"'`*\\:=[]")
    words = _name_at_end(name)
    if words and words[-1] in _KINDS_OF_CURSOR:
        words.pop()
    if not _is_paging(words):
        return False
    is_plain_word = end[len(name) :].isspace() and name.rpartition(" ")[2].isalpha()
    return not is_plain_word or words == ["cursor"]


def _is_in_paging_link(before: str) -> bool:
    """Whether a query parameter begins here, in the URL of a `Link` header or of a field such as "next"."""
    if not before.endswith(("?", "&")):
        return False
    opening = before[: max(map(before.rfind, " \n\"'<")) + 1]
    return bool(_LINK_OPENING.search(opening[-32:])) or _ends_with_cursor_name(opening)


def is_no_cursor_token(before: str) -> bool:
    """Before the word "token"."""
    if before.endswith('"') and _PAGING_OBJECT.search(before[-48:]):
        return False
    if before.endswith(("page ", "Page ", "ontinuation ", "agination ")):
        return before.lower().endswith("status page ")
    return not (before.endswith(_NO_CREDENTIAL) or _is_paging(_name_at_end(before)) or _is_in_paging_link(before))


def is_no_cursor(before: str) -> bool:
    """Before a value."""
    if before.endswith(("token=", "Token=")):
        return is_no_cursor_token(before[: -len("token=")])
    return not _ends_with_cursor_name(before)


def is_not_within_cursor(before: str) -> bool:
    """A cursor may hold a vendor's prefix by chance. One that opens with it is a token."""
    opening = before.rstrip(_NAME_CHARACTERS)
    return opening == before or is_no_cursor(opening)


def names_a_count(before: str) -> bool:
    return _last_word(before) in _COUNTED


def names_an_account(before: str) -> bool:
    return _last_word(before) in _ACCOUNTS


def names_no_public_key(before: str) -> bool:
    words = _name_at_end(before)
    return _PUBLIC_KEYS.isdisjoint(words[-1:]) and not _is_paging(words)


def is_option_with_value(before: str) -> bool:
    """Before "-password", as in `--db-password`. For Postgres's programs, and in `--no-password`, it is a switch."""
    option = before[-64:].rpartition(" ")[2].rpartition("\n")[2].lstrip("`\t")
    if option and not option.startswith("-"):
        return False
    return not option.endswith(("-no", "-ask", "-prompt", "-skip")) and not in_command(r"psql|pg_[a-z]+")(before)


def ends_with(pattern: str, within: int = 64) -> Callable[[str], bool]:
    return lambda before: bool(compiled(rf"(?:{pattern})\Z").search(before[-within:]))


def in_command(programs: str) -> Callable[[str], bool]:
    """Whether one of the programs, a pattern, is called earlier on the line. A backslash continues a line."""

    def is_called(before: str) -> bool:
        line = before.replace("\\\r\n", " ").replace("\\\n", " ").rpartition("\n")[2]
        return bool(compiled(rf"(?:{programs})(?:\.exe)? ").search(line + " "))

    return is_called
