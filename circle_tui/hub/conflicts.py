"""Which items are flagged. Only those that a change can reach are judged again."""

from collections import defaultdict

import sqlalchemy as sa

from circle_tui.hub.findings import CONFLICTS, Findings
from circle_tui.hub.heads import Change
from circle_tui.hub.schema import among, folders, heads, ours, same
from circle_tui.hub.space import Json, Space, batches

_other = heads.alias()
_around = folders.alias()
_own = folders.alias()

_ITEMS = sa.select(heads.c.item_id).where(ours(heads))
_INSIDE = _ITEMS.where(among(heads.c.folder))
_WITH_CONTENT = _ITEMS.where(same(heads.c.folder, "folder"), among(heads.c.content))

# Asking for a column of `heads_by_place`, not for *, is what makes SQLite use that index.
_OTHERS = sa.exists(_other.c.item_id).where(ours(_other))
_IN_TROUBLED_FOLDER = sa.exists().where(
    ours(_around), _around.c.item_id == heads.c.folder, _around.c.troubled
)
# A deleted folder is in conflict only while something lives in it.
_IS_TROUBLED_FOLDER = sa.exists().where(
    ours(_own),
    _own.c.item_id == heads.c.item_id,
    _own.c.troubled,
    _own.c.live | _OTHERS.where(_other.c.folder == _own.c.item_id),
)
_HAS_TWIN = _OTHERS.where(
    _other.c.folder == heads.c.folder,
    _other.c.content == heads.c.content,
    _other.c.item_id != heads.c.item_id,
)
_JUDGE = sa.select(
    heads.c.item_id, heads.c.id, sa.or_(_IN_TROUBLED_FOLDER, _IS_TROUBLED_FOLDER, _HAS_TWIN)
).where(ours(heads), among(heads.c.item_id))


def update_conflicts(space: Space, change: Change, turned_folders: set[str]) -> list[str]:
    """Store the conflicts, and return the heads of items that gained or lost their flag."""
    items = {row.item_id for row in change.rows}
    items.update(change.entered, change.left, turned_folders)
    items.update(row.item_id for row in space.lookup(_INSIDE, turned_folders))
    for folder, contents in change.contents.items():
        items.update(row.item_id for row in space.lookup(_WITH_CONTENT, contents, folder=folder))

    conflicts = Findings(space, CONFLICTS)
    turned_heads = []
    for batch in batches(sorted(items)):
        before, now = conflicts.about(batch), _judge(space, batch)
        conflicts.withdraw(id for id in before if before[id] != now.get(id))
        conflicts.add({id: now[id] for id in now if now[id] != before.get(id)})
        for id in before.keys() ^ now.keys():
            turned_heads += (now.get(id) or before[id])["heads"]
    return turned_heads


def _judge(space: Space, items: list[str]) -> dict[str, Json]:
    heads_of, misplaced = defaultdict(list), set()
    for item_id, id, structural in space.lookup(_JUDGE, items):
        heads_of[item_id].append(id)
        if structural:
            misplaced.add(item_id)
    found: dict[str, Json] = {}
    for item_id, ids in heads_of.items():
        if len(ids) > 1:
            found[item_id] = {"item_id": item_id, "heads": sorted(ids)}
        elif item_id in misplaced:
            found[item_id] = {"item_id": item_id, "heads": ids, "structural": True}
    return found
