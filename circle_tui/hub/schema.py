"""The tables, and the pieces that statements over them share. `migrations/` creates them.

Statements are built once, at import: building one costs more than running it.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

REVISION = "0003"
VERSION_TABLE = "circle_hub_version"
STILL_TRUE = 2**62


class Digest(sa.TypeDecorator[str]):
    """A SHA-256 in hex, kept as bytes: half the size, and one sort order in every database."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else bytes.fromhex(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else value.hex()


metadata = sa.MetaData()


def _key(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, primary_key=True)


def _required(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False)


def _of_a_space(name: str, *parts: sa.schema.SchemaItem, wide: bool = False) -> sa.Table:
    """Narrow rows live in their key's own tree, which saves SQLite a second one."""
    return sa.Table(name, metadata, _key("space", sa.Integer), *parts, sqlite_with_rowid=wide)


# `generation` counts the commits that changed the snapshot, and `transfers` the sessions and
# uploads. A space is `purging` while the files may still hold traces of its erased rows.
# Only a space that is no one's own has a `name`. A `quota` replaces the Hub's usual capacity.
spaces = sa.Table(
    "spaces",
    metadata,
    _key("id", sa.Integer),
    _required("epoch", sa.Text),
    _required("mode", sa.Text),
    _required("generation", sa.BigInteger),
    sa.Column("snapshot", Digest),
    sa.Column("last_synced_at", sa.Text),
    _required("used_bytes", sa.BigInteger),
    _required("never_synced", sa.Boolean),
    _required("transfers", sa.BigInteger),
    _required("purging", sa.Boolean),
    sa.Column("name", sa.Text, unique=True),
    sa.Column("quota", sa.BigInteger),
)
accounts = sa.Table(
    "accounts",
    metadata,
    _key("id", sa.Integer),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("space", sa.Integer, sa.ForeignKey("spaces.id"), nullable=False),
    _required("uid", sa.Text),  # never used again, as an id or a name may be
    sa.Column("password", sa.Text),
    sa.Column("role", sa.Text, nullable=False, server_default="member"),
    sa.Column("disabled", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false()),
)
# An admin's token is a grant with no `client`, and has nothing in the columns after it.
grants = sa.Table(
    "grants",
    metadata,
    _key("id", sa.Text),
    sa.Column("account", sa.Integer, sa.ForeignKey("accounts.id"), nullable=False, index=True),
    _required("created_at", sa.Text),
    sa.Column("client", sa.Text),
    sa.Column("label", sa.Text),
    sa.Column("redirect_uri", sa.Text),
    sa.Column("challenge", sa.Text),
    sa.Column("current", Digest),
    sa.Column("previous", Digest),
)
tokens = sa.Table(
    "tokens",
    metadata,
    _key("digest", Digest),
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
attempts = sa.Table(
    "attempts",
    metadata,
    _key("id", sa.Text),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False, index=True),
    _required("at", sa.Double),
)
# How many requests a space has had in its latest minute, as far as the processes have reported.
traffic = sa.Table(
    "traffic",
    metadata,
    sa.Column("id", sa.Integer, sa.ForeignKey("spaces.id"), primary_key=True),
    _required("minute", sa.BigInteger),
    _required("requests", sa.BigInteger),
)
audit = sa.Table(
    "audit",
    metadata,
    _key("id", sa.Integer),
    _required("at", sa.Text),
    sa.Column("account", sa.Text),
    _required("action", sa.Text),
    _required("subject", sa.Text),
)

clients = _of_a_space(
    "clients",
    _key("epoch", sa.Text),
    _key("id", sa.Text),
    _required("name", sa.Text),
    _required("last_seen_at", sa.Text),
)
sessions = _of_a_space(
    "sessions",
    _key("id", sa.Text),
    _required("epoch", sa.Text),
    _required("device", sa.Text),
    _required("generation", sa.BigInteger),
    _required("snapshot", Digest),
    _required("expires_at", sa.Double),
    _required("released", sa.Boolean),
    sa.Index("sessions_by_expiry", "space", "released", "expires_at"),
)
# `generation` is set for a commit, and says which findings its Result lists.
operations = _of_a_space(
    "operations",
    _key("epoch", sa.Text),
    _key("id", sa.Text),
    _required("request", Digest),
    _required("route", sa.Text),
    _required("reply", sa.Text),
    sa.Column("generation", sa.BigInteger),
    wide=True,
)
# A purge that waits for the owner. `impact` is the check that it was asked under.
confirmations = _of_a_space(
    "confirmations",
    _key("request", Digest),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    _required("impact", Digest),
    _required("expires_at", sa.Double),
    _required("confirmed", sa.Boolean),
)

# `size` is the canonical length. Only revisions have `at` and `device`.
objects = _of_a_space(
    "objects",
    _key("id", Digest),
    _required("kind", sa.Text),
    _required("size", sa.Integer),
    sa.Column("at", sa.Text),
    sa.Column("device", sa.Text),
    _required("data", sa.LargeBinary),
    wide=True,
)
# What a session uploaded or was told is here. An object is kept while it is held or committed.
holds = _of_a_space("holds", _key("session", sa.Text), _key("id", Digest))
# Each snapshot descends from the last, so its closure is all rows up to its generation.
closure = _of_a_space(
    "closure",
    _key("id", Digest),
    _required("generation", sa.BigInteger),
    _required("depth", sa.BigInteger),
)
commits = _of_a_space("commits", _key("snapshot", Digest))

# The rest is derived from the objects, so that a commit need read only what it changes.

# `content` is an entry's digest; `enabled` marks memory that counts against the limits.
heads = _of_a_space(
    "heads",
    _key("item_id", sa.Text),
    _key("id", Digest),
    _required("kind", sa.Text),
    sa.Column("folder", sa.Text),
    sa.Column("content", Digest),
    _required("enabled", sa.Boolean),
    sa.Index("heads_by_place", "space", "folder", "content"),
)
sa.Index(
    "heads_enabled",
    heads.c.space,
    heads.c.enabled,
    heads.c.folder,
    sqlite_where=heads.c.enabled == sa.true(),
    postgresql_where=heads.c.enabled == sa.true(),
)
# `parents` lists what each live head names as its parent; null stands for the root.
folders = _of_a_space(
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
# Which current entry heads have a ground in which revision.
citations = _of_a_space("citations", _key("cited", Digest), _key("entry", Digest))
# A conflict or a verdict, true from generation `since` up to but not including `until`.
findings = _of_a_space(
    "findings",
    _key("topic", sa.Text),
    _key("subject", sa.Text),
    _key("until", sa.BigInteger),
    _required("since", sa.BigInteger),
    _required("value", sa.JSON),
    sa.Index("findings_by_end", "space", "topic", "until", "subject"),
)


def upsert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_do_nothing` or `on_conflict_do_update`."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def ours(table: sa.FromClause) -> sa.ColumnElement[bool]:
    """Rows of the space that runs the statement."""
    return table.c.space == sa.bindparam("owner")


def among(column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """Rows with one of the keys given to `Space.lookup` or `Space.apply`."""
    return column.in_(sa.bindparam("keys", expanding=True))


def same(column: sa.ColumnElement[Any], name: str) -> sa.ColumnElement[bool]:
    return column == sa.bindparam(name)
