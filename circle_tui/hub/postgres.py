"""All that is particular to PostgreSQL, where writers run at once and lock only their spaces."""

import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler
from sqlalchemy.dialects.postgresql.pg8000 import PGDialect_pg8000

from circle_tui.errors import CircleError
from circle_tui.i18n import _

OLDEST = 13  # for xid8
CONNECT_SECONDS = 10
# Some transaction is nearly always open, so a scrub that never waited would seldom succeed.
LEAST_WAIT_SECONDS = 1.5
_RESHAPING = int.from_bytes(b"circle")  # the number of an advisory lock
# Classes of SQLSTATE that say nothing against the request: connection, read-only standby,
# deadlock, resources, lock timeout, shutdown, input and output.
_PASSING = ("08", "25", "40", "53", "55", "57", "58")

# Our own snapshot is listed too, and is as old as the oldest writer in any database.
_OLDER_READERS = sa.text("""
    SELECT 1 FROM (
        SELECT backend_xmin FROM pg_stat_activity WHERE coalesce(datname = current_database(), true)
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS horizons (oldest) WHERE age(oldest) >= age(xid(CAST(:moment AS xid8)))
""")
_FILES = sa.text("""
    SELECT oid::regclass::text, relfilenode FROM pg_class
    WHERE relkind = 'r' AND relnamespace = to_regnamespace(quote_ident(current_schema()))
""")
_SAMPLED_CONTENT = sa.text("""
    SELECT attrelid::regclass::text, quote_ident(attname)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relkind = 'r' AND relnamespace = to_regnamespace(quote_ident(current_schema()))
    AND atttypid IN ('text'::regtype, 'bytea'::regtype) AND attstattarget IS DISTINCT FROM 0
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND attnum = ANY (indkey))
""")
_COUNTERS = sa.text("""
    SELECT quote_ident(table_name), quote_ident(column_name),
        pg_get_serial_sequence(quote_ident(table_name), column_name)
    FROM information_schema.columns
    WHERE table_schema = current_schema() AND column_default LIKE 'nextval(%'
""")


class _Text(sa.String):
    """PostgreSQL's text cannot hold NUL. It is escaped, in a way that keeps the order."""

    render_bind_cast = True

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[str | None], str | None]:
        return lambda text: text and text.replace("\1", "\1\2").replace("\0", "\1\1")

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda text: text and re.sub("\1(.)", lambda found: chr(ord(found[1]) - 1), text)


class _Tables(PGDDLCompiler):
    def get_column_specification(self, column: sa.Column[Any], **options: Any) -> str:
        """Text sorts by its bytes, as in SQLite, whatever the database's locale."""
        plain: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        return f'{plain} COLLATE "C"' if isinstance(column.type, sa.Text) else plain


class Dialect(PGDialect_pg8000):
    supports_statement_cache = True
    use_insertmanyvalues_wo_returning = True  # the driver would send each row by itself
    ddl_compiler = _Tables
    colspecs = {**PGDialect_pg8000.colspecs, sa.String: _Text}  # noqa: RUF012


registry.register("postgresql.circle", __name__, "Dialect")


class Postgres:
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: sa.URL, connections: int, busy_seconds: float) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        settings = {
            "lock_timeout": _milliseconds(busy_seconds),
            "synchronous_commit": "on",
            # A machine that vanishes must not keep a space locked for hours.
            "tcp_keepalives_idle": "20",
            "tcp_keepalives_interval": "5",
            "tcp_keepalives_count": "4",
        }
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+circle", query={}),
                connect_args={
                    "application_name": "circle-hub",
                    "startup_params": settings,
                    "timeout": CONNECT_SECONDS,
                    **_way_in(url),
                },
                isolation_level="AUTOCOMMIT",  # leaves BEGIN to us
                pool_size=connections,
                hide_parameters=True,
            )
        except ImportError:
            raise CircleError(
                "HUB_DRIVER_MISSING",
                _("The driver for PostgreSQL is not installed."),
                _("Install Circle with its extra: circle-tui[postgresql]."),
            ) from None
        sa.event.listen(self.engine, "connect", _bear_long_statements)
        sa.event.listen(self.engine, "handle_error", _as_sqlite_would)

    def create(self) -> None:
        """That is for whoever runs the server."""

    def adopt(self) -> None:
        """Each connection brings its own settings. An older server would fail only at a purge."""
        if (self.engine.dialect.server_version_info or ()) < (OLDEST,):
            message = _("The Hub needs PostgreSQL {n} or later.").format(n=OLDEST)
            raise CircleError("HUB_DATABASE_UNSUPPORTED", message, _("Upgrade the server."))

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
            yield connection

    @contextmanager
    def reshaping(self) -> Iterator[sa.Connection]:
        with self.writing() as connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_RESHAPING})")
            yield connection
            # The planner's samples of a column would outlive a purge.
            for table, column in connection.execute(_SAMPLED_CONTENT).all():
                connection.exec_driver_sql(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
            for table, column, counter in connection.execute(_COUNTERS).all():
                connection.exec_driver_sql(
                    f"SELECT setval('{counter}', max({column})) FROM {table}"
                    f" HAVING max({column}) >= (SELECT last_value FROM {counter})"
                )

    def scrub(self, wait: float, longest: float) -> bool:
        """A deleted row stays in its file until the table is written anew, and is even copied
        to the new file if a transaction from before its deletion is still open.
        """
        with self.engine.connect() as connection:
            moment = {"moment": connection.scalar(sa.text("SELECT pg_current_xact_id()::text"))}
            deadline = time.monotonic() + max(wait, LEAST_WAIT_SECONDS)
            while connection.execute(_OLDER_READERS, moment).first():
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
            before = connection.execute(_FILES).all()
            patience = _milliseconds(max(longest, LEAST_WAIT_SECONDS))
            connection.exec_driver_sql(f"SET lock_timeout = {patience}")
            try:
                connection.exec_driver_sql("VACUUM FULL " + ", ".join(row[0] for row in before))
                # VACUUM passes over a table that we do not own, with only a warning.
                return set(before).isdisjoint(connection.execute(_FILES))
            finally:
                connection.invalidate()  # with its setting


def _milliseconds(seconds: float) -> str:
    return str(max(1, round(seconds * 1000)))  # 0 would mean for ever


def _way_in(url: sa.URL) -> dict[str, Any]:
    """The driver's arguments for the options that we take from libpq's URLs."""
    options = {name: values[-1] for name, values in url.normalized_query.items()}
    folder, authority = options.pop("host", None), options.pop("sslrootcert", None)
    local = folder or url.host in (None, "localhost", "127.0.0.1", "::1")
    mode = options.pop("sslmode", "disable" if local and not authority else "verify-full")
    if options or mode not in ("disable", "require", "verify-full") or not url.username:
        raise ValueError
    tls = None
    if mode == "verify-full" or (mode == "require" and authority):
        tls = ssl.create_default_context(cafile=authority)
        tls.check_hostname = mode == "verify-full"
    socket = {"unix_sock": f"{folder}/.s.PGSQL.{url.port or 5432}"} if folder else {}
    return {"ssl_context": tls or mode == "require", **socket}


def _bear_long_statements(connection: Any, record: object) -> None:
    connection._usock.settimeout(None)  # the driver has one timeout for connecting and reading


def _as_sqlite_would(context: sa.engine.ExceptionContext) -> Exception | None:
    """Trouble that may pass is an `OperationalError`. The details go, as they quote rows."""
    error = context.original_exception
    fields = error.args[0] if error.args and isinstance(error.args[0], dict) else None
    if fields is None:
        if not (isinstance(error, OSError) or type(error).__name__ == "InterfaceError"):
            return None
        context.is_disconnect = True
        return sa.exc.OperationalError(None, None, Exception(str(error.__cause__ or error)))
    code, cause = fields.get("C", ""), Exception(fields.get("M", ""))
    if code.startswith("23"):
        return sa.exc.IntegrityError(context.statement, None, cause)
    kind = sa.exc.OperationalError if code.startswith(_PASSING) else sa.exc.DatabaseError
    return kind(context.statement, None, cause)
