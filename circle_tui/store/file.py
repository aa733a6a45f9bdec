"""Opening the store's file, and running transactions on it from async code."""

import asyncio
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import aiosqlite

from circle_tui.i18n import _
from circle_tui.store.db import Db, StoreFailure, damaged
from circle_tui.store.schema import APPLICATION_ID, INDEX_VERSION, MIGRATIONS

P = ParamSpec("P")
T = TypeVar("T")

# Long enough to wait out another process's first sync of a very large store.
LOCK_WAIT_SECONDS = 300


class _Connection(aiosqlite.Connection):
    async def transact(self, begin: str, work: Callable[[Db], T]) -> T:
        """A whole transaction is one hop to this connection's thread.

        That is far quicker than a hop per statement, and cancelling cannot leave it half done.
        """
        run = copy_context().run  # which has the language
        result: T = await self._execute(run, _transact, self._conn, begin, work)  # type: ignore[no-untyped-call]
        return result


class Store:
    """Reading has its own connection, so it never waits for a write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connections: dict[str, _Connection] = {}
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        if not self.path.exists():
            await asyncio.to_thread(_create, self.path)
        if not await self.read(_is_current, self.path):
            await self.write(_upgrade)

    async def close(self) -> None:
        # The writer goes last, since only it can fold the log back into the file.
        for mode in sorted(self._connections):
            await self._connections.pop(mode).close()

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *a: P.args, **k: P.kwargs) -> T:
        return await self._run("ro", "BEGIN", lambda db: work(db, *a, **k))

    async def read_aside(self, work: Callable[[Db], T]) -> T:
        """For a slow read, which the quick ones must not queue behind."""
        return await self._run("ro aside", "BEGIN", work)

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *a: P.args, **k: P.kwargs) -> T:
        return await self._run("rw", "BEGIN IMMEDIATE", lambda db: work(db, *a, **k))

    async def copy_to(self, file: Path) -> None:
        """As it stands at one moment, whoever is writing, and without its free pages."""
        file.touch(0o600)
        await self._apart(self.path, "VACUUM INTO CAST(? AS TEXT)", bytes(file))
        await self._apart(file, "PRAGMA journal_mode = WAL")

    async def scrub(self) -> None:
        """Leave no trace of deleted rows: not in free pages, within pages, or in the log."""
        await self._apart(self.path, "VACUUM")
        busy, *_frames = await self._apart(self.path, "PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise _busy()

    async def _apart(self, path: Path, sql: str, *values: Any) -> Any:
        """For a statement that no transaction can hold."""

        def run() -> Any:
            with closing(_connect(path, "rw")) as connection:
                return connection.execute(sql, values).fetchone()

        try:
            return await asyncio.to_thread(run)
        except sqlite3.DatabaseError as error:
            raise _explain(error, path) from error

    async def _run(self, mode: str, begin: str, work: Callable[[Db], T]) -> T:
        def checked(db: Db) -> T:
            _is_current(db, self.path)  # a newer Circle may take the file over while this one runs
            return work(db)

        try:
            async with self._opening:
                if mode not in self._connections:
                    connect = partial(_connect, self.path, mode.split()[0])
                    self._connections[mode] = _Connection(connect, 64)
                    await self._connections[mode]
            return await self._connections[mode].transact(begin, checked)
        except sqlite3.DatabaseError as error:
            raise _explain(error, self.path) from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(uri, LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    if mode == "rw":
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA cache_size = -16000;"
            " PRAGMA journal_size_limit = 4000000"
        )
    return connection


def _transact(connection: sqlite3.Connection, begin: str, work: Callable[[Db], T]) -> T:
    connection.execute(begin)
    with connection:
        return work(Db(connection))


def _create(path: Path) -> None:
    """Build the file aside and link it into place, so that of several processes one wins whole."""
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.touch(mode=0o600)
        with closing(_connect(draft, "rw")) as connection:
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            _transact(connection, "BEGIN", _upgrade)
            connection.execute("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    except (OSError, sqlite3.DatabaseError) as error:
        raise _unusable(path, getattr(error, "strerror", error)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_current(db: Db, path: Path) -> bool:
    if db.value("PRAGMA application_id") != APPLICATION_ID:
        raise _foreign(path)
    version: int = db.value("PRAGMA user_version")
    if version > len(MIGRATIONS) or db.fact("index_version") > INDEX_VERSION:
        raise StoreFailure(
            "newer_store",
            _("{path} was written by a newer Circle, and was left untouched.").format(path=path),
            _("Upgrade Circle, and start it again."),
        )
    return (version, db.fact("index_version")) == (len(MIGRATIONS), INDEX_VERSION)


def _upgrade(db: Db) -> None:
    from circle_tui.store import index
    from circle_tui.store.changes import plant_root

    version = db.value("PRAGMA user_version")
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            db.run(statement)
    db.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
    if db.fact("index_version") != INDEX_VERSION:
        index.rebuild(db)
    if not version:
        plant_root(db)


def _explain(error: sqlite3.DatabaseError, path: Path) -> Exception:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_ERROR if "unsupported file format" in str(error):
            return _foreign(path)
        case sqlite3.SQLITE_CORRUPT:
            return damaged(str(error))
        case sqlite3.SQLITE_BUSY:
            return _busy()
        case sqlite3.SQLITE_ERROR if re.search("no such (table|column)|has no column", str(error)):
            return damaged(str(error))  # the version is right, so a definition has changed
    return _unusable(path, error)


def _busy() -> StoreFailure:
    return StoreFailure(
        "busy",
        _("Another process has kept the store locked for minutes."),
        _("Let it finish or stop it, then try again."),
    )


def _foreign(path: Path) -> StoreFailure:
    return StoreFailure(
        "foreign_store",
        _("{path} is not a Circle store, and was left untouched.").format(path=path),
        _(
            "If it was one, its header is damaged: run `circle backup FILE --restore`."
            " Otherwise move it away, or choose another home with --home."
        ),
    )


def _unusable(path: Path, cause: Any) -> StoreFailure:
    return StoreFailure(
        "store_unusable",
        _("Cannot use {path}: {cause}.").format(path=path, cause=cause),
        _("Check the disk's free space and the folder's permissions, then try again."),
    )
