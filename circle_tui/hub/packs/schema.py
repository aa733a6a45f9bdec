"""The tables of packs and runs. `space` is a personal space, purged with it, or `TEAM_SPACE`."""

import sqlalchemy as sa

from circle_tui.hub.schema import _key, _of_a_space, _required, metadata

# A withdrawn version keeps its row, with no size, so that its number never means other files.
versions = _of_a_space(
    "pack_versions",
    _key("pack", sa.Text),
    _key("version", sa.Text),
    _required("digest", sa.Text),
    _required("live", sa.Boolean),
    _required("holder", sa.Text),
    _required("holder_name", sa.Text),
    _required("size", sa.Integer),
    sa.Column("manifest", sa.JSON),
    sa.Index("pack_versions_by_digest", "space", "digest"),
    wide=True,
)
# A version's bundle, in pieces.
parts = _of_a_space(
    "pack_parts",
    _key("digest", sa.Text),
    _key("n", sa.Integer),
    _required("data", sa.LargeBinary),
    wide=True,
)
assignments = sa.Table("pack_assignments", metadata, _key("member", sa.Text), _key("pack", sa.Text))
