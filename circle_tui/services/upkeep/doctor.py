"""Checking the store, and making its index again. `repairing` mends the rest."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.services.home import Home, writes
from circle_tui.store import index, items, words
from circle_tui.store.db import Db, StoreFailure, damaged
from circle_tui.store.file import Store
from circle_tui.store.schema import INDEX, MIGRATIONS
from circle_tui.store.summary import summarise
from circle_tui.store.vocabulary import Tally


class Loss(NamedTuple):
    """An object that is damaged or missing. `item` is the one that needs it, if that is known."""

    id: str
    item: str | None
    sent: bool

    def told(self, db: Db) -> str:
        item = None
        with suppress(sqlite3.DatabaseError, ValueError):  # its row may be what is damaged
            item = items.by_id(db, self.item or "")
        what = _("Object {id} is damaged, or names one that is missing.").format(id=self.id)
        if item:
            what = _("A version of {item} is damaged (object {id}).")
            what = what.format(item=item.label, id=self.id)
        return f"{what} " + (
            _("The Hub has it.") if self.sent else _("No Hub is known to have it.")
        )


async def examine(home: Home) -> list[str]:
    """What is wrong, in sentences; nothing for a sound store."""
    apart = Store(home.store.path)
    try:
        return await flaws(home) or await apart.read(problems_in)
    finally:
        await apart.close()


def problems_in(db: Db) -> list[str]:
    """It leaves temporary tables that hide the index, so the connection is of no use afterwards."""
    return [loss.told(db) for loss in losses(db)] or _bad_index(db)


@writes
def rebuild(db: Db) -> None:
    index.rebuild(db)


async def flaws(home: Home) -> list[str]:
    """In the file's own structure."""
    try:
        found = await home.store.read_aside(
            lambda db: _changed_definitions(db) or db.column("PRAGMA integrity_check(5)")
        )
    except StoreFailure as failure:
        if failure.code != "damaged":
            raise
        return [failure.message]
    return [damaged(" ".join(line.split())).message for line in found if line != "ok"]


def _changed_definitions(db: Db) -> list[str]:
    """SQLite's own check passes any definition that it can parse."""
    sql = "SELECT name, CAST(sql AS BLOB) FROM sqlite_schema WHERE name NOT GLOB 'words_*'"
    with closing(sqlite3.connect(":memory:")) as sound:
        sound.executescript(";".join(chain(*MIGRATIONS, INDEX)))
        expected = sound.execute(sql).fetchall()
    held = set(db.run(sql))
    told = _("the definition of {name} has changed")
    return [told.format(name=row[0]) for row in expected if row not in held]


def losses(db: Db) -> list[Loss]:
    """Every object is read, and checked against its id."""
    sound, named, sent = set(), dict[str, str | None](), set()
    sql = "SELECT lower(hex(id)), CAST(kind AS BLOB), CAST(data AS BLOB), sent FROM objects"
    for id, kind, data, is_sent in db.run(f"{sql} WHERE depth IS NOT NULL"):
        named.setdefault(id, None)
        sent.update([id] if is_sent else [])
        with suppress(zlib.error, ValueError, KeyError, TypeError, AttributeError):
            obj = Obj(id, Kind(kind.decode()), zlib.decompress(data))
            if sha256(obj.canonical) == id:
                named.update((edge, obj.item_id) for edge in obj.edges)
                sent.update(obj.edges if is_sent else [])
                sound.add(id)
    for item, heads in all_heads(db):
        named.update(dict.fromkeys(heads, item))
    return [Loss(id, item, id in sent) for id, item in named.items() if id not in sound]


def all_heads(db: Db) -> list[tuple[str, list[str]]]:
    """Read as bytes, since damage may have left them no text."""
    rows = db.run("SELECT CAST(item AS BLOB), CAST(revisions AS BLOB) FROM heads")
    return [(i.decode(errors="replace"), h.decode(errors="replace").split()) for i, h in rows]


def _bad_index(db: Db) -> list[str]:
    out_of_step = """
        SELECT 1 FROM heads LEFT JOIN items ON id = item WHERE id IS NULL
            OR live AND NOT forked AND shown <> revisions
        UNION ALL SELECT 1 FROM items WHERE id NOT IN (SELECT item FROM heads)
            OR kind = 'folder' AND id NOT IN (SELECT id FROM folders)"""
    with suppress(sqlite3.DatabaseError, CircleError, ValueError):
        if not (db.value(out_of_step) or any(_differences(db))):
            return []
    return [_("The index does not match the objects; `circle doctor --rebuild` repairs that.")]


def _differences(db: Db) -> Iterator[bool]:
    """The word index keeps no text to check itself by, so it is made again and compared.

    Temporary tables of the same names take what would be written to the index.
    """
    for statement in INDEX:
        if statement.startswith(
            ("CREATE TABLE vocabulary", "CREATE TABLE dates", "CREATE VIRTUAL")
        ):
            db.run(statement.replace("TABLE ", "TABLE temp.", 1))
    tally = Tally()
    sql = "SELECT n, shown, kind, folder, name, title FROM items WHERE live ORDER BY n"
    for n, shown, *row in db.run(sql):
        heads = [db.load(id) for id in shown.split()]
        first, summaries = heads[0], [summarise(head, db.load) for head in heads]
        title = summaries[0].title
        name = title if first.kind is Kind.ENTRY else first.name
        yield row != [first.kind.name.lower(), first.folder, name, title]
        words.add(db, n, first, summaries, tally)
    tally.save(db)
    for place in ("main", "temp"):
        db.run(f"CREATE VIRTUAL TABLE temp.{place}_terms USING fts5vocab({place}, words, instance)")
    for sql in (
        "SELECT term, count(*), total(doc), total(offset) FROM {}_terms GROUP BY term",
        "SELECT * FROM {}.words_docsize",
        "SELECT * FROM {}.vocabulary",
    ):
        for ours, made in zip(db.run(sql.format("main")), db.run(sql.format("temp")), strict=True):
            yield ours != made
