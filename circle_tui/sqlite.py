"""What Circle needs of the SQLite that Python was built with."""

import sqlite3
from contextlib import closing

from circle_tui.errors import CircleError
from circle_tui.i18n import _

OLDEST = (3, 35)  # for RETURNING, and an upsert that names no conflict
# Parts that a build may leave out, each with a statement that fails without it.
OPTIONAL = {"FTS5": "SELECT fts5_source_id()", "JSON": "SELECT json(1)"}


def require(*parts: str) -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        message = _("Circle needs SQLite {needed} or later, and this Python has {version}.")
        needed = ".".join(map(str, OLDEST))
        raise _unfit(message.format(needed=needed, version=sqlite3.sqlite_version))
    with closing(sqlite3.connect(":memory:")) as connection:
        for part in parts:
            try:
                connection.execute(OPTIONAL[part])
            except sqlite3.OperationalError:
                message = _("This Python's SQLite was built without {part}.")
                raise _unfit(message.format(part=part)) from None


def _unfit(message: str) -> CircleError:
    return CircleError("sqlite_unfit", message, _("Install Circle with a newer build of Python."))
