"""The team's tables. People are named by user id, with no foreign key: what they shared stays."""

import sqlalchemy as sa

from circle_tui.hub.schema import Digest, _key, _of_a_space, _required, metadata

EVERYONE = ""
# The team's rows in `terms`. No personal space has this id.
TEAM_SPACE = 0

# These three belong to a personal space, and are purged with it.
opened = _of_a_space(
    "opened",
    _key("folder", sa.Text),
    _key("reader", sa.Text),
    sa.Index("opened_by_reader", "reader"),
)
indexed = sa.Table(
    "indexed_spaces",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)
# `subject` is an item id, or a team entry's id.
terms = _of_a_space(
    "terms",
    _key("term", sa.Text),
    _key("subject", sa.Text),
    sa.Column("folder", sa.Text),
    _required("weight", sa.Integer),
    sa.Index("terms_by_subject", "space", "subject"),
)

# `origin` is the personal revision that was shared. `advice_at` is when the sweep next has
# something to say, and null once it has said all.
entries = sa.Table(
    "team_entries",
    metadata,
    _key("id", sa.Text),
    _required("version", sa.Integer),
    _required("status", sa.Text),
    _required("holder", sa.Text),
    _required("holder_name", sa.Text),
    _required("path", sa.Text),
    sa.Column("digest", Digest, nullable=False, index=True),
    _required("origin", Digest),
    _required("scope", sa.Text),
    _required("confidence", sa.Text),
    _required("shared_at", sa.Double),
    _required("updated_at", sa.Double),
    sa.Column("advice_at", sa.Double, index=True),
    _required("size", sa.Integer),
    _required("content", sa.JSON),
    _required("grounds", sa.JSON),
    sa.Index("team_entries_by_holder", "holder", "size"),
    sa.Index("team_entries_by_place", "path", "id", "status"),
)
# `id` is the hash of `data`, and `holder` the person who first attributed it.
sources = sa.Table(
    "team_sources",
    metadata,
    _key("id", sa.Text),
    _required("holder", sa.Text),
    _required("size", sa.Integer),
    _required("media_type", sa.JSON),
    _required("data", sa.LargeBinary),
    sa.Index("team_sources_by_holder", "holder", "size"),
)
# `cited` is a source or another entry.
citations = sa.Table(
    "team_citations",
    metadata,
    _key("cited", sa.Text),
    sa.Column("entry", sa.Text, primary_key=True, index=True),
)
# A row for each version. `size` is what it takes of the memory limit.
memories = sa.Table(
    "team_memories",
    metadata,
    _key("document", sa.Text),
    _key("version", sa.Text),
    sa.Column("current", sa.Boolean, nullable=False, index=True),
    _required("holder", sa.Text),
    _required("holder_name", sa.Text),
    _required("path", sa.Text),
    _required("updated_at", sa.Double),
    _required("size", sa.Integer),
    _required("title", sa.JSON),
    _required("markdown", sa.JSON),
)
disputes = sa.Table(
    "team_disputes",
    metadata,
    _key("id", sa.Text),
    _required("state", sa.Text),
    _required("opener", sa.Text),
    _required("opener_name", sa.Text),
    _required("at", sa.Double),
    _required("reason", sa.Text),
    sa.Column("note", sa.Text),
    _required("entries", sa.JSON),
    sa.Index("team_disputes_by_state", "state", "at", "id"),
)
# The entries of disputes that are open or unresolved.
disputed = sa.Table("team_disputed", metadata, _key("entry", sa.Text), _key("dispute", sa.Text))
messages = sa.Table(
    "team_messages",
    metadata,
    _key("recipient", sa.Text),
    _key("id", sa.Text),
    _required("at", sa.Double),
    _required("message", sa.JSON),
)
# What a call that bore a client key answered.
replies = sa.Table(
    "team_replies",
    metadata,
    _key("caller", sa.Text),
    _key("key", Digest),
    _required("request", Digest),
    _required("reply", sa.JSON),
)
sweeps = sa.Table("team_sweeps", metadata, _key("day", sa.Text))
