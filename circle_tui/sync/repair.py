"""Making unsent work fit what the Hub already has.

Only the device that holds the unsent work repairs it, so no two devices repair the same thing.
"""

from itertools import takewhile

from circle_tui.checks.anchors import meaning
from circle_tui.format.canonical import Invalid
from circle_tui.format.folders import find_cycle
from circle_tui.format.graph import bottom_up, common_ancestor
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, folder_member, name_member, reissue, revision
from circle_tui.i18n import _
from circle_tui.store import activity, index, items, rules
from circle_tui.store.changes import Change, reanchor
from circle_tui.store.db import Db, Origin
from circle_tui.store.items import Item


def namesakes(db: Db) -> set[tuple[str, str]]:
    """Notes and memories that share a place here, as v1 allows. A pull leaves them two items."""
    pairs = db.run(
        """SELECT a.id, b.id FROM heads CROSS JOIN items a ON a.id = item
        CROSS JOIN items b ON b.folder = a.folder AND b.live AND b.id != a.id
            AND b.name = a.name COLLATE NOCASE AND b.name = a.name
        WHERE pending AND a.live AND a.kind IN ('note', 'memory')"""
    )
    return set(pairs)


def repair(db: Db, now: float, apart: set[tuple[str, str]]) -> None:
    if twins := {ours: its for ours, its in _twins(db).items() if (ours, its) not in apart}:
        reissue_unsent(db, twins)
    _undo_crossed_moves(db, now)
    _join_equal_versions(db, now)
    _join_anchored_versions(db, now)
    _reanchor(db, now)


def reissue_unsent(db: Db, successors: dict[str, str]) -> None:
    """Write unsent history again with these items or revisions replaced.

    No other device has seen it, so this loses nothing and adds no step to any history.
    """

    def successor(id: str) -> str:
        return successors.get(id, id)

    def unsent(ids: list[str]) -> list[str]:
        return [id for id in ids if not db.is_sent(id) and id not in successors]

    pending = {item: db.heads(item) for item in db.column("SELECT item FROM heads WHERE pending")}
    tops = unsent([head for heads in pending.values() for head in heads])
    for id in bottom_up(tops, lambda id: unsent(db.load(id).edges)):
        old = db.load(id)
        if old.kind is not Kind.BYTES and (new := reissue(old, successor)) is not old:
            if old.item_id in successors:
                new = _counterpart(db, new)
            db.put(new, db.origin(id))
            successors[id] = new.id

    changed = []
    for item, heads in pending.items():
        if item in successors:
            db.run("DELETE FROM heads WHERE item = ?", item)
        if item in successors or any(head in successors for head in heads):
            db.run("DELETE FROM set_aside WHERE item = ? AND heads IS NOT NULL", item)
            # Read anew: another item may have joined this one earlier in the loop.
            united = db.unite(map(successor, [*db.heads(successor(item)), *heads]))
            db.set_heads(successor(item), united, pending=not all(map(db.is_sent, united)))
            changed += [item, successor(item)]
    for old_id, new_id in successors.items():
        db.run("DELETE FROM successors WHERE old = ?", new_id)
        db.run("REPLACE INTO successors VALUES (?, ?)", old_id, new_id)
    index.refresh(db, changed)


def _twins(db: Db) -> dict[str, str]:
    """For each item made here and never sent, the Hub's item of that kind at the same place."""
    twins: dict[str, str] = {}
    pending = items.select(db, "i.id IN (SELECT item FROM heads WHERE pending) AND +i.live")
    for ours in sorted(pending, key=lambda item: (item.kind != "folder", len(item.path))):
        folder = twins.get(ours.folder or "", ours.folder)
        if ours.kind == "entry":
            rivals = items.entries_saying(db, db.load(ours.revision).name, folder)
        elif folder:
            rivals = items.named(db, folder, ours.name)
        else:
            rivals = items.roots(db) if ours.kind == "folder" else []
        for theirs in rivals:
            same_kind = theirs.id != ours.id and theirs.kind == ours.kind
            if same_kind and _last_sent(db, theirs) and not _last_sent(db, ours):
                twins.setdefault(ours.id, theirs.id)
    return twins


def _counterpart(db: Db, grafted: Obj) -> Obj:
    """The Hub's own revision, where one of ours that now joins its item says nothing new."""
    heads = db.heads(grafted.item_id)
    if grafted.item_kind is Kind.FOLDER:
        return next(head for head in map(db.load, heads) if head.live)
    if len(grafted.parents) == 1 and (parent := db.load(grafted.parents[0])).state == grafted.state:
        return parent
    if grafted.parents:
        return grafted
    place = dict.fromkeys([folder_member(grafted.kind), name_member(grafted.kind)])
    return next(
        (r for r in db.ancestry(heads) if r.state | place == grafted.state | place), grafted
    )


def _undo_crossed_moves(db: Db, now: float) -> None:
    undone: set[str] = set()
    while cycle := find_cycle(rules.folder_parents(db)):
        moves = [
            (folder, head, _last_sent(db, folder))
            for folder in (items.find(db, id) for id in sorted(cycle))
            for head in map(db.load, folder.heads)
            if head.folder in cycle and not db.is_sent(head.id)
        ]
        if not moves:
            raise Invalid(_("the Hub's folders do not form one tree"))
        # A folder that was only renamed or made here is not what closed the ring.
        folder, head, sent = max(moves, key=lambda m: bool(m[2] and m[2].folder != m[1].folder))
        back = sent.folder if sent and folder.id not in undone else items.root(db).id
        undone.add(folder.id)
        _succeed(
            db,
            revision(Kind.FOLDER, folder.id, [head.id], head.state | {"parent_directory": back}),
            now,
        )
        told = _("Your move of the folder {name} was undone: another device's move crossed it.")
        activity.record(db, now, "repair", told.format(name=head.name))


def _join_equal_versions(db: Db, now: float) -> None:
    """The same edit made on both sides is no conflict."""
    for item in items.select(db, "i.conflict = 'versions' AND h.pending"):
        first, *others = map(db.load, item.heads)
        if all(other.state == first.state for other in others):
            _succeed(db, revision(first.kind, item.id, item.heads, first.state), now)


def _join_anchored_versions(db: Db, now: float) -> None:
    """Re-anchoring an entry is nobody's edit, so it gives way to whatever the other side did."""
    for item in items.select(db, "i.conflict = 'versions' AND h.pending AND i.kind = 'entry'"):
        heads = [db.load(head) for head in item.heads]
        base = common_ancestor(list(item.heads), db.load, db.depth)
        edited = [head for head in heads if not (base and _only_anchored(db, head, base))] or heads
        if len({meaning(head, db.load) for head in edited}) == 1:
            _succeed(db, revision(edited[0].kind, item.id, item.heads, edited[0].state), now)


def _only_anchored(db: Db, head: Obj, base: Obj) -> bool:
    floor, meant = db.depth(base.id), meaning(base, db.load)
    since = takewhile(lambda old: db.depth(old.id) > floor, db.ancestry([head.id]))
    return all(meaning(old, db.load) == meant for old in since)


def _reanchor(db: Db, now: float) -> None:
    """Where one side changed a source while the other cited it, neither could re-anchor."""
    change = Change()
    reanchor(db, change, db.column("SELECT item FROM heads WHERE pending"))
    for quotation in change.blobs.values():
        db.put(quotation, Origin(None))
    for new, _expected in change.edits:
        _succeed(db, new, now)


def _succeed(db: Db, new: Obj, now: float) -> None:
    db.put(new, Origin(now, via="sync"))
    db.set_heads(new.item_id, db.unite([*db.heads(new.item_id), new.id]))
    index.refresh(db, [new.item_id])


def _last_sent(db: Db, item: Item) -> Obj | None:
    return next((r for r in db.ancestry(item.heads) if r.live and db.is_sent(r.id)), None)
