"""Deleting to the trash, and restoring from it or from history."""

from circle_tui.checks.content import State, text_of
from circle_tui.errors import CircleError
from circle_tui.format.objects import Obj, folder_member, name_member
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.services.knowledge.browse import find_revision
from circle_tui.services.knowledge.edits import movable, settled
from circle_tui.store import items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item


@reads
def delete(db: Db, ref: str) -> Change:
    """A folder takes all that is in it."""
    item = movable(items.find(db, ref))
    change = Change(item.id)
    for doomed in [item, *items.below(db, item.id)]:
        change.delete(settled(doomed))
    return change


def restore_in(db: Db, ref: str, revision: str | None = None) -> Change:
    """Bring an item back from the trash, or back to an earlier revision, as a new revision."""
    item = settled(items.find(db, ref, trash=True))
    if item.live and revision is None:
        raise CircleError(
            "not_deleted",
            _("{item} is not in the trash.").format(item=item.label),
            _("To go back to an earlier version, name its revision."),
        )
    change = Change(item.id)
    if item.kind == "folder" and not item.live:
        change.subject = _restore_folder(db, change, item)
    else:
        now = db.load(item.revision)
        state = _going_back(db, item, now, find_revision(db, item, revision or item.revision))
        if not item.live or state != now.state:
            bring_back(db, change, item, state)
    return change


restore = reads(restore_in)


def bring_back(db: Db, change: Change, item: Item, state: State, *blobs: Obj) -> None:
    """Give `item` this state, restoring any deleted folder on the way to it."""
    member = folder_member(item.wire_kind)
    if state.get(member):
        state = {**state, member: revive_folder(db, change, state[member])}
    change.revise(item, state, blobs)


def revive_folder(db: Db, change: Change, id: str) -> str:
    """The id of a live folder at this one's path: itself, restored, or one made there since."""
    deleted: list[Item] = []
    folder = items.by_id(db, db.successor(id))
    while folder and not folder.live and folder not in deleted:
        deleted.append(folder)
        folder = items.by_id(db, folder.folder or "")
    id = folder.id if folder and folder.live else items.root(db).id
    for folder in reversed(deleted):
        id = _revive_in(db, change, folder, id)
    return id


def _revive_in(db: Db, change: Change, folder: Item, parent: str) -> str:
    if made_since := items.folder_named(db, parent, folder.name):
        return made_since
    change.revise(folder, {"parent_directory": parent, "name": folder.name})
    return folder.id


def _restore_folder(db: Db, change: Change, top: Item) -> str:
    """With what was deleted along with it, and not what was in the trash before."""
    folders = [(top.id, revive_folder(db, change, top.id))]
    for was, now in folders:
        along = "i.folder = ? AND NOT i.live AND NOT i.forked AND i.at IS ? AND i.id <> ?"
        for item in items.select(db, along, was, top.at, top.id):
            if item.kind == "folder":
                folders.append((item.id, _revive_in(db, change, item, now)))
            else:
                change.revise(item, {**db.load(item.revision).state, "directory_id": now})
    return folders[0][1]


def _going_back(db: Db, item: Item, now: Obj, then: Obj) -> State:
    """Old text returns under today's name and folder; with the same text, the place returns."""
    if not then.live:
        raise CircleError(
            "deletion", _("That revision is the deletion."), _("Choose the one before it.")
        )
    if text_of(then, db.load) == text_of(now, db.load):
        return then.state
    place = (folder_member(item.wire_kind), name_member(item.wire_kind))
    return then.state | {member: now.state[member] for member in place if member in now.state}
