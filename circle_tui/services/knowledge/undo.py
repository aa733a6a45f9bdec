"""Taking back the last change made on this device, as a change of its own."""

from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format.graph import common_ancestor
from circle_tui.format.objects import Obj, revision
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.services.knowledge.browse import action_of
from circle_tui.store import items, journal
from circle_tui.store.changes import Change
from circle_tui.store.db import PROPOSED, Db
from circle_tui.store.items import Item
from circle_tui.store.journal import Step


class Undo(NamedTuple):
    """`at` is when the change was made, and `remarks` what its preview does not show."""

    change: Change
    at: float
    remarks: list[str]


@reads
def plan(db: Db) -> Undo:
    """Applying it makes it the last change, so a second undo brings the first back."""
    last = journal.last(db)
    if last and last.via == "import":
        raise CircleError(
            "cannot_undo",
            _("The last change was an import, which cannot be undone in one step."),
            _("Move what it added to the trash; each note's history has its earlier text."),
        )
    steps = _own_steps(db, last) if last else []
    if not (last and steps):
        raise CircleError("nothing_to_undo", _("There is nothing to undo."), _reach())
    ids = [item.id for item, _before in steps]
    change = Change(last.subject if last.subject in ids else ids[0])
    for item, before in steps:
        if len(before) > 1:
            _reopen(db, change, item, before)
        elif before:
            change.add(_again(before[0], item.heads), item.heads)
        else:
            change.delete(item)
    remarks = []
    if any(len(before) > 1 for _item, before in steps):
        remarks.append(_("The conflict comes back, with each of its versions."))
    if last.via and last.via.startswith(PROPOSED):
        remarks.append(_("The proposal does not return to Review."))
    return Undo(change, last.at, [*remarks, _reach()])


def _reach() -> str:
    return _(
        "Undo covers notes, entries, memories and folders: not what was done on the Hub,"
        " in a session, or to files outside this home."
    )


def _own_steps(db: Db, last: journal.Last) -> list[tuple[Item, list[Obj]]]:
    """Each item to take back, with the versions that it had."""
    found: dict[str, tuple[Item, list[Obj]]] = {}
    leaving: set[str] = set()
    for step in reversed(last.steps):  # what is in a folder comes before the folder
        item = items.find(db, step.item, trash=True)
        before = [db.load(db.successor(head)) for head in step.before]
        if item.kind == "pack":
            raise CircleError(
                "cannot_undo",
                _("The last change was to a pack, which undo does not cover."),
                _("Pin an earlier version of it, move it to the trash, or restore it from there."),
            )
        if _only_followed(db, step, before):
            continue
        goes = item.kind == "folder" and not any(version.live for version in before)
        if goes and (item.id != step.item or _holds_more(db, item, leaving)):
            if step.item != last.subject:
                continue  # it was only made on the way, and is in use by now
            raise _changed_since(item)
        # Under another id, sync has joined it to the same thing from another device.
        if item.id != step.item or set(item.heads) != set(map(db.successor, step.after)):
            raise _changed_since(item)
        if not any(old.live and old.folder == item.folder for old in before):
            leaving.add(item.id)
        found[item.id] = item, before
    return list(reversed(found.values()))


def _only_followed(db: Db, step: Step, before: list[Obj]) -> bool:
    """An entry that was re-anchored with its source follows it back unasked."""
    after = db.load(db.successor(step.after[0]))
    direct = len(step.after) == 1 and after.parents == [old.id for old in before]
    return direct and action_of(after, db.load) == "anchored"


def _holds_more(db: Db, folder: Item, leaving: set[str]) -> bool:
    return any(child.id not in leaving for child in items.children(db, folder.id))


def _again(old: Obj, parents: tuple[str, ...]) -> Obj:
    return revision(old.kind, old.item_id, parents, old.state)


def _reopen(db: Db, change: Change, item: Item, versions: list[Obj]) -> None:
    """One version succeeds the settlement, and the others branch off where they all began.

    Were they all its children, it would be their base, and they would seem to merge cleanly.
    """
    base = common_ancestor([version.id for version in versions], db.load, db.depth)
    heads = [change.add(_again(versions[0], item.heads), item.heads).id]
    for version in versions[1:]:
        parent = base or version
        # Saying the same after the same parent is the same revision, which is settled already.
        while db.depth((branch := _again(version, (parent.id,))).id):
            parent = _again(parent, (parent.id,))
            change.blobs[parent.id] = parent
        heads.append(change.add(branch, tuple(sorted(heads))).id)


def _changed_since(item: Item) -> CircleError:
    return CircleError(
        "stale",
        _("{item} has changed since, so nothing was undone.").format(item=item.label),
        _("Its history has every version, and can restore one."),
    )
