"""Reads PagerDuty's v3 webhooks about incidents."""

from datetime import datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from ..store.alert import Alert, News
from . import values
from .values import one_line

_FIRING = ("incident.triggered", "incident.reopened")


class _Reference(BaseModel):
    summary: str | None = None


class _Data(BaseModel):
    """An incident, or a part of one such as a note."""

    incident: str = Field(validation_alias=AliasChoices(AliasPath("incident", "id"), "id"))
    number: int | None = None
    title: str = ""
    html_url: Any = None
    urgency: str | None = None
    priority: _Reference | None = None
    service: _Reference | None = None
    assignees: list[_Reference] | None = None
    text: str | None = Field(None, validation_alias=AliasChoices("content", "message"))


class _Event(BaseModel):
    event_type: str = Field(pattern=r"^incident\.")
    occurred_at: datetime | None = None
    agent: _Reference | None = None
    data: _Data


class _Webhook(BaseModel):
    event: _Event


def read_pagerduty(payload: Any, hook: str, now: float) -> list[Alert] | News:
    event = _Webhook.model_validate(payload).event
    data = event.data
    subject = values.digest(["pagerduty", data.incident])
    at = values.epoch_seconds(event.occurred_at) or now
    if event.event_type not in _FIRING:
        resolves = event.event_type == "incident.resolved"
        return News(subject=subject, at=at, resolves=resolves, note=_note(event, resolves))
    fields = {
        "incident": f"#{data.number}" if data.number else data.incident,
        "service": _name(data.service),
        "urgency": (data.urgency or "") if data.priority else "",
        "assigned to": _assignees(data),
    }
    alert = Alert(
        key=subject,
        subject=subject,
        name=one_line(data.title, values.LONGEST_NAME) or hook,
        severity=one_line(_name(data.priority) or data.urgency or "", values.LONGEST_SEVERITY),
        fields=values.as_fields(fields),
        links=values.as_links(source=[data.html_url]),
        details=values.as_details({"title": data.title, **fields, **payload["event"]["data"]}),
        started=at,
    )
    return [alert]


def _note(event: _Event, resolves: bool) -> str:
    """Such as "Acknowledged by Ann"."""
    agent = _name(event.agent)
    if resolves:
        return one_line(f"By {agent}", values.LONGEST_SUMMARY) if agent else ""
    note = event.event_type.removeprefix("incident.").replace("_", " ").replace(".", " ").capitalize()
    if agent:
        note += f" by {agent}"
    details = {
        "incident.reassigned": _assignees(event.data),
        "incident.escalated": _assignees(event.data),
        "incident.priority_updated": _name(event.data.priority),
    }
    if text := event.data.text or details.get(event.event_type):
        note += f": {text}"
    return one_line(note, values.LONGEST_SUMMARY)


def _name(reference: _Reference | None) -> str:
    return (reference.summary or "") if reference else ""


def _assignees(data: _Data) -> str:
    return ", ".join(_name(assignee) for assignee in data.assignees or ())
