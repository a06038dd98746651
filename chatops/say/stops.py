"""Decides whether a full stop, or a mark like it, ends its sentence. The lists of words are English."""

import regex

from ..core.text import word_set

CLOSERS = r"""[\p{Pe}\p{Pf}"'*_]{0,4}"""
"""Brackets, quotes and emphasis."""

_NEVER_LAST = word_set(
    "Mr Mrs Ms Messrs Dr Prof Sra Srta Lic Mme MR MRS DR mr mrs dr prof e.g i.e E.g I.e cf viz vs Vs VS v"
)
_BEFORE_A_NAME = word_set(
    "Ing Rev Gov Sen Sens Rep Reps St ST st Mt mt Adm Brig Capt Cmdr Col Cpl Det Gen Lt Maj Sgt Supt"
)
_OTHER_ABBREVIATIONS = word_set(
    "al approx apt art assn assoc ave avg blvd bros ca ch chap co corp dept eq esp est etc excl ext fig figs govt"
    " inc incl jr ltd max min misc no nos nr n° para pp rd ref resp sec sect sr tel univ ver vol"
    " jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri"
)
_OFTEN_LAST = word_set("U.S U.S.A U.K E.U U.N a.m p.m A.M P.M Ph.D")
_NAMES_AFTER_THOSE = word_set(
    "Government Army Navy Air Senate Congress Supreme Department Treasury Federal State Embassy President Security"
    " East West Central Eastern Pacific Mountain Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
)
_NAMES_WITH_A_MARK = ("Yahoo!", "Jeopardy!", "Yum!")
_SENTENCE_OPENERS = word_set(
    "A After All Also An And Are As At Because Before Both But By Can Could Did Do Does Each Every For From He Her"
    " Here His How However I If In Is It Its Let More Most My Next No None Not Nothing Now On Once One Only Or"
    " Otherwise Our Please She Should Since So Some That The Their Then There These They This Those To Was We Were"
    " What When Where Which While Who Why With Would Yes You Your"
)

# Patterns that begin with (?r) match backwards, from the end of the text.
_WORD = r"-?\w[\w.°'’/-]{0,24}"
STOP = regex.compile(rf"(?r)(?P<word>{_WORD})?(?P<mark>\p{{Sentence_Terminal}}|…)(?P<closers>{CLOSERS})")
_ELLIPSIS = regex.compile(rf"(?r)(?:…|(?<!\. ?)\. ?\. ?\.){CLOSERS}")  # a fourth dot is a full stop
_UNIT = regex.compile(r"(?r)\d \p{Ll}\.")  # "2.3 s."
_SHORT_WORD = regex.compile(r"(?r)\b\w{1,4}")
_INITIALS = regex.compile(r"(?:\p{L}{1,2}\.)*\p{L}")  # "J", "U.S", "Ph.D" or "a.m"
_NAME_WITH_A_DIGIT = regex.compile(r"\p{L}[\w.-]*\d")  # "db-1" or "v2.1"
_FIRST_WORD = regex.compile(r"\p{L}\.|\p{L}*")
_NEVER_FIRST = regex.compile(r"[.—–\p{Pe}\p{Pf}]")


def ends_sentence(stop: regex.Match[str], after: str, is_all: bool) -> bool | None:
    """`after` follows the space behind the stop. None if it takes more of that to tell, unless it `is_all`."""
    if not stop["mark"].isascii() and stop["mark"] != "…":  # such as "।", which abbreviates nothing
        return True
    word = (stop["word"] or "") if stop["mark"] == "." else ""
    if word in _NEVER_LAST or _NEVER_FIRST.match(after) or stop.string.endswith(_NAMES_WITH_A_MARK):
        return False
    is_ellipsis = bool(_ELLIPSIS.match(stop.string))
    may_precede_a_name = word in _BEFORE_A_NAME or bool(_INITIALS.fullmatch(word) and not _UNIT.match(stop.string))
    after_emphasis = after.lstrip("*_")
    if not after_emphasis and not is_all:
        return None
    if not after_emphasis[:1].isupper():
        if is_ellipsis or may_precede_a_name or word.lower() in _OTHER_ABBREVIATIONS:
            return False
        # A sentence may begin with a figure, with code, or with a name in lower case: "It restarted. etcd is up."
        is_quoted = bool(stop["closers"].strip("*_"))
        return not (after[0].islower() and (is_quoted or _may_be_foreign_abbreviation(word)))
    if stop["closers"] or not (is_ellipsis or may_precede_a_name):
        return True
    next_word = _first_word(after_emphasis, is_all)
    if next_word is None:
        return None
    if is_ellipsis:
        return next_word != "I"
    if word in _OFTEN_LAST and not next_word.isupper():  # as "UTC" is
        return next_word not in _NAMES_AFTER_THOSE
    return next_word in _SENTENCE_OPENERS


def _first_word(text: str, is_all: bool) -> str | None:
    """None if it is not complete yet. An initial keeps its dot, since the "A." of "J. A. Smith" is no article."""
    word = _FIRST_WORD.match(text)
    assert word
    return word[0] if is_all or word.end() < len(text) else None


def _may_be_foreign_abbreviation(word: str) -> bool:
    """Or an ordinal number, as in "am 5. des Monats"."""
    return bool(_SHORT_WORD.match(word)) and not _NAME_WITH_A_DIGIT.fullmatch(word)
