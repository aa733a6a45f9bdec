"""Mending a damaged store: the file from what can be read, objects from the Hub, then the index."""

import re
import sqlite3
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format import graph
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, revision
from circle_tui.i18n import _, ngettext
from circle_tui.services.home import Home, open_home, writes
from circle_tui.services.remote.asking import asking
from circle_tui.services.upkeep import doctor
from circle_tui.store import copying, index, items
from circle_tui.store.changes import plant_root
from circle_tui.store.db import Db, Origin, StoreFailure
from circle_tui.store.rewriting import Rewrite, revision_ids
from circle_tui.sync import ledger, peek


class Mended(NamedTuple):
    """`done` says what was repaired, and `left` what has no sound copy anywhere."""

    done: list[str]
    left: list[str]

    @property
    def advice(self) -> str:
        return _(
            "Restore a backup that has it, or give it up: the item then goes back to its last"
            " sound version, or is removed if it has none. An imported file can be imported again."
        )


async def mend_file(path: Path) -> list[str]:
    """For a home that no process has open. It does nothing unless the file itself is damaged."""
    try:
        async with open_home(path) as home:
            if not await doctor.flaws(home):
                return []
    except StoreFailure as failure:
        if failure.code != "damaged":
            raise
    with tempfile.TemporaryDirectory(prefix=copying.SCRATCH, dir=path) as folder:
        async with open_home(Path(folder)) as fresh:
            hurt = await fresh.store.write(_salvage, path / copying.NAME)
        aside = copying.replace(path, fresh.store.path)
    done = [_("The store was made again. The damaged one is kept in {path}.").format(path=aside)]
    lost = _("Some rows of these tables could not be read: {tables}.")
    return done + [lost.format(tables=", ".join(hurt))] * bool(hurt)


async def mend(home: Home) -> Mended:
    if await doctor.flaws(home):
        message = _("The store's file is damaged, and cannot be repaired while it is open.")
        raise CircleError("damaged", message, _("Quit, then run `circle doctor --repair`."))
    fetched = 0
    lost = await home.store.read(doctor.losses)
    syncs = await home.store.read(ledger.uploads)
    if lost and syncs:
        async with asking(home) as (bound, hub), peek.visiting(hub, bound, home.world) as visit:
            found: dict[str, Obj] = {}
            wanted = [loss.id for loss in lost if re.fullmatch("[0-9a-f]{64}", loss.id)]
            while more := await peek.fetch(visit, wanted):
                found |= more
                named = {id for obj in more.values() for id in obj.edges} - found.keys()
                wanted = await home.store.read(_absent, named)
        fetched = await home.store.write(_put_back, found)
    told = ngettext("{n:,} object came from the Hub.", "{n:,} objects came from the Hub.", fetched)
    done = [told.format(n=fetched)] * bool(fetched)
    if left := await home.store.write(_left):
        return Mended(done, left)
    if lost or await doctor.examine(home):
        await home.store.write(_reindex)
        done.append(_("The index was made again."))
    return Mended(done, [])


@writes
def give_up(db: Db) -> None:
    """Only for a yes from the person, after `mend`: drop each version that cannot be read."""
    lost = {loss.id for loss in doctor.losses(db)}
    lost.update(
        [
            id
            for id in revision_ids(db)
            if id not in lost and not lost.isdisjoint(_bytes_of(db.load(id)))
        ]
    )
    folders = db.run("SELECT id, folder, name FROM items WHERE kind = 'folder'")
    known = {id: (above, name) for id, above, name in folders}
    _recover_heads(db, lost)
    rewrite = Rewrite(db).plan(lost)
    rewrite.move_heads()
    rewrite.discard()
    ledger.start_over(db)  # heads went back, so what was agreed with the Hub no longer holds
    _reindex(db)
    _remake_folders(db, known)


def _absent(db: Db, ids: set[str]) -> list[str]:
    return [id for id in ids if not db.depth(id)]


def _bytes_of(held: Obj) -> list[str]:
    return [*held.body.get("chunks", ()), *(g["quotation"] for g in held.body.get("grounds", ()))]


def _salvage(db: Db, damaged: Path) -> list[str]:
    try:
        hurt = copying.salvage(db, damaged)
    except sqlite3.DatabaseError as error:
        raise StoreFailure(
            "damaged",
            _("Nothing of the store can be read: {cause}.").format(cause=error),
            _("Restore a backup, or move {path} away and connect again.").format(path=damaged),
        ) from None
    if hurt and ledger.binding(db):
        ledger.start_over(db)  # the next sync then brings whatever was lost whole
    db.set_fact("lease", None)
    db.touch()
    if doctor.losses(db):
        index.clear(db)
    else:
        _reindex(db)
    return hurt


def _put_back(db: Db, found: dict[str, Obj]) -> int:
    for id in graph.bottom_up(found, lambda id: [e for e in found[id].edges if e in found]):
        obj = found[id]
        sql = "UPDATE objects SET kind = ?, data = ? WHERE id = ?"
        db.run(sql, obj.kind, zlib.compress(obj.data, 1), bytes.fromhex(id))
        db.put(obj, Origin(None, ""))
    return len(found)


def _left(db: Db) -> list[str]:
    """A damaged object that nothing names is no loss."""
    lost = doctor.losses(db)
    if all(loss.item is None for loss in lost):
        for loss in lost:
            db.run("DELETE FROM objects WHERE lower(hex(id)) = ?", loss.id)
        return []
    return [loss.told(db) for loss in lost]


def _reindex(db: Db) -> None:
    _recover_heads(db, set())
    index.rebuild(db)


def _recover_heads(db: Db, lost: set[str]) -> None:
    """An item whose heads are gone has for heads its sound revisions with no sound child."""
    heads = dict(doctor.all_heads(db))
    for item, ids in list(heads.items()):
        if any(id not in lost and db.load(id).item_id != item for id in ids):
            db.run("DELETE FROM heads WHERE revisions = ?", " ".join(heads.pop(item)))
    sound: dict[str, list[Obj]] = defaultdict(list)
    for id in revision_ids(db):
        if id not in lost and db.successor(id) == id:
            held = db.load(id)
            if held.item_id not in heads or any(head in lost for head in heads[held.item_id]):
                sound[held.item_id].append(held)
    if sound:
        ledger.start_over(db)
    for item, revisions in sound.items():
        tops = {held.id for held in revisions} - {id for held in revisions for id in held.parents}
        db.set_heads(item, sorted(tops))


def _remake_folders(db: Db, known: dict[str, tuple[str | None, str]]) -> None:
    """A lost folder may have things in it. It is made again, as the index knew it if it did."""
    while missing := db.column(
        "SELECT DISTINCT folder FROM items WHERE live AND folder NOT IN (SELECT id FROM items)"
    ):
        for id in missing:
            if id not in known and not items.roots(db):
                known[id] = (None, "")
            above, name = known.get(id) or (items.root(db).id, f"recovered {id[:8]}")
            again = revision(Kind.FOLDER, id, (), {"parent_directory": above, "name": name})
            db.put(again, Origin(None))
            db.set_heads(id, [again.id])
            index.refresh(db, [id])
    if not items.roots(db):
        plant_root(db)
