"""Taking a Hub snapshot whose objects are all here as the agreed one, and uniting heads.

The same step ends a pull and a push, so a commit whose reply was lost needs no other handling.
"""

import json
from collections.abc import Mapping

from circle_tui.errors import CircleError
from circle_tui.format import graph
from circle_tui.format.canonical import Invalid
from circle_tui.format.inventory import Row, changed_rows, check_row, rows_of
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.store import index, items
from circle_tui.store.db import Db, StoreFailure
from circle_tui.sync.repair import namesakes, repair


def hub_page(db: Db, id: str) -> Obj:
    return Obj(id, Kind.PAGE, db.value("SELECT data FROM hub_pages WHERE id = ?", id))


def unknown_pages(db: Db, pages: list[str]) -> list[str]:
    return sorted(set(pages) - set(db.column("SELECT id FROM hub_pages")))


def changes(db: Db, snapshot: str) -> tuple[list[Row], set[str]]:
    """The rows that differ from the agreed snapshot, and the items that are gone from it."""
    pages = db.load(snapshot).body["pages"]
    dropped = set(db.column("SELECT id FROM hub_pages")) - set(pages)
    added = unknown_pages(db, pages)
    return changed_rows((hub_page(db, id) for id in dropped), map(db.load, added))


def adopt(db: Db, snapshot: str, now: float, refused: Mapping[str, str]) -> int:
    """Returns how many items changed here. `refused` says why some objects were not kept."""
    rows, lost = changes(db, snapshot)
    received = [row.item_id for row in rows if _unite(db, row, refused)]
    del rows  # 30 MB for 100,000 items, which indexing them has no use for
    for item in lost:  # absence is not deletion: it is sent again
        db.run("UPDATE heads SET pending = 1 WHERE item = ?", item)
    _replace_pages(db, db.load(snapshot).body["pages"])
    db.run("DELETE FROM objects WHERE depth IS NULL")
    db.set_fact("snapshot", snapshot)
    db.set_fact("commit", None)
    if received:
        apart = namesakes(db)  # while the index still shows this home as it was
        index.refresh(db, received)
        repair(db, now, apart)
        _check_tree(db, received)
    return len(received)


def _unite(db: Db, row: Row, refused: Mapping[str, str]) -> bool:
    ours = db.heads(row.item_id)
    try:
        with db.attempt():
            _hold(db, row, refused)
            if ours != row.heads:
                check_row(row, db.load, db.depth)
                if ours:
                    graph.check_same_item(db.load(ours[0]), row.kind, row.item_id)
    except CircleError as refusal:
        # One bad item does not stop the rest, but nothing inside a folder can do without it.
        if isinstance(refusal, StoreFailure) or row.kind is Kind.FOLDER:
            raise
        reason = _("The Hub's version was not taken. {cause}").format(cause=refusal.message)
        db.run("REPLACE INTO set_aside VALUES (?, NULL, ?)", row.item_id, reason)
        return False
    united = db.unite([*ours, *row.heads])
    db.set_heads(row.item_id, united, pending=united != row.heads)
    db.run("DELETE FROM set_aside WHERE item = ?", row.item_id)
    return united != ours


def _hold(db: Db, row: Row, refused: Mapping[str, str]) -> None:
    """Check the graph below a row's heads from the bottom up, and mark it held and sent."""

    def unsent(ids: list[str] | tuple[str, ...]) -> list[str]:
        for id in ids:
            if id in refused:
                raise _credential(refused[id])
        return [id for id in ids if not db.is_sent(id)]

    for id in graph.bottom_up(unsent(row.heads), lambda id: unsent(_edges(db.load(id)))):
        obj = db.load(id)
        if not db.depth(id):
            graph.check_edges(obj, db.load)
        depth = graph.depth_of(obj, db.depth)
        db.run("UPDATE objects SET sent = 1, depth = ? WHERE id = ?", depth, bytes.fromhex(id))
        if obj.kind is not Kind.BYTES:
            # A copy of this home may have sent under the old ids what was reissued here.
            db.run("DELETE FROM successors WHERE old IN (?, ?)", id, obj.item_id)


def _edges(obj: Obj) -> list[str]:
    if obj.kind in (Kind.PAGE, Kind.SNAPSHOT):
        raise Invalid(_("an edge reaches the wrong kind of object"))
    return obj.edges


def _credential(what: str) -> CircleError:
    return CircleError("credential", _("It holds {what}.").format(what=what))


def _replace_pages(db: Db, pages: list[str]) -> None:
    for page in map(db.load, unknown_pages(db, pages)):
        ids = [row.item_id for row in rows_of(page)]
        span = min(ids, default=""), max(ids, default="")
        db.run("INSERT INTO hub_pages VALUES (?, ?, ?, ?)", page.id, *span, page.data)
    db.run(
        "DELETE FROM hub_pages WHERE id NOT IN (SELECT value FROM json_each(?))", json.dumps(pages)
    )


def _check_tree(db: Db, received: list[str]) -> None:
    homeless = """SELECT 1 FROM items WHERE id IN (SELECT value FROM json_each(?)) AND +live
        AND folder IS NOT NULL AND folder NOT IN (SELECT id FROM folders)"""
    if len(items.roots(db)) != 1 or db.value(homeless, json.dumps(received)):
        raise Invalid(_("the Hub's folders do not form one tree"))
