"""All that is particular to SQLite: one private file, and one writer at a time."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from circle_tui import sqlite

_SETUP = (
    "synchronous = FULL",
    "foreign_keys = ON",
    "journal_size_limit = 16777216",
    "secure_delete = ON",  # the staged chunks of a refused note may hold a credential between them
)


class Sqlite:
    begin_reading = "BEGIN"

    def __init__(self, data: Path, path: Path, connections: int, busy_seconds: float) -> None:
        sqlite.require()
        self.name = str(path)
        self._data = data
        self._path = path
        self._busy_seconds = busy_seconds
        self._turn = threading.Lock()
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path.absolute())),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"isolation_level": None, "timeout": busy_seconds},
            pool_size=connections,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "connect", _set_up)

    def create(self) -> None:
        with suppress(FileExistsError):
            self._path.touch(0o600, exist_ok=False)

    def adopt(self) -> None:
        self._path.chmod(0o600)  # SQLite gives its side files the same mode
        # A folder that also holds other things, such as /tmp, is not ours to lock.
        if all(file.name.startswith(self._path.name) for file in self._data.iterdir()):
            self._data.chmod(0o700)
        self._use_wal()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        # SQLite's own lock is what excludes writers; ours only spares this process polling for it.
        with self._turn, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def reshaping(self) -> AbstractContextManager[sa.Connection]:
        return self.writing()

    def scrub(self, wait: float, longest: float) -> bool:
        """`secure_delete` is not enough: it misses the copies that rows leave behind when they move
        between pages, and the log keeps old pages for as long as anyone may be reading them.
        """
        try:
            with self._turn, closing(sqlite3.connect(self._path, timeout=wait)) as connection:
                _set_up(connection, None)
                if not _empty_log(connection):  # cheap, so a long reader costs no rebuilding
                    return False
                connection.execute("VACUUM")
                connection.execute(f"PRAGMA busy_timeout = {longest * 1000:.0f}")
                return _empty_log(connection)
        except sqlite3.OperationalError as error:
            raise sa.exc.OperationalError(None, None, error) from error

    def _use_wal(self) -> None:
        # When two processes create the database at once, this fails instead of waiting.
        deadline = time.monotonic() + self._busy_seconds
        while True:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                return
            except sa.exc.OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _set_up(connection: sqlite3.Connection, record: object) -> None:
    for pragma in _SETUP:
        connection.execute(f"PRAGMA {pragma}")


def _empty_log(connection: sqlite3.Connection) -> bool:
    busy, *_frames = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy
