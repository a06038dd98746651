"""A pause in one field, an outbox and files for each turn, what a model refused, and tokens written to a cache."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_JSON = sa.JSON(none_as_null=True)
_turns = sa.table(
    "turns",
    *(sa.column(name) for name in ("id", "state", "ended", "name", "user", "expires", "token_expires", "crashes")),
    *(sa.column(name, sa.Boolean()) for name in ("claimed", "posting")),
    *(sa.column(name, _JSON) for name in ("progress", "card", "outbox")),
)
_alerts = sa.table(
    "alerts",
    *(sa.column(name) for name in ("id", "labels", "link", "seen", "thread", "severity", "received", "ended", "post")),
    *(sa.column(name, sa.Boolean()) for name in ("resolved", "has_news")),
    *(sa.column(name, _JSON) for name in ("fields", "links", "identity", "notes")),
)


def upgrade() -> None:
    _upgrade_alerts()
    op.add_column("usage", sa.Column("cache_write_tokens", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "files",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("files_of_turn", "files", ["turn"])
    _create_result_tables()
    _create_summaries()
    _create_notes()
    _add_feedback()
    _create_channels()
    for column in (
        sa.Column("version", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("claimed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("forwards", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("posting", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("has_files", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("withheld", sa.Text()),
        sa.Column("withdrawal", sa.Text()),
        sa.Column("outbox", sa.JSON()),
        sa.Column("recovered_reply", sa.JSON()),
        sa.Column("quote", sa.JSON()),
    ):
        op.add_column("turns", column)
    undelivered = sa.text("outbox IS NOT NULL")
    op.create_index("turns_undelivered", "turns", ["id"], sqlite_where=undelivered, postgresql_where=undelivered)
    quoting = sa.text("quote IS NOT NULL")
    op.create_index("turns_quoting", "turns", ["channel"], sqlite_where=quoting, postgresql_where=quoting)
    op.execute("ALTER TABLE turns RENAME COLUMN attempts TO crashes")
    connection = op.get_bind()
    for row in connection.execute(sa.select(_turns).where(_turns.c.ended.is_(None))).all():
        connection.execute(_turns.update().where(_turns.c.id == row.id).values(_open_turn(row)))
    # Not Alembic's batch mode, which copies the whole table and would reset SQLite's counter of ids.
    for name in ("awaits", "card", "token_expires"):
        op.execute(f"ALTER TABLE turns DROP COLUMN {name}")


def _create_result_tables() -> None:
    op.create_table(
        "handles",
        sa.Column("channel", sa.Text(), primary_key=True),
        sa.Column("thread", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("turn", sa.Integer(), nullable=False),
    )
    op.create_index("handles_of_turn", "handles", ["turn"])
    op.create_table(
        "results",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("is_image", sa.Boolean(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("results_of_turn", "results", ["turn", "key"])


def _upgrade_alerts() -> None:
    for column in (
        sa.Column("severity", sa.Text(), nullable=False, server_default=""),
        sa.Column("expression", sa.Text(), nullable=False, server_default=""),
        sa.Column("fields", sa.JSON()),
        sa.Column("links", sa.JSON()),
        sa.Column("subject", sa.Text()),
        sa.Column("identity", sa.JSON()),
        sa.Column("wording", sa.Text(), nullable=False, server_default=""),
        sa.Column("received", sa.Double(), nullable=False, server_default="0"),
        sa.Column("ended", sa.Double(), nullable=False, server_default="0"),
        sa.Column("notes", sa.JSON()),
        sa.Column("has_news", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("from_bot", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("post", sa.Text()),
    ):
        op.add_column("alerts", column)
    connection = op.get_bind()
    for row in connection.execute(sa.select(_alerts)).all():
        connection.execute(_alerts.update().where(_alerts.c.id == row.id).values(_open_alert(row)))
    for name in ("labels", "link"):
        op.execute(f"ALTER TABLE alerts DROP COLUMN {name}")
    op.create_index("alerts_by_subject", "alerts", ["hook", "subject"])
    op.create_table(
        "firings",
        sa.Column("channel", sa.Text(), primary_key=True),
        sa.Column("message", sa.Text(), primary_key=True),
        sa.Column("alert", sa.Text(), primary_key=True),
    )
    op.create_index("firings_of_alert", "firings", ["channel", "alert"])


def _add_feedback() -> None:
    op.add_column("turns", sa.Column("erased", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("turns", sa.Column("result", sa.Text()))
    op.add_column("turns", sa.Column("edited", sa.Double()))
    for name in ("usage", "notices", "prompt_refs"):
        op.add_column("turns", sa.Column(name, sa.JSON()))
    op.execute("UPDATE turns SET erased = true WHERE state = 'closed'")
    op.create_index("turns_by_user", "turns", ["user", "id"])
    op.add_column("posts", sa.Column("turn", sa.Integer()))
    op.create_table(
        "feedback",
        sa.Column("turn", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("user", sa.Text(), primary_key=True),
        sa.Column("thumb", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )


def _create_channels() -> None:
    op.create_table(
        "channels",
        sa.Column("channel", sa.Text(), primary_key=True),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
    )
    op.execute("INSERT INTO channels (channel, confirmed) SELECT DISTINCT channel, false FROM turns WHERE NOT direct")


def _create_summaries() -> None:
    op.create_table(
        "summaries",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("sources", sa.JSON(), nullable=False),
        sa.Column("last_source", sa.Integer(), nullable=False),
        sa.Column("begins", sa.Double(), nullable=False),
        sa.Column("first_ended", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("summaries_of_thread", "summaries", ["channel", "thread", "turn"])


def _create_notes() -> None:
    """The adapters' values had that name. They are copied, since a renamed table's key would keep it."""
    op.create_table(
        "adapter_values", sa.Column("name", sa.Text(), primary_key=True), sa.Column("value", sa.Text(), nullable=False)
    )
    op.execute("INSERT INTO adapter_values (name, value) SELECT name, value FROM notes")
    op.drop_table("notes")
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("turn", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("text", "user", "name")),
        sa.Column("at", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("date", "channel", "workspace")),
        sqlite_autoincrement=True,
    )
    op.create_index("notes_of_turn", "notes", ["turn"])
    op.create_index("notes_of_user", "notes", ["user"])


def _open_alert(row: sa.Row[Any]) -> dict[str, Any]:
    fields = dict(re.findall(r"([^\s=]+)=(.*?)(?:, (?=[^\s=]+=)|$)", row.labels))
    return {
        "severity": fields.pop("severity", ""),
        "fields": fields,
        "links": {"Source": row.link} if re.fullmatch(r"https?://\S+", row.link) else {},
        "identity": {},
        "notes": [],
        "received": row.seen,
        "ended": row.seen if row.resolved else 0,
        "has_news": row.resolved,
        "post": row.thread,
    }


def _open_turn(row: sa.Row[Any]) -> dict[str, Any]:
    progress, card, outbox = row.progress, row.card, None
    if row.state == "paused":
        progress["pause"] |= {"expires_at": row.expires} | ({"message": card["message"]} if card else {})
    elif progress:
        progress.pop("pause", None)  # the next run works it out again
        calls = {call["key"]: call for round_ in progress["rounds"] for call in round_["calls"]}
        if card and card["call"] in calls:  # it was decided, and may still show its buttons
            call = calls[card["call"]]
            decided = {"id": card["id"], "message": card["message"], "footer": card.get("footer", "")}
            decided |= {"asker": row.name or row.user, "tool": call["name"], "arguments": call["arguments"]}
            outbox = {"decided_cards": [decided]}
    return {
        "progress": progress,
        "outbox": outbox,
        "claimed": row.state == "running",
        "posting": row.state == "running",
        "crashes": 0,
        "expires": min(filter(None, [row.expires if row.state == "paused" else None, row.token_expires]), default=None),
    }
