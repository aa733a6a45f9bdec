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
# Files that wait for a run to take them.
inputs = _of_a_space(
    "run_inputs",
    _key("digest", sa.Text),
    _required("at", sa.Double),
    _required("size", sa.Integer),
    _required("data", sa.LargeBinary),
    wide=True,
)
# `turn` counts the changes to `work`. Until `held_until`, the `session` that started the run may do
# nothing else. `size` is what its space has been charged.
runs = _of_a_space(
    "runs",
    _key("id", sa.Text),
    _required("pack", sa.Text),
    _required("version", sa.Text),
    _required("digest", sa.Text),
    _required("request", sa.Text),
    _required("session", sa.Text),
    _required("started_at", sa.Double),
    _required("updated_at", sa.Double),
    _required("held_until", sa.Double),
    _required("turn", sa.Integer),
    _required("size", sa.Integer),
    _required("summary", sa.JSON),
    _required("work", sa.JSON),
    _required("frozen", sa.JSON),
    sa.Index("runs_by_session", "space", "session", "held_until"),
    wide=True,
)
reviewers = _of_a_space(
    "run_reviewers",
    _key("run", sa.Text),
    _key("member", sa.Text),
    sa.Index("run_reviewers_by_member", "member", "run"),
)
