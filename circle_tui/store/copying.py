"""Whole stores: copying one, saving what can be read of one, and putting one in another's place."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from circle_tui.i18n import _
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.schema import INDEX_TABLES, MIGRATIONS

NAME = "circle.db"
ASIDE = "aside"
SCRATCH = ".circle-copy-"


def kept_aside(home: Path) -> list[Path]:
    """Each is a home of its own, which the link that a killed `replace` left is not."""
    files = home.glob(f"{ASIDE}/*/{NAME}")
    return sorted(file.parent for file in files if not file.samefile(home / NAME))


def replace(home: Path, fresh: Path) -> Path | None:
    """Make the closed store `fresh` the home's. Returns the folder that has the one before."""
    store, folder = home / NAME, None
    if store.exists():
        _need_alone(store)
        (home / ASIDE).mkdir(0o700, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=home / ASIDE))
        # A link, so that the home has one store or the other at every moment.
        (folder / NAME).hardlink_to(store)
    for log in home.glob(f"{NAME}-*"):
        log.replace(folder / log.name) if folder else log.unlink()
    fresh.replace(store)
    return folder


def salvage(db: Db, damaged: Path) -> list[str]:
    """Fill `db` with every row of `damaged` that can be read. Returns the tables that lost some."""
    hurt = []
    names = db.column("SELECT name FROM sqlite_schema WHERE type = 'table'")
    with _redefined(damaged, db) as source:
        source.text_factory = lambda data: data.decode(errors="replace")
        # An older store never had the tables of these.
        later = " ".join(chain(*MIGRATIONS[Db(source).value("PRAGMA user_version") or 1 :]))
        for table in names:
            if table.startswith((*INDEX_TABLES, "sqlite_")):
                continue
            db.run(f"DELETE FROM {table}")
            whole = True
            for row in _rows(source, table):
                try:
                    places = ", ".join("?" * len(row or ()))
                    db.run(f"REPLACE INTO {table} VALUES ({places})", *row or ())
                except sqlite3.DatabaseError:
                    whole = False
            hurt += [] if whole or f"CREATE TABLE {table} " in later else [table]
    return hurt


@contextmanager
def _redefined(damaged: Path, sound: Db) -> Iterator[sqlite3.Connection]:
    """A copy with sound definitions, since one wrong letter there would hide a whole table."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=damaged.parent) as folder:
        for file in damaged.parent.glob(f"{NAME}*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, NAME), isolation_level=None)) as copy:
            copy.execute("PRAGMA writable_schema = ON")  # which also passes over a bad definition
            copy.executemany(
                "UPDATE sqlite_schema SET type = ?1, name = ?2, tbl_name = ?3, sql = ?4"
                " WHERE name = ?2 OR sql = ?4",
                sound.run("SELECT type, name, tbl_name, sql FROM sqlite_schema"),
            )
            copy.executescript("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON")
            yield copy


def _rows(source: sqlite3.Connection, table: str) -> Iterator[Any]:
    """None stands for rows that are lost. Past a bad page, rows are looked up one by one."""
    try:
        yield from source.execute(f"SELECT * FROM {table} NOT INDEXED")
    except sqlite3.DatabaseError:
        yield None
    else:
        return
    keys = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
    try:
        key = ", ".join(name for (name,) in source.execute(keys, [table]))
    except sqlite3.DatabaseError:
        return
    with suppress(sqlite3.DatabaseError):
        for (number,) in source.execute(f"SELECT rowid FROM {table} ORDER BY {key}"):
            with suppress(sqlite3.DatabaseError):
                yield from source.execute(f"SELECT * FROM {table} WHERE rowid = ?", [number])
    with suppress(sqlite3.DatabaseError):
        backwards = key.replace(",", " DESC,")
        yield from source.execute(f"SELECT * FROM {table} ORDER BY {backwards} DESC")


def _need_alone(store: Path) -> None:
    """A process that had it open would go on writing to the old file."""
    try:
        with closing(sqlite3.connect(store, timeout=0.5)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StoreFailure(
                "busy",
                _("Nothing was changed: another process has this home open."),
                _("Close the app, and any agent that uses Circle, then try again."),
            ) from None
