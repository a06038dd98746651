"""Only lines with a cue are read, and only at their cues. So each wording that signs.py knows needs one."""

from re import _parser  # no public library lists a text for every alternative of a pattern

import pytest

from chatops.core.views import signs
from chatops.core.views.cues import lines_with_cues
from chatops.core.views.signs import Sign, sign_of

CHARACTER_OF = {
    "CATEGORY_DIGIT": "7",
    "CATEGORY_SPACE": " ",
    "CATEGORY_NOT_SPACE": "z",
    "CATEGORY_WORD": "z",
    "CATEGORY_NOT_WORD": " ",
}
PATTERNS = [(signs.REPORT, None), *((report.pattern, report.sign) for report in signs.REPORTS_BEFORE_CUES)]


def examples(sequence):
    """Texts that between them take each alternative of a parsed pattern."""
    choices = [examples_of_item(str(kind), value) for kind, value in sequence]
    usual = [texts[0] for texts in choices]
    varied = ["".join([*usual[:at], text, *usual[at + 1 :]]) for at, texts in enumerate(choices) for text in texts]
    return list(dict.fromkeys(varied)) or [""]


def examples_of_item(kind, value):
    match kind:
        case "LITERAL":
            return [chr(value)]
        case "RANGE":
            return [chr(value[0])]
        case "CATEGORY":
            return [CHARACTER_OF[str(value)]]
        case "ANY":
            return ["z"]
        case "IN":
            return [text for item in value for text in examples([item])]
        case "BRANCH":
            return [text for branch in value[1] for text in examples(branch)]
        case "SUBPATTERN" | "ASSERT":
            return examples(value[-1])
        case "MAX_REPEAT" | "POSSESSIVE_REPEAT":
            least, _, repeated = value
            return [text * times for times in (least, max(least, 1)) for text in examples(repeated)]
        case "AT" | "ASSERT_NOT":
            return [""]
    raise NotImplementedError(kind)


def sign_by_cues(line):
    return max((sign_of(line, cues) for _, cues in lines_with_cues([line])), default=Sign.NONE)


@pytest.mark.parametrize(("pattern", "sign"), PATTERNS, ids=range(len(PATTERNS)))
def test_every_wording_of_a_report_is_found_by_a_cue(pattern, sign):
    lines = [f"{opening}{text}" for text in examples(_parser.parse(pattern.pattern)) for opening in ("", "so 7 ")]
    reports = {line: sign or Sign[found.lastgroup] for line in lines if (found := pattern.search(line))}
    assert reports
    assert [line for line, expected in reports.items() if sign_by_cues(line) < expected] == []


@pytest.mark.parametrize(("level", "sign"), signs.SIGN_OF_LEVEL.items())
def test_every_log_level_of_trouble_is_found_by_a_cue(level, sign):
    assert sign_by_cues(f'{{"level":"{level}"}}') >= sign
    if len(level) > 2:
        assert sign_by_cues(f'{{"severity": "{level}"}}') >= sign
        assert sign_by_cues(f"at=noon lvl={level} msg=hello") >= sign
