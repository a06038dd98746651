"""Tells by its wording whether a message under an alert asks for something, or only acknowledges the alert."""

import re

from .admission import command_in

_LONGEST_READ = 2000
_NOT_SAID = re.compile(r"```.*?```|`[^`\n]*`|^>[^\n]*|://\S*[^\s?]", re.DOTALL | re.MULTILINE)
"""Code, quotes and addresses."""
_QUESTION_MARK = re.compile("[?\u00bf\u037e\u055e\u061f\u1367\u2047-\u2049\u2753\u2754\uff1f]")
"""Those of Latin, Greek, Armenian, Arabic, Ethiopic and East Asian writing, and the emoji."""
_CLAUSE_END = re.compile(r"[.,;:!](?:\s|$)|\s[-\u2013\u2014]\s|\n")
_EMOJI = re.compile(r":[a-z_+-][\w+-]*:")
_FILLERS = re.compile(r"^(?:(?:ok|okay|yes|yep|yeah|and|so|now|then|also|just|hey|please|pls)\b\s*)+")

_LOOKING_VERBS = (
    "check|show|list|find|fetch|get|pull|graph|plot|search|query|compare|explain|describe|summari[sz]e|investigate"
)
_ACTING_VERBS = "restart|silence|scale|roll back|revert|run|mute"
_STATEMENT = r"(?:is|was|are|were|has|have|had|did|does|will|won't|\w+n't|looks?|seems?|shows?|says?|done|\w+ed)\b"
"""After a word such as "check", this makes it a noun: "check passed", "graph looks fine"."""
_REQUEST = re.compile(
    rf"(?:{_LOOKING_VERBS}) (?!{_STATEMENT})"
    rf"|(?:{_ACTING_VERBS}) (?:the|this|that|it|them|all)\b"
    r"|(?:tell|give|remind) (?:me|us)\b|let (?:me|us) know when\b|remember that\b|(?:look|dig) (?:at|into|for|up)\b"
    r"|(?:can|could|would|will) you\b|(?:what|why)\b(?! an?\b)|how (?:many|much|long|often|bad|do|did|is|are)\b"
    r"|(?:who|which|where|when) (?:is|are|was|were|did|does|owns)\b|(?:is|are|was|did|does|has) (?:it|this|there|the)\b"
)
_ACKNOWLEDGEMENT = re.compile(
    r"(?:ack|acked|acking|acknowledged|roger)\b"
    r"|(?:(?:i'?m|i am|we're|we are) )?(?:on (?:it|this)|looking|checking|investigating|taking|handling|working on)\b"
    r"|(?:i'll|i will|we'll|let me) (?:look|check|take|handle|investigate|have a look)\b"
    r"|(?:i've |i )?got (?:it|this)$|mine$|will do$"
)
_THANKS = re.compile(r"(?:thanks|thank you|thx|ty|cheers|great|nice|cool|perfect)(?: a lot| bot)?")


def is_request(text: str) -> bool:
    """A question mark counts in any language, and the wording in English."""
    if command_in(text):
        return True
    said = _NOT_SAID.sub("", text)
    return bool(_QUESTION_MARK.search(said)) or any(map(_REQUEST.match, _clauses(said)))


def is_acknowledgement(text: str) -> bool:
    """Such as "on it" or "thanks". A bare "ok" is none, since it may answer the bot's own question."""
    clauses = _clauses(text)
    only_thanks = bool(clauses) and all(map(_THANKS.fullmatch, clauses))
    return only_thanks or any(map(_ACKNOWLEDGEMENT.match, clauses))


def _clauses(text: str) -> list[str]:
    """In lower case, and without emoji, markup and leading words such as "ok" and "please"."""
    text = _EMOJI.sub(" ", text[:_LONGEST_READ].lower().replace("\u2019", "'"))
    words = (" ".join(re.findall(r"[\w']+", clause)) for clause in _CLAUSE_END.split(text))
    return list(filter(None, (_FILLERS.sub("", clause) for clause in words)))
