"""Making folders and notes, and changing any item's text, name or place."""

from pathlib import PurePosixPath

from circle_tui.checks import text
from circle_tui.checks.content import State, with_bytes, with_text
from circle_tui.errors import CircleError, changed_meanwhile
from circle_tui.format.canonical import normal_text
from circle_tui.format.kinds import MAX_NOTE_BYTES as MAX_NOTE_BYTES
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, folder_member, name_member, revision
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.store import items, rules
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item


@reads
def make_folder(db: Db, path: str) -> Change:
    """Also makes missing parents. A folder that is already there needs no edits."""
    change = Change()
    change.subject = change.folder(db, path)
    return change


def new_note_in(db: Db, path: str, content: str | bytes) -> Change:
    """`content` is text as typed, or a file's bytes. A name with no ending gets `.md`."""
    folder, _slash, name = path.rpartition("/")
    rules.check_name(name, Kind.NOTE)
    name += "" if PurePosixPath(name).suffix else ".md"
    if isinstance(content, str):
        content, media_type = content.encode(errors="replace"), text.type_of_name(name)
    else:
        media_type = media_type_of(name, content)
    change = Change()
    place = {"directory_id": change.folder(db, folder), "name": name}
    change.subject = change.create(Kind.NOTE, *with_bytes(place, content, media_type)).item_id
    return change


new_note = reads(new_note_in)


@reads
def edit(db: Db, item: Item, content: str | bytes, *, title: str | None = None) -> Change:
    """New text for `item` as the person saw it; `title` renames a memory as well.

    Applying is refused as `stale` if the item has changed since. See `keep_both`.
    """
    check_editable(item)
    state, blobs = rewritten(db, _as_seen(db, item), content)
    return changed(db, item, _named(item, state, title) if title is not None else state, blobs)


@reads
def keep_both(db: Db, item: Item, content: str | bytes, *, title: str | None = None) -> Change:
    """Save an edit that went stale as another version of the item: a conflict to settle."""
    state, blobs = rewritten(db, _as_seen(db, item), content)
    state = _named(item, state, title) if title is not None else state
    change = Change(item.id)
    now = items.find(db, item.id, trash=True)
    change.add(revision(item.wire_kind, item.id, item.heads, state), now.heads, blobs)
    return change


@reads
def rename(db: Db, ref: str, name: str) -> Change:
    item = movable(items.find_kind(db, ref, "folder", "note", "memory"))
    return changed(db, item, _named(item, db.load(item.revision).state, name))


@reads
def move(db: Db, ref: str, destination: str) -> Change:
    """As `mv` does: into `destination` if that is a folder or ends in `/`, else to that path."""
    item = movable(items.find_kind(db, ref, "folder", "note", "entry", "memory"))
    old = db.load(item.revision)
    state, folder = old.state, destination
    there = items.at_path(db, destination)
    if any(other.id == item.id for other in there):
        return Change(item.id)
    is_folder = any(other.kind == "folder" for other in there)
    if not (is_folder or destination.endswith("/") or item.kind == "entry"):
        folder, _slash, name = destination.rpartition("/")
        state = _named(item, state, name)
    change = Change(item.id)
    state[folder_member(old.kind)] = change.folder(db, folder)
    if state != old.state:
        change.revise(item, state)
    return change


def check_editable(item: Item) -> None:
    if item.kind in ("folder", "pack"):
        raise CircleError(
            "wrong_kind",
            _("{item} has no text to edit.").format(item=item.label),
            _("Name a note, an entry or a memory."),
        )
    settled(item)


def settled(item: Item) -> Item:
    if len(item.heads) > 1:
        raise CircleError(
            "conflict",
            _("{item} has several versions.").format(item=item.label),
            _("Settle the conflict first."),
        )
    return item


def movable(item: Item) -> Item:
    if item.kind == "folder" and item.folder is None:
        raise CircleError(
            "root",
            _("The top folder cannot be moved, renamed or deleted."),
            _("Name something inside it."),
        )
    return settled(item)


def rewritten(db: Db, old: Obj, content: str | bytes) -> tuple[State, list[Obj]]:
    """The state of `old` with this text, or with a file's bytes: a note keeps those exactly."""
    if isinstance(content, bytes) and old.kind is Kind.NOTE:
        return with_bytes(old.state, content, media_type_of(old.name, content))
    new = as_text(content)
    checked = {Kind.ENTRY: statement_of, Kind.MEMORY: memory_of}.get(old.kind, str)
    return with_text(old, checked(new), db.load)


def as_text(content: str | bytes) -> str:
    if isinstance(content, str):
        return content
    rules.check_note_size(len(content))
    if (read := text.read(content)) is None:
        raise _binary()
    return read


def statement_of(typed: str) -> str:
    if not typed.strip():
        raise CircleError("empty", _("An entry needs a statement."), _("Write a sentence."))
    return typed.strip()


def memory_of(typed: str) -> str:
    if not typed.strip():
        raise CircleError("empty", _("A memory needs some text."), _("Write a line or two."))
    return normal_text(typed)


def media_type_of(name: str, content: bytes) -> str:
    rules.check_note_size(len(content))
    if media_type := text.sniff(name, content):
        return media_type
    raise _binary()


def _as_seen(db: Db, item: Item) -> Obj:
    """An erasure may have removed that version. It is not `stale`, which can be kept beside."""
    if not db.find(item.revision) and db.is_erased(item.revision):
        refusal = changed_meanwhile(item.label)
        raise CircleError("erased", refusal.message, refusal.next)
    return db.load(item.revision)


def _binary() -> CircleError:
    return CircleError(
        "binary", _("It is binary, not text."), _("Circle keeps text; save it as UTF-8 if it is.")
    )


def _named(item: Item, state: State, name: str) -> State:
    rules.check_name(name, item.wire_kind)
    state = {**state, name_member(item.wire_kind): normal_text(name)}
    if item.kind == "note":
        _essence, separator, charset = state["media_type"].partition(";")
        state["media_type"] = text.type_of_name(name) + separator + charset
    return state


def changed(db: Db, item: Item, state: State, blobs: list[Obj] | None = None) -> Change:
    """Saying again what already stands makes no revision."""
    change = Change(item.id)
    if change.revise(item, state, blobs or ()).state == db.load(item.revision).state:
        return Change(item.id)
    return change
