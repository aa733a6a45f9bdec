"""Finding and listing items through the index."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.folders import join
from circle_tui.format.kinds import ITEM_KINDS, Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.search.spans import SPAN
from circle_tui.store.db import Db

# Several versions; a deleted folder that still holds something; two folders at one path or two
# equal entries in one folder; or merely being inside a folder in such trouble.
Cause = Literal["versions", "deleted", "twin", "inside"]

# Saying `<> 'note'` as well lets SQLite use the small index of everything else.
IS_FOLDER = "i.kind <> 'note' AND i.kind = 'folder'"
IS_MEMORY = "i.kind <> 'note' AND i.kind = 'memory'"
STATUS = """CASE
    WHEN NOT i.live THEN 'deleted'
    WHEN i.conflict IS NOT NULL AND i.kind <> 'entry' THEN 'conflict'
    ELSE coalesce(i.status, 'current') END"""
BY_NAME = "ORDER BY i.name COLLATE NOCASE"
TO_SETTLE = "i.conflict IN ('versions', 'deleted', 'twin')"

_SELECT = f"""
    SELECT i.id, i.kind, f.path, i.title, {STATUS}, i.reason, i.name, i.folder, i.shown,
        h.revisions, i.live, i.conflict, i.tags, i.at,
        i.lifecycle, i.successor, i.layer, i.review, i.scope
    FROM items i CROSS JOIN heads h ON h.item = i.id LEFT JOIN folders f ON f.id = i.folder"""
_MARKS = ("lifecycle", "successor", "layer", "review", "scope")
_ID = re.compile("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
# 64 bits of a revision's id: among a million revisions, the odds that any two share them are
# one in 37 million. The whole id is an address too.
ADDRESS_DIGITS = 16
_ADDRESS = re.compile(f"rev:((?:[0-9a-f][0-9a-f]){{{ADDRESS_DIGITS // 2},32}})(?:#{SPAN})?")


class Item(NamedTuple):
    """`revision` is the one to show: a live head or, in the trash, the last live revision.

    `successor` is the id of what superseded it, and `scope` the key of the project it is for.
    """

    id: str
    kind: str
    path: str
    title: str
    status: str
    reason: str | None
    name: str
    folder: str | None
    revision: str
    heads: tuple[str, ...]
    live: bool
    conflict: Cause | None
    tags: tuple[str, ...]
    at: float | None
    lifecycle: str = "current"
    successor: str | None = None
    layer: str | None = None
    review: str | None = None
    scope: str | None = None

    @property
    def wire_kind(self) -> Kind:
        return Kind[self.kind.upper()]

    @property
    def label(self) -> str:
        """What to call it in a sentence: an entry's path is only its folder."""
        return f"“{self.title}”" if self.kind == "entry" else self.path

    def json(self) -> dict[str, Any]:
        members: dict[str, Any] = {name: getattr(self, name) for name in self._fields[:5]}
        optional = {"reason": self.reason, "tags": self.tags, "conflict": self.conflict}
        if self.kind == "entry" or (self.layer, self.lifecycle) != ("personal", "current"):
            optional |= {name: getattr(self, name) for name in _MARKS if self.layer}
        return members | {name: value for name, value in optional.items() if value}


def select(db: Db, where: str, *values: Any) -> list[Item]:
    """Items by a condition on `i`, the item, and `f`, the folder it is in."""
    return list(map(_item, db.run(f"{_SELECT} WHERE {where}", *values)))


def by_id(db: Db, id: str) -> Item | None:
    return next(iter(select(db, "i.id = ?", id)), None)


def roots(db: Db) -> list[Item]:
    """There are two for a moment, when two homes first meet."""
    return select(db, "i.folder IS NULL AND i.live AND i.kind = 'folder'")


def root(db: Db) -> Item:
    return roots(db)[0]


def named(db: Db, folder: str, name: str, *, live: bool = True) -> list[Item]:
    return select(
        db,
        f"i.folder = ?1 AND {'i.live' if live else 'NOT i.live'} AND i.kind <> 'entry'"
        " AND i.name = ?2 COLLATE NOCASE AND i.name = ?2",
        folder,
        name,
    )


def folder_named(db: Db, parent: str, name: str) -> str | None:
    return next((item.id for item in named(db, parent, name) if item.kind == "folder"), None)


def free_name(db: Db, folder: str, name: str) -> str:
    """`name`, numbered if something in the folder has it."""
    return next(other for other in numbered(name) if not named(db, folder, other))


def numbered(name: str) -> Iterator[str]:
    """`a.md`, then `a (2).md`, `a (3).md` and so on."""
    yield name
    stem, dot, ending = name.rpartition(".")
    for n in count(2):
        yield f"{stem} ({n}){dot}{ending}" if stem else f"{name} ({n})"


def entries_saying(db: Db, digest: str, folder: str | None) -> list[Item]:
    return select(db, "i.digest = ? AND +i.folder = ? AND +i.live", digest, folder)


def siblings_like(db: Db, item: Item) -> list[Item]:
    """Other live items that claim the same place: the same name or, for an entry, content."""
    if item.kind == "entry":
        found = entries_saying(db, db.load(item.revision).name, item.folder)
    else:
        found = named(db, item.folder, item.name) if item.folder else []
    return [other for other in found if other.id != item.id]


def children(db: Db, folder: str, limit: int = -1, offset: int = 0) -> list[Item]:
    return select(db, f"i.folder = ? AND i.live {BY_NAME} LIMIT ? OFFSET ?", folder, limit, offset)


def below(db: Db, folder: str) -> list[Item]:
    """Everything live inside `folder` at any depth, each folder before its contents."""
    found = children(db, folder)
    for item in found:
        if item.kind == "folder" and item.id != folder:
            found += children(db, item.id)
    return found


def segments(path: str) -> list[str]:
    """A name that is not valid text can match nothing, so it is replaced rather than refused."""
    return [name for name in normal_text(path.encode(errors="replace").decode()).split("/") if name]


def at_path(db: Db, path: str, *, live: bool = True) -> list[Item]:
    names = segments(path)
    if not names:
        return [root(db)] if live and path else []
    # A memory's title may hold slashes, so any of them may be the one that ends the folder.
    return [
        item
        for cut in range(len(names))
        for folder in db.column(
            "SELECT id FROM folders WHERE path = ?", "/" + "/".join(names[:cut])
        )
        for item in named(db, folder, "/".join(names[cut:]), live=live)
    ]


def address_of(revision: str) -> str:
    return f"rev:{revision[:ADDRESS_DIGITS]}"


def is_address(ref: str) -> bool:
    return bool(_ADDRESS.fullmatch(ref))


def addressed(db: Db, ref: str) -> Obj | None:
    """The revision that `ref` names if it is an address, under the id that it goes by now."""
    if not (address := _ADDRESS.fullmatch(ref)):
        return None
    start = bytes.fromhex(address[1])
    sql = "SELECT id, kind FROM objects WHERE id BETWEEN ? AND ? AND depth"
    found = [id for id, kind in db.run(sql, start, start + b"\xff" * 32) if kind in ITEM_KINDS]
    if len(found) != 1:
        raise CircleError(
            "not_found",
            _("No version in this home has the address {ref}.").format(ref=ref),
            _("Copy the address again; if it was made on another device, sync first."),
        )
    return db.load(db.successor(found[0].hex()))


def find_version(db: Db, ref: str) -> Item:
    """Like `find`, in the trash too, but `revision` is the one that an address names."""
    item, version = find(db, ref, trash=True), addressed(db, ref)
    return item._replace(revision=version.id) if version else item


def find(db: Db, ref: str, *, trash: bool = False) -> Item:
    """The one item that an id, a path or an address names; with `trash`, a deleted one will do."""
    if version := addressed(db, ref):
        found = select(db, "i.id = ?", db.successor(version.item_id))
    elif _ID.fullmatch(ref):
        found = select(db, "i.id IN (?, ?)", db.successor(ref.lower()), ref)
    else:
        found = at_path(db, ref) or at_path(db, ref, live=False)
    if not found:
        raise CircleError(
            "not_found",
            _("Nothing is at {ref}.").format(ref=ref),
            _("Paths are exact and case matters; `circle ls` lists them."),
        )
    if not (trash or found[0].live):
        raise CircleError(
            "deleted", _("{ref} is in the trash.").format(ref=ref), _("Restore it first.")
        )
    if len(found) > 1:
        raise CircleError(
            "ambiguous",
            _("Several items are at {ref}.").format(ref=ref),
            _("Name one by its id: {ids}").format(ids=" ".join(item.id for item in found)),
        )
    return found[0]


def find_kind(db: Db, ref: str, *kinds: str) -> Item:
    item = find(db, ref)
    if item.kind not in kinds:
        raise CircleError(
            "wrong_kind",
            _("{item} is of the kind {kind}.").format(item=item.label, kind=item.kind),
            _("Name one of these instead: {kinds}.").format(kinds=", ".join(kinds)),
        )
    return item


def _item(row: tuple[Any, ...]) -> Item:
    id, kind, above, title, status, reason, name, folder, shown, heads, live, cause, tags = row[:13]
    path = name if kind == "pack" else above if kind == "entry" else join(above or "/", name)
    named = id, kind, path, title, status, reason, name, folder
    state = shown.partition(" ")[0], tuple(heads.split()), bool(live), cause
    return Item._make((*named, *state, tuple(json.loads(tags)) if tags else (), *row[13:]))
