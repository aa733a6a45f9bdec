"""Opening the database, and its transactions. All that is particular to SQLite is here."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.hub.schema import REVISION, VERSION_TABLE
from circle_tui.i18n import _

FILE_NAME = "hub.sqlite3"
CONNECTIONS = 16
BUSY_SECONDS = 30
SCRUB_SECONDS = 2
_SETUP = (
    "synchronous = FULL",
    "foreign_keys = ON",
    "journal_size_limit = 16777216",
    "secure_delete = ON",  # the staged chunks of a refused note may hold a credential between them
)

log = logging.getLogger(__name__)


class Database:
    def __init__(self, data: Path, url: str | None = None) -> None:
        self._path = data / FILE_NAME if url is None else _path_in(url)
        self._turn = threading.Lock()
        self.scrubbing = threading.Lock()
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self._path.absolute())),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"isolation_level": None, "timeout": BUSY_SECONDS},
            pool_size=CONNECTIONS,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "connect", _set_up)
        try:
            self._open(data)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One unchanging view of the database."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, on disk by the time the block is left."""
        # SQLite's own lock is what excludes writers; ours only spares this process polling for it.
        with self._turn, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def scrub(self, *, patient: bool) -> bool:
        """Rid the files of every trace of deleted rows. False if that cannot be done now.

        `secure_delete` is not enough: it misses the copies that rows leave behind when they move
        between pages, and the log keeps old pages for as long as anyone may be reading them.
        """
        wait = SCRUB_SECONDS if patient else 0
        try:
            with self._turn, closing(sqlite3.connect(self._path, timeout=wait)) as connection:
                _set_up(connection, None)
                if not _empty_log(connection):  # cheap, so a long reader costs no rebuilding
                    return False
                connection.execute("VACUUM")
                connection.execute(f"PRAGMA busy_timeout = {SCRUB_SECONDS * 1000}")
                return _empty_log(connection)
        except sqlite3.OperationalError as error:
            log.warning("A purge is not complete yet: %s", error)
            return False

    def _open(self, data: Path) -> None:
        try:
            data.mkdir(0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._path.touch(0o600, exist_ok=False)
            with self.reading() as connection:
                current = self._is_current(connection)
            self._make_private(data)
            self._use_wal()
            if not current:
                with self.writing() as connection:
                    _migrate(connection)
        except (OSError, sa.exc.DBAPIError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.orig
            raise CircleError(
                "HUB_DATABASE_UNUSABLE",
                _("Cannot open {path}: {cause}.").format(path=self._path, cause=cause),
                _("Check the path and its permissions, or choose another data folder."),
            ) from error

    def _is_current(self, connection: sa.Connection) -> bool:
        """Whether there is nothing to migrate. Refuses a database that is not ours to change."""
        tables = sa.inspect(connection).get_table_names()
        if not tables:
            return False
        if VERSION_TABLE not in tables:
            raise CircleError(
                "HUB_DATABASE_FOREIGN",
                _("{path} is not a Hub's database.").format(path=self._path),
                _("It was left as it is. Choose another data folder."),
            )
        revision = connection.scalar(sa.table(VERSION_TABLE, sa.column("version_num")).select())
        if str(revision) > REVISION:
            raise CircleError(
                "HUB_DATABASE_NEWER",
                _("{path} was written by a newer Circle.").format(path=self._path),
                _("It was left as it is. Upgrade Circle to use it."),
            )
        return bool(revision == REVISION)

    def _make_private(self, data: Path) -> None:
        self._path.chmod(0o600)  # SQLite gives its side files the same mode
        # A folder that also holds other things, such as /tmp, is not ours to lock.
        if all(file.name.startswith(self._path.name) for file in data.iterdir()):
            data.chmod(0o700)

    def _use_wal(self) -> None:
        # When two processes create the database at once, this fails instead of waiting.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                return
            except sa.exc.OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _path_in(url: str) -> Path:
    with suppress(sa.exc.ArgumentError, ValueError):
        parsed = sa.make_url(url)
        if parsed.get_backend_name() == "sqlite" and (parsed.database or ":memory:") != ":memory:":
            return Path(str(parsed.database))
    # The URL is not repeated: it may hold a password.
    raise CircleError(
        "HUB_DATABASE_UNSUPPORTED",
        _("The Hub cannot use this database URL."),
        _("Give one like sqlite:////srv/hub.sqlite3, or leave out --database."),
    )


def _set_up(connection: sqlite3.Connection, record: object) -> None:
    for pragma in _SETUP:
        connection.execute(f"PRAGMA {pragma}")


def _empty_log(connection: sqlite3.Connection) -> bool:
    busy, *_frames = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "circle_tui.hub:migrations")
    command.upgrade(settings, REVISION)
