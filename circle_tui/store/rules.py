"""What a change must respect. Whatever a Hub would refuse is refused here, on saving."""

import re

from circle_tui.checks import credentials
from circle_tui.checks.content import text_of
from circle_tui.errors import CircleError
from circle_tui.format import memory
from circle_tui.format.canonical import jcs, utf16_length
from circle_tui.format.folders import find_cycle
from circle_tui.format.kinds import MAX_CONTENT_BYTES, MAX_NOTE_BYTES, MAX_QUOTATION, Kind
from circle_tui.format.objects import Load, Obj
from circle_tui.i18n import _
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.summary import summarise

MAX_NAME = 300
# Each folder keeps its whole path, here and on a Hub, so depth costs its square.
MAX_DEPTH = 256

_BELOW = "SELECT path FROM folders WHERE path > ?1 || '/' AND path < ?1 || '0'"
_NOT_IN_A_NAME = {
    Kind.FOLDER: re.compile(r"[\x00-\x1f\x7f\ud800-\udfff/\\]"),
    Kind.NOTE: re.compile(r"[\x00-\x1f\x7f\ud800-\udfff/]"),
    Kind.MEMORY: re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]"),
}


def check_name(name: str, kind: Kind) -> None:
    if not name.strip() or name in (".", ".."):
        cause = _("A name cannot be blank, `.` or `..`.")
    elif utf16_length(name) > MAX_NAME:
        cause = _("A name can have at most {limit} characters.").format(limit=MAX_NAME)
    elif barred := _NOT_IN_A_NAME[kind].search(name):
        cause = _("A name cannot hold the character {character!a}.").format(character=barred[0])
    else:
        return
    raise CircleError("bad_name", cause, _("Choose another name."))


def check_content(revision: Obj, load: Load) -> None:
    body = revision.body
    quotations = [load(ground["quotation"]) for ground in body.get("grounds", ())]
    if revision.kind is Kind.NOTE:
        check_note_size(body["size"])
    if revision.kind is Kind.MEMORY:
        size = memory.document_bytes(revision)
        _at_most(size, memory.MAX_DOCUMENT_BYTES, _("This memory has {size:,} bytes"))
    if revision.kind is Kind.ENTRY:
        _at_most(len(jcs(body["content"])), MAX_CONTENT_BYTES, _("This entry has {size:,} bytes"))
    for quotation in quotations:
        length = utf16_length(quotation.data.decode(errors="replace"))
        _at_most(length, MAX_QUOTATION, _("The quotation has {size:,} characters"))
    for obj in (revision, *quotations):
        if found := credentials.scan_object(obj, load):
            raise credentials.refusal(found)


def check_note_size(size: int) -> None:
    _at_most(size, MAX_NOTE_BYTES, _("This note has {size:,} bytes"))


def check_depth(levels: int) -> None:
    if levels > MAX_DEPTH:
        message = _("Folders can be at most {limit} levels deep.").format(limit=MAX_DEPTH)
        raise CircleError("too_large", message, _("Choose a folder nearer the top."))


def check_places(db: Db, revisions: list[Obj]) -> None:
    """Once the index shows a change: each item that it put somewhere new may be there."""
    for new in revisions:
        if new.folder is None or _stays_put(db, new):
            continue
        item = items.find(db, new.item_id)
        if not db.value("SELECT live FROM items WHERE id = ?", new.folder):
            raise CircleError(
                "folder_deleted",
                _("The folder of {item} is in the trash.").format(item=item.label),
                _("Restore the folder, or choose another."),
            )
        if new.kind is Kind.FOLDER:
            below = db.column(_BELOW, item.path) if new.parents else []
            check_depth(max(path.count("/") for path in [item.path, *below]))
        if items.siblings_like(db, item):
            raise CircleError(
                "exists",
                _("{item} already exists.").format(item=item.label),
                _("Choose another name or folder, or move the other one away first."),
            )
    moves_folder = any(new.kind is Kind.FOLDER and new.parents for new in revisions)
    if moves_folder and find_cycle(folder_parents(db)):
        raise CircleError(
            "cycle", _("A folder cannot go inside itself."), _("Choose a folder outside it.")
        )


def check_log(db: Db, new: Obj, load: Load) -> None:
    """Before it is stored. Settling a conflict, which has several parents, may choose any text."""
    logged = "SELECT 1 FROM items WHERE id = ? AND said_layer = 'log' AND live"
    if not (new.live and len(new.parents) == 1 and db.value(logged, new.item_id)):
        return
    before, after = (
        text_of(each, load)[summarise(each, load).start :].replace("\r\n", "\n")
        for each in (load(new.parents[0]), new)
    )
    if not after.startswith(before.rstrip()):
        raise CircleError(
            "append_only",
            _("{item} is in the log, which is only added to.").format(
                item=items.find(db, new.item_id).label
            ),
            _("Add to its end, or first mark it as being in another layer."),
        )


def check_successors(db: Db, revisions: list[Obj]) -> None:
    """Once the index shows a change. A ring that sync brought in does not stop other edits."""
    chain = """WITH RECURSIVE later (id) AS (
        SELECT successor FROM items WHERE id = ?1
        UNION SELECT successor FROM later JOIN items USING (id)
    ) SELECT 1 FROM later WHERE id = ?1"""
    for new in revisions:
        if new.live and new.parents and db.value(chain, new.item_id):
            named = {summarise(old, db.load).marks.successor for old in map(db.load, new.parents)}
            if (item := items.find(db, new.item_id)).successor not in named:
                raise CircleError(
                    "cycle",
                    _("{item} would come to supersede itself.").format(item=item.label),
                    _("First mark its successor as current again."),
                )


def folder_parents(db: Db) -> dict[str, set[str]]:
    """For each live folder, the parent that each of its heads names."""
    rows = db.run(
        f"SELECT id, folder, shown, forked FROM items i WHERE {items.IS_FOLDER} AND +live"
    )
    return {
        id: {db.load(head).folder or "" for head in shown.split()} if forked else {parent}
        for id, parent, shown, forked in rows
        if parent
    }


def memory_weights(db: Db) -> dict[str, int]:
    """What each enabled memory takes of the space."""
    rows = db.run(
        f"SELECT id, shown FROM items i WHERE {items.IS_MEMORY} AND +live"
        " AND (status = 'enabled' OR forked)"
    )
    weights = {id: memory_weight(db, shown.split()) for id, shown in rows}
    return {id: weight for id, weight in weights.items() if weight}


def memory_weight(db: Db, heads: list[str]) -> int:
    sql = "SELECT path FROM folders WHERE id = ? AND NOT troubled"
    return memory.weight((head, db.value(sql, head.folder)) for head in map(db.load, heads))


def check_memory(db: Db, before: dict[str, int]) -> None:
    """Sync can leave a space past its limits; a change that makes that no worse is allowed."""
    after = memory_weights(db)
    if len(after) > max(memory.MAX_ENABLED, len(before)):
        cause = _("At most {limit} memories can be enabled.").format(limit=memory.MAX_ENABLED)
    elif (size := sum(after.values())) > max(memory.MAX_SPACE_BYTES, sum(before.values())):
        cause = _("Enabled memory would take {size:,} bytes, and the limit is {limit:,}.").format(
            size=size, limit=memory.MAX_SPACE_BYTES
        )
    else:
        return
    raise CircleError("memory_full", cause, _("Keep this one disabled, or disable another first."))


def _stays_put(db: Db, new: Obj) -> bool:
    place = (new.folder, new.name)
    return any(old.live and (old.folder, old.name) == place for old in map(db.load, new.parents))


def _at_most(size: int, limit: int, fact: str) -> None:
    if size > limit:
        message = _("{fact}, and the limit is {limit:,}.")
        raise CircleError(
            "too_large",
            message.format(fact=fact.format(size=size), limit=limit),
            _("Shorten it, or split it up."),
        )
