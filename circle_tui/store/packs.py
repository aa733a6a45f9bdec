"""What a home keeps about packs beside their synced manifests. None of it is synced."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks.packs import Blobs, Manifest, digest_of
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item


class Version(NamedTuple):
    """`held`: its files are here. On the Hub, its `audience` is `own` or `team`.

    `owner` names the teammate who published it, and is None for the person's own.
    """

    digest: str
    manifest: Manifest
    held: bool = False
    audience: str | None = None
    owner: str | None = None

    @property
    def number(self) -> str:
        return str(self.manifest["version"])


class Placed(NamedTuple):
    folder: Path
    digest: str
    stamp: str


def ids(db: Db) -> list[str]:
    return db.column(
        "SELECT name FROM items WHERE kind <> 'note' AND kind = 'pack' AND +live"
        " UNION SELECT pack FROM pack_versions WHERE owner IS NOT NULL ORDER BY 1"
    )


def items_of(db: Db, id: str, *, live: bool = True) -> list[Item]:
    """There are several when two devices each added the pack before they met."""
    where = "i.kind <> 'note' AND i.kind = 'pack' AND +i.name = ? AND +i.live = ? ORDER BY +i.id"
    return items.select(db, where, id, live)


def version(db: Db, digest: str) -> Version | None:
    return next(iter(_versions(db, "digest = ?", digest)), None)


def version_of(db: Db, manifest: Manifest) -> Version:
    digest = digest_of(manifest)
    return version(db, digest) or Version(digest, manifest)


def of_teammates(db: Db, id: str) -> list[Version]:
    return _versions(db, "pack = ? AND owner IS NOT NULL", id)


def published(db: Db) -> dict[str, Version]:
    """What the Hub had when it was last asked, by digest."""
    return {each.digest: each for each in _versions(db, "audience IS NOT NULL")}


def note(db: Db, /, manifest: Manifest, **facts: object) -> None:
    """`facts` are any of `held`, `audience` and `owner`."""
    digest = digest_of(manifest)
    sql = "INSERT OR IGNORE INTO pack_versions (digest, pack, manifest) VALUES (?, ?, ?)"
    db.run(sql, digest, manifest["id"], json.dumps(manifest))
    for name, value in facts.items():
        db.run(f"UPDATE pack_versions SET {name} = ? WHERE digest = ?", value, digest)
    db.touch()


def keep(db: Db, manifest: Manifest, blobs: Blobs) -> None:
    for digest, data in blobs.items():
        db.run(
            "INSERT INTO pack_files VALUES (?, ?)"
            " ON CONFLICT DO UPDATE SET data = excluded.data WHERE data <> excluded.data",
            digest,
            data,
        )
    note(db, manifest, held=True)


def blobs(db: Db, manifest: Manifest) -> Blobs:
    wanted = json.dumps([file["sha256"] for file in manifest["files"]])
    sql = "SELECT digest, CAST(data AS BLOB) FROM json_each(?) JOIN pack_files ON digest = value"
    return dict(db.run(sql, wanted).fetchall())


def choices(db: Db, id: str) -> tuple[str | None, bool]:
    """The digest of the pinned version, and whether the pack is disabled."""
    row = db.run("SELECT pinned, disabled FROM pack_choices WHERE pack = ?", id).fetchone()
    return (row[0], bool(row[1])) if row else (None, False)


def choose(db: Db, id: str, pinned: str | None, disabled: bool) -> None:
    db.run("REPLACE INTO pack_choices VALUES (?, ?, ?)", id, pinned, disabled)
    db.touch()


def placed(db: Db, id: str) -> list[Placed]:
    rows = db.run("SELECT folder, digest, stamp FROM pack_installs WHERE pack = ? ORDER BY 1", id)
    return [Placed(Path(os.fsdecode(folder)), digest, stamp) for folder, digest, stamp in rows]


def set_placed(db: Db, id: str, at: Placed) -> None:
    db.run("REPLACE INTO pack_installs VALUES (?, ?, ?, ?)", bytes(at.folder), id, *at[1:])
    db.touch()


def _versions(db: Db, where: str, *values: str) -> list[Version]:
    sql = f"SELECT digest, manifest, held, audience, owner FROM pack_versions WHERE {where}"
    return [
        Version(digest, json.loads(manifest), bool(held), audience, owner)
        for digest, manifest, held, audience, owner in db.run(sql, *values)
    ]
