"""Each passage's vector, and the items that wait for theirs. The bytes are opaque here."""

import json
from typing import NamedTuple

from circle_tui.store.db import Db

_AMONG = "IN (SELECT value FROM json_each(?))"
_EMBEDDABLE = "SELECT n FROM items WHERE +live AND +kind IN ('note', 'entry', 'memory')"
_MODEL = "embedding_model"


class Embedded(NamedTuple):
    """`digests` tell which of the passages an edit has left alone."""

    item: str
    revision: str
    digests: bytes
    data: bytes


def forget(db: Db, ids: str) -> None:
    """Before the rows of a JSON list of items are made again."""
    db.run(f"DELETE FROM unembedded WHERE n IN (SELECT n FROM items WHERE id {_AMONG})", ids)


def outdate(db: Db, ids: str) -> None:
    """After it. An edited item keeps its vectors meanwhile, since most passages stay the same."""
    db.run(f"INSERT INTO unembedded {_EMBEDDABLE} AND id {_AMONG}", ids)
    if any_kept(db):
        live = "SELECT 1 FROM items WHERE id = item AND live"
        db.run(f"DELETE FROM vectors WHERE item {_AMONG} AND NOT EXISTS ({live})", ids)


def any_kept(db: Db) -> bool:
    return bool(db.value("SELECT 1 FROM vectors"))


def made_by(db: Db) -> str | None:
    model: str | None = db.fact(_MODEL)
    return model


def adopt(db: Db, model: str) -> None:
    """Vectors of different models cannot be compared, so everything waits again."""
    if made_by(db) != model:
        db.run("DELETE FROM vectors")
        db.run(f"INSERT OR IGNORE INTO unembedded {_EMBEDDABLE}")
        db.set_fact(_MODEL, model)


def count(db: Db) -> int:
    return int(db.value(f"SELECT count(*) FROM ({_EMBEDDABLE})"))


def count_waiting(db: Db) -> int:
    return int(db.value("SELECT count(*) FROM unembedded"))


def waiting(db: Db, most: int) -> list[Embedded]:
    """The latest changes first, each with its new revision and any vectors that it had."""
    sql = """SELECT id, shown, coalesce(digests, x''), coalesce(data, x'')
        FROM unembedded u CROSS JOIN items USING (n) LEFT JOIN vectors ON item = id
        ORDER BY u.n DESC LIMIT ?"""
    return [Embedded(id, shown.split()[0], *had) for id, shown, *had in db.run(sql, most)]


def waiting_among(db: Db, ids: list[str]) -> set[str]:
    sql = f"SELECT id FROM items CROSS JOIN unembedded USING (n) WHERE id {_AMONG}"
    return set(db.column(sql, json.dumps(ids)))


def keep(db: Db, model: str, made: list[Embedded]) -> None:
    """Leaves out what changed while it was being embedded."""
    if made_by(db) != model:
        return
    current = "SELECT n FROM items WHERE id = ? AND live AND instr(shown, ?) = 1"
    for item, revision, digests, data in made:
        if db.run(f"DELETE FROM unembedded WHERE n = ({current})", item, revision).rowcount:
            db.run("REPLACE INTO vectors VALUES (NULL, ?, ?, ?)", item, digests, data)


def serials(db: Db) -> list[int]:
    return db.column("SELECT serial FROM vectors")


def latest(db: Db) -> int:
    return db.value("SELECT max(serial) FROM vectors") or 0


def since(db: Db, serial: int) -> list[tuple[int, str, bytes]]:
    sql = "SELECT serial, item, data FROM vectors WHERE serial > ? ORDER BY serial"
    return db.run(sql, serial).fetchall()


def named_like(db: Db, folder: str, pattern: str) -> list[tuple[str, str]]:
    """The name and id of each note in the folder that matches a GLOB pattern."""
    sql = "SELECT name, id FROM items WHERE folder = ? AND live AND +kind = 'note' AND name GLOB ?"
    return db.run(sql, folder, pattern).fetchall()
