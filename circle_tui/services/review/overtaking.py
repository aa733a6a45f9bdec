"""Bringing a change that has waited up to date with what happened meanwhile."""

from circle_tui.checks.content import State
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, reissue
from circle_tui.services.knowledge.conflicts import carried_over
from circle_tui.store import items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item


def as_of_now(db: Db, planned: Change) -> tuple[Change, bool]:
    """The change as it would apply now, and whether another has overtaken it.

    An edit of an item in conflict stays as it was planned, and cannot be applied.
    """
    replaced: dict[str, str] = {}

    def successor(id: str) -> str:
        return replaced.get(id) or db.successor(id)

    change, overtaken = Change(), False
    change.blobs = planned.blobs
    for old, expected in planned.edits:
        new, expected = reissue(old, successor), tuple(sorted(map(successor, expected)))
        item = items.by_id(db, new.item_id)
        if item and item.heads != expected:
            overtaken = True
            if len(item.heads) == 1:
                carried_over(db, change, new, item, planned.loader(db))
                continue
        if not item and (other := _in_its_place(db, new)):
            there = db.load(other.revision)
            replaced |= {old.item_id: other.id, old.id: there.id}
            if (state := _joined(new, there)) != there.state:
                overtaken = True
                replaced[old.id] = change.revise(other, state).id
            continue
        replaced[old.id] = change.add(new, expected).id
    change.subject = successor(planned.subject)
    return change, overtaken


def _in_its_place(db: Db, new: Obj) -> Item | None:
    """What has been made since, where `new` was to be made."""
    if new.kind is Kind.ENTRY:
        found = items.entries_saying(db, new.name, new.folder)
    else:
        found = items.named(db, new.folder or "", new.name)
    return next((item for item in found if item.wire_kind is new.kind and not item.conflict), None)


def _joined(new: Obj, there: Obj) -> State:
    if new.kind is Kind.ENTRY:
        added = [ground for ground in new.body["grounds"] if ground not in there.body["grounds"]]
        again = {ground["quotation"] for ground in added}  # now from another source
        kept = [ground for ground in there.body["grounds"] if ground["quotation"] not in again]
        return there.state | {"grounds": kept + added}
    if new.kind is Kind.MEMORY:
        return there.state | {"markdown": new.body["markdown"]}
    return new.state
