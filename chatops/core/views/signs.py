"""Tells from one line of a log whether it reports trouble, in the ways that common tools and languages do.

A line is of bounded length, and has a cue (see cues.py). `REPORT` is tried at its start and at each cue. A pattern
that searches the whole line puts its look-behind after a literal, since `re` skips quickly to a leading literal.
"""

import re
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from .cues import SERVER_ERROR_CUES, offsets_of


class Sign(IntEnum):
    """The values are weights: how much it matters that such a line is shown."""

    NONE = 0
    WARNING = 30
    HINT = 48
    """It has the words of a failure, but not the form of a report."""
    ERROR = 85
    FAILED_TEST = 90
    VERDICT = 95
    """An exit code, or a summary of failures."""
    FATAL = 100


class _ReportBeforeCue(NamedTuple):
    """A report that begins some words before its cue, so the whole line is searched."""

    cues: set[str]
    pattern: re.Pattern[str]
    sign: Sign


def _any_of(*patterns: str) -> str:
    return "|".join(patterns)


def _word(words: str) -> str:
    """Not as a part of a name, a path or an option, such as error.go or --fail-fast."""
    return rf"(?<![\w/.\\-])(?:{words})(?![\w/\\-]|\.\w)"


_SOURCE = re.compile(
    r"^(?:#\d+ [\d.]+ |[\w.-]++ ++\| |\[[\w./:-]*[a-z][./:-][\w./:-]+\] |[\w@/.-]++:[\w:-]*[a-z]: (?=\s|\W))"
)
"""What Docker, Compose, kubectl and monorepo runners put before each line."""
_LEVEL_FIELD = re.compile(
    r"""(?i)\b(?:level|lvl|severity|levelname|loglevel|severity_?text)["']?\s?[:=]\s?["']?(\w+)"""
)
_LEVEL_WORD = re.compile(
    r"\b(?:"
    + _word("TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|WRN|ERROR|ERRO|ERR|SEVERE|FATAL|CRITICAL|CRIT|EMERG|PANIC")
    + r"|(?<=\[)(?:debug|info|notice|warn|warning|error|crit|emerg|fatal)(?=\])|^[IWEF](?=\d{4} ))"
)
_LEVEL_WITHIN = 80
_ROOM_FOR_LEVEL = 12
SIGN_OF_LEVEL = {
    **dict.fromkeys(("trace", "debug", "info", "information", "notice", "i", "10", "20", "30"), Sign.NONE),
    **dict.fromkeys(("warn", "warning", "wrn", "w", "40"), Sign.WARNING),
    **dict.fromkeys(("error", "erro", "err", "severe", "e", "50"), Sign.ERROR),
    **dict.fromkeys(("fatal", "critical", "crit", "emerg", "alert", "panic", "f", "60"), Sign.FATAL),
}

_OPENS_WITH_SUCCESS = re.compile(
    r"\W*(?:PASS|PASSED|SKIP|SKIPPED|XFAIL|XPASS|ok|OK|RUN|CONT|PAUSE|NAME)\b(?!.*\d+ failed)"
    r"|\s*+(?:\S++ ){0,3}\s*+[✓✔√○↓]"
    r"|\s*+(?:Compiling|Checking|Downloading|Downloaded|Collecting|Unpacking|Setting up) (?!.*(?:failed|error:))"
    r"|\[command\]"
)
_SUCCESS = re.compile(
    r"\.\.\. ?(?:ok|ignored|skipped|Passed|Skipped)\b"
    r"|PASSED(?<= PASSED)\b|SKIPPED(?<= SKIPPED)\b|X(?<= X)(?:FAIL|PASS)\b"
)
_DESPITE_SUCCESS = (
    re.compile(r"F(?<!\wF)(?:AIL|ATAL)|E(?<!\wE)RROR"),
    re.compile(r"[1-9]\d*+ (?:failed|errors?)\b"),
    re.compile(r"^\W*not ok"),
)
_NOTHING_WRONG = re.compile(
    r"(?i)\b(?:(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*|warnings?|problems?|vulnerabilit\w+)"
    r"""|(?:err|errors?|fail\w*|exception|warnings?)["']?\s?[:=]\s*(?:0\b(?!\.)|null|nil|none|false|""|<nil>|\[\])"""
    r"|exit(?:ed)?(?: with)?(?: exit)?[ _]?(?:code|status)\W{0,3}0\b"
    r"""|\w*timeout\w*["']?\s?[:=]\s?["']?\d+)"""
)

_FATAL = _any_of(
    r"(?i:^\W*fatal\b|\bfatal (?:error|exception)|\bsegmentation fault|\bsegfault|\bcore dumped|\bout of memory)",
    r"(?i:\boom[- ]?kill|\bno space left|(?<=\bkernel )panic|\bdeadlock detected|\bstack overflow|\bdata race\b)",
    r"\bpanic: |\bpanicked at|\bOutOfMemoryError|\bCrashLoopBackOff|\bSIG(?:SEGV|ABRT|BUS|ILL|KILL)\b|Sanitizer: ",
    r"^Killed\b|(?<=\d )Killed\b",
    _word("FATAL|PANIC|CRITICAL"),
)
_VERDICT = _any_of(
    r"(?i:\bexit(?:ed|ing)?(?: with)?(?: non-zero| error| exit)*[ _]?(?:code|status|value)\W{0,3}-?[1-9])",
    r"(?i:\bnon-zero (?:exit|code|status)|\bexited with [1-9]|\breturned (?:code|status)\W{0,3}[1-9])",
    r"(?i:\b(?:failures|errors|failed|fail)(?:[:=] *| +)[1-9]\d*(?:[,)]|\s*$))",
    r"(?i:\bexceeded the maximum execution time|(?<=\boperation was )cancell?ed|\bfailed to solve|\bcould not compile)",
    r"\*\*\* .*(?:Error \d|Stop\.)|(?<=\.{3})Failed$|(?<=test result: )FAILED|\bELIFECYCLE\b|What went wrong",
)
_FAILED_TEST = _any_of(
    _word("FAIL|FAILED|FAILURE|FAILURES|TIMEOUT"),
    r"^\s*(?:\S+ ){0,3}\s*[✕✗✘✖×●❌⨯] (?!Console$)",
    r"^\s*not ok\b|^\s*\d+\) (?:Failure|Error)\b|Failure/Error:|(?:(?<=\[ )|(?<=\[  ))FAIL",
    r"\bFailed \S+ \[\d|\*\*\*(?:Failed|Timeout)",
    r"^\s+\d+\) .* › |^rspec \./|^\W*(?i:fail(?:ures?|ed tests?)):",
)
_ERROR = _any_of(
    _word("ERROR|ERR!?|Error|Exception") + r"(?:[:\]!]|\s*$)|^\W*(?:ERROR|Error|error)\b(?![/.-]\w)",
    _word("error") + r"(?:\[\w+\]| [A-Z]+\d+| ?\(\w+\))?:|^::error\b",
    r"\b[A-Z]\w*(?:Error|Exception|Failure|Fault)(?: \[\w+\])?(?::(?!:)|\s*$)|\bERR_[A-Z_]{4}|\bCMake Error",
    r"Traceback \(most recent|\bCaused by:|\bException in thread|^E {2,}\S|^E: |\bError Trace:",
    r"(?i:\bassert(?:ion)?\b.{0,80}\bfail|\b(?:unhandled|uncaught) \w*\s?(?:exception|error|rejection))",
    r"^\s*[\w./\\-]+\.[a-z]\w{0,4}:\d+:(?:\d+: (?!warning|note|info)| [A-Z]{1,4}\d{3})",
    _word("ERROR|SEVERE"),
    r"\bundefined reference|(?<=: command )not found|^Would reformat|^Diff in |\bCONFLICT \(",
    r"\b(?:ImagePullBackOff|ErrImagePull|Evicted|Failed(?:Scheduling|Mount|Create\w*|Attach\w*)|NotReady)\b",
    r"\bprobe failed|\bBack-off \w+ing|\bWarning +Failed\b",
    r"""(?i:\bstatus(?:_?code)?["']?\s?[:=]\s?["']?5\d\d\b)""",
)
_HINT = _any_of(
    "(?i:"
    + _word(
        r"err|errors?|fail(?:s|ed|ing|ures?)?|exception|panic|abort(?:ed|ing)?|killed|crash(?:ed)?|timeout|timed out"
        r"|denied|refused|forbidden|unauthori[sz]ed|unable to|cannot|can't|could ?n[o']t|not found|no such|invalid"
        r"|no match\w*|missing|(?:un)?expected|undefined|unresolved|unhealthy|unavailable|unreachable|exceed(?:ed|s)"
        r"|mismatch(?:ed)?|conflicts?|deadlock|vulnerabilit\w+|reset by peer|broken pipe|expired|too many|rejected"
        r"|(?:does|did|do) ?n[o']t (?:match|exist|meet|pass)|not (?:equal|allowed|permitted|supported|formatted|met)"
        r"|not up.to.date|would be reformatted|cancell?ed"
    )
    + ")",
    r"\bE(?:CONN[A-Z]+|NOENT|ACCES|PERM|TIMEDOUT|ADDRINUSE|NOTFOUND|PIPE)\b|\b[A-Z]\w+(?:Error|Exception)\b(?!\.)",
    r"\s50[0234]\s|\s0/[1-9]\s+[A-Z]|^diff (?:--git|-u)|^\s*--> \S+:\d+:\d",
)
_WARNING = _any_of(_word(r"(?i:warn(?:ing)?)"), r"\b[A-Z]\w+Warning:")
REPORT = re.compile(
    f"(?P<FATAL>{_FATAL})|(?P<VERDICT>{_VERDICT})|(?P<FAILED_TEST>{_FAILED_TEST})"
    f"|(?P<ERROR>{_ERROR})|(?P<HINT>{_HINT})|(?P<WARNING>{_WARNING})"
)
"""The gravest sign is tried first, and its group has its name."""
_COUNT_OF_FAILURES = re.compile(
    r"[1-9](?<![\w.:/-].)[\d,]* (?:\w+ ){0,3}"
    r"(?i:(?:failed|failing|failures?|errors?|errored|problems?|offenses?)\b(?!:| to ))"
)
_FAILED_JOB = re.compile(
    r"(?i)\b(?:build|job|tests?|test run|compilation|command|task|step|check|hook) (?:has )?fail(?:ed|ure)\b"
)
REPORTS_BEFORE_CUES = (
    _ReportBeforeCue({"fail", "err", "problem", "offense"}, _COUNT_OF_FAILURES, Sign.VERDICT),
    _ReportBeforeCue({"fail"}, _FAILED_JOB, Sign.VERDICT),
    _ReportBeforeCue({"err"}, re.compile(r":(?<=\d:)\d+\s+error\s"), Sign.ERROR),
    _ReportBeforeCue(set(SERVER_ERROR_CUES), re.compile(r'HTTP/(?:1\.[01]|[23](?:\.0)?)"? 5\d\d\b'), Sign.ERROR),
)

_OPENS_WITH_DETAIL = re.compile(
    r"(?i:\W*+(?:expected|received|actual|got|want(?:ed)?|left|right|diff|reason|message|caused by|hook id)\b)"
    r"|\s*+(?:> |[-+] *\S|\d+\) \S)|_+ \S.* _+$|\s*+(?:[\w.@-]*+/)+[\w.-]+\.\w{1,5}$"
)
_PLACE_IN_CODE = re.compile(r"\.(?<=[\w)\]]\.)[A-Za-z]\w{0,5}+(?::\d|\(\d+,\d+\)|\", line \d| line \d|:line \d)")
_LIBRARY_PATHS = (
    *("node_modules", "node:internal", "site-packages", "dist-packages", "/lib/python", "/rustc/", ".cargo/registry"),
    *("/gems/", "/pkg/mod/", "/src/runtime/", "/src/testing/"),
)
_RUNTIME_FRAME = re.compile(r"at (?<!\wat )(?:java|jdk|sun|org\.(?:junit|gradle|springframework|apache)|System)\.")
_RUST_FRAME = re.compile(r"\s*+\d+: <?(?:core|std|alloc|__rust\w*)::")
_EXIT = re.compile(
    r"(?i)^##\[error\]|^ERROR: Job failed|^Exited with code|^Finished: FAILURE|^The command .* exited with [1-9]"
)


def sign_of(line: str, cues: Collection[str]) -> Sign:
    """`line` has no colour codes and no leading time."""
    if line.startswith("##[error]"):
        return Sign.VERDICT if _sign_of_words(line, cues) >= Sign.VERDICT else Sign.FAILED_TEST
    line = _without_source(line)
    level = _level(line)
    if level and level >= Sign.ERROR:
        return max(level, _sign_of_words(line, cues))
    sign = _sign_of_words(line, cues)
    if sign and (rest := _NOTHING_WRONG.sub("", line)) != line:
        sign = _sign_of_words(rest, cues)
    if level is None or sign >= Sign.FAILED_TEST:
        return sign
    return max(level, min(sign, Sign.HINT))  # its log level is below an error


def has_level(line: str) -> bool:
    return _level(line) is not None


def is_success(line: str) -> bool:
    """Such as a test that passed, whose name may well speak of errors."""
    own = _without_source(line)
    if not (_OPENS_WITH_SUCCESS.match(own) or _SUCCESS.search(own)):
        return False
    return not any(pattern.search(line) for pattern in _DESPITE_SUCCESS)


def is_detail(line: str) -> bool:
    """What explains an error nearby: a place in the code, or the values that differed."""
    own = _without_source(line)
    return bool(_PLACE_IN_CODE.search(own) or _OPENS_WITH_DETAIL.match(own))


def is_library_frame(line: str) -> bool:
    has_path = "/" in line or "\\" in line
    if has_path and any(path in line for path in _LIBRARY_PATHS):
        return True
    return bool(_RUNTIME_FRAME.search(line) or _RUST_FRAME.match(line))


def ends_failed_step(line: str) -> bool:
    """A CI runner's own report. What follows is only cleaning up."""
    return bool(_EXIT.match(line))


def _without_source(line: str) -> str:
    source = _SOURCE.match(line)
    return line[source.end() :] if source else line


def _level(line: str) -> Sign | None:
    """What the logger called it, if it has a level."""
    lowered = line.lower()
    may_have_field = "level" in lowered or "lvl" in lowered or "severity" in lowered
    if may_have_field and (field := _LEVEL_FIELD.search(line)):
        return SIGN_OF_LEVEL.get(field[1].lower())
    word = _LEVEL_WORD.search(line, 0, _LEVEL_WITHIN + _ROOM_FOR_LEVEL)
    return SIGN_OF_LEVEL[word[0].lower()] if word and word.start() < _LEVEL_WITHIN else None


def _sign_of_words(line: str, cues: Collection[str]) -> Sign:
    sign = Sign.NONE
    for offset in {0, *offsets_of(cues, line)}:
        if match := REPORT.match(line, offset):
            sign = max(sign, Sign[str(match.lastgroup)])
    for report in REPORTS_BEFORE_CUES:
        if report.sign > sign and not report.cues.isdisjoint(cues) and report.pattern.search(line):
            sign = report.sign
    return sign
