"""The rules of the folder tree. It is surveyed only when a folder changes."""

from collections.abc import Mapping

import sqlalchemy as sa

from circle_tui.format.folders import Folder, find_cycle, survey
from circle_tui.format.graph import ancestry, bottom_up
from circle_tui.format.inventory import Row
from circle_tui.format.kinds import MIB, Kind
from circle_tui.hub.heads import Change
from circle_tui.hub.reader import Reader
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import among, folders, ours
from circle_tui.hub.space import Space, batches

# Paths grow with the square of the nesting, so a small upload could otherwise ask for gigabytes.
MAX_TOTAL_PATH_LENGTH = 32 * MIB

_ALL = folders.select().where(ours(folders))
_IDS = sa.select(folders.c.item_id).where(ours(folders))
_ANY = _IDS.limit(1)
_KNOWN = _IDS.where(among(folders.c.item_id))
_DROP = folders.delete().where(ours(folders), among(folders.c.item_id))


def update_tree(space: Space, reader: Reader, change: Change) -> set[str]:
    """Check and store the tree, and return the folders that became or stopped being troubled."""
    turned = set()
    if rows := change.of_kind(Kind.FOLDER):
        turned = _resurvey(space, reader, rows)
    elif change.rows and not space.run(_ANY).first():
        raise Refused("SYNC_OBJECT_INVALID")  # items, but no root
    if change.entered != {row.item_id for row in space.lookup(_KNOWN, change.entered)}:
        raise Refused("SYNC_OBJECT_INVALID")
    return turned


def _resurvey(space: Space, reader: Reader, rows: list[Row]) -> set[str]:
    before = {row.item_id: row for row in space.run(_ALL)}
    tree = {id: Folder(row.parent, row.name, row.live, row.forked) for id, row in before.items()}
    parents = {id: row.parents for id, row in before.items()}
    for batch in batches(rows):
        reader.prefetch(head for row in batch for head in row.heads)
        for row in batch:
            live = [id for id in row.heads if reader.load(id).live]
            history = ancestry(live or row.heads, reader.load, reader.depth)
            last = next(revision for revision in history if revision.live)
            tree[row.item_id] = Folder(last.folder, last.name, bool(live), len(row.heads) > 1)
            parents[row.item_id] = [reader.load(id).folder for id in live]

    roots = sum(None in named for named in parents.values())
    if roots != 1 or find_cycle({id: filter(None, named) for id, named in parents.items()}):
        raise Refused("SYNC_OBJECT_INVALID")
    if _total_path_length(tree) > MAX_TOTAL_PATH_LENGTH:
        raise Refused("SYNC_BATCH_LIMIT")

    places = survey(tree)
    stale = {row.item_id for row in rows}
    stale.update(id for id, row in before.items() if (row.path, row.troubled) != places[id])
    space.apply(_DROP, stale & before.keys())
    space.insert(
        folders,
        (
            {"item_id": id, "parents": parents[id], **tree[id]._asdict(), **places[id]._asdict()}
            for id in stale
        ),
    )
    return {id for id, row in before.items() if row.troubled != places[id].troubled}


def _total_path_length(tree: Mapping[str, Folder]) -> int:
    def above(id: str) -> list[str]:
        parent = tree[id].parent
        return [parent] if parent is not None and parent in tree else []

    lengths: dict[str | None, int] = {}
    for id in bottom_up(tree, above):
        lengths[id] = lengths.get(tree[id].parent, 0) + 1 + len(tree[id].name)
    return sum(lengths.values())
