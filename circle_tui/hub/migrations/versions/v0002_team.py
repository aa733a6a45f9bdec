"""The team: what is shared, opened, disputed and sent to inboxes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _key(name: str, type: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, type, primary_key=True)


def _required(type: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, nullable=False) for name in names]


def _of_a_space(name: str, *columns: sa.Column[Any]) -> None:
    space = sa.Column("space", sa.Integer, primary_key=True, autoincrement=False)
    op.create_table(name, space, *columns, sqlite_with_rowid=False)


def _index(table: str, *columns: str) -> None:
    for column in columns:
        op.create_index(f"ix_{table}_{column}", table, [column])


def upgrade() -> None:
    _personal()
    _knowledge()
    _upkeep()


def _personal() -> None:
    _of_a_space("opened", _key("folder"), _key("reader"))
    op.create_index("opened_by_reader", "opened", ["reader"])
    _of_a_space("indexed_spaces")
    _of_a_space(
        "terms",
        _key("term"),
        _key("subject"),
        sa.Column("folder", sa.Text),
        *_required(sa.Integer, "weight"),
    )
    op.create_index("terms_by_subject", "terms", ["space", "subject"])


def _knowledge() -> None:
    op.create_table(
        "team_entries",
        _key("id"),
        *_required(sa.Integer, "version", "size"),
        *_required(sa.Text, "status", "holder", "holder_name", "path", "scope", "confidence"),
        *_required(sa.LargeBinary, "digest", "origin"),
        *_required(sa.Double, "shared_at", "updated_at"),
        sa.Column("advice_at", sa.Double),
        *_required(sa.JSON, "content", "grounds"),
    )
    _index("team_entries", "digest", "advice_at")
    op.create_index("team_entries_by_holder", "team_entries", ["holder", "size"])
    op.create_index("team_entries_by_place", "team_entries", ["path", "id", "status"])
    op.create_table(
        "team_sources",
        _key("id"),
        *_required(sa.Text, "holder"),
        *_required(sa.Integer, "size"),
        *_required(sa.JSON, "media_type"),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_index("team_sources_by_holder", "team_sources", ["holder", "size"])
    op.create_table("team_citations", _key("cited"), _key("entry"))
    _index("team_citations", "entry")
    op.create_table(
        "team_memories",
        _key("document"),
        _key("version"),
        *_required(sa.Boolean, "current"),
        *_required(sa.Text, "holder", "holder_name", "path"),
        *_required(sa.Double, "updated_at"),
        *_required(sa.Integer, "size"),
        *_required(sa.JSON, "title", "markdown"),
    )
    _index("team_memories", "current")


def _upkeep() -> None:
    op.create_table(
        "team_disputes",
        _key("id"),
        *_required(sa.Text, "state", "opener", "opener_name", "reason"),
        *_required(sa.Double, "at"),
        sa.Column("note", sa.Text),
        *_required(sa.JSON, "entries"),
    )
    op.create_index("team_disputes_by_state", "team_disputes", ["state", "at", "id"])
    op.create_table("team_disputed", _key("entry"), _key("dispute"))
    op.create_table(
        "team_messages",
        _key("recipient"),
        _key("id"),
        *_required(sa.Double, "at"),
        *_required(sa.JSON, "message"),
    )
    op.create_table(
        "team_replies",
        _key("caller"),
        _key("key", sa.LargeBinary),
        *_required(sa.LargeBinary, "request"),
        *_required(sa.JSON, "reply"),
    )
    op.create_table("team_sweeps", _key("day"))
