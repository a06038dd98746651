"""Tells a secret from a word, a number, a name or a stand-in, by the value alone."""

from ..text import word_set
from .matching import compiled

_PLACEHOLDER = r"""(?x)
      [$<{%*\[(/~&].* | \.\.?/.* | (https?://|arn:).*                  # a variable, a path or an address
    | (?i:x+|your.*|none|null|nil|true|false|yes|no|off|str|string|required|undefined|\W*)  # a stand-in or a type
    | [A-Za-z_.]+[(\[].* | [A-Za-z_]+(\.[A-Za-z_]+)+                   # code
    | [A-Z]+(_[A-Z]+)+ | (?i:\D*(password|token|secret|key))           # the name of a secret
    """
# Such as "$ecr3t!" or "%k9Lp2x", which open like a variable.
_OPENS_WITH_SYMBOL = r"[*&~][A-Za-z]*\d[\w!@#]*|%[A-Za-z_]*\d\w*|\$(?=.*[a-z])(?=.*\d)\w+[!@#%^*][\w!@#%^*]*"
_ORDINARY_WORDS = r"[A-Z]?[a-z]+([-_ /][A-Za-z][a-z]*)*|[A-Z]+|[^\x00-\x7f]+"
_RESOURCE_NAME = r"[a-z]+(\d[a-z]?)?([-._/:#]([a-z]++(\d\d?[a-z]?)?|\d{1,4}[a-z]?))+"  # "tenant-4711-eu-west-1a"
_NUMBER = r"\d{1,11}([.,/]\d+)?(%|m?s)?"
_TECHNICAL_TERM = (
    r"(?i)(sha|md|aes|rsa|utf|base|argon|pbkdf|scram|oauth|ntlm|tls|ipv|fido|k8s|v)[-\w.]*\d[a-z]{0,2}(-[a-z]+)?"
    r"|[a-z]+\d{1,3}(-[a-z]+ed)|\d+\+?(-\d+)?-?(char|digit|byte|bit|day|hour|min|month|year)[-a-z]*|1password"
    r"|\d{4}-\d\d-\d\d.*|[\w.+-]+@[\w-]+(\.[a-z]+)+|(?-i:[A-Z]{2,}-\d+)"
)
FUNCTION_WORDS = word_set(
    "a an the this that these those my your our their its his her and or but nor so if when while unless because as"
    " at by for from in into of on onto to with without via than then is are was were be been has have had do does"
    " can cannot could may might must should will would not no it you we they use uses pass add set give omit first"
    " also only again too here there now instead flag flags option options argument arguments parameter parameters"
    " switch value prompt takes needs works sets requires accepts expects reads shows lets both either like"
)
# What is said of a password, apart from words with the endings below.
_SAID_OF_PASSWORDS = word_set(
    "correct incorrect invalid unknown secure insecure strong stronger weaker simple simpler complex unique random"
    " hidden forgotten broken stolen written chosen public private absent present current different shorter longer"
    " enough unsafe unclear unset common default secret plaintext cleartext garbage rubbish nonsense gibberish"
    " obsolete legacy expiry better easier harder elsewhere somewhere nowhere everywhere inside outside within"
    " attached below above behind online offline overdue something nothing anything whatever itself theirs always"
    " already though anyway either myself unused blank empty wrong right reset ready stale valid short fresh there"
    " permanent persistent sufficient insufficient consistent inconsistent important irrelevant redundant constant"
    " problem culprit reason answer perfect strict static dynamic numeric alphanumeric overwritten"
    " lowercase uppercase unreadable compliant history toast trivial"
)
_WORD_ENDINGS = ("ed", "ing", "ly", "able", "ible", "ive", "al", "ary", "ory", "less", "ous", "ful", "tion", "ity")


def is_placeholder(value: str) -> bool:
    return _is(_PLACEHOLDER, value) and not _is(_OPENS_WITH_SYMBOL, value)


def is_ordinary(value: str) -> bool:
    return _is(_ORDINARY_WORDS, value)


def is_number(value: str) -> bool:
    return _is(_NUMBER, value)


def is_generated(value: str) -> bool:
    """Whether it looks random, unlike a word, a number or the name of a resource."""
    if len(value) < 8 or not value.isascii() or " " in value or is_number(value) or _is(_RESOURCE_NAME, value):
        return False
    has_mixed_case = value not in (value.lower(), value.upper())
    return _has(r"\d", value) or (has_mixed_case and len(value) >= 20)


def is_unlike_a_word(value: str) -> bool:
    """Whether it mixes letters with digits or symbols as passwords do, and is no term such as "SHA-256"."""
    if len(value) < 6 or not _has("[A-Za-z]", value) or _is(_TECHNICAL_TERM, value):
        return False
    return _has(r"[\d@#$%^&]|[!*+?]\w|[a-z][A-Z][a-z]*[A-Z]", value)


def could_be_a_plain_password(value: str) -> bool:
    """Whether it is digits, or words that are not usually said of a password, as "expired" or "out-of-date" are."""
    if value.isdecimal():
        return len(value) >= 4
    if len(value) < 6 or not _is(r"[A-Za-z][a-z]*([-_][A-Za-z][a-z]*)*", value):
        return False
    words = value.lower().split("-")
    if len(words) > 1:
        return len(words) > 2 and FUNCTION_WORDS.isdisjoint(words)
    return not describes_a_password(words[0])


def describes_a_password(word: str) -> bool:
    return word in _SAID_OF_PASSWORDS or word in FUNCTION_WORDS or (word.isalpha() and word.endswith(_WORD_ENDINGS))


def _is(pattern: str, value: str) -> bool:
    return bool(compiled(pattern).fullmatch(value))


def _has(pattern: str, value: str) -> bool:
    return bool(compiled(pattern).search(value))
