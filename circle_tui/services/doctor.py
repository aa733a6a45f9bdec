"""Checking the store, and making its index again."""

from collections.abc import Iterator

from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _
from circle_tui.services.home import reads, writes
from circle_tui.store import index
from circle_tui.store.db import Db
from circle_tui.store.words import PASSAGE_BITS


@reads
def examine(db: Db) -> list[str]:
    """What is wrong, in sentences; nothing for a sound store."""
    problems = [line for line in db.column("PRAGMA integrity_check") if line != "ok"]
    return problems or [*_bad_objects(db), *_bad_index(db)]


@writes
def rebuild(db: Db) -> None:
    index.rebuild(db)


def _bad_objects(db: Db) -> Iterator[str]:
    for (key,) in db.run("SELECT id FROM objects WHERE depth IS NOT NULL"):
        try:
            obj = db.load(key.hex())
            sound = sha256(obj.canonical) == obj.id and all(map(db.depth, obj.edges))
        except CircleError:
            sound = False
        if not sound:
            yield _("Object {id} is damaged, or names one that is missing.").format(id=key.hex())
    for item, heads in db.run("SELECT item, revisions FROM heads"):
        if not all(map(db.depth, heads.split())):
            yield _("The latest revision of item {id} is missing.").format(id=item)


def _bad_index(db: Db) -> Iterator[str]:
    out_of_step = f"""
        SELECT 1 FROM heads LEFT JOIN items ON id = item WHERE id IS NULL
            OR live AND NOT forked AND shown <> revisions
        UNION ALL SELECT 1 FROM items WHERE id NOT IN (SELECT item FROM heads)
            OR live AND n NOT IN (SELECT id >> {PASSAGE_BITS} FROM words_docsize)
            OR kind = 'folder' AND id NOT IN (SELECT id FROM folders)"""
    if db.value(out_of_step):
        yield _("The index does not match the objects; `circle doctor --rebuild` repairs that.")
