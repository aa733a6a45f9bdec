"""Opening the database, and its transactions, alike on SQLite and PostgreSQL."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.hub.postgres import Postgres
from circle_tui.hub.schema import REVISION, VERSION_TABLE, spaces
from circle_tui.hub.sqlite import Sqlite
from circle_tui.i18n import _

FILE_NAME = "hub.sqlite3"
CONNECTIONS = 16
BUSY_SECONDS = 30
SCRUB_SECONDS = 2

log = logging.getLogger(__name__)


class Database:
    def __init__(self, data: Path, url: str | None = None) -> None:
        self._backend = _backend(data, url)
        self.engine = self._backend.engine
        self.scrubbing = threading.Lock()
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
            connection.exec_driver_sql(self._backend.begin_reading)
            yield connection

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(spaces.select().limit(1)).all()

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction, on disk by the time the block is left.

        Others may run beside it, so lock a space before reading what is to be changed.
        """
        return self._backend.writing()

    def reshaping(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that makes tables, or fills them with rows that bring their own ids."""
        return self._backend.reshaping()

    def scrub(self, *, patient: bool) -> bool:
        """Rid the tables' files of every trace of deleted rows. False if not possible now."""
        try:
            return self._backend.scrub(SCRUB_SECONDS if patient else 0, SCRUB_SECONDS)
        except sa.exc.OperationalError as error:
            log.warning("A purge is not complete yet: %s", error.orig)
            return False

    def _open(self, data: Path) -> None:
        try:
            data.mkdir(0o700, parents=True, exist_ok=True)
            self._backend.create()
            with self.reading() as connection:
                current = self._is_current(connection)
            self._backend.adopt()
            if not current:
                with self.reshaping() as connection:
                    _migrate(connection)
        except (OSError, sa.exc.DBAPIError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.orig
            raise CircleError(
                "HUB_DATABASE_UNUSABLE",
                _("Cannot open {path}: {cause}.").format(path=self._backend.name, cause=cause),
                _("Check --data and --database, and that this user may write to both."),
            ) from error

    def _is_current(self, connection: sa.Connection) -> bool:
        """Whether there is nothing to migrate. Refuses a database that is not ours to change."""
        tables = sa.inspect(connection).get_table_names()
        if not tables:
            return False
        if VERSION_TABLE not in tables:
            raise CircleError(
                "HUB_DATABASE_FOREIGN",
                _("{path} is not a Hub's database.").format(path=self._backend.name),
                _("It was left as it is. Choose another data folder or database."),
            )
        revision = connection.scalar(sa.table(VERSION_TABLE, sa.column("version_num")).select())
        if str(revision) > REVISION:
            raise CircleError(
                "HUB_DATABASE_NEWER",
                _("{path} was written by a newer Circle.").format(path=self._backend.name),
                _("It was left as it is. Upgrade Circle to use it."),
            )
        return bool(revision == REVISION)


def _backend(data: Path, url: str | None) -> Sqlite | Postgres:
    if url is None:
        return Sqlite(data, data / FILE_NAME, CONNECTIONS, BUSY_SECONDS)
    with suppress(sa.exc.ArgumentError, ValueError, OSError):
        parsed = sa.make_url(url)
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            return Postgres(parsed, CONNECTIONS, BUSY_SECONDS)
        if parsed.get_backend_name() == "sqlite" and (parsed.database or ":memory:") != ":memory:":
            return Sqlite(data, Path(str(parsed.database)), CONNECTIONS, BUSY_SECONDS)
    # The URL is not repeated: it may hold a password.
    raise CircleError(
        "HUB_DATABASE_UNSUPPORTED",
        _("The Hub cannot use this database URL."),
        _(
            "Give one like postgresql://USER:PASSWORD@HOST/NAME or sqlite:////srv/hub.sqlite3."
            " PostgreSQL's may have host (a socket's folder), sslmode (disable, require or"
            " verify-full) and sslrootcert (a readable PEM file)."
        ),
    )


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "circle_tui.hub:migrations")
    command.upgrade(settings, REVISION)
