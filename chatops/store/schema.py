"""The tables. A change here needs a migration, and its revision as REVISION."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

REVISION = "0002"
metadata = MetaData()
_Json = JSON(none_as_null=True)
_UNDELIVERED = text("outbox IS NOT NULL")
_QUOTING = text("quote IS NOT NULL")

turns = Table(
    "turns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("received", Double, nullable=False),
    Column("ended", Double),
    Column("direct", Boolean, nullable=False),
    Column("private", Boolean, nullable=False),
    Column("command", Boolean, nullable=False),
    Column("from_bot", Boolean, nullable=False),
    Column("address", _Json),
    Column("moved", _Json),
    Column("attachments", _Json),
    Column("attached", _Json),
    Column("slots", _Json),
    Column("progress", _Json),
    Column("posted", _Json),
    Column("expires", Double),
    Column("crashes", Integer, nullable=False),
    Column("detached", Boolean, nullable=False),
    Column("stopped", Boolean, nullable=False),
    Column("version", Integer, nullable=False, server_default="0", onupdate=text("version + 1")),
    Column("claimed", Boolean, nullable=False, server_default=false()),
    Column("forwards", Boolean, nullable=False, server_default=false()),
    Column("posting", Boolean, nullable=False, server_default=false()),
    Column("has_files", Boolean, nullable=False, server_default=false()),
    Column("withheld", Text),
    Column("withdrawal", Text),
    Column("outbox", _Json),
    Column("recovered_reply", _Json),
    Column("erased", Boolean, nullable=False, server_default=false()),
    Column("result", Text),
    Column("usage", _Json),
    Column("notices", _Json),
    Column("prompt_refs", _Json),
    Column("edited", Double),
    Column("quote", _Json),
    UniqueConstraint("channel", "message", name="turns_once"),
    Index("turns_in_thread", "channel", "thread", "at"),
    Index("turns_in_channel", "channel", "at"),
    Index("turns_by_user", "user", "id"),
    Index("turns_by_end", "ended", "channel", "thread"),
    Index("turns_undelivered", "id", sqlite_where=_UNDELIVERED, postgresql_where=_UNDELIVERED),
    Index("turns_quoting", "channel", sqlite_where=_QUOTING, postgresql_where=_QUOTING),
    sqlite_autoincrement=True,
)

files = Table(
    "files",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("start", Integer, nullable=False),  # Each row is a part of a file, from this byte on.
    Column("content", LargeBinary, nullable=False),
    Index("files_of_turn", "turn"),
    sqlite_autoincrement=True,
)

handles = Table(
    "handles",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("thread", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("turn", Integer, nullable=False),
    Index("handles_of_turn", "turn"),
)

results = Table(
    "results",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("key", Text, nullable=False),  # A call's key, an attached file's handle, or ATTACHED_IMAGES.
    Column("is_image", Boolean, nullable=False),
    Column("start", Integer, nullable=False),  # Each row is a part of a text or an image, from this character on.
    Column("content", Text, nullable=False),
    Index("results_of_turn", "turn", "key"),
    sqlite_autoincrement=True,
)

summaries = Table(
    "summaries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("turn", Integer, nullable=False),  # The one that had it written.
    Column("text", Text, nullable=False),
    Column("sources", _Json, nullable=False),
    Column("last_source", Integer, nullable=False),
    Column("begins", Double, nullable=False),
    Column("first_ended", Double, nullable=False),  # It expires with that source.
    Index("summaries_of_thread", "channel", "thread", "turn"),
    sqlite_autoincrement=True,
)

posts = Table(
    "posts",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("message", Text, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("turn", Integer),  # The one whose reply it is part of. None for a card or an alert.
    Index("posts_by_time", "at"),
)

channels = Table(
    "channels",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("confirmed", Boolean, nullable=False),  # Its platform has said that it is no group DM.
)

feedback = Table(
    "feedback",
    metadata,
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("user", Text, primary_key=True),
    Column("thumb", Text, nullable=False),
    Column("comment", Text, nullable=False),
    Column("at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("key", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("turn", Integer),
    Column("user", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("arguments", _Json),
    Column("approver", Text),
    Column("presses", _Json),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("seconds", Double),
    Index("audit_by_time", "at"),
)

usage = Table(
    "usage",
    metadata,
    Column("day", Text, primary_key=True),
    Column("user", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("requests", Integer, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("cache_write_tokens", BigInteger, nullable=False, server_default="0"),
)

triggers = Table(
    "triggers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text),
    Column("held_until", Double, nullable=False),
    Column("recent", _Json),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("hook", Text, nullable=False),
    Column("key", Text),
    Column("name", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("resolved", Boolean, nullable=False),
    Column("seen", Double, nullable=False),
    Column("thread", Text),
    Column("place", _Json),
    Column("severity", Text, nullable=False, server_default=""),
    Column("expression", Text, nullable=False, server_default=""),
    Column("fields", _Json),
    Column("links", _Json),
    Column("subject", Text),
    Column("identity", _Json),
    Column("wording", Text, nullable=False, server_default=""),
    Column("received", Double, nullable=False, server_default="0"),
    Column("ended", Double, nullable=False, server_default="0"),
    Column("notes", _Json),
    Column("has_news", Boolean, nullable=False, server_default=false()),
    Column("from_bot", Boolean, nullable=False, server_default=false()),
    Column("post", Text),
    UniqueConstraint("hook", "key", name="alerts_once"),
    Index("alerts_in_thread", "hook", "thread"),
    Index("alerts_by_subject", "hook", "subject"),
    sqlite_autoincrement=True,
)

firings = Table(
    "firings",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("message", Text, primary_key=True),  # That of the triage's turn.
    Column("alert", Text, primary_key=True),  # A hash of its name.
    Index("firings_of_alert", "channel", "alert"),
)

schedule_runs = Table(
    "schedule_runs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("due", Double, primary_key=True),
)

adapter_values = Table(
    "adapter_values",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

notes = Table(
    "notes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),  # The one that made it.
    Column("text", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("date", Text, nullable=False),  # In its author's time zone.
    Column("channel", Text, nullable=False),
    Column("workspace", Text, nullable=False),  # Empty if it serves only its channel.
    Index("notes_of_turn", "turn"),
    Index("notes_of_user", "user"),
    sqlite_autoincrement=True,
)
