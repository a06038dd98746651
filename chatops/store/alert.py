"""An alert, or any other payload of a hook, as it is stored, and the news that may follow it."""

from dataclasses import dataclass, field
from typing import Any

from ..core.conversation import Place


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: int = 0
    key: str | None
    """The same for each repeat. None once the alert is over, or has been followed by a new firing."""
    subject: str | None = None
    """What its `News` will name, or "" if none can follow. None for Alertmanager's form, which goes by the key."""
    identity: dict[str, str] = field(default_factory=dict)
    """What tells it from other alerts on that subject, such as the host."""
    wording: str = ""
    """A digest of another bot's post, which its reminders share. Empty if the post calls itself a reminder."""

    # What it says.
    name: str
    severity: str = ""
    summary: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    """Its labels, or the values of other JSON."""
    links: dict[str, str] = field(default_factory=dict)
    """URLs by their label."""
    expression: str = ""
    """The PromQL of its rule, until its graph is queued."""
    details: str = ""
    """For the model, until it is posted. Without any, there is no triage."""

    # How far it has come.
    started: float = 0
    """By the sender's clock. 0 if it does not say."""
    received: float = 0
    resolved: bool = False
    ended: float = 0
    notes: list[str] = field(default_factory=list)
    """What its thread has yet to hear, beside its resolution."""

    # Where it is shown.
    from_bot: bool = False
    """Another bot has posted it, and tells of its end too."""
    post: str | None = None
    """The id of the message that shows it. Alerts that share a triage share this."""
    thread: str | None = None
    """None while it waits to be posted or triaged."""
    place: dict[str, Any] | None = None

    @property
    def began(self) -> float:
        return self.started or self.received

    @property
    def is_other_json(self) -> bool:
        return self.subject is not None

    @property
    def is_firing(self) -> bool:
        return not self.resolved and bool(self.key or self.subject)


@dataclass(frozen=True, kw_only=True)
class News:
    """A recovery, an acknowledgement or another update. It is about all firing alerts that it matches."""

    subject: str
    is_named: bool = True
    """If not, it shares its subject with all that has no title and no id."""
    identity: dict[str, str] = field(default_factory=dict)
    at: float
    resolves: bool
    note: str = ""
    otherwise: Alert | None = None
    """What to post if it matches none."""

    def matches(self, identity: dict[str, str]) -> bool:
        """With a name, no field may differ. Without one, either must also have all the fields of the other."""
        if self.is_named:
            return all(identity.get(name, value) == value for name, value in self.identity.items())
        fewer, more = sorted([self.identity, identity], key=len)
        return fewer.items() <= more.items() if fewer else not more


def stored_form(place: Place) -> dict[str, Any]:
    return {"channel": place.channel, "thread": place.thread, "direct": place.direct, "address": place.address}
