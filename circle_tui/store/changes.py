"""A change, and the one function through which every write enters the store."""

import time
import uuid
from collections.abc import Iterable
from typing import NamedTuple

from circle_tui.checks.content import State
from circle_tui.errors import CircleError
from circle_tui.format.graph import check_edges
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, reissue, revision
from circle_tui.i18n import _
from circle_tui.store import index, items, rules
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
        id = items.root(db).id
        for name in items.segments(path):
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
    edits, subject = _brought_up_to_date(db, change)
    kinds = {edit.revision.item_kind for edit in edits}
    # A memory's size includes its path, so a folder's new name can pass the limit too.
    memory_before = rules.memory_weights(db) if kinds & {Kind.MEMORY, Kind.FOLDER} else None

    for blob in change.blobs.values():
        db.put(blob, Origin(None))
    origin = Origin(time.time(), via=via)
    for new, expected in edits:
        if db.heads(new.item_id) != expected:
            raise stale(items.by_id(db, new.item_id))
        check_edges(new, load)
        db.put(new, origin)
        db.set_heads(new.item_id, db.unite([*expected, new.id]))
    index.refresh(db, (edit.revision.item_id for edit in edits))

    rules.check_places(db, [edit.revision for edit in edits])
    if memory_before is not None:
        rules.check_memory(db, memory_before)
    return subject


def stale(item: Item | None) -> CircleError:
    return CircleError(
        "stale",
        _("{item} changed meanwhile, so nothing was saved.").format(item=item and item.label),
        _("Look at it again, then repeat what you did."),
    )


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
