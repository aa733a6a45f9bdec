"""Listing and reading items, and their history."""

from itertools import islice
from typing import Any, NamedTuple

from circle_tui.checks import text
from circle_tui.checks.anchors import meaning
from circle_tui.checks.content import text_of
from circle_tui.checks.quotations import cited_by
from circle_tui.errors import CircleError
from circle_tui.format.folders import join
from circle_tui.format.kinds import OWN_KEY, Kind
from circle_tui.format.objects import Load, Obj, note_bytes
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.db import Origin as Origin
from circle_tui.store.items import Item as Item
from circle_tui.store.summary import own_data

SHORTEST_REVISION = 6
_FOLDERS = f"SELECT i.rowid FROM items i WHERE {items.IS_FOLDER}"


class Quotation(NamedTuple):
    """`source` is the cited note or entry; a reference to something on a Hub has none."""

    text: str
    source: Item | None


class Document(NamedTuple):
    """An item's text at one revision."""

    item: Item
    revision: str
    text: str
    media_type: str
    quotations: list[Quotation]

    @property
    def address(self) -> str:
        return items.address_of(self.revision)


class Revision(NamedTuple):
    """`path` is None for a deletion. `action` says in a word how it differs from its parent."""

    id: str
    parents: list[str]
    origin: Origin
    action: str
    path: str | None


@reads
def get(db: Db, ref: str, *, trash: bool = False) -> Item:
    return items.find(db, ref, trash=trash)


@reads
def is_empty(db: Db) -> bool:
    """True until the home holds anything but its root, even in the trash."""
    return not db.value("SELECT 1 FROM items LIMIT 1 OFFSET 1")


@reads
def folders(db: Db) -> list[Item]:
    """Every live folder, each after its parent; the root comes first."""
    found = items.select(db, f"{items.IS_FOLDER} AND +i.live")
    return sorted(found, key=_by_path)


@reads
def contents(db: Db, folder: str | None, limit: int, offset: int = 0) -> list[Item]:
    """A page of what is directly in the folder with this id, by name, without its subfolders.

    With no folder, of everything in the home, the latest change first.
    """
    # What is skipped is only counted, and never joined to its folder.
    page = "i.rowid IN (SELECT rowid FROM items i WHERE {0} {1} LIMIT ? OFFSET ?) {1}"
    if folder is None:
        where = page.format("+i.live AND i.kind <> 'folder'", "ORDER BY i.n DESC")
        return items.select(db, where, limit, offset)
    where = page.format(f"i.folder = ? AND i.live AND i.rowid NOT IN ({_FOLDERS})", items.BY_NAME)
    return items.select(db, where, folder, limit, offset)


@reads
def count(db: Db, folder: str | None, before: Item | None = None) -> int:
    """How many `contents` has in all, or in a folder ahead of one item."""
    if folder is None:
        return _count(db, "1")
    if before is None:
        return _count(db, "i.folder = ?", folder)
    name, n = db.run("SELECT name, rowid FROM items WHERE id = ?", before.id).fetchone() or ("", 0)
    ahead = "i.name <= ?2 COLLATE NOCASE AND (i.name < ?2 COLLATE NOCASE OR i.rowid < ?3)"
    return _count(db, f"i.folder = ?1 AND {ahead}", folder, name, n)


def _count(db: Db, where: str, *values: Any) -> int:
    """Folders are taken off afterwards, so that the indexes alone answer."""
    live = f"SELECT count(*) FROM items i INDEXED BY items_live WHERE i.live AND {where}"
    folders = f"SELECT count(*) FROM items i INDEXED BY items_rare WHERE i.live AND {where}"
    return int(db.value(live, *values) - db.value(f"{folders} AND {items.IS_FOLDER}", *values))


@reads
def ls(db: Db, ref: str = "/", *, recursive: bool = False) -> list[Item]:
    item = items.find(db, ref)
    if item.kind != "folder":
        return [item]
    return sorted((items.below if recursive else items.children)(db, item.id), key=_by_path)


@reads
def trash(db: Db, limit: int = -1, offset: int = 0) -> list[Item]:
    """Deleted items, the latest first."""
    return items.select(db, "NOT i.live ORDER BY i.at DESC, i.n LIMIT ? OFFSET ?", limit, offset)


@reads
def complete(db: Db, start: str, limit: int = 50) -> list[Item]:
    """Items whose path goes on from `start` within its last folder, ignoring case."""
    folder, _slash, name = start.rpartition("/")
    return items.select(
        db,
        "i.folder IN (SELECT id FROM folders WHERE path = ?1) AND i.live AND i.kind <> 'entry'"
        " AND i.name >= ?2 COLLATE NOCASE AND i.name < ?2 || char(1114111) COLLATE NOCASE"
        f" {items.BY_NAME} LIMIT ?3",
        "/" + "/".join(items.segments(folder)),
        name,
        limit,
    )


@reads
def read(db: Db, ref: str, revision: str | None = None) -> Document:
    """A deleted item reads as it last was, and a conflicted one as one of its versions.

    An address reads as the version it names, while `item` is the item as it stands today.
    """
    item = items.find(db, ref, trash=True)
    shown = _version(db, ref, item, revision)
    quotations = [
        Quotation(
            db.load(ground["quotation"]).data.decode(errors="replace"),
            items.by_id(db, db.load(cited).item_id) if cited else None,
        )
        for ground in shown.body.get("grounds", ())
        for cited in [cited_by(ground)]
    ]
    media_type = shown.body.get("media_type", text.JSON if item.kind == "pack" else text.MARKDOWN)
    return Document(item, shown.id, text_of(shown, db.load), text.essence(media_type), quotations)


@reads
def raw(db: Db, ref: str, revision: str | None = None) -> bytes:
    item = items.find(db, ref, trash=True)
    return exact_bytes(db, _version(db, ref, item, revision))


@reads
def history(db: Db, ref: str, limit: int | None = None) -> list[Revision]:
    """Newest first."""
    heads = items.find(db, ref, trash=True).heads
    return [describe(db, revision) for revision in islice(db.ancestry(heads), limit)]


def exact_bytes(db: Db, revision: Obj) -> bytes:
    if revision.kind is Kind.NOTE:
        return note_bytes(revision, db.load)
    return text_of(revision, db.load).encode()


def find_revision(db: Db, item: Item, id: str) -> Obj:
    """The revision of `item` whose id is, or starts with, `id`."""
    for revision in db.ancestry(item.heads) if len(id) >= SHORTEST_REVISION else ():
        if revision.id.startswith(id):
            return revision
    raise CircleError(
        "not_found",
        _("{item} has no revision {id}.").format(item=item.label, id=id),
        _("`circle history` lists its revisions."),
    )


def describe(db: Db, revision: Obj) -> Revision:
    action = action_of(revision, db.load)
    path = path_of(db, revision) if revision.live else None
    return Revision(revision.id, revision.parents, db.origin(revision.id), action, path)


def path_of(db: Db, revision: Obj, planned: dict[str, str] | None = None) -> str:
    """Where a live revision puts its item. `planned` has the paths of folders not made yet."""
    folder = revision.folder or ""
    above = (planned or {}).get(folder) or db.value("SELECT path FROM folders WHERE id = ?", folder)
    return (above or "/") if revision.kind is Kind.ENTRY else join(above or "/", revision.name)


def action_of(new: Obj, load: Load) -> str:
    """Created, edited, renamed, moved, enabled, disabled, deleted, restored, resolved or anchored.

    An entry is marked when only its marks change, and anchored when its quotations follow their
    sources to later versions.
    """
    parents = [load(parent) for parent in new.parents]
    if not new.live:
        return "deleted"
    if len(parents) != 1:
        return "resolved" if parents else "created"
    [old] = parents
    if not old.live:
        return "restored"
    was = old.state
    changed = {name for name, value in new.state.items() if value != was[name]}
    if changed == {"grounds"} and meaning(new, load) == meaning(old, load):
        return "anchored"
    if changed == {"content"} and _apart_from_marks(new) == _apart_from_marks(old):
        return "marked"
    if changed & {"chunks", "markdown", "content", "grounds", "manifest"}:
        return "edited"
    if "state" in changed:
        return str(new.body["state"])
    return "moved" if new.folder != old.folder else "renamed"


def _apart_from_marks(entry: Obj) -> dict[str, Any]:
    content: dict[str, Any] = entry.body["content"]
    return content | {"data": content["data"] | {OWN_KEY: own_data(entry).get("tags")}}


def _version(db: Db, ref: str, item: Item, revision: str | None) -> Obj:
    if revision:
        return find_revision(db, item, revision)
    return items.addressed(db, ref) or db.load(item.revision)


def _by_path(item: Item) -> tuple[list[tuple[str, str]], bool, str, str]:
    names = [(name.casefold(), name) for name in item.path.split("/") if name]
    return names, item.kind == "entry", item.title, item.id
