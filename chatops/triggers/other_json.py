"""Reads JSON of no known form as one alert, or by its `state` or `status` as news of an earlier one."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from ..store.alert import Alert, News
from . import values
from .states import state_of, without_state
from .values import one_line

# Keys are compared as `_plain_key` gives them.
_TITLE_KEYS = ("alertname", "alarmname", "rulename", "title", "name", "event")
_SEVERITY_KEYS = ("severity", "priority", "level", "urgency")
_SUMMARY_KEYS = ("summary", "message", "description", "text")
_STATE_KEYS = ("state", "status", "newstate", "newstatevalue", "currentstate", "alertstate", "alertstatus")
_ID_KEYS = ("dedupkey", "fingerprint", "alertid", "incidentid", "alias", "id")
_ENVELOPE = re.compile(r"^(?:alert|incident)\.")
_CHECK_KEY = re.compile(r"(?:alert|monitor|check|rule|job)(?:name|id)?")
_SUBJECT_KEY = re.compile(rf"{_CHECK_KEY.pattern}|(?:service|component|app|host|node)(?:name|id)?")
"""Such a field names a thing whatever its value looks like."""
_SENTENCE = re.compile(r"[^\W\d]+ [^\W\d]+")
_SUCCESS = ("success", "succeeded", "successful", "passed")
"""These end an earlier failure. Without one they tell of an event like any other, such as a deploy."""
_MOST_VALUES = 200
_DEEPEST = 6
_CHANGING_FIELD = re.compile(
    r"(?:^|[._-])(?:state|status|severity|priority|level|urgency|summary|message|msg|description|text|body|reason|"
    r"error|details?|output|note|event|action|type|by|uuid|nonce|version|commit|sha|time|date|"
    r"(?:event|request|run|trace)_?id)$",
    re.IGNORECASE,
)
_NAME_OF_A_THING = re.compile(r"[^\W\d][\w./:@-]{0,99}|\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?")
"""Such as a host, a queue or an address. Not a sentence, a reading or a time."""


def read_other_json(payload: Any, hook: str, now: float) -> list[Alert] | News:
    fields = dict(islice(_flattened(payload, "", _DEEPEST), _MOST_VALUES))
    word = _first(fields, _STATE_KEYS).lower()
    title = one_line(_first(fields, _TITLE_KEYS), values.LONGEST_NAME)
    own_id = _first(fields, _ID_KEYS)
    subject = values.digest(["id", own_id] if own_id else ["title", without_state(title)])
    identity = {name: value for name, value in fields.items() if _identifies(name, value)}

    shown = dict(fields)
    _take(shown, _TITLE_KEYS)
    severity = _take(shown, _SEVERITY_KEYS)
    summary = _take(shown, (*_SUMMARY_KEYS, ""))  # JSON that is one value has it under no name
    links = _links(shown)
    is_named = bool(title or own_id)
    if not is_named:
        message = summary or next(filter(_SENTENCE.search, shown.values()), "")
        identity |= _problem(identity, message, word)
    alert = Alert(
        key=values.digest(payload),
        subject=subject,
        identity=values.as_fields(identity),
        name=title or hook,
        severity=one_line(severity, values.LONGEST_SEVERITY),
        summary=one_line(summary, values.LONGEST_SUMMARY),
        fields=values.as_fields({name: value for name, value in shown.items() if value not in links.values()}),
        links=links,
        details=values.as_details(payload),
        started=now,
    )
    state = "resolved" if word in _SUCCESS else state_of(word)
    if state in (None, "firing"):
        return [alert]
    note = alert.summary if state == "resolved" else ": ".join(filter(None, [word.capitalize(), alert.summary]))
    otherwise = replace(alert, subject="", details=alert.details if word in _SUCCESS else "")
    return News(
        subject=subject,
        is_named=is_named,
        identity=alert.identity,
        at=now,
        resolves=state == "resolved",
        note=note,
        otherwise=otherwise,
    )


def _problem(identity: dict[str, str], message: str, state_word: str) -> dict[str, str]:
    """One host may have several problems. Without a title or a check's name, only the message tells them apart."""
    names_a_check = any(_CHECK_KEY.fullmatch(_plain_key(name)) for name in identity)
    is_about_the_whole_thing = bool(identity) and state_word in ("down", "up")
    return {} if names_a_check or is_about_the_whole_thing else {"summary": without_state(message)}


def _flattened(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    """Each value as text, under a path such as "disk.free"."""
    is_list_of_objects = isinstance(value, list) and any(isinstance(item, dict | list) for item in value)
    if depth and (isinstance(value, dict) or is_list_of_objects):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{path}.{name}" if path else str(name), depth - 1)
    elif isinstance(value, list):
        yield path, ", ".join(map(_as_text, value[:_MOST_VALUES]))
    elif value is not None:
        yield path, _as_text(value)


def _as_text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _first(fields: dict[str, str], names: tuple[str, ...]) -> str:
    key = _find(fields, names)
    return "" if key is None else fields[key]


def _take(fields: dict[str, str], names: tuple[str, ...]) -> str:
    """Removes the first of them that has a value, and returns that."""
    key = _find(fields, names)
    return "" if key is None else fields.pop(key)


def _find(fields: dict[str, str], names: tuple[str, ...]) -> str | None:
    """The key of the first of them that has a value: at the top, or else within an envelope."""
    matching = [key for name in names for key, value in fields.items() if value and _plain_key(key) == name]
    return min(matching, key=lambda key: "." in key, default=None)


def _plain_key(key: str) -> str:
    """Gives "incidentid" for "incidentId" and for "incident.incident_id"."""
    return _ENVELOPE.sub("", key.lower()).replace("_", "")


def _identifies(name: str, value: str) -> bool:
    """Whether the field says what the alert is about, so that its recovery will have the same value."""
    key = _plain_key(name)
    if key in _TITLE_KEYS or _CHANGING_FIELD.search(name) or state_of(value) or value in ("true", "false"):
        return False
    if _SUBJECT_KEY.fullmatch(key):
        return True
    return bool(_NAME_OF_A_THING.fullmatch(value)) and "://" not in value


def _links(fields: dict[str, str]) -> dict[str, str]:
    def named(pattern: str) -> list[str]:
        return [value for name, value in fields.items() if re.search(pattern, name, re.IGNORECASE)]

    return values.as_links(
        runbook=named("runbook|playbook"),
        dashboard=named("dashboard"),
        source=named(r"^(?:url|link|source|(?:source|html|generator|alert|rule)_?(?:url|link))$"),
    )
