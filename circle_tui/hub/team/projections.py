"""What the tools call each item. These are findings, so that any past result can list them."""

import sqlalchemy as sa

from circle_tui.format.kinds import Kind
from circle_tui.hub.findings import PROJECTIONS, Findings
from circle_tui.hub.heads import Change
from circle_tui.hub.schema import among, folders, heads, ours
from circle_tui.hub.space import Json, Space, batches
from circle_tui.hub.team.names import document_of, encoded, owner_of, reference

_PROJECTED = (Kind.FOLDER, Kind.ENTRY, Kind.MEMORY, Kind.PACK)
_PATHS = sa.select(folders.c.item_id, folders.c.path).where(ours(folders))
_SOME_PATHS = _PATHS.where(among(folders.c.item_id))
_HEADS = heads.select().where(ours(heads))
_OF_ITEMS = _HEADS.where(among(heads.c.item_id))
_INSIDE = sa.select(heads.c.item_id).where(
    ours(heads), among(heads.c.folder), heads.c.content.is_not(None)
)


def folder_paths(space: Space, change: Change) -> dict[str, str]:
    """Every folder's path, if `change` can move any."""
    return dict(space.run(_PATHS).all()) if change.of_kind(Kind.FOLDER) else {}


def update_projections(space: Space, change: Change, paths_before: dict[str, str]) -> None:
    """An item has one while it has a single, live head."""
    items = {row.item_id for row in change.rows if row.kind in _PROJECTED}
    if not items or (owner := owner_of(space)) is None:
        return
    paths = folder_paths(space, change)
    moved = [id for id, path in paths_before.items() if paths[id] != path]
    items.update(moved, (row.item_id for row in space.lookup(_INSIDE, moved)))

    findings = Findings(space, PROJECTIONS)
    findings.withdraw(items)
    for batch in batches(sorted(items)):
        only = {}
        for head in space.lookup(_OF_ITEMS, batch):
            only[head.item_id] = (
                None if head.item_id in only or head.kind == Kind.DELETION else head
            )
        live = [head for head in only.values() if head]
        places = {head.folder if head.content else head.item_id for head in live}
        found = {id: encoded(path) for id, path in space.lookup(_SOME_PATHS, places)}
        values: dict[str, Json] = {}
        for head in live:
            value = {"kind": head.kind, "item_id": head.item_id, "object": head.id}
            if head.kind == Kind.ENTRY:
                value["reference"] = reference(owner.id, found[head.folder], head.content)
            elif head.kind == Kind.FOLDER:
                value["reference"] = reference(owner.id, found[head.item_id])
            elif head.kind == Kind.MEMORY:
                value |= {"document": document_of(head.item_id), "version": head.id}
            values[head.item_id] = value
        findings.add(values)
