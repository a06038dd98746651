"""Reads what another bot has posted, such as PagerDuty, Datadog or Alertmanager, as an alert or as news of one."""

import re
from dataclasses import replace

from ..core.conversation import Incoming
from ..core.text import truncate
from ..store.alert import Alert, News, stored_form
from . import values
from .states import STATE_WORD, State, split_title, state_of
from .values import one_line

_SENDERS_TITLE = re.compile(r"\W{0,6}(?:\[|(?:(?:re-)?triggered|warn|recovered|resolved):)", re.IGNORECASE)
"""A message's own text may come before the title of its attachment. Any other second line is the body."""
_LINK = re.compile(r"\[((?:[^\[\]\n]|\[[^\[\]\n]*\])*)\]\(\w+://\S+\)| ?\(?https?://\S+")
_BARE_ADDRESS = re.compile(r"(?<!\]\()https?://(?P<host>[\w.:-]+)[^\s?#]*")
"""Without its query, which tends to hold a time. It may be all that names what is down."""
_ORNAMENT = r"\W{0,12}(?::[\w+-]+:\W{0,6})?"
"""Markup, a bullet or an emoji."""
_STATE_FIELD = re.compile(
    rf"^{_ORNAMENT}(?:(?:current|new|incident|alert) )?(?:status|state)[*_]*(?::|$){_ORNAMENT}({STATE_WORD})\b",
    re.IGNORECASE | re.MULTILINE,
)
_DONE = "resolved|recovered|closed|acknowledged|reassigned|escalated|snoozed"
_DONE_BY = re.compile(rf"{_ORNAMENT}({_DONE})[*_]* by\b", re.IGNORECASE)
_SENTENCES = [
    re.compile(rf"\b({_DONE}) (?:(?:the |this )?(?:incident|alert)\b|#\d)", re.IGNORECASE),
    re.compile(rf"(?:\b(?:incident|alert)|#\d+)\W{{1,3}}(?:was |has been |is )?({_DONE})\b", re.IGNORECASE),
    re.compile(rf"(?:[\[(]|[-:|] )({_DONE})\W{{0,3}}$", re.IGNORECASE),
    re.compile(r"\b(?:is|was|has|has been) (?:now )?(resolved|recovered|acknowledged)\b", re.IGNORECASE),
    re.compile(r"(?<!not )(?<!be )\b(recovered)\W{0,3}$", re.IGNORECASE),
    re.compile(r"\b(?:is (?=UP:)|is back )((?i:up))(?: again)?\s*(?:[:.!]|$)"),  # not "latency is up"
]
"""Such as "Ann acknowledged #12", "Incident #12 resolved", "DiskFull (resolved)", and "Monitor is UP: shop"."""
_REMINDER = re.compile(r"\bre-(?:triggered|warn|no data)(?::|\]| on \{)", re.IGNORECASE)
"""As Datadog marks one."""
_INCIDENT = re.compile(r"/incidents/(\w+)")
_NUMBER = re.compile(r"^(?:incident )?#(\d+)\W*", re.IGNORECASE)
_SCOPE = re.compile(r" \(.*\)$| on [\w.-]+:\S+$")
"""Alertmanager's further labels, and Datadog's tags."""
_GREEN_SIGNS = re.compile(r"\W{0,6}(?::(?:white_check_mark|heavy_check_mark|large_green_circle):|[✅🟢])")


def read_bot_post(message: Incoming, hook: str) -> list[Alert] | News:
    """The message's text must be redacted."""
    text = truncate(message.text, values.LONGEST_DETAILS)
    lines = _lines(text)
    title_state, title, body = _heading(lines)
    state = title_state or _state_elsewhere(lines, message.colour) or "firing"
    identity = {}
    if incident := _INCIDENT.search(text):
        identity["incident"] = incident[1]
    if number := _NUMBER.match(title):
        identity["number"] = number[1]
    if scope := _SCOPE.search(title):
        identity["scope"] = scope[0]
    if address := _BARE_ADDRESS.search(text.partition("\n")[0]):
        identity["host"] = address["host"]
    name = one_line(_SCOPE.sub("", _NUMBER.sub("", title)), values.LONGEST_NAME) or hook
    subject = values.digest(["bot", message.user, identity.get("incident") or name])
    if state != "firing":
        return News(subject=subject, identity=values.as_fields(identity), at=message.at, resolves=state == "resolved")
    # The triage is for nobody in particular, so its place names no asker.
    without_asker = {key: value for key, value in message.place.address.items() if key != "user"}
    is_marked_as_reminder = any(map(_REMINDER.search, lines[:2]))
    wording = [values.without_readings("\n".join(lines)), *(found[0] for found in _BARE_ADDRESS.finditer(text))]
    alert = Alert(
        key=key_of_post(message.id),
        subject=subject,
        identity=values.as_fields(identity),
        wording="" if is_marked_as_reminder else values.digest(wording),
        name=name,
        summary=one_line(" ".join(body), values.LONGEST_SUMMARY),
        details=one_line(text, values.LONGEST_DETAILS),
        started=message.at,
        from_bot=True,
        post=message.id,
        place=stored_form(replace(message.place, address=without_asker)),
    )
    return [alert]


def says_resolved(edited: Incoming) -> bool:
    """An edit may add the news anywhere, and leave the title as it was."""
    lines = _lines(truncate(edited.text, values.LONGEST_DETAILS))
    title_state, _, _ = _heading(lines)
    return "resolved" in (title_state, _state_elsewhere(lines, edited.colour))


def key_of_post(message: str) -> str:
    return values.digest(["post", message])


def _lines(text: str) -> list[str]:
    """Those that say something, with each link's label in its place."""
    lines = (_LINK.sub(lambda link: link[1] or "", line).strip() for line in text.splitlines())
    return [line for line in lines if not all(word.startswith("@") for word in line.split())]


def _heading(lines: list[str]) -> tuple[State | None, str, list[str]]:
    """The state that stands before the title, the title, and the lines after it."""
    first, second, *_ = [*lines, "", ""]
    state, title = split_title(first)
    second_state, second_title = split_title(second)
    if state and (not title or title.startswith("by ")):  # the state has a line of its own
        return state, second_title, lines[2:]
    if not state and second_state and _SENDERS_TITLE.match(second):
        return second_state, second_title, lines[2:]
    return state, title, lines[1:]


def _state_elsewhere(lines: list[str], colour: str) -> State | None:
    """By a field such as "Status: Resolved", by a sentence such as "Resolved by Ann", or else by looking green."""
    text = "\n".join(lines)
    states = [state_of(word) for word in _STATE_FIELD.findall(text)]
    if states:
        return "firing" if "firing" in states else states[0]
    # A sentence counts only at the top. Further down, an alert's advice may speak of resolving it.
    found = [sentence.search(text.partition("\n")[0]) for sentence in _SENTENCES]
    found += map(_DONE_BY.match, lines)
    states = [state_of(each[1]) for each in found if each]
    if states:
        return "resolved" if "resolved" in states else "update"
    return "resolved" if _is_green(colour) or _GREEN_SIGNS.match(text) else None


def _is_green(colour: str) -> bool:
    if not re.fullmatch(r"[0-9a-fA-F]{6}", colour):
        return False
    red, green, blue = bytes.fromhex(colour)
    return green > 1.25 * max(red, blue)
