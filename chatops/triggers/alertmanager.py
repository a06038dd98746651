"""Reads the form that Alertmanager and Grafana share."""

from datetime import datetime
from typing import Any, Literal
from urllib.parse import parse_qs

from pydantic import BaseModel, ConfigDict, Field

from ..store.alert import Alert
from . import values
from .values import one_line

_LONGEST_VALUE = 1500
_LONGEST_EXPRESSION = 4000
_Status = Literal["firing", "resolved"]


class _ReportedAlert(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    status: _Status | None = None
    labels: dict[str, str] = Field(min_length=1)
    annotations: dict[str, str] | None = None
    fingerprint: str | None = None
    starts_at: datetime | None = Field(None, alias="startsAt")
    ends_at: Any = Field(None, alias="endsAt")
    source: str | None = Field(None, alias="generatorURL")
    # Only Grafana sends these.
    dashboard: Any = Field(None, alias="dashboardURL")
    panel: Any = Field(None, alias="panelURL")
    readings: Any = Field(None, alias="values")


class _Notification(BaseModel):
    status: _Status = "firing"
    alerts: list[_ReportedAlert] = Field(min_length=1)


def read_alertmanager(payload: Any, hook: str, now: float) -> list[Alert]:
    notification = _Notification.model_validate(payload)
    return [_alert(reported, notification.status, hook, now) for reported in notification.alerts]


def _alert(reported: _ReportedAlert, status: _Status, hook: str, now: float) -> Alert:
    labels = reported.labels
    annotations = reported.annotations or {}
    summary = annotations.get("summary") or annotations.get("description") or annotations.get("message") or ""
    expression = _expression(reported.source or "")
    details = {
        "labels": {name: one_line(value, _LONGEST_VALUE) for name, value in labels.items()},
        "annotations": {name: one_line(value, _LONGEST_VALUE) for name, value in annotations.items()},
        "values": reported.readings,
        "since": reported.starts_at and reported.starts_at.isoformat(timespec="seconds"),
        "expression": expression,
    }
    started = values.epoch_seconds(reported.starts_at)
    is_resolved = (reported.status or status) == "resolved"
    ended = _end(reported) if started else 0  # the sender's end is comparable only with its own start
    return Alert(
        key=values.digest([reported.fingerprint, labels]),
        name=one_line(labels.get("alertname", ""), values.LONGEST_NAME) or hook,
        severity=one_line(labels.get("severity", ""), values.LONGEST_SEVERITY),
        summary=one_line(summary, values.LONGEST_SUMMARY),
        fields=values.as_fields({name: labels[name] for name in labels if name not in ("alertname", "severity")}),
        links=_links(reported),
        expression=expression,
        details=values.as_details({name: value for name, value in details.items() if value}),
        started=started,
        resolved=is_resolved,
        ended=(ended or now) if is_resolved else 0,
    )


def _end(reported: _ReportedAlert) -> float:
    """0 if it cannot be read, which is no reason to miss a resolution."""
    try:
        return values.epoch_seconds(datetime.fromisoformat(reported.ends_at))
    except (TypeError, ValueError):
        return 0


def _links(reported: _ReportedAlert) -> dict[str, str]:
    texts = [*(reported.annotations or {}).items(), *reported.labels.items()]

    def named(*words: str) -> list[str]:
        return [value.strip() for name, value in texts if any(word in name.lower() for word in words)]

    return values.as_links(
        runbook=named("runbook", "playbook"),
        dashboard=[*named("dashboard", "grafana"), reported.dashboard, reported.panel],
        source=[reported.source],
    )


def _expression(source: str) -> str:
    """Prometheus puts it in the address of its own page. Nothing else of that address is ever used."""
    expressions = parse_qs(source.partition("?")[2]).get("g0.expr", [""])
    expression = expressions[0].strip()
    is_whole_text = len(expression) <= _LONGEST_EXPRESSION and "".join(expression.split()).isprintable()
    return expression if is_whole_text else ""
