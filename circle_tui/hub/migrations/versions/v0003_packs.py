"""Published packs, their assignments, and runs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _key(name: str, type: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, type, primary_key=True, autoincrement=False)


def _required(type: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "pack_versions",
        _key("space", sa.Integer),
        _key("pack"),
        _key("version"),
        *_required(sa.Text, "digest"),
        *_required(sa.Boolean, "live"),
        *_required(sa.Text, "holder", "holder_name"),
        *_required(sa.Integer, "size"),
        sa.Column("manifest", sa.JSON),
    )
    op.create_index("pack_versions_by_digest", "pack_versions", ["space", "digest"])
    op.create_table(
        "pack_parts",
        _key("space", sa.Integer),
        _key("digest"),
        _key("n", sa.Integer),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_table("pack_assignments", _key("member"), _key("pack"))
    _runs()


def _runs() -> None:
    op.create_table(
        "run_inputs",
        _key("space", sa.Integer),
        _key("digest"),
        *_required(sa.Double, "at"),
        *_required(sa.Integer, "size"),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_table(
        "runs",
        _key("space", sa.Integer),
        _key("id"),
        *_required(sa.Text, "pack", "version", "digest", "request", "session"),
        *_required(sa.Double, "started_at", "updated_at", "held_until"),
        *_required(sa.Integer, "turn", "size"),
        *_required(sa.JSON, "summary", "work", "frozen"),
    )
    op.create_index("runs_by_session", "runs", ["space", "session", "held_until"])
    op.create_table(
        "run_reviewers",
        _key("space", sa.Integer),
        _key("run"),
        _key("member"),
        sqlite_with_rowid=False,
    )
    op.create_index("run_reviewers_by_member", "run_reviewers", ["member", "run"])
