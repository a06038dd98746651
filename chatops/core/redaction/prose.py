"""Finds a password that is told in a sentence, and leaves talk about passwords alone."""

import re

from .matching import MARK, Span, compiled
from .values import could_be_a_plain_password, describes_a_password, is_placeholder, is_unlike_a_word

NEXT_WORDS = r"(?P<value>(?:['’]s?)?(?: [^\s]*+){0,11})"

_OWNER = r"(?: (?:for|of|on|to|in|at|für|de|du)(?: [^\s]{1,64}(?<![.,;!?:])){1,5}?)?"
_IS = r"(?:is|was|will be|remains|ist|lautet|est|es)(?: (?:now|still|just|currently|actually|probably))?"
_BECAME = r"(?:(?:is|was|has been|got) )?(?:now )?(?:set|changed|reset|rotated|updated) to"
_SETTING_VERB = r"(?i)\b(?:(?:re)?set|chang|updat|rotat)[a-z]*(?: [^\s.]+){0,4} \Z"
_VALUE = (
    r"""(?:\\?(?P<quote>["'`“‘]|\*\*)(?P<quoted>[^\n]{1,128}?)\\?(?:(?P=quote)|[”’])(?![\w\[])"""
    r"""|(?P<bare>[^\s"'`\\]+))"""
)
_CLAUSE_END = r"""[.,;!)]|\s*\Z|["\\]| (?:and|but|for|on|if|so|now|until|since|btw|-|\()"""


def find_told_password(match: re.Match[str]) -> Span | None:
    """Is given the words after "password"."""
    text = match.string
    start = match.start()
    verbs = f"{_BECAME}|{_IS}"
    if compiled(_SETTING_VERB).search(text, max(0, start - 64), text.rfind(" ", max(0, start - 64), start) + 1):
        verbs += "|to"
    if told := compiled(rf"(?:{_OWNER} (?:{verbs})|['’]s(?= \S*\d)):? {_VALUE}").match(text, start, match.end()):
        return _password_in(told, match.end(), may_be_plain=True)
    shown = compiled(rf"(?:{_OWNER}:| -+>?| of)? {_VALUE}").match(text, start, match.end())
    is_part_of_a_name = "-" in text[max(0, start - 64) : start].rpartition(" ")[2]
    if shown and not is_part_of_a_name:
        return _password_in(shown, match.end(), may_be_plain=False)
    return None


def _password_in(told: re.Match[str], end: int, may_be_plain: bool) -> Span | None:
    group = "quoted" if told["quote"] else "bare"
    value = told[group] if told["quote"] else told[group].rstrip(".,;:)?")
    if MARK in told[group] or "](" in value or is_placeholder(value):
        return None
    start = told.start(group)
    if is_unlike_a_word(value) and (may_be_plain or " " not in value):
        return start, start + len(value)
    if told["quote"] and (may_be_plain or told["quote"] == "'"):
        is_password = told["quote"] != "**" and len(value) >= 3 and not describes_a_password(value.lower())
    else:
        word = value.rstrip("!")
        ends_clause = compiled(_CLAUSE_END).match(told.string, start + len(word), end)
        is_password = may_be_plain and bool(ends_clause) and could_be_a_plain_password(word)
    return (start, start + len(value)) if is_password else None
