"""Accounts and their personal spaces."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _key(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, primary_key=True)


def _required(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False)


def _of_a_space(name: str, *columns: sa.Column[Any], wide: bool = False) -> None:
    op.create_table(name, _key("space", sa.Integer), *columns, sqlite_with_rowid=wide)


def upgrade() -> None:
    _accounts()
    _oversight()
    _exchange()
    _objects()
    _derived()


def _accounts() -> None:
    op.create_table(
        "spaces",
        _key("id", sa.Integer),
        _required("epoch", sa.Text),
        _required("mode", sa.Text),
        _required("generation", sa.BigInteger),
        sa.Column("snapshot", sa.LargeBinary),
        sa.Column("last_synced_at", sa.Text),
        _required("used_bytes", sa.BigInteger),
        _required("never_synced", sa.Boolean),
        _required("transfers", sa.BigInteger),
        _required("purging", sa.Boolean),
        sa.Column("name", sa.Text, unique=True),
        sa.Column("quota", sa.BigInteger),
    )
    op.create_table(
        "accounts",
        _key("id", sa.Integer),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("space", sa.Integer, sa.ForeignKey("spaces.id"), nullable=False),
        _required("uid", sa.Text),
        sa.Column("password", sa.Text),
        sa.Column("role", sa.Text, nullable=False, server_default="member"),
        sa.Column("disabled", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "grants",
        _key("id", sa.Text),
        sa.Column("account", sa.Integer, sa.ForeignKey("accounts.id"), nullable=False, index=True),
        _required("created_at", sa.Text),
        sa.Column("client", sa.Text),
        sa.Column("label", sa.Text),
        sa.Column("redirect_uri", sa.Text),
        sa.Column("challenge", sa.Text),
        sa.Column("current", sa.LargeBinary),
        sa.Column("previous", sa.LargeBinary),
    )
    op.create_table(
        "tokens",
        _key("digest", sa.LargeBinary),
        sa.Column(
            "grant_id",
            sa.Text,
            sa.ForeignKey("grants.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        _required("kind", sa.Text),
        sa.Column("expires_at", sa.Double),
    )
    op.create_table(
        "attempts",
        _key("id", sa.Text),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("address", sa.Text, nullable=False, index=True),
        _required("at", sa.Double),
    )


def _oversight() -> None:
    op.create_table(
        "traffic",
        sa.Column("id", sa.Integer, sa.ForeignKey("spaces.id"), primary_key=True),
        _required("minute", sa.BigInteger),
        _required("requests", sa.BigInteger),
    )
    op.create_table(
        "audit",
        _key("id", sa.Integer),
        _required("at", sa.Text),
        sa.Column("account", sa.Text),
        _required("action", sa.Text),
        _required("subject", sa.Text),
    )
    refusal = "'the audit record is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit"
                f" BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit"
            " EXECUTE FUNCTION audit_refuse()"
        )


def _exchange() -> None:
    _of_a_space(
        "clients",
        _key("epoch", sa.Text),
        _key("id", sa.Text),
        _required("name", sa.Text),
        _required("last_seen_at", sa.Text),
    )
    _of_a_space(
        "sessions",
        _key("id", sa.Text),
        _required("epoch", sa.Text),
        _required("device", sa.Text),
        _required("generation", sa.BigInteger),
        _required("snapshot", sa.LargeBinary),
        _required("expires_at", sa.Double),
        _required("released", sa.Boolean),
    )
    op.create_index("sessions_by_expiry", "sessions", ["space", "released", "expires_at"])
    _of_a_space(
        "operations",
        _key("epoch", sa.Text),
        _key("id", sa.Text),
        _required("request", sa.LargeBinary),
        _required("route", sa.Text),
        _required("reply", sa.Text),
        sa.Column("generation", sa.BigInteger),
        wide=True,
    )
    _of_a_space(
        "confirmations",
        _key("request", sa.LargeBinary),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        _required("impact", sa.LargeBinary),
        _required("expires_at", sa.Double),
        _required("confirmed", sa.Boolean),
    )


def _objects() -> None:
    _of_a_space(
        "objects",
        _key("id", sa.LargeBinary),
        _required("kind", sa.Text),
        _required("size", sa.Integer),
        sa.Column("at", sa.Text),
        sa.Column("device", sa.Text),
        _required("data", sa.LargeBinary),
        wide=True,
    )
    _of_a_space("holds", _key("session", sa.Text), _key("id", sa.LargeBinary))
    _of_a_space(
        "closure",
        _key("id", sa.LargeBinary),
        _required("generation", sa.BigInteger),
        _required("depth", sa.BigInteger),
    )
    _of_a_space("commits", _key("snapshot", sa.LargeBinary))


def _derived() -> None:
    _of_a_space(
        "heads",
        _key("item_id", sa.Text),
        _key("id", sa.LargeBinary),
        _required("kind", sa.Text),
        sa.Column("folder", sa.Text),
        sa.Column("content", sa.LargeBinary),
        _required("enabled", sa.Boolean),
    )
    op.create_index("heads_by_place", "heads", ["space", "folder", "content"])
    enabled = sa.column("enabled") == sa.true()
    op.create_index(
        "heads_enabled",
        "heads",
        ["space", "enabled", "folder"],
        sqlite_where=enabled,
        postgresql_where=enabled,
    )
    _of_a_space(
        "folders",
        _key("item_id", sa.Text),
        sa.Column("parent", sa.Text),
        _required("name", sa.Text),
        _required("live", sa.Boolean),
        _required("forked", sa.Boolean),
        _required("parents", sa.JSON),
        _required("path", sa.Text),
        _required("troubled", sa.Boolean),
    )
    _of_a_space("citations", _key("cited", sa.LargeBinary), _key("entry", sa.LargeBinary))
    _of_a_space(
        "findings",
        _key("topic", sa.Text),
        _key("subject", sa.Text),
        _key("until", sa.BigInteger),
        _required("since", sa.BigInteger),
        _required("value", sa.JSON),
    )
    op.create_index("findings_by_end", "findings", ["space", "topic", "until", "subject"])
