"""A change, and the one function through which every write enters the store."""

import json
import time
import uuid
from collections.abc import Iterable
from typing import NamedTuple

from circle_tui.checks.anchors import Anchoring
from circle_tui.checks.content import State
from circle_tui.checks.quotations import cited_by
from circle_tui.errors import CircleError, changed_meanwhile
from circle_tui.format.graph import bottom_up, check_edges
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, reissue, revision
from circle_tui.store import index, items, journal, rules
from circle_tui.store.db import Db, Origin
from circle_tui.store.items import Item


class Edit(NamedTuple):
    """A new revision, and the heads its item must still have: none for a new item."""

    revision: Obj
    expected: tuple[str, ...]


class Change:
    """Edits that apply together or not at all. `subject` is the item they are about."""

    def __init__(self, subject: str = "") -> None:
        self.subject = subject
        self.edits: list[Edit] = []
        self.blobs: dict[str, Obj] = {}
        self._new_folders: dict[tuple[str, str], str] = {}

    def loader(self, db: Db) -> Load:
        """Loads objects as if this change were already stored."""
        planned = self.blobs | {edit.revision.id: edit.revision for edit in self.edits}
        return lambda id: planned.get(id) or db.load(id)

    def add(self, new: Obj, expected: tuple[str, ...], blobs: Iterable[Obj] = ()) -> Obj:
        self.edits.append(Edit(new, expected))
        self.blobs.update((blob.id, blob) for blob in blobs)
        return new

    def create(self, kind: Kind, state: State, blobs: Iterable[Obj] = ()) -> Obj:
        return self.add(revision(kind, str(uuid.uuid4()), (), state), (), blobs)

    def revise(self, item: Item, state: State, blobs: Iterable[Obj] = ()) -> Obj:
        """Succeed all of the item's heads."""
        return self.add(revision(item.wire_kind, item.id, item.heads, state), item.heads, blobs)

    def delete(self, item: Item) -> None:
        state = {"target_kind": item.wire_kind.value}
        self.add(revision(Kind.DELETION, item.id, item.heads, state), item.heads)

    def folder(self, db: Db, path: str) -> str:
        """The id of the folder at `path`, which this change makes if it is missing."""
        id, names = items.root(db).id, items.segments(path)
        rules.check_depth(len(names))
        for name in names:
            id = self.subfolder(db, id, name)
        return id

    def subfolder(self, db: Db, parent: str, name: str) -> str:
        if existing := items.folder_named(db, parent, name):
            return existing
        if (parent, name) not in self._new_folders:
            rules.check_name(name, Kind.FOLDER)
            made = self.create(Kind.FOLDER, {"parent_directory": parent, "name": name})
            self._new_folders[parent, name] = made.item_id
        return self._new_folders[parent, name]


def plant_root(db: Db) -> None:
    change = Change()
    change.create(Kind.FOLDER, {"parent_directory": None, "name": ""})
    commit(db, change)


def commit(db: Db, change: Change, via: str | None = None) -> str:
    """Check `change`, then store its objects, heads and index rows. Returns its subject's id.

    The caller's transaction undoes all of it when a check refuses.
    """
    load = change.loader(db)
    for edit in change.edits:
        rules.check_content(edit.revision, load)  # first, so that no credential reaches the file
    change = completed(db, change)
    edits, load = change.edits, change.loader(db)
    kinds = {edit.revision.item_kind for edit in edits}
    # A memory's size includes its path, so a folder's new name can pass the limit too.
    memory_before = rules.memory_weights(db) if kinds & {Kind.MEMORY, Kind.FOLDER} else None

    for blob in change.blobs.values():
        db.put(blob, Origin(None))
    origin = Origin(now := time.time(), via=via)
    for new, expected in edits:
        if db.heads(new.item_id) != expected:
            raise stale(items.by_id(db, new.item_id))
        check_edges(new, load)
        rules.check_log(db, new, load)
        db.put(new, origin)
        db.set_heads(new.item_id, db.unite([*expected, new.id]))
    index.refresh(db, (edit.revision.item_id for edit in edits))

    rules.check_places(db, [edit.revision for edit in edits])
    rules.check_successors(db, [edit.revision for edit in edits])
    if memory_before is not None:
        rules.check_memory(db, memory_before)
    if edits and (change.subject or via):  # planting the root is nobody's change
        steps = [] if via == "import" else _steps(db, edits)
        journal.record(db, journal.Last(now, via, change.subject, steps))
    return change.subject


def _steps(db: Db, edits: list[Edit]) -> list[journal.Step]:
    before: dict[str, tuple[str, ...]] = {}
    for new, expected in edits:
        before.setdefault(new.item_id, expected)
    return [journal.Step(item, heads, db.heads(item)) for item, heads in before.items()]


def completed(db: Db, change: Change) -> Change:
    """`change` as it would be stored now: in today's ids, and with its entries re-anchored."""
    edits, subject = _brought_up_to_date(db, change)
    whole = Change(subject)
    whole.edits, whole.blobs = edits, dict(change.blobs)
    # A new note has no citers yet, which spares a first import the search for them.
    touched = [new.item_id for new, expected in edits if expected or new.kind is Kind.ENTRY]
    reanchor(db, whole, touched)
    return whole


def reanchor(db: Db, change: Change, touched: list[str]) -> None:
    """Add to `change` a revision of each entry, among or resting on `touched`, that can follow."""
    if not touched:
        return
    objects = change.blobs | {new.id: new for new, _expected in change.edits}
    # An edit that does not succeed every head leaves a conflict, which has no one text to cite.
    planned = {
        new.item_id: new if new.live and set(expected) <= set(new.parents) else None
        for new, expected in change.edits
    }

    def load(id: str) -> Obj:
        return objects.get(id) or db.load(id)

    def head(item: str) -> Obj | None:
        if item in planned:
            return planned[item]
        heads = db.heads(item)
        return only if len(heads) == 1 and (only := load(heads[0])).live else None

    ids = [id for id, _shown, _conflict in index.resting_on(db, json.dumps(touched))]
    ids += [id for id in touched if (new := planned.get(id)) and new.kind is Kind.ENTRY]
    entries = {id: entry for id in sorted(ids) if (entry := head(id))}

    def sources(id: str) -> list[str]:
        cited = filter(None, map(cited_by, entries[id].body["grounds"]))
        return [source.item_id for source in map(load, cited) if source.item_id in entries]

    anchoring = Anchoring(load, head)
    # Sources go first, so that each entry is revised once, even where citations form a ring.
    for id in bottom_up(entries, sources):
        if new := anchoring.successor(entries[id]):
            planned[id] = objects[new.id] = change.add(new, (entries[id].id,))
    change.blobs.update((blob.id, blob) for blob in anchoring.blobs)


def stale(item: Item | None) -> CircleError:
    return changed_meanwhile(item and item.label)


def _brought_up_to_date(db: Db, change: Change) -> tuple[list[Edit], str]:
    """The edits and subject in today's ids.

    While a change waited for a yes, sync may have reissued what it names, and another writer
    may have made a folder that it meant to make.
    """
    replaced: dict[str, str] = {}

    def successor(id: str) -> str:
        return replaced.get(id) or db.successor(id)

    edits = []
    for old, expected in change.edits:
        new = reissue(old, successor)
        is_new_folder = new.kind is Kind.FOLDER and not expected
        if is_new_folder and new.folder and (made := items.folder_named(db, new.folder, new.name)):
            replaced[new.item_id] = made
        else:
            replaced[old.id] = new.id
            edits.append(Edit(new, tuple(sorted(set(map(successor, expected))))))
    return edits, successor(change.subject)
